"""The default classifier's GA. It is memetic, and leaves naive Bayes only as far as the cases bear out."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import chdtrc

from bnlab.classify.blankets import BlanketGA
from bnlab.classify.estimates import BackOffEstimates
from bnlab.classify.factors import losses_with_each
from bnlab.classify.repair import NONE, add_if_legal, all_parents, are_legal, parents_of, set_parents
from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.operators import random_index
from bnlab.evolution.parallel import out_of_time
from bnlab.structure.constraints import Constraints

# These were chosen by cross-validation on the tables that the docs list as used for tuning.
PRICE = 12.0  # a change must save the loss of this many average cases
DISCOUNT = 0.2  # the share of the price that a child's first pass pays
SWAP_RATE = 0.4  # how often a new parent is tried in the place of an old one, where there is room for both
SMOOTHING = 0.3
FALSE_DISCOVERIES = 0.05  # the share of the features of the start that may be noise
BACKOFF_STRENGTHS = (0.5, 1.5, 4.0, 12.0, 36.0)  # the search uses the middle one, and the best structure then picks
EXPONENTS = (1.0, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)

# The work of one pass over the features is bounded, so that a wide table takes seconds. It is counted in array entries
# that are read, and not timed, so that a seed gives the same network on every machine.
PASS_WORK = 2_000_000
PASS_WORK_PER_ROW = 5_000
TRIAL_WORK = 5_000  # what trying a parent costs on the smallest table
MAX_CANDIDATES = 100  # for one new parent


class SelectiveGA(BlanketGA):
    """Any blanket. The fitness is the leave-one-out conditional log-likelihood of a case, with a price on changes:

        -(loss + floor) exp(PRICE changes / cases)

    A change is one edge more or less than the start, which is naive Bayes on the features that depend on the class.
    As in generalised cross-validation the price grows with the loss, because noise is what a search overfits.
    """

    defaults: Mapping[str, Any] = {
        "population": 4,
        "offspring": 1,
        "generations": 8,
        "crossover_rate": 0.5,
        "mutation_rate": 1.0,
        "tournament": 4,
        "patience": 3,
    }
    estimates: BackOffEstimates

    def __init__(self, cases: Cases, constraints: Constraints) -> None:
        super().__init__(BackOffEstimates(cases, BACKOFF_STRENGTHS[2], SMOOTHING), constraints)
        self.n_cases = max(float(cases.observed(self.target).sum()), 1)
        self.price = PRICE / self.n_cases
        self.floor = 0.02 + 25 / self.n_cases  # a loss near 0 may be luck, and must not make every change free
        tables = [counts * self.estimates.evidence[feature] for feature, counts in enumerate(self.estimates.by_class)]
        self.is_dependent = [*are_dependent(tables), False]
        self.start = np.full(self.shape, NONE)
        self.start[self.is_dependent, 0] = self.target

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        return [self.start, *(self.mutate(self.start, rng) for _ in range(count - 1))]

    def mutate(self, genome: Genome, rng: Generator) -> Genome:
        """The genome with two variables' parents set back to the start, and one random change."""
        child = genome.copy()
        for node in (random_index(rng, len(child)), random_index(rng, len(child))):
            child[node] = self.start[node]
        return super().mutate(child, rng)

    def fitness(self, genome: Genome) -> float:
        return -(self.loss(genome) + self.floor) * math.exp(min(self.price * self.changes(genome), 500))

    def loss(self, genome: Genome) -> float:
        """The mean log-loss of the cases, each left out in turn."""
        return self.estimates.loss(self.odds(genome))

    def odds(self, genome: Genome) -> np.ndarray:
        return self.estimates.odds(map(self.estimates.factor, range(len(genome)), all_parents(genome)))

    def changes(self, genome: Genome) -> int:
        return sum(self._changes(node, parents) for node, parents in enumerate(all_parents(genome)))

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        return population + [self._climb(genome, rng) for genome in self.repair(children, rng) if not out_of_time()]

    def calibrate(self, best: Genome) -> None:
        """Set the strength of the prior, then the exponent of the factors, to where the structure's loss is least.

        Features that tell the same thing make a blanket too sure of itself, and an exponent below 1 corrects that.
        """

        def loss_with(name: str, value: float) -> float:
            setattr(self.estimates, name, value)
            return self.loss(best)

        self.estimates.strength = min(BACKOFF_STRENGTHS, key=partial(loss_with, "strength"))
        self.estimates.exponent = min(EXPONENTS, key=partial(loss_with, "exponent"))

    def loss_on_new_cases(self, genome: Genome, luck: float) -> float:
        """The loss, and the nats that it takes to name what was chosen on all the cases. Those flatter it by as much.

        The start chose some of the features, `calibrate` two numbers, and the search some of the possible edges. `luck`
        is the share of its changes that won by chance.
        """
        features = math.log(math.comb(self.target, sum(self.is_dependent)))
        calibration = math.log(len(BACKOFF_STRENGTHS) * len(EXPONENTS))
        edges = math.log(math.comb((self.target + 1) ** 2, self.changes(genome)))
        return self.loss(genome) + (features + calibration + luck * edges) / self.n_cases

    def _climb(self, genome: Genome, rng: Generator) -> Individual:
        """Improve each feature's parents, twice. The first pass is at a discount: some parents pay only in pairs."""
        odds = self.odds(genome)
        for price in (DISCOUNT * self.price, self.price):
            for child in rng.permutation(self.target).tolist():
                if not out_of_time():
                    self._improve(child, genome, odds, price, rng)
        return self.individual(genome)

    def _improve(self, child: int, genome: Genome, odds: np.ndarray, price: float, rng: Generator) -> None:
        """Give a feature the best of: its parents, fewer of them, and those with one added or swapped in."""
        estimates = self.estimates
        current = parents_of(genome, child)
        required = parents_of(self.rules.required, child)
        if not (self.target in current or add_if_legal(self.rules, genome, self.target, child)):
            return
        factor = partial(estimates.factor, child)
        parents = parents_of(genome, child)
        estimates.multiply(odds, factor(current), divide=True)
        fewest = [parent for parent in parents if parent in required or parent == self.target]
        fewer = [[parent for parent in parents if parent != gone] for gone in parents if gone not in fewest]
        options = dict.fromkeys(map(tuple, [current, required, fewest, *fewer]))
        losses = {option: estimates.loss(odds, factor(option)) for option in options}
        if fewer and (len(parents) == genome.shape[1] or rng.random() < SWAP_RATE):
            set_parents(genome, child, fewer[random_index(rng, len(fewer))])
        losses |= self._best_addition(child, genome, odds, rng)

        best = min(losses, key=lambda one: math.log(losses[one] + self.floor) + price * self._changes(child, one))
        set_parents(genome, child, best)
        estimates.multiply(odds, factor(best))

    def _best_addition(self, child: int, genome: Genome, odds: np.ndarray, rng: Generator) -> dict[tuple, float]:
        """The parents with the best one added, and their loss. The child's share of the work limits the trials."""
        parents = parents_of(genome, child)
        estimates = self.estimates
        factor = estimates.factor(child, parents)
        candidates = rng.permutation(self.target)[:MAX_CANDIDATES]
        work = (PASS_WORK + PASS_WORK_PER_ROW * len(odds)) // self.target
        tried = []
        for parent in candidates[are_legal(self.rules, genome, candidates, child)].tolist():
            cells = factor.cpt.size * estimates.sizes[parent]
            if work > 0 and cells <= 4 * self.n_cases * estimates.n_classes:  # else most cells would see no case
                tried.append(parent)
                work -= 6 * len(odds) + odds.size + 5 * cells + TRIAL_WORK
                work -= self._work_on_groups([child, *parents, parent])
        if not tried:
            return {}
        families = np.empty((len(tried), len(parents) + 2), np.int64)
        families[:, :-1] = [self.target, child, *(parent for parent in parents if parent != self.target)]
        families[:, -1] = tried
        strength = estimates.strength / estimates.evidence[child]
        losses = losses_with_each(estimates.training, odds, families, factor, strength)
        return {(*parents, tried[losses.argmin()]): losses.min()}

    def _work_on_groups(self, family: list[int]) -> int:
        """What it costs to leave out units of several rows. Each row flows into three intervals of each number."""
        training = self.estimates.training
        n_numbers = sum(training.flows[member].any() for member in family) if len(training.members) else 0
        return 2 * len(training.members) * 3 ** int(n_numbers)

    def _changes(self, node: int, parents: Sequence[int]) -> int:
        """How many edges into the node differ from those of the start."""
        at_start = [self.target] if self.is_dependent[node] else []
        return len(set(parents).symmetric_difference(at_start))


def are_dependent(tables: list[np.ndarray]) -> list[bool]:
    """For each table of counts, whether its G statistic is two standard deviations above what chance gives.

    Among many tables some are so by luck. So each must also be a discovery by the rule of Benjamini and Hochberg.
    """
    n_rows = np.array([np.count_nonzero(counts.any(axis=1)) for counts in tables])
    n_columns = np.array([np.count_nonzero(counts.any(axis=0)) for counts in tables])
    freedom = np.maximum((n_rows - 1) * (n_columns - 1), 1)
    statistics = np.array([max(2 * information(counts), 0) for counts in tables])
    p_values = chdtrc(freedom, statistics)
    rising = np.sort(p_values)
    discoveries = rising[rising <= FALSE_DISCOVERIES * np.arange(1, len(tables) + 1) / len(tables)]
    return ((statistics > freedom + 2 * np.sqrt(2 * freedom)) & (p_values <= discoveries.max(initial=-1))).tolist()
