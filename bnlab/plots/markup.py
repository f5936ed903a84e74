"""Pieces of HTML in which users' text stays text."""

from collections.abc import Sequence
from html import escape

from markupsafe import Markup


def tag(name: str, *content: object, style: str = "") -> Markup:
    """An HTML element in which text stays text.

    Parameters
    ----------
    name : str
        The element's tag.
    *content
        Other elements, and values to show as text.
    style : str, default ""
        Its CSS.

    Returns
    -------
    str

    Examples
    --------
    >>> tag("p", tag("b", "<5"), " & more")
    '<p><b>&lt;5</b> &amp; more</p>'
    """
    inner = "".join(part if isinstance(part, Markup) else escape(str(part)) for part in content)
    return Markup(f'<{name} style="{escape(style)}">{inner}</{name}>' if style else f"<{name}>{inner}</{name}>")


def html_table(header: Sequence[str], rows: Sequence[Sequence[object]], n_left: int) -> Markup:
    """An HTML table, or nothing if it has no rows.

    Parameters
    ----------
    header, rows : sequence
        The texts of the heading, and the cells of each row.
    n_left : int
        How many columns are aligned left. The others are aligned right.

    Returns
    -------
    str

    Examples
    --------
    >>> ">a &lt; b</td>" in html_table(["rule", "cases"], [["a < b", 12]], 1)
    True
    """
    sides = ["text-align:left"] * n_left + ["text-align:right"] * (len(header) - n_left)

    def line(kind: str, cells: Sequence[object]) -> Markup:
        return tag("tr", *(tag(kind, cell, style=side) for cell, side in zip(cells, sides, strict=True)))

    body = [line("td", row) for row in rows]
    return tag("table", tag("thead", line("th", header)), tag("tbody", *body)) if rows else Markup()


def passage(*parts: str) -> str:
    """The HTML of one output of a notebook.

    Parameters
    ----------
    *parts : str
        Elements from `tag` or `html_table`, and plain texts, each of which becomes a paragraph.

    Returns
    -------
    str

    Examples
    --------
    >>> "<p>age &lt; 14</p>" in passage("age < 14")
    True
    """
    inner = "".join(part if isinstance(part, Markup) else tag("p", part) for part in parts if part)
    # The classes keep a notebook from reading the dollar signs in users' text as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{inner}</div>'
