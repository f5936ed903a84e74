"""A table file becomes a DataFrame."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from bnlab.data.reading.cells import Conventions, read_cells
from bnlab.data.reading.delimited import read_delimited
from bnlab.data.reading.footer import without_footer
from bnlab.data.reading.numerals import decimal_mark
from bnlab.data.reading.spelling import GAPS
from bnlab.data.reading.workbook import is_workbook, read_workbook
from bnlab.errors import InputError, check_choice, check_integer, warn
from bnlab.files import MAX_TABLE_BYTES, decode, name_of, place, read_bytes


def read_table(
    source: Any,
    *,
    sheet: str | None = None,
    header_line: int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    gaps: Iterable[object] = (),
    text: Iterable[str] = (),
) -> pd.DataFrame:
    """The table in a CSV, TSV or Excel file, given as a path, a file object or bytes. It may be gzipped.

    The file tells most things itself. The arguments overrule it, and settle what it leaves open:

    - `sheet`: the name of a workbook's sheet. By default the largest is read.
    - `header_line`: the line that names the columns, counted from 1; or 0 if there is none.
    - `sep`, `encoding`: the separator and the encoding of a text file.
    - `decimal`: "." or ",", for numbers such as 1,234.
    - `dayfirst`: True or False, for dates such as 01/02/2024.
    - `gaps`: more spellings of an unknown value, such as [-99, "refused"].
    - `text`: columns to keep as they are written, in which only an empty cell is a gap.

    >>> read_table(b"smoker;dose\\nno;1,5\\nYES;NA\\nyes;2\\n")
      smoker  dose
    0     no   1.5
    1    yes   NaN
    2    yes   2.0
    """
    _check_arguments(header_line, sep, encoding, decimal, dayfirst)
    spellings, as_text = GAPS | _texts("gaps", gaps), _texts("text", text)
    with place(name_of(source)):
        data = read_bytes(source, MAX_TABLE_BYTES)
        if is_workbook(data):
            grid = read_workbook(data, sheet, header_line, spellings, as_text)
        else:
            grid = read_delimited(decode(data, encoding), sep, header_line, spellings, as_text)
        for name in as_text:
            check_choice("column", name, grid.names)
        conventions = Conventions(spellings, decimal or decimal_mark(grid.sample), grid.usual_mark, dayfirst)
        cells = without_footer(grid.columns)
        columns = [read_cells(cells[i], name, conventions, name in as_text) for i, name in enumerate(grid.names)]
    return _table(grid.names, columns)


def _table(names: list[str], columns: list[Any]) -> pd.DataFrame:
    """The columns under their names. One without a name is dropped if it is empty, and else named by its position."""
    table = {}
    for position, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        if not name and pd.notna(column).any():
            name = f"column {position}"
            while name in names:
                name += "'"
            if any(names):
                warn(f"Column {position} has no name, so it is called {name!r}.")
        if name:
            table[name] = column
    return pd.DataFrame(table, copy=False)


def _check_arguments(header_line: Any, sep: Any, encoding: Any, decimal: Any, dayfirst: Any) -> None:
    if header_line is not None:
        check_integer("header_line", header_line)
    if sep is not None and not (isinstance(sep, str) and len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'):
        raise InputError(f"sep must be one character such as ';', not {sep!r}.")
    if not isinstance(encoding, str | None):
        raise InputError(f"encoding must be a name such as 'cp1252', not {encoding!r}.")
    check_choice("decimal mark (decimal=)", decimal, (".", ",", None))
    check_choice("value of dayfirst", dayfirst, (True, False, None))


def _texts(argument: str, values: Any) -> frozenset[str]:
    if not isinstance(values, Iterable):
        raise InputError(f"{argument} must be a list, not {values!r}.")
    return frozenset(str(value) for value in ([values] if isinstance(values, str) else values))
