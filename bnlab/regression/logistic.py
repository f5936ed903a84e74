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
CURVED = 0.3  # the prior scale of a curved contrast between ordered classes, beside 1 for the straight one
MAX_NEWTON_STEPS = 50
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
        (n_columns, n), totals, probabilities = self.coefficients.shape, counts.sum(axis=1), self.predict(design)
        halves = (design @ self.covariance.reshape(n_columns, -1)).reshape(len(design), n, n_columns, n)
        covariances = np.einsum("ricj,rc->rij", halves, design)  # of each row's logits
        leverages = curvatures(probabilities, totals, self.contrasts) @ covariances
        residuals = (counts - totals[:, None] * probabilities) @ self.contrasts
        shifts = covariances @ np.linalg.solve((1 + 1e-9) * np.eye(n) - leverages, residuals[:, :, None])
        return (design @ self.coefficients - shifts[:, :, 0]) @ self.contrasts.T


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@cache
def class_contrasts(n_classes: int, ordered: bool = False) -> np.ndarray:
    """Orthogonal contrasts [class, contrast]: cosines of rising frequency, of which the first is a steady trend.

    They treat all classes alike. For ordered classes the others are scaled down, so the prior favours the trend.

    >>> class_contrasts(2).round(3).tolist()
    [[-0.5], [0.5]]
    """
    waves = -np.cos(np.pi * np.outer(np.arange(n_classes) + 0.5, np.arange(1, n_classes)) / n_classes)
    if ordered and n_classes > 2:
        waves *= np.sqrt(n_classes - 1) * np.where(np.arange(n_classes - 1), CURVED, 1)
    return waves / np.sqrt(n_classes)


def fit_logistic(
    design: np.ndarray,
    counts: np.ndarray,
    precisions: np.ndarray,
    start: np.ndarray | None = None,
    ordered: bool = False,
    tolerance: float = NEWTON_TOLERANCE,
) -> Logistic:
    """The most probable coefficients, given the counts [row, class] and a prior precision for each column.

    `start` may hold the coefficients of the first columns, from a smaller model.

    >>> design, counts = np.array([[1.0, 0], [1, 1]]), np.array([[30.0, 10], [10, 30]])
    >>> fit_logistic(design, counts, np.full(2, 1e-6)).predict(design).round(2).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    contrasts, totals = class_contrasts(counts.shape[1], ordered), counts.sum(axis=1)
    coefficients = np.zeros((design.shape[1], contrasts.shape[1]))
    if start is not None:
        coefficients[: len(start)] = start
    prior = np.repeat(precisions, contrasts.shape[1])

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The log posterior, up to a constant, and the probabilities. Sums over a first axis are quicker."""
        logits = contrasts @ (design @ coefficients).T
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return np.vdot(counts.T, logits) - prior @ coefficients.ravel() ** 2 / 2, np.exp(logits).T

    log_posterior, probabilities = evaluate(coefficients)
    for _ in range(MAX_NEWTON_STEPS):
        residuals = (counts - totals[:, None] * probabilities) @ contrasts
        gradient = (design.T @ residuals).ravel() - prior * coefficients.ravel()
        hessian = _information(design, curvatures(probabilities, totals, contrasts)) + np.diag(prior)
        step = np.linalg.solve(hessian, gradient)
        if (gain := step @ gradient / 2) < tolerance * (1 + 1e-9 * abs(log_posterior)):
            coefficients, log_posterior = coefficients + step.reshape(coefficients.shape), log_posterior + gain
            break
        for halvings in range(30):  # far from the optimum a whole step can overshoot
            tried = coefficients + step.reshape(coefficients.shape) / 2**halvings
            reached, probabilities = evaluate(tried)
            if reached >= log_posterior:
                break
        coefficients, log_posterior = tried, reached
    occam_factor = (np.log(prior).sum() - np.linalg.slogdet(hessian)[1]) / 2
    return Logistic(coefficients, contrasts, np.linalg.inv(hessian), float(log_posterior + occam_factor))


def curvatures(probabilities: np.ndarray, totals: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Each row's Fisher information [row, contrast, contrast]: its cases times the covariance of the contrasts."""
    means, n = probabilities @ contrasts, contrasts.shape[1]
    squares = probabilities @ (contrasts[:, :, None] * contrasts[:, None, :]).reshape(len(contrasts), n * n)
    return totals[:, None, None] * (squares.reshape(len(means), n, n) - means[:, :, None] * means[:, None, :])


def _information(design: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The Fisher information of the coefficients."""
    n_columns, n = design.shape[1], curvature.shape[1]
    information = np.empty((n_columns, n, n_columns, n))
    for a, b in combinations_with_replacement(range(n), 2):
        information[:, a, :, b] = information[:, b, :, a] = (design.T * curvature[:, a, b].copy()) @ design
    return information.reshape(n_columns * n, n_columns * n)
