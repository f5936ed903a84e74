"""What scikit-learn calls X and y becomes cases: the features, then the class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.utils import check_array, column_or_1d

from bnlab.classify.cuts import class_cuts
from bnlab.data.cases import WEIGHT, Bins, Cases, check_table, read_weights, with_missing_state
from bnlab.data.columns import Column, as_cells, cut_at, with_natural_type
from bnlab.data.intervals import magnitudes
from bnlab.data.variable import is_missing, plain
from bnlab.errors import InputError, check_states

MAX_SEARCH_ROWS = 20_000
MAX_SEARCH_CELLS = 20_000_000  # rows times columns, and rows times classes


def as_table(X: Any) -> pd.DataFrame:
    """A DataFrame as it is; an array with its columns named x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        check_table(X)
        return X
    try:
        cells = check_array(X, dtype=None if hasattr(X, "dtype") else object, ensure_all_finite=False, input_name="X")
    except ValueError as error:
        raise InputError(str(error)) from None
    return pd.DataFrame(cells, copy=False).add_prefix("x")


def row_weights(table: pd.DataFrame, sample_weight: Any) -> np.ndarray:
    """How many cases each row counts for: by the table's column of weights, or by the argument."""
    if sample_weight is None:
        return read_weights(table)
    given = np.asarray(sample_weight)
    if given.shape not in ((), (len(table),)):
        raise InputError(f"sample_weight has shape {given.shape}, but X has {len(table):,} rows.")
    weights = read_weights(pd.DataFrame({WEIGHT: given}, table.index))
    if WEIGHT in table.columns and not np.allclose(weights, read_weights(table)):
        raise InputError(f"X has a column {WEIGHT!r}, and the argument gives other weights. Keep one of the two.")
    return weights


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


def class_name(table: pd.DataFrame, y: Any) -> Hashable:
    """What the network calls the class: the name that y came with, or "class", unless a feature has it."""
    name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
    if name in table.columns and np.array_equal(table[name].astype(str), np.ravel(y).astype(str)):
        raise InputError(f"X holds the class itself, in column {name!r}. Drop that column from X.")
    name = "class" if name is None else plain(name)
    while name in table.columns:
        name = f"{name}_"
    return name


@dataclass(frozen=True)
class TrainingTable:
    """X and y as they were read, from which each network gets cases of its own."""

    table: pd.DataFrame
    features: list[Column]
    label: Column
    weights: np.ndarray
    bins: Bins

    def search_rows(self, rng: Generator) -> np.ndarray:
        """The rows on which cuts and structures are chosen: all that count, or a sample of a long table."""
        rows = np.flatnonzero(self.weights)
        width = max(len(self.features), 20 * len(self.label.variable.states))
        most = min(MAX_SEARCH_ROWS, MAX_SEARCH_CELLS // width)
        return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))

    def cases(self, rows: np.ndarray, emphasis: np.ndarray | float, fine: bool) -> Cases:
        """All the cases, with gaps as a state. Numbers are cut on the given rows, their weights times `emphasis`."""
        codes = np.empty((len(self.features) + 1, len(self.table)), np.int16)
        variables = []
        labels, weights = self.label.codes[rows], self.weights[rows] * emphasis
        for row, column in zip(codes, [*self.features, self.label], strict=True):
            name = column.variable.name
            if column.variable.cut_points and (
                name not in self.bins if isinstance(self.bins, Mapping) else not self.bins
            ):
                cells = with_natural_type(self.table[name])
                points = class_cuts(magnitudes(cells)[rows], labels, weights, fine)
                column = cut_at(name, cells, as_cells(points, cells)) if points else column
            variable, row[:] = with_missing_state(column)
            variables.append(variable)
        return Cases(tuple(variables), codes, self.weights)
