"""The scorer: it gives any family its score of scores.py, for the searches.

Families that are made of the same variables share their terms, so these are cached.

Every summand is rounded to one grid, on which sums are exact. A term is then the same number whichever thread counted
it, in whichever order, and equivalent networks tie to the last bit.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from bnlab.compiling import inlined, kernel, subkernel
from bnlab.data.cases import Cases
from bnlab.data.counting import Counter, count_cells, count_with_each, grid_for, make_counter, on_grid
from bnlab.data.units import COUNT, WEIGHT
from bnlab.data.variable import Variable
from bnlab.errors import MAX_CELLS, Argument, InputError
from bnlab.regression.logistic import MAX_COEFFICIENTS
from bnlab.structure.cache import make_cache, random_keys, recall, remember
from bnlab.structure.dags import joined, without
from bnlab.structure.scores import ch_metric_term, check_score, log_likelihood_term, prices
from bnlab.structure.trend import Moments, counted_among, make_room, moments_of, regression_fit, set_variables

FAMILY_CELLS = 10_000  # no search tries a family with more cells than this, or than twice the cases if that is more
TREND_CELLS = 100_000  # the same under "trend", whatever the cases: seven parents of four states
SMALL_FAMILY = 128  # cells, up to which "trend" looks for an interaction: two parents, and five states each
BEND_PRICE = 2.0  # nats, for the choice between two regressions, which gives noise a second chance
TREND_COEFFICIENTS = MAX_COEFFICIENTS // 5  # the prior of a CPT has up to five coefficients for each of these
BATCH_CELLS = 2**15  # tables are counted together until they hold so many cells
KNOWN_FAMILIES = 100_000  # that a scorer keeps for plain Python: about 40 MB

# With a plain 0 or 1 as an argument, numba would compile a kernel once more for each.
FAMILY_TERM: Any = np.int64(0)
PARENTS_TERM: Any = np.int64(1)
STRAIGHT: Any = np.int64(0)


class ScoreArrays(NamedTuple):
    """All that the kernels need to score a family.

    Where rows come in groups, a family counts the share `evidence[child]` of the weights. If those scores were simply
    added, a search would gain by turning edges towards the variables with most evidence, and would add false edges to
    do so. So each is multiplied by `scales[child]`, which gives every family's likelihood the same weight in the sum,
    and leaves each variable's best parents as they were.
    """

    counter: Counter
    moments: Moments  # empty, except under "trend"
    cache: np.ndarray
    keys: np.ndarray  # [variable]: its key in a set of variables
    child_keys: np.ndarray  # [child]: its key as the child of a family
    term_keys: np.ndarray  # [child, FAMILY_TERM or PARENTS_TERM]: equal where terms can be shared
    pseudocounts: np.ndarray  # [child, likewise]: α of "k2"
    ess: float  # α of "bdeu", summed over a table
    parameter_price: float
    edge_price: float
    evidence: np.ndarray  # [child]
    scales: np.ndarray  # [child]
    bonus: np.ndarray  # [child]: a constant in the score of its family
    was_set: np.ndarray  # [child]: the counter's variable that marks the cases in which it was set, or -1
    max_cells: int
    grid: float


class Scorer(ScoreArrays):
    """The scores of families, for plain Python. Variables are known by their positions.

    >>> import pandas as pd
    >>> from bnlab.data.cases import read_cases
    >>> scorer = make_scorer(read_cases(pd.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 0, 1, 1]})), "bic")
    >>> round(scorer.family(1, []), 3), scorer.with_each(1, [], [0]).round(3).tolist()
    (-3.466, [-1.386])
    """

    @cached_property
    def _known(self) -> dict[tuple[int, frozenset[int]], float]:
        return {}

    @property
    def sizes(self) -> np.ndarray:
        """Each variable's number of states."""
        return self.counter.sizes[: len(self.bonus)]  # the counter has more: marks of interventions, and a constant

    def family(self, child: int, parents: Iterable[int]) -> float:
        """The score of the child with these parents. A GA asks for the same families again and again."""
        key = child, frozenset(parents)
        score = self._known.get(key)
        if score is None:
            if len(self._known) >= KNOWN_FAMILIES:
                self._known.clear()
            no_extra = len(self.keys) - 1
            score = self._known[key] = float(self.with_each(child, key[1], [no_extra])[0])
        return score

    def with_each(
        self, child: int, parents: Iterable[int], extras: Iterable[int], floor: float = -np.inf
    ) -> np.ndarray:
        """The family's score with each extra parent in turn.

        It is −inf where the CPT would have over `max_cells` cells, and may be so where it cannot reach the floor.
        """
        parents = np.fromiter(parents, np.int64)
        extras = np.fromiter(extras, np.int64)
        return scores_with_each(self, int(child), parents, extras, float(floor))


