"""Saving a picture. Graphs and charts are both drawn as SVG, and vl-convert makes the PNG and the PDF from that."""

import re
from collections.abc import Callable
from typing import Any

from bnlab.errors import check_choice
from bnlab.files import check_path, write_file

PICTURE_SUFFIXES = (".html", ".htm", ".svg", ".png", ".pdf")
PNG_SCALE = 3  # pixels of the file for each pixel of the screen: 288 dpi, which prints well
MAX_PIXELS = 40_000_000  # of a PNG, which takes 4 bytes for each while it is drawn


def save_picture(path: Any, svg: Callable[[], str], html: Callable[[], str]) -> None:
    """Save a picture in the format that the path's suffix names. The two functions make its image and its page."""
    suffix = check_choice("picture format", check_path(path).suffix.lower(), PICTURE_SUFFIXES)
    if suffix in (".png", ".pdf"):
        write_file(path, _converted(svg(), suffix))
    else:
        write_file(path, svg() if suffix == ".svg" else html())


class Drawn:
    """A result that has a `plot()`. A notebook shows that picture, and `save` writes it."""

    plot: Callable[..., Any]

    def save(self, path: Any) -> None:
        """Save the picture, by the path's suffix: an interactive page (.html), or an image (.svg, .png or .pdf)."""
        self.plot().save(path)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return self.plot()._repr_mimebundle_(**options) | {"text/plain": repr(self)}


def _converted(svg: str, suffix: str) -> bytes:
    import vl_convert

    if suffix == ".pdf":
        return vl_convert.svg_to_pdf(svg)
    width, height = map(int, re.findall(r'viewBox="0 0 (\d+) (\d+)"', svg)[0])
    scale = min(PNG_SCALE, (MAX_PIXELS / (width * height)) ** 0.5)
    return vl_convert.svg_to_png(svg, ppi=72 * scale)
