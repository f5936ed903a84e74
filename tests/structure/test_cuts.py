"""The cut points of an outcome, of its parents and of an effect's confounders."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnlab
from bnlab.data.cases import read_cases
from bnlab.network.fitting import fit_cases
from bnlab.regression.stepwise import regress
from bnlab.structure.outcome.cuts import finer_cases


@pytest.mark.parametrize("threshold", [8, 437, 980])
def test_a_threshold_is_found_where_it_lies_even_in_a_tail(threshold):
    rng = np.random.default_rng(threshold)
    amount = rng.integers(1000, size=3000)
    is_beyond = amount > threshold if threshold > 100 else amount <= threshold
    table = pd.DataFrame({"amount": amount, "fraud": rng.random(3000) < np.where(is_beyond, 0.75, 0.005)})
    network = bnlab.learn(table, outcome="fraud").network
    risks = sorted(network.query("fraud", {"amount": threshold + step})[True] for step in (-3, 4))
    assert risks[0] < 0.02
    assert risks[1] == pytest.approx(table["fraud"][is_beyond].mean(), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_an_outcome_that_a_threshold_defines_is_predicted_without_error(seed):
    pressure = np.random.default_rng(seed).normal(130, 20, 1500)
    table = pd.DataFrame({"pressure": pressure, "high": pressure > 140})
    network = bnlab.learn(table, outcome="high").network
    assert len(network.states["pressure"]) == 2
    assert (network.predict(table, "high") == table["high"]).all()


def test_a_threshold_that_matters_in_only_one_group_is_found():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": pd.to_datetime(rng.integers(1000, size=4000), unit="D"), "night": rng.random(4000) < 0.5}
    )
    last = pd.to_datetime(930, unit="D")
    table["late"] = rng.random(4000) < np.where((table["day"] > last) & table["night"], 0.9, 0.1)
    network = bnlab.learn(table, outcome="late").network
    before, after = (
        network.query("late", {"day": last + pd.Timedelta(days=step), "night": True})[True] for step in (-3, 4)
    )
    assert before < 0.2
    assert after > 0.8


def test_a_number_keeps_the_cut_points_that_its_other_neighbours_need():
    rng = np.random.default_rng(0)
    age = rng.uniform(25, 90, 2500)
    table = pd.DataFrame({"age": age, "menopause": rng.random(2500) < expit((age - 50) / 2)})
    network = bnlab.learn(table.assign(died=rng.random(2500) < np.where(age > 73, 0.8, 0.3)), outcome="died").network
    assert network.query("menopause", {"age": 30})[True] < 0.03
    assert network.query("menopause", {"age": 70})[True] > 0.97
    assert network.query("died", {"age": 75})[True] - network.query("died", {"age": 71})[True] > 0.4


def houses(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"area": rng.normal(100, 20, n_rows), "age": rng.uniform(0, 80, n_rows)})
    table["garden"] = rng.random(n_rows) < 0.5
    return table.assign(price=table @ [2, -0.8, 30] + rng.normal(0, 45, n_rows)).astype({"price": float})


@pytest.mark.parametrize(("n_rows", "n_intervals"), [(40, 4), (120, 8), (1000, 12)])
def test_a_numeric_outcome_has_as_many_intervals_as_its_rows_can_carry(n_rows, n_intervals):
    assert len(bnlab.learn(houses(n_rows), outcome="price").network.states["price"]) == n_intervals


def test_an_outcome_that_is_mostly_zero_has_intervals_for_its_other_values():
    table = houses(2000)
    table["price"] = (table["price"] - table["price"].quantile(0.9)).clip(0)
    states = bnlab.learn(table, outcome="price").network.states["price"]
    assert states[0] == "<= 0"
    assert 6 <= len(states) <= 12


def test_a_numeric_outcome_keeps_a_users_bins():
    assert len(bnlab.learn(houses(300), outcome="price", bins={"price": 3}).network.states["price"]) == 3


def test_a_linear_outcome_is_predicted_nearly_as_well_as_by_least_squares():
    table, fresh = houses(1000), houses(4000, seed=1)
    known, new = (np.column_stack([rows.iloc[:, :3].astype(float), np.ones(len(rows))]) for rows in (table, fresh))
    theirs = new @ np.linalg.lstsq(known, table["price"])[0] - fresh["price"]
    ours = bnlab.learn(table, outcome="price").network.predict(fresh, "price") - fresh["price"]
    assert np.sqrt(np.mean(ours**2) / np.mean(theirs**2)) < 1.04


def useless_drug(n_rows):
    rng = np.random.default_rng(0)
    severity = rng.normal(size=n_rows)
    drug, died = rng.random((2, n_rows)) < expit(2 * severity)
    return read_cases(pd.DataFrame({"severity": severity, "drug": drug, "died": died}))


def test_finer_intervals_take_away_the_confounding_that_quartiles_leave():
    def effect(cases):
        network = fit_cases(cases, [[], [0], [0, 1]], "auto", regression=regress(cases, 2, [0, 1]))
        return network.query("died", do={"drug": True})[True] - network.query("died", do={"drug": False})[True]

    cases = useless_drug(100_000)
    assert effect(cases) > 0.03
    assert abs(effect(finer_cases(cases, [0, 1]))) < 0.008


def test_finer_intervals_keep_the_old_cut_points_and_the_limit_on_cells():
    cases = useless_drug(5000)
    finer = finer_cases(cases, [0], families=[[0, 1], [0, 1, 2]], most_cells=41)
    assert finer.sizes.tolist() == [10, 2, 2]
    assert set(finer.variables[0].cut_points) > set(cases.variables[0].cut_points)
