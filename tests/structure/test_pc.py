import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bnlab
from bnlab.structure.independence import GTester


def skeleton(edges):
    return set(map(frozenset, edges))


def textbook_skeleton(oracle, table, alpha):
    def is_independent(a, b, given):
        states = table.nunique()
        df = (states[a] - 1) * (states[b] - 1) * states[list(given)].prod()
        return df == 0 or stats.chi2.sf(oracle.g_statistic(table, a, b, given), df) > alpha

    graph = nx.complete_graph(list(table))
    for size in range(table.shape[1]):
        neighbours = {a: set(graph[a]) for a in graph}
        for a, b in itertools.permutations(graph, 2):
            sets = itertools.combinations(neighbours[a] - {b}, size)
            if graph.has_edge(a, b) and any(is_independent(a, b, given) for given in sets):
                graph.remove_edge(a, b)
    return skeleton(graph.edges)


@settings(max_examples=12)
@given(seed=st.integers(0, 999), alpha=st.sampled_from([0.01, 0.05, 0.3]), missing=st.sampled_from([0, 0.1]))
def test_the_skeleton_is_that_of_the_textbook_in_any_order_of_the_columns(oracle, seed, alpha, missing):
    table = oracle.random_table(6, 500, seed)
    table = table.mask(np.random.default_rng(seed).random(table.shape) < missing)
    result, backwards = (bnlab.learn(columns, "pc", alpha=alpha) for columns in (table, table.iloc[:, ::-1]))
    assert oracle.is_dag(result.edges)
    assert skeleton(result.edges) == skeleton(backwards.edges) == textbook_skeleton(oracle, table, alpha)


@given(st.randoms(use_true_random=True))
def test_with_tests_that_never_err_it_finds_the_true_equivalence_class(random):
    order = random.sample(range(7), 7)
    truth = nx.empty_graph(7, nx.DiGraph)
    truth.add_edges_from(random.sample(list(itertools.combinations(order, 2)), random.randint(3, 12)))

    def by_d_separation(self, tests):
        return None, None, np.array([float(nx.is_d_separator(truth, a, b, set(z))) for a, b, *z in tests.tolist()])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GTester, "run", by_d_separation)
        result = bnlab.learn(pd.DataFrame(np.eye(7, dtype=int)), "pc")
    assert bnlab.compare(list(truth.edges), result.edges).shd == 0


def test_undirected_edges_are_reversible_unless_knowledge_orients_them(asia):
    table = asia[["smoke", "bronc", "dysp"]]
    assert len(bnlab.learn(table, "pc", alpha=1e-4).network.reversible) == 2
    network = bnlab.learn(table, "pc", alpha=1e-4, tiers=[["smoke"], ["bronc"]]).network
    assert (set(network.edges), list(network.reversible)) == ({("smoke", "bronc"), ("bronc", "dysp")}, [])


def test_it_obeys_all_kinds_of_knowledge_at_once(oracle, alarm):
    required, forbidden = [("FIO2", "HISTORY")], [("HR", "CO"), ("CO", "HR"), ("LVEDVOLUME", "CVP")]
    result = bnlab.learn(alarm, "pc", required=required, forbidden=forbidden, outcome="HR", max_parents=2)
    edges = set(result.edges)
    assert oracle.is_dag(edges)
    assert {*required, ("CVP", "LVEDVOLUME")} < edges
    assert not edges & set(forbidden)
    assert "HR" not in dict(edges)
    assert max(len(result.network.parents(variable)) for variable in alarm) == 2
    assert result.score == pytest.approx(oracle.score(alarm, edges))


def test_knowledge_that_allows_only_a_cycle_loses_an_edge():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 3)))
    edges = set(bnlab.learn(table, "pc", alpha=1, forbidden=[(1, 0), (2, 1), (0, 2)]).edges)
    assert len(edges) == 2
    assert edges < {(0, 1), (1, 2), (2, 0)}


def test_the_history_has_a_row_for_each_size_and_steps_add_up_to_a_run(asia):
    result = bnlab.learn(asia, "pc")
    marginal = {pair for pair in itertools.combinations(asia, 2) if bnlab.ci_test(asia, *pair).p_value <= 0.05}
    assert skeleton(result.edges_at(0)) == skeleton(marginal)
    assert result.history.loc[0, ["best", "evaluations"]].tolist() == [28 - len(marginal), 28]
    assert result.fitness == 28 - len(result.edges)
    assert bnlab.StructureSearch(asia, "pc").step().run().result.edges == result.edges


def test_it_says_so_when_time_cuts_it_short_and_can_go_on(oracle, alarm):
    search = bnlab.StructureSearch(alarm, "pc")
    with pytest.warns(UserWarning, match="too many edges"):
        assert oracle.is_dag(search.run(time_limit=0).result.edges)
    assert search.run().result.edges == bnlab.learn(alarm, "pc").edges


@pytest.mark.parametrize(("options", "message"), [({"alpha": 5}, "alpha"), ({"interventions": "tub"}, "cannot use")])
def test_bad_arguments_are_named(asia, options, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.learn(asia, "pc", **options)
