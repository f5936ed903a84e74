"""The Classify panel."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import plots
from bnlab.classify.comparison import compare_classifiers
from bnlab.data.variable import MISSING_STATE
from bnlab.errors import InputError, check_choice, listing, warn
from bnlab.plots.shapes import shorten
from bnlab.widgets.code import call, literal
from bnlab.widgets.controls.fields import Field, Number, VariableChoice, set_visible
from bnlab.widgets.controls.history import Memo
from bnlab.widgets.controls.views import GraphView, PlotView, Saver, TableView, network_files, table_file
from bnlab.widgets.jobs import Change, Job
from bnlab.widgets.notebook import with_keywords_of
from bnlab.widgets.panel import NEEDS_TABLE, TASK, Panel, action
from bnlab.widgets.state import LabState, PanelResult, PreparedTable

CLASSIFIER_CHOICES = {
    "selective": "Recommended: a GA that picks the features and the edges among them",
    "outcome": "The network that Learn finds for this outcome",
    "naive": "Naive Bayes: each feature depends on the class alone",
    "tan": "Naive Bayes, with a tree among the features",
    "ch-ga": "The paper's GA on whole networks, by the K2 score",
    "mb-ga": "The paper's GA on Markov blankets, by accuracy",
    "rmb-ga": "The paper's GA on relaxed Markov blankets, by accuracy",
}
QUICK = ["selective", "naive", "tan"]
BASELINE_NOTES = {"logistic": "Logistic regression has no network.", "majority": "The majority needs no feature."}
MEASURE_LABELS = {"accuracy": "Accuracy", "log_loss": "Log-loss", "auc": "AUC", "brier": "Brier score"}
SPREADS = {name: f"{name}_std" for name in MEASURE_LABELS} | {"calibration_slope": "calibration_slope_se"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Compared(PanelResult):
    figure: Any
    best: int  # the row of the most accurate network


class Methods(Field):
    width = "wide"

    def build(self) -> Any:
        self.boxes = {
            name: ui.Checkbox(name in QUICK, description=name, tooltip=tip, indent=False, layout={"width": "95px"})
            for name, tip in CLASSIFIER_CHOICES.items()
        }
        return ui.HBox(list(map(self.watched, self.boxes.values())), layout={"flex_flow": "row wrap"})

    def get(self) -> Any:
        return [name for name, box in self.boxes.items() if box.value]

    def text(self) -> str:
        return ", ".join(self.get()) or "none"

    def set(self, value: Any) -> None:
        chosen = [value] if isinstance(value, str) else value
        chosen = [check_choice("method", name, [*CLASSIFIER_CHOICES, *BASELINE_NOTES]) for name in chosen]
        for name, box in self.boxes.items():
            box.value = name in chosen


@with_keywords_of(compare_classifiers)
class ClassifyPanel(Panel):
    """Compare classifiers by cross-validation. `result` is that of `compare_classifiers`.

    Cut points that were given hold, and the others are chosen afresh in each fold. A target of numbers is cut first.

    Parameters
    ----------
    table : DataFrame, optional
        The features and the class.
    target : column name, optional
        The class.
    **first
        The keywords of `compare_classifiers`, as the first values of the fields.

    Examples
    --------
    >>> panel = ClassifyPanel(bnlab.datasets.titanic(), "survived", methods=["naive"], cv=5).run()
    >>> panel.result.table.index.tolist()
    ['naive', 'logistic', 'majority']
    """

    _slot = "comparison"
    _needs = NEEDS_TABLE
    _ready = "Choose a target and the methods, and press Run."
    _put_aside = "The last comparison is put aside, since the table has changed. Undo under Data brings both back."

    def __init__(
        self,
        table: pd.DataFrame | None = None,
        target: Hashable = None,
        *,
        _state: LabState | None = None,
        **first: Any,
    ) -> None:
        fields = [
            VariableChoice("target", "Target", "The class to predict."),
            Methods("methods", "Methods", "Beside logistic regression, and the majority."),
            Number("cv", "Folds", "Each is tested on in turn."),
            Number("seed", "Seed", "For the folds and the GAs."),
        ]
        self.table = TableView(partial(self._hear, "method", is_step=False))
        self.plot = PlotView()
        self.graph = GraphView()
        self._progress = ui.FloatProgress(max=1, layout={"width": "140px"})
        views = [self.table.box, self.graph.box, self.plot.box]
        super().__init__(_state, {"": fields}, views, [*self._run_and_stop(), self._progress])
        with self._turn():
            if table is None:
                self._fill({"target": target, **first})
            else:
                self.take(table, target=target, **first)

    @action
    def take(self, table: pd.DataFrame | None, **first: Any) -> None:
        """Start afresh on another table, with these values in the fields."""
        self.reset()
        self._take_table(table, first)

    @property
    def _basis(self) -> Any:
        return self._state.table

    def _start(self) -> None:
        self._launch(partial(self._compare, self._basis, self.arguments(), self._settings()))

    def _compare(self, basis: PreparedTable, arguments: dict[str, Any], settings: dict[str, str], job: Job) -> Change:
        if not {"target", "methods"} <= set(arguments):
            raise InputError("Choose a target and at least one method first.")
        cases, lines = _with_classes(basis.value, arguments)
        quiet: dict[str, Any] = arguments | {"progress": False}
        result = compare_classifiers(cases, **quiet, on_fold=job.counter("fits"))
        lines.append(call("result = bnlab.compare_classifiers", "classes" if lines else "table", **arguments))
        if arguments.get("missing") != "state":
            _warn_of_missing_states(result.networks)
        accuracy = result.table["accuracy"]
        best = accuracy[list(result.networks)].idxmax()
        classes = f", cut into {listing(cases[result.target].cat.categories)}" if cases is not basis.value else ""
        status = (
            f"The target is “{result.target}”{classes}. "
            f"The best accuracy of a network is {accuracy[best]:.1%}, by {best}. "
            f"Logistic regression has {accuracy['logistic']:.1%}, and the majority {accuracy['majority']:.1%}. "
            "A calibration slope under 1 means that the probabilities are too sure."
        )
        compared = Compared(
            value=result,
            basis=basis,
            settings=settings,
            lines=lines,
            status=status,
            files={"comparison.csv": table_file(result.table.reset_index)},
            figure=result.plot(),
            best=result.table.index.get_loc(best),
        )
        return self._holding(compared, job)

    def _hold(self, result: Any) -> None:
        super()._hold(result)
        self.table.selected = result and result.best

    def _memo(self) -> Memo:
        return super()._memo() | {"result": self._state.comparison}

    def _recall(self, memo: Memo) -> None:
        super()._recall(memo)
        self._hold(memo["result"])

    def _adjust(self) -> None:
        self._follow_outcome("target", self._basis and self._basis.outcome)
        job = self._jobs.get(TASK)
        self._progress.value = job.share if job else 0
        set_visible(self._progress, job)

    def _selection(self) -> Any:
        """The method whose Markov blanket is on show."""
        shown = self._shown
        row = self.table.selected
        return shown and shown.value.table.index[shown.best if row is None else row]

    def _draw(self, compared: Any) -> None:
        if compared is None:
            self.table.show()
            self.plot.show(None)
            self.graph.show(None)
            return
        result = compared.value
        rows = [
            [method, *("–" if pd.isna(row[a]) else f"{row[a]:.3f} ± {row[b]:.3f}" for a, b in SPREADS.items())]
            for method, row in result.table.iterrows()
        ]
        self.table.show([f"Method, for {shorten(result.target)}", *MEASURE_LABELS.values(), "Calibration slope"], rows)
        self.plot.show(compared.figure)
        self.graph.show(_blanket_graph(result, self._selection()), result.target)

    def _files(self) -> dict[str, Saver]:
        network = self.result.networks.get(self._selection())
        return super()._files() | self.plot.files() | self.graph.files() | (network_files(network) if network else {})


def _with_classes(table: pd.DataFrame, arguments: dict[str, Any]) -> tuple[pd.DataFrame, list[str]]:
    """The table, and any code that changes it. A target of numbers is cut into classes, and leaves `bins`."""
    target = arguments["target"]
    bins = arguments.get("bins")
    if bnlab.describe(table, bins)["read_as"].get(target) != "intervals":
        return table, []
    if isinstance(bins, Mapping):
        arguments["bins"] = {name: points for name, points in bins.items() if name != target}
    classes = table.copy()
    column = f"[{literal(target)}]"
    classes[target] = bnlab.fit(table, [], bins=bins).discretise(table)[target]
    fitted = call("bnlab.fit", "table", "[]", bins=bins)
    return classes, ["classes = table.copy()", f"classes{column} = {fitted}.discretise(table){column}"]


def _blanket_graph(result: Any, method: str) -> Any:
    target = result.target
    if method in BASELINE_NOTES:
        return plots.network_graph([target], [], target=target, note=BASELINE_NOTES[method])
    network = result.networks[method]
    blanket = [target, *network.markov_blanket(target)]
    edges = [(a, b) for a, b in network.edges if a in blanket and b in blanket]
    note = f"The Markov blanket of {method}, from all rows. Click a method for its own."
    return plots.network_graph(blanket, edges, cpt=network.cpt, target=target, note=note)


def _warn_of_missing_states(networks: Mapping[str, Any]) -> None:
    """Data says that an empty cell is unknown, but most classifiers learn from the fact that it is empty."""
    if methods := [name for name, its in networks.items() if any(MISSING_STATE in own for own in its.states.values())]:
        warn(f"An empty cell is a state of its own for {listing(methods)}. The method outcome takes it as unknown.")
