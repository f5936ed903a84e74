"""Showing a picture in a notebook, and saving it. Every picture is drawn as SVG, of which vl-convert makes the rest."""

import base64
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from bnlab.errors import check_choice, listing, warn
from bnlab.files import check_path, write_file
from bnlab.plots.shapes import Text, document

PICTURE_SUFFIXES = (".html", ".htm", ".svg", ".png", ".pdf")
PNG_SCALE = 3  # pixels of the file for each pixel of the screen: 288 dpi, which prints well
MAX_PIXELS = 40_000_000  # of a PNG, which takes 4 bytes for each while it is drawn
END_OF_CYRILLIC = "\u0530"  # vl-convert brings a font for the scripts before it
IN_NO_FONT = "\U0010fffd"

HTML_TYPE = "text/html"
SVG_TYPE = "image/svg+xml"
STAND_IN = b'<svg class="bnlab-stand-in"'  # its length is a multiple of 3, so that it has one form in base64
HIDE_STAND_IN = (
    ":is(svg.bnlab-stand-in,img[src*=bnlab-stand-in],"
    f'img[src^="data:{SVG_TYPE};base64,{base64.b64encode(STAND_IN).decode()}"],'
    ".text_html:has(.bnlab-frame)+img){display:none!important}"
)


class Displayed:
    """Something that a notebook shows as a picture, which its `_repr_mimebundle_` gives.

    JupyterLab's export to HTML takes an output's HTML before its image, and by default lets no image through in HTML.
    So a graph's image is a second output, which stands in there. Wherever the HTML is left whole, it hides that image.
    """

    _repr_mimebundle_: Callable[..., dict[str, Any]]

    def _ipython_display_(self) -> None:
        from IPython.display import display

        bundle = self._repr_mimebundle_()
        image = bundle.pop(SVG_TYPE) if {HTML_TYPE, SVG_TYPE} <= set(bundle) else None
        display(bundle, raw=True)
        if image:
            display({SVG_TYPE: image.replace("<svg", STAND_IN.decode(), 1), "text/plain": ""}, raw=True)


class Drawn(Displayed):
    """A result that has a `plot()`. A notebook shows that picture, and `save` writes it."""

    plot: Callable[..., Any]

    def save(self, path: Any) -> None:
        """Save the picture, by the path's suffix: an interactive page (.html), or an image (.svg, .png or .pdf)."""
        self.plot().save(path)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return self.plot()._repr_mimebundle_(**options) | {"text/plain": repr(self)}


def save_picture(path: Any, svg: Callable[[], str], html: Callable[[], str]) -> None:
    """Save a picture in the format that the path's suffix names. The two functions make its image and its page."""
    suffix = check_choice("picture format", check_path(path).suffix.lower(), PICTURE_SUFFIXES)
    if suffix in (".png", ".pdf"):
        write_file(path, _converted(svg(), suffix))
    else:
        write_file(path, svg() if suffix == ".svg" else html())


def _converted(svg: str, suffix: str) -> bytes:
    import vl_convert

    if letters := _letters_without_a_font(svg):
        warn(
            f"This computer has no font for letters such as {listing(letters, 3)}, so the picture shows boxes in their "
            "place. Install a font that has them, or save it as .svg or .html, which use the reader's fonts."
        )
    if suffix == ".pdf":
        return vl_convert.svg_to_pdf(svg)
    width, height = map(int, re.findall(r'viewBox="0 0 (\d+) (\d+)"', svg)[0])
    scale = min(PNG_SCALE, (MAX_PIXELS / (width * height)) ** 0.5)
    return vl_convert.svg_to_png(svg, ppi=72 * scale)


def _letters_without_a_font(svg: str) -> list[str]:
    """One letter of each script that comes out just as a letter does that no font has."""
    import vl_convert

    def drawn(letter: str) -> bytes:
        return vl_convert.svg_to_png(document(Text(letter, 2, 10, anchor="start").svg(), 20, 20))

    letters = [letter for letter in sorted(set(svg)) if letter >= END_OF_CYRILLIC and letter.isalpha()]
    by_script = {unicodedata.name(letter, "").partition(" ")[0]: letter for letter in letters}
    return [letter for letter in by_script.values() if drawn(letter) == drawn(IN_NO_FONT)]
