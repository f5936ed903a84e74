"""The fitness of the paper, its equations 3 to 5: short, probable rules, balanced among the target's states."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator, SeedSequence

from bnlab.rules.fitness import N_CASES, Fitness, Prospects
from bnlab.rules.rule import REMEMBERED, Conditions, Question, Rule, Rules
from bnlab.rules.sample import Sample, draw_sample

N_VARIABLES = 128  # that rules may name: the nearest to the target
CACHE_BYTES = 64_000_000


class Confidence(Fitness):
    def __init__(self, question: Question, max_rules: int, seed: SeedSequence, beta: float, gamma: float) -> None:
        super().__init__(question, max_rules, seed)
        self.beta, self.gamma = beta, gamma
        size = 8 * int(question.parts.sizes.sum()) * len(question.node.states)  # of one estimate, at most
        self._estimates = lru_cache(min(CACHE_BYTES // size + 1, REMEMBERED))(self._estimate)
        self._strengths = lru_cache(REMEMBERED)(self.strength)

    def sample(self, rng: Generator) -> Sample:
        # This fitness pays for a condition that says nothing, so variables with no link to the target take part too.
        variables = list(dict.fromkeys(self.nearby() + self.question.allowed))[:N_VARIABLES]
        return draw_sample(self.question, variables, N_CASES, rng).over(variables)

    def strength(self, rule: Rule) -> float:
        """Equation 5."""
        return self.question.probability(rule) * self._generality(len(rule.conditions))

    def score(self, rules: Rules) -> float:
        """Equation 3. `arrange` has removed the duplicates, which is the job of equation 4."""
        counts, strengths = self._by_state(rules)
        return float(balance(counts) @ strengths)

    def prospects(self, others: Rules) -> Prospects:
        counts, strengths = self._by_state(others)
        balances = balance(counts + np.eye(len(counts)))  # a row for each state that the new rule might name
        shift, own = balances @ strengths - self.of(others), balances.diagonal()

        def of_stem(stem: Conditions) -> tuple[np.ndarray, np.ndarray]:
            estimates = self._estimates(stem)
            gains = np.where(estimates > 0, shift + own * estimates, -np.inf)
            for rule in others:  # the best state may be taken while the next is not
                if set(rule.conditions) >= set(stem) and len(rule.conditions) <= len(stem) + 1:
                    gains[self.counter.number(set(rule.conditions) - set(stem)), rule.state] = -np.inf
            return gains.max(axis=1), gains.argmax(axis=1)

        return of_stem

    def tidy(self, rules: Rules) -> Rules:
        """Among sets that all score 0 the search has had no reason to choose."""
        return rules if self.of(rules) > 0 else ()

    def _estimate(self, stem: Conditions) -> np.ndarray:
        """The strength on the sample of the stem with each further condition and each state; 0 outside the limits."""
        masses = self.counter.tally(stem, (), np.zeros(len(self.counter.sample.mass), np.uint16))[0].T
        probabilities = masses / np.maximum(masses.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        lengths = np.full((len(masses), 1), len(stem) + 1.0)
        lengths[-1] = max(len(stem), 1)
        return probabilities * (probabilities >= self.question.floor) * self._generality(lengths)

    def _generality(self, n_conditions: Any) -> Any:
        return (n_conditions + self.beta) ** -self.gamma

    def _by_state(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        """For each state of the target, the number of its rules and the sum of their strengths."""
        states, n_states = np.array([rule.state for rule in rules], int), len(self.question.baseline)
        strengths = list(map(self._strengths, rules))
        return np.bincount(states, minlength=n_states), np.bincount(states, strengths, n_states)


def balance(counts: np.ndarray) -> np.ndarray:
    """sqrt((N − Nᵢ) / N) for each state, given its number of rules.

    >>> balance(np.array([3, 1])).round(3)
    array([0.5  , 0.866])
    """
    return np.sqrt(1 - counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1))
