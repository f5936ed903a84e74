"""Each panel's job, by clicking, in a Chromium that cannot reach the outside."""

import json
import re

import nbformat
from playwright.sync_api import expect

import bnlab

LAB = "import bnlab, threading\nlab = bnlab.lab()\nlab"
THREADS = "[thread.name for thread in threading.enumerate() if thread.name.startswith('bnlab')]"
SMOKE = 'it\'s "smoke" <b>'
# Whether a canvas has the white letters, and not the white boxes, of a graph in the dark theme.
LIGHT_TEXT = """(canvas) => {
    const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
    const painted = pixels.filter((pixel) => pixel >>> 24 === 255);
    const light = painted.filter((pixel) => (pixel & 255) > 200);
    return light.length > 0 && light.length < painted.length / 4;
}"""
CUT_OFF = """(all) => all.filter((it) => {
    const own = it.getBoundingClientRect(), room = it.closest(".bnlab-field").getBoundingClientRect();
    return own.right > room.right + 1 || own.bottom > room.bottom + 1 || it.scrollWidth > it.clientWidth;
}).map((it) => it.textContent)"""
# As on a slow computer, JupyterLab's look for a widget wakes only when all the widgets have been made.
LATE_LOOK = """if (window === top && !sessionStorage.wasLate) {
    sessionStorage.wasLate = true;
    const later = setTimeout, areMade = () => globalThis.bnlabKeys;
    window.lateLooks = 0;
    window.setTimeout = (wake, delay, ...more) => {
        if (areMade() || !Error().stack.includes("get_model")) return later(wake, delay, ...more);
        const look = () => later(areMade() ? wake : look, areMade() ? 2100 : 100);
        window.lateLooks++;
        return look();
    };
}"""
NAMELESS = "(all) => all.filter((it) => !it.ariaLabel && !it.labels[0]?.textContent.trim()).map((it) => it.outerHTML)"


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
    assert screen.panel.locator("td").nth(4).inner_text() == SMOKE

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
    assert {SMOKE, "bronc", "dysp"} <= {label.split(" = ")[0] for label in screen.nodes()}
    screen.panel.locator("tr[tabindex]").first.click()
    screen.panel.get_by_text("highlight=0").wait_for()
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
        page.wait_for_function(LIGHT_TEXT, arg=screen.panel.locator("canvas").element_handle(), polling=300)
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
    expect(voila.panel.get_by_label("Or its path")).to_be_hidden()
    for tab in ("Learn", "Rules"):
        voila.tab(tab)
        voila.press("Run")
        voila.says("Finished")
        wait_for_plot(voila.page, 0)
        assert {"sex", "survived"} <= {label.split(" = ")[0] for label in voila.nodes()}


def test_the_lab_and_a_lessons_panel_draw_everything_on_a_computer_twelve_times_slower(jupyter, page):
    lab = "import bnlab\nlab = bnlab.lab('titanic')\nlab.selected_index = 1\nlab"
    jupyter.open(page, lab, "bnlab.widgets.QueryPanel(bnlab.datasets.network('asia'))")
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 12})
    # Whatever the machine, the widgets' scripts also come later than the two seconds that anywidget allows them.
    page.evaluate("""() => {
        const make = URL.createObjectURL, late = "await new Promise((resolve) => setTimeout(resolve, 2500));\\n";
        URL.createObjectURL = (blob) => make(blob.type === "text/javascript" ? new Blob([late, blob], blob) : blob);
    }""")
    jupyter.command(page, "notebook:run-all-cells")
    learn, query = (
        jupyter.screen(page, ".bnlab-LearnPanel"),
        jupyter.screen(page, ".jp-OutputArea-output > .bnlab-QueryPanel"),
    )
    query.wait_for_paint()
    learn.press("Run")
    learn.says("Finished")
    learn.wait_for_paint()
    wait_for_plot(page, 0)
    learn.panel.get_by_role("option", name="network.json").wait_for(state="attached")
    learn.tab("Data")
    page.get_by_role("cell", name="survived", exact=True).wait_for()
    assert all("Failed to initialize model" in error for error in page.errors)


def tab_to(page, name):
    """Press Tab until the control with this accessible name has the focus."""
    control = page.locator(".bnlab-panel:visible").get_by_label(name, exact=True)
    control = control.or_(page.locator(".bnlab-panel:visible").get_by_role("button", name=name)).first
    expect(control).to_be_enabled(timeout=180_000)
    handle = control.element_handle()
    is_ahead = handle.evaluate("(it) => Boolean(document.activeElement.compareDocumentPosition(it) & 4)")
    for _ in range(60):
        if handle.evaluate("(it) => it === document.activeElement"):
            return
        page.keyboard.press("Tab" if is_ahead else "Shift+Tab")
    raise AssertionError(f"Tab does not reach {name}")


