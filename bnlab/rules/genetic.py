"""The GA over sets of rules: algorithms 1 and 2 of arXiv 1412.4465, as printed.

`evolution/genetic.py` runs the loop of algorithm 1. This page gives it each step:

    initial population        first_genomes, random_rule
    a. tournament selection   the loop's own
    b. crossover              set_crossover
    c. mutation               insert_or_delete
    d. fitness                evaluate, with equations 3 to 5 in confidence.py
    e. add the children       extend
    f. local search           extend, and local_search, which is algorithm 2
    g. keep the best          the loop's own

A genome (figures 2 and 3) has a row for each rule and a column for each variable of the network. A gene holds the
position of a state, or −1 for "any". The gene in the target's column is the state that the rule concludes.
"""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.genetic import GeneticAlgorithm, fittest
from bnlab.evolution.operators import random_index, set_crossover
from bnlab.evolution.parallel import limits, map_in_time, out_of_time
from bnlab.rules.fitness import Fitness
from bnlab.rules.rule import Condition, Rule, Rules, with_condition, without

ANY = -1


class RuleGA(GeneticAlgorithm):
    """An individual's `solution` is its rules."""

    defaults: Mapping[str, Any] = {
        "population": 20,
        "offspring": 2,
        "generations": 200,
        "patience": None,
        "crossover_rate": 1,
        "mutation_rate": 1,
    }

    def __init__(self, fitness: Fitness, uniform: bool, alpha: float, local_rounds: int) -> None:
        self.fitness = fitness
        self.question = fitness.question
        self.uniform = uniform
        self.alpha = alpha
        self.local_rounds = local_rounds if self.question.blanket else 0  # a target with no edges has no rules
        self.cross = set_crossover
        self.mutate = self.insert_or_delete

    # Algorithm 1

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        return [self._random_genome(1 + random_index(rng, self.fitness.max_rules), rng) for _ in range(count)]

    def random_rule(self, rng: Generator) -> Rule:
        """A rule whose states are drawn uniformly, or are those of one case that is drawn from the network."""
        sample = self.fitness.counter.sample
        if self.uniform:
            states = [self._any_state(variable, rng) for variable in sample.variables]
            state = self._any_state(self.question.target, rng)
        else:
            cell = int(self._running_mass[:-1].searchsorted(rng.random() * self._running_mass[-1], "right"))
            case, state = divmod(cell, sample.mass.shape[1])
            states = sample.codes[:, case].tolist()
        return Rule(tuple(sorted(self.random_conditions(dict(zip(sample.variables, states, strict=True)), rng))), state)

    def random_conditions(self, case: dict[int, int], rng: Generator) -> list[Condition]:
        """Some of a case's states. In equation 2, "any" is one more value of each gene."""
        sizes = self.question.parts.sizes
        return [Condition(v, state, state) for v, state in case.items() if random_index(rng, sizes[v] + 1) > 0]

    def insert_or_delete(self, genome: Genome, rng: Generator) -> Genome:
        """Insert or delete about |N(0, 1)| rules. In a full set, new rules push out old ones."""
        count = _normal_count(rng)
        shuffled = genome[rng.permutation(len(genome))]
        if rng.random() < 0.5:
            return shuffled[count:]
        return np.concatenate((self._random_genome(count, rng), shuffled))[: self.fitness.max_rules]

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        """The repair drops the rules that are impossible, repeated, outside the limits or past `max_rules`."""

        def repaired(genome: Genome) -> Individual:
            return self.individual(self.fitness.repair(self._decode(genome[: self.fitness.max_rules])))

        with limits(n_jobs=1):  # this work holds Python's lock
            return map_in_time(repaired, genomes)

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        """Add the children, and apply local search to the best α per cent."""
        everyone = population + self.evaluate(children, rng)
        best = fittest(everyone, math.ceil(self.alpha / 100 * len(population)))
        improved = {id(one): self.individual(self.local_search(one.solution, rng)) for one in best}
        return [improved.get(id(one), one) for one in everyone]

    # Algorithm 2

    def local_search(self, parent: Rules, rng: Generator) -> Rules:
        """Make a child by local crossover and mutation, and let it replace its parent if it is fitter. Repeat."""
        for _ in range(self.local_rounds):
            if parent and not out_of_time():
                child = self.local_mutation(self.local_crossover(parent, rng), rng)
                parent = max(parent, self.fitness.repair(child), key=self.fitness.of)
        return parent

    def local_crossover(self, rules: Rules, rng: Generator) -> list[Rule]:
        """The set with a random pair of its rules crossed at one point."""
        child = list(rules)
        (a, b) = (random_index(rng, len(rules)) for _ in range(2))
        cut = random_index(rng, len(self.question.parts.nodes))
        child[a], child[b] = cross_rules(rules[a], rules[b], cut, self.question.target)
        return child

    def local_mutation(self, rules: list[Rule], rng: Generator) -> list[Rule]:
        """The set with a few random genes of random rules set to random values."""
        child = list(rules)
        counter = self.fitness.counter
        for _ in range(_normal_count(rng)):
            number = random_index(rng, len(child))
            gene = random_index(rng, len(counter.sample.variables) + 1)
            conditions, state = child[number]
            if gene == len(counter.sample.variables):
                state = self._any_state(self.question.target, rng)
            else:
                variable = counter.sample.variables[gene]
                choices = counter.choices[counter.span[variable]]
                value = random_index(rng, len(choices) + 1)
                conditions = with_condition(conditions, choices[value - 1])
                if value == 0:  # "any"
                    conditions = without(conditions, choices[-1])
            child[number] = Rule(conditions, state)
        return child

    # Genomes. A range from state `first` to `last`, which the paper does not have, is first + (last − first) × states.

    def individual(self, rules: Rules) -> Individual:
        return Individual(self._encode(rules), self.fitness.of(rules), rules)

    def diversity(self, population: list[Individual]) -> float:
        """The share of their rules that an individual and the best do not have in common, on average."""
        best, *others = (set(one.solution) for one in population)
        return sum(len(best ^ other) / max(len(best | other), 1) for other in others) / max(len(others), 1)

    def fault(self, genome: np.ndarray) -> str | None:
        parts = self.question.parts
        target = self.question.target
        if genome.shape[1] != len(parts.nodes):
            return f"it needs a column for each of the network's {len(parts.nodes)} variables"
        if (genome[:, target] == ANY).any():
            return f"it has a rule with no state in the target's column, number {target}"
        has_ranges = [node.ordered and position != target for position, node in enumerate(parts.nodes)]
        widths, firsts = np.divmod(np.maximum(genome, 0), parts.sizes)
        if ((genome < ANY) | (firsts + widths >= parts.sizes) | ((widths > 0) > has_ranges)).any():
            return f"it holds a number that is neither the position of a state, nor a range, nor {ANY} for any state"
        return None

    def _encode(self, rules: Iterable[Rule]) -> Genome:
        rules = list(rules)
        sizes = self.question.parts.sizes
        genome = np.full((len(rules), len(sizes)), ANY, np.int32)
        for row, rule in enumerate(rules):
            genome[row, self.question.target] = rule.state
            for variable, first, last in rule.conditions:
                genome[row, variable] = first + (last - first) * sizes[variable]
        return genome

    def _decode(self, genome: Genome) -> list[Rule]:
        """The rules, without any conditions on variables that the search leaves out."""
        if not self.question.blanket:
            return []
        variables = sorted(self.fitness.counter.sample.variables)
        rows = genome[:, variables].tolist()
        states = genome[:, self.question.target].tolist()
        return [
            Rule(tuple([self._condition(*pair) for pair in zip(variables, row, strict=True) if pair[1] != ANY]), state)
            for row, state in zip(rows, states, strict=True)
        ]

    def _condition(self, variable: int, gene: int) -> Condition:
        width, first = divmod(gene, len(self.question.parts.nodes[variable].states))
        return Condition(variable, first, first + width if self.fitness.counter.ranges else first)

    def _random_genome(self, n_rules: int, rng: Generator) -> Genome:
        return self._encode(self.random_rule(rng) for _ in range(n_rules if self.question.blanket else 0))

    def _any_state(self, variable: int, rng: Generator) -> int:
        return random_index(rng, self.question.parts.sizes[variable])

    @cached_property
    def _running_mass(self) -> np.ndarray:
        return self.fitness.counter.sample.mass.cumsum()


def cross_rules(a: Rule, b: Rule, cut: int, target: int) -> tuple[Rule, Rule]:
    """One-point crossover: the rules swap their genes for the variables from `cut` on, the target among them.

    >>> a, b = Rule((Condition(0, 1, 1), Condition(2, 1, 1)), 0), Rule((Condition(1, 0, 0),), 1)
    >>> [([one.variable for one in child.conditions], child.state) for child in cross_rules(a, b, cut=1, target=3)]
    [([0, 1], 1), ([2], 0)]
    """

    def child(head: Rule, tail: Rule) -> Rule:
        conditions = [condition for condition in head.conditions if condition.variable < cut]
        conditions += [condition for condition in tail.conditions if condition.variable >= cut]
        return Rule(tuple(conditions), head.state if target < cut else tail.state)

    return child(a, b), child(b, a)


def _normal_count(rng: Generator) -> int:
    """About |N(0, 1)|, and at least 1."""
    return max(round(abs(rng.standard_normal())), 1)
