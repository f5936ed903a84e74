import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats

import bnlab
from bnlab.report import sections
from bnlab.report.class_validation import ClassValidation
from bnlab.report.effects import Effect
from bnlab.report.events import Event
from bnlab.report.findings import GroupFindings
from bnlab.report.graphs import Graphs
from bnlab.report.mean_validation import MeanValidation
from bnlab.report.rare import with_rare_hidden
from bnlab.report.study import read_study

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.errors.InputWarning")


@pytest.fixture
def study_of(tmp_path, monkeypatch):
    monkeypatch.setattr("bnlab.report.study.FOLDS", 5)

    def study_of(table, target=None, **parameters):
        pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
        return read_study(tmp_path / "table.csv", target, **parameters)

    return study_of


def learned(study, replicates=2):
    return GroupFindings(study, bnlab.bootstrap(study.table, replicates, **study.learning))


def fitted(study, edges, **options):
    return GroupFindings(study, bnlab.bootstrap(study.table, 2, edges=edges, bins=study.bins, **options))


def cells(section):
    rows = BeautifulSoup(section.data, "html.parser").select("tbody tr")
    return [[cell.text for cell in row.select("td")] for row in rows]


def text(section):
    return BeautifulSoup(section.data, "html.parser").text


def rows_of(counts, columns):
    return pd.DataFrame([row for row, count in counts.items() for _ in range(count)], columns=columns)


# What was observed


def test_a_survival_report_has_real_patients_and_the_kaplan_meier_estimate(study_of):
    patients = bnlab.datasets.melanoma()
    study = study_of(patients, time="years", event="died", horizon=10)
    findings = learned(study)
    died, alive = patients["died"].astype(bool) & (patients["years"] <= 10), patients["years"] >= 10

    def counts(rows):
        return [str((rows & part).sum()) for part in (True, died, alive, ~died & ~alive)]

    assert study.question == "What predicts survival to 10 years?"
    assert study.predictors == ["sex", "age", "thickness", "ulcer"]
    assert f"Of 205 patients, {died.sum()} had died by 10 years, and {alive.sum()} were known" in findings.of_all()
    group = patients[patients["ulcer"] == "no"]
    curve = stats.ecdf(stats.CensoredData.right_censored(group["years"], ~group["died"].astype(bool))).sf
    (row,) = [row for row in cells(findings.by_predictor()) if row[:2] == ["ulcer", "no"]]
    assert row[2:6] == counts(patients["ulcer"] == "no")
    assert row[6].startswith(f"{curve.evaluate(10):.0%}")
    rules = bnlab.extract_rules(findings.network, "survived", max_rules=8)
    first = rules.apply(patients.drop(columns=["years", "died"])).rows["rule"].fillna(len(rules))
    assert [row[3:7] for row in cells(findings.by_rule(rules))] == [counts(first == k) for k in range(len(rules) + 1)]


def test_a_figure_of_the_model_that_the_table_rules_out_is_marked(study_of):
    counts = {("gross", "died"): 18, ("gross", "lived"): 2, ("none", "died"): 600, ("none", "lived"): 1400}
    study = study_of(rows_of(counts, ["edema", "end"]), "end")
    findings = fitted(study, [("edema", "end")], prior=100)  # so that the model says 37% where 2 of 20 lived
    gross, none = cells(findings.by_predictor())
    assert (gross[2:5], gross[5][-1], none[5][-1]) == (["20", "2", "10% (3% to 30%)"], "†", "%")
    said = findings.of_strongest()
    assert said.index("10% (95% interval 3% to 30%) in the 20 cases") < said.index("The model says")
    assert said.endswith("which the table rules out.")


