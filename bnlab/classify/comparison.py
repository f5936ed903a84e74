"""The methods side by side, and beside always guessing the majority."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnlab import plots
from bnlab.classify.estimator import BNClassifier
from bnlab.classify.features import read_classes
from bnlab.classify.folds import stratified_folds
from bnlab.classify.methods import METHODS
from bnlab.classify.metrics import Predictions, fold_measures, summarise
from bnlab.data.cases import WEIGHT, read_cases, read_weights
from bnlab.data.variable import factorize, is_missing
from bnlab.errors import InputError, check_choice, listing, warn
from bnlab.evolution.parallel import OnDone, run_all
from bnlab.evolution.settings import Settings
from bnlab.network.model import Network
from bnlab.plots.markup import Safe, passage
from bnlab.structure.comparison import compare

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAJORITY = "majority"


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierComparison:
    """What cross-validation found, and each method as fitted on all the rows."""

    target: Hashable
    predictors: list[Hashable]  # what the methods were given: check that none of them gives the answer away
    table: pd.DataFrame  # by method: accuracy, log_loss, auc, each with its _std over the folds; evaluations
    folds: pd.DataFrame  # method, fold, cases, accuracy, log_loss, auc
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

    def __repr__(self) -> str:
        return f"{self._title}\n{self.table.round(3).to_string()}"

    def _repr_html_(self) -> str:
        return passage(self._title, Safe(self.table.round(3).to_html()))

    @property
    def _title(self) -> str:
        return f"{self.target}, predicted from {listing(self.predictors, 40)}"


def compare_classifiers(
    table: pd.DataFrame,
    target: Hashable,
    *,
    methods: Iterable[str] = METHODS,
    cv: int = 10,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
    on_fold: OnDone = None,
    **options: Any,
) -> ClassifierComparison:
    """The methods and the majority baseline on the same `cv` stratified folds, each cut, searched and fitted afresh.

    `options` go to each `BNClassifier`. `on_fold(done, total)` is called as each fit ends, and may raise to stop.

    >>> from bnlab import datasets
    >>> result = compare_classifiers(datasets.titanic(), "survived", methods=["naive"], cv=5)
    >>> result.table["accuracy"].round(2).to_dict()
    {'naive': 0.78, 'majority': 0.62}
    """
    Settings.of({}, {"seed": seed, "n_jobs": n_jobs})  # which checks them
    models = _models(methods, seed, options)
    X, y = _split(table, target)
    folds = stratified_folds(read_classes(y)[1], read_weights(X), target, cv, seed)

    runs = [partial(clone(model).fit, X, y) for model in models.values()]  # first, so that a bad option fails soon
    runs += [partial(fold.of_model, model, X, y) for model in models.values() for fold in folds]
    answers = iter(run_all(runs, "Fit", n_jobs, progress, on_fold))
    classifiers = {method: next(answers) for method in models}
    tested = {method: [next(answers) for _ in folds] for method in models}
    tested[MAJORITY] = [fold.of_majority() for fold in folds]

    predictions = {method: [part for part, _ in parts] for method, parts in tested.items()}
    measures = {method: fold_measures(parts) for method, parts in predictions.items()}
    summary = pd.DataFrame({method: summarise(parts) for method, parts in measures.items()}).T.rename_axis("method")
    summary["evaluations"] = [round(np.mean([count for _, count in parts])) for parts in tested.values()]
    pooled = {method: Predictions.pool(parts) for method, parts in predictions.items()}
    pooled[MAJORITY].probabilities[:] = pooled[MAJORITY].probabilities.mean(axis=0)  # it ranks no case above another
    roc = _stacked({method: part.roc() for method, part in pooled.items()})
    calibration = _stacked({method: part.calibration() for method, part in pooled.items()})
    predictors = [name for name in X.columns if name != WEIGHT]
    return ClassifierComparison(target, predictors, summary, _stacked(measures), roc, calibration, classifiers)


def _models(methods: Any, seed: int, options: dict[str, Any]) -> dict[str, BNClassifier]:
    methods = [methods] if isinstance(methods, str) or not np.iterable(methods) else list(methods)
    names = [name for name in methods if check_choice("method", name, (*METHODS, MAJORITY)) != MAJORITY]
    if not names:
        raise InputError(f"methods must name at least one of {listing(METHODS)}.")
    known = [name for name in BNClassifier().get_params() if name not in ("method", "random_state")]
    for name in options:
        check_choice("argument", name, known)
    return {name: BNClassifier(name, random_state=seed, n_jobs=1, progress=False, **options) for name in names}


def _split(table: pd.DataFrame, target: Hashable) -> tuple[pd.DataFrame, pd.Series]:
    """The predictors with the weights, and the class, of the rows that have a class and count for something."""
    weights = read_weights(table)
    check_choice("column", target, [name for name in table.columns if name != WEIGHT])
    positions, distinct = factorize(table[target])
    unknown = np.array([*map(is_missing, distinct), True])[positions]
    if unknown.any():
        warn(f"Rows in which {target!r} is empty are left out: {np.count_nonzero(unknown):,} of them.")
    table = table[~unknown & (weights > 0)]
    if table[target].nunique() < 2:
        raise InputError(f"Column {target!r} has fewer than two classes, so there is nothing to predict.")
    kept = {*read_cases(table.drop(columns=[target])).names, WEIGHT}  # one warning for an identifier, not one a fold
    return table.loc[:, [name in kept for name in table.columns]], table[target]


def _stacked(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts, names=["method"]).reset_index("method").reset_index(drop=True)
