"""A logistic regression with thresholds and interactions, on those variables that earn their place.

A table of probabilities has a parameter for each configuration of its variables, so the data can afford only one or two
of them. A regression has a few parameters for each. Its terms are chosen by forward selection on the Bayesian evidence:
a score test ranks all candidates, the best few are fitted, and the winner enters if it gains more than its price.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlab.blas import one_blas_thread
from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.regression.coding import ClassCoding, code_classes
from bnlab.regression.logistic import MAX_CLASSES, Logistic, fit_logistic, softmax
from bnlab.regression.sampling import MAX_REGRESSION_ROWS, distinct_rows, sample_rows
from bnlab.regression.selection import CandidateTerms, FamilyLimits
from bnlab.regression.terms import Design, Predictor, Term, product_columns, variables_in

MAX_TERMS = 40  # more gain next to nothing, and each takes a step of the selection
ROUGH = 0.25  # nats, as the tolerance of a fit. Each fit goes on from the last, so the final one is close.
TAIL_DEGREES = 2  # of freedom, of the Student prior on a term
TAIL_ROUNDS = 3
LOOSER = 0.5  # during the selection, a term's prior is loosened where its precision would fall below this share
MAX_CURVATURES = 4_000_000  # rows times the square of the classes, which the work of a fit goes by
MAX_OPTIONAL = 100  # variables. Of more, those are tried that tell most about the outcome on their own.


class Regression(NamedTuple):
    """A fitted model of an outcome."""

    outcome: int
    design: Design  # on a sample of the cases, if they are many
    terms: list[Term]
    precisions: np.ndarray  # of the prior [column, contrast]
    model: Logistic
    offsets: np.ndarray  # for each class, what is added to its logit to undo the sampling of rows

    @property
    def parents(self) -> list[int]:
        return sorted(variables_in(self.terms))

    @property
    def n_coefficients(self) -> int:
        return int(np.isfinite(self.precisions).sum())

    def effects(self) -> list[tuple[list[int], np.ndarray]]:
        """Each term's variables, and what it adds to the logits: an axis for each variable, then one for the class."""
        logits = self.model.coefficients @ self.model.contrasts.T
        start, effects = 1, []
        for term in self.terms:
            codings = [self.design.coding(predictor) for predictor in term]
            widths = [coding.shape[1] for coding in codings]
            effect = logits[start : start + math.prod(widths)].reshape(*widths, -1)
            for axis, coding in enumerate(codings):
                effect = np.moveaxis(np.tensordot(coding, effect, (1, axis)), 0, axis)
            effects.append((variables_in([term]), effect))
            start += math.prod(widths)
        return effects

    def logits(self, states: Mapping[int, Any]) -> np.ndarray:
        """The logits [..., class] for each parent's codes, which broadcast. A missing value has the mean effect, 0."""
        logits = self.model.contrasts @ self.model.coefficients[0] + self.offsets
        for variables, effect in self.effects():
            padded = np.zeros([*(size + 1 for size in effect.shape[:-1]), effect.shape[-1]])  # MISSING is the index -1
            padded[(slice(-1),) * len(variables)] = effect
            logits = logits + padded[tuple(states[variable] for variable in variables)]
        return logits

    def cpt(self, parents: Sequence[int]) -> np.ndarray:
        """The model written out, with an axis for each of these parents and then one for the outcome."""
        sizes = self.design.cases.sizes[list(parents)].tolist()
        logits = self.logits(dict(zip(parents, np.indices(sizes, sparse=True), strict=True)))
        return softmax(np.broadcast_to(logits, (*sizes, len(self.offsets))))

    def refitted(self, counts: np.ndarray, parents: Sequence[int]) -> "Regression":
        """The same terms, fitted to these counts. They have an axis for each parent and then one for the outcome."""
        rows = counts.reshape(-1, counts.shape[-1])
        seen = np.flatnonzero(rows @ np.ones(rows.shape[1]))
        states = dict(zip(parents, np.unravel_index(seen, counts.shape[:-1]), strict=True)) if parents else {}
        blocks = [
            product_columns(self.design.coding(predictor)[states[predictor.variable]] for predictor in term)
            for term in self.terms
        ]
        matrix = np.hstack([np.ones((len(seen), 1)), *blocks])
        start = self.model.coefficients.copy()
        start[0] += np.linalg.lstsq(self.model.contrasts, self.offsets)[0]
        model = fit_logistic(matrix, rows[seen], self.precisions, start, self.model.contrasts, ROUGH)
        return self._replace(model=model, offsets=np.zeros(len(self.offsets)))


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
    required = _most_telling_first(cases, outcome, required)
    variables = required + _most_telling_first(cases, outcome, optional)[:MAX_OPTIONAL]
    sample, offsets = _sample(cases, outcome, variables)
    classes = code_classes(cases.variables[outcome], cases.count([outcome], cases.observed(outcome)))
    design = Design(sample, variables, len(classes.scales))
    counts = sample.weights[:, None] * np.eye(cases.sizes[outcome])[sample.codes[outcome]]
    candidates = CandidateTerms(design, counts, classes, limits or FamilyLimits(len(required), cases.sizes))

    def by_column(prior: dict[Term, float]) -> np.ndarray:
        return classes.precisions(np.repeat(list(prior.values()), [design.columns(term).shape[1] for term in prior]))

    def fit(prior: dict[Term, float], start: np.ndarray | None = None) -> Logistic:
        """The model with these terms, each with the precision of its prior."""
        return fit_logistic(design.matrix(list(prior)), counts, by_column(prior), start, classes.contrasts, ROUGH)

    prior: dict[Term, float] = {(Predictor(variable),): 1.0 for variable in required}
    model = fit(prior)
    while len(prior) < MAX_TERMS:
        # A large effect that the prior held back would call in other terms to make up for it.
        wanted = _heavy_tailed(design, classes, list(prior), model)
        if looser := {term: wanted[term] for term in prior if wanted[term] < LOOSER * prior[term]}:
            prior |= looser
            model = fit(prior, model.coefficients)
            continue
        prices = candidates.best(list(prior), model)
        models = {term: fit(prior | {term: 1.0}, model.coefficients) for term in prices}
        gains = {term: models[term].log_evidence - model.log_evidence - prices[term] for term in prices}
        if max(gains.values(), default=0) <= 0:
            break
        best = max(gains, key=gains.__getitem__)
        prior[best], model = 1.0, models[best]
    for _ in range(TAIL_ROUNDS if prior else 0):
        prior = _heavy_tailed(design, classes, list(prior), model)
        model = fit(prior, model.coefficients)
    return Regression(outcome, design, list(prior), by_column(prior), model, offsets)


