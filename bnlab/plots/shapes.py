"""What a picture is made of: shapes and texts. They are written as SVG here, and painted on a canvas by viewer.js."""

import base64
import re
import unicodedata
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

# Okabe and Ito's colours, which colour-blind readers can tell apart. They show on white and on black.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW = (
    "#1f83c4",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
)
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
GREY = "#7d838d"
INK, PAPER = "#1c2027", "#ffffff"  # in a dark theme, viewer.js puts the theme's own in their place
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
        line = f' stroke="{self.stroke}" stroke-width="{self.width:g}"' * (self.stroke != "none")
        line += f' stroke-dasharray="{self.dash}"' * bool(self.dash) + f' opacity="{self.opacity:g}"' * (
            self.opacity < 1
        )
        return f'<path d="{self.path}" fill="{self.fill}"{line}/>'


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
        style += ' font-weight="bold"' * self.bold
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
    paper = Path(box(0, 0, width, height, 6), PAPER).svg()
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONT}">{paper}{content}</svg>'


def image_tag(svg: str, description: str) -> str:
    """An SVG image in the one form that JupyterLab's sanitiser keeps."""
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return f'<img src="{source}" alt="{escape(description)}" style="max-width:100%">'


def shorten(value: object, most: int = 32) -> str:
    """A name or state as one line of text. A long one loses its middle, since names often differ at their ends.

    >>> shorten("blood pressure at visit 12", 16)
    'blood pres…it 12'
    """
    text, tail = UNPRINTABLE.sub(" ", str(value)), most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def text_width(text: str, size: int = 13) -> int:
    """About how many pixels a text takes in FONT. No font is measured, so a layout is the same on every machine."""
    return size * sum(map(_letter_width, text)) // 100


def _letter_width(letter: str) -> int:
    """In hundredths of the font's size."""
    if letter in "mwMW%@…" or unicodedata.east_asian_width(letter) in "WF":
        return 95
    return 31 if letter in "ijlftrI .,:;'!|()[]/-" else 71 if letter.isupper() else 56
