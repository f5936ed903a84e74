from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab.classify.estimates import Estimates
from bnlab.classify.methods import BLANKET_GAS
from bnlab.classify.repair import all_parents
from bnlab.classify.selective import SelectiveGA
from bnlab.data.cases import read_cases
from bnlab.evolution.search import Search
from bnlab.network.fitting import fit_cases
from bnlab.structure.constraints import Constraints

CLASS = 6
CASES = read_cases(pd.DataFrame(np.random.default_rng(0).integers(2, size=(30, CLASS + 1))))
EDGES = st.tuples(st.integers(0, CLASS), st.integers(0, CLASS)).filter(lambda edge: edge[0] != edge[1])


def ga_of(method, cases, **knowledge):
    constraints = Constraints.of(cases, **knowledge)
    if method == "selective":
        return SelectiveGA(cases, constraints)
    return BLANKET_GAS[method](Estimates(cases), constraints)


def individuals(method, seed, **knowledge):
    """The graph of every individual that a short search evaluates, whether it survives or not."""
    problem, graphs = ga_of(method, CASES, **knowledge), []
    judge = problem.individual

    def recorded(genome):
        individual = judge(genome)
        rows = individual.genome.tolist()
        graphs.append(nx.DiGraph({child: set(row) - {-1} for child, row in enumerate(rows)}).reverse())
        return individual

    problem.individual = recorded
    Search(problem, seed=seed, population=6, generations=3, mutation_rate=1).run()
    assert len(graphs) > 6
    return graphs


@given(st.integers(0, 10_000), st.integers(1, 4))
def test_in_mb_ga_every_feature_is_a_parent_a_child_or_a_parent_of_a_child(seed, max_parents):
    for graph in individuals("mb-ga", seed, max_parents=max_parents):
        assert set(nx.moral_graph(graph)[CLASS]) == set(range(CLASS))


@given(st.integers(0, 10_000))
def test_in_rmb_ga_no_parent_of_the_class_is_a_spouse_and_no_spouse_has_two_children(seed):
    for graph in individuals("rmb-ga", seed, max_parents=4):
        spouses = [parent for child in graph[CLASS] for parent in graph.pred[child] if parent != CLASS]
        assert not set(spouses) & set(graph.pred[CLASS])
        assert len(spouses) == len(set(spouses))


@given(
    st.sampled_from(["selective", *BLANKET_GAS]),
    st.integers(0, 10_000),
    EDGES,
    st.sets(EDGES, max_size=12),
    st.integers(1, 3),
)
def test_every_individual_is_acyclic_and_keeps_to_the_constraints(method, seed, required, forbidden, max_parents):
    forbidden -= {required}
    for graph in individuals(method, seed, required=[required], forbidden=forbidden, max_parents=max_parents):
        assert nx.is_directed_acyclic_graph(graph)
        assert graph.has_edge(*required)
        assert not forbidden & set(graph.edges)
        assert max(degree for _, degree in graph.in_degree) <= max_parents


def test_required_edges_that_rmb_ga_rules_out_are_refused(xor):
    with pytest.raises(bnlab.InputError, match="'a' a parent of more than one"):
        bnlab.BNClassifier("rmb-ga", required=[("a", "class"), ("class", "b"), ("a", "b")]).fit(*xor)


@pytest.mark.parametrize("method", ["selective", "mb-ga", "rmb-ga"])
def test_a_blanket_ga_finds_features_that_matter_only_together(method, xor):
    assert bnlab.BNClassifier(method).fit(*xor).score(*xor) == 1


def test_the_default_leaves_out_all_but_the_few_noise_columns_that_chance_favours():
    X = np.random.default_rng(0).integers(3, size=(500, 41))
    predictors = bnlab.BNClassifier().fit(X, X[:, 0] + np.arange(500) % 2 > 1).predictors_
    assert predictors[0] == "x0"
    assert len(predictors) <= 1 + 5  # one in twenty passes the first test, so two are expected


def test_of_equally_accurate_blankets_the_smallest_wins(xor):
    model = bnlab.BNClassifier("rmb-ga").fit(*xor)
    assert model.predictors_ == ["a", "b"]
    assert len(model.network_.edges) == 2


