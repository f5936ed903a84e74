"""The panels without a browser: their results, their code and their threads."""

import io
import pickle
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import operators
from bnlab.classify.methods import CLASSIFIERS
from bnlab.structure.search import LEARNERS
from bnlab.widgets import ClassifyPanel, DataPanel, LearnPanel, QueryPanel, RulesPanel

ENDLESS = {"generations": 900_000}
NAMES = {"smoke": 'it\'s "smoke"', "dysp": "dysp\\n'''", "asia": 7, "xray": "<b>pd.x"}


@pytest.fixture(scope="module")
def asia():
    return bnlab.datasets.network("asia")


@pytest.fixture(scope="module")
def table(asia):
    return asia.sample(600).rename(columns=NAMES)


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run_a_while(panel, begin=None):
    """Start an endless search, and return once it has made some generations."""
    reached = panel.search.generation if begin else 0
    (begin or panel.start)()
    until(lambda: panel.error or (panel.search and panel.search.generation > reached + 1))
    assert panel.error is None
    return panel


def stopped_twice(panel):
    for begin in (None, panel.resume):
        run_a_while(panel, begin).stop()
        panel.wait()
    return panel


def course(result):
    return result.history.drop(columns="seconds").to_dict("list")


def test_each_panels_code_gives_its_result_in_a_fresh_process(table, tmp_path):
    smoke, dysp = NAMES["smoke"], NAMES["dysp"]
    table.to_csv(tmp_path / "it's.csv", index=False)
    data = DataPanel(tmp_path / "it's.csv", leave_out=[smoke])
    knowledge = {"required": [(smoke, "bronc")], "tiers": [[7], [smoke]], "outcome": dysp}
    learn = stopped_twice(LearnPanel(table, "matrix", cross=operators.uniform_crossover, **knowledge, **ENDLESS))
    network = learn.result.network
    query = QueryPanel(network, evidence={smoke: "yes"}, do={7: "no"})
    classify = ClassifyPanel(table, dysp, methods=["naive", "selective"], cv=2, seed=3).run()
    rules = stopped_twice(RulesPanel(network, dysp, max_rules=3, **ENDLESS))

    program = """if True:
        import pickle, sys
        codes, given = pickle.load(sys.stdin.buffer)
        data, learn, query, classify, rules = scopes = [dict(given) for _ in codes]
        for code, scope in zip(codes, scopes):
            exec(code, scope)
        results = learn["network"], learn["result"].history, query["result"], classify["result"].table
        pickle.dump((data["table"], *results, rules["result"].table, rules["result"].history), sys.stdout.buffer)
    """
    codes = [panel.code for panel in (data, learn, query, classify, rules)]
    given = pickle.dumps((codes, {"table": table, "network": network}))
    again = pickle.loads(subprocess.check_output([sys.executable, "-c", program], input=given))
    assert again[0].equals(data.result)
    assert again[1] == network
    assert again[2].drop(columns="seconds").to_dict("list") == course(learn.result)
    assert all(again[3][name].equals(posterior) for name, posterior in query.result.items())
    assert again[4].equals(classify.result.table)
    assert again[5].equals(rules.result.table)
    assert again[6].drop(columns="seconds").to_dict("list") == course(rules.result)


@pytest.mark.parametrize("method", ["memetic", "matrix", "ordering", "k2", "hill_climb", "exact", "pc"])
def test_the_code_of_every_method_replays_its_steps_and_its_whole_run(table, method):
    panel = LearnPanel(table, method, seed=2)
    for act in (panel.step, panel.step, panel.resume, panel.start):
        act()
        scope = {"table": table}
        exec(panel.wait().code, scope)
        assert course(scope["result"]) == course(panel.result)
        assert scope["network"] == panel.result.network


def test_the_panels_offer_every_method():
    assert set(LearnPanel().fields["method"].options) == {*LEARNERS, "the paper's GA"}
    assert set(ClassifyPanel().fields["methods"].boxes) == set(CLASSIFIERS)


def test_a_time_limit_ends_a_run_at_a_generation_that_the_code_replays(table):
    panel = LearnPanel(table, time_limit=0.05, **ENDLESS).run()
    assert f"generations={len(panel.result.history) - 1}" in panel.code
    assert "time_limit" not in panel.code


def test_only_the_fields_that_apply_are_shown_and_passed(table):
    def shown():
        return {name for name, field in panel.fields.items() if field.box.layout.display != "none"}

    panel = LearnPanel(table, population=8, cross=operators.cycle_crossover)
    assert {"population", "tournament"} <= shown()
    assert not {"ess", "local_search"} & shown()
    panel.fields["method"].set("matrix")
    assert "cross" not in panel.arguments()
    panel.fields["method"].set("hill_climb")
    assert "population" not in shown() | set(panel.arguments())


