import numpy as np
import pandas as pd
import pytest

from bnlab.regression.sampling import distinct_rows, sample_rows


def test_a_sample_of_counts_keeps_their_shares_and_never_counts_more_cases_than_it_may_hold():
    rng = np.random.default_rng(0)
    counts = np.ceil(rng.pareto(0.8, 50_000))
    is_marked = rng.random(50_000) < 0.3
    sample = sample_rows(np.zeros(50_000), counts, 1, 5000)
    assert len(sample.rows) <= 5000 == pytest.approx(sample.weights.sum(), rel=0.01)
    assert counts.argmax() in sample.rows
    share = np.average(is_marked[sample.rows], weights=sample.weights)
    assert share == pytest.approx(np.average(is_marked, weights=counts), abs=0.01)


def test_sampling_adds_no_evidence_to_light_rows():
    sample = sample_rows(np.zeros(10_000), np.full(10_000, 0.01), 1, 1000)
    assert 95 < sample.weights.sum() * 1.05 < 100


def test_distinct_rows_are_those_that_pandas_counts():
    codes = np.random.default_rng(0).integers(-1, 3, size=(5, 2000)).astype(np.int16)
    rows, weights = distinct_rows(list(codes), np.ones(2000))
    found = dict(zip(map(tuple, codes.T[rows].tolist()), weights, strict=True))
    assert found == pd.DataFrame(codes.T).value_counts().to_dict()
