"""A table becomes cases: the one place where every function reads its columns."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.columns import FEW_NUMBERS, Column, LeftOut, read_column
from bnlab.data.intervals import interval_means, magnitudes
from bnlab.data.units import RESERVED, Units, check_table, read_units
from bnlab.data.variable import MISSING, MISSING_STATE, Variable, from_magnitude, plain, with_natural_type
from bnlab.errors import MAX_STATES, Argument, InputError, check_choice, check_integer, give_warning, listing, warn

Bins: TypeAlias = int | Mapping[Any, int | Sequence[Any]] | None
Edge: TypeAlias = tuple[Hashable, Hashable]  # a parent and a child, by name


@dataclass(frozen=True, eq=False)
class Cases:
    """A table as integer codes.

    >>> cases = read_cases(pd.DataFrame({"pain": ["mild", None, "bad"], "sample_count": [2, 1, 1]}))
    >>> cases.variables[0].states, cases.codes.tolist(), cases.weights.tolist()
    (('bad', 'mild'), [[1, -1, 0]], [2.0, 1.0, 1.0])
    """

    variables: tuple[Variable, ...]
    codes: np.ndarray  # int16, a row for each variable and a column for each case; or MISSING
    weights: np.ndarray  # the evidence that each column counts for
    interventions: np.ndarray | None = None  # for each case the variable that was set from outside, or MISSING
    units: Units = None  # type: ignore[assignment]  # by default, the weights count separate cases
    evidence: np.ndarray = None  # type: ignore[assignment]  # for each variable, the share of it that groups leave
    numbers: Mapping[int, np.ndarray] = field(default_factory=dict)  # the `magnitudes` of each cut variable

    def __post_init__(self) -> None:
        if self.units is None:
            object.__setattr__(self, "units", Units(self.weights, self.weights))
        elif self.units.weights is not self.weights:
            object.__setattr__(self, "units", replace(self.units, weights=self.weights))
        if self.evidence is None:
            object.__setattr__(self, "evidence", np.ones(len(self.variables)))

    @property
    def n_cases(self) -> float:
        """The effective number of independent cases."""
        return plain(self.units.n_cases)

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
        units = self.units.take(rows)
        codes = self.codes.take(rows, axis=1)
        numbers = {position: values[rows] for position, values in self.numbers.items()}
        weights = units.weights if weights is None else weights
        return Cases(self.variables, codes, weights, interventions, units, self.evidence, numbers)

    def own_order(self) -> np.ndarray:
        """The variables' positions in an order that follows from their values, and not from their places or names."""

        def key(variable: int) -> tuple[list[float], tuple[float, ...], bytes]:
            counts = self.count([variable]).round(6).tolist()
            return counts, self.variables[variable].means, self.codes[variable].tobytes()

        return np.array(sorted(range(len(self.variables)), key=key))

    def reordered(self, order: np.ndarray) -> "Cases":
        """The same cases, in which variable k is the one that was at `order[k]`."""
        places = np.append(np.argsort(order), MISSING)  # MISSING is the index -1
        interventions = None if self.interventions is None else places[self.interventions]
        numbers = {place: self.numbers[old] for place, old in enumerate(order.tolist()) if old in self.numbers}
        variables = tuple(self.variables[old] for old in order)
        evidence = self.evidence[order]
        return Cases(variables, self.codes[order], self.weights, interventions, self.units, evidence, numbers)

    def resampled(self, times: np.ndarray) -> "Cases":
        """The cases of a sample of the units, as `Units.resampled` makes it. Rows that it lacks are dropped."""
        units = self.units.resampled(times)
        return replace(self, weights=units.weights, units=units).take(np.flatnonzero(units.weights))

    def observed(self, variable: int) -> np.ndarray:
        """The weights for this variable's family, scaled for groups. A case in which it was set has none."""
        weights = self.weights if self.evidence[variable] == 1 else self.weights * self.evidence[variable]
        return weights if self.interventions is None else weights * (self.interventions != variable)

    def uncensored_share(self, variable: int) -> float:
        """The share of the evidence that censoring leaves, for the choice of what this variable depends on."""
        censoring = self.units.censoring
        return 1.0 if censoring is None else censoring.evidence_on(self.codes[variable], self.weights)

    def cut_at(self, points: Mapping[int, Sequence[float]]) -> "Cases":
        """The cases with these cut variables cut anew, at rising points among their `numbers`."""
        variables = list(self.variables)
        codes = self.codes.copy()
        for position, own in points.items():
            old = variables[position]
            new = Variable.cut(old.name, [from_magnitude(point, old.is_date) for point in own])
            if old.missing_code != MISSING:
                new = replace(new, states=(*new.states, MISSING_STATE), gap_tells=old.gap_tells)
            variables[position] = new
            codes[position] = new.encode_magnitudes(self.numbers[position])
        return replace(self, variables=tuple(variables), codes=codes)

    def with_means(self) -> "Cases":
        """The same cases, in which each cut variable knows the mean of each of its intervals."""
        variables = list(self.variables)
        for position, values in self.numbers.items():
            variable = variables[position]
            if variable.cut_points:
                means = interval_means(variable.thresholds, self.codes[position], values, self.weights)
                variables[position] = replace(variable, means=means)
        return replace(self, variables=tuple(variables))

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
    """The table's variables, codes and units. Whatever was left out, grouped or thinned gets a warning."""
    units = read_units(table, kept=bins if isinstance(bins, Mapping) else ())
    return cases_of(table, variable_columns(table, units, bins, missing), units)


