"""The arithmetic of a plan: variable elimination forwards, and posteriors backwards."""

import math

import numpy as np

from bnlab.compiling import subkernel
from bnlab.network.arrays import Arrays
from bnlab.network.planning import NOWHERE, Plan

SUM, LOG_SUM, LOG_MAX = range(3)  # the ways to take a variable out: in probabilities, or in their logarithms
TINY = 1e-250  # beside a sum above this, the terms that underflowed (each below 1e-307) do not show

at = np.uint64  # an index that cannot count from the end, which spares the inner loops a third of their time


@subkernel
def collect(net: Arrays, plan: Plan, states: np.ndarray, way: int, for_all: bool) -> float:
    """The log probability of the evidence; or NaN if it is too small for SUM, so that LOG_SUM must find it.

    This leaves in the last clique, or `for_all` in each, the distribution of its first node given its others and given
    the evidence.
    """
    cliques, places, message = plan.cliques, plan.places, plan.message
    for cell in range(len(cliques)):
        cliques[cell] = 1.0 if way == SUM else 0.0
    log_evidence = 0.0
    for i in range(len(plan.nodes)):
        node, step = plan.nodes[i], plan.homes[i]
        start = net.offsets[node] + _slice(
            net.sizes, states, net.members, net.first[node], net.last[node], plan.strides
        )
        if step == NOWHERE:
            log_evidence += math.log(net.values[start])
            continue
        clique = plan.offsets[step]
        for cell in range(_align(net.sizes, plan, step, start)):
            if way == SUM:
                cliques[at(clique + cell)] *= net.values[at(places[at(cell)])]
            else:
                cliques[at(clique + cell)] += math.log(net.values[at(places[at(cell)])])
    for step in range(len(plan.receivers)):
        first, last, receiver = plan.starts[step], plan.starts[step + 1], plan.receivers[step]
        size, as_shares = net.sizes[plan.scopes[first]], for_all or step == len(plan.receivers) - 1
        _take_out(cliques, plan.offsets[step], plan.offsets[step + 1], size, message, way, as_shares)
        if receiver == NOWHERE:
            if way == SUM and message[0] < TINY:
                return math.nan
            log_evidence += math.log(message[0]) if way == SUM else message[0]
            continue
        start = _slice(net.sizes, states, plan.scopes, first + 1, last, plan.strides)
        clique = plan.offsets[receiver]
        for cell in range(_align(net.sizes, plan, receiver, start)):
            if way == SUM:
                cliques[at(clique + cell)] *= message[at(places[at(cell)])]
            else:
                cliques[at(clique + cell)] += message[at(places[at(cell)])]
    return log_evidence


@subkernel
def distribute(net: Arrays, plan: Plan, states: np.ndarray, weight: float, counts: np.ndarray) -> None:
    """After `collect` for all, add each family's posterior, times the weight, to counts laid out like the tables."""
    cliques, places, message = plan.cliques, plan.places, plan.message
    for step in range(len(plan.receivers) - 1, -1, -1):
        first, last, receiver = plan.starts[step], plan.starts[step + 1], plan.receivers[step]
        if receiver == NOWHERE:
            continue
        size = net.sizes[plan.scopes[first]]
        n_rows = (plan.offsets[step + 1] - plan.offsets[step]) // size
        for row in range(n_rows):
            message[row] = 0.0
        start = _slice(net.sizes, states, plan.scopes, first + 1, last, plan.strides)
        for cell in range(_align(net.sizes, plan, receiver, start)):
            message[at(places[at(cell)])] += cliques[plan.offsets[receiver] + cell]
        for row in range(n_rows):  # P(first, others) = P(first | others) P(others)
            for state in range(size):
                cliques[plan.offsets[step] + row * size + state] *= message[row]
    for i in range(len(plan.nodes)):
        node, step = plan.nodes[i], plan.homes[i]
        start = net.offsets[node] + _slice(
            net.sizes, states, net.members, net.first[node], net.last[node], plan.strides
        )
        if step == NOWHERE:
            counts[start] += weight
            continue
        for cell in range(_align(net.sizes, plan, step, start)):
            counts[places[at(cell)]] += weight * cliques[plan.offsets[step] + cell]


@subkernel
def _take_out(
    cliques: np.ndarray, start: int, stop: int, size: int, message: np.ndarray, way: int, as_shares: bool
) -> None:
    """Put the sum (or maximum) of each row of `size` cells in the message. `as_shares` divides the row by it."""
    for row in range((stop - start) // size):
        first = start + row * size
        peak = 0.0
        if way != SUM:
            best = first
            for cell in range(first, first + size):
                best = cell if cliques[cell] > cliques[best] else best
            peak = cliques[best]
            for cell in range(first, first + size):
                is_dropped = cliques[cell] == -math.inf or (way == LOG_MAX and cell != best)
                cliques[cell] = 0.0 if is_dropped else math.exp(cliques[cell] - peak)
        total = 0.0
        for cell in range(first, first + size):
            total += cliques[at(cell)]
        if as_shares and total > 0:
            for cell in range(first, first + size):
                cliques[at(cell)] /= total
        message[row] = total if way == SUM else peak + math.log(total)


@subkernel
def _slice(
    sizes: np.ndarray, states: np.ndarray, members: np.ndarray, first: int, last: int, strides: np.ndarray
) -> int:
    """Where the observed states put us in a factor over these nodes. The strides of the unknown ones are noted."""
    start, stride = 0, 1
    for member in range(first, last):
        node = members[member]
        if states[node] < 0:
            strides[node] = stride
        else:
            start += stride * states[node]
        stride *= sizes[node]
    return start


@subkernel
def _align(sizes: np.ndarray, plan: Plan, step: int, start: int) -> int:
    """After `_slice`, note in the plan where each cell of a clique lies in that factor. Gives the number of cells."""
    scopes, strides, places = plan.scopes, plan.strides, plan.places
    places[0], cells = start, 1
    for member in range(plan.starts[step], plan.starts[step + 1]):
        node = scopes[member]
        stride, strides[node] = strides[node], 0
        for cell in range(cells * (sizes[node] - 1)):
            places[at(cells + cell)] = places[at(cell)] + stride
        cells *= sizes[node]
    return cells
