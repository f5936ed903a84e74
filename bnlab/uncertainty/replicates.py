"""The replicates of a bootstrap: tables drawn with replacement from the user's, and the networks fitted to them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bnlab.data.cases import Cases
from bnlab.data.survival import patient_numbers, resampled_weights
from bnlab.network.model import Network, parts_of
from bnlab.regression.selection import MAX_OUTCOME_CELLS
from bnlab.structure.dags import as_matrix, edges_of
from bnlab.structure.outcome import choose_family
from bnlab.structure.problem import LearningProblem

KEPT_CELLS = 25_000_000  # of the CPTs of all kept networks, about 400 MB. Others are fitted again for each question.


@dataclass(frozen=True, eq=False)
class Replicates:
    """A replicate's cases follow from the seed and its number, so they are drawn again when needed, and not stored."""

    problem: LearningProblem  # of the whole table, whose cut points all replicates share
    seed: int
    survival_table: pd.DataFrame | None
    _kept: dict[tuple[int | None, int | None], tuple[Network, int]] = field(default_factory=dict, init=False)

    def cases(self, number: int) -> Cases:
        """As many cases as the table stands for, drawn with replacement."""
        cases, rng = self.problem.cases, np.random.default_rng((self.seed, number))
        if self.survival_table is not None:  # a patient's rows go together, and their shares are made again
            sizes = np.bincount(patient_numbers(self.survival_table), cases.weights)
            weights = resampled_weights(self.survival_table, _draw(sizes, rng) / np.where(sizes > 0, sizes, 1))
            return cases.take(np.flatnonzero(weights), weights[weights > 0])
        counts = _draw(cases.weights, rng)
        # Equal weights are the quickest to count. But a regression, or a table of counts, is quicker on fewer rows.
        if self.problem.outcome is not None or counts.sum() > 4 * len(counts):
            return cases.take(np.flatnonzero(counts), counts[counts > 0].astype(float))
        return cases.take(np.repeat(np.arange(len(counts)), counts), np.ones(counts.sum()))

    def network(self, number: int | None, structure: np.ndarray, cause: int | None = None) -> Network:
        """A replicate's structure fitted to its cases; with the number None, the whole table's.

        With a cause, the outcome's regression keeps that cause and its parents, as far as the knowledge allows. Else
        selection would turn a weak effect into exactly 0, or leave out a confounder.
        """
        problem, matrix = self.problem, as_matrix(len(self.problem.cases.names), structure)
        kept = np.zeros_like(matrix)
        if cause is not None and problem.outcome is not None:
            kept[problem.outcome] = matrix[cause]
            kept[problem.outcome, cause] = True
            kept &= problem.constraints.allowed
        key = number, cause if (kept & ~matrix).any() else None
        if key in self._kept:
            return self._kept[key][0]
        if number is not None:
            problem = replace(problem, cases=self.cases(number))
        network = problem.network(edges_of(_with_edges(problem, matrix, kept)))
        cells = sum(cpt.size for cpt in parts_of(network).cpts)
        if cells + sum(size for _, size in list(self._kept.values())) <= KEPT_CELLS:
            self._kept[key] = network, cells
        return network


def _draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How often each row is drawn."""
    return rng.multinomial(round(weights.sum()), weights / weights.sum())


def _with_edges(problem: LearningProblem, matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The matrix with these edges into the outcome. If its CPT is then too large, its other parents compete again."""
    outcome, sizes, both = problem.outcome, problem.cases.sizes, matrix | kept
    if (
        outcome is not None
        and kept.any()
        and sizes[outcome] * sizes[both[outcome]].prod(dtype=float) > MAX_OUTCOME_CELLS
    ):
        constraints = problem.constraints._replace(allowed=both, required=problem.constraints.required | kept)
        _, parents = choose_family(None, problem.cases, outcome, constraints, None, "unknown")
        both[outcome] = np.isin(np.arange(len(sizes)), parents)
    return both
