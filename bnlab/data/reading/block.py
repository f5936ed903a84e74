"""Where the cases are in a grid: below the titles, names and units, and above the totals and notes.

A row is left out only on a clear sign that it is no case. A row that can be a case is kept.
"""

import re
from collections import Counter

import numpy as np

from bnlab.data.questions import Question, remark
from bnlab.data.reading.cells import is_quantity
from bnlab.data.reading.grid import HEAD, Grid
from bnlab.data.reading.numerals import to_numbers
from bnlab.data.reading.spelling import DASHES, MISSING_AMONG_NUMBERS, MISSING_SPELLINGS
from bnlab.errors import InputError, listing

UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°µμ²³$€£?].*|(?:(?:in|a|per) )?(?:[kcmn]?[gmls]|[mµ]?mol|mmhg|bpm|k?(?:cal|pa|hz|wh?)|lbs?|ft|"
    r"h|y|yrs?|min|sec|(?:year|month|week|day|hour|minute|second|point|unit|count|dollar|euro|met(?:er|re))s?|"
    r"percent|eur|usd|gbp|(?:open-ended )?response|continuous|numeric|integer)|\{\"ImportId.*",
    re.IGNORECASE,
)
NO_ANSWER = re.compile(r"unknown|refus|declin|absent|none|no |not |n/|don.t", re.IGNORECASE)
TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|mean|average):?", re.IGNORECASE)
NOTE = re.compile(r"^[*#`©†]|:( |$)")


class Body:
    """What some rows that are surely cases look like."""

    def __init__(self, rows: np.ndarray) -> None:
        self.values = [set(column) - MISSING_SPELLINGS for column in rows.T]
        self.is_full = (rows != "").all(axis=0)
        self.are_quantities = [_are_mostly_quantities(values - MISSING_AMONG_NUMBERS) for values in self.values]

    def could_hold(self, row: np.ndarray) -> bool:
        """Whether any cell of the row is at home in its column."""
        return any(
            is_quantity(cell) if self.are_quantities[i] else cell in self.values[i] and cell not in DASHES
            for i, cell in enumerate(row)
        )

    def words_among_quantities(self, row: np.ndarray) -> list[str]:
        """The row's cells that stand in columns of numbers or dates, and are no way to say that a value is missing."""
        cells = set(row[self.are_quantities]) - MISSING_SPELLINGS - MISSING_AMONG_NUMBERS
        return [cell for cell in cells if not is_quantity(cell) and not NO_ANSWER.match(cell)]


def find_block(grid: Grid, header_line: int | None) -> tuple[dict[int, str], np.ndarray]:
    """The name of each column by its position, and the cells of the cases."""
    grid = grid.rows(slice(np.searchsorted(grid.lines, header_line or 0), None))
    if not len(grid.cells):
        raise InputError(f"There is no row of names at header_line={header_line}." if header_line else "It is empty.")
    if header_line == 0:
        names, width = [""] * grid.cells.shape[1], grid.usual_width
    else:
        grid = grid.rows(slice(0 if header_line else _header_row(grid.rows(slice(HEAD))), None))
        names, n_rows = (list(grid.cells[0]), 1) if header_line else _names(grid.rows(slice(HEAD)))
        _check_distinct(names, grid.lines[0])
        width, grid = grid.widths[0], _without_repeats(grid.rows(slice(n_rows, None)), grid.cells[0])
    grid = _without_footer(grid) if width > 1 else grid
    if _has_row_names(grid, names[:width]):
        grid = grid._replace(cells=grid.cells[:, 1:], widths=grid.widths - 1)
    _check_widths(grid, names[:width])
    return _with_unnamed(names[:width], grid.cells), grid.cells


def _are_mostly_quantities(texts: set[str]) -> bool:
    return sum(map(is_quantity, texts)) > len(texts) / 2


def _header_row(head: Grid) -> int:
    """The first of the fullest rows, if it reads like names. Otherwise the first row that is more than half full."""
    cells, width = head.cells, head.usual_width
    filled = cells != ""
    counts = filled.sum(axis=1) + (~filled[:, 0] & filled[:, 1:width].all(axis=1))  # pandas leaves the corner empty
    counts[[row[0].startswith("#") for row in cells] & (head.widths != width)] = 0  # comments
    most = counts[counts <= width].max(initial=0)
    at, fullest = int((counts > most / 2).argmax()), int((counts == most).argmax())
    if fullest != at and _are_names(cells[fullest:]):
        at = fullest
    at -= at > 0 and _needs_groups(cells[at - 1 :])
    taken = f"Line {head.lines[at]} is taken to name the columns"
    if ((filled[:at].sum(axis=1) > 1) & (counts[:at] > 0)).any():
        remark(
            f"{taken}, and what is above it is skipped", "If that is wrong, pass header_line=.", argument="header_line"
        )
    if _count_values(cells[at:]) > filled[at].sum() / 2 and not _needs_groups(cells[at:]):
        remark(
            f"{taken}, but looks like a case", "If it is one, pass header_line=0.", argument="header_line", choices=[0]
        )
    return at


