"""Empty cells that tell about an outcome.

EM takes an empty cell for a value like the others that nobody wrote down. That keeps the network true to the table, but
it cannot predict from the fact that a cell is empty. Where that fact tells much, it becomes the state "(missing)".
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri, entr, xlogy

from bnlab.data.cases import Cases, count, with_missing_state
from bnlab.data.columns import Column
from bnlab.data.information import information
from bnlab.data.variable import MISSING
from bnlab.errors import listing, warn
from bnlab.regression.logistic import softmax
from bnlab.regression.stepwise import Regression

MUCH = 0.02  # of the outcome's entropy. Whether a passenger of the Titanic has an age tells half as much.
FALSE_ALARMS = 0.001  # the chance that gaps which fall at random are taken for telling ones
GATE_LEVEL = 0.05  # of the test that the outcome differs where a question was skipped
GATE_SHARE = 0.5  # of the entropy of being empty, which a gate explains


def telling_gaps(cases: Cases, outcome: int, variables: Iterable[int], beyond: Regression | None = None) -> list[int]:
    """Those variables whose being empty tells much about the outcome: by itself, or `beyond` this regression."""
    incomplete = [
        variable
        for variable in variables
        if cases.codes[variable].min() == MISSING and cases.variables[variable].missing_code == MISSING
    ]
    if not incomplete:
        return []
    totals = cases.count([outcome], cases.observed(outcome))
    much = MUCH * totals.sum() * entr(totals / totals.sum()).sum()
    least = max(much, chdtri(len(totals) - 1, FALSE_ALARMS / len(incomplete)) / 2)
    if beyond is None:
        return [variable for variable in incomplete if information(_by_gap(cases, variable, outcome)) > least]

    weights = cases.observed(outcome) * (cases.codes[outcome] != MISSING)
    logits = beyond.logits({parent: cases.codes[parent] for parent in beyond.parents})
    predicted = weights[:, None] * softmax(logits)

    def surprise(variable: int) -> float:
        """Half the G statistic of the outcomes that were seen, with and without a gap, against those predicted."""
        is_empty = cases.codes[variable] == MISSING
        seen = _by_gap(cases, variable, outcome)
        expected = np.array([~is_empty @ predicted, is_empty @ predicted])
        return float(xlogy(seen, seen / expected.clip(1e-300)).sum())

    return [variable for variable in incomplete if surprise(variable) > least]


def with_telling_gaps(cases: Cases, variables: Sequence[int]) -> Cases:
    """The cases in which these variables have the state "(missing)", marked as made for an outcome."""
    if not variables:
        return cases
    changed = list(cases.variables)
    codes = cases.codes.copy()
    for position in variables:
        variable, codes[position] = with_missing_state(Column(changed[position], codes[position]))
        changed[position] = replace(variable, gap_tells=True)
    return replace(cases, variables=tuple(changed), codes=codes)


def without_telling_gaps(cases: Cases) -> Cases:
    """The cases in which each "(missing)" that was made for an outcome is unknown again.

    An effect needs these cases. A gap may follow from the outcome, and to adjust for what follows from it is a bias.
    """
    marked = [position for position, variable in enumerate(cases.variables) if variable.gap_tells]
    if not marked:
        return cases
    changed = list(cases.variables)
    codes = cases.codes.copy()
    for position in marked:
        variable = changed[position]
        codes[position, codes[position] == variable.missing_code] = MISSING
        changed[position] = replace(variable, states=variable.states[:-1], gap_tells=False)
    return replace(cases, variables=tuple(changed), codes=codes)


def warn_of_leak(cases: Cases, outcome: int) -> None:
    """Say which columns got the state "(missing)" for this outcome, if any did."""
    names = [repr(variable.name) for variable in cases.variables if variable.gap_tells]
    if names:
        columns = f"column {names[0]}" if len(names) == 1 else f"the columns {listing(names)}"
        fact = (
            f'An empty cell in {columns} tells much about {cases.names[outcome]!r}, so "(missing)" is a state there. '
            "If the cells are empty because of the outcome, that is a leak: the network predicts this table better "
            "than it will predict new cases."
        )
        warn(fact, " If so, leave out what is not known before the outcome.", fact=fact)


def gates(cases: Cases, outcome: int, parents: Sequence[int], allowed: Sequence[int]) -> list[int]:
    """The further parents that decide whether a parent's question is asked at all, where the outcome differs by that.

    Where a question is always skipped, nothing shows what its answers would have been. Only the gate can then give
    those cases their own rate of the outcome.
    """
    found: list[int] = []
    least = chdtri(cases.sizes[outcome] - 1, GATE_LEVEL) / 2
    for parent in parents:
        if cases.codes[parent].min() != MISSING or information(_by_gap(cases, parent, outcome)) < least:
            continue
        totals = np.bincount(cases.codes[parent] == MISSING, cases.weights)
        enough = GATE_SHARE * totals.sum() * entr(totals / totals.sum()).sum()
        explained = {other: information(_by_gap(cases, parent, other)) for other in allowed if other != parent}
        able = [other for other in explained if explained[other] > enough + cases.sizes[other]]
        if able and not set(able) & {*parents, *found}:
            found.append(max(able, key=lambda other: (round(explained[other], 6), cases.codes[other].tobytes())))
    return found


def _by_gap(cases: Cases, variable: int, other: int) -> np.ndarray:
    """The counts [whether the variable is empty, state of the other]."""
    codes = np.array([cases.codes[variable] == MISSING, cases.codes[other]])
    return count(codes, np.array([2, cases.sizes[other]]), cases.observed(other))
