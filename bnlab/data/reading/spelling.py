"""Which spellings are a missing value, and which are one state."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from bnlab.data.questions import remark
from bnlab.errors import Argument, listing

NOT_VALUES = ("NaN", "nan", "NAN", "NaT", "NULL", "Null", "null", "<NA>", "\\N")
MISSING_SPELLINGS = frozenset({"", "?", "*", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "#N/A", *NOT_VALUES})
DASHES = frozenset({"-", "--", "---", "–", "—"})
MISSING_AMONG_NUMBERS = DASHES | {".", "..", "na", "missing"}  # among words, these may be states
EXCEL_ERROR = re.compile(r"#(?:NV|[^\W\d]/[^\W\d]|[¡¿]?[^\W\da-z]+(?:/0)?[!?])")  # #N/A, #DIV/0!, #WERT!, #¿NOMBRE?
UNSEEN = re.compile("[\u00ad\u200b\u2060\ufeff]")  # take no room, and come along with text that is pasted
SHORT_WORDS = frozenset({"no", "ok", "on", "up", "in", "ja", "si", "sí", "sì", "да"})
YES_AND_NO = {"y": "yes", "yes": "yes", "n": "no", "no": "no"}
ALLELES = re.compile(r"((.)\2++)+")  # aa, aabb and aaa, once in lower case

# Where a spreadsheet may see the start of a formula. If its separator is a semicolon or a tab, a cell can begin in the
# middle of one of ours. An apostrophe at such a place declares text, and is no part of it.
_SIGN = r"""(?:[^\S\t\r\n]|["'])*+[-+=@]"""
FORMULA = re.compile(rf"^(?='*+[\t\r\n])|(?:^|[;\t\r\n])(?={_SIGN})")
STOPPED_FORMULA = re.compile(rf"^'(?='*+[\t\r\n])|(^|[;\t\r\n])'(?={_SIGN})")


def tidy(text: str) -> str:
    """The text with single spaces between its words, none around them, and each accent joined to its letter.

    >>> tidy(" very   bad ")
    'very bad'
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", UNSEEN.sub("", text))
    return " ".join(text.split())


def without_apostrophes(texts: list[str]) -> list[str]:
    """A column's texts without the apostrophes that stop formulas.

    >>> without_apostrophes(["'-ve", "'s-Hertogenbosch"])
    ['-ve', "'s-Hertogenbosch"]
    """
    if "'" not in "".join(texts) or _are_in_single_quotes(texts):
        return texts
    return [STOPPED_FORMULA.sub(r"\1", text) for text in texts]


def is_declared_text(written: Collection[object]) -> bool:
    """Whether each of a column's values starts with an apostrophe, which in a spreadsheet declares text."""
    values = (str(cell) for cell in written if cell not in MISSING_SPELLINGS)
    return all(value.startswith("'") for value in values) and not _are_in_single_quotes(list(map(str, written)))


def _are_in_single_quotes(texts: list[str]) -> bool:
    return all(len(text) > 2 and text[0] == text[-1] == "'" for text in texts if text not in MISSING_SPELLINGS)


def missing_texts(texts: Collection[str]) -> set[str]:
    """The spellings of a missing value in a column with these distinct texts."""
    missing = set(MISSING_SPELLINGS) | {text for text in texts if text[:1] == "#" and EXCEL_ERROR.fullmatch(text)}
    values = [text for text in texts if text not in missing]
    if "**" in values or not values:  # the stars of a rating, or a star that marks some cases
        missing.remove("*")
    if are_two_letter_codes(values):  # such as eu, as, na
        missing.remove("na")
    return missing


def are_two_letter_codes(texts: list[str]) -> bool:
    return bool(texts) and all(len(text) == 2 and text.isalpha() and text.lower() not in SHORT_WORDS for text in texts)


def usual_spellings(name: str, texts: Collection[str], counts: Iterable[int]) -> list[str]:
    """For each of a column's distinct texts, the commonest spelling of its word. Codes stay apart.

    A warning names what is merged. Another asks about what looks alike and is not merged.
    """
    words = [_word(text) for text in texts]
    is_yes_or_no = set(words) <= set(YES_AND_NO) and {"yes", "no"} & set(words)
    if is_yes_or_no:
        words = [YES_AND_NO[word] for word in words]
    spellings = defaultdict[str, dict[str, int]](dict)
    for word, text, count in zip(words, texts, counts, strict=True):
        spellings[word][text] = spellings[word].get(text, 0) + count

    usual = {}
    merged = []
    alike = _initials(spellings)
    for word, own in spellings.items():
        if len(own) > 1 and (is_yes_or_no or _is_word(word, own)):
            usual[word] = _commonest(own)
            merged.append(f"{' / '.join(sorted(own))} as {usual[word]!r}")
        elif len(own) > 1:
            alike.append(sorted(own))
    if merged:
        fact = f"In column {name!r}, several spellings of a word are read as one state"
        advice = ("To keep them apart, pass ", Argument("text", [name]), ".")
        remark(fact, *advice, cells=listing(merged), argument="text", choices=[name])
    if alike:
        fact = f"In column {name!r}, codes that look alike stay apart"
        example = Argument("replace", {name: {alike[0][0]: alike[0][1]}})
        cells = listing(" / ".join(group) for group in alike)
        remark(fact, "If they mean the same, say so as in ", example, ".", cells=cells, argument="replace")
    return [usual.get(word, text) for word, text in zip(words, texts, strict=True)]


def _word(text: str) -> str:
    """The text without its case, and without a full stop after its last word."""
    word = unicodedata.normalize("NFKC", text).casefold()
    return word[:-1] if word.endswith(".") and word[-3:-1].isalpha() else word


def _is_word(word: str, spellings: Iterable[str]) -> bool:
    """Whether these spellings are of words. In a code, such as a genotype or an identifier, case can carry meaning."""
    letters = "".join(filter(str.isalpha, word))
    if letters == letters.upper() or word in SHORT_WORDS:  # the first holds for a script that has no case
        return True
    if len(letters) < 3 or ALLELES.fullmatch(letters):
        return False
    return all(map(_is_written_as_a_word, re.findall(r"[^\W_]+", " ".join(spellings))))


def _is_written_as_a_word(token: str) -> bool:
    return token.isdigit() or (token.isalpha() and token in (token.lower(), token.upper(), token.capitalize()))


def _commonest(counts: dict[str, int]) -> str:
    """The commonest spelling in full. On a tie, one without a full stop, and then one in lower case."""
    return max(counts, key=lambda text: (len(text) > 1, counts[text], not text.endswith("."), text.isascii(), text))


def _initials(spellings: dict[str, dict[str, int]]) -> list[list[str]]:
    """Each state of one letter with the word that it may stand for, as M beside Male, if every such state has one."""
    in_full = {word[0]: word for word, own in spellings.items() if len(word) > 2 and _is_word(word, own)}
    letters = [word for word in spellings if len(word) == 1 and word.isalpha()]
    if not set(letters) <= set(in_full):
        return []
    return [[_commonest(spellings[letter]), _commonest(spellings[in_full[letter]])] for letter in letters]
