"""A graph that shows itself: through pyvis where scripts run, and as SVG where they do not."""

import base64
import gzip
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise, starmap
from os import PathLike
from pathlib import Path
from typing import Any

from bnlab.errors import InputError, check_choice, counted
from bnlab.plots.drawing import LINE, ROW, TITLE, Edge, Node, caption, legend_key, tip_rows
from bnlab.plots.export import save_picture
from bnlab.plots.layout import PAGE, Layout, Link, arrange
from bnlab.plots.shapes import FONT, INK, PAPER, Shape, document, group, image_tag, shorten, shorten_all
from bnlab.plots.wording import Labels, check_labels

HERE = Path(__file__).parent
CAPTION_WIDTH = 760
LEAST_HEIGHT = 300  # a tooltip must fit in the frame

# An untrusted notebook loses the style and the frame, and so shows the image. Elsewhere the image lies under the frame
# until that is painted. A frame takes its colour scheme from its element: so a page in a sandbox learns the theme.
FRAME_STYLE = (
    "<style>.bnlab-frame{display:none;width:100%;border:0;color-scheme:light;position:relative;z-index:1}"
    "[data-jp-theme-light=false] .bnlab-frame,.vscode-dark .bnlab-frame{color-scheme:dark}"
    "@media screen and (scripting:enabled){div:has(>.bnlab-frame){position:relative;isolation:isolate}"
    ".bnlab-frame{display:block}.bnlab-frame+img{position:absolute;top:0;max-height:100%;margin:0}}</style>"
)


