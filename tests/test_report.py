import base64
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from bnlab.course import NOTEBOOKS
from bnlab.report import export

TARGET, NAME, STATE = 'the "score" {0}', "<img src=x onerror=alert(1)> *a* [b](c) $d$", "</script><b>x"
NOTE = "Ring Jo Bloggs on 555 0199"
HEADINGS = [
    "In short",
    "What was observed",
    "The effect",
    "The data",
    "The network",
    "Edge strength",
    "How well",
    "Rules",
    "Chains",
    "The predictors",
]


def saved(table, folder):
    table.to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The command's report on a numeric target with gaps, by a user whose "python3" kernel is broken."""
    folder, rng = tmp_path_factory.mktemp("private folder"), np.random.default_rng(0)
    high = np.arange(200) < 80
    table = {
        "patient": [f"Secret {i}" for i in range(200)],
        NAME: np.where(high, STATE, "it's"),
        TARGET: np.where(np.arange(200) % 20, 10 * high + rng.random(200), np.nan),
        "note": np.where(np.arange(200) % 100 == 1, NOTE, np.where(high, "seen", "unseen")),
        "noise": rng.choice(["p", "q"], 200),
    }
    file = saved(pd.DataFrame(table), folder)
    (folder / "kernels" / "python3").mkdir(parents=True)
    kernel = {"argv": ["no-such-python", "{connection_file}"], "display_name": "Broken", "language": "python"}
    (folder / "kernels" / "python3" / "kernel.json").write_text(json.dumps(kernel))
    options = [
        "--target",
        TARGET,
        "--cuts",
        f"{TARGET}=5",
        "--seed",
        "7",
        "--effect",
        "noise",
        "--tiers",
        "noise",
        "note",
    ]
    command = [sys.executable, "-m", "bnlab", "report", file, *options]
    subprocess.run(command, cwd=folder, env=os.environ | {"JUPYTER_PATH": str(folder)}, check=True)
    return folder / "table-report.html"


def test_the_report_shows_every_figure_with_the_outside_unreachable(report, page):
    page.goto(report.as_uri())
    page.wait_for_selector(".js-plotly-plot .scatterlayer .trace")
    assert len(page.frames) == 4
    for frame in page.frames[1:]:
        frame.wait_for_selector(".stage[aria-label]")
        assert TARGET in frame.get_attribute(".stage", "aria-label")
    traces = page.locator(".scatterlayer .trace").count()
    page.locator(".legendtoggle").first.click()
    page.wait_for_function(f"() => document.querySelectorAll('.scatterlayer .trace').length < {traces}")
    assert page.locator("iframe:visible").count() == 3  # each covers its still image
    assert page.locator("figure img:visible").count() == 0
    assert page.locator("a[href]").count() == 0
    assert (page.errors, page.outside) == ([], [])


def test_the_report_keeps_its_pictures_where_no_script_runs(report, browser):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report.as_uri())
    widths = [image.bounding_box()["width"] for image in page.locator("img:visible").all()]
    page.close()
    assert len(widths) == 4
    assert min(widths) > 100


def test_the_report_has_its_parts_and_the_right_figures(report):
    soup = BeautifulSoup(report.read_text("utf-8"), "html.parser")
    headings = [heading.text for heading in soup.select("h2")]
    assert all(any(text.startswith(wanted) for text in headings) for wanted in HEADINGS)
    rows = [[cell.text for cell in row.select("td")] for row in soup.select("tr")]
    # Every twentieth target is empty: 4 of the 80 high ones, and 6 of the 120 low ones.
    assert [f"{TARGET} (target)", "<= 5 ×114> 5 ×76", "10"] in rows
    # Wilson's interval for 76 of 76 starts at 76 / (76 + 1.96²).
    assert [STATE, "76", "76", "100% (95.2% to 100.0%)"] in [row[1:5] for row in rows]
    for sentence in [
        "right in 100%",
        "right in 60%",
        "is a clear gain",
        "The other 10 have no value",
        "seed was 7",
    ]:
        assert sentence in soup.text
    assert f"numba {version('numba')}" in soup.text


