"""Effects, against the adjustment formula on plain counts and against simulated truths."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnlab
from bnlab.uncertainty import effects


def test_an_effect_on_a_given_structure_is_the_adjusted_difference(confounded):
    edges = [("old", "treated"), ("old", "died"), ("treated", "died")]
    effect = bnlab.bootstrap(confounded, 60, edges=edges, prior=0).effect("treated", "died")
    risks = confounded.groupby(["treated", "old"])["died"].mean()
    adjusted = (risks[True] - risks[False]) @ confounded["old"].value_counts(normalize=True)
    assert list(effect) == ["state", "target_state", "difference", "low", "high"]
    assert effect[["state", "target_state"]].to_numpy().tolist() == [[True, False], [True, True]]
    assert effect["difference"].tolist() == pytest.approx([-adjusted, adjusted])
    assert -0.1 < effect["low"][1] < 0 < effect["high"][1] < 0.1
    assert "given arrows are causes" in " ".join(repr(effect).split())


@pytest.mark.parametrize("cells", [200_000, 8])
def test_the_outcomes_model_keeps_a_cause_that_selection_dropped(monkeypatch, confounded, cells):
    monkeypatch.setattr(effects, "MAX_OUTCOME_CELLS", cells)
    result = bnlab.bootstrap(confounded, 40, outcome="died", tiers=[["old"], ["treated"]])
    effect = result.effect("treated", "died")
    assert "treated" not in result.network.parents("died")
    assert effect.attrs["path"] < 0.9
    assert effect["difference"][1] != 0
    assert -0.1 < effect["low"][1] < -0.01 < 0.01 < effect["high"][1] < 0.1


def test_no_path_is_not_shown_as_a_certain_zero(confounded):
    effect = bnlab.bootstrap(confounded, 5, outcome="died", forbidden=[("coin", "died")], max_parents=0).effect(
        "coin", "died"
    )
    assert effect[["low", "high"]].isna().all(axis=None)
    assert "path in 0% of 5 replicates" in effect._repr_html_()
    assert "no path was found" in effect.plot()._repr_mimebundle_()["image/svg+xml"]


def test_an_effect_says_when_it_rests_on_a_reversible_edge(confounded):
    result = bnlab.bootstrap(confounded[["old", "died"]], 5, "hill_climb")
    assert (
        "in 100% it needs an edge that could point either way" in result.effect(*result.network.edges[0]).attrs["note"]
    )


def last_row(effect):
    return effect[["difference", "low", "high"]].iloc[-1]


@pytest.mark.parametrize("outcome", [None, "y"])
def test_a_reversible_confounder_is_adjusted_for_in_any_order_of_the_columns(outcome):
    rng = np.random.default_rng(0)
    z = rng.random(3000) < 0.5
    x = rng.random(3000) < np.where(z, 0.8, 0.2)
    table = pd.DataFrame({"z": z, "x": x, "y": rng.random(3000) < 0.1 + 0.2 * x + 0.5 * z})
    risks = table.groupby(["x", "z"])["y"].mean()
    adjusted = (risks[True] - risks[False]) @ table["z"].value_counts(normalize=True)
    crude = table["y"][x].mean() - table["y"][~x].mean()
    found = [bnlab.bootstrap(table[list(names)], 6, outcome=outcome).effect("x", "y") for names in permutations("xyz")]
    for effect in found:
        difference, low, high = last_row(effect)
        assert [difference, low, high] == pytest.approx(last_row(found[0]).tolist(), abs=0.004)
        assert difference == pytest.approx(adjusted, abs=0.01)
        assert low < adjusted < crude < high
        assert effect.attrs["adjusted_for"] == ["z"]
        assert f"{difference:.2f} if z causes x" in effect.attrs["note"]
        assert f"{crude:.2f} if x causes" in effect.attrs["note"]
        assert (low == 0) == (outcome is None)  # without an outcome, y may cause x


def useless_drug(seed, n_rows=5000):
    rng = np.random.default_rng(seed)
    severity = rng.normal(size=n_rows)
    drug, died = rng.random((2, n_rows)) < expit(1.5 * severity)
    return pd.DataFrame({"severity": severity, "drug": drug, "died": died})


@pytest.mark.parametrize("outcome", [None, "died"])
def test_a_number_that_confounds_is_cut_finely_enough_to_leave_no_bias(outcome):
    edges = [("severity", "drug"), ("severity", "died"), ("drug", "died")]
    table = useless_drug(0, 60_000)
    at_quartiles = bnlab.bootstrap(table, 1, edges=edges, outcome=outcome, bins=4).effect("drug", "died")
    assert last_row(at_quartiles)["difference"] > 0.025
    by_default = bnlab.bootstrap(table, 1, edges=edges, outcome=outcome).effect("drug", "died")
    assert abs(last_row(by_default)["difference"]) < 0.012


def test_an_effect_never_adjusts_for_a_cell_that_is_empty_because_of_the_outcome():
    rng = np.random.default_rng(0)
    z = rng.random(6000) < 0.5
    x = rng.random(6000) < np.where(z, 0.7, 0.3)
    y = rng.random(6000) < 0.1 + 0.3 * x + 0.3 * z
    table = pd.DataFrame({"z": np.where(~y & (rng.random(6000) < 0.8), np.nan, z), "x": x, "y": y})
    with pytest.warns(bnlab.InputWarning):
        result = bnlab.bootstrap(table, 2, outcome="y", tiers=[["z"], ["x"]])
    assert "(missing)" in result.network.states["z"]
    assert last_row(result.effect("x", "y"))["difference"] == pytest.approx(0.3, abs=0.04)


def test_an_effect_on_a_mean_is_in_the_targets_unit():
    rng = np.random.default_rng(0)
    old = rng.random(2000) < 0.5
    dose = rng.random(2000) < np.where(old, 0.8, 0.2)
    table = pd.DataFrame({"old": old, "dose": dose, "pressure": rng.normal(120 + 20 * old - 8 * dose, 10)})
    result = bnlab.bootstrap(table, 20, outcome="pressure", tiers=[["old"], ["dose"]])
    effect = result.effect("dose", "pressure", mean=True)
    assert list(effect) == ["state", "difference", "low", "high"]
    assert -10.5 < effect["low"][0] < -8 < effect["high"][0] < -5.5
    assert "mean of pressure" in effect.plot().layout.yaxis.ticktext[0]
    with pytest.raises(bnlab.InputError, match="'dose' is no number"):
        result.effect("old", "dose", mean=True)


def test_equivalent_networks_give_one_effect_beside_a_finely_cut_confounder():
    rng = np.random.default_rng(0)
    age = rng.normal(size=400)
    drug = rng.random(400) < expit(age)
    table = pd.DataFrame({"age": age, "drug": drug, "died": rng.random(400) < expit(1.5 * age + 1.5 * drug)})
    edges = [("age", "drug"), ("age", "died"), ("drug", "died")]
    given = bnlab.bootstrap(table, 1, edges=edges).effect("drug", "died")
    for names in permutations(table.columns):
        learned = bnlab.bootstrap(table[list(names)], 1).effect("drug", "died")
        assert learned["difference"].tolist() == pytest.approx(given["difference"].tolist(), abs=1e-6)


def test_the_note_writes_a_large_mean_in_plain_digits():
    rng = np.random.default_rng(0)
    trained = rng.random(2000) < 0.5
    table = pd.DataFrame({"trained": trained, "pay": rng.normal(30_000 + 12_000 * trained, 4000)})
    effect = bnlab.bootstrap(table, 5).effect("trained", "pay", mean=True)
    assert f"; {round(effect['difference'][0], -2):.0f} if trained causes pay" in effect.attrs["note"]


def test_an_effect_on_a_mean_is_not_blunted_by_the_targets_quartiles():
    rng = np.random.default_rng(0)
    insured = rng.random(20_000) < 0.5
    table = pd.DataFrame({"insured": insured, "cost": rng.normal(10 * insured, 5)})
    effect = bnlab.bootstrap(table, 1, edges=[("insured", "cost")]).effect("insured", "cost", mean=True)
    assert effect["difference"][0] == pytest.approx(
        table["cost"][insured].mean() - table["cost"][~insured].mean(), 0.02
    )


def test_an_effect_within_people_is_found_and_one_between_them_has_the_wider_interval():
    rng = np.random.default_rng(0)
    people = np.repeat(range(100), 6)
    within, between = rng.random(600) < 0.5, (rng.random(100) < 0.5)[people]
    relief = rng.random(600) < expit(rng.normal(0, 2, 100)[people] + 1.5 * within)
    table = pd.DataFrame({"within": within, "between": between, "relief": relief, "sample_group": people})
    result = bnlab.bootstrap(table, 60, outcome="relief")
    real, idle = (last_row(result.effect(cause, "relief")) for cause in ("within", "between"))
    assert real["low"] > 0.05
    assert idle["low"] < 0 < idle["high"]
    assert idle["high"] - idle["low"] > 1.3 * (real["high"] - real["low"])


def test_an_effect_among_many_given_confounders_has_the_interval_of_a_regression():
    """Nearly every case has a row of the CPT to itself, so a replicate shrinks the effect more than the table does."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 3, (1200, 8))).add_prefix("z").assign(x=rng.random(1200) < 0.3)
    table["y"] = rng.random(1200) < expit(0.3 * (table["z0"] - table["z1"]) + 0.8 * table["x"] - 1)
    design = np.column_stack([np.ones(1200), table.iloc[:, :-1].astype(float)])
    slopes, squares, *_ = np.linalg.lstsq(design, table["y"].astype(float))
    error = np.sqrt(squares[0] / 1190 * np.linalg.inv(design.T @ design)[-1, -1])
    result = bnlab.bootstrap(table, 80, edges=[(name, "y") for name in table.columns[:-1]])
    expected = slopes[-1] + 1.96 * error * np.array([0, -1, 1])
    assert last_row(result.effect("x", "y")).tolist() == pytest.approx(expected, abs=0.025)


