"""Which of "trend" and "sparse" suits a table: the choice that the score "auto" stands for.

Measurements and rating scales follow trends. But the numbers 1, 2, 3 may as well be codes of states, whose effects
follow none, and then only counting finds the network. The two scores do not compare, not even family by family, since
the likelihood of a regression has no bound. So one network is learned quickly with each, and both are judged alike:
by how well they predict the states of their variables.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from bnlab.blas import one_blas_thread
from bnlab.data.cases import Cases
from bnlab.evolution.parallel import limits, map_in_time, out_of_time
from bnlab.regression.coding import code_classes
from bnlab.regression.logistic import INTERCEPT_PRECISION, MAX_CLASSES, MAX_COEFFICIENTS, fit_logistic
from bnlab.regression.sampling import sample_rows
from bnlab.structure.constraints import Constraints
from bnlab.structure.missing import quick_parents
from bnlab.structure.scorer import make_scorer
from bnlab.structure.trend import MAX_COVARIANCES, columns_of, has_order, moments_of, n_covariances

CHOICE_ROWS = 2_000  # a sample of so many rows shows what kind of table it is
LEAN = 0.05  # the share of its gain that "sparse" must have to spare, if every variable is a number that was cut
STRAIGHT_PRECISION = 0.5  # of the prior on a coefficient, for a column with a variance of 1
BEND_PRECISION = 4.0
CHOICE_TOLERANCE = 0.3  # nats, to which a logistic model is fitted


def trend_may_suit(cases: Cases) -> bool:
    """Whether there is a choice to make: the table has an order to use, and is not too wide."""
    return has_order(cases) and n_covariances(cases) <= MAX_COVARIANCES


@one_blas_thread()
def choose_score(cases: Cases, outcome: int | None = None, n_jobs: int = -1) -> str:
    """The score that suits complete cases. An outcome has no say, since its family is not the search's to choose."""
    sample = sample_rows(np.zeros(len(cases.weights)), cases.weights, 1, CHOICE_ROWS)
    order = cases.own_order()  # a quick search depends on the order of the columns, and the choice must not
    cases = cases.take(sample.rows, sample.weights).reordered(order)
    constraints = Constraints.of(cases)
    if outcome is not None:
        constraints.allowed[order == outcome] = constraints.allowed[:, order == outcome] = False
    with limits(larger_job=True):
        judge = _Judge(cases)
        trends = make_scorer(cases, "trend", moments=moments_of(cases, judge.columns))
        by_trends = quick_parents(trends, constraints, n_jobs)
        counts_win = judge.prefers(quick_parents(judge.counts, constraints, n_jobs), by_trends)
        if out_of_time():
            return "trend" if cases.numbers else "sparse"
    return "sparse" if counts_win else "trend"


class _Judge:
    """It gives a family its score "sparse", or the same score of a logistic model on its parents if that is higher."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.columns = columns_of(cases)
        self.counts = make_scorer(cases, "sparse")
        self.merit = cache(self._merit)

    def prefers(self, by_counts: list[list[int]], by_trends: list[list[int]]) -> bool:
        """Whether the network that counting found is the better one. Each is given as its variables' parents."""
        counts = self.counts
        gain = sum(counts.family(child, own) - counts.family(child, []) for child, own in enumerate(by_counts))
        if gain < counts.edge_price:  # counting may find so much in noise, and trends need fewer cases
            return False
        differing = [child for child, own in enumerate(by_counts) if own != by_trends[child]]

        def total(measure: Callable[[int, tuple[int, ...]], float], parents: list[list[int]]) -> float:
            return sum(map_in_time(lambda child: measure(child, tuple(parents[child])), differing))

        # Counting is judged by the very measure that it maximised, and it sees only the intervals of a number.
        lean = (counts.edge_price + LEAN * gain) * len(self.cases.numbers) / len(self.cases.variables)
        to_beat = total(self.merit, by_trends) + lean
        # On a table of codes the CPTs alone win, which spares half of the logistic models.
        return total(counts.family, by_counts) >= to_beat or total(self.merit, by_counts) >= to_beat

    def _merit(self, child: int, parents: tuple[int, ...]) -> float:
        cases = self.cases
        columns = self.columns
        counts = self.counts
        as_cpt = counts.family(child, parents)
        weights = cases.observed(child)
        n_states = cases.sizes[child]
        if not parents or n_states > MAX_CLASSES:
            return as_cpt
        classes = code_classes(cases.variables[child], cases.count([child], weights))
        is_bend = np.concatenate([np.arange(len(columns[one].values)) >= columns[one].n_straight for one in parents])
        precisions = np.append(INTERCEPT_PRECISION, np.where(is_bend, BEND_PRECISION, STRAIGHT_PRECISION))
        if classes.is_fitted(len(precisions)).sum() > MAX_COEFFICIENTS:
            return as_cpt

        has_number = any(parent in cases.numbers for parent in parents)
        configurations = np.arange(len(weights)) if has_number else cases.cells(parents)
        _, rows, numbers = np.unique(configurations, return_index=True, return_inverse=True)
        seen = np.bincount(numbers * n_states + cases.codes[child], weights, len(rows) * n_states).reshape(-1, n_states)
        design = np.vstack([np.ones(len(rows)), *(columns[parent].at(rows) for parent in parents)]).T
        model = fit_logistic(design, seen, precisions, classes=classes, tolerance=CHOICE_TOLERANCE)

        log_likelihood = np.vdot(seen, np.log(model.predict(design).clip(1e-300)))
        as_model = log_likelihood - counts.parameter_price * model.n_parameters - counts.edge_price * len(parents)
        return max(as_cpt, counts.scales[child] * as_model)
