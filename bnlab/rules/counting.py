"""Counting the cases that meet rules, in a sample. A set of cases is a bitset, so an AND handles 64 at a time."""

import math
from contextlib import suppress
from functools import lru_cache

import numpy as np

from bnlab.compiling import kernel
from bnlab.data.counting import popcount
from bnlab.inference.engine import TooLargeError, joint
from bnlab.rules.rule import CACHE_SIZE, Condition, Conditions, RuleProblem, Rules, variables_of
from bnlab.rules.sample import N_FRESH_CASES, Sample, draw_sample

MAX_JOINT_CELLS = 2**22  # in a joint distribution that `first_met_mass` reads: 34 MB, and about 0.1 s


class RuleCounter:
    """Counts on a sample. `choices` lists the conditions that a rule can be given, on all the sample's variables."""

    def __init__(self, question: RuleProblem, sample: Sample, ranges: bool = False) -> None:
        self.sample = sample
        self.ranges = ranges
        self.choices: list[Condition] = []
        self.span: dict[int, slice] = {}  # where each variable's conditions are in `choices`
        for variable in sample.variables:
            start = len(self.choices)
            self.choices += question.choices(variable, ranges)
            self.span[variable] = slice(start, len(self.choices))
        self.cover = lru_cache(CACHE_SIZE)(self._cover)

        # The states of all the variables are numbered in one row. The last number is a state that every case is in.
        *starts, self._everyone = np.cumsum([0, *question.parts.sizes[sample.variables]]).tolist()
        numbered = np.vstack([sample.codes + np.array(starts, int)[:, None], np.full(len(sample.mass), self._everyone)])
        self._states = np.ascontiguousarray(numbered.T, np.uint32)  # [case, variable]
        self._one_state = np.zeros((len(sample.mass), 1), np.uint32)
        start_of = dict(zip(sample.variables, starts, strict=True))
        bounds = [(start_of[variable] + first, start_of[variable] + last) for variable, first, last in self.choices]
        self._bounds = np.array([*bounds, (self._everyone, self._everyone)])

    def first_met(self, rules: Rules) -> np.ndarray:
        """For each rule, the bitset of the cases that meet it and no earlier rule. Last, those that meet no rule."""
        covers = np.array([*(self.cover(rule.conditions) for rule in rules), self.cover(())])
        covers[1:] &= ~np.bitwise_or.accumulate(covers[:-1])
        return covers

    def mass(self, covers: np.ndarray) -> np.ndarray:
        """The mass of the cases in each bitset: [bitset, state of the target]."""
        masses = np.zeros((len(covers), self.sample.mass.shape[1], 1))
        _add_up(covers, self._one_state, self.sample.mass, masses)
        return masses[:, :, 0]

    def mass_by_choice(self, covers: np.ndarray) -> np.ndarray:
        """`mass` with a third axis: the cases that also meet each of the `choices`, and last all the cases."""
        masses = np.zeros((len(covers), self.sample.mass.shape[1], self._everyone + 1))
        _add_up(covers, self._states, self.sample.mass, masses)
        if len(self.choices) == self._everyone:
            return masses
        sums = np.zeros((*masses.shape[:2], self._everyone + 2))  # a range is a difference of two running sums
        masses.cumsum(axis=2, out=sums[:, :, 1:])
        return sums.take(self._bounds[:, 1] + 1, axis=2) - sums.take(self._bounds[:, 0], axis=2)

    def _cover(self, conditions: Conditions) -> np.ndarray:
        """The bitset of the cases that meet all the conditions."""
        if len(conditions) > 1:
            return self.cover(conditions[:-1]) & self.cover(conditions[-1:])
        is_met = np.arange(-(-len(self.sample.mass) // 64) * 64) < len(self.sample.mass)
        for variable, first, last in conditions:
            codes = self.sample.codes[self.sample.variables.index(variable)]
            is_met[: len(codes)] = (first <= codes) & (codes <= last)
        return np.packbits(is_met, bitorder="little").view(np.uint64)


def first_met_mass(question: RuleProblem, rules: Rules) -> tuple[np.ndarray, float]:
    """P(a case meets this rule and no earlier one, state of the target): [rule, state]. The last row is for no rule.

    It is exact if the joint distribution of the variables that the rules name is small enough to write out. The
    second result is the number of cases behind an estimate, as in `Inferred`.
    """
    variables = [*variables_of(rules), question.target]
    if not rules:
        return question.baseline[None], question.given(()).n_sampled
    if math.prod(question.parts.sizes[variables].tolist()) <= MAX_JOINT_CELLS:
        with suppress(TooLargeError):
            left, _ = joint(question.parts.arrays, variables, {}, max(question.most_cells, 2 * MAX_JOINT_CELLS))
            masses = []
            for conditions in (*(rule.conditions for rule in rules), ()):
                states = {condition.variable: condition.states for condition in conditions}
                cells = left[tuple(states.get(variable, slice(None)) for variable in variables)]
                masses.append(cells.sum(axis=tuple(range(cells.ndim - 1))))
                cells[...] = 0
            return np.array(masses), math.inf
    # The sample estimates only which share of a rule's cases is left to it. So a rule with no overlap is still exact.
    counter = RuleCounter(question, draw_sample(question, variables[:-1], N_FRESH_CASES, np.random.default_rng(0)))
    every = [*(rule.conditions for rule in rules), ()]
    first = counter.mass(counter.first_met(rules))
    met = counter.mass(np.array(list(map(counter.cover, every))))
    exact = np.array([answer.posterior * answer.support for answer in map(question.given, every)])
    return exact * np.divide(first, met, out=np.ones_like(met), where=met > 0), N_FRESH_CASES


@kernel
def _add_up(covers: np.ndarray, states: np.ndarray, mass: np.ndarray, masses: np.ndarray) -> None:
    """For each case in each bitset, add its mass to every state that it is in."""
    for cover in range(len(covers)):
        for word in range(covers.shape[1]):
            bits = covers[cover, word]
            while bits:
                below = bits - np.uint64(1)
                case = np.uint64(64 * word) + np.uint64(popcount(below & ~bits))  # the zeros under the lowest bit
                bits &= below
                for outcome in range(mass.shape[1]):
                    weight = mass[case, outcome]
                    if weight > 0:
                        for variable in range(states.shape[1]):
                            masses[cover, outcome, states[case, variable]] += weight
