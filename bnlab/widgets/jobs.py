"""A panel's work runs off the kernel's main thread, which stays free to hear the next click."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from numba.core import event

from bnlab.errors import InputWarning, recording

TICK = 0.12  # seconds between reports: a page keeps up with that many
SHOWING = threading.RLock()  # held to change what panels show, so that a dropped job cannot write over its successor

Show = Callable[[], None]


class JobStopped(Exception):
    """Ends work that has no result until it is complete."""


class Job(threading.Thread):
    """Runs `work(job)` on a thread of its own, and reports on it from this one.

    `work` computes, and returns a function that shows the result. `report(job)` is called every so often meanwhile,
    and `finish(job)` once at the end. A job starts when the one before it has ended.
    """

    def __init__(
        self,
        work: Callable[["Job"], Show],
        report: Callable[["Job"], None],
        finish: Callable[["Job"], None],
        before: "Job | None",
    ) -> None:
        super().__init__(name="bnlab job", daemon=True)
        self._work, self._report, self._finish, self._before = work, report, finish, before
        self.outcome: Future[Show] = Future()
        self.warnings: list[InputWarning] = []
        self.stopped = self.dropped = False
        # What the work may set:
        self.interrupt: Show = lambda: None  # makes it return early
        self.draw: Show = lambda: None  # shows how far it has come
        self.status, self.share = "Working…", 0.0

    def run(self) -> None:
        worker = threading.Thread(target=self._run_work, name="bnlab work", daemon=True)
        worker.start()
        worker.join(TICK)
        while worker.is_alive():
            started = time.perf_counter()
            self.report()
            worker.join(max(TICK, 2 * (time.perf_counter() - started)))  # drawing takes a third of the time at most
        self.show(lambda: self._finish(self))

    def show(self, change: Show) -> None:
        """Change what the panel shows, unless the job has been dropped."""
        with SHOWING:
            if not self.dropped:
                change()

    def report(self) -> None:
        """Show how far the work has come. The work may call this too, when it has news that should not wait."""
        self.show(lambda: self._report(self))

    def stop(self, drop: bool = False) -> None:
        """Ask the work to end soon. Nothing more of a dropped job is shown."""
        with SHOWING:
            self.stopped, self.dropped = True, self.dropped or drop
            self.interrupt()

    def counter(self, noun: str) -> Callable[[int, int], None]:
        """A callback for work that goes in rounds: it shows the count, and ends the work if that was asked for."""

        def count(done: int, total: int) -> None:
            self.status, self.share = f"{done:,} of {total:,} {noun} done…", done / total
            if self.stopped:
                raise JobStopped

        return count

    def _run_work(self) -> None:
        if self._before:
            self._before.join()
            self._before = None
        with recording() as self.warnings:
            try:
                if self.dropped:
                    raise JobStopped
                self.outcome.set_result(self._work(self))
            except Exception as error:
                self.outcome.set_exception(error)


class Compiler(event.Listener):
    """Knows whether numba is compiling, which explains a long wait."""

    depth = 0  # a kernel compiles those that it calls

    def on_start(self, _: event.Event) -> None:
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth = max(self.depth - 1, 0)


compiler = Compiler()
event.register("numba:compile", compiler)
