"""Bars with intervals: the probabilities of a variable's states, and the effect of setting a variable."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.plots.charts import Trace, bar_trace, category_axis, how_many_shown, largest_rows, text_trace, titled_axis
from bnlab.plots.figure import Figure, figure, literal, rounded
from bnlab.plots.shapes import GREY, shorten_all
from bnlab.plots.wording import Labels, check_labels

PALE_BLUE = "#a6cee9"  # so that the half of an interval that lies on its bar still shows


def probability_intervals(table: pd.DataFrame, *, level: float = 0.95, labels: Labels = None) -> Figure:
    """A bar for the probability of each state, with its interval. Of many states the likeliest are shown.

    Parameters
    ----------
    table : DataFrame
        Indexed by state, with `probability`, `low` and `high`.
    level : float, default 0.95
        The level of the intervals, for the title.
    labels : dict, optional
        The text to show in place of a variable's name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> table = pd.DataFrame({"probability": 0.3, "low": 0.2, "high": 0.5}, pd.Index(["wet"], name="road"))
    >>> probability_intervals(table).data[0].error_x.array
    (0.2,)
    """
    rows, shown = _in_order(table, table["probability"]), check_labels(labels)
    names = ", ".join(literal(shown.get(name, name)) for name in table.index.names)
    states = [", ".join(map(str, state)) if table.index.nlevels > 1 else state for state in rows.index]
    title = f"P({names}), with {100 * level:g}% intervals" + how_many_shown(rows, table)
    return _chart([_with_intervals(rows, "probability")], shorten_all(states, 36), title, ".1~%")


def effect_intervals(
    table: pd.DataFrame, cause: Hashable, baseline: Any, target: Hashable, *, level: float = 0.95, labels: Labels = None
) -> Figure:
    """Bars for how far setting each state of a cause moves a target, with their intervals.

    Parameters
    ----------
    table : DataFrame
        With `state`, `target_state`, `difference`, `low` and `high`. Of two states of the target the last is shown.
    cause, baseline
        The variable that is set, and the state that the others are compared with.
    target
        The variable whose probabilities move.
    level : float, default 0.95
        The level of the intervals, for the title.
    labels : dict, optional
        The text to show in place of a variable's name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> row = {"state": "yes", "target_state": "wet", "difference": 0.3, "low": 0.2, "high": 0.5}
    >>> effect_intervals(pd.DataFrame([row]), "rain", "no", "road").data[0].x
    (0.3,)
    """
    target_states = list(table["target_state"].unique())
    if len(target_states) == 2:  # the other is its mirror image
        table = table[table["target_state"] == target_states[1]]
    rows, shown = _in_order(table, table["difference"].abs()), check_labels(labels)
    cause, target = shorten_all([shown.get(cause, cause), shown.get(target, target)], 24)
    is_known = rows["low"].notna()
    traces = [_with_intervals(rows.where(is_known), "difference")]
    if not is_known.all():
        traces.append(text_trace("no path was found", np.flatnonzero(~is_known), "right"))
    states, outcomes = shorten_all(rows["state"], 20), shorten_all(rows["target_state"], 20)
    texts = [
        f"P({target} = {outcome}), {cause} set to {state}" for state, outcome in zip(states, outcomes, strict=True)
    ]
    title = f"change against {literal(cause)} set to {literal(baseline, 20)}, with {100 * level:g}% intervals"
    return _chart(traces, texts, title + how_many_shown(rows, table), "+.1~%")


def _in_order(table: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """The largest rows, in the order of the table."""
    return table.iloc[sorted(largest_rows(table.reset_index(drop=True), size).index)]


def _with_intervals(rows: pd.DataFrame, column: str) -> Trace:
    reach = {"array": rounded(rows["high"] - rows[column]), "arrayminus": rounded(rows[column] - rows["low"])}
    whiskers = {**reach, "symmetric": False, "color": GREY, "thickness": 2}
    return bar_trace(column, rows[column], PALE_BLUE, error_x=whiskers, hoverinfo="x", showlegend=False)


def _chart(traces: list[Trace], texts: list[str], title: str, number_format: str) -> Figure:
    return figure(
        traces,
        xaxis=titled_axis(title, tickformat=number_format, zeroline=True, zerolinecolor=GREY),
        yaxis=category_axis([literal(text, 120) for text in texts]),
        height=110 + 32 * max(len(texts), 2),
        bargap=0.3,
    )
