import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import bnlab
from bnlab.data import shares
from bnlab.data.cases import read_cases
from bnlab.data.censoring import FOLLOW_UP
from bnlab.data.units import read_units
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
    assume((patients["years"] >= horizon).sum() >= 0.31 * expected * len(patients))  # else the horizon is refused
    table = bnlab.survival_table(patients, "years", "died", horizon)
    assert survivors(table) == pytest.approx(expected, abs=1e-8)
    assert shares.kaplan_meier(read_units(table), np.ones(len(table), bool))[0] == pytest.approx(expected)
    assert survivors(table.assign(sample_weight=read_units(table).scoring_weights, sample_count=1)) == pytest.approx(
        expected
    )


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
    assert read_units(table.reset_index(drop=True)).ids.tolist() == [0, 1, 1, 2, 3, 4]
    assert read_units(table).scoring_weights == pytest.approx([1, 0, 0, 4 / 3, 4 / 3, 4 / 3])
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
    cases = read_cases(bnlab.survival_table(patients, "years", "died", 5)).resampled(counts)
    alone = bnlab.survival_table(patients.loc[patients.index.repeat(counts)], "years", "died", 5)
    expected = alone.groupby([alone.index, "survived"])["sample_weight"].sum()
    assert cases.weights.tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def trial(kind, n, n_noise, seed):
    """Two arms, of which most patients are censored before 5 years, beside columns of noise."""
    rng = np.random.default_rng(seed)
    arm, lost = rng.random(n) < 0.5, rng.uniform(0, 7, n)
    if kind == "early deaths, then a cure":
        death = np.where(arm, np.where(rng.random(n) < 0.3, rng.exponential(0.3, n), 99), 5 * rng.weibull(2, n))
    elif kind == "crossing hazards":
        death = np.where(arm, 9 * rng.weibull(0.5, n), 4.8 * rng.weibull(3, n))
    else:
        death, lost = rng.exponential(np.where(arm, 3, 12)), rng.exponential(np.where(arm, 2.5, 15))
    noise = pd.DataFrame(rng.normal(size=(n, n_noise)))
    return noise.assign(arm=arm, years=np.minimum(death, lost), died=death <= lost)


def worst_arm(patients):
    """How far the share of survivors in an arm lies from that arm's Kaplan-Meier estimate."""
    table = bnlab.survival_table(patients, "years", "died", 5)
    arms = [arm for _, arm in patients.groupby("arm")]
    return max(abs(survivors(table.loc[arm.index]) - kaplan_meier(arm["years"], arm["died"], 5)) for arm in arms)


@pytest.mark.parametrize("kind", ["early deaths, then a cure", "crossing hazards"])
@pytest.mark.parametrize("n", [300, 2000])
def test_each_arm_keeps_its_kaplan_meier_estimate_where_hazards_are_not_proportional(kind, n):
    assert max(worst_arm(trial(kind, n, 5, seed)) for seed in range(3)) < 0.05


def test_fifty_columns_of_noise_do_not_wash_out_a_real_one():
    assert np.mean([worst_arm(trial("censoring by arm", 300, 50, seed)) for seed in range(5)]) < 0.04


def test_a_subsets_interval_has_greenwoods_width():
    patients = cohort(2000)
    table, own = bnlab.survival_table(patients, "years", "died", 5), patients[patients["ulcer"]]
    curve = stats.ecdf(stats.CensoredData.right_censored(own["years"], ~own["died"])).sf
    expected = [float(end.evaluate(5)) for end in (curve, *curve.confidence_interval())]
    assert shares.kaplan_meier(read_units(table), table["ulcer"]) == pytest.approx(expected, abs=0.002)


def test_a_subsets_interval_counts_a_group_of_copies_once():
    patients = cohort(150).assign(sample_group=range(150))
    tables = [bnlab.survival_table(pd.concat([patients] * times), "years", "died", 5) for times in (1, 4)]
    once, copied = [shares.kaplan_meier(read_units(table), table["ulcer"]) for table in tables]
    assert copied == pytest.approx(once)


