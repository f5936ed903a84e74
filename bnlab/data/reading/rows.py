"""Which rows below the header are no cases: the names again, notes and totals.

A row is left out only if it cannot be a case. One that merely looks like a note or a total is kept, with a question.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bnlab.data.questions import remark
from bnlab.data.reading.cells import is_quantity
from bnlab.data.reading.grid import HEAD_ROWS, Grid
from bnlab.data.reading.header import Header, TypicalCases
from bnlab.errors import Argument, listing

_SUM = "(?:grand |sub-?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt|insgesamt|(?:gesamt)?ergebnis|totale|totaal"
TOTAL_WORD = re.compile(rf"\b(?:{_SUM}|(?P<mean>mean|average|mittelwert|moyenne))\b:?", re.IGNORECASE)
FOOTNOTE = re.compile(r"[`©†]|\*+ ?\w|#+ |(?:sources?|notes?|quelle|fuente|fonte) ?:", re.IGNORECASE)
TOTAL_TOLERANCE = 0.01  # the share by which a total may miss the sum of its rounded parts
FOOT_ROWS = 6  # so many rows of totals, means and the like may end a table
LABEL_WORDS = 8  # a longer text is a sentence, and names no total


def without_other_rows(grid: Grid, header: Header, mark: str) -> Grid:
    """The cases. Warnings name the lines that are left out, and those in doubt. `mark` is the decimal mark."""
    if len(header.names) < 2:  # any text may be a case then
        return grid
    repeats = _repeated_names(grid, header.texts)
    cases = grid.without(repeats)
    notes, lone_texts = _notes(cases, len(header.names))
    cases = cases.without(notes)
    totals, unproven = _totals(cases, mark)
    doubts = sorted({*lone_texts, *unproven} - set(totals))

    left_out = sorted([*header.unit_lines, *repeats, *notes, *totals])
    advice = ("To choose the lines that are no cases, pass ", Argument("skip_lines", ...), ".")
    for lines, reason in [
        (header.unit_lines, "it seems to hold units or labels"),
        (repeats, "it repeats the names of the columns"),
        (sorted(totals + notes), "it holds totals or notes"),
    ]:
        if lines:
            fact = f"Line {listing(lines, 5)} is left out, as {reason}"
            remark(fact, *advice, cells=_labels(grid, lines), argument="skip_lines", choices=left_out)
    if doubts:
        lines = sorted(left_out + doubts)
        fact = f"Line {listing(doubts, 5)} is kept as a case, but may hold totals or notes"
        advice = ("If so, pass ", Argument("skip_lines", lines), ".")
        remark(fact, *advice, cells=_labels(grid, doubts), argument="skip_lines", choices=lines)
    return cases.without(totals)


def _labels(grid: Grid, lines: list[int]) -> str:
    rows = grid.as_texts(np.isin(grid.lines, lines[:5]))
    return listing(repr(next(filter(None, row), "")[:40]) for row in rows)


def _repeated_names(grid: Grid, names: list[str]) -> list[int]:
    """The lines in which the header comes again, as it does where files were joined."""
    columns = grid.text_columns()
    if not names or not set(columns) >= set(range(len(names))) or names[0] not in columns[0].texts:
        return []
    is_name = np.array([(columns[at].texts == name)[columns[at].codes] for at, name in enumerate(names)])
    is_header = is_name.all(axis=0)
    are_states = is_name[:, ~is_header].any(axis=1).all()  # then a case may equal the header by chance
    return [] if are_states else grid.lines[is_header].tolist()


def _notes(grid: Grid, width: int) -> tuple[list[int], list[int]]:
    """The lines of the notes at the end, and of the texts there that may be notes or cases."""
    n_rows = len(grid.lines)
    usual_width = int(np.bincount(grid.widths[: n_rows // 2 + 1], minlength=1).argmax())
    start = n_rows
    while start > max(n_rows - HEAD_ROWS, 1) and _has_shape_of_note(grid, start - 1, usual_width):
        start -= 1
    if start == n_rows:
        return [], []
    above = TypicalCases(grid.as_texts(slice(max(start - HEAD_ROWS, 0), start)))
    notes: list[int] = []
    doubts: list[int] = []
    for at, row in enumerate(grid.as_texts(slice(start, None)), start):
        line = int(grid.lines[at])
        n_cells = grid.widths[at]
        is_lone = not any(row[1:])
        is_marked = FOOTNOTE.match(row[0]) and not any(map(FOOTNOTE.match, above.values[0]))
        is_split_by_spaces = grid.sep == " " and n_cells != usual_width  # so a word may stand anywhere by chance
        if above.could_hold(row[:1] if is_split_by_spaces and is_marked else row):
            notes.clear()  # this is a case, and so nothing above it is at the end
            doubts.clear()
        elif is_lone or n_cells != usual_width:
            is_set_apart = line > grid.last_line(at - 1) + 1 or notes
            is_misfit = n_cells < usual_width - 1 or (is_lone and above.words_among_quantities(row))
            if is_marked or is_set_apart or is_misfit:
                notes.append(line)
            elif is_lone and width > 2 and above.is_full[1:width].any():
                doubts.append(line)
        elif is_marked and above.words_among_quantities(row):
            notes.append(line)
    return notes, doubts


def _has_shape_of_note(grid: Grid, at: int, usual_width: int) -> bool:
    [row] = grid.as_texts([at])
    return bool(grid.widths[at] != usual_width or not any(row[1:]) or FOOTNOTE.match(row[0]))


def _totals(grid: Grid, mark: str) -> tuple[list[int], list[int]]:
    """The lines of the totals and subtotals, and of the rows that only look like them.

    A word such as "total" may also be a state. So its rows are totals only if none of them is an ordinary case.
    """
    labels = _total_labels(grid)
    unlabelled = np.delete(np.arange(len(grid.lines)), list(labels))[:HEAD_ROWS]
    if not labels or len(unlabelled) < 2:
        return [], []
    typical = TypicalCases(grid.as_texts(unlabelled))
    numbers = (grid.columns[position].as_numbers(mark) for position in np.flatnonzero(typical.are_quantities))
    verdicts = {}
    states = set()
    for (at, label), n_sums in zip(labels.items(), _count_sums(numbers, labels), strict=True):
        if label not in states:
            verdicts[at] = _is_total(grid, at, label, typical, n_sums)
            if verdicts[at] is False:
                states.add(label)
    totals = [at for at in verdicts if labels[at] not in states and verdicts[at]]
    doubts = [at for at in verdicts if labels[at] not in states and not verdicts[at]]
    if totals and len(grid.lines) - totals[-1] <= FOOT_ROWS:  # such as a median below a mean
        doubts += range(totals[-1] + 1, len(grid.lines))
    return grid.lines[totals].tolist(), grid.lines[doubts].tolist()


class Label(NamedTuple):
    """A text that may name a total, and the position of its column."""

    position: int
    text: str

    def is_mean(self) -> bool:
        return any(word["mean"] for word in TOTAL_WORD.finditer(self.text))


def _total_labels(grid: Grid) -> dict[int, Label]:
    """By row, the first text with a word such as "total"; and the last row's first cell, if it is unlike the others."""
    labels: dict[int, Label] = {}
    if len(grid.lines) > FOOT_ROWS:  # below fewer rows, a number may be their sum by chance
        above = TypicalCases(grid.columns[0].as_texts(slice(min(HEAD_ROWS, len(grid.lines) - 1)))[:, None])
        [first_cell] = grid.columns[0].as_texts([-1])
        if not above.is_at_home(0, first_cell):
            labels[len(grid.lines) - 1] = Label(0, first_cell)
    for position, column in reversed(grid.text_columns().items()):
        found = [code for code, text in enumerate(column.texts) if TOTAL_WORD.search(text)]
        found = [code for code in found if len(column.texts[code].split()) <= LABEL_WORDS]
        for at in np.flatnonzero(np.isin(column.codes, found)).tolist():
            labels[at] = Label(position, column.texts[column.codes[at]])
    return dict(sorted(labels.items()))


