"""Which terms to try next in a regression, and what each must gain.

The score test estimates a term's gain in evidence from the residuals of the present model, without a fit. A term's
price is the logarithm of how many like it were tried, so that the best of many does not enter by chance.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bnlab.regression.logistic import MAX_COEFFICIENTS, Logistic
from bnlab.regression.terms import Design, Predictor, Term

MAX_OUTCOME_CELLS = 200_000  # of the outcome's CPT, which inference and rules must read
EXPECTED_PARENTS = 3  # before any is found: with few variables left beside those found and these, one more is free
REFITTED = 3  # the score test is rough, so this many of its best are fitted
FEW_COLUMNS = 16  # of all main effects, up to which every product of three of them is tried
HOPELESS = -3.0  # an estimated net gain, in nats, that no fit has turned positive
NEARLY = 0.9  # and a term that is so far below this share of the best estimate seldom wins its fit


class FamilyLimits(NamedTuple):
    """How far the outcome's family may grow."""

    max_parents: int
    sizes: np.ndarray  # [variable]: the number of states that it would have in the CPT


class _Terms(NamedTuple):
    """Terms with their columns side by side."""

    terms: list[Term]
    columns: np.ndarray  # [row, column]
    widths: np.ndarray  # [term]: its number of columns
    uses: np.ndarray  # [term, variable]: 1 or 0

    @classmethod
    def of(cls, design: Design, terms: list[Term]) -> "_Terms":
        terms = list(dict.fromkeys(terms))
        blocks, uses = list(map(design.columns, terms)), np.zeros((len(terms), len(design.cases.sizes)))
        for row, term in zip(uses, terms, strict=True):
            row[[factor.variable for factor in term]] = 1
        return cls(terms, np.hstack(blocks), np.array([block.shape[1] for block in blocks]), uses)

    def sums(self, by_column: np.ndarray, axis: int = 0) -> np.ndarray:
        """The sum over each term's columns."""
        return np.add.reduceat(by_column, np.cumsum(self.widths) - self.widths, axis)


class CandidateTerms:
    """The main effects, thresholds and products that could enter a regression on the counts [row, class]."""

    def __init__(self, design: Design, counts: np.ndarray, limits: FamilyLimits) -> None:
        self.design, self.counts, self.limits = design, counts, limits
        self.mains: list[Term] = [(Predictor(variable),) for variable in design.predictors]
        self.singles = _Terms.of(design, self.mains + design.thresholds(design.predictors)) if self.mains else None
        is_narrow = 3 <= len(self.mains) <= sum(design.columns(main).shape[1] for main in self.mains) <= FEW_COLUMNS
        self.pairs = [tuple(sorted(a + b)) for a, b in combinations(self.mains, 2)] if is_narrow else []

    def best(self, terms: list[Term], model: Logistic) -> dict[Term, float]:
        """The few most promising terms to add to this model, with their prices."""
        if self.singles is None:
            return {}
        step = _Step(self, terms, model)
        found = step.products(self.pairs, self.mains) if self.pairs else {}  # three that tell something only together
        short = [term for term in terms if len(term) < 3]
        found |= step.products(self.mains + short, self.mains + self.design.thresholds(step.parents))
        found |= step.singles(self.singles)
        net_gains = {term: net_gain for term, (net_gain, _) in found.items() if term not in terms}
        least = max(NEARLY * max(net_gains.values(), default=0), 0) + HOPELESS
        hopeful = [term for term, net_gain in net_gains.items() if net_gain > least]
        return {term: found[term][1] for term in sorted(hopeful, key=lambda term: -net_gains[term])[:REFITTED]}


