"""Equivalence classes: the DAGs that state the same independences, and so fit any data equally well."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def v_structures(edges: Iterable[tuple[Vertex, Vertex]]) -> list[tuple[Vertex, Vertex, Vertex]]:
    """Each (a, c, b) such that a -> c <- b, and no edge joins a and b.

    >>> v_structures([("a", "c"), ("b", "c"), ("c", "d")])
    [('a', 'c', 'b')]
    """
    edges = list(edges)
    parents = defaultdict(list)
    for parent, child in edges:
        parents[child].append(parent)
    joined = {*edges, *((child, parent) for parent, child in edges)}
    return [(a, child, b) for child in parents for a, b in combinations(parents[child], 2) if (a, b) not in joined]


def orient(
    directed: Iterable[tuple[Vertex, Vertex]], undirected: Iterable[tuple[Vertex, Vertex]]
) -> tuple[list[tuple[Vertex, Vertex]], list[tuple[Vertex, Vertex]]]:
    """The directed and the undirected edges of a partly directed graph, after Meek's (1995) four rules.

    They direct an edge if the other direction would make a cycle or a new v-structure.

    >>> orient([("a", "b")], [("c", "b"), ("x", "y")])
    ([('a', 'b'), ('b', 'c')], [('x', 'y')])
    """
    directed = list(directed)
    undirected = list(undirected)
    parents: dict[Vertex, set[Vertex]] = defaultdict(set)
    adjacent: dict[Vertex, set[Vertex]] = defaultdict(set)
    for a, b in directed:
        parents[b].add(a)
    for a, b in directed + undirected:
        adjacent[a].add(b)
        adjacent[b].add(a)

    def is_forced(a: Vertex, b: Vertex) -> bool:
        """Whether a - b must become a -> b."""
        if parents[a] - adjacent[b]:  # rule 1: c -> a, and c is not adjacent to b
            return True
        shared = parents[b] & adjacent[a]
        return (
            any(a in parents[c] for c in shared)  # rule 2: a -> c -> b
            # Rule 3: a - c -> b and a - d -> b, and c is not adjacent to d.
            or any(d not in adjacent[c] for c, d in combinations(shared - parents[a], 2))
            # Rule 4: d -> c -> b, both adjacent to a, and d is not adjacent to b.
            or any((parents[c] & adjacent[a]) - adjacent[b] for c in shared)
        )

    while True:
        for a, b in undirected:
            for parent, child in (a, b), (b, a):
                if child not in parents[parent] and is_forced(parent, child):
                    parents[child].add(parent)
                    directed.append((parent, child))
        left = [(a, b) for a, b in undirected if a not in parents[b] and b not in parents[a]]
        if left == undirected:
            return directed, undirected
        undirected = left


def reversible_edges(
    edges: Iterable[tuple[Vertex, Vertex]], known: Iterable[tuple[Vertex, Vertex]] = ()
) -> list[tuple[Vertex, Vertex]]:
    """The edges of a DAG that no v-structure, no `known` direction and no consequence of those directs.

    >>> reversible_edges([("a", "c"), ("b", "c"), ("c", "d"), ("e", "a")])
    [('e', 'a')]
    """
    edges = list(edges)
    fixed = {*known, *((parent, child) for a, child, b in v_structures(edges) for parent in (a, b))}
    return orient(fixed, [edge for edge in edges if edge not in fixed])[1]
