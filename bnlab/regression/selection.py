"""Which terms to try next in a regression, and what each must gain.

The score test estimates a term's gain in evidence from the residuals of the present model, without a fit. A term's
price is the logarithm of how many like it were tried, so that the best of many does not enter by chance.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bnlab.regression.logistic import MAX_COEFFICIENTS, Logistic
from bnlab.regression.terms import Design, Predictor, Term, variables_in

MAX_OUTCOME_CELLS = 200_000  # of the outcome's CPT, which inference and rules must read
EXPECTED_PARENTS = 3  # before any is found: with few variables left beside those found and these, one more is free
ENOUGH_SURPLUS = 2.5  # nats by which a model must beat none at all; with under 12 variables, the log of their number
REFITTED = 3  # the score test is rough, so this many of its best are fitted
FEW_COLUMNS = 16  # of all main effects, up to which every product of three of them is tried
HOPELESS = -3.0  # an estimated net gain, in nats, that no fit has turned positive
NEARLY = 0.9  # and a term that is so far below this share of the best estimate seldom wins its fit


def price_of_any(n_variables: int) -> float:
    """What a model pays for using any of so many variables. That none matters is likelier than one number of them."""
    return min(math.log(n_variables or 1), ENOUGH_SURPLUS)


class FamilyLimits(NamedTuple):
    """How far the outcome's family may grow."""

    max_parents: int
    sizes: np.ndarray  # [variable]: the number of states that it would have in the CPT


class _Estimate(NamedTuple):
    """What the score test makes of a term, in nats."""

    net_gain: float
    price: float


class _Terms:
    """Terms with their columns side by side, in blocks that later steps of the selection can use again."""

    def __init__(self, blocks: list["_Block"]) -> None:
        self.blocks = blocks
        self.terms = [term for block in blocks for term in block.terms]
        self.widths = np.concatenate([block.widths for block in blocks])
        self.uses = np.vstack([block.uses for block in blocks])

    def times(self, weights: np.ndarray) -> np.ndarray:
        """Each row of the weights times each column."""
        return np.hstack([weights @ block.columns for block in self.blocks])

    def squares_times(self, weights: np.ndarray) -> np.ndarray:
        """Each row of the weights times the square of each column."""
        return np.hstack([weights @ block.squares for block in self.blocks])

    def sums(self, by_column: np.ndarray, axis: int = 0) -> np.ndarray:
        """The sum over each term's columns."""
        return np.add.reduceat(by_column, np.cumsum(self.widths) - self.widths, axis)


class _Block(NamedTuple):
    """Some terms, laid out for the score test."""

    terms: list[Term]
    columns: np.ndarray  # [row, column]
    squares: np.ndarray  # of these
    widths: np.ndarray  # [term]: its number of columns
    uses: np.ndarray  # [term, variable of the design]: 1 or 0

    @classmethod
    def of(cls, design: Design, terms: list[Term]) -> "_Block":
        own = [design.make_columns(term) for term in terms]
        columns = np.hstack(own) if own else np.empty((len(design.cases.weights), 0))
        uses = np.zeros((len(terms), len(design.variables)))
        for row, term in enumerate(terms):
            for predictor in term:
                uses[row, design.ranks[predictor.variable]] = 1
        return cls(terms, columns, columns**2, np.array([one.shape[1] for one in own], int), uses)


class CandidateTerms:
    """The main effects, bends, thresholds and products that could enter a regression on the counts [row, class]."""

    def __init__(self, design: Design, counts: np.ndarray, limits: FamilyLimits) -> None:
        self.design = design
        self.counts = counts
        self.limits = limits
        self.mains = _Block.of(design, [(Predictor(variable),) for variable in design.variables])
        self.bends = _Block.of(design, design.bends())
        self.thresholds = {variable: _Block.of(design, design.thresholds(variable)) for variable in design.variables}
        self.singles = _Terms([self.mains, self.bends, *self.thresholds.values()])
        is_narrow = len(design.variables) >= 3 and self.mains.widths.sum() <= FEW_COLUMNS
        pairs = [design.product(*pair) for pair in combinations(self.mains.terms, 2)] if is_narrow else []
        self.pairs = _Block.of(design, pairs)

    def best(self, terms: list[Term], model: Logistic) -> dict[Term, float]:
        """The few most promising terms to add to this model, with their prices."""
        if not self.design.variables:
            return {}
        tests = _ScoreTests(self, terms, model)
        found = {}
        if self.pairs.terms:  # three variables may tell something only together
            found = tests.products(_Terms([self.pairs]), _Terms([self.mains]))
        short = [term for term in terms if len(term) < 3 and term not in self.mains.terms]
        partners = _Terms([self.mains, *(self.thresholds[parent] for parent in variables_in(terms))])
        found |= tests.products(_Terms([self.mains, _Block.of(self.design, short)]), partners)
        found |= tests.singles(self.singles, len(self.bends.terms))
        net_gains = {term: estimate.net_gain for term, estimate in found.items() if term not in terms}
        least = NEARLY * max([0, *net_gains.values()]) + HOPELESS
        hopeful = [term for term, net_gain in net_gains.items() if net_gain > least]
        hopeful.sort(key=lambda term: -net_gains[term])
        return {term: found[term].price for term in hopeful[:REFITTED]}


