"""What Learn and Rules share: a search that can be watched, stopped, continued and stepped."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from bnlab import operators, plots
from bnlab.errors import InputWarning, check_number, listing
from bnlab.widgets.controls.fields import Applies, Choice, Command, Field, Number, always
from bnlab.widgets.controls.history import Memo
from bnlab.widgets.controls.views import PlotView, Saver, table_file
from bnlab.widgets.jobs import Change, Job
from bnlab.widgets.panel import TASK, Panel, action
from bnlab.widgets.state import LabState

MAX_RUNS = 6  # on the plot: one for each colour. Undo reaches as many runs back.

GA_NUMBERS = {
    "population": ("Population", "Individuals kept in each generation."),
    "generations": ("Generations", "Left empty, it runs until gains cease."),
    "crossover_rate": ("Crossover rate", "The share of pairs that are crossed."),
    "mutation_rate": ("Mutation rate", "The share of children that mutate."),
    "seed": ("Seed", "The same seed gives the same run."),
}
SELECTIONS = {"tournament": None, "rank": operators.rank_selection, "roulette": operators.roulette_selection}


def ga_fields(when: Applies = always) -> list[Field]:
    """The settings of every GA."""
    return [
        *(Number(name, label, help, when) for name, (label, help) in GA_NUMBERS.items()),
        Choice("select", "Selection", SELECTIONS, "How parents are picked.", when),
        Number(
            "tournament", "Tournament size", "Larger favours the fittest more.", lambda v: when(v) and not v["select"]
        ),
    ]


@dataclass(eq=False, repr=False)
class Run:
    """A search, and what it began with."""

    basis: Any
    arguments: dict[str, Any]
    settings: Mapping[str, str]
    number: int
    plot: int = 0  # the number of the first run whose scores compare with its own. Only those share a plot.
    # What `_make_search` sets:
    search: Any = None  # it is let go when the next run begins, since its caches are large
    name: str = ""
    measure: str = ""
    reference: dict[str, float] = field(default_factory=dict)  # levels to draw, by name
    warnings: list[InputWarning] = field(default_factory=list)

    def label(self, runs: Sequence["Run"]) -> str:
        """Its number and name, and the settings in which it differs from other runs of that name."""
        others = [run.settings for run in runs if run.name == self.name]
        differing = [
            f"{label.lower()} {text}"
            for label, text in self.settings.items()
            if any(other.get(label, text) != text for other in others)
        ]
        return ", ".join([f"{self.number}. {self.name}", *differing])


@dataclass(frozen=True, eq=False, repr=False)
class Pause:
    """Where a run has come to rest."""

    run: Run
    result: Any
    history: pd.DataFrame
    ending: str  # "Finished at", "Stopped at" or "At"
    is_whole: bool  # whether one call with the run's arguments ends here too

    @property
    def generation(self) -> int:
        return len(self.history) - 1

    def arguments(self, is_ga: bool = True) -> dict[str, Any]:
        """The arguments that lead straight here. Only a GA can be told its generations."""
        arguments = {name: value for name, value in self.run.arguments.items() if name != "time_limit"}
        if self.is_whole or not is_ga:
            return arguments
        arguments.pop("patience", None)
        return arguments | {"generations": self.generation}


class SearchPanel(Panel):
    """A subclass makes the search in `_make_search`. Its update works out the result of the latest pause."""

    _plot_height = 440
    _why_apart = ""  # why the scores of two runs may not compare

    def __init__(
        self,
        state: LabState | None,
        groups: Mapping[str, Sequence[Field]],
        plot: PlotView,
        views: Sequence[Any],
        *buttons: Command,
    ) -> None:
        self.plot = plot
        self._pauses: tuple[Pause, ...] = ()  # the latest of each of the last runs
        self._begun: tuple[Job, Run] | None = None
        self._plotted: Any = None
        steering = [
            Command("Continue", self.resume, lambda: self._is_idle() and self._can_go_on()),
            Command("Step", self.step, lambda: self._is_idle() and (self.search is None or self._can_go_on())),
            Command("Reset", self.reset, lambda: self._pause or self._live),
        ]
        super().__init__(state, groups, views, [*self._run_and_stop(), *steering, *buttons])

    @property
    def search(self) -> Any:
        """The latest search, or None."""
        run = self._run
        return run and run.search

    @action
    def resume(self, generations: int | None = None) -> None:
        """Do what the Continue button does: go on with the search, under the settings that it began with."""
        if self._is_idle() and self._can_go_on():
            run = self._run
            self._launch(partial(self._advance, run, generations, False))
            self._begun = self._jobs[TASK], run

    @action
    def step(self) -> None:
        """Do what the Step button does: make the first population, or the next generation."""
        if self.search is not None:
            self.resume(1)
        elif self._is_idle():
            self._start(0)

    @action
    def reset(self) -> None:
        """Do what the Reset button does: drop the work, its result and the earlier runs. Undo brings them back."""
        super().reset()
        if self._pause:
            self._message = f"Reset. Undo brings the result back. {self._ready}"
        self._pauses = ()

    # For subclasses

    def _make_search(self, run: Run, arguments: dict[str, Any]) -> Any:
        """The search at generation 0. This also names the run, and says what it measures."""
        raise NotImplementedError

    def _compares(self, run: Run, other: Pause) -> bool:
        """Whether the scores of a new run compare with those of an earlier one on the same basis."""
        raise NotImplementedError

    def _preview(self, run: Run) -> None:
        """Show what there is to see of a run that is under way, besides its convergence."""

    def _arrive(self, pause: Pause) -> None:
        """A run has come to rest."""
        earlier = [other for other in self._pauses if other.run is not pause.run]
        self._pauses = (*earlier[1 - MAX_RUNS :], pause)
        self._history.forget(
            lambda memo: any(old.run.number <= pause.run.number - 2 * MAX_RUNS for old in memo["runs"])
        )

    @property
    def _pause(self) -> Pause | None:
        return self._pauses[-1] if self._pauses else None

    @property
    def _live(self) -> Run | None:
        """The run that is under way."""
        begun = self._begun
        return begun[1] if begun and begun[0] is self._jobs.get(TASK) else None

    @property
    def _run(self) -> Any:
        """The latest run, if that is of what the panel works on now."""
        run = self._live or (self._pause and self._pause.run)
        basis = self._basis
        return run if run and basis and run.basis.recipe == basis.recipe else None

    # The search

    def _can_go_on(self) -> bool:
        return self.search is not None and not self.search.is_finished

    def _can_undo(self) -> bool:
        return self._live is None

    def _start(self, generations: int | None = None) -> None:
        """The last result stays until the new search has begun."""
        number = self._pause.run.number + 1 if self._pause else 1
        run = Run(self._basis, self.arguments(), self._settings(), number)
        self._launch(partial(self._begin, run, self._pauses_on(run.basis), generations))
        self._jobs[TASK].status = "Starting…"

    def _begin(self, run: Run, earlier: list[Pause], generations: int | None, job: Job) -> Change:
        arguments = run.arguments | {"progress": False}
        check_number("time_limit", arguments.pop("time_limit", 0))
        run.search = self._make_search(run, arguments)
        run.plot = next((other.run.plot for other in earlier if self._compares(run, other)), run.number)

        def take_the_place_of_the_last() -> None:
            if self._pause:
                self._pause.run.search = None
            self._begun = job, run
            self._hold(None)

        job.report(take_the_place_of_the_last)
        return self._advance(run, generations, generations is None, job)

    def _advance(self, run: Run, generations: int | None, in_one_go: bool, job: Job) -> Change:
        search = run.search
        # A time limit acts as Stop does, on whole generations, so that the code can replay the run.
        deadline = time.monotonic() + run.arguments.get("time_limit", float("inf"))

        def draw() -> None:
            if time.monotonic() > deadline:
                job.stop()
            job.status = f"{self._step_name(run).capitalize()} {search.generation:,}…"
            if self._run is run:
                self._preview(run)

        job.draw = draw
        with job.interruptible(search.stop):
            job.report(draw)
            if not job.stopped:
                search.run(generations)
        is_stopped = job.stopped
        if is_stopped:  # a stop that came too late for this run would end the next, so use it up
            search.stop()
            search.step()
        run.warnings += job.warnings
        if search.is_finished or (generations is None and not is_stopped):
            ending = "Finished at"
        else:
            ending = "Stopped at" if is_stopped else "At"
        is_whole = search.is_finished or (in_one_go and not is_stopped)
        return partial(self._arrive, Pause(run, search.result, search.history, ending, is_whole))

    def _step_name(self, run: Run) -> str:
        return "generation"

    def _memo(self) -> Memo:
        return super()._memo() | {"runs": self._pauses}

    def _recall(self, memo: Memo) -> None:
        super()._recall(memo)
        self._pauses = memo["runs"]
        if self._pause is None:
            self._hold(None)

    # The plot

    def _pauses_on(self, basis: Any) -> list[Pause]:
        return [pause for pause in self._pauses if pause.run.basis.recipe == basis.recipe]

    def _histories(self) -> dict[str, pd.DataFrame]:
        """Those of the runs on the plot, by their labels."""
        latest = self._run
        if latest is None:
            return {}
        histories = {pause.run: pause.history for pause in self._pauses if pause.run.plot == latest.plot}
        if self._live:
            histories[latest] = latest.search.history
        runs = list(histories)[-MAX_RUNS:]
        return {run.label(runs): histories[run] for run in runs}

    def _adjust(self) -> None:
        run = self._run
        live = self._live
        plotted = run, live.search.generation if live else self._pause
        if plotted != self._plotted:
            self._plotted = plotted
            histories = self._histories()
            drawn = next(iter(histories.values())) if len(histories) == 1 else histories
            figure = plots.convergence(drawn, measure=run.measure if run else "", reference=run and run.reference)
            figure.layout.height = self._plot_height
            self.plot.show(figure)
        self._show_defaults(run)

    def _show_defaults(self, run: Run | None) -> None:
        """Name the defaults in the empty fields. They depend on the method, so they are known only from a search."""
        arguments = self.arguments()
        is_alike = run and all(run.arguments.get(name) == arguments.get(name) for name in ("method", "fitness"))
        for name in (*GA_NUMBERS, "tournament"):
            is_known = run and run.search and is_alike and name not in run.arguments
            default = getattr(run.search.settings, name) if run and is_known else None
            self.fields[name].control.placeholder = "default" if default is None else f"default: {default}"

    def _lines(self) -> list[str]:
        return [] if self._live else super()._lines()  # the screen has moved on from the result

    def _files(self) -> dict[str, Saver]:
        histories = self._histories()

        def history() -> pd.DataFrame:
            if len(histories) == 1:
                return next(iter(histories.values()))
            return pd.concat(histories, names=["run"]).reset_index("run")

        return super()._files() | self.plot.files() | {"history.csv": table_file(history)}

    def _notices(self) -> list[str]:
        notices = super()._notices()
        if self._run and not self._live:
            others = [pause.run.number for pause in self._pauses_on(self._basis) if pause.run.plot != self._run.plot]
            if others:
                runs = f"Run {others[0]} is" if len(others) == 1 else f"Runs {listing(others)} are"
                notices.append(f"{runs} not on this plot. {self._why_apart}")
        return notices
