"""The Data panel."""

import io
import re
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import datasets
from bnlab.errors import InputError, check_choice, check_integer, counted, warn
from bnlab.plots.shapes import shorten, shorten_all
from bnlab.widgets.code import call
from bnlab.widgets.fields import (
    Choice,
    Command,
    Cuts,
    Field,
    Number,
    Several,
    SeveralValues,
    Values,
    VariableChoice,
    Words,
    columns_of,
    labelled,
    set_visible,
)
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.panel import Panel, with_keywords_of
from bnlab.widgets.sources import TABLES, Source, read_source
from bnlab.widgets.views import TableView, Upload, network_files

ROWS = 1000  # sampled from a network
MAX_CHIPS = 12  # states on show for one column
MAX_EVENTS = 100  # values of an event column in a menu
ORIGINS = ("example", "upload", "path")
QUESTIONS = ("sheet", "header_line", "sep", "encoding", "decimal", "dayfirst", "gaps", "text")
SURVIVAL = ("time", "event", "horizon")
SUGGESTED: dict[str, dict[str, Any]] = {
    "titanic": {"outcome": "survived"},
    "melanoma": {"time": "years", "event": "died", "horizon": 5},
}
WELCOME = {
    "titanic": ("Who survived the Titanic?", "A real table of 1,309 passengers, with some ages missing."),
    "melanoma": ("Five years after melanoma", "205 patients, followed for different times: a survival table."),
    "asia": ("Can it find a known network?", "Rows sampled from Asia, the textbook's chest clinic."),
}


class Uploader(Field):
    def build(self) -> Any:
        self.file: io.BytesIO | None = None
        return Upload(self.set).box

    def get(self) -> Any:
        return self.file

    def set(self, value: Any) -> None:
        self.file = value
        self.on_edit()


