import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bnlab.data.shares import Observations
from bnlab.data.units import read_units


def observations(n_rows, **columns):
    return Observations(read_units(pd.DataFrame({"row": np.zeros(n_rows), **columns}))), np.ones(n_rows, bool)


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_a_share_of_plain_rows_or_of_their_counts_has_wilsons_interval(hits):
    expected = hits / 20, *stats.binomtest(hits, 20).proportion_ci(method="wilson")
    seen, rows = observations(20)
    assert seen.share(np.arange(20) < hits, rows)[:3] == pytest.approx(expected)
    seen, rows = observations(2, sample_count=[hits, 20 - hits])
    assert seen.share(np.array([True, False]), rows)[:3] == pytest.approx(expected)
    assert seen.count(rows) == seen.count_units(rows) == 20


def test_a_mean_has_students_interval_and_repeated_visits_do_not_narrow_it():
    values = np.random.default_rng(0).normal(size=30)
    expected = values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()
    seen, rows = observations(31)
    assert seen.mean(np.append(values, np.nan), rows)[:3] == pytest.approx(expected)
    seen, rows = observations(120, sample_group=np.arange(30).repeat(4))
    assert seen.mean(values.repeat(4), rows)[:3] == pytest.approx(expected)
    assert (seen.count(rows), seen.count_units(rows)) == (120, 30)


def test_a_difference_within_people_has_the_interval_of_the_paired_test():
    rng = np.random.default_rng(0)
    before = rng.normal(0, 5, 30)
    after = before + rng.normal(1, 1, 30)
    seen, _ = observations(60, sample_group=np.tile(np.arange(30), 2))
    values, is_after = np.append(before, after), np.arange(60) >= 30
    difference = seen.mean(values, is_after) - seen.mean(values, ~is_after)
    assert difference[1:3] == pytest.approx(stats.ttest_rel(after, before).confidence_interval())


@pytest.mark.parametrize("design", ["weights", "groups"])
def test_the_interval_of_a_share_covers_with_uneven_weights_and_with_groups(design):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        if design == "weights":
            seen, rows = observations(240, sample_weight=rng.lognormal(size=240))
            hits = rng.random(240) < 0.3
        else:
            seen, rows = observations(240, sample_group=np.arange(40).repeat(6))
            hits = rng.random(240) < rng.beta(0.3, 0.7, 40).repeat(6)
        share = seen.share(hits, rows)
        covered.append(share.low <= 0.3 <= share.high)
    assert 0.92 <= np.mean(covered) <= 0.99
