"""The Data panel, and what it hands on."""

import io

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.widgets import DataPanel


def uploaded(name, content):
    file = io.BytesIO(content)
    file.name = name
    return file


def change(panel, **values):
    for name, value in values.items():
        panel.fields[name].set(value)
    return panel.wait()


def is_shown(panel, name):
    return panel.fields[name].box.layout.display != "none"


def replayed(panel, **names):
    exec(panel.code, names)
    return names["table"]


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"years": rng.uniform(0, 9, 80), "age": rng.uniform(20, 80, 80), "died": ["p", "q"] * 40})


@pytest.mark.parametrize(
    ("content", "answer", "first"),
    [
        (b"day,x\n01/02/2024,a\n03/04/2024,b\n", {"dayfirst": True}, pd.Timestamp(2024, 2, 1)),
        (b"day,x\n01/02/2024,a\n03/04/2024,b\n", {"dayfirst": False}, pd.Timestamp(2024, 1, 2)),
        (b'pay,x\n"30,744",a\n"41,200",b\n', {"decimal": "."}, 30744),
        (b'pay,x\n"30,744",a\n"41,200",b\n', {"decimal": ","}, 30.744),
    ],
)
def test_a_field_settles_what_a_file_leaves_open(tmp_path, content, answer, first):
    (tmp_path / "open.csv").write_bytes(content)
    panel, [name] = DataPanel(tmp_path / "open.csv"), answer
    assert is_shown(panel, name)
    assert f"{name}=" not in panel.status
    assert panel.fields[name].label in panel.status
    assert change(panel, **answer).result.iloc[0, 0] == first
    assert replayed(panel).equals(panel.result)
    panel.take("titanic")
    assert not is_shown(panel.wait(), name)


def test_a_sheet_is_chosen_from_a_menu():
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"a": list("xyxyxy"), "b": list("xxxyyy")}).to_excel(writer, sheet_name="large", index=False)
        pd.DataFrame({"c": list("pqp"), "d": list("ppq")}).to_excel(writer, sheet_name="small", index=False)
    panel = DataPanel(uploaded("book.xlsx", book.getvalue()))
    assert list(panel.result) == ["a", "b"]
    assert list(change(panel, sheet="small").result) == ["c", "d"]
    assert "sheet='small'" in panel.code
    assert list(change(panel, sheet="large").result) == ["a", "b"]


def test_a_code_for_a_missing_value_is_offered():
    ages = [*range(30, 70), -99, -99, -99]
    panel = DataPanel(uploaded("ages.csv", pd.DataFrame({"age": ages, "x": "a"}).to_csv(index=False).encode()))
    panel.fields["gaps"].menu.index = 1
    assert panel.wait().result["age"].isna().sum() == 3


def test_the_user_picks_the_value_that_means_a_death_and_the_outcome_follows(patients):
    lab = bnlab.lab(patients, outcome="died")
    data = change(lab.data, time="years", event="died", horizon=5)
    assert "A death is" in data.status
    assert lab.learn.data is None
    assert list(data.fields["death"].options) == ["p", "q"]
    assert change(data, death="q").result.equals(bnlab.survival_table(patients, "years", "died", 5, death="q"))
    assert "80 independent cases" in data.status
    assert lab.learn.arguments()["outcome"] == lab.classify.arguments()["target"] == "survived"


def test_an_outcome_that_was_chosen_in_learn_outlasts_a_change_of_rows_and_an_error():
    lab = bnlab.lab("asia")
    lab.learn.fields["outcome"].set("dysp")
    assert "“Rows” must be" in change(lab.data, rows="abc").status
    change(lab.data, rows=200)
    assert (len(lab.learn.data), lab.learn.arguments()["outcome"]) == (200, "dysp")


def test_cut_points_with_decimal_commas_are_read_or_refused():
    panel = DataPanel("titanic")
    menu, points = panel.fields["cuts"].control.children[0].children
    menu.value, points.value = "age", "1,5; 2,5"
    assert panel.wait().reading["bins"] == {"age": [1.5, 2.5]}
    menu.value, points.value = "age", "14,60"
    assert "'14,60' is unclear" in panel.wait().status


def test_cut_points_hold_in_classify():
    lab = bnlab.lab("titanic", bins={"age": [33]}, outcome="survived")
    result = change(lab.classify, methods=["naive"], cv=2).run().result
    assert list(result.networks["naive"].states["age"]) == ["<= 33", "> 33", "(missing)"]
    result, names = change(lab.classify, target="age").run().result, {}
    assert list(result.networks["naive"].states["age"]) == ["<= 33", "> 33"]
    with pytest.warns(bnlab.InputWarning, match="'age' is empty"):
        exec(lab.classify.downloads.content("code.py"), names)
    assert names["result"].table.equals(result.table)