def enter(page, name, text=""):
    tab_to(page, name)
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def next_tab(page, title):
    for _ in range(60):
        if page.evaluate("document.activeElement.matches('.jupyter-widget-tab .lm-TabBar-tab')"):
            break
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.locator(f".bnlab-{title}Panel").wait_for()


def test_every_tab_is_worked_by_keys_alone_and_none_of_them_reaches_the_notebook(jupyter, page):
    screen = jupyter.run(page, LAB, "1 + 1")
    screen.says("Start from")
    before = jupyter.cells(page)
    screen.panel.get_by_label("Example").focus()
    enter(page, "Example", "titanic")
    screen.says("1,309 rows")
    enter(page, "Columns and bins")
    enter(page, "Leave out", "sex")  # on its way, "s" is survived and "x" would cut the cell
    screen.says("of 3 variables")
    assert "columns=['sex']" in screen.code()
    enter(page, "sex  ×")
    screen.says("of 4 variables")
    enter(page, "Cut points", "age")
    enter(page, "Cut points: numbers", "1,5; 14")
    screen.panel.get_by_text("<= 1.5").wait_for()

    next_tab(page, "Learn")
    tab_to(page, "Method")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    enter(page, "Step")
    for number in range(2):
        screen.says(f"At generation {number}")
        expect(screen.panel.get_by_role("button", name="Step")).to_be_focused(timeout=180_000)
        page.keyboard.press("Enter")
    screen.says("At generation 2")
    enter(page, "Run")
    screen.says("Finished")
    assert "method='matrix'" in screen.code()
    enter(page, "Edit", "age")
    screen.panel.get_by_role("option", name="survived: drop").wait_for(state="attached")
    enter(page, "Edit: child and action", "survived")
    screen.says("Edited")

    next_tab(page, "Query")
    enter(page, "Seen", "sex")
    screen.panel.get_by_role("option", name="female").wait_for(state="attached")
    enter(page, "Seen: state", "m")  # which would make the cell Markdown
    screen.says("This evidence has probability 0.644")

    next_tab(page, "Classify")
    enter(page, "Folds", "2")
    tab_to(page, "selective")
    page.keyboard.press("Space")
    enter(page, "Run")
    screen.says("The best accuracy")
    assert "methods=['naive','tan'],cv=2" in "".join(screen.code().split())

    next_tab(page, "Rules")
    enter(page, "Run")
    screen.says("Finished")
    with page.expect_download() as download:
        enter(page, "Download", "rules")
    assert download.value.suggested_filename == "rules.csv"
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    screen.panel.get_by_text("highlight=1").wait_for()

    # The notebook's commands, in each kind of control.
    kinds = {"Rules": ["tr[tabindex]", ".stage", "button:enabled"], "Classify": ["[type=checkbox]", "[type=text]"]}
    for title, selectors in (kinds | {"Learn": [".noUi-handle", "select"]}).items():
        screen.tab(title)
        for control in (*map(screen.panel.locator, selectors), page.locator(".bnlab-lab .lm-mod-current")):
            control.first.focus()
            page.keyboard.type("xmddab1")
    assert jupyter.cells(page) == before
    assert page.locator(".bnlab-lab :is(select, input:not([type=file]))").evaluate_all(NAMELESS) == []
    assert page.errors == []


