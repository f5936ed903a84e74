"""Naive Bayes whose CPTs are fitted together, by logistic regression.

In naive Bayes the log-odds of a class are a sum with one term for each feature, and so they are in logistic regression
(Ng and Jordan 2002). Counting estimates each term alone, so features that tell the same thing count twice. Regression
shares their effect out. Its terms can then be written as the CPTs of a network that gives the same probabilities.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, log_softmax

from bnlab.classify.estimates import BackOffEstimates
from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.evolution.parallel import out_of_time
from bnlab.regression.coding import Coding, code_predictor
from bnlab.regression.logistic import INTERCEPT_PRECISION, Logistic, class_contrasts, fit_logistic
from bnlab.regression.sampling import sample_rows
from bnlab.regression.selection import price_of_any

FIRST_VARIANCE, BEND_SHARE = 1.0, 0.15  # the first guess at a coefficient's prior variance, and a bend's share of that
N_PARTS = 20  # where a unit has several rows, the units are left out in so many parts

# A step of Newton's method costs rows times coefficients squared. These limits keep the fit to about a second.
MAX_ADDITIVE_COEFFICIENTS = 500
MAX_STEP_WORK = 250_000_000
MAX_ADDITIVE_CLASSES = 10
MAX_REFIT_ROWS = 50_000


class AdditiveModel(NamedTuple):
    codings: dict[int, Coding]  # by feature
    model: Logistic
    precisions: np.ndarray  # of the prior, for each column

    def effects(self) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """The intercepts [class], and each feature's effects [state, class]. Their sum is the logit of a class."""
        by_class = self.model.coefficients @ self.model.contrasts.T
        columns = _columns(self.codings)
        return by_class[0], {feature: own.values @ by_class[columns[feature]] for feature, own in self.codings.items()}

    def rounding_variance(self, cases: Cases, numbers: Iterable[int]) -> float:
        """What the log odds lose where these numbers are rounded to their intervals: a twelfth of each squared step."""
        effects = self.effects()[1]
        variance = 0.0
        for number in set(numbers).intersection(effects):
            n_intervals = len(cases.variables[number].cut_points) + 1
            steps = np.ptp(np.gradient(effects[number][:n_intervals], axis=0), axis=1)
            variance += cases.count([number])[:n_intervals] @ steps**2 / 12
        return variance / cases.weights.sum()

    def doubted(self, cases: Cases, belief: float) -> "AdditiveModel":
        """The model if its features matter only with this probability, which scales the variance of their prior."""
        precisions = np.append(self.precisions[0], self.precisions[1:] / belief)
        model = fit_logistic(_design(cases, self.codings), _counts(cases), precisions, self.model.coefficients)
        return AdditiveModel(self.codings, model, precisions)

    def refitted(self, cases: Cases) -> "AdditiveModel":
        """The same columns, fitted to a longer table. Only a class with very many rows is thinned."""
        drawn = sample_rows(cases.codes[-1], cases.weights, int(cases.sizes[-1]), MAX_REFIT_ROWS)
        sample = cases.take(drawn.rows, drawn.weights)
        model = fit_logistic(_design(sample, self.codings), _counts(sample), self.precisions, self.model.coefficients)
        coefficients = model.coefficients.copy()
        coefficients[0] += np.linalg.lstsq(model.contrasts, drawn.offsets)[0]
        return self._replace(model=model._replace(coefficients=coefficients))

    def left_out_losses(self, cases: Cases) -> np.ndarray:
        """Each row's log-loss, had its unit not been in the fit.

        One step of Newton's method takes a single row out. Units of several rows need new fits, so they go in parts.
        """
        design = _design(cases, self.codings)
        counts = _counts(cases)
        units = cases.units
        if len(units.sizes) == len(design):
            logits = self.model.left_out_logits(design, counts / np.maximum(units.sizes, 1)[:, None])
        else:
            logits = np.empty(counts.shape)
            parts = units.ids % N_PARTS
            for part in np.unique(parts):
                is_out = parts == part
                model = fit_logistic(design, counts * ~is_out[:, None], self.precisions, self.model.coefficients)
                logits[is_out] = design[is_out] @ model.coefficients @ model.contrasts.T
        return -log_softmax(logits, axis=1)[np.arange(len(design)), cases.codes[-1]]


