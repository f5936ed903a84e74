"""Hill climbing: add, drop or reverse the one edge that gains most, until none gains."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.evolution.parallel import map_in_time, out_of_time
from bnlab.structure.constraints import Constraints, eligible_parents
from bnlab.structure.dags import ancestors_in, members, without
from bnlab.structure.learners.learner import Greedy, Task
from bnlab.structure.scores import Scorer, family_score, scores_with_each


class Moves(NamedTuple):
    """A network, and what each change would gain. After a move, only the changed families are scored again."""

    matrix: np.ndarray  # [child, parent]
    scores: np.ndarray  # [child]: its family's
    gains: np.ndarray  # [child, parent]: what adding that edge, or dropping it, gains

    @classmethod
    def of(cls, task: Task, matrix: np.ndarray, scores: np.ndarray) -> "Moves":
        """The moves from this network. If time runs out, some families are left without any."""
        moves = cls(matrix, scores, np.full(matrix.shape, -np.inf))
        map_in_time(lambda child: _score_moves(task.scorer, task.constraints, moves, child), range(task.n))
        return moves


class HillClimbing(Greedy):
    """Each step is one move."""

    moves: Moves | None = None  # kept from one step to the next

    def improve(self, step: int) -> bool:
        moves = self.moves or Moves.of(self.task, self.matrix, self.scores)
        self.moves = None if out_of_time() else moves
        return _take_best_move(self.task.scorer, self.task.constraints, moves) > 0

    def checkpoint(self) -> Callable[[], None]:
        restore = super().checkpoint()

        def undo() -> None:
            restore()
            self.moves = None

        return undo


def climb_to_the_top(task: Task, matrix: np.ndarray) -> float:
    """Climb from a connectivity matrix, in place, until no move gains or time is up. Returns the whole gain."""
    moves, total = Moves.of(task, matrix, np.zeros(task.n)), 0.0
    while not out_of_time() and (gain := _take_best_move(task.scorer, task.constraints, moves)):
        total += gain
    return total


@kernel
def _score_moves(scorer: Scorer, constraints: Constraints, moves: Moves, child: int) -> None:
    """Score the child's family, and each way to add or drop one parent."""
    parents, gains = members(moves.matrix[child]), moves.gains[child]
    score = moves.scores[child] = family_score(scorer, child, parents)
    for variable in range(len(gains)):
        gains[variable] = -np.inf
    options = eligible_parents(constraints, child, parents, members(constraints.allowed[child]))
    for k, new_score in enumerate(scores_with_each(scorer, child, parents, options, -np.inf)):
        gains[options[k]] = new_score - score
    for parent in parents:
        if not constraints.required[child, parent]:
            gains[parent] = family_score(scorer, child, without(parents, parent)) - score


@kernel
def _take_best_move(scorer: Scorer, constraints: Constraints, moves: Moves) -> float:
    """Make the move that gains most and closes no cycle. Returns its gain, which is 0 at a local optimum."""
    matrix, gains, ancestors = moves.matrix, moves.gains, ancestors_in(moves.matrix)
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
        _score_moves(scorer, constraints, moves, child)
    if reverse:
        matrix[parent, child] = True
        _score_moves(scorer, constraints, moves, parent)
    return best


@subkernel
def _has_detour(matrix: np.ndarray, ancestors: np.ndarray, child: int, parent: int) -> bool:
    """Whether a longer path runs beside an edge, so that reversing the edge would close a cycle."""
    found = False
    for other in range(len(matrix)):
        found |= other != parent and matrix[child, other] and ancestors[other, parent]
    return found
