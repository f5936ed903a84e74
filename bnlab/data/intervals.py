"""Cutting numbers and dates into intervals."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd


def magnitudes(column: pd.Series) -> np.ndarray:
    """Numbers as floats, dates as microseconds since 1970 (UTC), durations as days, and gaps as NaN."""
    if column.dtype.kind == "M":
        dates = column.dt.tz_convert(None) if column.dt.tz else column
        return (dates.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    if column.dtype.kind == "m":
        return (column / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    values = column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind == "f" and column.dtype.itemsize == 4:
        # In single precision 3.2 is 3.2000000477. Rounded to the 7 digits that it holds, it is not above a cut at 3.2.
        with np.errstate(all="ignore"):
            scale = 10.0 ** np.clip(6 - np.floor(np.log10(np.abs(values))), 0, 22)
        return np.round(values * scale) / scale
    return values


def quantile_cut_points(values: np.ndarray, weights: np.ndarray, bins: int) -> list[float]:
    """Up to `bins - 1` cut points that share the cases as evenly as their ties allow, and leave no interval empty.

    >>> quantile_cut_points(np.arange(1.0, 13), np.ones(12), 4)
    [3.0, 6.0, 9.0]
    """
    known = ~np.isnan(values) & (weights > 0)
    values, weights = values[known], weights[known]
    if not len(values) or values.min() == values.max():
        return []
    if weights.min() == weights.max():
        values, cumulative = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        values, cumulative = values[order], np.cumsum(weights[order])
    at = np.searchsorted(cumulative, cumulative[-1] * (np.arange(1, bins) / bins - 1e-12))
    below = np.unique(values[np.minimum(at, np.searchsorted(values, values[-1]) - 1)])
    above = values[np.searchsorted(values, below, side="right")]
    return [short_cut(low, high) for low, high in zip(below.tolist(), above.tolist(), strict=True)]


def short_cut(below: float, above: float) -> float:
    """A number of few digits that parts two neighbouring values, so that a label can show the cut exactly.

    >>> short_cut(0.6744897, 0.69), short_cut(3.22, 3.54)
    (0.6745, 3.22)
    """
    if below.is_integer():
        return below
    rounded_up = (float(Context(digits, ROUND_CEILING).plus(Decimal(repr(below)))) for digits in range(4, 17))
    return next((cut for cut in rounded_up if cut < above), below)


def interval_labels(cuts: Sequence[Any]) -> tuple[str, ...]:
    """The names of the intervals around rising cut points.

    >>> interval_labels([1.5, 3.0])
    ('<= 1.5', '(1.5, 3]', '> 3')
    """
    texts = [str(cut).removesuffix(".0").removesuffix(" 00:00:00") for cut in cuts]
    return (f"<= {texts[0]}", *(f"({low}, {high}]" for low, high in pairwise(texts)), f"> {texts[-1]}")
