"""Only independent cases count as evidence: weights, counts, groups, copies and identifiers."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.data.cases import read_cases
from bnlab.data.units import RESERVED, read_units, with_roles

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.InputWarning")


def edges(table, **options):
    return {frozenset(edge) for edge in bnlab.learn(table, progress=False, n_jobs=1, **options).edges}


def is_untouched(table):
    """Whether every column is a variable and every row a case, with no word about it."""
    with warnings.catch_warnings(action="error"):
        cases = read_cases(table)
    return cases.names == list(table) and cases.n_cases == len(table)


@pytest.fixture(scope="module")
def asia():
    return bnlab.datasets.network("asia").sample(5000, seed=0)


@pytest.mark.parametrize("total", [1, 1.39, 1.41, 100, 1e7, 1e300, 1e-300])
def test_the_scale_of_weights_changes_nothing(asia, total):
    weights = np.random.default_rng(0).uniform(0.5, 2, 5000)
    cases = read_cases(asia.assign(sample_weight=total * (weights / weights.sum())))
    kish = weights.sum() ** 2 / (weights**2).sum()
    assert cases.n_cases == pytest.approx(kish)
    np.testing.assert_allclose(cases.weights, kish * weights / weights.sum())


@pytest.mark.parametrize("weight", [0.02, 2000])
def test_equal_weights_give_the_network_of_no_weights(asia, weight):
    assert edges(asia.assign(sample_weight=weight)) == edges(asia)


def test_whole_survey_weights_add_no_cases_though_one_of_them_is_1(asia):
    weights = np.append(1, np.random.default_rng(0).integers(500, 4000, 4999))
    with pytest.warns(bnlab.InputWarning, match="give the column as sample_count"):
        assert 4000 < bnlab.fit(asia.assign(sample_weight=weights), []).n_cases < 5000


@pytest.mark.parametrize("columns", [["smoke", "bronc"], slice(None)], ids=["a full grid", "mostly ones"])
def test_whole_weights_on_a_table_of_counts_are_counts(asia, columns):
    counts = asia[:500][columns].astype(str).value_counts().rename("sample_weight").reset_index()
    with warnings.catch_warnings(action="error"):
        assert read_cases(counts).n_cases == 500
    assert bnlab.describe(counts).loc["sample_weight", "read_as"] == "counts"


def test_whole_weights_beside_a_measurement_are_no_counts():
    assert read_units(pd.DataFrame({"x": np.arange(30) / 7, "sample_weight": [1] * 29 + [50]})).n_cases < 30


def test_a_table_of_counts_equals_its_rows(asia):
    counts = asia.value_counts().rename("sample_count").reset_index()
    by_rows, by_counts = (bnlab.learn(table, score="bic", progress=False) for table in (asia, counts))
    assert (by_counts.score, by_counts.network.n_cases) == (pytest.approx(by_rows.score), 5000)
    assert read_units(counts.assign(sample_count=counts["sample_count"] * 10**9)).n_cases == 5 * 10**12


def test_counts_with_weights_and_groups_equal_their_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(3, size=90), "sample_weight": rng.uniform(1, 3, 90)})
    table["sample_group"], counts = np.where(np.arange(90) < 70, np.arange(90) // 2, np.nan), rng.integers(1, 5, 90)
    short, long = read_cases(table.assign(sample_count=counts)), read_cases(table.loc[table.index.repeat(counts)])
    assert short.n_cases == pytest.approx(long.n_cases)
    assert short.count([0], short.observed(0)) == pytest.approx(long.count([0], long.observed(0)))


def test_a_vanishing_weight_among_usual_ones_counts_for_nothing(asia):
    table = asia[:500].mask(np.eye(500, 8, dtype=bool)).assign(sample_weight=[1e-310] * 8 + [1] * 492)
    assert edges(table, method="hill_climb") == edges(asia[8:500], method="hill_climb")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sample_count": [1, "two"]}, "'sample_count' holds 'two' in row 1"),
        ({"sample_count": [1e307, 1e308]}, "no number of cases"),
        ({"sample_count": [0, 1], "sample_weight": [1, 0]}, "holds no cases"),
    ],
)
def test_bad_counts_are_refused(columns, message):
    with pytest.raises(bnlab.InputError, match=message):
        read_units(pd.DataFrame({"x": [1, 2], **columns}))


def visits(n_people=100, n_visits=6, seed=0):
    """People of pure noise, each with the same row at every visit."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.choice(["no", "yes"], (n_people, 3)), columns=["male", "smoker", "ill"])
    people = people.assign(
        id=np.arange(n_people) + 1, age=rng.integers(20, 80, n_people), bmi=rng.normal(size=n_people)
    )
    return people.merge(pd.DataFrame({"visit": range(n_visits)}), how="cross")


def test_people_of_noise_give_no_edges_however_often_they_come():
    table = visits()
    with pytest.warns(bnlab.InputWarning, match="'id' is read as the group.*Categorical.*sample_group"):
        network = bnlab.learn(table, progress=False).network
    assert (list(network.edges), network.n_cases) == ([], 100)
    assert len(edges(table.drop(columns="id").assign(sample_count=1))) > 3


