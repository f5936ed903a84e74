"""The Query panel."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab.errors import InputError, recording
from bnlab.evolution.parallel import limits
from bnlab.plots.networks import neighbourhood
from bnlab.widgets.code import literal
from bnlab.widgets.controls.chips import FindingList
from bnlab.widgets.controls.fields import Choice, Command, Field, VariableChoice
from bnlab.widgets.controls.views import GraphView, Saver, TableView, busiest, network_files, table_file
from bnlab.widgets.jobs import Change, Job, Work
from bnlab.widgets.notebook import with_keywords_of
from bnlab.widgets.panel import NEEDS_NETWORK, Panel, action
from bnlab.widgets.parts.answers import (
    FINDINGS,
    Answered,
    Inquiry,
    answer_graph,
    answer_in_words,
    as_table,
    cut_off_from,
    is_estimate,
    is_number,
    mean_of,
    one_table,
    posterior_rows,
    with_intervals,
    worth_rows,
)
from bnlab.widgets.sources import given_network
from bnlab.widgets.state import LabState, PanelResult

CLICKS = {"sees a state": "evidence", "sets a state": "do"}
NO_INFORMATION = 1e-9  # nats


@with_keywords_of(bnlab.Network.query)
class QueryPanel(Panel):
    """Click on states, and watch every posterior move. `result` is that of `marginals`, or one `variable`'s part of it.

    A second click takes a state back, and a click on a node's name goes through its possible states. Impossible
    evidence is explained, and the last good view stays. On a dense network the bars are estimates, and it says so.

    Parameters
    ----------
    network : Network, optional
        Or anything that holds one, such as a result of `learn`.
    evidence, do : dict, optional
        The states that are seen, and those that are set.
    variable : optional
        The variable to ask about. While nothing is set, the panel also shows what is worth finding out about it, and
        draws pale what the evidence cuts off from it.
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

    _slot = "answer"
    _needs = NEEDS_NETWORK
    _ready = "Working…"
    _put_aside = "The last answer is put aside with its network, since the table has changed."

    def __init__(
        self,
        network: Any = None,
        *,
        evidence: Mapping[Any, Any] | None = None,
        do: Mapping[Any, Any] | None = None,
        variable: Hashable = None,
        focus: Hashable = None,
        strength: Any = None,
        _state: LabState | None = None,
        **first: Any,
    ) -> None:
        self.graph = GraphView(self.pick, least=300)
        self.posterior = TableView()
        self.worth = TableView()
        findings = [
            FindingList("evidence", "Seen", "Evidence: it tells about causes and effects alike."),
            FindingList("do", "Set", "An intervention: it moves only the effects."),
        ]
        fields = [
            VariableChoice("variable", "Ask about", "And see what to find out next."),
            Choice("click", "A click on a bar", CLICKS, "A second click takes it back."),
            VariableChoice("focus", "Focus", "Draw only what is near it."),
            *findings,
        ]
        # The findings stand beside the graph or under it, so that a new chip does not move what was clicked.
        side = ui.Box([*(field.box for field in findings), self.posterior.box, self.worth.box])
        views = [ui.HBox([self.graph.box, side], _dom_classes=["bnlab-beside"])]
        super().__init__(_state, {"": fields}, views, [Command("Clear", self.retract, self._has_findings)])
        with self._turn():
            first |= {"evidence": evidence, "do": do, "variable": variable, "focus": focus}
            if network is None:
                self._fill(first)
            else:
                self.take(network, strength=strength, **first)
        self.wait()

    @action
    def take(self, network: Any, *, strength: Any = None, outcome: Hashable = None, **first: Any) -> None:
        """Start afresh on another network. `outcome` is what the panel is about while no variable is asked about."""
        state = self._state
        state.open(None if network is None else given_network(network, strength=strength), outcome)
        if state.opened and strength is not None:
            state.bootstraps = (PanelResult(value=strength, basis=state.opened),)
        self.retract()
        self._fill(first)

    @action
    def pick(self, variable: Hashable, position: int | None = None) -> None:
        """Do what a click on a bar does. With no position, as on a node's name, go on to its next possible state."""
        states = self.data.states[variable]
        values = self._values()
        findings = {name: values[name] for name in FINDINGS}
        click = values["click"]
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
        self._put(findings)

    @action
    def retract(self) -> None:
        """Do what the Clear button does: nothing is seen or set any more."""
        for name in FINDINGS:
            self.fields[name].recall(None)

    @property
    def _basis(self) -> Any:
        return self._state.subject

    def _is_placed(self, field: Field) -> bool:
        return field.name in FINDINGS

    def _has_findings(self) -> bool:
        return any(self.fields[name].items for name in FINDINGS)

    def _put(self, findings: Mapping[str, Any]) -> None:
        for name in FINDINGS:
            self.fields[name].set(findings.get(name))

    def _possible(self, variable: Hashable, findings: dict[str, Any]) -> list[bool]:
        with recording(), suppress(InputError):  # the other findings may be impossible, which the update will say
            return (self.data.query(variable, **findings) > 0).tolist()
        return [True] * len(self.data.states[variable])

    def _settings(self) -> dict[str, str]:
        return {label: text for label, text in super()._settings().items() if label != self.fields["click"].label}

    def _edited(self, name: str) -> None:
        variable = self.fields["variable"].get()
        focus = self.fields["focus"]
        if name == "variable" and variable is not None and focus.get() is not None:
            focus.set(variable)

    def _about(self) -> Hashable:
        variable = self.fields["variable"].get()
        return self._state.outcome if variable is None else variable

    def _adjust(self) -> None:
        """A large network always has a focus, so that no click moves the graph."""
        network = self.data
        about = self._about()
        focus = self.fields["focus"]
        if network is not None and focus.get() is None:
            drawn, _ = neighbourhood(network.variables, network.edges, None)
            if len(drawn) < len(network.variables):
                focus.set(busiest(drawn, network.edges) if about is None else about)

    def _request(self) -> Inquiry | None:
        if self._basis is None:
            return None
        arguments = self.arguments()
        del arguments["click"]
        focus = arguments.pop("focus", None)
        variable = arguments.pop("variable", None)
        return Inquiry(self._basis.recipe, arguments, variable, self._about(), focus, self._state.bootstrap)

    def _update(self, request: Inquiry) -> Work:
        return partial(self._answer, self._basis, request, self._settings())

    def _answer(self, basis: Any, inquiry: Inquiry, settings: dict[str, str], job: Job) -> Change:
        network = basis.network
        about = inquiry.about
        arguments = inquiry.arguments
        result = marginals = network.marginals(**arguments)
        lines = [*inquiry.preamble(), inquiry.call("result = network.marginals")]
        if inquiry.variable is not None:
            result = marginals[about]
            lines[-1:] = [inquiry.call("posteriors = network.marginals"), f"result = posteriors[{literal(about)}]"]
        drawn, _ = neighbourhood(network.variables, network.edges, inquiry.centres)
        mean = None
        if is_number(network, about) and not inquiry.is_known(about):
            mean = pd.Series({"mean": mean_of(network, about, marginals[about])})
            lines.append(inquiry.call("mean = network.mean", about, with_method=False))
        is_open = about is not None and about not in arguments.get("evidence", {}) and "do" not in arguments
        answer = Answered(
            value=result,
            basis=basis,
            settings=settings,
            lines=lines,
            files=network_files(network),
            inquiry=inquiry,
            posteriors={name: as_table(posterior) for name, posterior in marginals.items()},
            mean=mean,
            worth=None,
            cut_off=cut_off_from(network, about, drawn, arguments.get("evidence", {})) if is_open else [],
        )
        answer = replace(answer, status=answer_in_words(network, answer), graph=answer_graph(network, answer))

        # The bars need not wait for the rest, which may take seconds.
        if inquiry.bootstrap or (is_open and is_estimate(marginals)):
            job.report(self._holding(answer, job))
        job.check()
        if is_open:
            with recording():
                worth = network.value_of_information(about, **arguments)
            lines = [*lines, inquiry.call("worth = network.value_of_information", about)]
            answer = replace(answer, worth=worth[worth > NO_INFORMATION], lines=lines)
        if inquiry.bootstrap:
            # On a dense network each replicate must sample each variable, so only one gets intervals.
            variables = [name for name in drawn if name == about or not is_estimate(marginals)]
            with limits(check=job.check):  # the next click waits for this job to end
                answer = with_intervals(answer, [name for name in variables if not inquiry.is_known(name)], job)
            answer = replace(answer, graph=answer_graph(network, answer))
        return self._holding(replace(answer, request=inquiry), job)

    def _fail(self, error: Exception) -> None:
        """Findings that are impossible are taken back, and the last good view stays."""
        shown = self._shown
        if shown is None or shown.inquiry.findings == self._requested.findings:
            super()._fail(error)
        else:
            self._refuse(error)
            self._put(shown.inquiry.findings)

    def _draw(self, answer: Any) -> None:
        self.posterior.show(*posterior_rows(answer))
        self.worth.show(*worth_rows(answer))
        if answer is None:
            self.graph.show(None)
        else:
            _, _, variable, about, focus, _ = answer.inquiry
            self.graph.show(answer.graph, about if variable is not None or focus is None else focus)

    def _lead_in(self) -> list[str]:
        return (self._shown.inquiry.bootstrap or self._basis).script

    def _files(self) -> dict[str, Saver]:
        answer = self._shown
        about = self._shown.inquiry.about
        files = {"posteriors.csv": table_file(partial(one_table, answer.posteriors))}
        if answer.mean is not None:
            files["mean.csv"] = table_file(lambda: pd.DataFrame([{"variable": about, **answer.mean}]))
        if answer.worth is not None:
            files["worth.csv"] = table_file(lambda: answer.worth.rename("nats").rename_axis("variable").reset_index())
        return files | self.graph.files() | super()._files()
