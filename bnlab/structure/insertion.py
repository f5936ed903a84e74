"""Local search on an ordering: take one variable out, and put it back where the network scores best.

When a variable moves, the others keep their order. Only those that it crosses gain or lose it as a possible parent,
each regardless of the rest. So one pass along the ordering prices every place that the variable could move to.
"""

from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.structure.pools import Pools

MAX_WORK = 10_000_000  # parent sets looked at in one call, which keeps it under a tenth of a second


class Lineup(NamedTuple):
    order: np.ndarray  # [place]: the variable there
    places: np.ndarray  # [variable]
    chosen: np.ndarray  # [variable]: its first parent set that fits
    crossing: np.ndarray  # [variable, mover]: what the variable gains if the mover crosses it
    relies: np.ndarray  # [variable, mover]: whether the mover is in a set behind its figures


@kernel
def climb(pools: Pools, order: np.ndarray, sets: np.ndarray, moving: bool, seed: int) -> tuple[float, int]:
    """Improve an ordering in place, sweep after sweep until one gains nothing. Returns its score, and the work.

    `sets` receives each variable's parents. If not `moving`, the ordering is only decoded.
    """
    n = len(order)
    places, chosen = np.empty(n, np.int64), np.empty(n, np.int64)
    lineup = Lineup(order, places, chosen, np.empty((n, n), np.float64), np.empty((n, n), np.bool_))
    for place in range(n):
        places[order[place]] = place
    np.random.seed(seed)  # noqa: NPY002
    gains, work = np.empty(n, np.float64), 0
    while True:
        moving &= work < MAX_WORK
        for variable in range(n):
            work += _choose_parents(pools, lineup, variable)
        if not moving:
            break
        moving = False
        for mover in range(n):
            _price_places(pools, lineup, mover, gains)
            place = _pick_best(gains)
            moving |= gains[place] > 0
            work += n // 4 + pools.sizes[mover] + _move(pools, lineup, mover, place)
    score = 0.0
    for variable in range(n):
        score += pools.scores[variable, chosen[variable]]
        for k in range(sets.shape[1]):
            sets[variable, k] = pools.parents[variable, chosen[variable], k]
    return score, work


@subkernel
def _choose_parents(pools: Pools, lineup: Lineup, child: int) -> int:
    """Find the child's best set that fits, and the best if any one variable were on its other side. Counts the work."""
    sets, scores, places = pools.parents[child], pools.scores[child], lineup.places
    crossing, relies, place = lineup.crossing[child], lineup.relies[child], places[child]
    for variable in range(len(places)):
        crossing[variable], relies[variable] = -np.inf, False
    chosen, unpriced, index = -1, 1, 0
    while unpriced and index < pools.sizes[child]:
        n_late, late = 0, np.uint16(0)
        for k in range(1, sets[index, 0] + 1):
            parent = np.uint16(sets[index, k])
            n_late, late = n_late + (places[parent] > place), parent if places[parent] > place else late
        is_used = False
        if chosen < 0 and n_late == 1 and crossing[late] == -np.inf:  # a better set, if that parent came before
            crossing[late], is_used = scores[index], True
        elif chosen < 0 and n_late == 0:
            chosen, unpriced, is_used = index, sets[index, 0], True
        elif n_late == 0:  # a worse set, for when a chosen parent that it lacks goes after
            for k in range(1, sets[chosen, 0] + 1):
                if crossing[sets[chosen, k]] == -np.inf and not _holds(sets, index, sets[chosen, k]):
                    crossing[sets[chosen, k]], unpriced, is_used = scores[index], unpriced - 1, True
        for k in range(1, sets[index, 0] + 1 if is_used else 0):
            relies[sets[index, k]] = True
        index += 1
    lineup.chosen[child], score = chosen, scores[chosen]
    for variable in range(len(places)):
        crossing[variable] = 0.0 if crossing[variable] == -np.inf else crossing[variable] - score
    for k in range(1, sets[chosen, 0] + 1 if unpriced else 0):
        if _holds(sets, pools.sizes[child] - 1, sets[chosen, k]):  # the last set is the required parents
            crossing[sets[chosen, k]] = -np.inf
    return index + len(places) // 8


@subkernel
def _holds(sets: np.ndarray, index: int, parent: int) -> bool:
    found = False
    for k in range(1, sets[index, 0] + 1):
        found |= sets[index, k] == parent
    return found


@subkernel
def _price_places(pools: Pools, lineup: Lineup, mover: int, gains: np.ndarray) -> None:
    """Write what the network gains with the mover at each place."""
    sets, scores, order, places = pools.parents[mover], pools.scores[mover], lineup.order, lineup.places
    here, priced = places[mover], len(order)
    for index in range(pools.sizes[mover]):  # its own family: each set serves from the place after its last parent
        last = -1
        for k in range(1, sets[index, 0] + 1):
            last = max(last, places[np.uint16(sets[index, k])])
        while priced > last + (last < here):
            priced -= 1
            gains[priced] = scores[index]
    own = gains[here]
    for place in range(len(order)):
        gains[place] = gains[place] - own if place >= priced else -np.inf
    for step, end in ((1, len(order)), (-1, -1)):  # the families that it crosses
        crossed = 0.0
        for place in range(here + step, end, step):
            crossed += lineup.crossing[order[place], mover]
            gains[place] += crossed


@subkernel
def _pick_best(gains: np.ndarray) -> int:
    """One of the best places, at random. Moves among equals cost nothing, and they open up moves that gain."""
    best, count = -np.inf, 0
    for gain in gains:
        best = max(best, gain)
    for gain in gains:
        count += gain == best
    left, place = int(np.random.random() * count) + 1, -1  # noqa: NPY002
    while left:
        place += 1
        left -= gains[place] == best
    return place


@subkernel
def _move(pools: Pools, lineup: Lineup, mover: int, goal: int) -> int:
    """Move a variable, and let the families that relied on its place choose again. Counts the work.

    The others may now have a better choice too, which they see at the next sweep.
    """
    order, places, start = lineup.order, lineup.places, lineup.places[mover]
    step, work = 1 if goal > start else -1, 0
    for place in range(start, goal, step):
        order[place] = order[place + step]
        places[order[place]] = place
    order[goal], places[mover] = mover, goal
    for place in range(start, goal + step if goal != start else goal, step):
        if place == goal or lineup.relies[order[place], mover]:
            work += _choose_parents(pools, lineup, order[place])
    return work
