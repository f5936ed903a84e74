"""What bnlab refuses, and how it says so."""

import difflib
import math
import warnings
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

MAX_STATES = 10_000  # of one variable
MAX_CELLS = 10_000_000  # of one CPT: 80 MB
MAX_PARENTS = 62  # NumPy's arrays have at most 64 axes; only parents with one state can get this far


class InputError(ValueError):
    """Bad input. The message names the column, state, edge or line, and says what to do."""


class InputWarning(UserWarning):
    """The input was read, but perhaps not as its author meant it."""


_recorded: ContextVar[list[InputWarning] | None] = ContextVar("recorded warnings", default=None)


@contextmanager
def recording() -> Iterator[list[InputWarning]]:
    """Collect this thread's warnings in a list, and do not show them. `warnings.catch_warnings` takes every thread's.

    >>> with recording() as caught:
    ...     warn("Column 'id' is left out.")
    >>> caught
    [InputWarning("Column 'id' is left out.")]
    """
    caught: list[InputWarning] = []
    token = _recorded.set(caught)
    try:
        yield caught
    finally:
        _recorded.reset(token)


def warn(message: str | InputWarning) -> None:
    """Warn in the name of bnlab, not of one of its lines: a saved notebook then holds no path of its author's."""
    warning = message if isinstance(message, InputWarning) else InputWarning(message)
    if (caught := _recorded.get()) is None:
        warnings.warn_explicit(warning, InputWarning, "bnlab", 0)
    else:
        caught.append(warning)


def listing(values: Iterable[object], most: int = 12) -> str:
    """The values as a short list in words.

    >>> listing("abcde", most=3)
    'a, b, c and 2 more'
    """
    texts = [str(value) for value in values]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    """So many of something.

    >>> counted(1, "edge"), counted(1200, "edge")
    ('1 edge', '1,200 edges')
    """
    return f"{count:,} {noun}" + "s" * (count != 1)


def suggestion(value: object, known: Iterable[object]) -> str:
    """A sentence that offers the near matches of a value, or nothing.

    >>> suggestion("Smok", ["smoke", "lung"])
    " Did you mean 'smoke'?"
    """
    by_text = {str(name).casefold(): name for name in known}
    near = difflib.get_close_matches(str(value).casefold()[:200], by_text, n=3)
    return f" Did you mean {' or '.join(repr(by_text[text]) for text in near)}?" if near else ""


def check_choice(kind: str, value: Any, known: Collection[Any]) -> Any:
    """The value, if it is one of the known methods, variables or the like."""
    if isinstance(value, Hashable) and value in known:
        return value
    raise InputError(f"There is no {kind} {value!r}.{suggestion(value, known)} Choose from {listing(known)}.")


def check_integer(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """The argument as an int, if it is a whole number within the bounds."""
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    raise InputError(f"{name} must be a whole number {_bounds(low, high)}, not {value!r}.")


def check_number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """The argument as a float, if it is a finite number within the bounds."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value) and low <= float(value) <= high:
        return float(value)
    raise InputError(f"{name} must be a number {_bounds(low, high)}, not {value!r}.")


def _bounds(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"


def check_states(name: Hashable, n_states: int) -> None:
    """Refuse a variable with too many states."""
    if n_states > MAX_STATES:
        raise InputError(f"{name!r} has {n_states:,} states, and the limit is {MAX_STATES:,}. Group them or drop it.")


def check_distinct(values: Sequence[Hashable], complaint: str) -> None:
    """Refuse names or states of which one comes twice. It ends the complaint."""
    if len(set(values)) < len(values):
        raise InputError(f"{complaint} {Counter(values).most_common(1)[0][0]!r}. Rename or drop one.")


def check_cells(name: Hashable, sizes: Collection[int]) -> int:
    """The cells of a family's CPT, given the numbers of states in the family. Too many are refused."""
    if len(sizes) - 1 > MAX_PARENTS:
        raise InputError(f"{name!r} has {len(sizes) - 1:,} parents, and the limit is {MAX_PARENTS}.")
    cells = math.prod(map(int, sizes))
    if cells > MAX_CELLS:
        raise InputError(
            f"The CPT of {name!r} would have about 10^{math.log10(cells):.0f} cells, and the limit is {MAX_CELLS:,}. "
            "Give it fewer parents, or parents with fewer states."
        )
    return cells
