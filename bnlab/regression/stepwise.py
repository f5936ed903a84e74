"""An outcome's parents and CPT, from a logistic regression with thresholds and interactions.

A full CPT has a parameter for each configuration of the parents, so a score can afford only one or two parents. A
regression has a few parameters for each parent. Its terms are chosen by forward selection on the Bayesian evidence:
a score test ranks all candidates, the best few are fitted, and the winner enters if it gains more than its price.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlab.blas import one_blas_thread
from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.regression.logistic import INTERCEPT_PRECISION, MAX_CLASSES, Logistic, fit_logistic, softmax
from bnlab.regression.selection import CandidateTerms, FamilyLimits
from bnlab.regression.terms import Design, Predictor, Term, n_ordered

MAX_TERMS = 40  # more gain next to nothing, and each takes a step of the selection
ROUGH = 0.25  # nats, as the tolerance of a fit. Each fit goes on from the last, so the final one is close.
TAIL_DEGREES = 2  # of freedom, of the Student prior in the last fits
TAIL_ROUNDS = 3
MAX_REGRESSION_ROWS = 20_000  # a sample of so many settles the coefficients. The CPT still counts all the cases.
MAX_CURVATURES = 4_000_000  # rows times the square of the classes: the largest array of a fit
MAX_OPTIONAL = 100  # variables. Of more, those are tried that tell most about the outcome on their own.


class Regression(NamedTuple):
    """A fitted model of the outcome."""

    design: Design
    terms: list[Term]
    model: Logistic
    offsets: np.ndarray  # for each class, what is added to its logit to undo the sampling of rows

    @property
    def parents(self) -> list[int]:
        return sorted({factor.variable for term in self.terms for factor in term})

    def effects(self) -> list[tuple[list[int], np.ndarray]]:
        """Each term's variables, and what it adds to the logits: an axis for each variable, then one for the class."""
        logits, start, effects = self.model.coefficients @ self.model.contrasts.T, 1, []
        for term in self.terms:
            codings = [self.design.coding(factor) for factor in term]
            widths = [coding.shape[1] for coding in codings]
            effect = logits[start : start + math.prod(widths)].reshape(*widths, -1)
            for axis, coding in enumerate(codings):
                effect = np.moveaxis(np.tensordot(coding, effect, (1, axis)), 0, axis)
            effects.append(([factor.variable for factor in term], effect))
            start += math.prod(widths)
        return effects

    def cpt(self, parents: Sequence[int]) -> np.ndarray:
        """The model written out, with an axis for each of these parents and then one for the outcome."""
        sizes = self.design.cases.sizes[list(parents)].tolist()
        states = dict(zip(parents, np.indices(sizes, sparse=True), strict=True))
        logits = np.zeros((*sizes, 1)) + self.model.contrasts @ self.model.coefficients[0] + self.offsets
        for variables, effect in self.effects():
            logits += effect[tuple(states[variable] for variable in variables)]
        return softmax(logits)


def can_regress(cases: Cases, outcome: int) -> bool:
    """Whether the outcome's classes suit a regression. If not, it is treated like any variable."""
    return bool(2 <= cases.sizes[outcome] <= MAX_CLASSES and cases.count([outcome], cases.observed(outcome)).any())


@one_blas_thread()
def regress(
    cases: Cases,
    outcome: int,
    required: Sequence[int],
    optional: Sequence[int] = (),
    limits: FamilyLimits | None = None,
) -> Regression:
    """The regression on all the required variables, and on those of the optional ones that earn their place."""
    sample, offsets = _sample(cases, outcome)
    design = Design(sample, [*sorted(required), *_most_telling(sample, outcome, optional)], int(cases.sizes[outcome]))
    counts = sample.weights[:, None] * np.eye(cases.sizes[outcome])[sample.codes[outcome]]
    is_ordered = n_ordered(cases.variables[outcome]) == cases.sizes[outcome]
    candidates = CandidateTerms(design, counts, limits or FamilyLimits(len(required), cases.sizes))

    def fit(terms: list[Term], start: np.ndarray | None = None, precisions: Any = 1.0) -> Logistic:
        matrix = design.matrix(terms)
        precisions = np.append(INTERCEPT_PRECISION, precisions * np.ones(matrix.shape[1] - 1))
        return fit_logistic(matrix, counts, precisions, start, is_ordered, ROUGH)

    terms: list[Term] = [(Predictor(variable),) for variable in sorted(required)]
    model = fit(terms)
    while len(terms) < MAX_TERMS and (prices := candidates.best(terms, model)):
        models = {term: fit([*terms, term], model.coefficients) for term in prices}
        best = max(models, key=lambda term: models[term].log_evidence - prices[term])
        if models[best].log_evidence - prices[best] <= model.log_evidence:
            break
        terms, model = [*terms, best], models[best]
    for _ in range(TAIL_ROUNDS if terms else 0):
        model = fit(terms, model.coefficients, _heavy_tailed_precisions(design, terms, model))
    return Regression(design, terms, model, offsets)


def _heavy_tailed_precisions(design: Design, terms: list[Term], model: Logistic) -> np.ndarray:
    """A step of EM for a Student prior on each term, which shrinks a clearly large effect less than a normal one."""
    squares = (model.coefficients**2 + model.covariance.diagonal().reshape(model.coefficients.shape))[1:]
    owners = np.repeat(np.arange(len(terms)), [design.columns(term).shape[1] for term in terms])
    n_coefficients = np.bincount(owners) * squares.shape[1]
    return ((TAIL_DEGREES + n_coefficients) / (TAIL_DEGREES + np.bincount(owners, squares.sum(axis=1))))[owners]


def _sample(cases: Cases, outcome: int) -> tuple[Cases, np.ndarray]:
    """The rows that show the outcome, and an offset of 0 for each class; or, of very many rows, a case-control sample.

    Sampling by class changes only the intercepts of a logistic model, by the offsets.
    """
    labels, n_classes, weights = cases.codes[outcome], int(cases.sizes[outcome]), cases.observed(outcome)
    by_class = [np.flatnonzero((labels == label) & (weights > 0)) for label in range(n_classes)]
    most = min(MAX_REGRESSION_ROWS, MAX_CURVATURES // n_classes**2)
    if sum(map(len, by_class)) > most:
        rng = np.random.default_rng(0)
        by_class = [rng.choice(rows, min(len(rows), most // n_classes), replace=False) for rows in by_class]
    sample = cases.take(np.sort(np.concatenate(by_class)))
    return sample, np.log((cases.count([outcome], weights) + 1e-9) / (sample.count([outcome]) + 1e-9))


def _most_telling(cases: Cases, outcome: int, variables: Sequence[int]) -> list[int]:
    def beyond_chance(variable: int) -> float:
        counts = cases.count([variable, outcome])
        return information(counts) - (counts.shape[0] - 1) * (counts.shape[1] - 1) / 2

    if len(variables) <= MAX_OPTIONAL:
        return list(variables)
    return sorted(sorted(variables, key=beyond_chance)[-MAX_OPTIONAL:])
