"""What a column's text stands for: truth values, numbers, dates or states. One rule holds from top to bottom."""

import re
from collections import Counter
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.columns import FEW_NUMBERS
from bnlab.data.questions import Question, remark
from bnlab.data.reading.conventions import Conventions
from bnlab.data.reading.dates import DATE, read_dates
from bnlab.data.reading.grid import NumberCells, TextCells
from bnlab.data.reading.numerals import (
    LONG_NUMBER,
    NUMBER_SIGNS,
    count_marks,
    either_way,
    marks_of,
    shown_mark,
    to_numbers,
)
from bnlab.data.reading.spelling import (
    MISSING_AMONG_NUMBERS,
    MISSING_SPELLINGS,
    is_declared_text,
    missing_texts,
    usual_spellings,
    without_apostrophes,
)
from bnlab.errors import MAX_STATES, Argument, listing

WITH_UNIT = re.compile(r"[-\d.,]*\d ?([^\W\d_][^\s\d]*)")
LETTER_CODE = re.compile(r"\d*[A-Za-z]")  # as chromosome X, or subject 207a
STRAY_SHARE = 0.05  # more cells than this of varied text make a column of codes, such as tickets, and are no slips


class ColumnContext(NamedTuple):
    """What the reading of a column needs to know of its file."""

    conventions: Conventions
    lines: np.ndarray
    sep: str | None
    marks: Callable[[], Counter[str]]  # `count_marks` of the whole file


class DistinctCells(NamedTuple):
    """The distinct cells of a column that are not missing."""

    name: str
    texts: np.ndarray
    counts: np.ndarray
    stored: np.ndarray  # the number that the file stores, or NaN
    lines: Callable[[], np.ndarray]  # where each stands first


def is_quantity(text: str) -> bool:
    """Whether the text is a number or a date."""
    return bool(marks_of(text) or DATE.fullmatch(text))


def read_cells(name: str, cells: TextCells | NumberCells, context: ColumnContext) -> Any:
    """The column as an array of its proper type. Text stays text: a Categorical would be the user's own choice."""
    conventions = context.conventions
    if isinstance(cells, NumberCells):
        return whole_if_possible(without_gaps(cells.numbers, conventions))
    if name in conventions.replace:
        cells = _replaced(cells, conventions.replace[name])

    if is_declared_text(cells.written):
        texts = np.array(without_apostrophes([str(cell)[1:] for cell in cells.written]), object)
        known = ~_are_in(cells.written, MISSING_SPELLINGS) & ~_are_in(texts, conventions.gaps)
        values = text_array(texts[known])
    elif name in conventions.text:
        known = cells.texts != ""
        values = text_array(cells.texts[known])
    else:
        known = ~_are_in(cells.texts, missing_texts(cells.texts) | conventions.gaps)
        counts = np.bincount(cells.codes, minlength=len(known))

        def first_lines() -> np.ndarray:
            return context.lines[np.unique(cells.codes, return_index=True)[1]][known]

        values = _values(
            DistinctCells(name, cells.texts[known], counts[known], cells.stored()[known], first_lines), context
        )
    positions = np.where(known, np.cumsum(known) - 1, -1)
    column = pd.api.extensions.take(values, positions[cells.codes], allow_fill=True)
    return column.to_numpy(bool) if column.dtype == "boolean" and known.all() else whole_if_possible(column)


def whole_if_possible(column: Any) -> Any:
    """Whole numbers as integers, even with missing values among them."""
    if column.dtype.kind != "f" or not _are_whole(column) or np.isnan(column).all():
        return column
    is_missing = np.isnan(column)
    if is_missing.any():
        return pd.arrays.IntegerArray(np.where(is_missing, 0, column).astype(np.int64), is_missing)
    return column.astype(np.int64)


def without_gaps(numbers: np.ndarray, conventions: Conventions) -> np.ndarray:
    """NaN for the numbers that the user calls missing. So -99 also stands for -99.0."""
    if not conventions.gaps:
        return numbers
    return np.where(np.isin(numbers, to_numbers(conventions.gaps, ".")), np.nan, numbers)


def text_array(texts: Any) -> Any:
    """The texts in the type that this pandas gives to text."""
    return pd.Series(list(texts)).values if len(texts) else np.array([], float)


def _are_in(texts: np.ndarray, wanted: Any) -> np.ndarray:
    return np.fromiter(map(wanted.__contains__, texts), bool, len(texts))


