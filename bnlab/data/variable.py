"""A variable: a name, its states, and how a raw value finds its state."""

import datetime
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from bnlab.data.intervals import interval_labels, magnitudes
from bnlab.errors import InputError, listing, suggestion

MISSING = -1  # the code of an unknown value
MISSING_STATE = "(missing)"  # the state of an empty cell, where the user asks for one


@dataclass(frozen=True)
class Variable:
    """A discrete variable. A state's code is its position in `states`.

    >>> age = Variable.cut("age", [14, 60])
    >>> age.states
    ('<= 14', '(14, 60]', '> 60')
    >>> age.code(9), age.code("> 60"), age.condition(1)
    (0, 2, '14 < age <= 60')
    """

    name: Hashable
    states: tuple[Any, ...]
    cut_points: tuple[Any, ...] = ()  # numbers or Timestamps; a value equal to a cut point lies below it
    ordered: bool = field(default=False, compare=False)  # whether the states rise, apart from MISSING_STATE

    def __post_init__(self) -> None:
        """Intervals and rising numbers are always ordered. An order is never guessed from text."""
        states = [state for state in self.states if state != MISSING_STATE]
        are_numbers = all(isinstance(state, Real) and not isinstance(state, bool) for state in states)
        if self.cut_points or (are_numbers and states == sorted(states)):
            object.__setattr__(self, "ordered", True)

    @classmethod
    def cut(cls, name: Hashable, cuts: Any) -> Self:
        """The variable whose states are the intervals around these rising cut points."""
        return cls(name, interval_labels(cuts), tuple(cuts))

    @property
    def missing_code(self) -> int:
        """What an empty cell becomes: unknown, unless the variable has a state for it."""
        return self._codes.get(MISSING_STATE, MISSING)

    def code(self, value: Any) -> int:
        """The code of a state, or of a raw value that lies in one."""
        code = self.find(value)
        if code is None:
            hint = suggestion(value, self.states)
            raise InputError(
                f"Column {self.name!r} has no state {value!r}. Its states are {listing(self.states)}.{hint}"
            )
        return code

    def find(self, value: Any) -> int | None:
        """Like `code`, but None for a value that matches nothing: by equality, else by text, never by position."""
        if not isinstance(value, Hashable):
            return None
        if isinstance(value, bool | np.bool_):  # True equals 1, but the state "TRUE" is the better match
            spellings = (str(value), str(value).upper(), str(value).lower(), bool(value))
            return next((self._codes[text] for text in spellings if text in self._codes), None)
        if value in self._codes:
            return self._codes[value]
        if is_missing(value):
            return self.missing_code
        if self.cut_points:
            return self._interval_of(value)
        return self._codes_by_text.get(as_text(value))

    def encode(self, column: pd.Series, unseen_is_missing: bool = False) -> np.ndarray:
        """The int16 codes of a column of states or raw values."""
        if self.cut_points and column.dtype.kind in ("M" if self._is_date else "iufm"):
            values = magnitudes(column)
            codes = np.searchsorted(self._edges, values).astype(np.int16)
            codes[np.isnan(values)] = self.missing_code
            return codes
        positions, distinct = factorize(column)
        found = [self.find(value) for value in distinct]
        for position, code in enumerate(found):
            if code is None and not unseen_is_missing and (positions == position).any():
                self.code(distinct[position])
        if found == list(range(len(found))) and self.missing_code == MISSING:
            return positions.astype(np.int16)
        return np.array([MISSING if code is None else code for code in found] + [self.missing_code], np.int16)[
            positions
        ]

    def decode(self, codes: np.ndarray) -> pd.Categorical:
        """The states that these codes stand for."""
        return pd.Categorical.from_codes(codes, dtype=self._dtype, validate=False)

    def condition(self, code: int) -> str:
        """The statement that the variable is in this state, as a rule would put it."""
        state = str(self.states[code])
        if not self.cut_points or code > len(self.cut_points):
            return f"{self.name} = {state}"
        if state.startswith("("):
            low, high = state[1:-1].split(", ")
            return f"{low} < {self.name} <= {high}"
        return f"{self.name} {state}"

    @cached_property
    def index(self) -> pd.Index:
        """The states, as the labels of a Series or DataFrame."""
        mixed = len(set(map(type, self.states))) > 1
        return pd.Index(list(self.states), dtype=object if mixed else None, name=self.name, tupleize_cols=False)

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.index.rename(None), ordered=self.ordered)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _codes_by_text(self) -> dict[str, int]:
        return {as_text(state): code for code, state in enumerate(self.states)}

    @cached_property
    def _edges(self) -> np.ndarray:
        return magnitudes(pd.Series(self.cut_points))

    @property
    def _is_date(self) -> bool:
        return isinstance(self.cut_points[0], pd.Timestamp)

    def _interval_of(self, value: Any) -> int | None:
        try:
            if self._is_date:
                value = datetime.datetime.fromisoformat(value) if isinstance(value, str) else value
                if not isinstance(value, datetime.date | np.datetime64):
                    return None
                value = magnitudes(pd.Series([pd.Timestamp(value)]))[0]
            elif isinstance(value, datetime.timedelta):
                value = magnitudes(pd.Series([value]))[0]
            elif isinstance(value, np.float32):
                value = str(value)
            number = float(value)
        except (TypeError, ValueError):
            return None
        return None if math.isnan(number) else int(np.searchsorted(self._edges, number))


def is_missing(value: Any) -> bool:
    """Whether a cell is empty."""
    return not value.strip() if isinstance(value, str) else pd.isna(value) is True


def plain(value: Any) -> Any:
    """The value as Python holds it: no NumPy scalar, and 2 for the 2.0 that a gap in its column made of it."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def as_text(value: Any) -> str:
    """The text by which a value that equals no state is matched."""
    return str(plain(value))


def factorize(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """For each cell its position among the column's distinct values (or MISSING), and those values."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, column.dtype.categories.tolist()
    cells = column
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
        cells = _with_booleans_apart(column)
    values = cells.values
    try:  # text that pandas holds as Python's strings takes half the time as a plain array of them
        positions, distinct = pd.factorize(np.asarray(values) if isinstance(values, pd.arrays.StringArray) else values)
    except TypeError:
        raise InputError(f"Column {column.name!r} holds lists or the like. A cell must hold one value.") from None
    return positions, distinct.tolist()


def _with_booleans_apart(column: pd.Series) -> pd.Series:
    """To Python True is 1, but in a table they are two states. So beside 0 or 1 a boolean becomes its text."""
    is_boolean = column.map(lambda cell: isinstance(cell, bool | np.bool_))
    if is_boolean.any() and column[~is_boolean].isin([0, 1]).any():
        return column.mask(is_boolean, column.map(str))
    return column
