"""The outcome's parents and their cut points, under the default score.

The regression first sees each number in many narrow intervals. Then neighbouring intervals are merged where its
prediction hardly differs. So a threshold keeps its place, a strong trend keeps several intervals, and a weak one two.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, Cases, read_columns
from bnlab.data.columns import Column
from bnlab.regression.selection import MAX_OUTCOME_CELLS, FamilyLimits
from bnlab.regression.stepwise import Regression, regress
from bnlab.structure.constraints import Constraints

NARROW_INTERVALS = 20  # steps of 5% of the cases
PLANNED_INTERVALS = 3  # of a number, while the parents are chosen: more would leave room in the CPT for few parents
MOST_INTERVALS = 8  # more would gain little, and be hard to read
LEAST_LOSS = 0.5  # nats, which is what a parameter gains by chance. A merge that loses less is made.
LEAST_LOSS_A_CASE = 3e-4  # on large tables, a loss that no prediction would show
PROFILE_ROWS = 100  # over which the interactions of a number are averaged


def choose_family(
    table: pd.DataFrame | None, cases: Cases, outcome: int, constraints: Constraints, bins: Bins, missing: str
) -> tuple[Cases, list[int]]:
    """The cases with the cut points that suit the outcome, and its parents.

    A user's `bins` stay as they are. So do all cut points if the table behind the cases is not given.
    """

    def select(cases: Cases, sizes: np.ndarray) -> Regression:
        required, allowed = constraints.required[outcome], constraints.allowed[outcome]
        optional, limits = np.flatnonzero(allowed & ~required).tolist(), FamilyLimits(constraints.max_parents, sizes)
        return regress(cases, outcome, np.flatnonzero(required).tolist(), optional, limits)

    if table is None:
        return cases, select(cases, cases.sizes).parents
    free = [
        position
        for position, variable in enumerate(cases.variables)
        if variable.cut_points and constraints.allowed[outcome, position]
        if bins is None or (isinstance(bins, Mapping) and variable.name not in bins)
    ]
    narrow = _cut_again(table, cases, {cases.names[position]: NARROW_INTERVALS for position in free}, missing)
    sizes = narrow.sizes.copy()
    sizes[free] += PLANNED_INTERVALS - np.array([len(narrow.variables[k].cut_points) + 1 for k in free], int)
    regression = select(narrow, sizes)
    numbers = [_Intervals(regression, parent) for parent in regression.parents if parent in free]
    _merge(numbers, regression, cases.sizes[outcome])
    cut_points = {cases.names[number.variable]: number.cut_points for number in numbers}
    return _cut_again(table, cases, cut_points, missing), regression.parents


def _cut_again(table: pd.DataFrame, cases: Cases, bins: dict[Hashable, Any], missing: str) -> Cases:
    variables, codes = list(cases.variables), cases.codes.copy()
    for name, column in read_columns(table.loc[:, [name in bins for name in table]], cases.weights, bins, missing):
        if isinstance(column, Column):
            variables[cases.index(name)], codes[cases.index(name)] = column
    return replace(cases, variables=tuple(variables), codes=codes)


class _Intervals:
    """A number's intervals, each with the logits that it adds in some rows, and the Fisher information of its cases."""

    def __init__(self, regression: Regression, variable: int) -> None:
        cases = regression.design.cases
        self.variable, self.cut_points = variable, list(cases.variables[variable].cut_points)
        count, probabilities = (
            len(self.cut_points) + 1,
            regression.model.predict(regression.design.matrix(regression.terms)),
        )
        variances = (1 - (probabilities**2).sum(axis=1)) / (probabilities.shape[1] - 1)
        self.masses = list(cases.count([variable], cases.weights * variances)[:count] + 1e-9)
        codes: list[Any] = list(cases.codes[:, np.linspace(0, len(cases.weights) - 1, PROFILE_ROWS).astype(int)])
        codes[variable] = np.arange(count)[:, None]
        logits = np.zeros((count, PROFILE_ROWS, probabilities.shape[1]))
        for variables, effect in regression.effects():
            if variable in variables:  # the padding gives a missing value the mean effect, which is 0
                logits += np.pad(effect, [(0, 1)] * len(variables) + [(0, 0)])[tuple(codes[k] for k in variables)]
        self.logits = list(logits)

    def losses(self) -> list[float]:
        """The log-likelihood that is lost without each cut point, to second order (Ward's criterion)."""
        masses, logits = np.array(self.masses), np.array(self.logits)
        distances = (np.diff(logits, axis=0) ** 2).sum(axis=2).mean(axis=1)
        return list(distances / (1 / masses[:-1] + 1 / masses[1:]) / 2)

    def drop_weakest_cut_point(self) -> None:
        k = int(np.argmin(self.losses()))
        pair = slice(k, k + 2)
        self.logits[pair] = [np.average(self.logits[pair], axis=0, weights=self.masses[pair])]
        self.masses[pair] = [sum(self.masses[pair])]
        del self.cut_points[k]


def _merge(numbers: list[_Intervals], regression: Regression, n_classes: int) -> None:
    """Drop the cut points that earn too little, and then the weakest others until the CPT is small enough."""
    cases = regression.design.cases
    least = max(LEAST_LOSS, LEAST_LOSS_A_CASE * cases.weights.sum())
    for number in numbers:
        while len(number.masses) > MOST_INTERVALS or (len(number.masses) > 2 and min(number.losses()) < least):
            number.drop_weakest_cut_point()

    def n_cells() -> int:
        dropped = {one.variable: len(cases.variables[one.variable].cut_points) - len(one.cut_points) for one in numbers}
        return int(n_classes) * math.prod(int(cases.sizes[k]) - dropped.get(k, 0) for k in regression.parents)

    while n_cells() > MAX_OUTCOME_CELLS and (long := [number for number in numbers if len(number.masses) > 2]):
        # Of n intervals, one fewer saves an nth of the cells.
        min(long, key=lambda number: min(number.losses()) * len(number.masses)).drop_weakest_cut_point()
