"""The Data panel."""

import io
import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import ipywidgets as ui

import bnlab
from bnlab import datasets
from bnlab.data.survival import SURVIVED
from bnlab.errors import check_choice
from bnlab.network.model import Network
from bnlab.plots.shapes import shorten
from bnlab.structure.summary import with_cuts
from bnlab.widgets.code import call
from bnlab.widgets.downloads import network_files, table_file
from bnlab.widgets.fields import (
    Choice,
    Cuts,
    Field,
    Number,
    Several,
    Variable,
    Variables,
    Words,
    button,
    columns_of,
    labelled,
)
from bnlab.widgets.jobs import Job, Show
from bnlab.widgets.panel import Panel
from bnlab.widgets.sources import TABLES, Source, is_example, noting, read_source
from bnlab.widgets.views import TableView, Upload

ROWS, MAX_CHIPS = 1000, 12  # sampled from a network; states on show for one column
SURVIVAL = ("time", "event", "horizon")
SUGGESTED: dict[str, dict[str, Any]] = {
    "titanic": {"outcome": "survived", "cuts": {"age": [14]}},
    "melanoma": {"time": "years", "event": "died", "horizon": 5},
}
WELCOME = {
    "titanic": ("Who survived the Titanic?", "A real table of 1,309 passengers, with gaps in their ages."),
    "melanoma": ("Five years after melanoma", "205 patients, followed for different times: a survival table."),
    "asia": ("Can it find a known network?", "Rows sampled from Asia, the textbook's chest clinic."),
}


class Uploader(Field):
    def build(self) -> Any:
        self.file: io.BytesIO | None = None
        return Upload(self.set)

    def get(self) -> Any:
        return self.file

    def set(self, value: Any) -> None:
        self.file = value
        self.on_edit()


