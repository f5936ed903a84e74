"""The saved notebooks of the course. nbval runs them; this checks what a reader gets, and what their panels do."""

import ast
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell

ROOT = Path(__file__).parent.parent
START, *LESSONS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
SOLUTIONS = sorted((ROOT / "notebooks" / "solutions").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
CHART = "application/vnd.plotly.v1+json"


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}")


every_notebook = each([START, *LESSONS, *SOLUTIONS])


def read(path):
    return nbformat.read(path, as_version=4)


def cells(path, kind):
    return [cell for cell in read(path).cells if cell.cell_type == kind]


def displays(path):
    return [output.data for cell in cells(path, "code") for output in cell.outputs if "data" in output]


def prose(path):
    return "\n\n".join(cell.source for cell in cells(path, "markdown"))


def exercises(path):
    """The text of each exercise, with the code between it and the next."""
    found = {}
    for cell in read(path).cells:
        if cell.source.startswith("**Exercise"):
            found[cell.source] = code = []
        elif found and cell.cell_type == "code":
            code.append(cell.source)
    return found


def test_the_start_page_links_to_all_ten_lessons():
    text = prose(START)
    assert [f"({path.name})" in text for path in LESSONS] == [True] * 10


def test_the_teacher_has_a_link_to_every_lesson():
    text = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    assert re.findall(r"\(\.\./notebooks/(.+?)\)", text) == [path.name for path in [START, *LESSONS]]


@every_notebook
def test_a_link_to_a_lesson_gives_its_number(path):
    text = prose(path)
    links = re.findall(r"\[(?:[Ll]esson )?(\d+)[^\]]*\]\((\d+)_", text)
    assert [(shown, file) for shown, file in links if int(shown) != int(file)] == []
    assert int(path.name[:2]) == int(re.match(r"# (?:Solutions to )?(\d*)", text)[1] or 0)


@every_notebook
def test_links_lead_to_files(path):
    links = [link for cell in cells(path, "markdown") for link in re.findall(r"\]\((.+?)\)", cell.source)]
    assert links
    assert [link for link in links if not (path.parent / link).is_file()] == []


def test_the_source_files_that_the_lessons_name_exist():
    named = [name for path in LESSONS for name in re.findall(r"`(bnlab/.+?)`", prose(path))]
    assert len(named) >= 10
    assert [name for name in named if not (ROOT / name).is_file()] == []


@every_notebook
def test_a_notebook_shows_no_path_of_the_machine_that_saved_it(path):
    outputs = [output for cell in cells(path, "code") for output in cell.outputs]
    texts = [output.get("text") or output.data.get("text/plain", "") for output in outputs]
    assert re.findall(r"/(?:tmp|home|Users|work|usr)/\S+", "\n".join(texts)) == []


@every_notebook
def test_a_notebook_weighs_under_5_mb(path):
    assert path.stat().st_size < 5_000_000


