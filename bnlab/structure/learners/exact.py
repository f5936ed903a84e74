"""The best network of all, by dynamic programming over subsets (Silander and Myllymäki 2006).

A subset of the variables is an integer, with a bit for each.
"""

from functools import partial

import numpy as np

from bnlab.compiling import kernel
from bnlab.errors import warn
from bnlab.evolution.parallel import out_of_time, parallel_map
from bnlab.structure.constraints import Constraints, eligible_parents
from bnlab.structure.dags import joined, members
from bnlab.structure.learners.learner import Greedy
from bnlab.structure.scores import Scorer, family_score, scores_with_each

MAX_EXACT_VARIABLES = 20  # the table of best scores then takes 170 MB, and each further variable doubles it
CHUNK = 256  # subsets that are scored before the time limit is checked again


class Exact(Greedy):
    """One step, from the required edges to the optimum."""

    solved_in: int | None = None  # the step that finished. One that the time limit cut short can be taken again.

    def improve(self, step: int) -> bool:
        if self.solved_in == step - 1:
            return False
        n, required = self.task.n, self.task.constraints.required
        best = np.full((n, 2**n), -np.inf)  # [child, subset]: its best score with further parents from the subset
        best[:, 0] = [family_score(self.task.scorer, child, np.flatnonzero(required[child])) for child in range(n)]
        for start in range(0, 2 ** (n - 1), CHUNK):  # all children in step, since they share the cached terms
            parallel_map(partial(self._score_subsets, best, start), range(n))
            if out_of_time():
                warn("The time limit ended the method 'exact' early, so its network may not be the best.")
                break
        else:
            self.solved_in = step
        parallel_map(_inherit, best)
        sinks, left = _best_sinks(best, required @ (1 << np.arange(n))), 2**n - 1
        while left:
            child = int(sinks[left])
            left ^= 1 << child
            self.scores[child] = best[child, left]
            self.matrix[child] = required[child] | _smallest_subset(best[child], left, n)
        return True

    def _score_subsets(self, best: np.ndarray, start: int, child: int) -> None:
        _score_subsets(self.task.scorer, self.task.constraints, child, best[child], start)


def _smallest_subset(best: np.ndarray, subset: int, n: int) -> np.ndarray:
    """The parents that earn a subset its best score, as a mask."""
    for variable in range(n):
        if best[subset & ~(1 << variable)] == best[subset]:
            subset &= ~(1 << variable)
    return subset >> np.arange(n) & 1 == 1


@kernel
def _score_subsets(scorer: Scorer, constraints: Constraints, child: int, best: np.ndarray, start: int) -> None:
    """Score each parent set that is one of a chunk of subsets and one later variable. One ruled out stays at −inf."""
    allowed = members(constraints.allowed[child])
    for subset in range(start, min(start + CHUNK, len(best) // 2)):
        if best[subset] == -np.inf:
            continue  # what rules out a set rules out those that contain it
        parents, later = members(constraints.required[child]), 0
        for k, variable in enumerate(allowed):
            if subset >> variable & 1:
                parents, later = joined(parents, variable), k + 1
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
    scores, sinks = np.zeros(best.shape[1], np.float64), np.empty(best.shape[1], np.int64)
    for subset in range(1, len(scores)):
        scores[subset] = -np.inf
        for sink in range(len(best)):
            rest = subset ^ 1 << sink
            if rest < subset and not required[sink] & ~rest and scores[rest] + best[sink, rest] > scores[subset]:
                scores[subset], sinks[subset] = scores[rest] + best[sink, rest], sink
    return sinks
