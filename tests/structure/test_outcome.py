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
    # With few variables left one more has no price, so its evidence alone decides. That lets in about 7%.
    assert np.mean(["noise" in parents_of(cohort(1000, seed)[0], "ill") for seed in range(40)]) <= 0.15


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


def test_a_table_of_counts_equals_its_rows():
    table, weights = cohort(500)[0].drop(columns=["dose", "noise"]), np.arange(500) % 3
    weighted = bnlab.learn(table.assign(sample_count=weights), outcome="ill").network
    repeated = bnlab.learn(table.loc[table.index.repeat(weights)], outcome="ill").network
    pd.testing.assert_frame_equal(weighted.cpt("ill"), repeated.cpt("ill"), atol=1e-9)


def test_a_long_table_of_counts_gives_the_parents_that_its_rows_give():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame((rng.random((200_000, 18)) < 0.25).astype(np.int8))
    rows["y"] = rng.random(len(rows)) < expit(rows[0] + rows[1] - rows[2] - 0.5)
    counts = rows.value_counts().rename("sample_count").reset_index()
    assert len(counts) > 2 * stepwise.MAX_REGRESSION_ROWS
    assert parents_of(counts, "y") == parents_of(rows, "y") == [0, 1, 2]


def test_on_a_long_table_each_state_has_its_own_rate_though_the_terms_come_from_a_sample(monkeypatch):
    monkeypatch.setattr(stepwise, "MAX_REGRESSION_ROWS", 500)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(6, size=(60_000, 5)))
    table["y"] = rng.random(len(table)) < expit(0.5 * (table.sum(axis=1) - 12.5) + 0.25 * (table[0] == 2))
    network = bnlab.learn(table, outcome="y").network
    rates = [network.query("y", {0: state})[True] for state in range(6)]
    np.testing.assert_allclose(rates, table.groupby(0)["y"].mean(), atol=0.015)


def test_the_scale_of_weights_changes_nothing():
    table, weights = cohort(600)[0], np.random.default_rng(0).lognormal(size=600)
    small, large = (family_cpt(table.assign(sample_weight=scale * weights), "ill") for scale in (0.001, 1000))
    pd.testing.assert_frame_equal(small, large, atol=1e-9)


def visits(seed):
    """100 people with 6 visits each. Eight columns of noise belong to a person, and `drug` to a visit."""
    rng, people = np.random.default_rng(seed), np.arange(600) // 6
    table = pd.DataFrame(rng.normal(size=(100, 8))[people]).assign(sample_group=people, drug=rng.random(600) < 0.5)
    return table, 2 * rng.normal(size=100)[people] + rng.logistic(size=600)


def test_repeated_noise_gives_no_parents():
    found = [parents_of(table.assign(y=risk > 0), "y") for table, risk in map(visits, range(20))]
    assert found.count([]) >= 18
    table, risk = visits(0)
    assert len(parents_of(table.assign(y=risk > 0).drop(columns="sample_group"), "y")) >= 2


def test_an_effect_within_people_is_found():
    found = [parents_of(table.assign(y=risk + 1.5 * table["drug"] > 1), "y") for table, risk in map(visits, range(10))]
    assert sum("drug" in parents for parents in found) >= 9


def family_cpt(table, outcome):
    """The outcome's CPT, with its parents in the order of their names."""
    cpt = bnlab.learn(table, "hill_climb", outcome=outcome, score="sparse").network.cpt(outcome)
    return cpt.reorder_levels(sorted(cpt.index.names)).sort_index()


@pytest.mark.parametrize(("n_rows", "most"), [(60, 20_000), (1500, 20_000), (3000, 500)])
def test_the_order_and_names_of_the_columns_change_nothing(monkeypatch, n_rows, most):
    monkeypatch.setattr(stepwise, "MAX_REGRESSION_ROWS", most)
    table = cohort(n_rows)[0]
    table = table.assign(
        months=12 * table["age"] + np.arange(n_rows) % 2, male=table["sex"] == "f", old=table["age"] > 59
    )
    names = dict(zip(table.columns, "zyxwvutsrq", strict=True))
    other = family_cpt(table.rename(columns=names).iloc[:, ::-1], names["ill"])
    other = other.rename_axis(index={new: old for old, new in names.items()}, columns="ill")
    other = other.reorder_levels(sorted(other.index.names)).sort_index()
    pd.testing.assert_frame_equal(other, family_cpt(table, "ill"), atol=1e-8)


def test_a_rare_state_with_a_large_effect_keeps_its_rate():
    rng = np.random.default_rng(0)
    ward = np.append(rng.choice(list("abcdefghijk"), 480), ["z"] * 20)
    died = np.append(rng.random(480) < 0.2, np.arange(20) < 18)
    network = bnlab.learn(pd.DataFrame({"ward": ward, "died": died}), outcome="died").network
    assert network.query("died", {"ward": "z"})[True] > 0.8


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
