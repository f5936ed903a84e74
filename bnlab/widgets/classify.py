"""The Classify panel."""

from collections.abc import Hashable
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import plots
from bnlab.data.cases import check_table
from bnlab.errors import InputError, check_choice
from bnlab.plots.figure import CONFIG
from bnlab.widgets.code import call
from bnlab.widgets.downloads import graph_files, network_files, table_file
from bnlab.widgets.fields import Field, Number, Variable, columns_of
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.panel import Panel
from bnlab.widgets.views import GraphView, PlotView, TableView

METHODS = {
    "selective": "A GA that picks the features and the edges among them",
    "ch-ga": "A GA on whole networks, by the K2 score",
    "mb-ga": "A GA on Markov blankets, by accuracy",
    "rmb-ga": "A GA on relaxed Markov blankets, by accuracy",
    "naive": "Naive Bayes: each feature depends on the class alone",
    "tan": "Naive Bayes, with a tree among the features",
}
QUICK = ["selective", "naive", "tan"]
MEASURES = {"accuracy": "Accuracy", "log_loss": "Log-loss", "auc": "AUC"}


class Methods(Field):
    wide = True

    def build(self) -> Any:
        self.boxes = {
            name: ui.Checkbox(name in QUICK, description=name, tooltip=tip, indent=False, layout={"width": "32%"})
            for name, tip in METHODS.items()
        }
        return ui.HBox(list(self.boxes.values()), layout={"flex_flow": "row wrap"})

    def get(self) -> Any:
        return [name for name, box in self.boxes.items() if box.value]

    def set(self, value: Any) -> None:
        chosen = [value] if isinstance(value, str) else value
        chosen = [check_choice("method", name, [*METHODS, "majority"]) for name in chosen]
        for name, box in self.boxes.items():
            box.value = name in chosen


class ClassifyPanel(Panel):
    """Compare classifiers by cross-validation. The keywords of `compare_classifiers` are its first values.

    >>> panel = ClassifyPanel(bnlab.datasets.titanic(), "survived", methods=["naive"], cv=5).run()
    >>> panel.result.table.index.tolist()
    ['naive', 'logistic', 'majority']
    """

    needs = "There is no table yet. Choose one under Data."
    ready = "Choose a target and the methods, and press Run."

    def __init__(self, table: pd.DataFrame | None = None, target: Hashable = None, **first: Any) -> None:
        fields = [
            Variable("target", "Target", "The class to predict."),
            Methods("methods", "Methods", "Each is set beside always guessing the majority."),
            Number("cv", "Folds", "Each is tested on in turn."),
            Number("seed", "Seed", "For the folds and the GAs."),
        ]
        self.table, self.plot, self.graph = TableView(self._select), PlotView(), GraphView()
        self.buttons = self.run_and_stop()
        self.progress = ui.FloatProgress(max=1, layout={"width": "140px"})
        pair = ui.HBox([ui.VBox([self.table, self.graph]), self.plot], _dom_classes=["bnlab-pair", "even"])
        super().__init__({"": fields}, [pair], [*self.buttons, self.progress])
        self.take(table, target, **first)

    def take(self, table: pd.DataFrame | None, target: Hashable = None, **first: Any) -> None:
        """Start afresh on another table."""
        if table is not None:
            check_table(table)
        self.load(table, columns_of(table), first | ({} if target is None else {"target": target}))

    def start(self) -> None:
        self.reset()
        super().start()

    def work(self, job: Job, arguments: dict[str, Any]) -> Show:
        if not {"target", "methods"} <= set(arguments):
            raise InputError("Choose a target and at least one method first.")
        job.draw = lambda: setattr(self.progress, "value", job.share)
        quiet: dict[str, Any] = arguments | {"progress": False}
        result = bnlab.compare_classifiers(self.data, **quiet, on_fold=job.counter("fits"))
        figure = result.plot().to_plotly_json() | {"config": CONFIG}
        rows = [
            [method, *(f"{row[name]:.3f} ± {row[name + '_std']:.3f}" for name in MEASURES)]
            for method, row in result.table.iterrows()
        ]
        best = int(result.table["accuracy"].iloc[:-1].argmax())
        first, majority = result.table["accuracy"].iloc[[best, -1]]
        status = f"The best accuracy is {first:.1%}, by {rows[best][0]}. Guessing the majority gives {majority:.1%}."

        def show() -> None:
            self.plot.figure = figure
            self.table.show(["Method", *MEASURES.values()], rows)
            self.publish(result, [call("result = bnlab.compare_classifiers", "table", **arguments)], {}, status)
            self.table.selected = best

        return show

    def clear(self) -> None:
        self.plot.figure, self.table.selected, self.progress.value = None, None, 0
        self.table.show()
        self.graph.show(None)

    def refresh(self) -> None:
        super().refresh()
        run, stop = self.buttons
        run.disabled, stop.disabled = self.busy or self.data is None, not self.busy
        self.progress.layout.display = None if self.busy else "none"

    def _select(self) -> None:
        """Show the blanket of the method whose row is selected, and offer its network."""
        with SHOWING:
            if self.result is None or self.table.selected is None:
                return
            method, target = self.result.table.index[self.table.selected], self.result.target
            network, files = (
                self.result.networks.get(method),
                {"comparison.csv": table_file(self.result.table.reset_index())},
            )
            if network is None:
                self.graph.show(plots.network_graph([target], [], target=target, note="The majority needs no feature."))
            else:
                blanket = [target, *network.markov_blanket(target)]
                edges = [(a, b) for a, b in network.edges if a in blanket and b in blanket]
                note = f"The blanket of {method}, from all rows. Click a method for its own."
                self.graph.show(plots.network_graph(blanket, edges, cpt=network.cpt, target=target, note=note))
                files |= network_files(network)
            self.publish(self.result, self.lines, files | graph_files(self.graph), self.status)
