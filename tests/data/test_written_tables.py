"""However a table is written, it reads back equal or gets a question. It never reads back different."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlab import InputError, read_table, write_table
from bnlab.data import reading
from bnlab.data.reading import plain
from bnlab.errors import recording

STATES = [
    ["yes", "no"],
    ["None", "Mild", "Very bad"],
    ["+", "-ve", "-5 to 0"],
    ["AA", "AG", "GG"],
    ["partial", "total", "average"],
    ["Oslo", "Stoke on Trent", "Smith, Jo", 'the "Old" Mill', "Zoë; Åre"],
    ["00501", "02134", "90210"],
    ["1", "2", "3+"],
]
COLUMNS = {
    "count": lambda rng, n: rng.integers(0, 90, n),
    "income": lambda rng, n: rng.integers(-2000, 900_000, n),
    "dose": lambda rng, n: rng.integers(-90_000, 900_000, n) / 100,
    "density": lambda rng, n: rng.integers(1000, 9000, n) / 1000,
    "state": lambda rng, n: rng.choice(STATES[rng.integers(len(STATES))], n),
    "day": lambda rng, n: pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, rng.choice([12, 999]), n), "D"),
}


def cells_of(table):
    return [[None if pd.isna(cell) else cell for cell in column.tolist()] for _, column in table.items()]


@st.composite
def styled_tables(draw):
    """The columns of a table, and a file that holds them in some country's and some program's style."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_rows = draw(st.sampled_from([15, 40, 700]))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4))
    table = pd.DataFrame({"ward": rng.choice(["east", "west"], n_rows)})
    for position, kind in enumerate(kinds):
        is_known = rng.random(n_rows) >= draw(st.sampled_from([0, 0.1]))
        table[f"{kind} {position}"] = pd.Series(COLUMNS[kind](rng, n_rows)).astype(object).where(is_known, None)
    table = table[draw(st.permutations(list(table)))]

    decimal, thousands = draw(st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", " ")]))
    sep = draw(st.sampled_from(",\t|" if decimal == "." else ";\t"))
    day_format = draw(st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]))
    gap = draw(st.sampled_from(["", "NA", "?", "#N/A", "NULL"]))
    padding = draw(st.sampled_from(["", " "]))

    def written(cell):
        if cell is None:
            return gap
        if isinstance(cell, pd.Timestamp):
            return cell.strftime(day_format)
        return cell if isinstance(cell, str) else f"{cell:,}".translate({ord(","): thousands, ord("."): decimal})

    columns, file = cells_of(table), io.StringIO()
    quoting, end = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])), draw(st.sampled_from(["\n", "\r\n"]))
    writer = csv.writer(file, delimiter=sep, quoting=quoting, lineterminator=end)
    writer.writerows([["Clinic export"], []] * draw(st.booleans()) + [list(table)])
    writer.writerows([written(cell) + padding for cell in row] for row in zip(*columns, strict=True))
    return columns, file.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))), decimal, day_format


@settings(max_examples=150)
@given(styled_tables())
def test_a_table_in_any_ordinary_style_reads_back_equal_or_gets_a_question(styled):
    columns, content, decimal, day_format = styled
    answers = {"decimal": decimal, "dayfirst": day_format.startswith("%d")}
    with recording():
        assert cells_of(read_table(content, **answers)) == columns
    with recording() as problems:
        try:
            table = read_table(content)
        except InputError as error:
            problems.append(error)
    asked = {problem.question.argument for problem in problems if getattr(problem, "question", None)}
    assert asked & set(answers) or cells_of(table) == columns


ODD_CELLS = [
    "",
    " ",
    "NA",
    "-",
    "007",
    "07",
    "1e5",
    "1,5",
    "1.",
    "+4",
    "inf",
    "True",
    "1_000",
    '"3"',
    '"a\nb"',
    "x",
    "9" * 17,
    "-" + "9" * 17,
    '"a,b"',
]


