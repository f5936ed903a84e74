"""Chain graphs: how the conditions of rules lead to their target."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from bnlab.errors import check_choice
from bnlab.plots.drawing import DrawnEdge, DrawnNode, Legend
from bnlab.plots.graph import Graph
from bnlab.plots.layout import PORT_GAP
from bnlab.plots.networks import REVERSIBLE, records
from bnlab.plots.shapes import BLUE, GREY, PALETTE, RED
from bnlab.plots.wording import Labels

HIGHLIGHT = "most probable chain"
IN_NO_RULE = "grey: in no rule"
NAME_LETTERS, STATE_LETTERS, BOX_LETTERS = 28, 24, 60  # in a box: of a name, of a state, and of both
MARKED = "a condition of the rule"
LINK_KINDS = {
    "rule": ("from a rule's condition", DrawnEdge(width=2.5)),
    "cause": ("traced upstream", DrawnEdge(width=2.5, opacity=0.5)),
    "upstream": ("traced upstream", DrawnEdge(width=2.5, opacity=0.5)),
    "symptom": ("a symptom", DrawnEdge(width=2.5, dash="6 5", directed=False)),
    "association": ("goes with it, by no chain", DrawnEdge(width=2.5, dash="2 4", directed=False)),
    "confounded": ("goes with it only by confounding", DrawnEdge(width=2.5, dash="9 3 2 3", directed=False)),
}


class Box(NamedTuple):
    """A node of `state_graph`."""

    text: str  # such as "smoke = yes"
    role: str  # "target", "condition" (of a rule) or "other"
    end: int  # the position of the target's state that it leads to
    end_text: str  # that state, with the target's name if there is room
    probability: float  # of that state, given this one alone; for the target, in all cases
    cpt: pd.DataFrame | None = None
    is_marked: bool = False  # as a condition of the one rule that is shown
    tip: str = ""


def state_graph(boxes: Mapping[Any, Box], edges: pd.DataFrame, note: str = "", labels: Labels = None) -> Graph:
    """Chains with a node for each state. In `edges`, `source` and `target` are keys of `boxes`."""
    nodes = []
    for key, box in boxes.items():
        is_target = box.role == "target"
        colour = GREY if box.role == "other" else _end_colour(box.end)
        bars = pd.Series({"all cases" if is_target else box.end_text: box.probability})
        node = DrawnNode(key, colour, is_target, bars, box.tip, box.cpt)
        nodes.append(node._replace(label=box.text, letters=BOX_LETTERS, highlighted=box.is_marked))
    if len(edges):
        edges = edges.assign(kind=edges["kind"].mask(edges["confounded"], "confounded"))
    drawn, legend = _edges(edges)
    drawn = [edge._replace(colour=_end_colour(boxes[edge.source].end)) for edge in drawn]
    keys: Legend = {"a bar is the chance of the chain's end, given that one state": DrawnNode(colour=BLUE)}
    if any(box.role == "other" for box in boxes.values()):
        keys[IN_NO_RULE] = DrawnNode(colour=GREY)
    return _roomy_graph(nodes, drawn, keys | legend, note, labels)


def chain_graph(
    target: Hashable,
    edges: pd.DataFrame,
    *,
    states: Mapping[Any, Sequence[Any]],
    tooltips: Mapping[Any, pd.DataFrame] | None = None,
    marked: Collection[Hashable] = (),
    note: str | None = None,
    labels: Labels = None,
) -> Graph:
    """Draw chains as arXiv 1412.4465 does: a node for each variable, and the state of its source on each edge.

    Parameters
    ----------
    target : variable
        Where the chains lead.
    edges : DataFrame
        With `source`, `target`, `state`, `kind`, `strength` (0 to 1), `highlighted`, `reversible` and `tooltip`.
    states : dict
        The states of each source. Their order gives the colours.
    tooltips : dict, optional
        A table to show for each variable.
    marked : list of variables, default ()
        Those to mark as the conditions of one rule. They are drawn even without an edge.
    note : str, optional
        A sentence above the graph.
    labels : dict, optional
        The text to show for each variable.

    Examples
    --------
    >>> edge = dict(source="rain", target="wet", state="yes", kind="rule", strength=1, highlighted=True)
    >>> chain_graph("wet", pd.DataFrame([edge]).assign(reversible=False, tooltip=""), states={"rain": ["yes", "no"]})
    <Graph of 2 variables and 1 edge>
    """
    drawn, legend = _edges(edges)
    for position, (state,) in enumerate(records(edges, "state") if drawn else []):
        run = state if isinstance(state, list) else [state]
        colour = PALETTE[list(states[drawn[position].source]).index(run[0]) % len(PALETTE)]
        label = f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) or " "
        drawn[position] = drawn[position]._replace(colour=colour, label=label)
    nodes = []
    for name in dict.fromkeys([*(name for edge in drawn for name in edge[:2]), target, *marked]):
        node = DrawnNode(name, RED, bold=True) if name == target else DrawnNode(name)
        nodes.append(node._replace(table=(tooltips or {}).get(name), highlighted=name in marked))
    if drawn:
        legend["wider is stronger; label and colour give the source's state"] = DrawnEdge(colour=GREY, width=4.5)
    return _roomy_graph(nodes, drawn, {"target": DrawnNode(colour=RED), **legend}, note or "", labels)


def spotlight(whole: Graph, part: Graph) -> Graph:
    """The chains of one rule, highlighted among the faded chains of all. The result has the part's note."""
    lit = {(*edge[:2], edge.label): edge._replace(highlighted=True) for edge in part.edges}
    faded = {(*edge[:2], edge.label): edge._replace(highlighted=False, opacity=0.2) for edge in whole.edges}
    nodes = {node.name: node._replace(colour=GREY) for node in whole.nodes}
    nodes |= {node.name: node for node in part.nodes}
    # A condition may also stand in the chain of another rule, to another state.
    marked = {node.label for node in part.nodes if node.highlighted}
    nodes = {name: node._replace(highlighted=node.label in marked) for name, node in nodes.items()}
    legend = {**whole.legend, **part.legend}
    legend = {text: sample for text, sample in legend.items() if text not in (HIGHLIGHT, IN_NO_RULE)}
    if any(node.colour == GREY for node in nodes.values()):
        legend["grey: on other chains"] = DrawnNode(colour=GREY)
    if lit:
        legend["the rule's chains"] = DrawnEdge(width=2.5, highlighted=True)
    labels = whole.labels | part.labels
    return _roomy_graph(list(nodes.values()), list((faded | lit).values()), legend, part.note, labels)


