"""Seeing against setting."""

import numpy as np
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


def test_setting_is_uncertain_just_where_turning_reversible_edges_changes_it():
    asia = datasets.network("asia")
    loose = [("asia", "tub"), ("smoke", "lung"), ("smoke", "bronc")]
    learned = Network(parts_of(asia).nodes, parts_of(asia).parents, parts_of(asia).cpts, loose)
    sample = asia.sample(20_000)
    turned = [[(b, a) if (a, b) == edge else (a, b) for a, b in asia.edges] for edge in [None, *loose]]
    networks = [fit(sample, edges) for edges in turned]
    for target in asia.variables:
        effects = np.array([n.influence(target, "yes").sort_values(["variable", "state"])["setting"] for n in networks])
        table = learned.influence(target, "yes").sort_values(["variable", "state"])
        differs = table["variable"][np.ptp(effects, axis=0) > 1e-9]
        assert set(table["variable"][table["uncertain"]]) == set(differs)


def test_the_plot_shows_the_rarest_state_unless_told(lawn):
    assert "grass = dry" in lawn.plot_influence("grass").to_json()
    assert "grass = wet" in lawn.plot_influence("grass", "wet").to_json()


def test_a_lone_variable_has_no_influences():
    assert Network.from_cpts({"a": {0: 0.5, 1: 0.5}}).influence("a").empty
