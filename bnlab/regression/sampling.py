"""The rows of a long table that a regression is fitted to. It is cases that are sampled, not rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_REGRESSION_ROWS = 20_000  # a sample of so many tells which terms matter


class RowSample(NamedTuple):
    """A case-control sample. Sampling by class changes only the intercepts of a logistic model, by the offsets."""

    rows: np.ndarray  # rising
    weights: np.ndarray  # the evidence that each of these counts for in the sample
    offsets: np.ndarray  # [class]: ln(its cases in the table / its cases in the sample)


def sample_rows(labels: np.ndarray, weights: np.ndarray, n_classes: int, most: int, seed: int = 0) -> RowSample:
    """All rows that have weight; or about `most` of them, of which each class may have an equal part.

    A row's chance goes by its weight, and a heavy row is always in. So a row that stands for 1,000 cases is never
    lost. With one class, the sample keeps the shares of the table, and a "row" may as well be a whole group.

    >>> sample = sample_rows(np.repeat([0, 1], [9_990, 10]), np.ones(10_000), n_classes=2, most=200)
    >>> sample.rows[-10:].tolist() == list(range(9_990, 10_000)), len(sample.rows), np.exp(sample.offsets).round()
    (True, 110, array([100.,   1.]))
    """
    kept = weights.astype(float)
    offsets = np.zeros(n_classes)
    if np.count_nonzero(weights) > most:
        rng = np.random.default_rng(seed)
        quota = max(most // n_classes, 1)
        for label in range(n_classes):
            rows = np.flatnonzero((labels == label) & (weights > 0))
            if len(rows) > quota:
                rows = rng.permutation(rows)
                kept[rows] = _thinned(weights[rows], quota)
                offsets[label] = np.log(weights[rows].sum() / kept[rows].sum())
    rows = np.flatnonzero(kept)
    return RowSample(rows, kept[rows], offsets)


def _thinned(weights: np.ndarray, quota: int) -> np.ndarray:
    """The weights after systematic sampling: of the light rows, one is kept for each `step` of their weight."""
    step = weights.sum() / quota
    steps_passed = np.floor(np.cumsum(np.minimum(weights / step, 1)) + 0.5)
    is_kept = (np.diff(steps_passed, prepend=0) > 0) | (weights >= step)
    # Sampling adds variance, most of all for the lightest rows. Where each row is one case, a kept row counts as one.
    inflation = 1 + max(step - weights.min(), 0)
    return is_kept * np.maximum(weights, step) / inflation


def distinct_rows(columns: Sequence[np.ndarray], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each set of rows that agree in these columns of codes, and the weight of each set.

    They come in the order of a hash of their codes. So the result is the same for the rows in any order, and for a
    table of their counts.

    >>> rows, weights = distinct_rows([np.array([1, 0, 1]), np.array([2, 2, 2])], np.ones(3))
    >>> sorted(weights.tolist())
    [1.0, 2.0]
    """
    multipliers = np.random.default_rng(0).integers(2**63, size=len(columns))
    hashes = np.zeros(len(weights), np.int64)
    for multiplier, codes in zip(multipliers, columns, strict=True):
        hashes += multiplier * codes  # which overflows, as a hash should
    distinct, sets = np.unique(hashes, return_inverse=True)
    rows = np.empty(len(distinct), np.int64)
    rows[sets] = np.arange(len(sets))
    return rows, np.bincount(sets, weights)
