"""Cut points for a purpose: those of an outcome, of its parents, and of an effect's confounders.

The outcome's regression first sees each number in many narrow intervals. Each threshold that it finds then slides to
the value where it fits best. Last, neighbouring intervals are merged where neither the outcome nor another variable
differs between them. So a threshold keeps its place, a strong trend keeps several intervals, and a weak one two.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import log_softmax, ndtr, ndtri, xlogy

from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.data.intervals import cut_points_at, quantile_cut_points, short_cut
from bnlab.data.variable import MISSING
from bnlab.regression.logistic import softmax
from bnlab.regression.sampling import MAX_REGRESSION_ROWS, sample_rows
from bnlab.regression.selection import MAX_OUTCOME_CELLS
from bnlab.regression.stepwise import Regression

NARROW_INTERVALS = 26  # from 7% of the cases in the middle to 0.1% in a tail
FEWEST_CASES = 5  # in a tail that is cut off
LEAST_SLIDE = 2.0  # nats that a threshold must gain by sliding; less is what the best of many places gains by chance
STEEP = 0.2  # a change of a probability from one narrow interval to the next
MOST_INTERVALS = 8  # of a parent. More would gain little, and be hard to read.
LEAST_LOSS = 0.5  # nats, which is what a parameter gains by chance. A merge that loses less is made.
LEAST_LOSS_A_CASE = 3e-4  # on large tables, a loss that no prediction would show
NEIGHBOURS = 3  # the other variables for which a number keeps cut points
NEIGHBOUR_SHARE = 0.03  # what a nat about one of them is worth, beside one about the outcome
PROFILE_ROWS = 100  # over which the interactions of a number are averaged
OUTCOME_INTERVALS = (4, 12)  # the fewest and the most
OUTCOME_CASES = 15  # in each of them
MOST_FINE_INTERVALS = 40  # of a confounder. They leave 0.2% of a normal variable's variance unadjusted.


def narrow_cut_points(cases: Cases, variable: int, n_intervals: int = NARROW_INTERVALS) -> list[float]:
    """Up to `n_intervals - 1` cut points, which reach far into the tails.

    They lie at the quantiles that lose least of a normal variable (Panter and Dite 1951).
    """
    values = cases.numbers[variable]
    shares = ndtr(math.sqrt(3) * ndtri(np.arange(1, n_intervals) / n_intervals))
    fewest = min(FEWEST_CASES / max(cases.weights[~np.isnan(values)].sum(), 1), 0.5)
    return cut_points_at(values, cases.weights, shares.clip(fewest, 1 - fewest))


def outcome_cut_points(cases: Cases, outcome: int) -> list[float]:
    """The cut points that give a numeric outcome as many equal intervals as its cases can carry."""
    values = cases.numbers[outcome]
    weights = cases.observed(outcome)
    affordable = weights[~np.isnan(values)].sum() / OUTCOME_CASES
    wanted = n_parts = int(np.clip(affordable, *OUTCOME_INTERVALS))
    points = quantile_cut_points(values, weights, n_parts)
    # A common value, such as a cost of 0, swallows many quantiles. The other values are then cut into smaller parts.
    while 2 * (len(points) + 1) <= wanted and 2 * n_parts <= min(affordable, len(values)):
        n_parts *= 2
        points = quantile_cut_points(values, weights, n_parts)
    return points


def fine_intervals(n_cases: float) -> int:
    """How many intervals a confounder needs.

    Within an interval it is not adjusted for. That bias falls with the square of the number of intervals, and a
    standard error with the root of the cases, so the intervals grow with their fourth root.
    """
    return min(round(3 * n_cases**0.25), MOST_FINE_INTERVALS)


def finer_cases(
    cases: Cases, variables: Iterable[int], families: Iterable[Sequence[int]] = (), most_cells: int = MAX_OUTCOME_CELLS
) -> Cases:
    """The cases with more cut points for those of the variables that are cut, as an effect's confounders need them.

    They stay so few that no family, a list of positions, grows beyond `most_cells`.
    """
    numbers = [variable for variable in variables if variable in cases.numbers]
    most = fine_intervals(cases.n_cases)
    wanted = {variable: narrow_cut_points(cases, variable, most) for variable in numbers}
    points = {variable: cases.variables[variable].thresholds.tolist() for variable in numbers}
    sizes = cases.sizes.astype(float)
    families = [list(family) for family in families]
    growing = numbers.copy()
    while growing:
        variable = min(growing, key=lambda one: (sizes[one], wanted[one]))
        point = _next_cut_point(points[variable], wanted[variable])
        growth = 1 + 1 / sizes[variable]
        if point is None or any(sizes[own].prod() * growth > most_cells for own in families if variable in own):
            growing.remove(variable)
        else:
            points[variable] = sorted([*points[variable], point])
            sizes[variable] += 1
    return cases.cut_at(points) if points else cases


def _next_cut_point(points: list[float], wanted: list[float]) -> float | None:
    """The middle one of the wanted points in the interval that holds most of them; None if all are taken."""
    left = np.setdiff1d(wanted, points)
    if not len(left):
        return None
    intervals = np.searchsorted(points, left)
    widest = left[intervals == np.bincount(intervals).argmax()]
    return float(widest[len(widest) // 2])


def slid_cut_points(cases: Cases, regression: Regression, variable: int) -> list[float]:
    """The variable's cut points, where each that the regression jumps at has slid to its best place."""
    points = cases.variables[variable].thresholds.tolist()
    values = cases.numbers[variable]
    labels = cases.codes[regression.outcome]
    weights = cases.observed(regression.outcome)
    for k in _jumps(regression, variable, len(points)):
        bounds = [-np.inf, *points, np.inf]
        low = bounds[k]
        high = bounds[k + 2]
        rows = np.flatnonzero((low < values) & (values <= high) & (labels != MISSING) & (weights > 0))
        states = {parent: cases.codes[parent, rows] for parent in regression.parents}
        logits = regression.logits(states | {variable: np.repeat([[k], [k + 1]], len(rows), axis=1)})
        below, above = log_softmax(logits, axis=-1)[:, np.arange(len(rows)), labels[rows]]
        distinct, places = np.unique(values[rows], return_inverse=True)
        # The log-likelihood, up to a constant, with 0, 1, 2 and so on of the distinct values below the cut point.
        fits = np.append(0, np.bincount(places, weights[rows] * (below - above)).cumsum())
        best = int(fits.argmax())
        present = np.searchsorted(distinct, points[k], side="right")
        if fits[best] - fits[present] <= LEAST_SLIDE:
            continue
        if 0 < best < len(distinct):
            points[k] = short_cut(float(distinct[best - 1]), float(distinct[best]))
        elif np.isfinite(neighbour := high if best else low):
            points[k] = neighbour
    return sorted(set(points))


