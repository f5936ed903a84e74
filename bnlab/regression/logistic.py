"""Multinomial logistic regression with a Gaussian prior on its coefficients, fitted by Newton's method.

    P(class k | row) ∝ exp(design[row] · coefficients · contrasts[k])

K classes have K − 1 contrasts. With two classes a coefficient is the usual log odds ratio.
"""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

MAX_CLASSES = 50  # for callers: time and memory grow with the square of the classes
MAX_COEFFICIENTS = 600  # and with the square of the coefficients
INTERCEPT_PRECISION = 0.04  # a standard deviation of 5 in log odds, which lets the data decide
MAX_NEWTON_STEPS = 50
MAX_HALVINGS = 30
NEWTON_TOLERANCE = 1e-3  # nats. The step that gains less is the last.


class Logistic(NamedTuple):
    """A fitted model, with the Laplace approximation of its posterior."""

    coefficients: np.ndarray  # [column of the design, contrast]
    contrasts: np.ndarray  # [class, contrast]
    covariance: np.ndarray  # of the coefficients, in the order of `coefficients.ravel()`
    log_evidence: float  # ln P(classes | design), with the coefficients integrated out

    def predict(self, design: np.ndarray) -> np.ndarray:
        """The probabilities [row, class]."""
        return softmax(design @ self.coefficients @ self.contrasts.T)

    def left_out_logits(self, design: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Each row's logits without its own counts [row, class] in the fit, by one Newton step (Pregibon 1981)."""
        n_columns, n = self.coefficients.shape
        totals, probabilities = counts.sum(axis=1), self.predict(design)
        halves = (design @ self.covariance.reshape(n_columns, -1)).reshape(len(design), n, n_columns, n)
        covariances = (design[:, None, None, :] @ halves)[:, :, 0]  # of each row's logits
        leverages = curvatures(probabilities, totals, self.contrasts) @ covariances
        residuals = (counts - totals[:, None] * probabilities) @ self.contrasts
        shifts = covariances @ np.linalg.solve((1 + 1e-9) * np.eye(n) - leverages, residuals[:, :, None])
        return (design @ self.coefficients - shifts[:, :, 0]) @ self.contrasts.T


def softmax(logits: np.ndarray) -> np.ndarray:
    """The probabilities along the last axis. NumPy is slow to reduce a short last axis, so that axis is put first."""
    odds = np.moveaxis(logits, -1, 0).astype(float, order="C")
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return np.ascontiguousarray(np.moveaxis(odds, 0, -1))


@cache
def class_contrasts(n_classes: int) -> np.ndarray:
    """Orthogonal contrasts [class, contrast] that treat all classes alike: cosines of rising frequency.

    >>> class_contrasts(2).round(3).tolist()
    [[-0.5], [0.5]]
    """
    waves = -np.cos(np.pi * np.outer(np.arange(n_classes) + 0.5, np.arange(1, n_classes)) / n_classes)
    return waves / np.sqrt(n_classes)


def fit_logistic(
    design: np.ndarray,
    counts: np.ndarray,
    precisions: np.ndarray,
    start: np.ndarray | None = None,
    contrasts: np.ndarray | None = None,
    tolerance: float = NEWTON_TOLERANCE,
) -> Logistic:
    """The most probable coefficients, given the counts [row, class].

    The prior's `precisions` are [column] or [column, contrast]. An infinite one keeps its coefficient at 0.
    `start` may hold the coefficients of the first columns, from a smaller model.

    >>> design, counts = np.array([[1.0, 0], [1, 1]]), np.array([[30.0, 10], [10, 30]])
    >>> fit_logistic(design, counts, np.full(2, 1e-6)).predict(design).round(2).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    contrasts = class_contrasts(counts.shape[1]) if contrasts is None else contrasts
    coefficients = np.zeros((design.shape[1], contrasts.shape[1]))
    if start is not None:
        coefficients[: len(start)] = start
    precisions = np.broadcast_to(precisions.reshape(len(coefficients), -1), coefficients.shape)
    is_free, totals = np.isfinite(precisions), counts.sum(axis=1)
    prior = precisions[is_free]

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The log posterior, up to a constant, and the probabilities. Sums over a first axis are quicker."""
        logits = contrasts @ (design @ coefficients).T
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        sums = odds.sum(axis=0)
        log_likelihood = np.vdot(counts.T, logits) - totals @ np.log(sums)
        return log_likelihood - prior @ coefficients[is_free] ** 2 / 2, (odds / sums).T

    log_posterior, probabilities = evaluate(coefficients)
    step = np.zeros(coefficients.shape)
    for _ in range(MAX_NEWTON_STEPS):
        residuals = (counts - totals[:, None] * probabilities) @ contrasts
        gradient = (design.T @ residuals)[is_free] - prior * coefficients[is_free]
        hessian = _information(design, probabilities, totals, contrasts, is_free) + np.diag(prior)
        step[is_free] = np.linalg.solve(hessian, gradient)
        gain = step[is_free] @ gradient / 2
        if gain < tolerance * (1 + 1e-9 * abs(log_posterior)):
            coefficients, log_posterior = coefficients + step, log_posterior + gain
            break
        for halvings in range(MAX_HALVINGS):  # far from the optimum a whole step can overshoot
            tried = coefficients + step / 2**halvings
            reached, probabilities = evaluate(tried)
            if reached >= log_posterior:
                break
        coefficients, log_posterior = tried, reached
    covariance = np.zeros((coefficients.size, coefficients.size))
    covariance[np.ix_(is_free.ravel(), is_free.ravel())] = np.linalg.inv(hessian)
    occam_factor = (np.log(prior).sum() - np.linalg.slogdet(hessian)[1]) / 2
    return Logistic(coefficients, contrasts, covariance, float(log_posterior + occam_factor))


def curvatures(probabilities: np.ndarray, totals: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Each row's Fisher information [row, contrast, contrast]: its cases times the covariance of the contrasts."""
    means, n = probabilities @ contrasts, contrasts.shape[1]
    squares = probabilities @ (contrasts[:, :, None] * contrasts[:, None, :]).reshape(len(contrasts), n * n)
    return totals[:, None, None] * (squares.reshape(len(means), n, n) - means[:, :, None] * means[:, None, :])


def _information(
    design: np.ndarray, probabilities: np.ndarray, totals: np.ndarray, contrasts: np.ndarray, is_free: np.ndarray
) -> np.ndarray:
    """The Fisher information of the free coefficients.

    A coefficient's feature is its column times its contrast. The information is the covariance of these features.
    """
    n_columns, n = is_free.shape
    means = contrasts.T @ probabilities.T  # [contrast, row]
    moved = np.flatnonzero(is_free[1:].any(axis=0))  # the contrasts that more than the first column moves
    information = np.zeros((n_columns, n, n_columns, n))
    if len(moved) < n:
        # The first column with every other, on all contrasts at once.
        both = design.T * (totals * design[:, 0])
        squares = np.einsum("ck,ka,kb->acb", both @ probabilities, contrasts, contrasts)
        information[0, :, 0] = squares[:, 0] - (means * both[0]) @ means.T
        for b in moved:
            information[0, :, :, b] = squares[:, :, b] - means @ (both * means[b]).T
        information[:, :, 0] = information[0].transpose(1, 2, 0)
    for a, b in combinations_with_replacement(moved, 2):
        covariances = probabilities @ (contrasts[:, a] * contrasts[:, b]) - means[a] * means[b]
        information[:, a, :, b] = information[:, b, :, a] = (design.T * (totals * covariances)) @ design
    return information.reshape(is_free.size, is_free.size)[np.ix_(is_free.ravel(), is_free.ravel())]
