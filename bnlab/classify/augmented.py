"""Naive Bayes, and naive Bayes augmented with a tree (TAN): the two structures that need no search."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import xlogy

from bnlab.classify.repair import MAX_CPT_CELLS, BlanketLimits, add_if_legal, parents_of
from bnlab.compiling import kernel
from bnlab.data.cases import Cases
from bnlab.data.counting import Counter, count_with_each, make_counter
from bnlab.structure.constraints import Constraints


def naive(cases: Cases, constraints: Constraints) -> np.ndarray:
    """The genome in which the class is the parent of every feature."""
    limits = BlanketLimits.of(cases, constraints)
    target = len(cases.variables) - 1
    genome = limits.required.copy()
    for feature in range(target):
        add_if_legal(limits, genome, target, feature)
    return genome


def tan(cases: Cases, constraints: Constraints) -> np.ndarray:
    """Naive Bayes, and the tree over the features that holds the most information given the class."""
    limits = BlanketLimits.of(cases, constraints)
    target = len(cases.variables) - 1
    genome = naive(cases, constraints)
    counter = make_counter(cases)
    sizes = cases.sizes[:-1]
    is_allowed = (limits.allowed & limits.allowed.T)[:-1, :-1]
    may_link = is_allowed & (np.outer(sizes, sizes) * cases.sizes[-1] <= MAX_CPT_CELLS)
    costs = np.zeros((target + 1, target + 1))  # to scipy, 0 means no edge
    costs[:-1, target] = -0.5  # a last resort, which joins all the parts of a forest under the class
    for feature in range(target):
        others = np.flatnonzero(may_link[feature, :feature])
        costs[others, feature] = -1 - _conditional_information(counter, feature, others)
    order, parents = breadth_first_order(minimum_spanning_tree(costs), target, directed=False)
    for child in order[1:].tolist():
        if set(parents_of(genome, child)) <= {target}:
            add_if_legal(limits, genome, int(parents[child]), child)
    return genome


def _conditional_information(counter: Counter, x: int, others: np.ndarray) -> np.ndarray:
    """I(x; y | class) for each other feature y, times the number of cases."""
    target = len(counter.codes) - 1
    sizes = counter.sizes[others]
    counts = _count(counter, np.array([x, target]), others).reshape(-1, counter.sizes[target], counter.sizes[x])
    firsts = sizes.cumsum() - sizes  # the tables of all the others are stacked on the first axis

    def n_log_n(counts: np.ndarray) -> np.ndarray:
        """Minus the entropy of x given the other axes, times the cases, for each entry of the first axis."""
        return xlogy(counts, counts).sum(axis=(1, 2)) - xlogy(counts.sum(axis=2), counts.sum(axis=2)).sum(axis=1)

    return np.add.reduceat(n_log_n(counts), firsts) - n_log_n(np.add.reduceat(counts, firsts))


@kernel
def _count(counter: Counter, base: np.ndarray, extras: np.ndarray) -> np.ndarray:
    return count_with_each(counter, base, extras)
