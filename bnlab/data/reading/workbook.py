"""Workbooks of Excel and LibreOffice."""

import io
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bnlab.data.questions import Question, remark
from bnlab.data.reading.grid import Grid, check_extent
from bnlab.data.reading.spelling import tidy
from bnlab.errors import Argument, InputError, check_choice, listing
from bnlab.files import MAX_TABLE_BYTES, check_size

ZIP = b"PK\x03\x04"  # how an .xlsx or .ods file starts
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
OPEN_DOCUMENT = b"opendocument.spreadsheet"  # stands unzipped near the start of an .ods file


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, OLD_EXCEL))


def read_workbook(data: bytes, name: str | None) -> Grid:
    """The cells of one sheet."""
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
    cells = np.array([list(map(_as_cell, row)) for row in rows], object).reshape(len(rows), sheet.width)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges if has_merges else ():
        if column == last_column and 0 <= first - top < len(cells) and 0 <= column - left < sheet.width:
            cells[first - top : last - top + 1, column - left] = cells[first - top, column - left]  # merged downwards
    numbered = enumerate(cells.tolist(), top + 1)
    return Grid.of((line, row) for line, row in numbered if any(tidy(str(cell)) for cell in row))


def _as_cell(value: Any) -> str | float:
    """Text; but a stored fraction or a huge number stays a float, so that no guess can change it."""
    if not isinstance(value, float):
        return str(value)
    return str(int(value)) if value.is_integer() and abs(value) < 2**53 else value


def _largest(book: Any, load: Callable[[str], Any]) -> Any:
    """The visible sheet with the most cells."""
    from python_calamine import SheetVisibleEnum

    largest = None
    tables = []
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
        sheet = load(name)
        largest = max(largest or sheet, sheet, key=lambda sheet: sheet.height * sheet.width)
        if min(sheet.height, sheet.width) > 1:
            tables.append(name)
    if largest is None:
        raise Question("It has no visible sheet.", "sheet", tuple(book.sheet_names)).error()
    if others := [name for name in tables if name != largest.name]:
        fact = f"Sheet {largest.name!r} is read, as it is the largest"
        advice = (f"For {listing(map(repr, others))}, pass ", Argument("sheet", ...), ".")
        remark(fact, *advice, argument="sheet", choices=[largest.name, *others])
    return largest
