"""Reliability diagrams: how often the probabilities of each classifier came true."""

import math
from typing import Any

import pandas as pd

from bnlab.plots.charts import line_trace, titled_axis
from bnlab.plots.figure import Figure, figure, literal
from bnlab.plots.shapes import BLUE, GREY

PANELS_IN_A_ROW, PANEL_HEIGHT = 4, 220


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
        suffix, (row, column) = str(place + 1) if place else "", divmod(place, n_columns)
        slope = f" (slope {slopes[method]:.2f})" if math.isfinite(slopes[method]) else ""
        across = [column / n_columns, (column + 0.82) / n_columns]
        up = [1 - (row + 0.75) / (n_rows - 0.25), 1 - row / (n_rows - 0.25)]
        layout[f"xaxis{suffix}"] = titled_axis(f"{literal(method)}{slope}", domain=across, anchor=f"y{suffix}", **scale)
        layout[f"yaxis{suffix}"] = titled_axis("observed" * (not column), domain=up, anchor=f"x{suffix}", **scale)
        axes: dict[str, Any] = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": not place}
        traces.append(line_trace("perfect", [0, top], [0, top], GREY, "dot", hoverinfo="skip", **axes))
        faint: dict[str, Any] = axes | {"showlegend": False, "opacity": 0.35}
        for x, low, high in points[["predicted", "low", "high"]].to_numpy():
            traces.append(line_trace("95% interval", [x, x], [low, high], BLUE, **faint))
        name = "observed share (up) against predicted probability (across), with its 95% interval"
        traces.append(line_trace(name, points["predicted"], points["observed"], BLUE, mode="lines+markers", **axes))
    return figure(traces, **layout)
