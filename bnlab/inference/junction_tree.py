"""The junction tree of a question: which CPTs matter, in which order to eliminate, and which factors that makes.

The tree depends on which variables are observed, and not on their states. So many cases can share one.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.counting import popcount
from bnlab.data.variable import MISSING
from bnlab.inference.arrays import Arrays

# A case holds the state of each observed variable. Any other is MISSING, or has one of these roles:
NEEDED = -2  # it is summed out, but never pruned: it has soft evidence, or its marginal is wanted
MAXIMISED = -3  # it takes its most probable state, after the others are summed out
QUERY = -4  # it is never eliminated

ONE = np.uint64(1)
WIDEST = 32  # a clique of more variables has over 2^32 cells, which no limit allows


class JunctionTree(NamedTuple):
    """A clique for each variable that is eliminated, in that order. The last clique is the root, and holds the query.

    Clique c has the variables `scopes[starts[c]:starts[c + 1]]`, of which it eliminates the first. Its potential is
    `potentials[offsets[c]:offsets[c + 1]]`. A tree that would be too large has no potentials, and must not be used.
    """

    nodes: np.ndarray  # the variables whose CPTs matter
    assignment: np.ndarray  # for each of these CPTs, the clique that it is multiplied into
    parent_cliques: np.ndarray  # for each clique but the root, the later clique that gets its message
    scopes: np.ndarray
    starts: np.ndarray
    offsets: np.ndarray
    potentials: np.ndarray


@subkernel
def junction_tree(net: Arrays, case: np.ndarray, query: np.ndarray, scored: np.ndarray, limit: int) -> JunctionTree:
    """The tree for the variables that this case observes, if its potentials have at most `limit` cells."""
    nodes = relevant_nodes(net, case, scored)
    scopes, starts = _find_cliques(net, case, nodes, query)
    root = len(starts) - 2
    offsets = np.zeros(len(starts), np.int64)
    for clique in range(root + 1):
        cells = 1.0  # a float cannot overflow
        for member in range(starts[clique], starts[clique + 1]):
            cells *= net.sizes[scopes[member]]
        offsets[clique + 1] = min(offsets[clique] + cells, limit + 1.0)

    # A factor goes to the first clique that eliminates one of its variables, as that clique holds them all.
    eliminated_by = np.full(len(case), root, np.int64)
    assignment = np.full(len(nodes), root, np.int64)
    parent_cliques = np.full(max(root, 0), root, np.int64)
    for clique in range(root):
        eliminated_by[scopes[starts[clique]]] = clique
    for i in range(len(nodes)):
        for member in range(net.first[nodes[i]], net.last[nodes[i]]):
            assignment[i] = min(assignment[i], eliminated_by[net.members[member]])
    for clique in range(root):
        for member in range(starts[clique] + 1, starts[clique + 1]):
            parent_cliques[clique] = min(parent_cliques[clique], eliminated_by[scopes[member]])
    potentials = np.empty(offsets[-1] if offsets[-1] <= limit else 0, np.float64)
    return JunctionTree(nodes, assignment, parent_cliques, scopes, starts, offsets, potentials)


# Which CPTs matter


@kernel
def relevant_nodes(net: Arrays, case: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """The variables whose CPTs bear on the query, or on the probability of the evidence at the `scored` variables.

    A variable that is no ancestor of the query or the evidence is barren: its CPT sums to 1. Among the others, CPTs
    that share an unobserved variable form a component. A component without a query variable is d-separated from the
    query, and only multiplies P(evidence).
    """
    n_nodes = len(case)
    is_ancestor = np.zeros(n_nodes, np.int64)
    is_wanted = np.zeros(n_nodes, np.int64)
    components = np.empty(n_nodes, np.int64)
    relevant = np.empty(n_nodes, np.int64)
    count = 0
    for node in range(n_nodes):
        is_ancestor[node] = case[node] != MISSING
        components[node] = node
    for position in range(n_nodes - 1, -1, -1):  # children first
        node = net.order[position]
        if is_ancestor[node]:
            for member in range(net.first[node] + 1, net.last[node]):
                parent = net.members[member]
                if case[parent] < 0:
                    is_ancestor[parent] = True
                    components[_find(components, parent)] = _find(components, node)
    for node in range(n_nodes):
        if case[node] == QUERY or (scored[node] and case[node] != MISSING):
            is_wanted[_find(components, node)] = True
    for node in range(n_nodes):
        if is_ancestor[node] and is_wanted[_find(components, node)]:
            relevant[count] = node
            count += 1
    return relevant[:count]


@subkernel
def _find(components: np.ndarray, node: int) -> int:
    """The variable that stands for this one's component (union-find, with path halving)."""
    while components[node] != node:
        components[node] = components[components[node]]
        node = components[node]
    return node


