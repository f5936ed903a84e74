"""A logistic regression with thresholds and interactions, on those variables that earn their place.

A table of probabilities has a parameter for each configuration of its variables, so the data can afford only one or two
of them. A regression has a few parameters for each. Its terms are chosen by forward selection on the Bayesian evidence:
a score test ranks all candidates, the best few are fitted, and the winner enters if it gains more than its price.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtri, rel_entr

from bnlab.blas import one_blas_thread
from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.regression.coding import code_classes
from bnlab.regression.logistic import (
    INTERCEPT_PRECISION,
    MAX_CLASSES,
    MAX_COEFFICIENTS,
    Logistic,
    fit_logistic,
    softmax,
)
from bnlab.regression.sampling import MAX_REGRESSION_ROWS, distinct_rows, sample_rows
from bnlab.regression.selection import CandidateTerms, FamilyLimits, price_of_any
from bnlab.regression.terms import Design, Predictor, Term, product_columns, variables_in

MAX_TERMS = 40  # more gain next to nothing, and each takes a step of the selection
ROUGH = 0.25  # nats, as the tolerance of a fit. Each fit goes on from the last, so the final one is close.
TAIL_DEGREES = 2  # of freedom, of the Student prior on a term
TAIL_ROUNDS = 3
LOOSER = 0.5  # during the selection, a term's prior is loosened if its precision would fall below this share
CONTRADICTION = 0.005  # the level of the test by which a state's counts contradict the model
CONTRADICTED_PRECISION = 0.25  # of the prior on that state's own term, since its effect may be large
MAX_CURVATURES = 4_000_000  # rows times the square of the classes, which the work of a fit goes by
MAX_OPTIONAL = 100  # variables. Of more, those are tried that tell most about the outcome on their own.


class Regression(NamedTuple):
    """A fitted model of an outcome."""

    outcome: int
    design: Design  # on a sample of the cases, if they are many
    terms: list[Term]
    precisions: np.ndarray  # of the prior, for each column
    model: Logistic
    offsets: np.ndarray  # for each class, what is added to its logit to undo the sampling of rows

    @property
    def parents(self) -> list[int]:
        return sorted(variables_in(self.terms))

    @property
    def n_coefficients(self) -> int:
        return len(self.model.covariance)

    def effects(self) -> list[tuple[list[int], np.ndarray]]:
        """Each term's variables, and what it adds to the logits: an axis for each variable, then one for the class."""
        logits = self.model.coefficients @ self.model.contrasts.T
        start = 1
        effects = []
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
        """The model fitted to these counts, which have an axis for each parent and then one for the outcome.

        The terms were chosen on a sample, or on guesses of missing values. So a state of a parent in which the counts
        contradict the model gets a term of its own.
        """
        rows = counts.reshape(-1, counts.shape[-1])
        seen = np.flatnonzero(rows @ np.ones(rows.shape[1]))
        states = dict(zip(parents, np.unravel_index(seen, counts.shape[:-1]), strict=True)) if parents else {}
        rows = rows[seen]
        terms = self.terms
        precisions = self.precisions

        def columns(term: Term) -> np.ndarray:
            return product_columns(self.design.coding(predictor)[states[predictor.variable]] for predictor in term)

        start = self.model.coefficients.copy()
        start[0] += np.linalg.lstsq(self.model.contrasts, self.offsets)[0]
        matrix = np.hstack([np.ones((len(seen), 1)), *map(columns, terms)])
        while True:
            model = fit_logistic(matrix, rows, precisions, start, self.model.classes, ROUGH)
            expected = rows.sum(axis=1, keepdims=True) * model.predict(matrix)
            room = max(MAX_COEFFICIENTS - len(model.prior), 0) // len(model.classes.scales)
            added = [term for term in _contradicted(states, rows, expected) if term not in terms][:room]
            if not added:
                return Regression(self.outcome, self.design, terms, precisions, model, np.zeros(len(self.offsets)))
            terms = terms + added
            start = model.coefficients
            matrix = np.hstack([matrix, *map(columns, added)])
            precisions = np.append(precisions, np.full(len(added), CONTRADICTED_PRECISION))