def make_scorer(
    cases: Cases, score: str = "bic", ess: float = 1.0, entries: float | None = None, moments: Moments | None = None
) -> Scorer:
    """The scorer of complete cases, with an empty cache for so many entries. "trend" may be given its moments.

    The choice that "auto" stands for is made before this (choice.py). Where none was made, it means "sparse".
    """
    check_score(score, ess)
    n = len(cases.variables)
    total = float(cases.weights.sum())
    if total < 1 - 1e-9:
        raise InputError(
            f"The table's counts sum to {total:.3g}, which is less than one case. If they are shares, give them as ",
            Argument(WEIGHT),
            f" and not as {COUNT!r}.",
        )
    counted, was_set = _with_intervention_marks(cases)
    largest_sum = 2 * (total + ess) * (math.log(total + ess + 1) + np.log(cases.sizes).sum() + 1)
    if score == "trend":
        moments = moments_of(cases) if moments is None else moments
        max_cells = TREND_CELLS
        largest_sum += 10 * total * moments.widths.sum()  # the ridge bounds the likelihood of a column
    else:
        moments = Moments.empty()
        max_cells = int(min(max(FAMILY_CELLS, 2 * total), MAX_CELLS))
    grid = grid_for(largest_sum)
    parameter_price, edge_price = prices(score, cases.n_cases, n)
    pseudocounts = np.column_stack((np.ones(n), cases.sizes)) if score == "k2" else np.zeros((n, 2))
    evidence_in_terms = cases.evidence if score in ("k2", "bdeu") else np.ones(n)
    return Scorer(
        counter=make_counter(counted),
        moments=moments,
        cache=make_cache(64 * n * n if entries is None else entries),
        keys=np.append(random_keys(len(counted.variables), 0), 0),  # the constant variable changes no set
        child_keys=random_keys(n, 1),
        term_keys=_term_keys(pseudocounts, evidence_in_terms),
        pseudocounts=pseudocounts,
        ess=float(ess) if score == "bdeu" else 0.0,
        parameter_price=on_grid(parameter_price, grid),
        edge_price=on_grid(edge_price, grid),
        evidence=cases.evidence,
        scales=cases.evidence.min() / cases.evidence,
        bonus=np.zeros(n),
        was_set=was_set,
        max_cells=max_cells,
        grid=grid,
    )