@with_keywords_of(bnlab.read_table)
class DataPanel(Panel):
    """Choose a table or a network, and see how it will be read. `result` is the table.

    Parameters
    ----------
    data : DataFrame, network, path or str, optional
        What to open. A string may be the name of an example.
    rows, seed : int, default 1000 and 0
        For sampling rows from a network.
    leave_out : list of columns, optional
        The columns to drop.
    bins, missing, outcome : optional
        As for `learn`.
    time, event, horizon, death : optional
        As for `survival_table`.
    **answers
        The keywords of `read_table`, such as `sheet` and `dayfirst`.

    Attributes
    ----------
    network : Network or None
        The network that the rows were sampled from.
    reading : dict
        The `bins`, `missing` and `outcome` that hold for the table.

    Examples
    --------
    >>> print(DataPanel("asia", rows=500, leave_out=["xray"]).code)
    import bnlab
    <BLANKLINE>
    network = bnlab.datasets.network('asia')
    table = network.sample(n=500)
    table = table.drop(columns=['xray'])
    """

    _needs = "Start from a spreadsheet of your own, with a row for each case, or from an example."
    _ready = "Reading…"

    def __init__(
        self,
        data: Any = None,
        *,
        rows: int | None = None,
        seed: int | None = None,
        leave_out: Sequence[Hashable] = (),
        bins: Any = None,
        missing: str | None = None,
        outcome: Hashable = None,
        time: Hashable = None,
        event: Hashable = None,
        horizon: float | None = None,
        death: Any = None,
        **answers: Any,
    ) -> None:
        self.network: Any = None
        self.reading: dict[str, Any] = {}
        self.table = TableView()
        self._asked: set[str] = set()  # the questions that the file has raised
        self._opening: Job | None = None
        self._welcome = ui.HBox([self._card(name) for name in WELCOME], _dom_classes=["bnlab-welcome"])
        super().__init__(self._make_fields(), [self._welcome, self.table.box], [])
        for name, default in {"rows": ROWS, "seed": 0, "bins": "default", "horizon": "none"}.items():
            self.fields[name].control.placeholder = str(default)
        # Enter reads the file again.
        self.fields["path"].control.on_msg(lambda *_: None if self.busy else self._edited("path"))
        self._load(None, {}, {})
        if data is not None:
            first = {"cuts" if isinstance(bins, Mapping) else "bins": bins, "leave_out": list(leave_out) or None}
            first |= {"rows": rows, "seed": seed, "missing": missing, "outcome": outcome}
            first |= {"time": time, "event": event, "horizon": horizon, "death": death}
            first |= {check_choice("argument", name, QUESTIONS): value for name, value in answers.items()}
            self._begin(read_source(data, answers), {name: value for name, value in first.items() if value is not None})
            self.wait()

    def take(self, data: Any) -> None:
        """Start afresh on another table, network, path or example. If it cannot be read, the present one stays."""
        with SHOWING:
            self._launch(lambda job: partial(self._begin, read_source(data, {}), {}))
            self._opening = self._job

    def start(self) -> None:
        """Make the table again. Until that has succeeded there is no result, for this panel or those after it."""
        with SHOWING:
            self.reset()
            super().start()

    def _card(self, name: str) -> ui.VBox:
        title, text = WELCOME[name]
        opener = Command(f"Open {name}", partial(self.take, name), button_style="primary")
        return ui.VBox([ui.HTML(f"<b>{title}</b><br>{text}"), opener])

    def _make_fields(self) -> dict[str, list[Field]]:
        def is_read(_: Values) -> bool:
            return self.data is not None and self.data.content is not None

        def is_sampled(_: Values) -> bool:
            return self.data is not None and self.data.network is not None

        def asked(name: str) -> Any:
            return lambda _: name in self._asked

        unanswered = {"–": None}
        separators = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
        dates = {"day first: 31/12": True, "month first: 12/31": False}
        questions = [
            Choice("sheet", "Sheet", unanswered, "Which one holds the cases?"),
            Number("header_line", "Header line", "The line that names the columns, or 0 if none does."),
            Choice("sep", "Separator", unanswered | separators, "What stands between two cells?"),
            Words("encoding", "Encoding", "Such as utf-8 or cp1252."),
            Choice("decimal", "Decimal mark", unanswered | {"point: 1.5": ".", "comma: 1,5": ","}, "In this file."),
            Choice("dayfirst", "Dates", unanswered | dates, "Does the day or the month come first?"),
            SeveralValues("gaps", "Missing values", "What stands for “unknown” in this file."),
            SeveralValues("text", "Keep as text", "Columns to take exactly as they are written."),
        ]
        for field in questions:
            field.when = asked(field.name)
            field.box.add_class("bnlab-question")
        main = [
            Choice("example", "Example", {"–": None} | labelled([*TABLES, *datasets.NETWORKS]), "Tables and networks."),
            Uploader("upload", "Your own", "A table or a network."),
            Words("path", "Or its path", "Where Jupyter runs."),
            VariableChoice("outcome", "Outcome", "What you want to explain.", when=is_read),
            Number("rows", "Rows", "Sampled from the network.", is_sampled),
            Number("seed", "Seed", "Another gives other rows.", is_sampled),
        ]
        columns = [
            Several("leave_out", "Leave out", "Such as what was recorded after the outcome.", is_read),
            Cuts("cuts", "Cut points", "Your own intervals for a column of numbers.", is_read),
            Number("bins", "Bins", "Intervals for the other numbers.", is_read),
            Choice(
                "missing", "An empty cell is", {"unknown": None, "a state": "state"}, "No row is dropped.", when=is_read
            ),
        ]
        survival = [
            VariableChoice("time", "Time", "How long each case was followed.", when=is_read),
            VariableChoice("event", "Event", "How the follow-up ended.", when=is_read),
            Number("horizon", "Horizon", "Survived to when? In the time's unit.", is_read),
            SeveralValues(
                "death", "A death is", "The event's value, if not True or 1.", lambda v: v["event"] is not None
            ),
        ]
        return {"": main + questions, "Columns and bins": columns, "Survival table": survival}

    def _edited(self, name: str) -> None:
        if name in ORIGINS:
            if origin := self.fields[name].get():
                self.take(origin)
        elif self.busy and self._job is self._opening:  # the new data will empty the fields anyway
            self._clear()
            self._publish(None, [], {}, self._ready)
        else:
            if name == "event":
                with self._quietly():
                    self.fields["death"].set(None)
            self._offer_values()
            self.start()

    def _begin(self, source: Source, first: dict[str, Any]) -> None:
        """Take up new data. The fields are emptied, unless it is the same file again."""
        if source.path and self.data is not None and source.path == self.data.path:
            self._take_up(source, {})
            return
        self._asked = set(source.answers)
        blank = dict.fromkeys(self.fields) | {"example": source.example, "path": source.path}
        self._take_up(source, blank | (first or SUGGESTED.get(source.example or "", {})))

    def _take_up(self, source: Source, first: dict[str, Any]) -> None:
        """Offer the source's columns and ask its questions, then make the table."""
        outcome = first.get("outcome")  # it may be the survival table's, which is offered below
        with self._quietly():
            if "sheet" in first:
                self.fields["sheet"].change({"–": None} | labelled(filter(None, [first["sheet"]])))
            self._load(source, source.variables, first | ({"outcome": None} if "outcome" in first else {}))
            self._ask([problem.question for problem in source.problems if hasattr(problem, "question")])
            self._offer_values()
            if source.content is not None and outcome is not None:
                self.fields["outcome"].set(outcome)
        self.start()

    def _ask(self, questions: list[Any]) -> None:
        """Show a field for each question, with the answers that the reader offers."""
        for name in {question.argument for question in questions} & set(QUESTIONS):
            choices = [choice for question in questions if question.argument == name for choice in question.choices]
            self._asked.add(name)
            if name == "sheet":
                self.fields[name].change({"–": None} | labelled(choices))
            elif isinstance(self.fields[name], SeveralValues):
                self.fields[name].change(choices)

    def _offer_values(self) -> None:
        """Fill the menus that depend on other fields. A survival table has its own outcome, which is then chosen."""
        content, values = self.data.content, self._values()
        if content is None:
            return
        variables, is_network = self.data.variables, self.data.network is not None
        event, outcome = values["event"], values["outcome"]
        if all(values[name] is not None for name in SURVIVAL):
            variables = {name: () for name in [*variables, "survived"] if name not in (values["time"], event)}
            variables["survived"] = ()
            outcome = outcome if outcome in variables else "survived"
        elif outcome == "survived" and outcome not in variables:
            outcome = None
        with self._quietly():
            self.fields["outcome"].offer(variables)
            self.fields["outcome"].set(outcome)
            if event is not None:
                events = content.states[event] if is_network else content[event].dropna().drop_duplicates().tolist()
                self.fields["death"].change(events[:MAX_EVENTS])

    def _work(self, arguments: dict[str, Any], job: Job) -> Show:
        source, answers = self.data, _among(arguments, *QUESTIONS)
        if answers != source.answers:
            source = read_source(source.origin, answers)
            return partial(self._take_up, source, {})
        job.warnings += source.problems[: -1 if source.content is None else None]
        if source.content is None:
            raise source.problems[-1]
        table, lines, about = _make_table(source, arguments)
        reading = _reading(table, arguments)
        summary = bnlab.describe(table, **reading)
        if unusable := summary.index[summary["read_as"].str.startswith("left out")].tolist():
            table = table.drop(columns=unusable)
            lines.append(call("table = table.drop", columns=unusable))
        if reading["outcome"] in unusable:
            raise InputError(f"The outcome {reading['outcome']!r} is {summary['read_as'][reading['outcome']]}.")
        if reading["outcome"] is not None and reading["bins"] is None and (summary["read_as"] == "intervals").any():
            about.append(f"The cut points are those that Learn's default chooses for {reading['outcome']}.")
        network = source.network
        size = f"{counted(len(table), 'row')} of {counted(len(columns_of(table) or ()), 'variable')}"
        rows = [_row(*column) for column in summary[["read_as", "states", "gaps"]].itertuples()]

        def show() -> None:
            self.network, self.reading = network, reading
            self.table.show(["Column", "Read as", "States, with their cases", "Missing"], rows)
            files = {"table.csv": partial(bnlab.write_table, table)} | (network_files(network) if network else {})
            self._publish(table.copy(deep=False), lines, files, " ".join([f"{source.name}: {size}.", *about]))

        return show

    def _in_words(self, problem: Exception | str) -> str:
        text = super()._in_words(problem).replace("Take it out of bins", "Take it off “Cut points”")
        return re.sub("^n must", "“Rows” must", text)  # the argument of `sample`

    def _clear(self) -> None:
        self.network, self.reading = None, {}
        self.table.show()

    def _refresh(self) -> None:
        super()._refresh()
        set_visible(self._welcome, self.data is None)


