"""The Learn panel."""

import math
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import ipywidgets as ui
import pandas as pd

import bnlab
from bnlab import plots
from bnlab.data.cases import Edge
from bnlab.errors import InputError, check_choice, check_number, counted
from bnlab.network.model import parts_of
from bnlab.plots.shapes import GREY
from bnlab.structure.result import SCORE_LABELS, problem_of
from bnlab.structure.search import is_ga, unused_by
from bnlab.widgets.code import call
from bnlab.widgets.controls.fields import Command, set_visible
from bnlab.widgets.controls.history import Memo
from bnlab.widgets.controls.views import GraphView, PlotView, Saver, network_files, table_file
from bnlab.widgets.editing import ACTIONS, Edit, Edits, Knowledge, difference, edited, with_edit
from bnlab.widgets.jobs import Change, Job, Work
from bnlab.widgets.notebook import with_keywords_of
from bnlab.widgets.panel import NEEDS_TABLE, UPDATE, action
from bnlab.widgets.parts.learn_fields import PAPER, make_fields, offer_operators
from bnlab.widgets.searching import MAX_RUNS, Pause, Run, SearchPanel
from bnlab.widgets.state import LabState, PanelResult, Subject

LAB_REPLICATES = 100
FITTING = ("score", "prior", "missing", "interventions")  # what a given structure still needs
PLAIN_VIEW = "Network"
SIGNED_VIEW = "Size and sign"
TRUTH_VIEW = "Against the truth"
STRENGTH_VIEW = "Edge strength"


class Draft(NamedTuple):
    """The structure that the user asks to see: that of a generation, with the edits."""

    pause: Pause
    generation: int
    edits: tuple[Edit, ...]

    @property
    def learned(self) -> Any:
        return self.pause.result if self.generation == self.pause.generation else self.pause.result.at(self.generation)

    @property
    def changes(self) -> dict[str, list[Edge]]:
        edges = self.learned.edges
        return difference(edges, edited(edges, self.edits))

    def result(self) -> Any:
        """It is not fitted yet. Edits that close a cycle are refused."""
        changes = self.changes
        return self.learned.edit(**changes) if changes else self.learned


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resampled(PanelResult):
    """A bootstrap. An edge that no replicate was free to leave out has no strength."""

    strengths: pd.DataFrame | None  # None if the whole structure was fixed


