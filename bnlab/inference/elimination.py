"""Variable elimination (Koller and Friedman, Probabilistic Graphical Models, chapters 9 and 10).

P(query, evidence) is the product of all the CPTs, summed over the other variables. That product is too large to write
down. But to sum out one variable, we need only the factors that mention it. So we multiply those, sum the variable out,
and go on with the new factor. The junction tree has worked out beforehand which factors meet in which step.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.compiling import inner_step, subkernel
from bnlab.inference.arrays import Arrays
from bnlab.inference.junction_tree import MAXIMISED, JunctionTree

TINY = 1e-250  # beside a sum above this, the terms that underflowed (each below 1e-307) do not show


class Factor(NamedTuple):
    """A number for each configuration of some variables."""

    scope: np.ndarray  # the variables
    values: np.ndarray  # flat, and the first variable varies fastest
    in_logs: bool  # whether the values are logarithms


class Workspace(NamedTuple):
    """The case in hand, and arrays that are made once for a tree and used in every step."""

    case: np.ndarray  # each variable's state, or a negative number if it is not observed
    sizes: np.ndarray  # each variable's number of states
    message: np.ndarray
    positions: np.ndarray
    strides: np.ndarray  # zeros between uses


@inner_step
def variable_elimination(net: Arrays, tree: JunctionTree, work: Workspace, in_logs: bool) -> float:
    """Leave P(query | evidence) in the root of the tree, and return log P(evidence)."""
    root = len(tree.parent_cliques)
    tree.potentials[:] = 0.0 if in_logs else 1.0
    for i in range(len(tree.nodes)):
        factor_product(potential(tree, tree.assignment[i], in_logs), cpt(net, tree.nodes[i], net.values), work)
    for clique in range(root):
        message = sum_out(potential(tree, clique, in_logs), work)
        factor_product(potential(tree, tree.parent_cliques[clique], in_logs), message, work)
    return normalise(potential(tree, root, in_logs).values, in_logs)


@inner_step
def factor_product(product: Factor, factor: Factor, work: Workspace) -> None:
    """Multiply a factor into the product: product(x, y) *= factor(x, evidence)."""
    _align(product, factor, work)
    values = product.values
    positions = work.positions
    if not product.in_logs:
        for cell in range(len(values)):
            values[cell] *= factor.values[positions[cell]]
    else:
        for cell in range(len(values)):
            value = factor.values[positions[cell]]
            if not factor.in_logs:
                value = math.log(value) if value else -math.inf
            values[cell] += value


@inner_step
def sum_out(factor: Factor, work: Workspace) -> Factor:
    """The factor without its first variable: message(y) = the sum over x of factor(x, y).

    For a variable whose most probable state is wanted, the maximum takes the place of the sum.
    """
    size = work.sizes[factor.scope[0]]
    is_maximised = work.case[factor.scope[0]] == MAXIMISED
    message = work.message[: len(factor.values) // size]
    for y in range(len(message)):
        row = factor.values[y * size : (y + 1) * size]
        message[y] = row[_argmax(row)] if is_maximised else _log_sum(row) if factor.in_logs else _sum(row)
    return Factor(factor.scope[1:], message, factor.in_logs)


@inner_step
def normalise(values: np.ndarray, in_logs: bool) -> float:
    """Turn the values into probabilities that sum to 1, or into zeros. Returns the logarithm of their old sum."""
    total = _log_sum(values) if in_logs else _sum(values)
    if total == (-math.inf if in_logs else 0.0):
        values[:] = 0.0
        return -math.inf
    for cell in range(len(values)):
        values[cell] = math.exp(values[cell] - total) if in_logs else values[cell] / total
    return total if in_logs else math.log(total)


# The way back down the tree gives the posterior of every variable, for about the cost of the way up.


@inner_step
def make_conditionals(tree: JunctionTree, work: Workspace, in_logs: bool) -> None:
    """After elimination, turn each clique into P(its first variable | its others, evidence)."""
    for clique in range(len(tree.parent_cliques)):
        scope, values, _ = potential(tree, clique, in_logs)
        size = work.sizes[scope[0]]
        for start in range(0, len(values), size):
            row = values[start : start + size]
            if work.case[scope[0]] == MAXIMISED:
                best = _argmax(row)
                row[:] = 0.0
                row[best] = 1.0
            else:
                normalise(row, in_logs)


@inner_step
def distribute(net: Arrays, tree: JunctionTree, work: Workspace, weight: float, counts: np.ndarray) -> None:
    """After `make_conditionals`, add each family's posterior, times the weight, to counts laid out like the CPTs."""
    in_logs = bool(np.False_)  # a bare False would have `potential` compiled twice
    for clique in range(len(tree.parent_cliques) - 1, -1, -1):  # P(first, others) = P(first | others) P(others)
        conditional = potential(tree, clique, in_logs)
        n_rows = len(conditional.values) // work.sizes[conditional.scope[0]]
        others = Factor(conditional.scope[1:], work.message[:n_rows], in_logs)
        others.values[:] = 0.0
        _add_marginal(others, potential(tree, tree.parent_cliques[clique], in_logs), 1.0, work)
        factor_product(conditional, others, work)
    for i in range(len(tree.nodes)):
        _add_marginal(cpt(net, tree.nodes[i], counts), potential(tree, tree.assignment[i], in_logs), weight, work)


