import datetime
import gzip
import io
import time
import warnings
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bnlab import InputError, read_table
from bnlab.data import reading
from bnlab.data.cases import read_cases
from bnlab.data.reading import workbook
from bnlab.errors import InputWarning, recording

pytestmark = pytest.mark.filterwarnings("error")  # so each test also shows that nothing else is warned of

TABLE = pd.DataFrame(
    {
        "town": ["Besançon", "Malmö", "Besançon", "Genève", "Malmö"],
        "smoker": ["yes", "no", "no", "yes", "no"],
        "pain": ["None", "Mild", "Very bad", "None", "Mild"],
        "dose": [1.5, 2.25, -0.75, 1200.5, 3.0],
        "visits": [1, 2, 1, 12, 3],
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
NAMES, *LINES = CSV.splitlines()


def lines(*texts):
    return "\n".join(texts).encode()


def column(*cells, sep="\t", **arguments):
    """The column that these cells are read as, with None for a gap."""
    values = read_table(lines(f"x{sep}y", *(f"{cell}{sep}z" for cell in cells)), **arguments)["x"]
    return [None if pd.isna(value) else value for value in values.tolist()]


def book(**sheets):
    file = openpyxl.Workbook()
    file.remove(file.active)
    for name, rows in sheets.items():
        sheet = file.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return file


def saved(file):
    file.save(buffer := io.BytesIO())
    return buffer.getvalue()


ROWS = [list(TABLE), *TABLE.to_numpy().tolist()]
FILES = {
    "plain": CSV.encode(),
    "French Excel": TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig"),
    "Unicode text": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "bars and old Mac line ends": TABLE.to_csv(index=False, sep="|", lineterminator="\r").encode(),
    "all in quotes": TABLE.to_csv(index=False, quoting=1).encode("utf-8-sig"),
    "a sep line": b"sep=:\r\n" + TABLE.to_csv(index=False, sep=":").encode(),
    "titles and empty rows": lines("Export,,,,", "May,,,,", ",,,,", NAMES, *LINES[:2], ",,,,", " ", *LINES[2:], ",,"),
    "a comment": lines("# made by hand, in May", NAMES, *LINES),
    "empty columns": lines(*(f",{line},," for line in [NAMES, *LINES])),
    "rows that end in a separator": lines(NAMES, *(f"{line}," for line in LINES)),
    "typed by hand": CSV.replace(",", " , ").encode(),
    "aligned by spaces": TABLE.replace("Very bad", '"Very bad"').to_string(index=False).encode(),
    "R's row names": TABLE.set_axis(range(1, 6)).to_csv(sep=" ", index_label=False, quoting=2).encode(),
    "R's row names and tabs": TABLE.set_axis(range(1, 6)).to_csv(sep="\t", index_label=False).encode(),
    "pasted": CSV.replace("Very bad", "Very\u00a0 bad\u200b").replace("ö", "o\u0308", 1).encode(),
    "gzipped": gzip.compress(CSV.encode()),
    "a workbook": saved(book(notes=[["Made in May"]], data=[["Export"], [], *([None, *row] for row in ROWS)])),
    "a workbook of text": saved(book(data=[[str(cell) for cell in row] for row in ROWS])),
}


@pytest.mark.parametrize("way", FILES)
def test_every_way_to_save_a_table_gives_that_table(way):
    assert_frame_equal(read_table(FILES[way]), TABLE)


def test_a_path_a_file_object_and_an_upload_are_read_alike(tmp_path):
    (path := tmp_path / "table.csv").write_bytes(CSV.encode())
    for source in (path, str(path), io.BytesIO(CSV.encode()), io.StringIO(CSV), memoryview(CSV.encode())):
        assert_frame_equal(read_table(source), TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(NAMES, *LINES, "Total,,,1206.5,19"), "totals or notes: 'Total'"),
        (lines(NAMES, *LINES, ",,,,", "Source: the clinic,,,,"), "totals or notes: 'Source"),
        (lines(NAMES, ",,,mg,a year", *LINES), "Line 2 is left out"),
        (lines(NAMES, *LINES, "Mean,,,241.3,3.8"), "totals or notes: 'Mean'"),
        (lines(NAMES, "Town,Smoker,Any pain?,Which dose?,visits", '"{""ImportId"":1}",a,b,c,d', *LINES), "Line 2, 3"),
        (lines(NAMES, *LINES[:2], NAMES, *LINES[2:]), "Line 4 is left out, as it repeats"),
        (lines("Who,who,,What,", NAMES, *LINES), "Line 2 is taken to name"),
        (saved(book(old=ROWS[:3], new=ROWS)), "Sheet 'new' is read.*'old'"),
    ],
    ids=["total", "footnote", "units", "mean", "a survey", "joined files", "groups", "sheets"],
)
def test_what_is_left_out_is_named(content, message):
    with pytest.warns(UserWarning, match=message):
        assert_frame_equal(read_table(content), TABLE)


