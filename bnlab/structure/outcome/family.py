"""The outcome's family under the default scores: its parents, their cut points, and which of their gaps are states."""

from collections.abc import Collection, Mapping

import numpy as np

from bnlab.data.cases import Bins, Cases
from bnlab.data.variable import MISSING
from bnlab.regression.selection import MAX_OUTCOME_CELLS, FamilyLimits
from bnlab.regression.stepwise import Regression, regress
from bnlab.regression.terms import variables_in
from bnlab.structure.constraints import Constraints
from bnlab.structure.outcome.cuts import merged_cut_points, narrow_cut_points, outcome_cut_points, slid_cut_points
from bnlab.structure.outcome.gaps import gates, telling_gaps, warn_of_leak, with_telling_gaps

PLANNED_INTERVALS = 3  # of a number, while the parents are chosen: more would leave room in the CPT for few parents


def outcome_family(cases: Cases, outcome: int, constraints: Constraints, bins: Bins) -> tuple[Cases, list[int]]:
    """The cases as they suit the outcome, and its parents. A user's `bins` stay as they are.

    A numeric outcome gets more intervals, and a numeric parent the cut points that matter. A parent whose being empty
    tells much gets the state "(missing)", with a warning.
    """
    free = [position for position in cases.numbers if not _has_bins(cases.names[position], bins)]
    if outcome in free and cases.variables[outcome].missing_code == MISSING:
        points = outcome_cut_points(cases, outcome)
        cases = cases.cut_at({outcome: points}) if points else cases
    numbers = [position for position in free if constraints.allowed[outcome, position]]
    narrow = cases.cut_at({position: narrow_cut_points(cases, position) for position in numbers})

    allowed = np.flatnonzero(constraints.allowed[outcome]).tolist()
    telling = telling_gaps(narrow, outcome, allowed)
    if telling:  # unless other columns explain it, as the answer to one question explains why the next was skipped
        others = _select(narrow, outcome, constraints, numbers, without=telling)
        telling = telling_gaps(narrow, outcome, telling, beyond=others)
        narrow = with_telling_gaps(narrow, telling)

    regression = _select_with_gates(narrow, outcome, constraints, numbers)
    parents = regression.parents
    numbers = [parent for parent in variables_in(regression.terms) if parent in numbers]
    slid = {parent: slid_cut_points(narrow, regression, parent) for parent in numbers}
    moved = {parent: own for parent, own in slid.items() if own != narrow.variables[parent].thresholds.tolist()}
    if moved:
        narrow = narrow.cut_at(moved)
        regression = regress(narrow, outcome, parents)
    points_of_parents = merged_cut_points(narrow, cases, regression, numbers)
    cases = with_telling_gaps(cases, [parent for parent in parents if parent in telling]).cut_at(points_of_parents)
    warn_of_leak(cases, outcome)
    return cases, parents


def outcome_parents(cases: Cases, outcome: int, constraints: Constraints) -> list[int]:
    """The outcome's parents, on cases whose states stay as they are."""
    return _select_with_gates(cases, outcome, constraints, []).parents


def _has_bins(name: object, bins: Bins) -> bool:
    return name in bins if isinstance(bins, Mapping) else bins is not None


def _select_with_gates(cases: Cases, outcome: int, constraints: Constraints, numbers: list[int]) -> Regression:
    """The selected regression. A parent that is a skipped question brings its gate along, where there is room."""
    regression = _select(cases, outcome, constraints, numbers)
    parents = regression.parents
    sizes = _planned_sizes(cases, numbers)
    allowed = np.flatnonzero(constraints.allowed[outcome]).tolist()
    for gate in gates(cases, outcome, variables_in(regression.terms), allowed):
        if len(parents) < constraints.max_parents and sizes[[*parents, gate, outcome]].prod() <= MAX_OUTCOME_CELLS:
            parents = [*parents, gate]
    return regression if parents == regression.parents else regress(cases, outcome, parents)


def _select(
    cases: Cases, outcome: int, constraints: Constraints, numbers: list[int], without: Collection[int] = ()
) -> Regression:
    """The regression on the variables that the knowledge requires, and on those that it allows and that matter."""
    is_required = constraints.required[outcome]
    allowed = [
        position for position in np.flatnonzero(constraints.allowed[outcome]).tolist() if position not in without
    ]
    required = [position for position in allowed if is_required[position]]
    optional = [position for position in allowed if not is_required[position]]
    limits = FamilyLimits(constraints.max_parents, _planned_sizes(cases, numbers))
    return regress(cases, outcome, required, optional, limits)


def _planned_sizes(cases: Cases, numbers: list[int]) -> np.ndarray:
    """Each variable's number of states in the CPT, once the narrow intervals of these numbers are merged."""
    sizes = cases.sizes.astype(float)
    for position in numbers:
        sizes[position] += PLANNED_INTERVALS - (len(cases.variables[position].cut_points) + 1)
    return sizes
