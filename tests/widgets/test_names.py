"""What the widgets import, and what they offer on Tab and in their signatures."""

import inspect

import bnlab
from bnlab import formats, widgets
from bnlab.data.cases import RESERVED
from bnlab.widgets.fields import NOT_VARIABLES
from bnlab.widgets.sources import NETWORK_SUFFIXES

PANEL = {"arguments", "busy", "close", "code", "data", "downloads", "error", "fields", "layout", "reset", "result"}
PANEL |= {"run", "start", "status", "stop", "take", "wait"}
SEARCH = {"plot", "resume", "search", "step"}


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
