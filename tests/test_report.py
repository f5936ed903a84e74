import json
import os
import subprocess
import sys
from importlib.metadata import version

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import bnlab
from bnlab.course import NOTEBOOKS
from bnlab.report import export, sections
from bnlab.report.groups import Groups
from bnlab.report.study import read_study
from bnlab.report.validation import Validation

TARGET, NAME, STATE = 'the "score" {0}', "<img src=x onerror=alert(1)> *a* [b](c) $d$", "</script><b>x"
HEADINGS = ["In short", "The data", "The network", "Edge strength", "How well", "Rules", "Chains", "The predictors"]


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
        "noise": rng.choice(["p", "q"], 200),
    }
    file = saved(pd.DataFrame(table), folder)
    (folder / "kernels" / "python3").mkdir(parents=True)
    kernel = {"argv": ["no-such-python", "{connection_file}"], "display_name": "Broken", "language": "python"}
    (folder / "kernels" / "python3" / "kernel.json").write_text(json.dumps(kernel))
    options = ["--target", TARGET, "--cuts", f"{TARGET}=5", "--seed", "7"]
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
    assert [f"{NAME} = {STATE}", "76", "76", "100% (95.2% to 100.0%)"] in [row[1:5] for row in rows]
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
    assert not soup.select("[onerror], a")
    assert all(
        address.startswith("data:")
        for one in soup.select("[src], [href]")
        if (address := one.get("src") or one["href"])
    )


def test_a_target_without_edges_gets_a_whole_report_that_says_why(tmp_path):
    rows = [(a, b, c) for a in "ab" for b in "cd" for c in "yyn"] * 2 + [("a", "c", "rare")]
    file = saved(pd.DataFrame(rows, columns=["first", "second", "answer"]), tmp_path)
    page = export.as_page(export.run_notebook({"file": str(file), "target": "answer"}), "")
    assert "“answer” has no edges in this network" in page
    assert "none was found that does" in page
    assert "There are no rules, since" in page
    assert "There are no chains, since" in page
    assert "is no clear gain" in page
    assert "fewer than 10 rows have: “n” and “rare”" in page


def cells(section):
    return [[cell.text for cell in row.select("td")] for row in BeautifulSoup(section.data, "html.parser").select("tr")]


def test_the_counts_of_a_survival_report_are_real_patients(tmp_path):
    patients = bnlab.datasets.melanoma()
    study = read_study(saved(patients, tmp_path), time="years", event="died", horizon=10)
    groups = Groups(study, bnlab.bootstrap(study.table, 40, outcome="survived"))
    died, alive = patients["died"].astype(bool) & (patients["years"] <= 10), patients["years"] >= 10

    def counts(rows):
        return [str((rows & part).sum()) for part in (True, died, alive, ~died & ~alive)]

    assert study.question == "What predicts survival to 10 years?"
    assert f"Of 205 patients, {died.sum()} had died by 10 years, and {alive.sum()} were known" in groups.of_all()
    assert ["ulcer", "no", *counts(patients["ulcer"] == "no")] in [row[:6] for row in cells(groups.by_predictor())]
    rules = bnlab.extract_rules(groups.network, "survived", max_rules=8)
    first = rules.apply(patients.drop(columns=["years", "died"])).rows["rule"].fillna(len(rules))
    assert [row[2:6] for row in cells(groups.by_rule(rules))[1:]] == [counts(first == k) for k in range(len(rules) + 1)]


def test_a_report_says_once_that_its_figures_are_estimates(monkeypatch, recwarn):
    study = read_study(None, "survived", drop=["age"])
    replicates = bnlab.bootstrap(study.table, 2, outcome="survived")
    assert "estimates" not in Groups(study, replicates).by_predictor().data
    monkeypatch.setattr("bnlab.inference.engine.MAX_TREE_CELLS", 3)
    assert Groups(study, replicates).by_predictor().data.count("estimates") == 1
    assert not recwarn


def test_a_horizon_without_a_unit_is_still_named(tmp_path):
    file = saved(bnlab.datasets.melanoma().rename(columns={"years": "seen"}), tmp_path)
    assert read_study(file, time="seen", event="died", horizon=5).question == "What predicts survival to time 5?"


def test_the_strength_graph_shows_the_edges_of_the_reports_own_network():
    study = read_study(None, "survived")
    replicates = bnlab.bootstrap(study.table, 10, outcome="survived")
    drawn = [(edge.source, edge.target) for edge in sections.strength_graph(study, replicates).edges]
    assert set(replicates.network.edges) <= set(drawn)
    assert len(set(map(frozenset, drawn))) == len(drawn)


