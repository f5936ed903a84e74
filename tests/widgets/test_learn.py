"""Replaying, editing and resampling in the Learn panel."""

import io

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.widgets import LearnPanel


@pytest.fixture(scope="module")
def table():
    return bnlab.datasets.network("asia").sample(800)[["smoke", "lung", "bronc", "dysp", "asia"]]


@pytest.fixture
def panel(table):
    return LearnPanel(table, "hill_climb", score="bic").run()


def replayed(panel):
    names = {"table": panel.data}
    exec(panel.wait().code, names)
    return names


def test_an_edit_changes_the_score_the_files_and_the_code_and_can_be_undone(panel, table):
    learned, (a, b) = panel.result, panel.network.edges[0]
    panel.edit("drop", a, b)
    panel.edit("add", "asia", "dysp")
    expected = bnlab.score(table, [*learned.edges[1:], ("asia", "dysp")])
    assert panel.wait().result.score == pytest.approx(expected)
    assert f"BIC {expected:,.1f} ({expected - learned.score:+,.1f}" in panel.status
    assert replayed(panel)["network"] == panel.network == bnlab.read_network(panel.downloads.content("network.json"))
    panel.undo()
    panel.undo()
    assert panel.wait().result is learned
    assert "edit" not in panel.code


def test_an_edit_that_closes_a_cycle_is_explained_and_taken_back(panel):
    for source, target in [("asia", "smoke"), ("smoke", "lung")]:
        panel.edit("add", source, target)
    before = panel.wait().network
    panel.edit("add", "lung", "asia")
    assert "cycle" in panel.wait().status
    assert panel.network is before
    panel.edit("drop", "asia", "smoke")
    assert ("lung", "asia") not in panel.wait().network.edges


def test_edits_are_kept_as_knowledge_for_the_next_search(panel):
    (a, b), (c, d) = panel.network.edges[:2]
    for edit in [("drop", a, b), ("reverse", c, d), ("add", "asia", "smoke")]:
        panel.edit(*edit)
    panel.wait().keep()
    edges = set(panel.run().network.edges)
    assert {(d, c), ("asia", "smoke")} <= edges
    assert not {(a, b), (b, a)} & edges


def test_a_replayed_generation_is_what_the_status_the_files_and_the_code_give(panel):
    learned, panel.slider.value = panel.result, 1
    assert panel.wait().status.startswith("Step 1 of")
    assert panel.status.endswith("with 1 edge.")
    saved = bnlab.read_network(panel.downloads.content("network.json"))
    assert saved == replayed(panel)["network"] == learned.network_at(1)


def test_bad_settings_leave_the_last_network(table):
    panel = LearnPanel(table).run()
    before = panel.result, panel.graph.graph, panel.code
    panel.fields["population"].set("abc")
    assert "“Population” must be" in panel.run().status
    assert (panel.result, panel.graph.graph, panel.code) == before


def test_the_legend_says_how_two_runs_differ_and_defaults_go_with_their_method(table):
    panel = LearnPanel(table, "matrix", generations=2).run()
    panel.fields["mutation_rate"].set(0.5)
    names = {trace["name"] for trace in panel.run().plot.figure["data"]}
    assert {"1. matrix, mutation rate default", "2. matrix, mutation rate 0.5"} <= names
    assert panel.fields["population"].control.placeholder == f"default: {panel.search.settings.population}"
    panel.fields["method"].set("memetic")
    assert panel.fields["population"].control.placeholder == "default"


@pytest.mark.parametrize(("reference", "name"), [(-1234, "score to beat"), ({"Ann": -1234}, "Ann")])
def test_a_reference_is_drawn_while_the_score_is_the_one_that_it_was_given_for(table, reference, name):
    panel = LearnPanel(table, "hill_climb", score="bic", reference=reference).run()
    assert [trace["y"][0] for trace in panel.plot.figure["data"] if trace["name"] == name] == [-1234]
    panel.fields["score"].set("k2")
    assert name not in [trace["name"] for trace in panel.run().plot.figure["data"]]


def test_under_the_default_score_the_status_gives_the_fitness_that_the_plot_ends_on(table):
    panel = LearnPanel(table).run()
    assert f"fitness {panel.plot.figure['data'][0]['y'][-1]:,.1f}, BIC {panel.result.score:,.1f}" in panel.status


def test_the_menus_open_on_the_defaults_and_have_the_papers_methods(table):
    panel = LearnPanel(table)
    assert panel.arguments() == {"method": "memetic", "score": "auto"}
    panel.fields["method"].set("the paper's GA")
    assert panel.arguments().items() >= {"method": "matrix", "score": "k2"}.items()
    rules = bnlab.widgets.RulesPanel(bnlab.datasets.network("cancer"), "Cancer", method="paper", generations=5).run()
    names = {"network": rules.data}
    exec(rules.code, names)
    assert "chains(method='paper')" in rules.code
    assert names["chains"].edges.equals(rules.chains.edges)