def _make_table(source: Source, arguments: dict[str, Any]) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table that the fields make of a source, the code that makes it, and sentences on what was done."""
    table, lines, about = source.content, [source.line], []
    if isinstance(table, bnlab.Network):
        about.append(f"They are sampled from this network of {counted(len(table.edges), 'edge')}.")
        sampling = {"n": check_integer("rows", arguments.get("rows", ROWS), 1)} | _among(arguments, "seed")
        table = table.sample(**sampling)
        lines.append(call("table = network.sample", **sampling))
    survival = _among(arguments, *SURVIVAL)
    needed = [survival.get("time"), survival.get("event")] if len(survival) == len(SURVIVAL) else []
    # What is left out goes first, so that the survival model does not see it.
    if unwanted := [name for name in arguments.get("leave_out", ()) if name in table and name not in needed]:
        table = table.drop(columns=unwanted)
        lines.append(call("table = table.drop", columns=unwanted))
    if needed:
        survival |= _among(arguments, "death")
        table = bnlab.survival_table(table, **survival)
        lines.append(call("table = bnlab.survival_table", "table", **survival))
        patients = table["follow_up_patient"].nunique()
        about.append(f"They stand for {counted(patients, 'patient')}.")
        if len(table) > patients:
            about.append(f"Each of the {len(table) - patients:,} last seen alive before the horizon has two part rows.")
    elif survival:
        warn("A survival table needs all of Time, Event and Horizon.")
    return table, lines, about


def _reading(table: pd.DataFrame, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that say how the columns are read."""
    bins, outcome = arguments.get("bins"), arguments.get("outcome")
    if outcome is not None and outcome not in table:
        raise InputError(f"The outcome {outcome!r} is left out. Choose another, or take it off Leave out.")
    if cuts := {name: points for name, points in arguments.get("cuts", {}).items() if name in table}:
        for text in (point for points in cuts.values() if isinstance(points, list) for point in points):
            if isinstance(text, str) and text[:1].isdigit() and "," in text:
                raise InputError(f"The cut point {text!r} is unclear. Write decimals as 1.5, and two points as 1; 5.")
        if bins is not None:
            read_as = bnlab.describe(table, bins)["read_as"]
            cuts = dict.fromkeys(read_as.index[read_as == "intervals"], bins) | cuts
    return {"bins": cuts or bins, **_among(arguments, "missing"), "outcome": outcome}


def _among(arguments: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: arguments[name] for name in names if name in arguments}


def _row(name: Hashable, read_as: str, states: dict[Any, float], missing: float) -> list[Any]:
    texts = shorten_all(list(states)[:MAX_CHIPS])
    chips = [f"{text}: {count:,.0f}" for text, count in zip(texts, states.values(), strict=False)]
    chips += [f"and {len(states) - MAX_CHIPS:,} more"] * (len(states) > MAX_CHIPS)
    return [shorten(name, 60), read_as, chips, f"{missing:,.0f}" * bool(missing)]
