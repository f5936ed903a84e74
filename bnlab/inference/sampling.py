"""Forward sampling, which draws parents before children, and likelihood weighting, which estimates posteriors by it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel
from bnlab.data.cases import count
from bnlab.data.variable import MISSING
from bnlab.inference.arrays import Arrays, rows_of
from bnlab.inference.elimination import Factor
from bnlab.inference.evidence import Evidence
from bnlab.inference.junction_tree import QUERY, relevant_nodes

MAX_SAMPLE_CELLS = 1_000_000_000  # cases times variables: 2 GB of codes
MAX_SAMPLE_ROWS = 20_000_000  # each takes 16 bytes more while it is drawn
MAX_SAMPLES = 100_000_000  # of likelihood weighting: a minute's work, for an error of 0.0001
SAMPLES = 100_000  # without evidence, a probability is then within 0.003 in 19 of 20 runs
SAMPLE_BATCH = 10_000  # cases that likelihood weighting holds at a time


class Estimate(NamedTuple):
    """What likelihood weighting gives. If no sample agrees with the evidence: zeros, -inf and 0."""

    posteriors: list[np.ndarray]
    log_evidence: float
    effective_samples: float  # so many unweighted samples would be as precise (Kish's formula)


def cpt_factors(net: Arrays, nodes: Iterable[int]) -> list[Factor]:
    """The CPTs of these variables."""
    return [Factor(net.members[net.first[v] : net.last[v]], rows_of(net, v, net.values).ravel(), False) for v in nodes]


def forward_sample(
    net: Arrays, factors: list[Factor], case: np.ndarray, n: int, rng: np.random.Generator
) -> np.ndarray:
    """Copies of a case, in which each factor in turn draws its first variable given its others."""
    codes = _copies(case, n)
    for factor in factors:
        _draw(factor, net.sizes, MISSING, rng.random(n), codes, np.empty(n))
    return codes


def likelihood_weighting(
    evidence: Evidence, queries: Sequence[Sequence[int]], scored: np.ndarray, n: int, seed: int
) -> Estimate:
    """The joint posterior of each list of variables, from n cases that are weighted by the evidence's likelihood."""
    net = evidence.net
    case = evidence.codes[:, 0].astype(np.int64)
    case[[node for query in queries for node in query if case[node] < 0]] = QUERY
    nodes = net.order[np.isin(net.order, relevant_nodes(net, case, scored))]
    counts = [np.zeros(net.sizes[list(query)]) for query in queries]
    total = 0.0
    squares = 0.0
    peak = -math.inf
    for start in range(0, n, SAMPLE_BATCH):
        codes, log_weights = weighted_sample(evidence, nodes, min(SAMPLE_BATCH, n - start), (seed, start))
        if log_weights.max() == -math.inf:
            continue
        # Weights are kept relative to the largest so far, since they themselves may underflow.
        shrink = math.exp(min(peak - log_weights.max(), 0))
        peak = max(peak, log_weights.max())
        weights = np.exp(log_weights - peak)
        for table, query in zip(counts, map(list, queries), strict=True):
            table[...] = shrink * table + count(codes[query], net.sizes[query], weights)
        total = shrink * total + weights.sum()
        squares = shrink**2 * squares + (weights**2).sum()
    if not total:
        return Estimate(counts, -math.inf, 0)
    return Estimate([table / total for table in counts], peak + math.log(total / n), total**2 / squares)


def weighted_sample(
    evidence: Evidence, nodes: np.ndarray, n: int, seed: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Cases that keep the evidence and draw the rest of these variables, and the log-likelihood of each.

    Each variable has its own random numbers. So two estimates with one seed differ by their evidence, and not by luck.
    """
    net = evidence.net
    case = evidence.codes[:, 0].tolist()
    codes = _copies(evidence.codes[:, 0], n)
    likelihoods = np.empty(n)
    log_weights = np.zeros(n)
    for node, factor in zip(nodes, cpt_factors(net, nodes), strict=True):
        _draw(factor, net.sizes, case[node], np.random.default_rng([*seed, node]).random(n), codes, likelihoods)
        if case[node] != MISSING:
            with np.errstate(divide="ignore"):
                log_weights += np.log(likelihoods)
    return codes, log_weights


def _copies(case: np.ndarray, n: int) -> np.ndarray:
    """n cases with this one's observed states, and the first state of any other variable."""
    return np.repeat(np.maximum(case, 0).astype(np.int16)[:, None], n, axis=1)


@kernel
def _draw(
    factor: Factor, sizes: np.ndarray, observed: int, uniforms: np.ndarray, codes: np.ndarray, likelihoods: np.ndarray
) -> None:
    """In each case draw the factor's first variable, in proportion to the row that its other variables pick.

    The likelihood is the sum of that row, which soft evidence makes less than 1; or the cell of an observed state.
    """
    scope = factor.scope
    values = factor.values
    size = sizes[factor.scope[0]]
    for case in range(len(uniforms)):
        row = 0
        stride = size
        for member in range(1, len(scope)):
            row += stride * codes[scope[member], case]
            stride *= sizes[scope[member]]
        if observed >= 0:
            likelihoods[case] = values[row + observed]
            continue
        total = 0.0
        for cell in range(row, row + size):
            total += values[cell]
        state = 0
        cumulative = 0.0
        for cell in range(row, row + size - 1):
            cumulative += values[cell]
            state += cumulative <= uniforms[case] * total
        codes[scope[0], case] = state
        likelihoods[case] = total
