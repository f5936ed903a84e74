"""Sets of parents inside kernels, where they are short arrays of positions."""

import numpy as np

from bnlab.compiling import subkernel
from bnlab.structure.constraints import Constraints


@subkernel
def members(mask: np.ndarray) -> np.ndarray:
    """The positions at which a mask is set: a row of a connectivity matrix as a list of parents."""
    found, count = np.empty(len(mask), np.int64), 0
    for position in range(len(mask)):
        found[count] = position
        count += mask[position]
    return found[:count]


@subkernel
def candidates(constraints: Constraints, child: int, parents: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Those of the variables that the child could take as one more parent."""
    found, count = np.empty(len(among), np.int64), 0
    for k in range(len(among) if len(parents) < constraints.max_parents else 0):
        is_free = constraints.allowed[child, among[k]]
        for parent in parents:
            is_free &= parent != among[k]
        found[count] = among[k]
        count += is_free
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
    """The variables but one of them."""
    shorter, count = np.empty(len(variables), np.int64), 0
    for variable in variables:
        shorter[count] = variable
        count += variable != left_out
    return shorter[:count]
