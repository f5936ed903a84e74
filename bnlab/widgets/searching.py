"""What Learn and Rules share: a search that can be watched, stopped, continued and stepped."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import pandas as pd

from bnlab import operators, plots
from bnlab.errors import check_number
from bnlab.widgets.fields import Choice, Command, Field, Number, Values
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.panel import Panel
from bnlab.widgets.views import PlotView

MAX_RUNS = 6  # on the plot: one for each colour

GA_NUMBERS = {
    "population": ("Population", "Individuals kept in each generation."),
    "generations": ("Generations", "Left empty, it runs until gains cease."),
    "crossover_rate": ("Crossover rate", "The share of pairs that are crossed."),
    "mutation_rate": ("Mutation rate", "The share of children that mutate."),
    "seed": ("Seed", "The same seed gives the same run."),
}
SELECTIONS = {"tournament": None, "rank": operators.rank_selection, "roulette": operators.roulette_selection}


def ga_fields(when: Callable[[Values], Any] = lambda _: True) -> list[Field]:
    """The settings of every GA."""
    return [
        *(Number(name, label, help, when) for name, (label, help) in GA_NUMBERS.items()),
        Choice("select", "Selection", SELECTIONS, "How parents are picked.", when=when),
        Number(
            "tournament", "Tournament size", "Larger favours the fittest more.", lambda v: when(v) and not v["select"]
        ),
    ]


@dataclass
class Run:
    """A search, and what the plot shows of it."""

    name: str
    measure: str  # runs share a plot only if they share this
    arguments: dict[str, Any]
    settings: dict[str, str]  # the fields as the user saw them
    in_one_go: bool  # whether it has run to its end without a pause
    number: int = 0
    search: Any = None
    history: pd.DataFrame | None = None
    reference: dict[str, float] = field(default_factory=dict)  # levels to draw, by name

    def replay(self) -> dict[str, Any]:
        """The arguments that lead straight to where the search stands."""
        arguments = {name: value for name, value in self.arguments.items() if name != "time_limit"}
        if self.in_one_go:
            return arguments
        arguments.pop("patience", None)
        return arguments | {"generations": self.search.generation}

    def label(self, runs: Sequence["Run"]) -> str:
        """Its number and name, and the settings in which it differs from other runs of that name."""
        others = [run.settings for run in runs if run.name == self.name]
        differing = [
            f"{label} {text}"
            for label, text in self.settings.items()
            if any(other.get(label, text) != text for other in others)
        ]
        return ", ".join([f"{self.number}. {self.name}", *differing])


class SearchPanel(Panel):
    """A subclass makes the search in `_make_search`, and shows where it stands in `_present`."""

    _plot_height = 440

    def __init__(self, groups: Mapping[str, Sequence[Field]], plot: PlotView, views: Sequence[Any], *more: Any) -> None:
        self.plot, self._runs, self._numbers = plot, list[Run](), count(1)
        steering = [
            Command("Continue", self.resume, lambda: self._is_idle() and self._runs),
            Command("Step", self.step, self._is_idle),
            Command("Reset", self.reset, lambda: self._runs),
        ]
        super().__init__(groups, views, [*self._run_and_stop(), *steering, *more])

    @property
    def search(self) -> Any:
        """The latest search, or None."""
        return self._runs[-1].search if self._runs else None

    def start(self) -> None:
        """Do what the Run button does, without waiting. The last result stays until the new search has begun."""
        self._start(None)

    def resume(self, generations: int | None = None) -> None:
        """Do what the Continue button does: go on with the search, under the settings that it began with."""
        with SHOWING:
            if self._runs and not self.busy:
                self._runs[-1].in_one_go = False
                self._launch(partial(self._advance, self._runs[-1], generations))

    def step(self) -> None:
        """Do what the Step button does: make the first population, or the next generation."""
        if self._runs:
            self.resume(1)
        else:
            self._start(0)

    def _name_run(self, arguments: dict[str, Any]) -> tuple[str, str]:
        """What the plot calls a run with these arguments, and what it measures."""
        raise NotImplementedError

    def _make_search(self, run: Run, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _present(self, run: Run, ending: str) -> Show:
        """Work out the result of a run that has paused, and return a function that shows it."""
        raise NotImplementedError

    def _preview(self, run: Run) -> None:
        """Show what there is to see of a run that is under way, besides its convergence."""

    def _clear_result(self) -> None:
        """Take all but the plot off the screen."""

    def _clear(self) -> None:
        self._runs = []
        self._clear_result()
        self._show_defaults(None)
        self._draw(self._name_run(self.arguments())[1])

    def _edited(self, name: str) -> None:
        if name in ("method", "fitness"):
            self._show_defaults(None)
        super()._edited(name)

    def _start(self, generations: int | None) -> None:
        with SHOWING:
            if self.data is not None:
                arguments, values = self.arguments(), self._values()
                settings = {one.label.lower(): one.text() for one in self.fields.values() if one.when(values)}
                run = Run(*self._name_run(arguments), arguments, settings, in_one_go=generations is None)
                self._launch(partial(self._begin, run, generations))
                self._say("Starting…")

    def _begin(self, run: Run, generations: int | None, job: Job) -> Show:
        job.status = "Making the first population…"
        arguments = run.arguments | {"progress": False}
        check_number("time_limit", arguments.pop("time_limit", 0))
        run.search = self._make_search(run, arguments).run(generations=0)
        job.show(partial(self._take_up, run))
        return self._advance(run, generations, job)

    def _take_up(self, run: Run) -> None:
        """Let a search that has begun take the place of the last result."""
        for earlier in self._runs:
            earlier.search = None  # its caches are large
        run.number, run.history = next(self._numbers), run.search.history
        self._runs = [*[earlier for earlier in self._runs if earlier.measure == run.measure][1 - MAX_RUNS :], run]
        self._clear_result()
        self._publish(None, [], {}, "Starting…")
        self._show_defaults(run.search.settings)

    def _advance(self, run: Run, generations: int | None, job: Job) -> Show:
        search = run.search
        # A time limit acts as Stop does, on whole generations, so that the code can replay the run.
        deadline = time.monotonic() + run.arguments.get("time_limit", float("inf"))

        def draw() -> None:
            if time.monotonic() > deadline:
                job.stop()
            self._update(run)
            job.status = f"Generation {search.generation:,}…"
            self._preview(run)

        job.interrupt, job.draw, job.status = search.stop, draw, f"Generation {search.generation:,}…"
        job.report()
        if not job.stopped:
            search.run(generations)
        with SHOWING:
            job.interrupt, job.draw, job.status = lambda: None, partial(self._update, run), "Working out the result…"
            is_stopped = job.stopped
        if is_stopped:  # a stop that came too late for this run would end the next, so use it up
            search.stop()
            search.step()
        run.in_one_go &= not is_stopped
        ending = "Stopped at" if is_stopped else "Finished at" if generations is None else "At"
        show = job.draw if job.dropped else self._present(run, f"{ending} generation {search.generation:,}")

        def show_all() -> None:
            self._update(run)
            show()

        return show_all

    def _show_defaults(self, settings: Any) -> None:
        """Name the defaults in the empty fields. They depend on the method, so they are known only from a search."""
        for name in (*GA_NUMBERS, "tournament"):
            default = None if settings is None or name in self._runs[-1].arguments else getattr(settings, name)
            self.fields[name].control.placeholder = "default" if default is None else f"default: {default}"

    def _update(self, run: Run) -> None:
        run.history = run.search.history
        self._draw(run.measure)

    def _draw(self, measure: str) -> None:
        runs = self._runs
        histories = runs[0].history if len(runs) == 1 else {run.label(runs): run.history for run in runs}
        figure = plots.convergence(histories, measure=measure, reference=runs[-1].reference if runs else None)
        figure.layout.height = self._plot_height
        self.plot.show(figure)
