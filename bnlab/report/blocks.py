"""The report's outputs. Users' text goes into them escaped, and never into Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from IPython.display import HTML
from markupsafe import Markup

from bnlab.plots.markup import html_table, passage, tag
from bnlab.plots.shapes import shorten
from bnlab.plots.wording import percent

MAX_PRINTED_ROWS, MAX_PRINTED_STATES = 60, 20  # of a table; of one column in it
BLUE, GREY = "#0072b2", "#8883"


def block(*parts: str) -> HTML:
    return HTML(passage(*parts))


def bullets(points: Iterable[str]) -> Markup:
    """A list of the points that are not empty."""
    items = [tag("li", point) for point in points if point]
    return tag("ul", *items) if items else Markup()


def table(header: Sequence[str], rows: Sequence[Sequence[object]], n_left: int) -> Markup:
    """The first rows of a table."""
    rest = tag("p", f"These are the first {MAX_PRINTED_ROWS} of {len(rows):,}.") * (len(rows) > MAX_PRINTED_ROWS)
    return Markup(html_table(header, rows[:MAX_PRINTED_ROWS], n_left) + rest)


def bars(counts: Mapping[Any, float]) -> Markup:
    """Each state with its count, over a bar that is as long as its share."""

    def box(state: Any, count: float) -> Markup:
        label = shorten(state, 40), " ", tag("small", f"×{count:,.0f}", style="opacity:0.7")
        return _underlined(label, 0, count / (sum(counts.values()) or 1), "min-width:8em;margin:0 1em 4px 0", "8em")

    boxes = [box(state, count) for state, count in list(counts.items())[:MAX_PRINTED_STATES]]
    return tag("div", *boxes, f"and {len(counts) - MAX_PRINTED_STATES:,} more" * (len(counts) > MAX_PRINTED_STATES))


def interval_bar(share: float, low: float, high: float) -> Markup:
    """A share and its interval, over a line from 0% to 100% on which the interval is marked."""
    label = tag("b", percent(share)), " ", tag("small", f"({span(low, high)})")
    return _underlined(label, low, max(high, low + 0.01), "min-width:11em;white-space:nowrap", "100%")


def span(low: float, high: float) -> str:
    """An interval in words.

    >>> span(0.412, 0.7), span(0.004, 0.031)
    ('41% to 70%', '0.4% to 3.1%')
    """
    decimals = int(high - low < 0.02 or high < 0.1 or low > 0.9)
    return f"{low:.{decimals}%} to {high:.{decimals}%}"


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Names in a sentence.

    >>> quoted(["age", "sex", "blood type"]), quoted("abcd", most=2)
    ('“age”, “sex” and “blood type”', '“a”, “b” and 2 more')
    """
    texts = [f"“{name}”" for name in names]
    *first, last = texts if len(texts) <= most else [*texts[:most], f"{len(texts) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def _underlined(label: Sequence[str], start: float, end: float, style: str, length: str) -> Markup:
    colours = f"{GREY} {start:.0%},{BLUE} 0 {end:.0%},{GREY} 0"
    line = f"background:linear-gradient(90deg,{colours}) 0 100%/{length} 4px no-repeat;print-color-adjust:exact"
    return tag("span", *label, style=f"display:inline-block;padding-bottom:4px;{style};{line}")
