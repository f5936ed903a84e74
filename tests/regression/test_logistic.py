import numpy as np
import pytest
from scipy import integrate, optimize, special, stats
from sklearn.linear_model import LogisticRegression

from bnlab.data.variable import Variable
from bnlab.regression.coding import code_classes
from bnlab.regression.logistic import fit_logistic, softmax


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_equal_those_of_scikit_learn(n_classes):
    rng = np.random.default_rng(n_classes)
    x = rng.normal(size=(300, 3))
    labels = (softmax(x @ rng.normal(size=(3, n_classes))).cumsum(axis=1) < rng.random((300, 1))).sum(axis=1)
    weights, design = rng.exponential(size=300), np.column_stack([np.ones(300), x])
    model = fit_logistic(design, np.eye(n_classes)[labels] * weights[:, None], np.array([1e-9, 4, 4, 4]))
    # With more than two classes, scikit-learn's prior is on each class's logit and not on a difference of two.
    theirs = LogisticRegression(C=1 / 4 if n_classes == 2 else 1 / 8, tol=1e-10).fit(x, labels, weights)
    np.testing.assert_allclose(model.predict(design), theirs.predict_proba(x), atol=1e-4)


def test_the_evidence_is_near_the_integral():
    def joint(log_odds):
        return stats.norm.pdf(log_odds) * np.exp(40 * log_odds - 100 * np.logaddexp(0, log_odds) + 67)

    model = fit_logistic(np.ones((1, 1)), np.array([[60.0, 40]]), np.ones(1))
    assert model.log_evidence == pytest.approx(np.log(integrate.quad(joint, -5, 5)[0]) - 67, abs=0.02)


def test_separated_classes_give_finite_coefficients():
    model = fit_logistic(np.array([[1.0, -50], [1, 50]]), np.diag([1e9, 1e9]), np.ones(2))
    assert np.isfinite(model.coefficients).all()
    assert model.predict(np.array([[1.0, 50]]))[0, 1] > 0.999


def ordered_problem():
    """Counts of six ordered classes, of whose five contrasts the two predictors move three."""
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(200), rng.normal(size=(200, 2))])
    counts = np.eye(6)[np.digitize(design[:, 1] + rng.normal(size=200), [-1.5, -0.7, 0, 0.7, 1.5])]
    return design, counts, np.array([0.04, 1, 2]), code_classes(Variable("y", tuple(range(6))), counts.sum(axis=0))


def test_with_ordered_classes_the_fit_and_its_covariance_are_those_of_a_general_optimizer():
    design, counts, precisions, classes = ordered_problem()
    model, is_fitted = fit_logistic(design, counts, precisions, classes=classes), classes.is_fitted(3)

    def loss(fitted):
        coefficients = np.zeros(is_fitted.shape)
        coefficients[is_fitted] = fitted
        log_likelihood = np.vdot(counts, special.log_softmax(design @ coefficients @ classes.contrasts.T, axis=1))
        return model.prior @ fitted**2 / 2 - log_likelihood

    best = optimize.minimize(loss, np.zeros(11)).x
    np.testing.assert_allclose(model.coefficients[is_fitted], best, atol=1e-3)
    hessian = optimize.approx_fprime(best, lambda point: optimize.approx_fprime(point, loss, 1e-4), 1e-4)
    np.testing.assert_allclose(model.covariance, np.linalg.inv(hessian), atol=2e-3)


def test_a_rows_left_out_logits_are_near_those_of_a_fit_without_it():
    design, counts, precisions, classes = ordered_problem()
    model = fit_logistic(design, counts, precisions, classes=classes)
    left_out = softmax(model.left_out_logits(design, counts))
    for row in range(5):
        without = fit_logistic(np.delete(design, row, 0), np.delete(counts, row, 0), precisions, classes=classes)
        exact = without.predict(design)[row]
        assert abs(left_out[row] - exact).max() < 0.1 * abs(model.predict(design)[row] - exact).max()
