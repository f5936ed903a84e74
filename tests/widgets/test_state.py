"""What one tab does to another: nothing is lost without a word and a way back, and nothing old passes for new."""

import io
import subprocess
import sys
import threading

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell

import bnlab
from bnlab.widgets import ClassifyPanel, LearnPanel


@pytest.fixture(autouse=True)
def few_replicates(monkeypatch):
    monkeypatch.setattr("bnlab.widgets.learn.LAB_REPLICATES", 6)


@pytest.fixture(scope="module")
def table():
    return bnlab.datasets.network("asia").sample(800)[["smoke", "lung", "bronc", "dysp", "asia"]]


@pytest.fixture
def lab(table):
    lab = bnlab.lab(table)
    change(lab.learn, method="hill_climb", score="bic").run()
    return lab


def change(panel, **values):
    for name, value in values.items():
        panel.fields[name].set(value)
    return panel.wait()


def edit(panel, *arguments):
    panel.edit(*arguments)
    return panel.wait()


def press(panel, *buttons):
    for button in buttons:
        getattr(panel, button)()
        panel.wait()
    return panel


def plotted(panel):
    return [trace["name"] for trace in panel.plot.figure["data"] if trace.get("showlegend", True)]


def test_scores_on_other_cut_points_do_not_share_a_plot():
    learn = bnlab.lab("titanic").learn.run()
    first = learn.network.states["age"]
    press(edit(learn, "drop", "age", "survived"), "keep", "start")
    assert learn.network.states["age"] != first
    assert "Run 1 is not on this plot" in learn.status
    assert learn.plot.figure["data"][0]["y"][-1] == pytest.approx(learn.result.fitness)
    assert "run" not in pd.read_csv(io.BytesIO(learn.downloads.content("history.csv")))

    change(learn, forbidden=[], seed=1).run()
    assert [name[:2] for name in plotted(learn)] == ["1.", "3."]
    assert list(pd.read_csv(io.BytesIO(learn.downloads.content("history.csv")))["run"].unique()) == plotted(learn)


def test_rules_for_another_target_do_not_share_a_plot(lab):
    change(lab.rules, target="dysp").run()
    assert "Run 1 is not on this plot" in change(lab.rules, target="lung").run().status


@pytest.mark.parametrize("button", ["step", "resume"])
def test_edits_outlast_step_and_continue(table, button):
    learn = press(LearnPanel(table, "hill_climb", score="bic"), "step", "step")
    press(edit(learn, "add", "asia", "lung"), button)
    assert learn.search.generation > 1
    assert set(learn.network.edges) == {*learn.search.result.edges, ("asia", "lung")}


def test_edits_that_cannot_go_on_are_put_aside_with_a_word_and_come_back(table):
    final = bnlab.learn(table[["smoke", "bronc", "dysp"]], "k2", score="bic", order=["smoke", "bronc", "dysp"])
    assert final.edges == [("smoke", "bronc"), ("bronc", "dysp")]
    learn = press(LearnPanel(table[["smoke", "bronc", "dysp"]], "k2", score="bic"), "step")
    assert (
        "without your 1 edit. They would close a cycle" in press(edit(learn, "add", "dysp", "smoke"), "resume").status
    )
    assert learn.network.edges == final.edges
    assert press(learn, "undo").network.edges == [("dysp", "smoke")]


def test_a_new_run_says_that_it_lacks_the_edits_and_undo_brings_them_back_with_their_bootstrap(lab):
    learn = press(edit(lab.learn, "add", "asia", "lung"), "bootstrap")
    before = learn.network, learn.strength, learn.code
    learn.run()
    assert "without your 1 edit" in learn.status
    assert "The bootstrap is put aside" in learn.status
    assert learn.strength is None
    press(learn, "undo")
    assert (learn.network, learn.strength, learn.code) == before


