"""What the learners have in common."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bnlab.data.cases import Cases
from bnlab.errors import InputError
from bnlab.evolution.algorithm import Algorithm, Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.operators import insertion_mutation, order_crossover
from bnlab.evolution.settings import Settings
from bnlab.network.graphs import parent_lists
from bnlab.structure.constraints import Constraints
from bnlab.structure.scores import Scorer, family_score

MAX_VARIABLES = 5_000


class Task(NamedTuple):
    """What every learner is given."""

    scorer: Scorer
    constraints: Constraints
    order: np.ndarray | None = None  # the user's, which the constraints already enforce
    local_search: bool = False

    @property
    def n(self) -> int:
        return len(self.constraints.allowed)


def check_width(cases: Cases, method: str, most: int = MAX_VARIABLES) -> None:
    """Refuse more variables than a method can search."""
    if len(cases.variables) > most:
        advice = "Use fewer columns." if most == MAX_VARIABLES else "Use the default method, or fewer columns."
        raise InputError(
            f"The method {method!r} takes at most {most:,} variables, and the table has {len(cases.variables):,}. "
            + advice
        )


def edges_of(matrix: np.ndarray) -> np.ndarray:
    """A connectivity matrix [child, parent] as rows of (parent, child), the form of every learner's solution."""
    return np.ascontiguousarray(np.argwhere(matrix)[:, ::-1], np.int32)


def parents_in(n: int, structure: np.ndarray) -> list[list[int]]:
    """Each variable's parents, in rising order, from rows of (parent, child)."""
    return parent_lists(n, sorted(structure.tolist()))


class StructureProblem(GeneticAlgorithm):
    """A GA's view of a task. It decodes an individual to rows of (parent, child)."""

    def __init__(self, task: Task) -> None:
        self.task = task


class Orderings(StructureProblem):
    """A GA whose genome is an ordering of the variables, in which parents come before their children."""

    cross = staticmethod(order_crossover)
    mutate = staticmethod(insertion_mutation)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        required = task.constraints.required
        self._required = {child: np.flatnonzero(required[child]) for child in np.flatnonzero(required.any(axis=1))}

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        return [rng.permutation(self.task.n) for _ in range(count)]

    def fault(self, genome: np.ndarray) -> str | None:
        is_permutation = np.array_equal(np.sort(genome), np.arange(self.task.n))
        return None if is_permutation else f"it must hold each number from 0 to {self.task.n - 1} once"

    def repaired(self, genome: Genome) -> Genome:
        """A copy of the ordering that agrees with the user's order, and has required parents before their children."""
        if self.task.order is not None:
            return self.task.order.copy()
        if not self._required:
            return genome.copy()
        places = np.argsort(genome).astype(float)
        for child in TopologicalSorter(self._required).static_order():
            if child in self._required:
                places[child] = max(places[child], places[self._required[child]].max() + 0.5 / len(genome))
        return np.argsort(places, kind="stable")

    def diversity(self, population: list[Individual]) -> float:
        """How far a variable stands from its place in the best ordering, on average, as a share of the length."""
        places = np.argsort([individual.genome for individual in population])
        return float(np.abs(places - places[0]).sum() / max(places[1:].size * self.task.n, 1))


class Greedy(Algorithm):
    """A search of one individual, whose "generations" are its steps. It starts from the required edges."""

    defaults: Mapping[str, Any] = {"patience": None}

    def __init__(self, task: Task) -> None:
        self.task = task
        self.matrix = task.constraints.required.copy()
        self.scores = np.zeros(task.n)  # of each family

    @abstractmethod
    def improve(self, step: int) -> bool:
        """Take the step of this number, from 1: change `matrix` and `scores`. False if no step is left."""

    def first_generation(self, settings: Settings) -> list[Individual]:
        for child, parents in enumerate(self.matrix):
            self.scores[child] = family_score(self.task.scorer, child, np.flatnonzero(parents))
        return self._current()

    def next_generation(self, population: list[Individual], number: int, settings: Settings) -> list[Individual] | None:
        return self._current() if self.improve(number) else None

    def checkpoint(self) -> Callable[[], None]:
        saved = self.matrix.copy(), self.scores.copy()

        def undo() -> None:
            self.matrix, self.scores = saved

        return undo

    def decode(self, individual: Individual) -> np.ndarray:
        return individual.genome

    def _current(self) -> list[Individual]:
        self.evaluations += 1
        return [Individual(edges_of(self.matrix), float(self.scores.sum()))]
