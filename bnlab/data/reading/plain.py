"""The cases of a plain file, read by pandas.

A file is plain if each line is one full row, and a column that starts with plain numbers goes on so. pandas then finds
the same cells as `delimited`, many times sooner. But it cannot say what is wrong with any other file.

pandas itself uses threads only for a path. Here the text is cut at line ends, and each thread reads a piece.
"""

import io
import os
import re
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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
PIECE = 4_000_000  # the characters that a thread reads at a time, for each hundred columns
MAX_THREADS = 6


def read_plain(
    file: Delimited, head: Grid, names: list[str], mark: str | None, as_text: Collection[str], gaps: Collection[str]
) -> Grid | None:
    """The rows from the first of `head` to the end of the file, or None if it is not plain.

    `mark` is the decimal mark, if it is known. The columns named in `as_text` are never taken for numbers.
    """
    first_line = int(head.lines[0])
    width = int(head.widths[0])
    text = file.text
    start = len(file.before(first_line))
    if (head.widths != width).any() or (file.sep == " " and "\t" in text):
        return None
    if mark is None and (file.sep == "," or "." not in text):  # then no point can separate thousands
        mark = "."
    missing = MISSING_SPELLINGS | MISSING_AMONG_NUMBERS | set(gaps)
    numeric = _numeric_columns(head, mark, missing, text, start) if mark else set()
    if width == len(names) and set(as_text) <= set(names):
        numeric -= {names.index(name) for name in as_text}
    elif as_text:  # it is not known yet which column has which name
        numeric = set()

    options = {
        "sep": file.sep,
        "decimal": mark or ".",
        "dtype": {position: np.dtype(object) for position in range(width) if position not in numeric},
        "na_values": dict.fromkeys(numeric, missing),
    }
    stretches = _stretches(text, start, PIECE * (1 + width // 100))
    try:
        # pandas changes the filters of warnings for a moment, and two threads could leave them changed.
        with warnings.catch_warnings(), ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as threads:
            pieces = list(threads.map(partial(_read_piece, text, width, options), stretches))
            n_rows = sum(len(piece[0]) for piece in pieces)
            check_extent(n_rows, width)
            arrays = list(threads.map(np.concatenate, zip(*pieces, strict=True)))
    except ValueError:
        return None
    columns = [TextCells.of(cells) if cells.dtype == object else NumberCells(cells) for cells in arrays]
    return Grid(columns, first_line + np.arange(n_rows), np.full(n_rows, width), file.sep)


def _stretches(text: str, start: int, size: int) -> Iterator[slice]:
    """Stretches of whole lines from `start` on, without the empty lines at the end."""
    tail = text[-1000:]
    end = len(text) - len(tail) + len(tail.rstrip("\r\n"))
    while start < end:
        stop = text.find("\n", start + size, end) + 1 or end
        yield slice(start, stop)
        start = stop


def _read_piece(text: str, width: int, options: dict[str, Any], stretch: slice) -> list[np.ndarray]:
    """The columns in a stretch of the text. A ValueError means that it is not plain."""
    data = text[stretch].encode()
    table = pd.read_csv(
        io.BytesIO(data),
        engine="c",
        header=None,
        low_memory=False,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        **options,
        **EXACT_FLOATS,
    )
    n_lines = _count(data, "\n") + (not data.endswith(b"\n"))
    if table.shape != (n_lines, width):
        raise ValueError("A line is not one row.")
    columns = [column.to_numpy() for _, column in table.items()]
    columns = [cells if at in options["dtype"] else _as_floats(cells) for at, cells in enumerate(columns)]
    if not _are_rows_full(columns, data, options["sep"]):
        raise ValueError("A row is not full.")
    return columns


def _as_floats(cells: np.ndarray) -> np.ndarray:
    # pandas has found the type. If it were told to read floats, it would take TRUE for 1.
    if cells.dtype.kind not in "if":
        raise ValueError("A column that starts with numbers does not go on so.")
    numbers = cells.astype(float, copy=False)
    if (np.abs(numbers) >= LONG_NUMBER).any():
        raise ValueError("A float may have lost digits of a long identifier.")
    return numbers


def _count(data: bytes, character: str) -> int:
    """As `bytes.count`, but NumPy is faster and lets the other threads run."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _numeric_columns(head: Grid, mark: str, missing: Collection[str], text: str, start: int) -> set[int]:
    """The positions of the columns that start with plain numbers, and cannot turn out to be codes such as 007."""
    plain_number = re.compile(rf"-?\d+(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?", re.ASCII)
    whole: set[int] = set()
    fractional: set[int] = set()
    for position, column in head.text_columns().items():
        values = [cell for cell in column.texts if cell not in missing]
        if values and all(map(plain_number.fullmatch, values)):
            (fractional if mark in "".join(values) else whole).add(position)
    leading_zero = re.compile(rf"0(?<![\d{mark}]0)\d", re.ASCII)
    if whole and leading_zero.search(text, start):
        return fractional
    return fractional | whole


def _are_rows_full(columns: list[np.ndarray], data: bytes, sep: str) -> bool:
    """Whether no row ends early, and none is empty. pandas fills up such rows without a word."""
    last = columns[-1]
    if not (last == "" if last.dtype == object else np.isnan(last)).any():
        return True
    if sep == " " and re.search(rb"(?m)  |^ | \r?$", data):  # then spaces cannot be counted as separators
        return False
    within_cells = sum("".join(cells).count(sep) for cells in columns if cells.dtype == object)
    empty_line = re.compile(rf'\n(?:[ \t\r"]|{re.escape(sep)})*+\n'.encode())
    has_empty_line = empty_line.search(b"\n" + data.removesuffix(b"\n") + b"\n")
    return _count(data, sep) - within_cells == len(last) * (len(columns) - 1) and not has_empty_line
