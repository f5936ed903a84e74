"""What the plotly figures share: their look, and how a notebook shows them."""

import math
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from markupsafe import escape

from bnlab.errors import InputError, listing, warn
from bnlab.plots.chart_svg import Trace, can_draw, chart_svg, ignored_settings
from bnlab.plots.export import Displayed, save_picture
from bnlab.plots.shapes import FONT, GREY, PALETTE, shorten

MAX_BAR_ROWS = 20  # of a bar chart: more cannot be told apart
NUMBER_FORMAT = ",.8~r"  # plotly's code for a number in full, with commas
CLEAR = "rgba(0,0,0,0)"
GRID_GREY = "rgba(128,128,128,0.2)"
AXIS = {
    "gridcolor": GRID_GREY,
    "zeroline": False,
    "automargin": True,
    "exponentformat": "none",
    "title": {"standoff": 8, "font": {"size": 13}},
}

# In place of plotly's own template, which is slow to load and would be saved with every figure. With no background
# and grey text, it suits light and dark themes alike.
LOOK = {
    "font": {"family": FONT, "size": 13, "color": GREY},
    "paper_bgcolor": CLEAR,
    "plot_bgcolor": CLEAR,
    "colorway": PALETTE,
    "margin": {"l": 60, "r": 20, "t": 40, "b": 45},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    "hoverlabel": {"namelength": -1},
    "modebar": {"bgcolor": CLEAR, "color": GREY, "activecolor": GREY},
    "xaxis": AXIS,
    "yaxis": AXIS,
}
CONFIG = {"showSendToCloud": False, "displaylogo": False}
# The data may be about patients, so no button offers to upload it. Unlike CONFIG, this goes wherever the figure goes.
NO_SHARING = {"remove": ["sendChartToCloud", "select2d", "lasso2d"]}


class Figure(Displayed, go.Figure):
    """A plotly figure that can `save` itself. A notebook keeps a static image of it, for viewers without plotly."""

    def save(self, path: str | PathLike[str]) -> None:
        """Save the chart as one file.

        Parameters
        ----------
        path : str or Path
            Its suffix names the format: .html for an interactive page, or .svg, .png or .pdf for an image. An image
            follows changes to the titles, the size, the colours and which traces are visible. A warning names any
            other change, and one that adds a kind of trace, a shape or an annotation is refused.

        Examples
        --------
        >>> import tempfile
        >>> from bnlab import plots
        >>> chart = plots.convergence(pd.DataFrame({"generation": [0, 1], "best": [2, 3]})).update_layout(title="A run")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     chart.save(f"{folder}/run.svg")
        """
        save_picture(path, self._svg, lambda: self.to_html(config=CONFIG, div_id="chart"))

    def _svg(self) -> str:
        figure = self.to_plotly_json()
        advice = "Save it as .html, or use plotly's write_image."
        if not can_draw(figure):
            raise InputError(f"bnlab cannot draw what was added to this chart. {advice}")
        ignored = ignored_settings(figure)
        if self.layout.template != go.layout.Template(layout=LOOK):
            ignored.append("template")
        if ignored:
            warn(f"The saved image leaves out these changes to the chart: {listing(ignored)}. {advice}")
        return chart_svg(figure)

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> dict[str, Any]:
        figure = self.to_plotly_json()
        image = {"image/svg+xml": chart_svg(figure)} if can_draw(figure) else {}
        return {"application/vnd.plotly.v1+json": {**figure, "config": CONFIG}, **image, "text/plain": "<Figure>"}


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    """A figure in the shared look."""
    return Figure({"data": traces, "layout": {"template": {"layout": LOOK}, "modebar": NO_SHARING, **layout}})


def literal(value: object, most: int = 48) -> str:
    """A user's text, such that plotly reads no tag, entity or formula in it.

    >>> literal("<b>$5")
    '&lt;b&gt;&#36;5'
    """
    return str(escape(shorten(value, most))).replace("$", "&#36;").replace("%{", "&#37;{")


def rounded(numbers: Iterable[float], digits: int = 4) -> list[float | None]:
    """The numbers without the last digits, which differ between processors. What is not finite becomes None."""
    numbers = [float(number) for number in numbers]
    largest = max((abs(number) for number in numbers if math.isfinite(number)), default=0)
    if 1e-12 < largest < 0.1:  # a unit in which all numbers are small, such as grams of a hormone
        digits -= math.floor(math.log10(largest)) + 1
    return [round(round(x, digits + 4), digits) + 0.0 if math.isfinite(x) else None for x in numbers]


# Traces and axes


def titled_axis(title: str, **axis: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **axis}


def line_trace(name: str, x: Any, y: Any, colour: str, dash: str = "solid", digits: int = 4, **more: Any) -> Trace:
    points = {"x": rounded(x), "y": rounded(y, digits), "mode": "lines" if len(y) > 1 else "markers"}
    line = {"color": colour, "dash": dash, "width": 1.5 if dash == "dot" else 2.2}
    marker = {"size": 8, "symbol": "circle" if dash == "solid" else "circle-open"}
    return {"type": "scatter", "name": name, "line": line, "marker": marker, **points, **more}


def text_trace(text: str, places: np.ndarray, side: str) -> Trace:
    """The same words beside the zero line, at each of these places of a bar chart."""
    points = {"x": [0] * len(places), "y": rounded(places), "text": [text] * len(places)}
    look = {"textposition": f"middle {side}", "textfont": {"size": 11}, "showlegend": False, "hoverinfo": "skip"}
    return {"type": "scatter", "mode": "text", **points, **look}


def largest_rows(table: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    return table.iloc[np.argsort(-size.to_numpy(float).round(9), kind="stable")[:MAX_BAR_ROWS]]


def how_many_shown(rows: pd.DataFrame, table: pd.DataFrame) -> str:
    return f": the {len(rows)} largest of {len(table):,}" if len(rows) < len(table) else ""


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
