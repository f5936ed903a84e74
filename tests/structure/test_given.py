"""Editing, refitting, hidden variables and interventions."""

import math
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bnlab


@pytest.fixture(scope="module")
def titanic():
    return bnlab.learn(bnlab.datasets.titanic(), outcome="survived")


def test_an_edit_has_the_score_of_its_edges_and_leaves_the_result_alone(oracle, asia):
    result = bnlab.learn(asia, required=[("smoke", "bronc"), ("bronc", "dysp")])
    before = result.edges
    edited = result.edit(add=[("asia", "dysp")], drop=[("bronc", "dysp")], reverse=[("smoke", "bronc")])
    changed = {("asia", "dysp"), ("bronc", "dysp"), ("smoke", "bronc"), ("bronc", "smoke")}
    assert set(edited.network.edges) ^ set(before) == changed
    assert edited.score == pytest.approx(oracle.score(asia, edited.edges))
    assert result.edges == before == edited.edges_at(-1)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"add": [("survived", "sex")]}, "cycle: .*sex -> survived"),
        ({"drop": [("survived", "sex")]}, "no edge survived -> sex"),
        ({"reverse": [("Sex", "survived")]}, "no variable 'Sex'"),
        ({"add": ("sex", "age")}, "add must be a list of"),
    ],
)
def test_a_bad_edit_says_what_is_wrong(titanic, edit, message):
    with pytest.raises(bnlab.InputError, match=message):
        titanic.edit(**edit)


def test_an_edit_and_its_undoing_give_the_same_network(titanic):
    edge = [("age", "survived")]
    assert titanic.edit(drop=edge).network.states == titanic.network.states
    assert titanic.edit(drop=edge).edit(add=edge).network == titanic.network


def test_refitting_a_result_gives_its_network(titanic, asia):
    result = bnlab.learn(asia, outcome="dysp")
    assert bnlab.fit(asia, result) == result.network
    assert bnlab.fit(asia[:500], result.network).reversible == result.network.reversible != []
    assert bnlab.fit(bnlab.datasets.titanic(), titanic) == titanic.network


def test_refitting_to_other_rows_keeps_states_and_cut_points(titanic):
    table = bnlab.datasets.titanic().query("`class` != '2nd' and age > 20")
    network = bnlab.fit(table, titanic.network)
    assert network.states == titanic.network.states
    assert network.query("survived", {"age": 70}).sum() == pytest.approx(1)
    assert bnlab.fit(table, titanic, bins={"age": [50]}).states["age"] == ["<= 50", "> 50"]


def test_refitting_to_the_networks_own_sample_keeps_its_cut_points(titanic):
    network = bnlab.fit(titanic.network.sample(300), titanic.network)
    assert network.query("survived", {"age": 4}).equals(network.query("survived", {"age": network.states["age"][0]}))


def test_every_form_of_edges_gives_the_same_network(asia):
    edges = [("smoke", "lung"), ("lung", "xray")]
    assert bnlab.fit(asia, edges) == bnlab.fit(asia, nx.DiGraph(edges)) == bnlab.fit(asia, pd.DataFrame(edges))
    with pytest.raises(bnlab.InputError, match="no directions"):
        bnlab.fit(asia, nx.Graph(edges))
    with pytest.raises(bnlab.InputError, match="no column 'xray'"):
        bnlab.fit(asia.drop(columns="xray"), bnlab.datasets.network("asia"))


@pytest.mark.parametrize("prior", ["auto", 1])
def test_a_hidden_variable_explains_its_children(prior):
    rng = np.random.default_rng(0)
    hidden = rng.random((2000, 1)) < 0.3
    table = pd.DataFrame(hidden ^ (rng.random((2000, 4)) < 0.1), columns=list("abcd"))
    table["h"] = pd.Categorical([None] * 2000, ["one", "two"])
    network = bnlab.fit(table, [("h", name) for name in "abcd"], prior)
    assert sorted(network.query("h")) == pytest.approx([0.3, 0.7], abs=0.03)
    assert sorted(network.cpt("a")[True]) == pytest.approx([0.1, 0.9], abs=0.04)


def experiment(n_rows=3000):
    """a -> b -> c, with b set at random in a third of the rows."""
    rng = np.random.default_rng(0)
    a, was_set = rng.random(n_rows) < 0.5, np.arange(n_rows) % 3 == 0
    b = np.where(was_set, rng.random(n_rows) < 0.5, a ^ (rng.random(n_rows) < 0.1))
    return pd.DataFrame({"a": a, "b": b, "c": b ^ (rng.random(n_rows) < 0.2), "set": np.where(was_set, "b", None)})


