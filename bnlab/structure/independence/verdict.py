"""What every test returns."""

from typing import NamedTuple

CASES_A_CELL = 5  # the usual rule for a test of counts, and here also for each coefficient of a regression


class Verdict(NamedTuple):
    """The figures of an `IndependenceTest`."""

    statistic: float
    df: int
    p_value: float
    test: str
    too_few_cases: bool
    correlation: float | None = None
    bends: bool = False
