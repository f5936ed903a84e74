"""The lab: the five panels as tabs, each handing its result to those after it."""

from collections.abc import Hashable
from typing import Any

import ipywidgets as ui

from bnlab.widgets.classify import ClassifyPanel
from bnlab.widgets.data import DataPanel
from bnlab.widgets.jobs import SHOWING
from bnlab.widgets.learn import LearnPanel
from bnlab.widgets.panel import Displayed, with_keywords_of
from bnlab.widgets.query import QueryPanel
from bnlab.widgets.rules import RulesPanel


@with_keywords_of(DataPanel)
class Lab(Displayed, ui.Tab):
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
        self.data, self.learn, self.query = DataPanel(data, **first), LearnPanel(), QueryPanel()
        self.classify, self.rules = ClassifyPanel(), RulesPanel()
        panels = [self.data, self.learn, self.query, self.classify, self.rules]
        super().__init__(panels, titles=("Data", "Learn", "Query", "Classify", "Rules"), _dom_classes=["bnlab-lab"])
        self._outcome: Hashable = None  # the last that Data handed on
        self.data._on_result, self.learn._on_result = self._pass_table, self._pass_network
        with SHOWING:
            self._pass_table()
        self.query.wait()

    def close(self) -> None:
        """End all work, and take the lab off the page."""
        for panel in self.children:
            panel.close()
        super().close()

    def _pass_table(self) -> None:
        table, network, reading = self.data.result, self.data.network, dict(self.data.reading)
        outcome = reading.pop("outcome", None)
        # While Data names no outcome, the one that was chosen in another tab stays.
        is_named = table is not None and (outcome is not None or self._outcome is not None)
        if table is not None:
            self._outcome = outcome
        truth = network if network is not None and set(network.variables) == set(table.columns) else None
        self.learn._lead_in = self.classify._lead_in = self.data._lines
        self.classify.take(table, **reading, **({"target": outcome} if is_named else {}))
        self.learn.take(table, truth, **reading, **({"outcome": outcome} if is_named else {}))

    def _pass_network(self) -> None:
        """The learned network goes on; until there is one, the network that was opened does."""
        learn, query = self.learn, self.query
        network = self.data.network if learn.network is None else learn.network
        query._lead_in = self.data._lines + learn._lines
        if network is not None and network is query.data and learn.strength is not None:
            query._strength = learn.strength
            query.start()
        elif network is not query.data:
            outcome = learn.fields["outcome"].get()
            outcome = outcome if network is not None and outcome in network.variables else None
            self.rules._lead_in = query._lead_in
            query.take(network, outcome=outcome)
            table = None if learn.network is None else learn.data
            self.rules.take(network, table=table, **({} if outcome is None else {"target": outcome}))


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
