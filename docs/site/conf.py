"""Sphinx's settings for the manual. Its source is the repository's root, so a link works there and on the site."""

import pkgutil
import re
from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.util import logging

import bnlab

project = "bnlab"
release = bnlab.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
root_doc = "docs/index"
include_patterns = [
    "CHANGELOG.md",
    "bnlab/datasets/examples/CREDITS.md",
    "docs/*.md",
    "docs/reference/*.rst",
    "notebooks/[0-9]*.ipynb",
    "notebooks/solutions/*.ipynb",
]
templates_path = [str(Path(__file__).with_name("templates"))]
nitpicky = True

# The lessons show their saved outputs, and a picture its still form, which needs no script.
nb_execution_mode = "off"
nb_mime_priority_overrides = [
    ("html", "image/svg+xml", 1),
    ("html", "application/vnd.jupyter.widget-view+json", None),
]
suppress_warnings = ["mystnb.unknown_mime_type"]  # plotly's own form, which comes beside the still one
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

default_role = "literal"
autodoc_typehints = "none"
numpydoc_show_class_members = False

html_theme = "pydata_sphinx_theme"
html_title = f"bnlab {release}"
html_theme_options = {"footer_start": [], "footer_end": [], "secondary_sidebar_items": []}  # which leaves room for code
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_extra_path = ["index.html"]
html_show_sourcelink = False
html_show_search_summary = False  # a page that is opened from disk cannot fetch others
html_math_renderer = "mathml"


def write_math(translator, node):
    """Browsers draw MathML themselves. Sphinx's default would fetch MathJax from the network."""
    translator.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def link_names(app, document, page):
    """Link each public name in the text to its reference, and complain of one that does not exist."""
    known = app.env.domains["py"].objects
    for code in list(document.findall(nodes.literal)):
        match = re.fullmatch(r"(bnlab\.)?([A-Za-z_]\w*(?:\.\w+)*)(?:\(.*\))?", code.astext())
        if not match or isinstance(code.parent, nodes.reference | nodes.title):
            continue
        prefix, name = match.groups()
        name = re.sub(r"^network\.", "Network.", name)
        first, *members = name.split(".")
        if prefix or (first in bnlab.__all__ and members and members[-1] not in ("py", "md", "csv")):
            try:
                pkgutil.resolve_name(f"bnlab.{name}")
            except (AttributeError, ImportError):
                logging.getLogger(__name__).warning(f"bnlab has no {name}", location=code)
        if (entry := known.get(f"bnlab.{name}")) and code.astext() != "score":  # which is mostly the argument
            address = f"{app.builder.get_relative_uri(page, entry.docname)}#{entry.node_id}"
            code.replace_self(nodes.reference("", "", code.deepcopy(), refuri=address))


def is_foreign(app, kind, name, member, skip, options):
    """Leave out what a class has from pandas, scikit-learn or Python itself."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return skip or (kind != "module" and not str(getattr(function, "__module__", "")).startswith("bnlab")) or None


def setup(app):
    app.connect("autodoc-skip-member", is_foreign)
    app.add_html_math_renderer("mathml", (write_math, None), (write_math, None))
    app.connect("doctree-resolved", link_names)
