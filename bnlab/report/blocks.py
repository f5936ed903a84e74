"""The report's outputs. Users' text goes into them escaped, and never into Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from IPython.display import HTML

from bnlab.errors import listing
from bnlab.plots.markup import Safe, html_table, passage, tag
from bnlab.plots.shapes import BLUE, shorten

MAX_ROWS, MAX_STATES = 60, 20  # of a table; of one column in it


def block(*parts: str) -> HTML:
    return HTML(passage(*parts))


def table(header: Sequence[str], rows: Sequence[Sequence[object]], n_left: int) -> Safe:
    """The first rows of a table."""
    rest = tag("p", f"These are the first {MAX_ROWS} of {len(rows):,}.") * (len(rows) > MAX_ROWS)
    return Safe(html_table(header, rows[:MAX_ROWS], n_left) + rest)


def bars(counts: Mapping[Any, float]) -> Safe:
    """Each state with its count, over a bar that is as long as its share."""

    def box(state: Any, count: float) -> Safe:
        share = count / (sum(counts.values()) or 1)
        bar = f"linear-gradient(90deg,{BLUE} {share:.0%},#8883 0) 0 100%/8em 4px no-repeat"
        style = f"display:inline-block;min-width:8em;margin:0 1em 4px 0;padding-bottom:4px;background:{bar}"
        return tag("span", shorten(state, 40), " ", tag("small", f"×{count:,.0f}", style="opacity:0.7"), style=style)

    boxes = [box(state, count) for state, count in list(counts.items())[:MAX_STATES]]
    return tag("div", *boxes, f"and {len(counts) - MAX_STATES:,} more" * (len(counts) > MAX_STATES))


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Names in a sentence.

    >>> quoted(["age", "blood type"])
    '“age”, “blood type”'
    """
    return listing((f"“{name}”" for name in names), most)
