"""A JupyterLab and a Voila of the tests' own, on 127.0.0.1, and a way to use the lab in them by clicking."""

import json
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import nbformat
import pytest

PATIENCE = 180_000  # milliseconds: the kernels may have to be compiled, on a busy machine
SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none", "kernelShutdown": True},
}


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    for thread in threading.enumerate():
        if thread.name.startswith("bnlab") and thread.ident:
            thread.join(PATIENCE / 1000)
            assert not thread.is_alive()


def write_notebook(path, *sources, outputs=()):
    cells = [nbformat.v4.new_code_cell(source, outputs=list(outputs)) for source in sources]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


@contextmanager
def serving(folder, *command):
    """Run a Jupyter program with all its settings in the folder. Gives its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / ".home").mkdir(exist_ok=True)
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    places = {name: str(folder / ".home") for name in homes} | {"JUPYTERLAB_SETTINGS_DIR": str(folder / ".settings")}
    for plugin, settings in SETTINGS.items():
        path = folder / ".settings" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    with (folder / ".log").open("w") as log:
        command = [sys.executable, "-m", *command, "--no-browser", f"--port={port}"]
        server = subprocess.Popen(command, cwd=folder, env=os.environ | places, stdout=log, stderr=log)
    try:
        while True:
            assert server.poll() is None, (folder / ".log").read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


class Jupyter:
    """A running JupyterLab."""

    def __init__(self, folder, address, token):
        self.folder, self.address, self.token = folder, address, token

    def open(self, page, *sources, outputs=()):
        """Open a new notebook of these cells."""
        name = secrets.token_hex(4)
        write_notebook(self.folder / f"{name}.ipynb", *sources, outputs=outputs)
        page.set_default_timeout(PATIENCE)
        page.goto(f"{self.address}/lab/workspaces/{name}/tree/{name}.ipynb?token={self.token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        self.command(page, "application:toggle-left-area")

    def run(self, page, *sources):
        """Open a new notebook of these cells, and run it."""
        self.open(page, *sources)
        self.command(page, "notebook:run-all-cells")
        return Screen(page)

    def screen(self, page, panel):
        """One of several panels that are in view."""
        return Screen(page, panel)

    def command(self, page, name, **arguments):
        page.evaluate("async ([name, given]) => { await jupyterapp.commands.execute(name, given) }", [name, arguments])

    def cells(self, page):
        """The kind and the source of each of the notebook's cells."""
        cells = page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
        return [(cell["cell_type"], cell["source"]) for cell in cells]

    def ask(self, page, expression):
        """The value of an expression in the notebook's kernel, by way of JSON."""
        reply = page.evaluate(
            """async (answer) => (await jupyterapp.shell.currentWidget.sessionContext.session.kernel
                .requestExecute({code: "", silent: true, user_expressions: {answer}}).done).content""",
            f"__import__('IPython').display.JSON([{expression}])",
        )["user_expressions"]["answer"]
        assert reply["status"] == "ok", reply
        return reply["data"]["application/json"][0]


class Screen:
    """The panel that is in view."""

    def __init__(self, page, panel=".bnlab-panel:visible"):
        self.page, self.panel = page, page.locator(panel)

    def tab(self, title):
        self.page.locator(".jupyter-widget-tab .lm-TabBar-tab", has_text=title).click()
        self.page.locator(f".bnlab-{title}Panel").wait_for()

    def press(self, label):
        self.panel.get_by_role("button", name=label, exact=True).click()

    def unfold(self, title):
        self.panel.locator(".bnlab-folds button", has_text=title).click()

    def choose(self, field, *labels):
        for i, label in enumerate(labels):
            self.panel.locator(f".bnlab-{field} select").nth(i).select_option(label=label)

    def type(self, field, text):
        box = self.panel.locator(f".bnlab-{field} input[type=text]")
        box.fill(text)
        box.press("Enter")

    def says(self, text):
        """Wait for the status to hold this text, and give all of it."""
        return self.panel.get_by_role("status").filter(has_text=text).inner_text()

    def code(self):
        return self.panel.locator("pre").inner_text()

    def nodes(self):
        """The nodes of the graph, by name."""
        self.panel.locator(".bnlab-graph-view canvas").wait_for()
        nodes = self.panel.locator(".bnlab-graph-view").evaluate("view => view.network.body.data.nodes.get()")
        return {node["label"]: node for node in nodes}

    def on_canvas(self, x, y):
        """Where a point of the graph's layout is on its canvas."""
        view = self.panel.locator(".bnlab-graph-view")
        return view.evaluate("(view, at) => view.network.canvasToDOM(at)", {"x": x, "y": y})

    def click_at(self, x, y):
        self.panel.locator(".bnlab-graph-view canvas").click(position=self.on_canvas(x, y))

    def click_node(self, variable):
        node = self.nodes()[variable]
        self.click_at(node["x"], node["y"])

    def click_bar(self, variable, row):
        node = self.nodes()[variable]
        self.click_at(node["x"], node["y"] - node["box"][1] / 2 + 34 + 17 * row)

    def click_edge(self, source, target):
        """Click near the end of an edge's line, where no other edge runs."""
        ends = [self.nodes()[name]["id"] for name in (source, target)]
        point = self.panel.locator(".bnlab-graph-view").evaluate(
            """(view, [from, to]) => {
                const edge = view.network.body.data.edges.get().find((one) => one.from === from && one.to === to);
                const line = document.createElementNS("http://www.w3.org/2000/svg", "path");
                line.setAttribute("d", edge.shapes[0][0]);
                const { x, y } = line.getPointAtLength(0.8 * line.getTotalLength());
                return [x, y];
            }""",
            ends,
        )
        self.click_at(*point)

    def smallest_text(self):
        """The size in pixels of the smallest text in the graph."""
        return self.panel.locator(".bnlab-graph-view").evaluate(
            """({ network }) => network.getScale() * Math.min(...[...network.body.data.nodes.get(),
                ...network.body.data.edges.get()].flatMap((item) => item.shapes)
                .filter((shape) => typeof shape[1] === "number").map((text) => text[3]))"""
        )

    def wait_for_paint(self):
        """Wait until the graph's canvas has something on it."""
        painted = "(c) => c.width && c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
        canvas = self.panel.locator(".bnlab-graph-view canvas").element_handle()
        self.page.wait_for_function(painted, arg=canvas, polling=300)

    def download(self, name):
        with self.page.expect_download() as download:
            self.panel.get_by_label("Download", exact=True).select_option(name)
        return download.value.path().read_bytes()


@contextmanager
def jupyterlab(folder):
    token = secrets.token_hex()
    options = ["--ip=127.0.0.1", "--allow-root", f"--IdentityProvider.token={token}", "--expose-app-in-browser"]
    options += ["--LabApp.extension_manager=readonly", f"--LabApp.workspaces_dir={folder / '.home'}"]
    with serving(folder, "jupyterlab", *options) as address:
        yield Jupyter(folder, address, token)


@pytest.fixture(scope="module")
def jupyter(browser, tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


@pytest.fixture
def voila(page, tmp_path):
    """The lab under Voila."""
    write_notebook(tmp_path / "lab.ipynb", "import bnlab\nbnlab.lab()")
    with serving(tmp_path, "voila", "lab.ipynb", "--Voila.ip=127.0.0.1") as address:
        page.set_default_timeout(PATIENCE)
        page.goto(address)
        yield Screen(page)
