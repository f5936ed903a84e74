"""Where the table ends: above any totals and footnotes."""

import re
from itertools import takewhile

import numpy as np

from bnlab.data.reading.grid import RawColumn, Texts
from bnlab.data.reading.numerals import is_number
from bnlab.data.reading.spelling import tidy
from bnlab.errors import listing, warn

MAX_FOOTER = 10  # rows
TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|mean|average):?", re.IGNORECASE)


def without_footer(columns: list[RawColumn]) -> list[RawColumn]:
    """The columns without the totals and footnotes at their end."""
    if len(columns) < 2:
        return columns
    n_rows = len(columns[0].codes if isinstance(columns[0], Texts) else columns[0])
    footer = list(takewhile(lambda row: _is_footer(columns, row), range(n_rows - 1, 0, -1)[:MAX_FOOTER]))
    if not footer:
        return columns
    texts = [repr(next(iter(_filled(columns, row).values()))[:40]) for row in reversed(footer)]
    warn(f"Rows at the end are left out as totals or notes: {listing(texts)}.")
    end = footer[-1]
    return [one._replace(codes=one.codes[:end]) if isinstance(one, Texts) else one[:end] for one in columns]


def _is_footer(columns: list[RawColumn], row: int) -> bool:
    """A total among numbers, or a sentence alone in the first column; in either case found in no other row."""
    filled = _filled(columns, row)
    words = [i for i, text in filled.items() if isinstance(columns[i], Texts) and not is_number(text)]
    if len(words) != 1:
        return False
    text, (codes, texts) = filled[words[0]], columns[words[0]]
    is_total = TOTAL.fullmatch(text) and len(filled) > 1
    is_note = list(filled) == [0] and (text.count(" ") > 2 or ": " in text or text[0] in "*#`")
    if not (is_total or is_note):
        return False
    return np.isin(codes, [code for code, other in enumerate(texts) if other == texts[codes[row]]]).sum() == 1


def _filled(columns: list[RawColumn], row: int) -> dict[int, str]:
    """The text of each cell in the row that is not empty, by its column."""
    return {i: text for i, column in enumerate(columns) if (text := _text(column, row))}


def _text(column: RawColumn, row: int) -> str:
    if isinstance(column, Texts):
        return tidy(column.texts[column.codes[row]]) if column.codes[row] >= 0 else ""
    return "" if np.isnan(column[row]) else str(column[row])
