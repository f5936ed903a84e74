"""A search in hand: it steps an algorithm, keeps the history, and decides when a run ends."""

import math
import threading
from functools import partial
from typing import Any, NamedTuple, Self

import pandas as pd

from bnlab.errors import check_integer, check_number, warn
from bnlab.evolution.algorithm import Algorithm, Individual, Step
from bnlab.evolution.parallel import Stopped, is_part_of_larger_job, limits, out_of_time, raise_if_set
from bnlab.evolution.settings import Settings
from bnlab.progress import Bar, clock

MAX_GENERATIONS = 1_000_000  # of one search, whose history then takes about 250 MB
NOISE = 1e-12  # a relative gain this small is rounding, and does not renew the patience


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


class Search:
    """An algorithm with its settings. Generation 0 is made when first needed, so that a run's time limit covers it.

    The steps of an algorithm that is no GA are numbered as generations are.
    """

    def __init__(self, algorithm: Algorithm, **settings: Any) -> None:
        self.settings = Settings.of(algorithm.defaults, settings)
        self._algorithm = algorithm
        self._is_bounded = settings.get("generations") is not None or settings.get("patience") is not None
        self._generations: list[Generation] = []
        self._latest: Step | None = None
        self._stepping = threading.RLock()  # one thread at a time takes a step
        self._stop = threading.Event()
        self._last_gain = 0

    @property
    def generations(self) -> list[Generation]:
        """The whole generations so far. Another thread may read them during a run."""
        self._start(self.settings.time_limit)
        return self._generations[:]

    @property
    def generation(self) -> int:
        """The number of the latest generation."""
        return max(len(self._generations) - 1, 0)

    @property
    def evaluations(self) -> int:
        """How many individuals have been evaluated."""
        return self._generations[-1].evaluations if self._generations else 0

    @property
    def population(self) -> list[Individual]:
        """The individuals of the latest generation, fittest first. Only a GA has any."""
        self._start(self.settings.time_limit)
        return list(self._latest.population) if self._latest else []

    @property
    def history(self) -> pd.DataFrame:
        """A row for each generation: its best and mean fitness, its diversity, and the work so far."""
        return as_history(self.generations)

    @property
    def is_finished(self) -> bool:
        """Whether no step is left. A GA can always go on."""
        return self._latest is not None and self._latest.is_last

    def step(self) -> Self:
        """Advance one generation, and return the search."""
        return self.run(generations=1)

    def stop(self) -> None:
        """End the current run at its last whole generation. Call it from another thread.

        If no run is under way, the next one ends at once.
        """
        self._stop.set()

    def run(self, generations: int | None = None, time_limit: float | None = None) -> Self:
        """Advance the search, and return it.

        Parameters
        ----------
        generations : int, optional
            How many generations to make, or steps of a method that is no GA. By default the search goes on until its
            settings stop it.
        time_limit : float, optional
            Seconds for this run. The last generation is cut short, and its best is kept.
        """
        settings = self.settings
        algorithm = self._algorithm
        seconds = settings.time_limit if time_limit is None else check_number("time_limit", time_limit)
        count = settings.generations if generations is None else check_integer("generations", generations)
        patience = settings.patience if generations is None and settings.patience else math.inf
        last = min(MAX_GENERATIONS, self.generation + (MAX_GENERATIONS if count is None else count))
        is_bounded = self._is_bounded or generations is not None or seconds is not None
        budget = math.inf if is_bounded else algorithm.budget_used() + 1
        self._last_gain = self.generation

        def is_done() -> bool:
            is_at_end = self.is_finished or self.generation >= min(last, self._last_gain + patience)
            return is_at_end or out_of_time() or algorithm.budget_used() > budget

        total = last if count is not None and patience == math.inf else None
        bar = Bar(algorithm.step_name, total, settings.progress)
        with bar, limits(seconds, settings.n_jobs, lambda: bar.show(self.generation)):
            self._start(seconds)
            try:
                with limits(check=partial(raise_if_set, self._stop)):
                    while not is_done():
                        self._advance()
                    if algorithm.unfinished and not self.is_finished and out_of_time():
                        warn(algorithm.unfinished, fact=algorithm.unfinished)
            except Stopped:
                if not self._stop.is_set():
                    raise  # it is the larger job that was stopped
            except KeyboardInterrupt:
                if is_part_of_larger_job():
                    raise
                warn(f"The search was interrupted, and keeps {algorithm.step_name.lower()} {self.generation}.")
        if count != 0:
            self._stop.clear()
        return self

    def _start(self, seconds: float | None) -> None:
        """Make generation 0 if there is none. If another thread is making it, wait for that one."""
        if self._generations:
            return
        with self._stepping, limits(seconds, self.settings.n_jobs):
            if not self._generations:
                self._advance()

    def _advance(self) -> None:
        """Take a step and record it. One that is stopped midway leaves no trace."""
        with self._stepping:
            number = len(self._generations)
            previous = self._latest
            started = clock()
            undo = self._algorithm.checkpoint()
            try:
                step = self._algorithm.take_step(number, previous, self.settings)
                if step is not None:
                    self._record(step, clock() - started)
                elif previous is not None:
                    self._latest = previous._replace(is_last=True)
            except BaseException:
                undo()
                self._latest = previous
                del self._generations[number:]
                raise

    def _record(self, step: Step, seconds: float) -> None:
        previous = self._generations[-1] if self._generations else None
        fitnesses = [individual.fitness for individual in step.population] or [step.fitness]
        row = Generation(
            generation=len(self._generations),
            best=step.fitness,
            mean=min(sum(fitnesses) / len(fitnesses), step.fitness),  # rounding must not lift it above the best
            diversity=step.diversity,
            evaluations=self.evaluations + step.evaluations,
            seconds=seconds + (previous.seconds if previous else 0),
            solution=step.solution,
        )
        self._latest = step
        self._generations.append(row)
        if previous and row.best - previous.best > NOISE * abs(row.best):
            self._last_gain = row.generation
