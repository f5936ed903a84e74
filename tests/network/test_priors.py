import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, norm

import bnlab
from bnlab.network import priors


def additive_table(n_rows, seed=0):
    """Ten parents of three states, so nearly every row of the CPT is empty. Also each row's true risk."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(3, size=(n_rows, 10))).add_prefix("x")
    risk = 1 / (1 + np.exp(3.5 - table[["x0", "x1"]].sum(axis=1)))
    return table.assign(y=rng.random(n_rows) < risk), risk


def test_a_mostly_empty_cpt_keeps_the_overall_rate_and_the_effects():
    (table, _), (fresh, risk) = additive_table(1500), additive_table(500, seed=1)
    network = bnlab.fit(table, [(name, "y") for name in table.columns[:-1]])
    assert network.query("y")[True] == pytest.approx(table["y"].mean(), abs=0.03)
    assert (network.predict_proba(fresh, "y")[True] - risk).abs().mean() < 0.05


def test_leaning_rows_keep_the_childs_overall_share():
    table = pd.DataFrame({"size": np.repeat([1, 2, 3, 4], [90, 30, 20, 10])})
    table["died"] = np.concatenate([np.arange(n) < deaths for n, deaths in [(90, 5), (30, 12), (20, 4), (10, 7)]])
    network = bnlab.fit(table, [("size", "died")])
    assert network.cpt("died")[True] @ np.array([90, 30, 20, 10]) == pytest.approx(28, abs=0.3)


def test_a_handful_of_cases_is_not_near_certain():
    table = pd.DataFrame({"group": ["a"] * 5 + ["b"] * 200, "well": [True] * 5 + [True, False] * 100})
    assert 0.5 < bnlab.fit(table, [("group", "well")]).cpt("well").loc["a", True] < 0.95


def test_a_state_that_never_occurs_gets_the_overall_shares_and_not_even_ones():
    table = pd.DataFrame({"ward": pd.Categorical(list("abc") * 100, list("abcd")), "fell": [True] * 30 + [False] * 270})
    assert bnlab.fit(table, [("ward", "fell")]).cpt("fell").loc["d", True] == pytest.approx(0.1, abs=0.07)


def test_a_deterministic_cpt_that_is_not_additive_stays_sharp():
    table = pd.DataFrame([(a, b, a ^ b) for a, b in itertools.product((0, 1), repeat=2)] * 50, columns=list("abc"))
    np.testing.assert_allclose(bnlab.fit(table, [("a", "c"), ("b", "c")]).cpt("c")[1], [0, 1, 1, 0], atol=0.01)


@pytest.mark.parametrize("name", ["insurance", "alarm"])
def test_auto_is_nearer_to_the_truth_than_one_even_case(name):
    truth = bnlab.datasets.network(name)
    table, fresh = truth.sample(300, seed=3), truth.sample(5000, seed=4)
    auto, even = (
        truth.log_likelihood(fresh) - bnlab.fit(table, truth.edges, prior).log_likelihood(fresh)
        for prior in ("auto", 1)
    )
    assert 0 < auto < 0.8 * even


def test_variables_of_very_many_states_are_fitted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(700, size=(3000, 2)), columns=["a", "b"]).astype("category")
    network = bnlab.fit(table.assign(c=rng.integers(2, size=3000)), [("a", "b"), ("a", "c")])
    assert network.cpt("b").to_numpy().max() < 0.1
    assert abs(network.cpt("c") - 0.5).to_numpy().max() < 0.25


def test_a_misspelt_prior_is_refused():
    with pytest.raises(bnlab.InputError, match='prior must be "auto" or a number'):
        bnlab.fit(pd.DataFrame({"a": [0, 1]}), [], "Auto")


def scales(n_rows, seed):
    """Six five-point scales. The last follows the sum of the others. Also its true probabilities in each row."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(5, size=(n_rows, 5)))
    centres, bounds = 0.4 * (table.sum(axis=1).to_numpy() - 10), np.array([-np.inf, -1.5, -0.5, 0.5, 1.5, np.inf])
    table[5] = np.digitize(centres + rng.normal(size=n_rows), bounds[1:-1])
    return table, np.diff(norm.cdf(bounds - centres[:, None]))


@pytest.mark.parametrize(("n_rows", "most_work"), [(1000, priors.MAX_PRIOR_WORK), (3000, 400_000)])
def test_a_family_of_scales_with_more_rows_than_cases_is_near_the_truth(monkeypatch, n_rows, most_work):
    monkeypatch.setattr(priors, "MAX_PRIOR_WORK", most_work)
    (table, _), (fresh, truth) = scales(n_rows, seed=0), scales(1000, seed=1)
    network = bnlab.fit(table, [(parent, 5) for parent in range(5)])
    assert entropy(truth, network.predict_proba(fresh, 5), axis=1).mean() < 0.03
