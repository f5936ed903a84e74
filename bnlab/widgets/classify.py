"""The Classify panel."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import plots
from bnlab.errors import InputError, check_choice, listing, warn
from bnlab.widgets.code import call, literal
from bnlab.widgets.fields import Field, Number, VariableChoice, columns_of, set_visible
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.panel import Panel, with_keywords_of
from bnlab.widgets.views import GraphView, PlotView, Saver, TableView, network_files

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
BASELINES = {"logistic": "Logistic regression has no network.", "majority": "The majority needs no feature."}
MEASURE_LABELS = {"accuracy": "Accuracy", "log_loss": "Log-loss", "auc": "AUC", "brier": "Brier score"}
SPREADS = {name: f"{name}_std" for name in MEASURE_LABELS} | {"calibration_slope": "calibration_slope_se"}


class Methods(Field):
    wide = True

    def build(self) -> Any:
        self.boxes = {
            name: ui.Checkbox(name in QUICK, description=name, tooltip=tip, indent=False, layout={"width": "95px"})
            for name, tip in CLASSIFIER_CHOICES.items()
        }
        return ui.HBox(list(self.boxes.values()), layout={"flex_flow": "row wrap"})

    def get(self) -> Any:
        return [name for name, box in self.boxes.items() if box.value]

    def set(self, value: Any) -> None:
        chosen = [value] if isinstance(value, str) else value
        chosen = [check_choice("method", name, [*CLASSIFIER_CHOICES, *BASELINES]) for name in chosen]
        for name, box in self.boxes.items():
            box.value = name in chosen


@with_keywords_of(bnlab.compare_classifiers)
class ClassifyPanel(Panel):
    """Compare classifiers by cross-validation. `result` is that of `compare_classifiers`.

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

    _needs = "There is no table. Choose one under Data."
    _ready = "Choose a target and the methods, and press Run."

    def __init__(self, table: pd.DataFrame | None = None, target: Hashable = None, **first: Any) -> None:
        fields = [
            VariableChoice("target", "Target", "The class to predict."),
            Methods("methods", "Methods", "Beside logistic regression, and the majority."),
            Number("cv", "Folds", "Each is tested on in turn."),
            Number("seed", "Seed", "For the folds and the GAs."),
        ]
        self.table, self.plot, self.graph = TableView(self._select), PlotView(), GraphView()
        self._progress = ui.FloatProgress(max=1, layout={"width": "140px"})
        views = [self.table.box, self.graph.box, self.plot.box]
        super().__init__({"": fields}, views, [*self._run_and_stop(), self._progress])
        self.take(table, target=target, **first)

    def take(self, table: pd.DataFrame | None, **first: Any) -> None:
        """Start afresh on another table, with these values in the fields."""
        self._load(table, columns_of(table), first)

    def _work(self, arguments: dict[str, Any], job: Job) -> Show:
        if not {"target", "methods"} <= set(arguments):
            raise InputError("Choose a target and at least one method first.")
        job.draw = lambda: setattr(self._progress, "value", job.share)
        cases, lines = self._with_classes(arguments)
        quiet: dict[str, Any] = arguments | {"progress": False}
        result = bnlab.compare_classifiers(cases, **quiet, on_fold=job.counter("fits"))
        lines.append(call("result = bnlab.compare_classifiers", "table", **arguments))
        if arguments.get("missing") != "state":
            _warn_of_missing_states(result.networks)
        figure, table = result.plot(), result.table
        rows = [
            [method, *("–" if pd.isna(row[a]) else f"{row[a]:.3f} ± {row[b]:.3f}" for a, b in SPREADS.items())]
            for method, row in table.iterrows()
        ]
        accuracy = table["accuracy"]
        best = accuracy[list(result.networks)].idxmax()
        status = (
            f"The best accuracy of a network is {accuracy[best]:.1%}, by {best}. Logistic regression has "
            f"{accuracy['logistic']:.1%}, and the majority {accuracy['majority']:.1%}. "
            "A calibration slope under 1 means that the probabilities are too sure."
        )

        def show() -> None:
            self._clear()
            self.plot.show(figure)
            self.table.show(["Method", *MEASURE_LABELS.values(), "Calibration slope"], rows)
            self._publish(result, lines, {}, status)
            self.table.selected = table.index.get_loc(best)

        return show

    def _with_classes(self, arguments: dict[str, Any]) -> tuple[pd.DataFrame, list[str]]:
        """The table and its code. A target of numbers is discretised as Data shows it, and leaves `bins`."""
        target, bins = arguments["target"], arguments.get("bins")
        if bnlab.describe(self.data, bins)["read_as"].get(target) != "intervals":
            return self.data, []
        if isinstance(bins, Mapping):
            arguments["bins"] = {name: points for name, points in bins.items() if name != target}
        table, column = self.data.copy(), f"[{literal(target)}]"
        table[target] = bnlab.fit(table, [], bins=bins).discretise(table)[target]
        fitted = call("bnlab.fit", "table", "[]", bins=bins)
        return table, ["table = table.copy()", f"table{column} = {fitted}.discretise(table){column}"]

    def _clear(self) -> None:
        self.table.selected, self._progress.value = None, 0
        self.table.show()
        self.plot.show(None)
        self.graph.show(None)

    def _refresh(self) -> None:
        super()._refresh()
        set_visible(self._progress, self.busy)

    def _select(self) -> None:
        """Show the Markov blanket of the method whose row is selected, and offer its network."""
        with SHOWING:
            if self.result is None or self.table.selected is None:
                return
            method, target = self.result.table.index[self.table.selected], self.result.target
            files: dict[str, Saver] = {"comparison.csv": partial(bnlab.write_table, self.result.table.reset_index())}
            files |= self.plot.files() | self.graph.files()
            if method in BASELINES:
                graph = plots.network_graph([target], [], target=target, note=BASELINES[method])
            else:
                network = self.result.networks[method]
                blanket = [target, *network.markov_blanket(target)]
                edges = [(a, b) for a, b in network.edges if a in blanket and b in blanket]
                note = f"The Markov blanket of {method}, from all rows. Click a method for its own."
                graph = plots.network_graph(blanket, edges, cpt=network.cpt, target=target, note=note)
                files |= network_files(network)
            self.graph.show(graph, target)
            self._publish(self.result, self._lines, files, self._said)


def _warn_of_missing_states(networks: Mapping[str, Any]) -> None:
    """Data says that an empty cell is unknown, but most classifiers learn from the fact that it is empty."""
    if methods := [name for name, its in networks.items() if any("(missing)" in own for own in its.states.values())]:
        warn(f"An empty cell is a state of its own for {listing(methods)}. The method outcome takes it as unknown.")
