"""The Data panel."""

import io
import os
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as ui
from markupsafe import Markup

import bnlab
from bnlab import datasets
from bnlab.data.censoring import SURVIVED
from bnlab.data.units import WEIGHT
from bnlab.errors import (
    InputProblem,
    check_choice,
)
from bnlab.widgets.controls.chips import Cuts, Replacements, Several, SeveralValues
from bnlab.widgets.controls.fields import (
    Choice,
    Command,
    Field,
    Number,
    NumberList,
    Values,
    VariableChoice,
    Words,
    labelled,
    set_visible,
)
from bnlab.widgets.controls.history import Memo
from bnlab.widgets.controls.views import TableView, Upload
from bnlab.widgets.jobs import Change, Job, Work
from bnlab.widgets.notebook import with_keywords_of
from bnlab.widgets.panel import Panel, action
from bnlab.widgets.parts.preparing import EVENT_VALUES, ROLE_COLUMNS, ROWS, SURVIVAL, DescribedTable, among, prepared
from bnlab.widgets.sources import TABLES, Source, read_source
from bnlab.widgets.state import LabState

MAX_SOURCES = 4  # that Undo keeps in memory
MAX_EVENTS = 100  # values of an event column in a menu
ORIGINS = ("example", "upload", "path")
QUESTIONS = ("sheet", "header_line", "skip_lines", "sep", "encoding", "decimal", "dayfirst", "gaps", "text", "replace")
COPIES = {"may be copies": None, "are separate cases": "separate"}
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

    While it shows an error, there is no table for later tabs. Enter in the path field reads the file again.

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
    group, weight, count : column name, optional
        Your own columns that are to be `sample_group`, `sample_weight` and `sample_count`.
    time, event, horizon, death, alive : optional
        As for `survival_table`.
    paths : bool, optional
        Whether the panel has a field for a path, which reads any file that the kernel can. By default it has, except
        under Voila, whose visitors cannot run code.
    **answers
        The keywords of `read_table`, such as `sheet` and `dayfirst`.

    Examples
    --------
    >>> print(DataPanel("asia", rows=500, leave_out=["xray"]).code)
    import bnlab
    <BLANKLINE>
    network = bnlab.datasets.network('asia')
    table = network.sample(n=500)
    table = table.drop(columns=['xray'])
    summary = bnlab.describe(table)
    """

    _slot = "table"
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
        group: Hashable = None,
        weight: Hashable = None,
        count: Hashable = None,
        time: Hashable = None,
        event: Hashable = None,
        horizon: float | None = None,
        death: Any = None,
        alive: Any = None,
        paths: bool | None = None,
        _state: LabState | None = None,
        **answers: Any,
    ) -> None:
        self.table = TableView()
        self._reads_paths = not _is_under_voila() if paths is None else paths
        self._asked: set[str] = set()  # the questions that the file has raised
        self._unusable: list[Hashable] = []  # the columns that the last table had as no variables
        self._openings: deque[object] = deque(maxlen=MAX_SOURCES)
        self._events_of: Any = None  # the source and the column whose values “A death is” offers
        self._welcome = ui.HBox([self._card(name) for name in WELCOME], _dom_classes=["bnlab-welcome"])
        super().__init__(_state, self._make_fields(), [self._welcome, self.table.box], [])
        for name, default in {"rows": ROWS, "seed": 0, "bins": "default", "horizon": "none"}.items():
            self.fields[name].control.placeholder = str(default)
        # Enter reads the file again.
        self.fields["path"].control.on_msg(lambda *_: None if self.busy else self._hear("path"))
        first = {"cuts" if isinstance(bins, Mapping) else "bins": bins, "leave_out": list(leave_out) or None}
        first |= {"rows": rows, "seed": seed, "missing": missing, "outcome": outcome}
        first |= {"group": group, "weight": weight, "count": count}
        first |= {"time": time, "event": event, "horizon": horizon, "death": death, "alive": alive}
        first |= {check_choice("argument", name, QUESTIONS): value for name, value in answers.items()}
        source = None if data is None else read_source(data, answers)
        with self._turn():
            if source is not None:
                self._begin(source, {name: value for name, value in first.items() if value is not None})
        self.wait()

    @property
    def data(self) -> Any:
        """What was opened, or None."""
        return self._state.source

    @property
    def network(self) -> Any:
        """The network that the rows were sampled from, or None."""
        shown = self._shown
        return shown and shown.basis.network

    @property
    def reading(self) -> dict[str, Any]:
        """The `bins`, `missing` and `outcome` that hold for the table."""
        shown = self._shown
        return {"bins": None, **shown.reading, "outcome": shown.outcome} if shown else {}

    @action
    def take(self, data: Any) -> None:
        """Start afresh on another table, network, path or example. If it cannot be read, the present one stays."""
        present = self.data

        def read(_: Job) -> Change:
            if present and present.path and isinstance(data, str | os.PathLike) and os.fspath(data) == present.path:
                return partial(self._state.open, present.read_again(present.answers))  # the fields stay
            return partial(self._begin, read_source(data, {}), {})

        self._launch(read)

    @property
    def _basis(self) -> Any:
        return self._state.source

    def _card(self, name: str) -> ui.VBox:
        opener = Command(f"Open {name}", partial(self.take, name), button_style="primary")
        return ui.VBox([ui.HTML(Markup("<b>{}</b><br>{}").format(*WELCOME[name])), opener])

    def _make_fields(self) -> dict[str, list[Field]]:
        def is_read(_: Values) -> bool:
            return self.data is not None and self.data.content is not None

        def is_sampled(_: Values) -> bool:
            return self.data is not None and self.data.network is not None

        def has_no_count(values: Values) -> bool:
            return is_read(values) and values["count"] is None

        def has_event(values: Values) -> bool:
            return values["event"] is not None

        def asked(name: str) -> Any:
            return lambda _: name in self._asked

        unanswered = {"–": None}
        separators = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
        dates = {"day first: 31/12": True, "month first: 12/31": False}
        questions = [
            Choice("sheet", "Sheet", unanswered, "Which one holds the cases?"),
            Number("header_line", "Header line", "The line that names the columns, or 0 if none does."),
            NumberList("skip_lines", "Lines to skip", "Those that are no cases. Then no other line is left out."),
            Choice("sep", "Separator", unanswered | separators, "What stands between two cells?"),
            Words("encoding", "Encoding", "Such as utf-8 or cp1252."),
            Choice("decimal", "Decimal mark", unanswered | {"point: 1.5": ".", "comma: 1,5": ","}, "In this file."),
            Choice("dayfirst", "Dates", unanswered | dates, "Does the day or the month come first?"),
            SeveralValues("gaps", "Missing values", "What stands for “unknown” in this file."),
            SeveralValues("text", "Keep as text", "Columns to take exactly as they are written."),
            Replacements("replace", "Replace", "Give a cell such as “<0.1” its value, or join two spellings."),
        ]
        for field in questions:
            field.when = asked(field.name)
            field.box.add_class("bnlab-question")
        main = [
            Choice("example", "Example", {"–": None} | labelled([*TABLES, *datasets.NETWORKS]), "Tables and networks."),
            Uploader("upload", "Your own", "A table or a network."),
            Words("path", "Or its path", "Where Jupyter runs.", lambda _: self._reads_paths),
            VariableChoice("outcome", "Outcome", "What you want to explain.", is_read),
            Number("rows", "Rows", "Sampled from the network.", is_sampled),
            Number("seed", "Seed", "Another gives other rows.", is_sampled),
        ]
        columns = [
            Several("leave_out", "Leave out", "Such as what was recorded after the outcome.", is_read),
            Cuts("cuts", "Cut points", "Your own intervals for a column of numbers.", is_read),
            Number("bins", "Bins", "Intervals for the other numbers.", is_read),
            Choice("missing", "An empty cell is", {"unknown": None, "a state": "state"}, "No row is dropped.", is_read),
        ]
        cases = [
            VariableChoice("group", "Group", "Rows with one value are of one person, or other unit.", is_read),
            VariableChoice("weight", "Weight", "How much a row matters. It adds no cases.", is_read),
            VariableChoice("count", "Count", "How many separate cases a row stands for.", is_read),
            Choice("copies", "Repeated rows", COPIES, "Rows of many numbers seldom repeat by chance.", has_no_count),
            Several("variables", "Keep as a variable", "A column that was taken for an identifier.", is_read),
        ]
        survival = [
            VariableChoice("time", "Time", "How long each case was followed.", is_read),
            VariableChoice("event", "Event", "How the follow-up ended.", is_read),
            Number("horizon", "Horizon", "Survived to when? In the time's unit.", is_read),
            SeveralValues("death", "A death is", "The event's value, if not True or 1.", has_event),
            SeveralValues("alive", "Counts as alive", "Only for a value that reads like a death.", has_event),
        ]
        return {
            "": main + questions,
            "Columns and bins": columns,
            "Groups and weights": cases,
            "Survival table": survival,
        }

    # The fields

    def _edited(self, name: str) -> None:
        field = self.fields[name]
        if name in ORIGINS and field.get() and field.when(self._values()):
            self.take(field.get())
        elif name == "event":
            for name in EVENT_VALUES:
                self.fields[name].set(None)

    def _begin(self, source: Source, first: dict[str, Any]) -> None:
        """Take up new data, with empty fields."""
        before = self.data
        had_settings = bool(self._choices())
        self._recall(dict.fromkeys(self.fields) | {"source": source})
        first = first or SUGGESTED.get(source.example or "", {})
        if "sheet" in first:
            self.fields["sheet"].change({"–": None} | labelled([first["sheet"]]))
        self._fill({name: value for name, value in first.items() if name != "outcome"})
        if first.get("outcome") is not None:  # it may be a survival table's, or wait for the answer to a question
            self.fields["outcome"].recall(first["outcome"])
            if source.content is not None:
                self.fields["outcome"].set(first["outcome"])
        self._openings.append(source.opening)
        self._history.forget(lambda memo: memo["source"] and memo["source"].opening not in self._openings)
        if before and had_settings:
            self._aside = f"The fields have been emptied. Undo goes back to {before.name} and its settings."

    def _leave(self) -> None:
        """Opening another file goes on, whatever happens to the present one."""

    def _take_up(self, source: Source) -> None:
        """Offer the source's columns, and show a field for each question that it raises."""
        for field in self.fields.values():
            field.offer(source.variables)
        self._asked |= set(source.answers)
        for name, choices in _questions(source.problems).items():
            self._asked.add(name)
            if name == "sheet":
                self.fields[name].change({"–": None} | labelled(choices))
            elif isinstance(self.fields[name], SeveralValues):
                self.fields[name].change(choices)

    def _adjust(self) -> None:
        """Fill the menus that depend on other fields. A survival table has its own outcome, which is then chosen."""
        source = self.data
        shown = self._shown
        values = self._values()
        set_visible(self._welcome, source is None)
        if source is None or source.content is None:
            return
        if isinstance(shown, DescribedTable):
            self._unusable = [name for name, states in shown.summary["states"].items() if not states]
        outcome = self.fields["outcome"]
        event = values["event"]
        variables = [name for name in source.variables if name not in self._unusable or name == outcome.memo()]
        if all(values[name] is not None for name in SURVIVAL):
            variables = [name for name in variables if name not in (values["time"], event, SURVIVED)] + [SURVIVED]
            if outcome.memo() not in variables:
                outcome.recall(SURVIVED)
        outcome.offer(dict.fromkeys(variables, ()))
        if event is not None and self._events_of != (source, event):
            self._events_of = source, event
            events = source.variables[event] or source.content[event].dropna().drop_duplicates().tolist()
            for name in EVENT_VALUES:
                self.fields[name].change(events[:MAX_EVENTS])

    def _choices(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments().items() if name not in ORIGINS}

    def _settings(self) -> dict[str, str]:
        return {}  # the table is made again at once, so it is never out of date

    def _memo(self) -> Memo:
        memo = {name: its for name, its in super()._memo().items() if name not in ORIGINS}
        return memo | {"source": self.data, "asked": set(self._asked), "sheets": self.fields["sheet"].options}

    def _recall(self, memo: Memo) -> None:
        source = memo["source"]
        self._state.open(source)
        self._asked = set(memo.get("asked", ()))
        self._unusable = []
        self.fields["sheet"].change(memo.get("sheets", {"–": None}))
        super()._recall(memo)
        self.fields["example"].set(source and source.example)
        self.fields["path"].set(source.path if source and self._reads_paths else None)
        if source is None:
            self._hold(None)

    def _field_of(self, argument: str) -> Field | None:
        names = {"n": "rows"} | {column: name for name, column in ROLE_COLUMNS.items()}
        if self.fields["cuts"].get() and self.fields["bins"].get() is None:
            names["bins"] = "cuts"
        return super()._field_of(names.get(argument, argument))

    # The table

    def _request(self) -> Any:
        return self.data and (self.data, self._choices())

    def _update(self, request: Any) -> Work:
        self._hold(None)  # until it has been made there is no table, for this panel or those after it
        return partial(self._prepare, *request)

    def _prepare(self, source: Source, choices: dict[str, Any], job: Job) -> Change:
        answers = among(choices, *QUESTIONS)
        if answers != source.answers:
            return partial(self._state.open, source.read_again(answers))
        if source.content is None:
            *job.warnings, error = source.problems
            raise error
        job.warnings += source.problems
        return self._holding(prepared(source, choices), job)

    def _lines(self) -> list[str]:
        """The columns that are no variables are on show, so they are described before they are dropped."""
        lines = super()._lines()
        shown = self._shown
        if isinstance(shown, DescribedTable) and shown.summary.attrs["left_out"]:
            *making, dropping, describing = lines
            return [*making, describing, dropping]
        return lines

    def _draw(self, table: Any) -> None:
        rows = []
        cases = "cases"
        if isinstance(table, DescribedTable):
            if WEIGHT in table.value:
                cases = "weighted cases"
            for name, read_as, states, gaps in table.summary[["read_as", "states", "gaps"]].itertuples():
                chips = [f"{state}: {count:,.0f}" for state, count in states.items()]
                rows.append([str(name), read_as, chips, f"{gaps:,.0f}" if gaps else ""])
        self.table.show(["Column", "Read as", f"States, with their {cases}", "Missing"], rows)


def _is_under_voila() -> bool:
    return "VOILA_KERNEL_ID" in os.environ or "VOILA_PREHEAT" in os.environ  # it sets these in its kernels


def _questions(problems: list[InputProblem]) -> dict[str, list[Any]]:
    """The arguments of `read_table` that its warnings and errors advise, each with the values that they offer."""
    choices: defaultdict[str, list[Any]] = defaultdict(list)
    for problem in problems:
        if question := getattr(problem, "question", None):
            choices[question.argument] += question.choices
        for argument in problem.message.arguments:
            choices[argument.name] += argument.value if isinstance(argument.value, list) else []
    return {name: choices[name] for name in QUESTIONS if name in choices}