def _end_colour(state: int) -> str:
    """No other state has the colour of the first, so the two ends of a long scale differ."""
    first, *others = PALETTE
    return others[(state - 1) % len(others)] if state else first


def _edges(edges: pd.DataFrame) -> tuple[list[DrawnEdge], Legend]:
    """The edges in the style of their kinds, and the legend for those styles."""
    columns = "source", "target", "kind", "strength", "highlighted", "reversible", "tooltip"
    rows = records(edges, *columns) if len(edges) else []
    drawn = [
        LINK_KINDS[check_choice("kind", kind, LINK_KINDS)][1]._replace(
            source=source,
            target=target,
            width=round(1.2 + 3.3 * round(strength, 9), 1),
            reversible=bool(reversible),
            highlighted=bool(highlighted),
            tip=tip,
        )
        for source, target, kind, strength, highlighted, reversible, tip in rows
    ]
    legend: Legend = dict(LINK_KINDS[kind] for kind in LINK_KINDS if any(row[2] == kind for row in rows))
    if any(edge.highlighted for edge in drawn):
        legend[HIGHLIGHT] = DrawnEdge(width=2.5, highlighted=True)
    if any(edge.reversible for edge in drawn):
        legend[f"reversible: {REVERSIBLE}"] = DrawnEdge(reversible=True)
    return drawn, legend


def _roomy_graph(nodes: list[DrawnNode], edges: list[DrawnEdge], legend: Legend, note: str, labels: Labels) -> Graph:
    """A graph that reads from left to right if it fits so, with room on each node for its wide edges."""
    if any(node.highlighted for node in nodes):
        legend = {MARKED: DrawnNode(highlighted=True), **legend}
    fans = Counter(edge.source for edge in edges) | Counter(edge.target for edge in edges)
    rooms = [(node, min(PORT_GAP * fans[node.name] + 4, 110)) for node in nodes]
    graph = Graph([node._replace(least=(0, room)) for node, room in rooms], edges, legend, note, True, labels)
    if graph.layout.sideways:
        return graph
    return Graph([node._replace(least=(room, 0)) for node, room in rooms], edges, legend, note, labels=labels)
