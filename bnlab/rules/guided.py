"""The default GA: the paper's, with a local search that tries the most promising changes and not only random ones.

A stem is the first conditions of a rule. One pass over the cases that meet it gives the gain of every condition that
could be added to it.
"""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import combinations, islice, product
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import fittest
from bnlab.evolution.operators import random_index
from bnlab.evolution.parallel import out_of_time
from bnlab.rules.fitness import Fitness
from bnlab.rules.genetic import RuleGA
from bnlab.rules.rule import CACHE_SIZE, Condition, Conditions, Rule, Rules, with_condition, without

LONGEST = 3  # conditions of a new rule; a longer one would seldom be possible in a large network
N_LEADING = 8  # variables whose conditions, alone and in pairs, are the stems of the greedy start
MAX_STEMS = 2400  # in all the steps of the greedy start, which then takes a fraction of a second
N_RANDOM_STEMS = 6  # for each rule that is grown afresh
BUDGET = 3e8  # for one run, about a second. Generation 1 reaches 97% of what a long search does, and the rest is slow.
OVERHEAD = 100_000  # the work of growing one rule on the smallest sample, in the same unit: cells of the sample


class Settled(tuple[Rule, ...]):
    """Rules that local search has failed to improve. It is not tried on them again."""


class GuidedRuleGA(RuleGA):
    defaults: Mapping[str, Any] = {"population": 20, "patience": 10}

    def __init__(self, fitness: Fitness, uniform: bool, alpha: float, local_rounds: int) -> None:
        super().__init__(fitness, uniform, alpha, local_rounds)
        # The search comes back to the same sets again and again.
        self._gains = lru_cache(2 * fitness.max_rules)(fitness.gains)
        self._best_extension = lru_cache(CACHE_SIZE)(self._find_best_extension)
        self._work = 0

    def budget_used(self) -> float:
        return self._work / BUDGET

    def random_conditions(self, case: dict[int, int], rng: Generator) -> list[Condition]:
        """A few conditions that the case meets. From the network, the most promising variables are the likeliest."""
        counter = self.fitness.counter
        conditions = {}
        for _ in range(1 + random_index(rng, min(LONGEST, self.question.max_conditions))):
            variable = counter.sample.variables[int(len(case) * rng.random() ** (1 if self.uniform else 2))]
            met = [one for one in counter.choices[counter.span[variable]] if one.first <= case[variable] <= one.last]
            conditions[variable] = met[random_index(rng, len(met))]
        return list(conditions.values())

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        """Add the children, and apply local search to the best α per cent of those that are not yet settled.

        Local search also gets a regrown copy of the best set, or in generation 1 a set that is grown greedily.
        """
        settled: dict[Rules, Individual] = {
            one.solution: one for one in population if isinstance(one.solution, Settled)
        }
        everyone = population + [settled.get(one.solution, one) for one in self.evaluate(children, rng)]
        if not (self.alpha and self.local_rounds):
            return everyone
        is_first = self.evaluations == len(population)
        regrown = self.regrow(() if is_first else population[0].solution, rng)
        newcomer = settled.get(regrown) or self.individual(self.local_search(regrown, rng))
        unsettled = [one for one in everyone if not isinstance(one.solution, Settled)]
        best = fittest(unsettled, math.ceil(self.alpha / 100 * len(population))) if unsettled else []
        improved = {one.solution: self.individual(self.local_search(one.solution, rng)) for one in best}
        return [*(improved.get(one.solution, one) for one in everyone), newcomer]

    def local_search(self, parent: Rules, rng: Generator) -> Rules:
        """Each round makes the paper's random move, revises one rule and grows one. A move stays if it is fitter."""
        rules = parent
        start = random_index(rng, self.fitness.max_rules)
        for turn in range(start, start + self.local_rounds):
            if out_of_time():
                break
            if rules:
                blind = self.fitness.repair(self.local_mutation(self.local_crossover(rules, rng), rng))
                rules = max(rules, blind, *self.revise(rules, rules[turn % len(rules)]), key=self.fitness.of)
            rules = max(rules, *self.grow(rules, [self._random_stem(rules, rng)]), key=self.fitness.of)
        return Settled(rules) if rules == parent else rules

    def regrow(self, rules: Rules, rng: Generator) -> Rules:
        """A way out of a local optimum: keep a random part of the set, and grow the rest afresh.

        From no rules at all the growth is greedy: for each rule, it tries all the stems on the leading variables.
        """
        greedy = not rules
        share = rng.random() ** 2
        rules = tuple(rule for rule in rules if rng.random() < share)
        while len(rules) < self.fitness.max_rules and not out_of_time():
            stems = self._leading_stems if greedy else [self._random_stem(rules, rng) for _ in range(N_RANDOM_STEMS)]
            (grown,) = self.grow(rules, [(), *stems])
            if len(grown) == len(rules) or self.fitness.of(grown) < self.fitness.of(rules):
                break
            rules = grown
        return rules

    def revise(self, rules: Rules, rule: Rule) -> list[Rules]:
        """Drop the rule, or put in its place the best rule that differs by a condition added, dropped or exchanged."""
        others = without(rules, rule)
        stems = [rule.conditions, *(without(rule.conditions, condition) for condition in rule.conditions)]
        return [others, *self.grow(others, stems)]

    def grow(self, rules: Rules, stems: list[Conditions]) -> list[Rules]:
        """The set with the best rule that grows from the stems. If that is one rule too many, each way to drop one."""
        sample = self.fitness.counter.sample
        self._work += OVERHEAD + sample.mass.size * len(sample.variables)
        gain, rule = max(self._best_extension(rules, stem) for stem in stems)
        while rule.conditions not in stems and (longer := self._best_extension(rules, rule.conditions))[0] > gain:
            gain, rule = longer
        if gain > 0 and self.fitness.repair([rule]) != (rule,):  # the repair changes it, but may keep a longer one
            gain, rule = self._best_extension(rules, rule.conditions, True)
        grown = self.fitness.repair((*rules, rule)) if gain > 0 else tuple(rules)
        return [grown] if len(grown) <= self.fitness.max_rules else [without(grown, rule) for rule in grown]

    def _find_best_extension(self, rules: Rules, stem: Conditions, must_add: bool = False) -> tuple[float, Rule]:
        """The gain of the best rule that is the stem with one more condition, or the stem itself; and that rule."""
        counter = self.fitness.counter
        gains, states = self._gains(rules)(stem)
        is_allowed = np.full(len(gains), len(stem) < self.question.max_conditions)
        is_allowed[-1] = bool(stem) and not must_add
        for variable, first, last in stem:
            is_allowed[counter.span[variable]] = first < last  # a second condition on a range narrows it
        gains[~is_allowed] = -np.inf
        best = int(gains.argmax())
        if best < len(counter.choices) and gains[best] > -np.inf:
            variable, first, last = new = counter.choices[best]
            old = next((condition for condition in stem if condition.variable == variable), new)
            stem = with_condition(stem, Condition(variable, max(first, old.first), min(last, old.last)))
        return float(gains[best]), Rule(stem, int(states[best]))

    def _random_stem(self, rules: Rules, rng: Generator) -> Conditions:
        """Part of one of the rules, or of a new one."""
        model = rules[random_index(rng, len(rules))] if rules and rng.random() < 0.5 else self.random_rule(rng)
        return tuple(condition for condition in model.conditions if rng.random() < 0.6)

    @cached_property
    def _leading_stems(self) -> list[Conditions]:
        counter = self.fitness.counter
        choices = [counter.choices[counter.span[variable]] for variable in counter.sample.variables[:N_LEADING]]
        pairs = [(earlier, later) for position, later in enumerate(choices) for earlier in choices[:position]]
        groups = [*combinations(choices, 1), *(pairs if self.question.max_conditions > 2 else ())]
        stems = (tuple(sorted(stem)) for group in groups for stem in product(*group))
        return list(islice(stems, MAX_STEMS // self.fitness.max_rules))
