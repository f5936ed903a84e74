import io
import struct
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from bnlab import InputError, fit, read_table
from bnlab.errors import InputWarning, recording

pytestmark = pytest.mark.filterwarnings("error::bnlab.errors.InputWarning")

PAIN = pd.Categorical(["severe", "none", None, "very mild"], ["none", "very mild", "severe"])
TABLE = pd.DataFrame({"pain": PAIN, "dose": [1.234, 2.5, np.nan, 4], "visits": [1, 2, 9, 4], "ward": list("abab")})
ARFF = b"""% A ward's log
@RELATION 'the ward'
@attribute pain { none , 'very mild', severe } % as told
@attribute dose integer
@attribute visits NUMERIC
@attribute 'ward' string
@data
severe,1.234,1,a
none, 2.5, 2, b
?,?,9,a
{0 'very mild', 1 4, 2 4, 3 b}
"""


def saved(kind, folder, table=TABLE):
    path = folder / "table"
    if kind == "SPSS":
        labels = {"pain": dict(enumerate(PAIN.categories))}
        pyreadstat.write_sav(table.assign(pain=[2, 0, None, 1]), path, variable_value_labels=labels)
    elif kind == "Parquet":
        table.to_parquet(path)
    elif kind == "ARFF":
        return ARFF
    else:
        table.to_stata(path, write_index=False, version=114 if kind == "old Stata" else 118)
    return path.read_bytes()


KINDS = ["ARFF", "Stata", "old Stata", "SPSS", "Parquet"]


@pytest.mark.parametrize("kind", KINDS)
def test_labels_and_declared_states_come_in_their_order(kind, tmp_path):
    content = saved(kind, tmp_path)
    assert_frame_equal(read_table(content), TABLE)
    table = read_table(content, gaps=[9, "none", "b"], text=["dose"])
    assert table.isna().sum().to_dict() == {"pain": 2, "dose": 1, "visits": 1, "ward": 2}
    assert table["dose"][0] == "1.234"


def test_arff_keeps_a_state_that_no_case_has_and_reads_dates():
    table = read_table(b'@relation r\n@attribute a{y,n}\n@attribute d date "yyyy-MM-dd"\n@data\nn,2024-01-31')
    assert (list(table["a"].cat.categories), table["d"][0]) == (["y", "n"], pd.Timestamp("2024-01-31"))


def spss(folder, columns, weight_slot=0, **declared):
    """An SPSS file. `weight_slot` is where its header says that a row has its weight."""
    pyreadstat.write_sav(pd.DataFrame(columns), folder / "table.sav", **declared)
    content = (folder / "table.sav").read_bytes()
    return content[:76] + struct.pack("=i", weight_slot) + content[80:]


def stata(columns, **labels):
    pd.DataFrame(columns).to_stata(file := io.BytesIO(), write_index=False, value_labels=labels)
    return file.getvalue()


def test_a_labelled_value_of_a_measurement_stays_its_number_until_the_user_calls_it_missing(tmp_path):
    cigarettes = [0] * 50 + list(range(1, 30))
    content = spss(tmp_path, {"cigs": cigarettes}, variable_value_labels={"cigs": {0: "non-smoker"}})
    with pytest.warns(InputWarning, match=r"'cigs' is read as numbers.*0 \(non-smoker\)"):
        assert read_table(content)["cigs"].tolist() == cigarettes
    ages = stata({"age": [*range(20, 60), 99]}, age={99: "refused"})
    for gap in (99, "refused"):
        assert read_table(ages, gaps=[gap])["age"].dropna().tolist() == list(range(20, 60))
    assert read_table(ages, replace={"age": {"refused": 40}})["age"].tolist() == [*range(20, 60), 40]


def test_the_label_of_a_missing_code_is_no_state(tmp_path):
    labels = {"smoker": {1: "yes", 2: "no", 8: "don't know", 9: "refused"}}
    column = {"smoker": [1, 2, 8, 9]}
    declared = spss(tmp_path, column, variable_value_labels=labels, missing_ranges={"smoker": [{"lo": 8, "hi": 9}]})
    undeclared = spss(tmp_path, column, variable_value_labels=labels)
    for table in (read_table(declared), read_table(undeclared, gaps=[8, 9])):
        assert (list(table["smoker"].cat.categories), table["smoker"].count()) == (["yes", "no"], 2)
    assert read_table(undeclared)["smoker"].count() == 4