@every_notebook
def test_a_notebook_was_saved_after_one_clean_run(path):
    """nbval compares nothing in a cell that was never run."""
    code = cells(path, "code")
    outputs = [output for cell in code for output in cell.outputs]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert outputs
    assert [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"] == []


@every_notebook
def test_no_cell_is_exempt_from_comparison(path):
    for cell in cells(path, "code"):
        assert not re.search("NBVAL|PYTEST_VALIDATE", cell.source)
        assert not cell.metadata.get("tags")


@every_notebook
def test_a_notebook_keeps_no_widget_state_or_timestamps(path):
    notebook = read(path)
    assert notebook.metadata.kernelspec.name == "python3"
    assert "widgets" not in notebook.metadata
    assert not any("execution" in cell.metadata for cell in notebook.cells)


@each([START, *LESSONS])
def test_every_picture_has_a_still_image(path):
    """A chart holds its own. A graph's is the next output."""
    shown = displays(path)
    charts = [data for data in shown if CHART in data]
    after_graphs = [after for data, after in pairwise([*shown, {}]) if "<iframe" in data.get("text/html", "")]
    assert len(charts + after_graphs) >= 3
    assert all("<svg" in data.get("image/svg+xml", "") for data in charts + after_graphs)


@each([START, *LESSONS])
def test_a_lesson_has_a_panel(path):
    assert any(WIDGET in data for data in displays(path))


@each(LESSONS)
def test_every_exercise_has_a_solution_that_checks_itself(path):
    asked, solved = exercises(path), exercises(path.parent / "solutions" / path.name)
    assert 3 <= len(asked) <= 5
    assert list(solved) == list(asked)
    assert all(re.search("^assert ", "\n".join(code), re.MULTILINE) for code in solved.values())


def test_the_best_score_visibly_rises_in_the_lesson_on_tuning():
    shown = displays(ROOT / "notebooks" / "05_tuning.ipynb")
    figures = [data[CHART] for data in shown if data.get("text/plain") == "<Figure>"]
    assert len(figures) >= 4
    for figure in figures:
        lines = [trace["y"] for trace in figure["data"] if "yaxis" not in trace]  # not the diversity
        best = [trace["y"] for trace in figure["data"] if "yaxis" not in trace and trace["line"]["dash"] == "solid"]
        height = max(map(max, lines)) - min(map(min, lines))
        assert max(y[-1] - y[0] for y in best) > height / 2


# Text and picture agree


def lesson(number):
    return LESSONS[number - 1]


def picture(path, code):
    """The outputs of the one cell that holds this code, by their types."""
    [cell] = [cell for cell in cells(path, "code") if code in cell.source]
    return {kind: content for output in cell.outputs for kind, content in output.get("data", {}).items()}


def test_the_legend_of_the_moral_graph_does_not_say_that_its_edges_have_some_direction():
    moral = picture(lesson(2), "undirected=moral.edges")["image/svg+xml"]
    assert "no direction" in moral
    assert "either direction" not in moral
    assert "either direction" in picture(lesson(6), "equivalent = members(")["image/svg+xml"]


def test_pc_misses_the_three_edges_that_the_text_says_and_invents_none():
    legend = picture(lesson(6), 'names=("the truth", "PC")')["image/svg+xml"]
    assert "missed three edges" in prose(lesson(6))
    assert "only in the truth: 3" in legend
    assert "only in PC: 0" in legend


def test_the_bars_of_the_classifiers_overlap_as_the_text_says():
    bars = [trace for trace in picture(lesson(7), "results[5].plot()")[CHART]["data"] if "error_x" in trace]
    ends = pd.DataFrame(
        {"measure": bar.get("xaxis"), "low": x - spread, "high": x + spread}
        for bar in bars
        if bar["name"] != "majority"
        for x, spread in zip(bar["x"], bar["error_x"]["array"], strict=True)
    ).groupby("measure", dropna=False)
    assert "The bars of the six models overlap, in all three measures" in prose(lesson(7))
    assert ends.size().tolist() == [6, 6, 6]
    assert (ends.low.max() < ends.high.min()).all()


def test_the_plot_of_updating_shows_a_weaker_prior_giving_way_sooner():
    *doctors, town, prior = (np.array(line["y"]) for line in picture(lesson(1), "def follow")[CHART]["data"])
    way_gone = [(beliefs - prior[0]) / (town[0] - prior[0]) for beliefs in doctors]
    assert [way[0] for way in way_gone] == [0, 0, 0]
    assert way_gone[0][1] > way_gone[1][1] > way_gone[2][1] > 0
    assert [way[-1] for way in way_gone] == pytest.approx([1, 1, 0.5], abs=0.2)


# The panels


def names_in(statement, context):
    nodes = ast.walk(statement)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def code_of_panel(path):
    """The lesson's statement that makes its panel, after the imports and the statements that it needs."""
    *earlier, making = ast.parse("\n".join(cell.source for cell in cells(path, "code"))).body
    needed = names_in(making, ast.Load)
    kept = [f"panel = {ast.unparse(making)}"]
    for statement in reversed(earlier):
        defined = {statement.name} if isinstance(statement, ast.FunctionDef) else names_in(statement, ast.Store)
        is_definition = isinstance(statement, ast.Assign | ast.AugAssign | ast.FunctionDef)
        if isinstance(statement, ast.Import | ast.ImportFrom) or (is_definition and defined & needed):
            needed |= names_in(statement, ast.Load)
            kept.append(ast.unparse(statement))
    return "\n".join(reversed(kept))


@pytest.fixture
def run(monkeypatch):
    """Runs a cell as a notebook does, and gives its value."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell puts its own there
    shell = InteractiveShell.instance()

    def run_cell(source):
        outcome = shell.run_cell(source)
        outcome.raise_error()
        return outcome.result

    yield run_cell
    shell.reset()
    InteractiveShell.clear_instance()


def open_panel(run, number):
    # A lesson may have a `table` or a `network` that is not the panel's, and the pasted code must not take those.
    run("import bnlab\nnetwork = bnlab.datasets.network('survey')\ntable = network.sample(50)")
    run(code_of_panel(lesson(number)))
    return run("panel")


@pytest.mark.parametrize(
    ("number", "is_the_same"),
    [
        (1, "all(result[name].equals(panel.result[name]) for name in asia.variables)"),
        (2, "result.equals(panel.result)"),
        (6, "result.network == panel.network"),
        (8, "result.table.equals(panel.result.table)"),
        (9, "result.network == panel.network"),
    ],
)
def test_the_code_under_a_panel_runs_when_pasted_and_gives_what_the_panel_shows(run, number, is_the_same):
    panel = open_panel(run, number).run()
    code = panel.downloads.content("code.py").decode()
    assert "given(" not in code  # it uses the lesson's own names
    run(code)
    assert run(is_the_same)


def test_stepping_through_pc_ends_with_the_word_that_it_has_finished(run):
    panel = open_panel(run, 6)
    statuses = []
    while len(statuses) < 10 and "Finished" not in panel.status:
        panel.step()
        statuses.append(panel.wait().status)
    assert len(statuses) > 2
    assert "Finished" in statuses[-1]
    assert panel.network.edges == run("bnlab.learn(patients, 'pc').edges")


def test_the_panel_of_the_lesson_on_trust_sends_nobody_to_a_query_tab(run):
    panel = open_panel(run, 9).run()
    panel.bootstrap()
    status = panel.wait().status
    assert "resampled" in status
    assert "Query" not in status + prose(lesson(9))


def test_a_changed_number_fails_nbval(tmp_path):
    notebook = read(SOLUTIONS[0])
    [answer] = [cell for cell in notebook.cells if cell.get("execution_count") == 3]
    answer.outputs[0].data["text/plain"] += "1"  # one more decimal
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "no:cacheprovider", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "Cell 2: Cell outputs differ" in run.stdout
    assert "1 failed, 5 passed" in run.stdout
