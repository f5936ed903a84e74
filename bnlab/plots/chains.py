"""Chain graphs: how the conditions of rules lead to their target."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from bnlab.errors import check_choice
from bnlab.plots.drawing import BAR_LETTERS, DrawnEdge, DrawnNode, Legend
from bnlab.plots.graph import Graph
from bnlab.plots.layout import PORT_GAP
from bnlab.plots.networks import REVERSIBLE, records
from bnlab.plots.shapes import BLUE, GREY, PALETTE, RED, shorten_all
from bnlab.plots.wording import Labels

HIGHLIGHT, IN_NO_RULE = "most probable chain", "grey: in no rule"
LINK_KINDS = {
    "rule": ("from a rule's condition", DrawnEdge(width=2.5)),
    "cause": ("traced upstream", DrawnEdge(width=2.5, opacity=0.5)),
    "upstream": ("traced upstream", DrawnEdge(width=2.5, opacity=0.5)),
    "symptom": ("a symptom", DrawnEdge(width=2.5, dash="6 5", directed=False)),
    "association": ("goes with it, by no chain", DrawnEdge(width=2.5, dash="2 4", directed=False)),
}


class Box(NamedTuple):
    """A node of `state_graph`."""

    text: str  # such as "smoke = yes"
    role: str  # "target", "condition" (of a rule) or "other"
    end: int  # the position of the target's state that it leads to
    end_text: str
    probability: float  # of that state, given this one alone; for the target, in all cases
    cpt: pd.DataFrame | None = None


def state_graph(boxes: Mapping[Any, Box], edges: pd.DataFrame, note: str = "", labels: Labels = None) -> Graph:
    """Chains with a node for each state. In `edges`, `source` and `target` are keys of `boxes`."""
    ends = list(dict.fromkeys(box.end_text for box in boxes.values()))
    nodes, short = [], dict(zip(ends, shorten_all(ends, BAR_LETTERS), strict=True))  # so that no two ends look alike
    for key, box in boxes.items():
        is_target, colour = box.role == "target", GREY if box.role == "other" else PALETTE[box.end % len(PALETTE)]
        bars = pd.Series({"all cases" if is_target else short[box.end_text]: box.probability})
        nodes.append(DrawnNode(key, colour, is_target, bars, table=box.cpt, label=box.text))
    drawn, legend = _edges(edges)
    drawn = [edge._replace(colour=PALETTE[boxes[edge.source].end % len(PALETTE)]) for edge in drawn]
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
    names = dict.fromkeys([*(name for edge in drawn for name in edge[:2]), target])
    nodes = [
        DrawnNode(name, RED if name == target else BLUE, name == target, table=(tooltips or {}).get(name))
        for name in names
    ]
    if drawn:
        legend["wider is stronger; label and colour give the source's state"] = DrawnEdge(colour=GREY, width=4.5)
    return _roomy_graph(nodes, drawn, {"target": DrawnNode(colour=RED), **legend}, note or "", labels)


def spotlight(whole: Graph, part: Graph, meaning: str) -> Graph:
    """Highlight the chains of one graph in another, and fade the rest.

    Parameters
    ----------
    whole, part : Graph
        Two chain graphs, such as those of all the rules and of one rule. The result has the part's note.
    meaning : str
        What the legend calls the highlighted chains.

    Examples
    --------
    >>> import bnlab
    >>> rules = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp")
    >>> spotlight(rules.chains().graph, rules.chains(rule=0).graph, "rule 0").note
    'Rule 0: IF bronc = yes AND either = yes THEN dysp = yes: 90%, up from 44%.'
    """
    lit = {(*edge[:2], edge.label): edge._replace(highlighted=True) for edge in part.edges}
    faded = {(*edge[:2], edge.label): edge._replace(highlighted=False, opacity=0.2) for edge in whole.edges}
    nodes = {node.name: node._replace(colour=GREY) for node in whole.nodes}
    # The whole graph's bars have texts that tell all of its ends apart.
    nodes |= {node.name: node._replace(bars=nodes.get(node.name, node).bars) for node in part.nodes}
    legend = {
        text: sample for text, sample in {**whole.legend, **part.legend}.items() if text not in (HIGHLIGHT, IN_NO_RULE)
    }
    if any(node.colour == GREY for node in nodes.values()):
        legend["grey: not in the highlighted rule"] = DrawnNode(colour=GREY)
    legend[meaning] = DrawnEdge(width=2.5, highlighted=True)
    return _roomy_graph(list(nodes.values()), list((faded | lit).values()), legend, part.note, whole.labels)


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
    fans = Counter(edge.source for edge in edges) | Counter(edge.target for edge in edges)
    rooms = [(node, min(PORT_GAP * fans[node.name] + 4, 110)) for node in nodes]
    graph = Graph([node._replace(least=(0, room)) for node, room in rooms], edges, legend, note, True, labels)
    if graph.layout.sideways:
        return graph
    return Graph([node._replace(least=(room, 0)) for node, room in rooms], edges, legend, note, labels=labels)
