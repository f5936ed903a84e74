"""Numbers as people write them: 1,234.5 and 1.234,5 and (1 234,50 €)."""

import re
from collections.abc import Iterable
from itertools import compress

import numpy as np
import pandas as pd

SYMBOLS = "$€£¥₹%"
TO_ASCII = str.maketrans("−–", "--") | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # full-width forms
ONES = str.maketrans("23456789", "11111111")  # leaves the shape of a number, and far fewer distinct texts to match
PLAIN = {  # what turns a number with each decimal mark into one that Python reads
    ".": str.maketrans("(", "-", f", '’){SYMBOLS}"),
    ",": str.maketrans("(,", "-.", f". '’){SYMBOLS}"),
}


def _grammar(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"  # a leading zero makes a code, not a number
    digits = rf"(?:(?:(?:{whole})(?:[{mark}]\d+)?|[{mark}]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
    symbol = f"(?: ?[{SYMBOLS}] ?)?"
    amount = f"{symbol}{digits}{symbol}"
    signed = rf"[-+]?{amount}|{symbol}-{digits}{symbol}|{symbol}\({amount}\)|{amount}-"
    return re.compile(rf"(?!\(\d\)$|\d-$)(?:{signed})", re.IGNORECASE | re.ASCII)  # (1) and 2- are grades, not debts


GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def to_numbers(texts: Iterable[str], mark: str) -> np.ndarray:
    """The number that each text is with this decimal mark, or NaN.

    >>> to_numbers(["1.234,5", "($12)", "007"], ",").tolist()
    [1234.5, -12.0, nan]
    """
    lines = _as_lines(texts)
    codes, shapes = pd.factorize(np.array(lines.translate(ONES).split("\n")[:-1], object))
    fits = np.array([GRAMMARS[mark].fullmatch(shape) is not None for shape in shapes], bool)[codes]
    numbers = np.full(len(fits), np.nan)
    plain = compress(lines.translate(PLAIN[mark]).split("\n"), fits.tolist())
    numbers[fits] = [-float(text[:-1]) if text[-1] == "-" else float(text) for text in plain]
    return numbers


def marks_of(text: str) -> list[str]:
    """The decimal marks with which the text is a number."""
    text = _as_lines([text])[:-1]
    return [mark for mark, grammar in GRAMMARS.items() if grammar.fullmatch(text)]


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of these texts, if some are numbers with only one of the two, and all those agree."""
    shapes = set(_as_lines(texts).translate(ONES).split("\n"))
    shown = {marks[0] for shape in shapes if len(marks := marks_of(shape)) == 1}
    return shown.pop() if len(shown) == 1 else None


def _as_lines(texts: Iterable[str]) -> str:
    """The texts as the lines of one, with ordinary digits and signs. One call can then change a million of them."""
    return "\n".join([*texts, ""]).translate(TO_ASCII)
