"""The CPTs of a given structure: each family's counts, with a prior. EM supplies the counts of missing values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from bnlab.blas import one_blas_thread
from bnlab.data.cases import Cases, Edge
from bnlab.network.em import EM, Tables, family_counts, normalised
from bnlab.network.model import Network
from bnlab.network.priors import Prior, check_prior, imagined_cases, leaning_on
from bnlab.network.validation import check_edges
from bnlab.regression.stepwise import Regression

STALE = 0.1  # times √N: once so many cases have moved in an outcome's counts, its regression is fitted again


@one_blas_thread()
def fit_cases(
    cases: Cases,
    parents: Sequence[Sequence[int]],
    prior: Prior = 1.0,
    reversible: Iterable[Edge] = (),
    *,
    regression: Regression | None = None,
    seed: int = 0,
    labels: Mapping[Any, str] | None = None,
    is_loose: bool = False,
) -> Network:
    """The network with these parents, by position. An outcome's CPT takes the terms of its `regression`.

    That regression is fitted to the same counts as every other CPT, in each round of EM. So the network's rate of the
    outcome is the table's, even where cells are empty because of the outcome. `is_loose` is as in `imagined_cases`.
    """
    prior = check_prior(prior)
    order = check_edges(cases.variables, parents)
    outcome = None if regression is None else _Outcome(regression, parents[regression.outcome])
    counted = [node for node in range(len(parents)) if outcome is None or node != outcome.node]

    def prior_for(counts: Tables, prior: Prior) -> dict[int, np.ndarray]:
        """The imagined cases that suit these counts."""
        families = {node: [cases.variables[member] for member in (*parents[node], node)] for node in counted}
        return {node: imagined_cases(prior, counts[node], family, is_loose) for node, family in families.items()}

    def maximize(counts: Tables, imagined: dict[int, np.ndarray], is_start: bool = False) -> Tables:
        """The M step. At the start the counts are those of complete cases, which would mislead the regression."""
        cpts = {node: normalised(counts[node] + imagined[node]) for node in imagined}
        if outcome is not None and outcome.node not in cpts:
            cpts[outcome.node] = outcome.cpt if is_start else outcome.fitted_to(counts[outcome.node])
        return [cpts[node] for node in range(len(parents))]

    counts = family_counts(cases, parents)
    if cases.has_missing:
        em = EM(cases, parents, order)
        imagined = prior_for(counts, prior if prior == "auto" else max(prior, 1))  # EM never leaves a zero
        start = em.best_start(counts, partial(maximize, imagined=imagined, is_start=True), seed)
        if prior != "auto":
            imagined = prior_for(counts, prior)
        counts, _ = em.run(start, partial(maximize, imagined=imagined))
    imagined = prior_for(counts, prior)
    if outcome is not None:
        imagined[outcome.node] = leaning_on(outcome.fitted_to(counts[outcome.node]), counts[outcome.node])
    cpts = maximize(counts, imagined)
    return Network(cases.with_means().variables, parents, cpts, reversible, n_cases=cases.n_cases, labels=labels)


class _Outcome:
    """An outcome's regression as a CPT, which follows the counts as EM changes them."""

    def __init__(self, regression: Regression, parents: Sequence[int]) -> None:
        self.node = regression.outcome
        self._regression = regression
        self._parents = parents
        self._counts: np.ndarray | None = None  # that it was last fitted to

    @cached_property
    def cpt(self) -> np.ndarray:
        return self._regression.cpt(self._parents)

    def fitted_to(self, counts: np.ndarray) -> np.ndarray:
        """The CPT for these counts. It stays as it is if they have moved by far less than their sampling error."""
        if self._counts is None or np.abs(counts - self._counts).sum() > STALE * math.sqrt(counts.sum()):
            self._regression = self._regression.refitted(counts, self._parents)
            self._counts = counts
            self.cpt = self._regression.cpt(self._parents)
        return self.cpt