def test_an_edit_during_the_bootstrap_leaves_it_to_finish_for_the_network_that_it_was_for(lab, monkeypatch):
    has_edited, bootstrap = threading.Event(), bnlab.bootstrap
    monkeypatch.setattr(bnlab, "bootstrap", lambda *given, **more: has_edited.wait() and bootstrap(*given, **more))
    lab.learn.bootstrap()
    lab.learn.edit("add", "asia", "lung")
    has_edited.set()
    assert ("asia", "lung") in lab.learn.wait().network.edges
    assert "The bootstrap is put aside" in lab.learn.status
    assert all(node.intervals is None for node in lab.query.wait().graph.graph.nodes)
    assert press(lab.learn, "undo").strength.network == lab.learn.network
    assert all(node.intervals is not None for node in lab.query.wait().graph.graph.nodes)


def test_adding_an_edge_that_is_there_is_no_edit_and_says_so(lab):
    learn = edit(lab.learn, "add", *lab.learn.network.edges[0])
    assert "is there already" in learn.status
    assert "Expert knowledge" not in press(learn, "keep").status
    assert "required" not in learn.arguments()


def test_undo_after_keep_takes_back_the_knowledge_and_then_the_edit(lab):
    learned = lab.learn.network
    learn = press(edit(lab.learn, "add", "asia", "lung"), "keep")
    assert learn.arguments()["required"] == [("asia", "lung")]
    assert "required" not in press(learn, "undo").arguments()
    assert "Expert knowledge" not in learn.status
    assert press(learn, "undo").network == learned
    assert press(learn, "redo", "redo").arguments()["required"] == [("asia", "lung")]


def test_a_column_that_is_left_out_and_put_back_has_its_knowledge_and_its_results_again(lab):
    knowledge = {"required": [("smoke", "lung"), ("bronc", "dysp")], "tiers": [["smoke"], ["lung"]], "outcome": "lung"}
    network = change(lab.learn, **knowledge).run().network
    rules = lab.rules.run().result
    comparison = change(lab.classify, target="lung", methods=["naive"], cv=2).run().result
    answer = change(lab.query, evidence={"lung": "yes"}).result

    change(lab.data, leave_out=["lung"])
    assert lab.learn.arguments()["required"] == [("bronc", "dysp")]
    assert lab.learn.arguments()["tiers"] == [["smoke"]]
    for panel in (lab.learn, lab.classify, lab.rules):
        assert (panel.result, panel.downloads.names) == (None, [])
        assert "put aside" in panel.status

    change(lab.data, leave_out=[])
    assert lab.learn.arguments().items() >= knowledge.items()
    assert (lab.learn.network, lab.rules.result, lab.classify.result) == (network, rules, comparison)
    assert lab.query.wait().result["smoke"].equals(answer["smoke"])
    assert not any(panel.out_of_date for panel in lab.children)


def test_undo_under_data_goes_back_to_the_last_file_with_its_settings_and_results():
    lab = bnlab.lab("titanic", bins={"age": [14]}, outcome="survived")
    network = lab.learn.run().network
    lab.data.take("cancer")
    assert "Undo goes back to titanic" in lab.data.wait().status
    assert "Smoker" in lab.query.wait().result
    assert press(lab.data, "undo").reading["bins"] == {"age": [14]}
    assert lab.learn.network is lab.query.wait().data is network


def test_reset_and_clear_can_be_undone_and_evidence_outlasts_an_edit(lab):
    network = lab.learn.network
    assert "Undo" in press(lab.learn, "reset").status
    assert press(lab.learn, "undo").network is network
    change(lab.query, evidence={"dysp": "yes"})
    edit(lab.learn, "add", "asia", "lung")
    expected = lab.learn.network.query("lung", {"dysp": "yes"})
    assert lab.query.wait().result["lung"].to_numpy() == pytest.approx(expected.to_numpy())
    assert press(lab.query, "retract").arguments().get("evidence") is None
    assert press(lab.query, "undo").arguments()["evidence"] == {"dysp": "yes"}


