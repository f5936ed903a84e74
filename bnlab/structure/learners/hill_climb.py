"""Hill climbing: add, drop or reverse the one edge that gains most, until none gains.

A score is a sum over families. So a move changes one term of it, or two if it reverses an edge, and after a move only
those families are scored again.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from bnlab.evolution.algorithm import Step
from bnlab.evolution.parallel import out_of_time
from bnlab.structure.dags import reachable
from bnlab.structure.learners.learner import Task


def hill_climb(task: Task) -> Iterator[Step]:
    """Start from the required edges. Each step is one move."""
    for parents in climb_from(task.required, partial(family_gains, task)):
        yield task.step(parents)


def climb_from(
    start: Sequence[frozenset[int]], gains_of: Callable[[int, frozenset[int]], np.ndarray]
) -> Iterator[list[frozenset[int]]]:
    """The networks on the way to a local optimum, beginning with the start."""
    parents = list(start)
    yield parents
    gains = np.empty((len(parents), len(parents)))  # [child, parent]
    for child in range(len(parents)):
        gains[child] = gains_of(child, parents[child])
        if out_of_time():
            yield parents
    while move := best_move(parents, gains):
        for parent, child in move:
            parents[child] = parents[child] ^ {parent}
            gains[child] = gains_of(child, parents[child])
        yield parents


def family_gains(task: Task, child: int, parents: frozenset[int]) -> np.ndarray:
    """For each variable, what the child gains by adding it as a parent, or by dropping it. −inf where it may not."""
    scores = np.full(task.n, -np.inf)
    options = task.options(child, parents, range(task.n))
    scores[options] = task.scorer.with_each(child, parents, options)
    for parent in parents - task.required[child]:
        scores[parent] = task.scorer.family(child, parents - {parent})
    return scores - task.scorer.family(child, parents)


def best_move(parents: list[frozenset[int]], gains: np.ndarray) -> list[tuple[int, int]]:
    """The edges (parent, child) to switch on or off for the best move that closes no cycle. Empty if no move gains."""
    moves = np.full((*gains.shape, 2), -np.inf)  # [child, parent, whether the edge is reversed]: the gain
    moves[:, :, 0] = gains
    for child, own in enumerate(parents):
        for parent in own:
            moves[child, parent, 1] = gains[child, parent] + gains[parent, child]

    while moves.max() > 0:
        child, parent, reverses = map(int, np.unravel_index(moves.argmax(), moves.shape))
        if reverses:
            if parent not in reachable(parents[child] - {parent}, parents.__getitem__):
                return [(parent, child), (child, parent)]
            moves[child, parent, 1] = -np.inf  # a longer path runs beside the edge
        else:
            ancestors = reachable([parent], parents.__getitem__)
            if child not in ancestors:
                return [(parent, child)]
            moves[list(ancestors), parent, 0] = -np.inf  # it can be a parent of none of them
    return []
