"""A text that few rows hold may be a private note. It is renamed before the analysis, so no output can show it."""

from collections.abc import Collection, Hashable, Iterable
from itertools import count

import numpy as np
import pandas as pd

from bnlab.data.cases import read_cases
from bnlab.data.shares import Observations
from bnlab.data.variable import MISSING_STATE, Variable

FEW_TO_NAME = 5  # cases
PRIVATE_DIGITS = 6  # or more, without the zeros that end a round amount


def with_rare_hidden(table: pd.DataFrame, exempt: Collection[Hashable], show: bool) -> tuple[pd.DataFrame, int]:
    """The table with "rare value 1" and so on for its rare texts, and how many those are.

    A text is rare if fewer than five cases hold it, or one person alone. Its column becomes a Categorical in the old
    order of its states, also where the texts are shown, so that the names cannot change the model.

    >>> table = pd.DataFrame({"note": ["Call Ann", *["fine"] * 5]})
    >>> with_rare_hidden(table, [], show=False)[0]["note"].tolist()[:2]
    ['rare value 1', 'fine']
    """
    cases = read_cases(table)
    seen = Observations(cases.units)
    table = table.copy()
    n_hidden = 0
    for variable, codes in zip(cases.variables, cases.codes, strict=True):
        if variable.name in exempt:
            continue
        if rare := _rare_states(variable, codes, seen):
            names = {} if show else _new_names(rare, variable.states)
            states = [names.get(state, state) for state in variable.states]
            table[variable.name] = pd.Categorical.from_codes(codes, states, variable.ordered)
            n_hidden += len(names)
    return table, n_hidden


def not_rare(values: Iterable[object], cells: pd.Series) -> list[object]:
    """Those values of a column that may be named.

    >>> not_rare(["well", "Call Ann", 3], pd.Series(["Call Ann", 3, *["well"] * 5]))
    ['well', 3]
    """
    counts = cells.value_counts()
    return [value for value in values if not isinstance(value, str) or counts.get(value, 0) >= FEW_TO_NAME]


def _rare_states(variable: Variable, codes: np.ndarray, seen: Observations) -> list[str]:
    n_states = len(variable.states)
    is_rare = np.bincount(codes + 1, seen.cases, n_states + 1)[1:] < FEW_TO_NAME
    if seen.units.groups is not None:
        holders = pd.DataFrame({"code": codes, "unit": seen.units.ids}).drop_duplicates()
        is_rare |= np.bincount(holders["code"] + 1, seen.units.sizes[holders["unit"]], n_states + 1)[1:] <= 1
    states = [state for state, rare in zip(variable.states, is_rare, strict=True) if rare]
    return [state for state in states if _may_be_private(state, variable)]


def _may_be_private(state: object, variable: Variable) -> bool:
    """Whether it is free text, names a date, or is a whole number as long as a telephone's or a record's."""
    if isinstance(state, str):
        return state != MISSING_STATE and (variable.is_date or not variable.ordered)
    return isinstance(state, int) and len(str(state).rstrip("0")) >= PRIVATE_DIGITS


def _new_names(rare: list[str], taken: Collection[object]) -> dict[object, str]:
    names = (f"rare value {number}" for number in count(1))
    return dict(zip(rare, (name for name in names if name not in taken), strict=False))