def test_dashes_in_place_of_units_make_no_case():
    with pytest.warns(UserWarning, match="Line 2 is left out"):
        assert read_table(lines("sex,age", ",-", "f,30", "m,41"))["age"].tolist() == [30, 41]
    assert len(read_table(lines("sex,age", "f,-", "f,30", "m,41"))) == 3


def test_gaps_have_many_spellings_and_none_is_not_one():
    gaps = ["", "NA", "N/A", "#N/A", "NaN", "NULL", "?", " NA ", "#DIV/0!", "#NV", "#WERT!", "#¿NOMBRE?"]
    assert column("None", "-", *gaps) == ["None", "-", *[None] * len(gaps)]
    assert column(1, 2, "-", *gaps) == [1, 2, *[None] * (len(gaps) + 1)]
    assert column(1, -99, "refused", gaps=[-99, "refused"]) == [1, None, None]
    assert column("NA", "", "1.10", text="x") == ["NA", None, "1.10"]
    assert read_cases(read_table(b"grade,ward\n1,a\n,b\n3,?\nNA,NA")).variables[0].states == (1, 3)


def test_a_word_has_its_commonest_spelling_whatever_the_order():
    cells = ["No", "no", "NO", "NO", "Mild", "mild"]
    with pytest.warns(InputWarning, match="NO / No / no as 'NO'"):
        assert column(*cells) == column(*cells[::-1])[::-1] == ["NO"] * 4 + ["mild"] * 2


def test_spellings_that_are_merged_are_named_and_can_be_kept_apart():
    with pytest.warns(InputWarning, match=r"'x'.*SOX / Sox.*yes / yes\. as 'yes'.*text=\['x'\]"):
        assert column("SOX", "Sox", "SOX", "yes", "yes.") == ["SOX"] * 3 + ["yes"] * 2
    assert column("SOX", "Sox", text=["x"]) == ["SOX", "Sox"]


@pytest.mark.parametrize(
    "codes",
    [["AA", "Aa", "aa"], ["M", "m"], ["AaBb", "aabb"], ["AAA", "Aaa"], ["PX47AkZ", "PX47akZ"], ["ABC1", "abc1"]],
)
def test_codes_that_differ_in_case_stay_apart(codes):
    with pytest.warns(UserWarning, match=f"'x'.*{' / '.join(codes)}"):
        assert column(*codes) == codes


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "2,5", "1.000"], [1234.5, 2.5, 1000]),
        (["1\u202f234,5", "1'000"], [1234.5, 1000]),
        (["1.5", "2,25"], [1.5, 2.25]),
        (["−1.5", "(2.5)", "3.5-", "+4", "1e-3", "\uff15"], [-1.5, -2.5, -3.5, 4, 0.001, 5]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["5%", "12.5 %"], [5, 12.5]),
        (["TRUE", "false", ""], [True, False, None]),
        (["01234", "90210", "10001"], ["01234", "90210", "10001"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["1", "2", "3+", "3+"], ["1", "2", "3+", "3+"]),
        (["97000000000000000.00", "5.50"], [9.7e16, 5.5]),
        (["5", "970", "97000000000000000"], [5, 970, 9.7e16]),
        (["36.", "36.1", "37."], [36, 36.1, 37]),
        (["01", "02", "10"], ["01", "02", "10"]),
        (["5", "6", "97000000000000001"], ["5", "6", "97000000000000001"]),
        (["-12345678901234567", "-12345678901234568"], ["-12345678901234567", "-12345678901234568"]),
        (["(1)", "(2)"], ["(1)", "(2)"]),
        (["15-", "25-"], ["15-", "25-"]),
        (["$5", "€5"], ["$5", "€5"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_numbers_are_read_as_people_write_them_and_codes_are_kept(cells, expected):
    assert column(*cells) == expected


def test_a_number_that_reads_both_ways_is_settled_by_its_file_or_by_the_user():
    for cell, sep in (("1,234", "\t"), ("1.234", ";")):
        with pytest.raises(InputError, match=f"'x', {cell}.*decimal="):
            column(cell, sep=sep)
    assert column("1.234", "2.345", sep=",") == [1.234, 2.345]
    with pytest.warns(InputWarning, match="1.234.*decimal=','"):
        assert column("1.234", "2.345") == [1.234, 2.345]
    assert column("1,234", decimal=".") + column("1,234", decimal=",") == [1234, 1.234]
    assert read_table(b"a;b;c\n1,234;1.234;2,5").iloc[0].tolist() == [1.234, 1234, 2.5]


@pytest.mark.parametrize("style", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"])
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates_are_read_in_the_usual_styles(style, clock):
    moments = pd.to_datetime(["2024-01-02 21:30", "2024-03-15 00:05"])
    assert column(*moments.strftime(style + clock), "NA") == [*(moments if clock else moments.normalize()), None]


def test_a_date_that_reads_both_ways_needs_dayfirst():
    for cells in (["01/02/2024"], ["13/02/2024", "02/13/2024"]):
        with pytest.raises(InputError, match=r"'x'.*dayfirst="):
            column(*cells)
    assert column("01/02/2024", dayfirst=True) == [pd.Timestamp("2024-02-01")]
    assert column("01/02/2024", dayfirst=False) == [pd.Timestamp("2024-01-02")]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "about 2", "3"], "'x' is read as text.*'about 2'"),
        (["2024-02-28", "2024-02-30"], "'x' is read as text.*'2024-02-30'"),
        (["1.5 kg", "2 kg"], "'x' is read as text.*'kg'"),
    ],
)
def test_a_column_that_is_almost_numbers_or_dates_stays_text_with_a_warning(cells, message):
    with pytest.warns(UserWarning, match=message):
        assert column(*cells) == cells


