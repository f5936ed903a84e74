"""The scores. Each is a sum over families, and each family's is a difference of two terms, less two prices:

    score(child | parents) = term(parents and child) − term(parents) − price · parameters − price · edges

A set's term sums, over the counts n in its contingency table, n ln n for the log-likelihood of "bic", "aic" and "auto",
and ln Γ(n + α) − ln Γ(α) for the Dirichlet scores "k2" and "bdeu". So families that are made of the same variables
share their terms, and the terms are cached.

Every summand is rounded to one grid, on which sums are exact. A term is then the same number whichever thread counted
it, in whichever order, and equivalent networks tie to the last bit.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bnlab.compiling import kernel, subkernel
from bnlab.data.cases import WEIGHT, Cases
from bnlab.data.counting import Counter, count_cells, count_with_each, grid_offset, make_counter, on_grid
from bnlab.data.variable import MISSING, Variable
from bnlab.errors import MAX_CELLS, InputError, check_choice, check_number
from bnlab.structure.cache import make_cache, random_keys, recall, remember
from bnlab.structure.dags import joined

SCORES = ("auto", "bic", "aic", "k2", "bdeu")
FAMILY_CELLS = 10_000  # no search tries a family with more cells than this, or than twice the cases if that is more
MIXER = 0x2545F4914F6CDD1D  # an odd number whose multiples look like random keys
BATCH_CELLS = 2**15  # tables are counted together until they hold so many cells
KNOWN_FAMILIES = 100_000  # that a scorer keeps for plain Python: about 40 MB


class ScoreArrays(NamedTuple):
    """All that the kernels need to score a family."""

    counter: Counter
    keys: np.ndarray
    cache: np.ndarray
    parameter_price: float
    edge_price: float
    bonus: np.ndarray  # [child]: a constant in the score of its family
    was_set: np.ndarray  # [child]: the counter's variable that marks the cases in which it was set, or -1
    pseudocount: int  # α of "k2"
    ess: float  # α of "bdeu", summed over a table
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

    def __init__(self, *arrays: object, **named: object) -> None:
        self._known: dict[tuple[int, frozenset[int]], float] = {}

    @property
    def sizes(self) -> np.ndarray:
        """Each variable's number of states."""
        return self.counter.sizes[:-1]

    def family(self, child: int, parents: Iterable[int]) -> float:
        """The score of the child with these parents. A GA asks for the same families again and again."""
        key = child, frozenset(parents)
        score = self._known.get(key)
        if score is None:
            if len(self._known) >= KNOWN_FAMILIES:
                self._known.clear()
            score = self._known[key] = family_score(self, int(child), np.fromiter(key[1], np.int64))
        return score

    def with_each(
        self, child: int, parents: Iterable[int], extras: Iterable[int], floor: float = -np.inf
    ) -> np.ndarray:
        """The family's score with each extra parent in turn.

        It is −inf where the CPT would have over `max_cells` cells, and may be so where it cannot reach the floor.
        """
        parents, extras = np.fromiter(parents, np.int64), np.fromiter(extras, np.int64)
        return scores_with_each(self, int(child), parents, extras, float(floor))


def check_score(score: str, ess: float) -> None:
    check_choice("score", score, SCORES)
    check_number("ess", ess, 1e-9, 1e9)


def prices(score: str, n_cases: float, n_variables: int) -> tuple[float, float]:
    """What a score charges for each parameter, and for each edge.

    BIC charges nothing for the choice among many edges, so a strong search finds edges in noise; and it charges so much
    for a parameter that it misses real edges between variables of many states. "auto" gives each of the p² possible
    edges the prior odds 1 / p², and charges about as AIC does. On large tables that price rises as BIC's does.

    >>> [round(price, 1) for price in (*prices("bic", 1000, 20), *prices("auto", 1000, 20))]
    [3.5, 0.0, 0.9, 6.0]
    """
    bic = math.log(max(n_cases, 1)) / 2
    if score == "auto":
        return max(0.9, bic - 3.5), 2 * math.log(n_variables)
    return {"bic": bic, "aic": 1.0}.get(score, 0.0), 0.0


def make_scorer(cases: Cases, score: str = "bic", ess: float = 1.0, entries: float | None = None) -> Scorer:
    """All that the kernels need to score families on complete cases, with an empty cache for so many entries."""
    check_score(score, ess)
    n, total = len(cases.variables), float(cases.weights.sum())
    if not 1 - 1e-9 <= total <= 1e15:
        raise InputError(f"Column {WEIGHT!r} sums to {total:.3g}. Weights count cases: scale them to a mean of 1.")
    bound = 2 * (total + ess) * (math.log(total + ess + 1) + np.log(cases.sizes).sum() + 1)
    marked, was_set = _with_intervention_marks(cases)
    parameter_price, edge_price = prices(score, total, n)
    return Scorer(
        counter=make_counter(marked),
        keys=random_keys(len(marked.variables)),
        cache=make_cache(64 * n * n if entries is None else entries),
        parameter_price=on_grid(parameter_price, bound),
        edge_price=on_grid(edge_price, bound),
        bonus=np.zeros(n),
        was_set=was_set,
        pseudocount=int(score == "k2"),
        ess=float(ess) if score == "bdeu" else 0.0,
        max_cells=int(min(max(FAMILY_CELLS, 2 * total), MAX_CELLS)),
        grid=grid_offset(bound),
    )


