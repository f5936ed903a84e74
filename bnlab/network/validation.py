"""What makes a network: every way to build one passes through these checks."""

import math
import sys
from collections.abc import Hashable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.cases import check_name
from bnlab.data.censoring import FOLLOW_UP
from bnlab.data.units import WEIGHT
from bnlab.data.variable import MISSING, MISSING_STATE, Variable
from bnlab.errors import (
    MAX_CELLS,
    MAX_PARENTS,
    InputError,
    check_cells,
    check_distinct,
    check_states,
    counted,
    listing,
    warn,
)
from bnlab.inference.arrays import Arrays, flatten, row_sums

MAX_FLOAT: Any = sys.float_info.max
ROW_SUM_TOLERANCE = 0.02  # how far from 1 a row may sum: 0.33, 0.33, 0.33 is forgiven
NEGLIGIBLE = 1e-6  # a row this near to 1 is kept as it is, so that answers equal those of other tools on the same file


def check_variables(nodes: Sequence[Variable]) -> None:
    """Refuse variables that no network can hold."""
    if not nodes:
        raise InputError("A network needs at least one variable.")
    check_distinct([node.name for node in nodes], "The network has two variables named")
    for node in nodes:
        check_name(node.name)
        if node.name in (WEIGHT, *FOLLOW_UP):  # stored networks may have variables with the other reserved names
            held = "weights" if node.name == WEIGHT else "follow-up"
            raise InputError(f"No variable can be named {node.name!r}, which holds a table's {held}. Rename it.")
        if not node.states:
            raise InputError(f"{node.name!r} has no states. Give it at least one.")
        check_states(node.name, len(node.states))
        check_distinct(node.states, f"{node.name!r} has two states named")
        if node.cut_points:
            _check_cut_points(node)


def _check_cut_points(node: Variable) -> None:
    """A raw value's code is the number of cut points below it. So that it is a state, they must fit the states."""
    points = node.cut_points
    are_dates = all(isinstance(point, pd.Timestamp) for point in points)
    are_numbers = all(isinstance(p, Real) and not isinstance(p, bool) and -MAX_FLOAT <= p <= MAX_FLOAT for p in points)
    if not ((are_dates or are_numbers) and (np.diff(node.thresholds) > 0).all()):
        raise InputError(f"The cut points of {node.name!r} must be rising numbers or dates, not {list(points)!r:.200}.")
    n_intervals = len(node.states) - (node.states[-1] == MISSING_STATE)
    if n_intervals != len(points) + 1:
        raise InputError(
            f"{node.name!r} has {counted(len(points), 'cut point')} for {counted(n_intervals, 'state')}. "
            "It needs one cut point fewer than states."
        )


def check_edges(
    nodes: Sequence[Variable], parents: Sequence[Sequence[int]], subject: str = "The edges"
) -> tuple[int, ...]:
    """The nodes in an order with parents first, if they form an acyclic graph whose CPTs are not too large."""
    for node, its_parents in zip(nodes, parents, strict=True):
        if its_parents and not 0 <= min(its_parents) <= max(its_parents) < len(nodes):
            raise InputError(f"The parents of {node.name!r} must be positions of variables, not {its_parents!r}.")
        check_distinct([nodes[parent].name for parent in its_parents], f"{node.name!r} has two parents named")
        check_cells(node.name, shape_of(nodes, node, its_parents))
    try:
        return tuple(TopologicalSorter(dict(enumerate(parents))).static_order())
    except CycleError as error:
        cycle = " -> ".join(str(nodes[index].name) for index in error.args[1])
        raise InputError(f"{subject} form a cycle: {cycle}. Remove or reverse one of them.") from None


def shape_of(nodes: Sequence[Variable], node: Variable, parents: Sequence[int]) -> tuple[int, ...]:
    """The shape of a node's CPT."""
    return (*[len(nodes[parent].states) for parent in parents], len(node.states))


