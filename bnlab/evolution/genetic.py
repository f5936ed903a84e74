"""The genetic algorithm: figure 1 of Sierra and Larrañaga. Structures, blankets and sets of rules all run on it."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.evolution.algorithm import Algorithm, Genome, Individual, Step
from bnlab.evolution.guards import checked_cross, checked_mutate, checked_select
from bnlab.evolution.operators import tournament_selection
from bnlab.evolution.settings import Cross, Mutate, Select, Settings


class GeneticAlgorithm(Algorithm):
    """A subclass says what the genomes are, which operators suit them, and how fit each is."""

    cross: Cross
    mutate: Mutate
    step_name = "Generation"
    evaluations = 0  # how many individuals it has evaluated

    def first_generation(self, settings: Settings) -> list[Individual]:
        """Make the initial population at random."""
        rng = _random_numbers(settings, 0)
        population = self.evaluate(self.first_genomes(settings.population, rng), rng)
        self.evaluations += len(population)
        return fittest(population, settings.population)

    def next_generation(self, population: list[Individual], number: int, settings: Settings) -> list[Individual]:
        """Select parents, cross them, mutate the children, extend the population with them, and reduce it."""
        rng = _random_numbers(settings, number)
        n_children = settings.offspring or settings.population
        select, cross, mutate = self._operators(settings)
        children = []
        for mother, father in select(population, (n_children + 1) // 2, rng):
            pair = mother.genome, father.genome
            if rng.random() < settings.crossover_rate:
                pair = cross(*pair, rng)
            children += [mutate(child, rng) if rng.random() < settings.mutation_rate else child for child in pair]
        extended = self.extend(population, children[:n_children], rng)
        self.evaluations += min(len(extended) - len(population), n_children)
        return fittest(extended, settings.population)

    @abstractmethod
    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        """The genomes of generation 0."""

    @abstractmethod
    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        """The genomes, repaired if need be, with their fitness. When time is up, all but the first may be left out."""

    @abstractmethod
    def fault(self, genome: np.ndarray) -> str | None:
        """What is wrong with an array of integers from a user's operator, as "it …"; None if it is a genome."""

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        """The population with the children added. A GA that has a local search applies it here."""
        return population + self.evaluate(children, rng)

    def decode(self, individual: Individual) -> Any:
        """What the individual stands for. The history keeps this for the best of each generation."""
        return individual.solution

    def diversity(self, population: list[Individual]) -> float:
        """The share of the genes in which individuals differ from the best, on average."""
        genomes = np.array([individual.genome for individual in population])
        return np.count_nonzero(genomes != genomes[0]) / max(genomes[1:].size, 1)

    def take_step(self, number: int, previous: Step | None, settings: Settings) -> Step:
        """A generation, as a search records it. Its solution is the first that reached its best fitness."""
        before = self.evaluations
        if previous is None:
            population = self.first_generation(settings)
        else:
            population = self.next_generation(list(previous.population), number, settings)
        best = population[0]
        return Step(
            solution=previous.solution if previous and previous.fitness == best.fitness else self.decode(best),
            fitness=best.fitness,
            evaluations=self.evaluations - before,
            population=population,
            diversity=self.diversity(population),
        )

    def _operators(self, settings: Settings) -> tuple[Select, Cross, Mutate]:
        """The user's operators, and the stock ones where the user gave none."""
        tournaments = partial(tournament_selection, size=settings.tournament)
        return (
            checked_select(settings.select) if settings.select else tournaments,
            checked_cross(settings.cross, self.fault) if settings.cross else self.cross,
            checked_mutate(settings.mutate, self.fault) if settings.mutate else self.mutate,
        )


def fittest(individuals: list[Individual], size: int) -> list[Individual]:
    """The survivors, fittest first. Of those with equal fitness one counts, and the others only fill empty places.

    Equivalent networks tie, and would otherwise crowd out everything else. The newest of equals comes first, so that
    the search can drift across a plateau.

    >>> [one.fitness for one in fittest([Individual(np.zeros(1), fitness) for fitness in (1, 3, 3, 2)], 3)]
    [3, 2, 1]
    """
    fitness = np.array([individual.fitness for individual in individuals], float)
    ranked = len(fitness) - 1 - np.argsort(-fitness[::-1], kind="stable")
    is_twin = np.concatenate(([False], fitness[ranked[1:]] == fitness[ranked[:-1]]))
    kept = np.sort(np.argsort(is_twin, kind="stable")[:size])
    return [individuals[position] for position in ranked[kept].tolist()]


def _random_numbers(settings: Settings, generation: int) -> Generator:
    """Each generation has random numbers of its own, so one that is stopped midway can be made again."""
    return np.random.default_rng((settings.seed, generation))
