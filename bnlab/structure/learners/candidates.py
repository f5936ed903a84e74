"""Each variable's candidate parent sets, best first (Teyssier and Koller 2005).

The best parents that an ordering allows a variable are its first candidate set that lies wholly before it. A set that
scores no better than one of its subsets is never needed, since the subset fits wherever the set does, so it is pruned.

There are too many parent sets to score them all. The candidates start from the required parents. *Expanding* a set
scores its neighbours, which have one parent more or one fewer, and keeps the good ones as candidates.
"""

from typing import Any, NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.structure.constraints import Constraints, eligible_parents
from bnlab.structure.dags import joined, members, without
from bnlab.structure.scorer import Scorer, family_score, scores_with_each

CAPACITY = 1024  # sets of one variable. Every climb reads them, so more would slow the search more than they help it.
KEPT_SUPERSETS = 24  # of one expanded set. The others are seldom used, and would fill the list.
ROW_PASSES = 128  # work is measured in passes over a bitset, one for each cell. A pass over the rows costs so many.


class ParentSets(NamedTuple):
    parents: np.ndarray  # [child, rank, k]: the k-th parent in the child's set of that rank
    n_parents: np.ndarray  # [child, rank]
    scores: np.ndarray  # [child, rank], falling
    expanded: np.ndarray  # [child, rank]
    n_sets: np.ndarray  # [child]
    work: np.ndarray  # [child]: the counting that its sets have taken, as if there were no cache

    @classmethod
    def empty(cls, constraints: Constraints) -> "ParentSets":
        n = len(constraints.allowed)
        most = max(constraints.max_parents, constraints.required.sum(axis=1).max())
        return cls(
            parents=np.zeros((n, CAPACITY, most), np.uint16),
            n_parents=np.zeros((n, CAPACITY), np.int16),
            scores=np.zeros((n, CAPACITY)),
            expanded=np.zeros((n, CAPACITY), bool),
            n_sets=np.zeros(n, np.int64),
            work=np.zeros(n, np.int64),
        )

    def matrix(self, ranks: np.ndarray) -> np.ndarray:
        """The connectivity matrix in which each variable has its set of the given rank."""
        n, _, most = self.parents.shape
        children, k = np.nonzero(np.arange(most) < self.n_parents[np.arange(n), ranks, None])
        matrix = np.zeros((n, n), bool)
        matrix[children, self.parents[children, ranks[children], k]] = True
        return matrix

    def unexpanded(self, count: int) -> np.ndarray:
        """So many connectivity matrices, which give each variable its smallest sets that are not yet expanded.

        Small sets are the cheapest to expand, and fit the most orderings. Of equal sizes the better set comes first.
        """
        ranks = np.arange(self.n_sets.max())
        by_priority = np.lexsort((self.n_parents[:, ranks], self.expanded[:, ranks], ranks >= self.n_sets[:, None]))
        return np.array([self.matrix(np.minimum(column, self.n_sets - 1)) for column in by_priority.T[:count]])

    def copy(self) -> "ParentSets":
        """A copy of the part in use."""
        return ParentSets(*(array[:, : self.n_sets.max()].copy() if array.ndim > 1 else array.copy() for array in self))

    def restore(self, copy: "ParentSets") -> None:
        for array, saved in zip(self, copy, strict=True):
            array[tuple(map(slice, saved.shape))] = saved


