"""What the Query panel says and draws."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.widgets import QueryPanel


@pytest.fixture(scope="module")
def asia():
    return bnlab.datasets.network("asia")


def download(panel, name):
    return pd.read_csv(io.BytesIO(panel.downloads.content(name)))


def test_every_state_of_a_variable_can_be_read_in_order_and_downloaded_and_what_is_seen_has_no_interval():
    chances = np.array([3, 9, 1, 14, 6, 20, 2, 17, 11, 17]) / 100
    truth = bnlab.Network.from_cpts({"x": dict(zip("abcdefghij", chances, strict=True)), "y": {"no": 0.5, "yes": 0.5}})
    strength = bnlab.bootstrap(truth.sample(400), 40, edges=[("x", "y")])
    panel = QueryPanel(strength.network, variable="x", evidence={"y": "yes"}, strength=strength)
    expected, file = strength.query("x", {"y": "yes"}), download(panel, "posteriors.csv").set_index("variable")
    assert [row[0] for row in panel.posterior.rows[1:]] == file.loc["x", "state"].tolist() == list("abcdefghij")
    on_screen = [re.findall(r"[\d.]+", " ".join(row[1:])) for row in panel.posterior.rows[1:]]
    assert np.array(on_screen, float) == pytest.approx(100 * expected.to_numpy(), abs=0.05)
    assert file.loc["x", ["probability", "low", "high"]].to_numpy(float) == pytest.approx(expected.to_numpy())
    assert "and 6 more states" in panel.status

    assert file.loc["y", "low"].isna().all()
    assert [node.intervals is None for node in panel.graph.graph.nodes] == [False, True]
    panel.fields["variable"].set("y")
    assert panel.wait().posterior.rows == [["y", "Probability"], ["no", "0%"], ["yes", "100%"]]


def test_a_number_has_its_mean_in_its_own_unit_with_an_interval_after_a_bootstrap():
    table = bnlab.datasets.titanic().dropna()[["class", "age"]]
    strength = bnlab.bootstrap(table, 40, edges=[("class", "age")], prior=0)
    panel = QueryPanel(strength.network, variable="age", evidence={"class": "1st"}, strength=strength)
    [(mean, low, high)] = download(panel, "mean.csv")[["mean", "low", "high"]].to_numpy()
    assert low < mean == pytest.approx(table["age"][table["class"] == "1st"].mean(), abs=1.5)
    assert panel.posterior.rows[-1] == ["Mean", f"{mean:.2f}", f"{low:.2f} to {high:.2f}"]
    names = {}
    exec(panel.downloads.content("code.py"), names)
    assert (names["mean"], names["mean_interval"]["high"]) == pytest.approx((mean, high))


def test_on_a_network_too_dense_for_exact_answers_it_says_how_precise_its_estimates_are(monkeypatch, asia):
    exact = asia.query("lung", {"dysp": "yes"})
    monkeypatch.setattr("bnlab.inference.engine.MAX_TREE_CELLS", 2)
    panel = QueryPanel(asia, evidence={"dysp": "yes"}, variable="lung")
    error = download(panel, "posteriors.csv")["standard_error"].max()
    assert 0 < error < 0.01
    assert panel.result.to_numpy() == pytest.approx(exact.to_numpy(), abs=3 * error)
    assert f"standard error of up to {100 * error:.2g} points" in panel.status
    assert panel.worth.rows[1][0] == "either"


def test_questions_that_differ_in_the_middle_can_be_told_apart_in_rows_and_chips():
    names = [f"How satisfied are you at present with {what} in your current job?" for what in ("pay", "hours", "boss")]
    rng = np.random.default_rng(0)
    mood = rng.random(300) < 0.5
    table = pd.DataFrame({name: np.where(mood ^ (rng.random(300) < 0.1), "yes", "no") for name in [*names, "mood"]})
    lab = bnlab.lab(table, outcome="mood")
    assert [row[0] for row in lab.data.table.rows[1:4]] == names
    lab.learn.fields["required"].set([(name, "mood") for name in names])
    lab.learn.run()
    in_graph = {node.label for node in lab.query.wait().graph.graph.nodes} - {"mood"}
    assert len(in_graph) == 3
    assert {row[0]["text"] for row in lab.query.worth.rows[1:]} == in_graph
    lab.query.fields["evidence"].set(dict.fromkeys(names, "yes"))
    chips = lab.query.fields["evidence"].chips.children
    assert {chip.description.split(" = ")[0] for chip in chips} == in_graph
    assert all(name in chip.tooltip for name, chip in zip(names, chips, strict=True))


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


def test_on_a_dense_network_only_the_variable_that_is_asked_about_waits_for_intervals(monkeypatch, asia):
    strength = bnlab.bootstrap(asia.sample(300), 5, edges=asia.edges)
    monkeypatch.setattr("bnlab.inference.engine.MAX_TREE_CELLS", 2)
    panel = QueryPanel(strength.network, variable="dysp", strength=strength)
    assert [node.name for node in panel.graph.graph.nodes if node.intervals is not None] == ["dysp"]
    assert "Only the variable that is asked about gets intervals" in panel.status


def test_query_says_where_its_answer_went():
    lab = bnlab.lab("titanic")
    lab.learn.run()
    assert "put aside" not in lab.query.wait().status
    lab.data.fields["leave_out"].set(["age"])
    lab.data.wait()
    assert "put aside" in lab.query.wait().status
