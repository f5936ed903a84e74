"""Structural EM (Friedman 1998): the table that the searches score when values are missing.

Each incomplete row is replaced by several completed copies that share its weight. Then, in turns, a network is learned
from the completed table (M), and the missing values are drawn again from that network, given the rest of their row (E).
"""

import math

import numpy as np
from numpy.random import Generator

from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING
from bnlab.evolution.parallel import limits, out_of_time
from bnlab.evolution.search import Search
from bnlab.inference.engine import distinct_cases
from bnlab.progress import Bar
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.learners.learner import Task
from bnlab.structure.learners.memetic import MemeticGA
from bnlab.structure.scores import make_scorer

COPIES = 30_000  # of all the incomplete rows together, unless there are more such rows
GIBBS_BATCH = 2**18  # missing values × states that are weighed at a time
ROUNDS = 8  # the network has settled by then
GIBBS_SWEEPS = 3  # of Gibbs sampling in a round


def completed(cases: Cases, n_jobs: int = -1, progress: bool = False) -> Cases:
    """The cases with no missing values. They depend on the table alone, so all methods and seeds compare."""
    if not cases.has_missing:
        return cases
    rng = np.random.default_rng(0)
    table = _with_copies(cases)
    unknown = [np.flatnonzero(codes == MISSING) for codes in table.codes]
    _draw_from_margins(table, unknown, rng)
    with limits(larger_job=True), Bar("Filling in missing values, round", ROUNDS, progress) as bar:
        for done in range(ROUNDS):
            if out_of_time():
                break
            problem = MemeticGA(Task(make_scorer(table, "auto"), Constraints.of(table)))
            search = Search(problem, population=2, offspring=2, n_jobs=n_jobs, progress=False)
            parents = parents_in(len(unknown), search.step().generations[-1].solution)
            for _ in range(GIBBS_SWEEPS):
                if not out_of_time():
                    _draw_from_blankets(table, unknown, parents, rng)
            bar.show(done + 1)
    return table


def _with_copies(cases: Cases) -> Cases:
    """The complete rows, then copies of the others. Those are merged and sorted first, so their order is no matter."""
    is_whole = (cases.codes != MISSING).all(axis=0)
    is_partial = ~is_whole & (cases.weights > 0)
    marked = cases.codes if cases.interventions is None else np.vstack((cases.codes, cases.interventions))
    _, positions = distinct_cases(marked[:, is_partial])
    rows = np.flatnonzero(is_partial)[np.unique(positions, return_index=True)[1]]
    weights = np.bincount(positions, cases.weights[is_partial])
    # As in multiple imputation, about one copy for each per cent that is missing. A power of 2 keeps the weights exact.
    percent = 100 * max(cases.weights[codes == MISSING].sum() for codes in cases.codes) / cases.weights.sum()
    affordable = max(COPIES, len(weights)) / (weights.sum() or 1)
    rate = 2.0 ** math.floor(math.log2(min(max(percent, 1), affordable)))
    copies = np.ceil(weights * rate).astype(int)
    all_weights = np.concatenate((cases.weights[is_whole], np.repeat(weights / copies, copies)))
    return cases.take(np.concatenate((np.flatnonzero(is_whole), np.repeat(rows, copies))), all_weights)


def _draw_from_margins(table: Cases, unknown: list[np.ndarray], rng: Generator) -> None:
    for codes, size, rows in zip(table.codes, table.sizes, unknown, strict=True):
        counts = np.bincount(codes + 1, table.weights, size + 1)[1:] + 1e-9
        codes[rows] = rng.choice(size, len(rows), p=counts / counts.sum())


def _draw_from_blankets(table: Cases, unknown: list[np.ndarray], parents: list[list[int]], rng: Generator) -> None:
    """A sweep of Gibbs sampling: draw each missing value from the product of the CPTs that its variable is in."""
    codes, sizes = table.codes, table.sizes
    factors: list[list[tuple[np.ndarray, np.ndarray, int]]] = [[] for _ in unknown]
    for child, own in enumerate(parents):
        family = [*own, child]
        if any(len(unknown[member]) for member in family):
            counts, cells = table.count(family, table.observed(child)), table.cells(family)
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
