"""What a picture is made of: paths and texts. They are written as SVG here, and viewer.js paints them on a canvas."""

import base64
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from markupsafe import Markup, escape

from bnlab.plots.wording import LEFT_TO_RIGHT_MARK, in_reading_order

# Okabe and Ito's colours, which colour-blind readers can tell apart. They show on white and on black.
BLUE, ORANGE, GREEN, PINK = "#1f83c4", "#e69f00", "#009e73", "#cc79a7"
SKY, RED, YELLOW = "#56b4e9", "#d55e00", "#f0e442"
VIOLET, BROWN, OLIVE, WINE = "#7c5cd6", "#8c6239", "#999933", "#a8285f"  # where six are too few
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, VIOLET, BROWN, OLIVE, WINE)
GREY = "#7d838d"
INK, WHITE = "#1c2027", "#ffffff"  # in a dark theme, viewer.js puts the theme's own in their place
FONT = "Arial, Helvetica, sans-serif"

UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")  # XML has no place for these


class Path(NamedTuple):
    path: str  # in SVG's notation
    fill: str = "none"
    stroke: str = "none"
    width: float = 1
    dash: str = ""
    opacity: float = 1

    def svg(self) -> str:
        style = f'fill="{escape(self.fill)}"'
        if self.stroke != "none":
            style += f' stroke="{escape(self.stroke)}" stroke-width="{self.width:g}"'
        if self.dash:
            style += f' stroke-dasharray="{self.dash}"'
        if self.opacity < 1:
            style += f' opacity="{self.opacity:g}"'
        return f'<path d="{self.path}" {style}/>' if self.path else ""


class Text(NamedTuple):
    text: str
    x: float
    y: float  # of the middle of the line
    size: int = 13
    anchor: str = "middle"
    bold: bool = False
    fill: str = INK

    def svg(self) -> str:
        style = f'font-size="{self.size}" text-anchor="{self.anchor}" fill="{self.fill}"'
        if self.bold:
            style += ' font-weight="bold"'
        return f'<text x="{self.x:.0f}" y="{self.y + 0.35 * self.size:.0f}" {style}>{escape(self.text)}</text>'


Shape = Path | Text
Point = tuple[float, float]


def path(command: str, *points: Point) -> str:
    """A piece of a path.

    >>> path("M", (0, 0), (1.04, 2.5))
    'M0 0 1 2.5'
    """
    return command + " ".join(f"{round(number, 1) + 0:g}" for point in points for number in point)


def box(x: float, y: float, width: float, height: float, radius: float = 0) -> str:
    """The path of a rectangle with round corners, given its top left."""
    corners = [(x + width, y, 1, 0), (x + width, y + height, 0, 1), (x, y + height, -1, 0), (x, y, 0, -1)]
    if not radius:
        return path("M", *(corner[:2] for corner in corners)) + "Z"
    arc = f"A{radius:g} {radius:g} 0 0 1 "
    turns = [
        path("L", (x - dx * radius, y - dy * radius)) + path(arc, (x - dy * radius, y + dx * radius))
        for x, y, dx, dy in corners
    ]
    return "M" + "".join(turns)[1:] + "Z"


def group(shapes: Iterable[Shape], x: float = 0, y: float = 0) -> str:
    """The shapes as SVG, with their origin at a point."""
    return f'<g transform="{path("translate(", (x, y))})">{"".join(shape.svg() for shape in shapes)}</g>'


def document(content: str, width: float, height: float) -> str:
    """A whole SVG image, on paper of its own so that it can be read on any background."""
    size = f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}"'
    paper = Path(box(0, 0, width, height, 6), WHITE).svg()
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONT}">{paper}{content}</svg>'


def image_tag(svg: str, description: str) -> Markup:
    """An SVG image in the one form that JupyterLab's sanitiser keeps."""
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return Markup('<img src="{}" alt="{}" style="max-width:100%">').format(source, description)


def shorten(value: object, most: int = 32) -> str:
    """A name or state as one line of at most so many letters. It loses its middle, as names often differ at the end.

    >>> shorten("blood pressure at visit 12", 16)
    'blood pres…it 12'
    """
    text = UNPRINTABLE.sub(" ", str(value))
    tail = most // 3
    return in_reading_order(text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}")


def shorten_all(values: Iterable[object], most: int = 32) -> list[str]:
    """`shorten` for texts that are shown together. Those that would look alike show the part in which they differ.

    >>> shorten_all(["pain in the left knee at night", "pain in the right knee at night", "none"], 16)
    ['…left knee at n…', '…right knee at …', 'none']
    """
    texts = list(map(str, values))
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[shorten(text, most)].append(text)
    short: dict[str, str] = {}
    used: Counter[str] = Counter()
    for label_of_all, group_of_alike in alike.items():
        for text in group_of_alike:
            label = _own_part(text, group_of_alike, most) if len(group_of_alike) > 1 else label_of_all
            used[label] += 1
            short[text] = label if used[label] == 1 else f"{shorten(label, most - 6)} ({used[label]})"
    return [short[text] for text in texts]


def _own_part(text: str, alike: list[str], most: int) -> str:
    """The text from the word in which the group first differs; or, if that leaves two alike, in which those do."""
    differ = next(position for position, letters in enumerate(zip_longest(*alike)) if len(set(letters)) > 1)
    start = max(text.rfind(" ", 0, differ) + 1, differ - most // 4)
    part = f"…{text[start:]}" if start else text
    if len(part) <= most:
        return shorten(part, most)
    end = start + most - 2
    still_alike = [other for other in alike if other[start:end] == text[start:end]]
    if 1 < len(still_alike) < len(alike):
        return _own_part(text, still_alike, most)
    return shorten(f"{part[: most - 1]}…", most)


def text_width(text: str, size: int = 13) -> int:
    """About how many pixels a text takes in FONT. No font is measured, so a layout is the same on every machine."""
    return size * sum(map(_letter_width, text)) // 100


def _letter_width(letter: str) -> int:
    """In hundredths of the font's size."""
    if letter == LEFT_TO_RIGHT_MARK:
        return 0
    if letter in "mwMW%@…" or unicodedata.east_asian_width(letter) in "WF":
        return 95
    if letter in "ijlftrI .,:;'!|()[]/-":
        return 31
    return 71 if letter.isupper() else 56
