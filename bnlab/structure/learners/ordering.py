"""The GA over orderings of Larrañaga et al. (1996): an ordering is as fit as the network that K2 builds from it."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.operators import insertion_mutation, order_crossover
from bnlab.evolution.parallel import in_time
from bnlab.structure.dags import structure_of
from bnlab.structure.learners.k2 import add_parents
from bnlab.structure.learners.learner import Task


class OrderingGA(GeneticAlgorithm):
    """A genome is an ordering of the variables, in which parents come before their children."""

    defaults: Mapping[str, Any] = {"population": 30, "mutation_rate": 0.8, "patience": 25}
    cross = staticmethod(order_crossover)
    mutate = staticmethod(insertion_mutation)

    def __init__(self, task: Task) -> None:
        self.task = task
        self.required = {child: sorted(parents) for child, parents in enumerate(task.required) if parents}

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        return [rng.permutation(self.task.n) for _ in range(count)]

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        return [self.by_k2(self.repaired(genome)) for genome in in_time(genomes)]

    def by_k2(self, genome: Genome) -> Individual:
        """The ordering, with the network that K2 builds from it and that network's score."""
        order = genome.tolist()
        parents = list(self.task.required)
        for place, child in enumerate(order):
            parents[child] = add_parents(self.task, child, order[:place])
        return Individual(genome, self.task.score(parents), structure_of(parents))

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
