"""Where the names of the columns are: below any titles, and above any units."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from bnlab.data.questions import Question, remark
from bnlab.data.reading.cells import is_quantity
from bnlab.data.reading.conventions import Conventions
from bnlab.data.reading.grid import Grid
from bnlab.data.reading.spelling import DASHES, MISSING_AMONG_NUMBERS, MISSING_SPELLINGS
from bnlab.errors import Argument, InputError, listing

UNIT_OF_MEASURE = re.compile(
    r"[(\[].*[)\]]|.*[/%°µμ²³$€£?].*|(?:(?:in|a|per) )?(?:[kcmn]?[gmls]|[mµ]?mol|mmhg|bpm|k?(?:cal|pa|hz|wh?)|lbs?|ft|"
    r"h|y|yrs?|min|sec|(?:year|month|week|day|hour|minute|second|point|unit|count|dollar|euro|met(?:er|re))s?|"
    r"percent|eur|usd|gbp|(?:open-ended )?response|continuous|numeric|integer)|\{\"ImportId.*",
    re.IGNORECASE,
)
MAX_HEADER_ROWS = 4


class Header(NamedTuple):
    names: list[str]  # "" where a column has none
    texts: list[str]  # of its first row, as they would come again where files were joined
    last_line: int  # the cases are below it
    unit_lines: list[int]  # those of its lines that hold units or labels


class TypicalCases:
    """What some rows that are surely cases look like."""

    def __init__(self, rows: np.ndarray) -> None:
        self.values = [set(column) - MISSING_SPELLINGS for column in rows.T]
        self.are_quantities = np.array([_are_mostly_quantities(values) for values in self.values], bool)
        self.is_full = (rows != "").all(axis=0)
        self.forms = [set(map(_form, values - DASHES)) for values in self.values]

    def is_at_home(self, position: int, cell: str) -> bool:
        """Whether the cell is like the others of its column."""
        if self.are_quantities[position]:
            return is_quantity(cell)
        return _form(cell) in self.forms[position]

    def could_hold(self, row: np.ndarray) -> bool:
        return any(self.is_at_home(position, cell) for position, cell in enumerate(row))

    def words_among_quantities(self, row: np.ndarray) -> set[str]:
        """The row's cells that stand in columns of numbers or dates, and are neither of these nor missing."""
        cells = set(row[self.are_quantities]) - MISSING_SPELLINGS - MISSING_AMONG_NUMBERS
        return {cell for cell in cells if not is_quantity(cell)}


def _form(text: str) -> str:
    """The text but for its digits, so that P7 is like P12."""
    return re.sub(r"\d+", "0", text)


def _are_mostly_quantities(values: set[str]) -> bool:
    values = values - MISSING_AMONG_NUMBERS
    return sum(map(is_quantity, values)) > len(values) / 2


def find_header(head: Grid, conventions: Conventions) -> Header:
    """The header in the first rows of a file, which start at `header_line` if that is given."""
    header_line = conventions.header_line
    cells = head.as_texts()
    if not len(cells):
        if header_line:
            raise InputError("There is no row of names at ", Argument("header_line", header_line), ".")
        raise InputError("It is empty.")
    if header_line == 0:
        return Header([""] * head.usual_width(), [], 0, [])
    at = 0 if header_line else _row_of_names(cells, head)
    cells = cells[at:]
    lines = head.lines[at:].tolist()
    width = head.widths[at]

    names = list(cells[0])
    n_rows = 1
    if not header_line and _has_groups(cells):
        names = _names_in_groups(cells[0], cells[1])
        n_rows = 2
        advice = ("If it is a case, pass ", Argument("header_line", lines[0]), ".")
        remark(
            f"Line {lines[1]} is taken for a second row of names", *advice, argument="header_line", choices=lines[:1]
        )
    _check_distinct(names, lines[0])
    may_have_units = width > 1 and not header_line and conventions.skip_lines is None
    end = _end_of_units(cells, n_rows) if may_have_units else n_rows
    return Header(names[:width], list(cells[0, :width]), lines[end - 1], lines[n_rows:end])


def _row_of_names(cells: np.ndarray, head: Grid) -> int:
    """The first of the fullest rows, if it reads like names. Otherwise the first row that is more than half full."""
    width = head.usual_width()
    filled = cells != ""
    has_empty_corner = ~filled[:, 0] & filled[:, 1:width].all(axis=1)  # as pandas writes the names
    is_comment = [row[0].startswith("#") for row in cells] & (head.widths != width)
    counts = np.where(is_comment, 0, filled.sum(axis=1) + has_empty_corner)
    most = counts[counts <= width].max(initial=0)
    at = int((counts > most / 2).argmax())
    fullest = int((counts == most).argmax())
    if fullest != at and _are_names(cells[fullest:]):
        at = fullest
    if at > 0 and _has_groups(cells[at - 1 :]):
        at -= 1

    taken = f"Line {head.lines[at]} is taken to name the columns"
    if ((filled[:at].sum(axis=1) > 1) & (counts[:at] > 0)).any():
        advice = ("If that is wrong, pass ", Argument("header_line", ...), ".")
        remark(f"{taken}, and what is above it is skipped", *advice, argument="header_line")
    has_values = _count_values(cells[at:]) > filled[at].sum() / 2 or all(map(is_quantity, cells[at]))
    if has_values and not _has_groups(cells[at:]):
        advice = ("If it is one, pass ", Argument("header_line", 0), ".")
        remark(f"{taken}, but looks like a case", *advice, argument="header_line", choices=[0])
    return at