@pytest.mark.parametrize(("bins", "n_classes"), [(None, 4), (3, 3)])
def test_classify_names_the_classes_that_it_cuts_a_number_into(bins, n_classes):
    lab = bnlab.lab("titanic", bins=bins, outcome="age")
    classes = change(lab.classify, methods=["naive"], cv=2).run().result.networks["naive"].states["age"]
    assert len(classes) == n_classes
    assert all(name in lab.classify.status for name in classes)


def test_classify_takes_an_empty_cell_as_data_says_or_names_the_methods_that_do_not():
    lab = bnlab.lab("titanic")
    networks = change(lab.classify, methods=["outcome", "naive"], cv=2).run().result.networks
    assert "(missing)" not in networks["outcome"].states["age"]
    assert "a state of its own for naive." in lab.classify.status
    change(lab.data, missing="state")
    states = lab.classify.run().result.networks["outcome"].states["age"]
    assert "(missing)" in states
    assert states == lab.learn.run().network.states["age"]
    assert "a state of its own" not in lab.classify.status


def test_data_shows_the_cut_points_that_learn_chooses_for_the_outcome():
    lab = bnlab.lab("titanic")
    [chips] = [row[2] for row in lab.data.table.rows if row[0] == "age"]
    assert [chip.split(":")[0] for chip in chips] == list(lab.learn.run().network.states["age"])
    assert chips not in [row[2] for row in change(lab.data, outcome=None).table.rows]


def test_enter_on_the_same_path_reads_the_file_again_and_keeps_the_fields(tmp_path):
    path = tmp_path / "growing.csv"
    path.write_text("a,b\nx,p\ny,q\n")
    panel = DataPanel(path, outcome="b")
    path.write_text("a,b\nx,p\ny,q\nx,q\n")
    panel.fields["path"].control._handle_custom_msg({"event": "submit"}, [])
    assert panel.wait().status.startswith("growing.csv: 3 rows")
    assert panel.reading["outcome"] == "b"


def test_data_says_that_it_read_a_network(tmp_path):
    bnlab.datasets.network("asia").save(tmp_path / "clinic.net")
    assert "sampled from this network of 8 edges" in DataPanel(tmp_path / "clinic.net").status


def test_a_value_that_reads_like_a_death_is_asked_about_and_can_count_as_alive(patients):
    table = patients.assign(died=["Dead", "Alive", "Died of other causes", "Alive"] * 20)
    panel = DataPanel(table, time="years", event="died", horizon=5, death="Dead")
    assert "“A death is” or “Counts as alive”" in panel.status
    change(panel, alive=["Died of other causes"])
    assert panel.result.attrs["death"] == ["Dead"]
    assert "Died of other causes" in panel.status


def test_a_bound_among_numbers_gets_its_value_and_a_total_can_be_kept_as_a_case():
    lines = ["id,crp", *(f"{'ab'[i % 2]},{i + 0.5}" for i in range(40)), "a,<0.1"]
    panel = DataPanel(uploaded("crp.csv", "\n".join(lines).encode()))
    assert panel.result is None
    assert "“Replace”" in panel.status
    for box, text in zip(panel.fields["replace"].control.children[0].children, ["crp", "<0.1", "0.05"], strict=True):
        box.value = text
    assert panel.wait().result["crp"].min() == 0.05

    panel = DataPanel(uploaded("sales.csv", b"shop,n\na,1\nb,2\na,4\nb,8\nTotal,15\n"))
    assert (len(panel.result), is_shown(panel, "skip_lines")) == (4, True)
    panel.fields["skip_lines"].control.value = "none"
    assert len(panel.wait().result) == 5


def visits(n_people=40, n_visits=4):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.choice(["a", "b"], n_people), "age": rng.uniform(20, 80, n_people).round(1)})
    table = people.assign(patient=[f"p{i}" for i in range(n_people)]).loc[np.repeat(range(n_people), n_visits)]
    return table.assign(pain=rng.choice(["no", "yes"], len(table))).reset_index(drop=True)


