"""What a table itself says about some of its rows, with no model: a share, a mean or a survival, and its interval.

The variance adds up the errors unit by unit, so it allows for weights, counts and groups (the "sandwich" estimate).
"""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bnlab.data.censoring import SURVIVED
from bnlab.data.shares import wilson_interval
from bnlab.data.survival import kaplan_meier
from bnlab.data.units import Units, kish

UPPER = 0.975  # the quantile at the upper end of a 95% interval


class Observed(NamedTuple):
    """A figure with its 95% interval. What the rows cannot tell is NaN."""

    value: float
    low: float
    high: float
    errors: np.ndarray | None = None  # what each unit adds to its error. Their squares sum to its variance.

    def __sub__(self, other: "Observed") -> "Observed":
        """The difference, with an interval made from the two intervals (Newcombe 1998; Zou and Donner 2008).

        >>> first, second = (Observed(hits / n, *wilson_interval(hits / n, n)) for hits, n in [(56, 70), (48, 80)])
        >>> np.round((first - second)[:3], 4).tolist()
        [0.2, 0.0524, 0.3339]
        """
        correlation = 0.0  # it differs from 0 where a unit has rows on both sides
        if self.errors is not None and other.errors is not None and self.errors.any() and other.errors.any():
            correlation = float(self.errors @ other.errors / np.linalg.norm(self.errors) / np.linalg.norm(other.errors))

        def reach(first: float, second: float) -> float:
            return math.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0))

        difference = self.value - other.value
        below = reach(self.value - self.low, other.high - other.value)
        above = reach(self.high - self.value, other.value - other.low)
        return Observed(difference, difference - below, difference + above)


UNKNOWN = Observed(math.nan, math.nan, math.nan)


class Observations:
    """The figures of a table with these units. `rows` is always a mask over all its rows.

    >>> import pandas as pd
    >>> from bnlab.data.units import read_units
    >>> table = pd.DataFrame({"ill": [True, False], "sample_count": [18, 2]})
    >>> seen = Observations(read_units(table))
    >>> np.round(seen.share(table["ill"].to_numpy(), np.ones(2, bool))[:3], 2).tolist()
    [0.9, 0.7, 0.97]
    """

    def __init__(self, units: Units) -> None:
        self.units = units

    def count(self, rows: np.ndarray) -> float:
        """How many real cases the rows hold. Weights do not count here."""
        return float(self.cases @ rows)

    def count_units(self, rows: np.ndarray) -> float:
        """How many sampled units have a case in the rows."""
        return float(self.units.sizes @ (self._by_unit(self.cases * rows) > 0))

    @cached_property
    def cases(self) -> np.ndarray:
        """The real cases of each row. The two rows of a censored patient have half each."""
        units = self.units
        if units.censoring is None:
            return units.counts * (units.weights > 0)
        return units.counts * (units.weights > 0) * np.where(units.censoring.is_known, 1, 0.5)

    def of_state(self, target: Hashable, state: Any, hits: np.ndarray, rows: np.ndarray) -> Observed:
        """How often the target has this state, which it has in the `hits`. For survival that is by Kaplan and Meier."""
        if self.units.censoring is None or target != SURVIVED:
            return self.share(hits, rows)
        value, low, high = kaplan_meier(self.units, rows)
        return Observed(value, low, high) if state == "yes" else Observed(1 - value, 1 - high, 1 - low)

    def share(self, hits: np.ndarray, rows: np.ndarray) -> Observed:
        """The weighted share of hits, with Wilson's interval for as many cases as give its variance."""
        weights = self.units.weights * rows
        if not weights.any():
            return UNKNOWN
        share, errors = self._mean_and_errors(hits, weights)
        n_units = self._effective_units(weights)
        n_cases = n_units
        if 0 < share < 1 and n_units > 1:
            variance = errors @ errors
            if self.units.groups is not None:  # few groups show the variance only roughly (Korn and Graubard 1998)
                variance *= (_student(n_units) / special.ndtri(UPPER)) ** 2
            n_at_most = kish(weights / np.where(self.cases > 0, self.cases, 1), self.cases)
            n_cases = share * (1 - share) / max(variance, share * (1 - share) / n_at_most)
        low, high = wilson_interval(share, n_cases)
        return Observed(share, float(low), float(high), errors)

    def mean(self, values: np.ndarray, rows: np.ndarray) -> Observed:
        """The weighted mean of the values that are not NaN, with Student's interval. One unit alone gives none."""
        weights = self.units.weights * (rows & ~np.isnan(values))
        if not weights.any():
            return UNKNOWN
        mean, errors = self._mean_and_errors(np.where(weights > 0, values, 0), weights)
        n_units = self._effective_units(weights)
        reach = float(np.linalg.norm(errors)) * _student(n_units) if n_units > 1 else math.nan
        return Observed(mean, mean - reach, mean + reach, errors)

    def _mean_and_errors(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        mean = float(np.average(values, weights=weights))
        totals = self._by_unit(weights * (values - mean)) / weights.sum()
        return mean, totals / np.sqrt(self._sizes)  # a row that counts k cases has k errors, each a kth of its total

    def _effective_units(self, weights: np.ndarray) -> float:
        return round(kish(self._by_unit(weights) / self._sizes, self._sizes), 9)

    def _by_unit(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.units.ids, values)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.where(self.units.sizes > 0, self.units.sizes, 1)


def _student(n_units: float) -> float:
    """How many of the sandwich's standard errors a 95% interval reaches each way."""
    degrees = max(n_units - 1, 1)
    return float(special.stdtrit(degrees, UPPER)) * math.sqrt((degrees + 1) / degrees)
