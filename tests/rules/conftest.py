"""Small networks, and answers about them from their whole joint table."""

import math
from itertools import combinations, product

import numpy as np
import pytest

import bnlab
from bnlab.data.variable import Variable
from bnlab.network.model import parts_of


def as_list(value):
    return value if isinstance(value, list) else [value]


class Joint:
    """Probabilities by brute force. It uses nothing of bnlab but a network's tables."""

    def __init__(self, network, target):
        self.network, self.target, self.names = network, target, network.variables
        factors = zip(parts_of(network).cpts, parts_of(network).parents, strict=True)
        operands = [part for child, (table, parents) in enumerate(factors) for part in (table, [*parents, child])]
        self.table = np.einsum(*operands, list(range(len(self.names))))
        self.baseline = self.posterior({})

    def meets(self, conditions):
        """A condition is a state, or a list of states."""
        mask, states = np.zeros(self.table.shape, bool), self.network.states
        allowed = states | {v: as_list(value) for v, value in conditions.items()}
        mask[np.ix_(*([states[v].index(state) for state in allowed[v]] for v in self.names))] = True
        return mask

    def mass(self, mask, variable=None):
        axis = self.names.index(self.target if variable is None else variable)
        return np.moveaxis(self.table * mask, axis, 0).reshape(self.table.shape[axis], -1).sum(axis=1)

    def support(self, conditions):
        return (self.table * self.meets(conditions)).sum()

    def posterior(self, conditions, variable=None):
        return self.mass(self.meets(conditions), variable) / self.support(conditions)

    def probability(self, conditions, state):
        return self.posterior(conditions)[self.network.states[self.target].index(state)]

    def log_lifts(self, conditions):
        pairs = zip(self.posterior(conditions), self.baseline, strict=True)
        return np.array([math.log(after / before) if after else 0 for after, before in pairs])

    def strength(self, conditions):
        return self.posterior(conditions) @ self.log_lifts(conditions)

    def information(self, rules):
        """Of rules given by their conditions, read in this order."""
        total, left = 0.0, np.ones(self.table.shape, bool)
        for conditions in rules:
            total += self.mass(left & self.meets(conditions)) @ self.log_lifts(conditions)
            left &= ~self.meets(conditions)
        return total

    def possible(self, variables):
        """Each possible assignment of the variables."""
        cells = product(*(self.network.states[v] for v in variables))
        return [case for case in (dict(zip(variables, cell, strict=True)) for cell in cells) if self.support(case) > 0]

    def mutual_information(self, variables):
        return sum(self.support(case) * self.strength(case) for case in self.possible(variables))

    def all_conditions(self, most):
        others = [name for name in self.names if name != self.target]
        return [case for n in range(1, most + 1) for group in combinations(others, n) for case in self.possible(group)]


@pytest.fixture(scope="session")
def joint():
    return Joint


@pytest.fixture(scope="session")
def random_network():
    """From a seed: 3 to 6 variables named by numbers, with 1 to 3 states (or 5, if ordered), and zeros in the CPTs."""

    def make(seed, ordered=False, n_cases=None):
        rng = np.random.default_rng(seed)
        sizes = rng.choice([1, 2, 3], rng.integers(3, 7), p=[0.05, 0.6, 0.35])
        if ordered:
            sizes += rng.integers(3, size=len(sizes))
        parents = [[parent for parent in range(child) if rng.random() < 0.55] for child in range(len(sizes))]
        tables = []
        for size, its_parents in zip(sizes, parents, strict=True):
            table = rng.dirichlet(np.ones(size), tuple(sizes[its_parents]))
            table[table < 0.12] = 0
            tables.append(table / table.sum(axis=-1, keepdims=True))
        nodes = [Variable(name, tuple("abcde"[:size]), ordered=ordered) for name, size in enumerate(sizes)]
        return bnlab.Network(nodes, parents, tables, n_cases=n_cases)

    return make


@pytest.fixture(scope="session")
def asia():
    return bnlab.datasets.network("asia")


@pytest.fixture(scope="session")
def alarm():
    return bnlab.datasets.network("alarm")


@pytest.fixture(scope="session")
def dysp(asia):
    return bnlab.extract_rules(asia, "dysp")


@pytest.fixture(scope="session")
def survival():
    result = bnlab.learn(bnlab.datasets.titanic(), outcome="survived", bins={"age": [14]})
    return bnlab.extract_rules(result, "survived")
