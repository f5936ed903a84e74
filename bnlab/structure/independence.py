"""The G test of conditional independence: are a and b independent among the cases that agree on the given variables?

    G = 2 Σ N(a, b, z) ln [ N(a, b, z) N(z) / (N(a, z) N(b, z)) ]

The sum is over the states of a and b, and over the configurations z of the given variables. If a and b are
independent, G has a chi-squared distribution with (states of a − 1) (states of b − 1) (configurations) degrees of
freedom.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnlab.compiling import kernel, subkernel
from bnlab.data.cases import RESERVED, Bins, Cases, check_table, read_cases
from bnlab.data.counting import Counter, count_with_each, make_counter
from bnlab.data.variable import MISSING, Variable
from bnlab.errors import MAX_CELLS, InputError, check_choice, listing


@dataclass(frozen=True, repr=False)
class IndependenceTest:
    """What `ci_test` returns.

    Attributes
    ----------
    a, b, given
        The variables that were tested.
    statistic : float
        G, which is twice the number of cases times the conditional mutual information in nats.
    df : int
        The degrees of freedom. Configurations that never occur count too.
    p_value : float
        The probability of so large a G if `a` and `b` were independent.
    """

    a: Hashable
    b: Hashable
    given: list[Hashable]
    statistic: float
    df: int
    p_value: float

    def __repr__(self) -> str:
        given = f" given {listing(self.given)}" if self.given else ""
        figures = f"G = {self.statistic:,.2f}, df = {self.df:,}, p = {self.p_value:.3g}"
        return f"<G test of {self.a} and {self.b}{given}: {figures}>"


def ci_test(
    table: pd.DataFrame,
    a: Hashable,
    b: Hashable,
    given: Iterable[Hashable] | Hashable = (),
    *,
    bins: Bins = None,
    missing: str = "unknown",
) -> IndependenceTest:
    """Test whether two columns are independent given some others, by the G test.

    Parameters
    ----------
    table : DataFrame
        The cases. A row with a missing value in one of the named columns is left out.
    a, b : column names
        The two variables.
    given : column name or list of them, default none
        The variables to condition on.
    bins, missing
        How the table is read, as in `learn`.

    Returns
    -------
    IndependenceTest
        With `.statistic`, `.df` and `.p_value`. A small p-value is evidence that `a` and `b` are dependent.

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
    if isinstance(bins, Mapping):
        bins = {name: bins[name] for name in bins if check_choice("column", name, table.columns) in names}
    cases = read_cases(table.loc[:, table.columns.isin([*names, *RESERVED])], bins, missing)
    tester = GTester(cases)
    if tester.counter.sizes.prod(dtype=float) > MAX_CELLS:
        raise InputError(
            f"The joint table of {listing(map(repr, names))} would have more than {MAX_CELLS:,} cells. "
            "Give fewer variables, or variables with fewer states."
        )
    (statistic,), (df,), (p_value,) = tester.run(np.array([[cases.index(name) for name in names]]))
    if math.isnan(statistic):
        raise InputError(f"No row has a value in all of {listing(map(repr, names))}, so there is nothing to test.")
    return IndependenceTest(a, b, given, float(statistic), int(df), float(p_value))


class GTester:
    """Runs many G tests on one table. Each test uses the cases that have no missing value in its variables."""

    def __init__(self, cases: Cases) -> None:
        self.sizes = cases.sizes
        # The counter needs complete cases. So "missing" is counted as a last state, which the statistic skips.
        is_missing = cases.codes == MISSING
        sizes = cases.sizes + is_missing.any(axis=1)
        variables = tuple(Variable(name, tuple(range(size))) for name, size in zip(cases.names, sizes, strict=True))
        codes = np.where(is_missing, cases.sizes[:, None].astype(np.int16), cases.codes)
        self.counter = make_counter(Cases(variables, codes, cases.weights))

    def run(self, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """G, the degrees of freedom and the p-value for each row (a, b, *given) of variables' positions.

        G and the p-value are NaN where no case is left, or where the joint table would be too large to count.
        """
        from scipy.special import chdtrc

        sizes = self.sizes[tests].astype(float)
        df = (sizes[:, 0] - 1) * (sizes[:, 1] - 1) * sizes[:, 2:].prod(axis=1)
        statistics = _g_statistics(self.counter, self.sizes, tests)
        return statistics, df, np.where(df > 0, chdtrc(df, statistics), 1.0)


@kernel
def _g_statistics(counter: Counter, sizes: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """G for each row (a, b, *given). `sizes` are the numbers of states, without the state for "missing"."""
    statistics = np.empty(len(tests), np.float64)
    for k, test in enumerate(tests):
        cells = 1.0
        for variable in test:
            cells *= counter.sizes[variable]
        statistics[k] = _g_statistic(counter, sizes, test) if cells <= MAX_CELLS else np.nan
    return statistics


@subkernel
def _g_statistic(counter: Counter, sizes: np.ndarray, test: np.ndarray) -> float:
    """The sum at the top of this file, written as 2 Σ [n ln n of (a, b, z) and of (z), minus that of the margins]."""
    a, b, given = test[0], test[1], test[2:]
    counts = count_with_each(counter, test[1:], test[:1])  # [state of a, cell of (b, *given)], b varying fastest
    total = n_cases = 0.0
    for z in range(counts.shape[1] // counter.sizes[b]):
        if _has_missing(counter, sizes, given, z):
            continue
        start, n_z = z * counter.sizes[b], 0.0
        for i in range(sizes[a]):
            n_az = 0.0
            for j in range(start, start + sizes[b]):
                total += _n_log_n(counts[i, j])
                n_az += counts[i, j]
            total -= _n_log_n(n_az)
            n_z += n_az
        for j in range(start, start + sizes[b]):
            n_bz = 0.0
            for i in range(sizes[a]):
                n_bz += counts[i, j]
            total -= _n_log_n(n_bz)
        total += _n_log_n(n_z)
        n_cases += n_z
    return max(2 * total, 0.0) if n_cases else np.nan


@subkernel
def _has_missing(counter: Counter, sizes: np.ndarray, given: np.ndarray, configuration: int) -> bool:
    """Whether one of the given variables is "missing" in the configuration with this number."""
    for variable in given:
        if configuration % counter.sizes[variable] == sizes[variable]:
            return True
        configuration //= counter.sizes[variable]
    return False


@subkernel
def _n_log_n(n: float) -> float:
    return n * math.log(n) if n > 0 else 0.0
