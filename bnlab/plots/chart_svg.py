"""A chart as SVG, drawn from the same JSON that plotly.js draws. plotly's own export needs a browser.

It draws what bnlab's charts use, and no more: lines, points, texts and horizontal bars, with horizontal error bars.
"""

import math
from html import unescape
from typing import Any, NamedTuple

from bnlab.plots.shapes import GREY, Path, Shape, Text, box, document, group, path, text_width

WIDTH, TOP, BOTTOM = 820, 14, 45
DASH_PATTERNS = {"dot": "2 3", "dash": "7 4", "dashdot": "7 3 2 3", "longdash": "12 4"}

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
        """The pixel of a value."""
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)


def can_draw(figure: dict[str, Any]) -> bool:
    """Whether a figure holds only what `chart_svg` draws. A user may have added something else to it."""

    def is_known(trace: Trace) -> bool:
        is_plain = all(isinstance(trace.get(letter), list | tuple) for letter in "xy")
        is_plain = is_plain and all(isinstance(value, int | float | None) for value in (*trace["x"], *trace["y"]))
        return is_plain and (trace["type"] == "scatter" or (trace["type"], trace.get("orientation")) == ("bar", "h"))

    layout = figure["layout"]
    is_linear = all(axis.get("type", "linear") == "linear" for name, axis in layout.items() if "axis" in name)
    return is_linear and not {"shapes", "annotations", "images"} & set(layout) and all(map(is_known, figure["data"]))


def chart_svg(figure: dict[str, Any]) -> str:
    """The figure, given as plotly's JSON, as SVG."""
    layout = figure["layout"]
    panels: dict[tuple[str, str], list[Trace]] = {}
    for trace in figure["data"]:
        panels.setdefault((trace.get("xaxis", "x"), trace.get("yaxis", "y")), []).append(trace)
    width, height = layout.get("width", WIDTH), layout.get("height", 400)
    legend = [trace for trace in figure["data"] if trace.get("showlegend", True) and layout.get("showlegend", True)]
    shapes, top = _heading(_title(layout), legend, width)

    def axis(name: str, start: float, end: float) -> Axis:
        traces = [trace for pair, traces in panels.items() if name in pair for trace in traces]
        values = [value for trace in traces for value in _extent(trace, name[0])]
        return _axis(layout.get(f"{name[0]}axis{name[1:]}", {}), values, start, end)

    y_axes = {y: axis(y, height - BOTTOM, top) for _, y in panels}
    left = 40 + max((y.label_width() for y in y_axes.values()), default=0)
    upright = []  # the titles of the y axes
    for (x_name, y_name), traces in panels.items():
        x, y = axis(x_name, left, width - 24), y_axes[y_name]
        shapes += _grid(x, y, labelled=layout.get(f"xaxis{x_name[1:]}", {}).get("anchor", y_name) == y_name)
        upright.append(Text(y.title, -(y.start + y.end) / 2, x.start - 22 - y.label_width()))
        slots = list(dict.fromkeys(trace.get("offsetgroup") for trace in traces if trace["type"] == "bar"))
        for trace in traces:
            shapes += _bars(trace, x, y, slots) if trace["type"] == "bar" else _scatter(trace, x, y)
    return document(group(shapes) + f'<g transform="rotate(-90)">{group(upright)}</g>', width, height)


def _title(settings: dict[str, Any]) -> str:
    return unescape(settings.get("title", {}).get("text", ""))


def _colour(trace: Trace) -> str:
    return trace.get("line", {}).get("color") or trace.get("marker", {}).get("color") or GREY


def _points(trace: Trace) -> list[tuple[float, float]]:
    return [point for point in zip(trace["x"], trace["y"], strict=False) if None not in point]


def _error_bars(trace: Trace) -> list[tuple[float, float, float]]:
    """The two ends, and the y, of each point's error bar."""
    above = trace.get("error_x", {}).get("array", [])
    below = trace.get("error_x", {}).get("arrayminus", above)
    rows = zip(trace["x"], below, above, trace["y"], strict=False)
    return [(x - less, x + more, y) for x, less, more, y in rows if None not in (x, less, more, y)]


def _extent(trace: Trace, letter: str) -> list[float]:
    """The values that an axis must have room for."""
    if letter == "y":
        return [y for _, y in _points(trace)]
    ends = [end for low, high, _ in _error_bars(trace) for end in (low, high)]
    return [x for x, _ in _points(trace)] + ends + [0] * (trace["type"] == "bar")