def test_edges_that_were_fixed_have_no_strength(lab):
    learn = press(edit(lab.learn, "add", "asia", "lung"), "bootstrap")
    assert learn.strength is not None
    assert "strength.csv" not in learn.downloads.names
    assert not any(edge.label for edge in learn.graph.graph.edges)

    press(learn, "keep", "start", "bootstrap")
    file = pd.read_csv(io.BytesIO(learn.downloads.content("strength.csv"))).set_index(["source", "target"])
    assert file.index[file["strength"].isna()].tolist() == [("asia", "lung")]
    labels = {edge[:2]: edge.label for edge in learn.graph.graph.edges}
    assert labels.pop(("asia", "lung")) == "required"
    assert labels == {edge: f"{file['strength'][edge]:.0%}" for edge in labels}


def test_a_comparison_names_its_target_and_is_marked_while_the_field_has_another(table):
    panel = ClassifyPanel(table, "dysp", methods=["naive"], cv=2).run()
    change(panel, target="smoke", cv=300).start()
    press(panel, "stop")
    assert panel.result.target == "dysp"
    assert "dysp" in panel.table.rows[0][0]
    assert "Stopped. Out of date: “Target” was dysp, and is now smoke" in panel.status
    assert not change(panel, target="dysp", cv=2).out_of_date


def test_two_labs_do_not_wait_for_each_other(lab):
    other, done = bnlab.lab("cancer"), threading.Event()
    with lab.query._state.turn():
        threading.Thread(target=lambda: (other.query.pick("Xray", 0), other.query.wait(), done.set())).start()
        assert done.wait(60)


def test_python_ends_although_a_search_is_under_way():
    program = """if True:
        import time, bnlab
        panel = bnlab.widgets.LearnPanel(bnlab.datasets.titanic(), "matrix", score="bic", generations=900_000)
        panel.start()
        while panel.search is None:
            time.sleep(0.05)
    """
    assert subprocess.run([sys.executable, "-c", program], timeout=120, check=True, capture_output=True).stderr == b""


LESSONS = {  # how the lessons call their panels, and the panel's result in other words
    "QueryPanel(asia)": "result['lung'].equals(panel.result['lung'])",
    "QueryPanel(bnlab.datasets.network('child'), variable='Disease')": "result.equals(panel.result)",
    "LearnPanel(patients, 'pc', score='bic', truth=asia)": "network == panel.network",
    "RulesPanel(networks['earthquake'], 'Alarm')": "result.table.equals(panel.result.table)",
    "LearnPanel(asia.sample(150), truth=asia)": "network == panel.network",
}


@pytest.fixture
def notebook(monkeypatch):
    """Runs cells, and gives the value of the last."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell puts its own there
    shell = InteractiveShell.instance()

    def run(*cells):
        for cell in cells:
            outcome = shell.run_cell(cell)
            outcome.raise_error()
        return outcome.result

    run("import bnlab\nasia = bnlab.datasets.network('asia')\npatients, table = asia.sample(500), asia.sample(20)")
    run("networks = {'earthquake': bnlab.datasets.network('earthquake')}")
    yield run
    shell.reset()
    InteractiveShell.clear_instance()


def on_screen(notebook):
    return notebook("panel.downloads.content('code.py').decode()")


def test_the_code_under_a_lessons_panel_runs_when_pasted_and_gives_what_it_shows(notebook):
    for making, check in LESSONS.items():
        notebook(f"panel = bnlab.widgets.{making}.run()")
        assert notebook(on_screen(notebook), check), making


def test_the_code_uses_the_notebooks_name_for_as_long_as_that_means_the_panels_table(notebook):
    notebook("panel = bnlab.widgets.LearnPanel(patients, 'hill_climb').run()")
    assert "table = patients\n" in on_screen(notebook)
    notebook("patients['lung'] = patients['smoke']")
    assert "patients" not in on_screen(notebook)
    assert notebook(on_screen(notebook), "network == panel.network")
    with pytest.raises(bnlab.InputError, match="No panel of this kernel"):
        bnlab.widgets.given("of an earlier kernel")
