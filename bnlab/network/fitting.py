"""The tables of a given structure: by counting, and by EM where cells are empty."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.compiling import kernel
from bnlab.data.cases import Bins, Cases, Edge, read_cases
from bnlab.data.variable import MISSING
from bnlab.errors import check_number, warn
from bnlab.network.arrays import Arrays, as_cpts, flatten, row_sums
from bnlab.network.graphs import parent_lists
from bnlab.network.inference import MAX_PLAN_CELLS, distinct_cases, expected_counts
from bnlab.network.model import Network
from bnlab.network.validation import check_edges, shape_of

MAX_ROUNDS = 200
TOLERANCE = 1e-6  # EM has converged when no expected count moves by this share of the cases
ROUND_CELLS = 300_000_000  # the work of one round of EM, which the rows with gaps share evenly


def fit(table: pd.DataFrame, edges: Any, prior: float = 1, *, bins: Bins = None, missing: str = "unknown") -> Network:
    """The network with these (parent, child) edges, and its probabilities estimated from the table.

    `prior` imagined cases are spread evenly over each table, so that nothing gets probability 0.

    >>> table = pd.DataFrame({"rain": ["no", "no", "no", "yes"], "wet": ["no", "no", "yes", "yes"]})
    >>> fit(table, [("rain", "wet")]).cpt("wet").round(2)
    wet     no   yes
    rain
    no    0.64  0.36
    yes   0.17  0.83
    """
    cases = read_cases(table, bins, missing)
    return fit_cases(cases, parent_lists(len(cases.variables), cases.edge_indices(edges)), prior)


def fit_cases(
    cases: Cases,
    parents: Sequence[Sequence[int]],
    prior: float = 1.0,
    reversible: Iterable[Edge] = (),
) -> Network:
    """`fit` on coded cases, given the indices of each variable's parents."""
    prior, nodes = check_number("prior", prior), cases.variables
    order = check_edges(nodes, parents)
    shapes = [shape_of(nodes, node, its_parents) for node, its_parents in zip(nodes, parents, strict=True)]
    net = flatten(parents, [np.ones(shape) for shape in shapes], order)
    codes, weights = np.require(cases.codes, np.int16, ["C", "W"]), np.require(cases.weights, float, ["C", "W"])
    values = (
        _em(net, codes, weights, prior) if cases.has_missing else _estimate(net, _count(net, codes, weights), prior)
    )
    tables = as_cpts(net, values, shapes)
    return Network(nodes, parents, tables, reversible)


def _estimate(net: Arrays, counts: np.ndarray, prior: float) -> np.ndarray:
    """Counts and prior as probabilities. A row without either is uniform."""
    cells = np.diff(net.offsets)
    counts = counts + np.repeat(prior / cells, cells)
    sums, widths = row_sums(net, counts)
    totals = np.repeat(sums, widths)
    return np.divide(counts, totals, out=np.repeat(1 / widths, widths), where=totals > 0)


def _em(net: Arrays, codes: np.ndarray, weights: np.ndarray, prior: float) -> np.ndarray:
    """Expectation-maximization, from the tables that each family's complete cases give."""
    is_partial = codes.min(axis=0) == MISSING
    certain = _count(net, codes, np.where(is_partial, 0, weights))
    partial, positions = distinct_cases(codes[:, is_partial])
    partial_weights = np.bincount(positions, weights[is_partial])
    limit = min(max(ROUND_CELLS // len(partial_weights), 4 * len(net.values)), MAX_PLAN_CELLS)
    counts = certain + _count(net, partial, partial_weights)
    values = _estimate(net, counts, max(prior, 1))  # EM never leaves a zero, so it starts with none
    for rounds in range(MAX_ROUNDS):
        expected, log_evidence = expected_counts(
            net._replace(values=values), partial, partial_weights, skip_above=limit
        )
        if (is_skipped := np.isnan(log_evidence)).any():
            certain += _count_skipped(net, partial, np.where(is_skipped, partial_weights, 0))
            partial, partial_weights = partial.compress(~is_skipped, axis=1), partial_weights[~is_skipped]
        before, counts = counts, certain + expected
        values = _estimate(net, counts, prior)
        if rounds and abs(counts - before).max() <= TOLERANCE * weights.sum():
            break
    return values


def _count_skipped(net: Arrays, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What is left to count of the cases whose gaps are too many to sum out."""
    warn(
        f"In {np.count_nonzero(weights):,} of the distinct rows, too many empty cells depend on each other "
        "to be summed out. Such a row counts only in the tables for which it has no gap. "
        "To use it in full, allow fewer parents."
    )
    return _count(net, codes, weights)


@kernel
def _count(net: Arrays, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the cases in each cell of each table. A case counts in the families in which it has no gap."""
    counts = np.empty(len(net.values), np.float64)
    for cell in range(len(counts)):
        counts[cell] = 0.0
    for node in range(len(net.sizes)):
        for case in range(len(weights)):
            cell, stride, is_whole = net.offsets[node], 1, True
            for member in range(net.first[node], net.last[node]):
                code = codes[net.members[member], case]
                is_whole &= code != MISSING
                cell += stride * code
                stride *= net.sizes[net.members[member]]
            if is_whole:
                counts[cell] += weights[case]
    return counts
