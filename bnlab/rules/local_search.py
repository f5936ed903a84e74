"""Local search on one set of rules: the paper's algorithm 2, and moves that look before they leap.

A stem is the start of a rule. One pass over the cases that meet it prices every condition that could be added to it.
"""

from functools import cached_property
from itertools import combinations, islice, product

import numpy as np
from numpy.random import Generator

from bnlab.evolution.operators import random_index
from bnlab.evolution.parallel import map_in_time, out_of_time
from bnlab.rules.drawing import RuleDrawer, normal_count
from bnlab.rules.fitness import Fitness, Prospects
from bnlab.rules.rule import Conditions, Rule, Rules, with_condition, without

LEADING = 8  # variables whose states, alone and in pairs, are the stems of greedy growth
MAX_STEMS = 2400  # in all the steps of one greedy growth
N_RANDOM_STEMS = 6  # for each rule of a regrown set


class LocalSearch:
    def __init__(self, fitness: Fitness, drawer: RuleDrawer, rounds: int) -> None:
        self.fitness, self.drawer, self.rounds = fitness, drawer, rounds

    def improve(self, rules: Rules, rng: Generator) -> Rules:
        """In each round one rule is recombined and revised, and one is grown. A move stays if the set is fitter."""
        start = random_index(rng, self.fitness.max_rules)
        for turn in range(start, start + self.rounds):
            if out_of_time():
                break
            if rules:
                rule = rules[turn % len(rules)]
                rules = self._fittest(rules, self.recombine(rules, rule, rng), *self.revise(rules, rule))
            rules = self._fittest(rules, *self.grow(rules, [self._random_stem(rules, rng)]))
        return rules

    def regrow(self, rules: Rules, rng: Generator) -> Rules:
        """A way out of a local optimum: keep a random part of the set, and grow the rest afresh.

        From no rules at all the growth is greedy: each time, it tries all the stems on the leading variables.
        """
        greedy, share = not rules, rng.random() ** 2
        rules = tuple(rule for rule in rules if rng.random() < share)
        while len(rules) < self.fitness.max_rules and not out_of_time():
            stems = self._leading_stems if greedy else [self._random_stem(rules, rng) for _ in range(N_RANDOM_STEMS)]
            (grown,) = self.grow(rules, [(), *stems])
            if len(grown) == len(rules) or self.fitness.of(grown) < self.fitness.of(rules):
                break
            rules = grown
        return rules

    def recombine(self, rules: Rules, rule: Rule, rng: Generator) -> Rules:
        """The paper's move: cross the rule with another at one point, and change a few genes."""
        question, mate = self.fitness.question, rules[random_index(rng, len(rules))]
        children = list(cross_rules(rule, mate, random_index(rng, len(question.parts.nodes)), question.target))
        for _ in range(normal_count(rng)):
            which = random_index(rng, 2)
            children[which] = self.drawer.changed(children[which], rng)
        return self.fitness.arrange((*without(without(rules, rule), mate), *children))[: self.fitness.max_rules]

    def revise(self, rules: Rules, rule: Rule) -> list[Rules]:
        """Drop the rule, or put in its place the best that differs by a condition added, dropped or exchanged."""
        others = without(rules, rule)
        stems = [rule.conditions, *(without(rule.conditions, condition) for condition in rule.conditions)]
        return [others, *self.grow(others, stems)]

    def grow(self, rules: Rules, stems: list[Conditions]) -> list[Rules]:
        """The set with the best rule that grows from the stems; if that is one too many, each way to trim it."""
        prospects = self.fitness.prospects(rules)
        gain, rule = max(map_in_time(lambda stem: self._extend(stem, prospects), stems))
        while rule.conditions not in stems and (longer := self._extend(rule.conditions, prospects))[0] > gain:
            gain, rule = longer
        if gain > 0 and self.fitness.arrange([rule]) != (rule,):  # the repair spoils it, but may spare a longer one
            gain, rule = self._extend(rule.conditions, prospects, must=True)
        grown = self.fitness.arrange((*rules, rule)) if gain > 0 else rules
        return [grown] if len(grown) <= self.fitness.max_rules else [without(grown, rule) for rule in grown]

    def _fittest(self, *sets: Rules) -> Rules:
        """Of equals, the first."""
        return max(sets, key=self.fitness.of)

    def _extend(self, stem: Conditions, prospects: Prospects, must: bool = False) -> tuple[float, Rule]:
        """The best rule that is the stem with one more condition, or the stem itself; after its gain."""
        counter = self.fitness.counter
        gains, states = prospects(stem)
        for variable, _ in stem:
            gains[counter.numbers[variable]] = -np.inf
        if must or not stem:
            gains[-1] = -np.inf
        if len(stem) >= self.fitness.question.max_conditions:
            gains[:-1] = -np.inf
        best = int(gains.argmax())
        conditions = with_condition(stem, counter.conditions[best]) if best < len(counter.conditions) else stem
        return float(gains[best]), Rule(conditions, int(states[best]))

    def _random_stem(self, rules: Rules, rng: Generator) -> Conditions:
        """Part of one of the rules, or of a new one."""
        model = rules[random_index(rng, len(rules))] if rules and rng.random() < 0.5 else self.drawer.rule(rng)
        return tuple(condition for condition in model.conditions if rng.random() < 0.6)

    @cached_property
    def _leading_stems(self) -> list[Conditions]:
        counter, question = self.fitness.counter, self.fitness.question
        choices = [counter.conditions[counter.numbers[variable]] for variable in counter.sample.variables[:LEADING]]
        pairs = [(earlier, later) for position, later in enumerate(choices) for earlier in choices[:position]]
        groups = [*combinations(choices, 1), *(pairs if question.max_conditions > 2 else ())]
        stems = (tuple(sorted(stem)) for group in groups for stem in product(*group))
        return list(islice(stems, MAX_STEMS // self.fitness.max_rules))


def cross_rules(a: Rule, b: Rule, cut: int, target: int) -> tuple[Rule, Rule]:
    """One-point crossover: the rules swap their genes for the variables from `cut` on, the target among them.

    >>> cross_rules(Rule(((0, 1), (2, 1)), 0), Rule(((1, 0),), 1), cut=1, target=3)
    (Rule(conditions=((0, 1), (1, 0)), state=1), Rule(conditions=((2, 1),), state=0))
    """

    def child(head: Rule, tail: Rule) -> Rule:
        conditions = [gene for gene in head.conditions if gene[0] < cut]
        conditions += [gene for gene in tail.conditions if gene[0] >= cut]
        return Rule(tuple(conditions), head.state if target < cut else tail.state)

    return child(a, b), child(b, a)
