import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import bnlab
from bnlab.classify import additive, training
from bnlab.classify.estimates import BackOffEstimates
from bnlab.classify.metrics import Predictions
from bnlab.data.cases import read_cases
from bnlab.regression.logistic import fit_logistic


def correlated(n_rows, seed=0, n_features=12):
    """Numbers that mostly tell the same thing, a class, and its true probability."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 1)) + 0.7 * rng.normal(size=(n_rows, n_features)))
    truth = expit(1.3 * X.mean(axis=1) - 1).to_numpy()
    return X, (rng.random(n_rows) < truth).astype(int), truth


def mixed_cases(n_classes, n_rows=150, **reserved):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=n_rows)
    number = np.where(rng.random(n_rows) < 0.1, np.nan, y + rng.normal(size=n_rows))
    text = np.array(list("abc"))[(y + (rng.random(n_rows) < 0.4)) % 3]
    table = pd.DataFrame({"number": number, "text": text, "flag": rng.random(n_rows) < 0.2 + 0.5 * (y == 1), "y": y})
    return read_cases(table.assign(**reserved), bins=6, missing="state")


def test_the_default_can_be_taken_at_face_value_where_naive_bayes_cannot():
    (X, y, _), (new, labels, truth) = correlated(2000), correlated(5000, seed=1)
    default, naive = (bnlab.BNClassifier(method).fit(X, y) for method in ("selective", "naive"))
    ours, theirs = (Predictions.of_rows(model.predict_proba(new), labels) for model in (default, naive))
    best = Predictions.of_rows(np.column_stack([1 - truth, truth]), labels)
    assert (default.fitted_by_, naive.fitted_by_) == ("regression", "counting")
    assert ours.calibration_slope()[0] == pytest.approx(1, abs=0.2)
    assert theirs.calibration_slope()[0] < 0.4
    assert ours.log_loss() < 1.03 * best.log_loss()


def test_the_network_of_a_regression_is_an_ordinary_one(tmp_path):
    X, y, _ = correlated(500)
    model = bnlab.BNClassifier().fit(X, y)
    model.network_.save(tmp_path / "model.json")
    network = bnlab.read_network(tmp_path / "model.json")
    assert network.predict_proba(X, "class").to_numpy() == pytest.approx(model.predict_proba(X))
    assert network.query("class")[1] == pytest.approx(y.mean(), abs=1e-3)
    assert network.n_cases == 500


@pytest.mark.parametrize("n_classes", [2, 3, 4, 5])
def test_the_cpts_give_the_regressions_probabilities_and_keep_the_shares(n_classes):
    cases = mixed_cases(n_classes)
    estimates = BackOffEstimates(cases)
    regression, shares = additive.fit_regression(estimates, [0, 1, 2]), [estimates.shares(node) for node in range(4)]
    intercepts, effects = regression.effects()
    parents = [[3] * (node in effects) for node in range(4)]
    network = bnlab.Network(cases.variables, parents, additive.as_cpts(regression, shares))
    logits = intercepts + sum(effect[cases.codes[name]] for name, effect in effects.items())
    assert len(effects) >= 2
    assert network.posteriors(cases.codes, 3)[0] == pytest.approx(softmax(logits, axis=1))
    assert network.query("y").to_numpy() == pytest.approx(shares[3], abs=1e-3 if n_classes == 2 else 0.05)
    assert network.query("text").to_numpy() == pytest.approx(shares[1], abs=0.02 if n_classes <= 3 else 0.1)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "reserved", [{}, {"sample_weight": np.linspace(0.1, 3, 80)}, {"sample_group": np.arange(80) // 2}], ids=list("1wg")
)
def test_the_left_out_loss_is_near_that_of_refitting_without_each_unit(n_classes, reserved):
    cases = mixed_cases(n_classes, n_rows=80, **reserved)
    regression = additive.fit_regression(BackOffEstimates(cases), [0, 1, 2])
    blocks = [coding.values[cases.codes[feature]] for feature, coding in regression.codings.items()]
    design, is_class, losses = np.hstack([np.ones((80, 1)), *blocks]), np.eye(n_classes)[cases.codes[-1]], []
    for row, unit in enumerate(cases.units.ids):
        weights = cases.observed(3) * (cases.units.ids != unit)
        without = fit_logistic(design, is_class * weights[:, None], regression.precisions)
        losses.append(-np.log(without.predict(design)[row] @ is_class[row]))
    assert regression.left_out_losses(cases).mean() == pytest.approx(np.mean(losses), rel=0.04)
    assert -np.log((regression.model.predict(design) * is_class).sum(axis=1)).mean() < 0.93 * np.mean(losses)


def test_on_noise_the_default_is_no_worse_than_the_shares_of_the_classes():
    ratios = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(2200, 15)), (rng.random(2200) < 0.3).astype(int)
        found = bnlab.BNClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])
        shares = np.tile(np.bincount(y[:200]) / 200, (2000, 1))
        ours, prior = (Predictions.of_rows(one, y[200:]).log_loss() for one in (found, shares))
        ratios.append(ours / prior)
    assert np.mean(ratios) < 1.02


def test_with_a_required_edge_the_blanket_is_tempered():
    (X, y, _), (new, labels, _) = correlated(500), correlated(5000, seed=1)
    model = bnlab.BNClassifier(required=[(0, 1)]).fit(X, y)
    assert model.fitted_by_ == "counting"
    assert 0.7 < Predictions.of_rows(model.predict_proba(new), labels).calibration_slope()[0] < 1.3


def test_the_regression_keeps_to_forbidden_edges_and_to_its_size(monkeypatch):
    X, y, _ = correlated(500)
    model = bnlab.BNClassifier(forbidden=[("class", 0)]).fit(X, y)
    assert model.fitted_by_ == "regression"
    assert 0 not in model.predictors_
    monkeypatch.setattr(additive, "MAX_ADDITIVE_COEFFICIENTS", 20)
    estimates = BackOffEstimates(read_cases(X.assign(y=y), bins=8))
    assert 0 < len(additive.fit_regression(estimates, list(range(12))).codings) <= 4  # of five coefficients each


def test_on_a_long_table_the_regression_learns_from_every_case_of_a_rare_class(monkeypatch):
    monkeypatch.setattr(training, "MAX_SEARCH_ROWS", 2_000)
    monkeypatch.setattr(additive, "MAX_REFIT_ROWS", 4_000)
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(60_000, 1)) + 0.7 * rng.normal(size=(60_000, 6)) > 0).astype(int)
    truth = expit(0.6 * X.sum(axis=1) - 6)
    model = bnlab.BNClassifier().fit(X, y := rng.random(60_000) < truth)
    found = model.predict_proba(X)[:, 1]
    assert model.fitted_by_ == "regression"
    assert found.mean() == pytest.approx(y.mean(), rel=0.05)
    assert np.abs(np.log(found / truth)).mean() < 0.2
