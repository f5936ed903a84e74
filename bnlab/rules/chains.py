"""Chains: directed paths to the target, with a state on each node. Section IV-B of the paper, and their causes."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from bnlab.rules.rule import DIGITS, ROUNDING, Condition, Conditions, Question, Rule, without

MIN_ODDS_RATIO = 1.05  # by which a cause must raise the odds of its effect, and those of the chain's end
MAX_CAUSES = 16  # steps upstream in one graph
MAX_VARIABLES = 16  # at which the graph takes no more causes

Chain: TypeAlias = tuple[Condition, ...]  # in the order of the path, so the target is last


class Tracer:
    """Finds the chains that lead to a question's target."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.parents = question.parts.parents
        self.ways: dict[int, tuple[int, ...]] = {question.target: (question.target,)}  # shortest paths to the target
        self.children: dict[int, list[int]] = {}  # of each ancestor, those that lie on a path to the target
        queue = deque([question.target])
        while queue:
            child = queue.popleft()
            for parent in self.parents[child]:
                self.children.setdefault(parent, []).append(child)
                if parent not in self.ways:
                    self.ways[parent] = (parent, *self.ways[child])
                    queue.append(parent)

    def of_rule(self, rule: Rule) -> list[Chain]:
        """Algorithm 3: from each condition, a chain through each of its children on the way to the target."""
        given = dict(rule.conditions) | {self.question.target: rule.state}
        paths = [(v, *self.ways[child]) for v, _ in rule.conditions for child in self.children.get(v, ())]
        return [self._with_states(path, given) for path in paths]

    def upstream(self, chains: list[Chain]) -> list[Chain]:
        """The chains, traced back through the states that make their first more likely; the strongest steps first."""
        variables = {variable for chain in chains for variable, _ in chain}
        heap = [step for chain in chains for step in self._steps_back(chain)]
        heapq.heapify(heap)
        found: list[Chain] = []
        while heap and len(found) < MAX_CAUSES:
            _, chain = heapq.heappop(heap)
            if chain not in chains + found and (chain[0][0] in variables or len(variables) < MAX_VARIABLES):
                found.append(chain)
                variables.add(chain[0][0])
                for step in self._steps_back(chain):
                    heapq.heappush(heap, step)
        continued = {chain[1:] for chain in found}
        return [chain for chain in found if chain not in continued]

    def probability(self, chain: Chain) -> float:
        """Of the target's state, given the rest of the chain."""
        return self.question.probability(Rule(_sorted(chain[:-1]), chain[-1][1]))

    def support(self, chain: Chain) -> float:
        return self.question.support(chain[:-1])

    def lift(self, chain: Chain) -> float:
        return self.probability(chain) / float(self.question.baseline[chain[-1][1]])

    def raises(self, chain: Chain) -> bool:
        """Whether the chain makes its end more likely. An impossible chain does not."""
        return _likelier(self.probability(chain), self.question.baseline[chain[-1][1]])

    def strength(self, chain: Chain) -> float:
        """The chain's term in the information about the target: common chains count, and so do telling ones."""
        return float(f"{self.support(chain) * self.probability(chain) * math.log(self.lift(chain)):.9g}")

    def _with_states(self, path: tuple[int, ...], given: dict[int, int]) -> Chain:
        """The path with the given states, and on each other node the most probable one given all the rest."""
        states = {variable: given[variable] for variable in path if variable in given}
        before = None
        while states != before:  # each change makes the chain more probable, so this ends
            before = dict(states)
            for variable in (variable for variable in path if variable not in given):
                rest = without(_sorted(tuple(states.items())), (variable, states.get(variable)))
                posterior = self.question.posterior(variable, rest)
                if variable not in states or posterior.max() > posterior[states[variable]] + ROUNDING:
                    states[variable] = int(posterior.round(DIGITS).argmax())
        return tuple((variable, states[variable]) for variable in path)

    def _steps_back(self, chain: Chain) -> Iterator[tuple[float, Chain]]:
        """The chain with a cause in front: for each parent of its first node, the state that most accounts for it.

        Each comes after its rank, which is by what the cause alone says of the chain's end. That fades with distance.
        """
        for parent in self.parents[chain[0][0]]:
            before, after = self.question.posterior(parent, ()), self.question.posterior(parent, chain[:1])
            terms = after * np.log(np.divide(after, before, out=np.ones_like(after), where=after > 0))
            cause = parent, int(terms.round(DIGITS).argmax())
            if self._favours(cause, chain[0]) and self._favours(cause, chain[-1]) and self.raises((cause, *chain)):
                yield -self.strength((cause, chain[-1])), (cause, *chain)

    def _favours(self, cause: Condition, effect: Condition) -> bool:
        usual, caused = (self.question.posterior(effect[0], given)[effect[1]] for given in ((), (cause,)))
        return _likelier(caused, usual)


def _likelier(probability: float, usual: float) -> bool:
    return bool(probability * (1 - usual) > MIN_ODDS_RATIO * usual * (1 - probability) + ROUNDING * usual)


def _sorted(conditions: Conditions) -> Conditions:
    return tuple(sorted(conditions))
