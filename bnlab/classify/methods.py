"""Each method, from a training table to a network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from bnlab.classify.additive import MAX_ADDITIVE_CLASSES, as_cpts, fit_regression
from bnlab.classify.augmented import naive, tan
from bnlab.classify.blankets import MarkovBlanketGA, RelaxedBlanketGA
from bnlab.classify.estimates import PRIOR, BackOffEstimates, Estimates
from bnlab.classify.repair import all_parents
from bnlab.classify.selective import SMOOTHING, SelectiveGA
from bnlab.classify.training import TrainingTable
from bnlab.data.cases import Cases, Edge
from bnlab.data.units import Units
from bnlab.errors import check_cells
from bnlab.evolution.search import Search, as_history
from bnlab.network.fitting import fit_cases
from bnlab.network.model import Network
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.learners.learner import Task
from bnlab.structure.learners.matrix import MatrixGA
from bnlab.structure.problem import reversible_under
from bnlab.structure.scores import make_scorer
from bnlab.structure.search import learn

CLASSIFIERS = ("selective", "outcome", "ch-ga", "mb-ga", "rmb-ga", "naive", "tan")  # those that are compared by default
WHOLE = ("outcome", "network")  # the networks of `learn`. Only the first is meant for prediction.
ALL_METHODS = (*CLASSIFIERS, "network")
FIXED = {"naive": naive, "tan": tan}
BLANKET_GAS = {"mb-ga": MarkovBlanketGA, "rmb-ga": RelaxedBlanketGA}
DEFAULT_MAX_PARENTS = 4  # without a limit, the best fit makes every feature a parent of the class


class Learned(NamedTuple):
    network: Network
    history: pd.DataFrame
    fitted_by: str = "counting"


def learn_network(
    training: TrainingTable, method: str, knowledge: dict[str, Any], settings: dict[str, Any], seed: int, number: int
) -> Learned:
    """The network of this number among those of one fit. They differ in their random numbers and their cut points.

    The structure is chosen on a sample of a long table, and the counts are those of all its rows.
    """
    rng = np.random.default_rng((seed, number))
    settings = settings | {"seed": int(rng.integers(2**32)) if number else seed}
    if knowledge["max_parents"] == "auto":
        knowledge = knowledge | {"max_parents": None if method in WHOLE else DEFAULT_MAX_PARENTS}
    if method in WHOLE:
        outcome = training.cases.names[-1] if method == "outcome" else None
        result = learn(
            training.whole(), outcome=outcome, bins=training.bins, missing=training.missing, **knowledge, **settings
        )
        return Learned(result.network, result.history, "regression" if method == "outcome" else "counting")

    sample = training.search_sample(rng)
    emphasis = _bayesian_bootstrap(sample.units, rng) if number else 1.0
    points = training.cut_points(sample, emphasis, fine=method == "selective")
    cases, sample = training.cases.cut_at(points), sample.cut_at(points)
    for name, size in zip(cases.names[:-1], cases.sizes[:-1], strict=True):
        check_cells(name, (size, cases.sizes[-1]))
    constraints = Constraints.of(cases, **knowledge)
    if method == "selective":
        return _selective(cases, sample, constraints, settings)
    if method in FIXED:
        parents = all_parents(FIXED[method](sample, constraints))
        return Learned(_network(BackOffEstimates(cases), parents, constraints), as_history([]))
    if method == "ch-ga":
        search = Search(MatrixGA(Task(make_scorer(sample, "k2"), constraints)), **settings).run()
        parents = parents_in(len(cases.names), search.generations[-1].solution)
    else:
        search = Search(BLANKET_GAS[method](Estimates(sample), constraints), **settings).run()
        parents = all_parents(search.population[0].genome)
    return Learned(fit_cases(cases, parents, PRIOR, _reversible(cases, constraints, parents)), search.history)


def _bayesian_bootstrap(units: Units, rng: Generator) -> np.ndarray:
    """A random weight for each row: the mean of an exponential draw for each of its units (Rubin 1981)."""
    sizes = np.maximum(units.sizes, 1)
    return (rng.gamma(sizes) / sizes)[units.ids]


def _selective(cases: Cases, sample: Cases, constraints: Constraints, settings: dict[str, Any]) -> Learned:
    """The GA's best blanket, or naive Bayes fitted by regression: whichever predicts left-out units better."""
    ga = SelectiveGA(sample, constraints)
    regression, target = None, ga.target
    if 1 < cases.sizes[-1] <= MAX_ADDITIVE_CLASSES and not constraints.required.any():
        regression = fit_regression(ga.estimates, np.flatnonzero(ga.rules.allowed[:, target]).tolist())
    search = Search(ga, **settings).run()
    best = search.population[0].genome
    ga.calibrate(best)
    estimates = BackOffEstimates(cases, ga.estimates.strength, SMOOTHING, ga.estimates.exponent)
    if regression is None or ga.beats(best, np.average(regression.left_out_losses(sample), weights=sample.weights)):
        return Learned(_network(estimates, all_parents(best), constraints), search.history)
    if not np.isclose(sample.weights.sum(), cases.weights.sum()):
        regression = regression.refitted(cases)
    parents = [[target] if node in regression.codings else [] for node in range(target + 1)]
    cpts = as_cpts(regression, [estimates.shares(node) for node in range(target + 1)])
    return Learned(_network(estimates, parents, constraints, cpts), search.history, "regression")


def _network(
    estimates: BackOffEstimates, parents: list[list[int]], constraints: Constraints, cpts: Sequence[np.ndarray] = ()
) -> Network:
    """The network with these CPTs, or else with the estimates from the counts."""
    cases = estimates.cases
    cpts = cpts or [estimates.cpt(child, own) for child, own in enumerate(parents)]
    reversible = _reversible(cases, constraints, parents)
    return Network(cases.with_means().variables, parents, cpts, reversible, n_cases=cases.n_cases)


def _reversible(cases: Cases, constraints: Constraints, parents: list[list[int]]) -> list[Edge]:
    edges = np.array([(parent, child) for child, own in enumerate(parents) for parent in own])
    return cases.named(reversible_under(constraints, edges))
