"""The plotly figures: convergence, influence, the comparison of classifiers, and one prediction explained."""

import math
from collections.abc import Hashable, Mapping
from itertools import cycle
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
from bnlab.plots.shapes import BLUE, GREY, ORANGE, PALETTE, shorten_all
from bnlab.plots.wording import Labels, check_labels, condition

MAX_POINTS = 400  # of a line: more cannot be told apart
PANELS_IN_A_ROW = 4
PANEL_HEIGHT = 220
METHOD_DASHES = ("solid", "dash", "dashdot")  # colour alone would not tell many methods apart
MEASURE_TITLES = {
    "accuracy": ("accuracy", [0, 0.3]),
    "log_loss": ("log-loss (lower is better)", [0.35, 0.65]),
    "auc": ("AUC", [0.7, 1]),
}
CURVES = [
    ("false_positive_rate", "true_positive_rate", [0, 0.45], "lines"),
    ("predicted", "observed", [0.55, 1], "lines+markers"),
]


def convergence(
    history: pd.DataFrame | Mapping[Any, pd.DataFrame],
    *,
    measure: str = "score",
    reference: Mapping[Any, float] | None = None,
) -> Figure:
    """The best and mean fitness by generation, above the diversity.

    Parameters
    ----------
    history : DataFrame, or dict of DataFrames
        The `.history` of a search, or several by the name to show in the legend. One of your own needs only the
        columns `generation` and `best`.
    measure : str, default "score"
        The title of the vertical axis.
    reference : dict, optional
        Levels to draw as lines, by name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> history = pd.DataFrame({"generation": [0, 1], "best": [-9, -7], "mean": [-12, -8], "diversity": [1, 0.5]})
    >>> convergence(history).data[0].y
    (-9.0, -7.0)
    >>> len(convergence(history[["generation", "best"]]).data)
    1
    """
    runs = {"": history} if isinstance(history, pd.DataFrame) else history
    is_greedy = bool(runs) and all("diversity" in run and not run["diversity"].any() for run in runs.values())
    runs = {name: run if "diversity" in run else run.assign(diversity=0) for name, run in runs.items()}
    last = max([1, *(int(run["generation"].max()) for run in runs.values() if len(run))])
    varied = any(run["diversity"].any() for run in runs.values())  # a greedy search has no population
    traces = []
    for label, run, colour in zip(shorten_all(runs, 48), runs.values(), cycle(PALETTE)):
        run = _thinned(run)
        name = literal(label)
        x = run["generation"]
        tied: Trace = {"legendgroup": name, "showlegend": not name}
        traces.append(line_trace(name or "best", x, run["best"], colour, digits=6, legendgroup=name))
        if run["diversity"].any():
            traces.append(line_trace(f"{name} mean".strip(), x, run["mean"], colour, "dot", 6, **tied))
            lower: Trace = tied | {"yaxis": "y2", "showlegend": False}
            traces.append(line_trace(f"{name} diversity".strip(), x, run["diversity"], colour, **lower))
    for (label, level), dash in zip((reference or {}).items(), cycle(["dash", "dashdot", "longdash"])):
        traces.append(line_trace(literal(label), [0, last], [level, level], GREY, dash, 6))
    title = literal(measure)
    if varied and "" not in runs:
        title += " (dotted: mean)"
    steps = {"range": [-last / 50, last + last / 50], "dtick": 1 if last < 10 else None}
    layout = {
        "height": 400,
        "showlegend": True,
        "hovermode": "x",
        "xaxis": titled_axis("step" if is_greedy else "generation", anchor="y2" if varied else "y", **steps),
        "yaxis": titled_axis(
            title, domain=[0.3 if varied else 0, 1], tickformat=NUMBER_FORMAT, showticklabels=bool(traces)
        ),
        "yaxis2": titled_axis("diversity", domain=[0, 0.22], rangemode="tozero", nticks=3, visible=varied),
    }
    return figure(traces, **layout)