# The elimination order. The moral graph has a row of bits for each unobserved variable, numbered from 0.


@subkernel
def _find_cliques(net: Arrays, case: np.ndarray, nodes: np.ndarray, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Triangulate the moral graph greedily. Gives the tree's `scopes` and `starts`, with no clique if one is too wide.

    Each step eliminates the cheapest variable. With its neighbours it forms a clique, and they become linked.
    """
    hidden, graph = _moral_graph(net, case, nodes)
    n_hidden = len(hidden)
    root = len(hidden) - len(query)
    scopes = np.empty(WIDEST * n_hidden, np.int64)
    starts = np.zeros(root + 2, np.int64)
    near = np.empty(n_hidden, np.int64)
    far = np.empty(n_hidden, np.int64)
    sizes = np.empty(n_hidden, np.int64)
    turns = np.empty(n_hidden, np.int64)
    costs = np.full(n_hidden, math.nan, np.float64)  # NaN where the cost must be worked out again
    for v in range(n_hidden):  # sums come before maxima, and turn 2 never comes
        sizes[v] = net.sizes[hidden[v]]
        turns[v] = 2 if case[hidden[v]] == QUERY else case[hidden[v]] == MAXIMISED
    for clique in range(root):
        best = 0
        turn = 2
        lowest = math.inf
        for v in range(n_hidden):
            if turns[v] < 2:
                if math.isnan(costs[v]):
                    costs[v] = _fill_cost(graph, sizes, v, near)
                if turns[v] < turn or (turns[v] == turn and costs[v] < lowest):
                    best = v
                    turn = turns[v]
                    lowest = costs[v]
        if lowest == math.inf:
            return scopes, starts[:1]
        count = _neighbours(graph, best, near)
        _link(graph, near, count)
        turns[best] = 2
        scopes[starts[clique]] = hidden[best]
        starts[clique + 1] = starts[clique] + 1 + count
        for i in range(count):
            scopes[starts[clique] + 1 + i] = hidden[near[i]]
            costs[near[i]] = math.nan
            graph[near[i], best >> 6] &= ~(ONE << np.uint64(best & 63))
            if lowest > 0:  # links were added, which the neighbours' neighbours may have lacked too
                for j in range(_neighbours(graph, near[i], far)):
                    costs[far[j]] = math.nan
    for i in range(len(query)):  # backwards, so that the last query variable varies fastest
        scopes[starts[root] + i] = query[len(query) - 1 - i]
    starts[root + 1] = starts[root] + len(query)
    return scopes, starts


@subkernel
def _moral_graph(net: Arrays, case: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unobserved ones of these variables, and the graph that links those which share a CPT."""
    hidden = np.empty(len(nodes), np.int64)
    numbers = np.empty(len(case), np.int64)
    n_hidden = 0
    for node in nodes:
        if case[node] < 0:
            hidden[n_hidden] = node
            numbers[node] = n_hidden
            n_hidden += 1
    graph = np.zeros((n_hidden, n_hidden // 64 + 1), np.uint64)
    family = np.empty(n_hidden, np.int64)
    for node in nodes:
        count = np.int64(0)  # a bare 0 would have `_link` compiled twice
        for member in range(net.first[node], net.last[node]):
            if case[net.members[member]] < 0:
                family[count] = numbers[net.members[member]]
                count += 1
        _link(graph, family, count)
    return hidden[:n_hidden], graph


@subkernel
def _fill_cost(graph: np.ndarray, sizes: np.ndarray, variable: int, near: np.ndarray) -> float:
    """Weighted min-fill: a link to add costs the product of its ends' sizes. The smaller clique wins a tie."""
    count = _neighbours(graph, variable, near)
    if count >= WIDEST:
        return math.inf
    fill = 0
    cells = 1.0
    for i in range(count):
        cells *= sizes[near[i]]
        for j in range(i):
            if not graph[near[i], near[j] >> 6] & (ONE << np.uint64(near[j] & 63)):
                fill += sizes[near[i]] * sizes[near[j]]
    return fill - 1 / cells


@subkernel
def _link(graph: np.ndarray, variables: np.ndarray, count: int | np.int64) -> None:
    """Make the first `count` variables neighbours of each other."""
    for i in range(count):
        for j in range(count):
            if i != j:
                graph[variables[i], variables[j] >> 6] |= ONE << np.uint64(variables[j] & 63)


@subkernel
def _neighbours(graph: np.ndarray, variable: int, near: np.ndarray) -> int:
    """List a variable's neighbours in `near`, and count them."""
    count = 0
    for word in range(graph.shape[1]):
        bits = graph[variable, word]
        while bits:
            near[count] = 64 * word + popcount((bits - ONE) & ~bits)  # the zeros below the lowest bit that is set
            bits &= bits - ONE
            count += 1
    return count