def _replaced(cells: TextCells, replacements: dict[str, Any]) -> TextCells:
    written = cells.written.copy()
    keys = cells.texts.copy()
    numbers = either_way(cells.texts, ".")
    numbers[numbers != either_way(cells.texts, ",")] = np.nan
    for key in sorted(set(replacements) - set(keys)):  # 9 also names 9.0 and 9,0, but not a 9.000 that may be 9000
        keys[numbers == to_numbers([key], ".")] = key
    for at in np.flatnonzero(_are_in(keys, replacements)):
        value = replacements[keys[at]]
        if pd.isna(value) is True:
            written[at] = ""
        else:
            is_fraction = isinstance(value, Real) and float(value) % 1 > 0
            written[at] = float(value) if is_fraction else str(value)
    return TextCells.of(written[cells.codes])


def _values(cells: DistinctCells, context: ColumnContext) -> Any:
    """What each distinct text stands for."""
    texts = cells.texts
    if all(text.lower() in ("true", "false") for text in texts) and len(texts):
        return pd.array([text.lower() == "true" for text in texts], "boolean")
    is_said = ~_are_in(np.array([text.lower() for text in texts], object), MISSING_AMONG_NUMBERS)
    values = _numbers(cells, context, is_said.sum())
    if values is None and 2 * sum(DATE.fullmatch(text) is not None for text in texts) >= max(is_said.sum(), 1):
        values = read_dates(cells.name, texts, context.conventions.dayfirst)
    if values is None:
        _warn_of_unit(cells)
    elif (is_odd := pd.isna(values) & is_said).any():
        _ask_about(cells, is_odd, values)
    else:
        return without_gaps(values, context.conventions) if values.dtype.kind == "f" else values
    return text_array(usual_spellings(cells.name, texts, cells.counts) if len(texts) <= MAX_STATES else texts)


def _numbers(cells: DistinctCells, context: ColumnContext, n_said: int) -> np.ndarray | None:
    """The texts as numbers, with NaN for the others; or None if they are mostly no numbers, or are codes."""
    texts = cells.texts
    is_written = np.isnan(cells.stored)
    together = "".join(texts)
    signs = [sign for sign in NUMBER_SIGNS if sign in together]
    numbers = either_way(texts, ".")
    n_numbers = np.count_nonzero(~np.isnan(numbers))
    if 2 * n_numbers < max(n_said, 1) and n_numbers <= FEW_NUMBERS:
        return None
    if len(signs) > 1 or _are_codes(cells, numbers):  # the first is $ beside €
        return None
    if context.conventions.decimal:
        numbers = to_numbers(texts, context.conventions.decimal)
    elif _decimal_mark(cells.name, texts[is_written], context) == ",":
        numbers = either_way(texts, ",")
    numbers = np.where(is_written, numbers, cells.stored)
    return _on_one_scale(cells, numbers) if signs == ["%"] else numbers


def _are_codes(cells: DistinctCells, numbers: np.ndarray) -> bool:
    """Whether digits say more than their number, as in 00501 or in an identifier that is too long for a float."""
    numerals = cells.texts[~np.isnan(numbers)]
    long = [text for text in cells.texts[np.abs(numbers) >= LONG_NUMBER] if text.removeprefix("-").isdecimal()]
    if 2 * len(long) > len(numerals) or any(f"{float(text):.0f}" != text for text in long):
        return True
    if all(text.endswith("-") and text[:-1].isdigit() for text in numerals):  # bands of age, such as 15- and 25-
        return True
    padded = [text for text in numerals if len(text) > 1 and text[0] == "0" and text.isdigit()]
    if not padded or not all(map(str.isdigit, numerals)):
        return False
    if max(map(len, padded)) == 2:  # 07 is a number among ages or hours, and a code among 01 and 02
        return len(numerals) <= FEW_NUMBERS and set(map(len, numerals)) == {2}
    if len(padded) < STRAY_SHARE * len(numerals):
        fact = f"Column {cells.name!r} is read as codes, since a few of its numbers start with 0"
        advice = (
            "If they are numbers, say so as in ",
            Argument("replace", {cells.name: {padded[0]: padded[0].lstrip("0") or "0"}}),
        )
        remark(fact, *advice, ".", cells=listing(padded, 5), argument="replace")
    return True


