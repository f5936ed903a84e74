"""The one engine: variable elimination on each case, or an estimate where that would need too much memory."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.variable import MISSING
from bnlab.errors import InputError
from bnlab.inference import elimination
from bnlab.inference.arrays import Arrays
from bnlab.inference.elimination import Factor, Workspace
from bnlab.inference.evidence import Evidence, with_findings
from bnlab.inference.junction_tree import QUERY, JunctionTree, junction_tree

MAX_TREE_CELLS = 50_000_000  # in all the cliques of one case: 400 MB, and at most 400 MB more to work in
CELLS_PER_CALL = 10_000_000  # then the kernel returns to Python, where an interrupt can get through
NOTHING = np.empty(0)


class TooLargeError(InputError):
    """An exact answer would need too much memory."""

    def __init__(self, advice: str = 'Estimate it by likelihood weighting, which method="auto" does.') -> None:
        self.advice = advice
        super().__init__(advice)

    def __str__(self) -> str:
        return (
            f"The exact answer needs tables of over {MAX_TREE_CELLS:,} cells, as too many unknown variables depend on "
            f"each other. {self.advice}"
        )


# One case


def exact_joint(
    evidence: Evidence, query: Sequence[int], scored: np.ndarray, limit: int | None = None
) -> tuple[np.ndarray, float]:
    """P(query | evidence) with an axis for each query variable, and log P(evidence) as in `find_posteriors`."""
    net, codes, _ = evidence
    hidden = [node for node in query if codes.item(node) < 0]
    posteriors, log_evidence = find_posteriors(net, codes, hidden, scored, limit=limit)
    if len(hidden) == len(query):
        return posteriors[0], log_evidence.item()
    posterior = np.zeros([net.sizes[node] for node in query])
    posterior[tuple(slice(None) if node in hidden else codes.item(node) for node in query)] = posteriors[0]
    return posterior, log_evidence.item()


def joint(
    net: Arrays, query: Sequence[int], masks: Mapping[int, np.ndarray], limit: int | None = None
) -> tuple[np.ndarray, float]:
    """P(query | evidence) and log P(evidence), where each mask marks the states that its variable may be in."""
    return exact_joint(with_findings(net, masks), query, np.ones(len(net.sizes), bool), limit)


def posterior_factors(evidence: Evidence) -> list[Factor] | None:
    """Factors P(variable | earlier variables, evidence) for the ancestors of the evidence; None if it is impossible."""
    net, codes, _ = evidence
    tree, log_evidence = _conditionals(net, codes, np.ones(len(codes), bool), MAX_TREE_CELLS)
    if math.isnan(log_evidence):
        raise TooLargeError
    scopes = np.split(tree.scopes, tree.starts[1:-1])
    values = np.split(tree.potentials, tree.offsets[1:-1])
    factors = [Factor(scopes[clique], values[clique], False) for clique in range(len(tree.parent_cliques))]
    return None if log_evidence == -math.inf else factors[::-1]


# Many cases, laid out like Cases.codes


def find_posteriors(
    net: Arrays,
    codes: np.ndarray,
    query: Sequence[int],
    scored: np.ndarray,
    may_skip: bool = False,
    limit: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each case the posterior of the query variables, whose own codes are ignored, and log P(evidence).

    Evidence that is d-separated from the query counts in P(evidence) only at the `scored` variables. An impossible
    case gets zeros and -inf. With `may_skip`, a case that is too large is not refused, and gets NaN for its logarithm.
    A caller with many questions sets a lower `limit` on the cells of a tree, beyond which an estimate is quicker.
    """
    limit = limit or MAX_TREE_CELLS
    nodes = np.array(query, np.int64)
    shape = [net.sizes.item(node) for node in query]
    n_cases = codes.shape[1]
    if math.prod(shape) > limit:
        raise TooLargeError
    posteriors = np.zeros((n_cases, *shape))
    batch = Batch(codes, nodes, scored, limit, posteriors.ravel(), np.empty(n_cases), NOTHING, NOTHING)
    _run(net, batch, may_skip)
    return posteriors, batch.log_evidence