def test_a_diagnosis_with_many_symptoms_is_told_to_drop_the_outcome(tmp_path):
    rng = np.random.default_rng(0)
    ill = rng.random(600) < 0.5
    table = pd.DataFrame(rng.random((600, 40)) < np.where(ill, 0.58, 0.42)[:, None]).add_prefix("sign").assign(ill=ill)
    study = read_study(saved(table, tmp_path), "ill")
    validation = Validation(study, bnlab.compare_classifiers(study.labelled, "ill", methods=["outcome"], cv=5))
    assert "Logistic regression, the usual method, predicts better" in validation.verdict()
    assert "--no-outcome" in validation.shortcomings().data


def test_four_rows_make_no_clear_gain(tmp_path):
    study = read_study(saved(pd.DataFrame({"sign": list("aabb"), "ill": list("nnyy")}), tmp_path), "ill")
    comparison = bnlab.compare_classifiers(study.labelled, "ill", methods=["outcome"], cv=study.folds)
    assert "that is no clear gain" in Validation(study, comparison).verdict()


def test_what_the_reader_did_is_told_without_a_cell(tmp_path):
    (tmp_path / "t.csv").write_text("dose,ill\n" + "".join(f"{k}.5,{k % 2}\n" for k in range(60)) + "ask Ms Rao,1\n")
    with pytest.warns(bnlab.InputWarning, match="ask Ms Rao"):
        study = read_study(tmp_path / "t.csv", "ill")
    told = sections.data(Groups(study, bnlab.bootstrap(study.table, 1, edges=[]))).data
    assert any("dose" in note for note in study.warnings)
    assert "<li>" in told
    assert "Rao" not in told


def test_no_cut_point_is_a_patients_number(tmp_path):
    numbers = 4_000_000_000 + np.random.default_rng(0).choice(10**8, 200, replace=False)
    study = read_study(saved(pd.DataFrame({"number": numbers, "ill": np.arange(200) % 2}), tmp_path), "ill")
    told = sections.data(Groups(study, bnlab.bootstrap(study.table, 1, edges=[]))).data
    assert "×50" in told
    assert not any(str(number) in told for number in numbers)


def test_a_study_of_survival_has_the_weights_and_neither_time_nor_event(tmp_path):
    patients = bnlab.datasets.melanoma()
    study = read_study(saved(patients, tmp_path), time="years", event="died", horizon=5, drop=["sex"])
    assert study.predictors == ["age", "thickness", "ulcer"]
    assert round(study.table["sample_weight"].sum()) == len(patients)
    assert study.labelled["sample_weight"].nunique() > 1


def test_cut_points_overrule_the_count_of_bins_in_their_own_columns(tmp_path):
    study = read_study(saved(bnlab.datasets.melanoma(), tmp_path), "age", bins=3, cuts={"age": ["50"]})
    assert study.summary["states"].map(len).to_dict() == {
        "years": 3,
        "died": 2,
        "sex": 2,
        "age": 2,
        "thickness": 3,
        "ulcer": 2,
    }
    assert set(study.labelled["age"]) == {"<= 50", "> 50"}
    assert study.bins_of(study.predictors) == {"years": 3, "thickness": 3}


def test_a_wide_table_is_drawn_around_its_target_and_listed_in_part(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(40, 100))).add_prefix("x")
    study = read_study(saved(table, tmp_path), "x99")
    graph = sections.network_graph(study, bnlab.fit(table, [("x0", "x1"), ("x1", "x2"), ("x2", "x99")]))
    assert [node.name for node in graph.nodes] == ["x1", "x2", "x99"]
    assert graph.note == "The picture shows the part of it around the target."
    listed = sections.data(Groups(study, bnlab.bootstrap(table, 1, edges=[]))).data
    assert "x99 (target)" in listed
    assert "the first 60 of 100" in listed
    assert (study.folds, study.replicates) == (5, 40)


def test_the_network_of_a_very_wide_table_keeps_the_columns_with_the_best_edges_to_the_target(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 121))).add_prefix("x")
    table["x120"] = table["x120"].where(table.index < 20, table["x119"])
    study = read_study(saved(table, tmp_path), "x120")
    empty = bnlab.score(table, [])
    gains = pd.Series({name: bnlab.score(table, [(name, "x120")]) - empty for name in study.predictors})
    kept = gains.index.isin(study.narrowed.columns)
    assert kept.sum() == 100
    assert gains[kept].min() >= gains[~kept].max() - 1e-5
    assert study.labelled.shape == table.shape  # a choice made on all the rows would flatter the classifiers


def test_the_notebook_is_saved_with_outputs_that_nbval_compares():
    path = NOTEBOOKS / "report.ipynb"
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)
    assert "nbval" not in json.dumps([(cell.source, cell.metadata) for cell in cells]).lower()
    assert sum("image/svg+xml" in output.data for cell in cells for output in cell.outputs) == 4
    assert path.stat().st_size < 5e6
