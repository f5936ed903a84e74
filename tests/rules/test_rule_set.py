import csv
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import bnlab
from bnlab.data.variable import Variable
from bnlab.rules import counting, sample
from bnlab.rules import rule as rule_module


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


def test_applying_counts_rows_by_their_counts_and_skips_gaps():
    table = pd.DataFrame(
        {"test": ["+", "+", "+", None], "ill": ["yes", "no", None, "no"], "sample_count": [3, 1, 2, 1]}, list("abcd")
    )
    applied = rules_on("test", ["+", "-"]).apply(table)
    assert applied.rows["rule"].fillna(-1).to_dict() == {"a": 0, "b": 0, "c": 0, "d": -1}
    assert applied.table["rows"].tolist() == [6, 0, 1]
    assert applied.table["observed"].fillna(-1).tolist()[:2] == [0.75, -1]
    assert "75% of 4 (" in repr(applied)


def test_the_first_rule_that_a_raw_row_meets_fires(survival):
    table = bnlab.datasets.titanic()
    applied, unclaimed = survival.apply(table), pd.Series(True, table.index)
    for number, rule in enumerate(survival):
        met = pd.Series(True, table.index)
        for name, state in rule.conditions.items():
            met &= table.eval(f"age {state}") if name == "age" else table[name] == state
        right, fired = table["survived"] == rule.state, met & unclaimed
        counts = applied.table.loc[number, ["rows", "observed"]].tolist()
        assert counts == pytest.approx([fired.sum(), right[fired].mean()])
        assert (applied.rows.loc[fired, ["rule", "state"]] == [number, rule.state]).all(axis=None)
        unclaimed &= ~met
    assert applied.rows["rule"].isna().equals(unclaimed)
    last = applied.table.loc["otherwise"]
    observed = (table["survived"][unclaimed] == last["state"]).mean()
    assert (last["rows"], last["observed"]) == pytest.approx((unclaimed.sum(), observed))
    assert f"{observed:.0%} of {unclaimed.sum()}" in applied.describe().iloc[-1, -1]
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
    assert min(rule.support for rule in bnlab.extract_rules(network, "ill")) == pytest.approx(50 / 104)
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
        assert (rule.probability, rule.support) == pytest.approx((probability, reached.sum()))
        assert np.allclose(rows["probability"][rows["rule"] == number].to_numpy(float), probability)
        assert float(text["probability"][number].partition("%")[0]) == pytest.approx(100 * probability, abs=0.51)
        assert 100 * reached.sum() > 5 - 1e-6
        left &= ~truth.meets(rule.conditions)
    if rules:
        assert rules.table["support"].sum() == pytest.approx(1)
    if "otherwise" in rules.named:
        last, rest = rules.named["otherwise"], truth.mass(left)
        assert last.probability == pytest.approx(rest[network.states[2].index(last.state)] / rest.sum())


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
    assert applied.table["observed"].tolist() == pytest.approx([1, 1])  # all of arm a died, and none of arm b


def test_the_screen_the_table_and_the_file_have_the_same_rows_and_figures(survival):
    for shown in (survival, survival.apply(bnlab.datasets.titanic())):
        file, table, text = pd.read_csv(io.StringIO(shown.to_csv()), index_col="rule"), shown.table, shown.describe()
        assert list(file.index) == list(map(str, table.index)) == [*map(str, range(len(survival))), "otherwise"]
        assert file["conditions"].tolist() == text["IF"].tolist()
        numbers = table.drop(columns=["conditions", "state"]).astype(float)
        assert file[numbers.columns].to_numpy() == pytest.approx(numbers.to_numpy())
        on_screen = [float(cell.partition("%")[0]) for cell in text["probability"]]
        assert on_screen == pytest.approx(100 * file["probability"].to_numpy(), abs=0.51)
    assert {"rows", "observed", "low", "high"} <= set(file)


def test_a_rule_holds_its_conditions_as_a_list_even_if_a_state_has_the_word_that_joins_them():
    assert rules_on("R AND D", ["this AND that", "other"])[0].clauses == ["R AND D = this AND that"]


def test_the_scale_of_weights_changes_no_count_and_no_interval(survival):
    table = bnlab.datasets.titanic()
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(table))
    small, large = (survival.apply(table.assign(sample_weight=weights * scale)).table for scale in (1e-3, 1e3))
    pd.testing.assert_frame_equal(small, large)
    assert small["rows"].sum() == len(table)


def test_repeated_visits_do_not_narrow_an_interval():
    people = pd.DataFrame({"test": ["+", "-"] * 50, "ill": ["yes", "no", "no", "yes", "yes"] * 20})
    visits = pd.concat([people.assign(sample_group=people.index)] * 6, ignore_index=True)
    once, often = (rules_on("test", ["+", "-"]).apply(table).table for table in (people, visits))
    assert often["rows"].tolist() == [300, 300]
    assert (often["high"] - often["low"]).tolist() == pytest.approx((once["high"] - once["low"]).tolist(), rel=0.05)


