"""The saved notebooks of the course. nbval runs them; this checks what a reader gets without running them."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parent.parent
START, *LESSONS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
SOLUTIONS = sorted((ROOT / "notebooks" / "solutions").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}")


every_notebook = each([START, *LESSONS, *SOLUTIONS])


def read(path):
    return nbformat.read(path, as_version=4)


def cells(path, kind):
    return [cell for cell in read(path).cells if cell.cell_type == kind]


def displays(path):
    return [output.data for cell in cells(path, "code") for output in cell.outputs if "data" in output]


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
    text = "".join(cell.source for cell in cells(START, "markdown"))
    assert [f"({lesson.name})" in text for lesson in LESSONS] == [True] * 10


def test_the_teacher_has_a_link_to_every_lesson():
    text = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    assert re.findall(r"\(\.\./notebooks/(.+?)\)", text) == [path.name for path in [START, *LESSONS]]


@every_notebook
def test_a_link_to_a_lesson_gives_its_number(path):
    text = "".join(cell.source for cell in cells(path, "markdown"))
    links = re.findall(r"\[(?:[Ll]esson )?(\d+)[^\]]*\]\((\d+)_", text)
    assert [(shown, file) for shown, file in links if int(shown) != int(file)] == []
    assert int(path.name[:2]) == int(re.match(r"# (?:Solutions to )?(\d*)", text)[1] or 0)


@every_notebook
def test_links_lead_to_files(path):
    links = [link for cell in cells(path, "markdown") for link in re.findall(r"\]\((.+?)\)", cell.source)]
    assert links
    assert [link for link in links if not (path.parent / link).is_file()] == []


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
    pictures = [
        data
        for data in displays(path)
        if "application/vnd.plotly.v1+json" in data or "<iframe" in data.get("text/html", "")
    ]
    assert len(pictures) >= 3
    assert all("<svg" in data.get("image/svg+xml", "") for data in pictures)


@each([START, *LESSONS])
def test_a_lesson_has_a_panel(path):
    assert any(WIDGET in data for data in displays(path))


@each(LESSONS)
def test_every_exercise_has_a_solution_that_checks_itself(path):
    asked, solved = exercises(path), exercises(path.parent / "solutions" / path.name)
    assert 2 <= len(asked) <= 3
    assert list(solved) == list(asked)
    assert all(re.search("^assert ", "\n".join(code), re.MULTILINE) for code in solved.values())


def test_the_best_score_visibly_rises_in_the_lesson_on_tuning():
    shown = displays(ROOT / "notebooks" / "05_tuning.ipynb")
    figures = [data["application/vnd.plotly.v1+json"] for data in shown if data.get("text/plain") == "<Figure>"]
    assert len(figures) >= 4
    for figure in figures:
        lines = [trace["y"] for trace in figure["data"] if "yaxis" not in trace]  # not the diversity
        best = [trace["y"] for trace in figure["data"] if "yaxis" not in trace and trace["line"]["dash"] == "solid"]
        height = max(map(max, lines)) - min(map(min, lines))
        assert max(y[-1] - y[0] for y in best) > height / 2


def test_a_changed_number_fails_nbval(tmp_path):
    notebook = read(SOLUTIONS[0])
    [answer] = [cell for cell in notebook.cells if cell.get("execution_count") == 3]
    answer.outputs[0].data["text/plain"] += "1"  # one more decimal
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "no:cacheprovider", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "Cell 2: Cell outputs differ" in run.stdout
    assert "1 failed, 3 passed" in run.stdout
