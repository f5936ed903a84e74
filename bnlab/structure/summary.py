"""What bnlab makes of a table, before any learning."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, cases_of, read_columns
from bnlab.data.censoring import FOLLOW_UP
from bnlab.data.columns import Column, LeftOut
from bnlab.data.units import COUNT, GROUP, WEIGHT, Units, read_units
from bnlab.data.variable import plain
from bnlab.errors import check_choice, recording
from bnlab.regression.stepwise import can_regress
from bnlab.structure.constraints import Constraints
from bnlab.structure.outcome.family import outcome_family


def describe(
    table: pd.DataFrame, bins: Bins = None, *, missing: str = "unknown", outcome: Hashable = None
) -> pd.DataFrame:
    """Show how each column of a table will be read.

    Parameters
    ----------
    table : DataFrame
        A column for each variable. A `Decimal` is read as a float, a float32 by its seven digits, and a date or a
        period as the moment at which it starts, in UTC. Infinity, a list in a cell, two columns of one name and a
        variable of over 10,000 states are refused.
    bins, missing : optional
        As in `learn`.
    outcome : column name, optional
        Show the cut points that `learn` chooses for this outcome, where `bins` gives none.

    Returns
    -------
    DataFrame
        A row for each column: `read_as`, its `states` with their counts of cases, and its missing values as `gaps`.
        Its `attrs` hold ``n_cases``, the number of independent cases that the table is taken for; ``why``, in words;
        ``group``, the column that groups the rows, or None; and ``left_out``, the reason for each column that is.

    Examples
    --------
    >>> describe(pd.DataFrame({"age": [5, 30, 41, None], "sex": ["f", "m", "f", "f"]}), bins={"age": [14]})
              read_as                   states  gaps
    column
    age     intervals  {'<= 14': 1, '> 14': 2}     1
    sex        states         {'f': 3, 'm': 1}     0
    >>> describe(pd.DataFrame({"pain": [1, 2, 2, 3], "sample_weight": [0.5, 0.5, 1.5, 1.5]})).attrs["why"]
    'The table has 4 rows. Their weights are uneven, which leaves the evidence of 3 cases.'
    """
    units = read_units(table, kept=bins if isinstance(bins, Mapping) else ())
    read = dict(read_columns(table, units.weights, bins, missing, units.identifiers))
    columns = {name: column for name, column in read.items() if isinstance(column, Column)}
    if outcome is not None:
        columns = _for_outcome(table, columns, units, outcome, bins)
    left_out = {name: column.reason for name, column in read.items() if isinstance(column, LeftOut)}
    roles = _roles(table, units)
    left_out = {name: reason for name, reason in left_out.items() if name not in roles}

    rows = []
    index = table.columns.to_flat_index().rename("column")
    for name in index:
        if name in columns:
            variable, codes = columns[name]
            gaps, *counts = map(plain, np.bincount(codes + 1, units.weights, len(variable.states) + 1).round(6))
            states = dict(zip(variable.states, counts, strict=True))
            rows.append(("intervals" if variable.cut_points else "states", states, gaps))
        else:
            gaps = plain(units.weights[table[name].isna()].sum().round(6))
            rows.append((roles.get(name) or f"left out: {left_out[name]}", {}, gaps))
    summary = pd.DataFrame(rows, index, ["read_as", "states", "gaps"])
    summary.attrs = {
        "n_cases": plain(units.n_cases),
        "why": units.why,
        "group": units.group_column,
        "left_out": left_out,
    }
    return summary


def _for_outcome(
    table: pd.DataFrame, columns: dict[Hashable, Column], units: Units, outcome: Hashable, bins: Bins
) -> dict[Hashable, Column]:
    """The columns with the states that `learn` gives them for this outcome."""
    check_choice("variable", outcome, columns)
    cases = cases_of(table, list(columns.values()), units)
    if can_regress(cases, cases.index(outcome)):
        with recording():  # a summary gives no warnings: `learn` will
            cases, _ = outcome_family(cases, cases.index(outcome), Constraints.of(cases, outcome=outcome), bins)
    return {
        variable.name: Column(variable, codes) for variable, codes in zip(cases.variables, cases.codes, strict=True)
    }


def _roles(table: pd.DataFrame, units: Units) -> dict[Hashable, str]:
    """What each column is read as that says what a row stands for."""
    are_counts = COUNT not in table.columns and units.counts.max() > 1
    roles: dict[Hashable, str] = {WEIGHT: "counts" if are_counts else "weights", COUNT: "counts", GROUP: "groups"}
    if units.group_column is not None:
        roles[units.group_column] = "groups"
    return roles | dict.fromkeys(FOLLOW_UP, "follow-up")
