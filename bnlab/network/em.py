"""Expectation-maximization (EM): the counts of each family, where some values are missing."""

from collections.abc import Callable, Sequence

import numpy as np

from bnlab.blas import one_blas_thread
from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING
from bnlab.errors import Argument, warn
from bnlab.inference.arrays import as_cpts, flatten
from bnlab.inference.engine import MAX_TREE_CELLS, distinct_cases, expected_counts

MAX_ROUNDS = 200
EM_TOLERANCE = 1e-6  # EM has converged when no expected count moves by this share of the cases
ROUND_CELLS = 300_000_000  # the work of one round of EM, which the incomplete rows share evenly
STARTS = 10  # random starts for hidden variables, since EM finds only a local optimum
TRIAL_ROUNDS = 30  # after which the best start goes on alone

Tables = list[np.ndarray]  # for each node, with an axis for each parent and then one for the node
Maximize = Callable[[Tables], Tables]  # the M step, from counts to CPTs


def family_counts(cases: Cases, parents: Sequence[Sequence[int]]) -> Tables:
    """Each family's counts, in the cases that show all of it."""
    return [cases.count([*own, node], cases.observed(node)) for node, own in enumerate(parents)]


def normalised(counts: np.ndarray) -> np.ndarray:
    """Each row as probabilities. A row of zeros, which takes a prior of 0, is uniform."""
    totals = np.einsum("...k->...", counts)[..., None]  # much quicker than `sum` along a short axis
    return np.divide(counts, totals, out=np.full(counts.shape, 1 / counts.shape[-1]), where=totals > 0)


@one_blas_thread()
def posterior_cpts(cases: Cases, parents: Sequence[Sequence[int]], order: Sequence[int], imagined: Tables) -> Tables:
    """The mean of each CPT's Dirichlet posterior, from the cases and these imagined ones. `order` has parents first.

    >>> from bnlab.data.variable import Variable
    >>> coin = Cases((Variable("coin", ("head", "tail")),), np.array([[0, 0, MISSING]], np.int16), np.ones(3))
    >>> posterior_cpts(coin, [[]], [0], [np.ones(2)])[0].round(3).tolist()
    [0.75, 0.25]
    """

    def maximize(counts: Tables) -> Tables:
        return [normalised(seen + prior) for seen, prior in zip(counts, imagined, strict=True)]

    counts = family_counts(cases, parents)
    if cases.has_missing:
        start = maximize([own + 1 / own.size for own in counts])  # EM never leaves a zero
        counts, _ = EM(cases, parents, order).run(start, maximize)
    return maximize(counts)


class EM:
    """EM on one structure. The complete cases are counted once, and each distinct other case is inferred each round."""

    def __init__(self, cases: Cases, parents: Sequence[Sequence[int]], order: Sequence[int]) -> None:
        self.cases = cases
        self.parents = parents
        self.order = order
        is_partial = cases.codes.min(axis=0) == MISSING
        self.certain = family_counts(cases.take(np.flatnonzero(~is_partial)), parents)
        was_set = np.full(len(is_partial), MISSING) if cases.interventions is None else cases.interventions
        self.partial: dict[int, Cases] = {}  # the incomplete cases, by the variable that was set in them
        for variable in np.unique(was_set[is_partial]).tolist():
            rows = is_partial & (was_set == variable)
            codes, positions = distinct_cases(cases.codes[:, rows])
            weights = np.bincount(positions, cases.weights[rows])
            interventions = np.full(len(weights), variable)
            self.partial[variable] = Cases(cases.variables, codes, weights, interventions, evidence=cases.evidence)
        share = ROUND_CELLS // sum(len(part.weights) for part in self.partial.values())
        self.limit = min(max(share, 4 * sum(table.size for table in self.certain)), MAX_TREE_CELLS)

    def best_start(self, counts: Tables, maximize: Maximize, seed: int) -> Tables:
        """The CPTs from these counts; or, with a variable that is never seen, the best of some random starts.

        Counts alone would make the states of such a variable alike, and EM would keep them so.
        """
        hidden = set(np.flatnonzero(self.cases.codes.max(axis=1) == MISSING).tolist())
        unseen = [node for node, own in enumerate(self.parents) if hidden.intersection(own)]
        if not unseen:
            return maximize(counts)
        rng = np.random.default_rng(seed)
        trials = []
        for _ in range(STARTS):
            cpts = maximize(counts)
            for node in unseen:
                cpts[node] = normalised(rng.exponential(size=cpts[node].shape))
            trials.append(self.run(cpts, maximize, TRIAL_ROUNDS))
        best_counts, _ = max(trials, key=lambda trial: trial[1])
        return maximize(best_counts)

    def run(self, cpts: Tables, maximize: Maximize, rounds: int = MAX_ROUNDS) -> tuple[Tables, float]:
        """The expected counts at convergence, and the log-likelihood of the incomplete cases."""
        counts, log_likelihood = self._expect(cpts)
        for _ in range(rounds):
            before = counts
            counts, log_likelihood = self._expect(maximize(before))
            change = max(abs(new - old).max() for new, old in zip(counts, before, strict=True))
            if change <= EM_TOLERANCE * self.cases.weights.sum():
                break
        return counts, log_likelihood

    def _expect(self, cpts: Tables) -> tuple[Tables, float]:
        """The E step. A variable that was set has a uniform CPT, so that it says nothing about its parents."""
        counts = [np.zeros(cpt.shape) for cpt in cpts]
        log_likelihood = 0.0
        for was_set, part in self.partial.items():
            cut = [normalised(np.ones(cpt.shape)) if node == was_set else cpt for node, cpt in enumerate(cpts)]
            arrays = flatten(self.parents, cut, self.order)
            expected, log_evidence = expected_counts(arrays, part.codes, part.weights, skip_above=self.limit)
            for node, table in enumerate(as_cpts(arrays, expected, [cpt.shape for cpt in cpts])):
                if node != was_set:
                    counts[node] += self.cases.evidence[node] * table
            is_counted = np.isfinite(log_evidence)
            log_likelihood += float(part.weights[is_counted] @ log_evidence[is_counted])
            if np.isnan(log_evidence).any():
                self._skip(was_set, np.isnan(log_evidence))
        return [own + certain for own, certain in zip(counts, self.certain, strict=True)], log_likelihood

    def _skip(self, was_set: int, is_skipped: np.ndarray) -> None:
        """Count what can be counted of the cases whose missing values are too many to sum out."""
        fact = (
            f"In {np.count_nonzero(is_skipped):,} of the distinct rows, too many missing values depend on each other "
            "to be summed out. Such a row counts only in the CPTs for which it is complete."
        )
        warn(fact, " To use it in full, lower ", Argument("max_parents"), ".", fact=fact)
        part = self.partial[was_set]
        skipped = family_counts(part.take(np.flatnonzero(is_skipped)), self.parents)
        self.certain = [old + new for old, new in zip(self.certain, skipped, strict=True)]
        self.partial[was_set] = part.take(np.flatnonzero(~is_skipped))
