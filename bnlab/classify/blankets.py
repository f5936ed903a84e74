"""The GAs over Markov blankets: MB-GA and RMB-GA, from sections 2.3, 2.4 and 5.2 of Sierra and Larrañaga.

Given its Markov blanket, a variable is independent of all others. So these GAs search only the structures that are a
blanket of the class. An individual is such a structure, and its fitness is the share of the cases that it classifies
right. The loop is the paper's figure 1, in `evolution/genetic.py`.

A genome has a row for each variable, the class last. The row lists its parents, and is filled up with NONE.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.classify.estimates import ESTIMATE_CACHE_BYTES, Estimates
from bnlab.classify.factors import exchange
from bnlab.classify.repair import NONE, ROLES, BlanketLimits, count_parameters, parents_of, repaired
from bnlab.errors import InputError
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.operators import random_index, uniform_crossover
from bnlab.evolution.parallel import in_time
from bnlab.structure.constraints import Constraints

TIE = 1e-5  # log-odds this near to 0 are a tie, which counts as wrong


class BlanketGA(GeneticAlgorithm):
    """The operators of every GA over blankets. Crossover and mutation may break a rule, and repair mends that."""

    cross = staticmethod(uniform_crossover)  # of whole rows, so a variable's parents stay together
    all_in_blanket = parent_once = False

    def __init__(self, estimates: Estimates, constraints: Constraints) -> None:
        self.estimates = estimates
        self.target = estimates.target
        self.rules = BlanketLimits.of(estimates.cases, constraints, self.all_in_blanket, self.parent_once)
        self.shape = self.rules.required.shape

    def mutate(self, genome: Genome, rng: Generator) -> Genome:
        """The genome with one parent of one variable dropped, replaced or added."""
        child = genome.copy()
        node = random_index(rng, len(genome))
        slot = random_index(rng, min(len(parents_of(child, node)) + 1, self.shape[1]))
        feature = random_index(rng, self.target)
        child[node, slot] = (NONE, self.target, feature, feature)[random_index(rng, 4)]
        return child

    def repair(self, genomes: list[Genome], rng: Generator) -> list[Genome]:
        """The paper's operator "that guarantees that the obtained children comply with a MB" (section 5.2)."""
        orders = rng.random((len(genomes), self.shape[0])).argsort(axis=1)
        roles = rng.integers(len(ROLES), size=orders.shape)
        return [repaired(self.rules, genome, orders[k].tolist(), roles[k].tolist()) for k, genome in enumerate(genomes)]

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        return [self.individual(genome) for genome in in_time(self.repair(genomes, rng))]

    def individual(self, genome: Genome) -> Individual:
        return Individual(genome, self.fitness(genome))

    @abstractmethod
    def fitness(self, genome: Genome) -> float:
        """How well a repaired genome classifies the cases, each left out in turn."""

    def fault(self, genome: np.ndarray) -> str | None:
        if genome.shape != self.shape or genome.min() < NONE or genome.max() > self.target:
            return f"it must have shape {self.shape}, and hold numbers from -1 to {self.target}"
        return None


class AccuracyGA(BlanketGA):
    """The paper's fitness, "the percentage of correctly classified cases"."""

    defaults: Mapping[str, Any] = {"population": 30, "generations": 100, "patience": 15, "mutation_rate": 0.8}

    def __init__(self, estimates: Estimates, constraints: Constraints) -> None:
        super().__init__(estimates, constraints)
        is_own_class = np.arange(estimates.n_classes)[:, None] == estimates.labels
        n_cached = ESTIMATE_CACHE_BYTES // max(2 * is_own_class.size, 1_000)
        self.log_ratios = lru_cache(n_cached)(partial(log_ratios, estimates))
        self.shares = estimates.cases.weights / estimates.cases.weights.sum()
        self.latest = np.full(self.shape, NONE).tolist()  # the genome that `log_odds` belongs to
        self.log_odds = np.where(is_own_class, -np.inf, self.log_ratios(self.target).astype(float))

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        """Naive Bayes, then random blankets from sparse to dense."""
        genomes = [np.full(self.shape, NONE)]
        genomes[0][:-1, 0] = self.target
        for density in np.linspace(0.1, 0.6, count - 1):
            genome = np.where(rng.random(self.shape) < density, rng.integers(self.target, size=self.shape), NONE)
            genome[:-1, 0] = np.where(rng.random(self.target) < 0.2 + density, self.target, NONE)
            genomes.append(genome)
        return genomes

    def fitness(self, genome: Genome) -> float:
        """The share of the cases whose own class is the most probable. Ties go to fewer parameters.

        By Pearl's theorem, the log-odds of a class are a sum with one term for each family. Individuals share most of
        their families, so only the terms that differ from the latest individual's are exchanged.
        """
        rows = genome.tolist()
        for node, parents in enumerate(rows):
            if parents != self.latest[node]:
                exchange(self.log_odds, self.log_ratios(node, *self.latest[node]), self.log_ratios(node, *parents))
                self.latest[node] = parents
        share_right = self.shares @ (self.log_odds.max(axis=0) < -TIE)
        return float(share_right) - 1e-9 * math.log1p(count_parameters(rows, self.rules.sizes))


class MarkovBlanketGA(AccuracyGA):
    """MB-GA (section 2.3): every feature is a parent of the class, a child, or a parent of a child."""

    all_in_blanket = True


class RelaxedBlanketGA(AccuracyGA):
    """RMB-GA (section 2.4). Features may stay out of the blanket, and the paper rules out two shapes.

    No parent of the class is a parent of one of its children, and no feature is a parent of two of its children.
    """

    parent_once = True

    def __init__(self, estimates: Estimates, constraints: Constraints) -> None:
        super().__init__(estimates, constraints)
        class_and_children = [self.target, *np.flatnonzero(constraints.required[:, self.target])]
        times_a_parent = constraints.required[class_and_children, :-1].sum(axis=0)
        if times_a_parent.max() > 1:
            raise InputError(
                f"The required edges make {estimates.cases.names[times_a_parent.argmax()]!r} a parent of more than one "
                "of the class and its children, which 'rmb-ga' rules out. Require fewer, or use another method."
            )


def log_ratios(estimates: Estimates, node: int, *parents: int) -> np.ndarray:
    """A family's log-likelihood ratios [class, row] against each row's own class, with the row's case left out."""
    ratios = np.ones((len(estimates.labels), estimates.n_classes))
    estimates.multiply(ratios, estimates.factor(node, [parent for parent in parents if parent != NONE]))
    return np.log(ratios.T, dtype=np.float32, order="C")
