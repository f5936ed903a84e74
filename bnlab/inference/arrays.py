"""A network as a few flat arrays, which is how kernels read it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Arrays(NamedTuple):
    """Node v's family is `members[first[v]:last[v]]`, and its CPT is `values[offsets[v]:offsets[v + 1]]`.

    A family lists the node, then its parents backwards: from the axis that varies fastest to the slowest.
    """

    sizes: np.ndarray
    order: np.ndarray  # parents before children
    first: np.ndarray
    last: np.ndarray
    members: np.ndarray
    offsets: np.ndarray
    values: np.ndarray
    has_zero: np.ndarray  # for each node, whether its CPT rules anything out


def flatten(parents: Sequence[Sequence[int]], cpts: Sequence[np.ndarray], order: Sequence[int]) -> Arrays:
    """A network as flat arrays.

    >>> net = flatten([[], [0]], [np.array([0.5, 0.5]), np.eye(2)], [0, 1])
    >>> net.members.tolist(), net.offsets.tolist(), net.has_zero.tolist()
    ([0, 1, 0], [0, 2, 6], [False, True])
    """
    families = [(node, *reversed(its_parents)) for node, its_parents in enumerate(parents)]
    bounds = np.cumsum([0, *map(len, families)], dtype=np.int64)
    offsets = np.cumsum([0, *(cpt.size for cpt in cpts)], dtype=np.int64)
    values = np.concatenate([cpt.ravel() for cpt in cpts])
    return Arrays(
        sizes=np.array([cpt.shape[-1] for cpt in cpts], np.int64),
        order=np.array(order, np.int64),
        first=bounds[:-1],
        last=bounds[1:],
        members=np.array([member for family in families for member in family], np.int64),
        offsets=offsets,
        values=values,
        has_zero=np.minimum.reduceat(values, offsets[:-1]) == 0,
    )


def rows_of(net: Arrays, node: int, values: np.ndarray) -> np.ndarray:
    """A node's part of an array laid out like `values`: a view with a row for each configuration of its parents."""
    return values[net.offsets[node] : net.offsets[node + 1]].reshape(-1, net.sizes[node])


def as_cpts(net: Arrays, values: np.ndarray, shapes: Iterable[tuple[int, ...]]) -> list[np.ndarray]:
    """An array laid out like `values` as a view for each node."""
    bounds = pairwise(net.offsets.tolist())
    return [values[start:end].reshape(shape) for (start, end), shape in zip(bounds, shapes, strict=True)]


def row_sums(net: Arrays, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every row of every CPT in an array laid out like `values`: its sum, and its number of cells."""
    widths = np.repeat(net.sizes, np.diff(net.offsets) // net.sizes)
    return np.add.reduceat(values, np.cumsum(widths) - widths), widths
