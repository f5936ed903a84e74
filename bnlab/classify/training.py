"""What scikit-learn calls X and y becomes cases: the features, then the class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.utils import check_array, column_or_1d

from bnlab.classify.discretising import supervised_cut_points
from bnlab.data.cases import (
    RESERVED,
    WEIGHT,
    Bins,
    Cases,
    check_table,
    read_weights,
    usable_columns,
    with_missing_state,
)
from bnlab.data.columns import Column, as_cells, cut_at
from bnlab.data.intervals import magnitudes
from bnlab.data.survival import patient_numbers, resampled_weights, scoring_weights
from bnlab.data.variable import Variable, is_missing, plain, with_natural_type
from bnlab.errors import InputError, check_choice, check_states, warn

# A search reads its rows thousands of times, and more rows than these seldom change what it finds.
MAX_SEARCH_ROWS = 20_000
MAX_SEARCH_CELLS = 20_000_000  # rows times columns, and rows times 20 times the classes


@dataclass(frozen=True)
class TrainingTable:
    """X and y as they were read. Each network gets cases of its own from them."""

    table: pd.DataFrame  # X, and the class as its last column
    features: list[Column]
    label: Column
    classes: np.ndarray
    weights: np.ndarray
    patients: np.ndarray  # each row's number, which the two rows of a censored patient share
    bins: Bins
    missing: str  # for the methods that call `learn`

    @classmethod
    def read(cls, table: pd.DataFrame, y: Any, bins: Bins, missing: str) -> Self:
        check_choice("way to read missing values (missing=)", missing, ("unknown", "state"))
        weights, patients = _training_weights(table), patient_numbers(table)
        classes, labels = read_classes(y)
        check_lengths(table, labels)
        variable = Variable(_class_name(table, y), tuple(map(plain, classes.tolist())))
        if isinstance(bins, Mapping) and variable.name in bins:
            raise InputError(f"bins names the class, {variable.name!r}. Cut y before the fit, as pandas.cut does.")
        table = table.copy(deep=False)
        table[variable.name] = variable.decode(labels)
        *features, label = usable_columns(table, weights, bins, "unknown")
        if not features:
            raise InputError("X has no column that can be a variable. See describe(X) for the reasons.")
        return cls(table, features, label, classes, weights, patients, bins, missing)

    def search_rows(self, rng: Generator) -> np.ndarray:
        """The rows on which cut points and structures are chosen: all that count, or a sample of the patients."""
        rows = np.flatnonzero(self.weights)
        most = min(MAX_SEARCH_ROWS, MAX_SEARCH_CELLS // max(len(self.features), 20 * len(self.classes)))
        if len(rows) <= most:
            return rows
        places = rng.permutation(self.patients.max() + 1)[self.patients[rows]]
        return rows[places < np.partition(places, most)[most]]

    def cases(self, rows: np.ndarray, emphasis: np.ndarray | float, fine: bool) -> Cases:
        """All the cases, with "(missing)" as a state. Numbers are cut on the given rows, weighted by `emphasis`."""
        codes = np.empty((len(self.features) + 1, len(self.table)), np.int16)
        variables = []
        labels, weights = self.label.codes[rows], self.weights[rows] * emphasis
        for position, column in enumerate([*self.features, self.label]):
            name = column.variable.name
            if column.variable.cut_points and not self._has_given_cut_points(name):
                cells = with_natural_type(self.table[name])
                points = supervised_cut_points(magnitudes(cells)[rows], labels, weights, fine)
                column = cut_at(name, cells, as_cells(points, cells)) if points else column
            variable, codes[position] = with_missing_state(column)
            variables.append(variable)
        return Cases(tuple(variables), codes, self.weights)

    def whole(self) -> pd.DataFrame:
        """The usable features as they came, the class and the weights, as `learn` takes them."""
        kept = {*(column.variable.name for column in [*self.features, self.label]), *RESERVED}
        return self.table.loc[:, [name in kept for name in self.table.columns]].assign(**{WEIGHT: self.weights})

    def _has_given_cut_points(self, name: Hashable) -> bool:
        """Whether the user chose them: by `bins`, or with `pandas.cut`."""
        is_in_bins = name in self.bins if isinstance(self.bins, Mapping) else self.bins is not None
        return is_in_bins or isinstance(self.table[name].dtype, pd.CategoricalDtype | pd.IntervalDtype)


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
    check_table(X)
    if sample_weight is None:
        return X
    given = np.asarray(sample_weight)
    if given.shape not in ((), (len(X),)):
        raise InputError(f"sample_weight has shape {given.shape}, but X has {len(X):,} rows.")
    weighted = X.assign(**{WEIGHT: given})
    if WEIGHT in X.columns and not np.allclose(read_weights(weighted), read_weights(X)):
        raise InputError(f"X has a column {WEIGHT!r}, and the argument gives other weights. Keep one of the two.")
    return weighted


def check_lengths(table: pd.DataFrame, labels: np.ndarray) -> None:
    if len(table) != len(labels):
        raise InputError(f"X has {len(table):,} rows and y has {len(labels):,}. Give one class for each row.")


def _training_weights(table: pd.DataFrame) -> np.ndarray:
    """The rows' weights. Censored patients are shared out again, so that their shares have seen no test patient."""
    weights, patients = read_weights(table), patient_numbers(table)
    n_rows = np.bincount(patients)
    if ((scoring_weights(table) == 0) & (weights > 0) & (n_rows[patients] == 1)).any():
        warn(
            "X holds only one of the two rows of some censored patients, so a test on the other rows would be unfair. "
            "Use compare_classifiers, or split by patient, as GroupKFold does with groups=X.index."
        )
        return weights
    return resampled_weights(table, np.ones(len(n_rows)))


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
