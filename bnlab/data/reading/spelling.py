"""Which spellings are a missing value, and which are one state."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from bnlab.data.questions import remark
from bnlab.errors import listing

EXCEL_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NOT_VALUES = ("NaN", "nan", "NAN", "NaT", "NULL", "Null", "null", "<NA>", "\\N")
MISSING_SPELLINGS = frozenset({"", "?", "*", "NA", "na", "N/A", "n/a", "N/a", "n.a.", *NOT_VALUES, *EXCEL_ERRORS})
DASHES = frozenset({"-", "--", "---", "–", "—"})
MISSING_AMONG_NUMBERS = DASHES | {".", "..", "na", "missing"}  # among words, these may be states
UNSEEN = re.compile("[\u00ad\u200b\u2060\ufeff]")  # take no room, and come along with text that is pasted
SHORT_WORDS = frozenset({"no", "ok", "on", "up", "in", "ja", "si", "sí", "sì", "да"})
ALLELES = re.compile(r"((.)\2++)+")  # aa, aabb and aaa, once in lower case


def tidy(text: str) -> str:
    """The text with single spaces between its words, none around them, and each accent joined to its letter.

    >>> tidy(" very   bad ")
    'very bad'
    """
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", UNSEEN.sub("", text))).split())


def missing_texts(texts: np.ndarray) -> frozenset[str]:
    """The spellings of a missing value in a column with these distinct texts."""
    if "**" in texts:  # the stars of a rating
        return MISSING_SPELLINGS - {"*"}
    are_codes = all(
        len(text) == 2 and text.isalpha() for text in texts if text not in MISSING_SPELLINGS
    )  # such as eu, as, na
    return MISSING_SPELLINGS - {"na"} if are_codes and SHORT_WORDS.isdisjoint(texts) else MISSING_SPELLINGS


def usual_spellings(name: str, texts: Iterable[str], counts: Iterable[int]) -> list[str]:
    """For each of a column's distinct texts, the commonest spelling of its word. Short codes stay apart.

    A warning names what is merged, and another the codes that differ only in case.
    """
    groups = defaultdict(list)
    for text, count in zip(texts, counts, strict=True):
        groups[_word(text)].append((count, not text.endswith("."), text.isascii(), text))  # on a tie, lower case
    usual = {word: max(group)[-1] for word, group in groups.items() if not _is_code(word)}
    spelled = {word: " / ".join(sorted(text for *_, text in group)) for word, group in groups.items() if group[1:]}
    if merged := [f"{spellings} as {usual[word]!r}" for word, spellings in spelled.items() if word in usual]:
        fact = f"In column {name!r}, several spellings of a word are read as one state"
        remark(
            fact, f"To keep them apart, pass text=[{name!r}].", cells=listing(merged), argument="text", choices=[name]
        )
    if apart := [spellings for word, spellings in spelled.items() if word not in usual]:
        fact = f"In column {name!r}, short codes that differ only in case stay apart"
        remark(fact, "If they mean the same, spell them alike.", cells=listing(apart))
    return [usual.get(_word(text), text) for text in texts]


def _word(text: str) -> str:
    word = unicodedata.normalize("NFKC", text).casefold()
    return word[:-1] if word.endswith(".") and word[-3:-1].isalpha() else word


def _is_code(word: str) -> bool:
    """Whether case may carry meaning: in one or two letters, or in the doubled letters of a genotype or a rating."""
    letters = "".join(filter(str.isalpha, word))
    has_case = letters != letters.upper()
    return has_case and word not in SHORT_WORDS and (len(letters) < 3 or ALLELES.fullmatch(letters) is not None)