def influence(table: pd.DataFrame, target: Hashable, state: Any = None, *, labels: Labels = None) -> Figure:
    """Bars for how far seeing, and setting, each state moves a probability or a mean. The strongest are shown.

    Parameters
    ----------
    table : DataFrame
        As `Network.influence` gives it: `variable`, `state`, `seeing`, `setting`, `uncertain`, and optionally `path`.
    target : variable
        What moves.
    state : optional
        The state whose probability moves. Without it, the table holds changes of the target's mean, in its own unit.
    labels : dict, optional
        The text to show in place of a variable's name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> row = {"variable": "rain", "state": "yes", "seeing": 0.4, "setting": 0.3, "uncertain": False}
    >>> influence(pd.DataFrame([row]), "road", "wet").data[0].x
    (0.4,)
    """
    rows = largest_rows(table, table[["seeing", "setting"]].abs().max(axis=1))
    has_path = np.asarray(rows.get("path", [True] * len(rows)), bool)
    setting = rows["setting"].where(has_path)
    unsure = rows["uncertain"].to_numpy(bool) & has_path
    traces = [
        bar_trace("seeing it", rows["seeing"], BLUE, offsetgroup="seeing"),
        bar_trace("setting it", setting.mask(unsure), ORANGE, offsetgroup="setting"),
    ]
    if unsure.any():
        name = "setting it, if a reversible edge points as drawn"
        traces.append(bar_trace(name, setting.where(unsure), ORANGE, offsetgroup="setting", opacity=0.4))
    if not has_path.all():  # words in the place of the bar, on the side that has more room
        side = "left" if -rows["seeing"].min() > rows["seeing"].max() else "right"
        traces.append(text_trace("no path in this network", np.flatnonzero(~has_path) + 0.2, side))
    shown = check_labels(labels).get(target, target)
    if state is None:
        moved = f"the mean of {literal(shown, 64)}"
        number_format = f"+{NUMBER_FORMAT}"
    else:
        moved = f"P({literal(condition(shown, state), 96)})"
        number_format = "+.1~%"
    axis = titled_axis(f"change in {moved}{how_many_shown(rows, table)}", tickformat=number_format)
    return _bar_chart(traces, rows["variable"], rows["state"], axis, labels)


def contributions(table: pd.DataFrame, label: Any, *, labels: Labels = None) -> Figure:
    """Bars for how far each feature moved the odds of one class, in one prediction.

    Parameters
    ----------
    table : DataFrame
        A row for each feature, with `feature`, `state` and `log_odds`.
    label
        The class.
    labels : dict, optional
        The text to show in place of a feature's name.

    Returns
    -------
    Figure

    Examples
    --------
    >>> contributions(pd.DataFrame([{"feature": "rain", "state": "yes", "log_odds": 1.5}]), "wet").data[0].name
    'for wet'
    """
    rows = largest_rows(table, table["log_odds"].abs())
    moves = rows["log_odds"]
    name = literal(label)
    traces = [
        bar_trace(f"for {name}", moves.where(moves >= 0), BLUE, offsetgroup="move"),
        bar_trace(f"against {name}", moves.where(moves < 0), ORANGE, offsetgroup="move"),
    ]
    title = f"change in the log-odds of {name}" + how_many_shown(rows, table)
    return _bar_chart(traces, rows["feature"], rows["state"], titled_axis(title), labels)