def _axis(settings: dict[str, Any], values: list[float], start: float, end: float) -> Axis:
    values = values + [0] * (settings.get("rangemode") == "tozero" or not values)
    margin = 0.05 * (max(values) - min(values)) or 1
    low, high = settings.get("range", (min(values) - margin, max(values) + margin))
    start, end = (start + share * (end - start) for share in settings.get("domain", (0, 1)))
    if "tickvals" in settings:
        texts = settings.get("ticktext", settings["tickvals"])
        ticks = {at: unescape(str(text)) for at, text in zip(settings["tickvals"], texts, strict=False)}
    else:
        least = abs(high - low) / settings.get("nticks", 7)
        step = min(s for m in (1, 2, 5, 10) if (s := m * 10.0 ** math.floor(math.log10(least))) >= least)
        step = settings.get("dtick", step)
        places = [i * step for i in range(math.ceil(min(low, high) / step), math.floor(max(low, high) / step) + 1)]
        ticks = {at: _tick_text(at, settings.get("tickformat", "")) for at in places}
    if not settings.get("showticklabels", True):
        ticks = dict.fromkeys(ticks, "")
    return Axis(_title(settings), ticks, low, high, start, end)


def _tick_text(value: float, tick_format: str) -> str:
    sign = "+" if "+" in tick_format and value > 0 else ""
    return f"{sign}{100 * value:.4g}%" if "%" in tick_format else f"{sign}{value:,.10g}"


def _grid(x: Axis, y: Axis, labelled: bool) -> list[Shape]:
    lines = [path("M", (x(at), y.start), (x(at), y.end)) for at in x.ticks]
    lines += [path("M", (x.start, y(at)), (x.end, y(at))) for at in y.ticks if y.low < y.high]  # not under categories
    shapes: list[Shape] = [Path("".join(lines), stroke=GREY, opacity=0.2)]
    shapes += [Text(label, x.start - 6, y(at), 12, "end") for at, label in y.ticks.items()]
    if labelled:
        shapes += [Text(label, x(at), y.start + 11, 12) for at, label in x.ticks.items()]
        shapes.append(Text(x.title, (x.start + x.end) / 2, y.start + 31))
    return shapes


def _stroke(line: str, trace: Trace) -> Path:
    style = trace.get("line", {"width": 10 if trace["type"] == "bar" else 2})
    dash = DASH_PATTERNS.get(style.get("dash"), "")
    return Path(line, "none", _colour(trace), style.get("width", 2), dash, trace.get("opacity", 1))


def _scatter(trace: Trace, x: Axis, y: Axis) -> list[Shape]:
    points, mode = [(x(a), y(b)) for a, b in _points(trace)], trace.get("mode", "lines")
    lines = [path("M", *points)] if points and "lines" in mode else []
    lines += [path("M", (x(low), y(at)), (x(high), y(at))) for low, high, at in _error_bars(trace)]
    dots = "".join(box(a - 3.5, b - 3.5, 7, 7, 3.5) for a, b in points if "markers" in mode)
    is_open = "open" in trace.get("marker", {}).get("symbol", "")
    shapes: list[Shape] = [
        _stroke("".join(lines), trace),
        Path(dots, "none" if is_open else _colour(trace), _colour(trace)),
    ]
    if "text" in mode:
        anchor, step = ("end", -4) if "left" in trace.get("textposition", "") else ("start", 4)
        texts = zip(points, trace["text"], strict=False)
        shapes += [Text(unescape(str(text)), a + step, b, 11, anchor, fill=GREY) for (a, b), text in texts]
    return shapes


def _bars(trace: Trace, x: Axis, y: Axis, slots: list[Any]) -> list[Shape]:
    thickness = 0.75 * (y(1) - y(0)) / len(slots)
    offset = (slots.index(trace.get("offsetgroup")) - len(slots) / 2) * thickness
    bars = "".join(box(x(0), y(place) + offset, x(length) - x(0), thickness) for length, place in _points(trace))
    middle = offset + thickness / 2
    errors = [path("M", (x(low), y(at) + middle), (x(high), y(at) + middle)) for low, high, at in _error_bars(trace)]
    opacity = trace.get("opacity", 1) * trace.get("marker", {}).get("opacity", 1)
    return [Path(bars, _colour(trace), opacity=opacity), Path("".join(errors), stroke=GREY, width=2)]


def _heading(title: str, traces: list[Trace], width: float) -> tuple[list[Shape], float]:
    """The shapes of the title and the legend, and the y at which the panels begin."""
    shapes: list[Shape] = [Text(title, 40, TOP, 15, "start", bold=True)] if title else []
    x, y = 40, TOP + 24 * bool(title)
    for trace in traces:
        name = unescape(trace.get("name", ""))
        if x + text_width(name, 12) > width - 40:
            x, y = 40, y + 20
        shapes += [_stroke(path("M", (x, y), (x + 22, y)), trace), Text(name, x + 28, y, 12, "start")]
        x += text_width(name, 12) + 50
    return shapes, y + 20 * bool(traces)
