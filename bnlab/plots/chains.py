"""The chain graph: how the conditions of rules lead to their target."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from bnlab.errors import check_choice
from bnlab.plots.drawing import Edge, Node
from bnlab.plots.graph import Graph
from bnlab.plots.layout import PORT_GAP
from bnlab.plots.networks import REVERSIBLE, records
from bnlab.plots.shapes import BLUE, GREY, PALETTE, RED

HIGHLIGHT = "most probable chain"
KINDS = {
    "rule": ("from a rule's condition", Edge(width=2.5)),
    "cause": ("a cause, traced upstream", Edge(width=2.5, opacity=0.5)),
    "symptom": ("a symptom, not a cause", Edge(width=2.5, dash="6 5", directed=False)),
}


def chain_graph(
    target: Hashable,
    edges: pd.DataFrame,
    *,
    states: Mapping[Any, Sequence[Any]],
    tooltips: Mapping[Any, pd.DataFrame] | None = None,
    note: str | None = None,
) -> Graph:
    """Chains that lead to a target, with the state of its source on each edge.

    `edges` has `source`, `target`, `state`, `kind`, `strength` (0 to 1), `highlighted`, `reversible` and `tooltip`.

    >>> edge = dict(source="rain", target="wet", state="yes", kind="rule", strength=1, highlighted=True)
    >>> chain_graph("wet", pd.DataFrame([edge]).assign(reversible=False, tooltip=""), states={"rain": ["yes", "no"]})
    <Graph of 2 variables and 1 edge>
    """
    columns = "source", "target", "state", "kind", "strength", "highlighted", "reversible", "tooltip"
    rows = records(edges, *columns) if len(edges) else []
    drawn = [
        KINDS[check_choice("kind", kind, KINDS)][1]._replace(
            source=a,
            target=b,
            colour=PALETTE[list(states[a]).index(state) % len(PALETTE)],
            width=round(1.2 + 3.3 * round(strength, 9), 1),
            reversible=bool(reversible),
            highlighted=bool(highlighted),
            opacity=1 if highlighted else KINDS[kind][1].opacity,
            label=str(state) or " ",
            tip=tip,
        )
        for a, b, state, kind, strength, highlighted, reversible, tip in rows
    ]
    names = dict.fromkeys([*(name for edge in drawn for name in edge[:2]), target])
    nodes = [
        Node(name, RED if name == target else BLUE, name == target, table=(tooltips or {}).get(name)) for name in names
    ]
    legend: dict[str, Node | Edge] = {"target": Node(colour=RED)}
    legend |= {meaning: sample for kind, (meaning, sample) in KINDS.items() if any(row[3] == kind for row in rows)}
    if any(edge.highlighted for edge in drawn):
        legend[HIGHLIGHT] = Edge(width=2.5, highlighted=True)
    if any(edge.reversible for edge in drawn):
        legend[f"reversible: {REVERSIBLE}"] = Edge(reversible=True)
    if drawn:
        legend["wider is stronger; label and colour give the source's state"] = Edge(colour=GREY, width=4.5)
    return _roomy_graph(nodes, drawn, legend, note or "")


def spotlight(whole: Graph, part: Graph, meaning: str) -> Graph:
    """A chain graph with the chains of another highlighted in it, and the rest faded."""
    lit = {(*edge[:2], edge.label): edge._replace(highlighted=True, opacity=1) for edge in part.edges}
    faded = {(*edge[:2], edge.label): edge._replace(highlighted=False, opacity=0.25) for edge in whole.edges}
    nodes = {node.name: node for node in (*whole.nodes, *part.nodes)}
    legend = {text: sample for text, sample in whole.legend.items() if text != HIGHLIGHT}
    legend[meaning] = Edge(width=2.5, highlighted=True)
    return _roomy_graph(list(nodes.values()), list((faded | lit).values()), legend, whole.note)


def _roomy_graph(nodes: list[Node], edges: list[Edge], legend: Mapping[str, Node | Edge], note: str) -> Graph:
    """A graph that reads from left to right if it fits so, with room on each node for its wide edges."""
    fans = Counter(edge.source for edge in edges) | Counter(edge.target for edge in edges)
    rooms = [(node, min(PORT_GAP * fans[node.name] + 4, 110)) for node in nodes]
    graph = Graph([node._replace(least=(0, room)) for node, room in rooms], edges, legend, note, sideways=True)
    if graph.layout.sideways:
        return graph
    return Graph([node._replace(least=(room, 0)) for node, room in rooms], edges, legend, note)
