"""Numbers come back as numbers: each state of a numeric variable stands for a value, so a posterior has a mean."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variable import MISSING_STATE, Variable, with_natural_type
from bnlab.errors import InputError, listing


def state_values(variable: Variable) -> np.ndarray | None:
    """The number that each state stands for, with NaN for "(missing)"; or None if the variable is no number.

    An interval stands for the mean of its cases.

    >>> state_values(Variable("rooms", (1, 2, 4, "(missing)"))), state_values(Variable("sex", ("f", "m")))
    (array([ 1.,  2.,  4., nan]), None)
    """
    if variable.cut_points:
        values = [*variable.means, np.nan][: len(variable.states)]
        return np.array(values, float) if variable.means else None
    values = [np.nan if state == MISSING_STATE else state for state in variable.states]
    are_numbers = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
    return np.array(values, float) if are_numbers else None


def checked_values(variable: Variable) -> np.ndarray:
    """`state_values`, for a variable that must be a number."""
    values = state_values(variable)
    if values is not None:
        return values
    if variable.cut_points:
        raise InputError(
            f"The network does not hold the means of the intervals of {variable.name!r}. "
            "Fit it to a table, as fit(table, network) does."
        )
    raise InputError(f"{variable.name!r} is no number, so it has no mean. Its states are {listing(variable.states)}.")


def expected_value(variable: Variable, posteriors: np.ndarray) -> Any:
    """The mean under a posterior, or under each of many, among the cases in which the number is not missing."""
    values = checked_values(variable)
    is_number = ~np.isnan(values)
    probabilities = posteriors[..., is_number]
    with np.errstate(invalid="ignore"):
        return probabilities @ values[is_number] / probabilities.sum(axis=-1)


def holds_dates(variable: Variable) -> bool:
    return bool(variable.cut_points) and isinstance(variable.cut_points[0], pd.Timestamp)


def in_own_unit(variable: Variable, means: Any) -> Any:
    """Means as a user knows them. Inside the package a date is a number of microseconds."""
    return pd.to_datetime(np.round(means, -6), unit="us") if holds_dates(variable) else means


def nearest_seen(variable: Variable, column: pd.Series) -> pd.Series:
    """The column with each number moved to the nearest state, where the states are numbers. A tie goes down.

    >>> nearest_seen(Variable("cylinders", (4, 6, 8)), pd.Series([3, 5, 7.5, None])).tolist()
    [4.0, 4.0, 8.0, nan]
    """
    values = None if variable.cut_points else state_values(variable)
    if values is None:
        return column
    numbers = with_natural_type(column)
    seen = np.sort(values[~np.isnan(values)])
    if numbers.dtype.kind not in "iuf" or not len(seen):
        return column
    given = numbers.to_numpy(float, na_value=np.nan)
    nearest = seen[np.searchsorted((seen[:-1] + seen[1:]) / 2, given)]
    return pd.Series(np.where(np.isfinite(given), nearest, given), column.index, name=column.name)
