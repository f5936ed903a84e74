"""How two structures differ."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnlab import plots
from bnlab.data.cases import Edge, read_edges
from bnlab.errors import InputError
from bnlab.network.equivalence import reversible_edges
from bnlab.network.model import as_network
from bnlab.plots.export import Drawn
from bnlab.plots.wording import check_labels


def compare(a: Any, b: Any) -> "Comparison":
    """The differences between two structures.

    Parameters
    ----------
    a, b : Network, result of `learn`, pgmpy model, or list of (parent, child)
        For precision and recall, `a` is the truth and `b` is what was found.

    Returns
    -------
    Comparison
        With `.hamming`, `.shd`, `.precision`, `.recall` and `.table`. It draws itself.

    Examples
    --------
    >>> chain, turned = [("x", "y"), ("y", "z")], [("y", "x"), ("y", "z")]
    >>> compare(chain, turned)
    <Comparison: 1 same, 1 reversed, 0 only in the first, 0 only in the second; Hamming 2, SHD 0>
    >>> found = compare(chain, [("y", "x")])
    >>> found.precision, found.recall
    (1.0, 0.5)
    """
    (variables_a, edges_a, labels_a) = _structure(a)
    (variables_b, edges_b, labels_b) = _structure(b)
    if variables_a and variables_b and set(variables_a).isdisjoint(variables_b):
        raise InputError(f"The networks share no variable: one has {variables_a[0]!r}, the other {variables_b[0]!r}.")
    return Comparison(list(dict.fromkeys(variables_a + variables_b)), edges_a, edges_b, {**labels_b, **labels_a})


def _structure(source: Any) -> tuple[list[Hashable], list[Edge], Mapping[Any, str]]:
    """The variables, the edges and the labels."""
    if isinstance(source, list | tuple | set):
        edges = read_edges(source)
        return list(dict.fromkeys(name for edge in edges for name in edge)), edges, {}
    network = as_network(source)
    return network.variables, network.edges, network.labels


@dataclass(frozen=True, repr=False)
class Comparison(Drawn):
    """What `compare` returns. `first` and `second` are the edges of the two structures."""

    variables: list[Hashable]
    first: list[Edge]
    second: list[Edge]
    _labels: Mapping[Any, str]

    @property
    def hamming(self) -> int:
        """The number of bits in which the connectivity matrices differ. A reversed edge counts 2."""
        return len(set(self.first) ^ set(self.second))

    @property
    def shd(self) -> int:
        """The structural Hamming distance: the number of pairs of variables that the two CPDAGs join differently.

        It is 0 if no observed data can tell the structures apart.
        """
        return len({frozenset(arrow) for arrow in _cpdag(self.first) ^ _cpdag(self.second)})

    @property
    def precision(self) -> float:
        """The share of the second's edges that the first has too, in either direction. NaN if it has none."""
        return _share_found(self.second, among=self.first)

    @property
    def recall(self) -> float:
        """The share of the first's edges that the second has too, in either direction. NaN if it has none."""
        return _share_found(self.first, among=self.second)

    @property
    def table(self) -> pd.DataFrame:
        """The edges that differ: `source`, `target`, and as `kind` "reversed", "only_first" or "only_second"."""
        edges = self._all_edges()
        return edges[edges["kind"] != "same"].reset_index(drop=True)

    def plot(
        self, names: tuple[str, str] = ("first", "second"), *, labels: Mapping[Any, str] | None = None
    ) -> "plots.Graph":
        """One graph of both structures, with the differences marked.

        Parameters
        ----------
        names : pair of str, default ("first", "second")
            What the legend calls the two.
        labels : dict, optional
            The text to show in place of a variable's name.
        """
        labels = check_labels(labels, self._labels)
        return plots.difference_graph(self.variables, self._all_edges(), names, labels=labels)

    def __repr__(self) -> str:
        count = self._all_edges()["kind"].tolist().count
        return (
            f"<Comparison: {count('same')} same, {count('reversed')} reversed, "
            f"{count('only_first')} only in the first, "
            f"{count('only_second')} only in the second; Hamming {self.hamming}, SHD {self.shd}>"
        )

    def _all_edges(self) -> pd.DataFrame:
        first = set(self.first)
        second = set(self.second)
        rows = [
            (a, b, "same" if (a, b) in first else "reversed" if (b, a) in first else "only_second")
            for a, b in self.second
        ]
        rows += [(a, b, "only_first") for a, b in self.first if not {(a, b), (b, a)} & second]
        return pd.DataFrame(rows, columns=["source", "target", "kind"])


def _cpdag(edges: list[Edge]) -> set[Edge]:
    """The equivalence class, with a reversible edge as an arrow each way."""
    return {*edges, *((child, parent) for parent, child in reversible_edges(edges))}


def _share_found(edges: list[Edge], among: list[Edge]) -> float:
    skeleton = set(map(frozenset, among))
    return sum(frozenset(edge) in skeleton for edge in edges) / len(edges) if edges else math.nan
