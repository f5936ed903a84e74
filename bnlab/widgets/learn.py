"""The Learn panel."""

from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import operators, plots
from bnlab.data.cases import check_table
from bnlab.errors import InputError
from bnlab.structure.result import SCORE_LABELS
from bnlab.widgets.code import call
from bnlab.widgets.downloads import graph_files, network_files, table_file
from bnlab.widgets.fields import (
    Choice,
    Edges,
    Field,
    Number,
    Several,
    Tiers,
    Values,
    Variable,
    button,
    columns_of,
    labelled,
)
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.searching import Run, SearchPanel, ga_fields
from bnlab.widgets.views import GraphView, PlotView

METHODS = {
    "memetic": "A GA on orderings, with local search.",
    "matrix": "A GA with a bit for each possible edge.",
    "ordering": "A GA on orderings, each read by K2.",
    "k2": "Greedy: adds parents, given an order.",
    "hill_climb": "Greedy: changes one edge at a time.",
    "exact": "The true optimum, for few variables.",
}
# The operators on offer. The first of each is the method's own.
BITS: dict[str, Values] = {
    "cross": {"one point": None, "uniform": operators.uniform_crossover},
    "mutate": {"bit flip": None},
}
ORDERINGS: dict[str, Values] = {
    "cross": {
        "order": None,
        "cycle": operators.cycle_crossover,
        "partially mapped": operators.partially_mapped_crossover,
    },
    "mutate": {"insertion": None, "swap": operators.swap_mutation, "scatter": operators.scatter_mutation},
}
MEMETIC = ORDERINGS | {
    "mutate": {"scatter": None, "insertion": operators.insertion_mutation, "swap": operators.swap_mutation}
}
REPLICATES = 100
NETWORK, DIFFERENCES, STRENGTH = "Network", "Against the truth", "Edge strength"


def is_ga(values: Values) -> bool:
    return values["method"] in ("memetic", "matrix", "ordering")


