"""Weighted cases that stand for a network: all of them where they are few, and otherwise an importance sample.

The target is never drawn. Each case carries its `mass`: its probability together with each state of the target. The
states get equal shares of the sample, however rare they are. Both keep the figures of a rare target steady.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bnlab.data.variable import MISSING
from bnlab.errors import InputError
from bnlab.inference.engine import MAX_TREE_CELLS, TooLargeError, distinct_cases, find_posteriors
from bnlab.network.parts import Parts
from bnlab.network.separation import with_ancestors
from bnlab.rules.rule import RuleProblem

MAX_DRAW_CELLS = 2**24  # cases × a variable's states × the target's states, while that variable is drawn: 130 MB
MAX_CODES = 2**25  # cases × variables: 70 MB
N_FRESH_CASES = 40_000  # on which a result is measured: the error of a share is then below 0.3 points
MIN_SAMPLED = 1000  # fewer cannot tell one rule from another
INFERENCE_BUDGET = 25_000_000  # for the cases of one sample, in the units of `_inference_cost`: about half a second
CELL_BUDGET = 400_000_000  # of their junction trees together, which only a dense network reaches: about a second
RARE = 0.02  # a state that is rarer has too few cases in a plain sample, so more are drawn before the target
MOST_EXTRA = 8  # at most so many times more, to bound the time
MIXTURES = (0.15, 0.5)  # see `_Sampler.add_target`


class Sample(NamedTuple):
    variables: list[int]
    codes: np.ndarray  # [variable, case]
    mass: np.ndarray  # [case, state of the target]; it sums to 1

    def over(self, variables: list[int]) -> "Sample":
        """The sample on some of its variables, with the cases that are then alike merged."""
        codes, groups = distinct_cases(self.codes[[self.variables.index(variable) for variable in variables]])
        return Sample(variables, codes, self._add_up(groups))

    def mass_by(self, *variables: int) -> np.ndarray:
        """The mass by the states of a few variables: [their combination of states, state of the target]."""
        codes = self.codes[[self.variables.index(variable) for variable in variables]]
        return self._add_up(np.ravel_multi_index(tuple(codes), codes.max(axis=1) + 1))

    def _add_up(self, groups: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(groups, column) for column in self.mass.T], axis=1)


def draw_sample(question: RuleProblem, variables: list[int], size: int, rng: Generator) -> Sample:
    """At most `size` cases of these variables."""
    parts = question.parts
    target = question.target
    order = _ancestors_first(parts, [target, *variables])
    widest = max(order, key=lambda variable: 0 if variable == target else parts.sizes[variable])
    room = MAX_DRAW_CELLS // (len(question.baseline) * int(parts.sizes[widest]))
    if room < MIN_SAMPLED:
        raise InputError(
            f"{question.node.name!r} and {parts.nodes[widest].name!r} have too many states for rules: "
            f"the product of their numbers of states may be at most {MAX_DRAW_CELLS // MIN_SAMPLED:,}. "
            "Group some states."
        )
    room = min(room, max(MAX_CODES // len(order), MIN_SAMPLED))
    extra = np.clip(RARE / question.baseline[question.baseline > 0].min(), 1, MOST_EXTRA)
    sampler = _Sampler(question, min(int(size * extra), room), rng)
    for variable in order:
        if variable == target:
            sampler.add_target(min(size, room))
        else:
            sampler.add(variable)
    codes = np.array([sampler.codes[variable] for variable in variables], np.int16)
    return Sample(variables, codes, np.ascontiguousarray(sampler.mass[: len(question.baseline)].T))


def sample_with_posteriors(question: RuleProblem, variables: list[int], size: int, rng: Generator) -> Sample:
    """A sample whose mass follows P(target | these variables) exactly, whatever else was drawn along with them.

    Where the variables leave out part of the blanket, each case needs inference, so there may be fewer cases. If
    even the fewest would take too long, it raises TooLargeError.
    """
    sample = draw_sample(question, variables, size, rng).over(variables)
    if question.holds_blanket(variables):
        return _with_posteriors(question, sample, None)
    affordable = max(INFERENCE_BUDGET // _inference_cost(question, variables), MIN_SAMPLED)
    if len(sample.mass) > affordable:
        sample = draw_sample(question, variables, affordable, rng).over(variables)
    try:
        return _with_posteriors(question, sample, min(CELL_BUDGET // len(sample.mass), MAX_TREE_CELLS))
    except TooLargeError:
        sample = draw_sample(question, variables, MIN_SAMPLED, rng).over(variables)
        own_cells = 4 * question.parts.cpts[question.target].size  # a large CPT alone does not make a network dense
        return _with_posteriors(question, sample, CELL_BUDGET // MIN_SAMPLED + own_cells)


def _with_posteriors(question: RuleProblem, sample: Sample, most_cells: int | None) -> Sample:
    parts = question.parts
    codes = np.full((len(parts.nodes), len(sample.mass)), MISSING, np.int16)
    codes[sample.variables] = sample.codes
    scored = np.zeros(len(codes), bool)
    posteriors, _ = find_posteriors(parts.arrays, codes, [question.target], scored, limit=most_cells)
    return sample._replace(mass=posteriors * sample.mass.sum(axis=1, keepdims=True))


def _ancestors_first(parts: Parts, variables: list[int]) -> list[int]:
    """The variables in turn, each after those of its ancestors that are not yet in the list."""
    import networkx as nx

    upwards = parts.graph.reverse(copy=False)
    listed = dict[int, None]()
    for variable in variables:
        if variable not in listed:
            listed |= dict.fromkeys(nx.dfs_postorder_nodes(upwards, variable))
    return list(listed)


def _inference_cost(question: RuleProblem, known: list[int]) -> int:
    """Roughly the work for one case: the square of the unknown variables, and the unknown cells of the target's CPT."""
    parts = question.parts
    unknown = with_ancestors(parts.graph, [question.target, *known]) - set(known)
    return len(unknown) ** 2 + math.prod(parts.sizes[list(unknown & set(parts.parents[question.target]))].tolist())


