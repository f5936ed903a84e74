"""Multinomial logistic regression with a Gaussian prior on its coefficients, fitted by Newton's method.

    P(class k | row) ∝ exp(design[row] · coefficients · contrasts[k])

K classes have K − 1 contrasts. With two classes a coefficient is the usual log odds ratio. The first column of
the design is the intercept. The other columns may be limited to the first few contrasts, which suits ordered classes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

MAX_CLASSES = 50  # for callers: time and memory grow with the square of the classes
MAX_COEFFICIENTS = 600  # and with the square of the coefficients
INTERCEPT_PRECISION = 0.04  # a standard deviation of 5 in log odds, which lets the data decide
MAX_NEWTON_STEPS = 50
MAX_HALVINGS = 30
NEWTON_TOLERANCE = 1e-3  # nats. The step that gains less is the last.


class ClassCoding(NamedTuple):
    """The contrasts between the classes, and how each changes the prior."""

    contrasts: np.ndarray  # [class, contrast]
    intercept_scales: np.ndarray  # [contrast]: of the intercept's prior
    scales: np.ndarray  # of the other columns' prior, for the first contrasts. They do not move the others.

    @classmethod
    def alike(cls, n_classes: int) -> "ClassCoding":
        """The coding that treats all classes alike."""
        return cls(class_contrasts(n_classes), np.ones(n_classes - 1), np.ones(n_classes - 1))

    def is_fitted(self, n_columns: int) -> np.ndarray:
        """Which coefficients [column, contrast] are fitted. The others are 0."""
        is_fitted = np.ones((n_columns, len(self.intercept_scales)), bool)
        is_fitted[1:, len(self.scales) :] = False
        return is_fitted


class Logistic(NamedTuple):
    """A fitted model, with the Laplace approximation of its posterior."""

    coefficients: np.ndarray  # [column of the design, contrast]
    classes: ClassCoding
    covariance: np.ndarray  # of the fitted coefficients, in the order of `coefficients.ravel()`
    prior: np.ndarray  # the precision of each of these
    log_likelihood: float  # ln P(classes | design, coefficients)
    log_evidence: float  # ln P(classes | design), with the coefficients integrated out

    @property
    def contrasts(self) -> np.ndarray:
        return self.classes.contrasts

    @property
    def n_parameters(self) -> float:
        """The effective number of coefficients: those that the data decide, and not the prior (MacKay 1992)."""
        return float(len(self.prior) - self.prior @ self.covariance.diagonal())

    def predict(self, design: np.ndarray) -> np.ndarray:
        """The probabilities [row, class]."""
        return softmax(design @ self.coefficients @ self.contrasts.T)

    def left_out_logits(self, design: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Each row's logits without its own counts [row, class] in the fit, by one Newton step (Pregibon 1981)."""
        totals = counts.sum(axis=1)
        probabilities = self.predict(design)
        covariances = self._row_covariances(design)
        leverages = _curvatures(probabilities, totals, self.contrasts) @ covariances
        residuals = (counts - totals[:, None] * probabilities) @ self.contrasts
        identity = (1 + 1e-9) * np.eye(residuals.shape[1])
        shifts = covariances @ np.linalg.solve(identity - leverages, residuals[:, :, None])
        return (design @ self.coefficients - shifts[:, :, 0]) @ self.contrasts.T

    def _row_covariances(self, design: np.ndarray) -> np.ndarray:
        """The posterior covariance [row, contrast, contrast] of `design @ coefficients`, for an intercept of ones."""
        columns = design[:, 1:]
        n = self.contrasts.shape[1]
        moved = len(self.classes.scales)
        n_rows, n_columns = columns.shape
        with_intercept = (columns @ self.covariance[n:, :n].reshape(n_columns, moved * n)).reshape(n_rows, moved, n)
        halves = columns @ self.covariance[n:, n:].reshape(n_columns, moved * n_columns * moved)
        covariances = np.tile(self.covariance[:n, :n], (n_rows, 1, 1))
        covariances[:, :moved] += with_intercept
        covariances[:, :, :moved] += with_intercept.transpose(0, 2, 1)
        halves = halves.reshape(n_rows, moved, n_columns, moved)
        covariances[:, :moved, :moved] += (columns[:, None, None, :] @ halves)[:, :, 0]
        return covariances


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
    classes: ClassCoding | None = None,
    tolerance: float = NEWTON_TOLERANCE,
) -> Logistic:
    """The most probable coefficients, given the counts [row, class] and a prior precision for each column.

    `start` may hold the coefficients of the first columns, from a smaller model.

    >>> design, counts = np.array([[1.0, 0], [1, 1]]), np.array([[30.0, 10], [10, 30]])
    >>> fit_logistic(design, counts, np.full(2, 1e-6)).predict(design).round(2).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    classes = classes or ClassCoding.alike(counts.shape[1])
    contrasts = classes.contrasts
    totals = counts.sum(axis=1)
    is_fitted = classes.is_fitted(design.shape[1])
    coefficients = np.zeros(is_fitted.shape)
    if start is not None:
        coefficients[: len(start)] = start
    prior = np.append(precisions[0] / classes.intercept_scales**2, precisions[1:, None] / classes.scales**2)

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The log posterior, up to a constant, and the probabilities. Sums over a first axis are quicker."""
        logits = contrasts @ (design @ coefficients).T
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        sums = odds.sum(axis=0)
        log_likelihood = np.vdot(counts.T, logits) - totals @ np.log(sums)
        return log_likelihood - prior @ coefficients[is_fitted] ** 2 / 2, (odds / sums).T

    log_posterior, probabilities = evaluate(coefficients)
    step = np.zeros(coefficients.shape)
    for _ in range(MAX_NEWTON_STEPS):
        residuals = (counts - totals[:, None] * probabilities) @ contrasts
        gradient = (design.T @ residuals)[is_fitted] - prior * coefficients[is_fitted]
        hessian = _information(design, probabilities, totals, classes) + np.diag(prior)
        step[is_fitted] = np.linalg.solve(hessian, gradient)
        gain = step[is_fitted] @ gradient / 2
        if gain < tolerance * (1 + 1e-9 * abs(log_posterior)):
            coefficients = coefficients + step
            log_posterior = log_posterior + gain
            break
        for halvings in range(MAX_HALVINGS):  # far from the optimum a whole step can overshoot
            tried = coefficients + step / 2**halvings
            reached, probabilities = evaluate(tried)
            if reached >= log_posterior:
                break
        coefficients = tried
        log_posterior = reached
    occam_factor = (np.log(prior).sum() - np.linalg.slogdet(hessian)[1]) / 2
    log_likelihood = float(log_posterior + prior @ coefficients[is_fitted] ** 2 / 2)
    log_evidence = float(log_posterior + occam_factor)
    return Logistic(coefficients, classes, np.linalg.inv(hessian), prior, log_likelihood, log_evidence)


