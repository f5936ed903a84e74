"""What bnlab makes of a table, before any learning."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from bnlab.data.cases import FOLLOW_UP, WEIGHT, Bins, read_cases, read_columns, read_weights
from bnlab.data.columns import LeftOut
from bnlab.data.variable import plain
from bnlab.errors import recording
from bnlab.regression.stepwise import can_regress
from bnlab.structure.constraints import Constraints
from bnlab.structure.outcome import choose_family


def describe(
    table: pd.DataFrame, bins: Bins = None, *, missing: str = "unknown", outcome: Hashable = None
) -> pd.DataFrame:
    """Show how each column of a table will be read.

    Parameters
    ----------
    table : DataFrame
        A column for each variable.
    bins, missing : optional
        As in `learn`.
    outcome : column name, optional
        Show the cut points that `learn` chooses for this outcome, where `bins` gives none.

    Returns
    -------
    DataFrame
        A row for each column: `read_as`, its `states` with their counts of cases, and its missing values as `gaps`.

    Examples
    --------
    >>> describe(pd.DataFrame({"age": [5, 30, 41, None], "sex": ["f", "m", "f", "f"]}), bins={"age": [14]})
              read_as                   states  gaps
    column
    age     intervals  {'<= 14': 1, '> 14': 2}     1
    sex        states         {'f': 3, 'm': 1}     0
    """
    if outcome is not None:
        with recording():  # a column that is left out is shown below, and needs no warning
            cases = read_cases(table, bins, missing)
        if can_regress(cases, position := cases.index(outcome)):
            cases, _ = choose_family(table, cases, position, Constraints.of(cases, outcome=outcome), bins, missing)
            bins = {variable.name: variable.cut_points for variable in cases.variables if variable.cut_points}
    weights = read_weights(table)
    rows: dict[object, tuple[str, dict[object, float], float]] = {WEIGHT: ("weights", {}, 0)}
    rows |= dict.fromkeys(FOLLOW_UP, ("follow-up", {}, 0))
    for name, column in read_columns(table, weights, bins, missing):
        if isinstance(column, LeftOut):
            rows[name] = (f"left out: {column.reason}", {}, plain(weights[table[name].isna()].sum()))
        else:
            variable, codes = column
            gaps, *counts = map(plain, np.bincount(codes + 1, weights, len(variable.states) + 1).round(6))
            states = dict(zip(variable.states, counts, strict=True))
            rows[name] = ("intervals" if variable.cut_points else "states", states, gaps)
    index = table.columns.to_flat_index().rename("column")
    return pd.DataFrame([rows[name] for name in index], index, ["read_as", "states", "gaps"])
