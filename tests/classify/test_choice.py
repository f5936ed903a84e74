"""The default classifier keeps the better of its two models, keeps steps sharp, and finds nothing in noise."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bnlab import BNClassifier


@pytest.mark.parametrize("n_noise", [0, 3, 20])
def test_a_band_keeps_its_rate_beside_columns_of_noise(n_noise):
    errors = []  # of several tables, since a cut can miss the edge of the band by some rows
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1000, 1 + n_noise))
        in_band = np.abs(X[:, 0] - 0.3) < 0.25
        y = rng.random(1000) < np.where(in_band, 0.87, 0.15)
        found = BNClassifier().fit(X, y).predict_proba(X)[:, 1]
        errors.append(found[in_band].mean() - y[in_band].mean())
    assert np.abs(errors).mean() < 0.03


@pytest.mark.parametrize("seed", range(2))
def test_in_noise_of_60_rows_and_1500_columns_it_finds_nothing(seed):
    X = np.random.default_rng(seed).normal(size=(60, 1500))
    model = BNClassifier().fit(X, np.arange(60) % 2)
    assert model.predictors_ == []
    assert model.predict_proba(X[:1])[0] == pytest.approx(0.5)


def test_a_regression_that_wins_by_luck_on_a_short_table_of_noise_stays_near_a_coin():
    rng = np.random.default_rng(1)
    models = [BNClassifier().fit(X, np.arange(40) % 2) for X in rng.normal(size=(40, 40, 15))]
    lucky = [model for model in models if len(model.predictors_) == 15]
    losses = [-np.log(model.predict_proba(rng.normal(size=(500, 15)))).mean() for model in lucky]
    assert np.median(losses) < np.log(2) + 0.03


@pytest.mark.parametrize(("n_classes", "required"), [(12, []), (2, [("x0", "x1")])])
def test_nor_does_it_where_there_is_no_regression(n_classes, required):
    X = np.random.default_rng(0).normal(size=(120, 300))
    assert BNClassifier(required=required).fit(X, np.arange(120) % n_classes).predictors_ == []


def test_two_real_features_are_found_among_hundreds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 300))
    truth = expit(1.5 * (X[:, 7] - X[:, 99]))
    y = rng.random(1200) < truth
    model = BNClassifier().fit(X[:200], y[:200])
    assert {"x7", "x99"} <= set(model.predictors_)
    assert log_loss(y[200:], model.predict_proba(X[200:])) < 1.15 * log_loss(y[200:], truth[200:])


def test_a_blanket_that_fits_almost_separable_classes_by_luck_loses_to_the_regression():
    """Ratings from 1 to 10, as of cells under a microscope. Few cases are in doubt, so a search can learn them all."""
    for seed in range(6):
        rng = np.random.default_rng(seed)
        y = rng.random(500) < 0.35
        severity = 0.3 * rng.normal(size=(500, 1)) + 1.4 * y[:, None]
        X = np.exp(severity + 0.7 * rng.normal(size=(500, 9))).round().clip(1, 10)
        assert BNClassifier().fit(X, y).fitted_by_ == "regression"


def test_a_blanket_of_many_real_edges_beats_the_regression():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, 12))
    y = (X[:, :3].all(axis=1) | X[:, 3:6].all(axis=1) | X[:, 6:9].all(axis=1)) ^ (rng.random(3000) < 0.02)
    model = BNClassifier().fit(X[:1500], y[:1500])
    assert model.fitted_by_ == "counting"
    assert model.score(X[1500:], y[1500:]) > 0.93


def sizes_and_shape(n_rows):
    """Four measurements that all follow a body's size. Only its shape, a small difference of them, tells the class."""
    rng = np.random.default_rng(0)
    X = 7 * rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, 4))
    return X, rng.random(n_rows) < expit(2 * X @ [1, -1, 1, -1])


def test_a_small_difference_between_related_measurements_is_not_lost_in_their_intervals():
    X, y = sizes_and_shape(3000)
    models = BNClassifier(), LogisticRegression(C=100)
    ours, theirs = (log_loss(y[500:], model.fit(X[:500], y[:500]).predict_proba(X[500:])) for model in models)
    assert ours < 1.2 * theirs


def test_given_cut_points_stay_where_the_other_numbers_are_cut_finely():
    X, y = sizes_and_shape(500)
    X[:, 0] += X[:, 2] - X[:, 3]
    network = BNClassifier(bins={"x3": [0]}).fit(X, y).network_
    assert network.query("x3").index.tolist() == ["<= 0", "> 0"]
    assert len(network.query("x0")) > 30
