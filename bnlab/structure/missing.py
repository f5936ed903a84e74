"""Structural EM (Friedman 1998): the table that the searches score when values are missing.

Each incomplete row is replaced by several completed copies that share its weight. Then, in turns, a network is learned
from the completed table (M), and the missing values are drawn again from that network, given the rest of their row (E).

The network must be of the kind that the search will look for, or the filled cells would speak for edges that the table
does not. So the scores that count draw from CPTs, and "trend" draws from regressions.
"""

import math

import numpy as np
from numpy.random import Generator

from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING
from bnlab.evolution.parallel import limits, out_of_time
from bnlab.evolution.search import Search
from bnlab.progress import Bar
from bnlab.regression.sampling import distinct_rows
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.learners.learner import Task
from bnlab.structure.learners.memetic import MemeticGA
from bnlab.structure.scorer import Scorer, make_scorer
from bnlab.structure.trend import Moments, TrendColumns, columns_of, moments_of

MOST_COPIES = 30_000  # of all the incomplete rows together, unless there are more such rows
GIBBS_BATCH = 2**18  # missing values × states that are weighed at a time
ROUNDS = 8  # the network has settled by then
GIBBS_SWEEPS = 3  # of Gibbs sampling in a round
MATCHING_SWEEPS = 2  # and of matching, under "trend"
DONORS = 10  # the nearest cases, of which one lends its value

Unknown = list[np.ndarray]  # for each variable, the rows that lack it


def completed(cases: Cases, by_trend: bool = False, n_jobs: int = -1, progress: bool = False) -> Cases:
    """The cases with no missing values. They depend on the table alone, so all methods and seeds compare."""
    if not cases.has_missing:
        return cases
    rng = np.random.default_rng(0)
    order = cases.own_order()  # so that the order of the columns changes no draw
    table = _with_copies(cases.reordered(order))
    unknown = [np.flatnonzero(codes == MISSING) for codes in table.codes]
    _draw_from_margins(table, unknown, rng)
    if by_trend:
        _draw_numbers(table, unknown, rng)
    with limits(larger_job=True), Bar("Filling in missing values, round", ROUNDS, progress) as bar:
        for done in range(ROUNDS):
            if out_of_time():
                break
            take_round = _round_by_trend if by_trend else _round_by_counts
            take_round(table, unknown, rng, n_jobs)
            bar.show(done + 1)
    if not by_trend:
        _draw_numbers(table, unknown, rng)
    return table.reordered(np.argsort(order))


def quick_parents(scorer: Scorer, constraints: Constraints, n_jobs: int) -> list[list[int]]:
    """Each variable's parents in a good network, by a short run of the default search with two children."""
    search = Search(MemeticGA(Task(scorer, constraints)), population=2, offspring=2, n_jobs=n_jobs, progress=False)
    return parents_in(len(scorer.sizes), search.run(1).generations[-1].solution)


def _round_by_counts(table: Cases, unknown: Unknown, rng: Generator, n_jobs: int) -> None:
    parents = quick_parents(make_scorer(table, "sparse"), Constraints.of(table), n_jobs)
    for _ in range(GIBBS_SWEEPS):
        if not out_of_time():
            _draw_from_blankets(table, unknown, parents, rng)


def _round_by_trend(table: Cases, unknown: Unknown, rng: Generator, n_jobs: int) -> None:
    columns = columns_of(table)
    moments = moments_of(table, columns)
    parents = quick_parents(make_scorer(table, "trend", moments=moments), Constraints.of(table), n_jobs)
    blankets: list[set[int]] = [set() for _ in parents]
    for child, own in enumerate(parents):
        for member in (*own, child):
            blankets[member] |= {*own, child} - {member}
    for variable in list(range(len(parents))) * MATCHING_SWEEPS:
        rows = unknown[variable]
        if len(rows) and columns[variable].n_straight and not out_of_time():
            predictions = _predictions(columns, moments, variable, sorted(blankets[variable]))
            donors = _donors(predictions, table.weights, rows, DONORS, rng)
            for values in (table.codes[variable], columns[variable].levels, table.numbers.get(variable)):
                if values is not None:
                    values[rows] = values[donors]


def _with_copies(cases: Cases) -> Cases:
    """Each distinct row once if it is complete, and else as copies. The order of the table's rows is no matter."""
    ranks = [np.unique(values, return_inverse=True)[1] for values in cases.numbers.values()]
    marks = [] if cases.interventions is None else [cases.interventions]
    rows, weights = distinct_rows([*cases.codes, *ranks, *marks], cases.weights)
    rows = rows[weights > 0]
    weights = weights[weights > 0]
    is_whole = (cases.codes != MISSING).all(axis=0)[rows]
    partial = weights[~is_whole]
    # As in multiple imputation, about one copy for each per cent that is missing. A power of 2 keeps the weights exact.
    percent = 100 * max(cases.weights[codes == MISSING].sum() for codes in cases.codes) / cases.weights.sum()
    affordable = max(MOST_COPIES, len(partial)) / (partial.sum() or 1)
    rate = 2.0 ** math.floor(math.log2(min(max(percent, 1), affordable)))
    copies = np.where(is_whole, 1, np.ceil(weights * rate)).astype(int)
    return cases.take(np.repeat(rows, copies), np.repeat(weights / copies, copies))


