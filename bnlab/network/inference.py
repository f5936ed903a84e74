"""The one exact engine: for each case, prune, plan and propagate."""

import math
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.variable import MISSING
from bnlab.errors import InputError
from bnlab.network.arrays import Arrays
from bnlab.network.planning import make_plan
from bnlab.network.propagation import LOG_MAX, LOG_SUM, SUM, collect, distribute
from bnlab.network.pruning import ASKED, relevant_nodes

MAX_PLAN_CELLS = 50_000_000  # in all the cliques of one case: 400 MB, and at most 600 MB more to work in
STINT = 10_000_000  # cells between two returns to Python, where an interrupt can get through
NO_TARGET = -1
NOTHING = np.empty(0)


class Job(NamedTuple):
    """Cases, and room for their answers."""

    codes: np.ndarray  # laid out like Cases.codes
    scored: np.ndarray  # for each node, whether its evidence must count in the support
    target: int
    way: int
    limit: int  # of a plan's cells; a case past it gets the log support NaN
    posteriors: np.ndarray  # of the target, a row for each case
    log_evidence: np.ndarray
    weights: np.ndarray  # of the cases; empty unless counts are wanted
    counts: np.ndarray  # laid out like the tables


def find_posteriors(net: Arrays, codes: np.ndarray, target: int, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each case the target's posterior, and the log probability of the evidence that was not pruned.

    Evidence at `scored` nodes is never pruned. An impossible case gets zeros and -inf.
    """
    n_cases = codes.shape[1]
    posteriors = np.zeros((n_cases, 0 if target == NO_TARGET else net.sizes[target]))
    job = Job(codes, scored, target, SUM, MAX_PLAN_CELLS, posteriors, np.empty(n_cases), NOTHING, NOTHING)
    _finish(net, job)
    return posteriors, job.log_evidence


def find_log_evidence(net: Arrays, codes: np.ndarray) -> np.ndarray:
    """The log probability of each case."""
    return find_posteriors(net, codes, NO_TARGET, np.ones(len(codes), bool))[1]


def expected_counts(
    net: Arrays, codes: np.ndarray, weights: np.ndarray, *, maximize: bool = False, skip_above: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum over the cases of each family's posterior, laid out like the tables; and each log support.

    With `maximize`, a case counts only its most probable completion. A case whose plan has more cells than
    `skip_above` is not refused: it counts for nothing, and its log support is NaN.
    """
    n_nodes, n_cases = codes.shape
    job = Job(
        codes,
        scored=np.ones(n_nodes, bool),
        target=NO_TARGET,
        way=LOG_MAX if maximize else SUM,
        limit=skip_above or MAX_PLAN_CELLS,
        posteriors=np.empty((n_cases, 0)),
        log_evidence=np.empty(n_cases),
        weights=weights,
        counts=np.zeros(len(net.values)),
    )
    _finish(net, job, may_skip=skip_above is not None)
    return job.counts, job.log_evidence


def distinct_cases(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each case once, and for each given case its position among those. Cases with the same gaps come together.

    So they share a plan, and their order does not depend on the order given.

    >>> cases, positions = distinct_cases(np.array([[1, MISSING, 0, 1], [0, 0, 0, 0]], np.int16))
    >>> cases.tolist(), positions.tolist()
    ([[0, 1, -1], [0, 0, 0]], [1, 2, 0, 1])
    """
    varies = (codes != codes[:, :1]).any(axis=1)
    varies[0] = True  # a key cannot be empty
    rows = np.ascontiguousarray(codes[varies].T)
    keys = np.hstack([np.packbits(rows == MISSING, axis=1), rows.view(np.uint8)])
    _, kept, positions = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return codes.take(kept, axis=1), positions


class TooLargeError(InputError):
    """An exact answer would need too much memory."""


def _finish(net: Arrays, job: Job, may_skip: bool = False) -> None:
    case = 0
    while case < len(job.log_evidence):
        case, fitted = _work(net, job, case)
        if not (fitted or may_skip):
            raise TooLargeError(
                f"The exact answer needs tables of over {job.limit:,} cells, as too many unknown variables depend on "
                'each other. Estimate it by likelihood weighting: query(..., method="likelihood_weighting").'
            )


@kernel
def _work(net: Arrays, job: Job, case: int) -> tuple[int, bool]:
    """Answer cases from this one on, for one stint. Gives the next case, and whether the last plan fitted."""
    states = np.empty(len(net.sizes), np.int64)
    _read(job.codes, case, net.sizes, job.target, states)
    done, n_cases = 0, len(job.log_evidence)
    while case < n_cases and done < STINT:
        plan = make_plan(net, states, relevant_nodes(net, states, job.target, job.scored), job.target, job.limit)
        if not plan.fits:
            job.log_evidence[case] = math.nan
            return case + 1, False
        same_pattern = True
        while same_pattern and done < STINT:
            way, log_evidence = job.way, math.nan
            while math.isnan(log_evidence):  # at most twice: LOG_SUM cannot underflow
                log_evidence, way = collect(net, plan, states, way, len(job.weights) > 0), LOG_SUM
            job.log_evidence[case] = log_evidence
            if log_evidence > -math.inf:
                size = job.posteriors.shape[1]
                for state in range(size):  # the last clique holds the target alone
                    job.posteriors[case, state] = plan.cliques[len(plan.cliques) - size + state]
                if len(job.weights):
                    distribute(net, plan, states, job.weights[case], job.counts)
            done += len(plan.cliques) + len(states)
            case += 1
            same_pattern = case < n_cases and _read(job.codes, case, net.sizes, job.target, states)
    return case, True


@subkernel
def _read(codes: np.ndarray, case: int, sizes: np.ndarray, target: int, states: np.ndarray) -> bool:
    """Copy a case into `states`, and say whether the same nodes are unknown as before."""
    same_pattern = True
    for node in range(len(states)):
        state = ASKED if node == target else 0 if sizes[node] == 1 else codes[node, case]
        same_pattern &= state == states[node] or (state >= 0 and states[node] >= 0)
        states[node] = state
    return same_pattern