def test_earlier_runs_stay_on_the_plot_with_the_true_networks_score(asia):
    rows = asia.sample(500)
    panel = LearnPanel(rows, truth=asia, score="bic").run()
    panel.fields["method"].set("hill_climb")
    lines = {trace["name"]: trace["y"] for trace in panel.run().plot.figure["data"]}
    assert {"1. memetic", "2. hill_climb"} <= set(lines)
    assert lines["true network"][0] == pytest.approx(bnlab.score(rows, asia.edges))
    assert any(edge.tip == "only in the truth" for edge in panel.graph.graph.edges)
    panel.reset()
    assert (panel.result, panel.code, panel.plot.figure["data"], panel.graph.graph) == (None, "", [], None)


def test_the_slider_replays_the_generations_and_bootstrap_shows_strength(table):
    panel = LearnPanel(table, "hill_climb").run()
    learned, panel.slider.value = panel.result, 2
    assert [edge[:2] for edge in panel.wait().graph.graph.edges] == learned.edges_at(2) != learned.edges
    panel.slider.value = panel.slider.max
    panel.wait().bootstrap()
    scope = {"table": table}
    exec(panel.wait().code, scope)
    assert scope["strength"].table.equals(panel.strength.table)
    assert "in all replicates" in panel.graph.graph.legend


def test_a_second_run_takes_the_place_of_the_first(table):
    panel = run_a_while(LearnPanel(table, **ENDLESS))
    panel.fields["generations"].set(2)
    assert len(panel.run().result.history) == 3


def test_new_data_during_a_run_leaves_no_result_of_the_old():
    lab = bnlab.lab("asia")
    lab.learn.run()
    lab.rules.fields["target"].set("dysp")
    assert lab.rules.run().result
    lab.learn.fields["generations"].set(ENDLESS["generations"])
    run_a_while(lab.learn)
    lab.data.take("titanic")
    assert [panel.wait().result is None for panel in lab.children] == [False, True, True, True, True]
    assert "survived" in lab.learn.data


def test_making_the_lab_again_ends_the_search_of_the_one_before():
    learn = bnlab.lab("asia").learn
    learn.fields["generations"].set(ENDLESS["generations"])
    run_a_while(learn)
    bnlab.lab()
    assert learn.wait().status.startswith("Stopped")


def test_stop_ends_a_comparison(table):
    panel = ClassifyPanel(table, "lung", cv=100)
    panel.start()
    panel.stop()
    assert (panel.wait().status, panel.result) == ("Stopped.", None)


def test_a_result_flows_on_and_the_last_tab_has_the_whole_script():
    lab = bnlab.lab("melanoma")
    network = lab.learn.run().result.network
    assert lab.query.wait().result["survived"].equals(network.marginals()["survived"])
    scope = {}
    exec(lab.rules.run().downloads.content("code.py"), scope)
    assert scope["network"] == network
    assert scope["result"].table.equals(lab.rules.result.table)


def test_a_lab_on_a_network_can_be_queried_at_once(asia):
    lab = bnlab.lab(asia.to_pgmpy())
    assert lab.query.result["dysp"]["yes"] == pytest.approx(0.436, abs=1e-3)
    assert len(lab.data.result) == 1000


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda table: LearnPanel(table, population="many"), "“Population” must be a whole number"),
        (lambda table: LearnPanel(table, populaton=3), "Did you mean 'population'"),
        (lambda table: LearnPanel(table, required=[("tub", "lung"), ("lung", "tub")]), "lung"),
        (lambda table: LearnPanel(table, required=[("tub", "lung")], max_parents=0), "but “Most parents” is 0"),
        (lambda table: ClassifyPanel(table, "lung", cv=5000), "too few for “Folds” = 5000"),
        (lambda table: DataPanel("asia", rows=10**12), "“Rows” must be"),
        (lambda table: DataPanel("asia", bins={"smoke": [1]}), "Take it out of “Cut points”"),
        (lambda table: ClassifyPanel(table), "Choose a target"),
        (lambda table: RulesPanel(bnlab.fit(table, [])), "Choose a target"),
        (lambda table: DataPanel("melanoma", time="years", event="died", horizon=99), "past the last follow-up"),
    ],
)
def test_an_error_appears_in_the_panel_in_words(table, make, words):
    panel = make(table).run()
    assert isinstance(panel.error, bnlab.InputError)
    assert words in panel.status
    assert (panel.result, panel.busy) == (None, False)


