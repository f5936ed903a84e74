"""The G test compares the counts with those that independence would give:

    G = 2 Σ N(a, b, z) ln [ N(a, b, z) / E(a, b, z) ]        E(a, b, z) = N(a, z) N(b, z) / N(z)

The sum is over the states of a and b, and over the configurations z of the given variables. If a and b are
independent, G has a chi-squared distribution with (states of a − 1) (states of b − 1) (configurations) degrees of
freedom.
"""

import numpy as np
from scipy.special import chdtrc, rel_entr

from bnlab.structure.independence.verdict import CASES_A_CELL, Verdict


def g_test(counts: np.ndarray) -> Verdict:
    """The G test on the counts [configuration z, state of a, state of b].

    >>> round(g_test(np.array([[[30, 10], [15, 25]]])).statistic, 2)
    11.74
    """
    n_az = counts.sum(axis=2, keepdims=True)
    n_bz = counts.sum(axis=1, keepdims=True)
    n_z = n_az.sum(axis=1, keepdims=True)
    expected = n_az * n_bz / np.where(n_z > 0, n_z, 1)
    g = max(2 * float(rel_entr(counts, expected).sum()), 0.0)  # rel_entr(n, e) is n ln(n / e), and 0 where n is 0
    configurations, states_a, states_b = counts.shape
    df = (states_a - 1) * (states_b - 1) * configurations
    p_value = float(chdtrc(df, g)) if df else 1.0
    return Verdict(g, df, p_value, "g", too_few_cases=bool(n_z.sum() < CASES_A_CELL * counts.size))
