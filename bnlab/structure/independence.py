"""Tests of conditional independence: are a and b independent among the cases that agree on the given variables?

The G test compares the counts with those that independence would give:

    G = 2 Σ N(a, b, z) ln [ N(a, b, z) / E(a, b, z) ]        E(a, b, z) = N(a, z) N(b, z) / N(z)

The sum is over the states of a and b, and over the configurations z of the given variables. If a and b are
independent, G has a chi-squared distribution with (states of a − 1) (states of b − 1) (configurations) degrees of
freedom.

G knows nothing of order, which harms it in two ways. Scales make many cells, and with few cases in each it sees
nothing. And cases in one interval of a given number still differ in that number, so G sees a dependence that the
number explains. The trend test has neither fault. It takes the partial correlation r of the normal scores:

    t = r √(df / (1 − r²))        df = cases − 2 − columns of the given variables
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, rel_entr, stdtr

from bnlab.data.cases import Bins, Cases, cases_of, variable_columns
from bnlab.data.units import check_table, read_units
from bnlab.data.variable import MISSING
from bnlab.errors import MAX_CELLS, Argument, InputError, check_choice, listing
from bnlab.structure.trend import normal_scores

TESTS = ("auto", "g", "trend")
CASES_A_CELL = 5  # the usual rule for a test of counts, and here also for each coefficient of a regression
CLEAR_BEND = 0.001  # a bend overrules the trend if its p-value is so much smaller, so it adds few false alarms
CURVE_LEVEL = 0.05  # of the test for a curve in a given variable. Taking one out costs little, and both must show it.
MOST_TEST_COLUMNS = 200  # of the regression behind one test
NEGLIGIBLE_VARIANCE = 1e-9  # for each case. What a regression leaves below this is rounding.


@dataclass(frozen=True, repr=False)
class IndependenceTest:
    """What `ci_test` returns.

    Attributes
    ----------
    a, b, given
        The variables that were tested.
    statistic : float
        G, which is twice the number of cases times the conditional mutual information in nats. For a trend it is
        Student's t, or F if it bends.
    df : int
        The degrees of freedom; of F, those of its numerator. For G, configurations that never occur count too.
    p_value : float
        The probability of so large a statistic if `a` and `b` were independent.
    test : {"g", "trend"}
        The test that was made.
    too_few_cases : bool
        Whether it had under five cases for each cell or coefficient. A large p-value then shows no independence.
    correlation : float or None
        Of a trend, the partial correlation of the normal scores.
    bends : bool
        Whether the dependence is no straight trend, but has a shape such as a U or an XOR.
    """

    a: Hashable
    b: Hashable
    given: list[Hashable]
    statistic: float
    df: int
    p_value: float
    test: str = "g"
    too_few_cases: bool = False
    correlation: float | None = None
    bends: bool = False

    def __repr__(self) -> str:
        given = f" given {listing(self.given)}" if self.given else ""
        if self.test == "g":
            figure = f"G = {self.statistic:,.2f}"
        elif self.bends:
            figure = f"it bends, F = {self.statistic:,.2f}"
        else:
            figure = f"r = {self.correlation:.2f}, t = {self.statistic:,.2f}"
        caution = "; too few cases to show independence" if self.too_few_cases else ""
        figures = f"{figure}, df = {self.df:,}, p = {self.p_value:.3g}{caution}"
        return f"<{self.test.capitalize()} test of {self.a} and {self.b}{given}: {figures}>"


def ci_test(
    table: pd.DataFrame,
    a: Hashable,
    b: Hashable,
    given: Iterable[Hashable] | Hashable = (),
    *,
    test: str = "auto",
    bins: Bins = None,
    missing: str = "unknown",
) -> IndependenceTest:
    """Test whether two columns are independent given some others.

    Parameters
    ----------
    table : DataFrame
        The cases, with their weights, counts and groups. A row with a missing value in one of the named columns is
        left out.
    a, b : column names
        The two variables.
    given : column name or list of them, default none
        The variables to condition on.
    test : {"auto", "g", "trend"}, default "auto"
        "g" is the G test on counts, which R's bnlearn calls "mi". "trend" tests the partial correlation of normal
        scores, and needs `a` and `b` to be ordered or to have two states. "auto" is "trend" where both are ordered, and
        either G has under five cases a cell or a given variable was cut into intervals. Elsewhere it is "g".
        Where the cases clearly show that a straight line will not do, its trend may bend: it then finds a U shape or
        an XOR, and takes out a curve that `a` and `b` both follow in a given variable.
    bins, missing
        How the table is read, as in `learn`.

    Returns
    -------
    IndependenceTest
        With `.statistic`, `.df`, `.p_value` and `.test`. A small p-value is evidence that `a` and `b` are dependent.

    Examples
    --------
    Smoking is linked to shortness of breath, but only through bronchitis and the diseases of the lung.

    >>> import bnlab
    >>> table = bnlab.datasets.network("asia").sample(5000)
    >>> bnlab.ci_test(table, "smoke", "dysp").p_value < 0.001
    True
    >>> bnlab.ci_test(table, "smoke", "dysp", given=["bronc", "either"]).p_value > 0.05
    True
    """
    check_table(table)
    given = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    names = [check_choice("column", name, table.columns) for name in (a, b, *given)]
    if len(set(names)) < len(names):
        raise InputError(f"a, b and given must name different columns, not {listing(map(repr, names))}.")
    cases = _cases_of(table, names, bins, missing)
    first, second, *others = map(cases.index, names)
    tester = IndependenceTester(cases, test, [first, second])
    if not tester.can_test(first, second, others):
        raise InputError(
            f"The joint table of {listing(map(repr, names))} would have more than {MAX_CELLS:,} cells, or their "
            f"regression more than {MOST_TEST_COLUMNS} columns. Give fewer variables, or variables with fewer states."
        )
    verdict = tester.run(first, second, others)
    if verdict is None:
        raise InputError(f"No row has a value in all of {listing(map(repr, names))}, so there is nothing to test.")
    return IndependenceTest(a, b, given, **verdict._asdict())


def _cases_of(table: pd.DataFrame, names: list[Hashable], bins: Bins, missing: str) -> Cases:
    """These columns as cases. Groups and copies show only in the whole table."""
    if isinstance(bins, Mapping):
        bins = {name: bins[name] for name in bins if check_choice("column", name, table.columns) in names}
    units = read_units(table, kept=names)
    return cases_of(table, variable_columns(table.loc[:, table.columns.isin(names)], units, bins, missing), units)


class Verdict(NamedTuple):
    """The figures of an `IndependenceTest`."""

    statistic: float
    df: int
    p_value: float
    test: str
    too_few_cases: bool
    correlation: float | None = None
    bends: bool = False


def g_test(counts: np.ndarray) -> Verdict:
    """The G test on the counts [configuration z, state of a, state of b].

    >>> round(g_test(np.array([[[30, 10], [15, 25]]])).statistic, 2)
    11.74
    """
    n_az = counts.sum(axis=2, keepdims=True)
    n_bz = counts.sum(axis=1, keepdims=True)
    n_z = n_az.sum(axis=1, keepdims=True)
    expected = n_az * n_bz / np.where(n_z > 0, n_z, 1)
    g = max(2 * float(rel_entr(counts, expected).sum()), 0.0)  # rel_entr(n, e) is n ln(n / e), and 0 where n is 0
    configurations, states_a, states_b = counts.shape
    df = (states_a - 1) * (states_b - 1) * configurations
    p_value = float(chdtrc(df, g)) if df else 1.0
    return Verdict(g, df, p_value, "g", too_few_cases=bool(n_z.sum() < CASES_A_CELL * counts.size))


def trend_test(a: np.ndarray, b: np.ndarray, given: Sequence[np.ndarray], weights: np.ndarray) -> Verdict:
    """The t test of the partial correlation of a and b. Each given variable is an array [column, row]."""
    n_cases = float(weights.sum())
    left, n_coefficients = _left_by_regression(np.array([a, b]), given, weights)
    df = n_cases - n_coefficients - 1
    too_few_cases = n_cases < CASES_A_CELL * (n_coefficients + 1)
    if df < 1 or left.diagonal().min() < NEGLIGIBLE_VARIANCE * n_cases:  # the given variables leave nothing to test
        return Verdict(0.0, max(round(df), 0), 1.0, "trend", too_few_cases, 0.0)
    r = float(np.clip(left[0, 1] / math.sqrt(left[0, 0] * left[1, 1]), -1, 1))
    t = r * math.sqrt(df / max(1 - r**2, NEGLIGIBLE_VARIANCE))
    return Verdict(t, round(df), float(2 * stdtr(df, -abs(t))), "trend", too_few_cases, r)


def bend_test(
    a: np.ndarray, b: np.ndarray, given: Sequence[np.ndarray], curved: Sequence[np.ndarray], weights: np.ndarray
) -> Verdict:
    """Whether a and b are linked by terms of the second order: a square makes a U, and a product an XOR.

    It is an F test of b's regression on a, a² and a times each given column; and the same with a and b exchanged. Both
    regressions also have the given columns, their squares and products, and all `curves_of` the curved ones.
    """
    n_cases = float(weights.sum())
    products = [x * y for one, other in combinations(given, 2) for x in one for y in other]
    base = [*given, *map(np.square, given), *products, *map(np.abs, curved)]
    terms = [np.vstack([one, one**2, *(one * columns for columns in given)]) for one in (a, b)]
    left, n_base = _left_by_regression(np.vstack(terms), base, weights)
    of_a, of_b = np.arange(len(left)).reshape(2, -1)
    verdicts = []
    for response, drivers in ((of_b[0], of_a), (of_a[0], of_b)):
        chosen = [response, *drivers]
        verdicts.append(_f_test(left[np.ix_(chosen, chosen)], n_base, n_cases))
    best = min(verdicts, key=lambda verdict: (verdict.p_value, -verdict.statistic))
    return best._replace(p_value=min(2 * best.p_value, 1))  # as it is the better of two


def _f_test(left: np.ndarray, n_coefficients: int, n_cases: float) -> Verdict:
    """Whether the other columns explain more of the first, after a regression that `left` these sums of products."""
    rest, df = _eliminate(left, 1, n_cases)
    df_rest = n_cases - n_coefficients - df
    if df == 0 or df_rest < 1 or left[0, 0] < NEGLIGIBLE_VARIANCE * n_cases:
        return Verdict(0.0, df, 1.0, "trend", too_few_cases=df_rest < 1)
    explained = max(left[0, 0] - rest[0, 0], 0)
    f = (explained / df) / max(rest[0, 0] / df_rest, NEGLIGIBLE_VARIANCE)
    return Verdict(float(f), df, float(fdtrc(df, df_rest, f)), "trend", too_few_cases=False, bends=True)


def curves_of(scores: Sequence[np.ndarray]) -> np.ndarray:
    """Columns that can follow most simple curves in these variables: products, squares, distances from the median."""
    products = [x * y for x, y in combinations_with_replacement(scores, 2)]
    return np.vstack([*products, np.abs(scores)])


def _shared_spread(a: np.ndarray, b: np.ndarray, given: Sequence[np.ndarray], weights: np.ndarray) -> float:
    """How many times the variance of r grows because a and b scatter widely in the same rows (Shah and Peters 2020).

    Along a curve that is usual: two rare events both vary only where their common cause is high.
    """
    columns, targets = np.vstack([np.ones(len(weights)), *given]), np.array([a, b])
    weighted = columns * weights
    coefficients = np.linalg.lstsq(weighted @ columns.T, weighted @ targets.T, rcond=NEGLIGIBLE_VARIANCE)[0]
    of_a, of_b = np.square(targets - coefficients.T @ columns)
    together, apart = weights @ (of_a * of_b) * weights.sum(), (weights @ of_a) * (weights @ of_b)
    return together / apart if together > apart else 1.0


def _left_by_regression(
    targets: np.ndarray, predictors: Sequence[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, int]:
    """The sums of squares and products of the targets' residuals, and the number of coefficients, with the constant."""
    columns = np.vstack([targets, np.ones(len(weights)), *predictors])
    return _eliminate((columns * weights) @ columns.T, len(targets), float(weights.sum()))


