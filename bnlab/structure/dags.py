"""The forms that a DAG takes during a search. Variables are known by their positions.

- Searches work on the *connectivity matrix* C, in which C[child, parent] is True for each edge.
- A score is of one family, whose *parents* are a short array of positions: the `members` of a row of C.
- The history keeps a *structure*: a row (parent, child) for each edge, which takes far less memory than C.
"""

from typing import Any

import numpy as np

from bnlab.compiling import inner_step, subkernel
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


# One family's parents. These are plain loops, since numba takes far longer to compile NumPy's own functions.


@subkernel
def members(mask: np.ndarray) -> np.ndarray:
    """The positions at which a mask is True."""
    found, count = np.empty(len(mask), np.int64), 0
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
    shorter, count = np.empty(len(variables), np.int64), 0
    for variable in variables:
        shorter[count] = variable
        count += variable != left_out
    return shorter[:count]


# Cycles. An edge closes one if its child is already an ancestor of its parent.


@subkernel
def ancestors_in(matrix: np.ndarray) -> np.ndarray:
    """The matrix [variable, ancestor] of a DAG. Every variable counts as its own ancestor."""
    ancestors = np.zeros(matrix.shape, np.bool_)
    for variable in range(len(matrix)):
        ancestors[variable, variable] = True
    for child in range(len(matrix)):
        for parent in range(len(matrix)):
            if matrix[child, parent]:
                update_ancestors(ancestors, child, parent)
    return ancestors


@inner_step
def update_ancestors(ancestors: np.ndarray, child: int, parent: int) -> None:
    """After a new edge, the child and its descendants also have the ancestors of the parent."""
    if not ancestors[child, parent]:
        for variable in range(len(ancestors)):
            if ancestors[variable, child]:
                for other in range(len(ancestors)):
                    ancestors[variable, other] |= ancestors[parent, other]
