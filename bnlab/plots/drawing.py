"""How nodes, edges and a legend look."""

import math
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from bnlab.plots.shapes import (
    BLUE,
    GREY,
    INK,
    WHITE,
    YELLOW,
    Path,
    Point,
    Shape,
    Text,
    box,
    group,
    path,
    shorten,
    shorten_all,
    text_width,
)
from bnlab.plots.wording import Labels, percents

TITLE, ROW, LINE = 26, 17, 21  # the heights in pixels of a node's name, of a bar, and of a line of the legend
MAX_BARS, MAX_TARGET_BARS = 6, 12  # in a node
MAX_NOTE = 2000  # letters
BAR_LETTERS = 18  # of the text on a bar
TIP_ROWS, TIP_COLUMNS = 12, 8  # what fits into a tooltip within the smallest frame
TIP_PARENTS, TIP_STATES = 3, 4  # a CPT of more parents is too wide, and shows the extreme rows of so many states


class DrawnNode(NamedTuple):
    """A variable as it is drawn."""

    name: Hashable = ""
    colour: str = BLUE
    bold: bool = False
    bars: pd.Series | None = None  # a probability for each state
    tip: str = ""
    table: pd.DataFrame | None = None  # shown under the tip
    least: Point = (0, 0)  # its smallest width and height
    label: str = ""  # shown in place of its name
    intervals: pd.DataFrame | None = None  # `low` and `high` for each bar
    faded: bool = False
    letters: int = 32  # the most that its title shows
    highlighted: bool = False
    most_bars: int = MAX_BARS

    def title(self) -> str:
        return self.label or str(self.name)

    def size(self) -> Point:
        """Room for its name in bold and for any of its states, so that evidence never moves a node."""
        width = 1.05 * text_width(shorten(self.title(), self.letters)) + 14
        if self.bars is None:
            return round(max(width, 44, self.least[0])), max(TITLE + 2, self.least[1])
        texts = self._bar_texts(self.bars)
        n_bars = min(len(self.bars), self.most_bars)
        if len(self.bars) > n_bars:
            texts.append(f"{len(self.bars)} others")
        longest = max(text_width(text, 12) for text in texts)
        return round(max(width, longest + 60, 92, self.least[0])), TITLE + ROW * n_bars + 3

    def rows(self) -> list[tuple[int | None, str, float]]:
        """The position of its state, the text and the length of each bar. The least probable states share the last."""
        if self.bars is None:
            return []
        texts = self._bar_texts(self.bars)
        shares = self.bars.round(12)
        rows: list[Any] = list(zip(range(len(texts)), texts, shares, strict=True))
        if len(rows) <= self.most_bars:
            return rows
        rows.sort(key=lambda row: -row[2])
        kept = rows[: self.most_bars - 1]
        rest = rows[self.most_bars - 1 :]
        return [*sorted(kept), (None, f"{len(rest)} others", sum(row[2] for row in rest))]

    def shapes(self) -> list[Shape]:
        """Its shapes, around its centre."""
        (width, height) = self.size()
        rows = self.rows()
        left = -width / 2
        top = -height / 2
        room = width - 8
        outline = box(left, top, width, height, 6)
        ink, pale = (GREY, 0.5) if self.faded else (INK, 1)
        shapes: list[Shape] = [
            Path(outline, WHITE),
            Path(outline, self.colour, opacity=0.22 if self.bold else 0.09 * pale),
            Path(outline, stroke=self.colour, width=2.2 if self.bold else 1.1, opacity=pale),
            Text(
                shorten(self.title(), self.letters), 0, top + 14 if rows else 0, bold=self.bold or bool(rows), fill=ink
            ),
        ]
        for i, ((state, text, share), figure) in enumerate(zip(rows, percents(row[2] for row in rows), strict=True)):
            y = top + TITLE + ROW * i
            shapes += [
                Path(box(left + 4, y, room * share, ROW - 2), self.colour, opacity=0.45 * pale),
                Text(text, left + 7, y + 7.5, 12, "start", fill=ink),
                Text(figure, -left - 7, y + 7.5, 12, "end", fill=ink),
            ]
            if self.intervals is not None and state is not None:
                low, high = (left + 4 + room * self.intervals[end].iloc[state] for end in ("low", "high"))
                shapes.append(Path(box(low, y + ROW - 3, max(high - low, 1), 1.6), ink))
        if self.highlighted:
            shapes.insert(0, Path(outline, stroke=YELLOW, width=11, opacity=0.8))
        return shapes

    def _bar_texts(self, bars: pd.Series) -> list[str]:
        """A long title makes room for longer states."""
        room = len(shorten(self.title(), self.letters)) - len("100%")
        return shorten_all(bars.index, max(BAR_LETTERS, room))


