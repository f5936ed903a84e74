"""Numbers and scales as normal scores."""

import numpy as np
from scipy.special import ndtri


def normal_scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each value, the standard normal value of the same rank. Ties share their middle rank, and NaN stays NaN.

    >>> normal_scores(np.array([1, 1000, 2, np.nan, 2]), np.ones(5)).round(2).tolist()
    [-1.15, 1.15, 0.0, nan, 0.0]
    """
    is_known = ~np.isnan(values)
    _, levels = np.unique(values[is_known], return_inverse=True)
    masses = np.bincount(levels, weights[is_known])
    ranks = (masses.cumsum() - masses / 2) / (masses.sum() or 1)
    scores = np.full(len(values), np.nan)
    scores[is_known] = ndtri(ranks.clip(1e-9, 1 - 1e-9))[levels]  # a value without weight may lie beyond all others
    return scores
