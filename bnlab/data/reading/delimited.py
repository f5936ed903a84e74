"""Text with a separator between its cells: CSV, TSV, and columns that spaces set apart."""

import csv
import re
import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from bnlab.data.reading.conventions import Conventions
from bnlab.data.reading.grid import HEAD_ROWS, Grid
from bnlab.data.reading.separator import find_separator
from bnlab.data.reading.spelling import tidy
from bnlab.errors import InputError

EXCELS_HINT = re.compile(r'"?sep=([\t !#-~])"?[\t;,]*(?=[\r\n])', re.IGNORECASE)  # a first line such as sep=;
END_MARK = "\0"  # a last line of our own, which ends up inside a cell if a quotation mark is left open


class Delimited(NamedTuple):
    """The text of a file, and its separator."""

    text: str
    sep: str

    def grid(self, first_line: int, n_rows: int | None = None) -> Grid:
        """The cells from a line on."""
        return Grid.of(islice(self._rows(first_line), n_rows), self.sep)

    def before(self, line: int) -> str:
        """The text above a line."""
        return "".join(islice(_lines(self.text, 1), line - 1))

    def _rows(self, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """The cells of each row that is not empty, and the line in which it starts."""
        lines: Iterator[str] = chain(_lines(self.text, first_line), [END_MARK])
        if self.sep == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.sep, skipinitialspace=True)
        line = first_line
        try:
            for row in reader:
                if row == [END_MARK]:
                    return
                if row and END_MARK in row[-1]:
                    raise InputError(f"A quotation mark in line {line} is never closed. Close it, or remove it.")
                if any(map(tidy, row)):
                    yield line, list(map(sys.intern, row))  # cells that repeat share their memory
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"Line {line} cannot be read: {error}. Is a quotation mark left open?") from None


def open_delimited(text: str, conventions: Conventions) -> Delimited:
    """The text, and the separator that the user gives, the file declares, or its lines show."""
    if "\0" in text:  # which is far sooner seen than counted
        text = text.replace("\0", "")
    text = text.removesuffix("\x1a")
    sep = conventions.sep
    if hint := EXCELS_HINT.match(text):
        sep = sep or hint[1]
        text = text[hint.end() :]
    if is_netica_cases(text):
        text = re.sub(
            r"(?<![^\r\n])//[^\r\n]*", "", text if sep else text.replace("\t", " ")
        )  # it mixes tabs and spaces
        text = re.sub(r"(?<![^\s,])\*(?![^\s,])", "?", text)  # a star is a missing value there
    head = islice(_lines(text, conventions.header_line or 1), HEAD_ROWS)
    return Delimited(text, sep or find_separator("\n".join(line.rstrip("\r\n") for line in head)))


def is_netica_cases(text: str) -> bool:
    return "~->[CASE" in text[:100]


def _lines(text: str, first_line: int) -> Iterator[str]:
    lines = (line[0] for line in re.finditer(r"[^\r\n]*+(?:\r\n?|\n)|.+", text))
    return islice(lines, min(first_line - 1, len(text)), None)
