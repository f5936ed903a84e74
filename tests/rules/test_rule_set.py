import csv
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import bnlab
from bnlab.inference import engine
from bnlab.rules import counting


def rules_on(name, states, target="ill", outcomes=("yes", "no")):
    rows = {state: dict(zip(outcomes, [p, 1 - p], strict=True)) for state, p in zip(states, (0.9, 0.2), strict=True)}
    return bnlab.extract_rules(
        bnlab.Network.from_cpts({name: dict.fromkeys(states, 0.5), target: ([name], rows)}), target
    )


def test_a_rule_on_a_cut_number_reads_as_an_inequality_beside_its_baseline():
    table = bnlab.datasets.melanoma()[["thickness", "died"]]
    rules = bnlab.extract_rules(bnlab.fit(table, [("thickness", "died")], prior=0, bins={"thickness": [3.2]}), "died")
    died = table["died"] == rules[0].state
    figures = f"{died[table['thickness'] > 3.2].mean():.0%}, up from {died.mean():.0%}"
    assert repr(rules[0]) == f"IF thickness > 3.2 THEN died = {rules[0].state}: {figures}"
    assert repr(rules[0]) in repr(rules)
    assert figures in rules._repr_html_()


def test_a_set_can_be_measured_iterated_and_pickled(dysp):
    assert list(dysp.table) == ["conditions", "state", "probability", "support", "lift"]
    assert [rule.conditions for rule in dysp] == dysp.table["conditions"].tolist()
    copy = pickle.loads(pickle.dumps(dysp))
    assert (list(copy), repr(copy.chains())) == (list(dysp), repr(dysp.chains()))


def test_the_plot_shows_the_history(dysp):
    assert any(list(trace.y) == pytest.approx(dysp.history["best"].tolist(), rel=1e-5) for trace in dysp.plot().data)


def test_users_text_stays_text_in_html():
    page = rules_on("<script>", ["<b>", "a & b"])._repr_html_()
    assert "&lt;script&gt; = &lt;b&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", " =1", "a;=1+1", "a\n=1"])