@pytest.mark.parametrize("style", ["%d/%m/%y", "%d-%b-%y"])
def test_a_year_of_two_digits_is_warned_of(style):
    days = pd.to_datetime(["1968-01-31", "1930-05-02", "2029-05-02"])
    with pytest.warns(UserWarning, match="two digits"):
        assert column(*days.strftime(style)) == list(days)


def test_late_rows_count_as_much_as_the_first():
    first = list(range(10_000, 10_000 + 2000))
    with pytest.warns(InputWarning, match="'x' is read as codes.*00501"):
        assert column(*first, "00501")[-2:] == [str(first[-1]), "00501"]
    assert column(*first, 10**17 + 1)[-1] == str(10**17 + 1)
    assert column(*first, "1,234.5")[-2:] == [first[-1], 1234.5]
    assert column(*first, "1.234", sep=";", decimal=",")[-1] == 1234
    assert column("1.234", *first, "2,5", "3,5")[0] == 1234
    assert column(*["plain"] * 50_000, "Zoë")[-1] == "Zoë"


def test_a_cell_may_hold_lines_quotation_marks_and_the_separator():
    table = TABLE.assign(note='two\n"lines", here')
    assert_frame_equal(read_table(table.to_csv(index=False).encode()), table.assign(note='two "lines", here'))


def test_a_star_and_na_are_missing_unless_their_column_gives_them_a_meaning():
    assert column("yes", "*", "na", "no") == ["yes", None, None, "no"]
    assert column("na", "na") == [None, None]
    assert column("*", "") == ["*", None]
    with pytest.warns(InputWarning, match=r"NA among them.*text=\['x'\]"):
        assert column("EU", "NA", "AS") == ["EU", None, "AS"]
    assert column("*", "**") + column("eu", "na") == ["*", "**", "eu", "na"]


def test_a_case_file_of_netica_is_read():
    with pytest.warns(InputWarning, match="'NumCases'.*'sample_count'"):
        table = read_table(lines("// ~->[CASE-1]->~", "// by me", "NumCases\tflu", "3   \tyes", "12  *"))
    assert table.fillna("?").to_dict("list") == {"sample_count": [3, 12], "flu": ["yes", "?"]}
    assert list(read_table(b"county,NumCases\nKent,3")) == ["county", "NumCases"]


@pytest.mark.parametrize(("cells", "code"), [([310, 4200, -99], -99), ([1, 5, 2, 99], 99), ([-3.5, 20, -999], -999)])
def test_a_number_that_may_stand_for_a_missing_value_is_warned_of(cells, code):
    with pytest.warns(InputWarning, match=rf"'x'.*gaps=\[{code}\]"):
        assert column(*cells) == cells
    assert column(*map(float, cells), gaps=[code]) == [*cells[:-1], None]
    assert column(60, 85, 99) + column(-120, -99, 40) == [60, 85, 99, -120, -99, 40]


@pytest.mark.parametrize("odd", [["negative"] * 160, ["<0.1"], ["1O"]], ids=lambda odd: odd[0])
def test_what_stands_among_measurements_is_asked_about_and_each_answer_settles_it(odd):
    numbers = [1.5 + step for step in range(40)]
    with pytest.raises(InputError, match=f"'x' holds numbers, but also '{odd[0]}' in line 42") as caught:
        column(*numbers, *odd)
    assert [argument.name for argument in caught.value.message.arguments] == ["replace", "gaps", "text"]
    assert column(*numbers, *odd, gaps=caught.value.question.choices) == numbers + [None] * len(odd)
    assert column(*numbers, *odd, replace={"x": {odd[0]: 0.125}}) == numbers + [0.125] * len(odd)
    assert column(*numbers, *odd, text=["x"]) == [*map(str, numbers), *odd]


def test_classes_and_tickets_with_numbers_among_them_stay_text():
    assert column("<18", "18-65", ">65") == ["<18", "18-65", ">65"]
    tickets = [*map(str, range(3000, 3060)), *(f"PC {number}" for number in range(20))]
    with pytest.warns(InputWarning, match="'x' is read as text"):
        assert column(*tickets) == tickets


def test_numbers_with_codes_of_a_letter_among_them_stay_text():
    chromosomes = [*map(str, range(1, 23)), "X", "Y", "MT"] * 3
    with pytest.warns(InputWarning, match="'x' is read as text.*'X' in line 24"):
        assert column(*chromosomes) == chromosomes
    with pytest.raises(InputError, match="'4O' in line 52"):
        column(*range(20, 70), "4O")