@kernel
def expand(
    scorer: Scorer,
    constraints: Constraints,
    candidates: ParentSets,
    children: np.ndarray,
    matrices: np.ndarray,
    starts: np.ndarray,
) -> int:
    """Expand the sets that these children have in each connectivity matrix. Returns the number of new candidates.

    Where a matrix has a start above 0, its sets are only extended, by the variables from that position on. An
    enumeration of all sets then meets each once.
    """
    sizes = scorer.counter.sizes
    added = 0
    for m, start in enumerate(starts):
        for child in children:
            parents = members(matrices[m, child])
            if start == 0 and _mark_expanded(candidates, child, parents):
                continue
            cells = float(sizes[child])
            is_allowed = True
            for parent in parents:
                cells *= sizes[parent]
                is_allowed &= constraints.allowed[child, parent]
            is_possible = is_allowed and len(parents) <= constraints.max_parents and cells <= scorer.max_cells
            if not is_possible and candidates.n_sets[child]:  # the first set is the required parents, however large
                continue
            score = family_score(scorer, child, parents)
            added += _insert(candidates, child, parents, score)

            later = members(constraints.allowed[child, start:])
            for k in range(len(later)):
                later[k] += start
            extras = eligible_parents(constraints, child, parents, later)
            to_beat = max(score, candidates.scores[child, candidates.n_sets[child] - 1])
            scores = scores_with_each(scorer, child, parents, extras, to_beat)
            for k, extra in enumerate(extras):
                passes = int(cells) * sizes[extra] if scorer.counter.first[extra] >= 0 else ROW_PASSES
                candidates.work[child] += 2 + (scores[k] > -np.inf) * min(passes, ROW_PASSES)
            added += _insert_best(candidates, child, parents, extras, scores, to_beat)

            for parent in parents:
                if start == 0 and not constraints.required[child, parent]:
                    fewer = without(parents, parent)
                    added += _insert(candidates, child, fewer, family_score(scorer, child, fewer))
    return added


@subkernel
def _mark_expanded(candidates: ParentSets, child: int, parents: np.ndarray) -> bool:
    """Mark the set as expanded, if it is a candidate. Returns whether it was marked before."""
    sets = candidates.parents[child]
    n_parents = candidates.n_parents[child]
    expanded = candidates.expanded[child]
    for rank in range(candidates.n_sets[child]):
        if n_parents[rank] == len(parents) and _is_subset(sets, n_parents, rank, parents):
            was_expanded = expanded[rank]
            expanded[rank] = True
            return was_expanded
    return False


@subkernel
def _insert_best(
    candidates: ParentSets, child: int, parents: np.ndarray, extras: np.ndarray, scores: np.ndarray, to_beat: float
) -> int:
    """Insert the best of the sets that are the parents and one extra. Returns how many went in."""
    added = 0
    for _ in range(min(KEPT_SUPERSETS, len(extras))):
        best = 0
        for k in range(len(scores)):
            best = k if scores[k] > scores[best] else best
        if scores[best] <= to_beat:
            break
        added += _insert(candidates, child, joined(parents, extras[best]), scores[best])
        scores[best] = -np.inf
    return added


@subkernel
def _insert(candidates: ParentSets, child: int, parents: np.ndarray, score: float) -> bool:
    """Put a set in its place in the child's list, unless a subset of it is as good or the list is full."""
    sets = candidates.parents[child]
    n_parents = candidates.n_parents[child]
    n_sets = candidates.n_sets[child]
    scores = candidates.scores[child]
    expanded = candidates.expanded[child]
    rank: Any = np.int64(0)  # with a plain 0, numba would compile `_is_subset` a second time
    while rank < n_sets and scores[rank] >= score:
        if _is_subset(sets, n_parents, rank, parents):
            return False
        rank += 1
    if n_sets == len(scores):
        return False
    for to in range(n_sets, rank, -1):
        scores[to] = scores[to - 1]
        expanded[to] = expanded[to - 1]
        n_parents[to] = n_parents[to - 1]
        for k in range(n_parents[to]):
            sets[to, k] = sets[to - 1, k]
    scores[rank] = score
    expanded[rank] = False
    n_parents[rank] = len(parents)
    for k, parent in enumerate(parents):
        sets[rank, k] = parent
    candidates.n_sets[child] += 1
    return True


@subkernel
def _is_subset(sets: np.ndarray, n_parents: np.ndarray, rank: int, parents: np.ndarray) -> bool:
    """Whether the set of this rank lies within the parents."""
    for k in range(n_parents[rank]):
        found = False
        for j in range(len(parents)):
            found |= parents[j] == sets[rank, k]
        if not found:
            return False
    return True
