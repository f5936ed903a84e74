"""The settings of a search. Most are for GAs alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.random import Generator

from bnlab.errors import Argument, InputError, check_integer, check_number

Select: TypeAlias = Callable[[list[Any], int, Generator], list[tuple[Any, Any]]]  # individuals, to pairs of them
Cross: TypeAlias = Callable[[np.ndarray, np.ndarray, Generator], tuple[np.ndarray, np.ndarray]]
Mutate: TypeAlias = Callable[[np.ndarray, Generator], np.ndarray]

MAX_POPULATION = 100_000
BY_METHOD: Any = None  # each method has its own default, or else takes the usual one
USUAL = {"population": 50, "crossover_rate": 0.9, "mutation_rate": 0.5, "patience": 20}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a search. None leaves a setting at the default of the search's method.

    Parameters
    ----------
    population : int, optional
        How many individuals a GA keeps from one generation to the next: 2 to 100,000.
    offspring : int, optional
        The children in a generation. By default as many as the population.
    generations : int, optional
        How many generations a GA runs. If `patience` is not given, all of them are run.
    crossover_rate : float, optional
        The share of the pairs of parents that are crossed. The others pass on copies.
    mutation_rate : float, optional
        The share of the children that get one mutation. It is not a rate for each bit.
    tournament : int, default 2
        The entrants in each tournament for a parent. 1 is blind choice. `select` takes its place.
    patience : int, optional
        A GA stops after so many generations without gain.
    time_limit : float, optional
        Seconds after which the search stops with its best so far. Compiling does not count.
    seed : int, default 0
        Without a time limit, the same input and seed give the same result, on any number of threads.
    n_jobs : int, default -1
        The number of threads. -1 is one for each core.
    progress : bool, default True
        Whether a run of over two seconds shows a progress bar.
    select, cross, mutate : function, optional
        Operators from `bnlab.operators`, or your own.
    """

    population: int = BY_METHOD
    offspring: int | None = None
    generations: int | None = None
    crossover_rate: float = BY_METHOD
    mutation_rate: float = BY_METHOD
    tournament: int = 2
    patience: int | None = BY_METHOD
    time_limit: float | None = None
    seed: int = 0
    n_jobs: int = -1
    progress: bool = True
    select: Select | None = None
    cross: Cross | None = None
    mutate: Mutate | None = None

    @classmethod
    def of(cls, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        """A method's defaults, overruled by what the user gave.

        >>> Settings.of({"population": 12}, {"population": None, "seed": 7}).population
        12
        """
        given = {name: value for name, value in given.items() if value is not None}
        if "select" in given and given.get("tournament", cls.tournament) != cls.tournament:
            raise InputError(
                Argument("tournament"), " would do nothing beside ", Argument("select", ...), ". Leave out one of them."
            )
        in_full = {"patience": None} if "generations" in given else {}  # so that any run can be replayed
        return cls(**{**USUAL, **defaults, **in_full, **given})

    def __post_init__(self) -> None:
        check_integer("population", self.population, 2, MAX_POPULATION)
        check_integer("tournament", self.tournament, 1, MAX_POPULATION)
        check_integer("seed", self.seed)
        check_number("crossover_rate", self.crossover_rate, 0, 1)
        check_number("mutation_rate", self.mutation_rate, 0, 1)
        if check_integer("n_jobs", self.n_jobs, -1024, 1024) == 0:
            raise InputError(Argument("n_jobs"), " must be a number of threads, or -1 for all cores, not 0.")
        if self.offspring is not None:
            check_integer("offspring", self.offspring, 1, MAX_POPULATION)
        if self.generations is not None:
            check_integer("generations", self.generations)
        if self.patience is not None:
            check_integer("patience", self.patience, 1)
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit)
        for name in ("select", "cross", "mutate"):
            operator = getattr(self, name)
            if not (operator is None or callable(operator)):
                raise InputError(Argument(name), f" must be a function, as in bnlab.operators, not {operator!r}.")


NAMES = [field.name for field in fields(Settings)]
GA_ONLY = [name for name in NAMES if name not in ("time_limit", "seed", "n_jobs", "progress")]