class DrawnEdge(NamedTuple):
    """An edge as it is drawn."""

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
    pull: float = 1  # how near it draws its ends together, in a graph that is too dense for layers

    def label_size(self) -> Point:
        return round(1.05 * text_width(shorten(self.label, 24), 12)) + 14, 20

    def shapes(self, route: Sequence[Point], sideways: bool, label_at: Point | None = None) -> list[Shape]:
        """Its shapes along a route, the line first. A route of three points is one curve, and others pass layers."""
        is_curve = len(route) == 3
        if is_curve:
            leaving = _direction(*route[:2])
            (dx, dy) = _direction(*route[1:])
        elif sideways:
            leaving = dx, dy = math.copysign(1, route[-1][0] - route[0][0]), 0
        else:
            leaving = dx, dy = 0, math.copysign(1, route[-1][1] - route[0][1])
        x, y = route[-1]
        length = 7 + self.width if self.directed else 0
        neck = (x - dx * length, y - dy * length)
        wing = 3 + self.width * 0.7
        if is_curve:
            line = path("M", route[0]) + path("Q", route[1], neck)
        else:
            before = min(route[-2], neck, key=lambda point: point[0] * dx + point[1] * dy)
            line = _curve([*route[:-2], before, neck], sideways)
        shapes: list[Shape] = [Path(line, "none", self.colour, self.width, self.dash, self.opacity)]
        if self.directed:
            head = path("M", (x, y), *((neck[0] + side * dy, neck[1] - side * dx) for side in (wing, -wing))) + "Z"
            shapes.append(Path(head, WHITE if self.reversible else self.colour, self.colour, 1.2, "", self.opacity))
        if self.reversible:
            ring = box(route[0][0] + 3.5 * (leaving[0] - 1), route[0][1] + 3.5 * (leaving[1] - 1), 7, 7, 3.5)
            shapes.append(Path(ring, WHITE, self.colour, 1.2))
        if label_at:
            (x, y) = label_at
            (width, height) = self.label_size()
            pill = box(x - width / 2, y - height / 2, width, height, height / 2)
            label = Text(shorten(self.label, 24), round(x, 1), round(y, 1), 12, bold=self.highlighted)
            shapes += [Path(pill, WHITE, self.colour, 1.4), label]
        if self.highlighted:
            shapes.insert(0, Path(line, "none", YELLOW, self.width + 10, opacity=0.45))
        return shapes


Legend = dict[str, DrawnNode | DrawnEdge]  # a sample for each text


def _direction(start: Point, end: Point) -> Point:
    length = math.dist(start, end) or 1
    return (end[0] - start[0]) / length, (end[1] - start[1]) / length


def _curve(points: Sequence[Point], sideways: bool) -> str:
    """A path that is by turns straight and bent, and has no corner."""
    pieces = [path("M", *points[:2])]
    for (x0, y0), (x1, y1), after in zip(points[1::2], points[2::2], points[3::2], strict=False):
        dx, dy = (0.45 * (x1 - x0), 0) if sideways else (0, 0.45 * (y1 - y0))
        pieces += [path("C", (x0 + dx, y0 + dy), (x1 - dx, y1 - dy), (x1, y1)), path("L", after)]
    return "".join(pieces)


