"""The best network of all, by dynamic programming over subsets (Silander and Myllymäki 2006).

A subset of the variables is an integer, with a bit for each.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bnlab.compiling import kernel
from bnlab.evolution.algorithm import Step
from bnlab.evolution.parallel import out_of_time, parallel_map
from bnlab.structure.constraints import Constraints, eligible_parents
from bnlab.structure.dags import joined, members
from bnlab.structure.learners.learner import Task
from bnlab.structure.scorer import Scorer, scores_with_each

MAX_EXACT_VARIABLES = 20  # the table of best scores then takes 170 MB, and each further variable doubles it
CHUNK = 256  # subsets that are scored before the time limit is checked again


def exact(task: Task) -> Iterator[Step]:
    """One step, from the required edges to the optimum."""
    yield task.step(task.required)
    best = np.full((task.n, 2**task.n), -np.inf)  # [child, subset]: its best score with further parents from the subset
    best[:, 0] = [task.scorer.family(child, parents) for child, parents in enumerate(task.required)]

    def score_subsets(start: int, child: int) -> None:
        _score_subsets(task.scorer, task.constraints, child, best[child], start)

    starts = range(0, 2 ** (task.n - 1), CHUNK)
    for start in starts:  # all children in step, since they share the cached terms
        parallel_map(partial(score_subsets, start), range(task.n))
        if out_of_time() and start != starts[-1]:
            yield task.step(_best_network(task, best.copy()))
    yield task.step(_best_network(task, best), is_last=True)


def _best_network(task: Task, best: np.ndarray) -> list[frozenset[int]]:
    """Each variable's parents: take off the best sink, give it its best parents among the rest, and repeat."""
    parallel_map(_inherit, best)
    sinks = _best_sinks(best, task.constraints.required @ (1 << np.arange(task.n)))
    parents = list(task.required)
    left = 2**task.n - 1
    while left:
        child = int(sinks[left])
        left ^= 1 << child
        parents[child] |= _smallest_subset(best[child], left, task.n)
    return parents


def _smallest_subset(best: np.ndarray, subset: int, n: int) -> set[int]:
    """The parents that earn a subset its best score."""
    for variable in range(n):
        if best[subset & ~(1 << variable)] == best[subset]:
            subset &= ~(1 << variable)
    return {variable for variable in range(n) if subset >> variable & 1}


@kernel
def _score_subsets(scorer: Scorer, constraints: Constraints, child: int, best: np.ndarray, start: int) -> None:
    """Score each parent set that is one of a chunk of subsets and one later variable. One ruled out stays at −inf."""
    allowed = members(constraints.allowed[child])
    for subset in range(start, min(start + CHUNK, len(best) // 2)):
        if best[subset] == -np.inf:
            continue  # what rules out a set rules out those that contain it
        parents = members(constraints.required[child])
        later = 0
        for k, variable in enumerate(allowed):
            if subset >> variable & 1:
                parents = joined(parents, variable)
                later = k + 1
                best[subset] = max(best[subset], best[subset ^ 1 << variable])
        extras = eligible_parents(constraints, child, parents, allowed[later:])
        for k, score in enumerate(scores_with_each(scorer, child, parents, extras, best[subset])):
            best[subset | 1 << extras[k]] = score


@kernel
def _inherit(best: np.ndarray) -> None:
    """Give each subset the best score among its own subsets."""
    bit = 1
    while bit < len(best):
        for subset in range(len(best)):
            best[subset] = max(best[subset], best[subset & ~bit])
        bit *= 2


@kernel
def _best_sinks(best: np.ndarray, required: np.ndarray) -> np.ndarray:
    """For each subset, the last variable of its best network. The rest of that network is the best of the rest."""
    scores = np.zeros(best.shape[1], np.float64)
    sinks = np.empty(best.shape[1], np.int64)
    for subset in range(1, len(scores)):
        scores[subset] = -np.inf
        for sink in range(len(best)):
            rest = subset ^ 1 << sink
            if rest < subset and not required[sink] & ~rest and scores[rest] + best[sink, rest] > scores[subset]:
                scores[subset] = scores[rest] + best[sink, rest]
                sinks[subset] = sink
    return sinks
