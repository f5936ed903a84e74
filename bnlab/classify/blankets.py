"""What the GAs over Markov blankets share. A genome is a draft, which repair makes legal."""

from abc import abstractmethod

import numpy as np
from numpy.random import Generator

from bnlab.classify.drafts import NONE, Limits, repair
from bnlab.classify.families import STRENGTH, Families
from bnlab.data.cases import Cases
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.operators import random_index, uniform_crossover
from bnlab.evolution.parallel import limits, map_in_time
from bnlab.structure.constraints import Constraints


class Blankets(GeneticAlgorithm):
    cross = staticmethod(uniform_crossover)  # of whole rows, so a family stays together
    strength, blur = STRENGTH, 0.0
    all_in = single_use = False

    def __init__(self, cases: Cases, constraints: Constraints) -> None:
        self.families = Families(cases, self.strength, self.blur)
        self.limits = Limits.of(cases, constraints, self.all_in, self.single_use)
        self.shape, self.target = self.limits.start.shape, self.families.target

    @abstractmethod
    def fitness(self, draft: np.ndarray) -> float:
        """How well a legal draft classifies the cases, each left out in turn."""

    def mutate(self, genome: Genome, rng: Generator) -> Genome:
        """The genome with one parent dropped, replaced or added."""
        child, node = genome.copy(), random_index(rng, len(genome))
        row = child[node].tolist()
        slot = random_index(rng, min(len(row) - row.count(NONE) + 1, len(row)))
        kind = random_index(rng, 4)
        child[node, slot] = NONE if kind == 0 else self.target if kind == 1 else random_index(rng, self.target)
        return child

    def fault(self, genome: np.ndarray) -> str | None:
        if genome.shape != self.shape or genome.min() < NONE or genome.max() > self.target:
            return f"it must have shape {self.shape}, and hold numbers from -1 to {self.target}"
        return None

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        with limits(n_jobs=1):  # this work holds Python's lock
            return map_in_time(self.individual, self.repaired(genomes, rng))

    def repaired(self, genomes: list[Genome], rng: Generator) -> np.ndarray:
        """For each genome the required edges, and those of its own that break no rule."""
        drafts = np.tile(self.limits.start, (len(genomes), 1, 1))
        repair(self.limits, np.array(genomes), drafts, random_index(rng, 2**32))
        return drafts

    def individual(self, draft: np.ndarray) -> Individual:
        return Individual(draft.copy(), self.fitness(draft))

    def fitted(self, cases: Cases, best: np.ndarray) -> Families:
        """The families of all the cases, from which the best structure takes its tables."""
        return Families(cases, self.strength, self.blur)
