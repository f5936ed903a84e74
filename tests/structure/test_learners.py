import functools
import itertools
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab.structure.learners import candidates
from bnlab.structure.learners.matrix import repair


@pytest.mark.parametrize("score", ["bic", "k2"])
def test_every_method_returns_a_dag_with_its_true_score(learn, oracle, asia, score):
    result = learn(asia, score=score)
    assert oracle.is_dag(result.edges)
    assert result.score == pytest.approx(oracle.score(asia, result.edges, score))
    assert result.score > oracle.score(asia, [], score) + 1000
    assert result.history["best"].is_monotonic_increasing


def test_there_are_as_many_dags_as_robinson_counts(oracle):
    assert [len(oracle.all_dags(n)) for n in range(1, 6)] == [1, 3, 25, 543, 29281]


@pytest.mark.parametrize(("n", "score"), [(1, "bic"), (2, "k2"), (3, "aic"), (4, "bdeu"), (5, "bic"), (5, "k2")])
def test_exact_equals_the_best_of_all_dags(oracle, n, score):
    table = oracle.random_table(n, 200, seed=n)
    family = functools.cache(lambda child, parents: oracle.family_score(table, child, parents, score))

    def best(dags):
        return max(sum(family(v, frozenset(a for a, b in dag if b == v)) for v in range(n)) for dag in dags)

    assert bnlab.learn(table, "exact", score=score).score == pytest.approx(best(oracle.all_dags(n)))
    if n > 3:
        knowledge = {"required": [(0, 1)], "forbidden": [(2, 3)], "outcome": 1}
        obeying = [dag for dag in oracle.all_dags(n) if (0, 1) in dag and (2, 3) not in dag and 1 not in dict(dag)]
        for method in ("exact", "memetic"):
            assert bnlab.learn(table, method, score=score, **knowledge).score == pytest.approx(best(obeying))


@settings(max_examples=25)
@given(n=st.integers(2, 13), rows=st.sampled_from([50, 300, 2000]), seed=st.integers(0, 10**6))
def test_the_default_finds_the_optimum_of_small_problems(oracle, n, rows, seed):
    table = oracle.random_table(n, rows, seed)
    assert bnlab.learn(table).score == bnlab.learn(table, "exact").score


def test_the_default_beats_the_network_that_generated_the_table(alarm):
    assert bnlab.learn(alarm).score > bnlab.score(alarm, bnlab.datasets.network("alarm").edges)


@pytest.mark.parametrize(("n", "arity"), [(3, 2), (60, 2), (10, 3)])
def test_the_default_finds_a_child_that_is_the_xor_of_its_parents(n, arity):
    table = pd.DataFrame(np.random.default_rng(n).integers(2, size=(1000, n)))
    parents = list(range(n - arity, n))
    table[0] = table[parents].sum(axis=1) % 2
    assert set(parents) <= set(bnlab.learn(table, outcome=0).network.parents(0))


def test_full_lists_of_candidates_start_again_and_lose_nothing(monkeypatch, oracle, alarm):
    monkeypatch.setattr(candidates, "CAPACITY", 40)
    result = bnlab.learn(alarm, required=[("HR", "CO")])
    assert result.score == pytest.approx(oracle.score(alarm, result.edges))
    assert result.score > bnlab.learn(alarm, "hill_climb").score


def test_k2_takes_the_best_earlier_parent_while_one_helps(oracle):
    table, expected = oracle.random_table(7, 400, seed=3), set()
    for child in table:
        parents = []
        while child > len(parents):
            options = [parents] + [[*parents, extra] for extra in range(child) if extra not in parents]
            best = max(options, key=lambda family: oracle.family_score(table, child, family, "k2"))
            if best is parents:
                break
            parents = best
        expected |= {(parent, child) for parent in parents}
    assert set(bnlab.learn(table, "k2", score="k2", order=list(table)).edges) == expected != set()


@pytest.mark.parametrize("order", [None, range(6)])
def test_the_matrix_ga_finds_the_optimum_at_the_size_of_the_paper(oracle, order):
    table = oracle.random_table(6, 311, seed=1)
    found, best = (bnlab.learn(table, method, score="k2", order=order) for method in ("matrix", "exact"))
    assert found.score == best.score


