"""What every search has, genetic or greedy: steps, a history, and the ways in which a run ends."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

import pandas as pd

from bnlab.errors import check_integer, check_number, warn
from bnlab.evolution.clock import clock
from bnlab.evolution.crew import Crew, Stopped
from bnlab.evolution.individual import Individual
from bnlab.evolution.progress import Bar
from bnlab.evolution.settings import Settings

MAX_GENERATIONS = 1_000_000  # of one search, whose history then takes about 250 MB
NOISE = 1e-12  # a relative gain this small is rounding, and does not renew the patience


_is_part = ContextVar("is_part", default=False)


@contextmanager
def larger_job() -> Iterator[None]:
    """Around searches that are parts of a larger job, which an interrupt must end as a whole."""
    token = _is_part.set(True)
    try:
        yield
    finally:
        _is_part.reset(token)


class Generation(NamedTuple):
    """A row of the history, and the first solution that reached its best fitness."""

    generation: int
    best: float
    mean: float
    diversity: float
    evaluations: int  # so far
    seconds: float  # so far, not counting compiling
    solution: Any  # and not its genome, which can be megabytes


def as_history(generations: list[Generation]) -> pd.DataFrame:
    """The table that users see as `.history`."""
    return pd.DataFrame([row[:-1] for row in generations], columns=Generation._fields[:-1])


class Search(ABC):
    """A search in hand. Generation 0 is made on first need, so that a run's time limit covers it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.evaluations = 0
        self._generations: list[Generation] = []
        self._population: list[Individual] = []
        self._stop = threading.Event()
        self._last_gain = 0

    @abstractmethod
    def first(self, crew: Crew) -> list[Individual]:
        """Generation 0, fittest first."""

    @abstractmethod
    def next(self, crew: Crew) -> list[Individual] | None:
        """The next generation, fittest first; None if the search has nothing left to try."""

    def decode(self, individual: Individual) -> Any:
        return individual.solution

    def diversity(self, population: list[Individual]) -> float:
        return 0.0

    def effort(self) -> float:
        return 0.0

    def checkpoint(self) -> Callable[[], None]:
        """A function that undoes a generation which is stopped midway."""
        return lambda: None

    @property
    def generations(self) -> list[Generation]:
        """The whole generations so far. Another thread may read them during a run."""
        if not self._generations:
            self.run(generations=0)
        return self._generations[:]

    @property
    def generation(self) -> int:
        """The number of the latest generation."""
        return max(len(self._generations) - 1, 0)

    @property
    def population(self) -> list[Individual]:
        """The individuals of the latest generation, fittest first."""
        if not self._generations:
            self.run(generations=0)
        return self._population

    @property
    def history(self) -> pd.DataFrame:
        return as_history(self.generations)

    def step(self) -> Self:
        """Advance one generation."""
        return self.run(generations=1)

    def stop(self) -> None:
        """From another thread: end the current run at its last whole generation."""
        self._stop.set()

    def run(self, generations: int | None = None, time_limit: float | None = None) -> Self:
        """Advance by so many generations; or, with no number, as far as the settings say, with patience renewed.

        The time limit cuts the last generation short and keeps its best. A stop or an interrupt discards it.
        """
        started, settings = clock(), self.settings
        limit = settings.time_limit if time_limit is None else check_number("time_limit", time_limit)
        count = settings.generations if generations is None else check_integer("generations", generations)
        patience = settings.patience if generations is None and settings.patience else math.inf
        self._last_gain = self.generation
        last = min(MAX_GENERATIONS, self.generation + (MAX_GENERATIONS if count is None else count))
        most_effort = self.effort() + 1 if generations is None and limit is None else math.inf
        deadline = math.inf if limit is None else started + limit
        total = last if count is not None and patience == math.inf else None
        self._stop.clear()
        with Crew(settings.n_jobs, deadline) as crew, Bar("Generation", total) as bar:
            if settings.progress:
                crew.on_check = lambda: bar.show(self.generation)
            if not self._generations:
                self._advance(self.first, crew)
            crew.stop = self._stop
            try:
                while self.generation < min(last, self._last_gain + patience) and not crew.late():
                    if self.effort() > most_effort or not self._advance(self.next, crew):
                        break
            except Stopped:
                pass
            except KeyboardInterrupt:
                if _is_part.get():
                    raise
                warn(f"The search was interrupted, and keeps generation {self.generation}.")
        return self

    def _advance(self, make: Callable[[Crew], list[Individual] | None], crew: Crew) -> bool:
        """Make a generation and record it, or leave everything as it was."""
        started, undo, number = clock(), self.checkpoint(), len(self._generations)
        before = self._population, self.evaluations
        try:
            population = make(crew)
            if population is None:
                return False
            best, previous = population[0].fitness, self._generations[-1] if number else None
            mean = min(sum(individual.fitness for individual in population) / len(population), best)
            seconds = clock() - started + (previous.seconds if previous else 0)
            solution = previous.solution if previous and previous.best == best else self.decode(population[0])
            row = Generation(number, best, mean, self.diversity(population), self.evaluations, seconds, solution)
            self._population = population
            self._generations.append(row)
        except BaseException:
            undo()
            self._population, self.evaluations = before
            del self._generations[number:]
            raise
        if previous and best - previous.best > NOISE * abs(best):
            self._last_gain = number
        return True
