"""How alike the rows of a table are: whether they are copies, and how much the cases of one group have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.columns import Column, spread_sample
from bnlab.data.variable import MISSING

FINE_VALUES = 20  # a finely measured number has at least so many
MAX_NUMBERS = 8  # more are not needed to tell rows apart
ROOM = 20  # combinations that the numbers could take, for each row. Then few rows are alike by chance.
MAX_INDICATORS = 8  # the commonest states of a variable stand for all


def copied_rows(columns: list[pd.Series], weights: np.ndarray) -> np.ndarray:
    """Whether each row repeats an earlier one, in a table where most distinct rows are repeated beyond chance.

    Two people often agree in a few categories or scales, but hardly ever in several finely measured numbers. So only
    those can show a copy, and a table without them is never thinned.
    """
    no_copies = np.zeros(len(weights), bool)
    numbers = [
        cells for cells in columns if cells.dtype.kind in "iuf" and spread_sample(cells).nunique() >= FINE_VALUES
    ]
    numbers = numbers[:MAX_NUMBERS]
    if len(numbers) < 2:
        return no_copies
    by_numbers = _row_hashes(numbers)
    n_distinct = len(pd.unique(by_numbers))
    if 3 * n_distinct > 2 * len(weights):  # too few rows are repeated
        return no_copies
    rows = pd.Series(_row_hashes([*columns, pd.Series(weights)]))
    is_copy = rows.duplicated().to_numpy()
    repeats = rows.value_counts()
    # Numbers that describe a place or a dose are shared by many people, who then differ in their other columns.
    tell_rows_apart = n_distinct >= 0.9 * len(repeats)
    if (repeats > 1).mean() > 0.5 and tell_rows_apart:
        values = np.column_stack([cells.to_numpy(float, na_value=np.nan)[~is_copy] for cells in numbers])
        if _combinations(values) >= ROOM * len(repeats):
            return is_copy
    return no_copies


def _row_hashes(columns: list[pd.Series]) -> np.ndarray:
    table = pd.DataFrame({position: cells.array for position, cells in enumerate(columns)}, copy=False)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _combinations(values: np.ndarray) -> float:
    """About how many combinations these columns could take. One that follows from the others adds none."""
    ranks = pd.DataFrame(values).rank(pct=True).fillna(0.5).to_numpy()
    combinations = 1.0
    for position, column in enumerate(ranks.T):
        if any(_describe_the_same_kinds(earlier, column) for earlier in ranks.T[:position]):
            continue
        before = np.column_stack((np.ones(len(column)), ranks[:, :position]))
        residuals = column - before @ np.linalg.lstsq(before, column)[0]
        shares = np.unique(column, return_counts=True)[1] / len(column)
        its_own = residuals.std() / (column.std() or 1)
        combinations *= max(its_own / (shares @ shares), 1)
    return combinations


def _describe_the_same_kinds(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two numbers come in a few fixed pairs, as the price and the weight of some products do."""
    n_pairs = len(np.unique(np.column_stack((first, second)), axis=0))
    n_values = min(len(np.unique(first)), len(np.unique(second)))
    return n_pairs < min(2 * n_values, len(first) / 2)


class GroupedRows(NamedTuple):
    """Rows that lie in groups, each with some weight."""

    groups: np.ndarray
    weights: np.ndarray
    case_weights: np.ndarray  # of one of the cases that the row stands for


def intraclass_correlations(rows: GroupedRows, columns: Sequence[Column]) -> np.ndarray:
    """For each variable, the correlation of two cases in one group, from 0 to 1.

    In doubt it is the larger figure. So it is taken of the states, of their order, and of what the other variables
    leave unexplained: growth from visit to visit can hide that a heavy child stays heavy.
    """
    blocks = [_centred(rows, column, _numbers_of(column)) for column in columns]
    correlations = []
    for column, block, residuals in zip(columns, blocks, _residuals(rows, blocks), strict=True):
        views = [block, residuals]
        if column.variable.ordered:
            views.append(_centred(rows, column, _indicators(column.codes)))
        known = rows._replace(weights=rows.weights * (column.codes != MISSING))
        correlations.append(max(_correlation(known, view) for view in views))
    return np.array(correlations)


def _numbers_of(column: Column) -> np.ndarray:
    """The variable as rows of numbers: its order, or else its states."""
    return column.codes[None] if column.variable.ordered else _indicators(column.codes)


def _indicators(codes: np.ndarray) -> np.ndarray:
    frequencies = np.bincount(codes + 1, minlength=2)[1:]
    return codes == np.argsort(-frequencies, kind="stable")[:MAX_INDICATORS, None]


def _centred(rows: GroupedRows, column: Column, values: np.ndarray) -> np.ndarray:
    """These numbers less their means, and 0 where the column is empty."""
    known = column.codes != MISSING
    weights = rows.weights * known
    return (values - (values @ weights)[:, None] / (weights.sum() or 1)) * known


def _residuals(rows: GroupedRows, blocks: list[np.ndarray]) -> list[np.ndarray]:
    """What is left of each block of numbers after its ridge regression, within groups, on all the others."""
    values = np.concatenate(blocks)
    totals = np.bincount(rows.groups, rows.weights)[rows.groups]
    within = values - np.array([np.bincount(rows.groups, rows.weights * own)[rows.groups] for own in values]) / totals
    n_free = len(rows.groups) - len(np.unique(rows.groups))
    ridge = 0.001 + len(values) / max(n_free, 1)  # so that many columns cannot explain noise
    covariance = (within * rows.weights) @ within.T / rows.weights.sum()
    precision = np.linalg.inv(covariance + np.diag(ridge * covariance.diagonal() + 1e-9))
    owners = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    scaled = precision @ values
    places = [np.flatnonzero(owners == position) for position in range(len(blocks))]
    return [np.linalg.solve(precision[np.ix_(own, own)], scaled[own]) for own in places]


def _correlation(rows: GroupedRows, deviations: np.ndarray) -> float:
    """Σ e_i·e_j / Σ e_i², over all pairs of two cases i and j in one group."""
    groups, weights, own = rows
    squares = (deviations**2).sum(axis=0)
    with_any = sum((np.bincount(groups, weights * values) ** 2).sum() for values in deviations)
    with_itself = (weights * own) @ squares
    if_all_alike = (weights * np.bincount(groups, weights)[groups]) @ squares
    if if_all_alike - with_itself <= 1e-9 * if_all_alike:  # no pairs, as with a value that was taken once a person
        return 0.0
    return float(np.clip((with_any - with_itself) / (if_all_alike - with_itself), 0, 1))
