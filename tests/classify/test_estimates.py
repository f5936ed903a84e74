from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import Network
from bnlab.classify import estimates as module
from bnlab.classify.estimates import BackOffEstimates, Estimates
from bnlab.classify.factors import ClassFactor, log_loss, multiply
from bnlab.data.cases import Cases, read_cases
from bnlab.network.fitting import fit_cases

PARENTS = [[4, 1, 2], [4], [3, 4], [], [3]]


def backing_off(cases, *options, **more):
    return BackOffEstimates(cases, np.arange(len(cases.weights)), *options, **more)


def random_cases(seed, n=40):
    rng = np.random.default_rng(seed)
    columns = {"a": rng.normal(size=n), "b": rng.integers(3, size=n), "c": rng.normal(size=n), "d": rng.random(n) < 0.5}
    columns["c"][:3] = np.nan
    table = pd.DataFrame({**columns, "class": rng.integers(3, size=n), "sample_weight": rng.uniform(0.2, 3, n)})
    return read_cases(table, missing="state")


def test_a_cpt_backs_off_to_the_one_with_a_parent_fewer():
    cases = read_cases(pd.DataFrame({"x": [0, 0, 1, 1], "p": [0, 0, 0, 1], "class": [0, 0, 0, 1]}))
    estimates = backing_off(cases, strength=4)
    assert estimates.cpt(0, [2])[0, 0] == pytest.approx((2 + 2 * 0.5) / (3 + 2))
    assert estimates.cpt(0, [1, 2])[0, 0, 0] == pytest.approx((2 + 4 * 0.6) / (3 + 4))
    assert estimates.cpt(0, [1, 2])[1, 0, 0] == pytest.approx(0.6)  # a row that no case fell in


def with_twins(cases):
    """The cases with a second row, of another class, for the first ten; and each row's patient."""
    patients = np.r_[:40, :10]
    codes = cases.codes.take(patients, axis=1)
    codes[4, 40:] = (codes[4, 40:] + 1) % 3
    return Cases(cases.variables, codes, np.r_[np.full(10, 0.3), cases.weights[10:], np.full(10, 0.7)]), patients


def assert_odds_are_those_of(network, estimates, row):
    odds, label = estimates.odds(map(estimates.factor, range(5), PARENTS))[row], estimates.labels[row]
    expected = network.posteriors(estimates.cases.codes, 4)[0][row]
    assert np.delete(odds, label) == pytest.approx(np.delete(expected, label) / expected[label])


def without_one(cases, patients, row):
    return replace(cases, weights=np.maximum(cases.weights - (patients == patients[row]), 0))


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.3]))
def test_the_odds_are_those_of_a_network_refitted_without_one_case_or_patient(seed, smoothing):
    (cases, patients), row = with_twins(random_cases(seed)), seed % 50
    whole = BackOffEstimates(cases, patients, 3.0, smoothing)
    without = BackOffEstimates(without_one(cases, patients, row), patients, 3.0, smoothing)
    without.by_class = whole.by_class  # the base rates and the flows stay those of all the rows
    without.training = without.training._replace(flows=whole.training.flows)
    network = Network(cases.variables, PARENTS, [without.cpt(*family) for family in enumerate(PARENTS)])
    assert_odds_are_those_of(network, whole, row)


@given(st.integers(0, 1000))
def test_so_are_the_odds_under_an_even_prior(seed):
    (cases, patients), row = with_twins(random_cases(seed)), seed % 50
    assert_odds_are_those_of(fit_cases(without_one(cases, patients, row), PARENTS, 1), Estimates(cases, patients), row)


def test_the_loss_with_one_more_factor_leaves_out_both_rows_of_a_patient():
    estimates = BackOffEstimates(*with_twins(random_cases(0)))
    factors = [estimates.factor(*family) for family in enumerate(PARENTS)]
    expected = np.average(np.log1p(estimates.odds(factors).sum(axis=1)), weights=estimates.cases.weights)
    assert estimates.loss(estimates.odds(factors[1:]), factors[0]) == pytest.approx(expected)


def test_tempering_scales_the_log_odds_ratios():
    plain, tempered = (backing_off(random_cases(0), exponent=power).cpt(1, [4]) for power in (1, 0.4))
    assert np.diff(np.diff(np.log(tempered)), axis=0) == pytest.approx(0.4 * np.diff(np.diff(np.log(plain)), axis=0))
    assert tempered.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("run", [1, 7, 500])
def test_the_loss_is_the_weighted_mean_of_minus_the_log_posterior(run):
    rng = np.random.default_rng(0)
    odds, weights = np.exp(rng.normal(-3, 9, size=(500, 3))), rng.random(500).repeat(run)[:500]
    factor = ClassFactor(rng.random((4, 3)), rng.integers(4, size=500).astype(np.uint32), rng.random(500))
    alone = np.arange(500), np.zeros(500, np.int16)  # no row has a twin
    after = odds * factor.cpt[factor.cells] / factor.left_out[:, None]
    assert log_loss(odds, factor, *alone, weights) == pytest.approx(np.average(np.log1p(after.sum(1)), weights=weights))
    multiply(after, factor, *alone, True)
    assert after == pytest.approx(odds)


def test_smoothing_moves_counts_between_classes_and_leaves_the_share_of_each_interval():
    cases = random_cases(1, n=2000)
    sharp, smoothed = backing_off(cases), backing_off(cases, smoothing=0.3)
    prior = sharp.cpt(4, [])
    assert prior @ smoothed.cpt(2, [4]) == pytest.approx(prior @ sharp.cpt(2, [4]), abs=1e-4)
    assert smoothed.cpt(2, [4])[:, :4].std(axis=0).sum() < 0.8 * sharp.cpt(2, [4])[:, :4].std(axis=0).sum()
    assert smoothed.cpt(2, [4])[:, 4] == pytest.approx(sharp.cpt(2, [4])[:, 4])  # the state "(missing)"


def test_the_cache_of_factors_stays_within_its_bound(monkeypatch):
    monkeypatch.setattr(module, "CACHE_BYTES", 5_000)
    estimates = backing_off(random_cases(0))
    for child in range(4):
        for parent in set(range(4)) - {child}:
            estimates.factor(child, (4, parent))
    assert len(estimates._factors) <= 4