@pytest.mark.parametrize("bits", ["001001110", "010001100"])
def test_the_papers_two_cyclic_children_lose_a_random_edge_of_each_cycle(asia, bits):
    cyclic = nx.DiGraph(np.array(list(map(int, bits))).reshape(3, 3))
    cycles = [set(itertools.pairwise([*cycle, cycle[0]])) for cycle in nx.simple_cycles(cyclic)]
    results = set()
    for seed in range(40):
        parents = [set(cyclic.pred[child]) for child in range(3)]
        repair(parents, [set()] * 3, np.random.default_rng(seed))
        results.add(frozenset((parent, child) for child in range(3) for parent in parents[child]))
    assert results == {frozenset(cyclic.edges - set(removed)) for removed in itertools.product(*cycles)}


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=20), st.integers(0, 99))
def test_repair_leaves_no_cycle_and_keeps_required_edges_and_those_on_no_cycle(oracle, edges, seed):
    graph = nx.DiGraph([*edges, (0, 1)])
    parents = [{a for a, b in graph.edges if b == child} for child in range(7)]
    repair(parents, [{0} if child == 1 else set() for child in range(7)], np.random.default_rng(seed))
    left = {(parent, child) for child in range(7) for parent in parents[child]}
    assert oracle.is_dag(left)
    assert {(0, 1), *((a, b) for a, b in graph.edges if not nx.has_path(graph, b, a))} <= left <= graph.edges


def test_each_step_of_hill_climbing_is_the_best_single_move(oracle):
    table = oracle.random_table(6, 300, seed=5)
    family = functools.cache(lambda child, parents: oracle.family_score(table, child, parents, "k2"))

    def score(dag):
        return sum(family(v, frozenset(a for a, b in dag if b == v)) for v in table)

    result = bnlab.learn(table, "hill_climb", score="k2")
    best = [*result.history["best"], result.score]
    assert len(best) > 4
    for step, next_best in enumerate(best[1:]):
        edges = set(result.edges_at(step))
        dags = [edges ^ {edge} for edge in itertools.permutations(table, 2)] + [
            edges ^ {(a, b), (b, a)} for a, b in edges
        ]
        assert next_best == pytest.approx(max(map(score, filter(oracle.is_dag, [edges, *dags]))))


def test_each_ordering_is_as_fit_as_the_network_that_k2_builds_from_it(asia):
    for one in bnlab.StructureSearch(asia, "ordering", score="k2", population=4).step().population:
        assert one.fitness == bnlab.learn(asia, "k2", score="k2", order=list(asia.columns[one.genome])).score


def test_counts_are_like_repeated_rows(learn, asia):
    counted = asia.value_counts().rename("sample_count").reset_index()
    assert learn(counted).score == pytest.approx(learn(asia).score)


@pytest.mark.parametrize(
    "table", [{"a": [1]}, {"a": [1], "b": ["x"]}, {"a": [1, 2] * 9}, {"a": [1] * 8, "b": [1, 2] * 4}]
)
def test_tables_with_nothing_to_learn_give_nodes_without_edges(learn, table):
    network = learn(pd.DataFrame(table)).network
    assert (network.variables, network.edges) == (list(table), [])


def test_exact_refuses_too_many_variables(alarm):
    with pytest.raises(bnlab.InputError, match=r"at most 20 variables.* 37"):
        bnlab.learn(alarm, "exact")


def test_exact_says_so_when_time_cuts_it_short(alarm):
    with pytest.warns(UserWarning, match="may not be the best"):
        bnlab.learn(alarm.iloc[:, :17], "exact", score="k2", time_limit=0.05)


def test_the_compiled_searches_find_the_same_optimum_without_the_compiler(asia):
    script = (
        "import bnlab; table = bnlab.datasets.network('asia').sample(2000).iloc[:200, 2:7]\n"
        "print(bnlab.learn(table, score='bic', generations=2, n_jobs=1).score, bnlab.learn(table, 'exact').score)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "NUMBA_DISABLE_JIT": "1"})
    expected = [bnlab.learn(asia.iloc[:200, 2:7], "exact", score=score).score for score in ("bic", "auto")]
    assert list(map(float, printed.split())) == pytest.approx(expected)
