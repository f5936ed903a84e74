"""A still image of one of our plotly figures. plotly's own export needs a browser, and takes seconds.

It draws what charts.py uses, and no more: lines, points with their spread, and horizontal bars.
"""

import math
from html import unescape
from typing import Any, NamedTuple

from bnlab.plots.shapes import GREY, Path, Shape, Text, box, document, group, path, text_width

WIDTH, TOP, BOTTOM = 820, 14, 45
DASHES = {"dot": "2 3", "dash": "7 4", "dashdot": "7 3 2 3", "longdash": "12 4"}

Trace = dict[str, Any]


class Axis(NamedTuple):
    title: str
    ticks: dict[float, str]
    low: float
    high: float
    start: float  # the pixels of low and high
    end: float

    def label_width(self) -> int:
        return max((text_width(label, 12) for label in self.ticks.values()), default=0)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)


def chart_svg(figure: dict[str, Any]) -> str:
    """The figure, given as plotly's JSON, as SVG."""
    layout = figure["layout"]
    panels: dict[tuple[str, str], list[Trace]] = {}
    for trace in figure["data"]:
        panels.setdefault((trace.get("xaxis", "x"), trace.get("yaxis", "y")), []).append(trace)
    shapes, top = _legend([trace for trace in figure["data"] if trace.get("showlegend", True)])
    height = layout.get("height", 400)

    def axis(name: str, start: float, end: float) -> Axis:
        traces = [trace for pair, traces in panels.items() if name in pair for trace in traces]
        values = [value for trace in traces for value in _extent(trace, name[0])]
        return _axis(layout.get(f"{name[0]}axis{name[1:]}", {}), values, start, end)

    y_axes = {y: axis(y, height - BOTTOM, top) for _, y in panels}
    left = 40 + max((y.label_width() for y in y_axes.values()), default=0)
    upright = []  # the titles of the y axes
    for (x_name, y_name), traces in panels.items():
        x, y = axis(x_name, left, WIDTH - 24), y_axes[y_name]
        shapes += _grid(x, y, labelled=layout.get(f"xaxis{x_name[1:]}", {}).get("anchor", y_name) == y_name)
        upright.append(Text(y.title, -(y.start + y.end) / 2, x.start - 22 - y.label_width()))
        slots = list(dict.fromkeys(trace.get("offsetgroup") for trace in traces))
        for trace in traces:
            shapes += _bars(trace, x, y, slots) if trace["type"] == "bar" else _line(trace, x, y)
    return document(group(shapes) + f'<g transform="rotate(-90)">{group(upright)}</g>', WIDTH, height)


def _points(trace: Trace) -> list[tuple[float, float]]:
    return [point for point in zip(trace["x"], trace["y"], strict=False) if None not in point]


def _spread(trace: Trace) -> float:
    return trace.get("error_x", {}).get("array", [0])[0] or 0


def _extent(trace: Trace, letter: str) -> list[float]:
    """The values that an axis must have room for."""
    if letter == "y":
        return [y for _, y in _points(trace)]
    return [x + side * _spread(trace) for x, _ in _points(trace) for side in (-1, 1)] + [0] * (trace["type"] == "bar")


def _axis(settings: dict[str, Any], values: list[float], start: float, end: float) -> Axis:
    values = values + [0] * (settings.get("rangemode") == "tozero" or not values)
    margin = 0.05 * (max(values) - min(values)) or 1
    low, high = settings.get("range", (min(values) - margin, max(values) + margin))
    start, end = (start + share * (end - start) for share in settings.get("domain", (0, 1)))
    if "tickvals" in settings:
        shown = settings.get("showticklabels", True)
        ticks = {
            at: unescape(text) * shown for at, text in zip(settings["tickvals"], settings["ticktext"], strict=True)
        }
    else:
        least = (high - low) / settings.get("nticks", 7)
        step = min(s for m in (1, 2, 5, 10) if (s := m * 10.0 ** math.floor(math.log10(least))) >= least)
        step, in_percent = settings.get("dtick", step), "%" in settings.get("tickformat", "")
        places = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
        ticks = {at: f"{100 * at:+.4g}%" if in_percent else f"{at:,.10g}" for at in places}
    return Axis(unescape(settings.get("title", {}).get("text", "")), ticks, low, high, start, end)


def _grid(x: Axis, y: Axis, labelled: bool) -> list[Shape]:
    lines = [path("M", (x(at), y.start), (x(at), y.end)) for at in x.ticks]
    lines += [path("M", (x.start, y(at)), (x.end, y(at))) for at in y.ticks if y.low < y.high]  # not under categories
    shapes: list[Shape] = [Path("".join(lines), stroke=GREY, opacity=0.2)]
    shapes += [Text(label, x.start - 6, y(at), 12, "end") for at, label in y.ticks.items()]
    if labelled:
        shapes += [Text(label, x(at), y.start + 11, 12) for at, label in x.ticks.items()]
        shapes.append(Text(x.title, (x.start + x.end) / 2, y.start + 31))
    return shapes


def _line(trace: Trace, x: Axis, y: Axis) -> list[Shape]:
    points, style, spread = _points(trace), trace["line"], _spread(trace)
    line = path("M", *((x(a + side), y(b)) for a, b in points for side in dict.fromkeys((-spread, spread))))
    dots = "".join(box(x(a) - 3.5, y(b) - 3.5, 7, 7, 3.5) for a, b in points if "markers" in trace["mode"])
    stroke = Path(line, "none", style["color"], style["width"], DASHES.get(style["dash"], ""))
    return (
        [stroke, Path(dots, style["color"] if style["dash"] == "solid" else "none", style["color"])] if points else []
    )


def _bars(trace: Trace, x: Axis, y: Axis, slots: list[Any]) -> list[Shape]:
    thickness = 0.75 * (y(1) - y(0)) / len(slots)
    offset = (slots.index(trace["offsetgroup"]) - len(slots) / 2) * thickness
    bars = "".join(box(x(0), y(place) + offset, x(length) - x(0), thickness) for length, place in _points(trace))
    return [Path(bars, trace["marker"]["color"], opacity=trace.get("opacity", 1))]


def _legend(traces: list[Trace]) -> tuple[list[Shape], float]:
    """The shapes of the legend, and the y at which the panels begin."""
    shapes: list[Shape] = []
    x, y = 40, TOP
    for trace in traces:
        name, style = unescape(trace["name"]), trace.get("line") or {"width": 10, **trace["marker"]}
        if x + text_width(name, 12) > WIDTH - 40:
            x, y = 40, y + 20
        dash = DASHES.get(style.get("dash", ""), "")
        key = Path(
            path("M", (x, y), (x + 22, y)), "none", style["color"], style["width"], dash, trace.get("opacity", 1)
        )
        shapes += [key, Text(name, x + 28, y, 12, "start")]
        x += text_width(name, 12) + 50
    return shapes, y + 20