class DataPanel(Panel):
    """Choose a table or a network, and see how it will be read. `result` is the table.

    It opens on a DataFrame, a network, a path or the name of an example. The first values are `rows` and `seed` for a
    network; `leave_out`, `bins`, `missing` and `outcome`; and `time`, `event` and `horizon` for a survival table.

    >>> print(DataPanel("asia", rows=500, leave_out=["xray"]).code)
    import bnlab
    <BLANKLINE>
    network = bnlab.datasets.network('asia')
    table = network.sample(n=500)
    table = table.drop(columns=['xray'])
    """

    needs = "Start from a spreadsheet of your own, with a row for each case, or from an example."

    def __init__(self, data: Any = None, **first: Any) -> None:
        self.network: Network | None = None  # that the rows were sampled from
        self.reading: dict[str, Any] = {}  # `bins`, `missing` and `outcome`, for the panels that follow

        def has_data(_: object) -> bool:
            return self.data is not None

        def is_sampled(_: object) -> bool:
            return has_data(_) and isinstance(self.data.content, Network)

        examples = {"–": None} | labelled([*TABLES, *datasets.NETWORKS])
        sources = [
            Choice("example", "Example", examples, "Tables, and networks."),
            Uploader("upload", "Your own", "CSV, Excel or a network."),
            Words("path", "Or its path", "Where Jupyter runs."),
            Variable("outcome", "Outcome", "What you want to explain.", when=has_data),
            Number("rows", "Rows", "Drawn from the network.", is_sampled),
            Number("seed", "Seed", "Another gives other rows.", is_sampled),
        ]
        columns = [
            Several("leave_out", "Leave out", "Such as what was recorded after the outcome."),
            Cuts("cuts", "Cut points", "Your own intervals for a column of numbers."),
            Number("bins", "Bins", "Intervals for the other numbers."),
            Choice("missing", "An empty cell is", {"unknown": None, "a state": "state"}, "No row is ever dropped."),
        ]
        survival = [
            Variable("time", "Time", "How long each case was followed."),
            Variable("event", "Event", "Whether that ended in death."),
            Number("horizon", "Horizon", "Survived to when? In the time's unit."),
        ]
        self.table = TableView()
        cards = [
            ui.VBox(
                [
                    ui.HTML(f"<b>{title}</b><br>{text}"),
                    button(f"Open {name}", partial(self.take, name), button_style="primary"),
                ]
            )
            for name, (title, text) in WELCOME.items()
        ]
        self._welcome = ui.HBox(cards, _dom_classes=["bnlab-welcome"])
        groups = {"": sources, "Columns and bins": columns, "Survival table": survival}
        super().__init__(groups, [self._welcome, self.table], [])
        for name, default in {"rows": ROWS, "seed": 0, "bins": 4, "horizon": "none"}.items():
            self.fields[name].control.placeholder = str(default)
        self.load(None, {}, {})
        if data is not None:
            if isinstance(first.get("bins"), Mapping):
                first["cuts"] = first.pop("bins")
            self._begin(read_source(data), data, first)
            self.wait()

    def take(self, data: Any) -> None:
        """Start afresh on another table or network. If it cannot be read, the present one stays."""
        self.launch(lambda job: partial(self._begin, read_source(data), data, {}))

    def edited(self, name: str) -> None:
        value = self.fields[name].get()
        if name not in ("example", "upload", "path"):
            self.start()
        elif value:
            self.take(value)

    def work(self, job: Job, arguments: dict[str, Any]) -> Show:
        lines, remarks = [*self.data.lines], [*self.data.remarks]
        table = self.data.content
        network = table if isinstance(table, Network) else None
        if network:
            sampling = {"n": arguments.get("rows", ROWS)} | _among(arguments, "seed")
            table = network.sample(**sampling)
            lines.append(call("table = network.sample", **sampling))
        if len(survival := _among(arguments, *SURVIVAL)) == len(SURVIVAL):
            table = noting(remarks, partial(bnlab.survival_table, table, **survival))
            lines.append(call("table = bnlab.survival_table", "table", **survival))
            arguments.setdefault("outcome", SURVIVED)
        if unwanted := [name for name in arguments.get("leave_out", ()) if name in table]:
            table = table.drop(columns=unwanted)
            lines.append(call("table = table.drop", columns=unwanted))
        cuts = {name: points for name, points in arguments.get("cuts", {}).items() if name in table}
        reading = {"bins": with_cuts(table, arguments.get("bins"), cuts), **_among(arguments, "missing")}
        summary = noting(remarks, partial(bnlab.describe, table, **reading))
        if unusable := summary.index[summary["read_as"].str.startswith("left out")].tolist():
            table = table.drop(columns=unusable)
            lines.append(call("table = table.drop", columns=unusable))
        variables, outcome = columns_of(table), arguments.get("outcome")
        reading["outcome"] = outcome if outcome in variables else None

        def show() -> None:
            self._offer_outcome(variables, reading["outcome"])
            self.network, self.reading = network, reading
            self.table.show(["Column", "Read as", "States, with their cases", "Gaps"], map(_row, summary.itertuples()))
            files = {"table.csv": table_file(table)} | (network_files(network) if network else {})
            status = f"{len(table):,} rows of {len(variables):,} variables."
            self.publish(table.copy(deep=False), lines, files, status)
            if remarks:
                self.say(" ".join([status, *remarks]), "warning")

        return show

    def clear(self) -> None:
        self.network, self.reading = None, {}
        self.table.show()

    def refresh(self) -> None:
        super().refresh()
        self._welcome.layout.display = None if self.data is None else "none"
        self._folds.layout.display = "none" if self.data is None else None

    def _begin(self, source: Source, origin: Any, first: dict[str, Any]) -> None:
        example = origin if is_example(origin) else None
        path = os.fspath(origin) if isinstance(origin, str | os.PathLike) and not example else ""
        blank = dict.fromkeys(self.fields) | {"example": example, "path": path}
        first = {check_choice("argument", name, self.fields): value for name, value in first.items()}
        content = source.content
        variables = content.states if isinstance(content, Network) else columns_of(content)
        first = blank | (first or SUGGESTED.get(example or "", {}))
        outcome = first.pop("outcome")
        self.load(source, variables, first)
        self._offer_outcome({**variables, **({SURVIVED: ()} if first["horizon"] else {})}, outcome)
        self.start()

    def _offer_outcome(self, variables: Variables, outcome: Any) -> None:
        """The outcome is a column of the table that is made, while the other fields name those of its source."""
        with self.quietly():
            self.fields["outcome"].offer(variables)
            self.fields["outcome"].set(outcome)


def _among(arguments: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: arguments[name] for name in names if name in arguments}


def _row(column: Any) -> list[Any]:
    name, read_as, states, gaps = column
    chips = [f"{shorten(state)}: {count:,.0f}" for state, count in list(states.items())[:MAX_CHIPS]]
    chips += [f"and {len(states) - MAX_CHIPS:,} more"] * (len(states) > MAX_CHIPS)
    return [shorten(name, 60), read_as, chips, f"{gaps:,.0f}" * bool(gaps)]
