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
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "sample_count": np.ravel(counts)})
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
    test, statistic = bnlab.ci_test(table, 0, 1, given, test="g"), oracle.g_statistic(table, 0, 1, given)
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
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 70))).astype(bool)
    with pytest.raises(bnlab.InputError, match="more than 10,000,000 cells"):
        bnlab.ci_test(table, 0, 1, range(2, 70))


def normal_scores(values):
    return stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values))


def test_trend_is_the_t_test_of_a_regression_on_normal_scores_and_indicators():
    rng = np.random.default_rng(0)
    z, a, b = rng.normal(size=(3, 200)).cumsum(axis=0)
    table = pd.DataFrame({"a": np.exp(a), "b": b.round().clip(-2, 2), "z": z**3, "town": rng.choice(list("pqr"), 200)})
    given = np.column_stack([np.ones(200), normal_scores(z), table["town"] == "p", table["town"] == "q"])
    scores = np.column_stack([normal_scores(table["a"]), normal_scores(table["b"])])
    r = np.corrcoef((scores - given @ np.linalg.lstsq(given, scores)[0]).T)[0, 1]
    t = r * math.sqrt(195 / (1 - r**2))
    test = bnlab.ci_test(table, "a", "b", ["z", "town"])
    assert (test.test, test.df, test.bends) == ("trend", 195, False)
    assert (test.correlation, test.statistic) == pytest.approx((r, t))
    assert math.log(test.p_value) == pytest.approx(math.log(2 * stats.t.sf(t, 195)))


def test_order_shows_a_dependence_for_which_g_has_too_few_cases_and_says_so():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, size=(300, 5)))
    table[1] = (table[0] + rng.integers(-2, 3, 300)).clip(1, 5)
    auto, g = (bnlab.ci_test(table, 0, 1, [2, 3, 4], test=test) for test in ("auto", "g"))
    assert (auto.test, auto.p_value < 1e-9, auto.too_few_cases) == ("trend", True, False)
    assert (g.test, g.p_value > 0.99, g.too_few_cases) == ("g", True, True)
    assert "too few cases" in repr(g)
    assert bnlab.ci_test(table, 0, 1).test == "g"
    assert bnlab.ci_test(table.replace({0: dict(enumerate("_abcde"))}), 0, 1, [2, 3, 4]).test == "g"


def test_a_given_number_separates_though_its_intervals_do_not():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)).cumsum(axis=1))
    assert bnlab.ci_test(table, 0, 2, 1, test="g").p_value < 0.001
    assert bnlab.ci_test(table, 0, 2, 1).p_value > 0.05


@pytest.mark.parametrize("shape", ["u", "xor of signs", "xor of bits"])
def test_a_u_shape_and_an_xor_are_found_where_a_straight_trend_is_blind(shape):
    x, z, w, noise = np.random.default_rng(0).normal(size=(4, 400))
    y = x**2 + noise if shape == "u" else ((x > 0) ^ (z > 0)).astype(int)
    if shape == "xor of bits":
        x, z = (x > 0).astype(int), (z > 0).astype(int)
    table = pd.DataFrame({"x": x, "y": y, "z": z, "w": w})
    assert bnlab.ci_test(table, "x", "y", ["z", "w"], test="trend").p_value > 0.01
    for others in (["z"], ["z", "w"]):
        assert bnlab.ci_test(table, "x", "y", others).p_value < 1e-9
    assert bnlab.ci_test(table, "y", "x", ["z", "w"]).bends


@pytest.mark.parametrize("given", [[], ["z"]])
@pytest.mark.parametrize("column", ["sample_weight", "sample_group"])
def test_weights_and_groups_raise_no_false_alarms(column, given):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(60):
        values = rng.normal(size=(600, 3))
        if column == "sample_group":
            values = 0.3 * values + rng.normal(size=(100, 3)).repeat(6, axis=0)
        table = pd.DataFrame(values, columns=["a", "b", "z"])
        table[column] = np.arange(600) // 6 if column == "sample_group" else 1000 * rng.lognormal(size=600)
        p_values.append(bnlab.ci_test(table, "a", "b", given).p_value)
    assert np.less(p_values, 0.05).sum() <= 7  # three are expected


