"""The CPTs of a given structure: by counting, and by expectation-maximization (EM) where values are missing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bnlab.blas import one_blas_thread
from bnlab.data.cases import Cases, Edge
from bnlab.data.variable import MISSING, plain
from bnlab.errors import warn
from bnlab.inference.arrays import as_cpts, flatten
from bnlab.inference.engine import MAX_TREE_CELLS, distinct_cases, expected_counts
from bnlab.network.model import Network
from bnlab.network.priors import Prior, check_prior, imagined_cases, leaning_on
from bnlab.network.validation import check_edges

MAX_ROUNDS = 200
EM_TOLERANCE = 1e-6  # EM has converged when no expected count moves by this share of the cases
ROUND_CELLS = 300_000_000  # the work of one round of EM, which the incomplete rows share evenly
STARTS = 10  # random starts for hidden variables, since EM finds only a local optimum
TRIAL_ROUNDS = 30  # after which the best start goes on alone

Tables = list[np.ndarray]  # for each node, with an axis for each parent and then one for the node


@one_blas_thread()
def fit_cases(
    cases: Cases,
    parents: Sequence[Sequence[int]],
    prior: Prior = 1.0,
    reversible: Iterable[Edge] = (),
    *,
    models: Mapping[int, np.ndarray] | None = None,
    seed: int = 0,
    labels: Mapping[Any, str] | None = None,
) -> Network:
    """The network with these parents, by position. `models` has the CPT that a regression gives an outcome."""
    prior, nodes, order = check_prior(prior), cases.variables, check_edges(cases.variables, parents)
    families = [[*own, node] for node, own in enumerate(parents)]
    counts = [cases.count(family, cases.observed(family[-1])) for family in families]
    fixed = {node: _normalised(counts[node] + leaning_on(cpt, counts[node])) for node, cpt in (models or {}).items()}

    def estimator(counts: Tables, prior: Prior) -> Callable[[Tables], Tables]:
        """The M step, with the imagined cases that suit these counts."""
        imagined = {
            node: imagined_cases(prior, counts[node], [nodes[member] for member in family])
            for node, family in enumerate(families)
            if node not in fixed
        }
        return lambda counts: [
            fixed[node] if node in fixed else _normalised(own + imagined[node]) for node, own in enumerate(counts)
        ]

    if cases.has_missing:
        em = _EM(cases, parents, order)
        start = estimator(counts, prior if prior == "auto" else max(prior, 1))  # EM never leaves a zero
        counts = em.run(em.best_start(counts, start, seed), start if prior == "auto" else estimator(counts, prior))[0]
    cpts = estimator(counts, prior)(counts)
    n_cases = plain(round(float(cases.weights.sum()), 6))
    return Network(nodes, parents, cpts, reversible, n_cases=n_cases, labels=labels)


def _normalised(counts: np.ndarray) -> np.ndarray:
    """Each row as probabilities. A row of zeros, which takes a prior of 0, is uniform."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, totals, out=np.full(counts.shape, 1 / counts.shape[-1]), where=totals > 0)


class _EM:
    """EM on one structure. The complete cases are counted once, and each distinct other case is inferred each round."""

    def __init__(self, cases: Cases, parents: Sequence[Sequence[int]], order: Sequence[int]) -> None:
        self.cases, self.parents, self.order = cases, parents, order
        is_partial = cases.codes.min(axis=0) == MISSING
        self.certain = self._count(cases.take(np.flatnonzero(~is_partial)))
        was_set = np.full(len(is_partial), MISSING) if cases.interventions is None else cases.interventions
        self.groups: dict[int, Cases] = {}  # by the variable that was set in them
        for variable in np.unique(was_set[is_partial]).tolist():
            rows = is_partial & (was_set == variable)
            codes, positions = distinct_cases(cases.codes[:, rows])
            weights = np.bincount(positions, cases.weights[rows])
            self.groups[variable] = Cases(cases.variables, codes, weights, np.full(len(weights), variable))
        share = ROUND_CELLS // sum(len(group.weights) for group in self.groups.values())
        self.limit = min(max(share, 4 * sum(table.size for table in self.certain)), MAX_TREE_CELLS)

    def best_start(self, counts: Tables, maximize: Callable[[Tables], Tables], seed: int) -> Tables:
        """The CPTs from these counts; or, with a variable that is never seen, the best of some random starts.

        Counts alone would make the states of such a variable alike, and EM would keep them so.
        """
        hidden = set(np.flatnonzero(self.cases.codes.max(axis=1) == MISSING).tolist())
        unseen = [node for node, own in enumerate(self.parents) if hidden.intersection(own)]
        if not unseen:
            return maximize(counts)
        rng, trials = np.random.default_rng(seed), []
        for _ in range(STARTS):
            cpts = maximize(counts)
            for node in unseen:
                cpts[node] = _normalised(rng.exponential(size=cpts[node].shape))
            trials.append(self.run(cpts, maximize, TRIAL_ROUNDS))
        return maximize(max(trials, key=lambda trial: trial[1])[0])

    def run(self, cpts: Tables, maximize: Callable[[Tables], Tables], rounds: int = MAX_ROUNDS) -> tuple[Tables, float]:
        """The expected counts at convergence, and the log-likelihood of the incomplete cases."""
        counts, log_likelihood = self._expect(cpts)
        for _ in range(rounds):
            before, (counts, log_likelihood) = counts, self._expect(maximize(counts))
            change = max(abs(new - old).max() for new, old in zip(counts, before, strict=True))
            if change <= EM_TOLERANCE * self.cases.weights.sum():
                break
        return counts, log_likelihood

    def _expect(self, cpts: Tables) -> tuple[Tables, float]:
        """The E step."""
        parts, log_likelihood = [], 0.0
        for was_set, group in self.groups.items():
            cut = [_normalised(0 * cpt) if node == was_set else cpt for node, cpt in enumerate(cpts)]
            arrays = flatten(self.parents, cut, self.order)
            expected, log_evidence = expected_counts(arrays, group.codes, group.weights, skip_above=self.limit)
            tables = as_cpts(arrays, expected, [cpt.shape for cpt in cpts])
            parts.append([0 * table if node == was_set else table for node, table in enumerate(tables)])
            is_counted = np.isfinite(log_evidence)
            log_likelihood += float(group.weights[is_counted] @ log_evidence[is_counted])
            if np.isnan(log_evidence).any():
                self._skip(was_set, np.isnan(log_evidence))
        return [sum(tables, certain) for certain, *tables in zip(self.certain, *parts, strict=True)], log_likelihood

    def _skip(self, was_set: int, is_skipped: np.ndarray) -> None:
        """Count what can be counted of the cases whose missing values are too many to sum out."""
        warn(
            f"In {np.count_nonzero(is_skipped):,} of the distinct rows, too many missing values depend on each other "
            "to be summed out. Such a row counts only in the CPTs for which it is complete. "
            "To use it in full, allow fewer parents."
        )
        group = self.groups[was_set]
        skipped = self._count(group.take(np.flatnonzero(is_skipped)))
        self.certain = [old + new for old, new in zip(self.certain, skipped, strict=True)]
        self.groups[was_set] = group.take(np.flatnonzero(~is_skipped))

    def _count(self, cases: Cases) -> Tables:
        return [cases.count([*own, node], cases.observed(node)) for node, own in enumerate(self.parents)]
