"""What a search steps: an algorithm that makes one generation of individuals from the last."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnlab.evolution.settings import Settings

Genome: TypeAlias = np.ndarray


class Individual(NamedTuple):
    genome: Genome
    fitness: float
    solution: Any = None  # what the genome decodes to, where decoding it again would cost something


class Algorithm(ABC):
    """A GA, or a greedy search, whose generations are its steps and hold one individual each."""

    defaults: Mapping[str, Any] = {}  # the settings that suit this algorithm
    evaluations = 0  # how many individuals it has evaluated

    @abstractmethod
    def first_generation(self, settings: Settings) -> list[Individual]:
        """Generation 0, fittest first."""

    @abstractmethod
    def next_generation(self, population: list[Individual], number: int, settings: Settings) -> list[Individual] | None:
        """The generation of this number, fittest first; None if there is nothing left to try."""

    def decode(self, individual: Individual) -> Any:
        """What the individual stands for. The history keeps this for the best of each generation."""
        return individual.solution

    def diversity(self, population: list[Individual]) -> float:
        """How much the individuals differ, from 0 to 1."""
        return 0.0

    def budget_used(self) -> float:
        """The share of the work budget that has been used. A run that the user has not bounded may use one budget.

        Work is counted and not timed, so that a seed gives the same result on any machine.
        """
        return 0.0

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes the algorithm back to its present state, to undo a generation that is stopped."""
        return lambda: None
