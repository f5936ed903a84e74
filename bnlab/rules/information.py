"""The default fitness: what a reader of the rules learns about the target, in nats.

The rules are read strongest first, and the first that a case meets predicts it. The fitness is the expectation of
ln P(the case's state | that rule's conditions) − ln P(that state).
"""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from bnlab.compiling import kernel
from bnlab.data.information import information
from bnlab.rules.counting import RuleCounter
from bnlab.rules.fitness import N_CASES, Fitness, Prospects
from bnlab.rules.rule import DIGITS, REMEMBERED, ROUNDING, Conditions, Question, Rule, Rules, without
from bnlab.rules.sample import Sample, draw_sample, informed_sample

N_INSIDE = 24  # variables of the blanket that rules may name, or two for each rule if that is more
N_OUTSIDE = 8  # other variables that they may name
STAND_IN = 0.02  # what one of those must tell, as a share of what the most telling variable does
N_FRESH_CASES = 40_000
PRICE = 0.0003  # the share of the fitness that the search pays for a condition, so that it does not fit its sample
RENT = 0.0012  # the share of the fitness that a rule must earn: 0.1%, and a margin for the sample's error


class Lesson(NamedTuple):
    """What some conditions teach."""

    log_lifts: np.ndarray  # ln P(state | conditions) − ln P(state), for each state
    strength: float  # the KL divergence of P(target | conditions) from P(target)
    state: int  # the one with the largest term in that sum


class Reader(NamedTuple):
    """One who knows some rules, and is offered another."""

    log_lifts: np.ndarray  # a row for each rule, and zeros for no rule
    strengths: np.ndarray  # likewise
    baseline: np.ndarray
    floor: float  # the least probability of a rule


class Information(Fitness):
    def __init__(self, question: Question, max_rules: int, seed: SeedSequence) -> None:
        super().__init__(question, max_rules, seed)
        self.lesson = lru_cache(REMEMBERED)(partial(lesson, question))
        self._shortest = lru_cache(REMEMBERED)(partial(shortest, question))

    def sample(self, rng: Generator) -> Sample:
        """The variables are those that tell most on their own; those of the blanket count first."""
        sample = draw_sample(self.question, self.nearby(), N_CASES, rng)
        told = {}
        for variable, codes in zip(sample.variables, sample.codes, strict=True):
            mass = np.stack([np.bincount(codes, column) for column in sample.mass.T], axis=1)
            told[variable] = information(mass, self.question.baseline)
        ranked = sorted(sample.variables, key=lambda variable: -told[variable])
        # A spouse tells nothing on its own. Outside the blanket, a variable can only stand in for several inside.
        blanket, least = set(self.question.blanket), STAND_IN * max(told.values(), default=0)
        inside = [variable for variable in ranked if variable in blanket][: max(N_INSIDE, 2 * self.max_rules)]
        outside = [variable for variable in ranked if variable not in blanket and told[variable] >= least]
        chosen = inside + outside[:N_OUTSIDE]
        if self.question.screens(self.question.blanket):
            return sample.over(chosen)
        # What `among` hides would be noise in the mass, and could drown the little that the other variables tell.
        return informed_sample(self.question, chosen, N_CASES, rng)

    def arrange(self, rules: Iterable[Rule]) -> Rules:
        """A rule loses the conditions that make no difference, and the others decide its state."""
        most = self.question.max_conditions
        short = (self._shortest(rule.conditions) for rule in rules if len(rule.conditions) <= most)
        lessons = {conditions: self.lesson(conditions) for conditions in short}
        return super().arrange(Rule(key, lesson.state) for key, lesson in lessons.items() if lesson.strength > 0)

    def strength(self, rule: Rule) -> float:
        return self.lesson(rule.conditions).strength

    def score(self, rules: Rules) -> float:
        return self.information(rules) * (1 - PRICE) ** sum(len(rule.conditions) for rule in rules)

    def information(self, rules: Rules) -> float:
        """On the search's own sample, and before the price of the conditions."""
        return float(np.vdot(self.counter.first_rules(rules)[1], self._log_lifts(rules)))

    def prospects(self, others: Rules) -> Prospects:
        firsts, price = self.counter.first_rules(others)[0], PRICE * abs(self.of(others))
        strengths = np.array([*map(self.strength, others), 0.0])
        reader = Reader(self._log_lifts(others), strengths, self.question.baseline.copy(), float(self.question.floor))

        def of_stem(stem: Conditions) -> tuple[np.ndarray, np.ndarray]:
            masses = self.counter.tally(stem, others, firsts)
            gains, states = np.full(masses.shape[2], -np.inf), np.zeros(masses.shape[2], np.int64)
            _gains(masses, masses.sum(axis=0), reader, gains, states)
            gains -= price * (len(stem) + 1)
            gains[-1] += price
            return gains, states

        return of_stem

    def tidy(self, rules: Rules) -> Rules:
        """Without the rules that do not earn their place."""
        while rules:
            rests = {rest: self.information(rest) for rest in (without(rules, rule) for rule in rules)}
            best = max(rests, key=rests.__getitem__)
            whole = self.information(rules)
            if whole - rests[best] > RENT * abs(whole):
                break
            rules = best
        return rules

    def _log_lifts(self, rules: Rules) -> np.ndarray:
        return np.array([*(self.lesson(rule.conditions).log_lifts for rule in rules), self.lesson(()).log_lifts])


