"""A file's cells as text, before anything is known of their meaning."""

from typing import NamedTuple

import numpy as np

from bnlab.errors import InputError

HEAD = 500  # rows that show a file's separator and header: far more than any title takes
MAX_COLUMNS = 20_000
MAX_TABLE_CELLS = 100_000_000


class Grid(NamedTuple):
    """The rows of a file that are not empty."""

    cells: np.ndarray  # tidy text, by row and column; "" where a row ends early
    lines: np.ndarray  # the line in which each row starts, counted from 1
    widths: np.ndarray  # how many cells each row was written with
    sep: str | None = None
    stored_numbers: frozenset[int] = frozenset()  # columns in which a workbook stores fractions, so with a point

    def rows(self, which: slice | np.ndarray) -> "Grid":
        return self._replace(cells=self.cells[which], lines=self.lines[which], widths=self.widths[which])

    @property
    def usual_width(self) -> int:
        """The length of the rows that hold most of the cells. Where spaces split a title too, that of most rows."""
        return int(np.bincount(self.widths, self.widths > 1 if self.sep == " " else self.widths, 2)[1:].argmax()) + 1


def check_extent(n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large."""
    if n_columns > MAX_COLUMNS:
        raise InputError(f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if n_rows * n_columns > MAX_TABLE_CELLS:
        raise InputError(f"It has {n_rows:,} rows of {n_columns:,} cells, and the limit is {MAX_TABLE_CELLS:,} cells.")