@pytest.mark.parametrize("edits", [[], [("drop", "class", "survived")]])
def test_after_a_bootstrap_query_has_intervals_around_the_network_on_show(monkeypatch, edits):
    monkeypatch.setattr("bnlab.widgets.learn.LAB_REPLICATES", 12)
    lab = bnlab.lab("titanic", leave_out=["age"], outcome="survived")
    lab.learn.run()
    for edit in edits:
        lab.learn.edit(*edit)
    lab.learn.wait()
    lab.query.wait().fields["evidence"].set({"sex": "male", "class": "1st"})
    lab.learn.bootstrap()
    lab.learn.wait()
    names = {}
    exec(lab.query.wait().downloads.content("code.py"), names)
    yes = names["intervals"].loc["yes"]
    assert yes["low"] < lab.query.result["survived"]["yes"] == pytest.approx(yes["probability"])
    assert ["yes", *[f"{yes['probability']:.0%}", f"{yes['low']:.0%} to {yes['high']:.0%}"]] in lab.query.posterior.rows


def test_every_file_on_offer_can_be_downloaded():
    lab = bnlab.lab("titanic")
    lab.classify.fields["cv"].set(2)
    beginnings = {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<svg", "dot": b"digraph"}
    for panel in lab.children:
        assert panel.run().error is None
        for name in panel.downloads.names:
            content = panel.downloads.content(name)
            assert content
            assert content.startswith(beginnings.get(name.split(".")[1], b""))
    assert {"graph.png", "graph.pdf", "graph.svg", "plot.pdf", "network.dot"} <= set(lab.learn.downloads.names)


def test_rules_show_the_cases_behind_them():
    lab = bnlab.lab("titanic", leave_out=["age"], outcome="survived")
    lab.learn.run()
    rule, table = lab.rules.run().result[0], lab.data.result
    met = table[(table[list(rule.conditions)] == list(rule.conditions.values())).all(axis=1)]
    assert lab.rules.table.rows[1][-1].startswith(f"{(met['survived'] == rule.state).mean():.0%} of {len(met)} (")


def test_a_decimal_comma_is_read(table):
    panel = LearnPanel(table, "matrix", generations=1)
    panel.fields["mutation_rate"].control.value = "0,5"
    assert panel.run().search.settings.mutation_rate == 0.5


@pytest.mark.parametrize("method", ["pc", "k2", "hill_climb", "exact"])
def test_a_search_that_is_no_ga_says_when_it_has_finished(table, method):
    panel, statuses = LearnPanel(table, method, patience=1), []
    for _ in range(15):
        panel.step()
        statuses.append(panel.wait().status.split(":")[0])
    whole = bnlab.learn(table, method, order=list(table) if method == "k2" else None)
    last = len(whole.history) - 1
    assert statuses[:last] == [f"At step {step}" for step in range(last)]
    assert set(statuses[last + 1 :]) == {f"Finished at step {last}"}  # a climber knows it when it finds no step
    assert replayed(panel)["network"] == whole.network


@pytest.fixture(scope="module")
def measurements():
    rng = np.random.default_rng(0)
    calm = rng.normal(size=400)
    items = {"calm": calm, "tense": rng.normal(-calm), "rested": rng.normal(calm)}
    return pd.DataFrame(items)


def test_on_numbers_auto_says_that_it_chose_trend_and_the_edges_show_their_sign(measurements):
    panel = LearnPanel(measurements).run()
    assert "chose “trend”" in panel.status
    edges = pd.read_csv(io.BytesIO(panel.downloads.content("edges.csv")))
    signs = {frozenset([source, target]): sign for source, target, _, sign in edges.to_numpy()}
    assert signs == {frozenset(["calm", "tense"]): -1, frozenset(["calm", "rested"]): 1}
    assert panel.graph.graph.svg == panel.network.plot(effects=True).svg != panel.network.plot().svg
    panel.fields["score"].set("sparse")
    assert panel.run().result.scored_by == "sparse"
    assert "Run 1 is not on this plot" in panel.status


def test_pc_takes_its_test_from_a_field_that_no_other_method_has(measurements):
    panel = LearnPanel(measurements, "pc", test="trend").run()
    assert "test='trend'" in panel.code
    panel.fields["method"].set("hill_climb")
    assert "test" not in panel.run().code


def test_the_table_of_rules_is_the_same_on_screen_and_in_the_file():
    lab = bnlab.lab("titanic")
    lab.learn.run()
    lab.rules.fields["among"].set(["sex", "age"])
    rows = lab.rules.run().table.rows[1:]
    file = pd.read_csv(io.BytesIO(lab.rules.downloads.content("rules.csv")))
    assert [row[1] for row in rows] == file["conditions"].tolist()
    assert rows[-1][1] == "no rule fits"
    for row, figures in zip(rows, file.itertuples(), strict=True):
        assert row[-1].startswith(f"{figures.observed:.0%} of {figures.rows:,.0f} (")
        assert row[3] == "–" or float(row[3].split("%")[0]) == pytest.approx(100 * figures.probability, abs=0.5)
