import csv
import pickle

import pandas as pd
import pytest

import bnlab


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
    assert "observed 75% in 6 rows" in repr(applied)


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
    assert (len(rules), rules.fitness, rules.explained, rules.table.shape) == (0, 0, 0, (0, 5))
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
