"""How nodes, edges and a legend look."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from bnlab.plots.shapes import (
    BLUE,
    GREY,
    PAPER,
    YELLOW,
    Path,
    Point,
    Shape,
    Text,
    box,
    group,
    path,
    shorten,
    text_width,
)
from bnlab.plots.wording import Labels, short_percent

TITLE, ROW, MAX_BARS = 26, 17, 6  # the heights of a node's name and of a bar; the most bars in a node
TIP_ROWS, TIP_COLUMNS = 12, 8
LINE = 21  # of a note or a legend


class Node(NamedTuple):
    name: Hashable = ""
    colour: str = BLUE
    bold: bool = False
    bars: pd.Series | None = None  # a probability for each state
    tip: str = ""
    table: pd.DataFrame | None = None  # shown under the tip
    least: Point = (0, 0)  # of its size
    label: str = ""  # shown in place of its name

    def title(self) -> str:
        return self.label or str(self.name)

    def size(self) -> Point:
        """Room for its name in bold and for any of its states, so that evidence never moves a node."""
        width = 1.05 * text_width(shorten(self.title())) + 14
        if self.bars is None:
            return round(max(width, 44, self.least[0])), max(TITLE + 2, self.least[1])
        longest = max(text_width(shorten(state, 18), 12) for state in self.bars.index)
        return round(max(width, longest + 58, 92)), TITLE + ROW * min(len(self.bars), MAX_BARS) + 3

    def rows(self) -> list[tuple[int | None, str, float]]:
        """The position of its state, the label and the length of each bar. The least probable states share the last."""
        if self.bars is None:
            return []
        rows: list[Any] = [(i, shorten(state, 18), round(p, 12)) for i, (state, p) in enumerate(self.bars.items())]
        if len(rows) <= MAX_BARS:
            return rows
        rows.sort(key=lambda row: -row[2])
        kept, rest = rows[: MAX_BARS - 1], rows[MAX_BARS - 1 :]
        return [*sorted(kept), (None, f"+{len(rest)}", sum(row[2] for row in rest))]

    def shapes(self) -> list[Shape]:
        """Its shapes, around its centre."""
        (width, height), rows = self.size(), self.rows()
        left, top = -width / 2, -height / 2
        outline = box(left, top, width, height, 6)
        shapes: list[Shape] = [
            Path(outline, PAPER),
            Path(outline, self.colour, opacity=0.22 if self.bold else 0.09),
            Path(outline, stroke=self.colour, width=2.2 if self.bold else 1.1),
            Text(shorten(self.title()), 0, top + 14 if rows else 0, bold=self.bold or bool(rows)),
        ]
        for i, (_, label, share) in enumerate(rows):
            y = top + TITLE + ROW * i
            shapes += [
                Path(box(left + 4, y, (width - 8) * share, ROW - 2), self.colour, opacity=0.45),
                Text(label, left + 7, y + 7.5, 12, "start"),
                Text(short_percent(share), -left - 7, y + 7.5, 12, "end"),
            ]
        return shapes


class Edge(NamedTuple):
    source: Hashable = ""
    target: Hashable = ""
    colour: str = GREY
    width: float = 1.4
    dash: str = ""
    opacity: float = 1
    reversible: bool = False
    directed: bool = True  # if not, it has no head, and its source is placed after its target
    highlighted: bool = False
    label: str = ""
    tip: str = ""

    def label_size(self) -> Point:
        return round(1.05 * text_width(shorten(self.label, 24), 12)) + 14, 20

    def shapes(self, route: Sequence[Point], sideways: bool, label_at: Point | None = None) -> list[Shape]:
        """Its shapes along a route, the line first."""
        forward = 1 if route[-1][not sideways] > route[0][not sideways] else -1
        dx, dy = (forward, 0) if sideways else (0, forward)
        (x, y), length = route[-1], (7 + self.width) * self.directed
        neck, wing = (x - dx * length, y - dy * length), 3 + self.width * 0.7
        before = min(route[-2], neck, key=lambda point: point[0] * dx + point[1] * dy)
        line = _curve([*route[:-2], before, neck], sideways)
        shapes: list[Shape] = [Path(line, "none", self.colour, self.width, self.dash, self.opacity)]
        if self.directed:
            head = path("M", (x, y), *((neck[0] + side * dy, neck[1] + side * dx) for side in (wing, -wing))) + "Z"
            shapes.append(Path(head, PAPER if self.reversible else self.colour, self.colour, 1.2, "", self.opacity))
        if self.reversible:
            ring = box(route[0][0] + 3.5 * (dx - 1), route[0][1] + 3.5 * (dy - 1), 7, 7, 3.5)
            shapes.append(Path(ring, PAPER, self.colour, 1.2))
        if label_at:
            (x, y), (width, height) = label_at, self.label_size()
            pill = box(x - width / 2, y - height / 2, width, height, height / 2)
            label = Text(shorten(self.label, 24), round(x, 1), round(y, 1), 12, bold=self.highlighted)
            shapes += [Path(pill, PAPER, self.colour, 1.4), label]
        glow = [Path(line, "none", YELLOW, self.width + 10, opacity=0.45)] * self.highlighted
        return [*glow, *shapes]


def _curve(points: Sequence[Point], sideways: bool) -> str:
    """A path that is by turns straight and bent, and has no corner."""
    pieces = [path("M", *points[:2])]
    for (x0, y0), (x1, y1), after in zip(points[1::2], points[2::2], points[3::2], strict=False):
        dx, dy = (0.45 * (x1 - x0), 0) if sideways else (0, 0.45 * (y1 - y0))
        pieces += [path("C", (x0 + dx, y0 + dy), (x1 - dx, y1 - dy), (x1, y1)), path("L", after)]
    return "".join(pieces)


def legend_key(meaning: str, sample: Node | Edge) -> tuple[list[Shape], int]:
    """The shapes of one entry of a legend, and their width."""
    meaning, y = shorten(meaning, 70), LINE / 2
    if isinstance(sample, Node):
        swatch, end = box(1, y - 6, 16, 12, 3), 17
        shapes: list[Shape] = [Path(swatch, sample.colour, opacity=0.3), Path(swatch, stroke=sample.colour, width=1.5)]
    else:
        shapes, end = sample.shapes([(1, y), (1, y), (33, y), (33, y)], sideways=True), 33
    return [*shapes, Text(meaning, end + 6, y, 12, "start")], end + text_width(meaning, 12) + 22


def caption(note: str, legend: Mapping[str, Node | Edge], width: float) -> tuple[str, Point]:
    """A note over a legend as SVG, wrapped at a width; and the size that they take."""
    lines = textwrap.wrap(shorten(note, 2000), int(width / 6.6))
    entries: list[Any] = [([Text(line, 0, LINE / 2, anchor="start")], text_width(line), True) for line in lines]
    entries += [(*legend_key(*entry), i == 0) for i, entry in enumerate(legend.items())]
    svg, x, y, right = "", 0, 4 - LINE, 0
    for shapes, room, starts_line in entries:
        if starts_line or x + room > width:
            x, y = 12, y + LINE
        svg += group(shapes, x, y)
        x, right = x + room, max(right, x + room + 12)
    return svg, (right, y + LINE)


def tip_rows(table: pd.DataFrame | None, labels: Labels = None) -> list[list[str]]:
    """The corner of a table as rows of text, the heading first; then a row that says how much is left out.

    >>> tip_rows(pd.DataFrame({"yes": [0.25]}, index=pd.Index(["no"], name="smoke")))
    [['smoke', 'yes'], ['no', '0.250']]
    """
    if table is None:
        return []
    names = table.index.names
    levels = [i for i, name in enumerate(names) if name is not None or table.index.dtype.kind != "i"]
    keys = [key if len(names) > 1 else (key,) for key in table.index[:TIP_ROWS]]
    heading = ["" if names[i] is None else (labels or {}).get(names[i], names[i]) for i in levels] + list(
        table.columns[:TIP_COLUMNS]
    )
    cells = table.head(TIP_ROWS).to_numpy(object)[:, :TIP_COLUMNS]
    rows = [[*(key[i] for i in levels), *map(_cell, row)] for key, row in zip(keys, cells, strict=True)]
    cut = [[f"Part of a table of {len(table):,} × {table.shape[1]:,}"]] * (cells.shape != table.shape)
    return [[shorten(cell, 24) for cell in row] for row in (heading, *rows)] + cut


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return value
    return "<0.001" if 0 < value < 0.001 else f"{round(value, 12):.3f}"
