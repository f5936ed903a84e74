"""The GA of Sierra and Larrañaga, section 4. Each individual is a network, and its fitness is the network's score.

The genome is the connectivity matrix, in which c_ij = 1 if j is a parent of i, as a string of bits (section 4.1):

    with an order (4.2)   c21 c31 ... cn1  c32 ... cn2  ...     only the triangle, so every string is a DAG
    without one (4.3)     c11 c21 ... cn1  c12 c22 ... cnn      a child may have a cycle, and is then repaired

The operators are one-point crossover and the flip of one bit (figures 2 to 5). The loop of figure 1, which applies
them, is in evolution/genetic.py.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.errors import Argument, InputError
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.operators import bit_flip_mutation, one_point_crossover, random_index
from bnlab.evolution.parallel import in_time
from bnlab.structure.dags import find_cycle
from bnlab.structure.learners.hill_climb import climb_from, family_gains
from bnlab.structure.learners.learner import Task

MAX_BITS = 250_000_000  # in a population. A bit takes a byte, and a generation holds four such populations.
KNOWN_GAINS = 4_000_000  # floats that the hybrid GA keeps: 32 MB. A family takes one for each variable, and 50 more.


def bit_edges(n: int, order: np.ndarray | None = None) -> np.ndarray:
    """The (parent, child) that each bit stands for: the first variable's children, then the second's, and so on.

    >>> bit_edges(3, order=np.arange(3)).tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    edges = np.argwhere(np.ones((n, n))) if order is None else order[np.transpose(np.triu_indices(n, 1))]
    return edges.astype(np.int32)


def repair(parents: list[set[int]], required: Sequence[Collection[int]], rng: Generator) -> None:
    """The repair operator of section 4.3: remove a random edge of a cycle, until no cycle is left."""
    while cycle := find_cycle(parents):
        removable = [(parent, child) for parent, child in cycle if parent not in required[child]]
        parent, child = removable[random_index(rng, len(removable))]
        parents[child].remove(parent)


class MatrixGA(GeneticAlgorithm):
    """A genome is a string of bits, one for each edge that a network could have."""

    defaults: Mapping[str, Any] = {"population": 100, "mutation_rate": 0.9, "patience": 100}
    cross = staticmethod(one_point_crossover)
    mutate = staticmethod(bit_flip_mutation)

    def __init__(self, task: Task) -> None:
        self.task = task
        self.sizes = task.scorer.sizes.tolist()
        self.edges = bit_edges(task.n, task.order)
        self.bits = np.zeros((task.n, task.n), np.int32)  # [parent, child]: the bit of that edge
        self.bits[tuple(self.edges.T)] = np.arange(len(self.edges))

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        """Random bits, with about one edge for each variable. Half of all edges would make CPTs too large to count."""
        length = len(self.edges)
        if count * length > MAX_BITS:
            raise InputError(
                f"A population of {count:,} genomes of {length:,} bits is past the limit of {MAX_BITS:,} bits. Lower ",
                Argument("population"),
                ", or use the default method.",
            )
        share = self.task.n / max(length, 2 * self.task.n)
        return [(rng.random(length) < share).astype(np.int8) for _ in range(count)]

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        return [self.individual(self.repaired(genome, rng)) for genome in in_time(genomes)]

    def repaired(self, genome: Genome, rng: Generator) -> list[set[int]]:
        """Each variable's parents in the genome, changed so that they form a DAG and obey the user's knowledge."""
        task = self.task
        parents = [set(required) for required in task.required]
        for parent, child in self.edges[genome == 1].tolist():
            if task.allowed[child][parent]:
                parents[child].add(parent)
        repair(parents, task.required, rng)
        for child, own in enumerate(parents):
            while own != task.required[child] and self._is_too_large(child, own):
                optional = sorted(own - task.required[child])
                own.remove(optional[random_index(rng, len(optional))])
        return parents

    def individual(self, parents: Sequence[Collection[int]]) -> Individual:
        """The genome of a network, and its score."""
        genome = np.zeros(len(self.edges), np.int8)
        genome[[self.bits[parent, child] for child, own in enumerate(parents) for parent in own]] = 1
        return Individual(genome, self.task.score(parents))

    def decode(self, individual: Individual) -> np.ndarray:
        return self.edges[individual.genome == 1]

    def fault(self, genome: np.ndarray) -> str | None:
        is_bits = len(genome) == len(self.edges) and np.isin(genome, (0, 1)).all()
        return None if is_bits else f"it must be {len(self.edges)} bits, each 0 or 1"

    def _is_too_large(self, child: int, parents: set[int]) -> bool:
        cells = self.sizes[child]
        for parent in parents:
            cells *= self.sizes[parent]
        return len(parents) > self.task.constraints.max_parents or cells > self.task.scorer.max_cells


class HybridGA(MatrixGA):
    """The hybrid GA of the paper's reference 11, in which every child climbs its hill."""

    defaults: Mapping[str, Any] = {"population": 20, "mutation_rate": 0.9, "patience": 15}

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        # Children share most of their families.
        self.gains_of = lru_cache(KNOWN_GAINS // (task.n + 50))(partial(family_gains, task))

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        climbed = []
        for genome in in_time(children):
            start = [frozenset(own) for own in self.repaired(genome, rng)]
            *_, top = in_time(climb_from(start, self.gains_of))
            climbed.append(self.individual(top))
        return population + climbed