class _Sampler:
    """Cases that grow by one variable at a time, parents first: sequential importance sampling."""

    def __init__(self, question: RuleProblem, size: int, rng: Generator) -> None:
        self.question = question
        self.size = size
        self.rng = rng
        self.codes: dict[int, np.ndarray] = {}
        self.mass = np.ones((1, 1))  # [row, case]; once the target is in, there is a row for each of its states
        self.importance = np.ones(1)  # of each row: one over the probability of its state
        self.mixtures = np.ones((1, 1))  # [row, state of the target]: what each row stands for
        self.is_complete = True  # whether these are all the possible cases

    def add(self, variable: int) -> None:
        """Split each case by the variable's states while there is room. After that, draw one state for each case."""
        if self.is_complete and self.mass.shape[1] * self.question.parts.sizes[variable] > self.size:
            self._resample()
        joint = self.mass[:, None, :] * self._cpt(variable)
        chances = np.einsum("t,tsc->sc", self.importance, joint)
        if self.is_complete:
            cases, states = chances.T.nonzero()
            self._keep(cases, joint[:, states, cases])
        else:
            bounds = np.array(list(accumulate(chances)))  # np.cumsum is slow along a short axis
            cases = np.arange(self.mass.shape[1])
            states = (bounds[:-1] <= self.rng.random(len(cases)) * bounds[-1]).sum(axis=0)
            self.mass = joint[:, states, cases] * (bounds[-1] / chances[states, cases])
        self.codes[variable] = states.astype(np.int16)

    def add_target(self, size: int) -> None:
        """Give the mass a row for each state, and for a rare target some more rows that only guide the drawing.

        Healthy cases with a few symptoms can weigh as much as all the sick ones, but are typical of neither state.
        The added rows are mixtures of the usual state with a little of the others, so that such cases are drawn too.
        """
        baseline = self.question.baseline
        possible = baseline > 0
        shares = MIXTURES if baseline[possible].min() < RARE else ()
        mixtures = [(1 - share) * baseline + share * possible / possible.sum() for share in shares]
        self.mixtures = np.vstack([np.eye(len(baseline)), *mixtures])
        self.importance = np.append(possible / np.where(possible, baseline, 1), [1] * len(shares))
        self.mass = np.vstack([self.mass * self._cpt(self.question.target)[0], *(self.mass for _ in shares)])
        self.size = size
        if not self.is_complete or self.mass.shape[1] > size:
            self._resample()

    def _cpt(self, variable: int) -> np.ndarray:
        """P(variable | parents): [row of the mass, state, case]. The rows differ only if the target is a parent."""
        parts = self.question.parts
        target = self.question.target
        cpt = parts.cpts[variable]
        parents = parts.parents[variable]
        cpt = self.mixtures @ np.moveaxis(cpt, parents.index(target), -2) if target in parents else cpt[..., None, :]
        known = [self.codes[parent] for parent in parents if parent != target]
        rows = np.ravel_multi_index(known, cpt.shape[:-2]) if known else [0]
        return cpt.reshape(-1, *cpt.shape[-2:]).transpose(1, 2, 0).take(rows, axis=2)

    def _resample(self) -> None:
        """Stratified resampling: pick `size` cases in proportion to their importance, and correct their mass."""
        importance = self.importance @ self.mass
        bounds = importance.cumsum()
        share = bounds[-1] / self.size
        picked = np.searchsorted(bounds[:-1], (np.arange(self.size) + self.rng.random(self.size)) * share, "right")
        self._keep(picked, self.mass[:, picked] * (share / importance[picked]))
        self.is_complete = False

    def _keep(self, cases: np.ndarray, mass: np.ndarray) -> None:
        self.codes = {variable: codes[cases] for variable, codes in self.codes.items()}
        self.mass = mass
