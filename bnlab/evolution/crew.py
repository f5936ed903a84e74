"""The threads that do a generation's work, against the clock."""

import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

from bnlab.evolution.clock import clock

Item = TypeVar("Item")
Answer = TypeVar("Answer")

WORTH_SHARING = 300e-6  # seconds of work left, below which waking another thread costs more than it saves


class Stopped(Exception):
    """Raised inside a generation when the user has asked to stop."""


@cache
def count_cores() -> int:
    """The cores that this process may use. In a container, such as Binder's, they are far fewer than the host's."""
    import joblib

    return joblib.cpu_count()


class Crew:
    """Shares out work that releases Python's lock. In a `with` block, which ends its threads.

    >>> with Crew(n_jobs=2) as crew:
    ...     crew.map(abs, [-1, 2, -3])
    [1, 2, 3]
    """

    def __init__(self, n_jobs: int = 1, deadline: float = math.inf, stop: threading.Event | None = None) -> None:
        self.size = n_jobs if n_jobs > 0 else max(count_cores() + 1 + n_jobs, 1)
        self.deadline = deadline
        self.stop = stop
        self.on_check: Callable[[], object] = lambda: None
        self._helpers: ThreadPoolExecutor | None = None

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *_: object) -> None:
        if self._helpers:
            self._helpers.shutdown()

    def late(self) -> bool:
        """Whether time is up, so that the work should end with its best so far. Long work asks this often."""
        if self.stop is not None and self.stop.is_set():
            raise Stopped
        self.on_check()
        return clock() > self.deadline

    def alone(self) -> "Crew":
        """A crew of one on the same clock, for work inside a piece of shared work."""
        return Crew(1, self.deadline, self.stop)

    def map_in_time(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        """Like `map`, but only the first item is begun when time is up."""
        answers = self.map(lambda job: [] if job[0] and self.late() else [function(job[1])], enumerate(items))
        return [answer for done in answers for answer in done]

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        """The function's answers, in order. The first item is timed, to see whether the rest are worth sharing."""
        todo = list(enumerate(items))[::-1]
        answers: list[Any] = [None] * len(todo)

        def work(most: int = len(todo)) -> None:
            for _ in range(most):
                try:
                    position, item = todo.pop()
                except IndexError:
                    return
                answers[position] = function(item)

        started = clock()
        work(most=1)
        shared = []
        if self.size > 1 and len(todo) > 1 and (clock() - started) * len(todo) > WORTH_SHARING:
            self._helpers = self._helpers or ThreadPoolExecutor(self.size - 1, "bnlab")
            shared = [self._helpers.submit(work) for _ in range(min(self.size, len(todo)) - 1)]
        try:
            work()
        finally:
            todo.clear()
            wait(shared)
        for helper in shared:
            helper.result()
        return answers