def _count_values(rows: np.ndarray) -> int:
    """How many of the first row's cells are a fraction or come again in their columns, as names do not."""
    is_same = rows[1:] == rows[0]
    comes_again = is_same[~is_same.all(axis=1) | (rows.shape[1] == 1)].any(axis=0)  # a whole header may come again
    are_fractions = [is_quantity(cell) and not cell.isdigit() for cell in rows[0]]
    return int(((comes_again | are_fractions) & (rows[0] != "")).sum())


def _are_names(rows: np.ndarray) -> bool:
    return len(rows) > 1 and not _count_values(rows) and not any(map(is_quantity, rows[0]))


def _needs_groups(rows: np.ndarray) -> bool:
    """Whether the first row names groups of columns, and the second, which cannot stand alone, their members."""
    if len(rows) < 3 or np.count_nonzero(rows[0]) < 2 or any(map(is_quantity, rows[1])):
        return False
    groups, members, below = rows[0] != "", rows[1] != "", Body(rows[2:])
    has_group = (~groups & members & np.logical_or.accumulate(groups)).any()
    repeats = len(set(rows[1][members])) < members.sum() and bool(below.words_among_quantities(rows[1]))
    return bool(has_group and (repeats or (groups & ~members & below.is_full & below.are_quantities).any()))


def _is_subheader(rows: np.ndarray, at: int) -> bool:
    """Whether a row below the names holds units, questions or labels."""
    row, below = rows[at], Body(rows[at + 1 :])
    if below.could_hold(row) or not any(below.are_quantities):
        return False
    words = below.words_among_quantities(row)
    if set(row) <= {"", *DASHES} or any(UNIT.fullmatch(word) or word in rows[0] for word in words):
        return True
    return all(row[rows[0] != ""]) and len(words) == sum(below.are_quantities) > 2  # a label for every column


def _names(head: Grid) -> tuple[list[str], int]:
    """The names of the columns, and how many rows the header takes."""
    names, n_rows = list(head.cells[0]), 1
    if _needs_groups(head.cells):
        group, n_rows = "", 2
        for i, (name, member) in enumerate(zip(*head.cells[:2], strict=True)):
            group = name or group
            if member and (not name or (i + 1 < len(names) and not names[i + 1] and head.cells[1, i + 1])):
                names[i] = f"{group} {member}".strip()
    while len(names) > 1 and n_rows < min(len(head.cells) - 1, 4) and _is_subheader(head.cells, n_rows):
        n_rows += 1
    if len(head.cells) > 2 and head.cells[2, 0].startswith('{"ImportId"'):  # Qualtrics: names, questions, and these
        n_rows = 3
    if n_rows > 1:
        fact = f"Line {listing(head.lines[1:n_rows])} is left out of the cases, as it seems to hold units or labels"
        line = int(head.lines[0])
        remark(fact, f"To keep it, pass header_line={line}.", argument="header_line", choices=[line])
    return names, n_rows


def _check_distinct(names: list[str], line: int) -> None:
    for name, count in Counter(filter(None, names)).most_common(1):
        if count > 1:
            raise Question(f"Two columns are named {name!r} in line {line}. Rename one.", "header_line").error(
                "If the names are in another line, pass it as header_line=, or 0 if there are none."
            )


def _without_repeats(grid: Grid, header: np.ndarray) -> Grid:
    """The rows without the header, which comes again where files were joined."""
    repeats = grid.cells[:, 0] == header[0]
    repeats[repeats] = (grid.cells[repeats] == header).all(axis=1)
    if not repeats.any() or len(header) < 2 or _count_values(np.vstack([header, grid.cells[:HEAD]])):
        return grid
    remark(f"Line {listing(grid.lines[repeats], 5)} is left out, as it repeats the names of the columns")
    return grid.rows(~repeats)


