"""What a network is made of. Inside the package, variables and states are known by their positions."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlab.data.variable import Variable
from bnlab.errors import check_choice
from bnlab.inference.arrays import as_cpts
from bnlab.network.validation import checked_arrays

if TYPE_CHECKING:
    import networkx


class Parts:
    """The checked variables, parents and CPTs of a network. Read them, and never write to them."""

    def __init__(self, nodes: Sequence[Variable], parents: Sequence[Sequence[int]], cpts: Sequence[Any]) -> None:
        cpts = [np.asarray(cpt, float) for cpt in cpts]
        self.nodes = tuple(nodes)
        self.parents = tuple(tuple(map(int, its_parents)) for its_parents in parents)
        self.arrays = checked_arrays(self.nodes, self.parents, cpts)  # for kernels
        # A CPT has an axis for each parent, and then one for the node's own states.
        self.cpts = tuple(as_cpts(self.arrays, _read_only(self.arrays.values), [cpt.shape for cpt in cpts]))
        self.sizes = _read_only(self.arrays.sizes)  # each node's number of states
        self.order = tuple(self.arrays.order.tolist())  # parents before children
        self._positions = {node.name: position for position, node in enumerate(self.nodes)}

    def index(self, name: Any) -> int:
        """The position of the variable with this name."""
        try:
            return self._positions[name]
        except (KeyError, TypeError):
            return check_choice("variable", name, self._positions)  # which raises, with the near matches

    def indices(self, names: Any) -> list[int]:
        """The positions of one variable or of several, each once."""
        is_one = isinstance(names, str) or not isinstance(names, Iterable)
        is_one = is_one or (isinstance(names, tuple) and names in self.names(range(len(self.nodes))))
        return list(dict.fromkeys(map(self.index, [names] if is_one else names)))

    def names(self, nodes: Any) -> list[Hashable]:
        """The names of the variables at these positions."""
        return [self.nodes[node].name for node in nodes]

    def children(self, node: int) -> list[int]:
        """The nodes that have this one as a parent."""
        return [child for child, parents in enumerate(self.parents) if node in parents]

    def blanket(self, node: int) -> list[int]:
        """The node's Markov blanket: its parents, its children and their other parents."""
        children = self.children(node)
        return sorted(set(children).union(*(self.parents[child] for child in (node, *children))) - {node})

    @cached_property
    def graph(self) -> "networkx.DiGraph":
        """The DAG over the positions, for the algorithms of networkx."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(range(len(self.nodes)))
        graph.add_edges_from((parent, child) for child, parents in enumerate(self.parents) for parent in parents)
        return networkx.freeze(graph)

    @cached_property
    def is_rounded(self) -> tuple[bool, ...]:
        """For each node, whether some row of its CPT sums to 1 only within rounding."""
        return tuple(abs(cpt.sum(axis=-1) - 1).max() > 1e-12 for cpt in self.cpts)


def parent_lists(n: int, edges: Iterable[Sequence[int]]) -> list[list[int]]:
    """Each node's parents, in the order of the edges.

    >>> parent_lists(3, [(1, 2), (0, 2)])
    [[], [], [1, 0]]
    """
    parents: list[list[int]] = [[] for _ in range(n)]
    for parent, child in edges:
        parents[child].append(parent)
    return parents


def _read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be made writable again."""
    return np.asarray(array.data.toreadonly())