def test_the_rules_are_those_of_apply_and_one_that_no_case_bears_out_is_no_finding(study_of):
    counts = {("a", "yes"): 0, ("a", "no"): 14, ("b", "yes"): 10, ("b", "no"): 90, ("c", "yes"): 50, ("c", "no"): 50}
    study = study_of(rows_of(counts, ["make", "thrifty"]), "thrifty")
    findings = fitted(study, [("make", "thrifty")])
    believed = rows_of(counts | {("a", "yes"): 140}, ["make", "thrifty"])
    rules = bnlab.extract_rules(bnlab.fit(believed, [("make", "thrifty")]), "thrifty")
    rows, applied = cells(findings.by_rule(rules)), rules.apply(study.table)
    assert [row[1] for row in rows] == applied.describe()["IF"].tolist()
    assert [int(row[3]) for row in rows] == applied.table["rows"].tolist()
    by_premise = {row[1]: row for row in rows}
    assert "No finding" in by_premise["make = a"][2]
    assert by_premise["make = a"][3:6] == ["14", "0", "0% (0% to 22%)"]
    assert by_premise["make = b"][2] == "thrifty = no"


def test_every_value_with_enough_cases_shows_and_a_handful_makes_no_headline(study_of):
    counts = {(f"ward {k}", answer): n for k in range(12) for answer, n in [("yes", 5 + k), ("no", 40 - k)]}
    counts |= {("last", "yes"): 12, ("last", "no"): 3, ("tiny", "yes"): 6, ("one", "no"): 1, ("two", "no"): 2}
    findings = fitted(study_of(rows_of(counts, ["ward", "ill"]), "ill"), [("ward", "ill")])
    values = [row[1] for row in cells(findings.by_predictor())]
    assert values == ["tiny", "last", *(f"ward {k}" for k in range(11, -1, -1)), "the other 2 values"]
    assert "15 cases with ward = last" in findings.of_strongest()


def test_a_numeric_target_comes_back_as_means_in_its_own_unit(study_of):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"garden": rng.choice(["no", "yes"], 300), "noise": rng.random(300)})
    table["price"] = rng.normal(200_000 + 60_000 * (table["garden"] == "yes"), 20_000).round()
    findings = learned(study_of(table, "price", effect="garden"), 10)
    means = table.groupby("garden")["price"].mean()
    for row, mean in zip(cells(findings.by_predictor()), means, strict=True):
        assert row[3].startswith(f"{mean:,.0f} (")
        assert float(row[4].replace(",", "")) == pytest.approx(mean, abs=2000)
    (contrast,) = Effect(findings.measure).contrasts
    assert contrast.crude.value == pytest.approx(means["yes"] - means["no"])
    assert contrast.adjusted.value == pytest.approx(60_000, abs=7000)
    validation = MeanValidation(findings)
    assert np.sqrt(validation.errors).tolist() == pytest.approx([20_000, 20_000, 36_000], rel=0.1)
    assert "That is a clear gain" in validation.verdict()
    assert sum(int(row[1]) for row in cells(validation.calibration()[0])) == 300


def test_rules_about_a_number_are_about_its_mean_and_a_count_of_nothing_reads_0(study_of):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"nodes": np.where(np.arange(600) % 2, rng.integers(1, 30, 600), 0)})
    table["loss"] = (rng.normal(size=600) + 3 * (table["nodes"] > 0)).round(2)
    findings = learned(study_of(table, "loss", cuts={"nodes": ["0"]}))
    assert [row[1] for row in cells(findings.by_predictor())] == ["0", "> 0"]
    rules = bnlab.extract_rules(findings.network, "loss")
    rows = {row[1]: row[2:] for row in cells(findings.by_rule(rules))}
    assert rows["nodes = 0"][:2] == ["lower loss", "300"]
    assert float(rows["nodes = 0"][2].split()[0].replace("−", "-")) == round(table["loss"][::2].mean(), 2)


def test_a_second_way_to_end_the_follow_up_is_named_in_the_summary(study_of):
    table = {"days": np.arange(1, 91), "status": ["dead", "alive", "moved"] * 30, "sex": list("fm") * 45}
    said = fitted(study_of(table, time="days", event="status", death="dead", horizon=40), []).of_all()
    assert "“status” is alive or moved, the case counts as lost from view" in said


