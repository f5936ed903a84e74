"""What a structure search returns."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.caching import cached_property
from bnlab.data.cases import Edge
from bnlab.errors import InputError, check_integer, counted
from bnlab.evolution.search import Generation, as_history
from bnlab.network.model import Network
from bnlab.network.validation import check_edges
from bnlab.plots.export import Displayed
from bnlab.structure.constraints import arrows
from bnlab.structure.dags import parents_in
from bnlab.structure.problem import LearningProblem

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SCORE_LABELS = {
    "trend": "Trend score",
    "sparse": "Score with a sparse prior",
    "bic": "BIC",
    "aic": "AIC",
    "k2": "K2 score",
    "bdeu": "BDeu score",
}


@dataclass(frozen=True, eq=False, repr=False)
class StructureResult(Displayed):
    """The best network of a search, and how the search got there. It draws itself as that network."""

    method: str
    _problem: LearningProblem
    _generations: list[Generation]
    _edited: np.ndarray | None = None  # the structure that takes the place of the search's best

    @cached_property
    def network(self) -> Network:
        """The best network. Its CPTs are fitted on first use."""
        return self._problem.network(self._structure)

    @property
    def edges(self) -> list[Edge]:
        """Each (parent, child) of the best network."""
        return self._problem.cases.named(sorted(self._structure.tolist(), key=lambda edge: edge[::-1]))

    @property
    def variables(self) -> list[Hashable]:
        """The names of the variables."""
        return self._problem.cases.names[:]

    @property
    def scored_by(self) -> str | None:
        """The name of the score that the search maximised: under "auto", the one that was chosen. None for "pc".

        Examples
        --------
        >>> import bnlab
        >>> bnlab.learn(bnlab.datasets.network("asia").sample(500)).scored_by
        'sparse'
        """
        return None if self.method == "pc" else self._problem.scored_by

    @cached_property
    def score(self) -> float:
        """The network's score of the name `scored_by`, but under "sparse" its BIC. Higher is better.

        An outcome's regression is charged for its coefficients, and not for the cells of its CPT. Where values are
        missing, this is the score of the completed table.
        """
        return self._problem.score_of(self._structure, self._score_name)

    @property
    def fitness(self) -> float:
        """What the search maximised, as in `history`."""
        if self._edited is None:
            return self._generations[-1].best
        return self._problem.score_of(self._edited, self.scored_by or self._score_name)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each generation: its best and mean fitness, its diversity, and the work so far."""
        return as_history(self._generations)

    def at(self, generation: int) -> "StructureResult":
        """The result as it stood after that generation. -1 is the last.

        Examples
        --------
        >>> import bnlab
        >>> result = bnlab.learn(bnlab.datasets.network("asia").sample(500), "matrix")
        >>> result.at(0).fitness < result.at(-1).fitness
        True
        """
        count = len(self._generations)
        last = check_integer("generation", generation, -count, count - 1) % count
        return replace(self, _generations=self._generations[: last + 1], _edited=None)

    def edges_at(self, generation: int) -> list[Edge]:
        """The edges of that generation's best network."""
        return self.at(generation).edges

    def network_at(self, generation: int) -> Network:
        """The best network of that generation."""
        return self.at(generation).network

    def edit(
        self, add: Iterable[Edge] = (), drop: Iterable[Edge] = (), reverse: Iterable[Edge] = ()
    ) -> "StructureResult":
        """A new result with some edges changed, refitted to the same table with the same cut points.

        Parameters
        ----------
        add, drop, reverse : list of (parent, child)
            Edges to add; and edges of this result to drop, or to turn round.

        Examples
        --------
        >>> import bnlab
        >>> result = bnlab.learn(bnlab.datasets.titanic(), outcome="survived")
        >>> edited = result.edit(drop=[("sex", "survived")])
        >>> edited.network.parents("survived"), edited.score < result.score
        (['age', 'class'], True)
        """
        cases = self._problem.cases
        edges = set(map(tuple, self._structure.tolist()))
        added = cases.edge_indices(add, "add")
        dropped = cases.edge_indices(drop, "drop")
        turned = cases.edge_indices(reverse, "reverse")
        if absent := [edge for edge in dropped + turned if edge not in edges]:
            raise InputError(f"The network has no edge {arrows(cases, absent)}, so it cannot be dropped or reversed.")
        edges = edges.difference(dropped, turned).union(added, [(child, parent) for parent, child in turned])
        structure = np.array(sorted(edges), np.int32).reshape(-1, 2)
        check_edges(cases.variables, parents_in(len(cases.names), structure))
        return replace(self, _edited=structure)

    def compares_with(self, other: "StructureResult") -> bool:
        """Whether the two results' scores and fitnesses can be compared.

        They can if both have the same cases, cut points and score. The method, the seed and the knowledge may differ,
        but "pc" compares only with "pc", and an outcome's regression only with one of the same outcome.

        Parameters
        ----------
        other : result of `learn`

        Examples
        --------
        >>> import bnlab
        >>> table = bnlab.datasets.titanic()
        >>> result = bnlab.learn(table, score="bic")
        >>> result.compares_with(bnlab.learn(table, "hill_climb", score="bic"))
        True
        >>> result.compares_with(bnlab.learn(table, score="bic", bins=3))
        False
        """
        if not isinstance(other, StructureResult):
            raise InputError(f"Expected a result of learn, not {type(other).__name__}.")
        return self._measure == other._measure and self._problem.has_the_cases_of(other._problem)

    def plot(self) -> "Figure":
        """The search's convergence: its best and mean fitness in each generation."""
        measure = SCORE_LABELS[self.scored_by] if self.scored_by else "pairs without an edge"
        return plots.convergence(self.history, measure=measure)

    def __repr__(self) -> str:
        return (
            f"<Search by {self.method!r}{'' if self._edited is None else ', edited'}: "
            f"{SCORE_LABELS[self._score_name]} {self.score:,.1f}, "
            f"{counted(len(self._structure), 'edge')} among {counted(len(self.variables), 'variable')}>"
        )

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**self.network._repr_mimebundle_(**options), "text/plain": repr(self)}

    @property
    def _structure(self) -> np.ndarray:
        return self._problem.with_outcome(self._generations[-1].solution) if self._edited is None else self._edited

    @property
    def _score_name(self) -> str:
        name = self.scored_by or self._problem.score
        return "bic" if name in ("auto", "sparse") else name

    @property
    def _measure(self) -> tuple[Any, ...]:
        """All that a score depends on, beside the cases and the structure."""
        ess = self._problem.ess if self._score_name == "bdeu" else None
        return self.scored_by, self._score_name, ess, self._problem.outcome


def problem_of(result: StructureResult) -> tuple[LearningProblem, np.ndarray]:
    """For the rest of the package: what a result was learned from, and its structure."""
    return result._problem, result._structure