def test_what_is_not_data_is_refused():
    for make in (bnlab.lab, LearnPanel, QueryPanel, ClassifyPanel, RulesPanel):
        with pytest.raises(bnlab.InputError, match="not int"):
            make(42)


def test_clicks_see_set_and_retract(asia):
    panel = QueryPanel(asia)
    panel.pick("bronc", 0)
    assert panel.wait().result["smoke"]["yes"] == pytest.approx(2 / 3)
    panel.fields["click"].set("do")
    panel.pick("bronc", 0)
    assert panel.wait().result["smoke"]["yes"] == pytest.approx(1 / 2)
    panel.pick("bronc")
    assert "do={'bronc': 'no'}" in panel.wait().code
    panel.pick("bronc", 1)
    assert panel.wait().code == "result = network.marginals()\n"


def test_impossible_evidence_is_explained_and_the_last_good_view_stays(asia):
    panel = QueryPanel(asia, evidence={"lung": "yes"})
    before = panel.graph.graph, panel.code
    panel.pick("either", 1)
    assert "impossible" in panel.wait().status
    assert (panel.graph.graph, panel.code) == before
    assert panel.fields["evidence"].get() == {"lung": "yes"}


def test_a_rules_chains_are_highlighted_while_it_is_selected(asia):
    panel = RulesPanel(asia, "dysp").run()
    panel.table.selected = 0
    names = {"network": asia}
    exec(panel.code, names)
    assert any(edge.highlighted for edge in panel.graph.graph.edges)
    assert panel.downloads.content("graph.svg").decode() == names["highlighted"].graph.svg
    assert panel.result[0].premise in panel.graph.graph.note
    panel.table.selected = None
    assert panel.graph.graph is panel.chains.graph


def test_long_states_of_a_rules_target_differ_on_the_bars():
    rows = pd.DataFrame({"fibrosis": ["yes", "no"] * 50, "cirrhosis": ["decompensated", "compensated"] * 50})
    network = bnlab.fit(rows, [("fibrosis", "cirrhosis")])
    panel = RulesPanel(network, "cirrhosis").run()
    for selected in (None, 0):
        panel.table.selected = selected
        texts = {node.rows()[0][1] for node in panel.graph.graph.nodes if not node.bold}
        assert {text.strip("…") for text in texts} == {"decompensated", "compensated"}


def test_advice_on_finding_no_rules_names_the_field():
    panel = RulesPanel(bnlab.datasets.network("cancer"), "Xray", min_probability=1).run()
    assert "Lower “Least probability”" in panel.status


def test_a_target_without_edges_says_what_to_try(table):
    assert "no edges" in RulesPanel(bnlab.fit(table, []), "lung").run().status


def test_the_data_panel_says_how_each_column_is_read_and_hands_that_on():
    rng = np.random.default_rng(0)
    lab = bnlab.lab(pd.DataFrame({"name": [f"n{i}" for i in range(60)], "x": rng.random(60), "y": rng.random(60)}))
    lab.data.fields["bins"].set(3)
    lab.data.fields["cuts"].set({"y": [0.5]})
    rows = lab.data.wait().table.rows
    assert rows[1][1].startswith("left out")
    assert [len(row[2]) for row in rows[2:]] == [3, 2]
    assert [len(states) for states in lab.learn.run().result.network.states.values()] == [3, 2]


def test_a_file_that_cannot_be_read_leaves_the_present_table():
    panel, upload = DataPanel("titanic"), io.BytesIO(b"a,b\n1,2\n1,2,3\n")
    upload.name = "ragged.csv"
    panel.take(upload)
    assert "line 3" in panel.wait().status.lower()
    assert len(panel.result) == 1309


def test_no_text_in_a_downloaded_table_is_a_formula():
    panel = DataPanel(pd.DataFrame({"=a": pd.Categorical(["=1+1", None]), "n": [-1, 2]}))
    assert panel.downloads.content("table.csv").decode("utf-8-sig").split() == ["'=a,n", "'=1+1,-1", ",2"]


def test_without_a_kernel_a_panel_says_that_it_needs_one():
    texts = {widget._repr_mimebundle_()["text/plain"] for widget in (bnlab.lab(), QueryPanel())}
    assert len(texts) == 1
    assert texts.pop().endswith("run it.")


@pytest.mark.parametrize("method", ["memetic", "ordering", "matrix"])
def test_the_default_operators_go_by_their_own_names(method):
    panel = bnlab.widgets.LearnPanel(bnlab.datasets.titanic())
    panel.fields["method"].set(method)
    for name in ("cross", "mutate"):
        assert panel.fields[name].get() is None
        label = panel.fields[name].control.value.replace(" ", "_")
        assert getattr(LEARNERS[method], name).__name__.startswith(label)
