"""Graphs of a network, of the strength of its edges, and of how two networks differ."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import pandas as pd

from bnlab.errors import check_choice, listing
from bnlab.plots.drawing import MAX_TARGET_BARS, DrawnEdge, DrawnNode, Legend
from bnlab.plots.graph import DENSE, Graph
from bnlab.plots.layout import PORT_GAP
from bnlab.plots.shapes import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, shorten
from bnlab.plots.wording import Labels, check_labels, percent

MAX_WHOLE, MAX_NEAR = 80, 30  # the most variables that stay readable on a page; the most in a neighbourhood
MAX_FAN = 10  # edges of the variable that a large graph opens on: more would fill the picture with one fan
SURE = 0.75  # a direction: that of an edge which half of the replicates orient, and the others leave reversible
REVERSIBLE = "the data cannot orient it"
ROLE_COLOURS = {"target": RED, "seen": GREEN, "set": PINK, "cut off by the evidence": GREY}
EDGE_LOOKS = {
    "parent to child": DrawnEdge(),
    f"reversible: {REVERSIBLE}": DrawnEdge(reversible=True, tip=f"Reversible: {REVERSIBLE}."),
    "either direction": DrawnEdge(directed=False, tip="Equivalent networks have this edge in either direction."),
    "no direction": DrawnEdge(directed=False),
    "cut by setting": DrawnEdge(dash="3 5", tip="Cut: what is set no longer depends on its parents."),
}
ARROW, REVERSED, EITHER_WAY, UNDIRECTED, CUT = EDGE_LOOKS.values()
SIGN_LOOKS = {
    1: ("they rise together", BLUE, ""),
    -1: ("one falls as the other rises", RED, "7 3"),
    0: ("no sign", GREY, ""),
}
THINNEST, THICKEST = 0.6, 6  # pixels: an effect of size 0, and the largest in the picture

Pair = tuple[Hashable, Hashable]


def network_graph(
    variables: Iterable[Hashable],
    edges: Iterable[Pair],
    *,
    cpt: Callable[[Any], pd.DataFrame] | None = None,
    reversible: Iterable[Pair] = (),
    undirected: Iterable[Pair] = (),
    effects: pd.DataFrame | None = None,
    path: Sequence[Hashable] = (),
    posteriors: Mapping[Any, pd.Series] | None = None,
    intervals: Mapping[Any, pd.DataFrame] | None = None,
    evidence: Mapping[Any, Any] | None = None,
    do: Mapping[Any, Any] | None = None,
    target: Hashable | None = None,
    faded: Iterable[Hashable] = (),
    focus: Any = None,
    note: str = "",
    labels: Labels = None,
) -> Graph:
    """The graph of a network, with its CPTs in tooltips and any posteriors as bars.

    Parameters
    ----------
    variables, edges : iterable
        The names, and the (parent, child) pairs.
    cpt : callable, optional
        Gives the CPT of a variable, as `Network.cpt` does.
    reversible : iterable of pairs, default ()
        The edges whose direction is open. They get a hollow head.
    undirected : iterable of pairs, default ()
        Edges to draw with no head. One that is also in `edges` may have either direction, as in a CPDAG. Any other
        simply has none, as in a moral graph.
    effects : DataFrame, optional
        As `Network.edge_effects` gives it. An edge's width then shows its `size`, and its colour and dash its `sign`.
    path : sequence, default ()
        Variables in order. The edges between them are highlighted.
    posteriors : dict, optional
        A Series of probabilities for each variable that is to show bars.
    intervals : dict, optional
        For some of those variables, a DataFrame with `low` and `high` for each state.
    evidence, do : dict, optional
        The variables that are seen, and those that are set.
    target : name, optional
        A variable to mark.
    faded : iterable, default ()
        Variables to draw pale, because the evidence cuts them off from the target.
    focus : name or list, optional
        Draw only these variables and those within two edges of them.
    note : str, default ""
        A sentence to put above the graph.
    labels : dict, optional
        The text to show in place of a variable's name.

    Returns
    -------
    Graph

    Examples
    --------
    >>> network_graph("abcd", ["ab", "bc", "cd"], focus="a")
    <Graph of 3 variables and 2 edges>
    """
    marked = dict.fromkeys([] if target is None else [target], "target")
    marked |= dict.fromkeys(evidence or (), "seen") | dict.fromkeys(do or (), "set")
    pale = set(faded) - set(marked)
    roles = marked | dict.fromkeys(pale, "cut off by the evidence")
    looks = _edge_looks(edges, set(reversible), undirected, do or {})
    on_path = set(map(frozenset, pairwise(path)))
    shown, narrowed = _shown(variables, looks, focus, [*path, *marked], labels)
    looks = {(a, b): look for (a, b), look in looks.items() if a in shown and b in shown}
    n_parents = Counter(child for _, child in looks)  # a node is wide enough for the heads of its edges
    widest = 0 if len(looks) > DENSE * len(shown) else math.inf  # but in a dense graph they come from all sides

    def node(name: Hashable) -> DrawnNode:
        bars = (posteriors or {}).get(name)
        interval = (intervals or {}).get(name)
        plain = DrawnNode(name, ROLE_COLOURS.get(roles.get(name, ""), BLUE), name in marked, bars, intervals=interval)
        if name == target:
            plain = plain._replace(most_bars=MAX_TARGET_BARS)
        table = cpt(name) if cpt else None
        return plain._replace(table=table, faded=name in pale, least=(min(PORT_GAP * n_parents[name], widest), 0))

    def edge(a: Hashable, b: Hashable, look: DrawnEdge) -> DrawnEdge:
        look = look._replace(highlighted=frozenset((a, b)) in on_path, opacity=0.4 if pale & {a, b} else look.opacity)
        if not look.directed:
            a, b = b, a  # so that the first stays above
        return look._replace(source=a, target=b)

    nodes = [node(name) for name in shown]
    legend: Legend = {text: look for text, look in EDGE_LOOKS.items() if look in looks.values()}
    if effects is not None:
        looks, effect_legend = _with_effects(looks, effects)
        legend = effect_legend | {text: look for text, look in legend.items() if look != ARROW}
    legend |= {role: DrawnNode(colour=colour) for role, colour in ROLE_COLOURS.items() if role in map(roles.get, shown)}
    if on_path:
        legend["open path"] = DrawnEdge(directed=False, highlighted=True)
    if any(node.intervals is not None for node in nodes):
        legend["interval, under its bar"] = DrawnEdge(colour=INK, directed=False)
    drawn = [edge(a, b, look) for (a, b), look in looks.items()]
    return Graph(nodes, drawn, legend, f"{note} {narrowed}".strip(), labels=labels)


def _edge_looks(
    edges: Iterable[Pair], reversible: Collection[Pair], undirected: Iterable[Pair], do: Collection[Hashable]
) -> dict[Pair, DrawnEdge]:
    looks = {}
    for a, b in edges:
        if b in do:
            looks[a, b] = CUT
        else:
            looks[a, b] = REVERSED if (a, b) in reversible else ARROW
    arrows = set(looks)
    for a, b in undirected:
        pair = (b, a) if (b, a) in looks else (a, b)
        looks[pair] = EITHER_WAY if pair in arrows else UNDIRECTED
    return looks


def _with_effects(looks: dict[Pair, DrawnEdge], effects: pd.DataFrame) -> tuple[dict[Pair, DrawnEdge], Legend]:
    """The edges as wide as their effects and in the colours of their signs, and the legend. A cut edge has none."""
    rows = records(effects, "source", "target", "size", "sign")
    found = {(a, b): (round(size, 9), sign) for a, b, size, sign in rows if looks.get((a, b), CUT) != CUT}
    largest = max((size for size, _ in found.values()), default=0)
    looks = dict(looks)
    for pair, (size, sign) in found.items():
        meaning, colour, dash = SIGN_LOOKS[check_choice("sign", sign, SIGN_LOOKS)]
        share = size / (largest or 1)
        width = round(THINNEST + (THICKEST - THINNEST) * share, 1)
        opacity = round(min(0.2 + 1.6 * share, 1), 2)
        tip = f"Size {size:.2f}; {meaning}. {looks[pair].tip}".strip()
        looks[pair] = looks[pair]._replace(colour=colour, dash=dash, width=width, opacity=opacity, tip=tip, pull=size)
    signs = {sign for _, sign in found.values()}
    legend: Legend = {
        meaning: DrawnEdge(colour=colour, width=2, dash=dash)
        for sign, (meaning, colour, dash) in SIGN_LOOKS.items()
        if sign in signs
    }
    if largest:
        legend[f"wider is a larger effect: up to {largest:.2f} of 1"] = DrawnEdge(width=THICKEST)
    return looks, legend


def strength_graph(
    variables: Iterable[Hashable],
    table: pd.DataFrame,
    *,
    target: Hashable | None = None,
    focus: Any = None,
    labels: Labels = None,
) -> Graph:
    """Edges with their strength in per cent, as wide as they are strong, each in its more frequent direction.

    Parameters
    ----------
    variables : iterable
        The names.
    table : DataFrame
        A row for each pair, with `source`, `target`, `strength` (the share of the replicates that join the two) and
        `direction` (the share of those in which the edge leaves `source`).
    target, focus, labels : optional
        As in `network_graph`.

    Returns
    -------
    Graph

    Examples
    --------
    >>> strength_graph("ab", pd.DataFrame({"source": ["a"], "target": ["b"], "strength": 0.9, "direction": 0.2}))
    <Graph of 2 variables and 1 edge>
    """

    def edge(a: Hashable, b: Hashable, strength: float, direction: float) -> DrawnEdge:
        if direction < 0.5:
            a, b, direction = b, a, 1 - direction
        tip = f"In {percent(strength)} of the replicates, and in this direction in {percent(direction)} of those."
        colour, dash = (BLUE, "") if strength >= 0.5 else (GREY, "4 3")
        width = round(0.6 + 3 * strength**2, 1)
        look = DrawnEdge(a, b, colour, width, dash, reversible=direction < SURE)
        return look._replace(label=percent(strength), tip=tip, pull=round(strength, 2))

    rows = records(table, "source", "target", "strength", "direction")
    edges = [edge(a, b, round(s, 9), round(d, 9)) for a, b, s, d in rows]
    legend = {"in all replicates": edge("", "", 1, 1), "in half": edge("", "", 0.5, 1)}
    legend |= {"in fewer": edge("", "", 0.25, 1), "direction unsure": edge("", "", 0.5, 0.5)}
    return _edge_graph(variables, edges, legend, focus, labels, [] if target is None else [target])


def difference_graph(
    variables: Iterable[Hashable],
    table: pd.DataFrame,
    names: Sequence[str] = ("first", "second"),
    *,
    focus: Any = None,
    labels: Labels = None,
) -> Graph:
    """Two networks in one graph.

    Parameters
    ----------
    variables : iterable
        The names.
    table : DataFrame
        A row for each edge, with `source`, `target` and `kind`: "same", "reversed", "only_first" or "only_second".
    names : pair of str, default ("first", "second")
        What the legend calls the two networks.
    focus, labels : optional
        As in `network_graph`.

    Returns
    -------
    Graph

    Examples
    --------
    >>> difference_graph("ab", pd.DataFrame({"source": ["a"], "target": ["b"], "kind": "reversed"}))
    <Graph of 2 variables and 1 edge>
    """
    kinds = {
        "same": DrawnEdge(opacity=0.7, tip="in both"),
        "reversed": DrawnEdge(colour=ORANGE, width=2.4, dash="9 2", tip=f"reversed (drawn as in {names[1]})"),
        "only_first": DrawnEdge(colour=RED, width=2.4, dash="3 4", tip=f"only in {names[0]}"),
        "only_second": DrawnEdge(colour=BLUE, width=2.4, tip=f"only in {names[1]}"),
    }
    rows = records(table, "source", "target", "kind")
    edges = [kinds[check_choice("kind", kind, kinds)]._replace(source=a, target=b) for a, b, kind in rows]
    count = Counter(kind for _, _, kind in rows)
    legend = {f"{edge.tip}: {count[kind]:,}": edge for kind, edge in kinds.items()}
    return _edge_graph(variables, edges, legend, focus, labels)


def _edge_graph(
    variables: Iterable[Hashable],
    edges: list[DrawnEdge],
    legend: Mapping[str, DrawnEdge],
    focus: Any,
    labels: Labels,
    targets: Sequence[Hashable] = (),
) -> Graph:
    shown, note = _shown(variables, [edge[:2] for edge in edges], focus, targets, labels)
    drawn = [edge for edge in edges if edge.source in shown and edge.target in shown]
    nodes = [DrawnNode(name, RED, bold=True) if name in targets else DrawnNode(name) for name in shown]
    return Graph(nodes, drawn, {**legend, "target": DrawnNode(colour=RED)} if targets else legend, note, labels=labels)


def records(table: pd.DataFrame, *columns: str) -> list[tuple[Any, ...]]:
    """The rows of these columns, each value with its own type."""
    return list(zip(*(table[check_choice("column", name, list(table))].tolist() for name in columns), strict=True))


def _shown(
    variables: Iterable[Hashable], edges: Iterable[Pair], focus: Any, marked: Sequence[Hashable], labels: Labels
) -> tuple[Collection[Hashable], str]:
    shown, note = neighbourhood(variables, edges, focus, marked, labels)
    return shown, f"{note} Choose another focus to see others." if note else ""


def neighbourhood(
    variables: Iterable[Hashable],
    edges: Iterable[Pair],
    focus: Any,
    marked: Sequence[Hashable] = (),
    labels: Labels = None,
    most: int = MAX_NEAR,
) -> tuple[Collection[Hashable], str]:
    """The variables to draw, and a sentence if they are not all: the focus, and what is within two edges of it.

    Without a focus, a large graph opens on its marked variables, or else on one with many edges.
    """
    known = dict.fromkeys(variables)
    near = defaultdict(list)
    for pair in edges:
        a, b = (check_choice("variable", name, known) for name in pair)
        near[a].append(b)
        near[b].append(a)
    if focus is None and len(known) <= MAX_WHOLE:
        return known, ""
    if focus is None:
        hub = max(known, key=lambda name: (len(near[name]) <= MAX_FAN, len(near[name])))
        focus = list(dict.fromkeys(marked))[:most] or [hub]
    centres = [check_choice("variable", name, known) for name in (focus if isinstance(focus, list) else [focus])]
    reached = dict.fromkeys(centres)
    for _ in range(2):
        reached |= dict.fromkeys([other for name in reached for other in near[name]])
    kept = set(list(reached)[: max(most, len(centres))])
    if len(kept) == len(known):
        return known, ""
    titles = (shorten(check_labels(labels).get(name, name)) for name in centres)
    note = f"Showing {len(kept):,} of {len(known):,} variables: those nearest to {listing(titles, 3)}."
    return dict.fromkeys(name for name in known if name in kept), note