def test_a_report_says_once_how_precise_its_estimates_are(monkeypatch, recwarn):
    study = read_study(None, "survived", drop=["age"])
    findings = learned(study)
    assert "estimates" not in findings.by_predictor().data
    monkeypatch.setattr("bnlab.inference.engine.MAX_TREE_CELLS", 3)
    said = text(learned(study).by_predictor())
    assert said.count("estimates") == said.count("standard error is at most 0.") == 1
    assert not recwarn


# Independent cases


@pytest.mark.parametrize(("name", "parameters"), [("id", {"drop": ["id"]}), ("home", {"group": "home"})])
def test_repeated_visits_of_noise_are_a_hundred_cases_and_predict_nothing(study_of, name, parameters):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(100, 3)).round(2)).add_prefix("x").assign(ill=["n", "y"] * 50)
    study = study_of(people.loc[people.index.repeat(6)].reset_index(names=name), "ill", **parameters)
    findings = learned(study)
    validation = ClassValidation(findings)
    said = text(sections.in_short(findings, Graphs(study, findings.replicates), validation, None))
    assert "in 300 of 600 cases. The share is 50% (95% interval 40% to 60%)" in said  # Wilson's for 50 of 100
    assert f"Column '{name}' puts them into 100 groups" in said
    assert "taken for 100 independent cases" in said
    assert "no clear gain" in said
    assert validation.measures["accuracy"]["this model"] == pytest.approx(0.5, abs=0.1)


def test_a_number_that_is_constant_in_each_person_is_not_predicted_from_noise(study_of):
    people = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)).round(2)).add_prefix("x")
    validation = MeanValidation(learned(study_of(people.loc[people.index.repeat(6)].reset_index(names="id"), "x0")))
    assert "no clear gain" in validation.verdict()
    assert validation.errors.min() > 0.9 * people["x0"].var()


def test_a_table_of_counts_gives_the_findings_of_its_rows(study_of):
    counts = {("a", "yes"): 30, ("a", "no"): 10, ("b", "yes"): 12, ("b", "no"): 48}
    rows = rows_of(counts, ["kind", "ill"])
    of_rows = fitted(study_of(rows, "ill"), [("kind", "ill")])
    of_counts = fitted(study_of(rows.value_counts().reset_index(), "ill", count="count"), [("kind", "ill")])
    assert cells(of_counts.by_predictor()) == cells(of_rows.by_predictor())
    assert of_counts.study.folds == of_rows.study.folds


def test_weights_move_the_share_and_widen_its_interval_but_are_never_counted(study_of):
    table = {"kind": ["a", "b"] * 100, "ill": ["yes"] * 100 + ["no"] * 100, "w": [3000] * 100 + [1000] * 100}
    findings = fitted(study_of(table, "ill", weight="w"), [])
    assert "in 100 of 200 cases. The weighted share is 75%" in findings.of_all()
    assert "taken for 160 independent cases" in text(sections.data(findings))  # 400² / (100·9 + 100·1)


# Privacy


def test_hiding_rare_texts_changes_their_names_and_nothing_else(study_of):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"note": rng.choice(["b", "rare value 1", "z"], 200), "dose": rng.integers(3, size=200)})
    table.loc[:3, "note"], table.loc[4:8, "note"], table.loc[0, "dose"] = "Ann's number", "five", 9
    table["ill"] = np.where(table["note"] == "b", "yes", "no")
    table.loc[9, ["ill", "drug"]] = "unheard of", "new"
    table["drug"] = table["drug"].fillna("old")
    hidden, shown = (study_of(table, "ill", effect="drug", show_rare=show) for show in (False, True))
    first, second = (bnlab.learn(study.table, **study.learning).network for study in (hidden, shown))
    assert list(first.states["note"]) == ["rare value 2", "b", "five", "rare value 1", "z"]
    assert first.states | {"note": second.states["note"]} == second.states
    assert second.states["note"][0] == "Ann's number"
    assert first.edges == second.edges
    assert np.array_equal(first.cpt("ill"), second.cpt("ill"))