@pytest.mark.parametrize("method", ["memetic", "matrix", "ordering", "hill_climb", "exact"])
def test_interventions_orient_a_chain(method):
    result = bnlab.learn(experiment(), method, interventions="set", score="bdeu")
    assert (result.edges, result.network.reversible) == ([("a", "b"), ("b", "c")], [])


@pytest.mark.parametrize("score", ["k2", "bdeu"])
def test_a_row_does_not_count_in_the_family_that_it_set(oracle, score):
    table = experiment(300)
    expected = oracle.family_score(table, "a", [], score) + oracle.family_score(table, "c", ["a", "b"], score)
    expected += oracle.family_score(table[table["set"].isna()], "b", ["a"], score)
    edges = [("a", "b"), ("a", "c"), ("b", "c")]
    assert bnlab.score(table, edges, score, interventions="set") == pytest.approx(expected)


@pytest.mark.parametrize("share", [0, 0.2])
def test_cpts_leave_out_the_rows_that_set_them(share):
    table = experiment()
    table[["a", "c"]] = table[["a", "c"]].mask(np.random.default_rng(1).random((len(table), 2)) < share)
    network = bnlab.learn(table, interventions="set").network
    assert network.edges == [("a", "b"), ("b", "c")]
    np.testing.assert_allclose(network.cpt("b")[True], [0.1, 0.9], atol=0.03)


def test_an_intervention_on_no_variable_is_named():
    with pytest.raises(bnlab.InputError, match="Column 'set' holds 'd', which is no variable"):
        bnlab.learn(experiment(30).replace("b", "d"), interventions="set")


def test_the_default_score_charges_for_edges_and_its_result_reports_the_bic(oracle, asia):
    result = bnlab.learn(asia)
    n_parameters = sum(result.network.cpt(name).size / 2 for name in asia)
    likelihood = oracle.score(asia, result.edges, "aic") + n_parameters
    assert result.fitness == pytest.approx(likelihood - 0.9 * n_parameters - 2 * math.log(8) * len(result.edges))
    assert result.score == pytest.approx(oracle.score(asia, result.edges, "bic"))


def test_the_default_finds_no_edges_in_noise_where_bic_finds_many():
    noise = pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 40)))
    assert len(bnlab.learn(noise).edges) <= 1 < 20 < len(bnlab.learn(noise, score="bic").edges)


def test_fit_says_that_it_takes_only_the_structure_of_an_experts_network(asia):
    expert = bnlab.datasets.network("asia")
    with pytest.warns(bnlab.InputWarning, match=r"only the structure.*network\.update"):
        fitted = bnlab.fit(asia, expert)
    with warnings.catch_warnings(action="error"):
        assert bnlab.fit(asia, fitted) == fitted


def test_refitting_to_other_rows_takes_the_means_of_those_rows(titanic):
    table = bnlab.datasets.titanic().dropna().query("age > 30")
    assert bnlab.fit(table, titanic.network).mean("age") == pytest.approx(table["age"].mean(), abs=1)


def test_scores_compare_whatever_the_method_the_knowledge_and_the_edits(asia, titanic):
    result = bnlab.learn(asia, "hill_climb")
    assert result.compares_with(bnlab.learn(asia.copy(), score="sparse", forbidden=[("smoke", "lung")], seed=3))
    assert titanic.compares_with(titanic.edit(drop=[("age", "survived")]).at(0))


@pytest.mark.parametrize(
    "other", [{"score": "bic"}, {"method": "pc"}, {"outcome": "dysp"}, {"rows": 1999}, {"count": 2}]
)
def test_scores_of_other_cases_or_by_another_measure_do_not_compare(asia, other):
    options = {"method": "hill_climb"} | other
    table = asia[: options.pop("rows", None)].assign(sample_count=options.pop("count", 1))
    assert not bnlab.learn(asia, "hill_climb").compares_with(bnlab.learn(table, **options))


def test_scores_on_other_cut_points_do_not_compare(titanic):
    without_age = bnlab.learn(bnlab.datasets.titanic(), outcome="survived", forbidden=[("age", "survived")])
    assert without_age.network.states["age"] != titanic.network.states["age"]
    assert not without_age.compares_with(titanic)
