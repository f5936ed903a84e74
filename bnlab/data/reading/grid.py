"""Where the table starts among a file's rows: below any titles, and any units."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.reading.numerals import is_number
from bnlab.data.reading.spelling import GAPS, GAPS_AMONG_NUMBERS, tidy
from bnlab.errors import InputError, warn

HEAD = 200  # rows that tell a file's separator, header and decimal mark
MAX_COLUMNS = 20_000
MAX_TABLE_CELLS = 100_000_000


class Row(NamedTuple):
    """A row that is not empty."""

    line: int  # where it ends in its file, counted from 1
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(str.strip, self.cells))


class Texts(NamedTuple):
    """A column of text. Most of its cells repeat, so what follows works on the few texts and not on the many cells."""

    codes: np.ndarray  # each cell's position among the texts; -1 where a row ends early
    texts: list[str]  # a text may come more than once

    @classmethod
    def of(cls, cells: np.ndarray) -> "Texts":
        codes, texts = pd.factorize(cells)
        return cls(codes, texts.tolist())


RawColumn: TypeAlias = np.ndarray | Texts  # numbers already, or text


class Grid(NamedTuple):
    """A table that is found, but whose text is not yet understood."""

    names: list[str]  # "" for a column without one
    columns: list[RawColumn]
    sample: set[str]  # the texts in its first rows
    usual_mark: str | None  # the decimal mark that goes without saying in such a file


def check_extent(n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large."""
    if n_columns > MAX_COLUMNS:
        raise InputError(f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if n_rows * n_columns > MAX_TABLE_CELLS:
        raise InputError(f"It has {n_rows:,} rows of {n_columns:,} cells, and the limit is {MAX_TABLE_CELLS:,} cells.")


def usual_width(rows: Iterable[Row]) -> int:
    """The length of the rows that hold most of the cells."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: width * counts[width])


def find_header(head: Sequence[Row], header_line: int | None) -> Row:
    """The names, and the last line above the cases. `head` is the first rows, from `header_line` on if given."""
    if header_line and (not head or head[0].line < header_line):
        raise InputError(f"There is no row of names at header_line={header_line}.")
    if not head:
        raise InputError("It is empty.")
    if header_line == 0:
        return Row(0, [""] * usual_width(head))
    header = head[0] if header_line else _likely_header(head)
    names = [tidy(cell) for cell in header.cells]
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            raise InputError(
                f"Two columns are named {name!r} in line {header.line}. Rename one. "
                "If the names are in another line, pass it as header_line=, or 0 if there are none."
            )
    below = [row for row in head if row.line > header.line]
    if not header_line and len(names) > 1 and len(below) > 1 and _are_units(below[0], below[1:]):
        warn(
            f"Line {below[0].line} is left out, as it seems to hold units. To keep it, pass header_line={header.line}."
        )
        return Row(below[0].line, names)
    return Row(header.line, names)


def _likely_header(head: Sequence[Row]) -> Row:
    """The first of the fullest rows if it reads like names. Otherwise the first row that is more than half full."""
    width = usual_width(head)
    head = list(dropwhile(lambda row: row.cells[0].startswith("#") and len(row.cells) != width, head))  # comments
    counts = [len(Row(row.line, row.cells[:width]).filled) + _lacks_corner(row) for row in head]
    fullest = counts.index(max(counts))
    first = next((at for at, count in enumerate(counts) if count > max(counts) / 2), 0)
    at = fullest if fullest != first and _are_names(head[fullest], head[fullest + 1 :]) else first
    header = head[at]
    if any(len(row.filled) > 1 for row in head[:at]):
        warn(f"Line {header.line} is taken to name the columns, and what is above it is skipped. See header_line=.")
    if _count_values(header, head[at + 1 :]) > len(header.filled) / 2:
        warn(f"Line {header.line} is taken to name the columns, but looks like a case. If it is, pass header_line=0.")
    return header


def _lacks_corner(row: Row) -> bool:
    """Whether only the first cell is empty, as above the row labels that pandas and R write."""
    return len(row.cells) > 1 and not row.cells[0].strip() and row.filled == row.cells[1:]


def _are_names(row: Row, below: Sequence[Row]) -> bool:
    return bool(below) and not _count_values(row, below) and not any(map(is_number, row.filled))


def _are_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row holds only words, or only dashes, that stand above columns of numbers."""
    filled = {i: text for i, text in enumerate(map(tidy, row.cells)) if text not in GAPS}
    texts = {i: text for i, text in filled.items() if text not in GAPS_AMONG_NUMBERS} or filled
    return bool(texts) and all(not re.match(r"\W*\d", text) and _holds_numbers(i, below) for i, text in texts.items())


def _holds_numbers(position: int, rows: Sequence[Row]) -> bool:
    texts = {cell.strip() for row in rows for cell in row.cells[position : position + 1]} - GAPS
    return bool(texts) and all(map(is_number, texts))


def _count_values(row: Row, below: Sequence[Row]) -> int:
    """How many of the row's cells are a fraction or come again in their columns, as names do not."""
    return sum(
        (is_number(cell) and not cell.strip().isdigit()) or any(other.cells[i : i + 1] == [cell] for other in below)
        for i, cell in enumerate(row.cells)
        if cell.strip()
    )