def fit_regression(estimates: BackOffEstimates, features: list[int]) -> AdditiveModel:
    """The regression on those of the features that the evidence favours.

    Features that the data speak against are dropped, round after round. The most informative of very many columns all
    look good, so of those the weaker half is dropped too. Of the models on this path the most probable is kept, where
    every number of the features is equally likely beforehand. So many weak features stay, and noise goes. Noise can
    still beat the model with no feature by luck, so a narrow winner is doubted.
    """
    cases = estimates.cases
    codings = _within_limits(estimates, features)
    was_screened = len(codings) < len(features)
    path = []
    start = None
    while True:
        model, precisions = _fit(cases, codings, start)
        log_posterior = model.log_evidence - math.log(math.comb(len(features), len(codings)))
        path.append((log_posterior, AdditiveModel(codings, model, precisions)))
        if not codings:
            best_log_posterior, best = max(path, key=lambda step: step[0])
            return best.doubted(cases, expit(best_log_posterior - log_posterior - price_of_any(len(features))))
        columns = _columns(codings)
        support = {feature: _log_bayes_factor(model, precisions, columns[feature]) for feature in codings}
        kept = [feature for feature in codings if support[feature] > 0]
        if out_of_time() or (len(kept) == len(codings) and not was_screened):
            kept = []  # the path always ends with no feature
        elif len(kept) == len(codings):
            kept = sorted(kept, key=support.__getitem__, reverse=True)[: len(kept) // 2]
        codings = {feature: codings[feature] for feature in kept}
        start = np.vstack([model.coefficients[:1], *(model.coefficients[columns[feature]] for feature in kept)])


def _within_limits(estimates: BackOffEstimates, features: list[int]) -> dict[int, Coding]:
    """The codings of the features, or of the most informative ones where all would take too long."""
    cases = estimates.cases
    codings = {}
    n_contrasts = estimates.n_classes - 1
    room = min(MAX_ADDITIVE_COEFFICIENTS, math.isqrt(MAX_STEP_WORK // len(cases.weights))) // n_contrasts
    for feature in sorted(features, key=lambda feature: -information(estimates.by_class[feature])):
        if room <= 0:
            break
        counts = estimates.by_class[feature].sum(axis=0)
        coding = code_predictor(cases.variables[feature], counts, n_contrasts, as_measured=True)
        n_states, n_columns = coding.values.shape
        if n_columns == n_states and not coding.is_bend.any():  # the same prior needs one column fewer
            coding = Coding(coding.values @ class_contrasts(n_states) * math.sqrt(2), coding.is_bend[1:])
        codings[feature] = coding
        room -= len(coding.is_bend)
    return codings


def _design(cases: Cases, codings: dict[int, Coding]) -> np.ndarray:
    blocks = [coding.values[cases.codes[feature]] for feature, coding in codings.items()]
    return np.hstack([np.ones((len(cases.weights), 1)), *blocks])


def _counts(cases: Cases) -> np.ndarray:
    """The evidence [row, class]."""
    return np.eye(cases.sizes[-1])[cases.codes[-1]] * cases.observed(-1)[:, None]


def _columns(codings: dict[int, Coding]) -> dict[int, slice]:
    """Where each feature stands in the design matrix. The intercept is first."""
    ends = np.cumsum([1, *(len(own.is_bend) for own in codings.values())])
    return dict(zip(codings, map(slice, ends[:-1], ends[1:]), strict=True))


def _fit(cases: Cases, codings: dict[int, Coding], start: np.ndarray | None) -> tuple[Logistic, np.ndarray]:
    """The model and its prior precisions. One variance serves all the bends, and one the other columns.

    Both are learned from the data, by MacKay's update: the sum of the squared coefficients over the effective number of
    them. The first guess counts as one more coefficient.
    """
    design = _design(cases, codings)
    counts = _counts(cases)
    is_bend = np.array([bend for own in codings.values() for bend in own.is_bend], bool)
    variance = FIRST_VARIANCE
    bend_variance = FIRST_VARIANCE * BEND_SHARE
    for _ in range(4):  # further rounds change the probabilities by next to nothing
        precisions = np.append(INTERCEPT_PRECISION, 1 / np.where(is_bend, bend_variance, variance))
        model = fit_logistic(design, counts, precisions, start)
        start = model.coefficients
        effective = (1 - precisions[:, None] * model.covariance.diagonal().reshape(start.shape))[1:]
        squares = start[1:] ** 2
        variance = (squares[~is_bend].sum() + FIRST_VARIANCE) / (effective[~is_bend].sum() + 1)
        bend_variance = (squares[is_bend].sum() + BEND_SHARE * variance) / (effective[is_bend].sum() + 1)
        if out_of_time():
            break
    return model, precisions


def _log_bayes_factor(model: Logistic, precisions: np.ndarray, columns: slice) -> float:
    """The evidence for these columns: the prior over the posterior density of their coefficients at 0."""
    n = model.coefficients.shape[1]
    block = slice(n * columns.start, n * columns.stop)
    mean = model.coefficients[columns].ravel()
    covariance = model.covariance[block, block]
    narrowing = np.linalg.slogdet(covariance)[1] + n * np.log(precisions[columns]).sum()
    return float(mean @ np.linalg.solve(covariance, mean) + narrowing) / 2


def as_cpts(regression: AdditiveModel, shares: list[np.ndarray]) -> list[np.ndarray]:
    """The CPTs of the naive Bayes network that gives the regression's probabilities. `shares` are each P(variable).

    Any P(x | class) ∝ base(x) exp(effect(x, class)) gives them, if the CPT of the class makes up for the normalising.
    So the bases are free. They are chosen to keep P(class) and each P(x) near their shares in the cases.
    """
    intercepts, effects = regression.effects()
    bases = {feature: _log_base(effects[feature], shares[feature], shares[-1]) for feature in effects}

    def tilted(tilt: np.ndarray) -> tuple[dict[int, np.ndarray], np.ndarray]:
        """Each ln P(x | class) before normalising, and ln P(class). The tilt leans every base towards some classes."""
        logs = {name: (bases[name] + effect @ tilt)[:, None] + effect for name, effect in effects.items()}
        return logs, log_softmax(intercepts + sum(np.logaddexp.reduce(log) for log in logs.values()))

    def misfit(tilt: np.ndarray) -> np.ndarray:
        """The error in ln P(class), and a ridge. With more than two classes some tilts move only the features."""
        return np.append(tilted(tilt)[1] - np.log(shares[-1]), (0.001 if len(tilt) == 2 else 0.5) * tilt)

    logs, log_prior = tilted(least_squares(misfit, np.zeros(len(shares[-1]))).x)
    cpts = {feature: np.exp(log_softmax(log, axis=0)).T for feature, log in logs.items()}
    return [*(cpts.get(feature, own) for feature, own in enumerate(shares[:-1])), np.exp(log_prior)]


def _log_base(effect: np.ndarray, shares: np.ndarray, class_shares: np.ndarray) -> np.ndarray:
    """The base under which a feature keeps its shares, by iterative proportional fitting."""
    odds = np.exp(effect - effect.max(axis=1, keepdims=True))
    base = shares
    for _ in range(20):
        base = shares / (odds @ (class_shares / (base @ odds)))
    return np.log(base) - effect.max(axis=1)
