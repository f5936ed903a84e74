"""A table becomes cases: the one place where every function reads its columns."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.columns import Column, LeftOut, read_column
from bnlab.data.variable import MISSING, MISSING_STATE, Variable, plain
from bnlab.errors import MAX_STATES, InputError, check_choice, check_integer, warn

WEIGHT = "sample_weight"
FOLLOW_UP = ("follow_up_patient", "follow_up_time", "follow_up_status")  # what survival_table adds
RESERVED = (WEIGHT, *FOLLOW_UP)  # columns that are never variables

Bins: TypeAlias = int | Mapping[Any, int | Sequence[Any]] | None
Edge: TypeAlias = tuple[Hashable, Hashable]  # a parent and a child, by name


@dataclass(frozen=True, eq=False)
class Cases:
    """A table as integer codes.

    >>> cases = read_cases(pd.DataFrame({"pain": ["mild", None, "bad"], "sample_weight": [2, 1, 1]}))
    >>> cases.variables[0].states, cases.codes.tolist(), cases.weights.tolist()
    (('bad', 'mild'), [[1, -1, 0]], [2.0, 1.0, 1.0])
    """

    variables: tuple[Variable, ...]
    codes: np.ndarray  # int16, a row for each variable and a column for each case; MISSING where unknown
    weights: np.ndarray  # how many cases each column counts for
    interventions: np.ndarray | None = None  # for each case the variable that was set from outside, or MISSING

    @cached_property
    def names(self) -> list[Hashable]:
        return [variable.name for variable in self.variables]

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each variable's number of states."""
        return np.array([len(variable.states) for variable in self.variables], np.int64)

    @property
    def has_missing(self) -> bool:
        return bool(self.codes.min() == MISSING)

    def index(self, name: Any) -> int:
        """The position of the variable with this name."""
        return self._positions[check_choice("variable", name, self._positions)]

    def edge_indices(self, edges: Any, argument: str = "edges") -> list[tuple[int, int]]:
        """A user's list of (parent, child) as positions, each edge once."""
        return [(self.index(parent), self.index(child)) for parent, child in read_edges(edges, argument)]

    def named(self, edges: Iterable[Sequence[int]]) -> list[Edge]:
        """Edges by position as a user knows them."""
        return [(self.names[parent], self.names[child]) for parent, child in edges]

    def take(self, rows: np.ndarray, weights: np.ndarray | None = None) -> "Cases":
        """The cases at these positions, with their own weights or with the given ones."""
        interventions = None if self.interventions is None else self.interventions[rows]
        weights = self.weights[rows] if weights is None else weights
        return Cases(self.variables, self.codes.take(rows, axis=1), weights, interventions)

    def observed(self, variable: int) -> np.ndarray:
        """The weights for this variable's family. A case in which it was set says nothing about its causes."""
        return self.weights if self.interventions is None else self.weights * (self.interventions != variable)

    def cells(self, variables: Sequence[int]) -> np.ndarray:
        """Each case's position in the flattened `count` of these variables, or MISSING if it lacks one of them."""
        codes = self.codes[list(variables)]
        cells = np.zeros(len(self.weights), np.int64)
        for variable, states in zip(variables, codes, strict=True):
            cells *= self.sizes[variable]
            cells += states
        if codes.min(initial=0) == MISSING:
            cells[codes.min(axis=0) == MISSING] = MISSING
        return cells

    def count(self, variables: Sequence[int], weights: np.ndarray | None = None) -> np.ndarray:
        """The contingency table of these variables, with an axis for each. A case that lacks one is not counted.

        `weights` take the place of the cases' own.
        """
        shape = self.sizes[list(variables)].tolist()
        weights = self.weights if weights is None else weights
        return np.bincount(self.cells(variables) + 1, weights, math.prod(shape) + 1)[1:].reshape(shape)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.names)}


def read_cases(table: pd.DataFrame, bins: Bins = None, missing: str = "unknown") -> Cases:
    """The table's variables, codes and weights."""
    weights = read_weights(table)
    columns = usable_columns(table, weights, bins, missing)
    codes = np.array([column.codes for column in columns], np.int16)
    return Cases(tuple(column.variable for column in columns), codes, weights)


