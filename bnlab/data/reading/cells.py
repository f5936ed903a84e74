"""What a column's text stands for: truth values, numbers, dates or states. Each distinct text is read once."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.columns import FEW_NUMBERS
from bnlab.data.reading.dates import DATE, read_dates
from bnlab.data.reading.grid import RawColumn, Texts
from bnlab.data.reading.numerals import SYMBOLS, is_number, read_numbers
from bnlab.data.reading.spelling import GAPS_AMONG_NUMBERS, all_tidy, usual_spellings
from bnlab.errors import MAX_STATES, listing, warn

WITH_UNIT = re.compile(r"[-\d.,]*\d ?([^\W\d_][^\s\d]*)")
PROBE = 200  # distinct texts that show whether a column is worth reading as numbers or dates


class Conventions(NamedTuple):
    """How one file writes its values."""

    gaps: frozenset[str]
    decimal: str | None  # as the user or the file's other numbers have it
    usual_mark: str | None
    dayfirst: bool | None


def read_cells(cells: RawColumn, name: str, conventions: Conventions, as_text: bool) -> Any:
    """The column as an array of its proper type. Text stays text: a Categorical would be the user's own choice."""
    if not isinstance(cells, Texts):
        return _whole_if_possible(cells)
    codes, raw = cells.codes.astype(np.intp, copy=False), cells.texts
    positions, texts, counts = _distinct(raw, codes, frozenset({""}) if as_text else conventions.gaps)
    values = _text_array(texts) if as_text else _values(name, texts, counts, conventions)
    # An absent cell has the code -1, which takes the gap that is put last.
    column = pd.api.extensions.take(values, np.append(positions, -1), allow_fill=True).take(codes)
    if column.dtype == "boolean" and not column.isna().any():
        column = column.to_numpy(bool)
    return _whole_if_possible(column)


def _distinct(raw: list[str], codes: np.ndarray, gaps: frozenset[str]) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Each raw text's position among the distinct tidy texts (-1 for a gap), those texts, and their counts."""
    raw_counts = np.bincount(codes + 1, minlength=len(raw) + 1)[1:]
    tidied = np.array(all_tidy(raw), object)
    tidied[raw_counts == 0] = None
    if not gaps.isdisjoint(tidied):
        tidied[[text in gaps for text in tidied]] = None
    positions, texts = pd.factorize(tidied)
    return positions, texts.tolist(), np.bincount(positions + 1, raw_counts, len(texts) + 1)[1:]


def _values(name: str, texts: list[str], counts: np.ndarray, conventions: Conventions) -> Any:
    """What each distinct text stands for, as an array."""
    if not texts:
        return np.empty(0)
    if all(text.lower() in ("true", "false") for text in texts):
        return pd.array([text.lower() == "true" for text in texts], "boolean")
    values = _quantities(name, texts, conventions)
    if values is not None:
        odd = [at for at in np.flatnonzero(pd.isna(values)) if texts[at].lower() not in GAPS_AMONG_NUMBERS]
        if not odd:
            return values
        if _seem_slips([texts[at] for at in odd], counts[odd], values):
            kind = "dates" if values.dtype.kind == "M" else "numbers"
            warn(
                f"Column {name!r} is read as text, because among its {kind} "
                f"it holds {listing((repr(texts[at]) for at in odd), 5)}. Correct those cells, or list them in gaps=."
            )
    elif unit := _unit(texts):
        warn(f"Column {name!r} is read as text, because its numbers have the unit {unit!r}. Move that to its name.")
    return _text_array(usual_spellings(name, texts, counts.tolist()) if len(texts) <= MAX_STATES else texts)


def _text_array(texts: list[str]) -> Any:
    """The texts in the type that this pandas gives to text."""
    return pd.Series(texts).values


def _quantities(name: str, texts: list[str], conventions: Conventions) -> np.ndarray | None:
    """The texts as numbers or as dates, with NaN or NaT for the others, if at least half are such."""
    probe = [text for text in texts[:: len(texts) // PROBE + 1] if text.lower() not in GAPS_AMONG_NUMBERS]
    half = max(len(probe), 1) / 2
    if sum(map(is_number, probe)) >= half and len(set("".join(texts)) & set(SYMBOLS)) < 2:  # not $ beside €
        return read_numbers(name, texts, conventions.decimal, conventions.usual_mark)
    if sum(DATE.fullmatch(text) is not None for text in probe) >= half:
        return read_dates(name, texts, conventions.dayfirst)
    return None


def _seem_slips(odd: Sequence[str], counts: np.ndarray, values: np.ndarray) -> bool:
    """Whether texts among numbers or dates look like slips, unlike the 3+ of 1, 2, 3+ or the 007 among other codes."""
    if all(text.isdigit() for text in odd):
        return False
    return values.dtype.kind == "M" or len(values) > FEW_NUMBERS or counts.max() == 1 or not _are_whole(values)


def _unit(texts: list[str]) -> str | None:
    """The unit after every number, in a column that measures something rather than names a few doses."""
    if len(texts) <= FEW_NUMBERS and not any("." in text or "," in text for text in texts):
        return None
    units = {match[1] if (match := WITH_UNIT.fullmatch(text)) else None for text in texts[:PROBE]}
    return units.pop() if len(units) == 1 else None


def _whole_if_possible(numbers: np.ndarray) -> Any:
    """Whole numbers as integers, even with gaps among them."""
    if numbers.dtype.kind != "f" or not (_are_whole(numbers[:100]) and _are_whole(numbers)):
        return numbers
    gaps = np.isnan(numbers)
    if gaps.all():
        return numbers
    whole = np.where(gaps, 0, numbers).astype(np.int64)
    return pd.arrays.IntegerArray(whole, gaps) if gaps.any() else whole


def _are_whole(numbers: np.ndarray) -> bool:
    return not ((np.floor(numbers) < numbers) | (np.abs(numbers) >= 2**53)).any()
