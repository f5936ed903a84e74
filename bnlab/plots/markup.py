"""Pieces of HTML in which users' text stays text."""

from collections.abc import Sequence

from markupsafe import Markup

LONG_WORD = 12  # letters


def tag(name: str, *content: object, style: str = "") -> Markup:
    """An HTML element with this CSS. Its content is other elements, and values to show as text.

    >>> print(tag("p", tag("b", "<5"), " & more"))
    <p><b>&lt;5</b> &amp; more</p>
    """
    attributes = Markup(' style="{}"').format(style) if style else ""
    return Markup("<{0}{1}>{2}</{0}>").format(name, attributes, _joined(content))


def html_table(header: Sequence[str], rows: Sequence[Sequence[object]], n_left: int) -> Markup:
    """An HTML table, or nothing if it has no rows. The first `n_left` columns are aligned left, the others right.

    >>> ">a &lt; b</td>" in html_table(["rule", "cases"], [["a < b", 12]], 1)
    True
    """

    def line(kind: str, cells: Sequence[object]) -> Markup:
        styles = [*map(_left, cells[:n_left]), *["text-align:right"] * (len(header) - n_left)]
        return tag("tr", *(tag(kind, cell, style=style) for cell, style in zip(cells, styles, strict=True)))

    body = [line("td", row) for row in rows]
    return tag("table", tag("thead", line("th", header)), tag("tbody", *body)) if rows else Markup()


def _left(cell: object) -> str:
    """The style of a cell of text. Paper cannot scroll, so a long word may break, but a short one has its room."""
    text = cell.striptags() if isinstance(cell, Markup) else str(cell)
    letters = min(max(map(len, text.split()), default=0), LONG_WORD)
    return f"text-align:left;overflow-wrap:anywhere;min-width:{letters}ch"


def plain_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A notebook's output of a table under a sentence, in only those tags that a sanitised export lets through."""
    heading = [tag("b", text) for text in header]
    lines = [tag("tr", *(tag("td", cell, style="text-align:left") for cell in row)) for row in (heading, *rows)]
    return passage(tag("div", caption, style="margin-bottom:1em"), tag("table", *lines) if rows else "")


def passage(*parts: str) -> str:
    """The HTML of one output of a notebook, from elements and from plain texts, each of which becomes a paragraph.

    >>> "<p>age &lt; 14</p>" in passage("age < 14")
    True
    """
    elements = [part if isinstance(part, Markup) else tag("p", part) for part in parts if part]
    # The classes keep a notebook from reading the dollar signs in users' text as mathematics.
    return str(Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>').format(_joined(elements)))


def _joined(parts: Sequence[object]) -> Markup:
    """Only `Markup` passes as HTML: a user's value is text even if it has an `__html__` method."""
    return Markup().join(part if isinstance(part, Markup) else str(part) for part in parts)
