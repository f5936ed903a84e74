"""Naive Bayes whose CPTs are fitted together, by logistic regression.

In naive Bayes the log-odds of a class are a sum with one term for each feature, and so they are in logistic regression
(Ng and Jordan 2002). Counting estimates each term alone, so features that tell the same thing count twice. Regression
shares their effect out. Its terms can then be written as the CPTs of a network that gives the same probabilities.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import least_squares
from scipy.special import log_softmax

from bnlab.classify.estimates import BackOffEstimates
from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.data.variable import Variable
from bnlab.evolution.parallel import out_of_time
from bnlab.regression.logistic import INTERCEPT_PRECISION, Logistic, class_contrasts, fit_logistic
from bnlab.regression.terms import TREND, n_ordered, state_shares, trend

N_BENDS = 4  # cosines beside an ordered feature's straight line; more gained nothing on real tables
FIRST_VARIANCE, BEND_SHARE = 0.25, 0.15  # the first guess at a coefficient's prior variance, and a bend's share of that
STATE_SCALE = 1.7  # two states are expected to differ as much as two values of a number 1.7 standard deviations apart

# A step of Newton's method costs rows times coefficients squared. These limits keep the fit to about a second.
MAX_COEFFICIENTS, MAX_STEP_WORK, MAX_CLASSES = 500, 250_000_000, 10
MAX_REFIT_ROWS = 50_000


class Terms(NamedTuple):
    """A feature's columns in the design matrix."""

    values: np.ndarray  # [state, column]
    is_bend: np.ndarray  # [column]


class AdditiveModel(NamedTuple):
    terms: dict[int, Terms]  # by feature
    model: Logistic
    precisions: np.ndarray  # of the prior, for each column
    loss: float  # the mean log-loss of the cases, each left out in turn

    def effects(self) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """The intercepts [class], and each feature's effects [state, class]. Their sum is the logit of a class."""
        by_class, columns = self.model.coefficients @ self.model.contrasts.T, _columns(self.terms)
        return by_class[0], {feature: own.values @ by_class[columns[feature]] for feature, own in self.terms.items()}

    def refitted(self, cases: Cases) -> "AdditiveModel":
        """The same terms, fitted to a longer table. Only a class with very many rows is thinned, and weighted up."""
        labels, n_classes = cases.codes[-1], cases.sizes[-1]
        share_kept = MAX_REFIT_ROWS / n_classes / np.maximum(np.bincount(labels), 1)
        sample = cases.take(np.flatnonzero(np.random.default_rng(0).random(len(labels)) < share_kept[labels]))
        counts = _counts(sample) * cases.count([-1]) / np.maximum(sample.count([-1]), 1e-100)
        model = fit_logistic(_design(sample, self.terms), counts, self.precisions, self.model.coefficients)
        return self._replace(model=model)


def fit_regression(estimates: BackOffEstimates, features: list[int]) -> AdditiveModel:
    """The regression on those of the features that the evidence favours.

    Features that the data speak against are dropped, round after round. Of the models on this path the most probable
    is kept, where every number of features is equally likely beforehand. So many weak features stay, and noise goes.
    """
    cases = estimates.cases
    terms = _within_limits(estimates, features)
    n_features, path, start = len(terms), [], None
    while True:
        model, precisions = _fit(cases, terms, start)
        path.append((model.log_evidence - math.log(math.comb(n_features, len(terms))), terms, model, precisions))
        if not terms:
            break
        columns = _columns(terms)
        supported = [feature for feature in terms if _log_bayes_factor(model, precisions, columns[feature]) > 0]
        kept = [] if len(supported) == len(terms) or out_of_time() else supported  # the path ends with no feature
        terms = {feature: terms[feature] for feature in kept}
        start = np.vstack([model.coefficients[:1], *(model.coefficients[columns[feature]] for feature in kept)])
    _, terms, model, precisions = max(path, key=lambda step: step[0])
    return AdditiveModel(terms, model, precisions, _leave_one_out_loss(estimates, model, _design(cases, terms)))


