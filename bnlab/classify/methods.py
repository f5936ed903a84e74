"""Each method, from a training table to a network."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from bnlab.classify.additive import MAX_ADDITIVE_CLASSES, AdditiveModel, as_cpts, fit_regression
from bnlab.classify.augmented import naive, tan
from bnlab.classify.blankets import MarkovBlanketGA, RelaxedBlanketGA
from bnlab.classify.estimates import PRIOR, BackOffEstimates, Estimates
from bnlab.classify.repair import all_parents
from bnlab.classify.selective import SMOOTHING, SelectiveGA
from bnlab.classify.training import TrainingTable, as_counts
from bnlab.data.cases import Cases, Edge
from bnlab.data.shares import Observations
from bnlab.data.units import Units
from bnlab.errors import check_cells
from bnlab.evolution.parallel import out_of_time
from bnlab.evolution.search import Search, as_history
from bnlab.network.fitting import fit_cases
from bnlab.network.model import Network
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.learners.learner import Task
from bnlab.structure.learners.matrix import MatrixGA
from bnlab.structure.outcome.cuts import narrow_cut_points
from bnlab.structure.problem import reversible_under
from bnlab.structure.scorer import make_scorer
from bnlab.structure.search import learn

CLASSIFIERS = ("selective", "outcome", "ch-ga", "mb-ga", "rmb-ga", "naive", "tan")  # those that are compared by default
WHOLE = ("outcome", "network")  # the networks of `learn`. Only the first is meant for prediction.
ALL_METHODS = (*CLASSIFIERS, "network")
FIXED = {"naive": naive, "tan": tan}
BLANKET_GAS = {"mb-ga": MarkovBlanketGA, "rmb-ga": RelaxedBlanketGA}
DEFAULT_MAX_PARENTS = 4  # without a limit, the best fit makes every feature a parent of the class
LEAST_LUCK = 0.3  # of a search's changes, at least this share is taken to have won by chance
TRIAL_SHARE = 0.25  # of the units, on which a close call between the default's two models is tested
MOST_ROUNDING = 0.2  # a variance of the log odds. Less costs under 3% of the log-loss.
FINE_INTERVALS = 64  # they lose under 0.1% of a normal variable's variance
FINE_SAVING = 0.1  # the share of the log-loss that so many intervals must save, since they are hard to read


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
    cases = training.cases.cut_at(points)
    sample = sample.cut_at(points)
    for name, size in zip(cases.names[:-1], cases.sizes[:-1], strict=True):
        check_cells(name, (size, cases.sizes[-1]))
    constraints = Constraints.of(cases, **knowledge)
    if method == "selective":
        return _selective(cases, sample, partial(TwoModels, constraints, list(points)), settings, rng)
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


def _selective(
    cases: Cases, sample: Cases, two_models: Callable[..., "TwoModels"], settings: dict[str, Any], rng: Generator
) -> Learned:
    """The GA's best blanket, or its rival: whichever should predict new cases better.

    Both are judged by the log-loss of left-out units, and both pay for the choices that they made on all the units.
    Nobody knows how much of a search's gain is luck. Where the answer turns on that, a trial decides.
    """
    sample = replace(sample, evidence=sample.evidence * sample.uncensored_share(-1))  # every choice is about the class
    models = two_models(sample, settings)
    at_best, at_worst = (models.ga.loss_on_new_cases(models.best, luck) for luck in (LEAST_LUCK, 1))
    rival_loss = models.rival_loss()
    if at_best < rival_loss <= at_worst and not out_of_time():
        blanket_wins = _blanket_wins_trial(as_counts(sample), two_models, settings, rng)
    else:
        blanket_wins = at_worst < rival_loss
    return models.blanket(cases) if blanket_wins else models.rival(cases)


def _blanket_wins_trial(
    cases: Cases, two_models: Callable[..., "TwoModels"], settings: dict[str, Any], rng: Generator
) -> bool:
    """Whether the blanket better predicts some of the units, when both models are learned afresh from the others.

    It is the more flexible model, and its cut points have seen those units. So it must win by a standard error.
    """
    units = cases.units
    n_units = np.ceil(units.sizes).astype(np.int64)
    shares = rng.binomial(n_units, TRIAL_SHARE) / n_units
    training = cases.resampled(units.sizes * (1 - shares))
    weights = cases.weights * shares[units.ids]
    if not (len(training.weights) and weights.any()):
        return False
    models = two_models(training, settings | {"progress": False})

    def log_probabilities(learned: Learned, codes: np.ndarray) -> np.ndarray:
        probabilities = learned.network.posteriors(codes, len(cases.names) - 1, support=False)[0]
        return np.log(probabilities[np.arange(len(weights)), cases.codes[-1]].clip(np.finfo(float).tiny))

    of_blanket = log_probabilities(models.blanket(training), cases.codes)
    gains = of_blanket - log_probabilities(models.rival(training), cases.cut_at(models.fine_points).codes)
    gain = Observations(Units(weights, units.counts * shares[units.ids], units.groups)).mean(gains, weights > 0)
    return gain.errors is not None and bool(gain.value > np.linalg.norm(gain.errors))


class TwoModels:
    """The default's two models, as chosen on a sample. Either becomes a network with the counts of all the cases.

    The blanket's rival is naive Bayes fitted by regression. Where that cannot be had, it is the network with only the
    required edges, which knows nothing more. `numbers` are the features whose cut points the user left open.
    """

    def __init__(self, constraints: Constraints, numbers: list[int], sample: Cases, settings: dict[str, Any]) -> None:
        self.sample = sample
        self.constraints = constraints
        self.ga = SelectiveGA(sample, constraints)
        self.features = np.flatnonzero(self.ga.rules.allowed[:, self.ga.target]).tolist()
        self.regression: AdditiveModel | None = None
        self.fine_points: dict[int, list[float]] = {}  # where the regression has cut points of its own
        if 1 < sample.sizes[-1] <= MAX_ADDITIVE_CLASSES and not constraints.required.any():
            self.regression = fit_regression(self.ga.estimates, self.features)
            if self.regression.rounding_variance(sample, numbers) > MOST_ROUNDING and not out_of_time():
                self._try_fine_intervals(numbers)
        search = Search(self.ga, **settings).run()
        self.best = search.population[0].genome
        self.history = search.history
        self.ga.calibrate(self.best)

    def _try_fine_intervals(self, numbers: list[int]) -> None:
        """Fit the regression again on nearly uncut numbers, and keep that if it predicts clearly better.

        Where the class turns on a small difference between related measurements, wide intervals hide that difference.
        """
        points = {number: narrow_cut_points(self.sample, number, FINE_INTERVALS) for number in numbers}
        points = {number: own for number, own in points.items() if own}  # a trial's sample may hold one value only
        fine = self.sample.cut_at(points).with_means()
        regression = fit_regression(BackOffEstimates(fine), self.features)
        if self._loss(regression, fine) < (1 - FINE_SAVING) * self.rival_loss():
            self.regression = regression
            self.fine_points = {number: own for number, own in points.items() if number in regression.codings}

    def rival_loss(self) -> float:
        """The mean log-loss that the rival is expected to have on new cases."""
        if self.regression is None:
            return self.ga.loss(self.ga.rules.required)
        return self._loss(self.regression, self.sample.cut_at(self.fine_points))

    def _loss(self, regression: AdditiveModel, sample: Cases) -> float:
        loss = np.average(regression.left_out_losses(sample), weights=sample.weights)
        choice = math.log(math.comb(len(self.features), len(regression.codings)))
        return float(loss) + choice / self.ga.n_cases

    def blanket(self, cases: Cases) -> Learned:
        return self._counted(cases, self.best)

    def rival(self, cases: Cases) -> Learned:
        regression = self.regression
        target = self.ga.target
        if regression is None:
            self.ga.calibrate(self.ga.rules.required)
            return self._counted(cases, self.ga.rules.required)
        cases = cases.cut_at(self.fine_points)
        if not np.isclose(self.sample.weights.sum(), cases.weights.sum()):
            regression = regression.refitted(cases)
        estimates = BackOffEstimates(cases)
        parents = [[target] if node in regression.codings else [] for node in range(target + 1)]
        cpts = as_cpts(regression, [estimates.shares(node) for node in range(target + 1)])
        return Learned(_network(estimates, parents, self.constraints, cpts), self.history, "regression")

    def _counted(self, cases: Cases, genome: np.ndarray) -> Learned:
        estimates = BackOffEstimates(cases, self.ga.estimates.strength, SMOOTHING, self.ga.estimates.exponent)
        return Learned(_network(estimates, all_parents(genome), self.constraints), self.history)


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