def test_replace_finds_a_number_however_it_is_written():
    assert column("1.0", "9.0", "2.50", replace={"x": {9: None, 2.5: 3}}) == [1, None, 3]
    assert column("1,5", "9,0", "9.000", replace={"x": {9: None}}, decimal=",") == [1.5, None, 9000]
    assert column("1.1", "1.10", replace={"x": {"1.10": 2}}) == [1.1, 2]


def test_a_decimal_comma_in_just_one_column_between_commas_is_asked_about():
    content = lines("ticked,kg", '"1,2",70.5', "3,80.25", '"2,3",66')
    with pytest.warns(InputWarning, match=r"'ticked'.*1,2.*text=\['ticked'\]"):
        read_table(content)
    assert read_table(content, text=["ticked"])["ticked"].tolist() == ["1,2", "3", "2,3"]
    assert read_table(b'a,b\n"1,5","2,25"').iloc[0].tolist() == [1.5, 2.25]


def test_rows_between_stray_quotation_marks_are_asked_about():
    with pytest.warns(InputWarning, match="quotation mark in line 3"):
        read_table(lines("ward,age,sex", "east,1,f", '",2,m', '",3,f', "west,4,m"))


def test_a_huge_number_in_a_workbook_stays_a_number():
    assert read_table(saved(book(data=[["x", "y"], [6.02e23, "a"], [1.5, "b"]])))["x"].tolist() == [6.02e23, 1.5]


def test_one_slip_never_turns_a_column():
    cells = ["1,234", "2,500", "12,50"]
    with pytest.warns(InputWarning, match="'12,50' in line 4"):
        assert column(*cells, decimal=".") == cells
    assert column(*cells, decimal=".", replace={"x": {"12,50": 1250}}) == [1234, 2500, 1250]
    assert column(*cells, decimal=",") == [1.234, 2.5, 12.5]
    for doubtful in (cells, ["1.234", "2.345", "2,5"]):
        with pytest.raises(InputError, match="decimal="):
            column(*doubtful)


def test_the_users_decimal_mark_is_for_written_numbers_and_a_stored_one_is_believed():
    content = saved(book(data=[["dose", "ward"], [1.234, "a"], ["1.234", "b"], ["1,5", "c"]]))
    assert read_table(content, decimal=",")["dose"].tolist() == [1.234, 1234, 1.5]


def test_percentages_and_fractions_come_on_one_scale():
    with pytest.warns(InputWarning, match="divided by 100: 5%, 7%"):
        assert column("5%", "0.05", "7%", "1") == [0.05, 0.05, 0.07, 1]
    assert column("5%", "0") == [5, 0]
    with pytest.raises(InputError, match="'70' in line 22"):
        column(*(f"{number}%" for number in range(20)), "70")


@pytest.mark.parametrize("ages", [range(18, 68), range(5, 55)])
def test_one_age_with_a_leading_zero_is_a_number(ages):
    assert column(*list(ages) * 12, "07") == [*list(ages) * 12, 7]


def test_y_is_yes_and_other_initials_are_asked_about():
    with pytest.warns(InputWarning, match="Y / Yes as 'Yes'"):
        assert column("Y", "Y", "Yes", "N", "No") == ["Yes", "Yes", "Yes", "No", "No"]
    with pytest.warns(InputWarning, match="M / Male, F / Female") as caught:
        assert column("M", "Male", "F", "Female") == ["M", "Male", "F", "Female"]
    [advised] = caught[0].message.message.arguments
    assert column("M", "Male", replace=advised.value) == ["Male", "Male"]
    assert column("A", "AB", "B", "O") + column("I", "II", "III") == ["A", "AB", "B", "O", "I", "II", "III"]


def regions(label, count):
    """Two regions of four cases, each with a subtotal in lines 6 and 11, and the grand total in line 12."""
    rows = ["region,won,sales"]
    for region, first in (("East", 10), ("West", 30)):
        rows += [f"{region},{won},{first + step}" for step, won in enumerate(["yes", "no", "no", "yes"])]
        rows.append(f"{label.format(region)},{count},{4 * first + 6}")
    return lines(*rows, "Grand Total,,172")


@pytest.mark.parametrize(("label", "count"), [("{} Total", ""), ("{} Total", 2), ("Summe", ""), ("Total {}", "50%")])
def test_subtotals_are_left_out_and_their_lines_named(label, count):
    with pytest.warns(InputWarning, match="Line 6, 11, 12 is left out"):
        table = read_table(regions(label, count))
    assert (len(table), set(table["won"]), table["sales"].sum()) == (8, {"yes", "no"}, 172)


def test_subtotals_are_named_after_a_single_case_and_beside_their_group():
    with pytest.warns(InputWarning, match="Line 3, 6 is left out"):
        assert len(read_table(lines("won,sales", "yes,1", "Total,1", "no,2", "yes,4", "Total,6"))) == 3
    with pytest.warns(InputWarning, match=r"skip_lines=\[4, 7\]"):
        read_table(lines("team,won,sales", "a,yes,1", "a,no,2", "a,Total,3", "b,yes,4", "b,no,4", "b,Total,8"))


