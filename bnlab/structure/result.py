"""What a structure search returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.data.cases import Cases, Edge
from bnlab.errors import check_integer
from bnlab.evolution.search import Generation, as_history
from bnlab.network.equivalence import reversible_edges
from bnlab.network.fitting import fit_cases
from bnlab.network.model import Network
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SCORE_LABELS = {"bic": "BIC", "aic": "AIC", "k2": "K2 score", "bdeu": "BDeu score"}


@dataclass(frozen=True, eq=False, repr=False)
class StructureResult:
    """The best network of a search, and how the search got there. The tables are fitted on first use."""

    cases: Cases
    constraints: Constraints
    method: str
    score_name: str
    prior: float
    generations: list[Generation]

    @property
    def score(self) -> float:
        return self.generations[-1].best

    @property
    def history(self) -> pd.DataFrame:
        return as_history(self.generations)

    @property
    def edges(self) -> list[Edge]:
        return self.edges_at(-1)

    @property
    def structure(self) -> np.ndarray:
        """The best network as rows of (parent, child), by position."""
        return self._structure(-1)

    @cached_property
    def network(self) -> Network:
        return self.network_at(-1)

    def edges_at(self, generation: int) -> list[Edge]:
        """The edges of that generation's best network, which cost no fitting."""
        return self.cases.named(sorted(self._structure(generation).tolist(), key=lambda edge: edge[::-1]))

    def network_at(self, generation: int) -> Network:
        """The best network of that generation."""
        return fit_structure(self.cases, self.constraints, self._structure(generation), self.prior)

    def plot(self) -> "Figure":
        """The search's convergence."""
        return plots.convergence(self.history, measure=SCORE_LABELS[self.score_name])

    def __repr__(self) -> str:
        return (
            f"<Search by {self.method!r}: {SCORE_LABELS[self.score_name]} {self.score:,.1f}, "
            f"{len(self.structure)} edges among {len(self.cases.variables)} variables>"
        )

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**self.network._repr_mimebundle_(**options), "text/plain": repr(self)}

    def _structure(self, generation: int) -> np.ndarray:
        count = len(self.generations)
        return self.generations[check_integer("generation", generation, -count, count - 1)].solution


def fit_structure(cases: Cases, constraints: Constraints, structure: np.ndarray, prior: float) -> Network:
    """The network of rows of (parent, child), with its reversible edges marked."""
    parents = parents_in(len(cases.variables), structure)
    return fit_cases(cases, parents, prior, cases.named(reversible_under(constraints, structure)))


def reversible_under(constraints: Constraints, structure: np.ndarray) -> list[tuple[int, int]]:
    """The edges that neither the data nor the constraints orient."""
    edges = sorted(map(tuple, structure.tolist()))
    known = [(a, b) for a, b in edges if constraints.required[b, a] or not constraints.allowed[a, b]]
    return reversible_edges(edges, known)
