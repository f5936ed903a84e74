"""What bnlab makes of a table, before any learning."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, read_cases, read_columns
from bnlab.data.censoring import FOLLOW_UP
from bnlab.data.columns import LeftOut
from bnlab.data.units import COUNT, GROUP, WEIGHT, read_units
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
    units = read_units(table, kept=bins if isinstance(bins, Mapping) else ())
    weights, left_out = units.weights, {}
    are_counts = COUNT not in table.columns and units.counts.max() > 1
    roles = {WEIGHT: "counts" if are_counts else "weights", COUNT: "counts", GROUP: "groups"}
    roles |= dict.fromkeys(FOLLOW_UP, "follow-up")
    rows: dict[object, tuple[str, dict[object, float], float]] = {name: (role, {}, 0) for name, role in roles.items()}
    for name, column in read_columns(table, weights, bins, missing, units.identifiers):
        if isinstance(column, LeftOut):
            gaps = plain(weights[table[name].isna()].sum().round(6))
            if name == units.group_column:
                rows[name] = ("groups", {}, gaps)
            else:
                rows[name] = (f"left out: {column.reason}", {}, gaps)
                left_out[name] = column.reason
        else:
            variable, codes = column
            gaps, *counts = map(plain, np.bincount(codes + 1, weights, len(variable.states) + 1).round(6))
            states = dict(zip(variable.states, counts, strict=True))
            rows[name] = ("intervals" if variable.cut_points else "states", states, gaps)
    index = table.columns.to_flat_index().rename("column")
    summary = pd.DataFrame([rows[name] for name in index], index, ["read_as", "states", "gaps"])
    summary.attrs = {
        "n_cases": plain(units.n_cases),
        "why": units.why,
        "group": units.group_column,
        "left_out": left_out,
    }
    return summary
