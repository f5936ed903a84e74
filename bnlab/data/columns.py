"""How one column is read: as states, as intervals, or not at all."""

from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.intervals import magnitudes, quantile_cut_points, scale_cut_points
from bnlab.data.variable import MISSING, Variable, factorize, from_magnitude, is_missing, plain, with_natural_type
from bnlab.errors import MAX_STATES, Argument, InputError, check_integer, check_states

FEW_NUMBERS = 10  # a numeric column with no more distinct values keeps them as states
SAMPLE_ROWS = 2000


class Column(NamedTuple):
    """A column as it was read: a variable and the code of each cell."""

    variable: Variable
    codes: np.ndarray


class LeftOut(NamedTuple):
    """A column that is no variable, and why."""

    reason: str


def read_column(column: pd.Series, weights: np.ndarray, bins: int = 4, asked: Any = None) -> Column | LeftOut:
    """Read a column. Many numbers become `bins` intervals. `asked`, a count or cut points, discretises even a few."""
    name = plain(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype) and asked is None:
        codes, states = factorize(column)
        check_states(name, len(states))
        variable = Variable(name, tuple(states), ordered=bool(column.dtype.ordered))
        return Column(variable, codes) if states else LeftOut("it is empty")
    column = with_natural_type(column)
    if column.dtype.kind not in "iufMm":
        if asked is not None:
            raise InputError(
                f"Column {name!r} does not hold numbers or dates, so it cannot be cut. Take it out of ",
                Argument("bins"),
                ".",
            )
        return _read_states(name, column)
    values = magnitudes(column)
    if np.isinf(values).any():
        row = plain(column.index[np.isinf(values).argmax()])
        raise InputError(f"Column {name!r} holds infinity in row {row!r}. Put a number there, or empty the cell.")
    if np.isnan(values).all():
        return LeftOut("it is empty")
    if asked is None and column.dtype.kind in "iuf" and _are_few(values):
        return _read_states(name, column)
    points = _cut_points(name, column, values, weights, bins if asked is None else asked)
    return cut_at(name, column, points) if points else _read_states(name, column)


def cut_at(name: Hashable, column: pd.Series, points: list[Any]) -> Column:
    """The column as the intervals around these points."""
    variable = Variable.cut(name, points)
    return Column(variable, variable.encode(column))


def as_cells(points: list[float], column: pd.Series) -> list[Any]:
    """Cut points among a column's magnitudes, as dates if the column holds dates."""
    return [from_magnitude(point, column.dtype.kind == "M") for point in points]


def spread_sample(column: pd.Series) -> pd.Series:
    """Some cells from all over the column, which answer most questions about it without a pass over all rows."""
    if len(column) <= SAMPLE_ROWS:
        return column
    return column.iloc[np.random.default_rng(0).choice(len(column), SAMPLE_ROWS, replace=False)]


def state_numbers(column: pd.Series) -> np.ndarray:
    """For each cell the position of its value among the column's distinct values, or MISSING if it is empty."""
    positions, distinct = factorize(column)
    if column.dtype.kind in "iuf":
        return positions
    return np.where(np.array([*map(is_missing, distinct), True])[positions], MISSING, positions)


def _read_states(name: Hashable, column: pd.Series) -> Column | LeftOut:
    positions, distinct = factorize(column)
    kept = [position for position, value in enumerate(distinct) if not is_missing(value)]
    if not kept:
        return LeftOut("it is empty")
    check_states(name, len(kept))
    kept.sort(key=lambda position: _sort_key(distinct[position]))
    codes = np.full(len(distinct) + 1, MISSING, np.int16)  # the last is for position -1
    codes[kept] = range(len(kept))
    return Column(Variable(name, tuple(plain(distinct[position]) for position in kept)), codes[positions])


def _sort_key(state: Any) -> tuple[int, Any]:
    return (0, state) if isinstance(state, Real) else (1, str(state))


def _are_few(values: np.ndarray) -> bool:
    # The head settles most columns of measurements without a pass over all rows.
    return all(np.count_nonzero(~np.isnan(pd.unique(part))) <= FEW_NUMBERS for part in (values[:100], values))


def _cut_points(name: Hashable, column: pd.Series, values: np.ndarray, weights: np.ndarray, asked: Any) -> list[Any]:
    is_date = column.dtype.kind == "M"
    if not isinstance(asked, Iterable):
        bins = check_integer(f"bins for {name!r}", asked, 2, MAX_STATES)
        cut = scale_cut_points if not is_date and _are_few(values) else quantile_cut_points
        return as_cells(cut(values, weights, bins), column)
    try:
        given = pd.to_datetime(pd.Series(asked), format="ISO8601") if is_date else pd.Series(asked, dtype=float)
    except (TypeError, ValueError):
        given = pd.Series([np.nan])
    given = given[~np.isinf(magnitudes(with_natural_type(given)))]  # the outer intervals are unbounded anyway
    if given.empty or given.isna().any():
        kind = "dates such as '2020-12-31'" if is_date else "numbers"
        raise InputError(f"The cut points of {name!r} must be a list of {kind}, not {asked!r}.")
    check_states(name, len(given) + 1)
    return sorted({plain(point) for point in given})