def test_an_ambiguous_file_is_settled_and_edges_are_edited_by_clicks_and_undone_by_keys_that_change_no_cell(
    jupyter, page, monkeypatch
):
    table = bnlab.datasets.network("asia").sample(1000)[["smoke", "bronc", "dysp"]]
    content = table.assign(seen=["01/02/2024", "03/04/2024"] * 500).to_csv(index=False).encode()
    screen = jupyter.run(page, LAB, "")
    upload(screen, "visits.csv", content)
    assert "dayfirst" not in screen.says("Dates")
    screen.choose("dayfirst", "day first: 31/12")
    screen.says("visits.csv: 1,000 rows")
    screen.panel.get_by_text("<= 2024-02-01").wait_for()

    screen.tab("Learn")
    screen.press("Run")
    screen.says("Finished")
    first, second = jupyter.ask(page, "lab.learn.network.edges")
    screen.click_edge(*first)
    screen.press("Drop")
    screen.says("with 1 edge.")
    screen.click_edge(*second)
    screen.press("Reverse")
    screen.panel.get_by_text("reverse=").wait_for()
    screen.click_node("seen")
    screen.click_node("smoke")
    status = screen.says("with 2 edges.")

    monkeypatch.chdir(jupyter.folder)
    (jupyter.folder / "visits.csv").write_bytes(content)
    names = {}
    exec(screen.code(), names)
    assert set(names["network"].edges) == {tuple(second[::-1]), ("seen", "smoke")}
    assert f" {names['result'].score:,.1f} (" in status

    # Ctrl+Z undoes the edit, and not what was typed in a cell, wherever in the panel the last click was.
    editor = page.locator(".jp-Cell .cm-content").last
    editor.click()
    page.keyboard.type("dose = 250")
    before = jupyter.cells(page)
    screen.panel.get_by_role("status").click()
    page.keyboard.press("Control+z")
    screen.says("with 1 edge.")
    screen.panel.locator("canvas").click(position={"x": 3, "y": 3})
    page.keyboard.press("Control+Shift+z")
    screen.says("with 2 edges.")
    page.keyboard.type("xm")
    screen.panel.get_by_role("button", name="add seen").click()  # a chip, which takes the focus with it
    screen.says("with 1 edge.")
    page.keyboard.press("Control+z")
    screen.says("with 2 edges.")
    screen.panel.get_by_label("Most parents").click()
    page.keyboard.type("3")
    for _ in range(3):  # the first takes back the typing
        page.keyboard.press("Control+z")
    expect(screen.panel.get_by_label("Most parents")).to_have_value("")
    assert jupyter.cells(page) == before
    assert before[-1] == ("code", "dose = 250")
    assert page.errors == page.outside == []


def test_a_large_graph_is_readable_and_stays_put_and_a_panel_outlasts_a_slow_reload_and_says_when_its_kernel_is_gone(
    jupyter, page
):
    andes = "import bnlab\nandes = bnlab.widgets.QueryPanel(bnlab.datasets.network('andes'))\nandes"
    cpts = {"many": {f"s{i}": i / 210 for i in range(1, 21)}, "coin": {"heads": 0.5, "tails": 0.5}}
    jupyter.run(page, andes, f"bnlab.widgets.QueryPanel(bnlab.Network.from_cpts({cpts}))")
    screen, small = (jupyter.screen(page, f".bnlab-panel >> nth={i}") for i in range(2))
    small.click_bar("many", 5)  # the bar of the 15 other states, which picks none of them
    small.click_bar("coin", 0)
    small.says("This evidence has probability 0.5.")
    small.choose("variable", "many")
    small.panel.get_by_role("cell", name="s20").wait_for(state="attached")
    assert small.panel.locator(".bnlab-table-view td:first-child").all_inner_texts()[:20] == list(cpts["many"])

    screen.wait_for_paint()
    assert screen.smallest_text() > 9.99

    def places():
        canvas = screen.panel.locator("canvas").evaluate(
            "(it) => it.getBoundingClientRect().y - it.closest('.bnlab-panel').getBoundingClientRect().y"
        )
        return canvas, screen.on_canvas(0, 0), {name: (node["x"], node["y"]) for name, node in screen.nodes().items()}

    before, name = places(), screen.panel.get_by_label("Focus").input_value()
    screen.click_bar(name, 0)
    screen.says("This evidence has probability")
    assert places() == before
    seen = dict.fromkeys(list(before[2])[:4], "false")
    jupyter.ask(page, f"andes.fields['evidence'].set({seen})")
    chips = screen.panel.locator(".bnlab-evidence .bnlab-chosen button")
    expect(chips).to_have_count(len(seen))
    assert chips.evaluate_all(CUT_OFF) == []
    assert places() == before
    screen.press("Clear")
    screen.says("Click on a state")

    def sentence_in(selector, pseudo):
        shown = """([selector, pseudo]) => [...document.querySelectorAll(selector)]
            .some((it) => getComputedStyle(it, pseudo).content.includes("needs a running kernel"))"""
        page.wait_for_function(shown, arg=[selector, pseudo], polling=300)

    jupyter.command(page, "docmanager:save")
    page.add_init_script(LATE_LOOK)
    page.reload()
    small.click_bar("coin", 0)
    small.says("Click on a state")
    assert page.evaluate("window.lateLooks") > 0

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    sentence_in(".bnlab-panel", "::before")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    sentence_in(".jp-OutputArea-output", "::after")
