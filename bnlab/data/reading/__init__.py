"""A table file becomes a DataFrame, in three steps.

1. The file becomes a grid of text: `delimited` finds the separator, and `workbook` the sheet.
2. `block` finds the names and the cases, among titles, units, totals and notes.
3. `cells` gives each column its type, by all of its cells.

A file that declares its columns needs none of these steps. `declared` reads it.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import pandas as pd

from bnlab.data.reading.block import find_block
from bnlab.data.reading.cells import Conventions, read_cells, warn_of_missing_codes
from bnlab.data.reading.declared import is_arff, read_arff, read_binary, with_conventions
from bnlab.data.reading.delimited import read_delimited
from bnlab.data.reading.grid import Grid
from bnlab.data.reading.numerals import decimal_mark
from bnlab.data.reading.workbook import is_workbook, read_workbook
from bnlab.errors import InputError, check_choice, check_integer
from bnlab.files import MAX_TABLE_BYTES, decode, name_of, read_bytes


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
    """Read a table from a CSV, Excel, ARFF, Stata, SPSS or Parquet file.

    The file tells most things itself. The arguments overrule it, and settle what it leaves open.

    Parameters
    ----------
    source : path, file object or bytes
        The file, which may be gzipped. Its content tells the format.
    sheet : str, optional
        The name of a workbook's sheet. By default the largest is read.
    header_line : int, optional
        The line that names the columns, counted from 1; or 0 if there is none.
    sep : str, optional
        The character between the cells of a text file. " " stands for any run of spaces and tabs.
    encoding : str, optional
        The encoding of a text file, such as "cp1252".
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as 1,234.
    dayfirst : bool, optional
        Whether the day comes first in dates such as 01/02/2024.
    gaps : list, default ()
        More spellings of a missing value, such as [-99, "refused"].
    text : list of str, default ()
        Columns to keep as they are written. Only an empty cell is missing there.

    Returns
    -------
    DataFrame
        A row for each case. A warning names whatever was left out or merged.

    Examples
    --------
    >>> read_table(b"smoker;dose\\nno;1,5\\nyes;NA\\nyes;2\\n")
      smoker  dose
    0     no   1.5
    1    yes   NaN
    2    yes   2.0
    """
    _check_arguments(header_line, sep, encoding, decimal, dayfirst)
    conventions = Conventions(_texts("gaps", gaps), _texts("text", text), decimal, dayfirst)
    try:
        data = read_bytes(source, MAX_TABLE_BYTES)
        if is_workbook(data):
            table = _read_grid(read_workbook(data, sheet), header_line, conventions)
        elif (declared := read_binary(data)) is not None:
            table = with_conventions(declared, conventions)
        elif is_arff(content := decode(data, encoding)):
            table = with_conventions(read_arff(content), conventions)
        else:
            table = _read_grid(read_delimited(content, sep, header_line), header_line, conventions)
        for name in conventions.text:
            check_choice("column", name, table.columns)
    except InputError as error:
        error.args = (f"{name_of(source)}: {error}",)  # the same error goes on, so that it keeps its question
        raise error from None
    warn_of_missing_codes(table)
    return table


def _read_grid(grid: Grid, header_line: int | None, conventions: Conventions) -> pd.DataFrame:
    names, cases = find_block(grid, header_line)
    shown_mark = cache(lambda: decimal_mark(pd.unique(cases.ravel())))
    table = {}
    for position, name in names.items():
        given = "." if position in grid.stored_numbers else conventions.decimal
        own = conventions._replace(decimal=given, shown_mark=shown_mark, usual_mark=None if grid.sep == ";" else ".")
        table[name] = read_cells(name, cases[:, position], own)
    return pd.DataFrame(table, copy=False)


def _check_arguments(header_line: Any, sep: Any, encoding: Any, decimal: Any, dayfirst: Any) -> None:
    if header_line is not None:
        check_integer("header_line", header_line)
    if sep is not None and not (isinstance(sep, str) and len(sep) == 1 and sep not in '"\r\n\0'):
        raise InputError(f"sep must be one character such as ';', not {sep!r}.")
    if not isinstance(encoding, str | None):
        raise InputError(f"encoding must be a name such as 'cp1252', not {encoding!r}.")
    check_choice("decimal mark (decimal=)", decimal, (".", ",", None))
    check_choice("value of dayfirst", dayfirst, (True, False, None))


def _texts(argument: str, values: Any) -> frozenset[str]:
    if not isinstance(values, Iterable):
        raise InputError(f"{argument} must be a list, not {values!r}.")
    return frozenset(str(value) for value in ([values] if isinstance(values, str) else values))