def test_a_text_is_rare_by_its_cases_and_if_one_person_alone_holds_it(study_of):
    counted = study_of({"town": ["Ur", "Ur", "Oz"], "ill": list("yny"), "n": [40, 2, 2]}, "ill", count="n")
    assert set(counted.table["town"]) == {"Ur", "rare value 1"}
    visits = {"id": np.arange(30).repeat(6), "note": ["Ann's"] * 6 + ["none"] * 174, "ill": list("yn") * 90}
    assert set(study_of(visits, "ill").table["note"]) == {"none", "rare value 1"}


def test_an_ordered_category_is_never_hidden():
    grades = pd.Categorical(["low"] * 20 + ["top"], ["low", "top"], ordered=True)
    table, _ = with_rare_hidden(pd.DataFrame({"grade": grades, "kind": grades.as_unordered()}), [], show=False)
    assert table.iloc[-1].tolist() == ["top", "rare value 1"]


def test_a_telephone_number_or_a_birthday_in_a_few_rows_is_hidden_and_an_amount_is_not(study_of):
    table = pd.DataFrame({"ill": [0, 1] * 40, "ward": list("aabb") * 20, "phone": None, "born": None, "claim": None})
    table.loc[:2, "phone"], table.loc[:2, "claim"] = [7700900456, 7700900123, 7700900789], [9, 250, 1_500_000]
    table.loc[:2, "born"] = ["1954-06-21", "1961-07-16", "1968-09-24"]
    told = text(sections.data(fitted(study_of(table, "ill"), [])))
    assert not any(private in told for private in ("77009", "1954", "1961", "1968"))
    assert "1500000" in told


def test_what_the_reader_did_is_told_without_a_cell(tmp_path):
    ages = [-99 if k % 9 == 0 else 20 + k % 50 for k in range(90)]
    pd.DataFrame({"age": ages, "ill": np.arange(90) % 2}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(bnlab.InputWarning, match="-99"):
        study = read_study(tmp_path / "t.csv", "ill")
    (told,) = BeautifulSoup(sections.data(fitted(study, [])).data, "html.parser").select("li")
    assert "age" in told.text
    assert "99" not in told.text


def test_no_cut_point_is_a_patients_number(study_of):
    numbers = 4_000_000_000 + np.random.default_rng(0).choice(10**8, 200, replace=False)
    told = sections.data(fitted(study_of({"number": numbers, "x": [0, 0, 1, 1] * 50, "ill": [0, 1] * 100}, "ill"), []))
    assert "number" in told.data
    assert not any(str(number) in told.data for number in numbers)


# Effects and arrows


@pytest.fixture
def confounded():
    """A drug that the sick get more often, and that adds 15 points of survival for everyone."""
    rng = np.random.default_rng(0)
    sick = rng.random(3000) < 0.5
    drug = rng.random(3000) < np.where(sick, 0.8, 0.2)
    return pd.DataFrame({"drug": drug, "sick": sick, "lived": rng.random(3000) < 0.7 - 0.5 * sick + 0.15 * drug}) * 1


def test_the_adjusted_effect_is_the_true_one_where_the_crude_one_has_the_wrong_sign(study_of, confounded):
    effect = Effect(learned(study_of(confounded, "lived", effect="drug", tiers=["sick", "drug"]), 40).measure)
    ((_, _, crude, adjusted),) = effect.contrasts
    assert crude.value == pytest.approx(confounded.groupby("drug")["lived"].mean().diff()[1])
    assert crude.high < 0 < adjusted.low < 0.15 < adjusted.high
    assert "adjusted for “sick”" in text(effect.section())
    assert "--tiers" not in text(effect.section())


def test_many_weak_confounders_make_no_claim_for_a_useless_drug(study_of):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 15)).round(2)).add_prefix("z")
    risk, earlier = stats.logistic.cdf(table.sum(axis=1) / 4), list(table)
    table["drug"], table["died"] = (rng.random((2, 1000)) < risk) * 1
    effect = Effect(learned(study_of(table, "died", effect="drug", tiers=[earlier, "drug"]), 40).measure)
    ((_, _, crude, adjusted),) = effect.contrasts
    assert adjusted.low < 0 < crude.low
    assert effect.in_short().endswith("does not rule out that there is none.")


