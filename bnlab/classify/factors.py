"""Leave-one-out for a Markov blanket, without refitting.

By Pearl's theorem (section 2.3 of Sierra and Larrañaga), P(class | features) is proportional to a product of factors:
one entry from the CPT of the class, and one from the CPT of each of its children. To leave a case out, it is enough to
take it off the counts behind those entries. What is left out is always a whole unit: a row with all its weight, one
case of a count, both rows of a censored patient, or all the rows of a group.

The kernels index with unsigned integers, which spares numba the test for a negative index and halves their time.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.cases import Cases
from bnlab.data.counting import Counter, count_with_each, make_counter

ALONE = -1  # the place of a row that shares its unit with no other


class Training(NamedTuple):
    """Complete cases whose last variable is the class, with what leaving out each row means."""

    counter: Counter
    left_out: np.ndarray  # [row]: the weight that it takes off the counts when its unit is left out
    members: np.ndarray  # [place]: the rows that share their unit with others, unit by unit
    starts: np.ndarray  # the place at which each of those units starts, and the end of the last
    places: np.ndarray  # [row]: its place among the members, or ALONE
    flows: np.ndarray  # [variable, state, 2]: the shares of a count that go to the intervals below and above

    @classmethod
    def of(cls, cases: Cases, flows: np.ndarray) -> "Training":
        ids = cases.units.ids
        n_rows = np.bincount(ids)
        members = np.flatnonzero(n_rows[ids] > 1)
        members = members[np.argsort(ids[members], kind="stable")]
        starts = np.append(0, n_rows[n_rows > 1].cumsum())
        places = np.full(len(ids), ALONE)
        places[members] = np.arange(len(members))
        left_out = cases.weights / np.maximum(cases.units.sizes, 1)[ids]
        return cls(make_counter(cases), left_out, members, starts, places, flows)


class ClassFactor(NamedTuple):
    """A CPT that holds the class, with each row's entry in it."""

    cpt: np.ndarray  # [cell, class]. A cell is a state of each other variable, and the child's state varies fastest.
    cells: np.ndarray  # [row]
    left_out: np.ndarray  # [row]: the entry for the row's cell and class, had its unit not been counted
    of_members: np.ndarray  # [place, class]: the same for every class, since a unit of several rows may have several


@kernel
def child_factor(training: Training, family: np.ndarray, prior: ClassFactor, strength: float) -> ClassFactor:
    """The factor of a child of the class. `family` lists the class, the child, and the child's other parents.

        P(x | class, parents) = (n(x, class, parents) + strength · prior(x)) / (n(class, parents) + strength)

    The prior is a factor of the child and the first of these parents, or none of them.
    """
    codes = training.counter.codes
    n_states = training.counter.sizes[family[1]]
    n_prior, n_classes = prior.cpt.shape
    counts = count_with_each(training.counter, family[:-1], family[-1:]).reshape(-1, n_classes)
    in_cell, in_total = _smooth(training, counts, family)

    cpt = np.empty(counts.shape)
    totals = np.empty(counts.shape)
    for block in range(0, len(counts), n_prior):  # a block for each state of the parents that the prior lacks
        for first in range(0, n_prior, n_states):
            for label in range(n_classes):
                total = strength
                for x in range(first, first + n_states):
                    total += counts[np.uint32(block + x), label]
                for x in range(first, first + n_states):
                    cell = np.uint32(block + x)
                    cpt[cell, label] = (counts[cell, label] + strength * prior.cpt[np.uint32(x), label]) / total
                    totals[cell, label] = total

    cells = prior.cells.copy()
    stride = n_states
    for parent in family[2:]:
        states = codes[parent]
        for row in range(len(cells) if stride >= n_prior else 0):  # the prior's cells have the earlier parents
            cells[row] += stride * states[row]
        stride *= training.counter.sizes[parent]
    left_out = np.empty(len(cells))
    labels = codes[-1]
    prior_left_out = prior.left_out
    for row in range(len(cells)):
        cell = cells[row]
        own_class = np.uint16(labels[row])
        others = max(counts[cell, own_class] - in_cell[row], 0.0)  # which rounding can take below 0
        total = max(totals[cell, own_class] - in_total[row], strength)
        left_out[row] = (others + strength * prior_left_out[row]) / total

    members = training.members
    of_members = np.empty((len(members), n_classes))
    if len(members):
        unit_in_cell, unit_in_total = _counts_of_units(training, family, cells, len(counts))
        for place, row in enumerate(members):
            for label in range(n_classes):
                others = max(counts[cells[row], label] - unit_in_cell[place, label], 0.0)
                total = max(totals[cells[row], label] - unit_in_total[place, label], strength)
                of_members[place, label] = (others + strength * prior.of_members[place, label]) / total
            left_out[row] = of_members[place, labels[row]]
    return ClassFactor(cpt, cells, left_out, of_members)