def _draw_from_margins(table: Cases, unknown: Unknown, rng: Generator) -> None:
    for codes, size, rows in zip(table.codes, table.sizes, unknown, strict=True):
        counts = np.bincount(codes + 1, table.weights, size + 1)[1:] + 1e-9
        codes[rows] = rng.choice(size, len(rows), p=counts / counts.sum())


def _draw_numbers(table: Cases, unknown: Unknown, rng: Generator) -> None:
    """Give each filled interval the number of some case that was seen in it."""
    for variable, numbers in table.numbers.items():
        rows = unknown[variable]
        numbers[rows] = numbers[_donors(table.codes[variable], table.weights, rows, 0, rng)]


def _predictions(columns: list[TrendColumns], moments: Moments, variable: int, blanket: list[int]) -> np.ndarray:
    """For each row, what the variable's regression on its blanket predicts.

    A category has several columns. Of their combinations, the one is taken that is predicted best.
    """
    covariances = moments.covariances[0]
    first = moments.first
    own = first[variable] + np.arange(columns[variable].n_straight)
    given = [column for other in blanket for column in range(first[other], first[other + 1])]
    between = covariances[np.ix_(given, own)]
    coefficients = np.linalg.solve(covariances[np.ix_(given, given)], between)
    best = coefficients @ np.linalg.eigh(between.T @ coefficients).eigenvectors[:, -1]
    predictions = np.zeros(len(columns[variable].levels))
    for other in blanket:
        count = len(columns[other].values)
        predictions += (best[:count] @ columns[other].values)[columns[other].levels]
        best = best[count:]
    return predictions


def _donors(keys: np.ndarray, weights: np.ndarray, rows: np.ndarray, nearest: float, rng: Generator) -> np.ndarray:
    """For each of these rows, another that is drawn from those with the same key or with the so many nearest keys.

    With predictions as the keys, this is predictive mean matching (Little 1988). It draws only values that occur.
    """
    can_lend = weights > 0
    can_lend[rows] = False
    lenders = np.flatnonzero(can_lend)
    if not len(lenders):
        return rows
    lenders = lenders[_stable_order(keys[lenders])]
    ladder = np.append(0, weights[lenders].cumsum())
    sorted_keys = keys[lenders]
    low = (ladder[np.searchsorted(sorted_keys, keys[rows], "left")] - nearest / 2).clip(0)
    high = (ladder[np.searchsorted(sorted_keys, keys[rows], "right")] + nearest / 2).clip(max=ladder[-1])
    return lenders[np.searchsorted(ladder[1:-1], rng.uniform(low, high), "right")]


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """What a stable argsort gives, in half its time. NumPy's default sort orders ties differently on each processor.

    >>> _stable_order(np.array([0.5, 0.2, 0.5, 0.2])).tolist()
    [1, 3, 0, 2]
    """
    ranks = np.unique(keys, return_inverse=True)[1]
    return np.sort(ranks * len(keys) + np.arange(len(keys))) % len(keys)


def _draw_from_blankets(table: Cases, unknown: Unknown, parents: list[list[int]], rng: Generator) -> None:
    """A sweep of Gibbs sampling: draw each missing value from the product of the CPTs that its variable is in."""
    codes = table.codes
    sizes = table.sizes
    factors: list[list[tuple[np.ndarray, np.ndarray, int]]] = [[] for _ in unknown]
    for child, own in enumerate(parents):
        family = [*own, child]
        if any(len(unknown[member]) for member in family):
            counts = table.count(family, table.observed(child))
            cells = table.cells(family)
            smoothed = counts + 1 / counts.size
            logs = np.log(smoothed / smoothed.sum(axis=-1, keepdims=True)).ravel()
            if table.interventions is not None:  # where the child was set, its CPT says nothing
                cells[table.interventions == child] += len(logs)
                logs = np.append(logs, np.zeros(len(logs)))
            for k, member in enumerate(family):
                factors[member].append((cells, logs, int(sizes[family[k + 1 :]].prod())))
    for variable, all_rows in enumerate(unknown):
        step = GIBBS_BATCH // sizes[variable]
        for rows in (all_rows[start : start + step] for start in range(0, len(all_rows), step)):
            shifts = np.arange(sizes[variable])[:, None] - codes[variable, rows]  # [state, row]
            log_odds = sum(logs[cells[rows] + stride * shifts] for cells, logs, stride in factors[variable])
            ladder = np.exp(log_odds - np.max(log_odds, axis=0)).cumsum(axis=0)
            drawn = (ladder < rng.random(len(rows)) * ladder[-1]).sum(axis=0)
            for cells, _, stride in factors[variable]:
                cells[rows] += stride * (drawn - codes[variable, rows])
            codes[variable, rows] = drawn