def legend_key(meaning: str, sample: DrawnNode | DrawnEdge) -> tuple[list[Shape], int]:
    """The shapes of one entry of a legend, and their width."""
    meaning = shorten(meaning, 70)
    y = LINE / 2
    if isinstance(sample, DrawnNode):
        swatch = box(3, y - 6, 16, 12, 3)
        end = 19
        shapes: list[Shape] = [Path(swatch, sample.colour, opacity=0.3), Path(swatch, stroke=sample.colour, width=1.5)]
        if sample.highlighted:
            shapes = [Path(swatch, stroke=YELLOW, width=7), Path(swatch, WHITE, GREY)]
    else:
        shapes = sample.shapes([(1, y), (1, y), (33, y), (33, y)], sideways=True)
        end = 33
    return [*shapes, Text(meaning, end + 6, y, 12, "start")], end + text_width(meaning, 12) + 22


def caption(note: str, legend: Mapping[str, DrawnNode | DrawnEdge], width: float) -> tuple[str, Point]:
    """A note over a legend as SVG, wrapped at a width; and the size that they take."""
    paragraphs = [shorten(text, MAX_NOTE) for text in note[:MAX_NOTE].split("\n")]
    lines = [line for text in paragraphs for line in textwrap.wrap(text, int(width / 6.3))]
    entries: list[Any] = [([Text(line, 0, LINE / 2, anchor="start")], text_width(line), True) for line in lines]
    entries += [(*legend_key(*entry), i == 0) for i, entry in enumerate(legend.items())]
    svg = ""
    x = 0
    y = 4 - LINE
    right = 0
    for shapes, room, starts_line in entries:
        if starts_line or x + room > width:
            x = 12
            y = y + LINE
        svg += group(shapes, x, y)
        x, right = x + room, max(right, x + room + 12)
    return svg, (right, y + LINE)


def tip_rows(table: pd.DataFrame | None, labels: Labels = None) -> list[list[str]]:
    """A table as the rows of a tooltip, the heading first. If it is cut short, a last row says so.

    >>> tip_rows(pd.DataFrame({"yes": [0.25]}, index=pd.Index(["no"], name="smoke")))
    [['smoke', 'yes'], ['no', '0.250']]
    """
    if table is None:
        return []
    names = ["" if name is None else (labels or {}).get(name, name) for name in table.index.names]
    size = f"{len(table):,} × {table.shape[1]:,}"
    if table.index.nlevels > TIP_PARENTS and len(table) > TIP_ROWS:
        return [*_extreme_rows(table, names), [f"The extreme rows of a CPT of {size}"]]
    corner = table.iloc[:TIP_ROWS, :TIP_COLUMNS]
    has_parents = table.index.name is not None or table.index.dtype.kind != "i"
    levels = range(table.index.nlevels if has_parents else 0)
    heading = shorten_all(names[: len(levels)], 24) + shorten_all(corner.columns, 24)
    columns = [shorten_all(corner.index.get_level_values(level), 24) for level in levels]
    columns += [shorten_all(map(_cell, column), 24) for column in corner.to_numpy(object).T]
    rows = [heading, *map(list, zip(*columns, strict=True))]
    return rows if corner.shape == table.shape else [*rows, [f"Part of a table of {size}"]]


def _extreme_rows(cpt: pd.DataFrame, parents: list[Any]) -> list[list[str]]:
    """The rows of a CPT in which each state is likeliest. They stand as columns, so that many parents fit."""
    chosen = cpt.iloc[cpt.to_numpy().round(12).argmax(axis=0)[:TIP_STATES], :TIP_STATES]
    states = shorten_all(chosen.columns, 16)
    titles = shorten_all(parents, 24)
    rows = [[title, *shorten_all(chosen.index.get_level_values(i), 20)] for i, title in enumerate(titles)]
    room = TIP_ROWS - len(states)
    if len(rows) > room:
        rows[room - 1 :] = [[f"and {len(rows) - room + 1} more parents"]]
    rows += [[f"P({state})", *map(_cell, column)] for state, column in zip(states, chosen.to_numpy().T, strict=True)]
    return [["", *(f"highest P({state})" for state in states)], *rows]


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if 0 < value < 0.001:
        return "<0.001"
    value = round(value, 12)
    return ">0.999" if 0.999 < value < 1 else f"{value:.3f}"
