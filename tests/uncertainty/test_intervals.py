import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlab
from bnlab.uncertainty import replicates


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_the_interval_of_a_share_is_the_binomials_also_in_a_table_of_counts(level):
    counted = pd.DataFrame({"coin": ["heads", "tails"], "sample_count": [120, 280]})
    for table in (counted, pd.DataFrame({"coin": np.repeat(counted["coin"], counted["sample_count"])})):
        answer = bnlab.bootstrap(table, 400, edges=[], prior=0).query("coin", level=level)
        expected = np.array(stats.binom.interval(level, 400, 0.3)) / 400
        assert answer.loc["heads"].tolist() == pytest.approx([0.3, *expected], abs=0.008)


def test_the_probability_is_that_of_the_whole_tables_network():
    table, evidence = bnlab.datasets.titanic().dropna(), {"age": 4, "class": ["2nd", "3rd"]}
    answer = bnlab.bootstrap(table, 5, outcome="survived").query("survived", evidence, do={"sex": "male"})
    expected = bnlab.learn(table, outcome="survived").network.query("survived", evidence, do={"sex": "male"})
    assert answer["probability"].to_dict() == expected.to_dict()
    assert (answer["low"] <= answer["probability"]).all()
    assert (answer["high"] - answer["low"] > 0.01).all()


def test_a_given_result_keeps_its_cut_points_reversible_edges_and_regression():
    table = bnlab.datasets.titanic().drop(columns="sex").dropna()
    learned = bnlab.learn(table, outcome="survived")
    result = bnlab.bootstrap(table, 3, edges=learned)
    assert result.network == learned.network
    assert set(result.network.reversible) == set(learned.network.reversible) != set()
    assert set(result.table["strength"]) == {1}


def test_the_interval_of_a_survival_is_greenwoods():
    """A replicate must make the shares of its censored patients again. With fixed shares the interval is too short."""
    rng = np.random.default_rng(0)
    death, end = rng.exponential(6, 300), rng.exponential(4, 300)
    patients = pd.DataFrame({"years": np.minimum(death, end), "died": death < end}).sort_values("years")
    at_risk, died = np.arange(300, 0, -1), (patients["died"] & (patients["years"] <= 5)).to_numpy()
    at_risk = at_risk[died]
    error = np.prod(1 - 1 / at_risk) * np.sqrt((1 / at_risk / (at_risk - 1)).sum())
    table = bnlab.survival_table(patients, "years", "died", horizon=5)
    _, low, high = bnlab.bootstrap(table, 150, edges=[]).query("survived").loc["yes"]
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.2)


def test_the_interval_of_a_weighted_share_is_the_sandwich_estimators():
    rng = np.random.default_rng(0)
    ill, weights = rng.random(1000) < 0.4, rng.lognormal(0, 1, 1000)
    share = np.average(ill, weights=weights)
    error = np.sqrt((weights**2 * (ill - share) ** 2).sum()) / weights.sum()
    table = pd.DataFrame({"ill": ill, "sample_weight": weights})
    answer = bnlab.bootstrap(table, 300, edges=[]).query("ill").loc[True]
    assert answer.tolist() == pytest.approx([share, share - 1.96 * error, share + 1.96 * error], abs=0.012)


def test_the_interval_of_a_mean_is_that_of_the_independent_people():
    rng = np.random.default_rng(0)
    people = np.repeat(range(100), 6)
    table = pd.DataFrame({"pulse": rng.normal(70, 10, 100)[people] + rng.normal(0, 5, 600), "sample_group": people})
    means = table.groupby("sample_group")["pulse"].mean()
    answer = bnlab.bootstrap(table, 300, edges=[]).mean("pulse")
    expected = means.mean() + 1.96 * means.sem() * np.array([0, -1, 1])
    assert answer.to_dict() == pytest.approx(dict(zip(["mean", "low", "high"], expected, strict=True)), abs=0.4)


