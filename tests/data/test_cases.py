import datetime
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab.data.cases import bins_with_cuts, encode_table, read_cases


def variable(cells, **options):
    return read_cases(pd.DataFrame({"x": cells}), **options).variables[0]


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        ([2, 1, None], (1, 2)),
        (pd.array([2, 1, None], "Int64"), (1, 2)),
        ([0.5, 2.0], (0.5, 2)),
        ([True, False], (False, True)),
        ([True, None, False], (False, True)),
        (["b", "", "a", " ", None], ("a", "b")),
        ([1, "u", True], (1, "True", "u")),
        (["u", True], (True, "u")),
        (pd.Categorical(["mid", "low"], ["low", "mid", "high", "max"], ordered=True), ("low", "mid", "high", "max")),
        (list(range(10)), tuple(range(10))),
        (np.arange(12) / 2, ("<= 1", "(1, 2.5]", "(2.5, 4]", "> 4")),
        (pd.date_range("2020-01-01", periods=4)[[0, 0, 3, 3]], ("<= 2020-01-01", "> 2020-01-01")),
        ([*range(11), *[99] * 90], ("<= 10", "> 10")),
    ],
)
def test_a_column_has_these_states(cells, states):
    found = variable(cells).states
    assert (found, list(map(type, found))) == (states, list(map(type, states)))


@given(st.lists(st.floats(-1e9, 1e9), min_size=11, max_size=60, unique=True), st.integers(2, 5))
def test_cuts_share_the_cases_evenly_and_labels_tell_the_truth(values, bins):
    cases = read_cases(pd.DataFrame({"x": values}), bins)
    counts = np.bincount(cases.codes[0])
    assert len(counts) == bins
    assert counts.max() - counts.min() <= 1
    for value, code in zip(values, cases.codes[0], strict=True):
        assert eval(cases.variables[0].condition(code), {"x": value})


def test_weights_move_the_quartiles_like_repeated_rows():
    values, weights = np.arange(12) / 3, np.arange(12)
    weighted = read_cases(pd.DataFrame({"x": values, "sample_count": weights}))
    assert weighted.variables == (variable(np.repeat(values, weights)),)


def test_raw_values_find_their_interval():
    number, date = variable(np.arange(20.0), bins={"x": [3.2, 10]}), variable(pd.date_range("2020-01-01", periods=8))
    assert [number.code(value) for value in (-1e99, 3.2, np.float32(3.2), "3.3", 11, "> 10")] == [0, 0, 0, 1, 2, 2]
    assert number.encode(pd.Series([3.2, 3.21, None], dtype="float32")).tolist() == [0, 1, -1]
    assert [date.code(value) for value in ("2020-01-02", datetime.date(2020, 1, 3), pd.Timestamp("2030"))] == [0, 1, 3]


def test_a_value_is_matched_by_its_text_and_never_by_position():
    assert [variable(["1", "2", "TRUE"]).code(value) for value in (2, 2.0, True)] == [1, 1, 2]
    with pytest.raises(bnlab.InputError, match=r"Column 'x' has no state 1\. Its states are 10, 20\."):
        variable([10, 20]).code(1)


def test_new_rows_may_lack_columns_but_not_hold_unseen_states():
    variables = read_cases(pd.DataFrame({"a": ["p", "q"], "b": [1, 2]})).variables
    assert encode_table(pd.DataFrame({"b": [2.0, None]}), variables).tolist() == [[-1, -1], [1, -1]]
    assert encode_table(pd.DataFrame({"a": ["r", "q"]}), variables, unseen_is_missing=True)[0].tolist() == [-1, 1]
    with pytest.raises(bnlab.InputError, match="no state 'r'"):
        encode_table(pd.DataFrame({"a": ["r"]}), variables)


def test_a_gap_is_a_state_on_request():
    found = variable(["a", None], missing="state")
    assert (found.states, found.code(None), found.code(np.nan)) == (("a", "(missing)"), 1, 1)


@pytest.mark.parametrize(
    "cells", [[f"name {k}" for k in range(30)], np.random.default_rng(0).permutation(30) + 100, [None] * 30]
)
def test_identifiers_and_empty_columns_are_left_out_by_name(cells):
    table = pd.DataFrame({"id": cells, "x": [0, 1] * 15})
    with pytest.warns(UserWarning, match="'id' is left out"):
        assert read_cases(table).names == ["x"]
    assert list(bnlab.describe(table).attrs["left_out"]) == ["id"]


