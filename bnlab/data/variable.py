"""A variable, and how a cell finds its state. Fitting and evidence both read cells by `read_value`."""

import datetime
import math
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from bnlab.data.intervals import cut_point_text, interval_labels, magnitudes
from bnlab.errors import InputError, listing, suggestion

MISSING = -1  # the code of a missing value
MISSING_STATE = "(missing)"  # the state of an empty cell, where the user asks for one
FLOAT32_DIGITS = 7  # that single precision holds
BOUND_STATE = re.compile(r"(?P<sign>[<>]=?|[≤≥]) *(?P<limit>[-+$€£]?\.?\d[^<>]*)$")  # a state such as <=20 or > 50K
INTERVAL_STATE = re.compile(r"[(\[][-+]?(\.?\d|inf)[^,]*,[^,]+[)\]]$", re.IGNORECASE)  # such as (14, 60]


@dataclass(frozen=True)
class Variable:
    """A discrete variable. A state's code is its position in `states`.

    >>> age = Variable.cut("age", [14, 60])
    >>> age.states
    ('<= 14', '(14, 60]', '> 60')
    >>> age.code(9), age.code("> 60"), age.condition(1), age.condition([1, 2])
    (0, 2, '14 < age <= 60', 'age > 14')
    """

    name: Hashable
    states: tuple[Any, ...]
    cut_points: tuple[Any, ...] = ()  # numbers or Timestamps; a value equal to a cut point lies below it
    ordered: bool = field(default=False, compare=False)  # whether the states rise, apart from MISSING_STATE
    means: tuple[float, ...] = field(default=(), compare=False)  # of each interval's cases, as `magnitudes`
    gap_tells: bool = field(default=False, compare=False)  # whether MISSING_STATE was added for an outcome's sake

    def __post_init__(self) -> None:
        """Intervals and rising numbers are always ordered. An order is never guessed from text."""
        states = [state for state in self.states if state != MISSING_STATE]
        are_numbers = all(isinstance(state, Real) and not isinstance(state, bool) for state in states)
        if self.cut_points or (are_numbers and states == sorted(states)):
            object.__setattr__(self, "ordered", True)

    @classmethod
    def cut(cls, name: Hashable, cut_points: Any) -> Self:
        """The variable whose states are the intervals around these rising cut points."""
        return cls(name, interval_labels(cut_points), tuple(cut_points))

    @property
    def missing_code(self) -> int:
        """What an empty cell becomes: MISSING, unless the variable has a state for it."""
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
        if isinstance(value, (bool, np.bool_)):  # True equals 1, but the state "TRUE" is the better match
            spellings = (str(value), str(value).upper(), str(value).lower(), bool(value))
            return next((self._codes[text] for text in spellings if text in self._codes), None)
        try:
            return self._codes[value]
        except TypeError:  # a list or the like
            return None
        except KeyError:
            natural = read_value(value)
        if natural is None:
            return self.missing_code
        if self.cut_points:
            return self._interval_of(natural)
        if self._pandas_intervals and not isinstance(natural, str):
            with suppress(TypeError):  # a date cannot be compared with a number
                return next((code for code, interval in self._pandas_intervals if natural in interval), None)
        keys = [natural, as_text(value), as_text(natural)]
        if isinstance(natural, int) and abs(natural) < 1e300:
            keys.append(float(natural))  # a NaN in its column may have rounded it
        if isinstance(natural, float) and abs(natural) < 1e38 and float(np.float32(natural)) == natural:
            keys.append(read_value(np.float32(natural)))  # it may have been in single precision before
        return next((self._other_codes[key] for key in keys if key in self._other_codes), None)

    def encode(self, column: pd.Series, unseen_is_missing: bool = False) -> np.ndarray:
        """The int16 codes of a column of states or raw values."""
        is_by_value = isinstance(column.dtype, pd.CategoricalDtype) or (column.dtype == object and not self.cut_points)
        if not is_by_value:  # else `find` reads each distinct value
            column = with_natural_type(column)
        if self.cut_points and column.dtype.kind in ("M" if self.is_date else "iufm"):
            return self.encode_magnitudes(magnitudes(column))
        positions, distinct = factorize(column)
        found = [self.find(value) for value in distinct]
        for position, code in enumerate(found):
            if code is None and not unseen_is_missing and (positions == position).any():
                self.code(distinct[position])  # which raises the error
        if found == list(range(len(found))) and self.missing_code == MISSING:
            return positions.astype(np.int16)
        by_position = [MISSING if code is None else code for code in found] + [self.missing_code]
        return np.array(by_position, np.int16)[positions]

    def encode_magnitudes(self, values: np.ndarray) -> np.ndarray:
        """The int16 codes of the intervals that these `magnitudes` lie in."""
        codes = self._intervals_of(values).astype(np.int16)
        codes[np.isnan(values)] = self.missing_code
        return codes

    def decode(self, codes: np.ndarray) -> pd.Categorical:
        """The states that these codes stand for."""
        return pd.Categorical.from_codes(codes, dtype=self._dtype, validate=False)

    def fill(self, column: pd.Series, rows: np.ndarray, codes: np.ndarray) -> Any:
        """The column's values with these states in these rows. It keeps its dtype, if that can hold them."""
        cells = column.to_numpy(object, copy=True)
        states = self.index.to_numpy(object)[codes]
        cells[rows] = states
        if isinstance(column.dtype, pd.CategoricalDtype):
            new = [state for state in dict.fromkeys(states) if state not in column.dtype.categories]
            return pd.Categorical(cells, dtype=column.cat.add_categories(new).dtype if new else column.dtype)
        filled = pd.Series(cells, column.index, object)
        try:
            return filled.astype(column.dtype) if len(rows) < len(column) else filled.infer_objects()
        except (TypeError, ValueError):
            return filled

    def condition(self, codes: int | Iterable[int]) -> str:
        """The statement that the variable is in this state, or in one of these, as a rule would put it.

        >>> size = Variable("size", ("<=20", "20-50", ">50"), ordered=True)
        >>> size.condition(0), size.condition(1), size.condition([0, 1])
        ('size <= 20', 'size = 20-50', 'size in (<=20, 20-50)')
        """
        codes = sorted(codes) if isinstance(codes, Iterable) else [codes]
        first = codes[0]
        last = codes[-1]
        top = len(self.states) - (2 if self.states[-1] == MISSING_STATE else 1)
        is_range = self.ordered and last <= top and len(codes) == last - first + 1 <= top
        if is_range and self.cut_points:
            points = [None, *map(cut_point_text, self.cut_points), None]
            low = points[first]
            high = points[last + 1]
            below = "<"
            above = ">"
        elif len(codes) == 1:
            return self._statement(str(self.states[first]))
        elif is_range and not any(map(_is_bound_or_interval, self.states)):
            low = self.states[first]
            high = self.states[last]
            below = "<="
            above = ">="
        else:
            return f"{self.name} in ({', '.join(str(self.states[code]) for code in codes)})"
        if last == top:
            return f"{self.name} {above} {low}"
        return f"{self.name} <= {high}" if first == 0 else f"{low} {below} {self.name} <= {high}"

    def _statement(self, state: str) -> str:
        """That the variable has this state. One that is itself a comparison or an interval needs no "="."""
        if bound := BOUND_STATE.match(state):
            return f"{self.name} {bound['sign']} {bound['limit']}"
        return f"{self.name} in {state}" if INTERVAL_STATE.match(state) else f"{self.name} = {state}"

    @cached_property
    def index(self) -> pd.Index:
        """The states, as the labels of a Series or DataFrame."""
        mixed = len(set(map(type, self.states))) > 1
        return pd.Index(list(self.states), dtype=object if mixed else None, name=self.name, tupleize_cols=False)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """The cut points, on the scale of `magnitudes`."""
        return magnitudes(pd.Series([read_value(point) for point in self.cut_points]))

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.index.rename(None), ordered=self.ordered)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _other_codes(self) -> dict[Any, int]:
        """The codes by the text of each state, and by what `read_value` makes of it."""
        return {key(state): code for key in (as_text, read_value) for code, state in enumerate(self.states)}

    @cached_property
    def _pandas_intervals(self) -> list[tuple[int, pd.Interval]]:
        """The states that `pandas.cut` made, with their codes."""
        return [
            (code, pd.Interval(read_value(state.left), read_value(state.right), state.closed))
            for code, state in enumerate(self.states)
            if isinstance(state, pd.Interval)
        ]

    @property
    def is_date(self) -> bool:
        """Whether its cut points are dates."""
        return bool(self.cut_points) and isinstance(self.cut_points[0], pd.Timestamp)

    def _interval_of(self, value: Any) -> int | None:
        try:
            if isinstance(value, str):
                value = read_value(datetime.datetime.fromisoformat(value)) if self.is_date else float(value)
            if isinstance(value, pd.Timestamp) != self.is_date:
                return None
            number = (
                magnitudes(pd.Series([value]))[0] if isinstance(value, pd.Timestamp | pd.Timedelta) else float(value)
            )
        except (TypeError, ValueError, OverflowError):
            return None
        return None if math.isnan(number) else int(self._intervals_of(number))

    def _intervals_of(self, values: Any) -> Any:
        codes = np.searchsorted(self.thresholds, values)
        return codes - (values == self._widened[codes])

    @cached_property
    def _widened(self) -> np.ndarray:
        """For each interval, what single precision makes of the cut point below it, if that falls into the interval.

        A float32 that pandas has widened, as in `row.to_dict()`, still means the cut point, and so lies below it.
        """
        single = self.thresholds.clip(-1e38, 1e38).astype(np.float32)
        return np.append(np.nan, np.where(_as_written(single) == self.thresholds, single, np.nan))


