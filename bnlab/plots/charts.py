"""The plotly figures: convergence, influence, the comparison of classifiers, and one prediction explained."""

from collections.abc import Hashable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from bnlab.plots.figure import Figure, figure, literal, rounded
from bnlab.plots.shapes import BLUE, GREY, ORANGE, PALETTE, shorten_all
from bnlab.plots.wording import Labels, check_labels, condition

MAX_POINTS, MAX_ROWS = 400, 20  # of a line, and of a bar chart: more cannot be told apart
MEASURE_TITLES = {
    "accuracy": ("accuracy", [0, 0.3]),
    "log_loss": ("log-loss (lower is better)", [0.35, 0.65]),
    "auc": ("AUC", [0.7, 1]),
}
CURVES = [
    ("false_positive_rate", "true_positive_rate", [0, 0.45], "lines"),
    ("predicted", "observed", [0.55, 1], "lines+markers"),
]

Trace = dict[str, Any]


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
    runs = {name: run if "diversity" in run else run.assign(diversity=0) for name, run in runs.items()}
    last = max([1, *(int(run["generation"].max()) for run in runs.values() if len(run))])
    varied = any(run["diversity"].any() for run in runs.values())  # a greedy search has no population
    traces = []
    for label, run, colour in zip(shorten_all(runs, 48), runs.values(), cycle(PALETTE)):
        run, name = _thinned(run), literal(label)
        x = run["generation"]
        tied: Trace = {"legendgroup": name, "showlegend": not name}
        traces.append(line_trace(name or "best", x, run["best"], colour, digits=6, legendgroup=name))
        if run["diversity"].any():
            traces.append(line_trace(f"{name} mean".strip(), x, run["mean"], colour, "dot", 6, **tied))
            lower: Trace = tied | {"yaxis": "y2", "showlegend": False}
            traces.append(line_trace(f"{name} diversity".strip(), x, run["diversity"], colour, **lower))
    for (label, level), dash in zip((reference or {}).items(), cycle(["dash", "dashdot", "longdash"])):
        traces.append(line_trace(literal(label), [0, last], [level, level], GREY, dash, 6))
    title = literal(measure) + " (dotted: mean)" * (varied and "" not in runs)
    steps = {"range": [-last / 50, last + last / 50], "dtick": 1 if last < 10 else None}
    layout = {
        "height": 400,
        "showlegend": True,
        "hovermode": "x",
        "xaxis": titled_axis("generation", anchor="y2" if varied else "y", **steps),
        "yaxis": titled_axis(title, domain=[0.3 * varied, 1], tickformat=",.8~r", showticklabels=bool(traces)),
        "yaxis2": titled_axis("diversity", domain=[0, 0.22], rangemode="tozero", nticks=3, visible=varied),
    }
    return figure(traces, **layout)


