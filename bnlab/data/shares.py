"""What a table itself says about some of its rows, with no model: a share, a mean or a survival, and its interval.

The variance adds up the errors unit by unit, so it allows for weights, counts and groups (the "sandwich" estimate).
"""

import math
from collections.abc import Hashable
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bnlab.data.censoring import ALIVE, DIED, SURVIVED
from bnlab.data.hazard import FollowUp, survival_and_influences
from bnlab.data.units import Units, kish
from bnlab.errors import InputError

UPPER = 0.975  # the quantile at the upper end of a 95% interval


def wilson_interval(share: Any, n: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Wilson's interval for a share of n cases, or for each of many. It holds for few cases, and for 0 or 1 too.

    >>> [round(float(end), 2) for end in wilson_interval(1.0, 11)]
    [0.74, 1.0]
    """
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (n * share + z**2 / 2) / (n + z**2)
    radius = z * np.sqrt(np.maximum(n * share * (1 - share), 0) + z**2 / 4) / (n + z**2)
    return np.clip(centre - radius, 0, share), np.clip(centre + radius, share, 1)


def kaplan_meier(units: Units, rows: np.ndarray, level: float = 0.95) -> tuple[float, float, float]:
    """Kaplan and Meier's survival to the horizon in some rows of a survival table, and the ends of its interval.

    It uses no model and none of the shares. The interval is Wilson's, for as many cases as give Greenwood's variance.
    All three are NaN if the follow-up of these patients ends before the horizon with some of them alive.

    >>> from bnlab.data.survival import survival_table
    >>> from bnlab.data.units import read_units
    >>> import pandas as pd
    >>> patients = pd.DataFrame({"years": [1, 2, 4, 6], "died": [1, 0, 1, 0]})
    >>> table = survival_table(patients, "years", "died", horizon=5)
    >>> np.round(kaplan_meier(read_units(table), np.ones(len(table), bool)), 2).tolist()
    [0.38, 0.07, 0.82]
    """
    chosen = units.take(np.flatnonzero(np.asarray(rows) & (units.weights > 0)))
    censoring = chosen.censoring
    if censoring is None:
        raise InputError("The table holds no follow-up. Make it with survival_table.")
    if not len(chosen.weights):
        return np.nan, np.nan, np.nan
    # A censored patient's two rows have the same follow-up, so they may stand here as two patients of less weight.
    times = np.unique(censoring.cohort.times[censoring.patients], return_inverse=True)[1]
    survival, influences = survival_and_influences(FollowUp(times, censoring.statuses == DIED, chosen.weights))
    if survival > 0 and ALIVE not in censoring.statuses:
        return np.nan, np.nan, np.nan
    variance = (np.bincount(chosen.ids, influences) ** 2 / chosen.sizes).sum()
    if variance > 0:
        n_cases = survival * (1 - survival) / variance
    else:  # all died, or none: then only the patients whose answer is known count
        known = np.bincount(chosen.ids, chosen.weights * censoring.is_known)
        n_cases = kish(known / chosen.sizes, chosen.sizes)
    low, high = wilson_interval(survival, n_cases, level)
    return survival, float(low), float(high)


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
