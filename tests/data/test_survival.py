import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bnlab
from bnlab.data.cases import FOLLOW_UP, read_cases
from bnlab.data.survival import patient_numbers, resampled_weights, scoring_weights
from bnlab.errors import InputWarning

PATIENTS = pd.DataFrame(
    {"sex": list("fmfmf"), "years": [1, 2, 4, 5, 6], "died": [1, 0, 1, 0, 0]}, index=[9, 7, 5, 3, 1]
)


def survivors(table):
    return np.average(table["survived"] == "yes", weights=table["sample_weight"] * table.get("sample_count", 1))


def kaplan_meier(times, died, horizon):
    return stats.ecdf(stats.CensoredData.right_censored(times, ~np.asarray(died))).sf.evaluate(horizon)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans(), st.integers(1, 3)), min_size=1, max_size=30), st.data())
def test_the_weighted_share_of_survivors_is_the_kaplan_meier_estimate_with_ties_and_weights(rows, data):
    patients = pd.DataFrame(rows, columns=["years", "died", "sample_weight"])
    horizon = data.draw(st.integers(0, 2 * int(patients["years"].max()))) / 2
    repeated = patients.loc[patients.index.repeat(patients["sample_weight"])]
    expected = kaplan_meier(repeated["years"], repeated["died"], horizon)
    table = bnlab.survival_table(patients, "years", "died", horizon)
    assert survivors(table) == pytest.approx(expected, abs=1e-8)
    assert survivors(table.assign(sample_weight=scoring_weights(table), sample_count=1)) == pytest.approx(expected)


def cohort(n, seed=0):
    """Patients of whom the old both die sooner and are censored sooner."""
    rng = np.random.default_rng(seed)
    age, ulcer = rng.uniform(30, 85, n).round(), rng.random(n) < 0.4
    death = rng.exponential(20 * np.exp(-0.04 * (age - 55) - 0.8 * ulcer))
    lost = rng.exponential(12 * np.exp(-0.05 * (age - 55)))
    return pd.DataFrame({"age": age, "ulcer": ulcer, "years": np.minimum(death, lost), "died": death <= lost})


def test_a_censored_patient_has_two_rows_that_count_as_one():
    table = bnlab.survival_table(PATIENTS.drop(columns="sex"), "years", "died", 5)
    assert list(table) == ["survived", "sample_weight", *FOLLOW_UP]
    assert table.index.tolist() == [9, 7, 7, 5, 3, 1]
    assert table["survived"].tolist() == ["no", "no", "yes", "no", "yes", "yes"]
    assert table["sample_weight"].tolist() == pytest.approx([1, 1 / 3, 2 / 3, 1, 1, 1])
    assert patient_numbers(table.reset_index(drop=True)).tolist() == [0, 1, 1, 2, 3, 4]
    assert scoring_weights(table) == pytest.approx([1, 0, 0, 4 / 3, 4 / 3, 4 / 3])
    assert read_cases(table).names == ["survived"]


@pytest.mark.parametrize(
    ("patients", "horizon", "ages"),
    [(bnlab.datasets.melanoma(), 10, [(0, 35), (57, 99)]), (cohort(2000), 5, [(0, 45), (46, 65), (66, 99)])],
    ids=["melanoma", "censoring by age"],
)
def test_each_group_is_near_its_own_kaplan_meier_estimate(patients, horizon, ages):
    table = bnlab.survival_table(patients, "years", "died", horizon)
    for low, high in ages:
        for _, group in patients[patients["age"].between(low, high)].groupby("ulcer"):
            expected = kaplan_meier(group["years"], group["died"], horizon)
            assert survivors(table.loc[group.index]) == pytest.approx(expected, abs=0.06)