def _jumps(regression: Regression, variable: int, n_points: int) -> list[int]:
    """The cut points that are thresholds of the regression, or where its trend is so steep that it may hide one."""
    used = {one.state for term in regression.terms for one in term if (one.variable, one.kind) == (variable, "above")}
    logits = regression.logits(dict.fromkeys(regression.parents, MISSING) | {variable: np.arange(n_points + 1)})
    steps = np.abs(np.diff(softmax(logits).cumsum(axis=1), axis=0)).max(axis=1)
    return sorted(used.union(np.flatnonzero(steps > STEEP).tolist()))


def merged_cut_points(
    cases: Cases, coarse: Cases, regression: Regression, variables: list[int]
) -> dict[int, list[float]]:
    """Of these parents' narrow cut points, those that earn their place and fit into the outcome's CPT.

    `coarse` has the same rows as they were first cut, in which a number finds its neighbours.
    """
    sample = sample_rows(np.zeros(len(cases.weights)), cases.weights, 1, MAX_REGRESSION_ROWS)
    if len(sample.rows) < np.count_nonzero(cases.weights):
        cases = cases.take(sample.rows, sample.weights)
        coarse = coarse.take(sample.rows, sample.weights)
    numbers = [_Intervals(cases, coarse, regression, variable) for variable in variables]
    least = max(LEAST_LOSS, LEAST_LOSS_A_CASE * regression.design.cases.weights.sum())
    for number in numbers:
        while len(number.points) >= MOST_INTERVALS or (len(number.points) > 1 and number.losses.min() < least):
            number.drop_weakest_cut_point()

    def n_cells() -> float:
        sizes = cases.sizes.astype(float)
        for number in numbers:
            sizes[number.variable] -= len(cases.variables[number.variable].cut_points) - len(number.points)
        return sizes[[*regression.parents, regression.outcome]].prod()

    while n_cells() > MAX_OUTCOME_CELLS and (long := [number for number in numbers if len(number.points) > 1]):
        # Of n intervals, one fewer saves an nth of the cells.
        min(long, key=lambda number: number.losses.min() * len(number.masses)).drop_weakest_cut_point()
    return {number.variable: number.points for number in numbers}


