"""Each panel's job, by clicking, in a Chromium that cannot reach the outside."""

import json
import re

import nbformat
from playwright.sync_api import expect

import bnlab

LAB = "import bnlab, threading\nlab = bnlab.lab()\nlab"
THREADS = "[thread.name for thread in threading.enumerate() if thread.name.startswith('bnlab')]"
SMOKE = 'it\'s "smoke" <b>'


def upload(screen, name, content):
    with screen.page.expect_file_chooser() as chooser:
        screen.press("Upload a file…")
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})


def generation(status):
    return int(re.search(r"generation ([\d,]+)", status, re.IGNORECASE)[1].replace(",", ""))


def wait_for_plot(page, beyond):
    """Wait until the plot in view has passed a generation."""
    plot = page.locator(".js-plotly-plot:visible").element_handle()
    page.wait_for_function("([plot, beyond]) => plot.data[0]?.x.at(-1) > beyond", arg=[plot, beyond])


def test_from_a_semicolon_csv_to_a_chain_graph(jupyter, page):
    table = bnlab.datasets.network("asia").sample(2000).rename(columns={"smoke": SMOKE})
    screen = jupyter.run(page, LAB)
    upload(screen, "clinic.csv", table.to_csv(sep=";", index=False).encode())
    screen.says("2,000 rows of 8 variables")
    screen.unfold("Columns")
    screen.choose("leave_out", "asia")
    screen.says("of 7 variables")
    screen.choose("outcome", "dysp")
    assert screen.panel.locator("td").nth(8).inner_text() == SMOKE

    screen.tab("Learn")
    screen.panel.locator(".bnlab-outcome option:checked", has_text="dysp").wait_for(state="attached")
    screen.unfold("Expert knowledge")
    screen.choose("required", SMOKE, "bronc")
    screen.unfold("Genetic algorithm")
    screen.type("generations", "900000")
    reached = 0
    for label in ("Run", "Continue"):
        screen.press(label)
        wait_for_plot(page, reached)
        screen.press("Stop")
        reached = generation(screen.says("Stopped"))
    screen.press("Step")
    screen.says(f"At generation {reached + 1:,}:")
    assert f"generations={reached + 1}" in screen.code()
    learned = bnlab.learn(
        table.drop(columns="asia"), outcome="dysp", required=[(SMOKE, "bronc")], generations=reached + 1
    )
    saved = jupyter.folder / "downloaded.json"
    saved.write_bytes(screen.download("network.json"))
    assert set(bnlab.read_network(saved).edges) == set(learned.edges)

    screen.tab("Query")
    screen.says("Click on a state")
    screen.click_bar(SMOKE, 1)
    screen.says("This evidence has probability")
    posterior = learned.network.query("bronc", {SMOKE: "yes"})["yes"]
    assert f"{posterior:.0%}" in json.dumps(screen.nodes()["bronc"]["shapes"])

    screen.tab("Classify")
    screen.type("cv", "2")
    screen.press("Run")
    screen.says("The best accuracy")
    screen.panel.locator(".js-plotly-plot").get_by_text("true positive rate").wait_for()
    screen.panel.get_by_role("cell", name="majority").click()
    screen.panel.get_by_text("The majority needs no feature").wait_for()

    screen.tab("Rules")
    screen.press("Run")
    screen.says("Finished")
    assert {SMOKE, "bronc", "dysp"} <= set(screen.nodes())
    screen.panel.locator("tr[tabindex]").first.click()
    screen.panel.get_by_text("chains of the selected rule").wait_for()
    assert screen.download("graph.html").startswith(b"<!DOCTYPE html>")
    assert "bnlab.read_table('clinic.csv')" in screen.code()
    assert page.locator(".jp-OutputArea .jp-RenderedText").all_inner_texts() == []
    assert page.errors == page.outside == []


def test_a_large_upload_arrives_a_huge_one_is_refused_and_a_new_run_of_the_cell_ends_the_search(jupyter, page):
    screen = jupyter.run(page, LAB)
    large, huge = jupyter.folder / "large.csv", jupyter.folder / "huge.csv"
    large.write_text("a;b\n" + f"{'x' * 300};p\n{'y' * 300};q\n" * 20_000)  # over the 10 MB of a server's message
    with huge.open("wb") as file:
        file.truncate(200_000_001)
    screen.panel.locator("input[type=file]").set_input_files(huge)
    assert "too large" in screen.panel.get_by_role("alert").filter(has_text="huge.csv").inner_text()
    screen.panel.locator("input[type=file]").set_input_files(large)
    screen.says("40,000 rows")

    screen.tab("Learn")
    screen.unfold("Genetic algorithm")
    screen.type("generations", "900000")
    screen.press("Run")
    wait_for_plot(page, 0)
    assert jupyter.ask(page, THREADS)
    jupyter.ask(page, "bool(old := lab)")
    jupyter.command(page, "notebook:run-all-cells")
    screen.says("Start from")
    assert jupyter.ask(page, "old.learn.wait().status").startswith("Stopped")
    assert jupyter.ask(page, f"[old.query.wait().busy, {THREADS}]") == [False, []]
    assert page.errors == page.outside == []


def test_a_panel_alone_a_graph_and_a_figure_show_in_both_themes(jupyter, page):
    page.emulate_media(color_scheme="null")  # or Playwright would impose its own on every frame
    asia = "import bnlab\nasia = bnlab.datasets.network('asia')\nasia"
    panel = "bnlab.widgets.QueryPanel(asia, evidence={'lung': 'yes'})"
    screen = jupyter.run(page, asia, "bnlab.learn(asia.sample(100)).plot()", panel)
    screen.click_bar("either", 1)
    screen.says("impossible")
    page.locator(".js-plotly-plot").get_by_text("generation").wait_for()
    assert page.locator("[data-title*=Share]").count() == 0
    frame, still = (page.locator(part).bounding_box() for part in (".bnlab-frame", ".bnlab-frame + img"))
    assert frame["y"] == still["y"]
    assert frame["height"] >= still["height"]
    graph = page.frame_locator(".bnlab-frame").locator(".bnlab-graph")
    expect(graph).to_have_css("background-color", "rgb(255, 255, 255)", timeout=60_000)
    try:
        jupyter.command(page, "apputils:change-theme", theme="JupyterLab Dark")
        expect(graph).to_have_css("background-color", "rgb(17, 17, 17)", timeout=60_000)
    finally:
        jupyter.command(page, "apputils:change-theme", theme="JupyterLab Light")
    assert page.errors == page.outside == []


def test_an_untrusted_notebook_shows_still_graphs_and_says_that_panels_need_a_kernel(jupyter, page):
    shown = [bnlab.datasets.network("asia"), bnlab.lab()]
    outputs = [nbformat.v4.new_output("display_data", thing._repr_mimebundle_()) for thing in shown]
    jupyter.open(page, "", outputs=outputs)
    page.get_by_text("needs a running kernel").wait_for()
    image = page.get_by_alt_text("Graph of 8 variables")
    image.wait_for()
    page.wait_for_function("image => image.naturalHeight > 200", arg=image.element_handle())
    assert page.locator("iframe").count() == 0


def test_the_lab_runs_under_voila(voila):
    voila.press("Open titanic")
    voila.says("1,309 rows")
    for tab in ("Learn", "Rules"):
        voila.tab(tab)
        voila.press("Run")
        voila.says("Finished")
        wait_for_plot(voila.page, 0)
        assert {"sex", "survived"} <= set(voila.nodes())
