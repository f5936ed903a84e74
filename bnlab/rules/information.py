"""The default fitness: what a reader of the rules learns about the target, in nats.

The rules are read strongest first, and the first that a case meets predicts it. The fitness is the expectation of
ln P(the case's state | that rule's conditions) − ln P(that state). The search estimates all this from one sample, since
inference for each rule that it tries would take minutes on a large CPT. The rules that it returns get exact figures.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from bnlab.compiling import kernel
from bnlab.data.information import information
from bnlab.inference.engine import TooLargeError
from bnlab.network.separation import with_ancestors
from bnlab.rules.counting import RuleCounter, first_met_mass
from bnlab.rules.fitness import N_CASES, Fitness, Gains
from bnlab.rules.rule import CACHE_SIZE, DIGITS, ROUNDING, Conditions, Rule, RuleProblem, Rules, variables_of, without
from bnlab.rules.sample import N_FRESH_CASES, Sample, draw_sample, sample_with_posteriors

N_INSIDE = 24  # variables of the blanket that rules may name: two for each of 12 rules. More rules get more.
N_OUTSIDE = 8  # other variables that they may name. One of those can only stand in for several in the blanket.
MAX_PAIRS = 200  # of variables, whose information together is measured
LEAST_OUTSIDE = 0.02  # what such a variable must tell, as a share of what the most informative variable tells
# What a condition costs, as a share of the fitness. The least keeps the search from fitting its own sample. On a fitted
# network a condition must also add one nat to the log-likelihood of the cases, as under AIC: less is detail that they
# cannot support. The most leaves a weak network some rules.
LEAST_COST = 0.0003
MOST_COST = 0.03
CONDITION_NATS = 1
SAMPLING_ERROR = 0.03  # two estimates of one probability seldom differ by more
LEAST_GAIN = 0.0012  # the share of the fitness that a rule must add: 0.1%, and a margin for the sample's error


class Prediction(NamedTuple):
    """What some conditions say about the target."""

    posterior: np.ndarray
    log_lifts: np.ndarray  # ln P(state | conditions) − ln P(state), for each state
    strength: float  # the KL divergence of P(target | conditions) from P(target)
    state: int  # the state with the largest term in that sum


def predict(posterior: np.ndarray, baseline: np.ndarray) -> Prediction:
    """Compare P(target | conditions) with P(target).

    >>> predict(np.array([0.7, 0.3]), np.array([0.9, 0.1])).state
    1
    """
    log_lifts = np.log(np.divide(posterior, baseline, out=np.ones_like(baseline), where=posterior > 0))
    terms = posterior * log_lifts
    strength = float(terms.sum()) if log_lifts.max() > ROUNDING else 0.0
    return Prediction(posterior, log_lifts, strength, int(terms.argmax()))


class Information(Fitness):
    def __init__(self, question: RuleProblem, max_rules: int, seed: SeedSequence) -> None:
        super().__init__(question, max_rules, seed)
        self._mass = lru_cache(CACHE_SIZE)(
            lambda conditions: self.counter.mass(self.counter.cover(conditions)[None])[0]
        )
        self._estimated = lru_cache(CACHE_SIZE)(self._estimate)
        self._repaired = lru_cache(CACHE_SIZE)(self._repair_rule)
        self._ancestors = cache(lambda variable: with_ancestors(question.parts.graph, [variable]))

    def draw_cases(self, rng: Generator) -> RuleCounter:
        """The variables are those that tell most. Those of the blanket come first."""
        question = self.question
        sample = draw_sample(question, self.nearby(), N_CASES, rng)
        told = _information_by_variable(question, sample)
        ranked = sorted(sample.variables, key=lambda variable: -told[variable])
        # The blanket needs no least figure, since a child's other parent tells nothing on its own.
        blanket = set(question.blanket)
        least = LEAST_OUTSIDE * max(told.values())
        inside = [variable for variable in ranked if variable in blanket][: max(N_INSIDE, 2 * self.max_rules)]
        outside = [variable for variable in ranked if variable not in blanket and told[variable] >= least]
        sample = sample.over(inside + outside[:N_OUTSIDE])
        if not question.holds_blanket(question.blanket):
            # What `among` hides is noise in the mass, and could drown the little that the other variables tell.
            with suppress(TooLargeError):
                sample = sample_with_posteriors(question, sample.variables, N_CASES, rng)
        return RuleCounter(question, sample, ranges=True)

    def repair(self, rules: Iterable[Rule]) -> Rules:
        """A rule loses the conditions that make no difference, and the others decide its state."""
        return _strongest_first(filter(None, (self._repaired(rule.conditions) for rule in rules)), self._estimated)

    def score(self, rules: Rules) -> float:
        if not rules:
            return 0.0
        n_conditions = sum(len(rule.conditions) for rule in rules)
        return self._information(rules, self._estimated) * (1 - self._condition_cost) ** n_conditions

    def gains(self, others: Rules) -> Gains:
        first_met = self.counter.first_met(others)
        cost = self._condition_cost * abs(self.of(others))
        predictions = [*(self._estimated(rule.conditions) for rule in others), self._estimated(())]
        log_lifts = np.array([prediction.log_lifts for prediction in predictions])
        strengths = np.array([prediction.strength for prediction in predictions])
        limits = self.question.least_probability, self.question.least_support

        def of_stem(stem: Conditions) -> tuple[np.ndarray, np.ndarray]:
            masses = self.counter.mass_by_choice(first_met & self.counter.cover(stem))
            gains = np.full(masses.shape[2], -np.inf)
            states = np.zeros(masses.shape[2], np.int64)
            _find_gains(masses, masses.sum(axis=0), log_lifts, strengths, self._mass(()), limits, gains, states)
            gains -= cost * (len(stem) + 1)
            gains[-1] += cost
            return gains, states

        return of_stem

    def finish(self, rules: Rules) -> Rules:
        """The rules repaired again by exact inference, without those that too few cases reach or that add nothing."""
        question = self.question
        exact = cache(partial(predict_exactly, self.question))
        repaired = filter(None, (self._shortest_rule(rule.conditions, exact) for rule in rules))
        rules = _strongest_first(filter(question.admits, repaired), exact)
        while rules := self._within_limits(rules):
            rests = {rest: self._information(rest, exact) for rest in (without(rules, rule) for rule in rules)}
            best = max(rests, key=rests.__getitem__)
            whole = self._information(rules, exact)
            if whole - rests[best] > LEAST_GAIN * abs(whole):
                break
            rules = best
        return rules

    def _within_limits(self, rules: Rules) -> Rules:
        """The rules without those whose row of the table would break a limit. Each that goes changes the later rows."""
        while rules:
            masses = first_met_mass(self.question, rules)[0][:-1]
            is_kept = self._keep_limits(rules, masses) & (masses.sum(axis=1) > 0)
            if is_kept.all():
                break
            rules = without(rules, rules[is_kept.argmin()])
        return rules

    def _keep_limits(self, rules: Rules, masses: np.ndarray) -> np.ndarray:
        """For each rule, whether the cases that reach it are enough, and have its state often enough."""
        reached = masses.sum(axis=1)
        hits = masses[range(len(rules)), [rule.state for rule in rules]]
        return (reached >= self.question.least_support) & (hits >= self.question.least_probability * reached)

    @cached_property
    def _condition_cost(self) -> float:
        nats = information(self.counter.sample.mass) * (self.question.network.n_cases or math.inf)
        return float(np.clip(CONDITION_NATS / nats, LEAST_COST, MOST_COST)) if nats > 0 else LEAST_COST

    def _information(self, rules: Rules, prediction: Callable[[Conditions], Prediction]) -> float:
        """On the search's own sample. A rule whose row of the table would break a limit adds nothing."""
        if not rules:
            return 0.0
        masses = self.counter.mass(self.counter.first_met(rules)[:-1])
        masses[~self._keep_limits(rules, masses)] = 0
        return float(np.vdot(masses, [prediction(rule.conditions).log_lifts for rule in rules]))

    def _estimate(self, conditions: Conditions) -> Prediction:
        mass = self._mass(conditions)
        return predict(mass / (mass.sum() or 1), self._mass(()) / self._mass(()).sum())

    def _repair_rule(self, conditions: Conditions) -> Rule | None:
        question = self.question
        rule = self._shortest_rule(conditions, self._estimated) if len(conditions) <= question.max_conditions else None
        if rule is None or self._mass(rule.conditions).sum() < question.least_support:
            return None
        # The best rules often lie right at min_probability, where an estimate would let in the wrong ones.
        return rule if not question.min_probability or question.admits(rule) else None

    def _shortest_rule(self, conditions: Conditions, prediction: Callable[[Conditions], Prediction]) -> Rule | None:
        """The rule on these conditions, without any that makes no difference. None if they say nothing."""
        whole = prediction(conditions)
        if whole.strength <= 0:
            return None
        for condition in conditions:
            rest = without(conditions, condition)
            if abs(self._estimated(rest).posterior - self._estimated(conditions).posterior).max() < SAMPLING_ERROR:
                is_same = (abs(prediction(rest).posterior - whole.posterior) <= ROUNDING * whole.posterior).all()
                if is_same or self._is_unrelated(condition.variable, rest):
                    return self._shortest_rule(rest, prediction)
        return Rule(conditions, whole.state)

    def _is_unrelated(self, variable: int, given: Conditions) -> bool:
        """Whether the variable shares no ancestor with the target or the other conditions, and so is independent.

        Such as a child's other parent, where the rule does not name the child. A sample cannot show that exactly.
        """
        others = [self.question.target, *(condition.variable for condition in given)]
        return all(self._ancestors(variable).isdisjoint(self._ancestors(other)) for other in others)


