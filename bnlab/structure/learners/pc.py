"""PC-stable with the majority rule (Spirtes, Glymour and Scheines 2000; Colombo and Maathuis 2014).

It finds a structure from tests of independence, with no score:

1. Join every pair of variables.
2. For size = 0, 1, 2, ...: remove the edge a - b if a and b are independent given a set of that size, taken from the
   neighbours of a or from those of b. What is left is the skeleton.
3. Where a - c - b and no edge joins a and b, find all such sets that separate a and b. If under half of them hold c,
   orient the v-structure a -> c <- b.
4. Orient the other edges so that they make no cycle and no further v-structure (orientation.py).

The first PC asked only the first separating set that it met, so its answer changed with the order of the columns.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, count

import numpy as np

from bnlab.errors import listing, warn
from bnlab.evolution.algorithm import Step
from bnlab.evolution.parallel import out_of_time
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import structure_of
from bnlab.structure.independence.tester import IndependenceTester
from bnlab.structure.learners.orientation import Skeleton, VStructure, orient

MOST_SETS = 2_000  # of three or more of one variable's neighbours, of one size. Twenty neighbours have a million sets.


def pc(tester: IndependenceTester, constraints: Constraints, alpha: float) -> Iterator[Step]:
    """Each step is one size of set, and the last also orients. The fitness is the number of pairs without an edge."""
    skeleton = Skeleton.complete(constraints, tester.cases.sizes)
    n_tests = 0  # since the last step

    def separates(a: int, b: int, given: Sequence[int]) -> bool:
        nonlocal n_tests
        n_tests += 1
        verdict = tester.run(a, b, given, alpha) if tester.can_test(a, b, given) else None
        if verdict is None:
            return False
        skeleton.note(a, b, verdict.p_value, marginal=0 if given else abs(verdict.statistic))
        return verdict.p_value > alpha

    def step(v_structures: Sequence[VStructure] = (), is_last: bool = False) -> Step:
        nonlocal n_tests
        evaluations = n_tests
        n_tests = 0
        n_apart = np.triu(~skeleton.adjacent, 1).sum()
        return Step(structure_of(orient(skeleton, v_structures)), float(n_apart), evaluations, is_last)

    for size in count():
        neighbours = skeleton.neighbours()  # fixed before any edge goes, which is what makes PC "stable"
        for a, b in skeleton.removable_edges():
            for given in sets_to_try(a, b, neighbours, size):
                if out_of_time():
                    yield step()
                if separates(a, b, given):
                    skeleton.remove(a, b)
                    break
        if skeleton.adjacent.sum(axis=1).max() <= size + 1:  # no variable has neighbours enough for a larger set
            break
        yield step()

    neighbours = skeleton.neighbours()
    v_structures = []
    for (a, b), middles in unshielded_triples(neighbours).items():
        separating_sets = []
        for size in range(max(len(neighbours[a]), len(neighbours[b])) + 1):
            for given in sets_to_try(a, b, neighbours, size):
                if out_of_time():
                    yield step()
                if separates(a, b, given):
                    separating_sets.append(given)
        for c in middles:
            if sum(c in given for given in separating_sets) < len(separating_sets) / 2:
                v_structures.append((a, c, b))
    _tell_of_untried_sets(tester, neighbours)
    last = step(v_structures, is_last=True)
    while out_of_time():  # the arrows may have been chosen in haste, so a later run chooses them again
        yield last._replace(is_last=False)
        last = step(v_structures, is_last=True)
    yield last


def sets_to_try(a: int, b: int, neighbours: list[list[int]], size: int) -> Iterator[tuple[int, ...]]:
    """The sets of so many other neighbours of a, then of b, none of them twice.

    >>> list(sets_to_try(0, 1, [[1, 2, 3], [0, 3, 4]], size=1))
    [(2,), (3,), (4,)]
    """
    if size == 0:
        yield ()
        return
    tried = set()
    for variable in (a, b):
        others = [c for c in neighbours[variable] if c not in (a, b)]
        if not _are_too_many(len(others), size):
            for given in combinations(others, size):
                if frozenset(given) not in tried:
                    tried.add(frozenset(given))
                    yield given


def unshielded_triples(neighbours: list[list[int]]) -> dict[tuple[int, int], list[int]]:
    """For each pair (a, b) without an edge, the variables c with a - c - b.

    >>> unshielded_triples([[1], [0, 2], [1]])
    {(0, 2): [1]}
    """
    middles: dict[tuple[int, int], list[int]] = {}
    for c, around in enumerate(neighbours):
        for a, b in combinations(sorted(around), 2):
            if b not in neighbours[a]:
                middles.setdefault((a, b), []).append(c)
    return middles


def _are_too_many(n_neighbours: int, size: int) -> bool:
    return size > 2 and math.comb(n_neighbours, size) > MOST_SETS


def _tell_of_untried_sets(tester: IndependenceTester, neighbours: list[list[int]]) -> None:
    hubs = [
        repr(name)
        for name, around in zip(tester.cases.names, neighbours, strict=True)
        if _are_too_many(max(len(around) - 1, 0), len(around) // 2)
    ]
    if hubs:
        fact = f"The method 'pc' did not try every set of the many neighbours of {listing(hubs)}."
        warn(fact, " Its network may have too many edges there. A method with a score has no such limit.", fact=fact)
