"""Bars with intervals: the probabilities of a variable's states, its mean, and the effect of setting a variable."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.plots.chart_svg import Trace
from bnlab.plots.figure import (
    NUMBER_FORMAT,
    Figure,
    bar_trace,
    category_axis,
    figure,
    how_many_shown,
    largest_rows,
    line_trace,
    literal,
    rounded,
    text_trace,
    titled_axis,
)
from bnlab.plots.shapes import BLUE, GREY, shorten_all
from bnlab.plots.wording import Labels, check_labels, condition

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
    rows = _in_order(table, table["probability"])
    shown = check_labels(labels)
    names = ", ".join(literal(shown.get(name, name)) for name in table.index.names)
    states = [", ".join(map(str, state)) if table.index.nlevels > 1 else state for state in rows.index]
    title = f"P({names}), with {_level_text(level)} intervals" + how_many_shown(rows, table)
    return _chart([_with_intervals(rows, "probability")], shorten_all(states, 36), title, ".1~%")


def mean_interval(answer: pd.Series, variable: Hashable, *, level: float = 0.95, labels: Labels = None) -> Figure:
    """A point for the mean of a number, on a line for its interval, in the variable's own unit.

    Parameters
    ----------
    answer : Series
        With `mean`, `low` and `high`.
    variable : name
        What it is the mean of.
    level : float, default 0.95
        The level of the interval, for the title.
    labels : dict, optional
        The text to show in place of a variable's name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> mean_interval(pd.Series({"mean": 70, "low": 66, "high": 75}), "weight").data[0].error_x.array
    (5.0,)
    """
    name = literal(check_labels(labels).get(variable, variable))
    figures = answer[["mean", "low", "high"]].infer_objects()
    mean, low, high = figures
    if figures.dtype.kind in "Mm":  # dates and durations are placed by their distance in days from the mean
        places = rounded((figures - mean) / pd.Timedelta(days=1))
        texts = [str(time.date() if figures.dtype.kind == "M" else time.round("s")) for time in figures]
        ticks = {"tickvals": places, "ticktext": texts}
        figures = pd.Series(places, figures.index)
        mean, low, high = figures
    else:
        ticks = {"tickformat": NUMBER_FORMAT}
    whiskers = _whiskers(figures.to_frame().T, "mean")
    point = line_trace("mean", [mean], [0], BLUE, error_x=whiskers, hoverinfo="x", showlegend=False)
    room = (high - low) / 2 or abs(mean) / 10 or 1  # a mean has no natural zero, so the axis keeps near it
    title = f"the mean of {name}, with its {_level_text(level)} interval"
    axis = titled_axis(title, range=rounded([low - room, high + room]), **ticks)
    return figure([point], xaxis=axis, yaxis=category_axis([name]), height=150)


def effect_intervals(
    table: pd.DataFrame, cause: Hashable, baseline: Any, target: Hashable, *, level: float = 0.95, labels: Labels = None
) -> Figure:
    """Bars for how far setting each state of a cause moves a target, with their intervals.

    Parameters
    ----------
    table : DataFrame
        With `state`, `target_state`, `difference`, `low` and `high`. Of two states of the target the last is shown.
        Without `target_state`, the differences are those of the target's mean, in its own unit.
    cause, baseline
        The variable that is set, and the state that the others are compared with.
    target
        The variable whose probabilities move, or whose mean does.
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
    is_mean = "target_state" not in table
    target_states = [] if is_mean else list(table["target_state"].unique())
    if len(target_states) == 2:  # the other is its mirror image
        table = table[table["target_state"] == target_states[1]]
    rows = _in_order(table, table["difference"].abs())
    shown = check_labels(labels)
    cause, target = shorten_all([shown.get(cause, cause), shown.get(target, target)], 24)
    is_known = rows["low"].notna()
    traces = [_with_intervals(rows.where(is_known), "difference")]
    if not is_known.all():
        traces.append(text_trace("no path was found", np.flatnonzero(~is_known), "right"))
    if is_mean:
        moved = [f"mean of {target}"] * len(rows)
    else:
        moved = [f"P({condition(target, state)})" for state in shorten_all(rows["target_state"], 20)]
    texts = [
        f"{what}, {cause} set to {state}" for what, state in zip(moved, shorten_all(rows["state"], 20), strict=True)
    ]
    title = f"change against {literal(cause)} set to {literal(baseline, 20)}, with {_level_text(level)} intervals"
    return _chart(traces, texts, title + how_many_shown(rows, table), f"+{NUMBER_FORMAT}" if is_mean else "+.1~%")


def _in_order(table: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """The largest rows, in the order of the table."""
    return table.iloc[sorted(largest_rows(table.reset_index(drop=True), size).index)]


def _level_text(level: float) -> str:
    return f"{100 * level:.3g}%"


def _whiskers(rows: pd.DataFrame, column: str) -> dict[str, Any]:
    reach = {"array": rounded(rows["high"] - rows[column]), "arrayminus": rounded(rows[column] - rows["low"])}
    return {**reach, "symmetric": False, "color": GREY, "thickness": 2}


def _with_intervals(rows: pd.DataFrame, column: str) -> Trace:
    return bar_trace(column, rows[column], PALE_BLUE, error_x=_whiskers(rows, column), hoverinfo="x", showlegend=False)


def _chart(traces: list[Trace], texts: list[str], title: str, number_format: str) -> Figure:
    return figure(
        traces,
        xaxis=titled_axis(title, tickformat=number_format, zeroline=True, zerolinecolor=GREY),
        yaxis=category_axis([literal(text, 120) for text in texts]),
        height=110 + 32 * max(len(texts), 2),
        bargap=0.3,
    )