class _Step:
    """The score tests against one model. They give some of the best terms, each with its net gain and its price."""

    def __init__(self, candidates: CandidateTerms, terms: list[Term], model: Logistic) -> None:
        self.design, self.mains, self.limits, self.terms = candidates.design, candidates.mains, candidates.limits, terms
        self.matrix, contrasts = self.design.matrix(terms), model.contrasts
        probabilities, totals = model.predict(self.matrix), candidates.counts.sum(axis=1, keepdims=True)
        self.residuals = (candidates.counts - totals * probabilities) @ contrasts
        variances = totals * (probabilities @ contrasts**2 - (probabilities @ contrasts) ** 2).clip(1e-12)
        # With two classes this split of the Fisher information into rows and contrasts is exact.
        self.by_row, self.by_contrast = variances.sum(axis=1), variances.sum(axis=0) / variances.sum()
        self.parents = sorted({factor.variable for term in terms for factor in term})
        self.is_new = np.ones(len(self.limits.sizes))
        self.is_new[self.parents] = 0
        self.n_classes = len(contrasts)

    def singles(self, singles: _Terms) -> dict[Term, tuple[float, float]]:
        """Main effects and thresholds. Each is judged on the part of it that the model's columns cannot mimic."""
        weighted = self.by_row[:, None] * self.matrix
        overlap, gram = weighted.T @ singles.columns, weighted.T @ self.matrix + np.eye(weighted.shape[1])
        mimicked = (overlap * np.linalg.solve(gram, overlap)).sum(axis=0)
        information = np.einsum("r,rc,rc->c", self.by_row, singles.columns, singles.columns) - mimicked
        gains = singles.sums(self._gains(singles.columns.T @ self.residuals, information.clip(0)))

        is_new, n_mains, n_parents = (singles.uses @ self.is_new).astype(int), len(self.mains), len(self.parents)
        prices = _prices(is_new, np.arange(len(gains)) >= n_mains)
        prior_odds = (n_parents + EXPECTED_PARENTS) / max(n_mains - n_parents, 1)  # that one more variable matters
        prices[:n_mains] = is_new[:n_mains] * max(-math.log(prior_odds), 0)
        net_gains = np.where(self._fit(*self._needs(singles)), gains - prices, -np.inf)
        return {singles.terms[k]: (net_gains[k], prices[k]) for k in self._top(net_gains)}

    def products(self, first: list[Term], second: list[Term]) -> dict[Term, tuple[float, float]]:
        """Each of the first terms times each of the second."""
        left, right = _Terms.of(self.design, first), _Terms.of(self.design, second)
        scores = np.stack([(residual[:, None] * left.columns).T @ right.columns for residual in self.residuals.T], -1)
        information = (self.by_row[:, None] * left.columns**2).T @ right.columns**2
        gains = right.sums(left.sums(self._gains(scores, information)), axis=1)

        (new_a, cells_a, widths_a), (new_b, cells_b, widths_b) = self._needs(left), self._needs(right)
        fit = self._fit(np.add.outer(new_a, new_b), np.add.outer(cells_a, cells_b), np.outer(widths_a, widths_b))
        fit &= left.uses @ right.uses.T == 0
        n_outside = np.add.outer(*([int(term not in self.terms) for term in side.terms] for side in (left, right)))
        prices = _prices(n_outside, fit).ravel()
        net_gains = np.where(fit.ravel(), gains.ravel() - prices, -np.inf)
        pairs = {k: left.terms[k // len(right.terms)] + right.terms[k % len(right.terms)] for k in self._top(net_gains)}
        return {tuple(sorted(pair)): (net_gains[k], prices[k]) for k, pair in reversed(pairs.items())}

    def _gains(self, scores: np.ndarray, information: np.ndarray) -> np.ndarray:
        """The gain in log evidence from a column with this slope and curvature, under a standard normal prior."""
        precisions = 1 + information[..., None] * self.by_contrast
        return (scores**2 / precisions - np.log(precisions)).sum(axis=-1) / 2

    def _needs(self, terms: _Terms) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each term its new parents, the logarithm of the factor by which they enlarge the CPT, and its columns."""
        return terms.uses @ self.is_new, terms.uses @ (self.is_new * np.log(self.limits.sizes)), terms.widths

    def _fit(self, n_new: np.ndarray, log_growth: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Whether terms with these needs keep the family within its limits."""
        log_room = math.log(MAX_OUTCOME_CELLS / self.n_classes) - np.log(self.limits.sizes[self.parents]).sum()
        has_room = (len(self.parents) + n_new <= self.limits.max_parents) & (log_growth <= log_room)
        n_coefficients = (self.matrix.shape[1] + widths) * (self.n_classes - 1)
        return (has_room | (n_new == 0)) & (n_coefficients <= MAX_COEFFICIENTS)

    def _top(self, net_gains: np.ndarray) -> list[int]:
        """Enough of the best, though some are in the model already and each product comes twice."""
        return np.argsort(-net_gains, kind="stable")[: 2 * (REFITTED + len(self.terms))].tolist()


def _prices(novelty: np.ndarray, is_tried: np.ndarray) -> np.ndarray:
    """The logarithm of how many terms were tried that have no more parts from outside the model, and at least 1."""
    counts = np.bincount(novelty[is_tried], minlength=3).cumsum()
    return np.log(np.maximum(counts, math.e))[novelty]