def test_a_samples_shares_are_those_of_its_own_patients_alone():
    patients = cohort(120).assign(age=lambda table: table["age"] // 20)
    counts = np.random.default_rng(0).multinomial(120, np.full(120, 1 / 120))
    weights = resampled_weights(bnlab.survival_table(patients, "years", "died", 5), counts)
    alone = bnlab.survival_table(patients.loc[patients.index.repeat(counts)], "years", "died", 5)
    expected = alone.groupby([alone.index, "survived"])["sample_weight"].sum()
    assert weights[weights > 0].tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_a_patient_censored_after_the_last_death_keeps_both_rows():
    table = bnlab.survival_table(PATIENTS, "years", "died", 6)
    assert (table.loc[3, "sample_weight"] > 0).tolist() == [True, True]


def test_cross_validation_on_survival_times_of_pure_noise_stays_at_chance():
    def auc(rng):
        death, lost = rng.exponential(12, 150), rng.uniform(0, 16, 150)
        patients = pd.DataFrame(rng.integers(4, size=(150, 8))).assign(t=np.minimum(death, lost), died=death <= lost)
        table = bnlab.survival_table(patients, "t", "died", 10)
        compared = bnlab.compare_classifiers(table, "survived", methods=["naive"], cv=3, n_jobs=1, progress=False)
        return compared.table.loc["naive", "auc"]

    assert np.mean([auc(np.random.default_rng(seed)) for seed in range(12)]) == pytest.approx(0.5, abs=0.05)


def test_in_an_ordinary_table_each_row_is_a_patient():
    table = PATIENTS.assign(sample_weight=[1, 2, 3, 4, 5])
    assert patient_numbers(table).tolist() == [0, 1, 2, 3, 4]
    assert scoring_weights(table).tolist() == [1, 2, 3, 4, 5]
    assert resampled_weights(table, np.array([2, 0, 1, 1, 0])).tolist() == [2, 0, 3, 4, 0]


def test_a_table_that_lost_a_part_of_its_follow_up_is_refused():
    with pytest.raises(bnlab.InputError, match="must stay"):
        patient_numbers(bnlab.survival_table(PATIENTS, "years", "died", 5).drop(columns=FOLLOW_UP[1]))


@pytest.mark.parametrize(
    ("name", "events", "death"),
    [
        ("status", [2, 1, 2, 1, 1], 2),
        ("status", [2.0, 1.0, 2.0, 0.0, 0.0], "2"),
        ("status", ["Dead", "alive", "dead", "alive", "lost"], "dead"),
        ("cause", pd.Categorical(["cancer", "none", "other", "none", "none"]), ["cancer", "other"]),
        ("survived", [0, 1, 0, 1, 1], 0),
        ("alive", [False, True, False, True, True], "false"),
        ("survival_status", [1, 0, 1, 0, 0], 1),
    ],
)
def test_any_coding_of_the_event_gives_the_same_table(name, events, death):
    table = bnlab.survival_table(PATIENTS.drop(columns="died").assign(**{name: events}), "years", name, 5, death=death)
    assert table.equals(bnlab.survival_table(PATIENTS, "years", "died", 5))


@pytest.mark.parametrize("name", ["survived", "isAlive", "Censored", "CNSR", "event_free", "not_dead"])
def test_an_event_whose_name_says_the_opposite_raises_a_question(name):
    with pytest.raises(bnlab.InputError, match="death=0 or death=1") as caught:
        bnlab.survival_table(PATIENTS.rename(columns={"died": name}), "years", name, 5)
    assert caught.value.question[1:] == ("death", (0, 1))


@pytest.mark.parametrize("ids", [range(1, 301), [f"P{i}" for i in range(300)]], ids=["numbers", "text"])
def test_an_identifier_stays_out(ids):
    table = bnlab.survival_table(cohort(300).assign(id=ids), "years", "died", 15)
    with pytest.warns(InputWarning, match="'id' is left out"):
        assert read_cases(table).names == ["age", "ulcer", "survived"]


def test_a_learned_network_and_a_classifier_give_the_kaplan_meier_estimate_with_no_further_argument():
    patients = bnlab.datasets.melanoma()
    table = bnlab.survival_table(patients, "years", "died", 10)
    expected = kaplan_meier(patients["years"], patients["died"], 10)
    classifier = bnlab.BNClassifier().fit(table.drop(columns="survived"), table["survived"])
    known = table[~table.index.duplicated(keep=False)]
    assert (known["survived"] == "yes").mean() < expected - 0.2
    for network in (bnlab.learn(table).network, classifier.network_):
        assert network.query("survived")["yes"] == pytest.approx(expected, abs=0.01)


def test_a_row_without_time_or_event_is_left_out_with_a_warning():
    patients = PATIENTS.assign(died=pd.array([True, False, None, False, False]), years=[None, 2, 4, 5, 6])
    with pytest.warns(InputWarning, match="2 of them"):
        assert bnlab.survival_table(patients, "years", "died", 5).index.tolist() == [7, 7, 3, 1]


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"died": [1, 2, 1, 2, 2]}, ("years", "died", 5), "'died' holds 1, 2.*Pass death=1 or death=2"),
        ({"died": ["yes"] * 5}, ("years", "died", 5), "'died' holds 'yes'"),
        ({"years": [1, -2, 4, 5, 6]}, ("years", "died", 5), "'years' holds -2 in row 7"),
        ({"years": [np.nan] * 5}, ("years", "died", 5), "No row has both"),
        ({"survived": 1}, ("years", "died", 5), "'survived' already"),
        ({}, ("years", "died", 7), "past the last follow-up, 6"),
        ({}, ("years", "died", "5"), "horizon must be a number"),
        ({}, ("sex", "died", 5), "'sex' must hold the time"),
        ({}, ("year", "died", 5), "Did you mean 'years'"),
        ({}, ("died", "died", 1), "two columns"),
    ],
)
def test_bad_input_is_refused_by_name(changes, arguments, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.survival_table(PATIENTS.assign(**changes), *arguments)
