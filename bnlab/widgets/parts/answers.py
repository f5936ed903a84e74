"""What the Query panel asks, what it finds, and how that is put into a graph, sentences and tables."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from bnlab import plots
from bnlab.errors import counted, recording
from bnlab.network.means import expected_value, in_own_unit, state_values
from bnlab.network.model import Network, parts_of
from bnlab.plots.shapes import shorten_all
from bnlab.plots.wording import percents
from bnlab.widgets.code import call, literal
from bnlab.widgets.controls.chips import short_names
from bnlab.widgets.jobs import Job
from bnlab.widgets.state import PanelResult

FINDINGS = ("evidence", "do")
BRIEF_STATES = 4  # the likeliest, which the status names
HEADING_LETTERS = 14  # of a name that fits over a narrow column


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


# What is found


def is_estimate(marginals: Mapping[Hashable, pd.Series]) -> bool:
    return any("standard_error" in posterior.attrs for posterior in marginals.values())


def as_table(posterior: pd.Series) -> pd.DataFrame:
    table = posterior.to_frame("probability")
    if "standard_error" in posterior.attrs:
        table["standard_error"] = posterior.attrs["standard_error"]
    return table


def _variable(network: Network, name: Hashable) -> Any:
    parts = parts_of(network)
    return parts.nodes[parts.index(name)]


def is_number(network: Network, name: Hashable) -> bool:
    return name is not None and state_values(_variable(network, name)) is not None


def mean_of(network: Network, name: Hashable, posterior: pd.Series) -> Any:
    """What `network.mean` gives, from the very posterior that is on show."""
    variable = _variable(network, name)
    return in_own_unit(variable, float(expected_value(variable, posterior.to_numpy())))


def cut_off_from(network: Network, about: Hashable, drawn: Any, evidence: Mapping[Any, Any]) -> list[Hashable]:
    """The variables that would tell about it, but for the evidence."""
    if not evidence or any(isinstance(state, list | set | Mapping) for state in evidence.values()):
        return []  # a list of states blocks no path
    unseen = [name for name in drawn if name != about and name not in evidence]
    related = [name for name in unseen if not network.d_separated(name, about)]
    return [name for name in related if network.d_separated(name, about, list(evidence))]


def with_intervals(answer: Answered, variables: list[Hashable], job: Job) -> Answered:
    inquiry = answer.inquiry
    count = job.counter("intervals")
    assert inquiry.bootstrap is not None
    strength = inquiry.bootstrap.value
    about = inquiry.about
    findings = inquiry.findings
    posteriors = dict(answer.posteriors)
    mean = answer.mean
    lines = list(answer.lines)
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


def answer_graph(network: Network, answer: Answered) -> Any:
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


def answer_in_words(network: Network, answer: Answered) -> str:
    about = answer.inquiry.about
    findings = answer.inquiry.findings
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
    names = shorten_all(posterior.index[is_named])
    shares = posterior[is_named].tolist()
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


def posterior_rows(answer: Any) -> tuple[list[Any], list[list[Any]]]:
    """Every state of the variable that the panel is about, in order."""
    if answer is None or answer.inquiry.about is None:
        return [], []
    about = answer.inquiry.about
    table = answer.posteriors[about]
    mean = answer.mean
    name = str(about) if len(str(about)) <= HEADING_LETTERS else {"text": "State", "title": str(about)}
    heading = [name, "Probability"]
    n_states = len(table)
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


def worth_rows(answer: Any) -> tuple[list[Any], list[list[Any]]]:
    if answer is None or answer.worth is None:
        return [], []
    names = _named(answer.basis.network)
    rows = [[names[name], f"{nats:.3f}"] for name, nats in answer.worth.items()]
    return ["Most worth finding out", "Nats"], rows or [["Nothing would tell more.", ""]]


def one_table(posteriors: Mapping[Hashable, pd.DataFrame]) -> pd.DataFrame:
    """A row for each state of each variable."""
    rows = [
        {"variable": name, "state": state, **figures}
        for name, table in posteriors.items()
        for state, figures in table.to_dict("index").items()
    ]
    return pd.DataFrame(rows, dtype=object).infer_objects()
