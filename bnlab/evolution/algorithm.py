"""What a search runs: an algorithm that takes one step after another. The steps of a GA are its generations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnlab.evolution.settings import Settings

Genome: TypeAlias = np.ndarray


class Individual(NamedTuple):
    genome: Genome
    fitness: float
    solution: Any = None  # what the genome decodes to, where decoding it again would cost something


class Step(NamedTuple):
    """Where an algorithm stands after a step."""

    solution: Any  # the best so far
    fitness: float  # of that solution
    evaluations: int = 1  # in this step
    is_last: bool = False
    population: Sequence[Individual] = ()  # of a GA, fittest first
    diversity: float = 0.0  # of that population


class Algorithm(ABC):
    """A GA, or the steps of an algorithm that is none."""

    defaults: Mapping[str, Any] = {}  # the settings that suit this algorithm
    step_name: str  # on the progress bar
    unfinished = ""  # the warning if time runs out before its last step. A GA has no last step.

    @abstractmethod
    def take_step(self, number: int, previous: Step | None, settings: Settings) -> Step | None:
        """The step of this number, from 0. None if there is nothing left to try."""

    def budget_used(self) -> float:
        """The share of the work budget that has been used. A run that the user has not bounded may use one budget.

        Work is counted and not timed, so that a seed gives the same result on any machine.
        """
        return 0.0

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes the algorithm back to its present state, to undo a step that is stopped."""
        return lambda: None