def _heavy_tailed(design: Design, classes: ClassCoding, terms: list[Term], model: Logistic) -> dict[Term, float]:
    """Each term's precision after a step of EM for a Student prior, which shrinks a large effect less than a normal."""
    squares = model.coefficients**2 + model.covariance.diagonal().reshape(model.coefficients.shape)
    squares = squares[:, : len(classes.scales)] / classes.scales**2
    start, precisions = 1, {}
    for term in terms:
        own = squares[start : start + design.columns(term).shape[1]]
        precisions[term] = (TAIL_DEGREES + own.size) / (TAIL_DEGREES + own.sum())
        start += len(own)
    return precisions


def _most_telling_first(cases: Cases, outcome: int, variables: Sequence[int]) -> list[int]:
    """The variables by what each tells about the outcome, beyond chance.

    Every later tie goes by this order, so the order and the names of the table's columns change nothing. Only of two
    columns that are equal in every row does the name choose one.
    """
    weights = cases.observed(outcome)

    def key(variable: int) -> tuple[Any, ...]:
        counts = cases.count([variable, outcome], weights)
        beyond_chance = information(counts) - (counts.shape[0] - 1) * (counts.shape[1] - 1) / 2
        return -round(beyond_chance, 6), cases.codes[variable].tobytes(), str(cases.names[variable])

    return sorted(variables, key=key)


def _sample(cases: Cases, outcome: int, variables: list[int]) -> tuple[Cases, np.ndarray]:
    """The distinct rows that show the outcome, or a sample of very many; and the offsets that undo the sampling."""
    labels, n_classes = cases.codes[outcome], int(cases.sizes[outcome])
    columns = [cases.codes[variable] for variable in [outcome, *variables]]
    rows, weights = distinct_rows(columns, cases.observed(outcome) * (labels >= 0))
    most = min(MAX_REGRESSION_ROWS, MAX_CURVATURES // n_classes**2)
    sample = sample_rows(labels[rows], weights, n_classes, most)
    return cases.take(rows[sample.rows], sample.weights), sample.offsets
