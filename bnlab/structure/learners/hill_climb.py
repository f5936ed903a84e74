"""Hill climbing: add, drop or reverse the one edge that gains most, until none gains.

A score is a sum over families. So a move changes one term of it, or two if it reverses an edge, and after a move only
those families are scored again.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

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

    @cache
    def ancestors(variable: int) -> set[int]:
        return reachable([variable], parents.__getitem__)

    for child, parent, reverses in moves_that_gain(parents, gains):
        if reverses:  # it closes a cycle if a longer path runs beside the edge
            if not any(parent in ancestors(other) for other in parents[child] - {parent}):
                return [(parent, child), (child, parent)]
        elif child not in ancestors(parent):
            return [(parent, child)]
    return []


def moves_that_gain(parents: list[frozenset[int]], gains: np.ndarray) -> Iterator[list[int]]:
    """Each (child, parent, whether the edge is reversed and not just added or dropped), the best first."""
    moves = np.full((*gains.shape, 2), -np.inf)
    moves[:, :, 0] = gains
    for child, own in enumerate(parents):
        for parent in own:
            moves[child, parent, 1] = gains[child, parent] + gains[parent, child]
    places = np.flatnonzero(moves > 0)
    ranked = places[np.argsort(-moves.flat[places], kind="stable")]
    for move in np.transpose(np.unravel_index(ranked, moves.shape)):
        yield move.tolist()