def _count_sums(columns: Iterable[np.ndarray], labels: dict[int, Label]) -> np.ndarray:
    """How many numbers of each labelled row are sums, or means, of the rows above it; or 0 if fewer than half are."""
    rows = np.array(list(labels))
    are_means = np.array([label.is_mean() for label in labels.values()])
    n_numbers = np.zeros(len(rows), int)
    n_matches = np.zeros((3, len(rows)), int)
    for numbers in columns:
        is_known = np.isfinite(numbers)
        numbers = np.where(is_known, numbers, 0)
        sums = _sums_above(numbers, rows)
        counts = _sums_above(is_known.astype(int), rows)
        expected = np.where(are_means, sums / counts.clip(1), sums)
        tolerance = np.minimum(TOTAL_TOLERANCE * np.abs(numbers[rows]), counts)  # a part is rounded by less than 1
        n_matches += np.abs(numbers[rows] - expected) < tolerance
        n_numbers += numbers[rows] != 0  # a 0 shows nothing
    most = n_matches.max(axis=0)
    return np.where(2 * most >= n_numbers, most, 0)


def _sums_above(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Three sums above each of these rows: of all numbers, of all but these rows', and of those since the last one."""
    own = numbers[rows]
    of_all = np.cumsum(numbers)[rows] - own
    of_others = of_all - (np.cumsum(own) - own)
    return np.array([of_all, of_others, np.diff(of_others, prepend=0)])


def _is_total(grid: Grid, at: int, label: Label, typical: TypicalCases, n_sums: int) -> bool | None:
    """True if a row has a word such as "total" and two signs of one, False if it has no sign, and else None."""
    if not TOTAL_WORD.search(label.text):
        return None if n_sums else False
    [row] = grid.as_texts([at])
    others = [(position, cell) for position, cell in enumerate(row) if position != label.position]
    among_words = [(position, cell) for position, cell in others if cell and not typical.are_quantities[position]]
    is_foreign = not any(typical.is_at_home(*placed) for placed in among_words)
    counts_words = is_foreign and any(is_quantity(cell) for _, cell in among_words)  # such as 12 under yes and no
    has_gap = any(typical.is_full[position] and not cell for position, cell in others)
    is_misfit = has_gap or typical.are_quantities[label.position]
    ends_table = at == len(grid.lines) - 1 and TOTAL_WORD.fullmatch(label.text)

    adds_up = n_sums > 1 if label.is_mean() else n_sums > 0  # one number often equals the mean by chance
    if counts_words or (adds_up and (is_misfit or is_foreign)) or (ends_table and is_misfit and is_foreign):
        return True
    return None if n_sums or is_misfit else False
