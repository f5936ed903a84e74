"""The report's outputs. Users' text goes into them escaped, and never into Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from IPython.display import HTML
from markupsafe import Markup

from bnlab.plots.markup import html_table, passage, tag
from bnlab.plots.shapes import BLUE, shorten

MAX_PRINTED_STATES = 20  # of one column
TRACK = "#8883"  # the colour of the line under a figure

Row = dict[str, Any]  # the cells of a row, by the heads of their columns


def block(*parts: str) -> HTML:
    return HTML(passage(*parts))


def bullets(points: Iterable[str]) -> Markup:
    """A list of the points that are not empty."""
    items = [tag("li", point) for point in points if point]
    return tag("ul", *items) if items else Markup()


def sentences(*texts: str) -> str:
    """The texts that are not empty, as one paragraph."""
    return " ".join(filter(None, texts))


def aside(text: str) -> Markup:
    """Small, pale text."""
    return tag("small", text, style="opacity:0.75")


def table(rows: Sequence[Row], n_left: int) -> Markup:
    """A table whose first `n_left` columns are aligned left."""
    return html_table(list(rows[0]), [list(row.values()) for row in rows], n_left)


def whole_numbers(counts: Mapping[str, float]) -> Row:
    return {head: f"{count:,.0f}" for head, count in counts.items()}


def bars(counts: Mapping[Any, float]) -> Markup:
    """Each state with its count, over a bar that is as long as its share."""
    total = sum(counts.values()) or 1
    boxes = []
    for state, count in list(counts.items())[:MAX_PRINTED_STATES]:
        label = shorten(state, 40), " ", aside(f"×{count:,.0f}")
        boxes.append(underlined(label, 0, count / total, "min-width:5.5em;margin:0 0.8em 4px 0", "5.5em"))
    if len(counts) > MAX_PRINTED_STATES:
        return tag("div", *boxes, f"and {len(counts) - MAX_PRINTED_STATES:,} more")
    return tag("div", *boxes)


def underlined(label: Sequence[str], start: float, end: float, style: str, length: str = "100%") -> Markup:
    """A label over a line, which is coloured between two shares of its length."""
    colours = f"{TRACK} {start:.0%},{BLUE} 0 {end:.0%},{TRACK} 0"
    line = f"background:linear-gradient(90deg,{colours}) 0 100%/{length} 4px no-repeat;print-color-adjust:exact"
    return tag("span", *label, style=f"display:inline-block;padding-bottom:4px;{style};{line}")


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Names in a sentence.

    >>> quoted(["age", "sex", "blood type"]), quoted("abcd", most=2)
    ('“age”, “sex” and “blood type”', '“a”, “b” and 2 more')
    """
    texts = [f"“{name}”" for name in names]
    *first, last = texts if len(texts) <= most else [*texts[:most], f"{len(texts) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last
