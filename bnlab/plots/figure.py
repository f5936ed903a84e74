"""What the plotly figures share: their look, and how a notebook shows them."""

import html
import math
from collections.abc import Iterable
from os import PathLike
from typing import Any

import plotly.graph_objects as go

from bnlab.errors import InputError
from bnlab.plots.chart_svg import can_draw, chart_svg
from bnlab.plots.export import save_picture
from bnlab.plots.shapes import FONT, GREY, PALETTE, shorten

CLEAR, FAINT = "rgba(0,0,0,0)", "rgba(128,128,128,0.2)"
AXIS = {
    "gridcolor": FAINT,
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


class Figure(go.Figure):
    """A plotly figure that can `save` itself. A notebook keeps a static image of it, for viewers without plotly."""

    def save(self, path: str | PathLike[str]) -> None:
        """Save the chart as one file.

        Parameters
        ----------
        path : str or Path
            Its suffix names the format: .html for an interactive page, or .svg, .png or .pdf for an image. An image
            follows changes to the titles, the size and the colours.

        Examples
        --------
        >>> import tempfile
        >>> chart = Figure({"data": [{"x": [0, 1], "y": [2, 3], "name": "best"}]}).update_layout(title="A run")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     chart.save(f"{folder}/run.svg")
        """
        save_picture(path, self._svg, lambda: self.to_html(config=CONFIG, div_id="chart"))

    def _svg(self) -> str:
        if not can_draw(figure := self.to_plotly_json()):
            raise InputError(
                "bnlab cannot draw what was added to this chart. Save it as .html, or use plotly's write_image."
            )
        return chart_svg(figure)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self._repr_mimebundle_(), raw=True)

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
    return html.escape(shorten(value, most), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def rounded(numbers: Iterable[float], digits: int = 4) -> list[float | None]:
    """The numbers without the last digits, which differ between processors. What is not finite becomes None."""
    return [round(round(float(x), digits + 4), digits) + 0.0 if math.isfinite(x) else None for x in numbers]
