"""The Rules panel."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from bnlab.errors import InputError, Message
from bnlab.rules.search import RuleSearch, extract_rules
from bnlab.rules.table import OTHERWISE
from bnlab.widgets.code import call
from bnlab.widgets.controls.chips import Several, with_short_names
from bnlab.widgets.controls.fields import Choice, Field, Number, Values, VariableChoice, labelled, set_visible
from bnlab.widgets.controls.views import GraphView, PlotView, Saver, TableView, table_file
from bnlab.widgets.jobs import Change, Job, Work
from bnlab.widgets.notebook import with_keywords_of
from bnlab.widgets.panel import NEEDS_NETWORK, action
from bnlab.widgets.searching import Pause, Run, SearchPanel, ga_fields
from bnlab.widgets.sources import given_network
from bnlab.widgets.state import LabState, PanelResult

RULE_SEARCH_CHOICES = {
    "guided": "Recommended: it tries promising changes.",
    "paper": "The paper's algorithms, as printed.",
}
FITNESS_CHOICES = {"information": "What a reader of the rules learns.", "confidence": "The paper's: short, sure rules."}


def is_guided(values: Values) -> bool:
    return values["method"] is None


def uses_confidence(values: Values) -> bool:
    return not is_guided(values) or values["fitness"] == "confidence"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Extracted(PanelResult):
    chains: Any
    texts: pd.DataFrame  # the table of rules as it displays


@with_keywords_of(extract_rules)
class RulesPanel(SearchPanel):
    """Extract rules from a network, and see their chains. `result` is that of `extract_rules`.

    Parameters
    ----------
    network : Network, optional
        Or anything that holds one, such as a result of `learn`.
    target : variable, optional
        What the rules are about.
    table : DataFrame, optional
        Real rows. Each rule is then shown with how often it came true in those that reach it.
    **first
        The keywords of `extract_rules`, as the first values of the fields.

    Examples
    --------
    >>> import bnlab
    >>> panel = RulesPanel(bnlab.datasets.network("asia"), "dysp").run()
    >>> panel.result[0]
    IF bronc = yes AND either = yes THEN dysp = yes: 90%, up from 44%
    """

    _slot = "rules"
    _needs = NEEDS_NETWORK
    _ready = "Choose a target, and press Run."
    _put_aside = "The last rules are put aside, since the network has changed. They return with their network."
    _why_apart = "Only runs with the same target and the same fitness compare."
    _plot_height = 300

    def __init__(
        self,
        network: Any = None,
        target: Hashable = None,
        *,
        table: pd.DataFrame | None = None,
        _state: LabState | None = None,
        **first: Any,
    ) -> None:
        self.table = TableView(partial(self._hear, "rule", is_step=False))
        self.graph = GraphView()
        plot = PlotView()
        super().__init__(_state, _make_fields(), plot, [self.table.box, self.graph.box, plot.box])
        with self._turn():
            if network is None:
                self._fill({"target": target, **first})
            else:
                self.take(network, table=table, target=target, **first)

    @property
    def chains(self) -> Any:
        """The chains of the rules, or None."""
        shown = self._shown
        return shown and shown.chains

    @action
    def take(self, network: Any, *, table: pd.DataFrame | None = None, **first: Any) -> None:
        """Start afresh on another network, with these values in the fields."""
        self.reset()
        self._state.open(None if network is None else given_network(network, table=table))
        self._fill(first)

    @property
    def _basis(self) -> Any:
        return self._state.subject

    def _make_search(self, run: Run, arguments: dict[str, Any]) -> Any:
        if "target" not in arguments:
            raise InputError("Choose a target first.")
        run.name = arguments.get("method", "guided")
        run.measure = arguments.get("fitness", "confidence")
        return RuleSearch(run.basis.network, **arguments).run(generations=0)

    def _compares(self, run: Run, other: Pause) -> bool:
        is_same = [run.arguments.get(name) == other.run.arguments.get(name) for name in ("target", "beta", "gamma")]
        return run.measure == other.run.measure and all(is_same)

    def _request(self) -> Any:
        return None if self._live else self._pause

    def _update(self, request: Pause) -> Work:
        return partial(self._explain, request)

    def _explain(self, pause: Pause, job: Job) -> Change:
        rules = pause.result
        cases = pause.run.basis.cases
        by_paper = _method_of(pause)
        chains = rules.chains(**by_paper)
        lines = [call("result = bnlab.extract_rules", "network", **pause.arguments())]
        lines.append(call("chains = result.chains", **by_paper))
        status = Message(f"{pause.ending} generation {pause.generation:,}. ", rules.summary)
        table = rules
        files = dict[str, Saver]()
        if cases is not None and len(rules):
            table = rules.apply(cases)
            lines.append("cases = result.apply(table)")
            status = Message(status, " ", table.summary)
            columns = {f"rule_{name}": column.array for name, column in table.rows.items()}
            files["cases.csv"] = table_file(lambda: cases.assign(**columns))
        extracted = Extracted(
            value=rules,
            basis=pause.run.basis,
            settings=pause.run.settings,
            request=pause,
            lines=lines,
            status=status,
            warnings=pause.run.warnings,
            files={"rules.csv": table.to_csv, **files},
            chains=chains,
            texts=table.describe(),
        )
        return self._holding(extracted, job)

    def _hold(self, result: PanelResult | None) -> None:
        super()._hold(result)
        self.table.selected = None

    def _adjust(self) -> None:
        self._follow_outcome("target", self._outcome if self._state.outcome is None else self._state.outcome)
        super()._adjust()
        set_visible(self.plot.box, self._run)

    def _selection(self) -> Any:
        return self.table.selected

    def _draw(self, extracted: Any) -> None:
        if extracted is None:
            self.table.show()
            self.graph.show(None)
            return
        texts = extracted.texts
        graph = extracted.chains.graph
        number = self._selected_rule()
        heading = ["", "IF (click to see its chains)", *(name[0].upper() + name[1:] for name in texts.columns[1:])]
        rows = [
            ["" if label == OTHERWISE else str(label), self._cell(premise), self._cell(then), *figures]
            for label, premise, then, *figures in texts.itertuples()
        ]
        self.table.show(heading, rows)
        if number is not None:
            graph = extracted.value.chains(highlight=number, **_method_of(extracted.request)).graph
        # A large graph opens on the end of the highlighted chains.
        lit = {edge.target for edge in graph.edges if edge.highlighted}
        self.graph.show(graph, next((node.name for node in graph.nodes if node.bold and node.name in lit), None))

    def _cell(self, text: str) -> Any:
        """Long names are short, with the whole text on hover."""
        short = with_short_names(text, self.data.variables)
        return text if short == text else {"text": short, "title": text}

    def _summary(self) -> str:
        return with_short_names(super()._summary(), self.data.variables)

    def _selected_rule(self) -> int | None:
        """The last row may be that of the cases which no rule fits."""
        number = self.table.selected
        return number if number is not None and number < len(self.result) else None

    def _lines(self) -> list[str]:
        lines = super()._lines()
        if lines and self._selected_rule() is not None:
            by_paper = _method_of(self._shown.request)
            lines.append(call("highlighted = result.chains", highlight=self._selected_rule(), **by_paper))
        return lines

    def _files(self) -> dict[str, Saver]:
        return super()._files() | self.graph.files()


def _make_fields() -> dict[str, list[Field]]:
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
    return {"": question, "Which rules": narrowing, "Genetic algorithm": ga}


def _method_of(pause: Pause) -> dict[str, Any]:
    """The paper's rules get the paper's chains."""
    return {"method": "paper"} if pause.run.arguments.get("method") == "paper" else {}
