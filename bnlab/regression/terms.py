"""The terms of a regression on discrete variables, and their columns in its design matrix.

A term is a product of one, two or three predictors. A predictor is a variable's main effect, one of its states, or
the bends or a threshold of an ordered variable.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING
from bnlab.regression.coding import (
    N_BENDS,
    code_predictor,
    code_state,
    code_threshold,
    n_ordered,
    state_shares,
)

HELPERS = 10  # the columns of other predictors from which a missing value is guessed


class Predictor(NamedTuple):
    """A variable's main effect or its bends; or whether it is above a state, or at it."""

    variable: int
    kind: Literal["main", "bends", "above", "at"] = "main"
    state: int = 0


Term: TypeAlias = tuple[Predictor, ...]


def variables_in(terms: Iterable[Term]) -> list[int]:
    """The variables that these terms use, in the order in which they first do."""
    return list(dict.fromkeys(predictor.variable for term in terms for predictor in term))


def product_columns(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Each product of one column of each block [row, column]."""
    return reduce(lambda left, right: (left[:, :, None] * right[:, None, :]).reshape(len(left), -1), blocks)


class Design:
    """The columns of terms over some variables. Whatever it lists comes in the order of those, not of the table.

    A missing value is averaged over, given the row's other variables. The outcome has no say in that, or a column of
    noise with many gaps would come to predict it.
    """

    def __init__(self, cases: Cases, variables: list[int], n_contrasts: int) -> None:
        self.cases = cases
        self.variables = variables
        self._n_contrasts = n_contrasts
        self.ranks = {variable: rank for rank, variable in enumerate(variables)}
        self._counts = {variable: cases.count([variable]) for variable in variables}
        self._codings: dict[Predictor, np.ndarray] = {}
        self._columns: dict[Term, np.ndarray] = {}
        self._guesses = self._guess_missing()

    def thresholds(self, variable: int) -> list[Term]:
        """A term for each threshold of the variable, if it is ordered."""
        count = n_ordered(self.cases.variables[variable])
        return [(Predictor(variable, "above", state),) for state in range(count - 1)]

    def bends(self) -> list[Term]:
        """A term for the smooth departures from its trend, of each variable that has many ordered states."""
        return [(Predictor(one, "bends"),) for one in self.variables if n_ordered(self.cases.variables[one]) > N_BENDS]

    def product(self, first: Term, second: Term) -> Term:
        """The product of two terms, which is the same in either order."""
        return tuple(sorted(first + second, key=lambda predictor: self.ranks[predictor.variable]))

    def coding(self, predictor: Predictor) -> np.ndarray:
        """The predictor's values [state, column]."""
        if predictor not in self._codings:
            variable = self.cases.variables[predictor.variable]
            counts = self._counts[predictor.variable]
            if predictor.kind == "main":
                self._codings[predictor] = code_predictor(variable, counts, self._n_contrasts).straight
            elif predictor.kind == "bends":
                self._codings[predictor] = code_predictor(variable, counts, self._n_contrasts).bends
            elif predictor.kind == "above":
                self._codings[predictor] = code_threshold(variable, counts, predictor.state)
            else:
                self._codings[predictor] = code_state(counts, predictor.state)
        return self._codings[predictor]

    def make_columns(self, term: Term) -> np.ndarray:
        """The term's values [row, column]. They are stored column by column, which is quicker to stack and weight."""
        return np.asfortranarray(product_columns(map(self._values, term)))

    def columns(self, term: Term) -> np.ndarray:
        """The same, kept for the next fit."""
        if term not in self._columns:
            self._columns[term] = self.make_columns(term)
        return self._columns[term]

    def matrix(self, terms: list[Term]) -> np.ndarray:
        """The design matrix: a column of ones for the intercept, then the columns of the terms."""
        return np.hstack([np.ones((len(self.cases.weights), 1)), *map(self.columns, terms)])

    def _values(self, predictor: Predictor) -> np.ndarray:
        codes = self.cases.codes[predictor.variable]
        coding = self.coding(predictor)
        values = coding.take(codes, axis=0)
        if predictor.variable in self._guesses:
            values[codes == MISSING] = self._guesses[predictor.variable] @ coding
        return values

    def _guess_missing(self) -> dict[int, np.ndarray]:
        """For each variable with missing values, the chances [such a row, state], by ridge regression on the others."""
        codes = self.cases.codes
        weights = self.cases.weights
        is_known = {variable: codes[variable] != MISSING for variable in self.variables}
        incomplete = [variable for variable in self.variables if not is_known[variable].all()]
        if not incomplete:
            return {}
        blocks = [self.coding(Predictor(one))[codes[one]] * is_known[one][:, None] for one in self.variables]
        owners = np.repeat(self.variables, [block.shape[1] for block in blocks])
        columns = np.hstack(blocks)
        columns /= np.sqrt(weights @ columns**2 / weights.sum() + 1e-12)
        guesses = {}
        for variable in incomplete:
            known = is_known[variable]
            shares = state_shares(self._counts[variable])
            likeness = np.abs((weights[:, None] * columns[:, owners == variable]).T @ columns).max(axis=0)
            closest = [column for column in np.argsort(-likeness, kind="stable") if owners[column] != variable]
            helpers = np.column_stack([np.ones(len(known)), columns[:, closest[:HELPERS]]])
            weighted = (weights * known)[:, None] * helpers
            gram = weighted.T @ helpers + HELPERS * np.eye(helpers.shape[1])
            sums = np.array([np.bincount(codes[variable, known], column[known], len(shares)) for column in weighted.T])
            slopes = np.linalg.solve(gram, sums - np.outer(sums.sum(axis=1), shares))
            guesses[variable] = shares + helpers[~known] @ slopes
        return guesses