def test_an_effect_goes_through_a_mediator_and_counts_people_not_visits(study_of):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"age": rng.integers(20, 80, 300), "drug": np.arange(300) % 2})
    people["pressure"] = (rng.normal(size=300) - 2 * people["drug"]).round(2)
    people["pain"] = (rng.normal(size=300) + people["pressure"]).round(2)
    visits = people.loc[people.index.repeat(4)].reset_index(names="id")
    study = study_of(visits, "pain", effect="drug", tiers=["age", "drug", "pressure"])
    (contrast,) = Effect(learned(study, 40).measure).contrasts
    treated, others = (people["pain"][people["drug"] == arm] for arm in (1, 0))
    low, high = stats.ttest_ind(treated, others).confidence_interval()
    assert low < contrast.adjusted.value < high
    assert 0.8 < (contrast.adjusted.high - contrast.adjusted.low) / (high - low) < 1.5  # by visits it would be 0.5


def test_an_arrow_is_solid_only_where_its_direction_is_firm(study_of, confounded):
    def hollow(**parameters):
        study = study_of(confounded, "lived", **parameters)
        graphs = Graphs(study, bnlab.bootstrap(study.table, 5, **study.learning))
        drawn = [graph.edges for graph in (graphs.of_network(), graphs.of_strengths())]
        assert all({edge[:2] for edge in edges} == set(graphs.network.edges) for edges in drawn)
        return [[set(edge[:2]) for edge in edges if edge.reversible] for edges in drawn]

    assert hollow() == [[{"sick", "drug"}]] * 2
    assert hollow(tiers=["sick", "drug"]) == [[], []]


def test_a_v_structure_that_the_replicates_do_not_repeat_is_not_drawn_as_certain(study_of, confounded):
    class Replicates:
        network = bnlab.fit(confounded, [("drug", "sick"), ("lived", "sick")])
        table = pd.DataFrame({"source": ["drug", "lived"], "target": "sick", "strength": 1.0, "direction": [0.7, 0.95]})

    assert Graphs(study_of(confounded, "lived", outcome=False), Replicates).unsure == [("drug", "sick")]


def test_edges_to_a_target_of_yes_and_no_show_their_signs(study_of, confounded):
    study = study_of(confounded.assign(lived=confounded["lived"].map({0: "no", 1: "yes"})), "lived")
    graph = Graphs(study, bnlab.bootstrap(study.table, 1, **study.learning)).of_network()
    assert {edge.source: bool(edge.dash) for edge in graph.edges if edge.target == "lived"} == {"drug": 0, "sick": 1}


@pytest.mark.parametrize(
    ("columns", "words", "question"),
    [
        (("followUpDays", "Died"), {}, "survival to 3,650 days"),
        (("dtime", "death"), {}, "survival to “dtime” = 3,650"),
        (("dtime", "status"), {"death": 2, "unit": "days"}, "survival to 3,650 days"),
        (("days", "outcome"), {"death": ["relapse"]}, "relapse by 3,650 days"),
        (("days", "arrest"), {"death": ["yes"]}, "arrest by 3,650 days"),
        (("days", "status"), {"name": "divorce"}, "divorce by 3,650 days"),
        (("days", "status"), {}, "the event by 3,650 days"),
    ],
)
def test_the_title_has_the_authors_words_and_unit(columns, words, question):
    assert Event.named(*columns, 3650.0, **words).question == f"What predicts {question}?"


# The test, and awkward tables


def test_a_column_that_tells_who_was_followed_to_the_end_is_named(study_of):
    rng = np.random.default_rng(0)
    late, ends = np.arange(200) % 2, rng.exponential(12, 200)
    lost = np.where(late, 4, 15)
    table = {"late": late, "years": np.minimum(ends, lost), "died": ends < lost}
    validation = ClassValidation(learned(study_of(table, time="years", event="died", horizon=10)))
    assert "Nobody was followed to the end where late = 1" in text(validation.shortcomings())


