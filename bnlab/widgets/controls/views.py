"""The widgets that ipywidgets lacks. What each does in the browser is in the folder `browser`."""

import io
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import ipywidgets as ui
import pandas as pd
import traitlets
from anywidget import AnyWidget

from bnlab.data.spreadsheet import write_table
from bnlab.plots.graph import viewer_script
from bnlab.widgets.controls.fields import set_visible

MAX_UPLOAD = 200_000_000  # bytes
IMAGES = ("png", "pdf", "svg")

Saver = Callable[[Path], object]


def browser_file(name: str) -> str:
    return (Path(__file__).parents[1] / "browser" / name).read_text(encoding="utf-8")


def busiest(variables: Collection[Hashable], edges: Iterable[tuple[Any, ...]]) -> Hashable:
    """The variable with the most edges to the others."""
    ends = Counter(name for a, b in edges if a in variables and b in variables for name in (a, b))
    return max(variables, key=ends.__getitem__)


class StyleAndKeys(AnyWidget):
    """Gives the page the panels' style, keeps their keys from the notebook, and brings them back after a reload."""

    _css = browser_file("panel.css")
    _esm = browser_file("keys.js") + browser_file("restore.js")


class Shell(AnyWidget):
    """Draws a View. It never changes, for the reason in shell.js."""

    _esm = traitlets.Unicode().tag(sync=True)
    state = traitlets.Unicode().tag(sync=True)


class View(ui.Widget):
    """State that a script in the browser draws. `box` is the widget to put on the page."""

    def __init__(self, name: str, library: str = "", **state: Any) -> None:
        super().__init__(**state)
        script = library + browser_file(f"{name}.js") + browser_file("shell.js")
        self.box = Shell(_esm=script, state=self.model_id, _dom_classes=[f"bnlab-{name}-view"])


class GraphView(View):
    """Shows a Graph.

    `on_pick(variable, position)` hears of a click on a bar, or with the position None on a node's name.
    `on_edit(action, source, target)` hears of a click that asks to "add", "drop" or "reverse" an edge.
    `least` is a height in pixels, so that a graph that changes does not shake the page.
    """

    scene: Any = traitlets.Dict(None, allow_none=True).tag(sync=True)
    least = traitlets.Int().tag(sync=True)
    has_bars = traitlets.Bool().tag(sync=True)

    def __init__(self, on_pick: Any = None, on_edit: Any = None, least: int = 240) -> None:
        super().__init__("graph", viewer_script(), scene=None, least=least, has_bars=bool(on_pick))
        self.graph: Any = None
        self._on_pick = on_pick
        self._on_edit = on_edit
        self.on_msg(self._receive)

    def show(self, graph: Any, centre: Hashable = None, editable: Collection[Any] | None = None) -> None:
        """Show a graph, or nothing. One that is too large to read opens around `centre`, or else its busiest node.

        `editable` are the edges of the network that clicks change.
        """
        self.graph = graph
        if graph is None:
            self.scene = None
            return
        names = [node.name for node in graph.nodes]
        pairs = [edge[:2] for edge in graph.edges]
        if centre not in names:
            centre = busiest(names, pairs)
        scene = graph.scene() | {"centre": names.index(centre)}
        if editable is not None:
            scene["actions"] = [["drop", "reverse"] if pair in editable else ["add"] for pair in pairs]
        self.scene = scene

    def files(self) -> dict[str, Saver]:
        """The files of whichever graph is on show."""
        return {f"graph.{suffix}": lambda path: self.graph.save(path) for suffix in (*IMAGES, "html")}

    def _receive(self, _: object, click: dict[str, Any], __: object) -> None:
        if self.graph is None:
            return
        names = [node.name for node in self.graph.nodes]
        if "action" in click:
            self._on_edit(click["action"], names[click["source"]], names[click["target"]])
        else:
            self._on_pick(names[click["node"]], click["state"])


class PlotView(View):
    """Shows a plotly figure."""

    figure: Any = traitlets.Dict(None, allow_none=True).tag(sync=True)

    def __init__(self) -> None:
        super().__init__("plot", figure=None)
        self._chart: Any = None
        self.on_msg(self._send_library)

    def show(self, chart: Any) -> None:
        self._chart = chart
        self.figure = None if chart is None else chart.to_plotly_json()

    def files(self) -> dict[str, Saver]:
        """The files of whichever figure is on show."""
        return {f"plot.{suffix}": lambda path: self._chart.save(path) for suffix in IMAGES}

    def _send_library(self, *_: object) -> None:
        from plotly.offline import get_plotlyjs

        self.send("plotly.js", [get_plotlyjs().encode()])


class TableView(View):
    """Shows rows of cells. With `on_select`, a row can be selected.

    A cell is a text, a list of texts to show as chips, or a dict with a short `text` and the whole `title`.
    """

    rows: Any = traitlets.List().tag(sync=True)
    selectable = traitlets.Bool().tag(sync=True)
    selected = traitlets.Int(None, allow_none=True).tag(sync=True)

    def __init__(self, on_select: Callable[[], None] | None = None) -> None:
        super().__init__("table", selectable=bool(on_select))
        if on_select:
            self.observe(lambda _: on_select(), "selected")

    def show(self, heading: Iterable[str] = (), rows: Iterable[list[Any]] = ()) -> None:
        rows = list(rows)
        self.rows = [list(heading), *rows] if rows else []
        set_visible(self.box, rows)


class Upload(View):
    """A button that hands a file of the user's to `on_file`."""

    most = traitlets.Int(MAX_UPLOAD).tag(sync=True)

    def __init__(self, on_file: Callable[[io.BytesIO], None]) -> None:
        super().__init__("upload")
        self._on_file = on_file
        self._file = io.BytesIO()
        self.on_msg(self._receive)

    def _receive(self, _: object, piece: dict[str, Any], buffers: list[memoryview]) -> None:
        if piece["start"] == 0:
            self._file = io.BytesIO()
            self._file.name = piece["name"]
        self._file.writelines(buffers)
        self.send("arrived")
        if self._file.tell() == piece["size"]:
            self._on_file(self._file)


class Downloads(View):
    """A menu of files, each with the function that saves it to a path."""

    names: Any = traitlets.List().tag(sync=True)

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        super().__init__("download")
        self.savers: Mapping[str, Saver] = {}
        self._on_error = on_error
        self.on_msg(lambda _, name, __: self._deliver(name))

    def offer(self, savers: Mapping[str, Saver]) -> None:
        self.savers = savers
        self.names = list(savers)

    def content(self, name: str) -> bytes:
        """The bytes of one of the files."""
        with tempfile.TemporaryDirectory() as folder:
            self.savers[name](Path(folder, name))
            return Path(folder, name).read_bytes()

    def _deliver(self, name: str) -> None:
        try:
            self.send(name, [self.content(name)])
        except Exception as error:
            self._on_error(error)


def network_files(network: Any) -> dict[str, Saver]:
    return {f"network.{suffix}": network.save for suffix in ("json", "bif", "xmlbif", "net", "xdsl", "dot")}


def table_file(make: Callable[[], pd.DataFrame]) -> Saver:
    """Saves a table for a spreadsheet. The table is made only if it is asked for."""
    return lambda path: write_table(make(), path)
