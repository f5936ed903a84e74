from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import Network
from bnlab.classify import families as module
from bnlab.classify.drafts import set_parents
from bnlab.classify.families import Families
from bnlab.classify.selective import SelectiveBlankets
from bnlab.classify.votes import Vote, cast, log_loss
from bnlab.data.cases import read_cases
from bnlab.structure.constraints import Constraints


def random_cases(seed, n=40):
    rng = np.random.default_rng(seed)
    columns = {"a": rng.normal(size=n), "b": rng.integers(3, size=n), "c": rng.normal(size=n), "d": rng.random(n) < 0.5}
    columns["c"][:3] = np.nan
    table = pd.DataFrame({**columns, "class": rng.integers(3, size=n), "sample_weight": rng.uniform(0.2, 3, n)})
    return read_cases(table, missing="state")


def test_a_table_leans_on_the_one_with_a_parent_fewer():
    cases = read_cases(pd.DataFrame({"x": [0, 0, 1, 1], "p": [0, 0, 0, 1], "class": [0, 0, 0, 1]}))
    families = Families(cases, strength=4)
    assert families.table(0, [2])[0, 0] == pytest.approx((2 + 2 * 0.5) / (3 + 2))
    assert families.table(0, [1, 2])[0, 0, 0] == pytest.approx((2 + 4 * 0.6) / (3 + 4))
    assert families.table(0, [1, 2])[1, 0, 0] == pytest.approx(0.6)  # a row that no case fell in


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.3]))
def test_the_odds_are_those_of_a_network_refitted_without_the_whole_row(seed, blur):
    cases = random_cases(seed)
    problem = SelectiveBlankets(cases, Constraints.of(cases))
    problem.families = whole = Families(cases, 3.0, blur)
    draft, parents = problem.limits.start.copy(), [[4, 1, 2], [4], [3, 4], [], [3]]
    for child, its_parents in enumerate(parents):
        set_parents(draft, child, its_parents)
    odds, row = problem.odds(draft), seed % 40
    without = Families(replace(cases, weights=np.where(np.arange(40) == row, 0, cases.weights)), 3.0, blur)
    without.by_class = whole.by_class  # the base rates and the flows stay those of all the rows
    without.training = without.training._replace(flows=whole.training.flows)
    network = Network(cases.variables, parents, [without.table(*family) for family in enumerate(parents)])
    expected = network.posteriors(cases.codes, 4)[0][row]
    label = cases.codes[4, row]
    assert np.delete(odds[row], label) == pytest.approx(np.delete(expected, label) / expected[label])


@pytest.mark.parametrize("run", [1, 7, 500])
def test_the_loss_is_the_weighted_mean_of_minus_the_log_posterior(run):
    rng = np.random.default_rng(0)
    odds, weights = np.exp(rng.normal(-3, 9, size=(500, 3))), rng.random(500).repeat(run)[:500]
    vote = Vote(rng.random((4, 3)), rng.integers(4, size=500).astype(np.uint32), rng.random(500))
    after = odds * vote.table[vote.cells] / vote.own[:, None]
    assert log_loss(odds, vote, weights) == pytest.approx(np.average(np.log1p(after.sum(1)), weights=weights))
    cast(after, vote, True)
    assert after == pytest.approx(odds)


def test_blurring_moves_counts_between_classes_and_leaves_the_share_of_each_interval():
    cases = random_cases(1, n=2000)
    sharp, blurred = Families(cases), Families(cases, blur=0.3)
    prior = sharp.table(4, [])
    assert prior @ blurred.table(2, [4]) == pytest.approx(prior @ sharp.table(2, [4]), abs=1e-4)
    assert blurred.table(2, [4])[:, :4].std(axis=0).sum() < 0.8 * sharp.table(2, [4])[:, :4].std(axis=0).sum()
    assert blurred.table(2, [4])[:, 4] == pytest.approx(sharp.table(2, [4])[:, 4])  # the state for gaps


def test_the_cache_of_votes_stays_within_its_bound(monkeypatch):
    monkeypatch.setattr(module, "CACHE_BYTES", 5_000)
    families = Families(random_cases(0))
    for child in range(4):
        for parent in set(range(4)) - {child}:
            families.vote(child, (parent,))
    assert len(families._votes) <= 4
