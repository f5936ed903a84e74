"""Columns that only name a row, or the person whom several rows are about.

To lose a real variable is worse than to keep an identifier. So the less a column's name says, the more its values must
look like an identifier's. A Categorical is never one.
"""

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.columns import spread_sample, state_numbers
from bnlab.data.variable import MISSING, plain, with_natural_type

FEW_ROWS = 20  # in a table this short nothing counts as an identifier
FEW_GROUPS = 20  # fewer are not found without being told, and they make intervals rough
FEW_VISITS = 10  # a value with more rows may be a kind, such as a treatment, by which the table was sorted
MANY_VISITS = 30  # and with more than these it is likelier a place or a kind than a person
NO_LUCK = 1e-8  # just above the chance that 21 draws from 21 values all differ

# Patterns for the words of a name, in lower case and with one space between them.
ID_WORDS = "(id|uid|uuid|ident|identifier|id ?(no|nr|num|number|code)|seqn|seqno|mrn|row ?names?)"
SERIAL_WORDS = "(no|nr|num|number|code|key)"
PERSON_WORDS = "(u?subj|subject|patient|participant|person|respondent|individual|proband|sujet|sujeto|paciente)"
SHORT_FOR_PERSON = "(p|s|pt|pat|pers|resp|indiv)"
ROW_WORDS = "(case|record|row|obs|index|unnamed)"
HUMAN_WORDS = "(child|kid|student|pupil|woman|mother|mom|employee|worker|customer|client|user|member|player|athlete)"
BEING_WORDS = f"({HUMAN_WORDS}|fam|family|hh|household|animal|mouse|rat|chick|pig|cow|dog|sheep|bird)"
NAME_WORDS = f"{HUMAN_WORDS}|({PERSON_WORDS}|{HUMAN_WORDS}|full)? ?name|e ?mail"  # over text such as Ann Lee
QUANTITY_WORDS = (
    "(time|year|season|month|week|day|date|hour|period|rank|score|dose|depth|distance|height|weight|length|speed"
    "|temperature|pressure|concentration|income|salary|price|cost|amount|population)"
)
SHORT_FOR_QUANTITY = "(t|yr|age|dist|count|temp|size|wage|area|level|value)"

CODE = r"[^\s,<>]*\d[^\s,<>]*|[A-Za-z]+ \d+[A-Za-z]?"  # P017, 03-114, a hash, or Patient 17
TIME_STAMP = r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}.*|(19|20)\d\d\W?[MQW]?\d\d?|\d\d?:\d\d.*"


class Naming(IntEnum):
    """What a column's name says, from the least to the most."""

    MEASURE = 0  # year or rank, which may well count 1, 2, 3
    NOTHING = 1
    THING = 2  # child or case_number, which may also be a child's height or a number of cases
    ID_OF_THING = 3  # school_id, but also diagnosis_id
    PERSON = 4  # patient; or subject, which may also be a subject at school
    ID_OF_PERSON = 5  # id, patient_no


ANY_ONE = f"({PERSON_WORDS}|{SHORT_FOR_PERSON}|{BEING_WORDS}|{ROW_WORDS})"
NAME_PATTERNS = {  # the first that fits a name counts
    Naming.ID_OF_PERSON: (
        f"(unique |study )?({ID_WORDS}|{ANY_ONE} ?{ID_WORDS}|{ID_WORDS} ?{PERSON_WORDS}"
        f"|({PERSON_WORDS}|pat|pt) ?{SERIAL_WORDS})"
    ),
    Naming.PERSON: PERSON_WORDS,
    Naming.ID_OF_THING: f"{ID_WORDS} .*|.* {ID_WORDS}",
    Naming.MEASURE: f".*{QUANTITY_WORDS}.*|(.* )?{SHORT_FOR_QUANTITY}( .*)?",
    Naming.THING: f"({BEING_WORDS}|{ROW_WORDS})( ?{SERIAL_WORDS})?|(.* )?{SERIAL_WORDS}",
}


class Identifiers(NamedTuple):
    """The columns that are no variables, each with its reason, and the one of them that is the group."""

    reasons: dict[Hashable, str]
    group: Hashable = None


