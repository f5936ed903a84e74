"""What the graph alone says: d-separation, the path that is open, and the back-door criterion."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from networkx import DiGraph

UP, DOWN = "from a child", "from a parent"  # how a path arrives at a variable


def with_ancestors(graph: "DiGraph", nodes: Iterable[int]) -> set[int]:
    """These variables and all their ancestors."""
    import networkx as nx

    return {node for layer in nx.bfs_layers(graph.reverse(copy=False), list(nodes)) for node in layer}


def open_path(graph: "DiGraph", starts: Collection[int], ends: Collection[int], given: Collection[int]) -> list[int]:
    """A shortest path from a start to an end that the given variables leave open. It is empty if they block all.

    A chain or a fork is blocked if its middle is given. A collider is blocked unless it or a descendant is given.
    """
    import networkx as nx

    open_colliders = with_ancestors(graph, given)
    steps = nx.DiGraph()
    steps.add_edges_from(("start", (node, UP)) for node in starts)
    steps.add_edges_from(((node, arrival), "end") for node in ends for arrival in (UP, DOWN))
    for parent, child in graph.edges:
        if parent not in given:  # a fork or a chain, at the parent
            steps.add_edges_from(((parent, arrival), (child, DOWN)) for arrival in (UP, DOWN))
        if child not in given:  # a chain, walked backwards
            steps.add_edge((child, UP), (parent, UP))
        if child in open_colliders:
            steps.add_edge((child, DOWN), (parent, UP))
    try:
        return [node for node, _ in nx.shortest_path(steps, "start", "end")[1:-1]]
    except nx.NetworkXNoPath:
        return []


def adjustment_set(graph: "DiGraph", cause: int, target: int) -> list[int]:
    """A smallest set that meets the back-door criterion. The target must not be a parent of the cause.

    Without the edges out of the cause, the set must d-separate the two. A smallest one is a minimum cut in the moral
    graph of their ancestors (Tian, Paz and Pearl, 1998).
    """
    import networkx as nx

    back_doors = graph.copy()
    back_doors.remove_edges_from(graph.out_edges(cause))
    moral = nx.moral_graph(back_doors.subgraph(with_ancestors(back_doors, [cause, target])))
    allowed = set(moral) - nx.descendants(graph, cause) - {cause, target}
    # A flow cuts edges. So each variable becomes an edge from "in" to "out", and only an allowed one can be cut.
    flow = nx.DiGraph(((a, "out"), (b, "in")) for a, b in moral.to_directed().edges)
    for node in sorted(moral):
        flow.add_edge((node, "in"), (node, "out"), **({"capacity": 1} if node in allowed else {}))
    _, (near_cause, _) = nx.minimum_cut(flow, (cause, "out"), (target, "in"))
    return sorted(node for node in allowed if (node, "in") in near_cause and (node, "out") not in near_cause)
