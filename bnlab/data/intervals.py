"""Discretising: numbers and dates become the intervals between cut points."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import ROUND_CEILING, Context, Decimal
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

MICROSECONDS = 1_000_000  # in a second


def magnitudes(column: pd.Series) -> np.ndarray:
    """A column of a natural type as floats: dates in microseconds since 1970, durations in days, NaN if missing."""
    if column.dtype.kind == "M":
        return (column.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    if column.dtype.kind == "m":
        return (column / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    return column.to_numpy(float, na_value=np.nan)


def quantile_cut_points(values: np.ndarray, weights: np.ndarray, bins: int) -> list[float]:
    """Up to `bins - 1` cut points that share the cases as evenly as their ties allow, and leave no interval empty.

    >>> quantile_cut_points(np.arange(1.0, 13), np.ones(12), 4)
    [3.0, 6.0, 9.0]
    """
    return cut_points_at(values, weights, np.arange(1, bins) / bins)


def cut_points_at(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> list[float]:
    """A cut point above each of these rising shares of the cases, as far as ties allow. No interval is empty."""
    known = ~np.isnan(values) & (weights > 0)
    values = values[known]
    weights = weights[known]
    if not len(values) or values.min() == values.max():
        return []
    if weights.min() == weights.max():
        values, cumulative = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        values = values[order]
        cumulative = np.cumsum(weights[order])
    at = np.searchsorted(cumulative, cumulative[-1] * (np.asarray(shares) - 1e-12))
    below = np.unique(values[np.minimum(at, np.searchsorted(values, values[-1]) - 1)])
    above = values[np.searchsorted(values, below, side="right")]
    return [short_cut(low, high) for low, high in zip(below.tolist(), above.tolist(), strict=True)]


def scale_cut_points(values: np.ndarray, weights: np.ndarray, bins: int) -> list[float]:
    """The `bins - 1` cut points that share the cases most evenly, on a scale of few values, where quantiles would tie.

    >>> scale_cut_points(np.array([1.0, 2, 3, 4, 5]), np.array([1.0, 1, 2, 4, 90]), 3)
    [3.0, 4.0]
    """
    known = ~np.isnan(values) & (weights > 0)
    steps, positions = np.unique(values[known], return_inverse=True)
    if len(steps) < 2:
        return []
    masses = np.bincount(positions, weights[known])
    ways = combinations(range(1, len(steps)), min(bins, len(steps)) - 1)
    starts = min(ways, key=lambda way: round((np.add.reduceat(masses / masses.sum(), [0, *way]) ** 2).sum(), 12))
    return [short_cut(float(steps[start - 1]), float(steps[start])) for start in starts]


def short_cut(below: float, above: float) -> float:
    """A number of few digits that parts two neighbouring values, so that a label can show it exactly.

    A long whole number is rounded too. It may be a patient's or a phone's number, which a label must not give away.

    >>> short_cut(0.6744897, 0.69), short_cut(3.22, 3.54), short_cut(4022178539.0, 4024000000.0)
    (0.6745, 3.22, 4023000000.0)
    """
    if below % MICROSECONDS == 0:  # a date, to the second
        return below
    rounded_up = (float(Context(digits, ROUND_CEILING).plus(Decimal(repr(below)))) for digits in range(4, 17))
    return next((cut for cut in rounded_up if cut < above), below)


def interval_means(
    cut_points: np.ndarray, codes: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> tuple[float, ...]:
    """The mean of the values in each interval. One without cases gets its middle, or its only end.

    >>> interval_means(np.array([2.0, 4.0]), np.array([0, 0, 2]), np.array([1.0, 2.0, 9.0]), np.ones(3))
    (1.5, 3.0, 9.0)
    """
    if np.isnan(values).any():
        known = ~np.isnan(values)
        codes = codes[known]
        values = values[known]
        weights = weights[known]
    ends = np.concatenate((cut_points[:1], cut_points, cut_points[-1:]))
    middles = ends[:-1] / 2 + ends[1:] / 2
    totals = np.bincount(codes, weights, len(middles))
    sums = np.bincount(codes, weights * values, len(middles))
    return tuple(np.divide(sums, totals, out=middles, where=totals > 0).tolist())


def interval_labels(cut_points: Sequence[Any]) -> tuple[str, ...]:
    """The names of the intervals around rising cut points.

    >>> interval_labels([1.5, 3.0])
    ('<= 1.5', '(1.5, 3]', '> 3')
    """
    texts = [cut_point_text(point) for point in cut_points]
    return (f"<= {texts[0]}", *(f"({low}, {high}]" for low, high in pairwise(texts)), f"> {texts[-1]}")


def cut_point_text(point: Any) -> str:
    """A cut point as a label shows it: exactly, but without needless zeros."""
    return str(point).removesuffix(".0").removesuffix(" 00:00:00")


def cut_points_of(states: Sequence[Any]) -> tuple[Any, ...]:
    """The cut points for which `interval_labels` gives just these states; none if there are no such points.

    >>> cut_points_of(["<= 1.5", "(1.5, 3]", "> 3"]), cut_points_of(["low", "high"])
    ((1.5, 3.0), ())
    """
    if len(states) < 2 or not str(states[0]).startswith("<= "):
        return ()
    texts = [str(state).removeprefix("<= ").removesuffix("]").split(", ")[-1] for state in states[:-1]]
    for read in (float, pd.Timestamp):
        with suppress(TypeError, ValueError):
            points = tuple(map(read, texts))
            if interval_labels(points) == tuple(states) and all(low < high for low, high in pairwise(points)):
                return points
    return ()
