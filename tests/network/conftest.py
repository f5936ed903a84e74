"""Small networks, and answers for them by brute force."""

import numpy as np
import pytest

from bnlab import Network
from bnlab.data.variable import Variable
from bnlab.network.model import parts_of


def _random_network(seed, n_nodes=7, zeros=0.25):
    """Nodes 0, 1, 2... out of causal order, of 1 to 4 states, with zeros in their tables."""
    rng = np.random.default_rng(seed)
    sizes, order = rng.choice([1, 2, 2, 2, 3, 3, 4], n_nodes), rng.permutation(n_nodes)
    parents, tables = [None] * n_nodes, [None] * n_nodes
    for position, node in enumerate(order):
        parents[node] = rng.permutation(order[:position])[: rng.integers(4)].tolist()
        shape = [*sizes[parents[node]], sizes[node]]
        table = rng.random(shape)
        table[(rng.random(shape) < zeros) & (table < table.max(axis=-1, keepdims=True))] = 0
        tables[node] = table / table.sum(axis=-1, keepdims=True)
    return Network([Variable(node, tuple("abcd"[:size])) for node, size in enumerate(sizes)], parents, tables)


def _joint(network, evidence=(), do=()):
    """P(every node, evidence) under an intervention, as one array with an axis for each node."""
    operands = []
    for axis, (node, parents) in enumerate(zip(parts_of(network).nodes, parts_of(network).parents, strict=True)):
        if node.name in do:
            operands += [np.array(node.states) == do[node.name], [axis]]
        else:
            operands += [parts_of(network).cpts[axis], [*parents, axis]]
        if node.name in evidence:
            finding = evidence[node.name]
            listed = [finding] if isinstance(finding, str) else finding
            likelihood = [finding[state] if isinstance(finding, dict) else state in listed for state in node.states]
            operands += [np.array(likelihood, float), [axis]]
    return np.einsum(*operands, range(len(parts_of(network).nodes))).astype(float)


@pytest.fixture(scope="session")
def random_network():
    return _random_network


@pytest.fixture(scope="session")
def joint():
    return _joint


@pytest.fixture(scope="session")
def lawn():
    """The sprinkler network of Russell and Norvig."""
    return Network.from_cpts(
        {
            "cloudy": {"yes": 0.5, "no": 0.5},
            "sprinkler": ("cloudy", {"yes": {"on": 0.1, "off": 0.9}, "no": [0.5, 0.5]}),
            "rain": (["cloudy"], {"no": {"yes": 0.2, "no": 0.8}, "yes": {"no": 0.2, "yes": 0.8}}),
            "grass": (
                ["sprinkler", "rain"],
                {
                    ("on", "yes"): {"wet": 0.99, "dry": 0.01},
                    ("on", "no"): [0.9, 0.1],
                    ("off", "yes"): [0.9, 0.1],
                    ("off", "no"): {"dry": 1},
                },
            ),
        }
    )


@pytest.fixture(scope="session")
def dense():
    """40 causes, and an effect for each pair: small tables, but a clique of all 40 once the effects are seen."""
    causes = {f"c{i}": {0: 0.5, 1: 0.5} for i in range(40)}
    rows = {(0, 0): {0: 0.505, 1: 0.495}, (0, 1): [0.5, 0.5], (1, 0): [0.5, 0.5], (1, 1): [0.5, 0.5]}
    effects = {f"e{i}_{j}": ([f"c{i}", f"c{j}"], rows) for i in range(40) for j in range(i)}
    return Network.from_cpts(causes | effects)
