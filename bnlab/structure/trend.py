"""The likelihood of the score "trend", which uses the order of scales and the uncut numbers.

Cut at its quartiles, a number no longer separates its neighbours, and a CPT over k five-point scales has 5ᵏ rows. So
this score treats a family as a linear regression. An ordered variable becomes its normal scores, and a category its
indicators. The covariances of these columns then hold all that the regressions need:

    log-likelihood(child | parents) = normal_term(parents and child) − normal_term(parents)

Among themselves, categories follow no line, and are still counted. So this is the location model of Olkin and Tate
(1961): a table of the categories, and normal variables whose means depend on them.

An ordered parent has a second column, its *bend*: the distance from its middle. That finds U shapes.

Normal scores straighten a skewed measurement. But they bend one that is spread evenly, as age often is, and then its
effects would seem to be joined. Such a number stays as it was measured, if that gives the straighter lines.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from bnlab.compiling import inner_step, subkernel
from bnlab.data.cases import Cases
from bnlab.data.counting import on_grid
from bnlab.data.variable import MISSING, Variable
from bnlab.errors import InputError
from bnlab.evolution.parallel import parallel_map
from bnlab.regression.coding import n_ordered, standardised

MOST_INDICATORS = 30  # of one category. Its rarer states are not told apart.
MOST_LEVELS = 10_000  # of one number. Beyond that, neighbouring values share a rank.
MAX_COVARIANCES = 50_000_000  # 400 MB, which is about 3,500 numbers or scales
BLOCK_VALUES = 2**20  # rows × columns that are summed at a time
LEAST_RIDGE = 1e-7  # which is far above the rounding of a covariance
SHORT_TAILS = 2.6  # a kurtosis. That of a normal variable is 3, and that of an even spread 1.8.
CLEAR_LINE = 0.3  # a correlation. A weaker line shows no bend.
LINE_ROWS = 5_000  # that show which lines are straight
HEAVY_TAILS = 0.5  # the ridge for a unit of excess kurtosis, times √N


def normal_scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each value, the standard normal value of the same rank. Ties share their middle rank, and NaN stays NaN.

    >>> normal_scores(np.array([1, 1000, 2, np.nan, 2]), np.ones(5)).round(2).tolist()
    [-1.15, 1.15, 0.0, nan, 0.0]
    """
    is_known = ~np.isnan(values)
    _, levels = np.unique(values[is_known], return_inverse=True)
    scores = np.full(len(values), np.nan)
    scores[is_known] = _scores_of_levels(np.bincount(levels, weights[is_known]))[levels]
    return scores


def _scores_of_levels(masses: np.ndarray) -> np.ndarray:
    ranks = (masses.cumsum() - masses / 2) / (masses.sum() or 1)
    return ndtri(ranks.clip(1e-9, 1 - 1e-9))  # a level without weight may lie beyond all others


def straight_as_measured(cases: Cases) -> list[int]:
    """The numbers with short tails that lie closer to a line with some other number than their normal scores do."""
    rows = np.linspace(0, len(cases.weights) - 1, min(len(cases.weights), LINE_ROWS)).astype(int)
    weights = cases.weights[rows]
    positions = list(cases.numbers)
    if len(positions) < 2 or not weights.any():
        return []
    shares = weights / weights.sum()
    measured = np.array([standard_values(cases.numbers[position][rows], shares) for position in positions])
    short = np.flatnonzero(measured**4 @ shares < SHORT_TAILS)
    if not len(short):
        return []
    ranked = np.array([standard_values(normal_scores(cases.numbers[k][rows], weights), shares) for k in positions])

    def closest_lines(columns: np.ndarray) -> np.ndarray:
        correlations = np.maximum(*(abs((columns[short] * shares) @ others.T) for others in (measured, ranked)))
        correlations[np.arange(len(short)), short] = 0
        return correlations.max(axis=1)

    is_straighter = closest_lines(measured) > np.maximum(closest_lines(ranked), CLEAR_LINE)
    return [positions[k] for k in short[is_straighter]]