def influence(table: pd.DataFrame, target: Hashable, state: Any, *, labels: Labels = None) -> Figure:
    """Bars for how far seeing, and setting, each state moves P(target = state). The strongest are shown.

    Parameters
    ----------
    table : DataFrame
        As `Network.influence` gives it: `variable`, `state`, `seeing`, `setting`, `uncertain`, and optionally `path`.
    target, state
        The variable and the state whose probability moves.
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
    setting, unsure = rows["setting"].where(has_path), rows["uncertain"].to_numpy(bool) & has_path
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
    outcome = condition(str(check_labels(labels).get(target, target)), str(state))
    title = f"change in P({literal(outcome, 96)})" + how_many_shown(rows, table)
    return _bar_chart(traces, rows["variable"], rows["state"], titled_axis(title, tickformat="+.1~%"), labels)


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
    moves, name = rows["log_odds"], literal(label)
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
    colours = dict(zip(table.index.drop("majority", errors="ignore"), cycle(PALETTE))) | {"majority": GREY}
    traces: list[Trace] = []
    layout: dict[str, Any] = {"height": 470 + 24 * len(table)}
    split = round(1 - 24 * len(table) / (layout["height"] - 85), 2)  # the scores are above it, and the curves below

    def panel(x_axis: dict[str, Any], y_axis: dict[str, Any]) -> Trace:
        suffix = str(len(layout) // 2 + 1).removeprefix("1")
        layout["xaxis" + suffix] = x_axis | {"anchor": "y" + suffix}
        layout["yaxis" + suffix] = y_axis | {"anchor": "x" + suffix}
        return {"xaxis": "x" + suffix, "yaxis": "y" + suffix}

    methods = category_axis([literal(method) for method in table.index]) | {"domain": [split, 1]}
    for column, (title, domain) in MEASURE_TITLES.items():
        axes = panel(titled_axis(title, domain=domain, nticks=4), methods | {"showticklabels": column == "accuracy"})
        for place, (method, row) in enumerate(table.iterrows()):
            name, spread = literal(method), {"array": rounded([row[column + "_std"]]), "width": 0}
            style: Trace = {"legendgroup": name, "showlegend": False, "hoverinfo": "x+name"}
            traces.append(line_trace(name, [row[column]], [place], colours[method], error_x=spread, **style, **axes))
    for curves, (x, y, domain, mode) in zip((roc, calibration), CURVES, strict=True):
        x_axis, y_axis = (titled_axis(name.replace("_", " "), range=[-0.02, 1.02]) for name in (x, y))
        axes = panel(x_axis | {"domain": domain}, y_axis | {"domain": [0, round(split - 0.16, 2)]})
        traces.append(line_trace("", [0, 1], [0, 1], GREY, "dot", showlegend=False, hoverinfo="skip", **axes))
        for method, points in curves.groupby("method", sort=False):
            points, name = _thinned(points), literal(method)
            style = {"legendgroup": name, "showlegend": curves is roc, "mode": mode}
            traces.append(line_trace(name, points[x], points[y], colours[method], **style, **axes))
    return figure(traces, **layout)


def titled_axis(title: str, **axis: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **axis}


def line_trace(name: str, x: Any, y: Any, colour: str, dash: str = "solid", digits: int = 4, **more: Any) -> Trace:
    points = {"x": rounded(x), "y": rounded(y, digits), "mode": "lines" if len(y) > 1 else "markers"}
    line = {"color": colour, "dash": dash, "width": 2.4 if dash == "solid" else 1.5}
    marker = {"size": 8, "symbol": "circle" if dash == "solid" else "circle-open"}
    return {"type": "scatter", "name": name, "line": line, "marker": marker, **points, **more}


def text_trace(text: str, places: np.ndarray, side: str) -> Trace:
    """The same words beside the zero line, at each of these places of a bar chart."""
    points = {"x": [0] * len(places), "y": rounded(places), "text": [text] * len(places)}
    look = {"textposition": f"middle {side}", "textfont": {"size": 11}, "showlegend": False, "hoverinfo": "skip"}
    return {"type": "scatter", "mode": "text", **points, **look}


def _thinned(points: pd.DataFrame) -> pd.DataFrame:
    """No more points than the eye can tell apart, the first and the last among them."""
    return points.iloc[np.linspace(0, len(points) - 1, min(len(points), MAX_POINTS)).round().astype(int)]


def largest_rows(table: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    return table.iloc[np.argsort(-size.to_numpy(float).round(9), kind="stable")[:MAX_ROWS]]


def how_many_shown(rows: pd.DataFrame, table: pd.DataFrame) -> str:
    return f": the {len(rows)} largest of {len(table):,}" * (len(rows) < len(table))


def bar_trace(name: str, lengths: pd.Series, colour: str, **more: Any) -> Trace:
    places = {"x": rounded(lengths), "y": list(range(len(lengths))), "orientation": "h"}
    return {"type": "bar", "name": name, "marker": {"color": colour, "line": {"width": 0}}, **places, **more}


def category_axis(labels: list[str]) -> dict[str, Any]:
    """An axis of labels from the top down. Places are numbers, so that labels which look alike stay apart."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": labels,
        "range": [max(len(labels), 1) - 0.5, -0.5],
        "showgrid": False,
    }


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
