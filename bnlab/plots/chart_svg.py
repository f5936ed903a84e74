"""A chart as SVG, drawn from the same JSON that plotly.js draws. plotly's own export needs a browser.

It draws what bnlab's charts use, and no more: lines, points, texts and horizontal bars, with horizontal error bars.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from markupsafe import Markup

from bnlab.plots.shapes import GREY, Path, Shape, Text, box, document, group, path, text_width

CHART_WIDTH = 820
TOP = 14
BOTTOM = 45
DASH_PATTERNS = {"dot": "2 3", "dash": "7 4", "dashdot": "7 3 2 3", "longdash": "12 4"}

Trace = dict[str, Any]

# The settings that the image follows, each with the types or the only values that it can follow.
SCALAR = int | float
SERIES = list | tuple
FOLLOWED: dict[str, Any] = {
    **dict.fromkeys(["type", "orientation", "name", "mode", "xaxis", "yaxis", "offsetgroup", "line.color"], str),
    **dict.fromkeys(["title.text", "axis.title.text", "axis.anchor", "error_x.color"], str),
    **dict.fromkeys(["x", "y", "error_x.array", "error_x.arrayminus", "axis.domain"], SERIES),
    **dict.fromkeys(["text", "axis.range", "axis.tickvals", "axis.ticktext"], SERIES),
    **dict.fromkeys(["width", "height", "opacity", "line.width", "marker.size", "marker.opacity"], SCALAR),
    **dict.fromkeys(["axis.nticks", "axis.dtick", "error_x.thickness", "textfont.size", "bargap"], SCALAR),
    **dict.fromkeys(["showlegend", "axis.showticklabels", "axis.showgrid", "axis.visible", "axis.zeroline"], bool),
    "visible": bool | str,
    "marker.color": str | SERIES,
    "marker.symbol": ["circle", "circle-open"],
    "marker.line.width": [0],
    "line.dash": ["solid", *DASH_PATTERNS],
    "textposition": ["middle left", "middle right"],
    "error_x.symmetric": [False],
    "error_x.width": [0],
    "axis.rangemode": ["tozero", "normal"],
    "axis.type": ["linear"],
    "axis.zerolinecolor": [GREY],
    "axis.tickformat": [".1~%", "+.1~%", ".0%", "+.0%", ",.8~r", "+,.8~r"],
}
INTERACTIVE = ("hover", "modebar", "dragmode", "legendgroup", "uid", "uirevision", "customdata")  # no image has them


class Axis(NamedTuple):
    title: str
    ticks: dict[float, str]
    low: float
    high: float
    start: float  # the pixels of low and high
    end: float
    has_grid: bool
    has_zero_line: bool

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


def ignored_settings(figure: dict[str, Any]) -> list[str]:
    """The names of the settings that `chart_svg` does not follow."""
    names = [name for part in (figure["layout"], *figure["data"]) for name in _unfollowed(part)]
    names += ["text" for trace in figure["data"] if trace["type"] == "bar" and "text" in trace]
    if any(trace["type"] == "bar" and "width" in trace for trace in figure["data"]):
        names.append("width")
    return list(dict.fromkeys(names))


def _unfollowed(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if key == "template" or key.startswith(INTERACTIVE):
            continue
        if _holds_settings(value):
            yield from _unfollowed(value, f"{prefix}{key}.")
        elif not _is_followed(prefix + key, value):
            yield prefix + key


def _holds_settings(value: Any) -> bool:
    return isinstance(value, dict) and "bdata" not in value  # plotly packs a NumPy array into a dict


def _is_followed(name: str, value: Any) -> bool:
    name = re.sub(r"^[xy]axis\d*\.", "axis.", name)
    allowed = FOLLOWED.get(name, [])
    if isinstance(allowed, list):
        return isinstance(value, str | SCALAR) and value in allowed
    if name in ("marker.color", "axis.range") and isinstance(value, SERIES):
        return all(isinstance(one, str if name == "marker.color" else SCALAR) for one in value)
    return isinstance(value, allowed)


def _followed(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The settings without those that the image does not follow."""
    kept = {}
    for key, value in settings.items():
        if _is_followed(prefix + key, value):
            kept[key] = value
        elif _holds_settings(value):
            kept[key] = _followed(value, f"{prefix}{key}.")
    return kept


