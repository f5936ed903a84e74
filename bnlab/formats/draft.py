"""What all readers share: a network that is put together as its file tells it, and checked on the way."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from bnlab.errors import InputError, check_cells, check_choice, check_distinct, check_states, listing
from bnlab.formats.notes import restore
from bnlab.formats.record import Node, Record

MAX_VARIABLES = 100_000
MAX_TOTAL_CELLS = 50_000_000  # of all tables: a few bytes of a file can stand for a whole table


class Draft:
    """A reader declares each variable, asks for the shape of its table, and defines the table.

    >>> draft = Draft()
    >>> draft.declare("rain", ["yes", "no"])
    >>> draft.define("rain", [], numbers("0.2 0.8", draft.shape("rain", [])))
    >>> draft.record().nodes[0].table
    array([0.2, 0.8])
    """

    def __init__(self) -> None:
        self.states: dict[Hashable, tuple[Any, ...]] = {}
        self._nodes: dict[Hashable, Node] = {}
        self._notes: dict[Hashable, str] = {}
        self._cells = 0

    def declare(self, name: Hashable, states: Sequence[Any], note: str | None = None) -> None:
        """Add a variable. `note` is the text of the property that bnlab left on it, if any."""
        if name in self.states:
            raise InputError(f"Two variables are named {name!r}. Rename one.")
        if len(self.states) == MAX_VARIABLES:
            raise InputError(f"There are more variables than the limit of {MAX_VARIABLES:,}.")
        if not states:
            raise InputError(f"{name!r} has no states. bnlab reads only discrete variables.")
        check_states(name, len(states))
        check_distinct(states, f"{name!r} has two states named")
        self.states[name] = tuple(states)
        if note:
            self._notes[name] = note

    def shape(self, child: Hashable, parents: Sequence[Hashable]) -> tuple[int, ...]:
        """The shape of the child's table, if it is within the limits."""
        shape = tuple(len(self.states[check_choice("variable", name, self.states)]) for name in (*parents, child))
        if self._cells + check_cells(child, shape) > MAX_TOTAL_CELLS:
            raise InputError(f"With that of {child!r}, the tables pass the limit of {MAX_TOTAL_CELLS:,} cells in all.")
        return shape

    def define(self, child: Hashable, parents: Sequence[Hashable], table: np.ndarray, cuts: Sequence[Any] = ()) -> None:
        """Give a declared variable its parents and table."""
        if child in self._nodes:
            raise InputError(f"{child!r} has two tables. Remove one.")
        self._cells += table.size
        self._nodes[child] = Node(child, self.states[child], tuple(parents), table, tuple(cuts))

    def record(self) -> Record:
        """The finished network, with its variables in the order of their declarations."""
        if not self.states:
            raise InputError("It holds no variables.")
        if lacking := [repr(name) for name in self.states if name not in self._nodes]:
            raise InputError(f"There is no table of probabilities for {listing(lacking)}. Is the file cut short?")
        return restore([self._nodes[name] for name in self.states], self._notes)


def numbers(text: str, shape: Sequence[int]) -> np.ndarray:
    """Probabilities with spaces between them as an array of this shape, whose last axis varies fastest."""
    try:
        values = np.array(text.split(maxsplit=math.prod(shape)), float)
    except ValueError:
        values = np.array([np.nan])
    if values.size != math.prod(shape) or not (values.min(initial=0) >= 0 and values.max(initial=0) < np.inf):
        shown = " ".join(text[:200].split())[:60]
        raise InputError(f"Expected {math.prod(shape):,} probabilities, each a number of at least 0, in {shown!r}.")
    return values.reshape(shape)


def not_discrete(name: Hashable, kind: str) -> InputError:
    """The refusal of a node that a discrete Bayesian network cannot hold."""
    return InputError(
        f"Node {name!r} is of the kind {kind!r}, and bnlab reads only discrete chance nodes. Remove or convert it."
    )
