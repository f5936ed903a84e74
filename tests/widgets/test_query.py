"""What the Query panel says and draws."""

import numpy as np
import pytest

import bnlab
from bnlab.widgets import QueryPanel


@pytest.fixture(scope="module")
def asia():
    return bnlab.datasets.network("asia")


def test_a_variable_of_many_states_shows_the_likeliest_and_counts_the_rest():
    network = bnlab.Network.from_cpts({"x": {f"s{i}": i / 210 for i in range(1, 21)}})
    status = QueryPanel(network, variable="x").status
    assert status.startswith("x: s20 9.5%, s19")
    assert "and 14 more states 50.0%" in status


def test_a_click_on_a_name_skips_impossible_states(asia):
    panel = QueryPanel(asia, evidence={"either": "no"})
    panel.pick("lung")
    assert panel.wait().fields["evidence"].get() == {"either": "no", "lung": "no"}
    panel.pick("lung")
    assert panel.wait().fields["evidence"].get() == {"either": "no"}


def test_it_lists_what_to_find_out_next_and_marks_what_is_cut_off(asia):
    panel = QueryPanel(asia, variable="xray", evidence={"lung": "no"})
    prior = asia.query("xray", {"lung": "no"})
    information = sum(
        share * (posterior * np.log(posterior / prior)).sum()
        for state, share in asia.query("either", {"lung": "no"}).items()
        for posterior in [asia.query("xray", {"lung": "no", "either": state})]
    )
    assert ["either", f"{information:.3f}"] in panel.worth.rows[1:3]
    assert {node.name for node in panel.graph.graph.nodes if node.faded} == {"smoke", "bronc"}
    assert "2 variables (pale)" in panel.status


def test_a_variable_that_never_told_anything_is_not_cut_off_by_the_evidence(asia):
    panel = QueryPanel(asia, variable="lung", evidence={"smoke": "yes"})
    assert {node.name for node in panel.graph.graph.nodes if node.faded} == {"bronc"}  # and not asia or tub


def test_on_a_large_network_evidence_moves_no_node_and_what_is_asked_about_is_drawn():
    andes = bnlab.datasets.network("andes")
    panel = QueryPanel(andes)

    def places():
        return {node["label"]: (node["x"], node["y"]) for node in panel.wait().graph.scene["nodes"]}

    before = places()
    panel.pick(list(before)[-1], 0)
    assert places() == before
    unseen = next(name for name in reversed(andes.variables) if name not in before)
    panel.fields["variable"].set(unseen)
    assert list(places())[panel.graph.scene["centre"]] == unseen
    assert "target" in panel.graph.graph.legend
