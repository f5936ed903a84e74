"""What the GA needs of a fitness."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
from numpy.random import Generator, SeedSequence

from bnlab.rules.counting import RuleCounter
from bnlab.rules.relevance import connected
from bnlab.rules.rule import DIGITS, REMEMBERED, Conditions, Question, Rule, Rules
from bnlab.rules.sample import Sample

N_CASES = 20_000  # that the search sees
N_NEARBY = 64  # variables that are looked at, besides those of the target's blanket

Prospects: TypeAlias = Callable[[Conditions], tuple[np.ndarray, np.ndarray]]


class Fitness(ABC):
    """A way to score sets of rules. A set is scored as `arrange` gives it."""

    def __init__(self, question: Question, max_rules: int, seed: SeedSequence) -> None:
        self.question, self.max_rules, self._seed = question, max_rules, seed
        self.of = lru_cache(REMEMBERED)(self.score)

    @cached_property
    def counter(self) -> RuleCounter:
        """The cases on which rules are tried. They are drawn on first need, so that a time limit covers the drawing."""
        return RuleCounter(self.sample(np.random.default_rng(self._seed)), self.question.parts.sizes)

    def arrange(self, rules: Iterable[Rule]) -> Rules:
        """The rules that the question admits, each once, strongest first."""
        admitted = filter(self.question.admits, set(rules))
        return tuple(sorted(admitted, key=lambda rule: (-round(self.strength(rule), DIGITS), rule)))

    def nearby(self) -> list[int]:
        """The blanket, and the variables nearest to it."""
        question, blanket = self.question, set(self.question.blanket)
        linked = connected(question.network, question.target, question.allowed, blocking=False)
        return question.blanket + [variable for variable in linked if variable not in blanket][:N_NEARBY]

    @abstractmethod
    def sample(self, rng: Generator) -> Sample:
        """Cases of the variables that rules may name, the most promising first."""

    @abstractmethod
    def strength(self, rule: Rule) -> float:
        """What the rule is worth on its own."""

    @abstractmethod
    def score(self, rules: Rules) -> float:
        """The fitness of the set. `of` is the same, remembered."""

    @abstractmethod
    def prospects(self, others: Rules) -> Prospects:
        """A function that estimates, from the sample, what one more rule would add to the others.

        It takes a stem. It gives the gain and the state of the best rule that is the stem with each numbered condition.
        """

    def tidy(self, rules: Rules) -> Rules:
        """What the user gets of the best set."""
        return rules
