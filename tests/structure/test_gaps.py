"""Empty cells among the parents of an outcome."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnlab
from bnlab.data.cases import read_cases
from bnlab.errors import InputWarning
from bnlab.structure.outcome.gaps import with_telling_gaps, without_telling_gaps

pytestmark = pytest.mark.filterwarnings("error::bnlab.errors.InputWarning")


def emptied_by_outcome(share, n_rows=4000):
    """P(y) is 0.15 where x is 0, and 0.45 where it is 1. Of the rows without y, this share lacks x."""
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=n_rows)
    y = rng.random(n_rows) < 0.15 + 0.3 * x
    return pd.DataFrame({"x": np.where(~y & (rng.random(n_rows) < share), np.nan, x), "y": y})


def test_a_gap_that_tells_much_is_a_state_and_the_user_is_warned_of_a_leak():
    table = emptied_by_outcome(0.8)
    with pytest.warns(InputWarning, match="column 'x' tells much about 'y'.*leak"):
        network = bnlab.learn(table, outcome="y").network
    assert network.states["x"] == [0, 1, "(missing)"]
    assert network.query("y")[True] == pytest.approx(table["y"].mean(), abs=0.005)
    assert network.predict_proba(table[table["x"].isna()], "y")[True].max() < 0.01


def test_without_that_state_em_finds_the_true_risks():
    table = emptied_by_outcome(0.8)
    network = bnlab.bootstrap(table, edges=[("x", "y")], outcome="y", replicates=2).network
    assert network.query("y")[True] == pytest.approx(table["y"].mean(), abs=0.005)
    np.testing.assert_allclose(network.cpt("y")[True], [0.15, 0.45], atol=0.03)


def test_a_gap_that_tells_little_stays_unknown_and_moves_no_rate():
    table = emptied_by_outcome(0.02)
    network = bnlab.learn(table, outcome="y").network
    assert network.states["x"] == [0, 1]
    assert network.query("y")[True] == pytest.approx(table["y"].mean(), abs=0.001)


def test_a_column_of_noise_becomes_a_parent_for_its_gaps():
    rng = np.random.default_rng(0)
    votes = rng.random(1000) < 0.6
    age = np.where(rng.random(1000) < np.where(votes, 0.05, 0.7), np.nan, rng.uniform(18, 90, 1000))
    table = pd.DataFrame({"age": age, "votes": votes})
    with pytest.warns(InputWarning, match="leak"):
        network = bnlab.learn(table, outcome="votes").network
    assert network.query("votes", {"age": "(missing)"})[True] == pytest.approx(votes[np.isnan(age)].mean(), abs=0.03)


@pytest.mark.parametrize("n_rows", [100, 20_000])
def test_gaps_that_fall_at_random_are_no_state_even_in_a_strong_cause(n_rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 4)))
    y = rng.random(n_rows) < expit(3 * table[0] - 4)
    network = bnlab.learn(table.mask(rng.random(table.shape) < 0.4).assign(y=y), outcome="y").network
    assert not any("(missing)" in states for states in network.states.values())
    assert network.query("y")[True] == pytest.approx(y.mean(), abs=0.3 / np.sqrt(n_rows))


@pytest.mark.parametrize("risks", [(0.01, 0.55), (0.3, 0.7), (0.02, 0.1)])
def test_those_who_skip_a_question_keep_their_own_rate_and_that_is_no_leak(risks):
    rng = np.random.default_rng(0)
    smokes, daily = rng.integers(2, size=(2, 4000))
    y = rng.random(4000) < np.where(smokes, np.take(risks, daily), 0.1)
    table = pd.DataFrame({"smokes": smokes, "daily": np.where(smokes, daily, np.nan), "y": y})
    network = bnlab.learn(table, outcome="y").network
    assert network.query("y", {"smokes": 0})[True] == pytest.approx(y[smokes == 0].mean(), abs=0.005)
    asked = [network.query("y", {"smokes": 1, "daily": answer})[True] for answer in (0, 1)]
    np.testing.assert_allclose(asked, table.groupby("daily")["y"].mean(), atol=0.015)


def test_only_a_state_that_was_made_for_the_outcome_becomes_unknown_again():
    table = pd.DataFrame({"a": [1, 2, None], "b": [None, "u", "v"]})
    cases = read_cases(table)
    back = without_telling_gaps(with_telling_gaps(cases, [0, 1]))
    assert (back.variables, back.codes.tolist()) == (cases.variables, cases.codes.tolist())
    assert not without_telling_gaps(read_cases(table, missing="state")).has_missing
