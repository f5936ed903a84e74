"""Which variables can tell of a target, as far as the edges alone can say."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable

from bnlab.network.graphs import reach
from bnlab.network.model import Network, parts_of


def with_ancestors(network: Network, variables: Iterable[int]) -> list[int]:
    """The variables in turn, each preceded by those of its ancestors that are not yet in the list."""
    rank = {variable: position for position, variable in enumerate(parts_of(network).order)}
    listed: dict[int, None] = {}
    for variable in variables:
        new = reach([variable], parts_of(network).parents, avoiding=listed)
        listed |= dict.fromkeys(sorted(new, key=rank.__getitem__))
    return list(listed)


def connected(network: Network, target: int, allowed: Collection[int], blocking: bool) -> list[int]:
    """The allowed variables that the moral graph joins to the target, nearest first. No other is d-connected to it.

    With `blocking`, a path ends at the first of them. That leaves the target's Markov blanket among the allowed.
    """
    families = defaultdict(list)
    for child in with_ancestors(network, [target, *allowed]):
        family = (child, *parts_of(network).parents[child])
        for member in family:
            families[member].append(family)
    is_allowed, reached, queue = set(allowed), {target: None}, deque([target])
    while queue:
        for neighbour in (member for family in families[queue.popleft()] for member in family):
            if neighbour not in reached:
                reached[neighbour] = None
                if not (blocking and neighbour in is_allowed):
                    queue.append(neighbour)
    return [variable for variable in reached if variable in is_allowed]
