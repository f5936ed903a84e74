"""An algorithm that is no GA is a plain function that yields its steps. This lets a search run it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bnlab.evolution.algorithm import Algorithm, Step
from bnlab.evolution.settings import Settings


class Steps(Algorithm):
    """`start()` gives the steps. They are the same each time, and their fitness never falls.

    When time runs out within a long step, the function yields its best so far. A later run goes on from there.

    >>> from bnlab.evolution.search import Search
    >>> def halve():
    ...     for number in (8, 4, 2, 1):
    ...         yield Step(solution=number, fitness=-number)
    >>> Search(Steps(halve)).run().history["best"].tolist()
    [-8, -4, -2, -1]
    """

    defaults: Mapping[str, Any] = {"patience": None}
    step_name = "Step"

    def __init__(self, start: Callable[[], Iterator[Step]], unfinished: str = "") -> None:
        self.start = start
        self.unfinished = unfinished
        self.remaining: Iterator[Step] | None = None

    def take_step(self, number: int, previous: Step | None, settings: Settings) -> Step | None:
        if self.remaining is None:
            self.remaining = self.start() if previous is None else self._again_after(number - 1, previous)
        step = next(self.remaining, None)
        if step is not None and step.is_last:
            self.remaining = None  # frees what the function holds
        return step

    def checkpoint(self) -> Callable[[], None]:
        """A generator cannot go on after an interrupt, so it will be started again."""

        def undo() -> None:
            self.remaining = None

        return undo

    def _again_after(self, last_number: int, last: Step) -> Iterator[Step]:
        """The steps from the start again, without those that the history has."""
        for number, step in enumerate(self.start()):
            if step.is_last or (step.fitness, number) > (last.fitness, last_number):
                yield step
