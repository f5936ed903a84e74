"""Leave-one-out for a Markov blanket, without refitting.

By Pearl's theorem (section 2.3 of Sierra and Larrañaga), P(class | features) is proportional to a product of factors:
one entry from the CPT of the class, and one from the CPT of each of its children. To leave a case out, it is enough to
take it off the counts behind those entries.

The kernels index with unsigned integers, which spares numba the test for a negative index and halves their time.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.cases import Cases
from bnlab.data.counting import Counter, count_with_each, make_counter


class Training(NamedTuple):
    """Complete cases whose last variable is the class, with what leaving out each row means."""

    counter: Counter
    left_out: np.ndarray  # [row]: the weight that leaves the counts of the row's class when the row is tested
    twins: np.ndarray  # [row]: the other row of a censored patient, which leaves with it; or else the row itself
    flows: np.ndarray  # [variable, state, 2]: the shares of a count that go to the intervals below and above

    @classmethod
    def of(cls, cases: Cases, patients: np.ndarray, flows: np.ndarray) -> "Training":
        """One case is left out: one of the three in a row of weight 3, and both rows of a censored patient."""
        weights, labels, rows = cases.weights, cases.codes[-1], np.arange(len(patients))
        twins = np.where(np.bincount(patients)[patients] == 2, np.bincount(patients, rows)[patients] - rows, rows)
        twins = twins.astype(np.int64)
        in_class = weights + weights[twins] * ((twins != rows) & (labels[twins] == labels))
        return cls(
            make_counter(cases), in_class / np.maximum(np.bincount(patients, weights), 1)[patients], twins, flows
        )


class ClassFactor(NamedTuple):
    """A CPT that holds the class, with each row's entry in it."""

    cpt: np.ndarray  # [cell, class]. A cell is a state of each other variable, and the child's state varies fastest.
    cells: np.ndarray  # [row]
    left_out: np.ndarray  # [row]: the entry for the row's cell and class, had its case not been counted


@kernel
def child_factor(training: Training, family: np.ndarray, prior: ClassFactor, strength: float) -> ClassFactor:
    """The factor of a child of the class. `family` lists the class, the child, and the child's other parents.

        P(x | class, parents) = (n(x, class, parents) + strength · prior(x)) / (n(class, parents) + strength)

    The prior is a factor of the child and the first of these parents, or none of them.
    """
    codes, n_states = training.counter.codes, training.counter.sizes[family[1]]
    n_prior, n_classes = prior.cpt.shape
    counts = count_with_each(training.counter, family[:-1], family[-1:]).reshape(-1, n_classes)
    in_cell, in_total = _smooth(training, counts, family)

    cpt, totals = np.empty(counts.shape), np.empty(counts.shape)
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

    cells, stride = prior.cells.copy(), n_states
    for parent in family[2:]:
        states = codes[parent]
        for row in range(len(cells) if stride >= n_prior else 0):  # the prior's cells have the earlier parents
            cells[row] += stride * states[row]
        stride *= training.counter.sizes[parent]
    left_out, labels = np.empty(len(cells)), codes[-1]
    for row in range(len(cells)):
        cell, own_class = cells[row], np.uint16(labels[row])
        others = max(counts[cell, own_class] - in_cell[row], 0.0)  # which rounding can take below 0
        total = max(totals[cell, own_class] - in_total[row], strength)
        left_out[row] = (others + strength * prior.left_out[row]) / total
    return ClassFactor(cpt, cells, left_out)


@subkernel
def _smooth(training: Training, counts: np.ndarray, family: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let neighbouring intervals share their counts, in place.

    Returns the weight that each left-out case still has in its own cell, and in that cell's row of the CPT.
    """
    in_cell = in_total = training.left_out
    flat, stride = counts.reshape(counts.size), counts.shape[1]
    for member in family[1:]:
        size, flows = training.counter.sizes[member], training.flows[member]
        if flows.any():
            before = flat.copy()
            for start in range(0, len(flat), stride * size):
                for state in range(size - 1):
                    up, down = flows[state, 1], flows[state + 1, 0]
                    for k in range(start + state * stride, start + (state + 1) * stride):
                        lower, upper = np.uint32(k), np.uint32(k + stride)
                        moved = up * before[lower] - down * before[upper]
                        flat[lower] -= moved
                        flat[upper] += moved
            in_cell, in_total, states = in_cell.copy(), in_total.copy(), training.counter.codes[member]
            for row in range(len(in_cell)):
                stays = 1 - flows[np.uint16(states[row]), 0] - flows[np.uint16(states[row]), 1]
                in_cell[row] *= stays
                in_total[row] *= 1.0 if member == family[1] else stays
        stride *= size
    return in_cell, in_total


@kernel
def multiply(odds: np.ndarray, factor: ClassFactor, twins: np.ndarray, labels: np.ndarray, divide: bool) -> None:
    """Multiply the odds [row, class] of each class against the row's own by a factor, in place; or divide them."""
    for row in range(len(odds)):
        cell, own, twin = factor.cells[row], factor.left_out[row], twins[row]
        for label in range(odds.shape[1]):
            odds[row, label] *= own / factor.cpt[cell, label] if divide else factor.cpt[cell, label] / own
        if twin != row:
            change = factor.left_out[twin] / factor.cpt[cell, labels[twin]]
            odds[row, labels[twin]] *= 1 / change if divide else change


@kernel
def log_loss(
    odds: np.ndarray, factor: ClassFactor, twins: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> float:
    """The mean of -ln P(a row's class | its features), were the odds multiplied by this factor."""
    loss, cases, product = 0.0, 0.0, 1.0
    for row in range(len(odds)):
        against, cell, twin, weight = 0.0, factor.cells[row], twins[row], weights[row]
        for label in range(odds.shape[1]):
            against += odds[row, label] * factor.cpt[cell, label]
        if twin != row:
            against += odds[row, labels[twin]] * (factor.left_out[twin] - factor.cpt[cell, labels[twin]])
        product *= 1 + min(against / factor.left_out[row], 1e100)
        cases += weight
        # A run of rows of one weight shares a logarithm, which costs more than all the rest.
        if product > 1e200 or row + 1 == len(odds) or weights[np.uint64(row + 1)] != weight:
            loss, product = loss + weight * math.log(product), 1.0
    return loss / cases


@kernel
def losses_with_each(
    training: Training, odds: np.ndarray, families: np.ndarray, prior: ClassFactor, strength: float
) -> np.ndarray:
    """The loss with the factor of each of the families, which are the prior's with one more parent."""
    losses, counter = np.empty(len(families)), training.counter
    for k in range(len(families)):
        factor = child_factor(training, families[k], prior, strength)
        losses[k] = log_loss(odds, factor, training.twins, counter.codes[-1], counter.weights)
    return losses


@kernel
def exchange(log_odds: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
    """Take one term off the sums [class, row] and add another, in place."""
    for label in range(len(log_odds)):
        for row in range(log_odds.shape[1]):
            log_odds[label, row] += np.float64(new[label, row]) - old[label, row]
