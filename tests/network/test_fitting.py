"""Counting, EM and sampling."""

import numpy as np
import pandas as pd
import pytest

from bnlab import InputError, datasets, fit
from bnlab.errors import InputWarning
from bnlab.network.model import parts_of


def emptied(table, share, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def assert_same_tables(first, second, atol=1e-12):
    for a, b in zip(parts_of(first).cpts, parts_of(second).cpts, strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=atol)


def test_the_prior_is_spread_over_the_whole_table():
    table = pd.DataFrame({"a": [0, 0, 0, 1], "b": ["x", "x", "y", "y"]})
    network = fit(table, [("a", "b")], prior=2)
    np.testing.assert_allclose(network.cpt("a"), [[4 / 6, 2 / 6]])
    np.testing.assert_allclose(network.cpt("b"), [[2.5 / 4, 1.5 / 4], [0.5 / 2, 1.5 / 2]])


def test_without_a_prior_an_unseen_row_is_uniform():
    table = pd.DataFrame({"a": pd.Categorical(["low", "low"], ["low", "max"]), "b": [1, 2]})
    network = fit(table.assign(sample_weight=[3, 1]), [("a", "b")], prior=0)
    np.testing.assert_allclose(network.cpt("b"), [[0.75, 0.25], [0.5, 0.5]])


def test_counts_equal_a_crosstab():
    alarm = datasets.network("alarm")
    table = alarm.sample(2000)
    counts = pd.crosstab([table["INTUBATION"], table["VENTLUNG"]], table["VENTALV"], dropna=False) + 1 / 48
    cpt = fit(table, alarm.edges, prior=1).cpt("VENTALV")
    np.testing.assert_allclose(cpt, counts.div(counts.sum(axis=1), axis=0).loc[cpt.index, cpt.columns])


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_weight_counts_like_repeated_rows(lawn, share):
    table, weights = emptied(lawn.sample(60), share), np.arange(60) % 4
    repeated = table.loc[table.index.repeat(weights)]
    assert_same_tables(fit(table.assign(sample_count=weights), lawn.edges), fit(repeated, lawn.edges))


def test_em_reaches_the_closed_form_when_the_cause_is_sometimes_unknown():
    # b is always seen, so the maximum of the likelihood is P(b) from all rows times P(a | b) from the complete ones.
    table = pd.DataFrame({"a": [0, 1, 0, 1, None], "b": [0, 0, 1, 1, 1], "sample_weight": [30, 10, 5, 15, 40]})
    network = fit(table, [("a", "b")], prior=0)
    assert network.probability({"a": 1, "b": 1}) == pytest.approx(0.6 * 0.75, abs=1e-5)
    assert network.probability({"a": 1, "b": 0}) == pytest.approx(0.4 * 0.25, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_em_ends_at_a_fixed_point_of_em_by_brute_force(random_network, joint, seed):
    truth = random_network(seed, n_nodes=6)
    table = emptied(truth.sample(150), 0.3)
    network = fit(table, truth.edges, prior=1)
    completed = [joint(network, row.dropna().to_dict()) for _, row in table.iterrows()]
    expected = sum(array / array.sum() for array in completed)
    for node, parents in enumerate(parts_of(network).parents):
        counts = np.einsum(expected, range(6), [*parents, node]) + 1 / parts_of(network).cpts[node].size
        np.testing.assert_allclose(parts_of(network).cpts[node], counts / counts.sum(axis=-1, keepdims=True), atol=1e-3)


def test_em_on_alarm_beats_the_generating_tables_on_their_own_sample():
    alarm = datasets.network("alarm")
    table = emptied(alarm.sample(3000), 0.2)
    assert fit(table, alarm.edges).log_likelihood(table) > alarm.log_likelihood(table)


def test_row_order_changes_nothing(lawn):
    table = emptied(lawn.sample(200), 0.3)
    assert fit(table, lawn.edges) == fit(table[::-1], lawn.edges)


def test_em_is_exact_on_a_network_too_dense_to_propagate_whole(dense, recwarn):
    table = emptied(dense.sample(40), 0.2)
    network = fit(table, dense.edges)
    assert not recwarn
    assert network.log_likelihood(table) > dense.log_likelihood(table)


def test_a_row_too_hard_for_em_still_counts_where_it_is_whole(dense):
    table = dense.sample(20).assign(extra=["x"] + ["y"] * 19)
    table.iloc[0, :40] = np.nan
    with pytest.warns(InputWarning, match="too many missing values"):
        network = fit(table, dense.edges, prior=0)
    assert network.query("extra")["x"] == pytest.approx(1 / 20)


def test_odd_columns_fit_and_answer():
    table = pd.DataFrame({0: [1, 2, None, 2], "a b": [1, "u", True, "u"], "same": "x", 3: [True, False, True, False]})
    network = fit(table, [(0, "a b"), ("a b", 3)], prior=1)
    assert network.states[0] == [1, 2]
    assert network.query("same").to_dict() == {"x": 1.0}
    assert network.query(3, {"a b": "u", 0: 2.0})[False] > 0.8
    assert network.predict_proba(table, 3).shape == (4, 2)
    assert fit(table[:1], []).query(0).to_dict() == {1: 1.0}


def test_cut_points_stay_with_the_network():
    network = fit(datasets.titanic(), [("age", "survived")], bins={"age": [14]})
    child = network.query("survived", {"age": 9})
    assert child.equals(network.query("survived", {"age": "<= 14"}))
    np.testing.assert_allclose(network.predict_proba(pd.DataFrame({"age": [9.5]}), "survived").iloc[0], child)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"edges": [(0, 1), (1, 2), (2, 0)]}, "cycle: 0 -> 1 -> 2 -> 0"),
        ({"edges": [(3, 3)]}, "cycle: 3 -> 3"),
        ({"edges": [(0, "x")]}, "no variable 'x'"),
        ({"edges": [(parent, 40) for parent in range(40)]}, "CPT of 40 would have"),
        ({"edges": [], "prior": -1}, "prior must be"),
    ],
)
def test_a_bad_fit_says_what_is_wrong(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(pd.DataFrame(np.eye(2, 41, dtype=int) + np.c_[[0, 2]]), **arguments)


@pytest.mark.parametrize("seed", range(3))
def test_samples_follow_the_joint_distribution(random_network, joint, seed):
    network, n = random_network(seed, n_nodes=5), 100_000
    table, expected = network.sample(n), joint(network)
    counts = np.zeros(expected.shape)
    np.add.at(counts, tuple(table[name].cat.codes for name in table), 1)
    assert (abs(counts - n * expected) <= 5 * np.sqrt(n * expected)).all()


def test_a_sample_is_seeded_and_categorical(lawn):
    assert lawn.sample(50).equals(lawn.sample(50, seed=0))
    assert not lawn.sample(50).equals(lawn.sample(50, seed=1))
    assert lawn.sample(0)["grass"].cat.categories.tolist() == ["wet", "dry"]
    for n in (-1, 2.5, 10**12):
        with pytest.raises(InputError, match="n must be"):
            lawn.sample(n)