def test_with_empty_cells_the_order_of_the_columns_changes_neither_the_score_nor_the_effect():
    rng = np.random.default_rng(0)
    age, noise = rng.normal(size=(2, 600))
    drug = rng.random(600) < expit(age)
    table = pd.DataFrame({"age": age, "load": age + noise, "drug": drug, "died": rng.random(600) < expit(age + drug)})
    table = table.mask(rng.random(table.shape) < 0.1)
    tables = [table[rng.permutation(table.columns)] for _ in range(4)]
    assert np.ptp([bnlab.learn(own).score for own in tables]) < 1e-6
    assert np.ptp([bnlab.bootstrap(own, 1).effect("drug", "died")["difference"][1] for own in tables]) < 0.01


@pytest.mark.parametrize("mean", [False, True])
def test_many_weak_confounders_give_a_useless_drug_the_effect_that_a_regression_finds(mean):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(3000, 15))).add_prefix("z")
    earlier, risk = list(table), table.sum(axis=1) / 4
    table["drug"] = rng.random(3000) < expit(risk)
    table["y"] = risk + rng.normal(size=3000) if mean else rng.random(3000) < expit(risk)
    effect = bnlab.bootstrap(table, 40, outcome="y", tiers=[earlier, "drug"]).effect("drug", "y", mean=mean)
    design = np.column_stack([table["drug"], np.ones(3000), table[earlier]])
    slope = np.linalg.lstsq(design, table["y"].astype(float))[0][0]
    difference, low, high = last_row(effect)
    assert difference == pytest.approx(slope, abs=0.1 * table["y"].std())
    assert low < 0 < high
    assert set(effect.attrs["adjusted_for"] + effect.attrs["by_regression"]) <= set(earlier)
    assert "it omits weak confounders" in effect.attrs["note"]


def test_an_effect_by_way_of_a_number_is_the_difference_between_the_arms_of_a_trial():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"drug": np.arange(5000) % 2})
    table["pressure"] = rng.normal(size=5000) - 2 * table["drug"]
    table["pain"] = rng.normal(size=5000) + table["pressure"]
    result = bnlab.bootstrap(table, 40, edges=[("drug", "pressure"), ("pressure", "pain")])
    difference, low, high = last_row(result.effect("drug", "pain", mean=True))
    assert difference == pytest.approx(table.groupby("drug")["pain"].mean().diff()[1], abs=0.08)  # two errors
    assert low < -2 < high