def test_a_scale_keeps_its_unlabelled_middle_and_its_declared_order(tmp_path):
    labels = {"agree": {1: "never", 2: "", 3: "", 5: "always"}}
    content = spss(
        tmp_path, {"agree": [5, 4, 3, 2, 1]}, variable_value_labels=labels, variable_measure={"agree": "ordinal"}
    )
    agree = read_table(content)["agree"]
    assert (agree.tolist(), agree.cat.ordered) == (["always", 4, 3, 2, "never"], True)
    assert list(agree.cat.categories) == ["never", 2, 3, 4, "always"]


def test_stata_may_give_one_label_twice_and_store_a_tenth_in_32_bits():
    columns = {"q": [1, 2, 8, 9], "dose": np.float32([0.1, 0.2, 0.1, 0.3])}
    table = read_table(stata(columns, q={1: "yes", 2: "no", 8: "n/a", 9: "n/a"}))
    assert table.to_dict("list") == {"q": ["yes", "no", "n/a", "n/a"], "dose": [0.1, 0.2, 0.1, 0.3]}


@pytest.mark.parametrize(("length", "slot"), [(3, 3), (20, 5), (255, 34), (600, 78)])
def test_the_weights_of_spss_are_found_behind_text_of_any_length(tmp_path, length, slot):
    columns = {"note": ["x" * length] * 3, "ill": [1, 2, 2], "freq": [10, 90, None], "age": [30, 40, 50]}
    with pytest.warns(InputWarning, match="weighted by column 'freq'"):
        table = read_table(spss(tmp_path, columns, slot))
    assert (list(table), table["sample_weight"].tolist()) == (["note", "ill", "sample_weight", "age"], [10, 90, 0])


def test_the_weights_of_arff_count_in_a_network():
    table = read_table(b"@relation r\n@attribute a {x,y}\n@data\nx,{5}\n\ny\n{0 y}, {2}")
    assert table["sample_weight"].tolist() == [5, 1, 2]
    assert fit(table[:2], [], prior=0).query("a")["x"] == pytest.approx(5 / 6)


def test_arff_may_have_tabs_and_comments_after_its_data():
    content = b"@relation\tr\n@attribute\ta\t{x,'5 %'}\n@attribute n real\n@data % here\nx\t1 % first\n'5 %' 2,% last"
    assert read_table(content).to_dict("list") == {"a": ["x", "5 %"], "n": [1, 2]}


@pytest.mark.parametrize(
    ("declared", "cell", "moment"),
    [
        ('"MM.dd.yyyy"', "01.02.2024", "2024-01-02"),
        ("dd/MM/yy", "01/02/24", "2024-02-01"),
        ("\"yyyy-MM-dd'T'HH:mm\"", "2024-01-02T21:30", "2024-01-02 21:30"),
        ("", "2024-01-02T21:30:00", "2024-01-02 21:30"),
    ],
)
def test_the_dates_of_arff_are_read_as_declared(declared, cell, moment):
    header = f"@relation r\n@attribute d date {declared}\n@data\n"
    assert read_table(f"{header}{cell}\n?".encode())["d"].tolist() == [pd.Timestamp(moment), pd.NaT]
    with pytest.raises(InputError, match="'d', 'soon' is no date"):
        read_table(f"{header}soon".encode())


def test_only_the_named_levels_of_a_parquet_index_become_columns():
    index = pd.MultiIndex.from_arrays([[7, 8], ["a", "b"]], names=[None, "ward"])
    assert read_table(pd.DataFrame({"n": [1, 2]}, index).to_parquet()).to_dict("list") == {
        "ward": ["a", "b"],
        "n": [1, 2],
    }


@pytest.mark.parametrize("value", [b"awful", b"5%"])
def test_an_undeclared_state_is_refused_with_its_line(value):
    with pytest.raises(InputError, match="line 9"):
        read_table(ARFF.replace(b"none, 2.5", value + b", 2.5"))


def test_a_package_that_is_not_installed_is_named(tmp_path, monkeypatch):
    content = saved("SPSS", tmp_path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match="pyreadstat"):
        read_table(content)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_gives_a_table_or_an_input_error(kind, tmp_path):
    rng, content = np.random.default_rng(0), saved(kind, tmp_path)
    for _ in range(60):
        start, length = rng.integers(len(content)), rng.choice([0, 1, 1, 5, 10**6])
        with suppress(InputError), recording():
            assert read_table(content[:start] + rng.bytes(1) + content[start + length :]).columns.is_unique