def test_a_target_without_edges_gets_sections_that_say_why(study_of):
    rows = [(a, b, c) for a in "ab" for b in "cd" for c in "yyn"] * 2 + [("a", "c", "rare")]
    study = study_of(pd.DataFrame(rows, columns=["first", "second", "answer"]), "answer")
    findings = learned(study)
    graphs, rules = Graphs(study, findings.replicates), bnlab.extract_rules(findings.network, "answer")
    assert "“answer” has no edges in this network" in graphs.knowledge().data
    assert len(graphs.of_network().nodes) == len(graphs.of_strengths().nodes) == 3
    assert "There are no rules, since" in findings.by_rule(rules).data
    assert "There are no chains, since" in graphs.of_chains(rules)[0].data
    assert "fewer than 5 cases have: “rare”" in ClassValidation(findings).shortcomings().data


def test_a_diagnosis_with_many_symptoms_is_told_to_drop_the_outcome(study_of):
    rng = np.random.default_rng(0)
    ill = rng.random(600) < 0.5
    table = pd.DataFrame(rng.random((600, 40)) < np.where(ill, 0.58, 0.42)[:, None]).add_prefix("sign").assign(ill=ill)
    validation = ClassValidation(learned(study_of(table, "ill"), 1))
    assert "Logistic regression, the usual method, predicts better" in validation.verdict()
    assert "--no-outcome" in validation.shortcomings().data


def test_three_clinics_are_enough_for_a_rough_report_and_one_is_not(study_of):
    table = pd.DataFrame({"sign": list("aabb") * 15, "ill": list("nnyy") * 15, "clinic": list("pqr") * 20})
    findings = learned(study_of(table, "ill", group="clinic"))
    assert "no clear gain" in ClassValidation(findings).verdict()
    assert "only 3 groups" in text(sections.data(findings))
    with pytest.raises(bnlab.InputError, match="too few groups"):
        study_of(table.assign(clinic="p"), "ill", group="clinic")


def test_four_rows_make_no_clear_gain(study_of):
    study = study_of({"sign": list("aabb"), "ill": list("nnyy")}, "ill")
    assert "that is no clear gain" in ClassValidation(learned(study)).verdict()


def test_cut_points_overrule_the_count_of_bins_and_make_classes_of_a_target(study_of):
    study = study_of(bnlab.datasets.melanoma(), "age", bins=3, cuts={"age": ["50"]})
    states = fitted(study, []).network.states
    assert (len(states["years"]), len(states["thickness"]), list(states["age"])) == (3, 3, ["<= 50", "> 50"])
    assert not study.is_number


def test_a_wide_table_has_one_model_whose_replicates_choose_from_all_columns(study_of, monkeypatch):
    monkeypatch.setattr("bnlab.report.study.MANY_PREDICTORS", 30)
    monkeypatch.setattr("bnlab.report.study.LARGE_COLUMNS", 30)
    monkeypatch.setattr(sections, "MAX_LISTED_COLUMNS", 30)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(200, 34))).add_prefix("x")
    table["x1"] = table["x0"].where(rng.random(200) < 0.6, table["x1"])
    table["x3"] = table["x2"]
    study = study_of(table.assign(y=(table["x0"] + table["x1"] + rng.normal(0, 0.5, 200) > 1) * 1), "y")
    findings = learned(study)
    network, tested = findings.network, ClassValidation(findings).classifier.network_
    assert len(network.variables) == 35
    assert not [edge for edge in study.learning["forbidden"] if edge[1] == "y"]
    assert {"x0", "x1"} <= set(network.parents("y")) == set(tested.parents("y"))
    assert {"x0", "x1"} in map(set, network.edges)
    assert {"x2", "x3"} not in map(set, network.edges)
    assert len(Graphs(study, findings.replicates).of_network().nodes) < 10
    assert "the first 30 of 35" in sections.data(findings).data
    assert (study.folds, study.replicates) == (5, 40)
