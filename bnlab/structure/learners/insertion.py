"""Local search on an ordering: take one variable out, and put it back where the network scores best.

When a variable moves, the others keep their order. Only those that it passes gain or lose it as a possible parent,
each regardless of the rest. So one pass along the ordering gives the gain of every place that it could move to
(Alonso-Barba, de la Ossa and Puerta 2011).
"""

from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.structure.learners.candidates import ParentSets

MAX_INSERTION_WORK = 10_000_000  # parent sets read in one call: under a tenth of a second, so that a time limit holds


class Ordering(NamedTuple):
    """An ordering, with the best network that it allows."""

    order: np.ndarray  # [place]: the variable there
    places: np.ndarray  # [variable]
    chosen: np.ndarray  # [variable]: the rank of its best candidate set that lies before it
    gains: np.ndarray  # [variable, mover]: what its family gains if the mover passes it
    depends: np.ndarray  # [variable, mover]: whether its `chosen` or `gains` rest on a set that holds the mover


@kernel
def climb(candidates: ParentSets, order: np.ndarray, matrix: np.ndarray, moving: bool, seed: int) -> tuple[float, int]:
    """Improve an ordering in place, until no move of one variable gains. Returns its score, and the work done.

    The network is written into `matrix`, which must be empty. If not `moving`, the ordering is only decoded.
    """
    n = len(order)
    places = np.empty(n, np.int64)
    chosen = np.empty(n, np.int64)
    ordering = Ordering(order, places, chosen, np.empty((n, n), np.float64), np.empty((n, n), np.bool_))
    for place in range(n):
        places[order[place]] = place
    np.random.seed(seed)  # noqa: NPY002
    gains = np.empty(n, np.float64)
    work = 0
    while True:
        moving &= work < MAX_INSERTION_WORK
        for variable in range(n):
            work += _choose_parents(candidates, ordering, variable)
        if not moving:
            break
        moving = False
        for mover in range(n):
            _find_gains(candidates, ordering, mover, gains)
            start = places[mover]
            goal = _best_place(gains)
            moving |= gains[goal] > 0
            work += n // 4 + candidates.n_sets[mover]  # four places take as long as one set
            step = 1 if goal > start else -1
            for place in range(start, goal, step):
                order[place] = order[place + step]
                places[order[place]] = place
            order[goal] = mover
            places[mover] = goal
            # The families that depend on the mover's place choose again. The others do so in the next round.
            for place in range(start, goal + step if goal != start else goal, step):
                if place == goal or ordering.depends[order[place], mover]:
                    work += _choose_parents(candidates, ordering, order[place])
    score = 0.0
    for child in range(n):
        score += candidates.scores[child, chosen[child]]
        for k in range(candidates.n_parents[child, chosen[child]]):
            matrix[child, candidates.parents[child, chosen[child], k]] = True
    return score, work


@subkernel
def _choose_parents(candidates: ParentSets, ordering: Ordering, child: int) -> int:
    """Find the child's best set that lies before it, and its best if any one variable changed sides. Returns the work.

    One pass down the list finds them all. A better set serves if its only late parent comes before the child. A worse
    set serves if a chosen parent, which that set lacks, goes after the child.
    """
    sets = candidates.parents[child]
    n_parents = candidates.n_parents[child]
    scores = candidates.scores[child]
    places = ordering.places
    place = ordering.places[child]
    n_sets = candidates.n_sets[child]
    gains = ordering.gains[child]  # it holds scores until the end
    depends = ordering.depends[child]
    for variable in range(len(places)):
        gains[variable] = -np.inf
        depends[variable] = False
    chosen = -1
    n_unreplaced = 1
    n_read = 0
    for rank in range(n_sets):
        n_late = 0
        late = np.uint16(0)
        for k in range(n_parents[rank]):
            is_late = places[sets[rank, k]] > place
            n_late += is_late
            late = sets[rank, k] if is_late else late
        is_used = False
        if chosen < 0 and n_late == 1 and gains[late] == -np.inf:
            gains[late] = scores[rank]
            is_used = True
        elif chosen < 0 and n_late == 0:
            chosen = rank
            n_unreplaced = n_parents[rank]
            is_used = True
        elif n_late == 0:
            for k in range(n_parents[chosen]):
                parent = sets[chosen, k]
                if gains[parent] == -np.inf and not _holds(sets, n_parents, rank, parent):
                    gains[parent] = scores[rank]
                    is_used = True
                    n_unreplaced -= 1
        for k in range(n_parents[rank] if is_used else 0):
            depends[sets[rank, k]] = True
        n_read += 1
        if not n_unreplaced:
            break
    ordering.chosen[child] = chosen
    score = scores[chosen]
    for variable in range(len(places)):
        gains[variable] = 0.0 if gains[variable] == -np.inf else gains[variable] - score
    for k in range(n_parents[n_sets - 1]):  # the last set is the required parents, which may not pass the child
        gains[sets[n_sets - 1, k]] = -np.inf
    return n_read + len(places) // 8  # eight variables take as long as one set


@subkernel
def _holds(sets: np.ndarray, n_parents: np.ndarray, rank: int, parent: int) -> bool:
    """Whether the set of this rank holds the parent."""
    found = False
    for k in range(n_parents[rank]):
        found |= sets[rank, k] == parent
    return found


@subkernel
def _find_gains(candidates: ParentSets, ordering: Ordering, mover: int, gains: np.ndarray) -> None:
    """Write into `gains` what the network gains with the mover at each place."""
    sets = candidates.parents[mover]
    n_parents = candidates.n_parents[mover]
    scores = candidates.scores[mover]
    order = ordering.order
    places = ordering.places
    here = places[mover]
    earliest = len(order)
    for rank in range(candidates.n_sets[mover]):  # its own family: a set serves from the place after its last parent
        last = -1
        for k in range(n_parents[rank]):
            last = max(last, places[sets[rank, k]])
        while earliest > last + (last < here):
            earliest -= 1
            gains[earliest] = scores[rank]
    score = gains[here]
    for place in range(len(order)):
        gains[place] = gains[place] - score if place >= earliest else -np.inf
    for step, end in ((1, len(order)), (-1, -1)):  # the families that it passes, on each side
        passed = 0.0
        for place in range(here + step, end, step):
            passed += ordering.gains[order[place], mover]
            gains[place] += passed


@subkernel
def _best_place(gains: np.ndarray) -> int:
    """One of the best places, at random. Moves among equals cost nothing, and they open up moves that gain."""
    best = -np.inf
    count = 0
    for gain in gains:
        best = max(best, gain)
    for gain in gains:
        count += gain == best
    left = int(np.random.random() * count) + 1  # noqa: NPY002
    place = -1
    while left:
        place += 1
        left -= gains[place] == best
    return place
