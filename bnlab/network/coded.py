"""What a network is made of: its variables, parents and tables. `model.py` adds what users can ask of it."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnlab.data.cases import Edge
from bnlab.data.variable import Variable
from bnlab.errors import check_choice, counted, listing
from bnlab.formats.record import Node, Record
from bnlab.network.flat import Flat, as_tables
from bnlab.network.validation import checked_flat, checked_reversible


class CodedNetwork:
    """For each variable the positions of its parents, and a table with an axis for each of them, then for itself."""

    nodes: tuple[Variable, ...]
    parent_indices: tuple[tuple[int, ...], ...]
    tables: tuple[np.ndarray, ...]
    sizes: np.ndarray  # each node's number of states
    order: tuple[int, ...]  # parents before children
    flat: Flat  # for kernels, which must not write to it
    _positions: dict[Hashable, int]
    _reversible: tuple[Edge, ...]

    def __init__(
        self,
        nodes: Sequence[Variable],
        parents: Sequence[Sequence[int]],
        tables: Sequence[np.ndarray],
        reversible: Iterable[Edge] = (),
    ) -> None:
        parents = tuple(tuple(map(int, its_parents)) for its_parents in parents)
        tables = [np.asarray(table, float) for table in tables]
        flat = checked_flat(nodes, parents, tables)
        vars(self).update(
            nodes=tuple(nodes),
            parent_indices=parents,
            tables=tuple(as_tables(flat, _read_only(flat.values), [table.shape for table in tables])),
            sizes=_read_only(flat.sizes),
            order=tuple(flat.order.tolist()),
            flat=flat,
            _positions={node.name: position for position, node in enumerate(nodes)},
        )
        vars(self)["_reversible"] = checked_reversible(reversible, self.edges) if reversible else ()

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The network that a format has read."""
        positions = {node.name: position for position, node in enumerate(record.nodes)}
        return cls(
            [Variable(node.name, tuple(node.states), tuple(node.cuts)) for node in record.nodes],
            [[positions[check_choice("variable", name, positions)] for name in node.parents] for node in record.nodes],
            [node.table for node in record.nodes],
            record.reversible,
        )

    def to_record(self) -> Record:
        """The plain record that every format can write."""
        nodes = zip(self.nodes, self.tables, strict=True)
        return Record(
            tuple(
                Node(node.name, node.states, tuple(self.parents(node.name)), table, node.cuts) for node, table in nodes
            ),
            self._reversible,
        )

    @property
    def variables(self) -> list[Hashable]:
        """The names of the variables."""
        return list(self._positions)

    @property
    def states(self) -> dict[Hashable, list[Any]]:
        """Each variable's states."""
        return {node.name: list(node.states) for node in self.nodes}

    @property
    def edges(self) -> list[Edge]:
        """Each (parent, child)."""
        return [(parent, child) for child in self._positions for parent in self.parents(child)]

    @property
    def reversible(self) -> list[Edge]:
        """The learned edges that neither the data nor the user's constraints orient."""
        return list(self._reversible)

    @cached_property
    def is_rounded(self) -> tuple[bool, ...]:
        """For each node, whether some row of its table sums to 1 only within rounding."""
        return tuple(abs(table.sum(axis=-1) - 1).max() > 1e-12 for table in self.tables)

    def index(self, name: Any) -> int:
        """The position of a variable in `nodes`."""
        try:
            return self._positions[name]
        except (KeyError, TypeError):
            return check_choice("variable", name, self._positions)  # which raises, with the near matches

    def parents(self, variable: Hashable) -> list[Hashable]:
        """A variable's parents, in the order of its table."""
        return [self.nodes[parent].name for parent in self.parent_indices[self.index(variable)]]

    def markov_blanket(self, variable: Hashable) -> list[Hashable]:
        """A variable's parents, its children and their other parents. Given these, nothing else tells about it."""
        return [self.nodes[member].name for member in self.blanket(self.index(variable))]

    def blanket(self, node: int) -> list[int]:
        """`markov_blanket`, by position."""
        children = [child for child, parents in enumerate(self.parent_indices) if node in parents]
        return sorted(set(children).union(*(self.parent_indices[child] for child in (node, *children))) - {node})

    def __repr__(self) -> str:
        size = f"{counted(len(self.nodes), 'variable')} and {counted(len(self.edges), 'edge')}"
        return f"<Network of {size}: {listing(self.variables, 8)}>"

    # A value, like a number or a tuple

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A network cannot be changed. Make another with fit or Network.from_cpts.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CodedNetwork):
            return NotImplemented
        return self._outline() == other._outline() and np.array_equal(self.flat.values, other.flat.values)

    def __hash__(self) -> int:
        return hash(self._outline())

    def _outline(self) -> tuple[Any, ...]:
        return self.nodes, self.parent_indices, self._reversible

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_record, (self.to_record(),)


def _read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be made writable again."""
    return np.asarray(array.data.toreadonly())
