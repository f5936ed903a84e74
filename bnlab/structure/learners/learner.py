"""What the searches by a score have in common: their task."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bnlab.caching import cached_property
from bnlab.evolution.algorithm import Step
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import structure_of
from bnlab.structure.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Task:
    """What a search is given: how to score a family, and which edges it must and may have."""

    scorer: Scorer
    constraints: Constraints
    order: np.ndarray | None = None  # the user's, which the constraints already enforce

    @property
    def n(self) -> int:
        """The number of variables."""
        return len(self.constraints.allowed)

    @cached_property
    def required(self) -> list[frozenset[int]]:
        """The parents that each variable must have. Mostly there are none."""
        return [frozenset(np.flatnonzero(row).tolist()) for row in self.constraints.required]

    @cached_property
    def allowed(self) -> list[list[bool]]:
        """[child][parent]: whether the child may have that parent."""
        return self.constraints.allowed.tolist()

    def options(self, child: int, parents: Collection[int], among: Iterable[int]) -> list[int]:
        """Those of the variables that the child could take as one more parent."""
        if len(parents) >= self.constraints.max_parents:
            return []
        is_allowed = self.allowed[child]
        return [variable for variable in among if is_allowed[variable] and variable not in parents]

    def score(self, parents: Sequence[Collection[int]]) -> float:
        """A network's score is the sum over its families."""
        return sum(map(self.scorer.family, range(self.n), parents))

    def step(self, parents: Sequence[Collection[int]], is_last: bool = False) -> Step:
        """The network as a row of the history."""
        return Step(structure_of(parents), self.score(parents), is_last=is_last)
