"""Which character separates the cells of a text file."""

import re
from itertools import groupby
from typing import NamedTuple

from bnlab.data.questions import remark
from bnlab.data.reading.cells import is_quantity
from bnlab.errors import Argument

SEPARATORS = "\t;|,"  # on a tie the first wins: a comma is the likeliest to be part of a cell
RARE_SEPARATORS = " :~^!#&"  # one of these is offered if the table would have one column
QUOTED_CELL = re.compile(r'(?<![^\s,;|])(?:"[^"]*+")++')


class Stretch(NamedTuple):
    """The successive lines that a separator splits into equally many cells."""

    sep: str
    rows: range
    width: int
    has_numbers: bool  # below a first line that has none, as in a table


def find_separator(head: str) -> str:
    """The separator that makes a table of a file's first lines. For a single column, one that splits nothing."""
    lines = [line for line in QUOTED_CELL.sub('"', head).split("\n") if line.strip() and line.split() != ['"']]
    runs = {sep: run for sep in SEPARATORS + RARE_SEPARATORS if (run := _longest_run(lines, sep))}
    tables = [run for sep, run in runs.items() if sep in SEPARATORS + " " and _is_table(run, lines)]
    if tables:
        best = max(tables, key=lambda run: len(run.rows) * (10 if run.has_numbers else 1))  # prose can be long
        # Where two split the same rows, one is inside the cells. The other splits the names above them too.
        rivals = [run for run in tables if best.rows[-1] in run.rows or run.rows[-1] in best.rows]
        chosen = min(rivals, key=lambda run: (run.sep == " ", run.rows.start))
        if chosen.sep == " " and all(lines[at].strip().count(" ") == 1 for at in chosen.rows):  # "blood group"
            fact = "Each line has two words, which are read as two columns"
            remark(fact, "If they are one, pass ", Argument("sep", "\t"), ".", argument="sep", choices=[" ", "\t"])
        return chosen.sep
    for sep in SEPARATORS:
        if lines and sep in lines[0]:  # the rows are uneven, or there are none
            return sep
    if even := [sep for sep, run in runs.items() if len(run.rows) > max(1, len(lines) / 2)]:
        fact = f"The table is read as one column, though {even[0]!r} splits its lines evenly"
        remark(fact, "If that is its separator, pass ", Argument("sep", even[0]), ".", argument="sep", choices=even)
    return "\t"


def _longest_run(lines: list[str], sep: str) -> Stretch | None:
    """The run with the most cells. None starts where the separator is only inside values such as 1,5 or 9 May 2024."""
    runs = []
    start = 0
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
    n_rows = len(run.rows)
    n_others = len(lines) - len(run.rows)
    if run.has_numbers and n_rows > 2:
        return True
    if run.sep == " ":
        is_under_one_name = run.rows.start == 1 and len(lines[0].split()) == 1
        return n_rows >= max(n_others, 2) and not is_under_one_name
    return (n_rows > 1 and n_rows * run.width >= n_others) or (n_rows > 2 and run.sep != ",")