def find_identifiers(
    columns: Mapping[Hashable, pd.Series], kept: Collection[Hashable] = (), groups: np.ndarray | None = None
) -> Identifiers:
    """The identifiers among a table's columns, apart from the `kept` ones. With `groups`, no group is looked for."""
    suspects = [
        _Suspect(name, with_natural_type(cells), naming_of(name))
        for name, cells in columns.items()
        if name not in kept and _could_identify(cells, naming_of(name))
    ]
    serial = [suspect for suspect in suspects if suspect.numbers_the_rows()]
    shuffled = [suspect for suspect in serial if suspect.naming == Naming.NOTHING and not suspect.is_sorted]
    if len(shuffled) > 1:  # one may be the row number of a shuffled table, but several are ranks
        serial = [suspect for suspect in serial if suspect not in shuffled]
    reasons = {suspect.name: "it looks like a row number" for suspect in serial}

    least = Naming.NOTHING if groups is None else Naming.PERSON
    people = [s for s in suspects if s.naming >= least and s not in serial and s.identifies_people(columns)]
    reasons |= {s.name: "it identifies people, or other groups of rows" for s in people if s.naming >= Naming.PERSON}
    group = None
    if people and groups is None:
        best = max(people, key=lambda suspect: (suspect.naming, len(suspect.sizes), str(suspect.name)))
        group = best.name
        groups = best.numbers
        reasons[group] = "it is the group"

    for suspect in suspects:
        if suspect.name in reasons or (suspect.is_number and suspect.naming < Naming.ID_OF_THING):
            continue
        if suspect.differs_in_most_rows():
            reasons[suspect.name] = "it looks like an identifier, as it differs in most rows"
        elif groups is not None and suspect.names_the(groups):
            reasons[suspect.name] = "it looks like an identifier, as it differs in most groups"
    return Identifiers(reasons, group)


def naming_of(name: Hashable) -> Naming:
    """What this name says.

    >>> [naming_of(name).name for name in ("PatientNo", "subject", "school_id", "acid", "birth year")]
    ['ID_OF_PERSON', 'PERSON', 'ID_OF_THING', 'NOTHING', 'MEASURE']
    """
    words = words_of(name)
    return next((naming for naming, pattern in NAME_PATTERNS.items() if re.fullmatch(pattern, words)), Naming.NOTHING)