def test_the_report_holds_no_code_rows_paths_or_markup_of_the_users(report):
    html = report.read_text("utf-8")
    for private in ["Secret", "private folder", sys.prefix, str(NOTEBOOKS.parent), "import bnlab", "sections."]:
        assert private not in html
    soup = BeautifulSoup(html, "html.parser")
    assert soup.h1.text == soup.title.text == f"What predicts “{TARGET}”?"
    assert not soup.select("[onerror], a[href]")
    assert all(
        address.startswith("data:")
        for one in soup.select("[src], [href]")
        if (address := one.get("src") or one["href"])
    )


def test_a_rare_text_is_in_no_part_of_the_file(report):
    html = report.read_text("utf-8")
    images = [base64.b64decode(code).decode() for code in re.findall(r"svg\+xml;base64,([\w+/=]+)", html)]
    frames = [frame["srcdoc"] for frame in BeautifulSoup(html, "html.parser").select("iframe")]
    assert "rare value 1" in frames[0]  # in the tooltip of a CPT
    assert len(images) >= 4
    assert not any("Bloggs" in part or "555 0199" in part for part in [html, *images, *frames])


@pytest.fixture(scope="module")
def survival_report(tmp_path_factory):
    """A report with the widest tables, long names, and a network that is one tall chain."""
    folder, rng = tmp_path_factory.mktemp("survival"), np.random.default_rng(0)
    steps = np.cumsum(rng.random((400, 16)) < 0.1, axis=1) % 2
    table = pd.DataFrame(np.where(steps, "a_state_with_quite_a_long_name_and_no_spaces", "other")).add_prefix("step ")
    table = table.rename(columns={"step 15": "the_answer_to_the_last_question_of_the_long_interview"})
    ends, lost = rng.exponential(np.where(steps[:, -1], 20, 90)), rng.uniform(20, 200, 400)
    table = table.assign(week=np.minimum(ends, lost).round(1), arrest=ends < lost, home=np.arange(400) // 2)
    parameters = {"time": "week", "event": "arrest", "horizon": 52, "group": "home", "effect": "step 14"}
    parameters |= {"file": str(saved(table, folder)), "target": None, "tiers": list(table.columns[:16])}
    quick = "import bnlab.report.study as study; study.REPLICATES = study.FOLDS = 5"
    (folder / "report.html").write_text(export.as_page(export.run_notebook(parameters, quick), ""), "utf-8")
    return folder / "report.html"


@pytest.mark.parametrize("sheet", [(210, 297), (215.9, 279.4)], ids=["A4", "Letter"])
def test_every_table_and_picture_fits_the_printed_page(survival_report, page, sheet):
    width, height = ((length - margins) * 96 / 25.4 for length, margins in zip(sheet, (30, 32), strict=True))
    page.set_viewport_size({"width": int(width), "height": int(height)})
    page.emulate_media(media="print")
    page.goto(survival_report.as_uri())
    assert page.locator("iframe:visible, .js-plotly-plot:visible").count() == 0
    images = [image.bounding_box() for image in page.locator("img:visible").all()]
    assert len(images) == 4
    assert height / 2 < max(box["height"] for box in images) < height
    assert page.evaluate("[...document.images].every(i => getComputedStyle(i).breakInside == 'avoid')")
    right = "Math.max(...[...document.querySelectorAll('td, th, img')].map(e => e.getBoundingClientRect().right))"
    assert page.evaluate(right) <= width + 1


def test_a_report_on_arrests_speaks_of_no_patient_and_no_death(survival_report):
    soup = BeautifulSoup(survival_report.read_text("utf-8"), "html.parser")
    assert soup.h1.text == "What predicts arrest by 52 weeks?"
    assert not re.findall(r"patient|died|death|surviv|alive|sample_group", soup.body.text)
    assert all("survived" not in frame["srcdoc"] for frame in soup.select("iframe"))
    assert "Column 'home' puts them into 200 groups" in soup.text


def test_the_notebook_is_saved_with_outputs_that_nbval_compares():
    path = NOTEBOOKS / "report.ipynb"
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)
    assert "nbval" not in json.dumps([(cell.source, cell.metadata) for cell in cells]).lower()
    assert sum("image/svg+xml" in output.data for cell in cells for output in cell.outputs) == 4
    assert path.stat().st_size < 5e6
