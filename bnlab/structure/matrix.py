"""The GA of Sierra and Larrañaga, section 4: a genome is the connectivity matrix as a string of bits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.compiling import kernel, subkernel
from bnlab.errors import InputError
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.operators import bit_flip_mutation, one_point_crossover
from bnlab.evolution.parallel import map_in_time, out_of_time
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import drop_cycles
from bnlab.structure.hill_climb import Climber, take_best_move
from bnlab.structure.learner import StructureProblem, Task
from bnlab.structure.parent_sets import members
from bnlab.structure.scores import Scorer, family_score

MAX_BITS = 250_000_000  # in a population. A bit takes a byte, and a generation holds four such populations.
BATCH_BITS = 2**15  # genomes go to the kernel together until they hold so many bits


def bit_edges(n: int, order: np.ndarray | None = None) -> np.ndarray:
    """The (parent, child) that each bit stands for: the first variable's children, then the second's, and so on.

    With an order only the triangle is kept, so no string of bits has a cycle.

    >>> bit_edges(3, order=np.arange(3)).tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    edges = np.argwhere(np.ones((n, n))) if order is None else order[np.transpose(np.triu_indices(n, 1))]
    return np.ascontiguousarray(edges, np.int32)


class MatrixGA(StructureProblem):
    defaults: Mapping[str, Any] = {"population": 100, "mutation_rate": 0.9, "patience": 100}
    cross = staticmethod(one_point_crossover)
    mutate = staticmethod(bit_flip_mutation)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.bit_edges = bit_edges(task.n, task.order)
        if task.local_search:
            self.defaults = {**self.defaults, "population": 20, "patience": 15}

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        """Random bits, about one edge a variable: half of all edges would make tables too large to count."""
        length = len(self.bit_edges)
        if count * length > MAX_BITS:
            raise InputError(
                f"A population of {count:,} genomes of {length:,} bits is past the limit of {MAX_BITS:,} bits. "
                "Lower population, or use the default method."
            )
        return [(rng.random(length) * max(length, 2 * self.task.n) < self.task.n).astype(np.int8) for _ in range(count)]

    def fault(self, genome: np.ndarray) -> str | None:
        is_bits = len(genome) == len(self.bit_edges) and not (genome >> 1).any()
        return None if is_bits else f"it must be {len(self.bit_edges)} bits, each 0 or 1"

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        seeds, size = rng.integers(2**32, size=len(genomes)), BATCH_BITS // max(len(self.bit_edges), 1) + 1

        def evaluate_batch(start: int) -> list[Individual]:
            bits = np.array(genomes[start : start + size])
            scores = _repair_and_score(*self.task[:2], self.bit_edges, bits, seeds[start : start + size])
            return list(map(Individual, map(np.ndarray.copy, bits), scores.tolist()))

        return [one for batch in map_in_time(evaluate_batch, range(0, len(genomes), size)) for one in batch]

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        evaluated = self.evaluate(children, rng)
        if self.task.local_search:
            evaluated = map_in_time(lambda child: self._climbed(child), evaluated)
        return population + evaluated

    def decode(self, individual: Individual) -> np.ndarray:
        return self.bit_edges[individual.genome == 1]

    def _climbed(self, individual: Individual) -> Individual:
        """The hybrid GA's local search: the individual at the top of its hill."""
        task, (parents, children) = self.task, self.bit_edges.T
        matrix = np.zeros((task.n, task.n), bool)
        matrix[children, parents] = individual.genome
        climber = Climber.at(matrix, np.zeros(task.n), task)
        if out_of_time():
            return individual
        while take_best_move(task.scorer, task.constraints, climber) and not out_of_time():
            pass
        return Individual(matrix[children, parents].astype(np.int8), float(climber.scores.sum()))


@kernel
def _repair_and_score(
    scorer: Scorer, constraints: Constraints, edges: np.ndarray, genomes: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """The score of each genome, after it has been repaired in place."""
    allowed, required = constraints.allowed, constraints.required
    matrix, scores = np.zeros(allowed.shape, np.bool_), np.zeros(len(genomes), np.float64)
    np.random.seed(seeds[0])  # noqa: NPY002
    for k, genome in enumerate(genomes):
        for bit in range(len(edges)):
            parent, child = edges[bit, 0], edges[bit, 1]
            matrix[child, parent] = required[child, parent] or (genome[bit] == 1 and allowed[child, parent])
        drop_cycles(matrix, required)
        for child in range(len(matrix)):
            scores[k] += family_score(scorer, child, _trimmed(scorer, constraints, child, matrix[child]))
        for bit in range(len(edges)):
            genome[bit] = matrix[edges[bit, 1], edges[bit, 0]]
    return scores


@subkernel
def _trimmed(scorer: Scorer, constraints: Constraints, child: int, is_parent: np.ndarray) -> np.ndarray:
    """The child's parents, after random ones have been dropped until the family is within its limits."""
    while True:
        parents, cells, n_free = members(is_parent), float(scorer.counter.sizes[child]), 0
        for parent in parents:
            cells *= scorer.counter.sizes[parent]
            n_free += not constraints.required[child, parent]
        if not n_free or (len(parents) <= constraints.max_parents and cells <= scorer.max_cells):
            return parents
        dropped = parents[int(np.random.random() * len(parents))]  # noqa: NPY002
        is_parent[dropped] = constraints.required[child, dropped]
