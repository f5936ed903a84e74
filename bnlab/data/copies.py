"""Rows that were copied, by a join or by pasting a table twice, and so are no further cases.

Two people often agree in a few categories or scales, but hardly ever in several finely measured numbers. So only those
numbers can show a copy, and a table without them is never thinned.
"""

import numpy as np
import pandas as pd

from bnlab.data.columns import spread_sample

FINE_VALUES = 20  # a finely measured number has at least so many
MAX_NUMBERS = 8  # more are not needed to tell rows apart
ROOM = 20  # combinations that the numbers could take, for each row. Then few rows are alike by chance.


def copied_rows(columns: list[pd.Series], weights: np.ndarray) -> np.ndarray:
    """Whether each row repeats an earlier one, in a table where most distinct rows are repeated beyond chance."""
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
    is_copy, repeats = rows.duplicated().to_numpy(), rows.value_counts()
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
        before = np.column_stack((np.ones(len(column)), ranks[:, :position]))
        residuals = column - before @ np.linalg.lstsq(before, column)[0]
        shares = np.unique(column, return_counts=True)[1] / len(column)
        combinations *= max(residuals.std() / column.std() / (shares @ shares), 1)
    return combinations
