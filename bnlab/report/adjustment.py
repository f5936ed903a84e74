"""A treatment's effect by the usual regression, adjusted for many columns at once.

A network keeps only its clearest edges, and a CPT has room for few parents. Many weak confounders can add up to a false
effect there, though the table has them all.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from bnlab.data.shares import UNKNOWN, UPPER, Observed
from bnlab.regression.uncut import uncut_design
from bnlab.report.study import Study
from bnlab.uncertainty.replicates import draw

RIDGE = 0.1  # cases. It only keeps the equations solvable, where columns repeat each other.
CASES_PER_TERM = 2  # with fewer, a replicate has hardly more cases than coefficients


def regression_effects(
    study: Study, columns: Sequence[Hashable], arms: np.ndarray, outcomes: np.ndarray
) -> list[list[Observed]]:
    """For each arm but the first and each outcome, the arm's coefficient in a linear regression.

    `arms` has a column of 0 and 1 for each arm, and a row in none is left out. `outcomes` has a column for each.
    The intervals are from a bootstrap of the units, so they allow for weights, groups and censoring.
    """
    units, has_arm = study.seen.units, arms.sum(axis=1) > 0
    rows = np.flatnonzero(has_arm)
    controls = uncut_design(study.table[list(columns)], rows, units.weights)[rows]
    design = np.hstack([arms[rows], controls.toarray() if sparse.issparse(controls) else controls])
    n_arms, n_terms = arms.shape[1], design.shape[1]
    if study.seen.count_units(has_arm) < CASES_PER_TERM * n_terms:
        return [[UNKNOWN] * outcomes.shape[1]] * (n_arms - 1)
    penalty = np.diag(RIDGE * (np.arange(n_terms) >= n_arms))

    def differences(weights: np.ndarray) -> np.ndarray:
        weighted = design.T * weights[rows]
        levels = np.linalg.lstsq(weighted @ design + penalty, weighted @ outcomes[rows])[0][:n_arms]
        levels[weights @ arms == 0] = np.nan
        return levels[1:] - levels[0]

    rng = np.random.default_rng(study.seed)
    replicates = [differences(units.resampled(draw(units.sizes, rng)[1]).weights) for _ in range(study.replicates)]
    values = differences(units.weights)
    reaches = ndtri(UPPER) * np.ma.masked_invalid(replicates).std(axis=0, ddof=1).filled(np.nan)
    return [list(map(Observed, *row)) for row in zip(values, values - reaches, values + reaches, strict=True)]