def _is_bound_or_interval(state: Any) -> bool:
    return bool(BOUND_STATE.match(str(state)) or INTERVAL_STATE.match(str(state)))


def read_value(value: Any) -> Any:
    """The value in the plainest type that holds it, or None if it is missing.

    A number becomes an int or a float, a date or a period a Timestamp in UTC, and a duration a Timedelta.

    >>> [read_value(value) for value in (Decimal("0.1"), np.float32(0.1), pd.Period("2020-03"), " ")]
    [0.1, 0.1, Timestamp('2020-03-01 00:00:00'), None]
    """
    if is_missing(value):
        return None
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(value)
    if isinstance(value, datetime.date | np.datetime64 | pd.Period):
        moment = value.start_time if isinstance(value, pd.Period) else pd.Timestamp(value)
        return moment.tz_convert(None) if moment.tz else moment
    if isinstance(value, np.floating):
        return _as_written(np.asarray(value)).item()
    if isinstance(value, Decimal):
        return float(value)
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def with_natural_type(column: pd.Series) -> pd.Series:
    """`read_value` for each cell. A column of numbers, of dates or of durations gets that dtype."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return with_natural_type(column.sparse.to_dense())
    if dtype.kind in "iub" or dtype == np.float64 or isinstance(dtype, pd.StringDtype):
        return column
    if dtype.kind == "f":
        cells = _as_written(column.to_numpy(f"f{dtype.itemsize}", na_value=np.nan))
    elif isinstance(dtype, pd.DatetimeTZDtype):
        cells = column.array.tz_convert(None)
    elif isinstance(dtype, np.dtype) and (dtype.kind in "Mm" or pd.api.types.infer_dtype(column) == "string"):
        return column
    else:
        positions, distinct = factorize(column if isinstance(dtype, pd.CategoricalDtype) else column.astype(object))
        values = pd.Series([read_value(value) for value in distinct], dtype=object)
        cells = pd.api.extensions.take(values.infer_objects().to_numpy(), positions, allow_fill=True)
    return pd.Series(cells, column.index, cells.dtype, column.name)


def _as_written(floats: np.ndarray) -> np.ndarray:
    """Floats in double precision. In single precision 3.2 is 3.2000000477, which would lie above a cut point at 3.2."""
    if floats.itemsize == 2:
        return floats.astype(str).astype(float)
    doubles = floats.astype(float)
    if floats.itemsize > 4:
        return doubles
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(FLOAT32_DIGITS - 1 - np.floor(np.log10(np.abs(doubles))), 0, 60)
    return np.round(doubles * scale) / scale


def is_missing(value: Any) -> bool:
    """Whether a cell is empty."""
    return not value.strip() if isinstance(value, str) else pd.isna(value) is True


def plain(value: Any) -> Any:
    """The value as Python holds it: no NumPy scalar, and 2 for the 2.0 that a NaN in its column made of it."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def from_magnitude(magnitude: float, is_date: bool) -> Any:
    """The number or the date that one of a column's `magnitudes` stands for."""
    return pd.Timestamp(int(magnitude), unit="us") if is_date else plain(magnitude)


def as_text(value: Any) -> str:
    """The text by which a value that equals no state is matched."""
    return str(plain(value))


def factorize(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """For each cell its position among the column's distinct values (or -1 for None and NaN), and those values."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.dtype.categories
        is_float = categories.dtype.kind == "f"
        return column.array.codes, (with_natural_type(pd.Series(categories)) if is_float else categories).tolist()
    cells = column
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
        cells = _with_booleans_apart(column)
    values = cells.values
    try:  # text that pandas holds as Python's strings takes half the time as a plain array of them
        positions, distinct = pd.factorize(np.asarray(values) if isinstance(values, pd.arrays.StringArray) else values)
    except TypeError:
        raise InputError(f"Column {column.name!r} holds lists or the like. A cell must hold one value.") from None
    return positions, (pd.Index(distinct) if distinct.dtype.kind in "Mm" else distinct).tolist()


def _with_booleans_apart(column: pd.Series) -> pd.Series:
    """To Python True is 1, but in a table they are two states. So beside 0 or 1 a boolean becomes its text."""
    is_boolean = column.map(lambda cell: isinstance(cell, bool | np.bool_))
    if is_boolean.any() and column[~is_boolean].isin([0, 1]).any():
        return column.mask(is_boolean, column.map(str))
    return column