@with_keywords_of(bnlab.learn)
class LearnPanel(SearchPanel):
    """Learn a network from a table, watch the search, and edit what it found. `result` is that of `learn`.

    After Stop, Continue or Step, the code leads to the same generation. A `time_limit` acts as Stop does. An operator
    of your own appears in the code by its name.

    Parameters
    ----------
    table : DataFrame, optional
        The cases.
    method : str, default "memetic"
        As for `learn`.
    truth : Network, optional
        The network that the rows were sampled from. Its score is a line on the plot, and the graph shows what differs.
    reference : float or dict, optional
        A score to beat, or several levels by name, to draw on the plot. They are drawn only while the field Score
        has its first value. Under "auto" the plot shows `.fitness`, so give a level of that.
    **first
        The keywords of `learn`, as the first values of the fields.

    Examples
    --------
    >>> panel = LearnPanel(bnlab.datasets.titanic(), "hill_climb", score="bic", outcome="survived").run()
    >>> panel.edit("drop", "sex", "survived")
    >>> print(panel.wait().code)
    import bnlab
    <BLANKLINE>
    result = bnlab.learn(table, method='hill_climb', score='bic', outcome='survived')
    result = result.edit(drop=[('sex', 'survived')])
    network = result.network
    """

    _slot = "learned"
    _needs = NEEDS_TABLE
    _ready = "Press Run to search, or Step to see one generation at a time."
    _put_aside = "The last network is put aside, since the table has changed. Undo under Data brings both back."
    _why_apart = "Only runs with the same score and the same cut points compare."

    def __init__(
        self,
        table: pd.DataFrame | None = None,
        method: str = "memetic",
        *,
        truth: Any = None,
        reference: float | Mapping[str, float] | None = None,
        _state: LabState | None = None,
        **first: Any,
    ) -> None:
        self.graph = GraphView(on_edit=self.edit, least=400)
        plot = PlotView()
        self.slider = ui.IntSlider(max=0, description="Replay", tooltip="The best network of each generation")
        self._references: dict[str | None, dict[str, float]] = {}  # by the score that they are in
        self._sketched: Any = None  # the edges and the view of the sketch on show
        self._view = ui.ToggleButtons(options=[PLAIN_VIEW])
        self._wanted_view = ""
        self._edits = Edits(self.edit)
        resample = Command("Bootstrap", self.bootstrap, self._can_resample, tooltip="Learn from resampled tables")
        keep = Command("Keep as knowledge", self.keep, self._unkept, tooltip="Hold the next search to these edits")
        self._editor = ui.HBox([self._edits.box, keep], _dom_classes=["bnlab-editor"])
        left = ui.VBox([plot.box, self.slider])
        right = ui.VBox([self._view, self.graph.box, self._editor])
        pair = ui.HBox([left, right], _dom_classes=["bnlab-pair"])
        super().__init__(_state, make_fields(), plot, [pair], resample)
        self._commands.append(keep)
        self._edits.on_edit = partial(self._hear, "edits")
        self.slider.observe(lambda _: self._hear("generation", is_step=False), "value")
        self._view.observe(lambda _: self._hear("view", is_step=False), "value")
        with self._turn():
            if table is None:
                self._fill({"method": method, **first})
            else:
                self.take(table, truth, method=method, **first)
            self._references = {self.arguments().get("score"): _levels(reference)}

    @property
    def network(self) -> Any:
        """The network on show, which may be edited or of an earlier generation; or None."""
        shown = self._shown
        return shown and shown.network

    @property
    def strength(self) -> Any:
        """The result of Bootstrap for that network, or None."""
        resampled = self._resampled
        return resampled and resampled.value

    @action
    def take(self, table: pd.DataFrame | None, truth: Any = None, **first: Any) -> None:
        """Start afresh on another table, with these values in the fields."""
        self.reset()
        self._references = {}
        self._take_table(table, first, truth)

    @action
    def edit(self, action: str, source: Hashable, target: Hashable) -> None:
        """Do what a click on the graph does: "add", "drop" or "reverse" the edge from `source` to `target`."""
        edit = Edit(check_choice("edit", action, ACTIONS), source, target)
        draft = self._request()
        if self._run is None or draft is None:
            return
        learned = draft.learned.edges
        is_there = (source, target) in edited(learned, draft.edits)
        if action == "add" and is_there:
            self._message = f"{source} → {target} is there already. To insist on it, add it to “Required edges”."
        elif action != "add" and not is_there:
            self._refuse(InputError(f"The network has no edge {source} → {target}."))
        else:
            self._edits.set(with_edit(learned, self._edits.items, edit))
            self._edited("edits")

    @action
    def keep(self) -> None:
        """Do what Keep as knowledge does: require the edges that were added or reversed, and forbid those dropped."""
        if self._unkept():
            knowledge = self._state.knowledge.with_edits(self._unkept())
            self.fields["required"].set(knowledge.required)
            self.fields["forbidden"].set(knowledge.forbidden)
            self._folds.opened = "Expert knowledge"
            self._message = "The edits are now under Expert knowledge. Press Run to search with them."

    @action
    def bootstrap(self) -> None:
        """Do what the Bootstrap button does: find how sure the edges and the probabilities are, as `strength`."""
        if self._can_resample():
            self._launch(partial(self._resample, self._shown))

    def arguments(self) -> dict[str, Any]:
        """The values of the fields that apply and are filled in, by the names of their arguments."""
        arguments = super().arguments()
        unused = unused_by(arguments["method"])  # a first value such as `patience` has no field that could be hidden
        return {name: value for name, value in arguments.items() if name not in unused}

    @property
    def _basis(self) -> Any:
        return self._state.table

    @property
    def _resampled(self) -> Any:
        return self._state.bootstrap if self._shown else None

    def _take_up(self, basis: Any) -> None:
        super()._take_up(basis)
        self._edits.offer(dict.fromkeys(basis.variables, ()))

    # The search

    def _make_search(self, run: Run, arguments: dict[str, Any]) -> Any:
        table = run.basis.value
        truth = run.basis.truth
        outcome = arguments.get("outcome")
        if arguments["method"] == "k2" and "order" not in arguments:
            order = [name for name in run.basis.variables if name != arguments.get("interventions")]
            order.sort(key=lambda name: name == outcome)  # the outcome may have any parent
            run.arguments["order"] = arguments["order"] = order
        search = bnlab.StructureSearch(table, **arguments).run(generations=0)
        run.name = arguments["method"]
        run.measure = "pairs without an edge"
        problem, _ = problem_of(search.result)
        if score := search.result.scored_by:
            run.measure = "fitness" if score == "sparse" else SCORE_LABELS[score]
            run.reference = dict(self._references.get(arguments["score"], {}))
            if truth is not None and problem.outcome is None:  # no true network has the outcome's regression
                reading = {name: arguments[name] for name in ("ess", "bins", "missing") if name in arguments}
                with suppress(InputError):  # a true family may be too large to score
                    run.reference["true network"] = bnlab.score(table, truth.edges, score, **reading)
        return search

    def _compares(self, run: Run, other: Pause) -> bool:
        return run.search.result.compares_with(other.result)

    def _step_name(self, run: Run) -> str:
        return "generation" if is_ga(run.arguments["method"]) else "step"

    def _preview(self, run: Run) -> None:
        self._sketch(run.search.result.edges)

    def _arrive(self, pause: Pause) -> None:
        """The edits go on with their search. A new search has only those that were kept as knowledge."""
        is_same_run = self._pause is not None and self._pause.run is pause.run
        began_with = Knowledge(*(pause.run.arguments.get(name, ()) for name in Knowledge._fields))
        edits = self._edits.items
        super()._arrive(pause)
        self.slider.max = self.slider.value = pause.generation
        if is_same_run:
            with suppress(InputError):
                self._request().result()
                return
        self._edits.set([])
        if lost := [edit for edit in edits if not began_with.holds(edit)]:
            why = "They would close a cycle here." if is_same_run else "They were not kept as knowledge."
            self._aside = f"This network is without your {counted(len(lost), 'edit')}. {why} Undo goes back."

    # The network on show

    def _request(self) -> Any:
        if self._pause is None or self._live:
            return None
        return Draft(self._pause, self.slider.value, tuple(self._edits.items))

    def _update(self, request: Draft) -> Work:
        return partial(self._fit, request)

    def _fit(self, draft: Draft, job: Job) -> Change:
        pause = draft.pause
        result = draft.result()
        changes = draft.changes
        run = pause.run
        step = self._step_name(pause.run)
        lines = [_search_line(pause)]
        ending = f"{pause.ending} {step} {pause.generation:,}"
        if draft.generation < pause.generation:
            ending = f"{step.capitalize()} {draft.generation:,} of {pause.generation:,}"
            lines.append(f"result = result.at({draft.generation})")
        if changes:
            ending = f"Edited, at {step} {draft.generation:,}"
            lines.append(call("result = result.edit", **changes))
        lines.append("network = result.network")

        # Under "sparse", and for a method without a score, a result's `score` is the BIC.
        label = SCORE_LABELS["bic" if result.scored_by in ("sparse", None) else result.scored_by]
        network = result.network
        scores = f"{label} {result.score:,.1f}"
        if result is not pause.result:
            scores += f" ({result.score - pause.result.score:+,.1f} against the search's; higher is better)"
        elif result.scored_by == "sparse":
            scores = f"fitness {result.fitness:,.1f}, {scores}"
        status = f"{ending}: {scores}, with {counted(len(network.edges), 'edge')}."
        if run.arguments.get("score") == "auto":
            status += f" The score “auto” chose “{result.scored_by}”."
        learned = Subject(
            value=result,
            basis=run.basis,
            settings=run.settings,
            request=draft,
            lines=lines,
            status=status,
            warnings=run.warnings,
            files=network_files(network) | {"edges.csv": table_file(network.edge_effects)},
            network=network,
            outcome=run.arguments.get("outcome"),
            cases=run.basis.value,
        )
        return self._holding(learned, job)

    def _unkept(self) -> list[Edit]:
        return [edit for edit in self._edits.items if self._run and not self._state.knowledge.holds(edit)]

    def _memo(self) -> Memo:
        return super()._memo() | {"generation": self.slider.value, "edits": self._edits.memo()}

    def _recall(self, memo: Memo) -> None:
        super()._recall(memo)
        self.slider.max = self._pause.generation if self._pause else 0
        self.slider.value = memo["generation"]
        self._edits.recall(memo["edits"])

    # The bootstrap

    def _can_resample(self) -> bool:
        return self._shown is not None and not self._jobs

    def _resample(self, learned: Subject, job: Job) -> Change:
        pause = learned.request.pause
        table = learned.cases
        arguments = pause.arguments(is_ga(pause.run.arguments["method"]))
        count: dict[str, Any] = {"progress": False, "on_replicate": job.counter("replicates")}
        is_partway = not (pause.is_whole or is_ga(arguments["method"]))
        if is_partway or set(learned.network.edges) != set(pause.result.edges):  # no search would end on it
            arguments = {name: arguments[name] for name in FITTING if name in arguments}
            result = bnlab.bootstrap(table, LAB_REPLICATES, edges=learned.value, **arguments | count)
            strengths = None
            names = ["table", "edges=result"]
            done = f"Fitted again to {LAB_REPLICATES} resampled tables. The edges were fixed, so they have no strength."
        else:
            result = bnlab.bootstrap(table, LAB_REPLICATES, **arguments | count)
            names = ["table"]
            done = f"Learned again from {LAB_REPLICATES} resampled tables."
            strengths = result.table
            is_required = [edge in arguments.get("required", ()) for edge in _edges_of(strengths)]
            strengths.loc[is_required, ["strength", "direction"]] = math.nan
        resampled = Resampled(
            value=result,
            basis=learned,
            lines=[call("strength = bnlab.bootstrap", *names, replicates=LAB_REPLICATES, **arguments)],
            status=f"{done} Query has intervals." if self._is_in_lab else done,
            warnings=job.warnings,
            strengths=strengths,
        )

        def keep() -> None:
            self._state.bootstraps = (*self._state.bootstraps[1 - MAX_RUNS :], resampled)
            if strengths is not None:
                self._wanted_view = STRENGTH_VIEW

        return keep

    # The screen

    def _edited(self, name: str) -> None:
        if name == "view":
            self._wanted_view = self._view.value
        elif name in ("generation", "edits") and self._request():
            try:
                edges = self._request().result().edges
            except InputError as error:
                self._refuse(error)
                self._recall(self._history.present)
                return
            if name == "generation" and self._run:
                self._sketch(edges)

    def _adjust(self) -> None:
        if self.fields["method"].get() == PAPER:
            self.fields["method"].set("matrix")
            self.fields["score"].set("k2")
        offer_operators(self.fields)
        self._follow_outcome("outcome", self._basis and self._basis.outcome)
        self._state.knowledge = Knowledge(*(self.fields[name].get() for name in Knowledge._fields))
        if self._pause is None:
            self._edits.set([])
            self.slider.max = 0
        super()._adjust()
        self._offer_views()
        self.slider.disabled = not self._shown or bool(self._live or self._edits.items)
        set_visible(self._editor, self._shown)

    def _offer_views(self) -> None:
        """The first is on show until the user picks another."""
        views = [PLAIN_VIEW]
        shown = self._shown
        resampled = self._resampled
        if shown:
            is_signed = shown.value.scored_by == "trend" and _has_signs(shown.network)
            views.insert(0 if is_signed else 1, SIGNED_VIEW)
        if self._basis and self._basis.truth:
            views.insert(0, TRUTH_VIEW)
        if resampled and resampled.strengths is not None:
            views.append(STRENGTH_VIEW)
        chosen = self._wanted_view if self._wanted_view in views else views[0]
        views.sort(key=[PLAIN_VIEW, SIGNED_VIEW, TRUTH_VIEW, STRENGTH_VIEW].index)
        if self._view.options != tuple(views):
            self._view.options = views
        self._view.value = chosen
        set_visible(self._view, len(views) > 1)

    def _selection(self) -> Any:
        return self._view.value, self._resampled, self._live, self._run, UPDATE in self._jobs

    def _draw(self, learned: Any) -> None:
        if self._run and (self._live or UPDATE in self._jobs):
            return  # the last picture, or a sketch, stays until the next is ready
        self._sketched = None
        if learned is None:
            self.graph.show(None)
            return
        network = learned.network
        edits = learned.request.edits
        if self._view.value == STRENGTH_VIEW:
            graph = _strength_graph(self._resampled)
        elif self._view.value == TRUTH_VIEW:
            graph = self._against_truth(network.edges)
        else:
            graph = network.plot(effects=self._view.value == SIGNED_VIEW)
        self._edits.edges = network.edges
        self.graph.show(graph, edits[-1].target if edits else learned.outcome, editable=set(network.edges))

    def _sketch(self, edges: list[Edge]) -> None:
        """Show a structure without its CPTs, which on many rows take too long to fit at every redraw."""
        is_compared = self._view.value == TRUTH_VIEW
        if self._sketched != (edges, is_compared):
            self._sketched = edges, is_compared
            graph = self._against_truth(edges) if is_compared else plots.network_graph(self._basis.variables, edges)
            self.graph.show(graph, self._run.arguments.get("outcome"))

    def _against_truth(self, edges: list[Edge]) -> Any:
        return bnlab.compare(self._basis.truth, edges).plot(("the truth", "the learned"))

    def _summary(self) -> str:
        resampled = self._resampled
        return f"{super()._summary()} {resampled.status}" if resampled else super()._summary()

    def _notices(self) -> list[str]:
        notices = super()._notices()
        others = [one for one in self._state.bootstraps if one.basis.is_of(self._basis)]
        if others and self._shown and not self._resampled:
            notices.append("The bootstrap is put aside, since it is of another network. It returns with that one.")
        return notices

    def _lines(self) -> list[str]:
        lines = super()._lines()
        if lines and self._resampled:
            lines += self._resampled.lines
        if lines and self._view.value == SIGNED_VIEW:
            lines.append("effects = network.edge_effects()")
        return lines

    def _files(self) -> dict[str, Saver]:
        files = self.graph.files() | super()._files()
        resampled = self._resampled
        if resampled and resampled.strengths is not None:
            files["strength.csv"] = table_file(lambda: resampled.strengths)
        return files