def _count_values(rows: np.ndarray) -> int:
    """How many of the first row's cells are a fraction or come again in their columns, as names do not."""
    is_same = rows[1:] == rows[0]
    comes_again = is_same[~is_same.all(axis=1) | (rows.shape[1] == 1)].any(axis=0)  # a whole header may come again
    are_fractions = [is_quantity(cell) and not cell.isdigit() for cell in rows[0]]
    return int(((comes_again | are_fractions) & (rows[0] != "")).sum())


def _are_names(rows: np.ndarray) -> bool:
    return len(rows) > 1 and not _count_values(rows) and not any(map(is_quantity, rows[0]))


def _has_groups(rows: np.ndarray) -> bool:
    """Whether the first row names groups of columns, and the second, which cannot stand alone, their members."""
    if len(rows) < 3 or np.count_nonzero(rows[0]) < 2 or any(map(is_quantity, rows[1])):
        return False
    groups = rows[0] != ""
    members = (rows[1] != "") & (rows[1] != rows[0])  # a name may be merged down over both rows
    if not (~groups & members & np.logical_or.accumulate(groups)).any():
        return False
    below = TypicalCases(rows[2:])
    members_repeat = len(set(rows[1][members])) < members.sum() and below.words_among_quantities(rows[1])
    return bool(members_repeat or (groups & ~members & below.is_full & below.are_quantities).any())


def _names_in_groups(groups: np.ndarray, members: np.ndarray) -> list[str]:
    """Names such as "pets cat" and "pets dog". A group's name stands above its first member only."""
    names = list(groups)
    group = ""
    is_later_member = [*((groups == "") & (members != "")), False]
    for position, member in enumerate(members):
        group = groups[position] or group
        if member and (is_later_member[position] or is_later_member[position + 1]):
            names[position] = f"{group} {member}".strip()
    return names


def _end_of_units(rows: np.ndarray, start: int) -> int:
    """The first row from `start` on that holds no units, questions or labels."""
    if len(rows) > 2 and rows[2, 0].startswith('{"ImportId"'):  # Qualtrics: names, questions, and these
        return 3
    end = start
    while end < min(len(rows) - 1, MAX_HEADER_ROWS) and _holds_units(rows, end):
        end += 1
    return end


def _holds_units(rows: np.ndarray, at: int) -> bool:
    row = rows[at]
    if any(map(is_quantity, row)):
        return False
    below = TypicalCases(rows[at + 1 :])
    if below.could_hold(row) or not below.are_quantities.any():
        return False
    words = below.words_among_quantities(row)
    if set(row) <= {"", *DASHES} or any(UNIT_OF_MEASURE.fullmatch(word) or word in rows[0] for word in words):
        return True
    return all(row[rows[0] != ""]) and len(words) == below.are_quantities.sum() > 2  # each column has its own label


def _check_distinct(names: list[str], line: int) -> None:
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            question = Question(f"Two columns are named {name!r} in line {line}. Rename one.", "header_line")
            advice = ("If the names are in another line, pass it as ", Argument("header_line", ...))
            raise question.error(*advice, ", or 0 if there are none.")


def name_columns(grid: Grid, names: list[str]) -> dict[str, int]:
    """The position of each column by its name. One without a name is named by its position, unless it is empty."""
    positions = {}
    skipped = 0
    if _has_row_names(grid, names):
        names = ["", *names]
        skipped = int(_counts_from_one(grid))
        if skipped and grid.sep not in (" ", "\t"):  # R's own separators
            fact = "Each row has one cell more than there are names, so the first is left out as its number"
            remark(fact, f"If that is wrong, add a name, or put quotation marks around cells that hold {grid.sep!r}.")
    _check_widths(grid, names)
    taken = set(filter(None, names))
    for position, name in list(enumerate(names))[skipped:]:
        if not name and not _is_empty(grid, position):
            name = f"column {position + 1}"
            while name in taken:
                name += "'"
            if taken:
                remark(f"Column {position + 1} has no name, so it is called {name!r}")
        if name:
            positions[name] = position
    return positions


def _is_empty(grid: Grid, position: int) -> bool:
    return MISSING_SPELLINGS.issuperset(grid.columns[position].as_texts(slice(None)))


def _has_row_names(grid: Grid, names: list[str]) -> bool:
    """Whether each row starts with a name of its own, above which there is no cell, as R writes a table."""
    if len(grid.lines) < 2 or not all(names) or (grid.widths != len(names) + 1).any() or _is_empty(grid, len(names)):
        return False
    return len(set(grid.columns[0].as_texts(slice(None)))) == len(grid.lines)


def _counts_from_one(grid: Grid) -> bool:
    return np.array_equal(grid.columns[0].as_numbers("."), np.arange(len(grid.lines)) + 1)


def _check_widths(grid: Grid, names: list[str]) -> None:
    """Refuse a row with more cells than there are columns, and warn of those with fewer."""
    is_too_long = np.zeros(len(grid.lines), bool)
    for column in grid.columns[len(names) :]:
        is_too_long |= column.as_texts(slice(None)) != ""
    for at in np.flatnonzero(is_too_long)[:1]:
        problem = f"There are {grid.widths[at]} cells in line {grid.lines[at]}, but the table has {len(names)} columns."
        raise Question(f"{problem} Put quotation marks around a cell that holds {grid.sep!r}.", "sep").error(
            *("If the separator or the line of names is wrong, pass ", Argument("sep", ...)),
            *(" or ", Argument("header_line", ...), "."),
        )
    needed = max((position for position, name in enumerate(names, 1) if name), default=len(names))
    if len(short := grid.lines[grid.widths < needed]):
        remark(f"There are fewer cells than columns in line {listing(short, 5)}, so the rest are taken as missing")
