"""The default classifier: a memetic GA that leaves naive Bayes only as far as the cases bear out."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.classify.blankets import Blankets
from bnlab.classify.drafts import NONE, legal_parents, offer, parents_of, set_parents
from bnlab.classify.families import Families
from bnlab.classify.votes import Vote, cast, log_loss, losses_with_each
from bnlab.data.cases import Cases
from bnlab.data.information import information
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.operators import random_index
from bnlab.evolution.parallel import out_of_time
from bnlab.structure.constraints import Constraints

PRICE = 12.0  # a change must save the loss of this many average cases
DISCOUNT = 0.2  # the share of the price that a child's first pass pays
STRENGTHS = (0.5, 1.5, 4.0, 12.0, 36.0)  # the search uses the middle one, and its winner picks

# Work is counted in array entries read, never in seconds, so that a seed gives the same network on every machine.
PASS_WORK, PASS_WORK_PER_ROW = 2_000_000, 5_000  # what one pass over the features may spend on new parents
TRIAL_WORK = 5_000  # what any trial costs
MAX_CANDIDATES = 100  # for one new parent


class SelectiveBlankets(Blankets):
    """Any blanket. The fitness is the leave-one-out conditional log-likelihood of a case, with a price on changes:

        -(loss + floor) exp(PRICE changes / rows)

    A change is one edge more or less than the origin, naive Bayes on the features that tell something by themselves.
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
    strength, blur = STRENGTHS[2], 0.3

    def __init__(self, cases: Cases, constraints: Constraints) -> None:
        super().__init__(cases, constraints)
        weights = cases.weights
        rows = float(weights.sum() ** 2 / (weights**2).sum())  # Kish's effective number
        self.price = PRICE / rows
        self.floor = 0.02 + 25 / rows  # a small loss, on few rows above all, may be luck and makes no change free
        self.telling = [*map(tells, self.families.by_class), False]
        self.origin = np.full(self.shape, NONE)
        self.origin[self.telling, 0] = self.target
        self.even_odds = (cases.codes[-1][:, None] != np.arange(cases.sizes[-1])).astype(float)

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        return [self.origin, *(self.mutate(self.origin, rng) for _ in range(count - 1))]

    def mutate(self, genome: Genome, rng: Generator) -> Genome:
        """The genome with two families started afresh, and one random change."""
        child = genome.copy()
        for node in (random_index(rng, len(child)), random_index(rng, len(child))):
            child[node] = self.origin[node]
        return super().mutate(child, rng)

    def fitness(self, draft: np.ndarray) -> float:
        changes = sum(self._changes(node, parents_of(draft, node)) for node in range(len(draft)))
        loss = self._loss(self.odds(draft), self.families.silence)
        return -(loss + self.floor) * math.exp(min(self.price * changes, 500))

    def odds(self, draft: np.ndarray) -> np.ndarray:
        """For each case, left out, the odds of each other class against its own. Its own class holds 0."""
        odds = self.even_odds.copy()
        for node in range(len(draft)):
            if (vote := self.families.vote_of(node, parents_of(draft, node))) is not self.families.silence:
                cast(odds, vote, False)
        return odds

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        return population + [self._climb(draft, rng) for draft in self.repaired(children, rng) if not out_of_time()]

    def fitted(self, cases: Cases, best: np.ndarray) -> Families:
        """The families of all the cases, with the strength under which the best structure has the least loss."""

        def loss(strength: float) -> float:
            self.families.strength = strength
            return self._loss(self.odds(best), self.families.silence)

        return Families(cases, min(STRENGTHS, key=loss), self.blur)

    def _climb(self, draft: np.ndarray, rng: Generator) -> Individual:
        """Improve each feature's family, twice. The first pass is at a discount: some parents pay only in pairs."""
        odds = self.odds(draft)
        for price in (DISCOUNT * self.price, self.price):
            for child in rng.permutation(self.target).tolist():
                if not out_of_time():
                    self._improve(child, draft, odds, price, rng)
        return self.individual(draft)

    def _improve(self, child: int, draft: np.ndarray, odds: np.ndarray, price: float, rng: Generator) -> None:
        """Give a feature the best of its family, the smaller ones, and those with a parent added or swapped in."""
        current, required = parents_of(draft, child), parents_of(self.limits.start, child)
        if not (self.target in current or offer(self.limits, draft, self.target, child)):
            return
        vote_of, family = partial(self.families.vote_of, child), parents_of(draft, child)
        if self.target in current:
            cast(odds, vote_of(current), True)
        least = [parent for parent in family if parent in required or parent == self.target]
        smaller = [[parent for parent in family if parent != gone] for gone in family if gone not in least]
        options = dict.fromkeys(map(tuple, [current, required, least, *smaller]))
        losses = {parents: self._loss(odds, vote_of(parents)) for parents in options}
        if smaller and (len(family) == draft.shape[1] or rng.random() < 0.4):
            set_parents(draft, child, smaller[random_index(rng, len(smaller))])
        losses |= self._best_addition(child, draft, odds, rng)

        best = min(losses, key=lambda one: math.log(losses[one] + self.floor) + price * self._changes(child, one))
        set_parents(draft, child, best)
        if self.target in best:
            cast(odds, vote_of(best), False)

    def _best_addition(
        self, child: int, draft: np.ndarray, odds: np.ndarray, rng: Generator
    ) -> dict[tuple[int, ...], float]:
        """The best family with one more parent and its loss, of as many as the child's share of the work allows."""
        parents, families = parents_of(draft, child), self.families
        vote = families.vote_of(child, parents)
        work, tried = (PASS_WORK + PASS_WORK_PER_ROW * len(odds)) // self.target, []
        for parent in legal_parents(self.limits, draft, child, rng.permutation(self.target)[:MAX_CANDIDATES]).tolist():
            cells = vote.table.size * families.sizes[parent]
            if work > 0 and cells <= 4 * odds.size:  # else most cells would see no case of any class
                tried.append(parent)
                work -= 6 * len(odds) + odds.size + 5 * cells + TRIAL_WORK
        if not tried:
            return {}
        members = np.empty((len(tried), len(parents) + 1), np.int64)
        members[:, :-1], members[:, -1] = [child, *(parent for parent in parents if parent != self.target)], tried
        losses = losses_with_each(families.training, odds, vote, members, families.strength)
        return {(*parents, tried[losses.argmin()]): losses.min()}

    def _changes(self, node: int, parents: Sequence[int]) -> int:
        is_child = self.target in parents
        return len(parents) - is_child + (is_child != self.telling[node])

    def _loss(self, odds: np.ndarray, vote: Vote) -> float:
        return log_loss(odds, vote, self.families.cases.weights)


def tells(counts: np.ndarray) -> bool:
    """Whether a feature's G statistic against the class is two standard deviations above what chance gives."""
    freedom = (np.count_nonzero(counts.any(axis=1)) - 1) * (np.count_nonzero(counts.any(axis=0)) - 1)
    return bool(freedom and 2 * information(counts) > freedom + 2 * math.sqrt(2 * freedom))
