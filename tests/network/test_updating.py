"""An expert's network: the noisy OR by its formula, and updating against the Dirichlet posterior and a plain EM."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import InputError, Network, noisy_or

CAUSES = {("flu", "yes"): 0.8, ("cold", "mild"): 0.2, ("cold", "bad"): 0.5}


@pytest.fixture(scope="module")
def expert():
    wet = "rain", {"yes": {"yes": 0.9, "no": 0.1}, "no": [0.25, 0.75]}
    return Network.from_cpts({"rain": {"yes": 0.2, "no": 0.8}, "wet": wet})


def clinic(fever):
    return Network.from_cpts(
        {"fever": fever, "flu": {"no": 0.9, "yes": 0.1}, "cold": {"none": 0.7, "mild": 0.2, "bad": 0.1}}
    )


def test_the_noisy_or_equals_its_formula():
    cpt = clinic(noisy_or(CAUSES, leak=0.01, state="high", other="normal")).cpt("fever")
    for flu, cold in product(["no", "yes"], ["none", "mild", "bad"]):
        stays_away = 0.99 * (1 - CAUSES.get(("flu", flu), 0)) * (1 - CAUSES.get(("cold", cold), 0))
        assert cpt.loc[flu, cold].to_dict() == pytest.approx({"high": 1 - stays_away, "normal": stays_away})


def test_a_noisy_or_replaces_a_cpt_whose_states_come_in_the_other_order():
    network = clinic({"no": 0.5, "yes": 0.5}).with_cpt("fever", noisy_or(CAUSES))
    assert network.query("fever", {"flu": "yes", "cold": "none"}).to_dict() == pytest.approx({"no": 0.2, "yes": 0.8})


@pytest.mark.parametrize(
    ("causes", "message"),
    [
        ({"flu": 0.8}, "must be a dict such as"),
        ({("flu", "yes"): 80}, "cause .'flu', 'yes'. must be a number from 0 to 1"),
        ({("flu", "Yes!"): 0.8}, "'flu' has no state 'Yes!'"),
        ({("flue", "yes"): 0.8}, "Did you mean 'flu'"),
    ],
)
def test_a_bad_cause_is_named(causes, message):
    with pytest.raises(InputError, match=message):
        clinic(noisy_or(causes))


def test_an_update_is_the_dirichlet_posterior(expert):
    """Of 20 imagined cases 4 have rain, and 3.6 of those a wet lawn. Of the 16 others, 4 have."""
    table = pd.DataFrame({"rain": ["yes"] * 6 + ["no"] * 4, "wet": ["yes"] * 3 + ["no"] * 7})
    updated = expert.update(table, prior_cases=20)
    assert updated.query("rain")["yes"] == pytest.approx((4 + 6) / 30)
    assert updated.cpt("wet")["yes"].to_dict() == pytest.approx({"yes": (3.6 + 3) / (4 + 6), "no": 4 / (16 + 4)})
    assert updated.n_cases == 30
    counted = table.value_counts().rename("sample_count").reset_index()
    assert expert.update(counted, 20).cpt("wet").to_numpy() == pytest.approx(updated.cpt("wet").to_numpy())


def test_with_missing_values_an_update_is_that_of_a_plain_em(expert):
    rng = np.random.default_rng(0)
    table = expert.with_cpt("rain", {"yes": 0.6, "no": 0.4}).sample(60).astype(object).mask(rng.random((60, 2)) < 0.3)
    imagined = 10 * np.array([[0.18, 0.02], [0.2, 0.6]])
    agrees = np.array(
        [[[pd.isna(cell) or cell == state for state in ("yes", "no")] for cell in row] for row in table.values]
    )
    joint = imagined / 10
    for _ in range(500):
        expected = joint * agrees[:, 0, :, None] * agrees[:, 1, None, :]
        joint = (imagined + (expected / expected.sum(axis=(1, 2), keepdims=True)).sum(axis=0)) / 70
    assert expert.update(table, 10).query(["rain", "wet"]).to_numpy() == pytest.approx(joint.ravel(), abs=1e-4)


def test_batches_come_near_to_one_update():
    asia = bnlab.datasets.network("asia")
    table = asia.with_cpt("smoke", {"yes": 0.2, "no": 0.8}).sample(2000)
    in_batches = asia.update(table[:500], 100).update(table[500:1200]).update(table[1200:])
    at_once = asia.update(table, 100)
    assert in_batches.n_cases == at_once.n_cases == 2100
    for name, posterior in at_once.marginals().items():
        assert in_batches.query(name).to_numpy() == pytest.approx(posterior.to_numpy(), abs=0.003)


def test_a_case_that_the_expert_ruled_out_is_believed_and_a_row_without_cases_stays():
    network = Network.from_cpts({"a": {0: 1, 1: 0, 2: 0}, "b": ("a", {0: {0: 1, 1: 0}, 1: [0.5, 0.5], 2: [0.3, 0.7]})})
    updated = network.update(pd.DataFrame({"a": [0, 1, 1], "b": [1, 1, None]}), prior_cases=3)
    assert updated.cpt("b").to_numpy() == pytest.approx(np.array([[0.75, 0.25], [0, 1], [0.3, 0.7]]), abs=1e-3)
    assert updated.query("a")[1] == pytest.approx(2 / 6)


def test_an_update_keeps_the_cut_points_and_moves_the_means():
    table = pd.DataFrame({"age": np.random.default_rng(0).gamma(4, 10, 400)})
    table.loc[200:, "age"] += 30
    first = bnlab.fit(table[:200], [], prior=0)
    updated = first.update(table[200:])
    assert updated.states == first.states
    assert updated.mean("age") == pytest.approx(table["age"].mean())


def test_a_typed_network_must_say_how_many_cases_it_is_worth(expert):
    table = pd.DataFrame({"rain": ["yes", "drizzle"]})
    with pytest.raises(InputError, match="prior_cases"):
        expert.update(table[:1])
    with pytest.raises(InputError, match="'rain' has no state 'drizzle'"):
        expert.update(table, 10)
