"""From a evidence to the posteriors of one node or of all."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variable import MISSING, Variable
from bnlab.network.arrays import rows_of
from bnlab.network.evidence import Evidence
from bnlab.network.graphs import reach
from bnlab.network.inference import NO_TARGET, TooLargeError, expected_counts, find_posteriors
from bnlab.network.parts import Parts
from bnlab.network.pruning import ASKED

MOST_APART = 100  # nodes that `all_posteriors` may answer by a query each


def posterior(evidence: Evidence, node: int) -> np.ndarray | None:
    """A node's posterior, or None if the evidence is impossible."""
    net, codes, _ = evidence
    state = codes.item(node)
    # Only a table with a zero can make evidence impossible, so only those count beside what the node needs.
    posteriors, log_evidence = find_posteriors(net, codes, node if state < 0 else NO_TARGET, net.has_zero)
    if log_evidence[0] == -math.inf:
        return None
    return posteriors[0] if state < 0 else (np.arange(net.sizes[node]) == state).astype(float)


def all_posteriors(parts: Parts, evidence: Evidence) -> list[np.ndarray] | None:
    """Every node's posterior, or None if the evidence is impossible."""
    apart = _below_rounded_rows(parts, evidence)
    try:
        sums = _propagate(evidence, apart, maximize=False)
    except TooLargeError:  # a query needs only ancestors, so it may still fit; if not, the deepest node fails first
        apart, sums = list(reversed(parts.order)), [None] * len(parts.order)
    if sums is None:
        return None
    for node in apart:
        sums[node] = posterior(evidence, node)
        if sums[node] is None:
            return None
    return [part / part.sum() for part in sums]


def most_probable_codes(evidence: Evidence) -> list[int] | None:
    """The most probable assignment of all the nodes, or None if the evidence is impossible."""
    choices = _propagate(evidence, [], maximize=True)
    return None if choices is None else [int(choice.argmax()) for choice in choices]


def _propagate(evidence: Evidence, left_out: list[int], maximize: bool) -> list[Any] | None:
    """Each node's expected counts in this one case, summed over its parents."""
    net, codes = evidence.net, np.where(evidence.codes == MISSING, ASKED, evidence.codes)
    codes[left_out] = MISSING
    counts, log_evidence = expected_counts(net, codes, np.ones(1), maximize=maximize)
    if log_evidence[0] == -math.inf:
        return None
    return [rows_of(net, node, counts).sum(axis=0) for node in range(len(codes))]


def _below_rounded_rows(parts: Parts, evidence: Evidence) -> list[int]:
    """The barren nodes whose rows sum to 1 only within rounding, and their descendants.

    A query prunes barren nodes. A propagation would let their rounding move other nodes by up to 1e-6, so they get a
    query each, unless they are many.
    """
    needed = reach(np.flatnonzero(evidence.codes != MISSING).tolist(), parts.parents)
    apart: set[int] = set()
    for node in parts.order:
        if node not in needed and (parts.is_rounded[node] or not apart.isdisjoint(parts.parents[node])):
            apart.add(node)
    return sorted(apart) if len(apart) <= MOST_APART else []


def as_series(variable: Variable, probabilities: np.ndarray) -> pd.Series:
    """The probabilities, labelled by state.

    >>> as_series(Variable("rain", ("no", "yes")), np.array([0.8, 0.2])).to_dict()
    {'no': 0.8, 'yes': 0.2}
    """
    return pd.Series(probabilities, variable.index.view(), name="probability", copy=False)
