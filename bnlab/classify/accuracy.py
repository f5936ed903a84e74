"""The paper's two GAs over Markov blankets, whose fitness is the share of the cases that they classify right."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.classify.blankets import Blankets
from bnlab.classify.drafts import NONE
from bnlab.classify.families import CACHE_BYTES, Families
from bnlab.classify.votes import Vote
from bnlab.compiling import kernel
from bnlab.data.cases import Cases
from bnlab.errors import InputError
from bnlab.evolution.algorithm import Genome
from bnlab.structure.constraints import Constraints

TIE = 1e-5  # log-odds this near to 0 are a tie, which counts as wrong


class AccurateBlankets(Blankets):
    """A case's log-odds are a sum of ballots, one from each family.

    Individuals share most of their families. So the sum is kept from one to the next, and only what differs is swapped.
    """

    defaults: Mapping[str, Any] = {"population": 30, "generations": 100, "patience": 15, "mutation_rate": 0.8}

    def __init__(self, cases: Cases, constraints: Constraints) -> None:
        super().__init__(cases, constraints)
        self.rows = np.full(self.shape, NONE).tolist()  # of the draft whose ballots are in the sum
        self.log_odds = ballot(self.families, self.target).astype(float)
        self.ballot = lru_cache(2 * CACHE_BYTES // max(self.log_odds.nbytes, 2_000))(partial(ballot, self.families))

    def first_genomes(self, count: int, rng: Generator) -> list[Genome]:
        """Naive Bayes, then random blankets from sparse to dense."""
        genomes = [np.full(self.shape, NONE)]
        genomes[0][:-1, 0] = self.target
        for density in np.linspace(0.1, 0.6, count - 1):
            genome = np.where(rng.random(self.shape) < density, rng.integers(self.target, size=self.shape), NONE)
            genome[:-1, 0] = np.where(rng.random(self.target) < 0.2 + density, self.target, NONE)
            genomes.append(genome)
        return genomes

    def fitness(self, draft: np.ndarray) -> float:
        for node, row in enumerate(draft.tolist()):
            if row != self.rows[node]:
                _swap(self.log_odds, self.ballot(node, *self.rows[node]), self.ballot(node, *row))
                self.rows[node] = row
        right = _share_right(self.log_odds, self.families.cases.weights)
        return right - 1e-9 * math.log1p(_parameters(draft, self.limits.sizes))  # which only breaks ties


class MarkovBlankets(AccurateBlankets):
    """MB-GA: every feature is a parent of the class, a child, or a parent of a child."""

    all_in = True


class RelaxedBlankets(AccurateBlankets):
    """RMB-GA: features may stay out, and none enters twice as a parent."""

    single_use = True

    def __init__(self, cases: Cases, constraints: Constraints) -> None:
        super().__init__(cases, constraints)
        voters = [*np.flatnonzero(constraints.required[:, -1]), self.target]
        uses = constraints.required[voters, :-1].sum(axis=0)
        if uses.max() > 1:
            raise InputError(
                f"The required edges make {cases.names[uses.argmax()]!r} a parent of more than one of the class "
                "and its children, which 'rmb-ga' rules out. Require fewer, or use another method."
            )


def ballot(families: Families, node: int, *parents: int) -> np.ndarray:
    """What a family adds to the log-odds of each other class against a case's own: [other class, case]."""
    table, cells, own = families.vote_of(node, [parent for parent in parents if parent != NONE])
    return _ballot(Vote(np.log(table), cells, np.log(own)), families.cases.codes[-1])


@kernel
def _ballot(logs: Vote, labels: np.ndarray) -> np.ndarray:
    found = np.empty((logs.table.shape[1] - 1, len(labels)), np.float32)
    for k in range(len(found)):
        for case in range(len(labels)):
            found[k, case] = logs.table[logs.cells[case], np.uint32(k + (k >= labels[case]))] - logs.own[case]
    return found


@kernel
def _swap(log_odds: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
    for k in range(len(log_odds)):
        for case in range(log_odds.shape[1]):
            log_odds[k, case] += np.float64(new[k, case]) - old[k, case]


@kernel
def _share_right(log_odds: np.ndarray, weights: np.ndarray) -> float:
    right = total = 0.0
    for case in range(len(weights)):
        is_right = True
        for k in range(len(log_odds)):
            is_right &= log_odds[k, case] < -TIE
        right, total = right + is_right * weights[case], total + weights[case]
    return right / total


@kernel
def _parameters(draft: np.ndarray, sizes: np.ndarray) -> float:
    total = 0.0
    for node in range(len(draft)):
        count = sizes[node] - 1.0
        for slot in range(draft.shape[1]):
            count *= sizes[draft[node, slot]] if draft[node, slot] != NONE else 1
        total += count
    return total
