"""Numbers as people write them: 1,234.5 and 1.234,5 and (1 234,50 €)."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import compress

import numpy as np
import pandas as pd

NUMBER_SIGNS = "$€£¥₹%"
TO_ASCII = str.maketrans("−–", "--") | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # full-width forms
TO_SHAPE = str.maketrans("23456789", "11111111")  # leaves far fewer distinct texts to match
TO_PYTHON = {  # what turns a number with each decimal mark into one that Python reads
    ".": str.maketrans("(", "-", f", '’){NUMBER_SIGNS}"),
    ",": str.maketrans("(,", "-.", f". '’){NUMBER_SIGNS}"),
}
OTHER_MARK = {".": ",", ",": "."}
LONG_NUMBER = 1e15  # a float holds 15 digits
SLIP_SHARE = 0.02  # so few of the numbers may be slips of the finger


def _grammar(mark: str) -> re.Pattern[str]:
    whole = rf"\d++|[1-9]\d{{0,2}}(?:[{OTHER_MARK[mark]} '’]\d{{3}})+"
    fraction = r"\.\d*" if mark == "." else r",\d+"  # Fortran and NumPy write 36. for 36
    digits = rf"(?:(?:(?:{whole})(?:{fraction})?|[{mark}]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
    symbol = f"(?: ?[{NUMBER_SIGNS}] ?)?"
    amount = f"{symbol}{digits}{symbol}"
    signed = rf"[-+]?{amount}|{symbol}-{digits}{symbol}|{symbol}\({amount}\)|{amount}-"
    return re.compile(rf"(?!\(\d\)$|\d-$)(?:{signed})", re.IGNORECASE | re.ASCII)  # (1) and 2- are grades, not debts


NUMERALS = {mark: _grammar(mark) for mark in OTHER_MARK}


def to_numbers(texts: Iterable[str], mark: str) -> np.ndarray:
    """The number that each text is with this decimal mark, or NaN.

    >>> to_numbers(["1.234,5", "($12)", "1.5"], ",").tolist()
    [1234.5, -12.0, nan]
    """
    lines = _as_lines(texts)
    codes, shapes = pd.factorize(np.array(_shapes(lines), object))
    fits = np.array([NUMERALS[mark].fullmatch(shape) is not None for shape in shapes], bool)[codes]
    numbers = np.full(len(fits), np.nan)
    plain = compress(lines.translate(TO_PYTHON[mark]).split("\n"), fits.tolist())
    numbers[fits] = [-float(text[:-1]) if text[-1] == "-" else float(text) for text in plain]
    return numbers


def either_way(texts: np.ndarray, mark: str) -> np.ndarray:
    """The numbers with this decimal mark. One that only the other mark can explain is read with that."""
    numbers = to_numbers(texts, mark)
    unread = np.isnan(numbers)
    numbers[unread] = to_numbers(texts[unread], OTHER_MARK[mark])
    return numbers


def marks_of(text: str) -> list[str]:
    """The decimal marks with which the text is a number."""
    text = text.translate(TO_ASCII)
    return [mark for mark, grammar in NUMERALS.items() if grammar.fullmatch(text)]


def count_marks(texts: Iterable[str]) -> Counter[str]:
    """How many texts show each decimal mark. Those that are another number with each, such as 1,234, count as ".,".

    >>> count_marks(["1.5", "1,234.5", "1,234", "7"])
    Counter({'.': 2, '.,': 1})
    """
    counts = Counter[str]()
    for shape, count in Counter(_shapes(_as_lines(texts))).items():
        if ("." in shape or "," in shape) and (marks := marks_of(shape)):
            counts["".join(marks)] += count
    return counts


def shown_mark(counts: Counter[str], sep: str | None) -> str | None:
    """The decimal mark that numbers show beyond doubt. A slip or two show nothing."""
    mark = max(OTHER_MARK, key=counts.__getitem__)
    is_usual = mark == ("," if sep == ";" else ".")
    has_witnesses = counts[mark] >= (1 if is_usual else max(2, SLIP_SHARE * counts[".,"]))
    return mark if has_witnesses and counts[OTHER_MARK[mark]] <= SLIP_SHARE * counts[mark] else None


def _shapes(lines: str) -> list[str]:
    return lines.translate(TO_SHAPE).split("\n")[:-1]


def _as_lines(texts: Iterable[str]) -> str:
    """The texts as the lines of one, with ordinary digits and signs. One call can then change a million of them."""
    return "\n".join([*texts, ""]).translate(TO_ASCII)
