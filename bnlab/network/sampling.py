"""Drawing cases, parents before children, and the estimate of posteriors that it gives."""

import math

import numpy as np

from bnlab.compiling import kernel
from bnlab.data.variable import MISSING
from bnlab.errors import InputError, warn
from bnlab.network.arrays import Arrays, rows_of
from bnlab.network.evidence import Evidence
from bnlab.network.parts import Parts

MAX_SAMPLE_CELLS = 1_000_000_000  # cases times variables: 2 GB of codes
BATCH = 10_000  # cases that likelihood weighting holds at a time
FEW_SAMPLES = 100  # an estimate that rests on fewer is off by 0.05 or so


def sample_codes(parts: Parts, n: int, rng: np.random.Generator) -> np.ndarray:
    """Independent cases, laid out like `Cases.codes`."""
    codes = np.empty((len(parts.nodes), n), np.int16)
    for node in parts.order:
        _draw(parts.arrays, node, parts.arrays.values, rng.random(n), codes, np.empty(n))
    return codes


def weigh_likelihoods(evidence: Evidence, n: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Every node's posterior, estimated from cases that are held to the evidence and weighted by its likelihood."""
    net = evidence.net
    tallies, total, squares, peak = [np.zeros(size) for size in net.sizes], 0.0, 0.0, -math.inf
    for start in range(0, n, BATCH):
        codes, log_weights = _weighted_cases(evidence, min(BATCH, n - start), rng)
        if log_weights.max() == -math.inf:
            continue
        # Weights are kept relative to the largest so far, since they themselves may underflow.
        shrink, peak = math.exp(min(peak - log_weights.max(), 0)), max(peak, log_weights.max())
        weights = np.exp(log_weights - peak)
        tallies = [
            shrink * tally + np.bincount(row, weights, len(tally)) for tally, row in zip(tallies, codes, strict=True)
        ]
        total, squares = shrink * total + weights.sum(), shrink**2 * squares + (weights**2).sum()
    if not total:
        raise InputError(f"The evidence is impossible, or too rare for {n:,} samples. Check it, or raise samples=.")
    if total**2 / squares < min(FEW_SAMPLES, n / 2):
        warn(f"The evidence is so rare that {n:,} samples are worth only {total**2 / squares:.0f}. Raise samples=.")
    return [tally / tally.sum() for tally in tallies]


def _weighted_cases(evidence: Evidence, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    net, known = evidence.net, evidence.codes[:, 0]
    values = net.values.copy()
    codes, masses, log_weights = np.empty((len(known), n), np.int16), np.empty(n), np.zeros(n)
    for node in net.order:
        if known[node] >= 0:  # a row with one state left draws that state, and its mass is the likelihood
            rows_of(net, node, values)[:] *= np.arange(net.sizes[node]) == known[node]
        _draw(net, node, values, rng.random(n), codes, masses)
        if known[node] != MISSING:
            with np.errstate(divide="ignore"):
                log_weights += np.log(masses)
    return codes, log_weights


@kernel
def _draw(
    net: Arrays, node: int, values: np.ndarray, uniforms: np.ndarray, codes: np.ndarray, masses: np.ndarray
) -> None:
    """In each case draw the node's state, in proportion to the row that its parents pick, and note that row's sum."""
    size = net.sizes[node]
    for case in range(len(uniforms)):
        row, stride = net.offsets[node], size
        for member in range(net.first[node] + 1, net.last[node]):
            row += stride * codes[net.members[member], case]
            stride *= net.sizes[net.members[member]]
        mass = 0.0
        for cell in range(row, row + size):
            mass += values[cell]
        state, cumulative = 0, 0.0
        for cell in range(row, row + size - 1):
            cumulative += values[cell]
            state += cumulative <= uniforms[case] * mass
        codes[node, case], masses[case] = state, mass