def test_few_replicates_give_their_intervals_a_true_label(confounded):
    answer = bnlab.bootstrap(confounded, 9, edges=[]).query("old")
    assert "with 80% intervals" in answer.plot().layout.xaxis.title.text
    assert "95% needs 39 replicates" in answer.attrs["note"]
    assert not bnlab.bootstrap(confounded, 39, edges=[]).query("old").attrs["note"]


def test_what_the_user_gave_has_no_interval():
    result = bnlab.bootstrap(pd.DataFrame({"stage": [1, 2, 3] * 30}), 5, edges=[])
    assert result.query("stage", {"stage": 2}).to_numpy().tolist() == [[0, 0, 0], [1, 1, 1], [0, 0, 0]]
    answer = result.query("stage", {"stage": [2, 3]})
    assert (answer["high"] > answer["low"]).tolist() == [False, True, True]


def test_a_replicate_that_rules_out_the_evidence_is_left_out():
    table = pd.DataFrame({"a": [0] * 19 + [1], "b": [0, 1] * 10})
    answer = bnlab.bootstrap(table, 20, edges=[("a", "b")], prior=0).query("b", {"a": 1})
    assert answer.loc[1].tolist() == pytest.approx([1, 0.81, 1], abs=0.01)


def test_a_state_that_the_table_never_shows_may_be_impossible_or_as_common_as_the_rule_of_three_says():
    table = pd.DataFrame({"crash": pd.Categorical(["no"] * 1000, ["no", "yes"])})
    _, low, high = bnlab.bootstrap(table, 20).query("crash").loc["yes"]
    assert low == 0
    assert 3 / 1000 < high < 6 / 1000


def test_networks_that_are_not_kept_give_the_same_answers_as_does_a_pickled_result(monkeypatch, confounded):
    result = bnlab.bootstrap(confounded, 5)
    twin, answer = pickle.loads(pickle.dumps(result)), result.query(["old", "died"])
    monkeypatch.setattr(replicates, "KEPT_CELLS", 0)
    assert twin.query(["old", "died"]).equals(answer)


def test_the_bars_have_the_intervals_as_whiskers_and_names_stay_text(confounded):
    answer = bnlab.bootstrap(confounded.rename(columns={"old": "<b>"}), 39, edges=[]).query("<b>")
    figure = answer.plot()
    bars = figure.data[0]
    assert np.add(bars.x, bars.error_x.array) == pytest.approx(answer["high"].to_numpy(), abs=2e-4)
    assert np.subtract(bars.x, bars.error_x.arrayminus) == pytest.approx(answer["low"].to_numpy(), abs=2e-4)
    assert figure.layout.xaxis.title.text == "P(&lt;b&gt;), with 95% intervals"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: bnlab.bootstrap(table, 2, edges=[], max_parents=2), "max_parents would do nothing"),
        (lambda table: bnlab.bootstrap(table, 2, edges=[("died", "old")], outcome="died"), "is the outcome"),
        (lambda table: bnlab.bootstrap(table, 2, edges=[]).query("old", level=95), "level"),
        (lambda table: bnlab.bootstrap(table, 2, edges=[]).effect("old", "old"), "must differ"),
        (lambda table: bnlab.bootstrap(table, 2, edges=[]).effect("olde", "died"), "Did you mean 'old'"),
    ],
)
def test_bad_arguments_are_named(confounded, call, message):
    with pytest.raises(bnlab.InputError, match=message):
        call(confounded)


def test_intervals_cover_where_few_cases_make_the_prior_shrink_a_strong_effect():
    rng, n_covered = np.random.default_rng(0), 0
    truth = 1 + 1 / np.sqrt(np.pi)  # given that it was treated, z has the mean 1 / √π
    for _ in range(40):
        z, luck, error = rng.normal(size=(3, 80))
        table = pd.DataFrame({"z": z, "treated": z + luck > 0})
        table["y"] = table["treated"] + z + error
        result = bnlab.bootstrap(table, 39, edges=[("z", "treated"), ("z", "y"), ("treated", "y")])
        n_covered += result.mean("y", {"treated": True})["high"] > truth
    assert n_covered >= 36