@pytest.mark.parametrize(
    "cells", [pd.Categorical(range(30)), np.arange(30.0), np.arange(30) ** 2, list("abcdefghijklmnopqrst")]
)
def test_these_are_no_identifiers(cells):
    assert len(variable(cells).states) >= 4


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("patients.csv", {}, "read_table"),
        (pd.DataFrame({"x": []}), {}, "no rows"),
        (pd.DataFrame([[1, 2]], columns=["age", "age"]), {}, "named 'age'"),
        (pd.DataFrame({"x": [1, np.inf]}), {}, "'x' holds infinity in row 1"),
        (pd.DataFrame({"x": [[1], [2]]}), {}, "'x' holds lists"),
        (pd.DataFrame({"x": [1, 2], "sample_weight": [1, -1]}), {}, "-1 in row 1"),
        (pd.DataFrame({"x": [1, 2], "sample_weight": [0, 0]}), {}, "zero"),
        (pd.DataFrame({"age": [1, 2]}), {"bins": {"Age": 3}}, "Did you mean 'age'"),
        (pd.DataFrame({"x": ["a"]}), {"bins": {"x": 3}}, "cannot be cut"),
        (pd.DataFrame({"x": [1, 2]}), {"bins": {"x": ["low"]}}, "cut points of 'x'"),
        (pd.DataFrame({"x": [1, 2]}), {"bins": 1}, "bins must be"),
        (pd.DataFrame({"x": pd.Categorical(range(10_001))}), {}, "10,001 states"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(table, options, message):
    with pytest.raises(bnlab.InputError, match=message):
        read_cases(table, **options)


def test_describe_counts_cases_by_their_weights():
    summary = bnlab.describe(pd.DataFrame({"x": ["a", "b", None], "sample_count": [2, 0.5, 3]}))
    assert summary.loc["x"].tolist() == ["states", {"a": 2, "b": 0.5}, 3]
    assert summary.loc["sample_count", "read_as"] == "counts"


def test_describe_shows_the_states_that_learn_gives_an_outcomes_parents():
    table = bnlab.datasets.titanic()
    network = bnlab.learn(table, outcome="survived", progress=False).network
    assert list(bnlab.describe(table, outcome="survived").loc["age", "states"]) == list(network.query("age").index)


def test_each_interval_knows_the_weighted_mean_of_its_own_cases():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.lognormal(size=200), "sample_weight": rng.uniform(1, 3, 200)})
    table.loc[::7, "x"] = np.nan
    cases = read_cases(table, {"x": [0.5, 2, 1000]}, "state").take(np.arange(100)).with_means()
    groups = table[:100].groupby(pd.cut(table["x"][:100], [0, 0.5, 2, 1000]), observed=True)
    expected = [np.average(group["x"], weights=group["sample_weight"]) for _, group in groups]
    assert cases.variables[0].means == pytest.approx([*expected, 1000])


def test_cases_cut_anew_are_those_read_with_these_cut_points():
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30), "x": [*np.arange(29) / 2, None]})
    points = {0: [pd.Timestamp("2020-01-05").value / 1000], 1: [3.0, 7.5]}
    found = read_cases(table, missing="state").cut_at(points)
    expected = read_cases(table, {"day": ["2020-01-05"], "x": [3, 7.5]}, "state")
    assert (found.variables, found.codes.tolist()) == (expected.variables, expected.codes.tolist())


SKEWED_SCALE = pd.DataFrame({"q": np.repeat([1, 2, 3, 4, 5], [2, 3, 5, 10, 80])})


@pytest.mark.parametrize(("bins", "counts"), [(2, [20, 80]), (3, [10, 10, 80]), (4, [5, 5, 10, 80])])
def test_a_scale_that_is_named_gets_as_many_intervals_as_were_asked_for(bins, counts):
    with warnings.catch_warnings(action="error"):
        assert read_cases(SKEWED_SCALE, {"q": bins}).count([0]).tolist() == counts


@pytest.mark.parametrize(
    ("bins", "message"), [(3, r"not cut into 3 intervals: 'q'.*bins=\{'q': 3\}"), ({"q": 7}, "too few.*It gets 5")]
)
def test_a_scale_that_cannot_get_its_intervals_says_why(bins, message):
    with pytest.warns(bnlab.InputWarning, match=message):
        assert read_cases(SKEWED_SCALE, bins).count([0]).tolist() == [2, 3, 5, 10, 80]


def test_cuts_for_one_column_leave_bins_to_the_other_numbers():
    table = pd.DataFrame({"age": np.arange(30) / 2, "dose": np.arange(30) / 3, "id": range(30), "sex": [1, 2] * 15})
    assert bins_with_cuts(table, 3, {"age": [5]}) == {"age": [5], "dose": 3}
