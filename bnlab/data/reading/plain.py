"""The cases of a plain file, read by pandas.

A file is plain if each line is one full row, and a column that starts with plain numbers goes on so. pandas then finds
the same cells as `delimited`, many times sooner. But it cannot say what is wrong with any other file.
"""

import io
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.reading.delimited import Delimited
from bnlab.data.reading.grid import Grid, NumberCells, TextCells, check_extent
from bnlab.data.reading.numerals import LONG_NUMBER
from bnlab.data.reading.spelling import MISSING_AMONG_NUMBERS, MISSING_SPELLINGS

# Before 3.1, pandas by default gets the last digit of a long number wrong.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
EXACT_FLOATS: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


def read_plain(
    file: Delimited, head: Grid, names: list[str], mark: str | None, as_text: Collection[str], gaps: Collection[str]
) -> Grid | None:
    """The rows from the first of `head` to the end of the file, or None if it is not plain.

    `mark` is the decimal mark, if it is known. The columns named in `as_text` are never taken for numbers.
    """
    first_line = int(head.lines[0])
    width = int(head.widths[0])
    data = file.text.encode()
    start = len(file.before(first_line).encode())
    n_rows = data.count(b"\n", start, _end(data)) + 1
    if (head.widths != width).any() or (file.sep == " " and b"\t" in data):
        return None
    if mark is None and (file.sep == "," or b"." not in data):  # then no point can separate thousands
        mark = "."
    missing = MISSING_SPELLINGS | MISSING_AMONG_NUMBERS | set(gaps)
    numeric = _numeric_columns(head, mark, missing, data, start) if mark else set()
    if width == len(names) and set(as_text) <= set(names):
        numeric -= {names.index(name) for name in as_text}
    elif as_text:  # it is not known yet which column has which name
        numeric = set()

    buffer = io.BytesIO(data)
    buffer.seek(start)
    try:
        check_extent(n_rows, width)  # empty lines count here, so the general reader has the last word
        table = pd.read_csv(
            buffer,
            engine="c",
            sep=file.sep,
            decimal=mark or ".",
            header=None,
            nrows=n_rows,
            dtype={position: float if position in numeric else str for position in range(width)},
            na_values=dict.fromkeys(numeric, missing),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            **EXACT_FLOATS,
        )
    except ValueError:
        return None
    columns = [
        NumberCells(column.to_numpy()) if position in numeric else TextCells.of(column.fillna(""))
        for position, column in table.items()
    ]
    grid = Grid(columns, first_line + np.arange(len(table)), np.full(len(table), width), file.sep)
    is_plain = table.shape == (n_rows, width) and _are_rows_full(grid, data, start) and not _has_long_numbers(grid)
    return grid if is_plain else None


def _end(data: bytes) -> int:
    """Where the last line ends."""
    tail = data[-1000:]
    return len(data) - len(tail) + len(tail.rstrip(b"\n"))


def _numeric_columns(head: Grid, mark: str, missing: Collection[str], data: bytes, start: int) -> set[int]:
    """The positions of the columns that start with plain numbers, and cannot turn out to be codes such as 007."""
    plain_number = re.compile(rf"-?\d+(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?", re.ASCII)
    whole: set[int] = set()
    fractional: set[int] = set()
    for position, column in head.text_columns().items():
        values = [text for text in column.texts if text not in missing]
        if values and all(map(plain_number.fullmatch, values)):
            (fractional if mark in "".join(values) else whole).add(position)
    leading_zero = re.compile(rf"0(?<![\d{mark}]0)\d".encode())
    if whole and leading_zero.search(data, start):
        return fractional
    return fractional | whole


def _are_rows_full(grid: Grid, data: bytes, start: int) -> bool:
    """Whether no row ends early, and none is empty. pandas fills up such rows without a word."""
    is_empty = _are_empty(grid.columns[-1])
    if not is_empty.any():
        return True
    sep = str(grid.sep)
    n_separators = data.count(sep.encode(), start)
    for cells in grid.text_columns().values():
        within_cells = np.array([cell.count(sep) for cell in cells.written])
        n_separators -= within_cells[cells.codes].sum()
    for column in grid.columns[:-1]:
        is_empty &= _are_empty(column)
    empty_line = re.compile(rf'\n(?:[ \t"]|{re.escape(sep)})*+(?=\n|\Z)'.encode())
    has_empty_line = is_empty.any() and empty_line.search(data, start, _end(data))
    return n_separators == (grid.widths - 1).sum() and not has_empty_line


def _are_empty(column: TextCells | NumberCells) -> np.ndarray:
    return np.isnan(column.numbers) if isinstance(column, NumberCells) else (column.texts == "")[column.codes]


def _has_long_numbers(grid: Grid) -> bool:
    """Whether a float may have lost digits of a long identifier."""
    numeric = (column.numbers for column in grid.columns if isinstance(column, NumberCells))
    return any(np.fmax.reduce(numbers) >= LONG_NUMBER for numbers in numeric)