@pytest.mark.parametrize("label", ["All", "合計", ""])
def test_a_last_row_that_adds_up_is_asked_about_whatever_its_label(label):
    rows = [f"P{n},{n},{2 * n}" for n in range(1, 11)]
    with pytest.warns(InputWarning, match=r"Line 12 is kept.*skip_lines=\[12\]"):
        assert len(read_table(lines("who,a,b", *rows, f"{label},55,110"))) == 11
    assert len(read_table(lines("who,a,b", *rows, f"{label},50,100"))) == 11


def test_rows_below_the_last_total_are_asked_about():
    with recording() as caught:
        read_table(lines("who,age,kg", "Al,30,70", "Bo,40,80", "Cy,50,60", "Mean,40,70", "SD,10,10"))
    assert [warning.question.choices for warning in caught] == [(5,), (5, 6)]


def test_a_sentence_names_no_total():
    remark = "I was told that the total of my pay would rise"
    assert len(read_table(lines("remark,pay", "fine,10", "bad,20", f"{remark},30"))) == 3


def test_a_number_that_is_merely_near_the_sum_makes_no_total():
    assert len(read_table(lines("film,year", "Alien,1979", "Total Recall,1990", "Up,2009"))) == 3


def test_a_row_that_only_looks_like_a_total_is_kept_with_a_question_and_the_answer_wins():
    content = lines("surgery,days,sex", "partial,3,f", "none,4,m", "total,7,f")
    with pytest.warns(InputWarning, match=r"Line 4 is kept.*skip_lines=\[4\]"):
        assert len(read_table(content)) == 3
    assert [len(read_table(content, skip_lines=answer)) for answer in ([4], [])] == [2, 3]
    assert len(read_table(regions("Summe", ""), skip_lines=[12])) == 10


@pytest.mark.parametrize("last", ["Stoke on Trent and its villages,", "Alien: Covenant,", "#12,4", "Total hip,"])
def test_a_last_case_is_kept_whatever_its_first_cell(last):
    with recording():
        assert read_table(lines("what,days", "Oslo,3", "Bern,4", last))["what"].tolist()[2:] == [last.split(",")[0]]


def test_a_cell_of_two_lines_sets_no_row_apart_as_a_note():
    assert read_table(lines("who,note", "Al,fine", 'Bo,"two', 'lines"', "Cy,"))["who"].tolist() == ["Al", "Bo", "Cy"]


def test_a_late_row_with_a_blank_between_spaces_is_named():
    with pytest.warns(InputWarning, match="fewer cells than columns in line 602"):
        read_table(lines("a b c", *["1 2 3"] * 600, "1  3", "1 2 3"))


def test_the_row_names_of_r_are_kept_unless_they_only_count():
    with pytest.warns(InputWarning, match="Column 1 has no name"):
        assert read_table(lines("mpg cyl", "Mazda 21 6", "Datsun 22.8 4"), sep=" ")["column 1"][1] == "Datsun"


@pytest.mark.parametrize(
    "rows",
    [
        ["mass,size", "declined,unknown", "1,2", "3,4"],
        ["mass,size", "heavy,tall", "1,2", "3,4"],
        ["patient,age", "P1,(refused)", "P2,30", "P13,41"],
        ["week,mood", "1,bad", "3,fine", "2,average"],
        ["mood,week", "bad,1", "fine,2", "average,3"],
        ["surgery,days,sex", "partial,3,f", "none,4,m", "total,7,f"],
        ["town,days", "Oslo,3", "Bern,4", "New York,"],
        ["days,town", "3,Oslo", "4,Bern", "5"],
    ],
    ids=lambda rows: rows[-1],
)
def test_a_row_that_can_be_a_case_is_kept(rows):
    with recording():
        assert read_table(lines(*rows)).shape == (3, rows[0].count(",") + 1)


def test_a_second_row_of_names_tells_the_columns_of_a_group_apart():
    with pytest.warns(InputWarning, match="Line 2"):
        table = read_table(lines("id,pets,,sex", ",cat,dog,Response", "1,cat,,f", "2,cat,dog,m", "3,,dog,f"))
    assert (list(table), len(table)) == (["id", "pets cat", "pets dog", "sex"], 3)
    with pytest.warns(InputWarning, match="Line 2"):
        table = read_table(lines("before,,after,", "low,high,low,high", "1,2,3,4", "5,6,7,8"))
    assert list(table) == ["before low", "before high", "after low", "after high"]


def test_a_name_may_be_merged_down_over_both_rows_of_names():
    file = book(data=[["id", "pressure", None], [None, "high", "low"], [1, 120, 80], [2, 130, 85]])
    file["data"].merge_cells("A1:A2")
    file["data"].merge_cells("B1:C1")
    with pytest.warns(InputWarning, match="Line 2"):
        assert list(read_table(saved(file))) == ["id", "pressure high", "pressure low"]