def test_an_effect_within_people_is_found_and_their_column_need_not_be_named():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"patient_id": np.arange(600) // 6, "dose": rng.integers(2, size=600)})
    table["pain"] = rng.normal(size=100).repeat(6) + 0.6 * table["dose"] + 0.3 * rng.normal(size=600)
    table["height"], table["age"] = rng.normal(size=(2, 100)).repeat(6, axis=1)
    with pytest.warns(UserWarning, match="patient_id"):
        within, between = bnlab.ci_test(table, "dose", "pain"), bnlab.ci_test(table, "height", "age", test="trend")
    assert within.p_value < 0.01
    assert between.df == pytest.approx(98, abs=2)


def test_a_table_of_counts_has_the_trend_of_its_rows():
    rows = pd.DataFrame(np.random.default_rng(0).integers(3, size=(400, 3)).cumsum(axis=1))
    counts = rows.value_counts().rename("sample_count").reset_index()
    first, second = (bnlab.ci_test(table, 0, 2, 1, test="trend") for table in (rows, counts))
    assert (first.statistic, first.df) == pytest.approx((second.statistic, second.df))


def test_a_variable_that_a_given_one_settles_has_no_trend_left():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=1), columns=["a", "b"])
    assert bnlab.ci_test(table.assign(inches=table["a"] / 2.54), "a", "b", "inches").p_value == 1


def test_two_variables_that_follow_one_curve_are_independent_given_its_cause():
    z, a, b = np.random.default_rng(0).normal(size=(3, 2000))
    table = pd.DataFrame({"z": z, "a": z**2 + a, "b": z**2 + b})
    assert bnlab.ci_test(table, "a", "b", "z").p_value > 0.05
    assert max(bnlab.ci_test(table, "a", "b", "z", test=test).p_value for test in ("g", "trend")) < 0.001


def test_two_rare_events_with_a_common_cause_seldom_seem_linked_given_it():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(40):
        age, a, b = rng.normal(size=(3, 400))
        table = pd.DataFrame({"age": age, "a": age + a > 1.6, "b": age + b > 1.6}).astype(float)
        p_values.append(bnlab.ci_test(table, "a", "b", "age").p_value)
    assert np.less(p_values, 0.05).sum() <= 5  # two are expected


def signs_of_one_number(rng, n_rows=3000):
    """Columns that are independent given z, which each follows steeply."""
    z, a, b, x, kind = rng.normal(size=(5, n_rows))
    table = pd.DataFrame({"z": z, "a": 3 * z + a > 1, "b": 3 * z + b > 1, "x": 2 * z + x})
    return table.assign(
        word=np.where(table["b"], "yes", "no"), kind=np.array(list("qpr"))[np.digitize(2 * z + kind, [-1, 1])]
    )


@pytest.mark.parametrize("pair", [("a", "b"), ("word", "x"), ("kind", "x"), ("kind", "a")], ids="-".join)
def test_a_given_number_separates_what_it_causes_whatever_their_types(pair):
    rng = np.random.default_rng(0)
    tables = [signs_of_one_number(rng) for _ in range(20)]
    assert sum(bnlab.ci_test(table, *pair, "z").p_value < 0.05 for table in tables) <= 3  # one is expected
    assert sum(bnlab.ci_test(table, *pair, "z", test="g").p_value < 0.05 for table in tables) >= 10


@pytest.mark.parametrize("name", ["word", "kind"])
def test_a_direct_effect_of_a_category_is_found_beside_a_given_number(name):
    table = signs_of_one_number(np.random.default_rng(0))
    table["x"] += 0.7 * table[name].isin(["yes", "p"])
    assert bnlab.ci_test(table, name, "x", "z").p_value < 0.001


def test_given_a_number_yes_and_no_are_tested_as_1_and_0_are():
    table = signs_of_one_number(np.random.default_rng(0), 300)
    as_numbers = bnlab.ci_test(table.astype({"a": int, "b": int}), "a", "b", "z")
    assert bnlab.ci_test(table, "a", "word", "z").p_value == pytest.approx(as_numbers.p_value)