def _information_by_variable(question: RuleProblem, sample: Sample) -> dict[int, float]:
    """What each variable tells about the target: alone, or as half of a pair, if that is more.

    Two variables can tell more together than apart where they share a CPT with the target, as its two parents do.
    """
    parts = question.parts
    target = question.target
    told = {variable: information(sample.mass_by(variable), question.baseline) for variable in sample.variables}
    pairs: set[tuple[int, int]] = set()
    for child in (target, *parts.children(target)):
        family = [member for member in (child, *parts.parents[child]) if member in told]
        pairs.update(combinations(sorted(family), 2))
    for pair in sorted(pairs, key=lambda pair: (-max(told[pair[0]], told[pair[1]]), pair))[:MAX_PAIRS]:
        half = information(sample.mass_by(*pair), question.baseline) / 2
        told.update({variable: max(told[variable], half) for variable in pair})
    return told


def predict_exactly(question: RuleProblem, conditions: Conditions) -> Prediction:
    return predict(question.given(conditions).posterior, question.baseline)


def measure(question: RuleProblem, rules: Rules, rng: Generator) -> tuple[float, float]:
    """On fresh cases: the information in the rules, and the most that rules on the allowed variables can hold.

    The second is NaN where it needs more inference than a dense network allows.
    """
    exact = cache(partial(predict_exactly, question))
    named = variables_of(rules)
    rules = _strongest_first(rules, exact)
    try:
        # Both figures rest on the same cases and the same P(target | blanket), so their ratio is steady.
        sample = sample_with_posteriors(question, list(dict.fromkeys(question.blanket + named)), N_FRESH_CASES, rng)
        bound = information(sample.mass, question.baseline)
    except TooLargeError:
        sample = draw_sample(question, named, N_FRESH_CASES, rng)
        bound = math.nan
    counter = RuleCounter(question, sample.over(named))
    held = np.vdot(counter.mass(counter.first_met(rules)[:-1]), [exact(rule.conditions).log_lifts for rule in rules])
    return float(held), bound