def _decimal_mark(name: str, texts: np.ndarray, context: ColumnContext) -> str | None:
    """The decimal mark for numerals such as 1,234, if there are any. Their column decides, or else their file."""
    own = count_marks(texts)
    if own[","] and context.sep == "," and context.marks()[","] == own[","]:  # no other column has a decimal comma
        fact = f"In column {name!r}, the comma is read as a decimal mark"
        as_thousands = ("If it separates thousands, pass ", Argument("decimal", "."), ".")
        as_list = (" If it separates the items of a list, pass ", Argument("text", [name]), ".")
        example = next(text for text in texts if marks_of(text) == [","])
        remark(fact, *as_thousands, *as_list, cells=example, argument="text", choices=[name])
    if not own[".,"]:
        return None
    if mark := shown_mark(own, context.sep):
        return mark
    in_file = context.marks()
    if not own["."] and not own[","] and (mark := shown_mark(in_file, context.sep)):
        return mark
    example = next(text for text in texts if count_marks([text])[".,"])
    if context.sep == ";" or in_file[","] or any("," in text and marks_of(text) for text in texts):
        problem = f"In column {name!r}, {example} may have a decimal mark or a thousands separator."
        raise Question(f"{problem} Which is the file's decimal mark?", "decimal", (".", ",")).error()
    if context.sep != ",":  # which goes with the decimal point
        fact = f"In column {name!r}, the point is read as a decimal mark, though it may separate thousands"
        advice = ("If it does, pass ", Argument("decimal", ","), ".")
        remark(fact, *advice, cells=example, argument="decimal", choices=(".", ","))
    return "."


def _on_one_scale(cells: DistinctCells, numbers: np.ndarray) -> np.ndarray:
    """5% is 5 among percentages, and 0.05 among fractions. Beside other numbers its scale is open, so it is NaN."""
    is_percentage = np.array(["%" in text for text in cells.texts])
    is_bare = ~is_percentage & (np.abs(numbers) > 0)
    bare = np.abs(numbers[is_bare])
    if not len(bare):
        return numbers
    if bare.max() <= 1 and bare.min() < 1:
        cells_shown = listing(cells.texts[is_percentage], 5)
        remark(f"Column {cells.name!r} has fractions, so its percentages are divided by 100", cells=cells_shown)
        hundredths = [float(f"{number / 100:.15g}") for number in numbers]  # 0.07, and not 0.07000000000000001
        return np.where(is_percentage, hundredths, numbers)
    rarer = min(is_percentage, is_bare, key=lambda kind: cells.counts[kind].sum())
    return np.where(rarer, np.nan, numbers)


def _ask_about(cells: DistinctCells, is_odd: np.ndarray, values: np.ndarray) -> None:
    """Ask what the cells mean that stand among numbers or dates, and are none.

    Among a few numbers, or where such cells are many or are codes, the column can stay text. Measurements cannot: as
    text they would be so many states, without an order.
    """
    name = cells.name
    odd = cells.texts[is_odd].tolist()
    kind = "dates" if values.dtype.kind == "M" else "numbers"
    are_few = np.count_nonzero(pd.notna(values)) <= FEW_NUMBERS
    are_whole = kind == "numbers" and _are_whole(values)
    are_classes = are_whole and not any(map(marks_of, odd)) and cells.counts[is_odd].max() > 1  # a slip comes once
    if are_few and are_classes:  # such as 1, 2, 3+
        return
    shown = listing((f"{text[:40]!r} in line {line}" for text, line in zip(odd, cells.lines()[is_odd], strict=True)), 5)
    advice = (
        *("Give such a cell its value with ", Argument("replace", ...)),
        *(", or take it as missing with ", Argument("gaps", odd[:FEW_NUMBERS])),
    )
    are_slips = len(odd) <= FEW_NUMBERS or cells.counts[is_odd].sum() <= STRAY_SHARE * cells.counts.sum()
    are_codes = are_classes and any(map(LETTER_CODE.fullmatch, odd))
    if are_slips and not are_few and not are_codes:
        question = Question(f"Column {name!r} holds {kind}, but also {shown}.", "gaps", tuple(odd))
        raise question.error(*advice, ", or keep the column as text with ", Argument("text", [name]), ".")
    fact = f"Column {name!r} is read as text, because among its {kind} it holds something else"
    remark(fact, *advice, ".", cells=shown, argument="gaps", choices=odd[:FEW_NUMBERS])


def _warn_of_unit(cells: DistinctCells) -> None:
    """Warn if every number has one unit after it, in a column that measures something rather than names a few doses."""
    texts = cells.texts
    if not len(texts) or not all(map(WITH_UNIT.fullmatch, texts)):
        return
    units = {WITH_UNIT.sub(r"\1", text) for text in texts}
    if len(units) == 1 and (len(texts) > FEW_NUMBERS or any("." in text or "," in text for text in texts)):
        fact = f"Column {cells.name!r} is read as text, as its numbers have a unit"
        remark(fact, "Move it to the name.", cells=repr(units.pop()))


def _are_whole(numbers: np.ndarray) -> bool:
    # The head settles most columns of measurements without a pass over all rows.
    return not any(((np.floor(part) < part) | (np.abs(part) >= 2**53)).any() for part in (numbers[:100], numbers))