def chart_svg(figure: dict[str, Any]) -> str:
    """The figure, given as plotly's JSON, as SVG."""
    layout = _followed(figure["layout"])
    visible = [_followed(trace) for trace in figure["data"] if trace.get("visible", True) is True]
    panels: dict[tuple[str, str], list[Trace]] = {}
    for trace in visible:
        panels.setdefault((trace.get("xaxis", "x"), trace.get("yaxis", "y")), []).append(trace)
    width = layout.get("width", CHART_WIDTH)
    height = layout.get("height", 400)
    legend = [trace for trace in visible if trace.get("showlegend", True) and layout.get("showlegend", True)]
    shapes, top = _heading(_title(layout), legend, width)

    def axis(name: str, start: float, end: float) -> Axis:
        traces = [trace for pair, traces in panels.items() if name in pair for trace in traces]
        values = [value for trace in traces for value in _extent(trace, name[0])]
        return _axis(layout.get(f"{name[0]}axis{name[1:]}", {}), values, start, end)

    y_axes = {y: axis(y, height - BOTTOM, top) for _, y in panels}
    left = 40 + max((y.label_width() for y in y_axes.values()), default=0)
    upright = []  # the titles of the y axes
    for (x_name, y_name), traces in panels.items():
        x = axis(x_name, left, width - 24)
        y = y_axes[y_name]
        shapes += _grid(x, y, labelled=layout.get(f"xaxis{x_name[1:]}", {}).get("anchor", y_name) == y_name)
        upright.append(Text(y.title, -(y.start + y.end) / 2, x.start - 22 - y.label_width()))
        slots = list(dict.fromkeys(trace.get("offsetgroup") for trace in traces if trace["type"] == "bar"))
        for trace in traces:
            shapes += (
                _bars(trace, x, y, slots, layout.get("bargap", 0.2))
                if trace["type"] == "bar"
                else _scatter(trace, x, y)
            )
    return document(group(shapes) + f'<g transform="rotate(-90)">{group(upright)}</g>', width, height)


def _plain(text: object) -> str:
    """A text of plotly's as it shows, without entities."""
    return Markup(text).unescape()


def _title(settings: dict[str, Any]) -> str:
    return _plain(settings.get("title", {}).get("text", ""))


def _marker_colours(trace: Trace) -> list[str]:
    """The colour of each bar or point."""
    colour = trace.get("marker", {}).get("color") or trace.get("line", {}).get("color") or GREY
    colours = [colour] * len(trace["x"]) if isinstance(colour, str) else list(colour)
    return colours + [GREY] * max(len(trace["x"]) - len(colours), 1)


def _by_colour(trace: Trace) -> dict[str, list[tuple[float, float]]]:
    """The points that have each colour."""
    points: dict[str, list[tuple[float, float]]] = {}
    for x, y, colour in zip(trace["x"], trace["y"], _marker_colours(trace), strict=False):
        if None not in (x, y):
            points.setdefault(colour, []).append((x, y))
    return points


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
    if trace["type"] == "bar":
        ends.append(0)
    return [x for x, _ in _points(trace)] + ends


