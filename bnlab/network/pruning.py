"""Which tables a question needs: none that is barren, and none that the evidence separates from it."""

import numpy as np

from bnlab.compiling import subkernel
from bnlab.data.variable import MISSING
from bnlab.network.arrays import Arrays

ASKED = -2  # the code of a node that is unknown but never barren: it is asked about, or has soft evidence


@subkernel
def relevant_nodes(net: Arrays, states: np.ndarray, target: int, scored: np.ndarray) -> np.ndarray:
    """The nodes whose tables bear on the target, or on the probability of the evidence at the `scored` nodes.

    Only ancestors of the evidence and the target count, for any other table sums to 1. Tables that share an unknown
    variable form a group, and each group is a factor of its own in the probability of the evidence.
    """
    n_nodes = len(states)
    is_ancestor, is_wanted, groups = (
        np.empty(n_nodes, np.int64),
        np.empty(n_nodes, np.int64),
        np.empty(n_nodes, np.int64),
    )
    for node in range(n_nodes):
        is_ancestor[node], is_wanted[node], groups[node] = states[node] != MISSING, False, node
    for position in range(n_nodes - 1, -1, -1):
        node = net.order[position]
        if is_ancestor[node]:
            for member in range(net.first[node] + 1, net.last[node]):
                parent = net.members[member]
                if states[parent] < 0:
                    is_ancestor[parent] = True
                    groups[_leader(groups, parent)] = _leader(groups, node)
    for node in range(n_nodes):
        if node == target or (scored[node] and states[node] != MISSING):
            is_wanted[_leader(groups, node)] = True
    relevant, count = np.empty(n_nodes, np.int64), 0
    for node in range(n_nodes):
        if is_ancestor[node] and is_wanted[_leader(groups, node)]:
            relevant[count] = node
            count += 1
    return relevant[:count]


@subkernel
def _leader(groups: np.ndarray, node: int) -> int:
    """The node that stands for a group (union-find, with path halving)."""
    while groups[node] != node:
        groups[node] = groups[groups[node]]
        node = groups[node]
    return node
