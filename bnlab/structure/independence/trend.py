"""The trend test, for numbers and scales.

G knows nothing of order, which harms it in two ways. Scales make many cells, and with few cases in each it sees
nothing. And cases in one interval of a given number still differ in that number, so G sees a dependence that the
number explains. The trend test has neither fault. It takes the partial correlation r of the normal scores:

    t = r √(df / (1 − r²))        df = cases − 2 − columns of the given variables
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from bnlab.structure.independence.verdict import CASES_A_CELL, Verdict

NEGLIGIBLE_VARIANCE = 1e-9  # for each case. What a regression leaves below this is rounding.


def trend_test(a: np.ndarray, b: np.ndarray, given: Sequence[np.ndarray], weights: np.ndarray) -> Verdict:
    """The t test of the partial correlation of a and b. Each given variable is an array [column, row]."""
    n_cases = float(weights.sum())
    left, n_coefficients = left_by_regression(np.array([a, b]), given, weights)
    df = n_cases - n_coefficients - 1
    too_few_cases = n_cases < CASES_A_CELL * (n_coefficients + 1)
    if df < 1 or left.diagonal().min() < NEGLIGIBLE_VARIANCE * n_cases:  # the given variables leave nothing to test
        return Verdict(0.0, max(round(df), 0), 1.0, "trend", too_few_cases, 0.0)
    r = float(np.clip(left[0, 1] / math.sqrt(left[0, 0] * left[1, 1]), -1, 1))
    t = r * math.sqrt(df / max(1 - r**2, NEGLIGIBLE_VARIANCE))
    return Verdict(t, round(df), float(2 * stdtr(df, -abs(t))), "trend", too_few_cases, r)


def left_by_regression(
    targets: np.ndarray, predictors: Sequence[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, int]:
    """The sums of squares and products of the targets' residuals, and the number of coefficients, with the constant."""
    columns = np.vstack([targets, np.ones(len(weights)), *predictors])
    return eliminate((columns * weights) @ columns.T, len(targets), float(weights.sum()))


def eliminate(sums: np.ndarray, n_kept: int, n_cases: float) -> tuple[np.ndarray, int]:
    """From sums of squares and products, what is left of the first columns after a regression on the others.

    Also how many of those others count: one that is constant 0, or a mixture of the rest, does not.
    """
    variances, directions = np.linalg.eigh(sums[n_kept:, n_kept:])
    counts = variances > NEGLIGIBLE_VARIANCE * n_cases
    explained = sums[:n_kept, n_kept:] @ directions[:, counts] / np.sqrt(variances[counts])
    return sums[:n_kept, :n_kept] - explained @ explained.T, int(counts.sum())
