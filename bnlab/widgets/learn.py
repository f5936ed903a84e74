"""The Learn panel."""

import math
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import operators, plots
from bnlab.errors import InputError, check_choice, check_number, counted
from bnlab.widgets.code import call
from bnlab.widgets.editing import Edge, Edit, Edits, difference, edited
from bnlab.widgets.fields import (
    Choice,
    Command,
    Edges,
    Field,
    Number,
    Several,
    Tiers,
    Values,
    VariableChoice,
    columns_of,
    labelled,
    set_visible,
)
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.panel import with_keywords_of
from bnlab.widgets.searching import Run, SearchPanel, ga_fields
from bnlab.widgets.views import GraphView, PlotView, Saver, network_files

PAPER = "the paper's GA"
LEARNER_CHOICES = {
    "memetic": "Recommended: a GA with local search.",
    "matrix": "A GA with a bit for each possible edge.",
    "ordering": "A GA on orderings, each read by K2.",
    "k2": "Greedy: adds parents, given an order.",
    "hill_climb": "Greedy: changes one edge at a time.",
    "exact": "The true optimum, for few variables.",
    "pc": "No score: it tests for independence.",
    PAPER: "The method matrix with the K2 score.",
}
SCORE_CHOICES = {"auto": "auto", "BIC": "bic", "AIC": "aic", "K2 score": "k2", "BDeu score": "bdeu"}
SCORE_HELP = dict.fromkeys(SCORE_CHOICES, "The textbook's score, with nothing added.") | {
    "auto": "Recommended: it finds few false edges."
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
FITTING = ("score", "prior", "missing", "interventions")  # what a given structure still needs
NETWORK, DIFFERENCES, STRENGTH = "Network", "Against the truth", "Edge strength"


def is_ga(values: Values) -> bool:
    return values["method"] in ("memetic", "matrix", "ordering")


def has_score(values: Values) -> bool:
    return values["method"] != "pc"


def score_label(arguments: Values) -> str:
    """What a result's `score` is called. Under "auto", and for a method without a score, it is the BIC."""
    return next((label for label, name in SCORE_CHOICES.items() if name == arguments.get("score") != "auto"), "BIC")


def _levels(reference: float | Mapping[str, float] | None) -> dict[str, float]:
    if reference is None:
        return {}
    levels = reference if isinstance(reference, Mapping) else {"score to beat": reference}
    return {name: check_number("reference", level, -math.inf) for name, level in levels.items()}


@with_keywords_of(bnlab.learn)
class LearnPanel(SearchPanel):
    """Learn a network from a table, watch the search, and edit what it found. `result` is that of `learn`.

    Parameters
    ----------
    table : DataFrame, optional
        The cases.
    method : str, default "memetic"
        As for `learn`.
    truth : Network, optional
        The network that the rows were sampled from, to compare with.
    reference : float or dict, optional
        A score to beat, or several levels by name, to draw on the plot. They are drawn only while the field Score
        has its first value. Under "auto" the plot shows `.fitness`, so give a level of that.
    **first
        The keywords of `learn`, as the first values of the fields.

    Attributes
    ----------
    network : Network or None
        The network on show, which may be edited or of an earlier generation.
    strength
        The result of Bootstrap for that network, or None.

    Examples
    --------
    >>> panel = LearnPanel(bnlab.datasets.titanic(), "hill_climb", outcome="survived").run()
    >>> panel.edit("drop", "sex", "survived")
    >>> print(panel.wait().code)
    import bnlab
    <BLANKLINE>
    result = bnlab.learn(table, method='hill_climb', score='auto', outcome='survived')
    result = result.edit(drop=[('sex', 'survived')])
    network = result.network
    """

    _needs = "There is no table. Choose one under Data."
    _ready = "Press Run to search, or Step to see one generation at a time."

    def __init__(
        self,
        table: pd.DataFrame | None = None,
        method: str = "memetic",
        *,
        truth: Any = None,
        reference: float | Mapping[str, float] | None = None,
        **first: Any,
    ) -> None:
        self.network: Any = None
        self.strength: Any = None
        self.graph, plot = GraphView(on_edit=self.edit, least=400), PlotView()
        self.slider = ui.IntSlider(max=0, description="Replay", tooltip="The best network of each generation")
        self._operators = MEMETIC
        self._references: dict[str, dict[str, float]] = {}  # by the measure that they are in
        self._learned: Any = None  # the search's own result
        self._ending = ""  # how that search ended
        self._is_searching = False
        self._good_edits: list[Edit] = []  # those of the network on show
        self._sketched: Any = None  # the edges and the view of the sketch on show
        self._view = ui.ToggleButtons(options=[NETWORK])
        self._edits = Edits("edits", "Edit", "Click an edge to drop or reverse it. Click two variables to join them.")
        bootstrap = Command(
            "Bootstrap", self.bootstrap, self._can_resample, tooltip=f"Learn from {REPLICATES} resampled tables"
        )
        self._undo = Command("Undo", self.undo)
        self._keep = Command(
            "Keep as knowledge", self.keep, tooltip="Require and forbid these edges in the next search"
        )
        self._editor = ui.HBox([self._edits.box, self._undo, self._keep], _dom_classes=["bnlab-editor"])
        left, right = ui.VBox([plot.box, self.slider]), ui.VBox([self._view, self.graph.box, self._editor])
        pair = ui.HBox([left, right], _dom_classes=["bnlab-pair"])
        super().__init__(self._make_fields(), plot, [pair], bootstrap)
        self._edits.on_edit = partial(self._notice, "edits")
        self.slider.observe(lambda _: self._notice("generation"), "value")
        self._view.observe(lambda _: self._notice("view"), "value")
        self.take(table, truth, method=method, **first)
        self._references = {self._name_run(self.arguments())[1]: _levels(reference)}

    def take(self, table: pd.DataFrame | None, truth: Any = None, **first: Any) -> None:
        """Start afresh on another table, with these values in the fields."""
        variables = columns_of(table)
        with self._quietly():
            self._truth = truth
            self._references = {}
            self._edits.offer(variables or {})
            self._load(table, variables, first)

    def edit(self, action: str, source: Hashable, target: Hashable) -> None:
        """Do what a click on the graph does: "add", "drop" or "reverse" the edge from `source` to `target`."""
        with SHOWING:
            if self._learned is not None and not self._is_searching:
                self._edits.add(Edit(check_choice("edit", action, ("add", "drop", "reverse")), source, target))

    def undo(self) -> None:
        """Do what the Undo button does: take back the last edit."""
        with SHOWING:
            if self._edits.items:
                self._edits.set(self._edits.items[:-1])

    def keep(self) -> None:
        """Do what Keep as knowledge does: require the edges that were added or reversed, and forbid those dropped."""
        with SHOWING:
            if not self._good_edits:
                return
            changes = difference(self._learned.edges_at(self.slider.value), self._edges())
            wanted = [*changes.get("add", ()), *((b, a) for a, b in changes.get("reverse", ()))]
            unwanted = [edge for a, b in changes.get("drop", ()) for edge in ((a, b), (b, a))]
            pairs = {frozenset(edge) for edge in (*wanted, *unwanted)}
            for name, edges in {"required": wanted, "forbidden": unwanted}.items():
                self.fields[name].set(
                    [edge for edge in self.fields[name].get() if frozenset(edge) not in pairs] + edges
                )
            self._folds.opened = "Expert knowledge"
            self._say("The edits are now under Expert knowledge. Press Run to search with them.")
            self._refresh()

    def bootstrap(self) -> None:
        """Do what the Bootstrap button does: find how sure the edges and the probabilities are, as `strength`."""
        with SHOWING:
            if self._can_resample():
                self._launch(partial(self._resample, self._runs[-1], self._is_changed()))

    def _make_fields(self) -> dict[str, list[Field]]:
        search: list[Field] = [
            Choice("method", "Method", labelled(LEARNER_CHOICES), LEARNER_CHOICES),
            Choice("score", "Score", SCORE_CHOICES, SCORE_HELP, when=has_score),
            Number("alpha", "Significance, α", "Smaller gives fewer edges.", lambda v: not has_score(v)),
            VariableChoice("outcome", "Outcome", "A variable that causes no other."),
            Number("max_parents", "Most parents", "Of any one variable.", has_score),
            Number(
                "ess", "Prior cases", "BDeu's equivalent sample size.", lambda v: has_score(v) and v["score"] == "bdeu"
            ),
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
            Several("order", "Order", "All the variables, parents first. If it is empty, K2 takes the columns' order."),
        ]
        return {"": search, "Genetic algorithm": ga, "Expert knowledge": knowledge}

    # The search

    def _name_run(self, arguments: dict[str, Any]) -> tuple[str, str]:
        if not has_score(arguments):
            return arguments["method"], "pairs without an edge"
        return arguments["method"], "fitness" if arguments["score"] == "auto" else score_label(arguments)

    def _make_search(self, run: Run, arguments: dict[str, Any]) -> Any:
        table = self.data
        reading = {name: arguments[name] for name in ("bins", "missing") if name in arguments}
        if arguments["method"] == "k2" and "order" not in arguments:
            names = [name for name, states in bnlab.describe(table, **reading)["states"].items() if states]
            names.sort(key=lambda name: name == arguments.get("outcome"))  # the outcome may have any parent
            run.arguments["order"] = arguments["order"] = names
        run.reference = dict(self._references.get(run.measure, {}))
        is_regressed = arguments.get("score") == "auto" and "outcome" in arguments  # no true network is scored so
        if self._truth is not None and has_score(arguments) and not is_regressed:
            with suppress(InputError):  # a true family may be too large to score
                level = bnlab.score(
                    table, self._truth.edges, arguments["score"], ess=arguments.get("ess", 1), **reading
                )
                run.reference["true network"] = level
        return bnlab.StructureSearch(table, **arguments)

    def _preview(self, run: Run) -> None:
        self._is_searching = True
        self._sketch(run.search.result.edges)

    def _present(self, run: Run, ending: str) -> Show:
        learned, last = run.search.result, run.search.generation
        show_network = self._revise(run, learned, ending, last, [])

        def show() -> None:
            self._learned, self._ending = learned, ending
            with self._quietly():
                self.slider.max = self.slider.value = last
                self._edits.set([])
            show_network()

        return show

    # The network on show: that of a generation, with the user's edits

    def _edges(self) -> list[Edge]:
        return edited(self._learned.edges_at(self.slider.value), self._edits.items)

    def _is_changed(self) -> bool:
        return set(self._edges()) != set(self._learned.edges)

    def _revise(self, run: Run, learned: Any, ending: str, generation: int, edits: list[Edit]) -> Show:
        """Fit the network of a generation with the edits, and return a function that makes it the result."""
        result, last = learned, len(learned.history) - 1
        lines = [call("result = bnlab.learn", "table", **run.replay())]
        if generation < last:
            result, ending = learned.at(generation), f"Generation {generation:,} of {last:,}"
            lines.append(f"result = result.at({generation})")
        if changes := difference(result.edges, edited(result.edges, edits)):
            result, ending = result.edit(**changes), "Edited"
            lines.append(call("result = result.edit", **changes))
        plotted = f"fitness {result.fitness:,.1f}, " if result is learned and run.measure == "fitness" else ""
        network, status = result.network, f"{ending}: {plotted}{score_label(run.arguments)} {result.score:,.1f}"
        lines.append("network = result.network")
        if result is not learned:
            status += f" ({result.score - learned.score:+,.1f} against the search's; higher is better)"

        def show() -> None:
            self.network, self.strength, self._good_edits, self._edits.edges = network, None, edits, network.edges
            files = network_files(network) | self.graph.files() | self.plot.files()
            files["history.csv"] = partial(bnlab.write_table, result.history)
            self._offer_views()
            self._show_graph()
            self._publish(result, lines, files, f"{status}, with {counted(len(network.edges), 'edge')}.")

        return show

    def _can_resample(self) -> bool:
        return self.network is not None and not self.busy

    def _resample(self, run: Run, is_changed: bool, job: Job) -> Show:
        arguments, given = run.replay(), {"edges": self.result} if is_changed else {}
        done = f"Learned again from {REPLICATES} resampled tables."
        if is_changed:  # no search would find this structure, so it is fixed
            arguments = {name: arguments[name] for name in FITTING if name in arguments}
            done = f"Fitted this structure again to {REPLICATES} resampled tables."
        quiet: dict[str, Any] = arguments | given | {"progress": False, "on_replicate": job.counter("replicates")}
        strength = bnlab.bootstrap(self.data, REPLICATES, **quiet)

        def show() -> None:
            self.strength = strength
            names = ["table", "edges=result"] if is_changed else ["table"]
            lines = [line for line in self._lines if not line.startswith("strength =")]
            lines.append(call("strength = bnlab.bootstrap", *names, replicates=REPLICATES, **arguments))
            files: dict[str, Saver] = {
                **self.downloads.savers,
                "strength.csv": partial(bnlab.write_table, strength.table),
            }
            self._offer_views(None if is_changed else STRENGTH)
            self._show_graph()
            self._publish(self.result, lines, files, f"{done} Query now has intervals.")

        return show

    # The screen

    def _edited(self, name: str) -> None:
        if name == "method" and self.fields["method"].get() == PAPER:
            self.fields["method"].set("matrix")
            self.fields["score"].set("k2")
        elif name == "view" and self.network is not None and not self._is_searching:
            self._show_graph()
        elif name in ("generation", "edits") and self._learned is not None and not self._is_searching:
            if name == "generation":
                self._sketch(self._edges())
            state = self._runs[-1], self._learned, self._ending, self.slider.value, [*self._edits.items]
            self._launch(lambda job: self._revise(*state))
        super()._edited(name)

    def _fail(self, error: Exception) -> None:
        super()._fail(error)
        with self._quietly():
            self._edits.set(self._good_edits)

    def _clear_result(self) -> None:
        self.network = self.strength = self._learned = self._sketched = None
        self._good_edits = []
        self.graph.show(None)
        with self._quietly():
            self._edits.set([])
            self.slider.max = 0
            self._offer_views()

    def _refresh(self) -> None:
        offered = {"matrix": BITS, "ordering": ORDERINGS}.get(self.fields["method"].get(), MEMETIC)
        if offered is not self._operators:
            self._operators = offered
            for name, options in offered.items():
                was_default = self.fields[name].get() is None
                self.fields[name].change(options)
                if was_default:
                    self.fields[name].set(None)
        super()._refresh()
        self._is_searching &= self.busy
        has_network, has_edits = self.network is not None, bool(self._edits.items)
        self.slider.disabled = self._is_searching or not has_network or has_edits
        self._undo.disabled = self._keep.disabled = not has_edits
        set_visible(self._editor, has_network)

    def _offer_views(self, chosen: str | None = None) -> None:
        views = [DIFFERENCES] * (self._truth is not None) + [NETWORK] + [STRENGTH] * (self.strength is not None)
        chosen = chosen or (self._view.value if len(self._view.options) > 1 else None)
        with self._quietly():
            self._view.options = views
            self._view.value = chosen if chosen in views else views[0]
        set_visible(self._view, len(views) > 1)

    def _show_graph(self) -> None:
        self._sketched = None
        if self._view.value == STRENGTH:
            graph = self.strength.plot()
        else:
            graph = self._against_truth(self.network.edges) if self._view.value == DIFFERENCES else self.network.plot()
        centre = self._good_edits[-1].target if self._good_edits else self.fields["outcome"].get()
        self.graph.show(graph, centre, editable=set(self.network.edges))

    def _sketch(self, edges: list[Edge]) -> None:
        """Show a structure without its CPTs, which on many rows take too long to fit at every redraw."""
        if self._sketched != (edges, self._view.value):
            self._sketched = edges, self._view.value
            is_compared = self._view.value == DIFFERENCES
            graph = self._against_truth(edges) if is_compared else plots.network_graph(self._edits.variables, edges)
            self.graph.show(graph, self.fields["outcome"].get())

    def _against_truth(self, edges: list[Edge]) -> Any:
        return bnlab.compare(self._truth, edges).plot(("the truth", "the learned"))