def test_rules_about_a_number_give_its_mean():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": ["north", "south"] * 500})
    table["price"] = np.where(table["town"] == "north", 200, 300) + rng.normal(0, 30, 1000)
    rules = bnlab.extract_rules(bnlab.fit(table, [("town", "price")], prior=0), "price")
    means = {rule.conditions["town"]: rule.mean for rule in rules}
    assert means == pytest.approx(table.groupby("town")["price"].mean().to_dict(), rel=0.02)
    assert f"mean: {means['north']:.0f}" in repr(rules)


def test_rules_about_many_intervals_are_worded_and_tested_by_the_mean():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": ["north", "south"] * 500})
    table["price"] = np.where(table["town"] == "north", 2000, 3000) + rng.normal(0, 300, 1000)
    network = bnlab.fit(table, [("town", "price")], bins=8, prior=0)
    applied, north = bnlab.extract_rules(network, "price").apply(table), table["price"][::2]
    row = applied.describe().set_index("IF").loc["town = north"]
    assert row["THEN"] == "lower price"
    assert row["mean"].endswith(f"down from {table['price'].mean():,.0f}")
    assert row["observed (95% interval)"].startswith(f"{north.mean():,.0f} in 500")
    lowest = applied.table.sort_values("mean").iloc[0]
    assert lowest["mean_high"] - lowest["observed_mean"] == pytest.approx(1.96 * north.sem(), rel=0.01)


@pytest.mark.parametrize(("state", "text"), [("<=20", "size <= 20"), (">50", "size > 50"), ("<none>", "size = <none>")])
def test_a_state_that_is_a_comparison_reads_as_one(state, text):
    assert rules_on("size", [state, "other"])[0].premise == text


def test_in_a_browser_a_range_around_a_hebrew_name_reads_from_left_to_right(doses, page):
    name = "\u05d2\u05d9\u05dc"
    network = bnlab.fit(doses.rename(columns={"dose": name}), [(name, "ill")], prior=0, bins={name: [2, 5]})
    page.set_content(bnlab.extract_rules(network, "ill")._repr_html_())
    cell = page.locator("td", has_text="2 < ")
    places = cell.evaluate(
        """(cell) => [..."2<5"].concat("=").map((letter) => {
            const range = new Range(), at = cell.textContent.indexOf(letter);
            range.setStart(cell.firstChild, at), range.setEnd(cell.firstChild, at + 1);
            return range.getBoundingClientRect().x;
        })"""
    )
    two, less, five, equals = places
    assert two < less < equals < five


@pytest.fixture(scope="module")
def questionnaire():
    """Sixteen items of six states, each of which follows up to four earlier ones: too dense for quick inference."""
    rng, tables = np.random.default_rng(0), {}
    for item in range(16):
        parents = sorted(rng.choice(item, min(item, 4), replace=False).tolist())
        centres = (np.indices([6] * len(parents)).sum(axis=0) - 2.5 * len(parents)) * 0.3 + 2.5
        table = np.exp(-((np.arange(6) - centres[..., None]) ** 2) / 3)
        tables[item] = parents, table / table.sum(axis=-1, keepdims=True)
    nodes = [Variable(f"q{item}", (1, 2, 3, 4, 5, 6)) for item in tables]
    return bnlab.Network(nodes, *zip(*tables.values(), strict=True), n_cases=2000)


def test_on_a_dense_network_the_figures_are_estimates_within_the_error_that_they_state(questionnaire, monkeypatch):
    monkeypatch.setattr(rule_module, "QUICK_CELLS", 10_000)
    monkeypatch.setattr(counting, "MAX_JOINT_CELLS", 10_000)
    rules = bnlab.extract_rules(questionnaire, "q15", max_rules=4, generations=1)
    counted = rules.apply(questionnaire.sample(300_000, seed=1)).table
    errors = (counted["probability"] - counted["observed"]).abs()
    assert (errors < 3 * counted["standard_error"]).all()
    stated = float(re.search(r"within ([\d.]+) points", rules.summary)[1])
    assert 100 * errors.max() < stated < 5
    assert "points of the network's own" in rules.chains().note


def test_rules_on_a_few_variables_of_a_dense_network_still_have_a_fitness(questionnaire, monkeypatch):
    monkeypatch.setattr(sample, "CELL_BUDGET", 1000)
    rules = bnlab.extract_rules(questionnaire, "q15", among=["q0", "q1"], max_rules=2, generations=1)
    assert rules.fitness > 0
    assert "restate a part of" in rules.summary


def test_exact_figures_are_not_called_estimates(dysp):
    assert "estimates" not in repr(dysp) + repr(dysp.chains())
