"""The confounding that a learned network leaves in an effect.

A network keeps only its clearest edges, and a CPT has room for few parents. Many weak confounders can then add up to a
false effect, though the table has them all. A linear regression has room for them. How far they move its coefficient of
the cause is the omitted-variable bias.
"""

from collections.abc import Sequence

import numpy as np

from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING
from bnlab.regression.coding import code_predictor
from bnlab.regression.sampling import MAX_REGRESSION_ROWS, sample_rows
from bnlab.structure.trend import normal_scores

WEAK_RIDGE = 0.1  # cases. It only keeps the equations solvable, where columns repeat each other.
CASES_A_TERM = 4  # with fewer, a replicate's regression says next to nothing
MOST_CONTROLS = 1_000  # columns


def omitted_bias(
    cases: Cases, cause: int, outcomes: np.ndarray, included: Sequence[int], omitted: Sequence[int]
) -> np.ndarray:
    """How much too high an effect is if it is adjusted only for the included variables, as [state, outcome].

    `outcomes` is [row, outcome], with NaN where they are not known. Each state of the cause is set against its first.
    """
    n_states = cases.sizes[cause]
    is_known = (cases.codes[cause] != MISSING) & ~np.isnan(outcomes).any(axis=1)
    rows, weights, _ = sample_rows(np.zeros(len(is_known)), cases.weights * is_known, 1, MAX_REGRESSION_ROWS)
    cases = cases.take(rows, weights)
    arms = np.eye(n_states)[cases.codes[cause]]
    short = np.hstack([arms, *(_controls(cases, variable) for variable in included)])
    long = np.hstack([short, *(_controls(cases, variable) for variable in omitted)])
    if long.shape[1] > min(weights.sum() / CASES_A_TERM, MOST_CONTROLS):
        return np.zeros((n_states - 1, outcomes.shape[1]))

    def differences(design: np.ndarray) -> np.ndarray:
        weighted = design.T * weights
        ridge = np.diag(WEAK_RIDGE * (np.arange(design.shape[1]) >= n_states))
        levels = np.linalg.lstsq(weighted @ design + ridge, weighted @ outcomes[rows])[0][:n_states]
        return levels[1:] - levels[0]

    has_cases = weights @ arms > 0
    return (differences(short) - differences(long)) * (has_cases[0] & has_cases[1:, None])


def _controls(cases: Cases, variable: int) -> np.ndarray:
    """A variable as [row, column]. An empty cell gets the mean, and no mark: it may be empty because of the outcome."""
    if variable in cases.numbers:
        return np.nan_to_num(normal_scores(cases.numbers[variable], cases.weights))[:, None]
    values = code_predictor(cases.variables[variable], cases.count([variable])).straight
    codes = cases.codes[variable]
    return values[codes] * (codes != MISSING)[:, None]