def checked_arrays(nodes: Sequence[Variable], parents: Sequence[Sequence[int]], cpts: Sequence[np.ndarray]) -> Arrays:
    """The flat arrays, if each row of each CPT is a distribution. A row that was rounded is scaled to sum to 1."""
    check_variables(nodes)
    if not len(nodes) == len(parents) == len(cpts):
        raise InputError("A network needs a list of parents and a CPT for each of its variables.")
    order = check_edges(nodes, parents)
    for node, its_parents, cpt in zip(nodes, parents, cpts, strict=True):
        if cpt.shape != (shape := shape_of(nodes, node, its_parents)):
            raise InputError(f"The CPT of {node.name!r} has the shape {cpt.shape}, but its family needs {shape}.")
    net = flatten(parents, cpts, order)
    sums, widths = row_sums(net, net.values)
    errors = abs(sums - 1)
    if not (net.values.min() >= 0 and errors.max() <= ROW_SUM_TOLERANCE + NEGLIGIBLE):
        is_bad = ~(net.values >= 0) | np.repeat(~(errors <= ROW_SUM_TOLERANCE + NEGLIGIBLE), widths)
        child = np.searchsorted(net.offsets, is_bad.argmax(), "right") - 1
        codes = np.unravel_index(is_bad.argmax() - net.offsets[child], cpts[child].shape)[:-1]
        raise _bad_row(nodes[child], given([nodes[parent] for parent in parents[child]], codes), cpts[child][codes])
    if errors.max() > NEGLIGIBLE:
        net.values[:] /= np.repeat(np.where(errors > NEGLIGIBLE, sums, 1), widths)
    return net


def _bad_row(node: Variable, where: str, row: np.ndarray) -> InputError:
    fault = f"sum to {row.sum():.6g}" if (row >= 0).all() else f"include {row[~(row >= 0)][0]:g}"
    return InputError(
        f"The probabilities of {node.name!r}{where} {fault}. They must be numbers from 0 to 1 that sum to 1."
    )


def given(parents: Sequence[Variable], codes: Iterable[Any]) -> str:
    """The words that name a row of a CPT, such as ' given rain = yes'."""
    conditions = ", ".join(parent.condition(code) for parent, code in zip(parents, codes, strict=True))
    return f" given {conditions}" if conditions else ""


def checked_reversible(reversible: Iterable[Sequence[Any]], edges: list[tuple[Any, Any]]) -> tuple[Any, ...]:
    """The reversible edges, in the order of all the edges."""
    marked = dict.fromkeys(map(tuple, reversible))
    known = set(edges)
    for edge in marked:
        if edge not in known:
            raise InputError(f"{edge!r} is marked as reversible, but the network has no such edge.")
    return tuple(edge for edge in edges if edge in marked)


def checked_codes(codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Coded cases as kernels take them. Kernels check no bounds, so a code that is no state stops here."""
    codes = np.asarray(codes)
    if codes.ndim != 2 or len(codes) != len(sizes):
        raise InputError(f"Expected codes with a row for each of {len(sizes)} variables, not the shape {codes.shape}.")
    if not (codes.min(initial=0) >= MISSING and (codes.max(axis=1, initial=0) < sizes).all()):  # so NaN fails too
        raise InputError(
            f"A code must be the position of one of its variable's states, or {MISSING} for a missing value."
        )
    return np.require(codes, np.int16, ["C", "W"])


def checked_query(nodes: list[int], sizes: np.ndarray) -> list[int]:
    """The variables of a joint query, if their table is neither empty nor too large."""
    if not nodes:
        raise InputError("The list of variables is empty. Name at least one.")
    if len(nodes) > MAX_PARENTS or math.prod(sizes[nodes].tolist()) > MAX_CELLS:
        raise InputError(f"The limit is {MAX_CELLS:,} cells and {MAX_PARENTS} variables. Ask about fewer at once.")
    return nodes


def check_columns(table: pd.DataFrame, names: Sequence[Hashable]) -> None:
    """An absent column is summed out, so warn where it seems absent by mistake."""
    columns = set(table.columns)
    variables = set(names)
    strays = {str(column).strip().casefold(): column for column in table.columns if column not in variables}
    for name in names:
        if name not in columns and (key := str(name).casefold()) in strays:
            warn(f"Column {strays[key]!r} is not used, as the network's variable is {name!r}. Rename it.")
    if strays and columns.isdisjoint(variables):
        warn(f"No column of the table is a variable of the network, whose variables are {listing(names)}.")
