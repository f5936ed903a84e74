"""What the graph alone says, against the definitions."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import InputError, Network, datasets
from bnlab.network.equivalence import orient, v_structures

seeds = st.integers(0, 10**6)


def is_open(graph, path, seen):
    """The textbook's definition, for one path."""
    for a, middle, b in zip(path, path[1:], path[2:], strict=False):
        if graph.has_edge(a, middle) and graph.has_edge(b, middle):
            if not {middle, *nx.descendants(graph, middle)} & set(seen):
                return False
        elif middle in seen:
            return False
    return True


def open_paths(graph, a, b, seen):
    return [path for path in nx.all_simple_paths(graph.to_undirected(), a, b) if is_open(graph, path, seen)]


def subsets(items):
    return (subset for size in range(len(items) + 1) for subset in combinations(items, size))


@given(seeds)
def test_d_separation_and_the_open_path_follow_the_definition(random_network, joint, seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    a, b, *seen = rng.permutation(7)[: rng.integers(2, 6)].tolist()
    paths, found = open_paths(network.to_networkx(), a, b, seen), network.open_path(a, b, seen)
    assert network.d_separated(a, b, seen) is (not paths)
    if paths:
        assert found in paths
        assert len(found) == min(map(len, paths))
    else:
        assert found == []
        both = np.einsum(joint(network), range(7), [a, b, *seen])
        alone = both.sum(0, keepdims=True) * both.sum(1, keepdims=True)
        np.testing.assert_allclose(both * both.sum((0, 1)), alone, atol=1e-12)


def test_sets_of_variables_are_d_separated_if_each_pair_is():
    asia = datasets.network("asia")
    assert asia.d_separated(["asia", "tub"], {"smoke", "bronc"})
    assert asia.open_path(["asia", "xray"], ["smoke", "bronc"]) == ["xray", "either", "lung", "smoke"]


@given(seeds)
def test_the_adjustment_set_is_a_smallest_that_closes_the_back_doors(random_network, seed):
    network = random_network(seed, n_nodes=8)
    graph, (cause, target) = network.to_networkx(), np.random.default_rng(seed).permutation(8)[:2].tolist()
    paths = nx.all_simple_paths(graph.to_undirected(), cause, target)
    back_doors = [path for path in paths if graph.has_edge(path[1], cause)]
    allowed = sorted(set(graph) - {cause, target} - nx.descendants(graph, cause))
    valid = [list(each) for each in subsets(allowed) if not any(is_open(graph, path, each) for path in back_doors)]
    if valid:
        found = network.adjustment_set(cause, target)
        assert found in valid
        assert len(found) == len(valid[0])
    else:
        with pytest.raises(InputError, match="back door"):
            network.adjustment_set(cause, target)


@pytest.mark.parametrize("seed", range(25))
def test_the_cpdag_directs_what_all_equivalent_dags_agree_on(random_network, seed):
    network = random_network(seed, n_nodes=6)

    def colliders(edges):
        meeting = [(a, c, b) for a, c in edges for b, d in edges if c == d and a < b]
        return {(a, c, b) for a, c, b in meeting if (a, b) not in edges and (b, a) not in edges}

    dags = [set(edges) for edges in product(*[(edge, edge[::-1]) for edge in network.edges])]
    same = [dag for dag in dags if colliders(dag) == colliders(network.edges)]
    compelled = set.intersection(*(dag for dag in same if nx.is_directed_acyclic_graph(nx.DiGraph(dag))))
    cpdag = network.cpdag()
    assert (set(cpdag.edges), set(cpdag.undirected)) == (compelled, set(network.edges) - compelled)
    assert {(min(a, b), c, max(a, b)) for a, c, b in cpdag.v_structures} == colliders(network.edges)

    fixed = {(parent, c) for a, c, b in v_structures(network.edges) for parent in (a, b)}
    directed, _ = orient(fixed, [sorted(edge) for edge in network.edges if edge not in fixed])
    assert set(directed) == compelled


def test_equivalent_networks_have_equal_cpdags():
    half, row = {0: 0.5, 1: 0.5}, {0: {0: 0.2, 1: 0.8}, 1: [0.6, 0.4]}
    forth, back = Network.from_cpts({"a": half, "b": ("a", row)}), Network.from_cpts({"b": half, "a": ("b", row)})
    assert forth.cpdag() == back.cpdag() != Network.from_cpts({"a": half, "b": half}).cpdag()


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("d_separated", ("rain", "grass", ["rain"]), "must not overlap.*'rain'"),
        ("d_separated", ([], "grass"), "at least one"),
        ("open_path", ("rain", "gras"), "Did you mean 'grass'"),
        ("adjustment_set", ("rain", "rain"), "two variables"),
    ],
)
def test_a_bad_question_about_the_graph_says_what_is_wrong(lawn, call, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(lawn, call)(*arguments)


def test_the_class_and_the_path_draw_themselves():
    asia = datasets.network("asia")
    assert "either direction" in asia.cpdag()._repr_mimebundle_()["image/svg+xml"]
    assert "from tub to smoke is open, given xray" in asia.open_path("tub", "smoke", "xray").plot().svg
    assert "from tub to smoke is blocked" in asia.open_path("tub", "smoke").plot().svg
