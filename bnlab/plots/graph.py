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

from markupsafe import Markup

from bnlab.errors import InputError, check_choice, counted
from bnlab.plots.drawing import LINE, ROW, TITLE, DrawnEdge, DrawnNode, caption, legend_key, tip_rows
from bnlab.plots.export import HIDE_STAND_IN, Displayed, save_picture
from bnlab.plots.layout import PAGE, Layout, NodePair, arrange
from bnlab.plots.shapes import FONT, INK, WHITE, Shape, document, group, image_tag, shorten, shorten_all
from bnlab.plots.springs import arrange_freely, label_places
from bnlab.plots.wording import Labels, check_labels

VIEWER = Path(__file__).with_name("viewer")
CAPTION_WIDTH = 760
LEAST_HEIGHT = 300  # a tooltip must fit in the frame
DENSE = 2  # edges for each node, above which layers get too many
LEAST_LAYERED_SCALE = 0.85  # below which a dense graph in layers counts as too large for the page

# An untrusted notebook loses the style and the frame, and so shows the image. Elsewhere the image lies under the frame
# until that is painted. A frame takes its colour scheme from its element: so a page in a sandbox learns the theme.
# nbconvert's pages hide the class "anchor-link". So where they turn all this into text (see `Displayed`), none shows.
OUTPUT = Markup(
    '<div><a class="anchor-link bnlab-output"><style>{style}</style><iframe class="bnlab-frame" title="{name}" '
    'sandbox="allow-scripts" height="{height}" srcdoc="{page}"></iframe>{image}</a></div>'
)
OUTPUT_STYLE = (
    "a.anchor-link.bnlab-output{display:block;position:relative;isolation:isolate}"
    ".bnlab-frame{display:none;width:100%;border:0;color-scheme:light;position:relative;z-index:1}"
    "[data-jp-theme-light=false] .bnlab-frame,.vscode-dark .bnlab-frame{color-scheme:dark}"
    "@media screen and (scripting:enabled){"
    ".bnlab-frame{display:block}.bnlab-frame+img{position:absolute;top:0;max-height:100%;margin:0}}"
) + HIDE_STAND_IN