@pytest.mark.parametrize(("content", "sep"), [(b"a:b\nx:u\ny:v", ":"), (b"Export\na b\nx u\ny v", " ")])
def test_one_column_whose_lines_split_evenly_is_warned_of(content, sep):
    with pytest.warns(InputWarning, match=f"one column.*sep='{sep}'"):
        assert read_table(content).shape[1] == 1
    assert read_table(content, sep=sep).to_dict("list") == {"a": ["x", "y"], "b": ["u", "v"]}


def test_two_words_in_each_line_may_be_one_column_so_the_user_is_asked():
    content = b"blood group\nA positive\nB negative\nA negative"
    with pytest.warns(InputWarning, match="two words") as caught:
        assert list(read_table(content)) == ["blood", "group"]
    readings = [list(read_table(content, sep=sep)) for sep in caught[0].message.question.choices]
    assert readings == [["blood", "group"], ["blood group"]]


def test_stray_spaces_and_accents_stay_within_their_cells():
    assert read_table('a,b\n"o\u200b ","\u0308 \xa0x"'.encode()).iloc[0].tolist() == ["o", "\u0308 x"]


@pytest.mark.parametrize("word", ["£5", "µg", "Tromsø", "weiß"])
@pytest.mark.parametrize("n_rows", [2, 4000])
def test_a_guessed_encoding_is_named_with_a_word_to_check(word, n_rows):
    content = "\n".join(["what;n", *["plain;1", "other;1"] * (n_rows // 2), f"{word};2"]).encode("cp1252")
    with pytest.warns(InputWarning) as caught:
        read = read_table(content)["what"].iloc[-1]
    taken = caught[0].message.question.choices[0]
    assert f"read as {taken}: {read!r}" in str(caught[0].message)
    assert read == word.encode("cp1252").decode(taken)
    assert read_table(content, encoding="cp1252")["what"].iloc[-1] == word


def test_each_accent_of_a_guessed_encoding_is_shown():
    with pytest.warns(InputWarning) as caught:
        names = read_table("name;n\nJosé;1\nRené;2\nMuñoz;3".encode("cp1252"))["name"]
    assert f": {names[0]!r}, {names[2]!r}." in str(caught[0].message)


@pytest.mark.parametrize("encoding", ["utf-8", "iso2022_jp"])
def test_a_word_after_a_long_stretch_of_ascii_keeps_its_letters(encoding):
    content = "\n".join(["town,n", *["Oslo,1"] * 50_000, "東京,2"]).encode(encoding)
    with recording():
        assert read_table(content)["town"].iloc[-1] == "東京"


@pytest.mark.parametrize("cell", ["IgG+IgM-", "a~{bc~}"])
def test_plain_ascii_is_not_taken_for_an_escape_to_other_letters(cell):
    content = "\n".join(["status,n", *[f"{cell},1", "other,2"] * 15]).encode()
    assert read_table(content)["status"].tolist() == [cell, "other"] * 15


def test_a_file_from_windows_keeps_its_letters():
    with pytest.warns(InputWarning, match="Besançon"):
        assert_frame_equal(read_table(TABLE.to_csv(index=False, sep=";", decimal=",").encode("cp1252")), TABLE)


@pytest.mark.parametrize(
    ("content", "argument", "choices"),
    [
        (b"a;b\n1,234;x", "decimal", (".", ",")),
        (b"a,b\n01/02/2024,x", "dayfirst", (True, False)),
        (b"a,b\n1,x\n2,y\n-99,x", "gaps", (-99,)),
        (saved(book(old=ROWS[:3], new=ROWS)), "sheet", ("new", "old")),
    ],
    ids=["decimal", "dayfirst", "gaps", "sheet"],
)
def test_an_open_question_names_its_argument_and_each_choice_settles_it(content, argument, choices):
    with pytest.raises((InputError, InputWarning)) as caught:
        read_table(content)
    question = caught.value.question
    assert (question.argument, question.choices, "=" in question.problem) == (argument, choices, False)
    for choice in choices:
        assert len(read_table(content, **{argument: [choice] if argument == "gaps" else choice}))


def test_each_warning_has_a_fact_that_quotes_no_cell_and_gives_no_advice():
    rows = [f"{i},{i}.5,Zed" for i in range(20)]
    with recording() as caught:
        read_table(lines("a,b,c", *rows, "5,777,ZED", "-999,1,Zed", "Source: secret"))
    assert len(caught) == 3
    for warning in caught:
        assert str(warning).startswith(warning.fact[:-1])
        assert not any(text in warning.fact.lower() for text in ("secret", "777", "999", "zed", "="))


@pytest.mark.parametrize("n_rows", [5, 5000])
@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    kinds=st.lists(st.sampled_from(["count", "dose", "state", "day"]), min_size=1, max_size=4),
    sep=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    titles=st.lists(st.sampled_from(["Export", "Ward: north", "", "Patients of the clinic, by the day seen"])),
    has_units=st.booleans(),
    notes=st.lists(st.sampled_from(["Source: our own files", "", "* Provisional, and so they may change"])),
    has_total=st.booleans(),
    is_padded=st.booleans(),
)
def test_a_table_in_any_dress_reads_as_its_clean_twin(
    n_rows, seed, kinds, sep, decimal, titles, has_units, notes, has_total, is_padded
):
    rng = np.random.default_rng(seed)
    columns = {
        "count": lambda: rng.integers(0, 90, n_rows),
        "dose": lambda: (rng.integers(-9000, 9000, n_rows) * 2 + 1) / 100,
        "state": lambda: rng.choice(["good", "average", "total", "very bad"], n_rows),
        "day": lambda: np.datetime64("2020-01-01", "us") + rng.integers(0, 999, n_rows).astype("timedelta64[D]"),
    }
    table = pd.DataFrame({"ward": rng.choice(["east", "west"], n_rows)})
    table = table.assign(**{f"{kind}_{i}": columns[kind]() for i, kind in enumerate(["dose", *kinds])})
    names, *rows = table.to_csv(index=False, sep=sep, decimal=decimal).splitlines()
    empty = '""' if sep == " " else ""
    units = sep.join([empty, "mg", *({"count": "years", "dose": "(g/l)"}.get(kind, empty) for kind in kinds)])
    sums = table.select_dtypes("number").sum().reindex(table.columns[1:])
    total = sep.join(["Total", *(empty if np.isnan(x) else f'"{x:.2f}"'.replace(".", decimal) for x in sums)])

    def dressed(texts):  # a spreadsheet quotes and pads a line, and a person does not
        return [f'"{text}"' + sep * (table.shape[1] - 1) if is_padded else text for text in texts]

    content = lines(*dressed(titles), names, *[units] * has_units, *rows, *[total] * has_total, *dressed(notes))
    with recording():
        assert_frame_equal(read_table(content), table)


def test_the_separator_is_not_taken_from_within_cells():
    assert read_table(b"dose\n1,5\n2,25\n").to_dict("list") == {"dose": [1.5, 2.25]}
    assert read_table(b"mass, kg;size, m\n1,5;2,5").to_dict("list") == {"mass, kg": [1.5], "size, m": [2.5]}
    assert read_table(b"id,tags\n1,a;b;c\n2,d;e;f")["tags"].tolist() == ["a;b;c", "d;e;f"]
    assert read_table(b"full name;n\nLi, Jo;1\nNg, Al;2")["full name"].tolist() == ["Li, Jo", "Ng, Al"]
    assert read_table(b"tags\na;b;c\nd;e\nf")["tags"].tolist() == ["a;b;c", "d;e", "f"]
    assert read_table(b"tall,n\n5'11\",1\n6'1\",2")["tall"].tolist() == ["5'11\"", "6'1\""]


def test_arguments_overrule_the_file():
    assert read_table(b"x,y\na,b\n1,2", header_line=2).to_dict("list") == {"a": [1], "b": [2]}
    assert read_table(b"1 x\n2 y", header_line=0, sep=" ").to_dict("list") == {
        "column 1": [1, 2],
        "column 2": ["x", "y"],
    }
    assert read_table(b"1,2\n3,4", header_line=0, text=["column 1"]).iloc[0].tolist() == ["1", 2]
    assert read_table("name\nZoë".encode("cp850"), encoding="cp850")["name"].tolist() == ["Zoë"]
    assert len(read_table(saved(book(old=ROWS[:3], new=ROWS)), sheet="old")) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b",a\n0,x\n1,y", "Column 1 has no name"),
        (b"a,b\n1,2\n3\n4,5", "line 3"),
        (b"1.5,x\n2,x\n3,y", "header_line=0"),
        (b"63,170\n41,182\n55,164", "header_line=0"),
        (b"id,kg\n1,70,5\n2,80,25", "one cell more"),
    ],
)
def test_a_doubtful_shape_is_warned_of(content, message):
    with pytest.warns(UserWarning, match=message):
        assert read_table(content).shape[1] == 2


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (b"a,b\nx,y\nx,y,z\nx,y", {}, "3 cells in line 3"),
        (b'a,b\n"x\nx",y\n' + b"x,y\n" * 500 + b"x,y,z", {}, "line 504"),
        (b"who,age\nAl,1\nBo,2\nSmith, Jo,3", {}, "3 cells in line 4"),
        (b"age,sex,age \n1,f,2", {}, "Two columns are named 'age'"),
        (b'a,b\nx,y\n"x,y\nx,y', {}, "line 3 is never closed"),
        (b",,\n", {}, "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\xff", {}, "cannot be read as text"),
        (b"digraph network {\n  a -> b;\n}", {}, "not a table"),
        (b'[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', {}, "JSON"),
        (b"<!DOCTYPE html>\n<html>", {}, "not a table"),
        (b"a\n1", {"replace": {"a": 1}}, "replace must"),
        (b"age\n1", {"replace": {"agee": {}}}, "Did you mean 'age'"),
        (b"a\n1", {"skip_lines": [0]}, "skip_lines must"),
        (b"PK\x03\x04", {}, "cannot be read as a workbook"),
        ("https://example.invalid/a.csv", {}, "fetches nothing"),
        (TABLE, {}, "not DataFrame"),
        (FILES["a workbook"], {"sheet": "Data"}, "Did you mean 'data'"),
        (b"code\n1", {"text": ["cod"]}, "Did you mean 'code'"),
        (b"a\n1", {"header_line": 5}, "header_line=5"),
        (b"a\n1", {"encoding": "klingon"}, "klingon"),
        (b"a\n1", {"sep": ";;"}, "sep must"),
        (b"a\n1", {"decimal": ";"}, "decimal"),
        (b"a\n1", {"dayfirst": "yes"}, "dayfirst"),
        (b"a\n1", {"gaps": 9}, "gaps must"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(source, arguments, message):
    with pytest.raises(InputError, match=message):
        read_table(source, **arguments)


def test_a_workbooks_dates_truth_values_errors_and_merged_cells_are_understood():
    day = datetime.date(2024, 1, 2)
    file = book(data=[["ward", "seen", "died", "dose"], ["a", day, True, 1.234], [None, None, False, "#N/A"]])
    file["data"].merge_cells("A2:A3")
    table = read_table(saved(file))
    assert table.iloc[0].tolist() == ["a", pd.Timestamp(day), True, 1.234]
    assert table.iloc[1].dropna().to_dict() == {"ward": "a", "died": False}


def test_what_is_read_becomes_the_right_variables():
    rows = [f"P{i:03},{i},2024-01-{i % 28 + 1:02},0{i % 3},{i % 2 or ''},{i * 7 % 31}.5" for i in range(1, 41)]
    table = read_table(lines("patient,row,seen,code,flag,dose", *rows))
    with pytest.warns(UserWarning, match="'patient'|'row'"):
        seen, code, flag, dose = read_cases(table).variables
    assert isinstance(seen.cut_points[0], pd.Timestamp)
    assert (code.states, flag.states, len(dose.states)) == (("00", "01", "02"), (1,), 4)


def test_the_limits_refuse_before_the_table_is_built(monkeypatch):
    with pytest.raises(InputError, match="20,001 columns"):
        read_table(b"a," * 20_000 + b"a")
    with pytest.raises(InputError, match="100,000,000 cells"):
        read_table(lines(",".join(f"c{i}" for i in range(2000)), *["1"] * 60_000))
    far = book(data=ROWS)
    far["data"]["XFD1048576"] = 1
    with pytest.raises(InputError, match="limit"):
        read_table(saved(far))
    with pytest.raises(InputError, match="Line 2 cannot be read"):
        read_table(b"a,b\n1," + b"x" * 200_000)
    monkeypatch.setattr(reading, "MAX_TABLE_BYTES", 10_000)
    monkeypatch.setattr(workbook, "MAX_TABLE_BYTES", 10_000)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 10_001)
    for content in (b" " * 10_001, gzip.compress(b" " * 10_001), zipped.getvalue()):
        with pytest.raises(InputError, match="larger than the limit"):
            read_table(content)


