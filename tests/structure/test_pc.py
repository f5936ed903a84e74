import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bnlab
from bnlab.structure.independence.tester import IndependenceTester
from bnlab.structure.independence.verdict import Verdict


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
    result, backwards = (bnlab.learn(columns, "pc", alpha=alpha, test="g") for columns in (table, table.iloc[:, ::-1]))
    assert oracle.is_dag(result.edges)
    assert skeleton(result.edges) == skeleton(backwards.edges) == textbook_skeleton(oracle, table, alpha)


@given(st.randoms(use_true_random=True))
def test_with_tests_that_never_err_it_finds_the_true_equivalence_class(random):
    order = random.sample(range(7), 7)
    truth = nx.empty_graph(7, nx.DiGraph)
    truth.add_edges_from(random.sample(list(itertools.combinations(order, 2)), random.randint(3, 12)))

    def by_d_separation(self, a, b, given, alpha):
        return Verdict(1.0, 1, float(nx.is_d_separator(truth, a, b, set(given))), "g", False)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(IndependenceTester, "run", by_d_separation)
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


@pytest.mark.parametrize("ticks_short", [10, 20, 35])
def test_it_says_so_when_time_ends_while_it_orients_and_can_go_on(monkeypatch, alarm, ticks_short):
    ticks = itertools.count()  # a clock that moves by one each time that it is read
    monkeypatch.setattr("bnlab.evolution.parallel.clock", ticks.__next__)
    whole = bnlab.StructureSearch(alarm, "pc")
    search = bnlab.StructureSearch(alarm, "pc")
    started = next(ticks)
    whole.run(time_limit=10**9)
    needed = next(ticks) - started

    with pytest.warns(UserWarning, match="arrows mean nothing"):
        search.run(time_limit=needed - ticks_short)
    assert search.run().result.edges == whole.result.edges


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 5}, "alpha"),
        ({"alpha": "nonsense"}, "alpha"),
        ({"test": "chi"}, "no test 'chi'"),
        ({"test": "trend"}, "'CVP'.* no order"),
        ({"interventions": "tub"}, "cannot use"),
    ],
)
def test_bad_arguments_are_named(alarm, options, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.learn(alarm[["HISTORY", "CVP"]], "pc", **options)


def equivalence_class(result, names=None):
    """The arrows, and the undirected edges as sets, under the columns' first names."""
    network, names = result.network, names or {name: name for name in result.variables}
    undirected = skeleton(network.reversible)
    edges = [(frozenset if frozenset(edge) in undirected else tuple)(map(names.get, edge)) for edge in network.edges]
    return set(edges)


def test_a_pair_that_knowledge_keeps_apart_can_still_make_a_v_structure():
    table = pd.DataFrame(itertools.product(["no", "yes"], repeat=3), columns=["frost", "pests", "poor_crop"])
    table["sample_count"] = [285, 15, 170, 130, 180, 120, 30, 270]
    result = bnlab.learn(table, "pc", forbidden=[("frost", "pests"), ("pests", "frost")])
    assert equivalence_class(result) == {("frost", "poor_crop"), ("pests", "poor_crop")}


def test_the_majority_of_the_separating_sets_decides_and_not_the_first(monkeypatch):
    """In the chain 0 - 1 - 2 - 3, one test errs: it finds 0 and 2 independent given 3 alone."""
    separated = {(0, 2): [{1}, {3}, {1, 3}], (1, 3): [{2}, {0, 2}], (0, 3): [{1}, {2}, {1, 2}]}
    for order in itertools.permutations(range(4)):

        def by_list(self, a, b, given, alpha, order=order):
            pair = tuple(sorted((order[a], order[b])))
            return Verdict(1.0, 1, float({order[c] for c in given} in separated.get(pair, [])), "g", False)

        monkeypatch.setattr(IndependenceTester, "run", by_list)
        result = bnlab.learn(pd.DataFrame(np.eye(4, dtype=int), columns=order), "pc")
        assert equivalence_class(result) == skeleton([(0, 1), (1, 2), (2, 3)])


@settings(max_examples=30)
@given(seed=st.integers(0, 999), alpha=st.sampled_from([0.05, 0.3]), max_parents=st.sampled_from([None, 2]))
def test_reordering_and_renaming_the_columns_leaves_the_class(oracle, seed, alpha, max_parents):
    table = oracle.random_table(8, 300, seed)
    order = np.random.default_rng(seed).permutation(8).tolist()
    names = dict(zip("abcdefgh", order, strict=True))
    first, second = (
        bnlab.learn(columns, "pc", alpha=alpha, max_parents=max_parents)
        for columns in (table, table[order].set_axis(list(names), axis=1))
    )
    assert equivalence_class(first) == equivalence_class(second, names)


def test_on_numbers_it_finds_the_chain_that_the_g_test_makes_a_triangle():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)).cumsum(axis=1))
    assert skeleton(bnlab.learn(table, "pc").edges) == skeleton([(0, 1), (1, 2)])
    assert len(bnlab.learn(table, "pc", test="g").edges) == 3


def test_on_numbers_it_keeps_an_edge_that_is_a_u_shape():
    w, x, y, z = np.random.default_rng(0).normal(size=(4, 1000))
    table = pd.DataFrame({"w": w, "x": w + x, "y": (w + x) ** 2 + y, "z": (w + x) ** 2 + y + 2 * z})
    assert skeleton(bnlab.learn(table, "pc", alpha=0.01).edges) == skeleton(["wx", "xy", "yz"])


def test_repeated_visits_of_noise_give_no_more_edges_than_chance():
    rng = np.random.default_rng(0)
    people = rng.normal(size=(100, 10)).repeat(6, axis=0)
    table = pd.DataFrame(people + 0.3 * rng.normal(size=people.shape))
    assert len(bnlab.learn(table.assign(sample_group=np.arange(600) // 6), "pc", alpha=0.01).edges) <= 1
    assert len(bnlab.learn(table, "pc", alpha=0.01).edges) > 8


def test_it_says_so_when_a_variable_has_too_many_neighbours_for_every_set(monkeypatch):
    monkeypatch.setattr("bnlab.structure.learners.pc.MOST_SETS", 5)
    values = np.random.default_rng(0).normal(size=(500, 8))
    values[:, 1:] += values[:, :1]
    with pytest.warns(UserWarning, match="every set of the many neighbours of 0\\."):
        edges = bnlab.learn(pd.DataFrame(values), "pc", alpha=0.001).edges
    assert skeleton(edges) == skeleton((0, leaf) for leaf in range(1, 8))
