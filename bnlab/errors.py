"""What bnlab refuses, and how it says so."""

import difflib
import math
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

MAX_STATES = 10_000  # of one variable
MAX_CELLS = 10_000_000  # of one CPT: 80 MB
MAX_PARENTS = 62  # NumPy's arrays have at most 64 axes; only parents with one state can get this far
NO_VALUE: Any = object()  # None is a value that a message may advise


@dataclass(frozen=True)
class Argument:
    """An argument that a message names. The command shows it as an option, and a panel as a field.

    >>> print(Argument("cv"), Argument("sep", ...), Argument("gaps", [-99]))
    cv sep= gaps=[-99]
    """

    name: str
    value: Any = NO_VALUE  # the value that the message is about, or ... for one that the user must choose

    @property
    def has_value(self) -> bool:
        return self.value is not NO_VALUE and self.value is not ...

    def __str__(self) -> str:
        if self.value is NO_VALUE:
            return self.name
        return f"{self.name}={self.value!r}" if self.has_value else f"{self.name}="


class Message(str):
    """Text that knows which arguments it names. Its parts are texts, arguments and other messages.

    >>> message = Message("If it stands for a missing value, pass ", Argument("gaps", [-99]), ".")
    >>> message
    'If it stands for a missing value, pass gaps=[-99].'
    >>> message.worded(lambda argument: f"--{argument.name}")
    'If it stands for a missing value, pass --gaps.'
    """

    parts: list[str | Argument]

    def __new__(cls, *parts: str | Argument) -> "Message":
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = []
        for part in parts:
            message.parts += part.parts if isinstance(part, Message) else [part]
        return message

    @property
    def arguments(self) -> list[Argument]:
        return [part for part in self.parts if isinstance(part, Argument)]

    def worded(self, word: Callable[[Argument], str]) -> str:
        """The text, with `word(argument)` in the place of each argument."""
        return "".join(word(part) if isinstance(part, Argument) else part for part in self.parts)


class InputProblem(Exception):
    """What errors and warnings share. Each is made from the parts of its `Message`."""

    question: Any = None  # a `Question`, if an argument would settle the problem

    def __init__(self, *parts: str | Argument, fact: str = "") -> None:
        self.message = Message(*parts)
        self.fact = fact  # a sentence that quotes no cell and names no argument, so that a report can print it
        super().__init__(str(self.message))

    def locate(self, where: str) -> None:
        """Put a file, a line or a node before the message."""
        self.message = Message(f"{where}: ", self.message)
        self.args = (str(self.message),)


class InputError(InputProblem, ValueError):
    """Bad input. The message names the column, state, edge or line, and says what to do."""


class InputWarning(InputProblem, UserWarning):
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


def warn(*parts: str | Argument, fact: str = "") -> None:
    """Give the warning whose message has these parts."""
    give_warning(InputWarning(*parts, fact=fact))


def give_warning(warning: InputWarning) -> None:
    """Warn in the name of bnlab, not of one of its lines: a saved notebook then holds no path of its author's."""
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
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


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
    raise InputError(Argument(name), f" must be a whole number {_bounds(low, high)}, not {value!r}.")


def check_number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """The argument as a float, if it is a finite number within the bounds."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value) and low <= float(value) <= high:
        return float(value)
    raise InputError(Argument(name), f" must be a number {_bounds(low, high)}, not {value!r}.")


def _bounds(low: float, high: float) -> str:
    least, most = (f"{bound:,}".removesuffix(".0") for bound in (low, high))
    return f"of at least {least}" if high == math.inf else f"from {least} to {most}"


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