@settings(max_examples=300)
@given(way=st.sampled_from(list(FILES)), seed=st.integers(0, 10**6), length=st.sampled_from([0, 1, 5, 10**6]))
def test_a_damaged_file_gives_a_table_or_an_input_error(way, seed, length):
    rng, content = np.random.default_rng(seed), FILES[way]
    start, patch = (
        rng.integers(len(content)),
        bytes(rng.choice(list(b'",;\t\n\r 0.-e\0\xff'), rng.integers(4)).tolist()),
    )
    with suppress(InputError), warnings.catch_warnings(action="ignore", category=InputWarning):
        assert read_table(content[:start] + patch + content[start + length :]).columns.is_unique


MALFORMED = {
    "quotes": lambda n: b"a,b\n" + b'"x""' * n,
    "digits": lambda n: b"a;b\n" + (b"1" * n + b",x;" + b"1.111" * (n // 5) + b"x\n") * 3,
    "ragged": lambda n: b"a,b\n" + b"x\nx,y\n" * n,
    "notes": lambda n: b"a,b\n1,2\n" + b"Total,1\n* note\n" * n,
    "wide": lambda n: b"\n".join([b",".join(b"%dx%d" % (i, row) for i in range(n // 20)) for row in range(3)]),
    "comments": lambda n: b"% % \n" * n + b"x",
    "states": lambda n: b"@relation r\n@attribute a {" + b"x," * n + b"y z '" + b"\\'" * n + b"\n@data\n?",
    "values": lambda n: b"@relation r\n@attribute a string\n@data\n" + b"'x\\', " * n,
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_ten_times_a_malformed_file_takes_about_ten_times_as_long(kind):
    def seconds(content):
        start = time.process_time()
        with suppress(InputError), recording():
            read_table(content)
        return time.process_time() - start

    short, long = (min(seconds(MALFORMED[kind](n)) for _ in range(2)) for n in (2000, 20_000))
    assert long < 30 * short + 0.05