@subkernel
def _smooth(training: Training, counts: np.ndarray, family: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let neighbouring intervals share their counts, in place.

    Returns the weight that each left-out row still has in its own cell, and in that cell's row of the CPT.
    """
    in_cell = in_total = training.left_out
    flat = counts.reshape(counts.size)
    stride = counts.shape[1]
    for member in family[1:]:
        size = training.counter.sizes[member]
        flows = training.flows[member]
        if flows.any():
            before = flat.copy()
            for start in range(0, len(flat), stride * size):
                for state in range(size - 1):
                    up = flows[state, 1]
                    down = flows[state + 1, 0]
                    for k in range(start + state * stride, start + (state + 1) * stride):
                        lower = np.uint32(k)
                        upper = np.uint32(k + stride)
                        moved = up * before[lower] - down * before[upper]
                        flat[lower] -= moved
                        flat[upper] += moved
            in_cell = in_cell.copy()
            in_total = in_total.copy()
            states = training.counter.codes[member]
            is_parent = member != family[1]  # what moves between the child's states stays in the row of the CPT
            for row in range(len(in_cell)):
                stays = 1 - flows[np.uint16(states[row]), 0] - flows[np.uint16(states[row]), 1]
                in_cell[row] *= stays
                in_total[row] *= stays if is_parent else 1.0
        stride *= size
    return in_cell, in_total


@subkernel
def _counts_of_units(
    training: Training, family: np.ndarray, cells: np.ndarray, n_cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """The smoothed counts [place, class] of each member's whole unit: in the member's cell, and in its row of the CPT.

    One unit at a time is counted into an empty table, read, and taken off again.
    """
    codes = training.counter.codes
    sizes = training.counter.sizes
    members = training.members
    n_states = sizes[family[1]]
    n_classes = sizes[family[0]]
    counts = np.zeros((n_cells, n_classes))
    totals = np.zeros((n_cells // n_states, n_classes))
    in_cell = np.empty((len(members), n_classes))
    in_total = np.empty((len(members), n_classes))
    reached, weights = np.empty(n_cells, np.int64), np.empty(n_cells)  # the cells that one row's weight flows to
    for unit in range(len(training.starts) - 1):
        first = training.starts[unit]
        end = training.starts[unit + 1]
        for sign in (1.0, -1.0):
            for place in range(first, end):
                row = members[place]
                reached[0] = cells[row]
                weights[0] = sign * training.left_out[row]
                n_reached = 1
                stride = 1
                for position in range(1, len(family)):
                    variable = family[position]
                    state = codes[variable, row]
                    if state < training.flows.shape[1]:
                        down = training.flows[variable, state, 0]
                        up = training.flows[variable, state, 1]
                        for k in range(n_reached):
                            for step, share in ((-stride, down), (stride, up)):
                                if share > 0:
                                    reached[n_reached] = reached[k] + step
                                    weights[n_reached] = weights[k] * share
                                    n_reached += 1
                            weights[k] *= 1 - down - up
                    stride *= int(sizes[variable])
                for k in range(n_reached):
                    counts[reached[k], codes[-1, row]] += weights[k]
                    totals[reached[k] // n_states, codes[-1, row]] += weights[k]
            if sign > 0:
                for place in range(first, end):
                    cell = cells[members[place]]
                    for label in range(n_classes):
                        in_cell[place, label] = counts[cell, label]
                        in_total[place, label] = totals[cell // n_states, label]
    return in_cell, in_total


@kernel
def multiply(odds: np.ndarray, factor: ClassFactor, places: np.ndarray, divide: bool) -> None:
    """Multiply the odds [row, class] of each class against the row's own by a factor, in place; or divide them."""
    cpt, cells, left_out, of_members = factor
    for row in range(len(odds)):
        cell = cells[row]
        own = left_out[row]
        place = places[row]
        for label in range(odds.shape[1]):
            entry = cpt[cell, label] if place == ALONE else of_members[place, label]
            odds[row, label] *= own / entry if divide else entry / own


@kernel
def log_loss(odds: np.ndarray, factor: ClassFactor, places: np.ndarray, weights: np.ndarray) -> float:
    """The mean of -ln P(a row's class | its features), were the odds multiplied by this factor."""
    cpt, cells, left_out, of_members = factor
    loss = 0.0
    cases = 0.0
    product = 1.0
    for row in range(len(odds)):
        against = 0.0
        cell = cells[row]
        place = places[row]
        weight = weights[row]
        if place == ALONE:
            for label in range(odds.shape[1]):
                against += odds[row, label] * cpt[cell, label]
        else:
            for label in range(odds.shape[1]):
                against += odds[row, label] * of_members[place, label]
        product *= 1 + min(against / left_out[row], 1e100)
        cases += weight
        # A run of rows of one weight shares a logarithm, which costs more than all the rest.
        if product > 1e200 or row + 1 == len(odds) or weights[np.uint64(row + 1)] != weight:
            loss = loss + weight * math.log(product)
            product = 1.0
    return loss / cases


@kernel
def losses_with_each(
    training: Training, odds: np.ndarray, families: np.ndarray, prior: ClassFactor, strength: float
) -> np.ndarray:
    """The loss with the factor of each of the families, which are the prior's with one more parent."""
    losses = np.empty(len(families))
    for k in range(len(families)):
        factor = child_factor(training, families[k], prior, strength)
        losses[k] = log_loss(odds, factor, training.places, training.counter.weights)
    return losses


@kernel
def exchange(log_odds: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
    """Take one term off the sums [class, row] and add another, in place."""
    for label in range(len(log_odds)):
        for row in range(log_odds.shape[1]):
            log_odds[label, row] += np.float64(new[label, row]) - old[label, row]
