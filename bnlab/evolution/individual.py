"""An individual, and what the loop needs to know about the problem that it solves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from bnlab.evolution.crew import Crew

Genome: TypeAlias = np.ndarray


class Individual(NamedTuple):
    genome: Genome
    fitness: float
    solution: Any = None  # what the genome decodes to, where decoding it again would cost something


Select: TypeAlias = Callable[[list[Individual], int, Generator], list[tuple[Individual, Individual]]]
Cross: TypeAlias = Callable[[Genome, Genome, Generator], tuple[Genome, Genome]]
Mutate: TypeAlias = Callable[[Genome, Generator], Genome]


class Problem(ABC):
    """What a GA searches: its genomes, their stock operators and their fitness."""

    defaults: Mapping[str, Any] = {}  # the settings that suit this problem
    cross: Cross
    mutate: Mutate

    @abstractmethod
    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        """The genomes of generation 0."""

    @abstractmethod
    def fault(self, genome: np.ndarray) -> str | None:
        """What is wrong with an array of integers from a user's operator, as "it …"; None if it is a genome."""

    @abstractmethod
    def evaluate(self, genomes: list[Genome], rng: Generator, crew: Crew) -> list[Individual]:
        """The genomes, repaired if need be, with their fitness. A late crew may leave out all but the first."""

    def extend(
        self, population: list[Individual], children: list[Genome], rng: Generator, crew: Crew
    ) -> list[Individual]:
        """The population with the children added. A problem that has a local search applies it here."""
        return population + self.evaluate(children, rng, crew)

    def decode(self, individual: Individual) -> Any:
        """What the individual stands for, in the form that the history keeps of each generation's best."""
        return individual.solution

    def diversity(self, population: list[Individual]) -> float:
        """The share of the genes in which individuals differ from the best, on average."""
        genomes = np.array([individual.genome for individual in population])
        return np.count_nonzero(genomes != genomes[0]) / max(genomes[1:].size, 1)

    def effort(self) -> float:
        """The work so far, counted and not timed, in budgets. A run that the user has not bounded gets one."""
        return 0.0

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes the problem back to now, for one that learns as it goes and is stopped midway."""
        return lambda: None
