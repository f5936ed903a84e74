"""The replicates of a bootstrap: samples of the units behind a table, and the networks that are fitted to them.

A unit that is drawn twice looks like a dependence between all its columns, and a search would find edges in noise.
So a replicate's structure is learned from each drawn unit once. Its CPTs count every draw, since the units alone
would vary too little and make the intervals too short.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.special import gammainc

from bnlab.data.cases import Cases
from bnlab.errors import InputError, recording
from bnlab.evolution.parallel import run_all
from bnlab.evolution.settings import Settings
from bnlab.network.findings import ImpossibleEvidenceError
from bnlab.network.fitting import fit_cases
from bnlab.network.model import Network, parts_of
from bnlab.structure.dags import parents_in
from bnlab.structure.problem import LearningProblem

KEPT_CELLS = 25_000_000  # of the CPTs of all kept networks, about 400 MB. Others are fitted again for each question.
REPLICATE_SAMPLES = 10_000  # for a replicate's answer where it cannot be exact: its error is small beside the spread

Reply = TypeVar("Reply")


@dataclass(frozen=True, eq=False)
class Replicates:
    """A replicate's cases follow from the seed and its number, so they are drawn again when needed, and not stored."""

    problem: LearningProblem  # of the whole table, whose cut points all replicates share
    settings: Settings
    _kept: dict[tuple[int | None, bytes], tuple[Network, int]] = field(default_factory=dict, init=False)

    def distinct_cases(self, number: int) -> Cases:
        """The cases of the units that this replicate drew, each once."""
        return self.problem.cases.resampled(self._draw(number)[0])

    def drawn_cases(self, number: int) -> Cases:
        """The same cases, each as often as it was drawn."""
        return self.problem.cases.resampled(self._draw(number)[1])

    def network(self, number: int | None, structure: np.ndarray) -> Network:
        """A structure fitted to a replicate's cases; with the number None, to the whole table."""
        key = number, structure.tobytes()
        if key in self._kept:
            return self._kept[key][0]
        network = self.problem.network(structure) if number is None else self._fitted(number, structure)
        cells = sum(cpt.size for cpt in parts_of(network).cpts)
        if cells + sum(size for _, size in list(self._kept.values())) <= KEPT_CELLS:
            self._kept[key] = network, cells
        return network

    def ask(self, question: Callable[[int], Reply], count: int) -> Sequence[Reply]:
        """The answer of each replicate that has one. The question gets the replicate's number."""
        runs = [partial(_quietly, question, number) for number in range(count)]
        answers = run_all(runs, "Replicate", self.settings.n_jobs, self.settings.progress)
        if all(answer is None for answer in answers):
            raise InputError("The evidence is impossible in every replicate. Use more replicates, or a prior above 0.")
        return [answer for answer in answers if answer is not None]

    def _fitted(self, number: int, structure: np.ndarray) -> Network:
        """A replicate's network. Its prior is loose, since replicates that all share a bias would hide it."""
        problem = replace(self.problem, cases=self.drawn_cases(number))
        parents = parents_in(len(problem.cases.names), structure)
        regression = None if problem.outcome is None else problem.regression(parents[problem.outcome])
        return fit_cases(problem.cases, parents, problem.prior, regression=regression, is_loose=True)

    def _draw(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        return draw(self.problem.cases.units.sizes, np.random.default_rng((self.settings.seed, number)))


def draw(sizes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Of each of these numbers of units: how many are drawn at all, and how many draws they get together.

    This is the Poisson bootstrap, in which each unit is drawn a Poisson(1) number of times. A row that counts a
    million cases then needs no million draws, but only the number of those that come once, twice, and so on.

    >>> distinct, draws = draw(np.array([1e9]), np.random.default_rng(0))
    >>> (distinct / 1e9).round(3), (draws / 1e9).round(3)
    (array([0.632]), array([1.]))
    """
    units = np.ceil(sizes).astype(np.int64)
    at_least = [units]  # how many units come at least 0, 1, 2... times
    while at_least[-1].any():
        k = len(at_least)
        once_more = gammainc(k, 1) / (
            gammainc(k - 1, 1) if k > 1 else 1
        )  # P(Poisson(1) >= k), given that it is >= k - 1
        at_least.append(rng.binomial(at_least[-1], once_more))
    if not at_least[1].any():  # which can happen to a tiny table
        return draw(sizes, rng)
    fractions = sizes / np.maximum(units, 1)  # a count need not be whole
    return fractions * at_least[1], fractions * sum(at_least[1:])


def _quietly(question: Callable[[int], Reply], number: int) -> Reply | None:
    with recording():  # the whole table has given the warnings already
        try:
            return question(number)
        except ImpossibleEvidenceError:  # with prior=0, a replicate that lacks some cases may rule it out
            return None
