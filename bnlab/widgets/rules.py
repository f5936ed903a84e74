"""The Rules panel."""

from collections.abc import Hashable
from typing import Any

import ipywidgets as ui

import bnlab
from bnlab.errors import InputError
from bnlab.network.model import as_network
from bnlab.plots.chains import spotlight
from bnlab.plots.shapes import shorten
from bnlab.plots.wording import change, percent
from bnlab.rules.search import FIRST_POPULATIONS
from bnlab.widgets.code import call
from bnlab.widgets.downloads import graph_files
from bnlab.widgets.fields import Choice, Number, Several, Values, Variable, labelled
from bnlab.widgets.jobs import SHOWING, Show
from bnlab.widgets.searching import Run, SearchPanel, ga_fields
from bnlab.widgets.views import GraphView, PlotView, TableView

FITNESSES = {"information": "What a reader of the rules learns.", "confidence": "The paper's: short, sure rules."}


def is_paper(values: Values) -> bool:
    return values["fitness"] == "confidence"


class RulesPanel(SearchPanel):
    """Extract rules from a network, and see their chains. The keywords of `extract_rules` are its first values.

    >>> panel = RulesPanel(bnlab.datasets.network("asia"), "dysp").run()
    >>> panel.result[0]
    IF bronc = yes AND either = yes THEN dysp = yes: 90%, up from 44%
    """

    needs = "There is no network yet. Learn one, or open one under Data."
    ready = "Choose a target, and press Run."
    plot_height = 300

    def __init__(self, network: Any = None, target: Hashable = None, **first: Any) -> None:
        question = [
            Variable("target", "Target", "What the rules are about."),
            Choice("fitness", "Fitness", labelled(FITNESSES), FITNESSES),
            Number("max_rules", "Most rules", "In the whole set."),
            Number("max_conditions", "Most conditions", "In one rule."),
        ]
        narrowing = [
            Several("among", "Conditions among", "Such as what can be known in advance. By default all variables."),
            Number("min_probability", "Least probability", "Of a rule's conclusion, from 0 to 1."),
            Number("beta", "β", "Added to a rule's length.", is_paper),
            Number("gamma", "γ", "Larger favours short rules more.", is_paper),
        ]
        ga = [
            *ga_fields(),
            Choice(
                "first_population",
                "First population",
                {"network": None} | labelled(FIRST_POPULATIONS[1:]),
                "Where its states are drawn from.",
            ),
            Number("alpha", "Local search, α", "The best per cent, who get it."),
        ]
        self.chains: Any = None
        self.table, self.graph, plot = TableView(self._select), GraphView(), PlotView()
        views = [ui.HBox([plot, self.table], _dom_classes=["bnlab-pair"]), self.graph]
        super().__init__({"": question, "Which rules": narrowing, "Genetic algorithm": ga}, plot, views)
        self.take(network, target, **first)

    def take(self, network: Any, target: Hashable = None, **first: Any) -> None:
        """Start afresh on another network."""
        network = None if network is None else as_network(network)
        self.load(network, network.states if network else {}, first | ({} if target is None else {"target": target}))

    def name_run(self, arguments: dict[str, Any]) -> tuple[str, str]:
        return f"{arguments.get('target')}, seed {arguments.get('seed', 0)}", arguments["fitness"]

    def begin(self, run: Run, arguments: dict[str, Any]) -> Any:
        if "target" not in arguments:
            raise InputError("Choose a target first.")
        return bnlab.RuleSearch(self.data, **arguments)

    def present(self, run: Run, ending: str) -> Show:
        rules = run.search.result
        chains, status = rules.chains(), f"{ending}. {rules.summary}"
        graph = chains.graph
        rows = [[r.premise, shorten(r.state), change(r.probability, r.baseline), percent(r.support)] for r in rules]
        lines = [call("result = bnlab.extract_rules", "network", **run.replay()), "chains = result.chains()"]

        def show() -> None:
            self._unselect()
            self.chains = chains
            self.table.show(
                ["IF (click to see its chains)", f"THEN {shorten(rules.target)}", "Probability", "Cases"], rows
            )
            self.graph.show(graph)
            self.publish(rules, lines, {"rules.csv": rules.to_csv} | graph_files(self.graph), status)

        return show

    def clear(self) -> None:
        super().clear()
        self._unselect()
        self.chains = None
        self.table.show()
        self.graph.show(None)

    def _unselect(self) -> None:
        with self.quietly():
            self.table.selected = None

    def _select(self) -> None:
        with SHOWING:
            if self.chains is not None and not self._quiet:
                graph, number = self.chains.graph, self.table.selected
                own = None if number is None else self.result.chains(rule=number).graph
                self.graph.show(spotlight(graph, own, "chains of the selected rule") if own else graph)