def on_scorers_grid(scorer: Scorer, score: float) -> float:
    """A score from elsewhere, rounded so that it adds to the scorer's exactly."""
    return float(score + scorer.grid - scorer.grid)


def _with_intervention_marks(cases: Cases) -> tuple[Cases, np.ndarray]:
    """The cases with one more variable for each that is ever set: 1 where it was set. And the positions of those."""
    was_set = np.full(len(cases.variables), -1)
    if cases.interventions is None:
        return cases, was_set
    targets = np.unique(cases.interventions[cases.interventions != MISSING])
    was_set[targets] = len(cases.variables) + np.arange(len(targets))
    marks = tuple(Variable(("was set", target), (False, True)) for target in targets)
    codes = np.vstack((cases.codes, cases.interventions == targets[:, None]), dtype=np.int16)
    return Cases(cases.variables + marks, codes, cases.weights), was_set


@kernel
def family_score(scorer: ScoreArrays, child: int, parents: np.ndarray) -> float:
    """The score of one family. A GA asks for the same ones again and again, so they are cached too."""
    key = scorer.keys[child] * MIXER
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
    """The family's score with each extra parent in turn.

    It is −inf, and never counted, where the CPT would be too large or the prices alone sink it below the floor.
    """
    sizes = scorer.counter.sizes
    states, configurations = sizes[child], count_cells(sizes, parents)
    scores = np.empty(len(extras), np.float64)
    for k, extra in enumerate(extras):
        rows = configurations * sizes[extra]
        n_edges = len(parents) + (extra < len(sizes) - 1)  # the last variable stands for no extra parent
        scores[k] = scorer.bonus[child] - scorer.parameter_price * rows * (states - 1) - scorer.edge_price * n_edges
        if scores[k] < floor or (sizes[extra] > 1 and rows * states > scorer.max_cells):
            scores[k] = -np.inf
    _add_terms(scorer, joined(parents, child), extras, scorer.was_set[child], scorer.pseudocount, 1.0, scores)
    _add_terms(scorer, parents, extras, scorer.was_set[child], scorer.pseudocount * states, -1.0, scores)
    return scores


@subkernel
def _add_terms(
    scorer: ScoreArrays,
    base: np.ndarray,
    extras: np.ndarray,
    mark: int,
    pseudocount: int,
    sign: float,
    scores: np.ndarray,
) -> None:
    """Add to each finite score the term of the base with that extra variable: from the cache, else by counting.

    With a mark of interventions as the base's last variable, the first half of the cells holds the cases that count.
    """
    sizes, keys, cache = scorer.counter.sizes, scorer.keys, scorer.cache
    cells, key = count_cells(sizes, base), (pseudocount + 1) * MIXER
    if mark >= 0:
        base = joined(base, mark)
    for variable in base:
        key ^= keys[variable]
    batch, places = np.empty(len(extras), np.int64), np.empty(len(extras), np.int64)
    n_batch = batch_cells = 0
    for k, extra in enumerate(extras):
        if scores[k] > -np.inf:
            term = recall(cache, key ^ keys[extra])
            if math.isnan(term):
                batch[n_batch], places[n_batch] = extra, k
                n_batch += 1
                batch_cells += cells * sizes[extra]
            else:
                scores[k] += sign * term
        if n_batch and (batch_cells > BATCH_CELLS or k == len(extras) - 1):
            counts, top = count_with_each(scorer.counter, base, batch[:n_batch]), 0
            for b in range(n_batch):
                states = sizes[batch[b]]
                term = _term(
                    counts[top : top + states], cells, pseudocount + scorer.ess / (cells * states), scorer.grid
                )
                remember(cache, key ^ keys[batch[b]], term)
                scores[places[b]] += sign * term
                top += states
            n_batch = batch_cells = 0


@subkernel
def _term(counts: np.ndarray, cells: int, alpha: float, grid: float) -> float:
    total, empty = 0.0, math.lgamma(alpha) if alpha else 0.0
    for state in range(counts.shape[0]):
        for cell in range(cells):
            n = counts[state, cell]
            if n:
                total += (math.lgamma(n + alpha) - empty if alpha else n * math.log(n)) + grid - grid
    return total
