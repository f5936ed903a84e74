from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import Network
from bnlab.classify.estimates import BackOffEstimates, Estimates
from bnlab.data.cases import read_cases
from bnlab.errors import recording
from bnlab.network.fitting import fit_cases

PARENTS = [[4, 1, 2], [4], [3, 4], [], [3]]


def random_cases(seed, n=40):
    """Rows of every kind: alone with a weight, with a count, and in groups of several classes and states."""
    rng = np.random.default_rng(seed)
    columns = {"a": rng.normal(size=n), "b": rng.integers(3, size=n), "c": rng.normal(size=n), "d": rng.random(n) < 0.5}
    columns["c"][:3] = np.nan
    units = {
        "sample_weight": rng.uniform(0.2, 3, n),
        "sample_count": rng.integers(1, 4, size=n),
        "sample_group": np.where(rng.random(n) < 0.6, rng.integers(n // 8, size=n), np.nan),
    }
    with recording():  # that the groups are few
        return read_cases(pd.DataFrame({**columns, "class": rng.integers(3, size=n), **units}), missing="state")


def test_a_cpt_backs_off_to_the_one_with_a_parent_fewer():
    cases = read_cases(pd.DataFrame({"x": [0, 0, 1, 1], "p": [0, 0, 0, 1], "class": [0, 0, 0, 1]}))
    estimates = BackOffEstimates(cases, strength=4)
    assert estimates.cpt(0, [2])[0, 0] == pytest.approx((2 + 2 * 0.5) / (3 + 2))
    assert estimates.cpt(0, [1, 2])[0, 0, 0] == pytest.approx((2 + 4 * 0.6) / (3 + 4))
    assert estimates.cpt(0, [1, 2])[1, 0, 0] == pytest.approx(0.6)  # a row that no case fell in


def assert_odds_are_those_of(network, estimates, row):
    odds, label = estimates.odds(map(estimates.factor, range(5), PARENTS))[row], estimates.labels[row]
    expected = network.posteriors(estimates.cases.codes, 4)[0][row]
    assert np.delete(odds, label) == pytest.approx(np.delete(expected, label) / expected[label])


def without_unit_of(row, cases):
    units = cases.units
    return replace(
        cases, weights=units.resampled(units.sizes - (np.arange(len(units.sizes)) == units.ids[row])).weights
    )


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.3]))
def test_the_odds_are_those_of_a_network_refitted_without_the_rows_unit(seed, smoothing):
    cases, row = random_cases(seed), seed % 40
    whole, without = (BackOffEstimates(own, 3.0, smoothing) for own in (cases, without_unit_of(row, cases)))
    without.by_class = whole.by_class  # the base rates and the flows stay those of all the rows
    without.training = without.training._replace(flows=whole.training.flows)
    without.sharp_flows = whole.sharp_flows
    network = Network(cases.variables, PARENTS, [without.cpt(*family) for family in enumerate(PARENTS)])
    assert_odds_are_those_of(network, whole, row)


@given(st.integers(0, 1000))
def test_so_are_the_odds_under_an_even_prior(seed):
    cases, row = random_cases(seed), seed % 40
    assert_odds_are_those_of(fit_cases(without_unit_of(row, cases), PARENTS, 1), Estimates(cases), row)


def test_the_loss_is_the_weighted_mean_of_minus_the_log_posterior():
    estimates = BackOffEstimates(random_cases(0))
    factors = [estimates.factor(*family) for family in enumerate(PARENTS)]
    expected = np.average(np.log1p(estimates.odds(factors).sum(axis=1)), weights=estimates.cases.weights)
    assert estimates.loss(estimates.odds(factors[1:]), factors[0]) == pytest.approx(expected)


def test_dividing_takes_a_factor_out_again():
    estimates = BackOffEstimates(random_cases(0))
    factors = [estimates.factor(*family) for family in enumerate(PARENTS)]
    odds = estimates.odds(factors)
    estimates.multiply(odds, factors[0], divide=True)
    assert odds == pytest.approx(estimates.odds(factors[1:]))


def test_tempering_scales_the_log_odds_ratios():
    plain, tempered = (BackOffEstimates(random_cases(0), exponent=power).cpt(1, [4]) for power in (1, 0.4))
    assert np.diff(np.diff(np.log(tempered)), axis=0) == pytest.approx(0.4 * np.diff(np.diff(np.log(plain)), axis=0))
    assert tempered.sum(axis=1) == pytest.approx(1)


def test_smoothing_moves_counts_between_classes_and_leaves_the_share_of_each_interval():
    cases = random_cases(1, n=2000)
    sharp, smoothed = BackOffEstimates(cases), BackOffEstimates(cases, smoothing=0.3)
    prior = sharp.cpt(4, [])
    assert prior @ smoothed.cpt(2, [4]) == pytest.approx(prior @ sharp.cpt(2, [4]), abs=1e-4)
    assert smoothed.cpt(2, [4])[:, :4].std(axis=0).sum() < 0.8 * sharp.cpt(2, [4])[:, :4].std(axis=0).sum()
    assert smoothed.cpt(2, [4])[:, 4] == pytest.approx(sharp.cpt(2, [4])[:, 4])  # the state "(missing)"
