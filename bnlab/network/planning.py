"""The plan for one pattern of evidence: a forest of cliques, one for each variable that is summed out."""

from typing import Any, NamedTuple

import numpy as np

from bnlab.compiling import subkernel
from bnlab.network.arrays import Arrays
from bnlab.network.elimination import WIDEST, eliminate, link

NOWHERE = -1  # in place of a step: a factor with no unknown variable is a mere number


class Plan(NamedTuple):
    """What to multiply and sum. It depends on which nodes are observed, and not on their states.

    Step s has the clique `cliques[offsets[s]:offsets[s + 1]]` over the nodes `scopes[starts[s]:starts[s + 1]]`.
    The first of them varies fastest, and is the one that the step sums out.
    """

    fits: bool  # if not, the cliques would pass the limit, and nothing else here may be used
    nodes: np.ndarray  # those whose tables matter
    homes: np.ndarray  # for each of these tables, the step that multiplies it in
    receivers: np.ndarray  # for each step, the later step that multiplies its sum in
    scopes: np.ndarray
    starts: np.ndarray
    offsets: np.ndarray
    cliques: np.ndarray
    message: np.ndarray  # room for one clique's sum
    places: np.ndarray  # room for a position for each cell of one clique
    strides: np.ndarray  # room for a stride for each node; zeros between uses


@subkernel
def make_plan(net: Arrays, states: np.ndarray, nodes: np.ndarray, target: int, limit: int) -> Plan:
    """The plan that sums the unknown ones of these nodes out, the target last, in at most `limit` cells."""
    unknown, n_steps = np.empty(len(nodes), np.int64), 0
    for node in nodes:
        unknown[n_steps] = node
        n_steps += states[node] < 0
    scopes, starts = np.empty(WIDEST * n_steps, np.int64), np.empty(n_steps + 1, np.int64)
    fits = _find_scopes(net, nodes, unknown[:n_steps], target, scopes, starts)

    steps, offsets = np.empty(len(states), np.int64), np.empty(n_steps + 1, np.int64)
    offsets[0] = largest = 0
    for step in range(n_steps if fits else 0):
        cells = 1.0  # a float cannot overflow
        for member in range(starts[step], starts[step + 1]):
            cells *= net.sizes[scopes[member]]
        if offsets[step] + cells > limit:
            fits = False
            break
        steps[scopes[starts[step]]], offsets[step + 1] = step, offsets[step] + int(cells)
        largest = int(cells) if cells > largest else largest

    homes, receivers = np.empty(len(nodes), np.int64), np.empty(n_steps, np.int64)
    strides = np.empty(len(states), np.int64)
    if fits:
        for i in range(len(nodes)):
            homes[i] = _first_step(steps, states, net.members, net.first[nodes[i]], net.last[nodes[i]])
            strides[nodes[i]] = 0
        for step in range(n_steps):
            receivers[step] = _first_step(steps, states, scopes, starts[step] + 1, starts[step + 1])
    total, largest = (offsets[n_steps], largest) if fits else (0, 0)
    cliques, message = np.empty(total, np.float64), np.empty(largest // 2 + 1, np.float64)
    places = np.empty(largest, np.int64)
    return Plan(fits, nodes, homes, receivers, scopes, starts, offsets, cliques, message, places, strides)


@subkernel
def _find_scopes(
    net: Arrays, nodes: np.ndarray, unknown: np.ndarray, target: int, scopes: np.ndarray, starts: np.ndarray
) -> bool:
    """`eliminate` on the graph that links the unknown members of each family. It numbers them 0, 1, 2..."""
    n_unknown, n_words = len(unknown), len(unknown) // 64 + 1
    numbers, sizes = np.empty(len(net.sizes), np.int64), np.empty(n_unknown, np.int64)
    graph, family = np.empty((n_unknown, n_words), np.int64), np.empty(n_unknown, np.int64)
    for node in range(len(numbers)):
        numbers[node] = -1
    for number in range(n_unknown):
        numbers[unknown[number]], sizes[number] = number, net.sizes[unknown[number]]
        for word in range(n_words):
            graph[number, word] = 0
    for node in nodes:
        count: Any = np.int64(0)  # a bare 0 would have `link` compiled twice
        for member in range(net.first[node], net.last[node]):
            if numbers[net.members[member]] >= 0:
                family[count] = numbers[net.members[member]]
                count += 1
        link(graph, family, count)
    if not eliminate(graph, sizes, numbers[target] if target >= 0 else -1, scopes, starts):
        return False
    for member in range(starts[n_unknown]):
        scopes[member] = unknown[scopes[member]]
    return True


@subkernel
def _first_step(steps: np.ndarray, states: np.ndarray, members: np.ndarray, first: int, last: int) -> int:
    """The first step to sum out one of these nodes. Its clique holds all the unknown ones."""
    earliest = NOWHERE
    for member in range(first, last):
        node = members[member]
        if states[node] < 0 and (earliest == NOWHERE or steps[node] < earliest):
            earliest = steps[node]
    return earliest
