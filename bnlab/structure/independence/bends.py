"""What a straight trend gets wrong: it misses a U shape and an XOR, and links variables that follow the same curve."""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.special import fdtrc, ndtri

from bnlab.structure.independence.trend import NEGLIGIBLE_VARIANCE, eliminate, left_by_regression, trend_test
from bnlab.structure.independence.verdict import Verdict
from bnlab.structure.trend import standard_values

CLEAR_BEND = 0.001  # a bend overrules the trend if its p-value is so much smaller, so it adds few false alarms
CURVE_LEVEL = 0.05  # of the test for a curve in a given variable. Taking one out costs little, and both must show it.
MOST_PIECES = 16  # of a spline
KNOT_SPREAD = 1.3  # its knots reach further into the tails than the cases do, for the sake of rare events


def bending_trend_test(
    a: np.ndarray,
    b: np.ndarray,
    given: Sequence[np.ndarray],
    curved: Sequence[np.ndarray],
    weights: np.ndarray,
    alpha: float,
) -> Verdict:
    """The trend test with curves in the `curved` variables taken out; or the test of a bend, if that is far clearer.

    A bend can only lower the p-value. So it is not looked for if that is at most `alpha` already.
    """
    adjusted_for = list(given)
    if curved:
        adjusted_for += [_curves_of(curved), _splines_of_trends(a, b, given, weights)]
        weights = weights / _shared_spread(a, b, adjusted_for, weights)
    trend = trend_test(a, b, adjusted_for, weights)
    if trend.p_value > alpha:
        bend = _bend_test(a, b, given, adjusted_for, weights)
        if bend.p_value < CLEAR_BEND * trend.p_value:
            return bend._replace(correlation=trend.correlation)
    return trend


def follows_a_curve(response: np.ndarray, given: np.ndarray, weights: np.ndarray) -> bool:
    """Whether a curve in the given variable tells more about the response than a straight line does."""
    left, n_coefficients = left_by_regression(np.vstack([response, _curves_of([given[0]])]), [given], weights)
    return _f_test(left, n_coefficients, float(weights.sum())).p_value < CURVE_LEVEL


def _bend_test(
    a: np.ndarray, b: np.ndarray, given: Sequence[np.ndarray], adjusted_for: Sequence[np.ndarray], weights: np.ndarray
) -> Verdict:
    """Whether a and b are linked by terms of the second order: a square makes a U, and a product an XOR.

    It is an F test of b's regression on a, a² and a times each given column; and the same with a and b exchanged. Both
    regressions also have all that the trend was adjusted for, and the squares and products of the given columns.
    """
    n_cases = float(weights.sum())
    products = [x * y for one, other in combinations(given, 2) for x in one for y in other]
    base = [*adjusted_for, *map(np.square, given), *products]
    terms = [np.vstack([one, one**2, *(one * columns for columns in given)]) for one in (a, b)]
    left, n_base = left_by_regression(np.vstack(terms), base, weights)
    of_a, of_b = np.arange(len(left)).reshape(2, -1)
    verdicts = []
    for response, drivers in ((of_b[0], of_a), (of_a[0], of_b)):
        chosen = [response, *drivers]
        verdicts.append(_f_test(left[np.ix_(chosen, chosen)], n_base, n_cases))
    best = min(verdicts, key=lambda verdict: (verdict.p_value, -verdict.statistic))
    return best._replace(p_value=min(2 * best.p_value, 1))  # as it is the better of two


def _f_test(left: np.ndarray, n_coefficients: int, n_cases: float) -> Verdict:
    """Whether the other columns explain more of the first, after a regression that `left` these sums of products."""
    rest, df = eliminate(left, 1, n_cases)
    df_rest = n_cases - n_coefficients - df
    if df == 0 or df_rest < 1 or left[0, 0] < NEGLIGIBLE_VARIANCE * n_cases:
        return Verdict(0.0, df, 1.0, "trend", too_few_cases=df_rest < 1)
    explained = max(left[0, 0] - rest[0, 0], 0)
    f = (explained / df) / max(rest[0, 0] / df_rest, NEGLIGIBLE_VARIANCE)
    return Verdict(float(f), df, float(fdtrc(df, df_rest, f)), "trend", too_few_cases=False, bends=True)


def _curves_of(scores: Sequence[np.ndarray]) -> np.ndarray:
    """Columns that can follow most simple curves in these variables: products, squares, distances from the median."""
    products = [x * y for x, y in combinations_with_replacement(scores, 2)]
    return np.vstack([*products, np.abs(scores)])


def _splines_of_trends(a: np.ndarray, b: np.ndarray, given: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Columns that let the linear predictions of a and b level off, as a chance does near 0 and 1.

    More cases show a smaller misfit, so they get more knots.
    """
    trends = _predictions(np.array([a, b]), given, weights)
    scores = np.array([standard_values(trend, weights / weights.sum()) for trend in trends])
    n_pieces = min(round(weights.sum() ** 0.25), MOST_PIECES)
    knots = KNOT_SPREAD * ndtri(np.arange(1, n_pieces) / n_pieces)
    return np.abs(scores[:, None] - knots[:, None]).reshape(-1, len(weights))


def _predictions(targets: np.ndarray, given: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The values [target, row] that a linear regression on the given columns predicts."""
    columns = np.vstack([np.ones(len(weights)), *given])
    weighted = columns * weights
    coefficients = np.linalg.lstsq(weighted @ columns.T, weighted @ targets.T, rcond=NEGLIGIBLE_VARIANCE)[0]
    return coefficients.T @ columns


def _shared_spread(a: np.ndarray, b: np.ndarray, given: Sequence[np.ndarray], weights: np.ndarray) -> float:
    """How many times the variance of r grows because a and b scatter widely in the same rows (Shah and Peters 2020).

    Along a curve that is usual: two rare events both vary only where their common cause is high.
    """
    targets = np.array([a, b])
    of_a, of_b = np.square(targets - _predictions(targets, given, weights))
    together = weights @ (of_a * of_b) * weights.sum()
    apart = (weights @ of_a) * (weights @ of_b)
    return together / apart if together > apart else 1.0
