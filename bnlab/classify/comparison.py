"""The methods side by side, and beside two baselines: logistic regression, and always guessing the majority."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from markupsafe import Markup
from sklearn.base import clone

from bnlab import plots
from bnlab.classify.estimator import BNClassifier
from bnlab.classify.folds import stratified_folds
from bnlab.classify.methods import ALL_METHODS, CLASSIFIERS
from bnlab.classify.metrics import Predictions, fold_measures, summarise
from bnlab.classify.training import read_classes, units_of
from bnlab.data.cases import Bins, variable_columns
from bnlab.data.units import RESERVED, check_table
from bnlab.data.variable import factorize, is_missing
from bnlab.errors import Argument, InputError, check_choice, check_integer, listing, warn
from bnlab.evolution.parallel import OnDone, run_all
from bnlab.evolution.settings import Settings
from bnlab.keywords import passes_keywords_to
from bnlab.network.model import Network
from bnlab.plots.markup import passage
from bnlab.structure.comparison import compare

if TYPE_CHECKING:
    from bnlab.plots.figure import Figure

LOGISTIC, MAJORITY = BASELINES = ("logistic", "majority")


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierComparison:
    """What `compare_classifiers` found, and each method as fitted on all the rows.

    Attributes
    ----------
    target
        The column that was predicted.
    predictors : list
        The columns that the methods were given. Check that none of them gives the answer away.
    table : DataFrame
        By method, with "logistic" and "majority" last: `accuracy`, `log_loss`, `auc` and `brier`, each with its `_std`
        over the folds; `calibration_slope` with its standard error `_se`; and the `evaluations` of a mean fold.
        `brier` is the mean squared error of the second class's probability. With more classes it is summed over all,
        and AUC and the slope set each class against the rest. A constant prediction has no slope.
    folds : DataFrame
        The measures of each method in each fold.
    roc, calibration : DataFrame
        The points of each method's curves. With more than two classes, the ROC curve is the mean of each class's, and
        the calibration pools them.
    classifiers : dict
        Each method's `BNClassifier`, fitted on all the rows.
    """

    target: Hashable
    predictors: list[Hashable]
    table: pd.DataFrame
    folds: pd.DataFrame
    roc: pd.DataFrame
    calibration: pd.DataFrame
    classifiers: dict[str, BNClassifier]

    @property
    def networks(self) -> dict[str, Network]:
        """Each method's network, learned from all the rows."""
        return {method: classifier.network_ for method, classifier in self.classifiers.items()}

    @property
    def hamming(self) -> pd.DataFrame:
        """In how many entries the connectivity matrices of two methods differ. A reversed edge counts twice."""
        networks = self.networks
        return pd.DataFrame({b: {a: compare(networks[a], networks[b]).hamming for a in networks} for b in networks})

    def plot(self) -> "Figure":
        """The measures with their spread, the ROC curves and the calibration."""
        return plots.classifier_comparison(self.table, self.roc, self.calibration)

    def plot_calibration(self) -> "Figure":
        """For each method, how often its probabilities came true, with 95% intervals. The diagonal is perfect."""
        return plots.calibration(
            self.calibration[self.calibration["method"] != MAJORITY], self.table["calibration_slope"]
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Save `plot()` as .html, .svg, .png or .pdf."""
        self.plot().save(path)

    def __repr__(self) -> str:
        return f"{self._title}\n{self.table.round(3).to_string()}"

    def _repr_html_(self) -> str:
        return passage(self._title, Markup(self.table.round(3).to_html(na_rep="–")))

    @property
    def _title(self) -> str:
        return f"{self.target}, predicted from {listing(self.predictors, 40)}"


@passes_keywords_to(Settings)
def compare_classifiers(
    table: pd.DataFrame,
    target: Hashable,
    *,
    methods: Iterable[str] = CLASSIFIERS,
    cv: int = 10,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
    on_fold: OnDone = None,
    n_networks: int = 1,
    max_parents: int | Literal["auto"] | None = "auto",
    required: Any = (),
    forbidden: Any = (),
    bins: Bins = None,
    missing: str = "unknown",
    **settings: Any,
) -> ClassifierComparison:
    """Cross-validate classifiers, beside logistic regression and the majority class.

    The cut points, the search and the CPTs are all made afresh in each fold, so no method sees its test rows.

    Parameters
    ----------
    table : DataFrame
        The features and the class. The folds take whole units: a row with its weight, one case of a count, a group, or
        a patient of a `survival_table`. Rows with no class are left out, with a warning.
    target : column name
        The class.
    methods : list of str, optional
        Methods of `BNClassifier`: by default all but "network". The two baselines are always added.
    cv : int, default 10
        The number of stratified folds.
    seed : int, default 0
        The seed of the folds and of the searches.
    n_jobs : int, default -1
        How many fits run at once. -1 is one for each core.
    progress : bool, default True
        Whether a long comparison shows a progress bar.
    on_fold : function, optional
        It is called with (done, total) as each fit ends, and may raise an exception to stop the comparison.
    n_networks, max_parents, required, forbidden, bins, missing : optional
        As in `BNClassifier`. These, and the settings below, hold for each fit.
    **settings

    Returns
    -------
    ClassifierComparison
        It has `.table`, `.plot()`, `.plot_calibration()`, `.networks` and `.hamming`.

    Examples
    --------
    >>> from bnlab import datasets
    >>> result = compare_classifiers(datasets.titanic(), "survived", methods=["naive"], cv=5)
    >>> result.table["accuracy"].round(2).to_dict()
    {'naive': 0.78, 'logistic': 0.79, 'majority': 0.62}
    """
    Settings.of({}, {"seed": check_integer("seed", seed), "n_jobs": n_jobs})  # which checks them
    options = {"n_networks": n_networks, "max_parents": max_parents, "required": required, "forbidden": forbidden}
    options |= {"bins": bins, "missing": missing, "random_state": seed, "n_jobs": 1, "progress": False, **settings}
    models = {method: BNClassifier(method, **options) for method in _read_methods(methods)}
    X, y = _split(table, target, bins)
    folds = list(stratified_folds(X, read_classes(y)[1], target, cv, seed))

    # The fits on all the rows go first, so that a bad option fails soon.
    runs: list[Callable[[], Any]] = [partial(clone(model).fit, X, y) for model in models.values()]
    runs += [partial(fold.of_model, model, y) for model in models.values() for fold in folds]
    answers: Iterator[Any] = iter(
        run_all([*runs, *(fold.of_logistic for fold in folds)], "Fit", n_jobs, progress, on_fold)
    )
    classifiers = {method: next(answers) for method in models}
    tested = {method: [next(answers) for _ in folds] for method in (*models, LOGISTIC)}
    tested[MAJORITY] = [fold.of_majority() for fold in folds]

    predictions = {method: [part for part, _ in parts] for method, parts in tested.items()}
    measures = {method: fold_measures(parts) for method, parts in predictions.items()}
    pooled = {method: Predictions.pool(parts) for method, parts in predictions.items()}
    pooled[MAJORITY].probabilities[:] = pooled[MAJORITY].probabilities.mean(axis=0)  # it ranks no case above another
    summary = pd.DataFrame({method: summarise(parts) for method, parts in measures.items()}).T.rename_axis("method")
    summary[["calibration_slope", "calibration_slope_se"]] = [part.calibration_slope() for part in pooled.values()]
    summary["evaluations"] = [round(np.mean([count for _, count in parts])) for parts in tested.values()]
    roc = _stacked({method: part.roc() for method, part in pooled.items()})
    calibration = _stacked({method: part.calibration() for method, part in pooled.items()})
    predictors = [name for name in X.columns if name not in RESERVED]
    return ClassifierComparison(target, predictors, summary, _stacked(measures), roc, calibration, classifiers)


def _read_methods(methods: Any) -> list[str]:
    methods = [methods] if isinstance(methods, str) or not np.iterable(methods) else list(methods)
    names = [name for name in methods if check_choice("method", name, (*ALL_METHODS, *BASELINES)) not in BASELINES]
    if not names:
        raise InputError(Argument("methods"), f" must name at least one of {listing(CLASSIFIERS)}.")
    return names


def _split(table: pd.DataFrame, target: Hashable, bins: Bins) -> tuple[pd.DataFrame, pd.Series]:
    """The predictors with their units in the reserved columns, and the class, of the rows that count and have one."""
    check_table(table)
    check_choice("column", target, [name for name in table.columns if name not in RESERVED])
    units = units_of(table, target, bins)
    positions, distinct = factorize(table[target])
    unknown = np.array([*map(is_missing, distinct), True])[positions]
    if unknown.any():
        warn(f"Rows in which {target!r} is empty are left out: {np.count_nonzero(unknown):,} of them.")
    cases = np.arange(len(table)) if units.censoring is None else units.censoring.patients
    is_used = ~unknown & (np.bincount(cases, units.weights)[cases] > 0)
    y = table[target][is_used]
    if y.nunique() < 2:
        raise InputError(f"Column {target!r} has fewer than two classes, so there is nothing to predict.")
    # The columns are read here, so that one that is left out gets one warning, and not one for each fit.
    kept = {column.variable.name for column in variable_columns(table, units, None, "unknown")} - {target}
    X = units.written_into(table)
    return X.loc[is_used, [name in kept or name in RESERVED for name in X.columns]], y


def _stacked(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, names=["method"]).reset_index("method").reset_index(drop=True)
