"""How two structures differ."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnlab import plots
from bnlab.data.cases import Edge, read_edges
from bnlab.errors import InputError
from bnlab.network.equivalence import reversible_edges
from bnlab.network.model import as_network


def compare(a: Any, b: Any) -> "Comparison":
    """The differences between two networks, results of `learn`, pgmpy models or lists of edges.

    >>> chain, turned = [("x", "y"), ("y", "z")], [("y", "x"), ("y", "z")]
    >>> compare(chain, turned)
    <Comparison: 1 same, 1 reversed, 0 only in the first, 0 only in the second; Hamming 2, SHD 0>
    """
    (variables_a, edges_a), (variables_b, edges_b) = _structure(a), _structure(b)
    if variables_a and variables_b and set(variables_a).isdisjoint(variables_b):
        raise InputError(f"The networks share no variable: one has {variables_a[0]!r}, the other {variables_b[0]!r}.")
    return Comparison(list(dict.fromkeys(variables_a + variables_b)), edges_a, edges_b)


def _structure(source: Any) -> tuple[list[Hashable], list[Edge]]:
    if isinstance(source, list | tuple | set):
        edges = read_edges(source)
        return list(dict.fromkeys(name for edge in edges for name in edge)), edges
    network = as_network(source)
    return network.variables, network.edges


@dataclass(frozen=True, repr=False)
class Comparison:
    variables: list[Hashable]
    first: list[Edge]
    second: list[Edge]

    @property
    def hamming(self) -> int:
        """The bits in which the connectivity matrices differ, so a reversed edge counts 2."""
        return len(set(self.first) ^ set(self.second))

    @property
    def shd(self) -> int:
        """The pairs of variables that the equivalence classes join differently: 0 if no data can tell them apart."""
        return len({frozenset(arrow) for arrow in _arrows(self.first) ^ _arrows(self.second)})

    @property
    def table(self) -> pd.DataFrame:
        """The edges that differ: `source`, `target`, and as `kind` "reversed", "only_first" or "only_second"."""
        edges = self._all_edges()
        return edges[edges["kind"] != "same"].reset_index(drop=True)

    def plot(self, names: tuple[str, str] = ("first", "second")) -> "plots.Graph":
        """One graph of both, with the differences marked."""
        return plots.difference_graph(self.variables, self._all_edges(), names)

    def __repr__(self) -> str:
        count = self._all_edges()["kind"].tolist().count
        return (
            f"<Comparison: {count('same')} same, {count('reversed')} reversed, "
            f"{count('only_first')} only in the first, "
            f"{count('only_second')} only in the second; Hamming {self.hamming}, SHD {self.shd}>"
        )

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**self.plot()._repr_mimebundle_(**options), "text/plain": repr(self)}

    def _all_edges(self) -> pd.DataFrame:
        first, second = set(self.first), set(self.second)
        rows = [
            (a, b, "same" if (a, b) in first else "reversed" if (b, a) in first else "only_second")
            for a, b in self.second
        ]
        rows += [(a, b, "only_first") for a, b in self.first if not {(a, b), (b, a)} & second]
        return pd.DataFrame(rows, columns=["source", "target", "kind"])


def _arrows(edges: list[Edge]) -> set[Edge]:
    """The equivalence class, with a reversible edge as an arrow each way."""
    return {*edges, *((child, parent) for parent, child in reversible_edges(edges))}
