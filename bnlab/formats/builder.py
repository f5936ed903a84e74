"""What all readers share: a network is built variable by variable, and checked on the way."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from bnlab.errors import InputError, check_cells, check_choice, check_distinct, check_states, listing, warn
from bnlab.formats.record import Node, Record
from bnlab.formats.spelling import restore

MAX_FILE_VARIABLES = 100_000
MAX_TOTAL_CELLS = 50_000_000  # of all CPTs: a few bytes of a file can stand for a whole CPT


class Builder:
    """A reader declares each variable, asks for the shape of its CPT, and defines the CPT.

    >>> builder = Builder()
    >>> builder.declare("rain", ["yes", "no"])
    >>> builder.define("rain", [], numbers("0.2 0.8", builder.shape("rain", [])))
    >>> builder.record().nodes[0].table
    array([0.2, 0.8])
    """

    def __init__(self) -> None:
        self.states: dict[Hashable, tuple[Any, ...]] = {}
        self.left_out: dict[Hashable, str] = {}  # the kind of each node that changes no probability, such as a utility
        self._nodes: dict[Hashable, Node] = {}
        self._notes: dict[Hashable, str] = {}
        self._labels: dict[Hashable, str] = {}
        self._uniform: list[Hashable] = []
        self._cells = 0

    def declare(self, name: Hashable, states: Sequence[Any], note: str = "", label: str = "") -> None:
        """Add a variable. `note` is the property that bnlab left on it, and `label` the text that its editor shows."""
        if name in self.states:
            raise InputError(f"Two variables are named {name!r}. Rename one.")
        if len(self.states) == MAX_FILE_VARIABLES:
            raise InputError(f"There are more variables than the limit of {MAX_FILE_VARIABLES:,}.")
        if not states:
            raise InputError(f"{name!r} has no states. bnlab reads only discrete variables.")
        check_states(name, len(states))
        check_distinct(states, f"{name!r} has two states named")
        self.states[name] = tuple(states)
        self._notes[name] = note
        self._labels[name] = label

    def shape(self, child: Hashable, parents: Sequence[Hashable]) -> tuple[int, ...]:
        """The shape of the child's CPT, if it is within the limits."""
        for parent in parents:
            if parent in self.left_out:
                raise not_discrete(parent, self.left_out[parent])
        shape = tuple(len(self.states[check_choice("variable", name, self.states)]) for name in (*parents, child))
        if self._cells + check_cells(child, shape) > MAX_TOTAL_CELLS:
            raise InputError(f"With that of {child!r}, the CPTs pass the limit of {MAX_TOTAL_CELLS:,} cells in all.")
        return shape

    def uniform(self, child: Hashable, shape: Sequence[int]) -> np.ndarray:
        """What Hugin and Netica assume where a file gives no probabilities. The user will be warned."""
        self._uniform.append(child)
        return np.full(shape, 1 / shape[-1])

    def define(self, child: Hashable, parents: Sequence[Hashable], cpt: np.ndarray, **fields: Any) -> None:
        """Give a declared variable its parents, its CPT, and any other fields of a `Node`."""
        if child in self._nodes:
            raise InputError(f"{child!r} has two tables of probabilities. Remove one.")
        self._cells += cpt.size
        self._nodes[child] = Node(child, self.states[child], tuple(parents), cpt, **fields)

    def record(self) -> Record:
        """The finished network, with its variables in the order of their declarations."""
        if not self.states:
            raise InputError("It holds no variables.")
        if lacking := [repr(name) for name in self.states if name not in self._nodes]:
            raise InputError(f"There is no table of probabilities for {listing(lacking)}. Is the file cut short?")
        if self.left_out:
            nodes = listing(f"{name!r} ({kind})" for name, kind in self.left_out.items())
            warn(f"These nodes are left out, which changes no probability: {nodes}.")
        if self._uniform:
            names = listing(map(repr, self._uniform))
            warn(f"Where the CPT of {names} has no data, the states are taken as equally likely.")
        return restore([self._nodes[name] for name in self.states], self._notes, self._labels)


def numbers(text: str, shape: Sequence[int]) -> np.ndarray:
    """Probabilities, with spaces or commas between them, as an array of this shape whose last axis varies fastest."""
    try:
        values = np.array(text.replace(",", " ").split(maxsplit=math.prod(shape)), float)
    except ValueError:
        values = np.array([np.nan])
    if values.size != math.prod(shape) or not (values.min(initial=0) >= 0 and values.max(initial=0) < np.inf):
        shown = " ".join(text[:200].split())[:60]
        raise InputError(f"Expected {math.prod(shape):,} probabilities, each a number of at least 0, in {shown!r}.")
    return values.reshape(shape)


def child_first(text: str, shape: Sequence[int]) -> np.ndarray:
    """`numbers` in the order of BIF and XMLBIF 0.2, where the child's state varies slowest."""
    return np.moveaxis(numbers(text, (shape[-1], *shape[:-1])), 0, -1)


def deterministic(results: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """The CPT that is sure of one state, given by its position, for each configuration of the parents."""
    if len(results) != math.prod(shape[:-1]):
        raise InputError(f"It needs {math.prod(shape[:-1]):,} resulting states, not {len(results):,}.")
    return np.equal.outer(results, range(shape[-1])).reshape(shape).astype(float)


def not_discrete(name: Hashable, kind: str) -> InputError:
    """The refusal of a node that a discrete Bayesian network cannot hold."""
    return InputError(
        f"Node {name!r} is of the kind {kind!r}, and bnlab reads only discrete chance nodes. Remove or convert it."
    )