def terms_of(variable: Variable, counts: np.ndarray) -> Terms:
    """An ordered feature enters by the normal scores of its states, and by bends. Any other enters by its states."""
    count, shares = n_ordered(variable), state_shares(counts)
    if count:
        scores, n_bends = trend(shares, count)[:count] / TREND, min(count - 1, N_BENDS)
        waves = np.arange(1, n_bends + 1)
        curves = np.hstack([np.cos(np.pi * waves * (scores - scores[0]) / np.ptp(scores)) / waves, scores])
        curves -= np.average(curves, axis=0, weights=shares[:count])
        values = block_diag(curves, np.eye(len(counts) - count))  # "(missing)" has a column of its own
    else:
        values, n_bends = STATE_SCALE * class_contrasts(len(counts)), 0
    return Terms(values - shares @ values, np.arange(values.shape[1]) < n_bends)


def _within_limits(estimates: BackOffEstimates, features: list[int]) -> dict[int, Terms]:
    """The terms of the features, or of the most informative ones where all would take too long."""
    cases, terms = estimates.cases, {}
    room = min(MAX_COEFFICIENTS, math.isqrt(MAX_STEP_WORK // len(cases.weights))) // (estimates.n_classes - 1)
    for feature in sorted(features, key=lambda feature: -information(estimates.by_class[feature])):
        variable = cases.variables[feature]
        if room > 0 and (n_ordered(variable) or len(variable.states) <= room):
            terms[feature] = terms_of(variable, estimates.by_class[feature].sum(axis=0))
            room -= len(terms[feature].is_bend)
    return terms


def _design(cases: Cases, terms: dict[int, Terms]) -> np.ndarray:
    return np.hstack([np.ones((len(cases.weights), 1)), *(terms[name].values[cases.codes[name]] for name in terms)])


def _counts(cases: Cases) -> np.ndarray:
    return np.eye(cases.sizes[-1])[cases.codes[-1]] * cases.weights[:, None]


def _columns(terms: dict[int, Terms]) -> dict[int, slice]:
    """Where each feature stands in the design matrix. The intercept is first."""
    ends = np.cumsum([1, *(len(own.is_bend) for own in terms.values())])
    return dict(zip(terms, map(slice, ends[:-1], ends[1:]), strict=True))


def _fit(cases: Cases, terms: dict[int, Terms], start: np.ndarray | None) -> tuple[Logistic, np.ndarray]:
    """The model and its prior precisions. One variance serves all the bends, and one the other terms.

    Both are learned from the data, by MacKay's update: the sum of the squared coefficients over the effective number of
    them. The first guess counts as one more coefficient.
    """
    design, counts = _design(cases, terms), _counts(cases)
    is_bend = np.array([bend for own in terms.values() for bend in own.is_bend], bool)
    variance, bend_variance = FIRST_VARIANCE, FIRST_VARIANCE * BEND_SHARE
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
    block, mean = slice(n * columns.start, n * columns.stop), model.coefficients[columns].ravel()
    covariance = model.covariance[block, block]
    narrowing = np.linalg.slogdet(covariance)[1] + n * np.log(precisions[columns]).sum()
    return float(mean @ np.linalg.solve(covariance, mean) + narrowing) / 2


def _leave_one_out_loss(estimates: BackOffEstimates, model: Logistic, design: np.ndarray) -> float:
    """The mean log-loss, where each case is taken out of the fit by one step of Newton's method."""
    training, labels, rows = estimates.training, estimates.labels, np.arange(len(design))
    left_out = np.zeros((len(rows), estimates.n_classes))
    left_out[rows, labels[training.twins]] = training.left_out[training.twins]
    left_out[rows, labels] = training.left_out
    own = log_softmax(model.left_out_logits(design, left_out), axis=1)[rows, labels]
    return -float(np.average(own, weights=estimates.cases.weights))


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
    odds, base = np.exp(effect - effect.max(axis=1, keepdims=True)), shares
    for _ in range(20):
        base = shares / (odds @ (class_shares / (base @ odds)))
    return np.log(base) - effect.max(axis=1)
