"""From PC's skeleton and v-structures to one network of their equivalence class.

Tests make mistakes, so the arrows can conflict, and no network may have exactly these v-structures. Every such choice
goes by the evidence, and never by a column's name or place.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from bnlab.errors import MAX_CELLS
from bnlab.evolution.parallel import out_of_time
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import find_cycle, reachable

VStructure: TypeAlias = tuple[int, int, int]  # a -> c <- b, as (a, c, b)


@dataclass(frozen=True)
class Skeleton:
    """An undirected graph, with what the tests have said about it."""

    constraints: Constraints
    sizes: np.ndarray  # [variable]: its number of states
    adjacent: np.ndarray  # [a, b]
    p_values: np.ndarray  # [a, b]: the largest of the pair's tests
    strengths: np.ndarray  # [variable]: the sum of the statistics of its tests with nothing given

    @classmethod
    def complete(cls, constraints: Constraints, sizes: np.ndarray) -> Self:
        """Every pair is joined, unless the user's knowledge rules out both directions."""
        adjacent = constraints.allowed | constraints.allowed.T
        return cls(constraints, sizes, adjacent, np.zeros(adjacent.shape), np.zeros(len(sizes)))

    def note(self, a: int, b: int, p_value: float, marginal: float) -> None:
        self.p_values[a, b] = self.p_values[b, a] = max(self.p_values[a, b], p_value)
        self.strengths[a] += marginal
        self.strengths[b] += marginal

    def remove(self, a: int, b: int) -> None:
        self.adjacent[a, b] = self.adjacent[b, a] = False

    def removable_edges(self) -> Iterator[tuple[int, int]]:
        """Each edge (a, b) once, but none that the user requires."""
        required = self.constraints.required
        for a, row in enumerate(np.triu(self.adjacent & ~required & ~required.T)):
            for b in np.flatnonzero(row).tolist():
                yield a, b

    def neighbours(self) -> list[list[int]]:
        """Each variable's neighbours. The most dependent come first, since they are the likeliest to separate."""
        ranked = np.argsort(self.p_values, kind="stable")
        return [others[self.adjacent[a, others]].tolist() for a, others in enumerate(ranked)]

    def renumbered(self, order: np.ndarray) -> "Skeleton":
        """A copy with the variables in this order."""
        pairs = np.ix_(order, order)
        allowed, required, max_parents = self.constraints
        constraints = Constraints(allowed[pairs], required[pairs], max_parents)
        return Skeleton(
            constraints, self.sizes[order], self.adjacent[pairs], self.p_values[pairs], self.strengths[order]
        )


def orient(skeleton: Skeleton, v_structures: Sequence[VStructure]) -> list[set[int]]:
    """Each variable's parents. The variables are first numbered by their strength, which then breaks every tie."""
    order = np.argsort(-skeleton.strengths.astype(np.float32), kind="stable")  # the last digits are rounding
    number = np.argsort(order).tolist()
    skeleton = skeleton.renumbered(order)
    arrows = _known_arrows(skeleton)
    _add_v_structures(skeleton, arrows, [(number[a], number[c], number[b]) for a, c, b in v_structures])
    parents = extend(skeleton.adjacent, arrows)
    return [set(order[_within_limits(skeleton, child, parents[child])].tolist()) for child in number]


def _known_arrows(skeleton: Skeleton) -> list[set[int]]:
    """The parents by the user's knowledge. If the only directions allowed make a cycle, its weakest edge goes."""
    allowed, required, _ = skeleton.constraints
    is_known = required | (skeleton.adjacent & allowed & ~allowed.T & ~required.T)
    arrows = [set(np.flatnonzero(row).tolist()) for row in is_known]
    while cycle := find_cycle(arrows):
        optional = [(parent, child) for parent, child in cycle if not required[child, parent]]
        parent, child = max(optional, key=lambda edge: skeleton.p_values[edge])
        arrows[child].remove(parent)
        skeleton.remove(parent, child)
    return arrows


def _add_v_structures(skeleton: Skeleton, arrows: list[set[int]], v_structures: list[VStructure]) -> None:
    """Those whose two edges are the surest go first. One that contradicts the arrows so far is left out."""

    def doubt(v_structure: VStructure) -> tuple[float, int, int, int]:
        a, c, b = v_structure
        return max(skeleton.p_values[a, c], skeleton.p_values[b, c]), c, min(a, b), max(a, b)

    for a, c, b in sorted(v_structures, key=doubt):
        closes_cycle = c in reachable([a, b], arrows.__getitem__)
        if skeleton.adjacent[a, c] and skeleton.adjacent[b, c] and not closes_cycle:
            arrows[c] |= {a, b}


def extend(adjacent: np.ndarray, arrows: list[set[int]]) -> list[set[int]]:
    """Dor and Tarsi (1992): take out a variable that can be last, give it its neighbours as parents, and repeat.

    `arrows` holds the parents that are known, and has no cycle. If every choice adds v-structures, one that adds the
    fewest is taken. When time is up, any will do.

    >>> chain = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool)
    >>> extend(chain, [set(), set(), {1}]), extend(chain, [{1}, set(), set()]), extend(chain, [set(), {2}, set()])
    ([set(), {0}, {1}], [{1}, set(), {1}], [{1}, {2}, set()])
    """
    neighbours = [set(np.flatnonzero(row).tolist()) for row in adjacent]
    n_children = [sum(variable in arrows[other] for other in around) for variable, around in enumerate(neighbours)]

    def new_v_structures(child: int) -> int:
        undirected = neighbours[child] - arrows[child]
        return sum(len(neighbours[child] - neighbours[parent]) - 1 for parent in undirected)

    left = list(reversed(range(len(adjacent))))
    while left:
        sinks = [variable for variable in left if n_children[variable] == 0]
        harmless = (sink for sink in sinks if out_of_time() or new_v_structures(sink) == 0)
        last = next(harmless, None)
        if last is None:
            last = min(sinks, key=new_v_structures)
        left.remove(last)
        for parent in neighbours[last]:
            neighbours[parent].remove(last)
            n_children[parent] -= parent in arrows[last]
    return neighbours  # each has kept those that were taken out after it


def _within_limits(skeleton: Skeleton, child: int, parents: set[int]) -> list[int]:
    """A family that is too large keeps the parents with the best evidence."""
    required = skeleton.constraints.required[child]
    kept = [parent for parent in parents if required[parent]]
    for parent in sorted(parents.difference(kept), key=lambda one: (skeleton.p_values[child, one], one)):
        cells = math.prod(skeleton.sizes[[child, parent, *kept]].tolist())
        if len(kept) >= skeleton.constraints.max_parents or cells > MAX_CELLS:
            break
        kept.append(parent)
    return kept
