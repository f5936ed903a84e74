"""Text with a separator between its cells: CSV, TSV, and columns that spaces set apart."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from bnlab.data.questions import remark
from bnlab.data.reading.cells import is_quantity
from bnlab.data.reading.grid import HEAD, Grid, check_extent
from bnlab.data.reading.spelling import tidy
from bnlab.errors import InputError

SEPARATORS = "\t;|,"  # on a tie the first wins: a comma is the likeliest to be part of a cell
RARE_SEPARATORS = " :~^!#&"  # one of these is offered if the table would have one column
QUOTED = re.compile(r'(?<![^\s,;|])(?:"[^"]*+")++')
END = "\0"  # a last line of our own, which ends up inside a cell if a quotation mark is left open
MAX_SHARED = 2**14  # distinct cells. A larger dict would be slow, and full of numbers that never repeat.


class Stretch(NamedTuple):
    """The successive lines that a separator splits into equally many cells."""

    sep: str
    rows: range
    width: int
    has_numbers: bool  # below a first line that has none, as in a table


def read_delimited(text: str, sep: str | None, header_line: int | None) -> Grid:
    """The cells in the text of a file."""
    text = text.replace("\0", "").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if hint := re.match(r'"?sep=([\t !#-~])"?[\t;,]*\n', text, re.IGNORECASE):  # as Excel writes it
        sep, text = sep or hint[1], text[hint.end() - 1 :]
    if "~->[CASE" in text[:100]:  # a case file of Netica's
        text = re.sub(r"(?m)^//.*", "", text if sep else text.replace("\t", " "))  # it mixes tabs and spaces
        if "NumCases" in text:
            remark("Column 'NumCases' is read as a variable", "To count each row so often, rename it 'sample_weight'.")
    skip = max((header_line or 0) - 1, 0)
    sep = sep or _separator("".join(islice(_lines(text, skip), HEAD)))

    cells, lines, widths, widest = list[str](), [], [], 0
    shared = dict[str, str]()  # cells that repeat share one string, which saves most of the memory
    for line, row in _rows(text, sep, skip):
        if any(row := _tidy_row(row)):
            cells += map(shared.setdefault, row, row)
            if len(shared) > MAX_SHARED:
                shared.clear()
            lines.append(line)
            widths.append(len(row))
            widest = max(widest, len(row))
            check_extent(len(lines), widest)
    grid = Grid(np.full((len(lines), widest), "", object), np.array(lines, int), np.array(widths, int), sep)
    grid.cells[np.arange(widest) < grid.widths[:, None]] = np.array(cells, object)
    return grid


def _tidy_row(row: list[str]) -> list[str]:
    """Each cell tidied. One call for the whole row is several times as quick as one for each cell."""
    return tidy("\0".join(row)).replace(" \0", "\0").replace("\0 ", "\0").split("\0")


def _lines(text: str, skip: int) -> Iterator[str]:
    return (line[0] for line in islice(re.finditer(r".+\n?|\n", text), min(skip, len(text)), None))


def _rows(text: str, sep: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, and the line in which it starts."""
    lines = _lines(f"{text}\n{END}", skip)
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    line = skip + 1
    try:
        for row in reader:
            if row == [END]:
                return
            if row and END in row[-1]:
                raise InputError(f"A quotation mark in line {line} is never closed. Close it, or remove it.")
            yield line, row
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read: {error}. Is a quotation mark left open?") from None


def _separator(head: str) -> str:
    """The separator that makes a table of a file's first lines. For a single column, one that splits nothing."""
    lines = [line for line in QUOTED.sub('"', head).split("\n") if line.strip() and line.split() != ['"']]
    runs = {sep: run for sep in SEPARATORS + RARE_SEPARATORS if (run := _longest_run(lines, sep))}
    tables = [run for sep, run in runs.items() if sep in SEPARATORS + " " and _is_table(run, lines)]
    if tables:
        best = max(tables, key=lambda run: len(run.rows) * (10 if run.has_numbers else 1))  # prose can be long
        # Where two split the same rows, one is inside the cells. The other splits the names above them too.
        rivals = [run for run in tables if best.rows[-1] in run.rows or run.rows[-1] in best.rows]
        chosen = min(rivals, key=lambda run: (run.sep == " ", run.rows.start))
        if chosen.sep == " " and all(lines[at].strip().count(" ") == 1 for at in chosen.rows):  # "blood group"
            fact = "Each line has two words, which are read as two columns"
            remark(fact, "If they are one, pass sep='\\t'.", argument="sep", choices=[" ", "\t"])
        return chosen.sep
    for sep in SEPARATORS:
        if lines and sep in lines[0]:  # the rows are uneven, or there are none
            return sep
    if even := [sep for sep, run in runs.items() if len(run.rows) > max(1, len(lines) / 2)]:
        fact = f"The table is read as one column, though {even[0]!r} splits its lines evenly"
        remark(fact, f"If that is its separator, pass sep={even[0]!r}.", argument="sep", choices=even)
    return "\t"


def _longest_run(lines: list[str], sep: str) -> Stretch | None:
    """The run with the most cells. None starts where the separator is only inside values such as 1,5 or 9 May 2024."""
    runs, start = [], 0
    for width, group in groupby((line.split(None if sep == " " else sep) for line in lines), len):
        rows = list(group)
        parts = re.split(r"[\s;|]", lines[start]) if sep == "," else [lines[start].strip()]
        if width > 1 and not (start and all(is_quantity(part) for part in parts if sep in part)):
            first, middle = (any(is_quantity(cell.strip()) for cell in row) for row in (rows[0], rows[len(rows) // 2]))
            runs.append(Stretch(sep, range(start, start + len(rows)), width, middle and not first))
        start += len(rows)
    return max(runs, key=lambda run: len(run.rows) * (1 if sep == " " else run.width), default=None)


def _is_table(run: Stretch, lines: list[str]) -> bool:
    """Whether the run is more than chance. Prose has commas and spaces too, so these must show more."""
    n_rows, n_others = len(run.rows), len(lines) - len(run.rows)
    if run.has_numbers and n_rows > 2:
        return True
    if run.sep == " ":
        is_under_one_name = run.rows.start == 1 and len(lines[0].split()) == 1
        return n_rows >= max(n_others, 2) and not is_under_one_name
    return (n_rows > 1 and n_rows * run.width >= n_others) or (n_rows > 2 and run.sep != ",")