def _strongest_first(rules: Iterable[Rule], prediction: Callable[[Conditions], Prediction]) -> Rules:
    return tuple(sorted(set(rules), key=lambda rule: (-round(prediction(rule.conditions).strength, DIGITS), rule)))


@kernel
def _find_gains(
    masses: np.ndarray,  # [rule that the cases meet first, state, candidate]
    totals: np.ndarray,  # [state, candidate]
    log_lifts: np.ndarray,  # [rule, state]
    strengths: np.ndarray,  # [rule]
    baseline: np.ndarray,
    limits: tuple[float, float],  # the least probability and the least support
    gains: np.ndarray,
    states: np.ndarray,
) -> None:
    """For each candidate rule, its state, and the information that it adds by taking cases from the weaker rules."""
    n_states, n_candidates = totals.shape
    for candidate in range(n_candidates):
        support = strength = largest = gain = taken = 0.0
        for state in range(n_states):
            support += totals[state, candidate]
        if support <= 0:
            continue
        for state in range(n_states):
            probability = totals[state, candidate] / support
            if probability > 0:
                term = probability * math.log(probability / baseline[state])
                strength += term
                if term > largest:
                    largest = term
                    states[candidate] = state
        for state in range(n_states):
            if totals[state, candidate] > 0:
                log_lift = math.log(totals[state, candidate] / support / baseline[state])
                for rule in range(len(masses)):
                    if strengths[rule] < strength:
                        taken += masses[rule, state, candidate]
                        gain += masses[rule, state, candidate] * (log_lift - log_lifts[rule, state])
        if largest > 0 and totals[states[candidate], candidate] >= limits[0] * support and taken >= limits[1]:
            gains[candidate] = gain