def _axis(settings: dict[str, Any], values: list[float], start: float, end: float) -> Axis:
    if settings.get("rangemode") == "tozero" or not values:
        values = [*values, 0]
    margin = 0.05 * (max(values) - min(values)) or 1
    low, high = settings.get("range", (min(values) - margin, max(values) + margin))
    start, end = (start + share * (end - start) for share in settings.get("domain", (0, 1)))
    if "tickvals" in settings:
        texts = settings.get("ticktext", settings["tickvals"])
        ticks = {at: _plain(text) for at, text in zip(settings["tickvals"], texts, strict=False)}
    else:
        least = abs(high - low) / settings.get("nticks", 7)
        power = 10.0 ** math.floor(math.log10(least))
        step = min(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        step = settings.get("dtick", step)
        places = [i * step for i in range(math.ceil(min(low, high) / step), math.floor(max(low, high) / step) + 1)]
        ticks = {at: _tick_text(at, settings.get("tickformat", "")) for at in places}
    if not settings.get("showticklabels", True):
        ticks = dict.fromkeys(ticks, "")
    if not settings.get("visible", True):
        return Axis("", {}, low, high, start, end, has_grid=False, has_zero_line=False)
    has_zero_line = settings.get("zeroline", False) and min(low, high) <= 0 <= max(low, high)
    return Axis(_title(settings), ticks, low, high, start, end, settings.get("showgrid", True), has_zero_line)


def _tick_text(value: float, tick_format: str) -> str:
    sign = "+" if "+" in tick_format and value > 0 else ""
    return f"{sign}{100 * value:.4g}%" if "%" in tick_format else f"{sign}{value:,.10g}"


def _grid(x: Axis, y: Axis, labelled: bool) -> list[Shape]:
    def lines(x_places: list[float], y_places: list[float]) -> str:
        upright = [path("M", (x(at), y.start), (x(at), y.end)) for at in x_places]
        return "".join(upright + [path("M", (x.start, y(at)), (x.end, y(at))) for at in y_places])

    grid = lines(*(list(axis.ticks) if axis.has_grid else [] for axis in (x, y)))
    zero_lines = lines(*([0.0] if axis.has_zero_line else [] for axis in (x, y)))
    shapes: list[Shape] = [Path(grid, stroke=GREY, opacity=0.2), Path(zero_lines, stroke=GREY)]
    shapes += [Text(label, x.start - 6, y(at), 12, "end") for at, label in y.ticks.items()]
    if labelled:
        shapes += [Text(label, x(at), y.start + 11, 12) for at, label in x.ticks.items()]
        shapes.append(Text(x.title, (x.start + x.end) / 2, y.start + 31))
    return shapes


def _stroke(line: str, trace: Trace) -> Path:
    style: dict[str, Any] = {"width": 10} if trace["type"] == "bar" else trace.get("line", {})
    colour = style.get("color") or _marker_colours(trace)[0]
    dash = DASH_PATTERNS.get(style.get("dash", ""), "")
    return Path(line, "none", colour, style.get("width", 2), dash, trace.get("opacity", 1))


def _error_lines(trace: Trace, x: Axis, y: Axis, shift: float = 0) -> Path:
    lines = [path("M", (x(low), y(at) + shift), (x(high), y(at) + shift)) for low, high, at in _error_bars(trace)]
    style = trace.get("error_x", {})
    return Path("".join(lines), stroke=style.get("color", _marker_colours(trace)[0]), width=style.get("thickness", 2))


def _opacity(trace: Trace) -> float:
    return trace.get("opacity", 1) * trace.get("marker", {}).get("opacity", 1)


def _scatter(trace: Trace, x: Axis, y: Axis) -> list[Shape]:
    points = [(x(a), y(b)) for a, b in _points(trace)]
    mode = trace.get("mode", "lines")
    shapes: list[Shape] = [_error_lines(trace, x, y)]
    if points and "lines" in mode:
        shapes.append(_stroke(path("M", *points), trace))
    if "markers" in mode:
        marker = trace.get("marker", {})
        radius = marker.get("size", 6) / 2 - 0.5
        is_open = marker.get("symbol") == "circle-open"
        for colour, places in _by_colour(trace).items():
            dots = "".join(box(x(a) - radius, y(b) - radius, 2 * radius, 2 * radius, radius) for a, b in places)
            shapes.append(Path(dots, "none" if is_open else colour, colour, opacity=_opacity(trace)))
    if "text" in mode:
        anchor, step = ("end", -4) if "left" in trace.get("textposition", "") else ("start", 4)
        texts = zip(points, trace.get("text", ()), strict=False)
        size = trace.get("textfont", {}).get("size", 13)
        shapes += [Text(_plain(text), a + step, b, size, anchor, fill=GREY) for (a, b), text in texts]
    return shapes


def _bars(trace: Trace, x: Axis, y: Axis, slots: list[Any], gap: float) -> list[Shape]:
    thickness = (1 - gap) * (y(1) - y(0)) / len(slots)
    offset = (slots.index(trace.get("offsetgroup")) - len(slots) / 2) * thickness
    shapes: list[Shape] = []
    for colour, points in _by_colour(trace).items():
        bars = "".join(box(x(0), y(place) + offset, x(length) - x(0), thickness) for length, place in points)
        shapes.append(Path(bars, colour, opacity=_opacity(trace)))
    return [*shapes, _error_lines(trace, x, y, offset + thickness / 2)]


def _heading(title: str, traces: list[Trace], width: float) -> tuple[list[Shape], float]:
    """The shapes of the title and the legend, and the y at which the panels begin."""
    shapes: list[Shape] = [Text(title, 40, TOP, 15, "start", bold=True)] if title else []
    x = 40
    y = TOP + 24 if title else TOP
    for trace in traces:
        name = _plain(trace.get("name", ""))
        if x + text_width(name, 12) > width - 40:
            x = 40
            y = y + 20
        shapes += [_stroke(path("M", (x, y), (x + 22, y)), trace), Text(name, x + 28, y, 12, "start")]
        x += text_width(name, 12) + 50
    return shapes, y + 20 if traces else y
