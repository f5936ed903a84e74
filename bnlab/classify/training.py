"""What scikit-learn calls X and y becomes cases: the features, then the class."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.utils import check_array, column_or_1d

from bnlab.classify.discretising import supervised_cut_points
from bnlab.classify.estimates import evidence_on_class
from bnlab.data.cases import Bins, Cases, cases_of, variable_columns, with_missing_state
from bnlab.data.censoring import STATUS
from bnlab.data.columns import Column
from bnlab.data.units import RESERVED, WEIGHT, Units, check_table, kish, read_units
from bnlab.data.variable import Variable, is_missing, plain
from bnlab.errors import Argument, InputError, check_choice, check_states, warn
from bnlab.regression.sampling import distinct_rows, sample_rows

# A search reads its rows thousands of times, and more rows than these seldom change what it finds.
MAX_SEARCH_ROWS = 20_000
MAX_SEARCH_CELLS = 20_000_000  # rows times columns, and rows times 20 times the classes
MANY_NUMBERS = 20  # among more, some would get a cut by luck. So a cut must then also pay for naming its column.


@dataclass(frozen=True)
class TrainingTable:
    """X and y as they were read. Each network cuts the numbers in a way of its own."""

    table: pd.DataFrame  # X, and the class as its last column
    cases: Cases  # with "(missing)" as a state, and with numbers cut as `learn` cuts them
    classes: np.ndarray
    bins: Bins
    missing: str  # for the methods that call `learn`

    @classmethod
    def read(cls, X: pd.DataFrame, y: Any, bins: Bins, missing: str) -> Self:
        check_choice("way to read missing values (missing=)", missing, ("unknown", "state"))
        classes, labels = read_classes(y)
        check_lengths(X, labels)
        variable = Variable(_class_name(X, y), tuple(map(plain, classes.tolist())))
        if isinstance(bins, Mapping) and variable.name in bins:
            advice = "Cut y before the fit, as pandas.cut does."
            raise InputError(Argument("bins"), f" names the class, {variable.name!r}. {advice}")
        table = X.copy(deep=False)
        table[variable.name] = variable.decode(labels)
        units = _shared_out_anew(units_of(table, variable.name, bins))
        columns = variable_columns(table, units, bins, "unknown")
        if len(columns) == 1:
            raise InputError("X has no column that can be a variable. See describe(X) for the reasons.")
        return cls(table, cases_of(table, list(map(with_missing_state, columns)), units), classes, bins, missing)

    def search_sample(self, rng: Generator) -> Cases:
        """The cases on which cut points and structures are chosen: all that count, or a sample of a long table."""
        cases = self.cases
        most = min(MAX_SEARCH_ROWS, MAX_SEARCH_CELLS // max(len(cases.names) - 1, 20 * len(self.classes)))
        if cases.units.counts.sum() > most:
            cases = as_counts(cases)
        rows, units = sample_cases(cases.units, most, rng)
        sample = replace(cases.take(rows), weights=units.weights, units=units)
        if units.independence == cases.units.independence:
            return sample
        return replace(sample, evidence=units.evidence(list(map(Column, sample.variables, sample.codes))))

    def cut_points(self, sample: Cases, emphasis: np.ndarray | float, fine: bool) -> dict[int, list[float]]:
        """Cut points with the class in view, by position, for the numbers that have some and were given none."""
        found = {}
        evidence = evidence_on_class(sample)
        price = math.log(max(len(sample.numbers) / MANY_NUMBERS, 1))
        for position, values in sample.numbers.items():
            if not self._has_given_cut_points(sample.names[position]):
                weights = sample.weights * emphasis * evidence[position]
                found[position] = supervised_cut_points(values, sample.codes[-1], weights, fine, price)
        return {position: points for position, points in found.items() if points}

    def whole(self) -> pd.DataFrame:
        """The usable features as they came, the class and the units, as `learn` takes them."""
        table = self.cases.units.written_into(self.table)
        kept = {*self.cases.names, *RESERVED}
        return table.loc[:, [name in kept for name in table.columns]]

    def _has_given_cut_points(self, name: Hashable) -> bool:
        """Whether the user chose them: by `bins`, or with `pandas.cut`."""
        is_in_bins = name in self.bins if isinstance(self.bins, Mapping) else self.bins is not None
        return is_in_bins or isinstance(self.table[name].dtype, pd.CategoricalDtype | pd.IntervalDtype)


def units_of(table: pd.DataFrame, target: Hashable, bins: Bins = None) -> Units:
    """The units of a table that holds the class. Rows that differ only in their class are no copies."""
    if STATUS in table.columns:  # the follow-up tells the class, and the model of the hazard must not see it
        table = table.loc[:, [name != target for name in table.columns]]
    return read_units(table, kept=[target, *(bins if isinstance(bins, Mapping) else ())])


def sample_cases(units: Units, most: int, rng: Generator) -> tuple[np.ndarray, Units]:
    """The rows that have weight, or about `most` of them; and their units in that sample.

    A censored patient keeps both rows. A group may lose some, since a few large groups could fill the sample. What is
    left of it is still one unit.
    """
    if np.count_nonzero(units.weights) <= most:
        rows = np.flatnonzero(units.weights)
        return rows, units.take(rows)
    cases = np.arange(len(units.weights)) if units.censoring is None else units.censoring.patients
    totals = np.bincount(cases, units.weights)
    drawn = sample_rows(np.zeros(len(totals), int), totals, 1, most, int(rng.integers(2**32)))
    scales = np.zeros(len(totals))
    scales[drawn.rows] = drawn.weights / totals[drawn.rows]
    rows = np.flatnonzero(scales[cases] * units.weights)
    scales = scales[cases[rows]]
    sample = units.take(rows)
    counts = np.minimum(np.maximum(sample.counts * scales, 1), sample.counts)  # a case stays whole
    sample = replace(sample, weights=sample.weights * scales, counts=counts)
    if sample.groups is None:
        return rows, sample
    n_units = kish(np.bincount(sample.ids, sample.weights) / sample.sizes, sample.sizes)
    return rows, replace(sample, independence=min(n_units / sample.weights.sum(), 1))


def as_counts(cases: Cases) -> Cases:
    """The cases with equal rows merged, if they are independent. So rows and their counts give one sample."""
    if cases.units.groups is not None or cases.units.censoring is not None:
        return cases
    if not cases.weights.all():
        cases = cases.take(np.flatnonzero(cases.weights))
    of_one_case = cases.weights / cases.units.counts
    hashes = [pd.util.hash_array(values).view(np.int64) for values in (of_one_case, *cases.numbers.values())]
    rows, counts = distinct_rows([*cases.codes, *hashes], cases.units.counts)
    weights = counts * of_one_case[rows]
    return replace(cases.take(rows), weights=weights, units=Units(weights, counts))


def has_names(X: Any) -> bool:
    return hasattr(X, "columns")


def as_table(X: Any, sample_weight: Any = None) -> pd.DataFrame:
    """X as a pandas DataFrame, with the weights as a column. An array's columns are named x0, x1 and so on."""
    if hasattr(X, "get_columns"):  # polars, whose `to_pandas` needs pyarrow
        X = pd.DataFrame({column.name: column.to_numpy() for column in X.get_columns()})
    elif hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        try:
            cells = check_array(
                X, dtype=None if hasattr(X, "dtype") else object, ensure_all_finite=False, input_name="X"
            )
        except ValueError as error:
            raise InputError(str(error)) from None
        X = pd.DataFrame(cells, copy=False).add_prefix("x")
    if prefixed := {name: own for name in X.columns for own in RESERVED if str(name).endswith(f"__{own}")}:
        X = X.rename(columns=prefixed)  # scikit-learn's ColumnTransformer writes remainder__sample_group
    check_table(X)
    if sample_weight is None:
        return X
    given = np.asarray(sample_weight)
    if given.shape not in ((), (len(X),)):
        raise InputError(Argument(WEIGHT), f" has shape {given.shape}, but X has {len(X):,} rows.")
    weighted = X.assign(**{WEIGHT: given})
    if WEIGHT in X.columns and not np.allclose(read_units(weighted).weights, read_units(X).weights):
        raise InputError(f"X has a column {WEIGHT!r}, and the argument gives other weights. Keep one of the two.")
    return weighted


