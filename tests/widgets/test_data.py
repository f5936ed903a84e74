"""The Data panel, and what it hands on."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


def replayed(panel):
    names = {}
    exec(panel.code, names)
    return names["table"]


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"years": rng.uniform(0, 9, 80), "age": rng.uniform(20, 80, 80), "died": ["p", "q"] * 40})


@pytest.fixture(scope="module")
def lab():
    return bnlab.lab()


COLUMN = st.sampled_from([None, 0, 1, 2, 3])  # by its place in the menu
CHANGES = st.one_of(
    st.tuples(st.sampled_from(["outcome", "time", "event", "leave_out"]), COLUMN),
    st.tuples(st.sampled_from(["rows", "seed", "bins", "horizon"]), st.sampled_from([None, 3, 40, -1, "abc"])),
    st.tuples(st.just("cuts"), st.sampled_from([None, {"age": [30]}, {"age": ["14,60"]}])),
    st.tuples(st.just("missing"), st.sampled_from([None, "state"])),
    st.tuples(st.just("dayfirst"), st.sampled_from([None, True])),
    st.tuples(st.just("take"), st.sampled_from(["titanic", "melanoma", "cancer", "ragged", "dates"])),
    st.tuples(st.just("learn"), st.none()),
)
FILES = {"ragged": b"a,b\n1,2\n1,2,3\n", "dates": b"day,x\n01/02/2024,a\n03/04/2024,b\n"}


@settings(max_examples=25)
@given(st.sampled_from(["melanoma", "cancer"]), st.lists(st.tuples(CHANGES, st.booleans()), min_size=2, max_size=8))
def test_after_any_changes_in_data_the_other_tabs_work_on_what_it_shows_or_on_nothing(lab, example, steps):
    data = lab.data
    data.take(example)
    data.wait()
    for (name, value), waits in steps:
        if name == "take":
            data.take(uploaded(f"{value}.csv", FILES[value]) if value in FILES else value)
        elif name == "learn":
            lab.learn.fields["method"].set("hill_climb")
            lab.learn.start()
        else:
            with bnlab.widgets.jobs.SHOWING:  # so that the menu stays as it is while we choose from it
                if name in ("outcome", "time", "event", "leave_out") and value is not None:
                    options = list(data.fields[name].options.values()) or [None]
                    value = options[value % len(options)]
                data.fields[name].set(value)
        if waits:
            data.wait()
    for panel in lab.children:
        panel.wait()

    if data.result is None:
        assert data.error
        assert not data.table.rows
        assert all(panel.data is None and panel.run().result is None for panel in lab.children[1:])
        return
    filled = {name: value for name, value in data.arguments().items() if name not in ("example", "upload", "path")}
    fresh = DataPanel(data.data.origin)
    for name in data.fields:
        if name not in ("example", "upload", "path", "outcome"):
            change(fresh, **{name: filled.get(name)})
    change(fresh, outcome=filled.get("outcome"))
    assert fresh.table.rows == data.table.rows
    for panel in (lab.learn, lab.classify):
        assert panel.data.equals(fresh.result)
        assert panel.arguments().get("bins") == fresh.reading["bins"]
        assert panel.arguments().get("missing") == fresh.reading.get("missing")
    network = data.network if lab.learn.network is None else lab.learn.network
    assert lab.query.data is lab.rules.data is network
    if lab.learn.network is not None:
        assert network == bnlab.learn(fresh.result, **lab.learn.arguments()).network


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
    assert "80 patients" in data.status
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


@pytest.mark.parametrize("bins", [None, 3])
def test_an_outcome_of_numbers_has_in_classify_the_intervals_that_data_shows(bins):
    lab = bnlab.lab("titanic", bins=bins, outcome="age")
    [chips] = [row[2] for row in lab.data.table.rows if row[0] == "age"]
    network = change(lab.classify, methods=["naive"], cv=2).run().result.networks["naive"]
    assert set(network.states["age"]) == {chip.split(":")[0] for chip in chips}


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