def _without_footer(grid: Grid) -> Grid:
    """The rows without the totals and notes at their end."""
    n_rows = end = start = len(grid.cells)
    width = grid.rows(slice(n_rows // 2 + 1)).usual_width
    while start > max(n_rows - HEAD, 1) and _may_be_footer(grid.cells[start - 1], grid.widths[start - 1] != width):
        start -= 1
    if start == n_rows:
        return grid
    above = Body(grid.cells[max(start - HEAD, 0) : start])
    for at in range(n_rows - 1, start - 1, -1):
        row = grid.cells[at]
        if TOTAL.fullmatch(label := _label(row)) and label not in above.values[list(row).index(label)]:
            if not _is_total(row, grid.cells[:start], above):
                remark(
                    f"Line {grid.lines[at]} is kept as a case", f"If {label!r} marks a total there, delete that line."
                )
                break
            end = at
        elif above.could_hold(row):
            break
        elif _is_note(grid, at, above, is_uneven=grid.widths[at] != width):
            end = at
    if labels := [repr(_label(row)[:40]) for row in grid.cells[end:]]:
        remark(f"From line {grid.lines[end]} on, the rows are left out as totals or notes", cells=listing(labels))
    return grid.rows(slice(end))


def _label(row: np.ndarray) -> str:
    return next(filter(None, row))


def _may_be_footer(row: np.ndarray, is_uneven: bool) -> bool:
    return bool(is_uneven or not any(row[1:]) or TOTAL.fullmatch(_label(row)) or NOTE.search(row[0]))


def _is_total(row: np.ndarray, cases: np.ndarray, above: Body) -> bool:
    """Whether a row that starts with a word such as "total" is one. The word may also be a state, as in a rating."""
    first, *others = np.flatnonzero(row != "").tolist()
    numbers = [i for i in others if above.are_quantities[i]]
    if any(row[i] in above.values[i] for i in set(others) - set(numbers)):
        return False
    if above.are_quantities[first] or (above.is_full & (row == "")).any():
        return True

    def adds_up(i: int, mark: str) -> bool:
        *values, last = to_numbers([*cases[:, i], row[i]], mark)
        total = np.nansum(values) / (max(np.isfinite(values).sum(), 1) if row[first][0] in "mMaA" else 1)
        return bool(np.isclose(last, total, rtol=0.01))  # totals are often rounded

    return 2 * sum(adds_up(i, ".") or adds_up(i, ",") for i in numbers) >= max(len(numbers), 1)


def _is_note(grid: Grid, at: int, above: Body, is_uneven: bool) -> bool:
    """Whether a row that has nothing in common with the cases is a note."""
    row, is_set_apart = grid.cells[at], grid.lines[at] > grid.lines[at - 1] + 1
    if (NOTE.search(row[0]) and not any(map(NOTE.search, above.values[0]))) or (is_uneven and is_set_apart):
        return True
    most_spaces = max((text.count(" ") for text in above.values[0]), default=0)
    is_sentence = row[0].count(" ") > max(most_spaces, 0 if is_uneven else 2)
    is_one_text = not any(row[1:]) or (is_uneven and grid.sep == " ")
    return is_sentence or (is_one_text and bool(above.words_among_quantities(row)))


def _has_row_names(grid: Grid, names: list[str]) -> bool:
    """Whether each row starts with a name of its own, above which there is no cell, as R writes a table."""
    if len(grid.cells) < 2 or not all(names) or (grid.widths != len(names) + 1).any():
        return False
    first = grid.cells[:, 0]
    if not any(grid.cells[:, len(names)]) or len(set(first)) < len(first):
        return False
    if list(first) != [str(number) for number in range(1, len(first) + 1)]:
        remark("Each row has one cell too many, so the first is left out as its name", cells=listing(first, 3))
    return True


def _check_widths(grid: Grid, names: list[str]) -> None:
    """Refuse a row with more cells than there are columns, and warn of those with fewer."""
    for at in np.flatnonzero((grid.cells[:, len(names) :] != "").any(axis=1))[:1]:
        problem = f"There are {grid.widths[at]} cells in line {grid.lines[at]}, but the table has {len(names)} columns."
        raise Question(f"{problem} Put quotation marks around a cell that holds {grid.sep!r}.", "sep").error(
            "If the separator or the line of names is wrong, pass sep= or header_line=."
        )
    needed = max((position for position, name in enumerate(names, 1) if name), default=len(names))
    if len(short := grid.lines[grid.widths < needed]):
        remark(f"There are fewer cells than columns in line {listing(short, 5)}, so the rest are taken as missing")


def _with_unnamed(names: list[str], cells: np.ndarray) -> dict[int, str]:
    """The names by position. A column without one is dropped if it is empty, and else named by its position."""
    result, taken = {}, set(filter(None, names))
    for position, name in enumerate(names):
        if not name and not MISSING_SPELLINGS.issuperset(cells[:, position]):
            name = f"column {position + 1}"
            while name in taken:
                name += "'"
            if taken:
                remark(f"Column {position + 1} has no name, so it is called {name!r}")
        if name:
            result[position] = name
    return result