def _contradicted(states: dict[int, np.ndarray], seen: np.ndarray, expected: np.ndarray) -> list[Term]:
    """A term for each state whose counts of the classes fail the G test against those expected, the worst first."""
    least = chdtri(seen.shape[1] - 1, CONTRADICTION)
    statistics: dict[Term, float] = {}
    for variable, codes in states.items():
        observed, wanted = (np.array([np.bincount(codes, own) for own in table.T]) for table in (seen, expected))
        by_state = 2 * rel_entr(observed, wanted).sum(axis=0)
        for state in np.flatnonzero(by_state > least).tolist():
            statistics[(Predictor(variable, "at", state),)] = by_state[state]
    return sorted(statistics, key=statistics.__getitem__, reverse=True)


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
    candidates = CandidateTerms(design, counts, limits or FamilyLimits(len(required), cases.sizes))

    def by_column(prior: dict[Term, float]) -> np.ndarray:
        """The precision of each column's prior, from that of each term's."""
        widths = [design.columns(term).shape[1] for term in prior]
        return np.repeat([INTERCEPT_PRECISION, *prior.values()], [1, *widths])

    def fit(prior: dict[Term, float], start: np.ndarray | None = None) -> Logistic:
        return fit_logistic(design.matrix(list(prior)), counts, by_column(prior), start, classes, ROUGH)

    prior: dict[Term, float] = {(Predictor(variable),): 1.0 for variable in required}  # the terms of the model
    model = first = fit(prior)
    surplus = 0.0  # of the evidence, over the prices
    uncensored = _uncensored_shares(cases, outcome, variables)
    while len(prior) < MAX_TERMS:
        # A large effect that the prior held back would call in other terms to make up for it.
        wanted = _term_precisions(design, list(prior), model)
        if looser := {term: wanted[term] for term in prior if wanted[term] < LOOSER * prior[term]}:
            prior |= looser
            model = fit(prior, model.coefficients)
            continue
        prices = candidates.best(list(prior), model)
        models = {term: fit(prior | {term: 1.0}, model.coefficients) for term in prices}
        shares = {term: min(uncensored[predictor.variable] for predictor in term) for term in prices}
        times = {term: shares[term] * _more_evidence(cases, outcome, term) for term in prices}
        gains = {term: _gain(model, models[term], times[term]) - prices[term] for term in prices}
        if max(gains.values(), default=0) <= 0:
            break
        best = max(gains, key=gains.__getitem__)
        prior[best] = 1.0
        model = models[best]
        surplus += gains[best]
    if not required and surplus < price_of_any(len(variables)):
        prior = {}
        model = first

    terms = list(prior)
    precisions = by_column(prior)
    for _ in range(TAIL_ROUNDS):
        # Within a term each column has a heavy tail too, or many ordinary states would hold back one that stands out.
        precisions = by_column(_term_precisions(design, terms, model))
        precisions[1:] *= _student_precision(precisions[1:] * _squares(model), len(classes.scales))
        model = fit_logistic(design.matrix(terms), counts, precisions, model.coefficients, classes, ROUGH)
    return Regression(outcome, design, terms, precisions, model, offsets)


def _gain(before: Logistic, after: Logistic, times: float) -> float:
    """The gain in log evidence from one model to the next, if the cases count so many times."""
    in_likelihood = after.log_likelihood - before.log_likelihood
    n_parameters = after.n_parameters - before.n_parameters
    return after.log_evidence - before.log_evidence + (times - 1) * in_likelihood - n_parameters * math.log(times) / 2


def _uncensored_shares(cases: Cases, outcome: int, variables: list[int]) -> dict[int, float]:
    """For each variable, the share of the evidence that censoring leaves for the choice of its terms.

    The times of death tell more than the outcome at one horizon. A variable that they clearly show loses nothing.
    """
    share = cases.uncensored_share(outcome)
    if cases.units.censoring is None or share == 1:
        return dict.fromkeys(variables, 1.0)
    clear = cases.units.censoring.tell_who_dies(cases.observed(outcome))
    return {variable: 1.0 if cases.variables[variable].name in clear else share for variable in variables}


def _more_evidence(cases: Cases, outcome: int, term: Term) -> float:
    """How many times more a table of groups tells about this term than its weights say.

    The weights allow for the outcome being alike within a group. That blurs a term only as far as the term is alike
    there too (Moulton 1986). So a drug that changes from visit to visit has the evidence of all the visits.
    """
    most = 1 / cases.units.independence - 1  # what the design effect has above 1, for a variable constant in groups
    if most <= 0:
        return 1.0
    likeness = max(1 / cases.evidence[predictor.variable] - 1 for predictor in term) / most
    design_effect = 1 / cases.evidence[outcome]
    return design_effect / (1 + (design_effect - 1) * min(likeness, 1))


def _student_precision(squares: Any, n_coefficients: int) -> Any:
    """A step of EM for a Student prior, which shrinks large coefficients less than a normal one does."""
    return (TAIL_DEGREES + n_coefficients) / (TAIL_DEGREES + squares)


def _squares(model: Logistic) -> np.ndarray:
    """For each column after the intercept, the expected sum of its squared coefficients, in units of their scales."""
    scales = model.classes.scales
    n_intercepts = model.coefficients.shape[1]
    variances = model.covariance.diagonal()[n_intercepts:].reshape(-1, len(scales))
    return (model.coefficients[1:, : len(scales)] ** 2 + variances) @ (1 / scales**2)


def _term_precisions(design: Design, terms: list[Term], model: Logistic) -> dict[Term, float]:
    """The precision that a Student prior on each term has at this model."""
    squares = _squares(model)
    start = 0
    precisions = {}
    for term in terms:
        width = design.columns(term).shape[1]
        precisions[term] = _student_precision(squares[start : start + width].sum(), width * len(model.classes.scales))
        start += width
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
    labels = cases.codes[outcome]
    n_classes = int(cases.sizes[outcome])
    columns = [cases.codes[variable] for variable in [outcome, *variables]]
    rows, weights = distinct_rows(columns, cases.observed(outcome) * (labels >= 0))
    most = min(MAX_REGRESSION_ROWS, MAX_CURVATURES // n_classes**2)
    sample = sample_rows(labels[rows], weights, n_classes, most)
    return cases.take(rows[sample.rows], sample.weights), sample.offsets
