"""Values that are read as they usually are, though they may mean something else. The user is asked."""

from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.questions import remark
from bnlab.data.reading.conventions import Conventions
from bnlab.data.reading.grid import Grid, TextCells
from bnlab.data.reading.spelling import MISSING_SPELLINGS, are_two_letter_codes
from bnlab.errors import Argument, listing

MISSING_CODES = (-9, -99, -999, -9999, -99999, 99, 999, 9999, 99999)


def warn_of_missing_codes(table: pd.DataFrame) -> None:
    """Warn of a number such as -99 or 999 that lies far from the rest of its column."""
    found: dict[Any, int] = {}
    for name, column in table.items():
        if column.dtype.kind in "iuf" and (code := _far_code(column.to_numpy(float, na_value=np.nan))):
            found[name] = code
    if found:
        codes = sorted(set(found.values()))
        fact = f"In column {listing(map(repr, found))}, a number that lies far from the others is kept"
        advice = ("If it stands for a missing value, pass ", Argument("gaps", codes), ".")
        remark(fact, *advice, cells=listing(codes), argument="gaps", choices=codes)


def _far_code(values: np.ndarray) -> int | None:
    """The column's smallest or largest number, if it is a usual code and lies far from the others."""
    ends = {np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)}
    for code in sorted(ends.intersection(MISSING_CODES)):
        rest = values[~np.isin(values, MISSING_CODES) & np.isfinite(values)]
        if len(rest) > 1:
            low = rest.min()
            high = rest.max()
            if code < 0 <= low or max(low - code, code - high) > 2 * (high - low) + 10:
                return int(code)
    return None


def warn_of_swallowed_rows(grid: Grid) -> None:
    """Warn of a cell that holds whole rows, as it does between two stray quotation marks."""
    n_separators = len(grid.columns) - 1
    for cells in grid.text_columns().values():
        for code, cell in enumerate(cells.written):
            if "\n" in cell and 0 < cell.count(grid.sep) == n_separators * cell.count("\n"):
                line = grid.lines[cells.codes == code][0]
                fact = f"A quotation mark in line {line} makes one cell of several lines, which look like rows"
                remark(fact, "If they are, remove it and the next one.")
                return


def warn_of_na_among_codes(columns: dict[str, TextCells], conventions: Conventions) -> None:
    """Warn if NA stands in just one column, among codes such as EU and AS. It may be North America, or Namibia."""
    names = [name for name, column in columns.items() if "NA" in column.texts]
    if len(names) != 1 or names[0] in conventions.text or "NA" in conventions.gaps:
        return
    [name] = names
    codes = [text for text in columns[name].texts if text not in MISSING_SPELLINGS]
    if are_two_letter_codes(codes) and all(map(str.isupper, codes)):
        fact = f"Column {name!r} has codes of two letters, and NA among them is read as missing"
        remark(fact, "If it is a code, pass ", Argument("text", [name]), ".", argument="text", choices=[name])