class _ScoreTests:
    """The score tests against one model. Each gives some of the best terms of its kind."""

    def __init__(self, candidates: CandidateTerms, terms: list[Term], model: Logistic) -> None:
        self.design = candidates.design
        self.limits = candidates.limits
        self.terms = terms
        self.matrix = self.design.matrix(terms)
        scales = model.classes.scales
        contrasts = model.contrasts[:, : len(scales)] * scales
        probabilities = model.predict(self.matrix)
        totals = candidates.counts.sum(axis=1, keepdims=True)
        self.residuals = (candidates.counts - totals * probabilities) @ contrasts
        variances = totals * (probabilities @ contrasts**2 - (probabilities @ contrasts) ** 2).clip(1e-12)
        # With two classes this split of the Fisher information into rows and contrasts is exact.
        self.by_row = variances.sum(axis=1)
        self.by_contrast = variances.sum(axis=0) / variances.sum()
        parents = variables_in(terms)
        self.n_parents = len(parents)
        self.is_new = ~np.isin(self.design.variables, parents)
        self.log_sizes = np.log(self.limits.sizes[self.design.variables])
        self.log_room = math.log(MAX_OUTCOME_CELLS / len(contrasts)) - self.log_sizes[~self.is_new].sum()

    def singles(self, singles: _Terms, n_bends: int) -> dict[Term, _Estimate]:
        """Main effects, then so many bends, and then thresholds.

        Each is judged on the part of it that the model's columns cannot mimic.
        """
        weighted = self.by_row[:, None] * self.matrix
        overlap = singles.times(weighted.T)
        gram = weighted.T @ self.matrix + np.eye(weighted.shape[1])
        mimicked = (overlap * np.linalg.solve(gram, overlap)).sum(axis=0)
        information = singles.squares_times(self.by_row) - mimicked
        gains = singles.sums(self._gains(singles.times(self.residuals.T).T, information.clip(0)))

        n_new, log_growth = self._needs(singles)
        n_mains = len(self.design.variables)
        n_smooth = n_mains + n_bends
        prices = _prices(n_new, np.arange(len(gains)) >= n_mains)
        prices[n_mains:n_smooth] = _prices(n_new[:n_smooth], np.ones(n_smooth, bool))[n_mains:]
        prior_odds = (self.n_parents + EXPECTED_PARENTS) / max(n_mains - self.n_parents, 1)  # that one more matters
        prices[:n_mains] = n_new[:n_mains] * max(-math.log(prior_odds), 0)
        net_gains = np.where(self._is_within_limits(n_new, log_growth, singles.widths), gains - prices, -np.inf)
        return {singles.terms[k]: _Estimate(net_gains[k], prices[k]) for k in self._top(net_gains)}

    def products(self, left: _Terms, right: _Terms) -> dict[Term, _Estimate]:
        """Each of the terms on the left times each on the right."""
        columns = np.vstack([block.columns.T for block in left.blocks])
        scores = np.stack([right.times(columns * residual) for residual in self.residuals.T], axis=-1)
        information = right.squares_times(columns**2 * self.by_row)
        gains = right.sums(left.sums(self._gains(scores, information)), axis=1)

        n_new, log_growth = map(np.add.outer, self._needs(left), self._needs(right))
        is_tried = self._is_within_limits(n_new, log_growth, np.outer(left.widths, right.widths))
        is_tried &= left.uses @ right.uses.T == 0
        n_outside = np.add.outer(self._is_outside(left), self._is_outside(right))
        prices = _prices(n_outside, is_tried)
        net_gains = np.where(is_tried, gains - prices, -np.inf)
        found: dict[Term, _Estimate] = {}
        for i, j in zip(*np.unravel_index(self._top(net_gains.ravel()), net_gains.shape), strict=True):
            product = self.design.product(left.terms[i], right.terms[j])
            found.setdefault(product, _Estimate(net_gains[i, j], prices[i, j]))
        return found

    def _gains(self, scores: np.ndarray, information: np.ndarray) -> np.ndarray:
        """The gain in log evidence from a column with this slope and curvature, under a standard normal prior."""
        precisions = 1 + information[..., None] * self.by_contrast
        return (scores**2 / precisions - np.log(precisions)).sum(axis=-1) / 2

    def _needs(self, terms: _Terms) -> tuple[np.ndarray, np.ndarray]:
        """For each term its number of new parents, and the logarithm of the factor by which they enlarge the CPT."""
        return (terms.uses @ self.is_new).astype(int), terms.uses @ (self.is_new * self.log_sizes)

    def _is_outside(self, terms: _Terms) -> np.ndarray:
        """1 for each term that the model lacks, else 0."""
        inside = set(self.terms)
        return np.array([term not in inside for term in terms.terms], int)

    def _is_within_limits(self, n_new: np.ndarray, log_growth: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Whether the family has room for terms with these needs and so many columns."""
        has_room = (self.n_parents + n_new <= self.limits.max_parents) & (log_growth <= self.log_room)
        n_coefficients = (self.matrix.shape[1] + widths) * len(self.by_contrast)
        return (has_room | (n_new == 0)) & (n_coefficients <= MAX_COEFFICIENTS)

    def _top(self, net_gains: np.ndarray) -> list[int]:
        """Enough of the best, though some are in the model already and each product comes twice."""
        return np.argsort(-net_gains, kind="stable")[: 2 * (REFITTED + len(self.terms))].tolist()


def _prices(novelty: np.ndarray, is_tried: np.ndarray) -> np.ndarray:
    """The logarithm of how many terms were tried that have no more parts from outside the model, and at least 1."""
    counts = np.bincount(novelty[is_tried], minlength=3).cumsum()
    return np.log(np.maximum(counts, math.e))[novelty]
