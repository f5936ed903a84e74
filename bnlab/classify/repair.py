"""The repair operator of the blanket GAs: a structure is built one edge at a time, so it never breaks a rule.

A structure is held as its genome. That has a row for each variable, the class last, which lists the variable's parents
in the order in which they came and is filled up with NONE.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.cases import Cases
from bnlab.structure.constraints import Constraints

NONE = -1
MAX_CPT_CELLS = 100_000  # a search tries thousands of CPTs, so each must be quick to make


class Rules(NamedTuple):
    """Which edges a structure must have, and which it may take."""

    required: np.ndarray  # the genome of the required edges
    allowed: np.ndarray  # [child, parent]
    sizes: np.ndarray  # each variable's number of states
    all_in_blanket: bool  # MB-GA: every feature is in the Markov blanket of the class
    parent_once: bool  # RMB-GA: no feature is a parent of more than one of the class and its children

    @classmethod
    def of(
        cls, cases: Cases, constraints: Constraints, all_in_blanket: bool = False, parent_once: bool = False
    ) -> Self:
        required = np.full((len(cases.variables), max(constraints.max_parents, 1)), NONE, np.int64)
        for child in np.flatnonzero(constraints.required.any(axis=1)).tolist():
            set_parents(required, child, np.flatnonzero(constraints.required[child]).tolist())
        allowed = constraints.allowed & (constraints.max_parents > 0)
        return cls(required, allowed, cases.sizes, all_in_blanket, parent_once)


def parents_of(genome: np.ndarray, child: int) -> list[int]:
    return [parent for parent in genome[child].tolist() if parent != NONE]


def all_parents(genome: np.ndarray) -> list[list[int]]:
    return [parents_of(genome, child) for child in range(len(genome))]


def set_parents(genome: np.ndarray, child: int, parents: Sequence[int]) -> None:
    """Replace a variable's parents by ones that are known to be legal."""
    genome[child] = [*parents, *[NONE] * (genome.shape[1] - len(parents))]


@kernel
def count_parameters(genome: np.ndarray, sizes: np.ndarray) -> float:
    """The free parameters of a structure: the sum over its variables of q (r - 1)."""
    total = 0.0
    for node in range(len(genome)):
        count = sizes[node] - 1.0
        for slot in range(genome.shape[1]):
            count *= sizes[genome[node, slot]] if genome[node, slot] != NONE else 1
        total += count
    return total


@kernel
def repaired(rules: Rules, genome: np.ndarray, order: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """The required edges, and those of the genome that break no rule. The variables take their turns in `order`.

    In MB-GA, each feature that is then outside the blanket is brought in, in its one of the `roles` if that is legal.
    """
    structure, target = rules.required.copy(), len(genome) - 1
    for child in order:
        if _has_parent(genome, child, target):  # this edge goes first, since the others are legal only with it
            add_if_legal(rules, structure, target, child)
        for slot in range(genome.shape[1]):
            if NONE < genome[child, slot] < target:
                add_if_legal(rules, structure, genome[child, slot], child)
    if rules.all_in_blanket:
        for feature in range(target):
            if not _has_factor(structure, feature) and not _is_parent_or_spouse(structure, feature):
                _bring_in(rules, structure, feature, roles[feature], order)
    return structure


@subkernel
def _bring_in(rules: Rules, genome: np.ndarray, feature: int, role: int, order: np.ndarray) -> None:
    """Make the feature a child of the class (role 0), a parent (1) or a spouse (2), or else the next that is legal."""
    target = len(genome) - 1
    for turn in range(role, role + 3):
        if turn % 3 == 0 and add_if_legal(rules, genome, target, feature):
            return
        if turn % 3 == 1 and add_if_legal(rules, genome, feature, target):
            return
        if turn % 3 == 2:
            for child in order:
                if child != target and add_if_legal(rules, genome, feature, child):
                    return


@kernel
def add_if_legal(rules: Rules, genome: np.ndarray, parent: int, child: int) -> bool:
    """Add the edge if it is legal, and say whether it was."""
    if not _is_legal(rules, genome, parent, child):
        return False
    slot = 0
    while genome[child, slot] != NONE:
        slot += 1
    genome[child, slot] = parent
    return True


@kernel
def are_legal(rules: Rules, genome: np.ndarray, parents: np.ndarray, child: int) -> np.ndarray:
    """For each of these variables, whether the child could take it as one more parent."""
    legal = np.empty(len(parents), np.bool_)
    for k, parent in enumerate(parents):
        legal[k] = _is_legal(rules, genome, parent, child)
    return legal


@subkernel
def _is_legal(rules: Rules, genome: np.ndarray, parent: int, child: int) -> bool:
    """Whether the edge is new, allowed and within the limits, would bear on the class, and closes no cycle."""
    target, cells = len(genome) - 1, float(rules.sizes[child] * rules.sizes[parent])
    if genome[child, -1] != NONE or _has_parent(genome, child, parent) or not rules.allowed[child, parent]:
        return False
    if parent != target and not _has_factor(genome, child):
        return False
    if rules.parent_once and parent != target and _is_parent_or_spouse(genome, parent):
        return False
    for slot in range(genome.shape[1]):
        other = genome[child, slot]
        if other != NONE:
            cells *= rules.sizes[other]
            if cells > MAX_CPT_CELLS:
                return False
            # An edge from the class makes spouses of the parents that the child already has.
            if rules.parent_once and parent == target and _is_parent_or_spouse(genome, other):
                return False
    return not _is_ancestor(genome, child, parent)


@subkernel
def _has_parent(genome: np.ndarray, child: int, parent: int) -> bool:
    found = False
    for slot in range(genome.shape[1]):
        found |= genome[child, slot] == parent
    return found


@subkernel
def _has_factor(genome: np.ndarray, node: int) -> bool:
    """Whether the node's CPT is a factor of P(class | features): the node is the class or a child of it."""
    return node == len(genome) - 1 or _has_parent(genome, node, len(genome) - 1)


@subkernel
def _is_parent_or_spouse(genome: np.ndarray, feature: int) -> bool:
    """Whether the feature is a parent of the class, or of one of its children."""
    parents = genome.reshape(genome.size)
    for place in range(len(parents)):
        if parents[place] == feature and _has_factor(genome, place // genome.shape[1]):
            return True
    return False


@subkernel
def _is_ancestor(genome: np.ndarray, ancestor: int, node: int) -> bool:
    """Whether a walk up the parents from the node reaches the ancestor."""
    is_reached, waiting = np.zeros(len(genome), np.bool_), np.empty(len(genome), np.int64)
    is_reached[node], waiting[0], n_waiting = True, node, 1
    while n_waiting and not is_reached[ancestor]:
        n_waiting -= 1
        child = waiting[n_waiting]
        for slot in range(genome.shape[1]):
            parent = genome[child, slot]
            if parent != NONE and not is_reached[parent]:
                is_reached[parent], waiting[n_waiting] = True, parent
                n_waiting += 1
    return is_reached[ancestor]
