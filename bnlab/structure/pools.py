"""Each variable's pool of good parent sets, best first.

A set is held only if it beats the subsets of it in the pool: wherever it fits, they fit too. The best parents that an
ordering allows are then the first set that fits. A pool starts from the required parents, and grows around the sets
that orderings use, so the search counts few families that it does not need.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.structure.constraints import Constraints
from bnlab.structure.parent_sets import candidates, joined, members, without
from bnlab.structure.scores import Scorer, family_score, scores_with_each

CAPACITY = 1024  # sets in one pool
ROW_PASSES = 128  # the work of counting row by row, where a cell counted by bitsets is 1
BRANCHES = 24  # of the sets with one more parent than a given one, so many of the best are offered to the pool


class Pools(NamedTuple):
    parents: np.ndarray  # [child, set, k]: a set's size, then its parents
    scores: np.ndarray  # [child, set], falling
    grown: np.ndarray  # [child, set]: whether its neighbours have been offered
    sizes: np.ndarray  # [child]: the sets in its pool
    work: np.ndarray  # [child]: a measure of the counting that its pool has taken, whatever the cache spared

    @classmethod
    def empty(cls, n: int, max_parents: int) -> "Pools":
        return cls(
            np.empty((n, CAPACITY, max_parents + 1), np.int16),
            np.empty((n, CAPACITY)),
            np.zeros((n, CAPACITY), bool),
            np.zeros(n, np.int64),
            np.zeros(n, np.int64),
        )

    def packed(self, sets: Sequence[Any]) -> np.ndarray:
        """Lists of parents as the pools hold them."""
        rows = np.zeros((len(sets), self.parents.shape[2]), np.int16)
        for row, parents in zip(rows, sets, strict=True):
            if len(parents):
                row[: len(parents) + 1] = len(parents), *parents
        return rows

    def copy(self) -> "Pools":
        """A copy of the part in use."""
        parents, scores, grown = (array[:, : self.sizes.max()].copy() for array in self[:3])
        return Pools(parents, scores, grown, self.sizes.copy(), self.work.copy())

    def untried(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """For each child so many random sets [k, child, …], as far as possible of those not yet grown around."""
        used = self.sizes.max()
        ranks = (
            rng.random((len(self.sizes), used)) + self.grown[:, :used] + 2 * (np.arange(used) >= self.sizes[:, None])
        )
        places = np.minimum(ranks.argsort()[:, :count], self.sizes[:, None] - 1)
        return np.ascontiguousarray(self.parents[np.arange(len(places)), places.T])

    def restore(self, copy: "Pools") -> None:
        for array, saved in zip(self, copy, strict=True):
            array[tuple(map(slice, saved.shape))] = saved


@kernel
def grow(scorer: Scorer, constraints: Constraints, pools: Pools, children: np.ndarray, sets: np.ndarray) -> int:
    """Offer each child the neighbours of its sets [network, child, k], where that is not yet done. Counts the new."""
    added = 0
    for child in children:
        for network in range(len(sets)):
            parents = unpacked(sets[network, child])
            place = _find(pools, child, parents)
            if place >= 0 and pools.grown[child, place]:
                continue
            if place >= 0:
                pools.grown[child, place] = True
            added += _offer_supersets(scorer, constraints, pools, child, parents, np.int64(0))
            for parent in parents:
                if not constraints.required[child, parent]:
                    fewer = without(parents, parent)
                    added += _offer(pools, child, fewer, family_score(scorer, child, fewer))
    return added


@kernel
def survey(scorer: Scorer, constraints: Constraints, pools: Pools, children: np.ndarray, bases: np.ndarray) -> None:
    """Offer each child every set that is a base [base, k] and one later variable, however poor the base is alone.

    This finds parents that tell something only together, such as those of an XOR.
    """
    for base in bases:
        free = unpacked(base)
        for child in children:
            if len(candidates(constraints, child, members(constraints.required[child]), free)) == len(free):
                parents = members(constraints.required[child])
                for variable in free:
                    parents = joined(parents, variable)
                if len(parents) < constraints.max_parents:
                    _offer_supersets(scorer, constraints, pools, child, parents, free[-1] + 1)


@subkernel
def unpacked(row: np.ndarray) -> np.ndarray:
    """The parents in a row that holds their number, then themselves."""
    parents = np.empty(np.int64(row[0]), np.int64)
    for k in range(len(parents)):
        parents[k] = row[k + 1]
    return parents


@subkernel
def _offer_supersets(
    scorer: Scorer, constraints: Constraints, pools: Pools, child: int, parents: np.ndarray, start: np.integer
) -> int:
    """Offer the set, and the best of the sets that have one more parent, from variable `start` on."""
    cells = float(scorer.counter.sizes[child])
    for parent in parents:
        cells *= scorer.counter.sizes[parent]
    if pools.sizes[child] and cells > scorer.max_cells:
        return 0
    score = family_score(scorer, child, parents)
    added = _offer(pools, child, parents, score)
    floor = max(score, pools.scores[child, pools.sizes[child] - 1])
    among = members(constraints.allowed[child, start:])
    for k in range(len(among)):
        among[k] += start
    extras = candidates(constraints, child, parents, among)
    scores = scores_with_each(scorer, child, parents, extras, floor)
    for k, extra in enumerate(extras):
        passes = int(cells) * scorer.counter.sizes[extra] if scorer.counter.first[extra] >= 0 else ROW_PASSES
        pools.work[child] += 2 + (scores[k] > -np.inf) * min(passes, ROW_PASSES)
    for _ in range(BRANCHES if len(extras) else 0):
        best = 0
        for k in range(len(scores)):
            best = k if scores[k] > scores[best] else best
        if scores[best] <= floor:
            break
        added += _offer(pools, child, joined(parents, extras[best]), scores[best])
        scores[best] = -np.inf
    return added


@subkernel
def _offer(pools: Pools, child: int, parents: np.ndarray, score: float) -> int:
    """Put a set in its place in the pool, unless a subset of it is as good or the pool is full. 1 if it went in."""
    sets, scores, grown, size = pools.parents[child], pools.scores[child], pools.grown[child], pools.sizes[child]
    place = 0
    while place < size and scores[place] >= score:
        if _is_subset(sets, place, parents):
            return 0
        place += 1
    if size == len(scores):
        return 0
    for old in range(size, place, -1):
        scores[old], grown[old] = scores[old - 1], grown[old - 1]
        for k in range(sets[old - 1, 0] + 1):
            sets[old, k] = sets[old - 1, k]
    scores[place], grown[place], sets[place, 0] = score, False, len(parents)
    for k, parent in enumerate(parents):
        sets[place, k + 1] = parent
    pools.sizes[child] += 1
    return 1


@subkernel
def _find(pools: Pools, child: int, parents: np.ndarray) -> int:
    """The place of a set in the pool, or -1."""
    sets = pools.parents[child]
    for place in range(pools.sizes[child]):
        if sets[place, 0] == len(parents) and _is_subset(sets, place, parents):
            return place
    return -1


@subkernel
def _is_subset(sets: np.ndarray, place: int, parents: np.ndarray) -> bool:
    for k in range(1, sets[place, 0] + 1):
        found = False
        for j in range(len(parents)):
            found |= parents[j] == sets[place, k]
        if not found:
            return False
    return True