def cases_of(table: pd.DataFrame, columns: Sequence[Column], units: Units) -> Cases:
    """The cases that these columns of the table make."""
    variables = tuple(column.variable for column in columns)
    codes = np.array([column.codes for column in columns], np.int16)
    evidence = units.evidence(columns)
    numbers = {
        position: magnitudes(with_natural_type(table[variable.name]))
        for position, variable in enumerate(variables)
        if variable.cut_points
    }
    return Cases(variables, codes, units.weights, None, units, evidence, numbers)


def variable_columns(table: pd.DataFrame, units: Units, bins: Bins, missing: str) -> list[Column]:
    """The columns that can be variables. Each of the others gets a warning, and so do the units' notes."""
    columns = []
    for name, column in read_columns(table, units.weights, bins, missing, units.identifiers):
        if isinstance(column, Column):
            columns.append(column)
        elif name != units.group_column:
            fact = f"Column {name!r} is left out: {column.reason}."
            warn(fact, " To keep it, make it a Categorical.", fact=fact)
    if not columns:
        raise InputError("The table has no column that can be a variable. See describe(table) for the reasons.")
    for note in units.notes:
        give_warning(note)
    _explain_bins(table, [column.variable for column in columns], bins)
    return columns


def _explain_bins(table: pd.DataFrame, variables: list[Variable], bins: Bins) -> None:
    """Say why, where a number of intervals was asked for and a column of numbers did not get it."""
    if isinstance(bins, Mapping):
        for variable in variables:
            asked = bins.get(variable.name)
            made = len(variable.cut_points) + 1
            if isinstance(asked, Integral) and made < int(asked):
                fact = f"Column {variable.name!r} has too few distinct values, or too many ties, for {asked} intervals."
                warn(fact, f" It gets {made}. To choose others, give cut points in ", Argument("bins"), ".", fact=fact)
    elif bins is not None:
        uncut = [
            variable.name
            for variable in variables
            if variable.ordered and not variable.cut_points
            if len(set(variable.states) - {MISSING_STATE}) > bins
            if not isinstance(table[variable.name].dtype, pd.CategoricalDtype)
        ]
        if uncut:
            fact = (
                f"A column of at most {FEW_NUMBERS} distinct numbers may hold codes, so it keeps them as its states, "
                f"and is not cut into {bins} intervals: {listing(map(repr, uncut))}."
            )
            warn(fact, " To cut one, name it, as in ", Argument("bins", {uncut[0]: bins}), ".", fact=fact)


def read_columns(
    table: pd.DataFrame, weights: np.ndarray, bins: Bins, missing: str, left_out: Mapping[Hashable, str] | None = None
) -> Iterator[tuple[Hashable, Column | LeftOut]]:
    """Each column but the reserved ones, with its name. `left_out` has the reason for each that is not to be read."""
    check_choice("way to read missing values (missing=)", missing, ("unknown", "state"))
    asked = bins if isinstance(bins, Mapping) else {}
    for name in asked:
        check_choice("column", name, table.columns)
    n_bins = 4 if bins is None or isinstance(bins, Mapping) else check_integer("bins", bins, 2, MAX_STATES)
    for name, values in table.items():
        check_name(name)
        if left_out and name in left_out:
            yield plain(name), LeftOut(left_out[name])
        elif name not in RESERVED:
            column = read_column(values, weights, n_bins, asked.get(name))
            if missing == "state" and isinstance(column, Column):
                column = with_missing_state(column)
            yield plain(name), column


def bins_with_cuts(table: pd.DataFrame, bins: Bins, cuts: Mapping[Any, Any] | None) -> Bins:
    """Cut points for some columns, and `bins` for the other columns of many numbers, as the one argument `bins`.

    >>> bins_with_cuts(pd.DataFrame({"age": range(12), "dose": range(12)}), 3, {"age": [5]})
    {'age': [5], 'dose': 3}
    """
    if not cuts:
        return bins
    if bins is not None and not isinstance(bins, Mapping):
        units = read_units(table, kept=cuts)
        columns = read_columns(table, units.weights, bins, "unknown", units.identifiers)
        cut = [name for name, column in columns if isinstance(column, Column) and column.variable.cut_points]
        bins = dict.fromkeys(cut, bins)
    return {**(bins or {}), **cuts}


def with_missing_state(column: Column) -> Column:
    """The column with its missing values, if it has any, as one more state."""
    variable, codes = column
    if codes.min() != MISSING:
        return column
    if MISSING_STATE not in variable.states:
        variable = replace(variable, states=(*variable.states, MISSING_STATE))
    return Column(variable, np.where(codes == MISSING, np.int16(variable.missing_code), codes))


def check_name(name: Hashable) -> None:
    """Refuse NaN as a variable's name. It does not equal itself, so nothing could find that variable."""
    if any(part is not None and pd.isna(part) is True for part in (name if isinstance(name, tuple) else [name])):
        raise InputError(f"A column or variable has {name!r} for its name. Give it a name, or drop it.")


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
