"""A rule, its exact figures, and the limits within which rules are sought."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.variable import MISSING
from bnlab.errors import InputError, check_integer, check_number
from bnlab.network.inference import TooLargeError, find_posteriors
from bnlab.network.model import as_network, parts_of
from bnlab.rules.relevance import connected

ROUNDING = 1e-9  # probabilities that differ by less are equal
DIGITS = 12  # that count when figures are ranked, so that ties fall the same way on every machine
REMEMBERED = 4096  # entries in each cache

Condition: TypeAlias = tuple[int, int]  # a variable and its state, both by position
Conditions: TypeAlias = tuple[Condition, ...]  # sorted, and at most one for each variable


class Rule(NamedTuple):
    """IF all the conditions hold THEN the target is in this state."""

    conditions: Conditions
    state: int


Rules: TypeAlias = tuple[Rule, ...]


class Question:
    """What is asked of a network: which rules tell of this target, within these limits?"""

    def __init__(
        self,
        network: Any,
        target: Hashable,
        among: Iterable[Hashable] | None,
        max_conditions: int | None,
        min_probability: float,
    ) -> None:
        self.network = as_network(network)
        self.parts = parts_of(self.network)
        self.target = self.parts.index(target)
        self.node = self.parts.nodes[self.target]
        self.allowed = self._read_among(among)
        self.blanket = connected(self.network, self.target, self.allowed, blocking=True)  # among the allowed
        self.max_conditions = len(self.allowed)
        if max_conditions is not None:
            self.max_conditions = min(check_integer("max_conditions", max_conditions, 1), len(self.allowed))
        self.min_probability = check_number("min_probability", min_probability, 0, 1)
        self.floor = max(self.min_probability - ROUNDING, 0)  # so that the bound itself is in, whatever the rounding
        self.posterior = lru_cache(REMEMBERED)(self._posterior)

    @property
    def baseline(self) -> np.ndarray:
        """P(target), before any condition."""
        return self.posterior(self.target, ())

    def probability(self, rule: Rule) -> float:
        """P(state | conditions); 0 if the conditions are impossible."""
        return float(self.posterior(self.target, rule.conditions)[rule.state])

    def support(self, conditions: Conditions) -> float:
        """P(conditions)."""
        return float(np.exp(self.network.posteriors(self._evidence(conditions), self.target)[1][0]))

    def admits(self, rule: Rule) -> bool:
        """Whether the rule is possible, and within the limits."""
        probability = self.probability(rule) if 0 < len(rule.conditions) <= self.max_conditions else 0
        return probability > 0 and probability >= self.floor

    def screens(self, variables: Iterable[int]) -> bool:
        """Whether these variables hold the target's whole Markov blanket, so that no other can tell more."""
        return set(self.parts.blanket(self.target)) <= set(variables)

    def named(self, conditions: Iterable[Condition]) -> list[tuple[Hashable, Any]]:
        """The conditions as the user knows them."""
        nodes = self.parts.nodes
        return [(nodes[variable].name, nodes[variable].states[state]) for variable, state in conditions]

    def phrase(self, conditions: Iterable[Condition], joint: str = " AND ") -> str:
        """The conditions in words."""
        return joint.join(self.parts.nodes[variable].condition(state) for variable, state in conditions)

    def table(
        self, conditions: Iterable[dict[Hashable, Any]], states: Any, probability: Any, support: Any
    ) -> pd.DataFrame:
        """The table of rules that users see, from its columns."""
        states, probability = np.asarray(states, int), np.asarray(probability, float)
        columns = {
            "conditions": np.fromiter(conditions, object, len(states)),
            "state": self.node.index.take(states),
            "probability": probability,
            "support": np.asarray(support, float),
            "lift": probability / self.baseline[states],
        }
        return pd.DataFrame(columns)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves out the cache."""
        among = [self.parts.nodes[variable].name for variable in self.allowed] or None
        return Question, (self.network, self.node.name, among, self.max_conditions or None, self.min_probability)

    def _posterior(self, variable: int, conditions: Conditions) -> np.ndarray:
        """P(variable | conditions), exactly; zeros if the conditions are impossible."""
        net = self.parts.arrays
        try:  # only a table with a zero can make them impossible, so no other counts beside what the variable needs
            return find_posteriors(net, self._evidence(conditions), variable, net.has_zero)[0][0]
        except TooLargeError:
            raise InputError(
                f"The network around {self.node.name!r} is too dense for the exact probabilities that rules need. "
                "Learn it with a lower max_parents, or from fewer columns."
            ) from None

    def _evidence(self, conditions: Conditions) -> np.ndarray:
        codes = np.full((len(self.parts.nodes), 1), MISSING, np.int16)
        for variable, state in conditions:
            codes[variable, 0] = state
        return codes

    def _read_among(self, among: Iterable[Hashable] | None) -> list[int]:
        if among is None:
            return [variable for variable in range(len(self.parts.nodes)) if variable != self.target]
        if isinstance(among, str) or not isinstance(among, Iterable):
            raise InputError(f"among must be a list of variables, such as [{among!r}], not {among!r}.")
        allowed = sorted({self.parts.index(name) for name in among} - {self.target})
        if not allowed:
            raise InputError(f"among must name at least one variable other than the target, {self.node.name!r}.")
        return allowed


def without(items: tuple[Any, ...], unwanted: Any) -> tuple[Any, ...]:
    """The rules but one, or the conditions but one."""
    return tuple([item for item in items if item != unwanted])


def with_condition(conditions: Conditions, condition: Condition) -> Conditions:
    """The conditions with one more, which replaces any other on its variable.

    >>> with_condition(((0, 1), (4, 0)), (2, 1)), with_condition(((0, 1), (4, 0)), (4, 1))
    (((0, 1), (2, 1), (4, 0)), ((0, 1), (4, 1)))
    """
    return tuple(sorted(dict((*conditions, condition)).items()))
