"""Weighted cases that stand for a network: all of them where they are few, and otherwise a sample.

The target is never drawn. A case carries its probability with each of the target's states, its `mass`, and the states
get equal shares of the sample however rare they are. Both keep the figures of a rare target steady.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from bnlab.data.variable import MISSING
from bnlab.errors import InputError
from bnlab.network.model import parts_of
from bnlab.rules.relevance import with_ancestors
from bnlab.rules.rule import Question

MAX_CELLS = 2**24  # cases × a variable's states × the target's states, while that variable is drawn
MAX_CODES = 2**25  # cases × variables
MIN_CASES = 1000
EFFORT = 25_000_000  # cases × (unknown variables)², as a rough measure of the work of inference
RARE = 0.02  # for a target with a rarer state, the cases of its causes are picked from a larger pool
MAX_POOL = 8  # times the size of the sample
DASHES = (0.15, 0.5)  # see `add_target`


class Sample(NamedTuple):
    variables: list[int]
    codes: np.ndarray  # int16, a row for each of the variables and a column for each case
    mass: np.ndarray  # a row for each case and a column for each state of the target; it sums to 1

    def over(self, variables: list[int]) -> "Sample":
        """The sample on some of its variables, with the cases that are then alike merged."""
        codes = self.codes[[self.variables.index(variable) for variable in variables]]
        keys = np.zeros(len(self.mass), np.int64)
        for row in codes:
            if keys.max() >= 2**48:  # another int16 would not fit
                keys = pd.factorize(keys)[0]
            keys = keys * (int(row.max()) + 1) + row
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        mass = np.stack([np.bincount(groups, column) for column in self.mass.T], axis=1)
        return Sample(variables, codes.take(first, axis=1), mass)


def draw_sample(question: Question, variables: list[int], size: int, rng: Generator) -> Sample:
    """At most `size` cases of these variables."""
    order = with_ancestors(question.network, [question.target, *variables])
    causes, others = np.split(order, [order.index(question.target)])
    widest = max(order, key=lambda variable: question.parts.sizes[variable] * (variable != question.target))
    room = MAX_CELLS // (len(question.baseline) * int(question.parts.sizes[widest]))
    if room < MIN_CASES:
        raise InputError(
            f"{question.node.name!r} and {question.parts.nodes[widest].name!r} have too many states for rules: "
            f"the product of their numbers of states may be at most {MAX_CELLS // MIN_CASES:,}. Group some states."
        )
    room = min(room, max(MAX_CODES // len(order), MIN_CASES))
    pool = size * np.clip(RARE / question.baseline[question.baseline > 0].min(), 1, MAX_POOL)
    cases = _Cases(question, min(int(pool), room), rng)
    for variable in causes.tolist():
        cases.add(variable)
    cases.add_target(min(size, room))
    for variable in others[1:].tolist():
        cases.add(variable)
    codes = np.array([cases.codes[variable] for variable in variables], np.int16)
    mass = np.ascontiguousarray(cases.mass[: len(question.baseline)].T)
    return Sample(variables, codes.reshape(len(variables), len(mass)), mass)


def informed_sample(question: Question, variables: list[int], size: int, rng: Generator) -> Sample:
    """A sample whose mass follows P(target | these variables) exactly, and owes nothing to the others that were drawn.

    Where the variables leave out some of the blanket, each case needs inference on their ancestors, so there are fewer.
    """
    network = question.network
    sample = draw_sample(question, variables, size, rng).over(variables)
    if not question.screens(variables):
        n_unknown = len(with_ancestors(network, [question.target, *variables])) - len(variables)
        if len(sample.mass) > (affordable := max(EFFORT // n_unknown**2, MIN_CASES)):
            sample = draw_sample(question, variables, affordable, rng).over(variables)
    codes = np.full((len(parts_of(network).nodes), len(sample.mass)), MISSING, np.int16)
    codes[variables] = sample.codes
    posteriors = network.posteriors(codes, question.target, support=False)[0]
    return sample._replace(mass=posteriors * sample.mass.sum(axis=1, keepdims=True))


class _Cases:
    """Cases that grow by one variable at a time, parents first."""

    def __init__(self, question: Question, size: int, rng: Generator) -> None:
        self.question, self.size, self.rng = question, size, rng
        self.codes: dict[int, np.ndarray] = {}
        self.mass = np.ones((1, 1))  # a column for each case; a row for each state, once the target is in
        self.worth = np.ones(1)  # of each row of the mass: one over that state's probability
        self.blends = np.ones((1, 1))  # what each row of the mass is, in shares of the target's states
        self.complete = True  # whether these are all the possible cases

    def add(self, variable: int) -> None:
        """Split each case by the variable's states while there is room, and after that draw one state for each."""
        if self.complete and self.mass.shape[1] * self.question.parts.sizes[variable] > self.size:
            self._resample()
        joint = self.mass[:, None, :] * self._table(variable)
        chances = np.einsum("t,tsc->sc", self.worth, joint)
        if self.complete:
            cases, states = chances.T.nonzero()
            self._keep(cases, joint[:, states, cases])
        else:
            # Row by row, since np.cumsum is slow along a short axis.
            bounds, cases = np.array(list(accumulate(chances))), np.arange(self.mass.shape[1])
            states = (bounds[:-1] <= self.rng.random(len(cases)) * bounds[-1]).sum(axis=0)
            self.mass = joint[:, states, cases] * (bounds[-1] / chances[states, cases])
        self.codes[variable] = states.astype(np.int16)

    def add_target(self, size: int) -> None:
        """Give the mass a row for each state, and for a rare target further rows that only steer the drawing.

        A healthy case with a few symptoms can weigh as much as all the sick ones, yet is typical of neither state.
        The further rows are mostly the usual state with a dash of the others, so such cases are drawn too.
        """
        baseline = self.question.baseline
        possible = baseline > 0
        dashes = DASHES if baseline[possible].min() < RARE else ()
        blends = [(1 - dash) * baseline + dash * possible / possible.sum() for dash in dashes]
        self.blends = np.vstack([np.eye(len(baseline)), *blends])
        self.worth = np.append(np.divide(1, baseline, out=np.zeros_like(baseline), where=possible), [1] * len(dashes))
        self.mass = np.vstack([self.mass * self._table(self.question.target)[0], *[self.mass] * len(dashes)])
        self.size = size
        if not self.complete or self.mass.shape[1] > size:
            self._resample()

    def _table(self, variable: int) -> np.ndarray:
        """P(variable | parents), by the row of the mass (if the target is a parent), the state, and the case."""
        network, target = self.question.network, self.question.target
        table, parents = parts_of(network).cpts[variable], list(parts_of(network).parents[variable])
        if target in parents:
            table = self.blends @ np.moveaxis(table, parents.index(target), -2)
        else:
            table = table[..., None, :]
        rows = np.zeros(1, np.intp)
        for parent in parents:
            if parent != target:
                rows = rows * parts_of(network).sizes[parent] + self.codes[parent]
        return table.reshape(-1, *table.shape[-2:]).transpose(1, 2, 0).take(rows, axis=2)

    def _resample(self) -> None:
        """Pick `size` cases in proportion to their worth, one from each equal slice of the total, and reweigh them."""
        worth = self.worth @ self.mass
        bounds = worth.cumsum()
        share = bounds[-1] / self.size
        picked = np.searchsorted(bounds[:-1], (np.arange(self.size) + self.rng.random(self.size)) * share, "right")
        self._keep(picked, self.mass[:, picked] * (share / worth[picked]))
        self.complete = False

    def _keep(self, cases: np.ndarray, mass: np.ndarray) -> None:
        self.codes = {variable: codes[cases] for variable, codes in self.codes.items()}
        self.mass = mass
