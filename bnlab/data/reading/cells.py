"""What a column's text stands for: truth values, numbers, dates or states. One rule holds from top to bottom."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.columns import FEW_NUMBERS
from bnlab.data.questions import Question, remark
from bnlab.data.reading.dates import DATE, read_dates
from bnlab.data.reading.numerals import SYMBOLS, decimal_mark, marks_of, to_numbers
from bnlab.data.reading.spelling import MISSING_AMONG_NUMBERS, missing_texts, usual_spellings
from bnlab.errors import MAX_STATES, listing

AMBIGUOUS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,])")  # 1,234 and 1.234
BOUND = re.compile(r"^(?:[<>]=?|[≤≥]) ?")  # as a laboratory writes a value beyond what it can measure
WITH_UNIT = re.compile(r"[-\d.,]*\d ?([^\W\d_][^\s\d]*)")
MISSING_CODES = (-9, -99, -999, -9999, -99999, 99, 999, 9999, 99999)
STRAY_SHARE = 0.05  # more cells than this of mixed text make a column of codes, such as tickets, and are no slips


class Conventions(NamedTuple):
    """How one file writes its values. The first four are the user's arguments."""

    gaps: frozenset[str]
    text: frozenset[str]
    decimal: str | None
    dayfirst: bool | None
    shown_mark: Callable[[], str | None] = lambda: None  # the decimal mark that the file's other numbers show
    usual_mark: str | None = "."  # the one that goes without saying in such a file


def is_quantity(text: str) -> bool:
    """Whether the text is a number or a date."""
    return bool(marks_of(text) or DATE.fullmatch(text))


def read_cells(name: str, cells: np.ndarray, conventions: Conventions) -> Any:
    """The column as an array of its proper type. Text stays text: a Categorical would be the user's own choice."""
    codes, texts = pd.factorize(cells)  # each distinct text is read once
    missing = {""} if name in conventions.text else missing_texts(texts) | conventions.gaps
    known = np.array([text not in missing for text in texts], bool)
    counts = np.bincount(codes, minlength=len(texts))
    if name in conventions.text:
        values = _text_array(texts[known])
    else:
        values = _values(name, texts[known], counts[known], conventions)
    positions = np.where(known, np.cumsum(known) - 1, -1)
    column = pd.api.extensions.take(values, positions[codes], allow_fill=True)
    return column.to_numpy(bool) if column.dtype == "boolean" and known.all() else whole_if_possible(column)


def whole_if_possible(column: Any) -> Any:
    """Whole numbers as integers, even with missing values among them."""
    if column.dtype.kind != "f" or np.isnan(column).all() or not _are_whole(column):
        return column
    return pd.array(column, "Int64") if np.isnan(column).any() else column.astype(np.int64)


def warn_of_missing_codes(table: pd.DataFrame) -> None:
    """Warn of a number such as -99 or 999 that lies far from the rest of its column."""
    found: dict[Any, int] = {}
    for name, column in table.select_dtypes("number", "timedelta").items():
        values = column.to_numpy(float, na_value=np.nan)
        is_code = np.isin(values, MISSING_CODES)
        if is_code.any() and len(rest := values[~is_code & np.isfinite(values)]) > 1:
            low, high = rest.min(), rest.max()
            for code in np.unique(values[is_code]):
                if code < 0 <= low or max(low - code, code - high) > 2 * (high - low) + 10:
                    found.setdefault(name, int(code))
    if found:
        codes = sorted(set(found.values()))
        fact = f"In column {listing(map(repr, found))}, a number that lies far from the others is kept"
        advice = f"If it stands for a missing value, pass gaps={codes}."
        remark(fact, advice, cells=listing(codes), argument="gaps", choices=codes)


def _values(name: str, texts: np.ndarray, counts: np.ndarray, conventions: Conventions) -> Any:
    """What each distinct text stands for."""
    if MISSING_AMONG_NUMBERS.issuperset(text.lower() for text in texts):
        return np.full(len(texts), np.nan)
    if all(text.lower() in ("true", "false") for text in texts):
        return pd.array([text.lower() == "true" for text in texts], "boolean")
    values = _numbers(name, texts, conventions)
    if values is None and 2 * sum(DATE.fullmatch(text) is not None for text in texts) >= _count_said(texts):
        values = read_dates(name, texts, conventions.dayfirst)
    if values is None:
        _warn_of_unit(name, texts)
    elif _can_stand(name, values, texts, counts):
        given = to_numbers(conventions.gaps, ".")  # so that -99 also stands for -99.0
        return np.where(np.isin(values, given), np.nan, values) if values.dtype.kind == "f" else values
    return _text_array(usual_spellings(name, texts, counts) if len(texts) <= MAX_STATES else texts)


