"""The GA over orderings of Larrañaga et al. (1996): an ordering is as fit as the network that K2 builds from it."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.compiling import kernel
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.operators import insertion_mutation, order_crossover
from bnlab.evolution.parallel import map_in_time
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import edges_of
from bnlab.structure.learners.k2 import add_parents
from bnlab.structure.learners.learner import Task
from bnlab.structure.scores import Scorer


class OrderingGA(GeneticAlgorithm):
    """A genome is an ordering of the variables, in which parents come before their children."""

    defaults: Mapping[str, Any] = {"population": 30, "mutation_rate": 0.8, "patience": 25}
    cross = staticmethod(order_crossover)
    mutate = staticmethod(insertion_mutation)

    def __init__(self, task: Task) -> None:
        self.task = task
        self.required = {child: np.flatnonzero(row) for child, row in enumerate(task.constraints.required) if row.any()}

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        return [rng.permutation(self.task.n) for _ in range(count)]

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        def by_k2(genome: Genome) -> Individual:
            order, matrix = self.repaired(genome), self.task.constraints.required.copy()
            score = _run_k2(self.task.scorer, self.task.constraints, matrix, order)
            return Individual(order, score, edges_of(matrix))

        return map_in_time(by_k2, genomes)

    def repaired(self, genome: Genome) -> Genome:
        """A copy of the ordering that agrees with the user's order, and has required parents before their children."""
        if self.task.order is not None:
            return self.task.order.copy()
        if not self.required:
            return genome.copy()
        places = np.argsort(genome).astype(float)
        for child in TopologicalSorter(self.required).static_order():
            if child in self.required:  # if it is too early, it moves to just after its last required parent
                places[child] = max(places[child], places[self.required[child]].max() + 0.5 / len(genome))
        return np.argsort(places, kind="stable")

    def fault(self, genome: np.ndarray) -> str | None:
        is_permutation = np.array_equal(np.sort(genome), np.arange(self.task.n))
        return None if is_permutation else f"it must hold each number from 0 to {self.task.n - 1} once"

    def diversity(self, population: list[Individual]) -> float:
        """How far a variable stands from its place in the best ordering, on average, as a share of the length."""
        places = np.argsort([individual.genome for individual in population])
        return float(np.abs(places - places[0]).sum() / max(places[1:].size * self.task.n, 1))


@kernel
def _run_k2(scorer: Scorer, constraints: Constraints, matrix: np.ndarray, order: np.ndarray) -> float:
    """Write K2's network for this order into the connectivity matrix, and return its score."""
    score = 0.0
    for place, child in enumerate(order):
        score += add_parents(scorer, constraints, matrix, child, order[:place])
    return score