def test_a_subset_has_no_estimate_if_none_of_it_was_followed_to_the_horizon():
    table = bnlab.survival_table(PATIENTS, "years", "died", 5)
    units = read_units(table)
    assert np.isnan(shares.kaplan_meier(units, table.index.isin([9, 7]))).all()
    assert shares.kaplan_meier(units, table.index.isin([9, 5])) == pytest.approx((0, 0, 0.66), abs=0.01)


def test_a_horizon_that_almost_nobody_reached_is_refused_with_one_that_would_do():
    rng = np.random.default_rng(0)
    death, lost = rng.exponential(8, 500), rng.uniform(0, 3, 500)
    patients = pd.DataFrame({"years": np.minimum(death, lost), "died": death <= lost})
    patients.loc[0] = [5.5, False]
    with pytest.raises(bnlab.InputError, match="Of 500 patients, only 1 reached") as caught:
        bnlab.survival_table(patients, "years", "died", 5)
    (advised,) = caught.value.message.arguments
    assert 10 <= (patients["years"] >= advised.value).sum() <= 15
    assert survivors(bnlab.survival_table(patients, "years", "died", advised.value)) == pytest.approx(0.7, abs=0.1)


def test_a_horizon_that_few_reached_because_the_others_died_is_taken():
    patients = pd.DataFrame({"years": np.arange(500) / 100, "died": True})
    assert survivors(bnlab.survival_table(patients, "years", "died", 4.975)) == pytest.approx(2 / 500)


@pytest.mark.parametrize("other", ["Died", "deceased", "Daed", "dead?"])
def test_a_value_that_reads_like_a_death_is_asked_about(other):
    patients = PATIENTS.assign(died=["Dead", "Alive", other, "Alive", "Alive"])
    with pytest.raises(bnlab.InputError, match="Does that mean a death") as caught:
        bnlab.survival_table(patients, "years", "died", 5, death="Dead")
    as_death, as_alive = caught.value.message.arguments
    assert survivors(bnlab.survival_table(patients, "years", "died", 5, death=as_death.value)) < 0.6
    table = bnlab.survival_table(patients, "years", "died", 5, death="Dead", alive=[*as_alive.value, "Alive"])
    assert survivors(table) == pytest.approx(0.8, abs=0.05)


def test_the_values_taken_as_alive_are_named():
    patients = PATIENTS.assign(died=["dead", "not dead", "dead", "lost", "lost"])
    with pytest.warns(InputWarning, match="last seen alive: 'lost', 'not dead'"):
        table = bnlab.survival_table(patients, "years", "died", 5, death="dead")
    assert table.attrs == {"death": ["dead"], "alive": ["lost", "not dead"]}


STORED = """id,sex,survived,sample_weight,follow_up_patient,follow_up_time,follow_up_status
1,f,no,1.0,0,1.0,died
2,m,no,0.21,1,2.0,censored: died
2,m,yes,0.79,1,2.0,censored: alive
3,f,no,1.0,2,4.0,died
4,m,yes,1.0,3,5.0,alive
"""


def test_a_stored_table_keeps_its_shares_and_counts_each_patient_once():
    with warnings.catch_warnings(action="error"):
        cases = read_cases(pd.read_csv(io.StringIO(STORED)))
    assert cases.weights.tolist() == pytest.approx([1, 0.21, 0.79, 1, 1])
    assert (cases.n_cases, cases.units.ids.tolist(), cases.evidence.min()) == (4, [0, 1, 1, 2, 3], 1)