def test_data_says_how_many_independent_cases_it_takes_the_table_for_and_why():
    table = pd.DataFrame({"x": list("aabb"), "y": list("pqpq"), "n": [10, 20, 30, 40], "w": [0.5, 0.5, 1.5, 1.5]})
    lab = bnlab.lab(table, leave_out=["w"], count="n")
    assert "100 independent cases" in lab.data.status
    assert ["n", "counts", [], ""] in lab.data.table.rows
    assert lab.learn.run().network.n_cases == 100
    assert lab.learn.network.variables == ["x", "y"]
    change(lab.data, count=None, leave_out=["n"], weight="w")
    assert "3 independent cases" in lab.data.status
    assert "uneven" in lab.data.status
    assert lab.learn.run().network.n_cases == pytest.approx(8**2 / 20)  # Kish's
    assert replayed(lab.data, table=table).equals(lab.data.result)
    assert "both “Weight” and “Group”" in change(lab.data, group="w").status


@pytest.mark.parametrize("first", [{}, {"group": "patient"}, {"leave_out": ["patient"]}])
def test_a_persons_rows_are_one_case_whether_the_column_is_found_or_named_or_left_out(first):
    lab = bnlab.lab(visits(), **first)
    assert "40 independent cases" in lab.data.status
    assert ["patient", "groups", [], ""] in lab.data.table.rows
    assert "patient" not in lab.learn.fields["outcome"].options
    assert lab.learn.run().network.n_cases == 40


def test_the_user_can_say_that_a_column_is_no_identifier_and_that_rows_are_no_copies():
    panel = change(DataPanel(visits()), variables=["patient"])
    assert "160 rows of 4 variables. Each row is taken for one independent case" in panel.status
    table = pd.concat([pd.DataFrame(np.random.default_rng(0).normal(size=(60, 5)), columns=list("abcde"))] * 3)
    panel = DataPanel(table)
    assert "60 independent cases" in panel.status
    assert "Each row is taken for one" in change(panel, copies="separate").status
    assert bnlab.describe(replayed(panel, table=table)).attrs["n_cases"] == 180


def test_an_identifier_is_not_offered_as_the_outcome_and_is_explained_if_a_program_names_it():
    table = pd.DataFrame({"name": [f"n{i}" for i in range(60)], "x": ["a", "b"] * 30})
    lab = bnlab.lab(table)
    for field in (lab.data.fields["outcome"], lab.learn.fields["outcome"], lab.classify.fields["target"]):
        assert list(field.options.values()) == [None, "x"]
    assert list(bnlab.widgets.LearnPanel(table).fields["outcome"].options.values()) == [None, "x"]
    assert "'name' is no variable (left out: " in DataPanel(table, outcome="name").status


def test_the_labs_own_drawing_is_not_taken_for_a_table():
    panel = DataPanel("cancer")
    panel.take(uploaded("network.dot", panel.downloads.content("network.dot")))
    assert "Graphviz" in panel.wait().status
    assert panel.data.name == "cancer"


@pytest.mark.parametrize(
    ("is_voila", "paths", "reads"), [(True, None, False), (True, True, True), (False, False, False)]
)
def test_under_voila_no_path_is_read_unless_the_host_allows_it(tmp_path, monkeypatch, is_voila, paths, reads):
    if is_voila:
        monkeypatch.setenv("VOILA_KERNEL_ID", "1")
    (tmp_path / "private.csv").write_text("a,b\nx,p\ny,q\n")
    panel = change(DataPanel(paths=paths), path=tmp_path / "private.csv")  # as a page could, with the field hidden
    assert is_shown(panel, "path") == (panel.result is not None) == reads
    assert len(DataPanel(tmp_path / "private.csv", paths=paths).result) == 2  # the host's own choice


def test_every_column_and_state_is_on_show_and_in_the_download():
    table = pd.DataFrame({f"c{i}": ["a", "b"] * 20 for i in range(210)} | {"many": [f"s{i}" for i in range(20)] * 2})
    panel = DataPanel(table.astype("category"))
    file = pd.read_csv(io.BytesIO(panel.downloads.content("columns.csv")))
    assert [chip for row in panel.table.rows[1:] for chip in row[2]] == [*file["state"] + ": " + file["cases"].map(str)]
    assert len(file) == 2 * 210 + 20


def test_groups_go_by_the_users_name_and_no_count_contradicts_the_table():
    table = pd.DataFrame({"home": np.arange(240) // 4, "w": [0.5, 1.5] * 120, "sign": list("aaaabbbb") * 30})
    lab = bnlab.lab(table.assign(ill=table["sign"] == "a"), group="home", weight="w", outcome="ill")
    assert "Column 'home' puts them into 60 groups" in lab.data.status
    assert "weighted" in lab.data.table.rows[0][2]
    lab.learn.run()
    *_, cases, observed = lab.rules.run().table.rows[1]
    assert (cases, observed.split(" (")[0]) == ("50% of cases", "100% of 120")
