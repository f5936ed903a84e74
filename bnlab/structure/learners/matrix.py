"""The GA of Sierra and Larrañaga, section 4. Each individual is a network, and its fitness is the network's score.

The genome is the connectivity matrix, in which c_ij = 1 if j is a parent of i, as a string of bits (section 4.1):

    with an order (4.2)   c21 c31 ... cn1  c32 ... cn2  ...     only the triangle, so every string is a DAG
    without one (4.3)     c11 c21 ... cn1  c12 c22 ... cnn      a child may have a cycle, and is then repaired

The operators are one-point crossover and the flip of one bit (figures 2 to 5). The loop of figure 1, which applies
them, is in evolution/genetic.py.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.compiling import kernel, subkernel
from bnlab.errors import InputError
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.operators import bit_flip_mutation, one_point_crossover
from bnlab.evolution.parallel import map_in_time
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import ancestors_in, as_matrix, members, update_ancestors
from bnlab.structure.learners.hill_climb import climb_to_the_top
from bnlab.structure.learners.learner import Task
from bnlab.structure.scores import Scorer, family_score

MAX_BITS = 250_000_000  # in a population. A bit takes a byte, and a generation holds four such populations.
BATCH_BITS = 2**15  # a call of a kernel costs more than a small genome does, so genomes go in batches of this size


def bit_edges(n: int, order: np.ndarray | None = None) -> np.ndarray:
    """The (parent, child) that each bit stands for: the first variable's children, then the second's, and so on.

    >>> bit_edges(3, order=np.arange(3)).tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    edges = np.argwhere(np.ones((n, n))) if order is None else order[np.transpose(np.triu_indices(n, 1))]
    return np.ascontiguousarray(edges, np.int32)


class MatrixGA(GeneticAlgorithm):
    """With `local_search` it is the hybrid GA of the paper's reference 11, in which every child climbs its hill."""

    defaults: Mapping[str, Any] = {"population": 100, "mutation_rate": 0.9, "patience": 100}
    cross = staticmethod(one_point_crossover)
    mutate = staticmethod(bit_flip_mutation)

    def __init__(self, task: Task) -> None:
        self.task = task
        self.edges = bit_edges(task.n, task.order)
        if task.local_search:  # a child costs far more, and gains far more
            self.defaults = {**self.defaults, "population": 20, "patience": 15}

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        """Random bits, with about one edge for each variable. Half of all edges would make CPTs too large to count."""
        length = len(self.edges)
        if count * length > MAX_BITS:
            raise InputError(
                f"A population of {count:,} genomes of {length:,} bits is past the limit of {MAX_BITS:,} bits. "
                "Lower population, or use the default method."
            )
        share = self.task.n / max(length, 2 * self.task.n)
        return [(rng.random(length) < share).astype(np.int8) for _ in range(count)]

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        """Repair each genome, and score it."""
        size, seeds = BATCH_BITS // max(len(self.edges), 1) + 1, rng.integers(2**32, size=len(genomes))

        def evaluate_batch(start: int) -> list[Individual]:
            batch = np.array(genomes[start : start + size])
            scores = _repair_and_score(self.task.scorer, self.task.constraints, self.edges, batch, seeds[start])
            return [Individual(genome.copy(), score) for genome, score in zip(batch, scores.tolist(), strict=True)]

        return [one for batch in map_in_time(evaluate_batch, range(0, len(genomes), size)) for one in batch]

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        evaluated = self.evaluate(children, rng)
        return population + (map_in_time(self._climbed, evaluated) if self.task.local_search else evaluated)

    def decode(self, individual: Individual) -> np.ndarray:
        return self.edges[individual.genome == 1]

    def fault(self, genome: np.ndarray) -> str | None:
        is_bits = len(genome) == len(self.edges) and np.isin(genome, (0, 1)).all()
        return None if is_bits else f"it must be {len(self.edges)} bits, each 0 or 1"

    def _climbed(self, individual: Individual) -> Individual:
        matrix, (parents, children) = as_matrix(self.task.n, self.decode(individual)), self.edges.T
        gain = climb_to_the_top(self.task, matrix)
        return Individual(matrix[children, parents].astype(np.int8), individual.fitness + gain)


@kernel
def _repair_and_score(
    scorer: Scorer, constraints: Constraints, edges: np.ndarray, genomes: np.ndarray, seed: int
) -> np.ndarray:
    """Repair the genomes in place, and return their scores. A network's score is the sum over its families."""
    allowed, required, sizes = constraints.allowed, constraints.required, scorer.counter.sizes
    matrix, scores = np.zeros(allowed.shape, np.bool_), np.zeros(len(genomes), np.float64)
    np.random.seed(seed)  # noqa: NPY002
    for k, genome in enumerate(genomes):
        for bit in range(len(edges)):
            parent, child = edges[bit, 0], edges[bit, 1]
            matrix[child, parent] = required[child, parent] or (genome[bit] == 1 and allowed[child, parent])
        repair(matrix, required)
        for child in range(len(matrix)):
            parents = _limit_parents(matrix, required, child, sizes, constraints.max_parents, scorer.max_cells)
            scores[k] += family_score(scorer, child, parents)
        for bit in range(len(edges)):
            genome[bit] = matrix[edges[bit, 1], edges[bit, 0]]
    return scores


@subkernel
def repair(matrix: np.ndarray, required: np.ndarray) -> None:
    """The repair operator of section 4.3: remove random edges that lie on cycles, until no cycle is left.

    The edges are put back one by one in a random order, and an edge stays out only if it would close a cycle.
    """
    edges, ancestors = members(matrix.ravel()), ancestors_in(required)
    for left in range(len(edges), 0, -1):
        drawn = int(np.random.random() * left)  # noqa: NPY002
        child, parent = divmod(edges[drawn], len(matrix))
        edges[drawn] = edges[left - 1]
        if ancestors[parent, child]:
            matrix[child, parent] = False
        else:
            update_ancestors(ancestors, child, parent)


@subkernel
def _limit_parents(
    matrix: np.ndarray, required: np.ndarray, child: int, sizes: np.ndarray, max_parents: int, max_cells: int
) -> np.ndarray:
    """Drop random parents until there are few enough, and the CPT is small enough. Returns those that are left."""
    while True:
        parents, cells, n_optional = members(matrix[child]), float(sizes[child]), 0
        for parent in parents:
            cells *= sizes[parent]
            n_optional += not required[child, parent]
        if not n_optional or (len(parents) <= max_parents and cells <= max_cells):
            return parents
        dropped = parents[int(np.random.random() * len(parents))]  # noqa: NPY002
        matrix[child, dropped] = required[child, dropped]
