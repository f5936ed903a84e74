"""A table file becomes a DataFrame, by three rules.

1. An argument always wins.
2. What a file declares is believed.
3. A guess may tidy how a value is written, but never changes, merges away or drops what it says. Where it would have
   to, the reader asks: by a warning if the table is of use as it stands, and else by an error.

Text and workbooks go through four steps. `delimited`, `plain` or `workbook` makes a grid of cells. `header` finds the
names, `rows` the cases, and `cells` the type of each column. `declared` and `weka` read the files that need no guess.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pandas as pd

from bnlab.data.questions import remark
from bnlab.data.reading.cells import ColumnContext, read_cells
from bnlab.data.reading.conventions import Conventions, check_columns, check_conventions
from bnlab.data.reading.declared import read_binary, with_conventions
from bnlab.data.reading.delimited import is_netica_cases, open_delimited
from bnlab.data.reading.doubts import warn_of_missing_codes, warn_of_na_among_codes, warn_of_swallowed_rows
from bnlab.data.reading.grid import HEAD_ROWS, Grid, TextCells
from bnlab.data.reading.header import Header, find_header, name_columns
from bnlab.data.reading.numerals import count_marks, shown_mark
from bnlab.data.reading.plain import read_plain
from bnlab.data.reading.rows import without_other_rows
from bnlab.data.reading.weka import is_arff, read_arff
from bnlab.data.reading.workbook import is_workbook, read_workbook
from bnlab.data.units import COUNT
from bnlab.errors import InputError
from bnlab.files import MAX_TABLE_BYTES, decode, name_of, place, read_bytes

OTHER_DOCUMENT = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*+(?:<(?:\?xml|!doctype|html|svg)\b|\[?\s*+\{\s*+"|%PDF|digraph |import bnlab)', re.IGNORECASE
)


def read_table(
    source: Any,
    *,
    sheet: str | None = None,
    header_line: int | None = None,
    skip_lines: Iterable[int] | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    gaps: Iterable[object] = (),
    text: Iterable[str] = (),
    replace: Mapping[str, Mapping[Any, Any]] | None = None,
) -> pd.DataFrame:
    """Read a table from a CSV, Excel, ARFF, Stata, SPSS or Parquet file.

    An argument always wins, and what the file declares is believed. Beyond that the reader tidies how values are
    written, but never changes, merges away or drops what a cell says. Where it would have to, it asks.

    Parameters
    ----------
    source : path, file object or bytes
        The file, which may be gzipped. Its content tells the format.
    sheet : str, optional
        The name of a workbook's sheet. By default the largest visible one is read.
    header_line : int, optional
        The line that names the columns, counted from 1; or 0 if there is none. Titles above it are skipped.
    skip_lines : list of int, optional
        The lines that are no cases. If this is given, even as [], no other row is left out as units, a total or a note.
    sep : str, optional
        The character between the cells of a text file. " " stands for any run of spaces and tabs.
    encoding : str, optional
        The encoding of a text file, such as "cp1252".
    decimal : {".", ","}, optional
        The decimal mark. By default the numbers of a column show it, or else those of the file.
    dayfirst : bool, optional
        Whether the day comes first in dates such as 01/02/2024. By default it does with dots, and otherwise a number
        above 12 in the column shows the order.
    gaps : list, default ()
        More spellings of a missing value, such as [-99, "refused"].
    text : list of str, default ()
        Columns to keep as they are written. Only an empty cell is missing there.
    replace : dict, optional
        By column, the value that a cell stands for, such as {"crp": {"<0.1": 0.05}}. None is a missing value.

    Returns
    -------
    DataFrame
        A row for each case. A warning names whatever was left out or merged.

    Raises
    ------
    InputError
        If the file cannot be read, or leaves a value open. Where an argument would settle an error or a warning, that
        has the attribute `question`, with the `problem` in words, the `argument` and any `choices` for it.

    Notes
    -----
    Of a file that declares its columns, only `gaps`, `text` and `replace` change the reading, and `encoding` for ARFF.

    Examples
    --------
    >>> read_table(b"smoker;dose\\nno;1,5\\nyes;NA\\nyes;2\\n")
      smoker  dose
    0     no   1.5
    1    yes   NaN
    2    yes   2.0
    """
    conventions = check_conventions(header_line, skip_lines, sep, encoding, decimal, dayfirst, gaps, text, replace)
    with place(name_of(source)):
        table = _read_content(read_bytes(source, MAX_TABLE_BYTES), sheet, conventions)
    warn_of_missing_codes(table)
    return table


def _read_content(data: bytes, sheet: str | None, conventions: Conventions) -> pd.DataFrame:
    if OTHER_DOCUMENT.match(data):
        raise InputError("It is a page, a picture, JSON or a program, and not a table. Save the table as CSV or .xlsx.")
    if is_workbook(data):
        return _read_sheet(read_workbook(data, sheet), conventions)
    if declared := read_binary(data):
        return with_conventions(declared, conventions)
    text = decode(data, conventions.encoding, can_be_told=True)
    if is_arff(text):
        return with_conventions(read_arff(text), conventions)
    table = _read_text(text, conventions)
    if is_netica_cases(text) and "NumCases" in table and COUNT not in table:
        remark(f"Column 'NumCases' counts the cases of each row, so it is read as {COUNT!r}")
        return table.rename(columns={"NumCases": COUNT})
    return table


def _read_sheet(grid: Grid, conventions: Conventions) -> pd.DataFrame:
    grid = grid.rows(grid.lines >= (conventions.header_line or 0)).without(conventions.skip_lines or ())
    header = find_header(grid.rows(slice(HEAD_ROWS)), conventions)
    body = grid.rows(grid.lines > header.last_line)
    return _read_cases(body, header, _marks(body.rows(slice(HEAD_ROWS))), conventions)


def _read_text(text: str, conventions: Conventions) -> pd.DataFrame:
    file = open_delimited(text, conventions)
    skipped = conventions.skip_lines or ()
    head = file.grid(conventions.header_line or 1, HEAD_ROWS + len(skipped)).without(skipped)
    header = find_header(head, conventions)
    head = head.rows(head.lines > header.last_line)
    if not len(head.lines):
        return _read_cases(head, header, Counter(), conventions)

    marks = _marks(head)
    mark = conventions.decimal or shown_mark(marks, file.sep)
    as_text = {*conventions.text, *conventions.replace}
    body = read_plain(file, head, header.names, mark, as_text, conventions.gaps)
    if body is None:
        body = file.grid(int(head.lines[0]))
        warn_of_swallowed_rows(body)
    return _read_cases(body.without(skipped), header, marks, conventions)


def _read_cases(body: Grid, header: Header, head_marks: Counter[str], conventions: Conventions) -> pd.DataFrame:
    """The table in the rows below the header. `head_marks` counts the decimal marks in the first of them."""
    body = body.widened(len(header.names))
    if conventions.skip_lines is None:
        body = without_other_rows(body, header, conventions.decimal or shown_mark(head_marks, body.sep) or ".")
    positions = name_columns(body, header.names)
    check_columns(conventions, positions)
    columns = {name: body.columns[position] for name, position in positions.items()}

    context = ColumnContext(conventions, body.lines, body.sep, cache(lambda: head_marks | _marks(body)))
    table = pd.DataFrame({name: read_cells(name, cells, context) for name, cells in columns.items()}, copy=False)
    warn_of_na_among_codes(
        {name: cells for name, cells in columns.items() if isinstance(cells, TextCells)}, conventions
    )
    return table


def _marks(grid: Grid) -> Counter[str]:
    """The decimal marks of the numbers that are written as text."""
    return count_marks({text for cells in grid.text_columns().values() for text in cells.texts[~cells.are_stored()]})