@settings(max_examples=120)
@given(
    first=st.sampled_from(["7,1.5,a", "7,1.5", "7", "a,7"]),
    late=st.lists(st.lists(st.sampled_from(ODD_CELLS), min_size=1, max_size=3), max_size=2),
    ending=st.sampled_from(["", "\n", "\n\n", "\n,,\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    piece=st.sampled_from([495, 1000, 10**6]),
)
def test_pandas_reads_a_file_as_the_general_reader_does(first, late, ending, line_end, piece):
    names = ",".join("abc"[: first.count(",") + 1])
    content = ("\n".join([names.upper(), *[first] * 500, *map(",".join, late), first]) + ending).encode()
    content = content.replace(b"\n", line_end.encode())

    def outcome():
        with recording() as caught:
            try:
                table = read_table(content)
            except InputError as error:
                return str(error)
        return cells_of(table), table.dtypes.tolist(), list(map(str, caught))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "PIECE", piece)
        by_pandas = outcome()
        patch.setattr(reading, "read_plain", lambda *_: None)
        assert outcome() == by_pandas


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_floats_keep_their_last_digit_and_their_order_across_pieces(line_end, monkeypatch):
    monkeypatch.setattr(plain, "PIECE", 1000)
    numbers = np.random.default_rng(0).normal(size=2000)
    assert read_table(line_end.join(["x", *map(repr, numbers.tolist())]).encode())["x"].tolist() == numbers.tolist()


def test_a_truth_value_alone_in_its_piece_is_no_number(monkeypatch):
    monkeypatch.setattr(plain, "PIECE", 100)
    rows = ["dose,ward", *["1.5,a"] * 500, *[",a"] * 100, "TRUE,a"]
    with pytest.warns(UserWarning, match="'TRUE' in line 602"):
        assert read_table("\n".join(rows).encode())["dose"].iloc[-1] == "TRUE"


TRICKY = [
    "+",
    "-ve",
    "-5 to 0",
    "=1+1",
    "@a",
    "a;=b",
    "'+",
    "'s",
    "NA",
    "",
    "1.10",
    "-5",
    "007",
    "true",
    "No",
    "no",
    "Y",
]
TRICKY += [
    "Total",
    "Source: x",
    "mg",
    " two  spaces ",
    "two\nlines",
    "two\r\nlines",
    "two\rlines",
    "'",
    "a;b",
    "a b",
    "2024-01-02",
    "1,234",
    "#REF!",
    "Zoë",
]
CELLS = [st.sampled_from(TRICKY), st.integers(-99, 9999), st.floats(-1e9, 1e9), st.booleans()]


@settings(max_examples=150)
@given(data=st.data(), n_rows=st.integers(1, 5))
def test_what_write_table_writes_comes_back_and_no_cell_is_a_formula(tmp_path_factory, data, n_rows):
    names = data.draw(
        st.lists(st.sampled_from(["x", "blood group", "=a", "a;b", "-"]), min_size=1, max_size=3, unique=True)
    )
    kinds = {name: data.draw(st.sampled_from([CELLS[0], *CELLS])) for name in names}
    columns = {name: data.draw(st.lists(kinds[name] | st.none(), min_size=n_rows, max_size=n_rows)) for name in names}
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(pd.DataFrame(columns), path)
    with recording():
        table = read_table(path)
    assert (list(table), cells_of(table)) == (names, list(columns.values()))
    for sep in ",;":
        for row in csv.reader(io.StringIO(path.read_text("utf-8-sig")), delimiter=sep):
            assert not any(re.match(r"\s*([=+@]|-(?![\d.]))", cell) for cell in row)


def test_only_text_that_needs_an_apostrophe_gets_one(tmp_path):
    table = pd.DataFrame({"test": ["+", "weak"], "region": ["NA", "EU"], "zip": ["00501", "90210"], "n": [-1, 2]})
    write_table(table, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text("utf-8-sig").split()[1:] == ["'+,'NA,00501,-1", "weak,'EU,90210,2"]