def _count_said(texts: np.ndarray) -> int:
    return len(texts) - len(MISSING_AMONG_NUMBERS.intersection(texts))


def _numbers(name: str, texts: np.ndarray, conventions: Conventions) -> np.ndarray | None:
    """The texts as numbers, with NaN for the others; or None if they are mostly no numbers, or are codes."""
    together = "\n".join(texts)
    if sum(symbol in together for symbol in SYMBOLS) > 1:  # $ beside €
        return None
    numbers = _either_way(texts, ".")
    unread = np.isnan(numbers)
    too_long = sum(text.isdigit() for text in texts[np.abs(numbers) >= 1e15])  # a float holds 15 digits
    if 2 * (~unread).sum() < _count_said(texts) or any(map(str.isdigit, texts[unread])) or 2 * too_long > len(texts):
        return None
    bounds = [at for at in np.flatnonzero(unread) if BOUND.match(texts[at]) and marks_of(BOUND.sub("", texts[at]))]
    if bounds and _are_measured(numbers):
        remark(f"In column {name!r}, a value with < or > is read as the number alone", cells=listing(texts[bounds], 5))
        texts = texts.copy()
        texts[bounds] = [BOUND.sub("", text) for text in texts[bounds]]
        numbers[bounds] = _either_way(texts[bounds], ".")
    if AMBIGUOUS.search(together) and _mark(name, texts[~np.isnan(numbers)], conventions) == ",":
        return _either_way(texts, ",")
    return numbers


def _either_way(texts: np.ndarray, mark: str) -> np.ndarray:
    """The numbers with this decimal mark. One that only the other mark can explain is read with that."""
    numbers = to_numbers(texts, mark)
    unread = np.isnan(numbers)
    numbers[unread] = to_numbers(texts[unread], "," if mark == "." else ".")
    return numbers


def _mark(name: str, numerals: np.ndarray, conventions: Conventions) -> str | None:
    """The decimal mark for numerals such as 1,234. Their column decides, then the user, then the file."""
    if mark := decimal_mark(numerals) or conventions.decimal:
        return mark
    example = max(filter(AMBIGUOUS.search, numerals), key=lambda text: "," in text, default="")
    if not example or (mark := conventions.shown_mark() or (None if "," in example else conventions.usual_mark)):
        return mark
    problem = f"In column {name!r}, {example} may have a decimal mark or a thousands separator."
    raise Question(f"{problem} Which is the file's decimal mark?", "decimal", (".", ",")).error()


def _can_stand(name: str, values: np.ndarray, texts: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the column is one of numbers or dates, in spite of its other texts. A warning names those."""
    odd = [at for at in np.flatnonzero(pd.isna(values)) if texts[at].lower() not in MISSING_AMONG_NUMBERS]
    if not odd:
        return True
    kind = "dates" if values.dtype.kind == "M" else "numbers"
    cells = listing(map(repr, texts[odd]), 5)
    are_words = not any(character.isdigit() for text in texts[odd] for character in text)
    if pd.notna(values).sum() > FEW_NUMBERS and (are_words or counts[odd].sum() <= STRAY_SHARE * counts.sum()):
        fact = f"Column {name!r} is read as {kind}, and its other cells, {counts[odd].sum():,} in all, as missing"
        advice = f"Correct them, or to keep the column as text pass text=[{name!r}]."
        remark(fact, advice, cells=cells, argument="text", choices=[name])
        return True
    if kind == "dates" or _are_measured(values) or counts[odd].max() == 1:  # unlike the 3+ of 1, 2, 3+
        fact = f"Column {name!r} is read as text, because among its {kind} it holds something else"
        remark(
            fact, "Correct those cells, or list them in gaps=.", cells=cells, argument="gaps", choices=texts[odd][:5]
        )
    return False


def _warn_of_unit(name: str, texts: np.ndarray) -> None:
    """Warn if every number has one unit after it, in a column that measures something rather than names a few doses."""
    if len(texts) > FEW_NUMBERS or any("." in text or "," in text for text in texts):
        units = {match[1] if (match := WITH_UNIT.fullmatch(text)) else None for text in texts}
        if len(units) == 1 and (unit := units.pop()):
            remark(
                f"Column {name!r} is read as text, as its numbers have a unit", "Move it to the name.", cells=repr(unit)
            )


def _text_array(texts: Any) -> Any:
    """The texts in the type that this pandas gives to text."""
    return pd.Series(list(texts)).values


def _are_measured(numbers: np.ndarray) -> bool:
    """Whether these distinct numbers are measurements, and not a few classes."""
    return np.isfinite(numbers).sum() > FEW_NUMBERS or not _are_whole(numbers)


def _are_whole(numbers: np.ndarray) -> bool:
    return not ((np.floor(numbers) < numbers) | (np.abs(numbers) >= 2**53)).any()
