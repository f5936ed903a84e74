"""Pieces of HTML in which users' text stays text."""

from collections.abc import Sequence
from html import escape


class Safe(str):
    """HTML that needs no more escaping."""


def tag(name: str, *content: object, style: str = "") -> Safe:
    """An element.

    >>> tag("p", tag("b", "<5"), " & more")
    '<p><b>&lt;5</b> &amp; more</p>'
    """
    inner = "".join(part if isinstance(part, Safe) else escape(str(part)) for part in content)
    return Safe(f'<{name} style="{style}">{inner}</{name}>' if style else f"<{name}>{inner}</{name}>")


def html_table(header: Sequence[str], rows: Sequence[Sequence[object]], n_left: int) -> Safe:
    """A table, or nothing if it has no rows. The first columns are aligned left, and the others right."""
    sides = ["text-align:left"] * n_left + ["text-align:right"] * (len(header) - n_left)

    def line(kind: str, cells: Sequence[object]) -> Safe:
        return tag("tr", *(tag(kind, cell, style=side) for cell, side in zip(cells, sides, strict=True)))

    body = [line("td", row) for row in rows]
    return tag("table", tag("thead", line("th", header)), tag("tbody", *body)) if rows else Safe()


def passage(*parts: str) -> str:
    """The HTML of one output of a notebook. Plain text becomes a paragraph."""
    inner = "".join(part if isinstance(part, Safe) else tag("p", part) for part in parts if part)
    # The classes keep a notebook from reading the dollar signs in users' text as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{inner}</div>'
