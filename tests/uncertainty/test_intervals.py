import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlab
from bnlab.uncertainty import replicates


@pytest.fixture(scope="module")
def confounded():
    """Age makes both the treatment and death likelier. The treatment itself does nothing, and neither does the coin."""
    rng = np.random.default_rng(0)
    old = rng.random(1500) < 0.5
    treated, died = rng.random((2, 1500)) < np.where(old, 0.7, 0.2)
    return pd.DataFrame({"old": old, "treated": treated, "died": died, "coin": rng.random(1500) < 0.5})


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_the_interval_of_a_share_is_the_binomials_also_in_a_table_of_counts(level):
    counted = pd.DataFrame({"coin": ["heads", "tails"], "sample_weight": [120, 280]})
    for table in (counted, pd.DataFrame({"coin": np.repeat(counted["coin"], counted["sample_weight"])})):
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


def test_an_effect_on_a_given_structure_is_the_adjusted_difference(confounded):
    edges = [("old", "treated"), ("old", "died"), ("treated", "died")]
    effect = bnlab.bootstrap(confounded, 60, edges=edges, prior=0).effect("treated", "died")
    risks = confounded.groupby(["treated", "old"])["died"].mean()
    adjusted = (risks[True] - risks[False]) @ confounded["old"].value_counts(normalize=True)
    assert list(effect) == ["state", "target_state", "difference", "low", "high"]
    assert effect[["state", "target_state"]].to_numpy().tolist() == [[True, False], [True, True]]
    assert effect["difference"].tolist() == pytest.approx([-adjusted, adjusted])
    assert -0.1 < effect["low"][1] < 0 < effect["high"][1] < 0.1
    assert "given arrows are causes" in " ".join(repr(effect).split())


@pytest.mark.parametrize("cells", [200_000, 8])
def test_the_outcomes_model_keeps_a_cause_that_selection_dropped(monkeypatch, confounded, cells):
    monkeypatch.setattr(replicates, "MAX_OUTCOME_CELLS", cells)
    result = bnlab.bootstrap(confounded, 40, outcome="died", tiers=[["old"], ["treated"]])
    effect = result.effect("treated", "died")
    assert "treated" not in result.network.parents("died")
    assert effect.attrs["path"] < 0.9
    assert effect["difference"][1] != 0
    assert -0.1 < effect["low"][1] < -0.01 < 0.01 < effect["high"][1] < 0.1


def test_no_path_is_not_shown_as_a_certain_zero(confounded):
    effect = bnlab.bootstrap(confounded, 5, outcome="died", forbidden=[("coin", "died")], max_parents=0).effect(
        "coin", "died"
    )
    assert effect[["low", "high"]].isna().all(axis=None)
    assert "path in 0% of 5 replicates" in effect._repr_html_()
    assert "no path was found" in effect.plot()._repr_mimebundle_()["image/svg+xml"]


def test_an_effect_says_when_it_rests_on_a_reversible_edge(confounded):
    result = bnlab.bootstrap(confounded[["old", "died"]], 5, "hill_climb")
    assert (
        "in 100% it needs an edge that could point either way" in result.effect(*result.network.edges[0]).attrs["note"]
    )


def test_a_given_result_keeps_its_cut_points_reversible_edges_and_regression():
    table = bnlab.datasets.titanic().drop(columns="sex").dropna()
    learned = bnlab.learn(table, outcome="survived")
    result = bnlab.bootstrap(table, 3, edges=learned)
    assert result.network == learned.network
    assert set(result.network.reversible) == set(learned.network.reversible) != set()
    assert set(result.table["strength"]) == {1}


def test_a_survival_table_is_drawn_by_patient_and_shared_out_again():
    patients = pd.DataFrame({"years": [1, 2, 4, 6] * 10, "died": [1, 0, 1, 0] * 10})
    table = bnlab.survival_table(patients, "years", "died", horizon=5)
    draws = bnlab.bootstrap(table, 1, edges=[])._replicates
    assert [draws.cases(k).weights.sum() for k in range(5)] == pytest.approx([40] * 5)
    shares = {round(weight % 1, 6) for k in range(5) for weight in draws.cases(k).weights}
    assert shares - {0, 0.5, 1}  # the whole table shares each censored patient half and half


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
    answer = bnlab.bootstrap(confounded.rename(columns={"old": "<b>"}), 20, edges=[]).query("<b>")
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