def classifier_comparison(table: pd.DataFrame, roc: pd.DataFrame, calibration: pd.DataFrame) -> Figure:
    """Each method's accuracy, log-loss and AUC with their spread, above its ROC and calibration curves.

    Parameters
    ----------
    table, roc, calibration : DataFrame
        The attributes of these names of the result of `compare_classifiers`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> table = pd.DataFrame({"accuracy": 0.8, "log_loss": 0.4, "auc": 0.9}, ["naive"])
    >>> roc = pd.DataFrame({"method": "naive", "false_positive_rate": [0, 1], "true_positive_rate": [0.8, 1]})
    >>> calibration = pd.DataFrame({"method": "naive", "predicted": [0.2, 0.9], "observed": [0.25, 0.8]})
    >>> classifier_comparison(table.join((table / 10).add_suffix("_std")), roc, calibration).data[0].x
    (0.8,)
    """
    compared = table.index.drop("majority", errors="ignore")
    colours = dict(zip(compared, cycle(PALETTE))) | {"majority": GREY}
    dashes = {method: METHOD_DASHES[place // 4 % len(METHOD_DASHES)] for place, method in enumerate(compared)}
    traces: list[Trace] = []
    layout: dict[str, Any] = {"height": 470 + 24 * len(table)}
    split = round(1 - 24 * len(table) / (layout["height"] - 85), 2)  # the scores are above it, and the curves below

    def panel(x_axis: dict[str, Any], y_axis: dict[str, Any]) -> Trace:
        suffix = str(len(layout) // 2 + 1).removeprefix("1")
        layout["xaxis" + suffix] = x_axis | {"anchor": "y" + suffix}
        layout["yaxis" + suffix] = y_axis | {"anchor": "x" + suffix}
        return {"xaxis": "x" + suffix, "yaxis": "y" + suffix}

    methods = category_axis([literal(method) for method in table.index])
    methods |= {"domain": [split, 1], "showgrid": True}  # the lines show where one panel ends and the next begins
    for column, (title, domain) in MEASURE_TITLES.items():
        axes = panel(titled_axis(title, domain=domain, nticks=4), methods | {"showticklabels": column == "accuracy"})
        for place, (method, row) in enumerate(table.iterrows()):
            name = literal(method)
            spread = {"array": rounded([row[column + "_std"]]), "width": 0}
            style: Trace = {"legendgroup": name, "showlegend": False, "hoverinfo": "x+name"}
            traces.append(line_trace(name, [row[column]], [place], colours[method], error_x=spread, **style, **axes))
    for curves, (x, y, domain, mode) in zip((roc, calibration), CURVES, strict=True):
        x_axis, y_axis = (titled_axis(name.replace("_", " "), range=[-0.02, 1.02]) for name in (x, y))
        axes = panel(x_axis | {"domain": domain}, y_axis | {"domain": [0, round(split - 0.16, 2)]})
        traces.append(line_trace("", [0, 1], [0, 1], GREY, "dot", showlegend=False, hoverinfo="skip", **axes))
        for method, points in curves.groupby("method", sort=False):
            points = _thinned(points)
            name = literal(method)
            style = {"legendgroup": name, "showlegend": curves is roc, "mode": mode}
            traces.append(
                line_trace(name, points[x], points[y], colours[method], dashes.get(method, "solid"), **style, **axes)
            )
    return figure(traces, **layout)


def calibration(curves: pd.DataFrame, slopes: pd.Series) -> Figure:
    """A panel for each method, in which the observed shares stand against the predicted probabilities.

    Parameters
    ----------
    curves : DataFrame
        A row for each group of cases: `method`, `predicted`, `observed`, and its interval `low` and `high`.
    slopes : Series
        Each method's calibration slope.

    Returns
    -------
    Figure

    Examples
    --------
    >>> curves = pd.DataFrame({"method": "naive", "predicted": [0.1, 0.9], "observed": [0.2, 0.7]})
    >>> chart = calibration(curves.assign(low=[0.1, 0.6], high=[0.3, 0.8]), pd.Series({"naive": 0.5}))
    >>> chart.layout.xaxis.title.text
    'naive (slope 0.50)'
    """
    methods = list(curves.groupby("method", sort=False))
    n_columns = max(min(len(methods), PANELS_IN_A_ROW), 2)
    n_rows = math.ceil(len(methods) / n_columns)
    top = min(math.ceil(10 * curves[["predicted", "high"]].max(axis=None)) / 10, 1)  # a rare class fills the panel too
    scale: dict[str, Any] = {"range": [-0.03 * top, 1.03 * top], "nticks": 6}
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {
        "height": 60 + n_rows * PANEL_HEIGHT * PANELS_IN_A_ROW // max(n_columns, 3),
        "showlegend": True,
    }
    for place, (method, points) in enumerate(methods):
        suffix = str(place + 1) if place else ""
        (row, column) = divmod(place, n_columns)
        slope = f" (slope {slopes[method]:.2f})" if math.isfinite(slopes[method]) else ""
        across = [column / n_columns, (column + 0.82) / n_columns]
        up = [1 - (row + 0.75) / (n_rows - 0.25), 1 - row / (n_rows - 0.25)]
        layout[f"xaxis{suffix}"] = titled_axis(f"{literal(method)}{slope}", domain=across, anchor=f"y{suffix}", **scale)
        layout[f"yaxis{suffix}"] = titled_axis("" if column else "observed", domain=up, anchor=f"x{suffix}", **scale)
        axes: dict[str, Any] = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": not place}
        traces.append(line_trace("perfect", [0, top], [0, top], GREY, "dot", hoverinfo="skip", **axes))
        faint: dict[str, Any] = axes | {"showlegend": False, "opacity": 0.35}
        for x, low, high in points[["predicted", "low", "high"]].to_numpy():
            traces.append(line_trace("95% interval", [x, x], [low, high], BLUE, **faint))
        name = "observed share (up) against predicted probability (across), with its 95% interval"
        traces.append(line_trace(name, points["predicted"], points["observed"], BLUE, mode="lines+markers", **axes))
    return figure(traces, **layout)


def _thinned(points: pd.DataFrame) -> pd.DataFrame:
    """No more points than the eye can tell apart, the first and the last among them."""
    return points.iloc[np.linspace(0, len(points) - 1, min(len(points), MAX_POINTS)).round().astype(int)]


def _bar_chart(
    traces: list[Trace], names: pd.Series, states: pd.Series, x_axis: dict[str, Any], labels: Labels
) -> Figure:
    shown = check_labels(labels)
    pairs = zip(shorten_all((shown.get(name, name) for name in names), 28), shorten_all(states, 20), strict=True)
    rows = [literal(condition(name, state), 60) for name, state in pairs]
    x_axis |= {"zeroline": True, "zerolinecolor": GREY}
    height = 120 + 28 * max(len(rows), 2)
    return figure(
        traces,
        xaxis=x_axis,
        yaxis=category_axis(rows),
        height=height,
        showlegend=True,
        bargap=0.25,
        hovermode="y unified",
    )
