"""The forms that a DAG takes during a search. Variables are known by their positions.

- The algorithms of the course hold the *parents*: a list with a set for each variable.
- Knowledge and kernels use the *connectivity matrix* C, in which C[child, parent] is True for each edge. To a kernel,
  one variable's parents are a short array of positions: the `members` of a row of C.
- The history keeps a *structure*: a row (parent, child) for each edge, which takes far less memory than C.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bnlab.compiling import subkernel
from bnlab.network.parts import parent_lists


def edges_of(matrix: np.ndarray) -> np.ndarray:
    """The structure of a connectivity matrix.

    >>> edges_of(as_matrix(3, [(0, 1), (0, 2)])).tolist()
    [[0, 1], [0, 2]]
    """
    return np.ascontiguousarray(np.argwhere(matrix)[:, ::-1], np.int32)


def as_matrix(n: int, structure: Any) -> np.ndarray:
    """The connectivity matrix of some (parent, child) pairs."""
    parents, children = np.array(structure, int).reshape(-1, 2).T
    matrix = np.zeros((n, n), bool)
    matrix[children, parents] = True
    return matrix


def parents_in(n: int, structure: np.ndarray) -> list[list[int]]:
    """Each variable's parents, in rising order, as a `Network` takes them."""
    return parent_lists(n, sorted(structure.tolist()))


def structure_of(parents: Sequence[Collection[int]]) -> np.ndarray:
    """The structure in which each variable has these parents.

    >>> structure_of([set(), {0}, {0, 1}]).tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    edges = [(parent, child) for child, own in enumerate(parents) for parent in sorted(own)]
    return np.array(edges, np.int32).reshape(-1, 2)


def reachable(starts: Iterable[int], onward: Callable[[int], Iterable[int]]) -> set[int]:
    """These variables, and all to which steps lead from them. With steps to the parents, those are their ancestors.

    An edge closes a cycle if its child is an ancestor of its parent.

    >>> parents = [set(), {0}, {1}, {0}]
    >>> reachable([2], lambda child: parents[child])
    {0, 1, 2}
    """
    waiting = list(starts)
    reached = set(waiting)
    while waiting:
        for variable in onward(waiting.pop()):
            if variable not in reached:
                reached.add(variable)
                waiting.append(variable)
    return reached


def find_cycle(parents: list[set[int]]) -> list[tuple[int, int]]:
    """The edges (parent, child) of one cycle. Empty if there is none.

    >>> find_cycle([{2}, {0}, {1}, {0}])
    [(2, 0), (1, 2), (0, 1)]
    """
    left = set(range(len(parents)))
    while roots := [variable for variable in left if left.isdisjoint(parents[variable])]:
        left.difference_update(roots)  # a root lies on no cycle
    if not left:
        return []
    # Every variable that is left has a parent that is left. So a walk up the parents must meet itself.
    walk = [min(left)]
    while walk[-1] not in walk[:-1]:
        walk.append(min(parents[walk[-1]] & left))
    return [(parent, child) for child, parent in pairwise(walk[walk.index(walk[-1]) :])]


# One family's parents, for kernels. Plain loops, since numba takes far longer to compile NumPy's own functions.


@subkernel
def members(mask: np.ndarray) -> np.ndarray:
    """The positions at which a mask is True."""
    found = np.empty(len(mask), np.int64)
    count = 0
    for position in range(len(mask)):
        found[count] = position
        count += mask[position]
    return found[:count]


@subkernel
def joined(variables: np.ndarray, extra: int) -> np.ndarray:
    """The variables and one more."""
    longer = np.empty(len(variables) + 1, np.int64)
    for k, variable in enumerate(variables):
        longer[k] = variable
    longer[-1] = extra
    return longer


@subkernel
def without(variables: np.ndarray, left_out: int) -> np.ndarray:
    """The variables except one of them."""
    shorter = np.empty(len(variables), np.int64)
    count = 0
    for variable in variables:
        shorter[count] = variable
        count += variable != left_out
    return shorter[:count]