def check_lengths(table: pd.DataFrame, labels: np.ndarray) -> None:
    if len(table) != len(labels):
        raise InputError(f"X has {len(table):,} rows and y has {len(labels):,}. Give one class for each row.")


def _shared_out_anew(units: Units) -> Units:
    """Censored patients are shared out again, so that their shares have seen no test patient."""
    if units.censoring is None:
        return units
    patients = units.censoring.patients
    is_censored = ~units.censoring.is_known & (units.weights > 0)
    if (np.bincount(patients)[patients[is_censored]] == 1).any():
        warn(
            "X holds only one of the two rows of some censored patients, so a test on the other rows would be unfair. "
            "Use compare_classifiers, or split by patient, as GroupKFold does with groups=X.index."
        )
        return units
    return units.resampled(units.sizes)


def read_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes in sorted order, and the code of each row's class."""
    if y is None:
        raise InputError("BNClassifier requires y to be passed, but the target y is None.")
    try:
        labels = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))
        codes, distinct = pd.factorize(labels)
        classes, ranks = np.unique(np.array(distinct.tolist(), _label_type(distinct)), return_inverse=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"Unknown label type. y must be one column, all text or all numbers: {error}") from None
    name = "y" if labels.name is None else f"Column {labels.name!r}"
    if (codes < 0).any() or any(map(is_missing, classes.tolist())):
        row = plain(labels.index[labels.astype(object).map(is_missing).argmax()])
        raise InputError(f"{name} is empty in row {row!r}. Drop the rows whose class is unknown.")
    if labels.dtype.kind == "f" and not (np.isfinite(classes) & (classes == classes.round())).all():
        raise InputError(f"Unknown label type: continuous. {name} must hold classes: cut it first, as pandas.cut does.")
    check_states(labels.name or "y", len(classes))
    return classes, ranks.astype(np.int16)[codes]


def _label_type(distinct: pd.Index) -> type | None:
    return None if pd.api.types.infer_dtype(distinct.tolist()) in ("integer", "floating", "boolean") else object


def _class_name(table: pd.DataFrame, y: Any) -> Hashable:
    """What the network calls the class: the name that y came with, or "class", unless a feature has it."""
    name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
    if name in table.columns and np.array_equal(table[name].astype(str), np.ravel(y).astype(str)):
        raise InputError(f"X holds the class itself, in column {name!r}. Drop that column from X.")
    name = "class" if name is None or name == "" else plain(name)
    while name in table.columns or name in RESERVED:
        name = f"{name}_"
    return name
