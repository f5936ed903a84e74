"""Columns that only name a row, or the person whom several rows are about.

To lose a real variable is worse than to keep an identifier. So the shape of a column is seldom enough: as a rule its
name must agree.
"""

import re
from collections.abc import Hashable, Mapping
from enum import IntEnum

import numpy as np
import pandas as pd

from bnlab.data.columns import spread_sample, state_numbers
from bnlab.data.variable import MISSING, with_natural_type

FEW_ROWS = 20  # in a table this short nothing counts as an identifier
FEW_GROUPS = 20  # fewer are not found without being told, and they make intervals rough
NO_LUCK = 1e-8  # just above the chance that 21 draws from 21 values all differ

ID = r"(id|ident|identifier|idno|idnum|idnr|idcode|seqn|mrn|uuid|rownames?)"
NUMBER = r"(no|nr|num|number|code|key)"
PERSON = (
    r"(subj|subject|patient|pat|pt|participant|person|pers|respondent|resp|individual|indiv|child|student|pupil"
    r"|employee|worker|customer|client|user|member|player|animal|mouse|rat|case|record|row)"
)
NAME_OF_PERSON = re.compile(rf"{ID}|[ps]id|(unique|u|study)?({PERSON}({ID}|{NUMBER})|{ID}{PERSON})")
NOUN_OF_PERSON = re.compile(r"subj|subject|patient|participant|person|respondent|individual|animal|mouse|rat")


class Naming(IntEnum):
    """What a column's name says about it."""

    NOTHING = 0
    ID_OF_ANYTHING = 1  # school_id, but also diagnosis_id
    NOUN = 2  # subject, which may also be a subject at school
    ID_OF_PERSON = 3  # id, patient_no


def find_identifiers(
    columns: Mapping[Hashable, pd.Series], table: pd.DataFrame
) -> tuple[dict[Hashable, str], Hashable]:
    """The identifiers among these columns of the table, each with its reason; and the one that is the group, if any."""
    reasons: dict[Hashable, str] = {}
    people: dict[Hashable, tuple[Naming, int]] = {}
    for name, cells in columns.items() if len(table) > FEW_ROWS else ():
        if not _could_identify(cells):
            continue
        cells, naming = with_natural_type(cells), naming_of(name)
        is_number = cells.dtype.kind in "iuf"
        if is_number and not naming:
            if cells.dtype.kind in "iu" and _is_row_number(cells):
                reasons[name] = "it looks like a row number"
            continue
        numbers = state_numbers(cells)
        n_known, n_values = np.count_nonzero(numbers != MISSING), np.count_nonzero(np.bincount(numbers + 1)[1:])
        if FEW_GROUPS <= n_values < n_known and naming >= Naming.NOUN:
            reasons[name] = "it identifies the groups of rows"
            people[name] = naming, n_values
        elif n_values > max(n_known, FEW_ROWS) / 2:
            reasons[name] = "it looks like an identifier, as it differs in most rows"
    return reasons, max(people, key=people.__getitem__, default=None)


def naming_of(name: Hashable) -> Naming:
    """What this name says.

    >>> [naming_of(name).name for name in ("PatientNo", "subject", "school_id", "acid")]
    ['ID_OF_PERSON', 'NOUN', 'ID_OF_ANYTHING', 'NOTHING']
    """
    words = words_of(name)
    if NAME_OF_PERSON.fullmatch("".join(words)):
        return Naming.ID_OF_PERSON
    if NOUN_OF_PERSON.fullmatch("".join(words)):
        return Naming.NOUN
    if words and (re.fullmatch(ID, words[0]) or re.fullmatch(ID, words[-1])):
        return Naming.ID_OF_ANYTHING
    return Naming.NOTHING


def words_of(name: Hashable) -> list[str]:
    """The words of a column's name, in lower case."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", str(name)).lower().split()


def _could_identify(cells: pd.Series) -> bool:
    """Whether it holds text or whole numbers of many values. A sample of the rows settles that."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind in "bMm":
        return False
    sample = with_natural_type(spread_sample(cells).dropna())
    if sample.dtype.kind in "bMm" or (sample.dtype.kind == "f" and (sample != sample.round()).any()):
        return False
    return sample.nunique() > FEW_ROWS / 2


def _is_row_number(cells: pd.Series) -> bool:
    """All different and densely packed: a count of the rows, in any order, even with some rows since removed."""
    if cells.hasnans or not spread_sample(cells).is_unique:
        return False
    n_rows, span = len(cells), float(cells.max()) - float(cells.min()) + 1
    if span > 2 * n_rows or not cells.is_unique:
        return False
    # A few measurements, such as ages, can all differ by luck (the birthday problem). But they do not start near 1.
    luck = np.prod(1 - np.arange(n_rows) / span)
    return bool(luck < NO_LUCK or 0 <= cells.min() <= n_rows / 4)