def test_groups_scale_evidence_and_never_estimates():
    table = visits()[lambda table: (table["ill"] == "yes") | (table["visit"] < 2)]
    cases, sizes = read_cases(table), table["id"].value_counts()
    assert cases.observed(cases.index("ill")).sum() == pytest.approx(sizes.sum() ** 2 / (sizes**2).sum())
    fitted = bnlab.fit(table, [], prior=0).query("ill")["yes"]
    assert fitted == pytest.approx((table["ill"] == "yes").mean())


@pytest.mark.parametrize("rho", [0, 0.3, 0.8])
def test_a_variables_evidence_is_one_over_its_design_effect(rho):
    rng = np.random.default_rng(0)
    own, fresh = rng.integers(2, size=2000).repeat(6), rng.integers(2, size=12000)
    table = pd.DataFrame({"x": np.where(rng.random(12000) < rho**0.5, own, fresh), "id": np.arange(12000) // 6})
    assert 1 / read_cases(table).evidence[0] == pytest.approx(1 + 5 * rho, rel=0.07)


def test_growth_does_not_hide_that_a_persons_visits_are_alike():
    table, rng = visits(300), np.random.default_rng(1)
    table["height"] = 2 * table["visit"] + rng.normal(size=300).repeat(6) + rng.normal(size=1800) / 2
    cases = read_cases(table, {"height": 20})
    assert 1 / cases.evidence[cases.index("height")] == pytest.approx(1 + 5 * 0.8, rel=0.15)


def test_an_effect_within_people_is_found():
    table, rng = visits(), np.random.default_rng(1)
    table["drug"] = rng.random(600) < 0.5
    table["pain"] = rng.random(600) < rng.uniform(0.4, 0.9, 100).repeat(6) - 0.3 * table["drug"]
    assert edges(table) == {frozenset(("drug", "pain"))}


def test_under_20_groups_get_a_warning():
    with pytest.warns(bnlab.InputWarning, match="only 12 groups"):
        assert read_cases(with_roles(visits(12), group="id")).n_cases == 12


@pytest.mark.parametrize(
    ("name", "label"),
    [("Subject", int), ("patient_no", "P{:03}".format), ("PID", float), ("mouse", int), ("Versuchsperson", int)],
)
def test_a_column_that_identifies_people_becomes_the_group(name, label):
    table = visits().assign(id=lambda table: table["id"].map(label)).rename(columns={"id": name})
    summary = bnlab.describe(table.sample(frac=1, random_state=0))
    assert (summary.attrs["group"], summary.attrs["n_cases"], summary.loc[name, "read_as"]) == (name, 100, "groups")
    assert "600 rows" in summary.attrs["why"]
    assert "100 groups" in summary.attrs["why"]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Teilnehmer", lambda number: f"{number % 3:02}-{number:03}"),
        ("token", lambda number: f"{number * 2_654_435_761:x}"),
        ("nhs_number", lambda number: 10_000 + number * 7_919 % 9_973),
        ("customer", lambda number: 10_000 + number * 7_919 % 9_973),
        ("patient_name", lambda number: f"Mx {chr(0x100 + number)}"),
        ("student", lambda number: f"Mx {chr(0x100 + number)}"),
    ],
    ids=["site and number", "hash", "number with gaps", "customer", "name", "student"],
)
def test_any_label_that_comes_with_a_persons_traits_becomes_the_group(name, label):
    table = visits().assign(id=lambda table: table["id"].map(label)).rename(columns={"id": name})
    units = read_units(table)
    assert (units.group_column, units.n_cases) == (name, 100)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m", "%d-%b-%y", "%YM%m"])
def test_dates_in_text_are_no_group(form):
    months = pd.date_range("2001-01-01", periods=101, freq="MS").strftime(form)
    table = visits().assign(id=lambda table: months[table["id"]]).rename(columns={"id": "when"})
    assert read_units(table).groups is None


def test_a_persons_name_goes_with_the_persons_number():
    table = visits().assign(name=lambda table: "Mx " + table["id"].map(lambda number: chr(0x100 + number)))
    assert list(bnlab.describe(table).attrs["left_out"]) == ["name"]


def test_an_identifier_can_be_kept_as_a_variable():
    table = visits()
    for cases in (read_cases(table.astype({"id": "category"})), read_cases(table, {"id": 2})):
        assert ("id" in cases.names, cases.units.groups) == (True, None)


def test_the_group_outlasts_its_column():
    table = read_units(visits()).written_into(visits())
    assert read_cases(table.filter(["ill", "smoker", *RESERVED])).n_cases == 100
    assert read_cases(table[table["visit"] < 3][:30]).n_cases == 10


