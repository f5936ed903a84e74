"""Users' text on its way into a spreadsheet stays text."""

import csv
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pandas as pd

from bnlab.data.reading import read_table
from bnlab.data.reading.spelling import FORMULA
from bnlab.errors import InputError, recording
from bnlab.files import write_file


def inert(value: Any) -> Any:
    """A number as it is, and text with an apostrophe wherever a spreadsheet might see the start of a formula.

    >>> inert("=1+1"), inert(-2)
    ("'=1+1", -2)
    """
    return value if isinstance(value, int | float) else FORMULA.sub(r"\g<0>'", str(value))


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save a table as a CSV file that a spreadsheet opens safely, and that `read_table` gives back.

    In a spreadsheet an apostrophe declares text. So one stands before any text that would run as a formula, and before
    all cells of a column whose text would be read as something else, such as "NA" or "1.10". The index is not saved.

    Parameters
    ----------
    table : DataFrame
        What to save.
    path : path
        Where to save it.

    Notes
    -----
    A CSV file holds values, but no types. A Categorical comes back as its values, a time with a zone in UTC, and a
    duration or a whole number of more than 15 digits as text. Names come back as text, without stray spaces.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_table(pd.DataFrame({"note": ["=1+1"], "dose": [-2]}), f"{folder}/notes.csv")
    ...     pathlib.Path(folder, "notes.csv").read_text("utf-8-sig").split()
    ['note,dose', "'=1+1,-2"]
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(table).__name__}.")
    write_file(path, _faithful_csv(table))


def _faithful_csv(table: pd.DataFrame) -> bytes:
    """The plainest file that reads back as the table."""
    text_columns = _text_columns(table)
    # Quotation marks show which separator is meant, and declared text that a row is neither a total nor a note.
    for quoting, declared in [
        (csv.QUOTE_MINIMAL, []),
        (csv.QUOTE_NONNUMERIC, []),
        (csv.QUOTE_NONNUMERIC, text_columns),
    ]:
        content = _as_csv(table, quoting, declared)
        again = _read_back(content)
        if again is not None and again.shape == table.shape:
            changed = [at for at in text_columns if not _is_same_text(table.iloc[:, at], again.iloc[:, at])]
            return _as_csv(table, quoting, declared + changed) if changed else content
    return _as_csv(table, csv.QUOTE_MINIMAL, [])  # no file would be read, as when two columns have one name


def _as_csv(table: pd.DataFrame, quoting: Any, declared: Collection[int]) -> bytes:
    """The file, with the columns at the `declared` positions declared as text."""
    safe = table.rename(columns=inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":  # not numbers, booleans or times
            write = _declared if position in declared else inert
            safe.isetitem(position, table.iloc[:, position].astype(object).map(write, na_action="ignore").array)
    has_empty_rows = table.isna().all(axis=1).any()  # an empty line would be no case
    # A cell is put in quotation marks for either character of the line end.
    text = safe.to_csv(index=False, lineterminator="\r\n", quoting=quoting, na_rep="NA" if has_empty_rows else "")
    return text.encode("utf-8-sig", "backslashreplace")  # without the byte-order mark, Excel does not take it for UTF-8


def _declared(value: Any) -> str:
    return "'" + inert(str(value))


def _text_columns(table: pd.DataFrame) -> list[int]:
    candidates = {at: table.iloc[:, at].tolist() for at, dtype in enumerate(table.dtypes) if dtype.kind == "O"}
    return [at for at, cells in candidates.items() if any(isinstance(cell, str) for cell in cells)]


def _read_back(content: bytes) -> pd.DataFrame | None:
    with suppress(InputError), recording():
        return read_table(content)
    return None


def _is_same_text(column: pd.Series, again: pd.Series) -> bool:
    is_same_missing = column.isna().tolist() == again.isna().tolist()
    return is_same_missing and list(map(str, column.dropna().tolist())) == again.dropna().tolist()
