"""Workbooks of Excel and LibreOffice."""

import io
import zipfile
from collections.abc import Callable, Set
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.reading.grid import HEAD, Grid, RawColumn, Row, Texts, check_extent, find_header
from bnlab.data.variable import as_text as text_of
from bnlab.errors import InputError, check_choice, listing, warn
from bnlab.files import MAX_TABLE_BYTES, check_size

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how the files start
OPEN_DOCUMENT = b"opendocument.spreadsheet"  # stands unzipped near the start of an .ods file


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, OLD_EXCEL))


def read_workbook(data: bytes, sheet: str | None, header_line: int | None, gaps: Set[str], as_text: Set[str]) -> Grid:
    """The table in one sheet."""
    rows = [(line, cells) for line, cells in _load(data, sheet) if line >= (header_line or 0)]
    head = [Row(line, [text_of(cell) for cell in cells]) for line, cells in rows[:HEAD]]
    header = find_header(head, header_line)
    body = np.array([cells for line, cells in rows if line > header.line], object).reshape(-1, len(header.cells))
    columns = [_column(body[:, i], gaps, name in as_text) for i, name in enumerate(header.cells)]
    sample = {cell for line, cells in head if line > header.line for cell in cells}
    return Grid(header.cells, columns, sample, ".")


def _load(data: bytes, name: str | None) -> list[tuple[int, list[Any]]]:
    """The rows of the sheet that are not empty, each with its number."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(ZIP):
            check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()), MAX_TABLE_BYTES)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        has_merges = OPEN_DOCUMENT not in data[:100]  # calamine cannot tell those of an .ods file
        load = partial(book.get_sheet_by_name, load_merged_cells=has_merges)
        sheet = _largest(book, load) if name is None else load(check_choice("sheet", name, book.sheet_names))
        check_extent(sheet.height, sheet.width)
        rows = sheet.to_python()
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"It cannot be read as a workbook: {error}. Save just the table as .xlsx or CSV.") from None
    if has_merges:
        _fill_merged(rows, sheet)
    top, _ = sheet.start or (0, 0)
    return [(line, cells) for line, cells in enumerate(rows, top + 1) if any(str(cell).strip() for cell in cells)]


def _fill_merged(rows: list[list[Any]], sheet: Any) -> None:
    """Let a cell that is merged down a column count in each of its rows."""
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for above, row in pairwise(rows[first - top : last - top + 1]):
                row[column - left] = above[column - left]


def _largest(book: Any, load: Callable[[str], Any]) -> Any:
    """The visible sheet with the most cells."""
    from python_calamine import SheetVisibleEnum

    largest, tables = None, []
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
        sheet = load(name)
        largest = max(largest or sheet, sheet, key=lambda sheet: sheet.height * sheet.width)
        if min(sheet.height, sheet.width) > 1:
            tables.append(name)
    if largest is None:
        raise InputError(f"It has no visible sheet. Pass one of {listing(book.sheet_names)} as sheet=.")
    if others := [repr(name) for name in tables if name != largest.name]:
        warn(f"Sheet {largest.name!r} is read, as it is the largest. For {listing(others)}, pass sheet=.")
    return largest


def _column(cells: np.ndarray, gaps: Set[str], is_text: bool) -> RawColumn:
    """Numbers, if the column holds nothing else but gaps. Otherwise its text, as a CSV file would have it."""
    if not is_text and all(cell in gaps for cell in cells if type(cell) not in (float, int)):
        numbers = pd.to_numeric(pd.Series(cells), errors="coerce")
        return numbers.mask(numbers.isin(pd.to_numeric(pd.Series(list(gaps)), errors="coerce"))).to_numpy()
    return Texts.of(np.array([cell if isinstance(cell, str) else text_of(cell) for cell in cells], object))
