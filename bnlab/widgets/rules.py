"""The Rules panel."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import pandas as pd

import bnlab
from bnlab.errors import InputError
from bnlab.plots.chains import spotlight
from bnlab.plots.wording import percent
from bnlab.widgets.code import call
from bnlab.widgets.fields import Choice, Field, Number, Several, Values, VariableChoice, labelled, set_visible
from bnlab.widgets.jobs import SHOWING, Show
from bnlab.widgets.panel import with_keywords_of
from bnlab.widgets.searching import Run, SearchPanel, ga_fields
from bnlab.widgets.views import GraphView, PlotView, TableView

RULE_SEARCH_CHOICES = {
    "guided": "Recommended: it tries promising changes.",
    "paper": "The paper's algorithms, as printed.",
}
FITNESS_CHOICES = {"information": "What a reader of the rules learns.", "confidence": "The paper's: short, sure rules."}


def is_guided(values: Values) -> bool:
    return values["method"] is None


def uses_confidence(values: Values) -> bool:
    return not is_guided(values) or values["fitness"] == "confidence"


@with_keywords_of(bnlab.extract_rules)
class RulesPanel(SearchPanel):
    """Extract rules from a network, and see their chains. `result` is that of `extract_rules`.

    Parameters
    ----------
    network : Network, optional
        Or anything that holds one, such as a result of `learn`.
    target : variable, optional
        What the rules are about.
    table : DataFrame, optional
        Real rows. Each rule is then shown with the cases that it fires for, and with how often it came true in them.
    **first
        The keywords of `extract_rules`, as the first values of the fields.

    Attributes
    ----------
    chains
        The chains of the rules, or None.

    Examples
    --------
    >>> panel = RulesPanel(bnlab.datasets.network("asia"), "dysp").run()
    >>> panel.result[0]
    IF bronc = yes AND either = yes THEN dysp = yes: 90%, up from 44%
    """

    _needs = "There is no network. Learn one, or open one under Data."
    _ready = "Choose a target, and press Run."
    _plot_height = 300

    def __init__(
        self, network: Any = None, target: Hashable = None, *, table: pd.DataFrame | None = None, **first: Any
    ) -> None:
        question: list[Field] = [
            VariableChoice("target", "Target", "What the rules are about."),
            Choice("method", "Method", {"guided": None, "paper": "paper"}, RULE_SEARCH_CHOICES),
            Choice("fitness", "Fitness", labelled(FITNESS_CHOICES), FITNESS_CHOICES, when=is_guided),
            Number("max_rules", "Most rules", "In the whole set."),
            Number("max_conditions", "Most conditions", "In one rule."),
        ]
        narrowing = [
            Several("among", "Conditions among", "Such as what can be known in advance. By default all variables."),
            Number("min_probability", "Least probability", "Of a rule's conclusion, from 0 to 1."),
            Number("min_cases", "Fewest cases", "That a rule may rest on."),
            Number("beta", "β", "Added to a rule's length.", uses_confidence),
            Number("gamma", "γ", "Larger favours short rules more.", uses_confidence),
        ]
        first_populations = {"network": None, "uniform": "uniform"}
        ga = [
            *ga_fields(),
            Choice("first_population", "First population", first_populations, "Where its states are drawn from."),
            Number("alpha", "Local search, α", "The best per cent, who get it."),
        ]
        self.chains: Any = None
        self.table, self.graph, plot = TableView(self._select), GraphView(), PlotView()
        groups = {"": question, "Which rules": narrowing, "Genetic algorithm": ga}
        super().__init__(groups, plot, [self.table.box, self.graph.box, plot.box])
        self.take(network, table=table, target=target, **first)

    def take(self, network: Any, *, table: pd.DataFrame | None = None, **first: Any) -> None:
        """Start afresh on another network, with these values in the fields."""
        with SHOWING:
            network, self._cases = None if network is None else bnlab.as_network(network), table
            self._load(network, None if network is None else network.states, first)

    def _name_run(self, arguments: dict[str, Any]) -> tuple[str, str]:
        return str(arguments.get("target")), arguments.get("fitness", "confidence")

    def _make_search(self, run: Run, arguments: dict[str, Any]) -> Any:
        if "target" not in arguments:
            raise InputError("Choose a target first.")
        return bnlab.RuleSearch(self.data, **arguments)

    def _present(self, run: Run, ending: str) -> Show:
        rules, by_paper = run.search.result, _method_of(run)
        chains, status = rules.chains(**by_paper), f"{ending}. {self._in_words(rules.summary)}"
        graph, texts = chains.graph, rules.describe()
        heading = ["", "IF (click to see its chains)", "THEN", "Probability", "Cases"]
        rows = [[str(i) * (i < len(rules)), *cells] for i, cells in enumerate(texts.to_numpy())] if len(rules) else []
        lines = [call("result = bnlab.extract_rules", "network", **run.replay())]
        lines.append(call("chains = result.chains", **by_paper))
        files = {"rules.csv": rules.to_csv} | self.graph.files() | self.plot.files()
        if self._cases is not None and len(rules):
            applied = rules.apply(self._cases)
            heading[-1:] = ["True in rows that reach it", "True in all rows that fit (95% interval)"]
            observed = [*map(_observed, applied.table.itertuples()), ["", ""]]
            rows = [row[:-1] + cells for row, cells in zip(rows, observed, strict=False)]
            lines.append("cases = result.apply(table)")
            cases = self._cases.assign(**{f"rule_{name}": column.array for name, column in applied.rows.items()})
            files["cases.csv"] = partial(bnlab.write_table, cases)

        def show() -> None:
            self._clear_result()
            self.chains = chains
            self.table.show(heading, rows)
            self._show_graph(graph)
            self._publish(rules, lines, files, status)

        return show

    def _clear_result(self) -> None:
        self.chains = None
        self.table.selected = None
        self.table.show()
        self.graph.show(None)

    def _refresh(self) -> None:
        super()._refresh()
        set_visible(self.plot.box, self._runs)

    def _select(self) -> None:
        with SHOWING:
            if self.chains is not None:
                graph, number = self.chains.graph, self.table.selected
                if number is not None and number < len(self.result):
                    own = self.result.chains(rule=number, **_method_of(self._runs[-1])).graph
                    graph = spotlight(graph, own, f"chains of rule {number}")
                self._show_graph(graph)

    def _show_graph(self, graph: Any) -> None:
        """A large graph opens on the end of the highlighted chains."""
        lit = {edge.target for edge in graph.edges if edge.highlighted}
        self.graph.show(graph, next((node.name for node in graph.nodes if node.bold and node.name in lit), None))


def _method_of(run: Run) -> dict[str, Any]:
    """The paper's rules get the paper's chains."""
    return {"method": "paper"} if run.arguments.get("method") == "paper" else {}


def _observed(rule: Any) -> list[str]:
    """How often a rule came true: in the rows that it fires for, and in all that meet its conditions."""
    if pd.isna(rule.observed):
        return ["no rows", "no rows"]
    fired = "no rows" if pd.isna(rule.observed_fired) else f"{percent(rule.observed_fired)} of {rule.fired:,.0f}"
    observed, low, high = map(percent, (rule.observed, rule.low, rule.high))
    return [fired, f"{observed} of {rule.rows:,.0f} ({low} to {high})"]