def standard_values(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The values with a mean of 0 and a variance of 1. An empty cell gets the mean."""
    is_known = ~np.isnan(values)
    scale = abs(values[is_known]).max(initial=0) or 1  # so that no square overflows
    known = np.where(is_known, values / scale, 0)
    return standardised(np.where(is_known, known, shares @ known / (shares @ is_known or 1)), shares)


class TrendColumns(NamedTuple):
    """A variable as columns of mean 0 and variance 1. A level is a state, or one value of an uncut number."""

    levels: np.ndarray  # [row]
    values: np.ndarray  # [column, level]
    n_straight: int  # its columns, not counting the bend, which is the last if it has one
    kurtosis: np.ndarray  # [column]: 3 for a normal column, and far more for the indicator of a rare state

    def at(self, rows: np.ndarray) -> np.ndarray:
        """The values [column, row] in these rows."""
        return self.values.take(self.levels[rows], axis=1)


def columns_of(cases: Cases) -> list[TrendColumns]:
    """Each variable of complete cases as columns."""
    measured = straight_as_measured(cases)
    return parallel_map(lambda position: _columns(cases, position, position in measured), range(len(cases.variables)))


def _columns(cases: Cases, position: int, as_measured: bool) -> TrendColumns:
    variable = cases.variables[position]
    levels = cases.codes[position]
    if position in cases.numbers:
        levels, n_ranked = _levels_of(cases.numbers[position])
        n_levels = n_ranked + 1
    else:
        n_levels = len(variable.states)
        n_ranked = n_ordered(variable)
    shares = np.bincount(levels, cases.weights, n_levels) / cases.weights.sum()
    if np.count_nonzero(shares[:n_ranked]) > 2:
        places = _scores_of_levels(shares[:n_ranked])
        if as_measured:
            numbers = standard_values(cases.numbers[position], cases.weights / cases.weights.sum())
            places = np.bincount(levels, numbers)[:n_ranked] / np.bincount(levels)[:n_ranked]
        straight, bends = _along_a_line(places, shares)
    else:
        commonest = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), MOST_INDICATORS + 1)]
        straight = [np.arange(n_levels) == level for level in commonest[1:]]
        bends = []
    values = np.array([standardised(column, shares) for column in straight + bends]).reshape(-1, n_levels)
    return TrendColumns(levels, values, len(straight), np.square(np.square(values)) @ shares)


def _levels_of(numbers: np.ndarray) -> tuple[np.ndarray, int]:
    """Each number's rank among the distinct ones, and how many ranks there are. NaN has the level after those."""
    distinct, ranks = np.unique(numbers, return_inverse=True)
    n_distinct = int(np.count_nonzero(~np.isnan(distinct)))
    n_levels = min(n_distinct, MOST_LEVELS)
    return (ranks * n_levels // max(n_distinct, 1)).astype(np.int16), n_levels


def _along_a_line(places: np.ndarray, shares: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """An ordered variable's straight columns and its bend. The state "(missing)" has no rank, but an indicator."""
    n_ranked = len(places)
    among = shares[:n_ranked] / shares[:n_ranked].sum()
    scores = standardised(places, among)
    bend = np.abs(scores)
    bend -= among @ bend + among @ (bend * scores) * scores  # what a straight line does not explain
    unranked = [np.arange(len(shares)) == n_ranked] if shares[n_ranked:].any() else []
    padding = (0, len(shares) - n_ranked)
    return [np.pad(scores, padding), *unranked], [np.pad(bend, padding)]


def has_order(cases: Cases) -> bool:
    """Whether any variable is a number, or a scale of three or more states."""
    return any(variable.cut_points or n_ordered(variable) for variable in cases.variables)


def n_covariances(cases: Cases) -> int:
    """How many covariances `moments_of` keeps, at most."""
    return (1 + len(set_variables(cases))) * sum(map(_most_columns, cases.variables)) ** 2


def _most_columns(variable: Variable) -> int:
    if variable.cut_points or n_ordered(variable):
        return 2 + (variable.missing_code != MISSING)
    return min(len(variable.states) - 1, MOST_INDICATORS)


def set_variables(cases: Cases) -> list[int]:
    """The variables that were set in some rows."""
    return [] if cases.interventions is None else sorted(set(np.unique(cases.interventions).tolist()) - {MISSING})


class Moments(NamedTuple):
    """The covariances of the columns. A `Counter` has some more variables, which have no columns here."""

    covariances: np.ndarray  # [subset, column, column]
    totals: np.ndarray  # [subset]: the weight of its rows
    subset: np.ndarray  # [child]: the rows in which it was not set. Subset 0 is all rows.
    first: np.ndarray  # [variable]: where its columns start
    widths: np.ndarray  # [variable, whether its bend counts]: how many columns it has

    @classmethod
    def empty(cls) -> "Moments":
        """What the scores that count have in their place."""
        return cls(np.empty((0, 0, 0)), np.empty(0), *(np.empty(shape, np.int64) for shape in (0, 0, (0, 2))))


def moments_of(cases: Cases, columns: list[TrendColumns] | None = None) -> Moments:
    """The covariances of complete cases, with a ridge on their diagonal.

    The ridge is one imagined case, which bounds the gain of a variable that is a copy of another. A column with heavy
    tails, as the indicator of a rare state is, gets more: two such columns agree by chance far more often than normal
    ones do. By the Cornish-Fisher expansion, half of the excess kurtosis over √N makes up for that.
    """
    if n_covariances(cases) > MAX_COVARIANCES:
        raise InputError(
            f"The {len(cases.variables):,} variables need {n_covariances(cases):,} covariances under the score 'trend',"
            f" which keeps at most {MAX_COVARIANCES:,}. Use fewer columns, or the score 'sparse'."
        )
    columns = columns_of(cases) if columns is None else columns
    targets = set_variables(cases)
    everywhere = _products(columns, cases.weights, np.arange(len(cases.weights)))
    where_set = (_products(columns, cases.weights, np.flatnonzero(cases.interventions == one)) for one in targets)
    sums = np.array([everywhere, *(everywhere - products for products in where_set)])
    totals = sums[:, 0, 0].clip(0)
    sums /= totals[:, None, None].clip(1e-6 * totals[0])
    means = sums[:, 0, 1:]
    covariances = sums[:, 1:, 1:] - means[:, :, None] * means[:, None, :]

    excess = (np.concatenate([own.kurtosis for own in columns]) - 3).clip(0)
    ridge = max(1 / cases.n_cases, LEAST_RIDGE) + HEAVY_TAILS * excess / math.sqrt(cases.n_cases)
    diagonal = np.arange(len(ridge))
    covariances[:, diagonal, diagonal] += ridge

    subset = np.zeros(len(columns), np.int64)
    subset[targets] = 1 + np.arange(len(targets))
    widths = np.zeros((len(columns) + len(targets) + 1, 2), np.int64)
    widths[: len(columns)] = [(own.n_straight, len(own.values)) for own in columns]
    return Moments(covariances, totals, subset, widths[:, 1].cumsum() - widths[:, 1], widths)


def _products(columns: list[TrendColumns], weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The weighted sums of the products of any two columns over these rows. A column of ones comes first."""
    width = 1 + sum(len(own.values) for own in columns)
    sums = np.zeros((width, width))
    step = max(BLOCK_VALUES // width, width)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        values = np.vstack([np.ones(len(block)), *(own.at(block) for own in columns)])
        values *= np.sqrt(weights[block])
        sums += values @ values.T
    return sums


@subkernel
def counted_among(moments: Moments, child: int, parents: np.ndarray) -> np.ndarray:
    """The parents that are categories, if the child is one too. For each other, the variable that stands for none."""
    widths = moments.widths
    counted = np.empty(len(parents), np.int64)
    for k, parent in enumerate(parents):
        have_no_bend = widths[child, 0] == widths[child, 1] and widths[parent, 0] == widths[parent, 1]
        counted[k] = parent if have_no_bend else len(widths) - 1
    return counted


class Room(NamedTuple):
    """The arrays that a regression works in. To make them anew for each would take longer than its sums."""

    columns: np.ndarray
    factor: np.ndarray


@subkernel
def make_room(moments: Moments, child: int, parents: np.ndarray) -> Room:
    """Room for the child's regression on these parents and any one more."""
    size = moments.widths[child, 0] + MOST_INDICATORS
    for parent in parents:
        size += moments.widths[parent, 1]
    return Room(np.empty(size, np.int64), np.empty((size, size), np.float64))


@inner_step
def regression_fit(
    moments: Moments, n_cases: float, grid: float, child: int, parents: np.ndarray, bent: int, room: Room
) -> tuple[float, int]:
    """The log-likelihood of the child's regression, and its number of coefficients. Bends count if `bent` is 1."""
    first = moments.first
    widths = moments.widths
    covariances = moments.covariances[moments.subset[child]]
    columns, factor = room
    n_given: Any = np.int64(0)  # with a plain 0, numba would compile `add_columns` a second time
    for parent in parents:
        n_given = add_columns(columns, n_given, first[parent], widths[parent, bent])
    given = on_grid(normal_term(covariances, n_cases, columns[:n_given], factor), grid)
    n_joint = add_columns(columns, n_given, first[child], widths[child, 0])
    joint = on_grid(normal_term(covariances, n_cases, columns[:n_joint], factor), grid)
    return joint - given, n_given * widths[child, 0]


@inner_step
def normal_term(covariances: np.ndarray, n_cases: float, columns: np.ndarray, factor: np.ndarray) -> float:
    """−N/2 · ln det(2πe · covariance) of some columns, which is their log-likelihood as a normal distribution.

    The determinant is the product of the squares on the diagonal of the Cholesky factor. `factor` is room for that.
    """
    log_determinant = 0.0
    for row in range(len(columns)):
        for earlier in range(row + 1):
            rest = covariances[columns[row], columns[earlier]]
            for k in range(earlier):
                rest -= factor[row, k] * factor[earlier, k]
            factor[row, earlier] = rest / factor[earlier, earlier] if earlier < row else math.sqrt(rest)
        log_determinant += math.log(2 * math.pi * math.e * factor[row, row] ** 2)
    return -n_cases / 2 * log_determinant


@inner_step
def add_columns(columns: np.ndarray, n_columns: int, first: int, count: int) -> int:
    """Put `count` more columns among the first `n_columns`, and return their new number.

    They are kept in rising order, so that the same set of columns always has the same rounding errors.
    """
    place = n_columns
    while place and columns[place - 1] > first:
        place -= 1
        columns[place + count] = columns[place]
    for k in range(count):
        columns[place + k] = first + k
    return n_columns + count