def test_the_two_eyes_of_a_patient_are_one_unit():
    table = bnlab.survival_table(cohort(200).assign(patient=np.arange(200) // 2), "years", "died", 5)
    units = read_units(table)
    assert (units.n_cases, units.ids.tolist()) == (100, table["patient"].tolist())
    assert read_units(units.written_into(table)).weights == pytest.approx(units.weights)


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


def test_a_table_that_lost_a_part_of_its_follow_up_is_refused():
    with pytest.raises(bnlab.InputError, match="must stay"):
        read_units(bnlab.survival_table(PATIENTS, "years", "died", 5).drop(columns=FOLLOW_UP[1]))


@pytest.mark.filterwarnings("ignore:.*last seen alive")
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
    assert survivors(table) == pytest.approx(expected, abs=0.01)
    assert classifier.network_.query("survived")["yes"] == pytest.approx(expected, abs=0.01)
    assert bnlab.learn(table).network.query("survived")["yes"] == pytest.approx(expected, abs=0.01)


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


@pytest.mark.parametrize("change", ["renamed", "recoded"])
def test_the_answer_under_another_name_is_no_predictor_of_the_shares(change):
    rng = np.random.default_rng(0)
    death, lost = rng.exponential(size=(2, 300))
    patients = pd.DataFrame({"arm": np.arange(300) % 2, "years": np.minimum(death, lost), "died": death < lost})
    table = bnlab.survival_table(patients, "years", "died", horizon=1)
    if change == "renamed":
        changed = table.rename(columns={"survived": "alive at a year"})
    else:
        changed = table.assign(dead=table["survived"] == "no")
    units = read_units(changed)
    assert units.resampled(units.sizes).weights == pytest.approx(table["sample_weight"].to_numpy())


def mostly_censored(seed, effect=0.0):
    """Three in four patients are censored before the horizon. Only column 0 can have an effect."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(1000, 6)))
    death, lost = rng.exponential(1.5 * np.exp(effect * X[0])), rng.exponential(0.4, 1000)
    return bnlab.survival_table(X.assign(years=np.minimum(death, lost), died=death < lost), "years", "died", 1)


def test_the_shares_of_censored_patients_are_no_evidence():
    tables = [mostly_censored(seed) for seed in range(15)]
    assert sum(bnlab.ci_test(table, "survived", k).p_value < 0.05 for table in tables for k in range(6)) <= 9  # of 90
    assert sum(bool(bnlab.learn(table, outcome="survived").network.parents("survived")) for table in tables) <= 1
    models = [bnlab.BNClassifier().fit(table.drop(columns="survived"), table["survived"]) for table in tables]
    assert sum(bool(model.predictors_) for model in models) <= 2


def test_an_effect_is_still_found_where_most_patients_are_censored():
    table = mostly_censored(0, effect=0.6)
    assert bnlab.ci_test(table, "survived", 0).p_value < 0.01
    assert bnlab.learn(table, outcome="survived").network.parents("survived") == [0]
    assert 0 in bnlab.BNClassifier().fit(table.drop(columns="survived"), table["survived"]).predictors_


def test_censoring_takes_no_evidence_from_other_columns():
    table = mostly_censored(0)
    one_row_each = table.loc[~table.index.duplicated(), [1, 2]]
    assert bnlab.ci_test(table, 1, 2).statistic == pytest.approx(bnlab.ci_test(one_row_each, 1, 2).statistic, rel=0.05)


def test_an_arm_that_the_times_of_death_show_stays_in_the_network_among_many_columns_of_noise():
    kept = []
    for seed in range(100, 110):
        rng = np.random.default_rng(seed)
        arm, lost, first = np.arange(300) % 2, rng.uniform(0, 7, 300), rng.exponential(size=300)
        death = np.where(arm, np.where(rng.random(300) < 0.3, 0.3 * first, np.inf), 5 * first**0.5)
        patients = pd.DataFrame(rng.normal(size=(300, 50))).assign(arm=arm, years=np.minimum(death, lost))
        table = bnlab.survival_table(patients.assign(died=death <= lost), "years", "died", 5)
        kept.append("arm" in bnlab.learn(table, outcome="survived", generations=1).network.parents("survived"))
    assert sum(kept) >= 9
