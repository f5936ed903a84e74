"""What the widgets import, and what they offer on Tab and in their signatures."""

import ast
import inspect
from pathlib import Path

import pytest

import bnlab
from bnlab import formats, widgets
from bnlab.data.cases import RESERVED
from bnlab.widgets.fields import NOT_VARIABLES
from bnlab.widgets.sources import NETWORK_SUFFIXES

PUBLIC = {"bnlab": bnlab, "plots": bnlab.plots, "operators": bnlab.operators}
PANEL = {"arguments", "busy", "close", "code", "data", "downloads", "error", "fields", "layout", "reset", "result"}
PANEL |= {"run", "start", "status", "stop", "take", "wait"}
SEARCH = {"plot", "resume", "search", "step"}


@pytest.mark.parametrize("path", sorted(Path(widgets.__file__).parent.glob("*.py")), ids=lambda path: path.name)
def test_widgets_use_only_the_public_names_of_bnlab(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            assert not [alias.name for alias in node.names if alias.name.startswith("bnlab.")]
        elif isinstance(node, ast.ImportFrom) and node.module == "bnlab":
            assert {alias.name for alias in node.names} <= set(bnlab.__all__)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("bnlab."):
            assert node.module.split(".")[1] in ("errors", "widgets")
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in PUBLIC:
            assert node.attr in PUBLIC[node.value.id].__all__
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.startswith("__"):
            owner = ast.unparse(node.value)
            assert owner in ("self", "super()") or path.name == "tabs.py", f"{owner}.{node.attr}"


def test_the_widgets_agree_with_the_library_on_reserved_columns_and_network_files():
    assert set(NOT_VARIABLES) == set(RESERVED)
    assert all(map(NETWORK_SUFFIXES.search, formats.READ_SUFFIXES))


def test_tab_offers_only_public_names():
    def offered(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    lab = bnlab.lab()
    assert offered(lab) == {"data", "learn", "query", "classify", "rules", "close", "layout"}
    assert offered(lab.data) == PANEL | {"network", "reading", "table"}
    editing = {"edit", "undo", "keep"}
    assert offered(lab.learn) == PANEL | SEARCH | editing | {"bootstrap", "graph", "network", "slider", "strength"}
    assert offered(lab.query) == PANEL | {"graph", "pick", "posterior", "retract", "worth"}
    assert offered(lab.classify) == PANEL | {"graph", "plot", "table"}
    assert offered(lab.rules) == PANEL | SEARCH | {"chains", "graph", "table"}


def test_a_signature_shows_the_keywords_of_the_panels_function():
    assert inspect.signature(widgets.LearnPanel).parameters["score"].default == "auto"
    assert "population" in inspect.signature(widgets.RulesPanel).parameters
    assert "cv" in inspect.signature(widgets.ClassifyPanel).parameters
    assert "horizon" in inspect.signature(bnlab.lab).parameters
