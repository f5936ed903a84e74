"""What the GA needs of a fitness."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
from numpy.random import Generator, SeedSequence

from bnlab.rules.counting import RuleCounter
from bnlab.rules.rule import CACHE_SIZE, Conditions, Rule, RuleProblem, Rules, connected

N_CASES = 20_000  # in the search's sample; a rule that holds for 1% of them is then measured on 200
N_NEARBY = 64  # variables that are looked at besides the target's blanket; those farther away tell next to nothing

Gains: TypeAlias = Callable[[Conditions], tuple[np.ndarray, np.ndarray]]


class Fitness(ABC):
    """A way to score sets of rules. It scores a set as `repair` returns it."""

    def __init__(self, question: RuleProblem, max_rules: int, seed: SeedSequence) -> None:
        self.question = question
        self.max_rules = max_rules
        self._seed = seed
        self.of = lru_cache(CACHE_SIZE)(self.score)

    @cached_property
    def counter(self) -> RuleCounter:
        """The cases on which rules are tried. They are drawn at first use, so that a time limit covers the drawing."""
        return self.draw_cases(np.random.default_rng(self._seed))

    def nearby(self) -> list[int]:
        """The blanket, and the variables nearest to it."""
        question = self.question
        blanket = set(self.question.blanket)
        linked = connected(question.parts, question.target, question.allowed, blocking=False)
        return question.blanket + [variable for variable in linked if variable not in blanket][:N_NEARBY]

    @abstractmethod
    def draw_cases(self, rng: Generator) -> RuleCounter:
        """A sample of the variables that rules may name, the most promising variable first."""

    @abstractmethod
    def repair(self, rules: Iterable[Rule]) -> Rules:
        """The rules that are possible and within the limits, each once, strongest first."""

    @abstractmethod
    def score(self, rules: Rules) -> float:
        """The fitness of the set. `of` is the same, with a cache."""

    @abstractmethod
    def gains(self, others: Rules) -> Gains:
        """A function that estimates, from the sample, what one more rule would add to the others.

        It takes a stem: the first conditions of that rule. For the stem with each of the counter's `choices`, and last
        for the stem alone, it returns the gain and the best state to conclude.
        """

    @abstractmethod
    def finish(self, rules: Rules) -> Rules:
        """What the user gets of the best set."""
