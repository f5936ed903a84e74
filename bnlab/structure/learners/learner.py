"""What the searches have in common: their task, and the steps of a greedy search."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bnlab.data.cases import Cases
from bnlab.errors import InputError
from bnlab.evolution.algorithm import Algorithm, Individual
from bnlab.evolution.settings import Settings
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import edges_of
from bnlab.structure.scores import Scorer, family_score

MAX_SEARCH_VARIABLES = 5_000  # the searches keep several n × n arrays of floats, of 200 MB each at this size


class Task(NamedTuple):
    """What a search is given: how to score a family, and which edges it must and may have."""

    scorer: Scorer
    constraints: Constraints
    order: np.ndarray | None = None  # the user's, which the constraints already enforce
    local_search: bool = False

    @property
    def n(self) -> int:
        """The number of variables."""
        return len(self.constraints.allowed)


def check_width(cases: Cases, method: str, most: int = MAX_SEARCH_VARIABLES) -> None:
    """Refuse more variables than a method can search."""
    if len(cases.variables) > most:
        advice = "Use fewer columns." if most == MAX_SEARCH_VARIABLES else "Use the default method, or fewer columns."
        raise InputError(
            f"The method {method!r} takes at most {most:,} variables, and the table has {len(cases.variables):,}. "
            + advice
        )


class Greedy(Algorithm):
    """A search that improves one network, starting from the required edges. Each step counts as a generation."""

    defaults: Mapping[str, Any] = {"patience": None}

    def __init__(self, task: Task) -> None:
        self.task = task
        self.matrix = task.constraints.required.copy()
        self.scores = np.zeros(task.n)  # of each family

    @abstractmethod
    def improve(self, step: int) -> bool:
        """Take the step of this number, from 1: change `matrix` and `scores`. False if no step is left."""

    def first_generation(self, settings: Settings) -> list[Individual]:
        for child, is_parent in enumerate(self.matrix):
            self.scores[child] = family_score(self.task.scorer, child, np.flatnonzero(is_parent))
        return self._as_population()

    def next_generation(self, population: list[Individual], number: int, settings: Settings) -> list[Individual] | None:
        return self._as_population() if self.improve(number) else None

    def checkpoint(self) -> Callable[[], None]:
        saved = self.matrix.copy(), self.scores.copy()

        def undo() -> None:
            self.matrix, self.scores = saved

        return undo

    def _as_population(self) -> list[Individual]:
        self.evaluations += 1
        structure = edges_of(self.matrix)
        return [Individual(structure, float(self.scores.sum()), structure)]
