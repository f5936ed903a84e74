"""The repair operator of the blanket GAs: a structure is built one edge at a time, so it never breaks a rule.

A structure is held as its genome. That has a row for each variable, the class last, which lists the variable's parents
in the order in which they came and is filled up with NONE.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from bnlab.data.cases import Cases
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import reachable

NONE = -1
MAX_CPT_CELLS = 100_000  # a search tries thousands of CPTs, so each must be quick to make
ROLES = ("child", "parent", "spouse")  # of a feature in the blanket. A spouse is a parent of a child of the class.


class BlanketLimits(NamedTuple):
    """Which edges a structure must have, and which it may take."""

    required: np.ndarray  # the genome of the required edges
    allowed: np.ndarray  # [child, parent]
    sizes: list[int]  # each variable's number of states
    all_in_blanket: bool  # MB-GA: every feature is in the Markov blanket of the class
    parent_once: bool  # RMB-GA: no feature is a parent of more than one of the class and its children

    @classmethod
    def of(
        cls, cases: Cases, constraints: Constraints, all_in_blanket: bool = False, parent_once: bool = False
    ) -> Self:
        required = [np.flatnonzero(row).tolist() for row in constraints.required]
        allowed = constraints.allowed & (constraints.max_parents > 0)
        genome = genome_of(required, max(constraints.max_parents, 1))
        return cls(genome, allowed, cases.sizes.tolist(), all_in_blanket, parent_once)

    def may_take(
        self, child: int, parents: list[int], candidates: Sequence[int], barred: Collection[int]
    ) -> list[bool]:
        """For each candidate, whether it is allowed as one more parent, fits the limits, and would bear on the class.

        The barred variables are those that the rest of the structure rules out: above all, the child's descendants.
        """
        target = len(self.sizes) - 1
        if len(parents) == self.required.shape[1]:
            return [False] * len(candidates)
        has_factor = child == target or target in parents  # its CPT is a factor of P(class | features)
        cells = self.sizes[child] * math.prod([self.sizes[parent] for parent in parents])
        most_states = MAX_CPT_CELLS // cells if parents else math.inf
        return [
            (has_factor or candidate == target)
            and candidate not in parents
            and candidate not in barred
            and self.sizes[candidate] <= most_states
            and self.allowed.item(child, candidate)
            for candidate in candidates
        ]


def repaired(limits: BlanketLimits, genome: np.ndarray, order: list[int], roles: list[int]) -> np.ndarray:
    """The required edges, and those of the genome that break no rule. The variables take their turns in `order`.

    In MB-GA, each feature that is then outside the blanket is brought in, in its one of the `roles` if that is legal.
    """
    blanket = Blanket(limits)
    target = blanket.target
    wanted = genome.tolist()
    for child in order:
        if target in wanted[child]:  # this edge goes first, since the others are legal only with it
            blanket.add_if_legal(target, child)
        for parent in wanted[child]:
            if parent not in (NONE, target):
                blanket.add_if_legal(parent, child)
    if limits.all_in_blanket:
        for feature in range(target):
            if not (blanket.has_factor(feature) or blanket.is_parent_or_spouse(feature)):
                blanket.bring_in(feature, roles[feature], order)
    return genome_of(blanket.parents, genome.shape[1])


class Blanket:
    """A structure that starts from the required edges, and takes only legal ones."""

    def __init__(self, limits: BlanketLimits) -> None:
        self.limits = limits
        self.parents = all_parents(limits.required)
        self.target = len(self.parents) - 1
        self.children: list[list[int]] = [[] for _ in self.parents]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                self.children[parent].append(child)

    def add_if_legal(self, parent: int, child: int) -> bool:
        """Add the edge if it is legal, and say whether it was."""
        if self.limits.parent_once:
            # An edge from the class makes spouses of the parents that the child already has.
            newcomers = self.parents[child] if parent == self.target else [parent]
            if any(map(self.is_parent_or_spouse, newcomers)):
                return False
        descendants = reachable([child], self.children.__getitem__)
        (is_legal,) = self.limits.may_take(child, self.parents[child], [parent], descendants)
        if is_legal:
            self.parents[child].append(parent)
            self.children[parent].append(child)
        return is_legal

    def bring_in(self, feature: int, first_role: int, order: list[int]) -> None:
        """Give the feature that one of the ROLES, or else the next that is legal."""
        for role in ROLES[first_role:] + ROLES[:first_role]:
            if role == "child":
                edges: Iterable[tuple[int, int]] = [(self.target, feature)]
            elif role == "parent":
                edges = [(feature, self.target)]
            else:
                edges = ((feature, child) for child in order if self.target in self.parents[child])
            if any(self.add_if_legal(parent, child) for parent, child in edges):
                return

    def has_factor(self, node: int) -> bool:
        """Whether the node's CPT is a factor of P(class | features): the node is the class or a child of it."""
        return node == self.target or self.target in self.parents[node]

    def is_parent_or_spouse(self, feature: int) -> bool:
        """Whether the feature is a parent of the class, or of one of its children."""
        return any(map(self.has_factor, self.children[feature]))


def count_parameters(parents: list[list[int]], sizes: list[int]) -> int:
    """The free parameters of a structure: the sum over its variables of q (r - 1). Places with NONE are skipped."""
    total = 0
    for child, own in enumerate(parents):
        configurations = math.prod([sizes[parent] for parent in own if parent != NONE])
        total += configurations * (sizes[child] - 1)
    return total


# Genomes


def genome_of(parents: list[list[int]], width: int) -> np.ndarray:
    return np.array([own + [NONE] * (width - len(own)) for own in parents], np.int64)


def parents_of(genome: np.ndarray, child: int) -> list[int]:
    return [parent for parent in genome[child].tolist() if parent != NONE]


def all_parents(genome: np.ndarray) -> list[list[int]]:
    return [[parent for parent in row if parent != NONE] for row in genome.tolist()]


def set_parents(genome: np.ndarray, child: int, parents: Sequence[int]) -> None:
    """Replace a variable's parents by ones that are known to be legal."""
    genome[child] = [*parents, *[NONE] * (genome.shape[1] - len(parents))]


def are_legal(limits: BlanketLimits, genome: np.ndarray, candidates: np.ndarray, child: int) -> list[bool]:
    """For each of these variables, whether the child could take it as one more parent. Not for RMB-GA's rule."""

    def children(parent: int) -> list[int]:
        return (np.flatnonzero(genome == parent) // genome.shape[1]).tolist()

    return limits.may_take(child, parents_of(genome, child), candidates.tolist(), reachable([child], children))


def add_if_legal(limits: BlanketLimits, genome: np.ndarray, parent: int, child: int) -> bool:
    """Add one edge to a genome if it is legal, and say whether it was."""
    (is_legal,) = are_legal(limits, genome, np.array([parent]), child)
    if is_legal:
        set_parents(genome, child, [*parents_of(genome, child), parent])
    return is_legal