def shortest(question: Question, conditions: Conditions) -> Conditions:
    """Without the conditions that make no difference to the target's probabilities."""
    whole = question.posterior(question.target, conditions)
    for rest in (without(conditions, condition) for condition in conditions):
        if (abs(question.posterior(question.target, rest) - whole) <= ROUNDING * whole).all():
            return shortest(question, rest)
    return conditions


def lesson(question: Question, conditions: Conditions) -> Lesson:
    posterior, baseline = question.posterior(question.target, conditions), question.baseline
    lifts = np.divide(posterior, baseline, out=np.ones_like(baseline), where=posterior > 0)
    log_lifts = np.log(lifts)
    terms = posterior * log_lifts
    return Lesson(log_lifts, float(terms.sum()) if lifts.max() > 1 + ROUNDING else 0.0, int(terms.argmax()))


def measure(question: Question, rules: Rules, rng: Generator) -> tuple[float, float]:
    """On fresh cases: the information in the rules, and the most that rules on the allowed variables can hold."""
    lessons = {rule: lesson(question, rule.conditions) for rule in rules}
    rules = tuple(sorted(rules, key=lambda rule: -round(lessons[rule].strength, DIGITS)))
    named = sorted({variable for rule in rules for variable, _ in rule.conditions})
    # Both figures rest on the same cases and the same P(target | blanket), so their ratio is steady.
    sample = informed_sample(question, list(dict.fromkeys(question.blanket + named)), N_FRESH_CASES, rng)
    masses = RuleCounter(sample.over(named), question.parts.sizes).first_rules(rules)[1]
    held = sum(float(masses[position] @ lessons[rule].log_lifts) for position, rule in enumerate(rules))
    return held, information(sample.mass, question.baseline)


@kernel
def _gains(masses: np.ndarray, totals: np.ndarray, reader: Reader, gains: np.ndarray, states: np.ndarray) -> None:
    """For each candidate of a tally: what it adds by taking its cases from the weaker rules, and its state."""
    n_states, n_candidates = totals.shape
    for candidate in range(n_candidates):
        support = 0.0
        for state in range(n_states):
            support += totals[state, candidate]
        strength = largest = 0.0
        for state in range(n_states):
            probability = totals[state, candidate] / support
            if probability > 0:
                term = probability * math.log(probability / reader.baseline[state])
                strength += term
                if term > largest:
                    largest, states[candidate] = term, state
        if largest > 0 and totals[states[candidate], candidate] >= reader.floor * support:
            gains[candidate] = 0.0
            for state in range(n_states):
                if totals[state, candidate] > 0:
                    log_lift = math.log(totals[state, candidate] / support / reader.baseline[state])
                    for rule in range(len(masses)):
                        if reader.strengths[rule] < strength:
                            change = log_lift - reader.log_lifts[rule, state]
                            gains[candidate] += masses[rule, state, candidate] * change
