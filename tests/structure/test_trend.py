"""The score "trend", and the choice that "auto" makes."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlab
from bnlab.data.cases import read_cases
from bnlab.structure.constraints import Constraints
from bnlab.structure.problem import LearningProblem
from bnlab.structure.trend import normal_scores

CHAIN = {frozenset("ab"), frozenset("bc"), frozenset("cd")}


def skeleton(result):
    return set(map(frozenset, result.edges))


def chain(n_rows=1000, seed=0, strength=0.9):
    """a -> b -> c -> d, so strong that the quartiles of one number do not separate its neighbours."""
    columns = np.random.default_rng(seed).normal(size=(4, n_rows))
    for k in range(1, 4):
        columns[k] = strength * columns[k - 1] + math.sqrt(1 - strength**2) * columns[k]
    return pd.DataFrame(dict(zip("abcd", columns, strict=True)))


def test_normal_scores_are_van_der_waerdens_and_a_weight_counts_as_so_many_rows():
    rng = np.random.default_rng(0)
    values, counts = rng.integers(8, size=30).astype(float), rng.integers(1, 4, 30)
    rows = np.repeat(values, counts)
    expected = stats.norm.ppf((stats.rankdata(rows) - 0.5) / len(rows))
    np.testing.assert_allclose(np.repeat(normal_scores(values, counts), counts), expected, atol=1e-12)


def test_edges_gain_what_a_least_squares_regression_on_normal_scores_gains():
    rng = np.random.default_rng(0)
    group, x = rng.integers(3, size=1500), rng.normal(size=1500)
    table = pd.DataFrame({"group": np.array(list("abc"))[group], "x": np.exp(x)})
    table["y"] = (0.3 * x + 0.4 * (group == 1) + rng.normal(size=1500)) ** 3
    z = table[["x", "y"]].rank().apply(lambda ranks: stats.norm.ppf((ranks - 0.5) / 1500))
    _, (squares,), *_ = np.linalg.lstsq(np.column_stack([np.eye(3)[group], z["x"]]), z["y"])
    gain = 1500 / 2 * math.log(z["y"].var(ddof=0) / (squares / 1500))
    found = bnlab.score(table, [("group", "y"), ("x", "y")], "trend") - bnlab.score(table, [], "trend")
    assert found == pytest.approx(gain - 3 * 0.9 - 2 * 2 * math.log(3), abs=0.3)


def test_every_search_finds_a_chain_of_numbers(learn):
    table = chain()
    result = learn(np.exp(table))
    assert (result.scored_by, skeleton(result)) == ("trend", CHAIN)
    assert result.score == result.fitness == pytest.approx(bnlab.score(table, result.edges, "trend"))
    assert result.score == pytest.approx(bnlab.score(table, result.network.edges, "auto"))


def test_counting_joins_the_ends_of_that_chain():
    assert skeleton(bnlab.learn(chain(5000), score="sparse")) > CHAIN == skeleton(bnlab.learn(chain(5000)))


def test_the_exact_search_finds_the_best_of_all_networks_under_trend(oracle):
    table = chain(150, strength=0.4).set_axis(range(4), axis=1).drop(columns=3)
    table[2] = table[2].abs()
    best = max(bnlab.score(table, list(dag), "trend") for dag in oracle.all_dags(3))
    assert bnlab.learn(table, "exact", score="trend").score == pytest.approx(best)


def test_a_u_shape_is_found_and_points_from_its_cause():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 300))
    assert bnlab.learn(pd.DataFrame({"y": x**2 + noise, "x": x, "z": other}), score="trend").edges == [("x", "y")]


def test_five_weak_causes_among_scales_are_found_and_predict_better_than_counting():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 6, (2000, 5)), columns=list("abcde"))
    table["y"] = pd.qcut(table.sum(axis=1) + rng.normal(0, 3, 2000), 5, labels=False)
    result, by_counts = bnlab.learn(table[:600]), bnlab.learn(table[:600], score="sparse")
    assert result.network.parents("y") == list("abcde")
    assert result.network.log_likelihood(table[600:]) > by_counts.network.log_likelihood(table[600:]) + 100


def test_a_family_stays_within_what_a_cpt_can_hold():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 10)))
    result = bnlab.learn(table.assign(y=table.sum(axis=1)), order=[*range(10), "y"], generations=2)
    assert 10_000 < result.network.cpt("y").size <= 100_000


def test_codes_of_states_are_counted_as_their_names_are(alarm):
    by_codes = bnlab.learn(alarm.apply(lambda column: column.cat.codes + 1), "hill_climb")
    assert (by_codes.scored_by, by_codes.edges) == ("sparse", bnlab.learn(alarm, "hill_climb").edges)


def test_among_categories_trend_is_sparse(alarm):
    edges = bnlab.datasets.network("alarm").edges
    short = alarm.head(2000)  # on a longer table the two have other prices
    assert bnlab.score(short, edges, "trend") == pytest.approx(bnlab.score(short, edges, "sparse"))


def test_categories_beside_many_numbers_get_no_false_edges():
    network = bnlab.datasets.network("alarm")
    numbers = [chain(2000, seed).add_suffix(str(seed)) for seed in range(6)]
    result = bnlab.learn(pd.concat([network.sample(2000, seed=3), *numbers], axis=1))
    true = set(map(frozenset, network.edges))
    true |= {frozenset(f"{name}{seed}" for name in edge) for edge in CHAIN for seed in range(6)}
    assert result.scored_by == "trend"
    assert len(skeleton(result) - true) <= 1
    assert len(skeleton(result) & true) >= 58


@pytest.mark.parametrize("switch", ["number", "category", "scale"])
def test_an_effect_that_another_cause_reverses_is_found_beside_trends(switch):
    rng = np.random.default_rng(1)
    side = {"number": rng.normal(size=1000), "category": rng.choice([-1, 1], 1000), "scale": rng.integers(-2, 3, 1000)}
    table = chain().assign(side=side[switch], dose=rng.normal(size=1000))
    table["y"] = table["side"] * table["dose"] + rng.normal(0, 0.5, 1000)
    found = skeleton(bnlab.learn(table, score="trend"))
    assert found >= CHAIN
    assert set().union(*(found - CHAIN)) == {"side", "dose", "y"}


def test_an_interaction_gains_what_the_counts_give_beyond_each_cause_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(3, size=(900, 2)), columns=["a", "b"])
    table["y"] = (table["a"] + table["b"] + (rng.random(900) < 0.3)) % 3

    def gain(*causes):
        counts = pd.crosstab([table[cause] for cause in causes], table["y"])
        return stats.chi2_contingency(counts, lambda_="log-likelihood").statistic / 2

    found = bnlab.score(table, [("a", "y"), ("b", "y")], "trend") - bnlab.score(table, [], "trend")
    assert found == pytest.approx(gain("a", "b") - gain("a") - gain("b") - 8 * 0.9 - 3 * 2 * math.log(3))


@pytest.mark.parametrize("n_numbers", [2, 45])
def test_an_xor_beside_numbers_is_still_found(n_numbers):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, n_numbers)))
    table[["a", "b"]] = rng.random((500, 2)) < 0.5
    table["c"] = table["a"] ^ table["b"] ^ (rng.random(500) < 0.1)
    result = bnlab.learn(table, generations=6)
    assert sum(set(edge) < set("abc") for edge in result.edges) == 2


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(size=(300, 15)),
        lambda rng: rng.normal(size=(20, 30)),
        lambda rng: rng.integers(1, 6, (1000, 15)),
        lambda rng: rng.choice(list("abcd"), (300, 15), p=[0.95, 0.03, 0.01, 0.01]),
        lambda rng: np.where(rng.random((300, 8)) < 0.3, np.nan, rng.normal(size=(300, 8))),
    ],
    ids=["skewed", "few rows", "scales", "rare states", "empty cells"],
)
def test_noise_gets_at_most_one_edge(draw):
    table = pd.DataFrame(draw(np.random.default_rng(0)))
    assert max(len(bnlab.learn(table, score=score, generations=2).edges) for score in ("auto", "trend")) <= 1


def test_a_copied_column_and_a_constant_do_no_harm():
    table = chain(20_000).assign(copy=lambda table: 2 * table["a"], constant=1)
    edges = bnlab.learn(table, "exact", score="trend").edges
    assert len(edges) == 4
    assert {frozenset(name.replace("copy", "a") for name in edge) for edge in edges} == CHAIN | {frozenset("a")}


def test_knowledge_is_obeyed():
    result = bnlab.learn(chain(), required=[("d", "a")], forbidden=[("b", "c"), ("c", "b")], tiers=[["b"], ["a"]])
    assert result.scored_by == "trend"
    assert {("d", "a"), ("b", "a")} <= set(result.edges)
    assert frozenset("bc") not in skeleton(result)


def test_a_table_of_counts_scores_as_its_rows():
    rows = chain(300).round().astype(int)
    counted = rows.value_counts().rename("sample_count").reset_index()
    edges = [("a", "b"), ("a", "c"), ("b", "c")]
    assert bnlab.score(counted, edges, "trend") == pytest.approx(bnlab.score(rows, edges, "trend"))


@pytest.mark.parametrize("how", ["at random", "where a is high"])
def test_a_number_with_empty_cells_still_separates_its_neighbours(how):
    table = chain()
    chance = 0.3 if how == "at random" else 0.6 * (table["a"] > 0)
    table["b"] = table["b"].mask(np.random.default_rng(1).random(1000) < chance)
    result = bnlab.learn(table)
    assert (result.scored_by, skeleton(result)) == ("trend", CHAIN)


def test_the_state_missing_is_outside_the_order_and_can_have_edges():
    table = chain(strength=0)
    table["b"] = table["b"].mask(table["a"] + table["d"] / 9 > 0.5).round(1)
    assert frozenset("ab") in skeleton(bnlab.learn(table, score="trend", missing="state"))


@pytest.mark.parametrize(("cause", "effect"), ["ab", "ba"])
def test_setting_a_number_orients_its_edge(cause, effect):
    table = chain(strength=0.6)[["a", "b"]].set_axis([cause, effect], axis=1)[["a", "b"]]
    table.loc[:399, effect] = np.random.default_rng(1).normal(size=400)
    table["set"] = np.where(table.index < 400, effect, None)
    result = bnlab.learn(table, interventions="set")
    assert (result.scored_by, result.edges) == ("trend", [(cause, effect)])


@pytest.mark.parametrize("score", ["auto", "trend"])
def test_an_outcome_keeps_its_regression_and_the_rest_follows_trends(score):
    table = chain()
    table["ill"] = np.random.default_rng(1).logistic(size=1000) < 2 * table["d"]
    result = bnlab.learn(table, outcome="ill", score=score)
    assert (result.scored_by, skeleton(result)) == ("trend", CHAIN | {frozenset(("d", "ill"))})
    assert result.score == pytest.approx(result.fitness)
    assert result.edit(drop=[("d", "ill")]).score < result.score


def test_replicates_keep_the_choice_of_the_whole_table():
    x = np.random.default_rng(0).integers(1, 8, 300)
    zigzag, line = (
        read_cases(pd.DataFrame({"x": x, "y": y})) for y in (x % 2, x + np.random.default_rng(1).normal(0, 3, 300))
    )
    by_counts, by_trends = (LearningProblem(cases, Constraints.of(cases)) for cases in (zigzag, line))
    assert by_counts.scored_by == by_counts.of_replicate(line).scored_by == "sparse"
    assert by_trends.scored_by == by_trends.of_replicate(zigzag).scored_by == "trend"


def test_the_bootstrap_finds_a_chain_of_numbers():
    assert set(map(frozenset, bnlab.bootstrap(chain(), 5).consensus().edges)) == CHAIN


def test_a_table_too_wide_for_trends_is_refused_by_name_and_counted_by_default():
    states = pd.Categorical([f"state {k % 31}" for k in range(62)])
    table = pd.DataFrame(dict.fromkeys(range(240), states)).assign(x=np.arange(62) / 7)
    with pytest.raises(bnlab.InputError, match=r"241 variables.*'sparse'"):
        bnlab.score(table, [], "trend")
    assert bnlab.score(table, [], "auto") == bnlab.score(table, [], "sparse")


@pytest.mark.parametrize("spread", ["even", "two humps", "squashed"])
def test_the_effects_of_a_cause_with_short_tails_are_not_joined(spread):
    """The first two are straight as measured. The last is a normal cause that was recorded as a share."""
    rng = np.random.default_rng(0)
    normal = rng.normal(size=3000)
    humps = 0.4 * normal + rng.choice([-1, 1], 3000)
    cause = {"even": rng.uniform(-1.7, 1.7, 3000), "two humps": humps, "squashed": normal}[spread]
    table = pd.DataFrame(cause[:, None] + rng.normal(0, 0.4, (3000, 2)), columns=["foot", "reading"])
    table["age"] = np.tanh(cause) if spread == "squashed" else cause
    assert bnlab.ci_test(table, "foot", "reading", "age").p_value > 0.01
    assert set(map(frozenset, bnlab.learn(table).edges)) == {frozenset(["age", name]) for name in ("foot", "reading")}
