import io
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from bnlab import InputError, read_table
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


def test_a_measurement_with_a_label_for_one_code_stays_numbers():
    ages = pd.DataFrame({"age": [*range(20, 60), 99]})
    ages.to_stata(file := io.BytesIO(), write_index=False, value_labels={"age": {99: "refused"}})
    with pytest.warns(InputWarning, match="'age' is read as numbers.*'refused'"):
        assert read_table(file.getvalue())["age"].dropna().tolist() == list(range(20, 60))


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
