import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

import bnlab
from bnlab.classify.discretising import supervised_cut_points


def by_the_formula(values, labels):
    """Fayyad and Irani's rule, with the cost of a cut counted over the places where one can be."""
    places = np.unique(values)[:-1]
    if not len(places):
        return []

    def spread(part):
        return entropy(np.bincount(labels[part]))

    left = [sum(side.sum() * spread(side) for side in (values <= cut, values > cut)) for cut in places]
    cut = places[np.argmin(np.round(left, 8))]
    sides, everything = (values <= cut, values > cut), np.ones(len(values), bool)
    whole, *halves = (len(set(labels[part])) * spread(part) for part in (everything, *sides))
    cost = np.log(len(places)) + np.log(3 ** len(set(labels)) - 2) - whole + sum(halves)
    if len(values) * spread(everything) - min(left) <= cost + 1e-9:
        return []
    below, above = (by_the_formula(values[side], labels[side]) for side in sides)
    return [*below, cut, *above]


@given(st.integers(0, 10_000))
def test_the_cuts_are_those_of_the_formula_and_a_weight_is_so_many_rows(seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(3, size=50), rng.integers(1, 4, size=50)
    values = (2 * labels + rng.normal(0, 1.5, size=50)).round()
    assert supervised_cut_points(values, labels, weights.astype(float)) == by_the_formula(
        values.repeat(weights), labels.repeat(weights)
    )


@pytest.mark.parametrize("method", ["selective", "ch-ga", "mb-ga", "rmb-ga", "naive", "tan"])
def test_a_sharp_threshold_gets_one_cut_and_stays_sharp(method):
    model, X = bnlab.BNClassifier(method, population=6, generations=4), pd.DataFrame({"dose": np.linspace(0, 1, 201)})
    model.fit(X, X["dose"] > 0.932)
    assert model.network_.states["dose"] == ["<= 0.93", "> 0.93"]
    assert model.predict(pd.DataFrame({"dose": [0.92, 0.94]})).tolist() == [False, True]


def test_dates_are_cut_with_the_class_in_view():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=100)})
    network = bnlab.BNClassifier().fit(X, X["day"] > "2020-01-20").network_
    assert network.states["day"] == ["<= 2020-01-20", "> 2020-01-20"]


@pytest.mark.parametrize(("bins", "n_states"), [({"age": [14]}, 3), (5, 6)])
def test_bins_overrule_the_class(titanic, bins, n_states):
    assert len(bnlab.BNClassifier(bins=bins).fit(*titanic).network_.states["age"]) == n_states  # one is for gaps