def _curvatures(probabilities: np.ndarray, totals: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Each row's Fisher information [row, contrast, contrast]: its cases times the covariance of the contrasts."""
    means = probabilities @ contrasts
    n = contrasts.shape[1]
    squares = probabilities @ (contrasts[:, :, None] * contrasts[:, None, :]).reshape(len(contrasts), n * n)
    return totals[:, None, None] * (squares.reshape(len(means), n, n) - means[:, :, None] * means[:, None, :])


def _information(design: np.ndarray, probabilities: np.ndarray, totals: np.ndarray, classes: ClassCoding) -> np.ndarray:
    """The Fisher information of the fitted coefficients: the covariance of each column times each contrast."""
    contrasts = classes.contrasts
    moved = len(classes.scales)
    first = design[:, 0]
    columns = design[:, 1:]
    n_columns = columns.shape[1]
    n = contrasts.shape[1]
    means = contrasts.T @ probabilities.T  # [contrast, row]
    masses = totals * first**2
    of_first = (contrasts.T * (masses @ probabilities)) @ contrasts - (means * masses) @ means.T
    between = np.empty((n, n_columns, moved))
    of_columns = np.empty((n_columns, moved, n_columns, moved))
    for a in range(moved):
        covariances = totals * ((contrasts.T * contrasts[:, a]) @ probabilities.T - means * means[a])  # [contrast, row]
        between[:, :, a] = (covariances * first) @ columns
        for b in range(a + 1):
            of_columns[:, a, :, b] = of_columns[:, b, :, a] = (columns.T * covariances[b]) @ columns
    information = np.empty((n + n_columns * moved, n + n_columns * moved))
    information[:n, :n] = of_first
    information[:n, n:] = between.reshape(n, n_columns * moved)
    information[n:, :n] = information[:n, n:].T
    information[n:, n:] = of_columns.reshape(n_columns * moved, n_columns * moved)
    return information