class Graph:
    """Nodes and edges, laid out in layers, under a note and a legend. A notebook displays it, and `save` writes it.

    Parameters
    ----------
    nodes : sequence of Node
    edges : sequence of Edge
    legend : dict, optional
        A sample Node or Edge for each text of the legend.
    note : str, default ""
        A sentence to put above the graph.
    sideways : bool, default False
        Whether the edges run from left to right. A graph that fits a page much better the other way is turned.
    labels : dict, optional
        The text to show in place of a variable's name.

    Examples
    --------
    >>> graph = Graph([Node("rain"), Node("wet")], [Edge("rain", "wet")])
    >>> graph
    <Graph of 2 variables and 1 edge>
    >>> ">rain</text>" in graph.svg
    True
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        edges: Sequence[Edge],
        legend: Mapping[str, Node | Edge] | None = None,
        note: str = "",
        sideways: bool = False,
        labels: Labels = None,
    ) -> None:
        self.labels = check_labels(labels)
        self._titles = [self.labels.get(node.name) or node.title() for node in nodes]
        self.nodes = [node._replace(label=text) for node, text in zip(nodes, shorten_all(self._titles), strict=True)]
        self.edges, self.legend, self.note = edges, legend or {}, note
        texts = shorten_all((edge.label for edge in edges), 24)
        self._drawn_edges = [edge._replace(label=text) for edge, text in zip(edges, texts, strict=True)]
        self._number = {node.name: i for i, node in enumerate(nodes)}
        self.layout, self._edge_shapes = self._lay_out(sideways)
        self._caption, self._caption_size = caption(note, self.legend, CAPTION_WIDTH)

    def __repr__(self) -> str:
        return f"<Graph of {counted(len(self.nodes), 'variable')} and {counted(len(self.edges), 'edge')}>"

    @cached_property
    def svg(self) -> str:
        """The graph as a static image, in SVG."""
        (width, height), (caption_width, top) = self.layout.size, self._caption_size
        left = max(caption_width - width, 0) / 2
        edges = group((shape for shapes in self._edge_shapes for shape in shapes), left, top)
        centres = [self.layout.centres[i] for i in range(len(self.nodes))]
        nodes = [group(node.shapes(), x + left, y + top) for node, (x, y) in zip(self.nodes, centres, strict=True)]
        return document(self._caption + edges + "".join(nodes), width + 2 * left, height + top)

    @cached_property
    def html(self) -> str:
        """The graph as an interactive page that needs no other file."""
        network = self._pyvis()
        network.set_template(str(HERE / "page.html"))
        network.templateEnv.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        network.templateEnv.globals.update(viewer=viewer_script(), frame=self._frame(), title=repr(self)[1:-1])
        return network.generate_html()

    def scene(self) -> dict[str, Any]:
        """What viewer.js shows, for a widget that hosts it."""
        network = self._pyvis()
        return {"nodes": network.nodes, "edges": network.edges, "frame": self._frame()}

    def save(self, path: str | PathLike[str]) -> None:
        """Save the graph as one file.

        Parameters
        ----------
        path : str or Path
            Its suffix names the format: .html for an interactive page, or .svg, .png or .pdf for an image.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Graph([Node("rain"), Node("wet")], [Edge("rain", "wet")]).save(f"{folder}/rain.svg")
        """
        save_picture(path, lambda: self.svg, lambda: self.html)

    def _repr_html_(self) -> str:
        page = self.html.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;").replace(">", "&gt;")
        name = repr(self)[1:-1]
        frame = f'class="bnlab-frame" title="{name}" sandbox="allow-scripts" height="{self._frame()["height"]}"'
        return f"<div>{FRAME_STYLE}<iframe {frame} srcdoc='{page}'></iframe>{image_tag(self.svg, name)}</div>"

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        return {"text/html": self._repr_html_(), "image/svg+xml": self.svg, "text/plain": repr(self)}

    def _lay_out(self, sideways: bool) -> tuple[Layout, list[list[Shape]]]:
        """The layout, and the shapes of each edge. A label is laid out as a node, so nothing can collide with it."""
        sizes, stops, links = [node.size() for node in self.nodes], [], list[Link]()
        for edge in self._drawn_edges:
            ends = [self._number[check_choice("variable", name, self._number)] for name in edge[:2]]
            if ends[0] == ends[1]:
                raise InputError(f"An edge leads from {edge.source!r} to itself. Leave it out.")
            if edge.label:
                ends.insert(1, len(sizes))
                sizes.append(edge.label_size())
            stops.append(ends)
            links += pairwise(ends if edge.directed else ends[::-1])
        layout, shapes = arrange(tuple(sizes), tuple(links), sideways), []
        for edge, (source, *label, target) in zip(self._drawn_edges, stops, strict=True):
            if label:  # the two routes meet under it
                route = layout.route(source, *label)[:-1] + layout.route(label[0], target)[1:]
                shapes.append(edge.shapes(route, layout.sideways, layout.centres[label[0]]))
            else:
                shapes.append(edge.shapes(layout.route(source, target), layout.sideways))
        return layout, shapes

    def _frame(self) -> dict[str, Any]:
        """All that the viewer needs besides nodes and edges."""
        width, height = self.layout.size
        shown = max(min(height * min(1, 1.1 * PAGE[0] / width), 1.4 * PAGE[1]), LEAST_HEIGHT)
        return {
            "size": [round(width), round(height)],
            "height": round(shown + self._caption_size[1]),
            "note": self.note,
            "legend": [
                document(group(shapes), room, LINE) for shapes, room in starmap(legend_key, self.legend.items())
            ],
            "look": {"font": FONT, "ink": INK, "paper": PAPER, "title": TITLE, "row": ROW},
        }

    def _pyvis(self) -> Any:
        """The pyvis network. The viewer paints an edge along its route, until a node is dragged and vis takes over."""
        from pyvis.network import Network

        network = Network(directed=True)
        for i, node in enumerate(self.nodes):
            x, y = (round(number, 1) for number in self.layout.centres[i])
            looks = {"box": node.size(), "shapes": node.shapes(), "states": [row[0] for row in node.rows()]}
            tip = {
                "text": f"{shorten(self._titles[i], 200)}\n{node.tip}".strip(),
                "rows": tip_rows(node.table, self.labels),
            }
            network.add_node(i, node.label, "custom", node.colour, x=x, y=y, tip=tip, **looks)
        for edge, shapes in zip(self._drawn_edges, self._edge_shapes, strict=True):
            ends = self._number[edge.source], self._number[edge.target]
            link = (" → " if edge.directed else " – ").join(self.nodes[end].label for end in ends)
            plain = {
                "color": edge.colour,
                "width": edge.width,
                "dashes": bool(edge.dash),
                "arrows": "to" * edge.directed,
            }
            tip = {"text": f"{link}\n{edge.tip}".strip(), "rows": []}
            network.add_edge(*ends, label=edge.label, shapes=shapes, tip=tip, **plain)
        return network


@cache
def viewer_script() -> str:
    """A JavaScript module that defines `mount`. It holds pyvis's copy of vis-network, packed to a third of its size.

    Returns
    -------
    str

    Examples
    --------
    >>> "function mount(" in viewer_script()
    True
    """
    library = (files("pyvis") / "lib/vis-9.1.2/vis-network.min.js").read_bytes()
    packed = base64.b64encode(gzip.compress(library, 6, mtime=0)).decode()
    script, style = ((HERE / name).read_text(encoding="utf-8") for name in ("viewer.js", "viewer.css"))
    return f'const PACKED_VIS = "{packed}";\nconst STYLE = `{style}`;\n{script}'
