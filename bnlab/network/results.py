"""Answers about the graph that draw themselves."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from bnlab import plots
from bnlab.data.cases import Edge
from bnlab.errors import counted, listing
from bnlab.network.equivalence import reversible_edges, v_structures
from bnlab.plots.export import Drawn
from bnlab.plots.wording import Labels, check_labels


class _Graphed(Drawn):
    """A result that a notebook shows as a graph."""

    _graph: Callable[..., "plots.Graph"]
    _labels: Labels

    def plot(self, *, focus: Any = None, labels: Labels = None) -> "plots.Graph":
        """The graph. `focus` and `labels` are those of `Network.plot`."""
        return self._graph(focus=focus, labels=check_labels(labels, self._labels))


class CPDAG(_Graphed):
    """An equivalence class of DAGs, as a completed partially directed acyclic graph. `Network.cpdag` makes one.

    Attributes
    ----------
    edges : list of (parent, child)
        The edges that point the same way in every DAG of the class.
    undirected : list of pairs
        The edges that point one way in some, and the other way in others.
    v_structures : list of (a, c, b)
        Each a -> c <- b in which no edge joins a and b.
    """

    def __init__(self, variables: list[Hashable], edges: list[Edge], labels: Labels = None) -> None:
        self.undirected = reversible_edges(edges)
        undirected = set(self.undirected)
        self.edges = [edge for edge in edges if edge not in undirected]
        self.v_structures = v_structures(edges)
        self._graph = partial(plots.network_graph, variables, edges, undirected=undirected)
        self._labels = labels

    def __eq__(self, other: object) -> bool:
        """Whether both are the same class: they direct the same edges, and leave the same ones undirected."""
        if not isinstance(other, CPDAG):
            return NotImplemented
        mine, theirs = ({*each.edges, *map(frozenset, each.undirected)} for each in (self, other))
        return mine == theirs

    def __repr__(self) -> str:
        return f"<CPDAG of {counted(len(self.edges), 'directed edge')} and {len(self.undirected):,} undirected>"


class OpenPath(_Graphed, list[Hashable]):
    """The variables along a path that is not blocked. `Network.open_path` makes one."""

    def __init__(
        self,
        path: list[Hashable],
        question: list[list[Hashable]],
        variables: list[Hashable],
        edges: list[Edge],
        labels: Labels,
    ) -> None:
        super().__init__(path)
        a, b, given = (listing((labels or {}).get(name, name) for name in names) for names in question)
        finding = f"The marked path from {a} to {b} is open" if path else f"Every path from {a} to {b} is blocked"
        note = f"{finding}, given {given or 'nothing'}."
        seen = dict.fromkeys(question[2])
        self._graph = partial(plots.network_graph, variables, edges, evidence=seen, path=path, note=note)
        self._labels = labels
