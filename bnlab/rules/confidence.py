"""The fitness of the paper, its equations 3 to 5: short, probable rules, balanced among the target's states."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator, SeedSequence

from bnlab.rules.counting import RuleCounter
from bnlab.rules.fitness import N_CASES, Fitness, Gains
from bnlab.rules.rule import CACHE_SIZE, DIGITS, Conditions, Rule, RuleProblem, Rules
from bnlab.rules.sample import draw_sample

N_VARIABLES = 128  # that rules may name, the nearest to the target; this bounds the memory of the sample
RULE_CACHE_BYTES = 64_000_000


class Confidence(Fitness):
    def __init__(self, question: RuleProblem, max_rules: int, seed: SeedSequence, beta: float, gamma: float) -> None:
        super().__init__(question, max_rules, seed)
        self.beta = beta
        self.gamma = gamma
        size = 8 * int(question.parts.sizes.sum()) * len(question.node.states)  # of one estimate, at most
        self._estimates = lru_cache(min(RULE_CACHE_BYTES // size + 1, CACHE_SIZE))(self._estimate)
        self._strengths = lru_cache(CACHE_SIZE)(self.strength)

    def strength(self, rule: Rule) -> float:
        """Equation 5. A rule that is impossible, or outside the limits, has none."""
        is_admitted = self.question.admits(rule)
        return self.question.probability(rule) * self._generality(len(rule.conditions)) if is_admitted else 0.0

    def repair(self, rules: Iterable[Rule]) -> Rules:
        """Equation 4, corrected: a duplicate counts nothing."""
        admitted = filter(self._strengths, set(rules))
        return tuple(sorted(admitted, key=lambda rule: (-round(self._strengths(rule), DIGITS), rule)))

    def score(self, rules: Rules) -> float:
        """Equation 3."""
        counts, strengths = self._by_state(rules)
        return float(balance(counts) @ strengths)

    def finish(self, rules: Rules) -> Rules:
        """No rules if the score is 0, since the search has then had no reason to prefer any."""
        return rules if self.of(rules) > 0 else ()

    def draw_cases(self, rng: Generator) -> RuleCounter:
        # This fitness pays for a condition that says nothing, so variables with no link to the target take part too.
        variables = list(dict.fromkeys(self.nearby() + self.question.allowed))[:N_VARIABLES]
        return RuleCounter(self.question, draw_sample(self.question, variables, N_CASES, rng).over(variables))

    def gains(self, others: Rules) -> Gains:
        counts, strengths = self._by_state(others)
        balances = balance(counts + np.eye(len(counts)))  # a row for each state that the new rule might name
        shift = balances @ strengths - self.of(others)
        own = balances.diagonal()

        def of_stem(stem: Conditions) -> tuple[np.ndarray, np.ndarray]:
            estimates = self._estimates(stem)
            gains = np.where(estimates > 0, shift + own * estimates, -np.inf)
            for rule in others:  # a rule that is in the set already gains nothing
                if set(rule.conditions) >= set(stem) and len(rule.conditions) <= len(stem) + 1:
                    added = [self.counter.span[v].start + state for v, state, _ in set(rule.conditions) - set(stem)]
                    gains[added[0] if added else -1, rule.state] = -np.inf
            return gains.max(axis=1), gains.argmax(axis=1)

        return of_stem

    def _estimate(self, stem: Conditions) -> np.ndarray:
        """Equation 5 on the sample, for the stem with each further condition and each state; 0 outside the limits."""
        masses = self.counter.mass_by_choice(self.counter.cover(stem)[None])[0].T
        support = masses.sum(axis=1, keepdims=True)
        probabilities = masses / np.maximum(support, np.finfo(float).tiny)
        lengths = np.full((len(masses), 1), len(stem) + 1.0)
        lengths[-1] = max(len(stem), 1)
        is_admitted = (probabilities >= self.question.least_probability) & (support >= self.question.least_support)
        return np.where(is_admitted, probabilities * self._generality(lengths), 0)

    def _generality(self, n_conditions: Any) -> Any:
        return (n_conditions + self.beta) ** -self.gamma

    def _by_state(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        """For each state of the target, the number of its rules and the sum of their strengths."""
        states = np.array([rule.state for rule in rules], int)
        n_states = len(self.question.node.states)
        strengths = list(map(self._strengths, rules))
        return np.bincount(states, minlength=n_states), np.bincount(states, strengths, n_states)


def balance(counts: np.ndarray) -> np.ndarray:
    """sqrt((N − Nᵢ) / N) for each state, given its number of rules.

    >>> balance(np.array([3, 1])).round(3)
    array([0.5  , 0.866])
    """
    return np.sqrt(1 - counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1))
