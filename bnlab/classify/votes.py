"""The kernels of the blanket GAs: how a family votes on each case when that case is left out of the counts.

With the whole blanket seen, P(class | features) is a product of one entry from each voting family. Leaving a case out
changes only the counts of its own class, so nothing is ever refitted.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel


class Training(NamedTuple):
    codes: np.ndarray  # as in Cases, without gaps; the class is the last variable
    sizes: np.ndarray
    weights: np.ndarray
    blurred: np.ndarray  # for each variable, whether its intervals share their counts
    flows: np.ndarray  # [variable, state]: the share of a count that goes one interval down, and one up


class Vote(NamedTuple):
    table: np.ndarray  # a row for each cell, the child's state varying fastest; a column for each class
    cells: np.ndarray  # each case's cell
    own: np.ndarray  # the entry for each case's cell and class, had the case not been counted


@kernel
def refine(training: Training, coarse: Vote, family: np.ndarray, strength: float) -> Vote:
    """The vote of a child and its parents other than the class, given the vote without the last of them.

    P(x | class, a, b) = (n(x, class, a, b) + strength P(x | class, a)) / (n(class, a, b) + strength)
    """
    codes, sizes, weights = training.codes, training.sizes, training.weights
    n_coarse, n_classes = coarse.table.shape
    child, last, n_cases = family[0], family[-1], len(weights)
    step, n_blocks = (n_coarse, sizes[last]) if len(family) > 1 else (0, 1)
    cells, own = np.empty(n_cases, np.uint32), np.empty(n_cases)
    counts = np.zeros((n_coarse * n_blocks, n_classes))
    for case in range(n_cases):
        cells[case] = coarse.cells[case] + step * codes[last, case]
        counts[cells[case], np.uint16(codes[-1, case])] += weights[case]
    in_cell, in_total = _blur(training, counts, family)

    table, totals = np.empty(counts.shape), np.empty(counts.shape)
    for block in range(n_blocks):
        for first in range(0, n_coarse, sizes[child]):
            for label in range(n_classes):
                total = strength
                for x in range(first, first + sizes[child]):
                    total += counts[np.uint32(block * n_coarse + x), label]
                for x in range(first, first + sizes[child]):
                    cell = np.uint32(block * n_coarse + x)
                    table[cell, label] = (counts[cell, label] + strength * coarse.table[np.uint32(x), label]) / total
                    totals[cell, label] = total
    for case in range(n_cases):
        cell, own_class = cells[case], np.uint16(codes[-1, case])
        others = max(counts[cell, own_class] - in_cell[case], 0.0)  # which rounding can take below 0
        own[case] = (others + strength * coarse.own[case]) / max(totals[cell, own_class] - in_total[case], strength)
    return Vote(table, cells, own)


@subkernel
def _blur(training: Training, counts: np.ndarray, family: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let neighbouring intervals share counts, in place. Gives the weight that each case leaves in its cell and row."""
    in_cell = in_total = training.weights
    flat, stride = counts.reshape(counts.size), counts.shape[1]
    for member in family:
        size, flows = training.sizes[member], training.flows[member]
        if training.blurred[member]:
            before = flat.copy()
            for start in range(0, len(flat), stride * size):
                for state in range(size - 1):
                    up, down = flows[state, 1], flows[state + 1, 0]
                    for k in range(start + state * stride, start + (state + 1) * stride):
                        lower, upper = np.uint32(k), np.uint32(k + stride)
                        moved = up * before[lower] - down * before[upper]
                        flat[lower] -= moved
                        flat[upper] += moved
            in_cell, in_total = in_cell.copy(), in_total.copy()
            for case in range(len(in_cell)):
                own_state = np.uint16(training.codes[member, case])
                stays = 1 - flows[own_state, 0] - flows[own_state, 1]
                in_cell[case] *= stays
                in_total[case] *= 1.0 if member == family[0] else stays
        stride *= size
    return in_cell, in_total


@kernel
def cast(odds: np.ndarray, vote: Vote, withdraw: bool) -> None:
    """Multiply each case's odds (of each other class against its own) by a vote, in place; or divide them by it."""
    for case in range(len(odds)):
        cell, own = vote.cells[case], vote.own[case]
        for label in range(odds.shape[1]):
            odds[case, label] *= own / vote.table[cell, label] if withdraw else vote.table[cell, label] / own


@kernel
def log_loss(odds: np.ndarray, vote: Vote, weights: np.ndarray) -> float:
    """The mean of -ln P(a case's class | its features), were this vote cast too."""
    loss, cases, product = 0.0, 0.0, 1.0
    for case in range(len(odds)):
        against, cell, weight = 0.0, vote.cells[case], weights[case]
        for label in range(odds.shape[1]):
            against += odds[case, label] * vote.table[cell, label]
        product *= 1 + min(against / vote.own[case], 1e100)
        cases += weight
        # A run of cases of one weight shares a logarithm, which costs more than all the rest.
        if product > 1e200 or case + 1 == len(odds) or weights[np.uint64(case + 1)] != weight:
            loss, product = loss + weight * math.log(product), 1.0
    return loss / cases


@kernel
def losses_with_each(
    training: Training, odds: np.ndarray, coarse: Vote, families: np.ndarray, strength: float
) -> np.ndarray:
    """The loss with the vote of each of the families, which are the coarse one's with one more parent."""
    losses = np.empty(len(families))
    for k in range(len(families)):
        losses[k] = log_loss(odds, refine(training, coarse, families[k], strength), training.weights)
    return losses
