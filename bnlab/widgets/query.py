"""The Query panel."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import plots
from bnlab.errors import InputError, counted
from bnlab.plots.shapes import shorten, shorten_all
from bnlab.plots.wording import percents
from bnlab.widgets.code import call
from bnlab.widgets.fields import Choice, Command, Findings, VariableChoice, set_visible
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.panel import Panel, with_keywords_of
from bnlab.widgets.views import GraphView, TableView, busiest_node, network_files

CLICKS = {"sees a state": "evidence", "sets a state": "do"}
MAX_STATES, MAX_NEXT = 6, 8  # that are listed: the likeliest states; the variables most worth finding out


@with_keywords_of(bnlab.Network.query)
class QueryPanel(Panel):
    """Click on states, and watch every posterior move. `result` is that of `marginals`, or of `query` for a `variable`.

    Parameters
    ----------
    network : Network, optional
        Or anything that holds one, such as a result of `learn`.
    evidence, do : dict, optional
        The states that are seen, and those that are set.
    variable : optional
        The variable to ask about. The panel also shows what is worth finding out about it, and what is cut off from it.
    focus : optional
        Draw only the variables near this one.
    strength : optional
        A result of `bootstrap` for this network, which gives the bars their intervals.
    **first
        Further keywords of `query`, such as `method`.

    Examples
    --------
    >>> panel = QueryPanel(bnlab.datasets.network("asia"), evidence={"smoke": "yes"})
    >>> panel.result["lung"].round(2).to_dict()
    {'yes': 0.1, 'no': 0.9}
    >>> print(panel.code)
    result = network.marginals(evidence={'smoke': 'yes'})
    """

    _needs = "There is no network. Learn one, or open one under Data."

    def __init__(
        self,
        network: Any = None,
        *,
        evidence: Mapping[Any, Any] | None = None,
        do: Mapping[Any, Any] | None = None,
        variable: Hashable = None,
        focus: Hashable = None,
        strength: Any = None,
        **first: Any,
    ) -> None:
        self.graph, self.posterior, self.worth = GraphView(self.pick, least=300), TableView(), TableView()
        self._good: dict[str, Any] = {}  # the findings of the view on show
        fields = [
            VariableChoice("variable", "Ask about", "And see what to find out next."),
            Choice("click", "A click on a bar", CLICKS, "A second click takes it back."),
            Findings("evidence", "Seen", "Evidence: it tells about causes and effects alike."),
            Findings("do", "Set", "An intervention: it moves only the effects."),
            VariableChoice("focus", "Focus", "Draw only what is near it."),
        ]
        self._tables = ui.Box([self.posterior.box, self.worth.box])
        views = [ui.HBox([self.graph.box, self._tables], _dom_classes=["bnlab-beside"])]
        super().__init__({"": fields}, views, [Command("Clear", self.retract)])
        self.take(network, strength=strength, evidence=evidence, do=do, variable=variable, focus=focus, **first)
        self.wait()

    def take(self, network: Any, *, strength: Any = None, outcome: Hashable = None, **first: Any) -> None:
        """Start afresh on another network. `outcome` is what the panel is about while no variable is asked about."""
        with SHOWING:
            network, self._good = None if network is None else bnlab.as_network(network), {}
            self._strength, self._outcome = strength, outcome
            variables = None if network is None else network.states
            self._load(network, variables, {"evidence": None, "do": None} | first)
            self.start()

    def pick(self, variable: Hashable, position: int | None = None) -> None:
        """Do what a click on a bar does. With no position, as on a node's name, go on to its next possible state."""
        with SHOWING:
            states, values = self.data.states[variable], self._values()
            findings, click = {name: values[name] for name in CLICKS.values()}, values["click"]
            at = -1
            if variable in findings[click]:
                before = str(findings[click][variable])
                at = next((i for i, state in enumerate(states) if str(state) == before), -1)
            for found in findings.values():
                found.pop(variable, None)
            if position is None:
                is_possible = self._possible(variable, findings) if click == "evidence" else [True] * len(states)
                position = next((i for i in range(at + 1, len(states)) if is_possible[i]), at)
            if position != at:
                findings[click][variable] = states[position]
            self._fill(findings)
            self.start()

    def retract(self) -> None:
        """Do what the Clear button does: nothing is seen or set any more."""
        self._fill({})
        self.start()

    def _possible(self, variable: Hashable, findings: dict[str, Any]) -> list[bool]:
        with suppress(InputError):  # the other findings may be impossible, which the next run will say
            return (self.data.query(variable, **findings) > 0).tolist()
        return [True] * len(self.data.states[variable])

    def _edited(self, name: str) -> None:
        variable, focus = self.fields["variable"].get(), self.fields["focus"]
        if name == "variable" and variable is not None and focus.get() is not None:
            with self._quietly():
                focus.set(variable)
        if name != "click":
            self.start()

    def _work(self, arguments: dict[str, Any], job: Job) -> Show:
        network, strength = self.data, self._strength
        del arguments["click"]
        focus, variable = arguments.pop("focus", None), arguments.pop("variable", None)
        about = self._outcome if variable is None else variable
        findings = {name: arguments[name] for name in CLICKS.values() if name in arguments}
        evidence = findings.get("evidence", {})

        result = posteriors = network.marginals(**arguments)
        lines = [call("result = network.marginals", **arguments)]
        if variable is not None:
            result = network.query(variable, **arguments)
            lines = [call("result = network.query", variable=variable, **arguments)]
        drawn, focus = self._drawn(about, focus)
        worth, cut_off = None, []
        if about is not None and about not in evidence and "do" not in findings:
            worth = network.value_of_information(about, **arguments)
            lines.append(call("worth = network.value_of_information", target=about, **arguments))
            unseen = [name for name in drawn if name != about and name not in evidence]
            # A list of states blocks no path.
            if evidence and not any(isinstance(state, list | set) for state in evidence.values()):
                related = [name for name in unseen if not network.d_separated(name, about)]
                cut_off = [name for name in related if network.d_separated(name, about, list(evidence))]
        status = self._summary(about, posteriors, findings, cut_off, is_exact=not job.warnings)

        def picture(intervals: dict[Hashable, pd.DataFrame]) -> Show:
            looks = {"cpt": network.cpt, "reversible": network.reversible, "labels": network.labels, "faded": cut_off}
            looks |= {"posteriors": posteriors, "intervals": intervals, "target": about, **findings}
            graph = plots.network_graph(network.variables, network.edges, focus=_centres(about, focus), **looks)

            def show() -> None:
                self._good = findings
                with self._quietly():
                    self.fields["focus"].set(focus)
                self.graph.show(graph, about if variable is not None or focus is None else focus)
                self._show_tables(about, posteriors.get(about), intervals.get(about), worth)
                self._publish(result, lines, self.graph.files() | network_files(network), status)

            return show

        if strength is None:
            return picture({})
        job.show(picture({}))  # the bars need not wait for their intervals, which may take seconds
        intervals, count = dict[Hashable, pd.DataFrame](), job.counter("intervals")
        for name in drawn:
            count(len(intervals), len(drawn))
            intervals[name] = strength.query(name, **findings)
        if about is not None:
            lines = [*lines, call("intervals = strength.query", variable=about, **findings)]
        return picture(intervals)

    def _drawn(self, about: Hashable, focus: Hashable) -> tuple[list[Hashable], Hashable]:
        """The variables to draw, and their focus. A large network gets a focus, so that no click moves the graph."""
        network = self.data
        graph = plots.network_graph(network.variables, network.edges, focus=_centres(about, focus), target=about)
        names = [node.name for node in graph.nodes]
        if focus is not None or len(names) == len(network.variables):
            return names, focus
        return self._drawn(about, busiest_node(graph) if about is None else about)

    def _summary(
        self, about: Hashable, posteriors: Any, findings: dict[str, Any], cut_off: list[Hashable], is_exact: bool
    ) -> str:
        sentences = [] if about is None else [f"{about}: {_in_brief(posteriors[about])}."]
        if "do" in findings:
            sentences.append("Edges into what is set are cut.")
        elif not findings:
            sentences.append("Click on a state in the graph.")
        elif is_exact:
            sentences.append(f"This evidence has probability {self.data.probability(findings['evidence']):.3g}.")
        if cut_off:
            sentences.append(f"The evidence cuts off {counted(len(cut_off), 'variable')} (pale) from {about}.")
        return " ".join(sentences)

    def _show_tables(self, about: Hashable, posterior: Any, intervals: Any, worth: Any) -> None:
        rows = []
        if intervals is not None:
            states = posterior.nlargest(MAX_STATES).index if len(posterior) > MAX_STATES else posterior.index
            figures = percents([*posterior.loc[states], *intervals["low"].loc[states], *intervals["high"].loc[states]])
            for i, state in enumerate(shorten_all(states)):
                share, low, high = figures[i :: len(states)]
                rows.append([state, share, f"{low} to {high}"])
        self.posterior.show([shorten(about), "Probability", "95% interval"], rows)
        set_visible(self.posterior.box, rows)
        rows = []
        if worth is not None:
            rows = [[shorten(name), f"{nats:.3f}"] for name, nats in worth.head(MAX_NEXT).items() if nats > 1e-9]
            rows = rows or [["Nothing would tell more.", ""]]
        self.worth.show([f"To learn about {shorten(about)}, find out", "Nats"], rows)
        set_visible(self._tables, about is not None)

    def _fail(self, error: Exception) -> None:
        super()._fail(error)
        self._fill(self._good)

    def _clear(self) -> None:
        self.graph.show(None)
        set_visible(self._tables, False)

    def _fill(self, findings: dict[str, Any]) -> None:
        with self._quietly():
            for name in CLICKS.values():
                self.fields[name].set(findings.get(name))


def _centres(about: Hashable, focus: Hashable) -> list[Hashable] | None:
    return None if focus is None else [name for name in dict.fromkeys([focus, about]) if name is not None]


def _in_brief(posterior: pd.Series) -> str:
    """The likeliest states, and a count of the rest.

    >>> _in_brief(pd.Series(range(1, 9), list("abcdefgh")) / 36)
    'h 22.2%, g 19.4%, f 16.7%, e 13.9%, d 11.1%, c 8.3%, and 2 more states 8.3%'
    """
    if len(posterior) > MAX_STATES:
        posterior = posterior.sort_values(ascending=False, kind="stable")
    states, rest = shorten_all(posterior.index[:MAX_STATES]), posterior.iloc[MAX_STATES:]
    states += [f"and {counted(len(rest), 'more state')}"] * bool(len(rest))
    shares = percents([*posterior.iloc[:MAX_STATES], rest.sum()])
    return ", ".join(f"{state} {share}" for state, share in zip(states, shares, strict=False))