def _levels(reference: float | Mapping[str, float] | None) -> dict[str, float]:
    if reference is None:
        return {}
    levels = reference if isinstance(reference, Mapping) else {"score to beat": reference}
    return {name: check_number("reference", level, -math.inf) for name, level in levels.items()}


def _search_line(pause: Pause) -> str:
    """The code that leads to where a search rests."""
    counts_generations = is_ga(pause.run.arguments["method"])
    arguments = pause.arguments(counts_generations)
    if counts_generations or pause.is_whole:
        return call("result = bnlab.learn", "table", **arguments)
    return call("result = bnlab.StructureSearch", "table", **arguments) + f".run({pause.generation}).result"


def _has_signs(network: Any) -> bool:
    ordered = {node.name for node in parts_of(network).nodes if node.ordered}
    return any(set(edge) <= ordered for edge in network.edges)


def _edges_of(table: pd.DataFrame) -> list[Edge]:
    return list(zip(table["source"], table["target"], strict=True))


def _strength_graph(resampled: Resampled) -> Any:
    """The bootstrap's own picture, in which a required edge says so in the place of its 100%."""
    graph = resampled.value.plot()
    strengths = resampled.strengths
    assert strengths is not None
    required = _edges_of(strengths[strengths["strength"].isna()])
    if not required:
        return graph
    look = {"label": "required", "tip": "It is required, so the data had no say.", "colour": GREY, "width": 1.5}
    edges = [edge._replace(**look) if edge[:2] in required else edge for edge in graph.edges]
    return plots.Graph(graph.nodes, edges, graph.legend, graph.note)
