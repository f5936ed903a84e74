"""Graphs of a network, of the strength of its edges, and of how two networks differ."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from bnlab.errors import check_choice, listing
from bnlab.plots.drawing import Edge, Node
from bnlab.plots.graph import Graph
from bnlab.plots.shapes import BLUE, GREEN, GREY, ORANGE, PINK, RED, shorten
from bnlab.plots.wording import Labels, percent

MAX_WHOLE, MAX_NEAR = 80, 30  # the most variables that are drawn whole; the most in a neighbourhood
MAX_FAN = 10  # edges of the variable that a large graph opens on: more would fill the picture with one fan
REVERSIBLE = "the data cannot orient it"
ROLES = {"target": RED, "seen": GREEN, "set": PINK}

Pair = tuple[Hashable, Hashable]


def network_graph(
    variables: Iterable[Hashable],
    edges: Iterable[Pair],
    *,
    cpt: Callable[[Any], pd.DataFrame] | None = None,
    reversible: Iterable[Pair] = (),
    posteriors: Mapping[Any, pd.Series] | None = None,
    evidence: Mapping[Any, Any] | None = None,
    do: Mapping[Any, Any] | None = None,
    focus: Any = None,
    target: Hashable | None = None,
    note: str = "",
    labels: Labels = None,
) -> Graph:
    """The graph of a network, with its tables in tooltips and any posteriors as bars.

    `focus`, a variable or a list of them, narrows it to a neighbourhood.

    >>> network_graph("abcd", ["ab", "bc", "cd"], focus="a")
    <Graph of 3 variables and 2 edges>
    """
    edges, loose, do = list(edges), set(reversible), do or {}
    role = {target: "target"} | dict.fromkeys(evidence or (), "seen") | dict.fromkeys(do, "set")
    shown, narrowed = neighbourhood(variables, edges, focus, [name for name in role if name is not None])

    def node(name: Hashable) -> Node:
        colour, bars = ROLES.get(role.get(name, ""), BLUE), (posteriors or {}).get(name)
        return Node(name, colour, name in role, bars, table=cpt(name) if cpt else None)

    def edge(a: Hashable, b: Hashable) -> Edge:
        if b in do:
            return Edge(a, b, dash="3 5", tip="Cut: what is set no longer depends on its parents.")
        return Edge(a, b, reversible=(a, b) in loose, tip=f"Reversible: {REVERSIBLE}." * ((a, b) in loose))

    drawn = [edge(a, b) for a, b in edges if a in shown and b in shown]
    legend: dict[str, Node | Edge] = {"parent to child": Edge()}
    if any(edge.reversible for edge in drawn):
        legend[f"reversible: {REVERSIBLE}"] = Edge(reversible=True)
    if any(edge.dash for edge in drawn):
        legend["cut by setting"] = Edge(dash="3 5")
    legend |= {name: Node(colour=colour) for name, colour in ROLES.items() if name in map(role.get, shown)}
    return Graph([node(name) for name in shown], drawn, legend, f"{note} {narrowed}".strip(), labels=labels)


def strength_graph(
    variables: Iterable[Hashable], table: pd.DataFrame, *, focus: Any = None, labels: Labels = None
) -> Graph:
    """Edges as wide as they are strong, each in its more frequent direction.

    The table has a row for each pair: `source`, `target`, `strength`, and `direction` (the share of source → target).

    >>> strength_graph("ab", pd.DataFrame({"source": ["a"], "target": ["b"], "strength": 0.9, "direction": 0.2}))
    <Graph of 2 variables and 1 edge>
    """

    def edge(a: Hashable, b: Hashable, strength: float, direction: float) -> Edge:
        if direction < 0.5:
            a, b, direction = b, a, 1 - direction
        tip = f"In {percent(strength)} of the replicates, and in this direction in {percent(direction)} of those."
        colour, dash = (BLUE, "") if strength >= 0.5 else (GREY, "4 3")
        return Edge(a, b, colour, round(0.6 + 3 * strength**2, 1), dash, reversible=direction < 0.6, tip=tip)

    rows = records(table, "source", "target", "strength", "direction")
    edges = [edge(a, b, round(s, 9), round(d, 9)) for a, b, s, d in rows]
    legend = {"in all replicates": edge("", "", 1, 1), "in half": edge("", "", 0.5, 1)}
    legend |= {"in fewer": edge("", "", 0.25, 1), "direction unsure": edge("", "", 0.5, 0.5)}
    return _edge_graph(variables, edges, legend, focus, labels)


def difference_graph(
    variables: Iterable[Hashable],
    table: pd.DataFrame,
    names: Sequence[str] = ("first", "second"),
    *,
    focus: Any = None,
    labels: Labels = None,
) -> Graph:
    """Two networks in one graph. The table has `source`, `target` and `kind`.

    >>> difference_graph("ab", pd.DataFrame({"source": ["a"], "target": ["b"], "kind": "reversed"}))
    <Graph of 2 variables and 1 edge>
    """
    kinds = {
        "same": Edge(opacity=0.7, tip="in both"),
        "reversed": Edge(colour=ORANGE, width=2.4, dash="9 2", tip=f"reversed (drawn as in {names[1]})"),
        "only_first": Edge(colour=RED, width=2.4, dash="3 4", tip=f"only in {names[0]}"),
        "only_second": Edge(colour=BLUE, width=2.4, tip=f"only in {names[1]}"),
    }
    rows = records(table, "source", "target", "kind")
    edges = [kinds[check_choice("kind", kind, kinds)]._replace(source=a, target=b) for a, b, kind in rows]
    count = Counter(kind for _, _, kind in rows)
    return _edge_graph(
        variables, edges, {f"{edge.tip}: {count[kind]:,}": edge for kind, edge in kinds.items()}, focus, labels
    )


def _edge_graph(
    variables: Iterable[Hashable], edges: list[Edge], legend: Mapping[str, Edge], focus: Any, labels: Labels
) -> Graph:
    shown, note = neighbourhood(variables, [edge[:2] for edge in edges], focus)
    drawn = [edge for edge in edges if edge.source in shown and edge.target in shown]
    return Graph([Node(name) for name in shown], drawn, legend, note, labels=labels)


def records(table: pd.DataFrame, *columns: str) -> list[tuple[Any, ...]]:
    """The rows of these columns, each value with its own type."""
    return list(zip(*(table[check_choice("column", name, list(table))].tolist() for name in columns), strict=True))


def neighbourhood(
    variables: Iterable[Hashable], edges: Iterable[Pair], focus: Any, marked: Sequence[Hashable] = ()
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
        focus = list(marked[:MAX_NEAR]) or [max(known, key=lambda name: (len(near[name]) <= MAX_FAN, len(near[name])))]
    centres = [check_choice("variable", name, known) for name in (focus if isinstance(focus, list) else [focus])]
    reached = dict.fromkeys(centres)
    for _ in range(2):
        reached |= dict.fromkeys([other for name in reached for other in near[name]])
    kept = set(list(reached)[: max(MAX_NEAR, len(centres))])
    note = (
        f"Showing {len(kept):,} of {len(known):,} variables: those nearest to {listing(map(shorten, centres), 3)}. "
        "Choose others with focus=."
    )
    return dict.fromkeys(name for name in known if name in kept), note * (len(kept) < len(known))