def _term_keys(pseudocounts: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """A key for each way to sum a table. Two families share a term only if they have the same α and evidence."""
    ways = np.column_stack((pseudocounts.ravel(), np.repeat(evidence, 2)))
    distinct, numbers = np.unique(ways, axis=0, return_inverse=True)
    return random_keys(len(distinct), 2)[numbers].reshape(pseudocounts.shape)


def _with_intervention_marks(cases: Cases) -> tuple[Cases, np.ndarray]:
    """The cases with one more variable for each that is ever set: 1 where it was set. And the positions of those."""
    was_set = np.full(len(cases.variables), -1)
    targets = set_variables(cases)
    if not targets:
        return cases, was_set
    was_set[targets] = len(cases.variables) + np.arange(len(targets))
    marks = tuple(Variable(("was set", target), (False, True)) for target in targets)
    codes = np.vstack([cases.codes, *(cases.interventions == target for target in targets)], dtype=np.int16)
    return Cases(cases.variables + marks, codes, cases.weights), was_set


@inlined
def family_score(scorer: ScoreArrays, child: int, parents: np.ndarray) -> float:
    """The score of one family, for other kernels. They ask for the same ones again and again, so these are cached."""
    key = scorer.child_keys[child]
    for parent in parents:
        key ^= scorer.keys[parent]
    score = recall(scorer.cache, key)
    if math.isnan(score):
        nothing = np.empty(1, np.int64)
        nothing[0] = len(scorer.keys) - 1
        score = scores_with_each(scorer, child, parents, nothing, -np.inf)[0]
        remember(scorer.cache, key, score)
    return score


@kernel
def scores_with_each(
    scorer: ScoreArrays, child: int, parents: np.ndarray, extras: np.ndarray, floor: float
) -> np.ndarray:
    """The family's score with each extra parent in turn. The counter's last variable stands for no extra parent.

    It is −inf, and never counted, where the CPT would be too large or the prices alone sink it below the floor.
    """
    sizes = scorer.counter.sizes
    cells = count_cells(sizes, parents) * sizes[child]
    scores = np.empty(len(extras), np.float64)
    for k, extra in enumerate(extras):
        n_edges = len(parents) + (extra < len(sizes) - 1)
        is_too_large = sizes[extra] > 1 and cells * sizes[extra] > scorer.max_cells
        scores[k] = -np.inf if is_too_large else -scorer.edge_price * n_edges
    if len(scorer.moments.totals):
        _add_trends(scorer, child, parents, extras, scores)
    else:
        _add_counts(scorer, child, parents, extras, scores, floor)
    for k in range(len(scores)):
        scores[k] = on_grid(scorer.scales[child] * scores[k], scorer.grid) + scorer.bonus[child]
    return scores


@subkernel
def _add_counts(
    scorer: ScoreArrays, child: int, parents: np.ndarray, extras: np.ndarray, scores: np.ndarray, floor: float
) -> None:
    """Add to each score the fit of the family's CPT, less the price of its parameters."""
    sizes = scorer.counter.sizes
    cells = count_cells(sizes, parents) * sizes[child]
    for k, extra in enumerate(extras):
        scores[k] -= scorer.parameter_price * _n_parameters(cells * sizes[extra], sizes[child])
        if scorer.scales[child] * scores[k] + scorer.bonus[child] < floor:  # a fit can only sink it more
            scores[k] = -np.inf
    _add_terms(scorer, child, joined(parents, child), extras, scores, FAMILY_TERM)
    _add_terms(scorer, child, parents, extras, scores, PARENTS_TERM)


@register_jitable
def _n_parameters(cells: int, states: int) -> int:
    """The free parameters of a CPT: q(r − 1), for q configurations of the parents and r states of the child."""
    return cells // states * (states - 1)


@inlined
def _add_trends(scorer: ScoreArrays, child: int, parents: np.ndarray, extras: np.ndarray, scores: np.ndarray) -> None:
    """Add to each score what "trend" gives the family.

    Categories are counted among themselves, and a regression adds what the other parents gain. But no regression sees
    an effect that another parent reverses. So a small family may take the gain of its parents' interaction instead.
    That gives noise a second chance, so it pays for one more edge.
    """
    sizes = scorer.counter.sizes
    cells = count_cells(sizes, parents) * sizes[child]
    by_interaction = np.empty(len(extras), np.float64)
    for k, extra in enumerate(extras):
        is_small = cells * sizes[extra] <= SMALL_FAMILY
        by_interaction[k] = scores[k] - scorer.edge_price if is_small else -np.inf
    _add_interactions(scorer, child, parents, extras, by_interaction)

    counted = without(counted_among(scorer.moments, child, parents), len(sizes) - 1)
    _add_counts(scorer, child, counted, counted_among(scorer.moments, child, extras), scores, -np.inf)
    _add_regressions(scorer, child, parents, extras, scores)
    for k in range(len(scores)):
        scores[k] = max(scores[k], by_interaction[k])


@inlined
def _add_interactions(
    scorer: ScoreArrays, child: int, parents: np.ndarray, extras: np.ndarray, scores: np.ndarray
) -> None:
    """Add to each score that of the family's CPT, less what each parent would gain alone.

    The gain that is left is the interaction information (McGill 1954).
    """
    nobody = parents[:0]
    with_one = np.zeros(len(parents) + 1, np.float64)  # the child's score with each parent, and at last with none
    _add_counts(scorer, child, nobody, joined(parents, len(scorer.keys) - 1), with_one, -np.inf)
    alone = with_one[-1]
    gains = 0.0
    for k in range(len(parents)):
        gains += with_one[k] - alone
    with_extra = np.empty(len(extras), np.float64)
    for k in range(len(extras)):
        with_extra[k] = 0 if scores[k] > -np.inf else -np.inf
    _add_counts(scorer, child, nobody, extras, with_extra, -np.inf)
    _add_counts(scorer, child, parents, extras, scores, -np.inf)
    for k in range(len(extras)):
        if scores[k] > -np.inf:
            scores[k] -= gains + with_extra[k] - alone


@subkernel
def _add_regressions(
    scorer: ScoreArrays, child: int, parents: np.ndarray, extras: np.ndarray, scores: np.ndarray
) -> None:
    """Add to each score what a regression on all parents gains over one on those that were counted.

    It is the better of two regressions: on the parents' straight columns, or on their bends too. The network stays
    discrete, and the prior "auto" fills a large CPT by a regression of its own. A family that is too large for that
    will have to be counted, so it pays for all the parameters of its CPT.
    """
    moments = scorer.moments
    sizes = scorer.counter.sizes
    n_cases = moments.totals[moments.subset[child]] * scorer.evidence[child]
    family = joined(parents, len(sizes) - 1)  # each extra parent in turn takes the last place
    counted = counted_among(moments, child, family)
    counted_extras = counted_among(moments, child, extras)
    room = make_room(moments, child, parents)
    for k, extra in enumerate(extras):
        if scores[k] == -np.inf:
            continue
        family[-1] = extra
        counted[-1] = counted_extras[k]
        known, n_known = regression_fit(moments, n_cases, scorer.grid, child, counted, STRAIGHT, room)
        best = -np.inf
        for bent in range(2):
            fit, n_coefficients = regression_fit(moments, n_cases, scorer.grid, child, family, bent, room)
            n_parameters = n_coefficients - n_known
            if n_coefficients > TREND_COEFFICIENTS:
                n_parameters = (count_cells(sizes, family) - count_cells(sizes, counted)) * (sizes[child] - 1)
            best = max(best, fit - known - scorer.parameter_price * n_parameters - BEND_PRICE * bent)
        scores[k] += best


@subkernel
def _add_terms(
    scorer: ScoreArrays, child: int, base: np.ndarray, extras: np.ndarray, scores: np.ndarray, side: int
) -> None:
    """Add to each finite score the term of the base with that extra variable: from the cache, else by counting.

    The side is FAMILY_TERM, or PARENTS_TERM, which is subtracted. With a mark of interventions as the base's
    last variable, the first half of the cells holds the cases that count.

    A log-likelihood shrinks in proportion to the child's evidence, so its terms are cached whole and serve any child.
    The CH metric does not, and needs the counts themselves shrunk.
    """
    sizes = scorer.counter.sizes
    keys = scorer.keys
    cache = scorer.cache
    cells = count_cells(sizes, base)
    has_prior = scorer.pseudocounts[child, side] + scorer.ess > 0
    sign = 1.0 if side == FAMILY_TERM else -1.0
    factor = sign if has_prior else sign * scorer.evidence[child]
    if scorer.was_set[child] >= 0:
        base = joined(base, scorer.was_set[child])
    key = scorer.term_keys[child, side]
    for variable in base:
        key ^= keys[variable]
    batch = np.empty(len(extras), np.int64)
    places = np.empty(len(extras), np.int64)
    n_batch = batch_cells = 0
    for k, extra in enumerate(extras):
        if scores[k] > -np.inf:
            term = recall(cache, key ^ keys[extra])
            if math.isnan(term):
                batch[n_batch] = extra
                places[n_batch] = k
                n_batch += 1
                batch_cells += cells * sizes[extra]
            else:
                scores[k] += on_grid(factor * term, scorer.grid)
        if n_batch and (batch_cells > BATCH_CELLS or k == len(extras) - 1):
            counts = count_with_each(scorer.counter, base, batch[:n_batch])
            top = 0
            if has_prior and scorer.evidence[child] != 1:
                _multiply(counts, scorer.evidence[child])
            for b in range(n_batch):
                table = counts[top : top + sizes[batch[b]], :cells]
                alpha = scorer.pseudocounts[child, side] + scorer.ess / table.size
                term = ch_metric_term(table, alpha, scorer.grid) if alpha else log_likelihood_term(table, scorer.grid)
                remember(cache, key ^ keys[batch[b]], term)
                scores[places[b]] += on_grid(factor * term, scorer.grid)
                top += len(table)
            n_batch = batch_cells = 0


@subkernel
def _multiply(counts: np.ndarray, factor: float) -> None:
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            counts[row, column] *= factor