class Graph(Displayed):
    """Nodes and edges under a note and a legend. A notebook displays it, and `save` writes it.

    The nodes stand in layers. In a graph that is too dense to fit a page so, they stand near those they are joined to.

    Parameters
    ----------
    nodes : sequence of DrawnNode
    edges : sequence of DrawnEdge
    legend : dict, optional
        A sample DrawnNode or DrawnEdge for each text of the legend.
    note : str, default ""
        A sentence to put above the graph.
    sideways : bool, default False
        Whether the edges run from left to right. A graph that fits a page much better the other way is turned.
    labels : dict, optional
        The text to show in place of a variable's name.

    Examples
    --------
    >>> graph = Graph([DrawnNode("rain"), DrawnNode("wet")], [DrawnEdge("rain", "wet")])
    >>> graph
    <Graph of 2 variables and 1 edge>
    >>> ">rain</text>" in graph.svg
    True
    """

    def __init__(
        self,
        nodes: Sequence[DrawnNode],
        edges: Sequence[DrawnEdge],
        legend: Mapping[str, DrawnNode | DrawnEdge] | None = None,
        note: str = "",
        sideways: bool = False,
        labels: Labels = None,
    ) -> None:
        self.labels = check_labels(labels)
        self._titles = [self.labels.get(node.name) or node.title() for node in nodes]
        titles = shorten_all(self._titles, max((node.letters for node in nodes), default=1))
        self.nodes = [node._replace(label=text) for node, text in zip(nodes, titles, strict=True)]
        self.edges = edges
        self.legend = legend or {}
        self.note = note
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
        (width, height) = self.layout.size
        (caption_width, top) = self._caption_size
        left = max(caption_width - width, 0) / 2
        edges = group((shape for shapes in self._edge_shapes for shape in shapes), left, top)
        centres = [self.layout.centres[i] for i in range(len(self.nodes))]
        nodes = [group(node.shapes(), x + left, y + top) for node, (x, y) in zip(self.nodes, centres, strict=True)]
        return document(self._caption + edges + "".join(nodes), width + 2 * left, height + top)

    @cached_property
    def html(self) -> str:
        """The graph as an interactive page that needs no other file."""
        network = self._pyvis()
        network.set_template(str(VIEWER / "page.html"))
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
        ...     Graph([DrawnNode("rain"), DrawnNode("wet")], [DrawnEdge("rain", "wet")]).save(f"{folder}/rain.svg")
        """
        save_picture(path, lambda: self.svg, lambda: self.html)

    def _repr_html_(self) -> str:
        name = repr(self)[1:-1]
        height = self._frame()["height"]
        image = image_tag(self.svg, name)
        return str(OUTPUT.format(style=Markup(OUTPUT_STYLE), name=name, height=height, page=self.html, image=image))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {"text/html": self._repr_html_(), "image/svg+xml": self.svg, "text/plain": repr(self)}

    def _lay_out(self, sideways: bool) -> tuple[Layout, list[list[Shape]]]:
        """The layout, and the shapes of each edge."""
        pairs = list(map(self._ends, self.edges))
        layout, shapes = self._in_layers(pairs, sideways)
        n_joined = len(set(map(frozenset, pairs)))
        if n_joined == len(pairs) > DENSE * len(self.nodes) and layout.scale() < LEAST_LAYERED_SCALE:
            return self._without_layers(pairs)
        return layout, shapes

    def _ends(self, edge: DrawnEdge) -> NodePair:
        source, target = (self._number[check_choice("variable", name, self._number)] for name in edge[:2])
        if source == target:
            raise InputError(f"An edge leads from {edge.source!r} to itself. Leave it out.")
        return source, target

    def _without_layers(self, pairs: list[NodePair]) -> tuple[Layout, list[list[Shape]]]:
        sizes = [node.size() for node in self.nodes]
        edges = dict(zip(pairs, self._drawn_edges, strict=True))
        layout = arrange_freely(tuple(sizes), tuple(pairs), tuple(edge.pull for edge in self.edges))
        places = label_places(layout, sizes, {pair: edge.label_size() for pair, edge in edges.items() if edge.label})
        return layout, [edge.shapes(layout.route(*pair), False, places.get(pair)) for pair, edge in edges.items()]

    def _in_layers(self, pairs: list[NodePair], sideways: bool) -> tuple[Layout, list[list[Shape]]]:
        """A label is laid out as a node, so nothing can collide with it."""
        sizes = [node.size() for node in self.nodes]
        stops: list[list[int]] = []  # for each edge: its source, any label, and its target
        links: list[NodePair] = []
        for edge, pair in zip(self._drawn_edges, pairs, strict=True):
            ends = list(pair)
            if edge.label:
                ends.insert(1, len(sizes))
                sizes.append(edge.label_size())
            stops.append(ends)
            links += pairwise(ends if edge.directed else ends[::-1])
        layout = arrange(tuple(sizes), tuple(links), sideways)
        shapes = []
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
            "look": {"font": FONT, "ink": INK, "paper": WHITE, "title": TITLE, "row": ROW},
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
                "arrows": "to" if edge.directed else "",
            }
            tip = {"text": f"{link}\n{edge.tip}".strip(), "rows": []}
            network.add_edge(*ends, label=edge.label, shapes=shapes, tip=tip, **plain)
        return network


@cache
def viewer_script() -> str:
    """A JavaScript module that defines `mount`. It holds pyvis's copy of vis-network, packed to a third of its size.

    >>> "function mount(" in viewer_script()
    True
    """
    library = (files("pyvis") / "lib/vis-9.1.2/vis-network.min.js").read_bytes()
    packed = base64.b64encode(gzip.compress(library, 6, mtime=0)).decode()
    script, style = ((VIEWER / name).read_text(encoding="utf-8") for name in ("viewer.js", "viewer.css"))
    return f'const PACKED_VIS = "{packed}";\nconst STYLE = `{style}`;\n{script}'
