"""Structures around a class, built one edge at a time so that they never break a rule.

A draft has a row for each variable, the class last: its parents in the order in which they came, filled up with NONE.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.cases import Cases
from bnlab.structure.constraints import Constraints

NONE = -1
MAX_FAMILY_CELLS = 100_000  # of a table that a search makes, unless the class is its only parent


class Limits(NamedTuple):
    """Which edges a draft must have, and which it may take."""

    start: np.ndarray  # the draft of the required edges
    allowed: np.ndarray  # [child, parent]
    sizes: np.ndarray
    all_in: bool  # MB-GA: no feature stays outside the blanket
    single_use: bool  # RMB-GA, whose two bans are one: no feature is a parent of more than one voter

    @classmethod
    def of(cls, cases: Cases, constraints: Constraints, all_in: bool = False, single_use: bool = False) -> "Limits":
        allowed, required, max_parents = constraints
        start = np.full((len(required), max(max_parents, 1)), NONE, np.int64)
        for child in np.flatnonzero(required.any(axis=1)).tolist():
            set_parents(start, child, np.flatnonzero(required[child]).tolist())
        return cls(start, allowed & (max_parents > 0), cases.sizes, all_in, single_use)


def parents_of(draft: np.ndarray, child: int) -> list[int]:
    return [parent for parent in draft[child].tolist() if parent != NONE]


def set_parents(draft: np.ndarray, child: int, parents: Sequence[int]) -> None:
    """Replace a family by one that is known to be legal."""
    draft[child] = [*parents, *[NONE] * (draft.shape[1] - len(parents))]


@kernel
def offer(limits: Limits, draft: np.ndarray, parent: int, child: int) -> bool:
    """Add the edge if it is legal, and say whether it was."""
    if not _is_legal(limits, draft, parent, child):
        return False
    slot = 0
    while draft[child, slot] != NONE:
        slot += 1
    draft[child, slot] = parent
    return True


@kernel
def legal_parents(limits: Limits, draft: np.ndarray, child: int, among: np.ndarray) -> np.ndarray:
    """Those of the variables that the child could take as one more parent."""
    found, count = np.empty(len(among), np.int64), 0
    for parent in among:
        found[count] = parent
        count += _is_legal(limits, draft, parent, child)
    return found[:count]


@kernel
def repair(limits: Limits, genomes: np.ndarray, drafts: np.ndarray, seed: int) -> None:
    """Offer each draft the families of its genome, in random order. An edge from the class goes first."""
    np.random.seed(seed)  # noqa: NPY002
    target = len(limits.sizes) - 1
    for k in range(len(genomes)):
        genome, draft, order = genomes[k], drafts[k], _shuffled(target + 1)
        for child in order:
            if _has_parent(genome, child, target):
                offer(limits, draft, target, child)
            for slot in range(genome.shape[1]):
                if NONE < genome[child, slot] < target:
                    offer(limits, draft, genome[child, slot], child)
        for feature in range(target if limits.all_in else 0):
            if not _votes(draft, feature) and not _uses(draft, feature):
                _take_in(limits, draft, feature)


@subkernel
def _take_in(limits: Limits, draft: np.ndarray, feature: int) -> None:
    """Make the feature a child of the class, a parent or a spouse: at random, or the next if that is not legal."""
    target, first = len(draft) - 1, int(3 * np.random.random())  # noqa: NPY002
    for turn in range(first, first + 3):
        if turn % 3 == 0 and offer(limits, draft, target, feature):
            return
        if turn % 3 == 1 and offer(limits, draft, feature, target):
            return
        if turn % 3 == 2:
            for child in _shuffled(target):
                if offer(limits, draft, feature, child):
                    return


@subkernel
def _is_legal(limits: Limits, draft: np.ndarray, parent: int, child: int) -> bool:
    """Whether the edge is new, allowed and within the limits, would bear on the class, and closes no cycle."""
    target, cells = len(draft) - 1, float(limits.sizes[child] * limits.sizes[parent])
    if draft[child, -1] != NONE or _has_parent(draft, child, parent) or not limits.allowed[child, parent]:
        return False
    if parent != target and not _votes(draft, child):
        return False
    for slot in range(draft.shape[1]):
        other = draft[child, slot]
        if other != NONE:
            cells *= limits.sizes[other]
            # An edge from the class makes the child a voter, and so uses the parents that it has.
            if cells > MAX_FAMILY_CELLS or (limits.single_use and parent == target and _uses(draft, other)):
                return False
    if limits.single_use and parent != target and _uses(draft, parent):
        return False
    return not _is_ancestor(draft, child, parent)


@subkernel
def _has_parent(draft: np.ndarray, child: int, parent: int) -> bool:
    found = False
    for slot in range(draft.shape[1]):
        found |= draft[child, slot] == parent
    return found


@subkernel
def _votes(draft: np.ndarray, node: int) -> bool:
    """Whether the node's table bears on the class: it is the class or a child of it."""
    return node == len(draft) - 1 or _has_parent(draft, node, len(draft) - 1)


@subkernel
def _uses(draft: np.ndarray, feature: int) -> bool:
    """Whether the feature is a parent of a voter."""
    parents = draft.reshape(draft.size)
    for place in range(len(parents)):  # noqa: SIM110 (numba has no `any` over a generator)
        if parents[place] == feature and _votes(draft, place // draft.shape[1]):
            return True
    return False


@subkernel
def _is_ancestor(draft: np.ndarray, ancestor: int, node: int) -> bool:
    """A walk up from the node. It seldom goes far, so a list of where it has been is quicker than a mask."""
    reached, n_reached, n_done = np.empty(len(draft), np.int64), 1, 0
    reached[0] = node
    while n_done < n_reached and reached[n_done] != ancestor:
        for slot in range(draft.shape[1]):
            parent = draft[reached[n_done], slot]
            if parent != NONE:
                is_new = True
                for k in range(n_reached):
                    is_new &= reached[k] != parent
                if is_new:
                    reached[n_reached], n_reached = parent, n_reached + 1
        n_done += 1
    return n_done < n_reached


@subkernel
def _shuffled(count: int) -> np.ndarray:
    """The numbers below `count` in random order. NumPy's `permutation` takes seconds to compile."""
    order = np.empty(count, np.int64)
    for k in range(count):
        place = int(np.random.random() * (k + 1))  # noqa: NPY002
        order[k] = order[place]
        order[place] = k
    return order
