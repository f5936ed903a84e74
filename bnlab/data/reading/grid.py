"""A file's cells, before anything is known of their meaning."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.reading.numerals import either_way
from bnlab.data.reading.spelling import tidy, without_apostrophes
from bnlab.errors import InputError

HEAD_ROWS = 500  # that show a file's separator and header: far more than any title takes
MAX_TABLE_COLUMNS = 20_000
MAX_TABLE_CELLS = 100_000_000


class TextCells(NamedTuple):
    """A column of a file. Each distinct cell is kept once, and so it is read once."""

    codes: np.ndarray  # for each row, its position in the other two
    written: np.ndarray  # the file's text; or a float, where a workbook stores a fraction
    texts: np.ndarray  # the same as tidy text

    @classmethod
    def of(cls, cells: Any) -> "TextCells":
        codes, distinct = pd.factorize(cells)
        written = np.asarray(distinct, object)
        texts = without_apostrophes(list(map(str, written)))
        return cls(codes, written, np.array(list(map(tidy, texts)), object))

    def rows(self, which: Any) -> "TextCells":
        codes, used = pd.factorize(self.codes[which])
        return TextCells(codes, self.written[used], self.texts[used])

    def as_texts(self, which: Any) -> np.ndarray:
        return self.texts[self.codes[which]]

    def as_numbers(self, mark: str) -> np.ndarray:
        """The number in each row, or NaN."""
        return np.where(self.are_stored(), self.stored(), either_way(self.texts, mark))[self.codes]

    def stored(self) -> np.ndarray:
        """For each distinct cell, the number that the file stores, or NaN where it has text."""
        return np.array([cell if isinstance(cell, float) else np.nan for cell in self.written], float)

    def are_stored(self) -> np.ndarray:
        return ~np.isnan(self.stored())


class NumberCells(NamedTuple):
    """A column of plain numbers, which pandas has read already."""

    numbers: np.ndarray

    def rows(self, which: Any) -> "NumberCells":
        return NumberCells(self.numbers[which])

    def as_texts(self, which: Any) -> np.ndarray:
        return np.array(["" if np.isnan(number) else repr(number) for number in self.numbers[which].tolist()], object)

    def as_numbers(self, mark: str) -> np.ndarray:
        return self.numbers


class Grid(NamedTuple):
    """The rows of a file that are not empty."""

    columns: list[TextCells | NumberCells]  # with "" where a row ends early
    lines: np.ndarray  # the line in which each row starts, counted from 1
    widths: np.ndarray  # how many cells each row was written with
    sep: str | None = None

    @classmethod
    def of(cls, rows: Iterable[tuple[int, list[Any]]], sep: str | None = None) -> "Grid":
        """The grid of these rows, each given with its line."""
        cells: list[Any] = []
        lines = []
        widths = []
        widest = 0
        for line, row in rows:
            cells += row
            lines.append(line)
            widths.append(len(row))
            widest = max(widest, len(row))
            check_extent(len(lines), widest)
        padded = np.full((len(lines), widest), "", object)
        padded[np.arange(widest) < np.array(widths, int)[:, None]] = np.array(cells, object)
        return cls([TextCells.of(column) for column in padded.T], np.array(lines, int), np.array(widths, int), sep)

    def rows(self, which: Any) -> "Grid":
        return Grid([column.rows(which) for column in self.columns], self.lines[which], self.widths[which], self.sep)

    def without(self, lines: Iterable[int]) -> "Grid":
        is_listed = np.isin(self.lines, list(lines))
        return self.rows(~is_listed) if is_listed.any() else self

    def widened(self, width: int) -> "Grid":
        """With empty columns added, where no row reaches this width."""
        check_extent(len(self.lines), width)
        empty = [TextCells.of(np.full(len(self.lines), "", object)) for _ in range(len(self.columns), width)]
        return self._replace(columns=[*self.columns, *empty])

    def as_texts(self, which: Any = slice(None)) -> np.ndarray:
        """The tidy text of some rows, by row and column."""
        texts = np.empty((len(self.lines[which]), len(self.columns)), object)
        for position, column in enumerate(self.columns):
            texts[:, position] = column.as_texts(which)
        return texts

    def text_columns(self) -> dict[int, TextCells]:
        return {position: column for position, column in enumerate(self.columns) if isinstance(column, TextCells)}

    def last_line(self, at: int) -> int:
        """The line in which a row ends. In a text file, a cell may hold line breaks."""
        cells = [column.written[column.codes[at]] for column in self.text_columns().values()] if self.sep else []
        return int(self.lines[at]) + len(re.findall(r"\r\n?|\n", " ".join(cells)))

    def usual_width(self) -> int:
        """The length of the rows that hold most of the cells. Where spaces split a title too, that of most rows."""
        weights = self.widths > 1 if self.sep == " " else self.widths
        return int(np.bincount(self.widths, weights, 2)[1:].argmax()) + 1


def check_extent(n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large."""
    if n_columns > MAX_TABLE_COLUMNS:
        raise InputError(f"It has {n_columns:,} columns, and the limit is {MAX_TABLE_COLUMNS:,}.")
    if n_rows * n_columns > MAX_TABLE_CELLS:
        raise InputError(f"It has {n_rows:,} rows of {n_columns:,} cells, and the limit is {MAX_TABLE_CELLS:,} cells.")
