"""What Learn and Rules share: a search that can be watched, stopped, continued and stepped."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import pandas as pd

from bnlab import operators
from bnlab.errors import check_number
from bnlab.plots.charts import convergence_json
from bnlab.progress import clock
from bnlab.widgets.fields import Choice, Field, Number, Values, button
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
    label: str
    arguments: dict[str, Any]
    measure: str  # runs share a plot only if they share this
    search: Any = None
    history: pd.DataFrame | None = None
    reference: Mapping[str, float] | None = None
    in_one_go: bool = True

    def replay(self) -> dict[str, Any]:
        """The arguments that lead straight to where the search stands."""
        arguments = {name: value for name, value in self.arguments.items() if name != "time_limit"}
        if self.in_one_go:
            return arguments
        arguments.pop("patience", None)
        return arguments | {"generations": self.search.generation}


class SearchPanel(Panel):
    """A subclass makes the search in `begin`, and shows where it stands in `present`."""

    plot_height = 440

    def __init__(self, groups: Mapping[str, Sequence[Field]], plot: PlotView, views: Sequence[Any], *more: Any) -> None:
        self.plot, self.runs, self._numbers = plot, list[Run](), count(1)
        self.current: Run | None = None
        steering = {"Continue": self.resume, "Step": self.step, "Reset": self.reset}
        self.buttons = [*self.run_and_stop(), *(button(label, action) for label, action in steering.items()), *more]
        super().__init__(groups, views, self.buttons)

    def name_run(self, arguments: dict[str, Any]) -> tuple[str, str]:
        """What the plot calls a run with these arguments, and what it measures."""
        raise NotImplementedError

    def begin(self, run: Run, arguments: dict[str, Any]) -> Any:
        """A new search."""
        raise NotImplementedError

    def present(self, run: Run, ending: str) -> Show:
        """Work out the result of a run that has paused, and return a function that shows it."""
        raise NotImplementedError

    def glimpse(self, run: Run) -> None:
        """Show what there is to see of a run that is under way, besides its convergence."""

    def start(self, generations: int | None = None) -> None:
        if self.data is None:
            return
        with SHOWING:
            arguments = self.arguments()
            name, measure = self.name_run(arguments)
            earlier = [run for run in self.runs if run.measure == measure and run.history is not None]
            for run in earlier:
                run.search = None  # its caches are large
            self.reset()
            self.current = Run(f"{next(self._numbers)}. {name}", arguments, measure, in_one_go=generations is None)
            self.runs = [*earlier[1 - MAX_RUNS :], self.current]
            self.launch(partial(self._advance, self.current, generations))
            self.say("Starting…")
            self._draw(measure)

    def resume(self, generations: int | None = None) -> None:
        """Do what the Continue button does: go on with the search, under the settings that it began with."""
        with SHOWING:
            if self.current and self.current.search and not self.busy:
                self.current.in_one_go = False
                self.launch(partial(self._advance, self.current, generations))

    def step(self) -> None:
        """Do what the Step button does: make the first population, or the next generation."""
        if self.current and self.current.search:
            self.resume(1)
        else:
            self.start(0)

    def clear(self) -> None:
        self.current, self.runs = None, []
        self._draw(self.name_run(self.arguments())[1])

    def refresh(self) -> None:
        super().refresh()
        idle = self.data is not None and not self.busy
        begun = bool(self.current and self.current.search)
        enabled = [idle, self.busy, idle and begun, idle, bool(self.runs)]
        for control, is_enabled in zip(self.buttons, enabled, strict=False):
            control.disabled = not is_enabled

    def _advance(self, run: Run, generations: int | None, job: Job) -> Show:
        arguments = dict(run.arguments)
        # A time limit acts as Stop does, on whole generations, so that the code can replay the run.
        deadline = clock() + check_number("time_limit", arguments.pop("time_limit", 1e9))
        if run.search is None:
            job.status = "Making the first population…"
            run.search = self.begin(run, arguments | {"progress": False}).run(generations=0)
        search = run.search

        def draw() -> None:
            if clock() > deadline:
                job.stop()
            self._update(run, search)
            job.status = f"Generation {search.generation:,}…"
            self.glimpse(run)

        job.interrupt, job.draw, job.status = search.stop, draw, f"Generation {search.generation:,}…"
        job.report()
        if not job.stopped:
            search.run(generations)
        run.in_one_go &= not job.stopped
        ending = "Stopped at" if job.stopped else "Finished at" if generations is None else "At"
        job.status = "Working out the result…"
        job.draw = partial(self._update, run, search)
        show = self.present(run, f"{ending} generation {search.generation:,}") if not job.dropped else job.draw

        def show_all() -> None:
            self._update(run, search)
            show()

        return show_all

    def _update(self, run: Run, search: Any) -> None:
        if run.history is None:
            for name in (*GA_NUMBERS, "tournament"):  # now that the method's defaults are known
                if name not in run.arguments:
                    default = getattr(search.settings, name)
                    self.fields[name].control.placeholder = "default" + f": {default}" * (default is not None)
        run.history = search.history
        self._draw(run.measure)

    def _draw(self, measure: str) -> None:
        shown = [run for run in self.runs if run.history is not None]
        histories = {run.label: run.history for run in shown}
        reference = shown[-1].reference if shown else None
        figure = convergence_json(shown[0].history if len(shown) == 1 else histories, measure, reference)
        figure["layout"]["height"] = self.plot_height
        self.plot.figure = figure