def usable_columns(table: pd.DataFrame, weights: np.ndarray, bins: Bins, missing: str) -> list[Column]:
    """The columns that can be variables. Each of the others gets a warning."""
    columns = []
    for name, column in read_columns(table, weights, bins, missing):
        if isinstance(column, LeftOut):
            warn(f"Column {name!r} is left out: {column.reason}. To keep it, make it a Categorical.")
        else:
            columns.append(column)
    if not columns:
        raise InputError("The table has no column that can be a variable. See describe(table) for the reasons.")
    return columns


def read_columns(
    table: pd.DataFrame, weights: np.ndarray, bins: Bins, missing: str
) -> Iterator[tuple[Hashable, Column | LeftOut]]:
    """Each column but the reserved ones, with its name."""
    check_choice("way to read gaps (missing=)", missing, ("unknown", "state"))
    cuts = (
        {check_choice("column", name, table.columns): c for name, c in bins.items()}
        if isinstance(bins, Mapping)
        else {}
    )
    count = 4 if bins is None or isinstance(bins, Mapping) else check_integer("bins", bins, 2, MAX_STATES)
    for name, cells in table.items():
        if name not in RESERVED:
            column = read_column(cells, weights, count, cuts.get(name))
            yield (
                plain(name),
                with_missing_state(column) if missing == "state" and isinstance(column, Column) else column,
            )


def with_missing_state(column: Column) -> Column:
    """The column with its gaps, if it has any, as one more state."""
    variable, codes = column
    if codes.min() != MISSING:
        return column
    if MISSING_STATE not in variable.states:
        variable = replace(variable, states=(*variable.states, MISSING_STATE))
    return Column(variable, np.where(codes == MISSING, np.int16(variable.missing_code), codes))


def check_table(table: Any) -> None:
    """Refuse anything but a DataFrame whose columns have distinct names."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(table).__name__}. To load a file, use read_table.")
    if not table.columns.is_unique:
        name = plain(table.columns[table.columns.duplicated()][0])
        raise InputError(f"Two columns are named {name!r}. Rename or drop one.")


def read_weights(table: pd.DataFrame) -> np.ndarray:
    """How many cases each row counts for."""
    check_table(table)
    if not len(table):
        raise InputError("The table has no rows.")
    if WEIGHT not in table.columns:
        return np.ones(len(table))
    weights = np.array(pd.to_numeric(table[WEIGHT], errors="coerce").to_numpy(float, na_value=np.nan))
    bad = ~np.isfinite(weights) | (weights < 0)
    if bad.any():
        row, value = plain(table.index[bad.argmax()]), plain(table[WEIGHT].iloc[bad.argmax()])
        raise InputError(f"Column {WEIGHT!r} holds {value!r} in row {row!r}. A weight is a number of at least 0.")
    if not weights.any():
        raise InputError(f"Every weight in column {WEIGHT!r} is zero, so the table holds no cases.")
    return weights


def encode_table(table: pd.DataFrame, variables: Sequence[Variable], unseen_is_missing: bool = False) -> np.ndarray:
    """New rows in the codes of known variables, laid out as `Cases.codes`. An absent column is all gaps."""
    check_table(table)
    codes = np.full((len(variables), len(table)), MISSING, np.int16)
    rows = {variable.name: row for row, variable in enumerate(variables)}
    known = [name in rows for name in table.columns]
    for name, column in (table if all(known) else table.loc[:, known]).items():
        codes[rows[name]] = variables[rows[name]].encode(column, unseen_is_missing)
    return codes


def read_edges(edges: Any, argument: str = "edges") -> list[Edge]:
    """A user's (parent, child) pairs as a list of tuples, each once."""
    try:
        pairs: Any = ([] if isinstance(edge, str) else edge for edge in edges)
        return list(dict.fromkeys((parent, child) for parent, child in pairs))
    except (TypeError, ValueError):
        raise InputError(f"{argument} must be a list of (parent, child) pairs, not {edges!r:.200}.") from None
