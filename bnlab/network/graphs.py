"""Graphs as a list of parents, or of other neighbours, for each node."""

from collections.abc import Container, Iterable, Sequence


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
