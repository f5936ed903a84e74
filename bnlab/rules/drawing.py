"""Rules drawn at random: for the first population, for insertion, and as changes to a rule."""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from bnlab.evolution.operators import random_index
from bnlab.rules.fitness import Fitness
from bnlab.rules.rule import Rule, with_condition

LONGEST = 3  # conditions of a new rule; a longer one would seldom be possible in a large network


class RuleDrawer:
    """Draws states with their probabilities in the network, or uniformly."""

    def __init__(self, fitness: Fitness, uniform: bool) -> None:
        self.fitness, self.question, self.uniform = fitness, fitness.question, uniform

    def rule(self, rng: Generator) -> Rule:
        """A rule on a few variables. From the network, its states are those of one case."""
        sample = self.fitness.counter.sample
        length = 1 + random_index(rng, min(LONGEST, self.question.max_conditions))
        rows = {int(len(sample.variables) * rng.random() ** (1 if self.uniform else 2)) for _ in range(length)}
        if self.uniform:
            conditions = [(sample.variables[row], self._any_state(sample.variables[row], rng)) for row in rows]
            return Rule(tuple(sorted(conditions)), self._any_state(self.question.target, rng))
        cell = int(self._bounds[:-1].searchsorted(rng.random() * self._bounds[-1], "right"))
        case, state = divmod(cell, sample.mass.shape[1])
        return Rule(tuple(sorted((sample.variables[row], int(sample.codes[row, case])) for row in rows)), state)

    def changed(self, rule: Rule, rng: Generator) -> Rule:
        """The rule with one gene changed: a condition dropped or set, or another state of the target."""
        kind = random_index(rng, 3)
        if kind == 0:
            return Rule(rule.conditions, self._any_state(self.question.target, rng))
        if kind == 1 and len(rule.conditions) > 1:
            dropped = random_index(rng, len(rule.conditions))
            return Rule(rule.conditions[:dropped] + rule.conditions[dropped + 1 :], rule.state)
        conditions = self.fitness.counter.conditions
        return Rule(with_condition(rule.conditions, conditions[random_index(rng, len(conditions))]), rule.state)

    @cached_property
    def _bounds(self) -> np.ndarray:
        return self.fitness.counter.sample.mass.cumsum()

    def _any_state(self, variable: int, rng: Generator) -> int:
        return random_index(rng, self.question.parts.sizes[variable])


def normal_count(rng: Generator) -> int:
    """About |N(0, 1)|, and at least 1."""
    return max(round(abs(rng.standard_normal())), 1)
