"""Seeing against setting."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from bnlab import Network, datasets, fit
from bnlab.network.model import parts_of


@pytest.mark.parametrize("seed", range(10))
def test_influence_equals_brute_force(random_network, joint, seed):
    network = random_network(seed, n_nodes=5)
    target = parts_of(network).order[3]

    def chance(state, **situation):
        total = joint(network, **situation).sum()
        return joint(network, **situation).take("abcd".index(state), target).sum() / total if total else chance(state)

    table = network.influence(target)
    assert (
        len(table)
        == (parts_of(network).sizes.sum() - parts_of(network).sizes[target]) * parts_of(network).sizes[target]
    )
    for row in table.itertuples():
        finding, baseline = {row.variable: row.state}, chance(row.target_state)
        assert row.seeing == pytest.approx(chance(row.target_state, evidence=finding) - baseline, abs=1e-12)
        assert row.setting == pytest.approx(chance(row.target_state, do=finding) - baseline, abs=1e-12)
    assert (np.diff(table[["seeing", "setting"]].abs().max(axis=1)) <= 1e-12).all()


@pytest.mark.parametrize("seed", range(15))
def test_influence_in_one_case_equals_brute_force(random_network, joint, seed):
    network = random_network(seed, n_nodes=6)
    evidence = network.sample(1).iloc[0, :2].to_dict()

    def chance(state, evidence, do=()):
        both = joint(network, evidence, do)
        return both.take("abcd".index(state), 5).sum() / both.sum() if both.any() else None

    table, causes = network.influence(5, evidence=evidence), nx.ancestors(network.to_networkx(), 5)
    assert set(table["variable"]) == {2, 3, 4}
    for row in table.itertuples():
        finding, baseline = {row.variable: row.state}, chance(row.target_state, evidence)
        afters = chance(row.target_state, evidence | finding), chance(row.target_state, evidence, finding)
        changes = [0 if after is None else after - baseline for after in afters]
        assert [row.seeing, row.setting] == pytest.approx(changes, abs=1e-12)
        assert row.path == (row.variable in causes)


def test_an_edge_that_a_fitted_network_lacks_is_no_certain_zero(lawn):
    parts = parts_of(lawn)
    table = Network(parts.nodes, parts.parents, parts.cpts, n_cases=50).influence("rain")
    assert (
        set(table["variable"][~table["path"]]) == set(table["variable"][table["uncertain"]]) == {"sprinkler", "grass"}
    )


def test_setting_is_uncertain_just_where_turning_reversible_edges_changes_it():
    asia = datasets.network("asia")
    loose = [("asia", "tub"), ("smoke", "lung"), ("smoke", "bronc")]
    learned = Network(parts_of(asia).nodes, parts_of(asia).parents, parts_of(asia).cpts, loose)
    sample = asia.sample(20_000)
    turned = [[(b, a) if (a, b) == edge else (a, b) for a, b in asia.edges] for edge in [None, *loose]]
    networks = [fit(sample, edges, prior=1) for edges in turned]
    for target in asia.variables:
        effects = np.array([n.influence(target, "yes").sort_values(["variable", "state"])["setting"] for n in networks])
        table = learned.influence(target, "yes").sort_values(["variable", "state"])
        differs = table["variable"][np.ptp(effects, axis=0) > 1e-9]
        assert set(table["variable"][table["uncertain"]]) == set(differs)


def test_the_plot_shows_the_rarest_state_unless_told(lawn):
    assert "grass = dry" in lawn.plot_influence("grass").to_json()
    assert "grass = wet" in lawn.plot_influence("grass", "wet").to_json()


def test_the_plot_says_where_there_is_no_path(lawn):
    assert "no path in this network" in lawn.plot_influence("rain").to_json()
    assert "no path" not in lawn.plot_influence("grass").to_json()


def test_a_lone_variable_has_no_influences():
    assert Network.from_cpts({"a": {0: 0.5, 1: 0.5}}).influence("a").empty


def test_the_plot_of_a_number_follows_its_mean_and_has_no_bar_on_a_handful_of_cases():
    rng = np.random.default_rng(0)
    rooms = np.append(rng.integers(1, 4, 600), 9)
    houses = pd.DataFrame({"rooms": rooms, "price": rng.normal(100 * rooms, 40)})
    network = fit(houses, [("rooms", "price")], bins={"price": 12})
    seeing = network.plot_influence("price").data[0].x
    changes = [network.mean("price", {"rooms": count}) - network.mean("price") for count in (1, 2, 3)]
    assert sorted(seeing) == pytest.approx(changes, abs=0.05)


def test_the_plot_of_a_scale_follows_its_top():
    grades = pd.Categorical(["low"] * 40 + ["mid"] * 20 + ["high"] * 40, ["low", "mid", "high"], ordered=True)
    network = fit(pd.DataFrame({"grade": grades, "read": grades == "high"}), [("read", "grade")])
    assert "P(grade = high)" in network.plot_influence("grade").layout.xaxis.title.text
