"""The terms of a regression on discrete variables, and their columns in its design matrix.

A term is a product of one, two or three factors. A factor is a variable's main effect, or one threshold of an ordered
variable. Each factor is centred and scaled, so that a standard normal prior suits every coefficient.
"""

from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtri

from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING, Variable
from bnlab.regression.logistic import MAX_COEFFICIENTS

MAIN = -1  # in place of a threshold
STEP = 1.0  # the prior's standard deviation of the log odds ratio between two states, or across a threshold
TREND = 0.5  # and of the log odds ratio for one standard deviation of an ordered variable
HELPERS = 10  # the columns of other predictors from which a missing value is guessed


class Predictor(NamedTuple):
    variable: int
    threshold: int = MAIN  # else the last state below the threshold


Term: TypeAlias = tuple[Predictor, ...]


def n_ordered(variable: Variable) -> int:
    """How many of the variable's first states have an order. Two states need none."""
    count = len(variable.states) - (variable.missing_code != MISSING)
    return count if variable.ordered and count > 2 else 0


def state_effects(shares: np.ndarray, n_classes: int) -> np.ndarray:
    """The coding [state, column] that gives each state an effect of its own. Its mean over the cases is 0.

    A variable takes at most a sixth of a model's coefficients. Beyond that, its rarest states share one effect.
    """
    if len(shares) == 2:
        coding = np.array([[0.0], [STEP]])
    else:
        commonest = np.argsort(-shares, kind="stable")[: MAX_COEFFICIENTS // 6 // (n_classes - 1)]
        coding = (np.arange(len(shares))[:, None] == commonest) * STEP / np.sqrt(2)
    return coding - shares @ coding


def trend(shares: np.ndarray, count: int) -> np.ndarray:
    """The coding [state, 1] of the first `count` states by their normal scores, which no outlier can distort.

    A state's score is the mean of a standard normal variable between the same quantiles.

    >>> (trend(np.array([0.25, 0.25, 0.5]), 3) / TREND).round(2).ravel().tolist()
    [-1.27, -0.32, 0.8]
    """
    among = shares[:count] / shares[:count].sum()
    density = np.exp(-(ndtri(np.append(0, among.cumsum()).clip(0, 1)) ** 2) / 2) / np.sqrt(2 * np.pi)
    return TREND * np.append(-np.diff(density) / among, np.zeros(len(shares) - count))[:, None]


def state_shares(counts: np.ndarray) -> np.ndarray:
    """The share of the cases in each state. Half a case more in each keeps them above 0."""
    return (counts + 0.5) / (counts + 0.5).sum()


class Design:
    """The columns of terms over some predictors.

    A missing value is averaged over, given the row's other predictors. The outcome has no say in that.
    """

    def __init__(self, cases: Cases, predictors: list[int], n_classes: int) -> None:
        self.cases, self.predictors, self._n_classes = cases, predictors, n_classes
        self._columns: dict[Term, np.ndarray] = {}
        self._shares = {variable: state_shares(cases.count([variable])) for variable in predictors}
        self._codings: dict[Predictor, np.ndarray] = {}
        self._guesses = self._guess_missing(predictors)

    def thresholds(self, variables: list[int]) -> list[Term]:
        """A term for each threshold of each ordered one of these variables."""
        return [(Predictor(v, state),) for v in variables for state in range(n_ordered(self.cases.variables[v]) - 1)]

    def coding(self, factor: Predictor) -> np.ndarray:
        """The factor's values [state, column]."""
        if factor not in self._codings:
            self._codings[factor] = self._coding(factor)
        return self._codings[factor]

    def columns(self, term: Term) -> np.ndarray:
        """The term's values [row, column]: each product of one column of each factor."""
        if term not in self._columns:
            values = reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), map(self._values, term))
            self._columns[term] = np.asfortranarray(values)  # column by column, which is quicker to stack and to weight
        return self._columns[term]

    def matrix(self, terms: list[Term]) -> np.ndarray:
        """The design matrix: a column of ones for the intercept, then the columns of the terms."""
        return np.hstack([np.ones((len(self.cases.weights), 1)), *map(self.columns, terms)])

    def _values(self, factor: Predictor) -> np.ndarray:
        codes, coding = self.cases.codes[factor.variable], self.coding(factor)
        values = coding[codes]
        if factor.variable in self._guesses:
            values[codes == MISSING] = self._guesses[factor.variable] @ coding
        return values

    def _coding(self, factor: Predictor) -> np.ndarray:
        shares, count = self._shares[factor.variable], n_ordered(self.cases.variables[factor.variable])
        states = np.arange(len(shares))[:, None]
        if not count:
            return state_effects(shares, self._n_classes)
        if factor.threshold == MAIN:  # the state "(missing)" is outside the order, and has a column of its own
            own = STEP * (np.eye(len(shares))[:, count:] - shares[count:])
            return np.hstack([trend(shares, count), own])
        above = shares[factor.threshold + 1 : count].sum() / shares[:count].sum()
        return STEP * ((states > factor.threshold) - above) * (states < count)

    def _guess_missing(self, predictors: list[int]) -> dict[int, np.ndarray]:
        """For each variable with missing values, the chances [such a row, state], by ridge regression on the others."""
        codes, weights = self.cases.codes, self.cases.weights
        is_known = {variable: codes[variable] != MISSING for variable in predictors}
        incomplete = [variable for variable in predictors if not is_known[variable].all()]
        if not incomplete:
            return {}
        blocks = [self.coding(Predictor(v))[codes[v]] * is_known[v][:, None] for v in predictors]
        columns, owners = np.hstack(blocks), np.repeat(predictors, [block.shape[1] for block in blocks])
        columns /= np.sqrt(weights @ columns**2 / weights.sum() + 1e-12)
        guesses = {}
        for variable in incomplete:
            known, shares = is_known[variable], self._shares[variable]
            likeness = np.abs((weights[:, None] * columns[:, owners == variable]).T @ columns).max(axis=0)
            closest = [k for k in np.argsort(-likeness, kind="stable") if owners[k] != variable][:HELPERS]
            helpers = np.column_stack([np.ones(len(known)), columns[:, closest]])
            weighted = (weights * known)[:, None] * helpers
            gram = weighted.T @ helpers + HELPERS * np.eye(helpers.shape[1])
            sums = np.array([np.bincount(codes[variable, known], column[known], len(shares)) for column in weighted.T])
            guesses[variable] = shares + helpers[~known] @ np.linalg.solve(gram, sums - np.outer(sums.sum(1), shares))
        return guesses