class LearnPanel(SearchPanel):
    """Learn a network from a table, and watch the search. The keywords of `learn` are its first values.

    `truth` is the network that the rows were sampled from, if there is one.

    >>> panel = LearnPanel(bnlab.datasets.titanic(), "hill_climb", outcome="survived").run()
    >>> print(panel.code)
    import bnlab
    <BLANKLINE>
    result = bnlab.learn(table, method='hill_climb', score='bic', outcome='survived')
    network = result.network
    """

    needs = "There is no table yet. Choose one under Data."
    ready = "Press Run to search, or Step to see one generation at a time."

    def __init__(
        self, table: pd.DataFrame | None = None, method: str = "memetic", *, truth: Any = None, **first: Any
    ) -> None:
        search: list[Field] = [
            Choice("method", "Method", labelled(METHODS), METHODS),
            Choice(
                "score", "Score", {label: name for name, label in SCORE_LABELS.items()}, "Fit, less a charge for size."
            ),
            Variable("outcome", "Outcome", "A variable that causes no other."),
            Number("max_parents", "Most parents", "Of any one variable."),
            Number("ess", "Prior cases", "BDeu's equivalent sample size.", lambda v: v["score"] == "bdeu"),
        ]
        ga = [
            *ga_fields(is_ga),
            Choice("cross", "Crossover", MEMETIC["cross"], "How two parents make two children.", when=is_ga),
            Choice("mutate", "Mutation", MEMETIC["mutate"], "How a child is changed at random.", when=is_ga),
            Choice(
                "local_search",
                "Local search",
                {"no": False, "yes": True},
                "Improve each child: the hybrid GA.",
                when=lambda v: v["method"] == "matrix",
            ),
        ]
        knowledge: list[Field] = [
            Edges("required", "Required edges", "These are in every network."),
            Edges("forbidden", "Forbidden edges", "These are in none."),
            Tiers("tiers", "Tiers", "No edge leads from a later tier to an earlier one."),
            Several(
                "order", "Order", "All the variables, parents first. For K2 it is that of the columns, if left empty."
            ),
        ]
        self.strength: Any = None
        self._operators = MEMETIC
        self._drawn: Any = None  # the edges and the view of the sketch on show
        self.graph, plot = GraphView(least=440), PlotView()
        self.slider = ui.IntSlider(max=0, description="Replay", tooltip="The best network of each generation")
        self.view = ui.ToggleButtons(options=[NETWORK])
        self._bootstrap = button("Bootstrap", self.bootstrap, tooltip=f"Learn from {REPLICATES} resampled tables")
        pair = ui.HBox([ui.VBox([plot, self.slider]), ui.VBox([self.view, self.graph])], _dom_classes=["bnlab-pair"])
        groups: dict[str, list[Field]] = {"": search, "Genetic algorithm": ga, "Expert knowledge": knowledge}
        super().__init__(groups, plot, [pair], self._bootstrap)
        for control in (self.slider, self.view):
            control.observe(lambda _: self._notice("view"), "value")
        self.take(table, truth, method=method, **first)

    def take(self, table: pd.DataFrame | None, truth: Any = None, **first: Any) -> None:
        """Start afresh on another table."""
        if table is not None:
            check_table(table)
        self.truth = truth
        self.load(table, columns_of(table), first)

    def bootstrap(self) -> None:
        """Do what the Bootstrap button does: find how strong the edges are. The answer is kept as `strength`."""
        if self.current and self.result:
            self.launch(partial(self._resample, self.current))

    def name_run(self, arguments: dict[str, Any]) -> tuple[str, str]:
        return arguments["method"], SCORE_LABELS[arguments["score"]]

    def begin(self, run: Run, arguments: dict[str, Any]) -> Any:
        table = self.data
        reading = {name: arguments[name] for name in ("bins", "missing") if name in arguments}
        if arguments["method"] == "k2" and "order" not in arguments:
            columns = bnlab.describe(table, **reading)
            run.arguments["order"] = arguments["order"] = [name for name, states in columns["states"].items() if states]
        if self.truth is not None:
            with suppress(InputError):  # a true family may be too large to score
                level = bnlab.score(table, self.truth.edges, arguments["score"], ess=arguments.get("ess", 1), **reading)
                run.reference = {"true network": level}
        return bnlab.StructureSearch(table, **arguments)

    def glimpse(self, run: Run) -> None:
        self._sketch(run.search.result, -1)

    def present(self, run: Run, ending: str) -> Show:
        result = run.search.result
        network, last = result.network, run.search.generation
        lines = [call("result = bnlab.learn", "table", **run.replay()), "network = result.network"]
        status = f"{ending}: {run.measure} {result.score:,.1f}, with {len(network.edges):,} edges."

        def show() -> None:
            self.strength = None
            files = {"history.csv": partial(result.history.to_csv, index=False)}
            self.publish(result, lines, network_files(network) | graph_files(self.graph) | files, status)
            self._show_views(last)

        return show

    def clear(self) -> None:
        super().clear()
        self.strength = self._drawn = None
        self.graph.show(None)
        with self.quietly():
            self.slider.max = 0
            self._offer_views()

    def edited(self, name: str) -> None:
        if name == "view" and not self.busy:
            with SHOWING:
                self._show_graph()
        super().edited(name)

    def refresh(self) -> None:
        offered = {"matrix": BITS, "ordering": ORDERINGS}.get(self.fields["method"].get(), MEMETIC)
        if offered is not self._operators:
            self._operators = offered
            for name, options in offered.items():
                was_default = self.fields[name].get() is None
                self.fields[name].change(options)
                if was_default:
                    self.fields[name].set(None)
        super().refresh()
        self._bootstrap.disabled = self.slider.disabled = self.busy or self.result is None

    def _offer_views(self, chosen: str | None = None) -> None:
        views = [DIFFERENCES] * (self.truth is not None) + [NETWORK] + [STRENGTH] * (self.strength is not None)
        chosen = chosen or (self.view.value if len(self.view.options) > 1 else None)
        self.view.options = views
        self.view.value = chosen if chosen in views else views[0]
        self.view.layout.display = None if len(views) > 1 else "none"

    def _show_views(self, last: int, chosen: str | None = None) -> None:
        with self.quietly():
            self.slider.max = self.slider.value = last
            self._offer_views(chosen)
        self._show_graph()

    def _show_graph(self) -> None:
        self._drawn = None
        if self.result is None:
            return
        if self.view.value == STRENGTH:
            self.graph.show(self.strength.plot())
        elif self.view.value == NETWORK and self.slider.value == self.slider.max:
            self.graph.show(self.result.network.plot())
        else:
            self._sketch(self.result, self.slider.value)

    def _sketch(self, result: Any, generation: int) -> None:
        """Show a generation's best structure. Its tables are not fitted, which on many rows would take too long."""
        edges: list[tuple[Hashable, Hashable]] = result.edges_at(generation)
        if self._drawn == (edges, self.view.value):
            return
        self._drawn = edges, self.view.value
        if self.view.value == DIFFERENCES:
            self.graph.show(bnlab.compare(self.truth, edges).plot(("the truth", "the learned")))
        else:
            self.graph.show(plots.network_graph(result.variables, edges))

    def _resample(self, run: Run, job: Job) -> Show:
        arguments = {name: value for name, value in run.arguments.items() if name != "time_limit"}
        quiet: dict[str, Any] = arguments | {"progress": False, "on_replicate": job.counter("replicates")}
        strength = bnlab.bootstrap(self.data, REPLICATES, **quiet)

        def show() -> None:
            self.strength = strength
            line = call("strength = bnlab.bootstrap", "table", replicates=REPLICATES, **arguments)
            files = self.files | {"strength.csv": table_file(strength.table)}
            self.publish(
                self.result, [*self.lines[:2], line], files, f"Learned again from {REPLICATES} resampled tables."
            )
            self._show_views(self.slider.max, STRENGTH)

        return show
