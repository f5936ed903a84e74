"""Users' text on its way into a spreadsheet stays text."""

import os
import re
from typing import Any

import pandas as pd

from bnlab.errors import InputError
from bnlab.files import write_file

# Where the separator is a semicolon or a tab, a cell can also begin in the middle of one of ours.
FORMULA = re.compile(r'^(?=[\t\r])|(?:^|[;\t\r\n])(?=[\s"]*[-+=@])')


def inert(value: Any) -> Any:
    """A number as it is, and text with an apostrophe wherever a spreadsheet might see the start of a formula.

    >>> inert("=1+1"), inert(-2)
    ("'=1+1", -2)
    """
    return value if isinstance(value, int | float) else FORMULA.sub(r"\g<0>'", str(value))


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save a table as a CSV file that a spreadsheet opens safely.

    Text that a spreadsheet would run as a formula gets an apostrophe before it. The index is not saved.

    Parameters
    ----------
    table : DataFrame
        What to save.
    path : path
        Where to save it.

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
    safe = table.rename(columns=inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":  # not numbers, booleans or times
            safe.isetitem(position, table.iloc[:, position].astype(object).map(inert, na_action="ignore").array)
    # Without the byte-order mark, Excel does not read the file as UTF-8.
    write_file(path, "\ufeff" + safe.to_csv(index=False, lineterminator="\n"))
