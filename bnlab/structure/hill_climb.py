"""Hill climbing: add, drop or reverse the one edge that gains most, until none gains."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.evolution.parallel import map_in_time, out_of_time
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import ancestry
from bnlab.structure.learner import Greedy, Task
from bnlab.structure.parent_sets import candidates, members, without
from bnlab.structure.scores import Scorer, family_score, scores_with_each


class Climber(NamedTuple):
    matrix: np.ndarray  # [child, parent]
    scores: np.ndarray  # [child]: its family's
    gains: np.ndarray  # [child, parent]: what adding that edge, or dropping it, gains

    @classmethod
    def at(cls, matrix: np.ndarray, scores: np.ndarray, task: Task) -> "Climber":
        """A climber that stands on this network, and has looked around."""
        climber = cls(matrix, scores, np.full(matrix.shape, -np.inf))
        map_in_time(lambda child: look_around(task.scorer, task.constraints, climber, child), range(task.n))
        return climber


class HillClimbing(Greedy):
    """Each step is one move."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.climber: Climber | None = None

    def improve(self, step: int) -> bool:
        climber = self.climber or Climber.at(self.matrix, self.scores, self.task)
        self.climber = None if out_of_time() else climber  # a late one may not have seen every family
        return take_best_move(self.task.scorer, self.task.constraints, climber)

    def checkpoint(self) -> Callable[[], None]:
        restore = super().checkpoint()

        def undo() -> None:
            restore()
            self.climber = None

        return undo


@kernel
def look_around(scorer: Scorer, constraints: Constraints, climber: Climber, child: int) -> None:
    """Score the child's family, and each change of one parent."""
    parents, gains = members(climber.matrix[child]), climber.gains[child]
    score = climber.scores[child] = family_score(scorer, child, parents)
    for variable in range(len(gains)):
        gains[variable] = -np.inf
    extras = candidates(constraints, child, parents, members(constraints.allowed[child]))
    for k, with_extra in enumerate(scores_with_each(scorer, child, parents, extras, -np.inf)):
        gains[extras[k]] = with_extra - score
    for parent in parents:
        if not constraints.required[child, parent]:
            gains[parent] = family_score(scorer, child, without(parents, parent)) - score


@kernel
def take_best_move(scorer: Scorer, constraints: Constraints, climber: Climber) -> bool:
    """Make the move that gains most and closes no cycle. False at a local optimum."""
    matrix, gains, ancestors = climber.matrix, climber.gains, ancestry(climber.matrix)
    best, move = 0.0, (-1, -1, False)
    for child in range(len(matrix)):
        for parent in range(len(matrix)):
            gain, is_edge = gains[child, parent], matrix[child, parent]
            if gain > best and (is_edge or not ancestors[parent, child]):
                best, move = gain, (child, parent, False)
            if is_edge and gain + gains[parent, child] > best and not _has_detour(matrix, ancestors, child, parent):
                best, move = gain + gains[parent, child], (child, parent, True)
    child, parent, reverse = move
    if best > 0:
        matrix[child, parent] = not matrix[child, parent]
        look_around(scorer, constraints, climber, child)
    if reverse:
        matrix[parent, child] = True
        look_around(scorer, constraints, climber, parent)
    return best > 0


@subkernel
def _has_detour(matrix: np.ndarray, ancestors: np.ndarray, child: int, parent: int) -> bool:
    """Whether a longer path runs beside an edge, so that reversing the edge would close a cycle."""
    found = False
    for other in range(len(matrix)):
        found |= other != parent and matrix[child, other] and ancestors[other, parent]
    return found
