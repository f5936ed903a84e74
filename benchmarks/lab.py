"""How soon the lab answers in a browser, and how long each panel's job takes: python benchmarks/lab.py [rows]

It needs Chromium on PATH, and drives JupyterLab as the browser tests do.
"""

import runpy
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import median_time, show
from playwright.sync_api import sync_playwright

import bnlab

TESTS = Path(__file__).parents[1] / "tests"
REPEATS = 5

# The seconds from the next click until a condition holds and has been painted, by the page's own clock.
STOPWATCH = """(condition) => {
    const holds = new Function("panel", `return ${condition}`);
    const panel = [...document.querySelectorAll(".bnlab-panel")].find((one) => one.offsetParent);
    window.seconds = new Promise((resolve) => document.addEventListener("pointerdown", async () => {
        const started = performance.now(), frame = () => new Promise(requestAnimationFrame);
        while (!holds(panel)) await frame();
        await frame();
        resolve((performance.now() - started) / 1000);
    }, {once: true, capture: true}));
}"""
PLOT_MOVED = "panel.querySelector('.js-plotly-plot').data.length > 0"
STOPPED = "panel.querySelector('[role=status]').textContent.startsWith('Stopped')"
BARS = (
    "JSON.stringify(panel.querySelector('.bnlab-graph-view').network.body.data.nodes.get().map((node) => node.shapes))"
)


def response(screen, click, condition):
    screen.page.evaluate(STOPWATCH, condition)
    click()
    return screen.page.evaluate("window.seconds")


def responses(screen):
    """One round of Run, Stop and a click on a node."""
    screen.tab("Learn")
    screen.page.wait_for_function("document.querySelector('.js-plotly-plot')?.data.length === 0")
    moved = response(screen, lambda: screen.press("Run"), PLOT_MOVED)
    screen.page.wait_for_timeout(1000)
    stopped = response(screen, lambda: screen.press("Stop"), STOPPED)
    screen.press("Reset")
    screen.says("Press Run")
    screen.tab("Query")
    screen.says("Click on a state")
    screen.page.wait_for_timeout(1000)
    screen.panel.evaluate(f"(panel) => {{ window.before = {BARS} }}")
    redrawn = response(screen, lambda: screen.click_bar("INTUBATION", 1), f"{BARS} !== window.before")
    screen.press("Clear")
    return moved, stopped, redrawn


def in_the_browser(rows):
    offline = runpy.run_path(TESTS / "conftest.py")["OFFLINE"]
    jupyterlab = runpy.run_path(TESTS / "widgets" / "conftest.py")["jupyterlab"]
    cell = f"""import bnlab
lab = bnlab.lab("alarm")
lab.data.fields["rows"].set({rows})
lab.data.wait()
lab.learn.fields["generations"].set(900_000)
lab.query.fields["variable"].set("INTUBATION")
lab"""
    with tempfile.TemporaryDirectory() as folder, jupyterlab(Path(folder)) as jupyter, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        screen = jupyter.run(browser.new_page(viewport={"width": 1280, "height": 1000}), cell)
        first, *rounds = [responses(screen) for _ in range(1 + REPEATS)]
    goals = {"the plot moves after Run": 0.5, "Stop answers": 0.5, "a click on a node redraws": 0.25}
    return [
        {"response": name, "goal, s": goal, "first": cold, "median": statistics.median(times), "worst": max(times)}
        for (name, goal), cold, times in zip(goals.items(), first, zip(*rounds, strict=True), strict=True)
    ]


def through_run():
    alarm, widgets = bnlab.datasets.network("alarm"), bnlab.widgets
    table = alarm.sample(3000)
    panels = {
        "Data": widgets.DataPanel(table),
        "Learn": widgets.LearnPanel(table),
        "Query": widgets.QueryPanel(alarm, evidence={"BP": "LOW"}),
        "Classify": widgets.ClassifyPanel(table, "HYPOVOLEMIA"),
        "Rules": widgets.RulesPanel(alarm, "HYPOVOLEMIA"),
    }
    for panel in panels.values():
        if panel.run().error:  # which also compiles
            raise panel.error
    jobs = {"lab()": bnlab.lab} | {name: panel.run for name, panel in panels.items()}
    return [{"job": name, "seconds": median_time(job)} for name, job in jobs.items()]


if __name__ == "__main__":
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    show(through_run(), "Each panel's job through .run(), on ALARM and 3,000 of its rows")
    show(in_the_browser(rows), f"Responses in Chromium, on {rows:,} rows of ALARM")
