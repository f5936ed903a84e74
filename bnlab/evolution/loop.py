"""The one GA loop: figure 1 of Sierra and Larrañaga."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bnlab.evolution.crew import Crew
from bnlab.evolution.guards import checked_cross, checked_mutate, checked_select
from bnlab.evolution.individual import Individual, Problem
from bnlab.evolution.search import Search
from bnlab.evolution.selection import fittest, tournament_selection
from bnlab.evolution.settings import Settings


class Evolution(Search):
    """A genetic algorithm on any `Problem`."""

    def __init__(self, problem: Problem, **given: Any) -> None:
        defaults = dict(problem.defaults)
        if given.get("generations") is not None:
            defaults["patience"] = None  # who asks for 200 generations gets 200, so that any run can be replayed
        settings = Settings.of(defaults, given)
        super().__init__(settings)
        self.problem = problem
        self._has_budget = given.get("generations") is None and given.get("patience") is None
        stock_select = partial(tournament_selection, size=settings.tournament)
        self.select = checked_select(settings.select) if settings.select else stock_select
        self.cross = checked_cross(settings.cross, problem) if settings.cross else problem.cross
        self.mutate = checked_mutate(settings.mutate, problem) if settings.mutate else problem.mutate

    def first(self, crew: Crew) -> list[Individual]:
        rng = self._stream(0)
        population = self.problem.evaluate(self.problem.first_genomes(self.settings.population, rng), rng, crew)
        self.evaluations += len(population)
        return fittest(population, self.settings.population)

    def next(self, crew: Crew) -> list[Individual]:
        """Select, cross, mutate, extend, reduce."""
        settings, rng = self.settings, self._stream(self.generation + 1)
        n_children = settings.offspring or settings.population
        pairs = self.select(self.population, (n_children + 1) // 2, rng)
        children = [
            self.mutate(child, rng) if rng.random() < settings.mutation_rate else child
            for a, b in ((mother.genome, father.genome) for mother, father in pairs)
            for child in (self.cross(a, b, rng) if rng.random() < settings.crossover_rate else (a, b))
        ]
        extended = self.problem.extend(self.population, children[:n_children], rng, crew)
        self.evaluations += n_children
        return fittest(extended, settings.population)

    def decode(self, individual: Individual) -> Any:
        return self.problem.decode(individual)

    def diversity(self, population: list[Individual]) -> float:
        return self.problem.diversity(population)

    def effort(self) -> float:
        return self.problem.effort() if self._has_budget else 0.0

    def checkpoint(self) -> Callable[[], None]:
        return self.problem.checkpoint()

    def _stream(self, generation: int) -> np.random.Generator:
        """Each generation has random numbers of its own, so one that is stopped midway can be made again."""
        return np.random.default_rng((self.settings.seed, generation))