def words_of(name: Hashable) -> str:
    """The words of a column's name, in lower case and with one space between them."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", str(name)).lower().strip()


def _could_identify(cells: pd.Series, naming: Naming) -> bool:
    """Whether it holds text or whole numbers, of enough values. A sample of the rows settles that."""
    if len(cells) <= FEW_ROWS or isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind in "bMm":
        return False
    sample = with_natural_type(spread_sample(cells))
    if sample.dtype.kind in "bMm" or (naming < Naming.ID_OF_PERSON and _has_fractions(sample)):
        return False
    numbers = state_numbers(sample)
    n_known = np.count_nonzero(numbers != MISSING)
    n_values = len(np.unique(numbers[numbers != MISSING]))
    fewest_people = n_known / len(sample) * len(cells) / MANY_VISITS
    return n_values > FEW_ROWS / 2 and (naming >= Naming.PERSON or n_values >= min(n_known, fewest_people) / 4)


def _has_fractions(cells: pd.Series) -> bool:
    return cells.dtype.kind == "f" and bool((cells != cells.round())[cells.notna()].any())


@dataclass(frozen=True, eq=False)
class _Suspect:
    """A column of text or whole numbers that may be an identifier."""

    name: Hashable
    cells: pd.Series
    naming: Naming

    @property
    def is_number(self) -> bool:
        return self.cells.dtype.kind in "iuf"

    @property
    def is_sorted(self) -> bool:
        return self.cells.is_monotonic_increasing or self.cells.is_monotonic_decreasing

    @cached_property
    def numbers(self) -> np.ndarray:
        """A number from 0 for each value, or MISSING."""
        if self.cells.dtype == np.int64 and self.span <= len(self.cells):  # which is far quicker than hashing
            return self.cells.to_numpy() - self.cells.min()
        return state_numbers(self.cells)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many rows each value has."""
        sizes = np.bincount(self.numbers + 1)[1:]
        return sizes[sizes > 0]

    @cached_property
    def span(self) -> float:
        """How many whole numbers lie from its least to its greatest."""
        return float(plain(self.cells.max()) - plain(self.cells.min()) + 1)

    def differs_in_most_rows(self) -> bool:
        return len(self.sizes) > max(self.sizes.sum(), FEW_ROWS) / 2

    def numbers_the_rows(self) -> bool:
        """Whether its numbers all differ, in a way that measurements would not."""
        cells = self.cells
        n_rows = len(self.cells)
        if cells.dtype.kind not in "iu" or self.naming == Naming.MEASURE or cells.hasnans:
            return False
        head = cells.iloc[: int(4 * self.span**0.5)]  # so many random numbers would hardly all differ
        if self.span < n_rows or not (head.is_unique and cells.is_unique):
            return False
        # Measurements can all differ by luck (the birthday problem), but not so many in so small a range.
        if np.prod(1 - np.arange(n_rows) / self.span) < NO_LUCK:
            return True
        if self.span <= 2 * n_rows and 0 <= cells.min() <= n_rows / 4:
            return True
        signs = [cells.is_monotonic_increasing, self.naming >= Naming.THING, self._is_spread_evenly()]
        return sum(signs) >= 2

    def _is_spread_evenly(self) -> bool:
        """Whether it looks like what is left of a long numbering: even, with irregular gaps. Measurements bunch."""
        rising = np.sort(self.cells.to_numpy(float))
        places = (rising - rising[0]) / self.span
        is_even = np.abs(places - np.arange(len(rising)) / len(rising)).max() < 0.1
        return bool(len(rising) >= 100 and is_even and len(np.unique(np.diff(rising))) > 3)

    def identifies_people(self, columns: Mapping[Hashable, pd.Series]) -> bool:
        """Whether each of its values is one person, or other unit, and some of those have several rows."""
        if self.naming <= Naming.NOTHING and self.is_number and self.span > len(self.cells) and not self.is_sorted:
            return False
        n_values = len(self.sizes)
        n_rows = self.sizes.sum()
        if not FEW_GROUPS <= n_values < n_rows or _has_fractions(self.cells):
            return False
        if self.naming == Naming.ID_OF_PERSON:
            return True
        come_together = np.count_nonzero(np.diff(self.numbers)) < 1.05 * n_values
        is_laid_out = bool(come_together or self.sizes.min() == self.sizes.max())
        if self.naming == Naming.PERSON:
            return self._holds_codes() or is_laid_out + self._traits(columns) >= 2
        fewest_visits = 1.2 if self.naming == Naming.ID_OF_THING else 2
        if not fewest_visits <= n_rows / n_values <= MANY_VISITS:
            return False
        words = words_of(self.name)
        if not self._holds_codes():
            return bool(re.fullmatch(NAME_WORDS, words)) and is_laid_out + self._traits(columns) >= 2
        if self.naming == Naming.ID_OF_THING:
            return (is_laid_out and n_rows / n_values <= FEW_VISITS) or self._traits(columns) >= 1
        is_numbering = not self.is_number or self.span <= 2 * n_values or self.cells.is_monotonic_increasing
        if re.fullmatch(BEING_WORDS, words):
            return (is_laid_out and is_numbering) or self._traits(columns) >= 2
        return is_laid_out and (is_numbering or self.naming == Naming.THING) and self._traits(columns) >= 2

    def names_the(self, groups: np.ndarray) -> bool:
        """Whether it is constant within these groups, and differs in most of them."""
        n_groups = np.count_nonzero(np.bincount(groups + 1)[1:])
        return len(self.sizes) > max(int(n_groups), FEW_ROWS) / 2 and _by_group(groups, self.numbers) is not None

    def _holds_codes(self) -> bool:
        """Whether its values are numbers, or text such as P017. Words and dates are not."""
        if self.is_number:
            return True
        texts = spread_sample(self.cells).dropna().astype(str)
        return bool(texts.str.fullmatch(CODE).mean() > 0.9 and not texts.str.fullmatch(TIME_STAMP).all())

    def _traits(self, columns: Mapping[Hashable, pd.Series]) -> int:
        """How many columns describe its values, as sex describes a person.

        Such a column is constant for each value, but does not follow their order as an age group follows the age.
        """
        values, first = np.unique(self.numbers, return_index=True)
        known = values != MISSING
        labels = self.cells.iloc[first[known]]
        in_order = values[known][np.argsort(labels.to_numpy(float if self.is_number else str))]
        n_traits = 0
        for name, cells in columns.items():
            traits = None if name == self.name else _by_group(self.numbers, state_numbers(cells))
            if traits is not None:
                n_changes = np.count_nonzero(np.diff(traits[in_order]))
                if n_changes >= len(np.unique(traits[in_order])) + len(in_order) / 10:
                    n_traits += 1
        return n_traits


def _by_group(groups: np.ndarray, numbers: np.ndarray) -> np.ndarray | None:
    """The number that each group has in all its rows, or None if some group has two."""
    known = groups != MISSING
    found = np.full(groups.max() + 1, MISSING)
    found[groups[known]] = numbers[known]
    return found if known.any() and (found[groups[known]] == numbers[known]).all() else None
