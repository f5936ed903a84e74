"""Graphs as a list of parents, or of other neighbours, for each node."""

from collections.abc import Container, Iterable, Sequence


def parent_lists(n: int, edges: Iterable[Sequence[int]]) -> list[list[int]]:
    """Each node's parents, in the order of the edges.

    >>> parent_lists(3, [(1, 2), (0, 2)])
    [[], [], [1, 0]]
    """
    parents: list[list[int]] = [[] for _ in range(n)]
    for parent, child in edges:
        parents[child].append(parent)
    return parents


def reach(starts: Iterable[int], neighbours: Sequence[Sequence[int]], avoiding: Container[int] = ()) -> set[int]:
    """The starts, and every node to which a path leads from them. With parents for neighbours: their ancestors.

    >>> parents = [[], [0], [1], []]
    >>> reach([2], parents), reach([2], parents, avoiding={1})
    ({0, 1, 2}, {2})
    """
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        for node in neighbours[waiting.pop()]:
            if node not in reached and node not in avoiding:
                reached.add(node)
                waiting.append(node)
    return reached
