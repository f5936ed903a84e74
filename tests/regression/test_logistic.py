import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.linear_model import LogisticRegression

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
