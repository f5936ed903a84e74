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
MAX_CASES = 1e15  # a float counts exactly up to about here
ABOUT_ONE = 0.4  # shares that were rounded, or a training fold of them, sum to within this of 1
HEAVY = 2  # a larger mean weight finds clearly more edges than the rows can support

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
    codes: np.ndarray  # int16, a row for each variable and a column for each case; or MISSING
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
        return cells(self.codes[list(variables)], self.sizes[list(variables)])

    def count(self, variables: Sequence[int], weights: np.ndarray | None = None) -> np.ndarray:
        """The contingency table of these variables, with an axis for each. A case that lacks one is not counted.

        `weights` take the place of the cases' own.
        """
        weights = self.weights if weights is None else weights
        return count(self.codes[list(variables)], self.sizes[list(variables)], weights)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.names)}


def cells(codes: np.ndarray, sizes: Any) -> np.ndarray:
    """Each case's cell in the flattened table of all these variables, or MISSING if it lacks one of them."""
    found = np.zeros(codes.shape[1], np.int64)
    for states, size in zip(codes, sizes, strict=True):
        found *= size
        found += states
    if codes.min(initial=0) == MISSING:
        found[codes.min(axis=0) == MISSING] = MISSING
    return found


def count(codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the cases in each cell of the contingency table of all these variables.

    >>> count(np.array([[0, 1, 1], [1, 0, MISSING]]), np.array([2, 2]), np.ones(3)).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    shape = sizes.tolist()
    return np.bincount(cells(codes, sizes) + 1, weights, math.prod(shape) + 1)[1:].reshape(shape)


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
    _tell_total(weights, columns)
    return columns


def _tell_total(weights: np.ndarray, columns: list[Column]) -> None:
    """Say how many cases the table is taken for, where its weights may not have been meant as counts."""
    total, used = weights.sum(), weights[weights > 0]
    if total < 1 or (used.mean() > HEAVY and not _are_counts(used, columns)):
        n_cases = f"{total:,.0f}" if total >= 1 else f"{total:.2g}"
        warn(
            f"Column {WEIGHT!r} makes the {len(used):,} rows count as {n_cases} cases, and results are as sure as that "
            "many cases make them. If each row is one case, as in a survey, divide the weights by their mean."
        )


def _are_counts(weights: np.ndarray, columns: list[Column]) -> bool:
    """A table of counts has whole weights. Some row counts once, or it lists most combinations of states once each."""
    rows = pd.DataFrame(dict(enumerate(column.codes for column in columns)))
    is_grid = math.prod(len(column.variable.states) for column in columns) <= 2 * len(rows)
    return (weights == weights.round()).all() and (weights.min() == 1 or (is_grid and not rows.duplicated().any()))


def read_columns(
    table: pd.DataFrame, weights: np.ndarray, bins: Bins, missing: str
) -> Iterator[tuple[Hashable, Column | LeftOut]]:
    """Each column but the reserved ones, with its name."""
    check_choice("way to read missing values (missing=)", missing, ("unknown", "state"))
    asked = bins if isinstance(bins, Mapping) else {}
    for name in asked:
        check_choice("column", name, table.columns)
    n_bins = 4 if bins is None or isinstance(bins, Mapping) else check_integer("bins", bins, 2, MAX_STATES)
    for name, values in table.items():
        check_name(name)
        if name not in RESERVED:
            column = read_column(values, weights, n_bins, asked.get(name))
            yield (
                plain(name),
                with_missing_state(column) if missing == "state" and isinstance(column, Column) else column,
            )


def with_missing_state(column: Column) -> Column:
    """The column with its missing values, if it has any, as one more state."""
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


def check_name(name: Hashable) -> None:
    """Refuse NaN as a variable's name. It does not equal itself, so nothing could find that variable."""
    if any(part is not None and pd.isna(part) is True for part in (name if isinstance(name, tuple) else [name])):
        raise InputError(f"A column or variable has {name!r} for its name. Give it a name, or drop it.")


def read_weights(table: pd.DataFrame) -> np.ndarray:
    """How many cases each row counts for. Weights that sum to about 1 are shares, and are scaled to a mean of 1.

    >>> read_weights(pd.DataFrame({"sample_weight": [0.25, 0.75]})).tolist()
    [0.5, 1.5]
    """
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
    with np.errstate(over="ignore"):
        total = weights.sum()
    if not 1 / MAX_CASES <= total <= MAX_CASES:
        raise InputError(f"Column {WEIGHT!r} sums to {total:.3g}. Weights count cases: scale them to a mean of 1.")
    weights[weights < total / MAX_CASES**2] = 0  # they would vanish in any sum, and overflow in a ratio
    is_survival = FOLLOW_UP[0] in table.columns  # where the two rows of one patient sum to 1
    if abs(total - 1) <= ABOUT_ONE and not is_survival:
        weights *= np.count_nonzero(weights) / total
    return weights


def encode_table(table: pd.DataFrame, variables: Sequence[Variable], unseen_is_missing: bool = False) -> np.ndarray:
    """New rows in the codes of known variables, laid out as `Cases.codes`. An absent column is all MISSING."""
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