def test_a_sample_takes_whole_groups_and_single_cases_of_a_count():
    times = np.random.default_rng(0).integers(3, size=100)
    assert read_units(visits()).resampled(times).weights.tolist() == times.repeat(6).tolist()
    counted = read_units(pd.DataFrame({"x": ["a", "b"], "sample_count": [300, 100]}))
    assert (counted.sizes.tolist(), counted.resampled(np.array([290, 7])).n_cases) == ([300, 100], 297)


def measurements():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(50, 10, (150, 5)).round(1)).assign(y=rng.choice(["no", "yes"], 150))


def test_copied_rows_count_once():
    table = measurements()
    copied = pd.concat([table] * 4).sample(frac=1, random_state=0).assign(row=range(600))
    with pytest.warns(bnlab.InputWarning, match="450 of the 600 rows are copies.*sample_count"):
        assert bnlab.fit(copied, [(0, "y")]) == bnlab.fit(table, [(0, "y")])
    assert edges(copied) == edges(table) == set()
    assert read_cases(copied.assign(sample_count=1)).n_cases == 600
    assert read_cases(read_units(copied).written_into(copied)[["y", "sample_count"]]).n_cases == 150


def ordinary_tables():
    rng = np.random.default_rng(0)
    age, school, place = rng.integers(18, 80, 20_000), rng.integers(0, 21, 20_000), rng.integers(60, size=20_000)
    ill = rng.random(20_000) < 0.3
    ages = pd.DataFrame({"age": age, "age group": age // 10, "retired": age > 64, "ill": ill})
    places = pd.DataFrame(rng.normal(size=(60, 3))[place], columns=["sun", "rain", "height"]).assign(ill=ill)
    kinds = pd.DataFrame({"kind": rng.integers(4, size=60)[place], "acute": (rng.random(60) < 0.5)[place], "ill": ill})
    subjects = [f"{first}{second}ology" for first in "bcdfg" for second in "aeiou"]
    return {
        "ALARM": bnlab.datasets.network("alarm").sample(3000),
        "ALARM as codes": bnlab.datasets.network("alarm").sample(300).apply(lambda column: column.cat.codes),
        "age beside age group": ages,
        "sorted by age": ages[:600].sort_values("age"),
        "the same under other names": ages[:600].sort_values("age").set_axis(list("abcd"), axis=1),
        "numbers that follow from others": pd.DataFrame({"age": age, "school": school, "work": age - school - 6}),
        "scales": pd.DataFrame(rng.integers(1, 6, (5000, 4))),
        "numbers of a few places": places,
        "a code of a diagnosis": kinds.assign(diagnosis_id=place).sort_values("diagnosis_id"),
        "subjects at school": pd.DataFrame({"subject": rng.choice(subjects, 500), "mark": rng.integers(5, size=500)}),
        "a time series": pd.DataFrame({"year": range(1950, 2020), "sales": rng.normal(size=70)}),
        "ranks": pd.DataFrame({name: rng.permutation(80) + 1 for name in ("wealth", "crime")}),
        "sorted prices": pd.DataFrame({"price": np.unique(rng.lognormal(13, 0.5, 200).astype(int))}),
        "numbers of employees": pd.DataFrame({"employee_number": rng.integers(1, 90, 300), "ill": ill[:300]}),
        "sorted incomes": pd.DataFrame({"income": np.sort(rng.choice(range(20_000, 90_000), 300, replace=False))}),
        "a grid of temperatures": pd.DataFrame({"temperature": range(10, 70), "yield": rng.normal(size=60)}),
        "sorted by treatment": pd.DataFrame({"treatment_id": np.arange(500) // 20, "ill": ill[:500]}),
        "sales of a few products": places[:5000][["sun", "rain"]].assign(sold=rng.integers(30, size=5000)),
        "the number of a visit": pd.DataFrame({"obs": np.tile(np.arange(25), 10), "ill": ill[:250]}),
    }


def test_an_ordinary_table_loses_no_variable_and_no_case():
    assert [name for name, table in ordinary_tables().items() if not is_untouched(table)] == []


@pytest.mark.parametrize(
    ("name", "shuffled"), [("patient_id", True), ("rownames", True), ("record_no", True), ("Akte", False)]
)
def test_a_numeric_identifier_with_gaps_is_left_out(name, shuffled):
    rng = np.random.default_rng(0)
    ids = rng.choice(np.arange(10_000, 90_000), 300, replace=False)
    table = pd.DataFrame({name: ids if shuffled else np.sort(ids), "ill": rng.random(300) < 0.5})
    with pytest.warns(bnlab.InputWarning, match=f"'{name}' is left out.*Categorical"):
        cases = read_cases(table)
    assert (cases.names, cases.n_cases) == (["ill"], 300)


@pytest.mark.parametrize(
    ("roles", "message"),
    [({"group": "ID"}, "Did you mean 'id'"), ({"group": "id", "count": "id"}, "both"), ({"weight": "age"}, "already")],
)
def test_a_column_that_cannot_take_a_role_is_refused(roles, message):
    with pytest.raises(bnlab.InputError, match=message):
        with_roles(visits().assign(sample_weight=1), **roles)
