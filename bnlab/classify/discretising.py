"""Supervised discretisation: cut points by Fayyad and Irani's rule of minimum description length (MDL)."""

import math

import numpy as np

from bnlab.compiling import kernel
from bnlab.data.intervals import quantile_cut_points, short_cut

MAX_INTERVALS = 12  # by MDL, and again by quantiles. More would leave few cases in the cells of a CPT with parents.


def supervised_cut_points(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, fine: bool = False, price: float = 0.0
) -> list[float]:
    """The rising cut points that tell more about the class than it costs to describe them. There may be none.

    With `fine`, a wide interval of mixed classes is cut further at quantiles, since the number may matter together with
    others. That makes about 6 intervals for 100 cases, and 12 from 400 on. `price` is what each cut costs beyond the
    rule's own cost, in nats.

    >>> supervised_cut_points(np.arange(90.0), np.repeat([0, 1, 0], 30), np.ones(90))
    [29.0, 59.0]
    """
    known = np.flatnonzero(~np.isnan(values))
    order = known[np.argsort(values[known])]
    values = values[order]
    labels = labels[order].astype(np.int16)
    weights = weights[order]
    n_cases = weights.sum()
    cuts: list[float] = []
    spans = [slice(0, len(values))] if len(values) else []
    for span in spans:  # the list grows as they are split, so the widest come first
        has_room = len(spans) < 2 * MAX_INTERVALS - 1
        below = _best_cut(values[span], labels[span], weights[span], price) if has_room else 0
        if below:
            cut = span.start + below
            cuts.append(short_cut(float(values[cut - 1]), float(values[cut])))
            spans += [slice(span.start, cut), slice(cut, span.stop)]
        elif fine and np.ptp(labels[span]):
            parts = round(min(math.sqrt(n_cases / 3), MAX_INTERVALS) * weights[span].sum() / n_cases)
            if parts > 1:
                cuts += quantile_cut_points(values[span], weights[span], parts)
    return sorted(cuts)


@kernel
def _best_cut(values: np.ndarray, labels: np.ndarray, weights: np.ndarray, price: float) -> int:
    """How many of the sorted values lie below the cut that leaves the least entropy; 0 if it does not pay."""
    n_rows = len(values)
    entropy = np.zeros((2, n_rows))  # cases times entropy: of the rows up to each one, and of those from it on
    present = np.zeros((2, n_rows))  # how many classes they hold
    n_classes = 0
    total = 0.0
    for label in labels:
        n_classes = max(n_classes, label + 1)
    for side in range(2):
        counts = np.zeros(n_classes)
        terms: np.ndarray = np.zeros(n_classes)  # n ln n, of each count
        total = sum_of_terms = seen = 0.0
        for step in range(n_rows):
            row = n_rows - 1 - step if side else step
            label = labels[row]
            if counts[label] == 0:
                seen += 1
            counts[label] += weights[row]
            total += weights[row]
            sum_of_terms -= terms[label]
            terms[label] = counts[label] * math.log(counts[label])
            sum_of_terms += terms[label]
            entropy[side, row] = total * math.log(total) - sum_of_terms
            present[side, row] = seen
    best = 0
    least = entropy[1, 0]
    places = 0
    for row in range(1, n_rows):
        if values[row - 1] < values[row]:
            places += 1
            if entropy[0, row - 1] + entropy[1, row] < least - 1e-9:
                best = row
                least = entropy[0, row - 1] + entropy[1, row]
    if best == 0:
        return 0
    below = 0.0
    for row in range(best):
        below += weights[row]
    classes = present[1, 0]
    saved = classes * entropy[1, 0] / total - present[0, best - 1] * entropy[0, best - 1] / below
    saved -= present[1, best] * entropy[1, best] / (total - below)
    cost = math.log(places) + classes * math.log(3) + math.log(1 - 2 / 3.0**classes) - saved
    return best if entropy[1, 0] - least > cost + price else 0