def test_no_text_becomes_a_formula_in_a_spreadsheet(text, tmp_path):
    rules_on(text, [text, "é"], f"{text}!", [text, "b"]).to_csv(tmp_path / "rules.csv")
    for separator in ",;\t":
        with (tmp_path / "rules.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert any("é" in cell for cell in cells)
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_a_csv_file_reads_back_with_its_numbers(tmp_path):
    rules = rules_on("dose", [1, 2], outcomes=(-1, 1))
    rules.to_csv(tmp_path / "rules.csv")
    table = pd.read_csv(tmp_path / "rules.csv")
    assert table[["conditions", "state"]].to_numpy().tolist() == [["dose = 1", -1], ["dose = 2", 1]]
    assert table["probability"].tolist() == pytest.approx([0.9, 0.8])
    with pytest.raises(bnlab.InputError, match="Cannot save"):
        rules.to_csv(tmp_path / "absent" / "rules.csv")


def test_applying_counts_rows_by_weight_and_skips_gaps():
    table = pd.DataFrame(
        {"test": ["+", "+", "+", None], "ill": ["yes", "no", None, "no"], "sample_weight": [3, 1, 2, 1]}, list("abcd")
    )
    applied = rules_on("test", ["+", "-"]).apply(table)
    assert applied.rows["rule"].fillna(-1).to_dict() == {"a": 0, "b": 0, "c": 0, "d": -1}
    assert applied.table["rows"].tolist() == [6, 0]
    assert applied.table["observed"].fillna(-1).tolist() == [0.75, -1]
    assert "observed 75% in 6 cases" in repr(applied)


def test_the_first_rule_that_a_raw_row_meets_fires(survival):
    table = bnlab.datasets.titanic()
    applied, unclaimed = survival.apply(table), pd.Series(True, table.index)
    for number, rule in enumerate(survival):
        met = pd.Series(True, table.index)
        for name, state in rule.conditions.items():
            met &= table.eval(f"age {state}") if name == "age" else table[name] == state
        right, fired = table["survived"] == rule.state, met & unclaimed
        counts = applied.table.loc[number, ["rows", "observed", "fired", "observed_fired"]].tolist()
        assert counts == pytest.approx([met.sum(), right[met].mean(), fired.sum(), right[fired].mean()])
        assert (applied.rows.loc[fired, ["rule", "state"]] == [number, rule.state]).all(axis=None)
        unclaimed &= ~met
    assert applied.rows["rule"].isna().equals(unclaimed)
    assert survival.apply(table.drop(columns="survived")).rows.equals(applied.rows)


def test_applying_names_a_column_that_is_absent(dysp, asia):
    with pytest.raises(bnlab.InputError, match=r"no column 'bronc'.*'Bronc'"):
        dysp.apply(asia.sample(5).rename(columns={"bronc": "Bronc"}))


@pytest.mark.parametrize("fitness", ["information", "confidence"])
@pytest.mark.parametrize("columns", [["smoke", "dysp"], ["dysp"]])
def test_a_target_with_no_edges_gives_an_empty_set_that_still_works(asia, fitness, columns):
    table = asia.sample(50)[columns]
    rules = bnlab.extract_rules(bnlab.fit(table, []), "dysp", fitness=fitness)
    assert (len(rules), rules.fitness, rules.explained, rules.table.shape) == (0, 0, 0, (0, 6))
    for shown in (repr(rules), rules._repr_html_(), rules.chains().note):
        assert "no edges" in shown
        assert "more rows" in shown
    assert rules.chains().edges.empty
    assert "dysp" in rules.chains().svg
    assert rules.apply(table).rows["rule"].isna().all()
    assert rules.plot().data
    assert len(rules.to_csv().splitlines()) == 1


@pytest.mark.parametrize(
    ("target", "options", "advice"),
    [("smoke", {"among": ["asia"]}, "Add some of lung, bronc"), ("dysp", {"min_probability": 0.95}, "Lower min_prob")],
)
def test_an_empty_set_names_the_limit_that_emptied_it(asia, target, options, advice):
    assert advice in repr(bnlab.extract_rules(asia, target, **options))


@pytest.mark.parametrize("options", [{}, {"fitness": "confidence"}, {"method": "paper"}])
def test_a_target_of_many_states_and_no_edges_gives_an_empty_set(options):
    many = dict.fromkeys(range(130), 1 / 130)
    for tables in ({"t": many}, {"t": many, "other": many}):
        assert "no edges" in repr(bnlab.extract_rules(bnlab.Network.from_cpts(tables), "t", **options))


@pytest.fixture(scope="module")
def doses():
    """The risk is 10% up to a dose of 2, then 80% up to 5, and then 10% again."""
    rng = np.random.default_rng(0)
    dose = rng.integers(1, 9, 2000)
    return pd.DataFrame({"dose": dose, "ill": rng.random(2000) < np.where((dose > 2) & (dose <= 5), 0.8, 0.1)})


@pytest.mark.parametrize(
    ("bins", "premise"), [(None, "3 <= dose <= 5"), ({"dose": [1, 2, 3, 4, 5, 6]}, "2 < dose <= 5")]
)
def test_a_condition_on_an_ordered_variable_can_be_a_range(doses, bins, premise):
    rules = bnlab.extract_rules(bnlab.fit(doses, [("dose", "ill")], prior=0, bins=bins), "ill", max_rules=3)
    inside, number = doses["dose"].between(3, 5), [rule.state for rule in rules].index(True)
    assert (rules[number].premise, len(rules[number].conditions["dose"])) == (premise, 3)
    assert rules[number].probability == pytest.approx(doses["ill"][inside].mean())
    assert rules.table["expected_cases"][number] == pytest.approx(inside.sum())
    assert (rules.apply(doses).rows["rule"] == number).tolist() == inside.tolist()


def test_no_range_holds_text_or_the_missing_state(doses):
    text = bnlab.fit(doses.assign(dose=[f"kind {dose}" for dose in doses["dose"]]), [("dose", "ill")], prior=0)
    assert not any(isinstance(rule.conditions["dose"], list) for rule in bnlab.extract_rules(text, "ill", max_rules=3))
    holes = doses.assign(dose=doses["dose"].mask(doses["dose"] == 8))
    rules = bnlab.extract_rules(bnlab.fit(holes, [("dose", "ill")], prior=0, missing="state"), "ill", max_rules=3)
    assert [6, 7] in [rule.conditions["dose"] for rule in rules]


def test_no_rule_rests_on_fewer_than_five_cases_unless_it_is_asked_for():
    table = pd.DataFrame({"group": ["rare"] * 4 + ["a", "b"] * 50, "ill": [True] * 14 + [False] * 90})
    network = bnlab.fit(table, [("group", "ill")], prior=0)
    assert bnlab.extract_rules(network, "ill").table["expected_cases"].min() == pytest.approx(50)
    assert bnlab.extract_rules(network, "ill", min_cases=4)[0].conditions == {"group": "rare"}
    assert "Lower min_cases" in repr(bnlab.extract_rules(network, "ill", min_cases=60))


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_the_figures_of_the_first_rule_that_fits_are_those_of_the_cases_that_reach_it(
    random_network, joint, seed, ordered, is_sampled
):
    network = random_network(seed, ordered, n_cases=100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "MAX_JOINT_CELLS", 0 if is_sampled else 10**6)
        rules, truth = bnlab.extract_rules(network, 2, max_rules=4, generations=1), joint(network, 2)
        rows, text = rules.apply(network.sample(200)).rows, rules.describe()
    left = np.ones(truth.table.shape, bool)
    for number, rule in enumerate(rules):
        reached = truth.mass(left & truth.meets(rule.conditions))
        probability = reached[network.states[2].index(rule.state)] / reached.sum()
        assert (rule.probability_fired, rule.support_fired) == pytest.approx((probability, reached.sum()))
        assert np.allclose(rows["probability"][rows["rule"] == number].to_numpy(float), probability)
        assert float(text["probability"][number].partition("%")[0]) == pytest.approx(100 * probability, abs=0.51)
        assert 100 * reached.sum() > 5 - 1e-6
        left &= ~truth.meets(rule.conditions)


def test_a_state_that_is_not_the_likely_one_is_worded_as_a_chance(asia):
    text = repr(bnlab.extract_rules(asia, "lung", among=["smoke"]))
    assert "THEN the chance of lung = yes: 10%, up from 5.5%" in text
    assert "THEN lung = no: 99%" in text


def test_the_share_explained_of_a_learned_network_is_not_called_a_test(survival):
    assert "no test" in survival.summary


def test_the_interval_around_an_observed_share_is_wilsons(survival):
    for rule in survival.apply(bnlab.datasets.titanic()).table.itertuples():
        expected = binomtest(round(rule.observed * rule.rows), round(rule.rows)).proportion_ci(method="wilson")
        assert (rule.low, rule.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_counts_on_a_survival_table_are_patients():
    patients = pd.DataFrame({"arm": list("ab") * 20, "years": [1, 3, 2, 9] * 10, "died": [1, 0, 1, 0] * 10})
    table = bnlab.survival_table(patients, "years", "died", horizon=5)
    applied = bnlab.extract_rules(bnlab.fit(table, [("arm", "survived")]), "survived").apply(table)
    assert len(table) == 50
    assert applied.table["rows"].tolist() == pytest.approx([20, 20])
    assert "40 of the 40 cases" in repr(applied)
    widths = (applied.table["high"] - applied.table["low"]).set_axis(applied.table["state"])
    assert widths["yes"] > widths["no"]  # half of those who survive were not followed to the end


def test_where_exact_inference_is_too_large_the_figures_are_estimates_and_say_so(asia, dysp, monkeypatch):
    monkeypatch.setattr(engine, "MAX_TREE_CELLS", 4)
    rules = bnlab.extract_rules(asia, "dysp", max_rules=4)
    assert [rule.conditions for rule in rules] == [rule.conditions for rule in dysp]
    assert [rule.probability_fired for rule in rules] == pytest.approx([0.9, 0.8, 0.9, 0.7], abs=0.02)
    assert "estimates" in rules.summary
    assert "estimates" in rules.chains().note
    assert "estimates" not in dysp.summary
