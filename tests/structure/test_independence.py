import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bnlab


def test_a_two_by_two_table_gives_scipys_g_test():
    counts = [[30, 10], [15, 25]]
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "sample_weight": np.ravel(counts)})
    test, expected = bnlab.ci_test(table, "a", "b"), stats.chi2_contingency(counts, False, "log-likelihood")
    assert (test.statistic, test.df, test.p_value) == pytest.approx((expected.statistic, 1, expected.pvalue))


@given(
    sizes=st.lists(st.sampled_from([2, 3, 5, 35]), min_size=2, max_size=4),
    missing=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 99),
)
def test_g_is_the_sum_of_scipys_over_the_strata_of_the_complete_rows(oracle, sizes, missing, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({k: pd.Categorical(rng.integers(size, size=400), range(size)) for k, size in enumerate(sizes)})
    table = table.mask(rng.random(table.shape) < missing)
    given = list(range(2, len(sizes)))
    test, statistic = bnlab.ci_test(table, 0, 1, given), oracle.g_statistic(table, 0, 1, given)
    df = (sizes[0] - 1) * (sizes[1] - 1) * math.prod(sizes[2:])
    assert (test.statistic, test.df, test.p_value) == pytest.approx((statistic, df, stats.chi2.sf(statistic, df)))


def test_only_the_named_columns_are_read_and_numbers_are_discretised():
    table = bnlab.datasets.titanic().assign(ticket=lambda rows: [f"t{k}" for k in range(len(rows))])
    by_hand = table.assign(age=(table["age"] > 14).where(table["age"].notna()))
    test = bnlab.ci_test(table, "age", "survived", "sex", bins={"age": [14]})
    assert test.statistic == pytest.approx(bnlab.ci_test(by_hand, "survived", "age", ["sex"]).statistic)


def test_a_constant_is_independent_of_everything():
    assert bnlab.ci_test(pd.DataFrame({"a": [1] * 4, "b": [0, 1, 0, 1]}), "a", "b").p_value == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [(("a", "bb"), "Did you mean 'b'"), (("a", "b", ["a"]), "different columns"), (("a", "b"), "No row has")],
)
def test_a_test_that_cannot_be_made_is_refused(names, message):
    table = pd.DataFrame({"a": [0, 1, None, None], "b": [None, None, 0, 1]})
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.ci_test(table, *names)


def test_a_joint_table_of_too_many_cells_is_refused():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 70)))
    with pytest.raises(bnlab.InputError, match="more than 10,000,000 cells"):
        bnlab.ci_test(table, 0, 1, range(2, 70))
