"""A value is read in one way, in fitting and in evidence, whatever its dtype."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab.data.cases import read_cases
from bnlab.data.variable import Variable


def arrow(name, *arguments):
    return pd.ArrowDtype(getattr(pytest.importorskip("pyarrow"), name)(*arguments))


def objects(column, convert):
    return pd.Series([None if pd.isna(cell) else convert(cell) for cell in column], dtype=object)


def decimals(column):
    return objects(column, lambda cell: Decimal(f"{cell:.1f}"))


PLAIN = {  # from small whole numbers, with NaN for a missing value
    "number": lambda steps: steps / 10,
    "whole": lambda steps: steps,
    "date": lambda steps: pd.Timestamp("2020-01-30") + pd.to_timedelta(steps, "D"),
    "duration": lambda steps: pd.to_timedelta(steps * 7, "h"),
    "text": lambda steps: objects(steps % 5, lambda cell: f"s{cell:.0f}"),
    "boolean": lambda steps: objects(steps, lambda cell: cell % 2 == 0),
}
TWINS = {
    "float32": ("number", lambda column: column.astype("float32")),
    "float16": ("number", lambda column: column.astype("float16")),
    "Float32": ("number", lambda column: column.astype("Float32")),
    "Float64": ("number", lambda column: column.astype("Float64")),
    "float32 objects": ("number", lambda column: objects(column, np.float32)),
    "Decimals": ("number", decimals),
    "sparse": ("number", lambda column: column.astype(pd.SparseDtype(float))),
    "sparse float32": ("number", lambda column: column.astype(pd.SparseDtype("float32", 0))),
    "Arrow float32": ("number", lambda column: column.astype(arrow("float32"))),
    "Arrow decimal128": ("number", lambda column: decimals(column).astype(arrow("decimal128", 5, 1))),
    "Int8": ("whole", lambda column: column.astype("Int8")),
    "int objects": ("whole", lambda column: objects(column, int)),
    "Arrow int": ("whole", lambda column: column.astype(arrow("int32"))),
    "Periods": ("date", lambda column: column.dt.to_period("D")),
    "Period objects": ("date", lambda column: column.dt.to_period("D").astype(object)),
    "date objects": ("date", lambda column: objects(column, pd.Timestamp.date)),
    "seconds": ("date", lambda column: column.astype("datetime64[s]")),
    "time zone": ("date", lambda column: column.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "Arrow date32": ("date", lambda column: objects(column, pd.Timestamp.date).astype(arrow("date32"))),
    "Arrow timestamp": ("date", lambda column: column.astype(arrow("timestamp", "us"))),
    "timedelta objects": ("duration", lambda column: objects(column, pd.Timedelta.to_pytimedelta)),
    "timedelta64 objects": ("duration", lambda column: objects(column, pd.Timedelta.to_timedelta64)),
    "Arrow duration": ("duration", lambda column: column.astype(arrow("duration", "us"))),
    "string": ("text", lambda column: column.astype("string")),
    "Arrow string": ("text", lambda column: column.astype(arrow("string"))),
    "sparse text": ("text", lambda column: column.astype(pd.SparseDtype(object))),
    "boolean": ("boolean", lambda column: column.astype("boolean")),
    "Arrow bool": ("boolean", lambda column: column.astype(arrow("bool_"))),
}


@pytest.mark.parametrize("dtype", TWINS)
@settings(max_examples=4, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 25]), st.booleans())
def test_any_dtype_gives_the_answers_of_its_plain_twin(dtype, seed, n_values, has_missing):
    rng, (kind, convert) = np.random.default_rng(seed), TWINS[dtype]
    steps = pd.Series(rng.integers(1, n_values + 1, 60), dtype=float)
    y = np.where(steps + rng.normal(size=60) > (n_values + 1) / 2, "yes", "no")
    plain = pd.DataFrame({"x": PLAIN[kind](steps.mask(has_missing & (rng.random(60) < 0.1))), "y": y})
    twin = plain.assign(x=convert(plain["x"]))
    expected, network = (
        bnlab.learn(table, "hill_climb", score="bic", required=[("x", "y")], n_jobs=1).network
        for table in (plain, twin)
    )
    assert network == expected
    answers = expected.predict_proba(plain, "y")
    pd.testing.assert_frame_equal(network.predict_proba(twin, "y"), answers)
    np.testing.assert_allclose([network.query("y", {"x": cell}) for cell in twin["x"].array[:8]], answers[:8])
    rules = bnlab.extract_rules(network, "y", generations=1, population=4, n_jobs=1)
    pd.testing.assert_frame_equal(rules.apply(twin).rows, rules.apply(plain).rows)


def variable(cells):
    return read_cases(pd.DataFrame({"x": cells})).variables[0]


@pytest.mark.parametrize("dtype", ["float32", "category"])
def test_single_precision_finds_its_state_before_and_after_it_is_widened(dtype):
    column = pd.Series([0.1, 0.2], dtype="float32")
    found = variable(column.astype(dtype))
    assert found.states == (0.1, 0.2)
    assert found.encode(column.astype(float)).tolist() == found.encode(pd.Series([0.1, 0.2])).tolist() == [0, 1]


def test_a_widened_value_at_a_cut_point_stays_below_it():
    found, column = Variable.cut("x", [0.1, 16777219]), pd.Series([0.1, 0.11, 16777220], dtype="float32")
    assert found.encode(column.astype(float)).tolist() == [found.code(cell) for cell in column] == [0, 1, 2]


def test_a_long_whole_number_beside_a_missing_value_finds_its_state():
    column = pd.Series([2**60 + 1, 2**61 + 1, None], dtype=object)
    assert variable(column).encode(column).tolist() == [0, 1, -1]


def test_a_categorical_of_periods_is_found_by_its_dates():
    found = variable(pd.Categorical(pd.period_range("2020-01", periods=2, freq="M")))
    assert [found.code(value) for value in (pd.Period("2020-02"), pd.Timestamp("2020-02-01"), "2020-01")] == [1, 1, 0]


@pytest.mark.parametrize("right", [True, False])
def test_a_raw_number_finds_its_interval_of_pandas_cut(right):
    ages = pd.Series([1, 14, 14.5, 60, 80, None])
    intervals = pd.cut(ages, [0, 14, 60, np.inf], right=right)
    found = variable(intervals)
    assert found.encode(ages).tolist() == found.encode(intervals).tolist() == intervals.cat.codes.tolist()
    assert found.code(np.int8(70)) == found.code(str(found.states[2])) == 2
    with pytest.raises(bnlab.InputError, match="no state -3"):
        found.code(-3)


@pytest.mark.parametrize(
    ("cells", "ordered"),
    [
        ([3, 1, 2], True),
        (np.arange(20) / 3, True),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), True),
        (pd.Categorical(["low", "high"]), False),
        (pd.Categorical([1, 2, 3], [2, 1, 3]), False),
        (["1st", "2nd", "3rd"], False),
        ([True, False], False),
    ],
)
def test_an_order_comes_from_numbers_or_a_categorical_and_never_from_text(cells, ordered):
    assert variable(cells).ordered is ordered


def test_neighbouring_states_read_as_a_range():
    stage, bili = Variable("stage", (1, 2, 3, 4, "(missing)")), Variable.cut("bili", [0.8, 1.3, 3])
    texts = [stage.condition(codes) for codes in ([2, 3], [0, 1], [1, 2], [3], [0, 2], [3, 4])]
    assert texts == [
        "stage >= 3",
        "stage <= 2",
        "2 <= stage <= 3",
        "stage = 4",
        "stage in (1, 3)",
        "stage in (4, (missing))",
    ]
    assert [bili.condition(codes) for codes in ([2, 3], [0, 1], [1, 2])] == [
        "bili > 1.3",
        "bili <= 1.3",
        "0.8 < bili <= 3",
    ]
    assert Variable("colour", ("red", "green", "blue")).condition([0, 1]) == "colour in (red, green)"


@pytest.mark.parametrize("order", [np.sort, np.random.default_rng(0).permutation])
def test_a_few_ages_that_all_differ_are_a_variable(order):
    assert variable(order(np.linspace(31, 72, 22).astype(int))).cut_points


@pytest.mark.parametrize("ids", [np.delete(np.arange(1, 31), [0, 4, 9, 20]), np.arange(5000, 5200, 2)])
def test_row_numbers_stay_out_when_some_rows_are_gone(ids):
    with pytest.warns(bnlab.InputWarning, match="row number"):
        assert read_cases(pd.DataFrame({"id": ids, "x": ids % 2})).names == ["x"]


def test_nan_cannot_name_a_column():
    with pytest.raises(bnlab.InputError, match="nan for its name"):
        bnlab.fit(pd.DataFrame([[1, 2]], columns=["a", np.nan]), [])


@pytest.mark.parametrize(
    ("state", "condition"),
    [
        ("<=20", "x <= 20"),
        ("<= 14", "x <= 14"),
        (">50K", "x > 50K"),
        ("≥ -0.5", "x ≥ -0.5"),
        ("(14, 60]", "x in (14, 60]"),
        (pd.Interval(-np.inf, 2.5), "x in (-inf, 2.5]"),
        ("20-50", "x = 20-50"),
        ("<NA>", "x = <NA>"),
        ("<1>", "x = <1>"),
        ("(missing)", "x = (missing)"),
        ("(yes, once)", "x = (yes, once)"),
    ],
)
def test_a_state_that_is_a_comparison_reads_as_one(state, condition):
    assert Variable("x", (state, "other")).condition(0) == condition
