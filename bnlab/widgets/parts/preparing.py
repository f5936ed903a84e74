"""What the Data panel's fields make of a source: a table, its description, and the code for both."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

import bnlab
from bnlab.data.cases import bins_with_cuts
from bnlab.data.censoring import PATIENT
from bnlab.data.units import COUNT, GROUP, WEIGHT, read_units, with_roles
from bnlab.errors import (
    InputError,
    InputWarning,
    Message,
    check_integer,
    counted,
    listing,
    warn,
)
from bnlab.widgets.code import call
from bnlab.widgets.controls.views import network_files, table_file
from bnlab.widgets.sources import Source
from bnlab.widgets.state import PreparedTable

ROWS = 1000  # sampled from a network
ROLE_COLUMNS = {"weight": WEIGHT, "count": COUNT, "group": GROUP}
SURVIVAL = ("time", "event", "horizon")
EVENT_VALUES = ("death", "alive")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DescribedTable(PreparedTable):
    summary: pd.DataFrame  # from `describe`, by the user's own names of the columns


def prepared(source: Source, choices: dict[str, Any]) -> DescribedTable:
    """The table that the fields make of a source, and how it is read."""
    table, lines, about = _make_table(source, choices)
    reading = _reading(table, choices)
    outcome = choices.get("outcome")
    if outcome is not None and outcome not in table:
        raise InputError(f"The outcome {outcome!r} is left out, or has another role. Choose another outcome.")
    described = reading if outcome is None else reading | {"outcome": outcome}
    summary = _describe(table, reading, outcome)
    if left_out := list(summary.attrs["left_out"]):
        table = table.drop(columns=left_out)
        lines.append(call("table = table.drop", columns=left_out))
    notes: Sequence[InputWarning] = ()
    if summary.attrs["n_cases"] != len(table) or WEIGHT in table:  # or else there are none, and a reading is spared
        notes = read_units(table, kept=choices.get("cuts", ())).notes
    variables = [name for name, states in summary["states"].items() if states]
    size = f"{source.name}: {counted(len(table), 'row')} of {counted(len(variables), 'variable')}."
    own_names = {column: choices[name] for name, column in ROLE_COLUMNS.items() if name in choices}
    about.insert(0, _independent_cases(summary, len(table), own_names))
    if outcome is not None and "bins" not in reading and (summary["read_as"] == "intervals").any():
        about.append("The cut points are those that Learn's default chooses for the outcome.")

    summary = summary.rename(index=own_names)
    files = {"table.csv": table_file(lambda: table), "columns.csv": table_file(partial(_by_state, summary))}
    network = source.network
    return DescribedTable(
        value=table.copy(deep=False),
        basis=source,
        lines=lines,
        own_lines=[call("summary = bnlab.describe", "table", **described)],
        status=Message(size, *(Message(" ", sentence) for sentence in about)),
        warnings=notes,
        files=files | (network_files(network) if network else {}),
        variables=variables,
        reading=reading,
        outcome=outcome,
        truth=network if network and set(network.variables) == set(variables) else None,
        summary=summary,
    )


def _describe(table: pd.DataFrame, reading: dict[str, Any], outcome: Hashable) -> pd.DataFrame:
    """`describe`, with a word on an outcome that is no variable."""
    try:
        return bnlab.describe(table, outcome=outcome, **reading)
    except InputError:
        summary = bnlab.describe(table, **reading)
        if outcome is None or summary["states"][outcome]:
            raise
    raise InputError(f"The outcome {outcome!r} is no variable ({summary['read_as'][outcome]}). Choose another.")


def _independent_cases(summary: pd.DataFrame, n_rows: int, own_names: Mapping[str, Hashable]) -> str:
    """How many independent cases the table is taken for, and why if they are not its rows."""
    n_cases = summary.attrs["n_cases"]
    if n_cases == n_rows:
        return "Each row is taken for one independent case."
    why = Message(summary.attrs["why"]).worded(lambda column: repr(own_names.get(column.name, column.name)))
    return f"{why} So it is taken for {counted(round(n_cases), 'independent case')}."


def _make_table(source: Source, choices: dict[str, Any]) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table that the fields make of a source, the code that makes it, and sentences on what was done."""
    table = source.content
    lines = [*source.lines]
    about = []
    if isinstance(table, bnlab.Network):
        about.append(f"The rows are sampled from this network of {counted(len(table.edges), 'edge')}.")
        sampling = {"n": check_integer("rows", choices.get("rows", ROWS), 1)} | among(choices, "seed")
        table = table.sample(**sampling)
        lines.append(call("table = network.sample", **sampling))
    if kinds := dict.fromkeys(choices.get("variables", ()), "category"):
        table = table.astype(kinds)
        lines.append(call("table = table.astype", dtype=kinds))
    if roles := among(choices, *ROLE_COLUMNS):
        table = with_roles(table, **roles)
        lines.append(call("table = table.rename", columns={roles[name]: ROLE_COLUMNS[name] for name in roles}))
    if "copies" in choices and COUNT not in table:
        table = table.assign(**{COUNT: 1})
        lines.append(call("table = table.assign", **{COUNT: 1}))

    survival = among(choices, *SURVIVAL)
    needed = [survival["time"], survival["event"]] if len(survival) == len(SURVIVAL) else []
    # What is left out goes first, so that the survival model does not see it.
    unwanted = [name for name in choices.get("leave_out", ()) if name in table and name not in needed]
    if unwanted and (group := read_units(table).group_column) in unwanted:
        unwanted.remove(group)
        about.append(f"Column {group!r} is no variable, but stays to say which rows belong together.")
    if unwanted:
        table = table.drop(columns=unwanted)
        lines.append(call("table = table.drop", columns=unwanted))
    if needed:
        survival |= among(choices, *EVENT_VALUES)
        table = bnlab.survival_table(table, **survival)
        lines.append(call("table = bnlab.survival_table", "table", **survival))
        about.append(
            f"Counted as alive when last seen: {survival['event']} = {listing(table.attrs['alive']) or 'none'}."
        )
        if n_censored := len(table) - table[PATIENT].nunique():
            about.append(f"Each of the {n_censored:,} last seen alive before the horizon has two part rows.")
    elif survival:
        warn("A survival table needs all of Time, Event and Horizon.")
    return table, lines, about


def _reading(table: pd.DataFrame, choices: dict[str, Any]) -> dict[str, Any]:
    """The arguments that say how the columns are read."""
    cuts = {name: points for name, points in choices.get("cuts", {}).items() if name in table}
    for text in (point for points in cuts.values() if isinstance(points, list) for point in points):
        if isinstance(text, str) and text[:1].isdigit() and "," in text:
            raise InputError(f"The cut point {text!r} is unclear. Write decimals as 1.5, and two points as 1; 5.")
    bins = bins_with_cuts(table, choices.get("bins"), cuts)
    return ({} if bins is None else {"bins": bins}) | among(choices, "missing")


def among(choices: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: choices[name] for name in names if name in choices}


def _by_state(summary: pd.DataFrame) -> pd.DataFrame:
    """The table on show, with a row for each state."""
    rows = [
        (name, read_as, state, cases, gaps)
        for name, read_as, states, gaps in summary[["read_as", "states", "gaps"]].itertuples()
        for state, cases in states.items() or [(None, None)]
    ]
    return pd.DataFrame(rows, columns=["column", "read_as", "state", "cases", "missing"], dtype=object)
