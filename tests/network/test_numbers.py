"""Means, predictions and the sizes of edges, against plain counts and sums worked by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import InputError, Network


@pytest.fixture(scope="module")
def houses():
    rng = np.random.default_rng(0)
    rooms = rng.choice([1, 2, 3, 6], 800)
    price = np.exp(rng.normal(11 + 0.2 * rooms, 0.3))
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, 800) + 100 * rooms, unit="D")
    return pd.DataFrame({"rooms": rooms, "price": price, "sold": sold, "size": np.where(rooms > 2, "large", "small")})


@pytest.fixture(scope="module")
def market(houses):
    edges = [("rooms", "price"), ("rooms", "sold"), ("rooms", "size")]
    return bnlab.fit(houses, edges, prior=0, bins={"price": 12})


def test_a_mean_is_the_tables_in_its_own_unit(houses, market):
    assert market.mean("price") == pytest.approx(houses["price"].mean())
    assert market.mean("rooms", {"size": "large"}) == pytest.approx(houses["rooms"][houses["rooms"] > 2].mean())
    assert market.mean("price", do={"rooms": 2}) == pytest.approx(houses["price"][houses["rooms"] == 2].mean(), 0.02)
    assert abs(market.mean("sold") - houses["sold"].mean()) <= pd.Timedelta(seconds=1)


def test_a_mean_leaves_out_the_state_of_empty_cells(houses):
    gappy = houses[["price"]].mask(houses["rooms"] == 1, axis=0)
    assert bnlab.fit(gappy, [], prior=0, missing="state").mean("price") == pytest.approx(gappy["price"].mean())


@pytest.mark.parametrize("suffix", ["json", "bif", "xmlbif", "net", "xdsl"])
def test_the_means_outlast_a_file_a_pickle_and_retyping(market, suffix, tmp_path):
    market.save(tmp_path / f"market.{suffix}")
    retyped = Network.from_cpts({name: market.cpt(name) for name in market.variables})
    for copy in bnlab.read_network(tmp_path / f"market.{suffix}"), pickle.loads(pickle.dumps(market)), retyped:
        assert copy.mean("price", {"rooms": 6}) == pytest.approx(market.mean("price", {"rooms": 6}))
        assert copy.mean("sold") == market.mean("sold")


def test_what_has_no_mean_is_named(market):
    with pytest.raises(InputError, match="'size' is no number"):
        market.mean("size")
    with pytest.raises(InputError, match="means of the intervals of 'age'"):
        Network.from_cpts({"age": {"<= 14": 0.2, "> 14": 0.8}}).mean("age")


def test_predict_gives_the_mean_of_a_number_and_else_the_most_probable_state(market):
    rows = pd.DataFrame({"rooms": [1, 6]}, ["flat", "villa"])
    means = {name: market.mean("price", row) for name, row in rows.iterrows()}
    assert market.predict(rows, "price").to_dict() == pytest.approx(means)
    assert market.predict(rows, "size").to_dict() == {"flat": "small", "villa": "large"}
    assert market.predict(rows, "sold")["villa"] == market.mean("sold", {"rooms": 6})


def test_a_number_that_training_never_saw_counts_as_the_nearest(market):
    unseen, nearest = pd.DataFrame({"rooms": [0, 2.4, 5, 40, None]}), pd.DataFrame({"rooms": [1, 2, 6, 6, None]})
    assert market.predict_proba(unseen, "price").equals(market.predict_proba(nearest, "price"))
    with pytest.raises(InputError, match="no state 'huge'"):
        market.predict(pd.DataFrame({"size": ["huge"]}), "price")


def test_the_size_of_an_edge_is_the_mean_change_with_the_other_parents_fixed(lawn):
    sizes = lawn.edge_effects().set_index(["source", "target"])["size"]
    assert sizes["cloudy", "rain"] == pytest.approx(0.8 - 0.2)
    assert sizes["rain", "grass"] == pytest.approx(0.3 * (0.99 - 0.9) + 0.7 * 0.9)  # the sprinkler is on in 30%
    assert not lawn.edge_effects()["sign"].any()


def test_an_xor_has_the_full_size_and_an_idle_parent_none():
    coin = {0: 0.5, 1: 0.5}
    rows = {(a, b, idle): {0: float(a == b), 1: float(a != b)} for a in (0, 1) for b in (0, 1) for idle in (0, 1)}
    network = Network.from_cpts({"a": coin, "b": coin, "idle": coin, "xor": (["a", "b", "idle"], rows)})
    assert network.edge_effects()["size"].tolist() == [1, 1, 0]


def test_the_sign_is_that_of_the_direct_effect_and_not_of_the_correlation():
    rng = np.random.default_rng(0)
    illness = rng.integers(0, 3, 4000)
    dose = np.clip(illness + rng.integers(-1, 2, 4000), 0, 2)
    table = pd.DataFrame({"illness": illness, "dose": dose, "pain": 3 * illness - dose + rng.integers(0, 2, 4000)})
    network = bnlab.fit(table, [("illness", "dose"), ("illness", "pain"), ("dose", "pain")])
    assert table["dose"].corr(table["pain"]) > 0
    assert network.edge_effects()["sign"].tolist() == [1, 1, -1]


def test_an_estimate_carries_its_standard_error_and_an_exact_answer_none(lawn):
    estimates = [
        lawn.query("rain", {"grass": "wet"}, method="likelihood_weighting", samples=500, seed=k) for k in range(40)
    ]
    spread = np.std([estimate["yes"] for estimate in estimates])
    assert 0.6 < spread / estimates[0].attrs["standard_error"] < 1.2
    assert not lawn.query("rain").attrs


def test_too_many_samples_are_refused_at_once(lawn):
    with pytest.raises(InputError, match=r"samples must be .* 100,000,000"):
        lawn.query("rain", method="likelihood_weighting", samples=10**12)
    with pytest.raises(InputError, match=r"n must be .* 20,000,000"):
        lawn.sample(120_000_000)
