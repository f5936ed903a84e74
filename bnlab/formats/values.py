"""Names, states and cut points as JSON, with their types."""

import datetime
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.errors import InputError, check_choice, check_number
from bnlab.formats.record import Node

MAX_NESTING = 100  # of brackets, tuples and XML elements


class ValueKind(NamedTuple):
    """A type that JSON lacks. A value is written as {its kind's name: its parts}."""

    type: type
    parts: Callable[[Any], list[Any] | tuple[Any, ...]]
    make: Callable[..., Any]


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


VALUE_KINDS = {  # a subclass stands before its base
    "float": ValueKind(float, lambda x: [repr(x)], float),  # only the infinities and NaN
    "tuple": ValueKind(tuple, tuple, lambda *items: items),
    "interval": ValueKind(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "timestamp": ValueKind(pd.Timestamp, lambda x: [x.isoformat(), getattr(x.tz, "key", None)], _timestamp),
    "datetime": ValueKind(datetime.datetime, lambda x: [x.isoformat()], datetime.datetime.fromisoformat),
    "date": ValueKind(datetime.date, lambda x: [x.isoformat()], datetime.date.fromisoformat),
    "time": ValueKind(datetime.time, lambda x: [x.isoformat()], datetime.time.fromisoformat),
    "duration": ValueKind(pd.Timedelta, lambda x: [str(x)], pd.Timedelta),
    "timedelta": ValueKind(datetime.timedelta, lambda x: [x.days, x.seconds, x.microseconds], datetime.timedelta),
    "period": ValueKind(pd.Period, lambda x: [str(x), x.freqstr], pd.Period),
    "decimal": ValueKind(Decimal, lambda x: [str(x)], Decimal),
    "bytes": ValueKind(bytes, lambda x: [x.hex()], bytes.fromhex),
}


def to_json(value: Any) -> Any:
    """A value as JSON can hold it.

    >>> to_json(3), to_json(pd.Interval(0, 5))
    (3, {'interval': [0, 5, 'right']})
    """
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    for name, kind in VALUE_KINDS.items():
        if isinstance(value, kind.type):
            return {name: [to_json(part) for part in kind.parts(value)]}
    raise InputError(f"{value!r} cannot be saved, as it is a {type(value).__name__}. Use text, a number or a date.")


def from_json(value: Any, depth: int = 0) -> Any:
    """The value that `to_json` was given."""
    check_nesting(depth)
    if not isinstance(value, dict | list):
        return value
    if isinstance(value, list) or len(value) != 1:
        raise InputError(f"{value!r:.60} is no name or state.")
    [(name, parts)] = value.items()
    return VALUE_KINDS[check_choice("kind of value", name, VALUE_KINDS)].make(
        *(from_json(part, depth + 1) for part in parts)
    )


def list_from_json(items: Any) -> list[Any]:
    """The values in a list of JSON."""
    if not isinstance(items, list):
        raise InputError(f"Expected a list, not {items!r:.60}.")
    return [from_json(item) for item in items]


def check_nesting(depth: int) -> None:
    """Refuse what is nested too deeply."""
    if depth > MAX_NESTING:
        raise InputError(f"It is nested more deeply than the limit of {MAX_NESTING} levels.")


def check_n_cases(content: dict[str, Any]) -> float | None:
    """The number of cases that a file or a note gives, if any."""
    if (n_cases := content.get("n_cases")) is not None:
        check_number("n_cases", n_cases)
    return n_cases


def intervals_to_json(node: Node) -> dict[str, list[Any]]:
    """A node's cut points and the means of its intervals, as far as it has them."""
    fields = {"cuts": node.cuts, "means": node.means}
    return {key: [to_json(value) for value in values] for key, values in fields.items() if values}


def intervals_from_json(content: dict[str, Any]) -> dict[str, Any]:
    """The fields of a node that `intervals_to_json` wrote."""
    cuts = list_from_json(content.get("cuts", []))
    means = list_from_json(content.get("means", []))
    if means and len(means) != len(cuts) + 1:
        raise InputError(f"It has {len(means)} means, and needs one for each of its {len(cuts) + 1} intervals.")
    return {"cuts": tuple(cuts), "means": tuple(map(float, means))}


def parse_json(text: str | bytes) -> Any:
    """What a JSON text holds."""
    try:
        return json.loads(text)
    except RecursionError:
        check_nesting(MAX_NESTING + 1)
    except ValueError as error:
        raise InputError(f"It is not valid JSON: {error}.") from None


@contextmanager
def well_formed() -> Iterator[None]:
    """Within this, JSON is used as if it had the documented shape. If it has not, that is bad input."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"It lacks {error}.") from None
    except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"It is not as bnlab writes it: {error}.") from None
