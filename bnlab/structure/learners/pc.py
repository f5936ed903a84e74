"""PC-stable (Spirtes, Glymour and Scheines 2000; Colombo and Maathuis 2014): a structure from tests, with no score.

1. Join every pair of variables.
2. For size = 0, 1, 2, ...: remove the edge a - b if a and b are independent given a set of that size, taken from the
   neighbours of a or from those of b. Remember that separating set.
3. Orient a - c - b as the v-structure a -> c <- b if a and b were separated by a set without c.
4. Orient the other edges so that they make no cycle and no further v-structure.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import combinations, islice
from typing import Any

import numpy as np

from bnlab.data.cases import Cases
from bnlab.errors import MAX_CELLS, check_number, warn
from bnlab.evolution.algorithm import Algorithm, Individual
from bnlab.evolution.parallel import out_of_time
from bnlab.evolution.settings import Settings
from bnlab.structure.constraints import MOST_PARENTS, Constraints
from bnlab.structure.dags import as_matrix, edges_of
from bnlab.structure.independence import GTester

PAIRS_AT_ONCE = 4096  # pairs whose tests go to the kernel together: enough to make a call cheap, and little memory
MAX_SETS_AT_ONCE = 16  # of one pair. Tests after the one that separates the pair are wasted, so batches stay small.


class Skeleton:
    """The undirected graph of step 2, with the evidence about each pair. NumPy reads it as the oriented structure."""

    def __init__(self, constraints: Constraints, sizes: np.ndarray) -> None:
        self.constraints, self.sizes = constraints, sizes
        self.adjacent = constraints.allowed | constraints.allowed.T
        self.p_values = np.zeros(self.adjacent.shape)  # the largest of each pair's tests
        self.separating_sets: dict[tuple[int, int], list[int]] = {}  # of (a, b) with a < b, unless the set is empty
        self.next_size = 0

    def copy(self) -> "Skeleton":
        twin = Skeleton(self.constraints, self.sizes)
        twin.adjacent, twin.p_values = self.adjacent.copy(), self.p_values.copy()
        twin.separating_sets, twin.next_size = self.separating_sets.copy(), self.next_size
        return twin

    @cached_property
    def structure(self) -> np.ndarray:
        """Made only when it is asked for, since the dense skeletons of the first sizes take long to orient."""
        return edges_of(orient(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.structure, dtype)


class PC(Algorithm):
    """Each generation is one size of conditioning set. Its fitness is the number of pairs that have no edge."""

    defaults: Mapping[str, Any] = {"patience": None}

    def __init__(self, cases: Cases, constraints: Constraints, alpha: float) -> None:
        self.tester, self.constraints, self.alpha = GTester(cases), constraints, check_number("alpha", alpha, 0, 1)

    def first_generation(self, settings: Settings) -> list[Individual]:
        return self._step(Skeleton(self.constraints, self.tester.sizes))

    def next_generation(self, population: list[Individual], number: int, settings: Settings) -> list[Individual] | None:
        skeleton = population[0].solution
        return None if _is_finished(skeleton) else self._step(skeleton.copy())

    def _step(self, skeleton: Skeleton) -> list[Individual]:
        skeleton.next_size += self._remove_edges(skeleton, skeleton.next_size)
        if out_of_time() and not _is_finished(skeleton):
            warn("The time limit ended the method 'pc' early, so its network may have too many edges.")
        return [Individual(skeleton.adjacent, float(np.triu(~skeleton.adjacent, 1).sum()), skeleton)]

    def _remove_edges(self, skeleton: Skeleton, size: int) -> bool:
        """Step 2, for one size of conditioning set. Required edges are not tested. False if time ran out."""
        # The neighbours are fixed before any edge goes, so the order of the columns does not matter: PC is "stable".
        # The most dependent neighbours come first, since they are the likeliest to separate.
        adjacent, required = skeleton.adjacent, self.constraints.required
        ranked = np.argsort(skeleton.p_values, kind="stable")
        neighbours = [others[adjacent[a, others]].tolist() for a, others in enumerate(ranked)]
        pairs = np.argwhere(np.triu(adjacent & ~required & ~required.T))
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            untried = {(a, b): _tests(a, b, neighbours, size) for a, b in pairs[start : start + PAIRS_AT_ONCE].tolist()}
            count = 1
            while tests := [test for of_pair in untried.values() for test in islice(of_pair, count)]:
                if out_of_time():
                    return False
                self._run(skeleton, tests)
                untried = {pair: of_pair for pair, of_pair in untried.items() if adjacent[pair]}
                count = min(2 * count, MAX_SETS_AT_ONCE)
        return True

    def _run(self, skeleton: Skeleton, tests: list[tuple[int, ...]]) -> None:
        """Run the tests, and remove the edges of the pairs that they find independent."""
        self.evaluations += len(tests)
        _, _, p_values = self.tester.run(np.array(tests))
        for (a, b, *given), p_value in zip(tests, p_values.tolist(), strict=True):
            if p_value > skeleton.p_values[a, b]:
                skeleton.p_values[a, b] = skeleton.p_values[b, a] = p_value
                if p_value > self.alpha:
                    skeleton.adjacent[a, b] = skeleton.adjacent[b, a] = False
                    if given:
                        skeleton.separating_sets[a, b] = given


def _is_finished(skeleton: Skeleton) -> bool:
    """Whether no variable has neighbours enough for a test of the next size."""
    return bool(skeleton.adjacent.sum(axis=1).max() <= skeleton.next_size)


def _tests(a: int, b: int, neighbours: list[list[int]], size: int) -> Iterator[tuple[int, ...]]:
    """Each (a, b, *given) with so many given neighbours of a, then those with neighbours of b, none of them twice."""
    if size == 0:
        yield a, b
        return
    of_a, of_b = [c for c in neighbours[a] if c != b], [c for c in neighbours[b] if c != a]
    yield from ((a, b, *given) for given in combinations(of_a, size))
    is_done = set(of_a).issuperset
    yield from ((a, b, *given) for given in combinations(of_b, size) if not is_done(given))


def orient(skeleton: Skeleton) -> np.ndarray:
    """Steps 3 and 4: the connectivity matrix of one network in the equivalence class."""
    import networkx as nx

    adjacent, constraints = skeleton.adjacent.copy(), skeleton.constraints
    arrows = nx.empty_graph(len(adjacent), nx.DiGraph)
    # Tests make mistakes, so arrows can conflict. Knowledge wins, and then the v-structure with the better evidence.
    one_way = adjacent & constraints.allowed & ~constraints.allowed.T
    for parent, child in edges_of(constraints.required).tolist() + edges_of(one_way).tolist():
        if nx.has_path(arrows, child, parent):  # the only direction that is allowed would close a cycle
            adjacent[child, parent] = adjacent[parent, child] = False
        else:
            arrows.add_edge(parent, child)
    is_dense = adjacent.sum() / 2 > MOST_PARENTS * len(adjacent)  # far from finished, with millions of v-structures
    for a, c, b in [] if is_dense else _v_structures(skeleton):
        if all(adjacent[c, parent] and not nx.has_path(arrows, c, parent) for parent in (a, b)):
            arrows.add_edges_from([(a, c), (b, c)])
    matrix = _extend(adjacent, as_matrix(len(adjacent), list(arrows.edges)))
    for child, is_parent in enumerate(matrix):  # a family past its limits loses the parents with the least evidence
        optional = np.flatnonzero(is_parent & ~constraints.required[child])
        for parent in optional[np.argsort(-skeleton.p_values[child, optional], kind="stable")]:
            cells = skeleton.sizes[child] * skeleton.sizes[is_parent].prod(dtype=float)
            is_parent[parent] = is_parent.sum() <= constraints.max_parents and cells <= MAX_CELLS
    return matrix


def _v_structures(skeleton: Skeleton) -> list[tuple[int, int, int]]:
    """Each (a, c, b) of step 3. First come those whose two edges are the surest."""
    adjacent, p_values = skeleton.adjacent, skeleton.p_values
    found = [
        (a, c, b)
        for c, row in enumerate(adjacent)
        for a, b in combinations(np.flatnonzero(row).tolist(), 2)
        # A pair that knowledge keeps apart was never tested, and has a p-value of 0.
        if not adjacent[a, b] and p_values[a, b] > 0 and c not in skeleton.separating_sets.get((a, b), ())
    ]
    return sorted(found, key=lambda v: max(p_values[v[0], v[1]], p_values[v[2], v[1]]))


def _extend(adjacent: np.ndarray, arrows: np.ndarray) -> np.ndarray:
    """Step 4 (Dor and Tarsi 1992): take out a variable that can be last, give it its neighbours as parents, repeat.

    `arrows` is [child, parent], and has no cycle. If every choice adds v-structures, one that adds fewest is taken.
    """
    adjacent, matrix = adjacent.copy(), np.zeros_like(adjacent)

    def new_v_structures(child: int) -> float:
        parents = np.flatnonzero(adjacent[child])
        if arrows[parents, child].any():
            return np.inf
        undirected = parents[~arrows[child, parents]]
        return int(np.count_nonzero(~adjacent[undirected[:, None], parents])) - len(undirected)

    left, costs = list(reversed(range(len(adjacent)))), {}
    while left:
        for variable in left:
            if variable not in costs:
                costs[variable] = new_v_structures(variable)
            if costs[variable] == 0:
                break
        last = min(costs, key=costs.__getitem__)
        matrix[last] = adjacent[last]
        adjacent[last] = adjacent[:, last] = False
        left.remove(last)
        for changed in [last, *np.flatnonzero(matrix[last]).tolist()]:
            costs.pop(changed, None)
    return matrix