class _Intervals:
    """A number's intervals, and what each of its cut points is worth."""

    def __init__(self, cases: Cases, coarse: Cases, regression: Regression, variable: int) -> None:
        self.variable = variable
        self.points = cases.variables[variable].thresholds.tolist()
        count = len(self.points) + 1
        sample = regression.design.cases
        probabilities = regression.model.predict(regression.design.matrix(regression.terms))
        contrasts = regression.model.contrasts
        variances = probabilities @ contrasts**2 - (probabilities @ contrasts) ** 2
        # The Fisher information [interval, contrast] of each interval's cases.
        self.masses = np.array([sample.count([variable], sample.weights * own)[:count] for own in variances.T]).T + 1e-9
        rows = np.linspace(0, len(sample.weights) - 1, PROFILE_ROWS).astype(int)
        states = {parent: sample.codes[parent, rows] for parent in regression.parents}
        logits = regression.logits(states | {variable: np.arange(count)[:, None]})
        self.logits = logits @ np.linalg.pinv(contrasts).T  # [interval, row, contrast]
        self.neighbours = _neighbours(cases.codes[variable], count, coarse, {variable, regression.outcome})
        self.losses = self._losses()

    def drop_weakest_cut_point(self) -> None:
        k = int(np.argmin(self.losses))
        starts = np.delete(np.arange(len(self.masses)), k + 1)  # of the runs of intervals that become one
        weighted = np.add.reduceat(self.masses[:, None] * self.logits, starts)
        self.masses = np.add.reduceat(self.masses, starts)
        self.logits = weighted / self.masses[:, None]
        self.neighbours = [np.add.reduceat(counts, starts) for counts in self.neighbours]
        del self.points[k]
        self.losses = self._losses()

    def _losses(self) -> np.ndarray:
        """The log-likelihood that is lost without each cut point. For the outcome it is Ward's criterion."""
        distances = (np.diff(self.logits, axis=0) ** 2).mean(axis=1)
        for_outcome = (distances / (1 / self.masses[:-1] + 1 / self.masses[1:])).sum(axis=1) / 2
        for_neighbour = np.zeros(len(self.points))
        for counts in self.neighbours:
            apart = _log_likelihoods(counts)
            lost = apart[:-1] + apart[1:] - _log_likelihoods(counts[:-1] + counts[1:])
            for_neighbour = np.maximum(for_neighbour, lost - counts.shape[1])  # less what chance would give
        return for_outcome + NEIGHBOUR_SHARE * for_neighbour


def _neighbours(codes: np.ndarray, count: int, coarse: Cases, excluded: set[int]) -> list[np.ndarray]:
    """The counts [interval, state] of a number with each of the other variables that it tells most about."""
    weights = coarse.weights * (codes != MISSING) * (codes < count)
    tables = []
    for other in set(range(len(coarse.variables))) - excluded:
        width = coarse.sizes[other] + 1  # the first column takes the missing values
        cells = codes.clip(0, count - 1) * width + coarse.codes[other] + 1
        tables.append(np.bincount(cells, weights, count * width).reshape(count, width)[:, 1:])
    tables.sort(key=lambda counts: (round(counts.size / 2 - information(counts), 6), counts.tobytes()))
    return tables[:NEIGHBOURS]


def _log_likelihoods(counts: np.ndarray) -> np.ndarray:
    """The log-likelihood of each row of counts under its own shares."""
    totals = counts.sum(axis=1)
    return xlogy(counts, counts).sum(axis=1) - xlogy(totals, totals)