def _eliminate(sums: np.ndarray, n_kept: int, n_cases: float) -> tuple[np.ndarray, int]:
    """From sums of squares and products, what is left of the first columns after a regression on the others.

    Also how many of those others count: one that is constant 0, or a mixture of the rest, does not.
    """
    variances, directions = np.linalg.eigh(sums[n_kept:, n_kept:])
    counts = variances > NEGLIGIBLE_VARIANCE * n_cases
    explained = sums[:n_kept, n_kept:] @ directions[:, counts] / np.sqrt(variances[counts])
    return sums[:n_kept, :n_kept] - explained @ explained.T, int(counts.sum())


class IndependenceTester:
    """Makes tests on one table. Each test uses the cases that have no missing value in its variables."""

    def __init__(self, cases: Cases, test: str, tested: Iterable[int]) -> None:
        self.cases = cases
        self.test = check_choice("test", test, TESTS)
        self.sizes: list[int] = cases.sizes.tolist()
        self.is_ordered = [variable.ordered and variable.missing_code == MISSING for variable in cases.variables]
        self._columns: dict[int, np.ndarray] = {}
        self._is_curved: dict[tuple[int, int], bool] = {}
        unordered = [cases.names[one] for one in tested if not self.is_ordered[one] and self.sizes[one] > 2]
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

        A bend can only lower the p-value. So a caller who asks only whether it is above `alpha` is spared that work.
        """
        if not self._uses_trend(a, b, given):
            counts = self._evidence(a, b) * self.cases.count([*given, a, b])
            return g_test(counts.reshape(-1, self.sizes[a], self.sizes[b])) if counts.any() else None

        rows, weights = self._complete_rows(a, b, given)
        if not weights.any():
            return None
        first, second, *others = (self._columns_of(variable).take(rows, axis=1) for variable in (a, b, *given))
        n_terms = math.comb(sum(map(len, others)) + 3, 2) + len(given)  # up to the second order, with the curves
        if self.test == "trend" or n_terms > min(weights.sum() / CASES_A_CELL, MOST_TEST_COLUMNS):
            return trend_test(first[0], second[0], others, weights)

        # Two variables that both follow a curve in the given ones would seem linked once a straight line is taken out.
        curved = [
            columns[0]
            for one, columns in zip(given, others, strict=True)
            if self._curves_with(a, one) and self._curves_with(b, one)
        ]
        curves = [curves_of(curved)] if curved else []
        if curved:
            weights = weights / _shared_spread(first[0], second[0], [*others, *curves], weights)
        trend = trend_test(first[0], second[0], [*others, *curves], weights)
        if trend.p_value > alpha:
            bend = bend_test(first[0], second[0], others, curved, weights)
            if bend.p_value < CLEAR_BEND * trend.p_value:
                return bend._replace(correlation=trend.correlation)
        return trend

    def _curves_with(self, variable: int, given: int) -> bool:
        """Whether a curve in the given variable tells more about the other than a straight line does."""
        if not self.cases.variables[given].ordered:
            return False
        if self.sizes[variable] == 2 and variable not in self.cases.numbers:  # a chance never follows a straight line
            return True
        if (variable, given) not in self._is_curved:
            rows, weights = self._complete_rows(variable, given, ())
            response, straight = (self._columns_of(one)[:, rows] for one in (variable, given))
            left, n_coefficients = _left_by_regression(
                np.vstack([response, curves_of([straight[0]])]), [straight], weights
            )
            self._is_curved[variable, given] = _f_test(left, n_coefficients, weights.sum()).p_value < CURVE_LEVEL
        return self._is_curved[variable, given]

    def _uses_trend(self, a: int, b: int, given: Sequence[int]) -> bool:
        if self.test == "g" or (self.test == "auto" and not (self.is_ordered[a] and self.is_ordered[b])):
            return False
        variables = self.cases.variables
        if sum(1 if variables[one].ordered else self.sizes[one] - 1 for one in given) > MOST_TEST_COLUMNS:
            return False
        n_cells = self._n_cells(a, b, given)
        if self.test == "trend" or n_cells > MAX_CELLS or any(variables[one].cut_points for one in given):
            return True
        _, weights = self._complete_rows(a, b, given)
        return weights.sum() < CASES_A_CELL * n_cells

    def _n_cells(self, a: int, b: int, given: Sequence[int]) -> int:
        return math.prod(self.sizes[variable] for variable in (a, b, *given))

    def _evidence(self, a: int, b: int) -> float:
        """The share of the weights that counts. Groups inflate a dependence only if both variables are alike in them."""
        return max(self.cases.evidence[a], self.cases.evidence[b])

    def _complete_rows(self, a: int, b: int, given: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have all these variables, and the evidence that each counts for."""
        rows = np.flatnonzero(self.cases.codes[[a, b, *given]].min(axis=0) != MISSING)
        return rows, self._evidence(a, b) * self.cases.weights[rows]

    def _columns_of(self, position: int) -> np.ndarray:
        """A variable as [column, row]: the normal scores of an ordered one, and else an indicator for each state."""
        if position not in self._columns:
            variable, codes = self.cases.variables[position], self.cases.codes[position]
            if variable.ordered or len(variable.states) <= 2:
                is_empty = codes == (variable.missing_code if variable.ordered else MISSING)
                values = np.where(is_empty, np.nan, self.cases.numbers.get(position, codes))
                columns = [np.nan_to_num(normal_scores(values, self.cases.weights))]
                if variable.ordered and variable.missing_code != MISSING:  # that state has no rank
                    columns.append(is_empty)
            else:
                columns = [codes == state for state in range(1, len(variable.states))]
            self._columns[position] = np.array(columns, float)
        return self._columns[position]