def expected_counts(
    net: Arrays, codes: np.ndarray, weights: np.ndarray, *, skip_above: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum over the cases of each family's posterior, laid out like the CPTs; and each log P(evidence).

    A case whose junction tree has more cells than `skip_above` counts for nothing, and gets NaN for its logarithm.
    """
    n_nodes, n_cases = codes.shape
    batch = Batch(
        codes,
        query=np.empty(0, np.int64),
        scored=np.ones(n_nodes, bool),
        limit=skip_above or MAX_TREE_CELLS,
        posteriors=np.empty(n_cases),
        log_evidence=np.empty(n_cases),
        weights=weights,
        counts=np.zeros(len(net.values)),
    )
    _run(net, batch, may_skip=skip_above is not None)
    return batch.counts, batch.log_evidence


def distinct_cases(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each case once, and for each given case its position among those.

    Cases that observe the same variables come together, so that they share a junction tree.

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


class Batch(NamedTuple):
    """Cases, and room for their answers."""

    codes: np.ndarray
    query: np.ndarray
    scored: np.ndarray
    limit: int  # of a junction tree's cells
    posteriors: np.ndarray  # those of the first case, then of the second, and so on
    log_evidence: np.ndarray
    weights: np.ndarray  # of the cases; empty unless counts are wanted
    counts: np.ndarray  # laid out like the CPTs


def _run(net: Arrays, batch: Batch, may_skip: bool) -> None:
    done = 0
    while done < len(batch.log_evidence):
        done = _answer_cases(net, batch, done)
        if not may_skip and math.isnan(batch.log_evidence.item(done - 1)):
            raise TooLargeError


@kernel
def _answer_cases(net: Arrays, batch: Batch, done: int) -> int:
    """Answer the next cases, up to CELLS_PER_CALL or to one that is too large. Returns how many are now done."""
    case = np.zeros(len(net.sizes), np.int64)
    cells = 0
    n_cases = len(batch.log_evidence)
    _read_case(net, batch.codes, done, batch.query, case)
    while done < n_cases and cells < CELLS_PER_CALL:
        tree = junction_tree(net, case, batch.query, batch.scored, batch.limit)
        if not len(tree.potentials):
            batch.log_evidence[done] = math.nan
            return done + 1
        work = elimination.make_workspace(net, tree, case)
        same_tree = True
        root = tree.potentials[tree.offsets[-2] :]
        while same_tree and cells < CELLS_PER_CALL:
            batch.log_evidence[done] = _eliminate(net, tree, work, len(batch.weights) > 0)
            for cell in range(len(root)):
                batch.posteriors[done * len(root) + cell] = root[cell]
            if len(batch.weights):
                elimination.distribute(net, tree, work, batch.weights[done], batch.counts)
            cells += len(tree.potentials) + len(case)
            done += 1
            same_tree = done < n_cases and _read_case(net, batch.codes, done, batch.query, case)
    return done


@kernel
def _conditionals(net: Arrays, codes: np.ndarray, scored: np.ndarray, limit: int) -> tuple[JunctionTree, float]:
    """The tree of one case after `make_conditionals`, and log P(evidence); or NaN, if the tree is too large."""
    case = np.zeros(len(net.sizes), np.int64)
    query = np.empty(0, np.int64)
    _read_case(net, codes, np.int64(0), query, case)
    tree = junction_tree(net, case, query, scored, limit)
    if not len(tree.potentials):
        return tree, math.nan
    return tree, _eliminate(net, tree, elimination.make_workspace(net, tree, case), np.bool_(True))


@subkernel
def _eliminate(net: Arrays, tree: JunctionTree, work: Workspace, keep_conditionals: bool | np.bool_) -> float:
    """Variable elimination; and once more in logarithms, which are slower, if P(evidence) may have underflowed."""
    for in_logs in (False, True):
        log_evidence = elimination.variable_elimination(net, tree, work, in_logs)
        if log_evidence > math.log(elimination.TINY):
            break
    if keep_conditionals:
        elimination.make_conditionals(tree, work, in_logs)
    return log_evidence


@subkernel
def _read_case(net: Arrays, codes: np.ndarray, number: int | np.int64, query: np.ndarray, case: np.ndarray) -> bool:
    """Copy one case into `case`, and say whether it observes the same variables as the case before."""
    for node in query:
        case[node] = QUERY
    is_same = True
    for node in range(len(case)):
        if case[node] != QUERY:
            state = 0 if net.sizes[node] == 1 else codes[node, number]  # a single state is as good as observed
            is_same &= state == case[node] or (state >= 0 and case[node] >= 0)
            case[node] = state
    return is_same