def test_the_fitness_of_mb_ga_leaves_each_case_out():
    X, y = pd.DataFrame({"name": pd.Categorical(range(40))}), np.arange(40) % 2
    model = bnlab.BNClassifier("mb-ga").fit(X, y)
    assert model.score(X, y) == 1
    assert model.history_["best"].max() <= 0.5


@pytest.mark.parametrize("method", BLANKET_GAS)
@pytest.mark.parametrize("seed", range(3))
def test_the_fitness_is_the_accuracy_of_networks_fitted_without_each_case(method, seed):
    rng = np.random.default_rng(seed)
    cases = read_cases(pd.DataFrame(rng.integers(3, size=(30, 4))).assign(sample_count=rng.uniform(0.5, 2, 30)))
    for one in Search(ga_of(method, cases), seed=seed, population=4, generations=4).run().population:
        against = []
        for row, label in enumerate(cases.codes[-1]):
            weights = np.maximum(cases.weights - (np.arange(30) == row), 0)
            network = fit_cases(replace(cases, weights=weights), all_parents(one.genome), 1)
            posterior = network.posteriors(cases.codes, 3)[0][row]
            against.append(np.delete(posterior, label).max() / posterior[label])
        surely, perhaps = (np.average(np.less(against, bound), weights=cases.weights) for bound in (0.9999, 1))
        assert surely - 1e-7 < one.fitness < perhaps


def test_ch_ga_is_the_matrix_ga_under_the_k2_score():
    table = bnlab.datasets.network("asia").sample(500)
    model = bnlab.BNClassifier("ch-ga", generations=20, random_state=3).fit(table.drop(columns="dysp"), table["dysp"])
    result = bnlab.learn(table[model.network_.variables], "matrix", score="k2", max_parents=4, generations=20, seed=3)
    assert model.network_.edges == result.network.edges
    assert model.history_["best"].tolist() == pytest.approx(result.history["best"].tolist())


def test_ch_ga_reaches_the_best_k2_score_on_as_many_variables_as_the_paper_has():
    X = bnlab.datasets.network("survey").sample(500)
    best = bnlab.learn(X, "exact", score="k2", max_parents=4).score
    model = bnlab.BNClassifier("ch-ga").fit(X.drop(columns="T"), X["T"])
    assert bnlab.score(X, model.network_.edges, "k2") == pytest.approx(best)


@pytest.mark.parametrize("method", ["ch-ga", *BLANKET_GAS])
def test_the_papers_methods_have_the_cpts_of_an_even_prior(method):
    table = bnlab.datasets.titanic().drop(columns="age")
    network = bnlab.BNClassifier(method, generations=5).fit(table[["sex", "class"]], table["survived"]).network_
    textbook = bnlab.fit(table, network.edges, prior=1)
    assert network.predict_proba(table, "survived").to_numpy() == pytest.approx(
        textbook.predict_proba(table, "survived").to_numpy()
    )


def test_the_default_does_not_count_copies_of_a_feature_twice():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    X = np.repeat((y ^ (rng.random(1000) < 0.2))[:, None], 5, axis=1)
    assert bnlab.BNClassifier().fit(X, y).predict_proba(X).max() == pytest.approx(0.8, abs=0.05)
    assert bnlab.BNClassifier("naive").fit(X, y).predict_proba(X).max() > 0.99


def test_the_default_learns_numbers_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    y = X[:, 0] * X[:, 1] > 0
    assert bnlab.BNClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.92


def test_a_students_operator_is_repaired_or_named(xor):
    def scramble(genome, rng):
        return rng.integers(-1, len(genome), size=genome.shape)

    assert len(bnlab.BNClassifier("mb-ga", mutate=scramble, generations=3).fit(*xor).predictors_) == 6
    with pytest.raises(bnlab.InputError, match="'<lambda>' returned a bad genome"):
        bnlab.BNClassifier("mb-ga", mutate=lambda genome, rng: genome + 9).fit(*xor)
