"""The lab: the five panels as tabs, on one state."""

from typing import Any

import ipywidgets as ui

from bnlab.widgets.classify import ClassifyPanel
from bnlab.widgets.data import DataPanel
from bnlab.widgets.learn import LearnPanel
from bnlab.widgets.notebook import InNotebook, with_keywords_of
from bnlab.widgets.query import QueryPanel
from bnlab.widgets.rules import RulesPanel
from bnlab.widgets.state import LabState


@with_keywords_of(DataPanel)
class Lab(InNotebook, ui.Tab):
    """The tabs that `lab` returns. No tab ever works on a table or a network that the tab before it no longer shows.

    Attributes
    ----------
    data, learn, query, classify, rules
        The panels.

    Examples
    --------
    >>> Lab("asia").query.result["dysp"].round(2).to_dict()
    {'yes': 0.44, 'no': 0.56}
    """

    def __init__(self, data: Any = None, **first: Any) -> None:
        state = LabState()
        self.data = DataPanel(data, _state=state, **first)
        self.learn = LearnPanel(_state=state)
        self.query = QueryPanel(_state=state)
        self.classify = ClassifyPanel(_state=state)
        self.rules = RulesPanel(_state=state)
        panels = [self.data, self.learn, self.query, self.classify, self.rules]
        super().__init__(panels, titles=("Data", "Learn", "Query", "Classify", "Rules"), _dom_classes=["bnlab-lab"])

    def close(self) -> None:
        """End all work, and take the lab off the page."""
        for panel in self.children:
            panel.close()
        super().close()


@with_keywords_of(DataPanel)
def lab(data: Any = None, **first: Any) -> Lab:
    """The whole job with widgets, in five tabs that show the Python which does the same.

    Parameters
    ----------
    data : DataFrame, network, path or str, optional
        What to open. A string may be the name of an example.
    **first
        The keywords of `widgets.DataPanel`, such as `outcome`.

    Returns
    -------
    Lab
        A notebook displays it. Its panels are `.data`, `.learn`, `.query`, `.classify` and `.rules`.

    Examples
    --------
    >>> lab("titanic").learn.fields["outcome"].get()
    'survived'
    """
    return Lab(data, **first)
