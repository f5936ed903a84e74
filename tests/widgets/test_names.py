"""What the widgets offer on Tab and in their signatures."""

import inspect

import bnlab
from bnlab import widgets

PANEL = {"arguments", "busy", "close", "code", "data", "downloads", "error", "fields", "layout", "out_of_date", "redo"}
PANEL |= {"reset", "result", "run", "start", "status", "stop", "take", "undo", "wait"}
SEARCH = {"plot", "resume", "search", "step"}


def test_tab_offers_only_public_names():
    def offered(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    lab = bnlab.lab()
    assert offered(lab) == {"data", "learn", "query", "classify", "rules", "close", "layout"}
    assert offered(lab.data) == PANEL | {"network", "reading", "table"}
    assert offered(lab.learn) == PANEL | SEARCH | {
        "edit",
        "keep",
        "bootstrap",
        "graph",
        "network",
        "slider",
        "strength",
    }
    assert offered(lab.query) == PANEL | {"graph", "pick", "posterior", "retract", "worth"}
    assert offered(lab.classify) == PANEL | {"graph", "plot", "table"}
    assert offered(lab.rules) == PANEL | SEARCH | {"chains", "graph", "table"}


def test_a_signature_shows_the_keywords_of_the_panels_function():
    assert inspect.signature(widgets.LearnPanel).parameters["score"].default == "auto"
    assert "population" in inspect.signature(widgets.RulesPanel).parameters
    assert "cv" in inspect.signature(widgets.ClassifyPanel).parameters
    assert "horizon" in inspect.signature(bnlab.lab).parameters
