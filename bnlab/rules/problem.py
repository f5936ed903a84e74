"""The GA over sets of rules: algorithm 1 of the paper.

A genome has a row for each rule and a column for each variable of the network. A cell holds the position of a state,
or −1 for "any". The target's column holds the state that the rule concludes.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bnlab.data.variable import MISSING
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm, fittest
from bnlab.evolution.operators import random_index, set_crossover
from bnlab.evolution.parallel import limits, map_in_time
from bnlab.network.model import parts_of
from bnlab.rules.drawing import RuleDrawer, normal_count
from bnlab.rules.fitness import Fitness
from bnlab.rules.local_search import LocalSearch
from bnlab.rules.rule import Rule, Rules


class Solution(NamedTuple):
    rules: Rules
    searched: bool = False  # whether these rules have come out of local search
    settled: bool = False  # and it found nothing better


class RuleProblem(GeneticAlgorithm):
    defaults: Mapping[str, Any] = {"population": 20, "patience": 10}

    def __init__(self, fitness: Fitness, uniform: bool, alpha: float, local_rounds: int) -> None:
        self.fitness, self.question, self.alpha = fitness, fitness.question, alpha
        self.drawer = RuleDrawer(fitness, uniform)
        self.local_search = LocalSearch(fitness, self.drawer, local_rounds if self.question.blanket else 0)
        self.cross, self.mutate = set_crossover, self.insert_or_delete

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        return [self._draw(1 + random_index(rng, self.fitness.max_rules), rng) for _ in range(count)]

    def insert_or_delete(self, genome: Genome, rng: Generator) -> Genome:
        """The paper's mutation. In a full set, new rules push out old ones."""
        count, shuffled = normal_count(rng), genome[rng.permutation(len(genome))]
        if rng.random() < 0.5:
            return shuffled[count:]
        return np.concatenate((self._draw(count, rng), shuffled))[: self.fitness.max_rules]

    def fault(self, genome: np.ndarray) -> str | None:
        network = self.question.network
        if genome.shape[1] != len(parts_of(network).nodes):
            return f"it needs a column for each of the network's {len(parts_of(network).nodes)} variables"
        if ((genome < MISSING) | (genome >= parts_of(network).sizes)).any():
            return f"it holds a number that is neither the position of a state nor {MISSING}, for any state"
        if (genome[:, self.question.target] == MISSING).any():
            return f"it has a rule with no state in the target's column, number {self.question.target}"
        return None

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        """The repair drops the rules that are impossible, repeated, outside the limits or past `max_rules`."""

        def repaired(genome: Genome) -> Individual:
            return self._individual(Solution(self.fitness.arrange(self._decode(genome[: self.fitness.max_rules]))))

        with limits(n_jobs=1):  # this work holds Python's lock
            return map_in_time(repaired, genomes)

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        """Add the children, and apply local search to the best α per cent of those that it has not yet settled.

        It also gets a regrown copy of the best set, and at first a set that is grown greedily from nothing.
        """
        settled = {one.solution.rules: one for one in population if one.solution.settled}
        everyone = population + [settled.get(one.solution.rules, one) for one in self.evaluate(children, rng)]
        if not (self.alpha and self.local_search.rounds):
            return everyone
        has_begun = any(one.solution.searched for one in population)
        regrown = self.local_search.regrow(population[0].solution.rules if has_begun else (), rng)
        everyone.append(settled.get(regrown) or self._improve(regrown, rng))
        unsettled = [one for one in everyone[:-1] if not one.solution.settled]
        chosen = fittest(unsettled, math.ceil(self.alpha / 100 * len(population))) if unsettled else []
        improved = {one.solution.rules: self._improve(one.solution.rules, rng) for one in chosen}
        return [improved.get(one.solution.rules, one) for one in everyone]

    def diversity(self, population: list[Individual]) -> float:
        """The share of their rules that an individual and the best do not have in common, on average."""
        best, *others = (set(one.solution.rules) for one in population)
        return sum(len(best ^ other) / max(len(best | other), 1) for other in others) / max(len(others), 1)

    def _improve(self, rules: Rules, rng: Generator) -> Individual:
        better = self.local_search.improve(rules, rng)
        return self._individual(Solution(better, searched=True, settled=better == rules))

    def _individual(self, solution: Solution) -> Individual:
        return Individual(self._encode(solution.rules), self.fitness.of(solution.rules), solution)

    def _draw(self, count: int, rng: Generator) -> Genome:
        return self._encode([self.drawer.rule(rng) for _ in range(count if self.question.blanket else 0)])

    def _encode(self, rules: Iterable[Rule]) -> Genome:
        rows = [dict(rule.conditions) | {self.question.target: rule.state} for rule in rules]
        genome = np.full((len(rows), len(self.question.parts.nodes)), MISSING, np.int16)
        for row, genes in enumerate(rows):
            for variable, state in genes.items():
                genome[row, variable] = state
        return genome

    def _decode(self, genome: Genome) -> list[Rule]:
        """The rules, without any conditions on variables that the search leaves out."""
        variables = sorted(self.fitness.counter.sample.variables)
        rows, states = genome[:, variables].tolist(), genome[:, self.question.target].tolist()
        return [
            Rule(tuple([gene for gene in zip(variables, row, strict=True) if gene[1] != MISSING]), state)
            for row, state in zip(rows, states, strict=True)
        ]
