"""Tests of conditional independence: are a and b independent among the cases that agree on the given variables?

`g` is the test on counts, and `trend` the test on numbers and scales. `bends` finds what a straight trend misses.
`tester` chooses among them.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from bnlab.data.cases import Bins, Cases, cases_of, variable_columns
from bnlab.data.units import check_table, read_units
from bnlab.errors import MAX_CELLS, InputError, check_choice, listing
from bnlab.structure.independence.tester import MOST_TEST_COLUMNS, TESTS, IndependenceTester

__all__ = ["TESTS", "IndependenceTest", "ci_test"]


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
        scores, and needs `a` and `b` to be ordered or to have two states. "auto" is "trend" where a given variable was
        cut into intervals, or where both are ordered and G has under five cases a cell. Where the cases clearly show
        that a straight line will not do, its trend may bend: it then finds a U shape or an XOR, and takes out a curve
        that `a` and `b` both follow in a given variable. Where no trend is needed or possible, "auto" is "g", with the
        given numbers cut as finely as the cases allow.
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
