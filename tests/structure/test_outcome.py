"""The outcome's regression, on tables whose true risks are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnlab
from bnlab.data.cases import read_cases
from bnlab.regression import stepwise
from bnlab.structure.constraints import Constraints
from bnlab.structure.outcome.family import outcome_family


def cohort(n_rows=2000, seed=0):
    """The risk rises with dose, jumps at an age of 60, and smoking matters only for men. And the true risks."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "dose": rng.normal(size=n_rows),
            "age": rng.integers(20, 80, n_rows),
            "sex": rng.choice(["f", "m"], n_rows),
            "smokes": rng.random(n_rows) < 0.5,
            "ward": rng.choice(list("abc"), n_rows),
            "noise": rng.normal(size=n_rows),
        }
    )
    risk = expit(
        -2
        + table["dose"]
        + 2 * (table["age"] >= 60)
        + 2 * (table["smokes"] & (table["sex"] == "m"))
        + (table["ward"] == "b")
    )
    return table.assign(ill=rng.random(n_rows) < risk), risk


@pytest.fixture(scope="module")
def result():
    return bnlab.learn(cohort()[0], outcome="ill")


def parents_of(table, outcome):
    """The names of the outcome's parents, without the search for the other edges."""
    cases = read_cases(table)
    _, parents = outcome_family(cases, cases.index(outcome), Constraints.of(cases, outcome=outcome), None)
    return [cases.names[parent] for parent in parents]


def error(network, columns=slice(None)):
    fresh, risk = cohort(seed=1)
    return (network.predict_proba(fresh.loc[:, columns], "ill")[True] - risk).abs().mean()


def test_trends_thresholds_and_interactions_are_found(result):
    assert set(result.network.parents("ill")) >= {"dose", "age", "sex", "smokes", "ward"}
    assert any(abs(float(state.strip("(]<=> ").split(", ")[-1]) - 59) <= 2 for state in result.network.states["age"])
    assert error(result.network) < 0.06 < error(bnlab.learn(cohort()[0], outcome="ill", score="bic").network)


def test_a_column_of_noise_beside_real_causes_seldom_becomes_a_parent():
    assert sum("noise" in parents_of(cohort(1000, seed)[0], "ill") for seed in range(20)) <= 2


def test_describe_shows_the_cut_points_that_learn_chooses(result):
    states = bnlab.describe(cohort()[0], outcome="ill")["states"]
    assert {name: list(counts) for name, counts in states.items()} == result.network.states


@pytest.mark.parametrize("bins", [{"age": [30, 45], "dose": 3}, 3])
def test_a_users_bins_win(bins):
    table = cohort()[0]
    states, own = bnlab.learn(table, outcome="ill", bins=bins).network.states, bnlab.describe(table, bins)["states"]
    assert [states["age"], states["dose"]] == [list(own["age"]), list(own["dose"])]


def test_the_outcome_obeys_knowledge(learn):
    knowledge = {"required": [("noise", "ill")], "forbidden": [("dose", "ill")], "tiers": [["ill"], ["smokes"]]}
    table = cohort(600)[0][["dose", "age", "sex", "ward", "noise", "ill", "smokes"]]
    result = learn(table, outcome="ill", max_parents=2, **knowledge)
    assert result.network.parents("ill") == result.network_at(0).parents("ill") == ["age", "noise"]


def test_the_fitness_is_that_of_the_whole_network(result):
    assert result.edit().fitness == result.fitness == result.history["best"].iloc[-1]


def test_a_weight_counts_like_repeated_rows():
    table, weights = cohort(500)[0].drop(columns=["dose", "noise"]), np.arange(500) % 3
    weighted = bnlab.learn(table.assign(sample_count=weights), outcome="ill").network
    repeated = bnlab.learn(table.loc[table.index.repeat(weights)], outcome="ill").network
    pd.testing.assert_frame_equal(weighted.cpt("ill"), repeated.cpt("ill"), atol=1e-3)


def test_missing_values_cost_little():
    table = cohort()[0]
    assert (
        error(bnlab.learn(table.mask(np.random.default_rng(2).random(table.shape) < 0.15), outcome="ill").network)
        < 0.08
    )


def test_columns_of_noise_stay_out_even_when_they_are_mostly_missing():
    rng = np.random.default_rng(5)
    noise = pd.DataFrame(rng.normal(size=(400, 12))).mask(rng.random((400, 12)) < 0.6)
    assert len(bnlab.learn(noise.assign(y=rng.random(400) < 0.4), outcome="y").network.parents("y")) <= 1


def test_a_missing_value_as_a_state_can_be_what_matters():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.5
    table = pd.DataFrame(
        {"test": np.where(rng.random(600) < np.where(y, 0.1, 0.7), np.nan, rng.normal(size=600)), "y": y}
    )
    network = bnlab.learn(table, outcome="y", missing="state").network
    assert network.query("y", {"test": "(missing)"})[True] == pytest.approx(0.125, abs=0.05)


def test_a_sample_of_the_rows_keeps_the_rate_of_a_rare_outcome(monkeypatch):
    monkeypatch.setattr(stepwise, "MAX_REGRESSION_ROWS", 600)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(20_000, 3)))
    table["y"] = rng.random(20_000) < expit(-5 + table.sum(axis=1))
    network = bnlab.learn(table, outcome="y").network
    np.testing.assert_allclose(network.cpt("y")[True].iloc[[0, -1]], expit([-5, -2]), rtol=0.4)


@pytest.mark.parametrize("n_classes", [5, 60])
def test_an_outcome_has_any_number_of_classes(n_classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=3000)
    table = pd.DataFrame({"even": labels % 2, "noise": rng.integers(3, size=3000), "y": [f"c{k}" for k in labels]})
    network = bnlab.learn(table, outcome="y").network
    assert network.parents("y") == ["even"]
    assert network.query("y", {"even": 1})[[f"c{k}" for k in range(1, n_classes, 2)]].sum() > 0.97


def test_ordered_states_use_their_order():
    rng = np.random.default_rng(3)
    levels, names = rng.integers(9, size=200), list("qwertyuio")
    y, truth = rng.random(200) < expit(0.4 * (levels - 4)), expit(0.4 * (np.arange(9) - 4))

    def error(ordered):
        table = pd.DataFrame({"grade": pd.Categorical.from_codes(levels, names, ordered), "y": y})
        return abs(bnlab.learn(table, outcome="y", required=[("grade", "y")]).network.cpt("y")[True] - truth).mean()

    assert error(ordered=True) < min(0.05, error(ordered=False))


def test_many_parents_stay_within_the_limit_on_cells():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 14)))
    network = bnlab.learn(table.assign(y=rng.random(3000) < expit(table.sum(axis=1))), outcome="y").network
    assert len(network.parents("y")) >= 8
    assert network.cpt("y").size <= 200_000


def test_a_boy_in_second_class_is_likely_to_survive_without_bins():
    network = bnlab.learn(bnlab.datasets.titanic(), outcome="survived").network
    assert network.query("survived", {"sex": "male", "class": "2nd", "age": 4})["yes"] > 0.6
    assert network.n_cases == 1309


@pytest.mark.parametrize("table", [{"y": [0, 1, 1]}, {"x": [0, 1, 1], "y": [1, 1, 1]}, {"x": [0.5], "y": ["a"]}])
def test_a_table_with_nothing_to_learn_gives_no_edges(table):
    assert bnlab.learn(pd.DataFrame(table), outcome="y").network.edges == []
