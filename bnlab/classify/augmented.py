"""Naive Bayes, and naive Bayes augmented with a tree: the two structures that need no GA."""

import math

import numpy as np

from bnlab.classify.drafts import MAX_FAMILY_CELLS, Limits, offer, parents_of
from bnlab.compiling import kernel
from bnlab.data.cases import Cases
from bnlab.structure.constraints import Constraints


def naive(cases: Cases, constraints: Constraints) -> np.ndarray:
    """The draft in which the class is the parent of every feature."""
    limits, target = Limits.of(cases, constraints), len(cases.variables) - 1
    draft = limits.start.copy()
    for feature in range(target):
        offer(limits, draft, target, feature)
    return draft


def tan(cases: Cases, constraints: Constraints) -> np.ndarray:
    """Naive Bayes, and the tree over the features that holds the most information given the class (by Prim's rule)."""
    limits, draft, target = Limits.of(cases, constraints), naive(cases, constraints), len(cases.variables) - 1
    waiting = np.arange(target)
    best, nearest = np.full(target, -1.0), np.full(target, -1)  # each one's strongest link to the tree
    while len(waiting):
        newest = int(waiting[best[waiting].argmax()])
        waiting = waiting[waiting != newest]
        if nearest[newest] >= 0 and set(parents_of(draft, newest)) <= {target}:
            offer(limits, draft, int(nearest[newest]), newest)
        fits = cases.sizes[waiting] * cases.sizes[newest] * cases.sizes[-1] <= MAX_FAMILY_CELLS
        others = waiting[fits & constraints.allowed[waiting, newest]]
        links = _links(cases.codes, cases.sizes, cases.weights, newest, others)
        closer = links > best[others]
        best[others[closer]], nearest[others[closer]] = links[closer], newest
    return draft


@kernel
def _links(codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray, a: int, others: np.ndarray) -> np.ndarray:
    """The mutual information of feature a with each of the others, given the class, times the number of cases."""
    found = np.zeros(len(others))
    for k in range(len(others)):
        b = others[k]
        counts = np.zeros((sizes[-1], sizes[a] + 1, sizes[b] + 1))  # the last row and column hold the sums
        for case in range(len(weights)):
            counts[codes[-1, case], codes[a, case], codes[b, case]] += weights[case]
        for c in range(sizes[-1]):
            for i in range(sizes[a]):
                for j in range(sizes[b]):
                    counts[c, i, -1] += counts[c, i, j]
                    counts[c, -1, j] += counts[c, i, j]
                counts[c, -1, -1] += counts[c, i, -1]
            for i in range(sizes[a]):
                for j in range(sizes[b]):
                    if counts[c, i, j] > 0:
                        expected = counts[c, i, -1] * counts[c, -1, j] / counts[c, -1, -1]
                        found[k] += counts[c, i, j] * math.log(counts[c, i, j] / expected)
    return found
