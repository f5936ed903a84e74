"""Which test suits which variables, and the counts or columns that it needs."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bnlab.data.cases import Cases, count
from bnlab.data.variable import MISSING
from bnlab.errors import MAX_CELLS, Argument, InputError, check_choice, listing
from bnlab.structure.independence.bends import bending_trend_test, follows_a_curve
from bnlab.structure.independence.g import g_test
from bnlab.structure.independence.trend import trend_test
from bnlab.structure.independence.verdict import CASES_A_CELL, Verdict
from bnlab.structure.outcome.cuts import fine_intervals, narrow_cut_points
from bnlab.structure.trend import normal_scores, standard_values, straight_as_measured

TESTS = ("auto", "g", "trend")
MOST_TEST_COLUMNS = 200  # of the regression behind one test
CASES_A_FINE_CELL = 2 * CASES_A_CELL  # on average, since narrow intervals fill their cells unevenly


class IndependenceTester:
    """Makes tests on one table. Each test uses the cases that have no missing value in its variables."""

    def __init__(self, cases: Cases, test: str, tested: Iterable[int]) -> None:
        self.cases = cases
        self.test = check_choice("test", test, TESTS)
        self.sizes: list[int] = cases.sizes.tolist()
        self.is_ordered = [variable.ordered and variable.missing_code == MISSING for variable in cases.variables]
        self._uncensored = [cases.uncensored_share(variable) for variable in range(len(self.sizes))]
        self._as_measured = straight_as_measured(cases) if test == "auto" else []
        self._columns: dict[int, np.ndarray] = {}
        self._is_curved: dict[tuple[int, int], bool] = {}
        self._fine: dict[tuple[int, int], tuple[np.ndarray, int]] = {}
        unordered = [cases.names[one] for one in tested if not self._can_have_trend(one)]
        if test == "trend" and unordered:
            raise InputError(
                f"The states of {listing(map(repr, unordered))} have no order, so there can be no trend. Make an "
                "ordered Categorical of each, or pass ",
                Argument("test", "auto"),
                ".",
            )

    def can_test(self, a: int, b: int, given: Sequence[int]) -> bool:
        """Whether the test is within the limits on its size."""
        if self.test != "trend" and self._n_cells(a, b, given) <= MAX_CELLS:
            return True
        return self._uses_trend(a, b, given)

    def run(self, a: int, b: int, given: Sequence[int], alpha: float = 0) -> Verdict | None:
        """The test of a and b; None if no case has all its variables.

        A caller who asks only whether the p-value is above `alpha` is spared some work.
        """
        if not self._uses_trend(a, b, given):
            counts = self._counts(a, b, given)
            return g_test(counts) if counts.any() else None

        rows, weights = self._complete_rows(a, b, given)
        if not weights.any():
            return None
        first, second, *others = (self._columns_of(variable).take(rows, axis=1) for variable in (a, b, *given))
        n_terms = math.comb(sum(map(len, others)) + 3, 2) + len(given)  # up to the second order, with the curves
        if self.test == "trend" or n_terms > min(weights.sum() / CASES_A_CELL, MOST_TEST_COLUMNS):
            return trend_test(first[0], second[0], others, weights)

        curved = [
            columns[0]
            for one, columns in zip(given, others, strict=True)
            if self._curves_with(a, one) and self._curves_with(b, one)
        ]
        return bending_trend_test(first[0], second[0], others, curved, weights, alpha)

    def _curves_with(self, variable: int, given: int) -> bool:
        """Whether the variable follows a curve in the given one. Each pair is looked at once."""
        if not self.cases.variables[given].ordered:
            return False
        if self.sizes[variable] == 2 and variable not in self.cases.numbers:  # a chance never follows a straight line
            return True
        if (variable, given) not in self._is_curved:
            rows, weights = self._complete_rows(variable, given, ())
            response, columns = (self._columns_of(one).take(rows, axis=1) for one in (variable, given))
            self._is_curved[variable, given] = follows_a_curve(response[0], columns, weights)
        return self._is_curved[variable, given]

    def _uses_trend(self, a: int, b: int, given: Sequence[int]) -> bool:
        if self.test == "g" or not (self._can_have_trend(a) and self._can_have_trend(b)):
            return False
        variables = self.cases.variables
        if sum(1 if variables[one].ordered else self.sizes[one] - 1 for one in given) > MOST_TEST_COLUMNS:
            return False
        if self.test == "trend" or any(variables[one].cut_points for one in given):
            return True
        if not (self.is_ordered[a] and self.is_ordered[b]):
            return False
        n_cells = self._n_cells(a, b, given)
        return n_cells > MAX_CELLS or self._complete_rows(a, b, given)[1].sum() < CASES_A_CELL * n_cells

    def _can_have_trend(self, variable: int) -> bool:
        """Two states are in order whichever comes first."""
        return self.is_ordered[variable] or self.sizes[variable] <= 2

    def _counts(self, a: int, b: int, given: Sequence[int]) -> np.ndarray:
        """The counts [configuration, state of a, state of b].

        Cases in one wide interval still differ in its number, and G would see a dependence that the number explains. So
        "auto" cuts the given numbers as finely as the cases allow.
        """
        columns = {one: (self.cases.codes[one], self.sizes[one]) for one in (*given, a, b)}
        numbers = [one for one in given if one in self.cases.numbers]
        if self.test == "auto" and numbers:
            n_cases = self._complete_rows(a, b, given)[1].sum()
            n_other_cells = self._n_cells(a, b, [one for one in given if one not in numbers])
            room = (min(n_cases / CASES_A_FINE_CELL, MAX_CELLS) / n_other_cells) ** (1 / len(numbers))
            n_intervals = min(int(room), fine_intervals(n_cases))
            if n_intervals > max(self.sizes[one] for one in numbers):
                columns |= {one: self._cut_finely(one, n_intervals) for one in numbers}
        codes, sizes = map(np.array, zip(*columns.values(), strict=True))
        counts = self._evidence(a, b) * count(codes, sizes, self.cases.weights)
        return counts.reshape(-1, self.sizes[a], self.sizes[b])

    def _cut_finely(self, variable: int, n_intervals: int) -> tuple[np.ndarray, int]:
        """The codes of a number in about so many intervals, and its number of states."""
        if (variable, n_intervals) not in self._fine:
            cases = self.cases.cut_at({variable: narrow_cut_points(self.cases, variable, n_intervals)})
            self._fine[variable, n_intervals] = cases.codes[variable].copy(), int(cases.sizes[variable])
        return self._fine[variable, n_intervals]

    def _n_cells(self, a: int, b: int, given: Sequence[int]) -> int:
        return math.prod(self.sizes[variable] for variable in (a, b, *given))

    def _evidence(self, a: int, b: int) -> float:
        """The share of the weights that counts. Groups inflate a dependence only if both are alike within them."""
        return max(self.cases.evidence[a], self.cases.evidence[b]) * min(self._uncensored[a], self._uncensored[b])

    def _complete_rows(self, a: int, b: int, given: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have all these variables, and the evidence that each counts for."""
        rows = np.flatnonzero(self.cases.codes[[a, b, *given]].min(axis=0) != MISSING)
        return rows, self._evidence(a, b) * self.cases.weights[rows]

    def _columns_of(self, position: int) -> np.ndarray:
        """A variable as [column, row]: the normal scores of an ordered one, and else an indicator for each state."""
        if position not in self._columns:
            variable = self.cases.variables[position]
            codes = self.cases.codes[position]
            if variable.ordered or len(variable.states) <= 2:
                is_empty = codes == (variable.missing_code if variable.ordered else MISSING)
                values = np.where(is_empty, np.nan, self.cases.numbers.get(position, codes))
                weights = self.cases.weights
                if position in self._as_measured:
                    columns = [standard_values(values, weights / weights.sum())]
                else:
                    columns = [np.nan_to_num(normal_scores(values, weights))]
                if variable.ordered and variable.missing_code != MISSING:  # that state has no rank
                    columns.append(is_empty)
            else:
                columns = [codes == state for state in range(1, len(variable.states))]
            self._columns[position] = np.array(columns, float)
        return self._columns[position]
