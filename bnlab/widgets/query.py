"""The Query panel."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import plots
from bnlab.errors import InputError, counted, recording
from bnlab.evolution.parallel import limits
from bnlab.network.means import expected_value, in_own_unit, state_values
from bnlab.network.model import Network, parts_of
from bnlab.plots.networks import neighbourhood
from bnlab.plots.shapes import shorten_all
from bnlab.plots.wording import percents
from bnlab.widgets.code import call, literal
from bnlab.widgets.controls.chips import FindingList, short_names
from bnlab.widgets.controls.fields import Choice, Command, Field, VariableChoice
from bnlab.widgets.controls.views import GraphView, Saver, TableView, busiest, network_files, table_file
from bnlab.widgets.jobs import Change, Job, Work
from bnlab.widgets.panel import NEEDS_NETWORK, Panel, action, with_keywords_of
from bnlab.widgets.sources import given_network
from bnlab.widgets.state import LabState, PanelResult

CLICKS = {"sees a state": "evidence", "sets a state": "do"}
FINDINGS = tuple(CLICKS.values())
BRIEF_STATES = 4  # the likeliest, which the status names
HEADING_LETTERS = 14  # of a name that fits over a narrow column
NO_INFORMATION = 1e-9  # nats


class Inquiry(NamedTuple):
    """All that decides what the panel shows."""

    recipe: Any  # of the network
    arguments: dict[str, Any]  # of `marginals`
    variable: Hashable
    about: Hashable  # the variable, or else the outcome
    focus: Hashable
    bootstrap: PanelResult | None

    @property
    def findings(self) -> dict[str, Any]:
        return {name: self.arguments[name] for name in FINDINGS if name in self.arguments}

    @property
    def centres(self) -> list[Hashable] | None:
        if self.focus is None:
            return None
        return [name for name in dict.fromkeys([self.focus, self.about]) if name is not None]

    def preamble(self) -> list[str]:
        """Findings that several calls need are written once."""
        return [] if self.about is None else [f"{name} = {literal(found)}" for name, found in self.findings.items()]

    def call(self, start: str, *variables: Hashable, with_method: bool = True) -> str:
        """A line of code that asks about the variables, given the findings."""
        named = [] if self.about is None else list(self.findings)
        arguments = self.arguments if with_method else self.findings
        others = {name: value for name, value in arguments.items() if name not in named}
        return call(start, *map(literal, variables), *(f"{name}={name}" for name in named), **others)

    def is_known(self, variable: Hashable) -> bool:
        """Whether the findings say which state it is in."""
        states = [found[variable] for found in self.findings.values() if variable in found]
        return any(not isinstance(state, list | set | Mapping) for state in states)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answered(PanelResult):
    inquiry: Inquiry
    posteriors: dict[Hashable, pd.DataFrame]  # each has `probability`, and perhaps `low`, `high` or `standard_error`
    mean: pd.Series | None  # of the variable that it is about: `mean`, and perhaps `low` and `high`
    worth: pd.Series | None
    cut_off: list[Hashable]
    graph: Any = None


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
        self.graph, self.posterior, self.worth = GraphView(self.pick, least=300), TableView(), TableView()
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
        states, values = self.data.states[variable], self._values()
        findings, click = {name: values[name] for name in FINDINGS}, values["click"]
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
        variable, focus = self.fields["variable"].get(), self.fields["focus"]
        if name == "variable" and variable is not None and focus.get() is not None:
            focus.set(variable)

    def _about(self) -> Hashable:
        variable = self.fields["variable"].get()
        return self._state.outcome if variable is None else variable

    def _adjust(self) -> None:
        """A large network always has a focus, so that no click moves the graph."""
        network, about, focus = self.data, self._about(), self.fields["focus"]
        if network is not None and focus.get() is None:
            drawn, _ = neighbourhood(network.variables, network.edges, None)
            if len(drawn) < len(network.variables):
                focus.set(busiest(drawn, network.edges) if about is None else about)

    def _request(self) -> Inquiry | None:
        if self._basis is None:
            return None
        arguments = self.arguments()
        del arguments["click"]
        focus, variable = arguments.pop("focus", None), arguments.pop("variable", None)
        return Inquiry(self._basis.recipe, arguments, variable, self._about(), focus, self._state.bootstrap)

    def _update(self, request: Inquiry) -> Work:
        return partial(self._answer, self._basis, request, self._settings())

    def _answer(self, basis: Any, inquiry: Inquiry, settings: dict[str, str], job: Job) -> Change:
        network, about, arguments = basis.network, inquiry.about, inquiry.arguments
        result = marginals = network.marginals(**arguments)
        lines = [*inquiry.preamble(), inquiry.call("result = network.marginals")]
        if inquiry.variable is not None:
            result = marginals[about]
            lines[-1:] = [inquiry.call("posteriors = network.marginals"), f"result = posteriors[{literal(about)}]"]
        drawn, _ = neighbourhood(network.variables, network.edges, inquiry.centres)
        mean = None
        if _is_number(network, about) and not inquiry.is_known(about):
            mean = pd.Series({"mean": _mean(network, about, marginals[about])})
            lines.append(inquiry.call("mean = network.mean", about, with_method=False))
        is_open = about is not None and about not in arguments.get("evidence", {}) and "do" not in arguments
        answer = Answered(
            value=result,
            basis=basis,
            settings=settings,
            lines=lines,
            files=network_files(network),
            inquiry=inquiry,
            posteriors={name: _as_table(posterior) for name, posterior in marginals.items()},
            mean=mean,
            worth=None,
            cut_off=_cut_off(network, about, drawn, arguments.get("evidence", {})) if is_open else [],
        )
        answer = replace(answer, status=_summary(network, answer), graph=_graph(network, answer))

        # The bars need not wait for the rest, which may take seconds.
        if inquiry.bootstrap or (is_open and _is_estimate(marginals)):
            job.report(self._holding(answer, job))
        job.check()
        if is_open:
            with recording():
                worth = network.value_of_information(about, **arguments)
            lines = [*lines, inquiry.call("worth = network.value_of_information", about)]
            answer = replace(answer, worth=worth[worth > NO_INFORMATION], lines=lines)
        if inquiry.bootstrap:
            # On a dense network each replicate must sample each variable, so only one gets intervals.
            variables = [name for name in drawn if name == about or not _is_estimate(marginals)]
            with limits(check=job.check):  # the next click waits for this job to end
                answer = _with_intervals(answer, [name for name in variables if not inquiry.is_known(name)], job)
            answer = replace(answer, graph=_graph(network, answer))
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
        self.posterior.show(*_posterior_rows(answer))
        self.worth.show(*_worth_rows(answer))
        if answer is None:
            self.graph.show(None)
        else:
            _, _, variable, about, focus, _ = answer.inquiry
            self.graph.show(answer.graph, about if variable is not None or focus is None else focus)

    def _lead_in(self) -> list[str]:
        return (self._shown.inquiry.bootstrap or self._basis).script

    def _files(self) -> dict[str, Saver]:
        answer, about = self._shown, self._shown.inquiry.about
        files = {"posteriors.csv": table_file(partial(_one_table, answer.posteriors))}
        if answer.mean is not None:
            files["mean.csv"] = table_file(lambda: pd.DataFrame([{"variable": about, **answer.mean}]))
        if answer.worth is not None:
            files["worth.csv"] = table_file(lambda: answer.worth.rename("nats").rename_axis("variable").reset_index())
        return files | self.graph.files() | super()._files()


# The answer


def _is_estimate(marginals: Mapping[Hashable, pd.Series]) -> bool:
    return any("standard_error" in posterior.attrs for posterior in marginals.values())


def _as_table(posterior: pd.Series) -> pd.DataFrame:
    table = posterior.to_frame("probability")
    if "standard_error" in posterior.attrs:
        table["standard_error"] = posterior.attrs["standard_error"]
    return table


def _variable(network: Network, name: Hashable) -> Any:
    parts = parts_of(network)
    return parts.nodes[parts.index(name)]


def _is_number(network: Network, name: Hashable) -> bool:
    return name is not None and state_values(_variable(network, name)) is not None


def _mean(network: Network, name: Hashable, posterior: pd.Series) -> Any:
    """What `network.mean` gives, from the very posterior that is on show."""
    variable = _variable(network, name)
    return in_own_unit(variable, float(expected_value(variable, posterior.to_numpy())))


def _cut_off(network: Network, about: Hashable, drawn: Any, evidence: Mapping[Any, Any]) -> list[Hashable]:
    """The variables that would tell about it, but for the evidence."""
    if not evidence or any(isinstance(state, list | set | Mapping) for state in evidence.values()):
        return []  # a list of states blocks no path
    unseen = [name for name in drawn if name != about and name not in evidence]
    related = [name for name in unseen if not network.d_separated(name, about)]
    return [name for name in related if network.d_separated(name, about, list(evidence))]


def _with_intervals(answer: Answered, variables: list[Hashable], job: Job) -> Answered:
    inquiry, count = answer.inquiry, job.counter("intervals")
    assert inquiry.bootstrap is not None
    strength, about, findings = inquiry.bootstrap.value, inquiry.about, inquiry.findings
    posteriors, mean, lines = dict(answer.posteriors), answer.mean, list(answer.lines)
    for done, name in enumerate(variables):
        count(done, len(variables))
        with recording():
            intervals = strength.query(name, **findings)
        posteriors[name] = posteriors[name].assign(low=intervals["low"].array, high=intervals["high"].array)
        posteriors[name].attrs["level"] = intervals.attrs["level"]
    if about in variables:
        lines.append(inquiry.call("intervals = strength.query", about, with_method=False))
    if mean is not None:
        with recording():
            mean = pd.concat([mean, strength.mean(about, **findings)[["low", "high"]]])
        lines.append(inquiry.call("mean_interval = strength.mean", about, with_method=False))
    return replace(answer, posteriors=posteriors, mean=mean, lines=lines)


# How it is shown


def _graph(network: Network, answer: Answered) -> Any:
    inquiry = answer.inquiry
    return plots.network_graph(
        network.variables,
        network.edges,
        cpt=network.cpt,
        reversible=network.reversible,
        labels=network.labels,
        posteriors={name: table["probability"] for name, table in answer.posteriors.items()},
        intervals={name: table for name, table in answer.posteriors.items() if "low" in table},
        target=inquiry.about,
        focus=inquiry.centres,
        faded=answer.cut_off,
        **inquiry.findings,
    )


def _summary(network: Network, answer: Answered) -> str:
    about, findings = answer.inquiry.about, answer.inquiry.findings
    name = short_names(network.variables).get(about)
    errors = [table["standard_error"].max() for table in answer.posteriors.values() if "standard_error" in table]
    sentences = []
    if answer.mean is not None and len(answer.posteriors[about]) > 2:
        sentences.append(f"The mean of {name} is {_figure(answer.mean['mean'])}.")
    elif about is not None:
        sentences.append(f"{name}: {_in_brief(answer.posteriors[about]['probability'])}.")
    if errors:
        sentences.append(f"The bars are estimates, with a standard error of up to {100 * max(errors):.2g} points.")
    if errors and answer.inquiry.bootstrap:
        sentences.append("Only the variable that is asked about gets intervals.")
    if "do" in findings:
        sentences.append("Edges into what is set are cut.")
    elif not findings:
        sentences.append("Click on a state in the graph.")
    elif not errors:
        sentences.append(f"This evidence has probability {network.probability(findings['evidence']):.3g}.")
    if answer.cut_off:
        sentences.append(f"The evidence cuts off {counted(len(answer.cut_off), 'variable')} (pale) from it.")
    return " ".join(sentences)


def _in_brief(posterior: pd.Series) -> str:
    """The likeliest states in their own order, and a count of the rest.

    >>> _in_brief(pd.Series(range(1, 9), list("abcdefgh")) / 36)
    'e 14%, f 17%, g 19%, h 22%, and 4 more states 28%'
    """
    is_named = posterior.rank(method="first", ascending=False) <= BRIEF_STATES
    names, shares = shorten_all(posterior.index[is_named]), posterior[is_named].tolist()
    if not is_named.all():
        names.append(f"and {counted(int((~is_named).sum()), 'more state')}")
        shares.append(posterior[~is_named].sum())
    return ", ".join(f"{name} {share}" for name, share in zip(names, percents(shares), strict=True))


def _figure(number: Any) -> str:
    """A mean, with four digits or all of its whole part.

    >>> _figure(3.14159), _figure(180921.2), _figure(pd.Timestamp("2024-02-01 07:00"))
    ('3.142', '180,921', '2024-02-01')
    """
    if pd.isna(number):
        return "unknown"
    if isinstance(number, pd.Timestamp):
        return str(number.date())
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def _named(network: Network) -> dict[Hashable, Any]:
    """A cell for each variable: its name as the graph has it, with the whole name on hover."""
    names = short_names(network.variables)
    return {name: text if text == str(name) else {"text": text, "title": str(name)} for name, text in names.items()}


def _posterior_rows(answer: Any) -> tuple[list[Any], list[list[Any]]]:
    """Every state of the variable that the panel is about, in order."""
    if answer is None or answer.inquiry.about is None:
        return [], []
    about = answer.inquiry.about
    table, mean = answer.posteriors[about], answer.mean
    name = str(about) if len(str(about)) <= HEADING_LETTERS else {"text": "State", "title": str(about)}
    heading, n_states = [name, "Probability"], len(table)
    figures = percents(table.filter(["probability", "low", "high"]).to_numpy().ravel("F"))
    rows = [[str(state), share] for state, share in zip(table.index, figures, strict=False)]
    if "low" in table:
        heading.append(f"{table.attrs['level']:.0%} interval")
        for row, low, high in zip(rows, figures[n_states:], figures[2 * n_states :], strict=False):
            row.append(f"{low} to {high}")
    if mean is not None:
        interval = [f"{_figure(mean['low'])} to {_figure(mean['high'])}"] if "low" in mean else []
        rows.append(["Mean", _figure(mean["mean"]), *interval])
    return heading, rows


def _worth_rows(answer: Any) -> tuple[list[Any], list[list[Any]]]:
    if answer is None or answer.worth is None:
        return [], []
    names = _named(answer.basis.network)
    rows = [[names[name], f"{nats:.3f}"] for name, nats in answer.worth.items()]
    return ["Most worth finding out", "Nats"], rows or [["Nothing would tell more.", ""]]


def _one_table(posteriors: Mapping[Hashable, pd.DataFrame]) -> pd.DataFrame:
    """A row for each state of each variable."""
    rows = [
        {"variable": name, "state": state, **figures}
        for name, table in posteriors.items()
        for state, figures in table.to_dict("index").items()
    ]
    return pd.DataFrame(rows, dtype=object).infer_objects()