@inner_step
def _add_marginal(marginal: Factor, joint: Factor, weight: float, work: Workspace) -> None:
    """marginal(x, evidence) += weight * the sum over y of joint(x, y)."""
    _align(joint, marginal, work)
    for cell in range(len(joint.values)):
        marginal.values[work.positions[cell]] += weight * joint.values[cell]


# Factors as flat arrays


@inner_step
def cpt(net: Arrays, node: int, values: np.ndarray) -> Factor:
    """A variable's part of an array that is laid out like the CPTs."""
    return Factor(
        net.members[net.first[node] : net.last[node]], values[net.offsets[node] : net.offsets[node + 1]], False
    )


@inner_step
def potential(tree: JunctionTree, clique: int, in_logs: bool) -> Factor:
    """The factor of a clique."""
    scope = tree.scopes[tree.starts[clique] : tree.starts[clique + 1]]
    return Factor(scope, tree.potentials[tree.offsets[clique] : tree.offsets[clique + 1]], in_logs)


@subkernel
def make_workspace(net: Arrays, tree: JunctionTree, case: np.ndarray) -> Workspace:
    """A workspace with room for the largest clique."""
    largest = 0
    for clique in range(len(tree.offsets) - 1):
        largest = max(largest, tree.offsets[clique + 1] - tree.offsets[clique])
    message = np.empty(largest // 2, np.float64)  # a variable that is eliminated has two states or more
    return Workspace(case, net.sizes, message, np.empty(largest, np.uint32), np.zeros(len(case), np.int64))


@inner_step
def _align(large: Factor, small: Factor, work: Workspace) -> None:
    """Find `positions`: for each cell of the large factor, the small one's that agrees with it and the evidence."""
    start = 0
    stride = 1
    for variable in small.scope:
        if work.case[variable] >= 0:
            start += stride * work.case[variable]
        else:
            work.strides[variable] = stride
        stride *= work.sizes[variable]
    positions = work.positions
    n_cells = 1
    positions[0] = start
    for variable in large.scope:  # each further state of a variable repeats the cells so far, one stride on
        stride = work.strides[variable]
        work.strides[variable] = 0
        for cell in range(n_cells * (work.sizes[variable] - 1)):
            positions[np.uint64(n_cells + cell)] = positions[cell] + stride  # an unsigned index is quicker
        n_cells *= work.sizes[variable]


@inner_step
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@inner_step
def _log_sum(logs: np.ndarray) -> float:
    """The logarithm of a sum, from the logarithms of its terms. The largest is taken out, so that none underflows."""
    largest = logs[_argmax(logs)]
    total = 0.0
    if largest == -math.inf:
        return largest
    for log in logs:
        total += math.exp(log - largest)
    return largest + math.log(total)


@inner_step
def _argmax(values: np.ndarray) -> int:
    best = 0
    for cell in range(len(values)):
        best = cell if values[cell] > values[best] else best
    return best
