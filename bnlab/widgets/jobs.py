"""A panel's work runs off the kernel's main thread, which stays free to hear the next click."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from bnlab.errors import InputWarning, recording

TICK = 0.12  # seconds between reports: a page keeps up with that many

Change = Callable[[], None]  # of the state. The panel makes it in a turn of its own.
Work = Callable[["Job"], Change]


class JobStopped(Exception):
    """Ends work that has no result until it is complete."""


class Job:
    """Runs `work(job)` on one thread, and reports on it from another. It starts when the job before it has ended.

    `work` computes, and returns the change that it leads to. `report(job, change)` is called every so often meanwhile,
    and `finish(job)` once at the end.
    """

    def __init__(
        self,
        work: Work,
        report: Callable[["Job", Change], None],
        finish: Callable[["Job"], None],
        before: "Job | None",
    ) -> None:
        self.warnings: list[InputWarning] = []
        self.stopped = False
        self.ended: Future[None] = Future()
        # What the work may set:
        self.status = ""
        self.share = 0.0
        self.draw: Change = _nothing  # shows how far it has come

        self._report = report
        self._finish = finish
        self._before = before
        self._interrupt = _nothing
        self._interrupting = threading.Lock()
        self._threads = ThreadPoolExecutor(2, "bnlab job")
        self.outcome = self._threads.submit(self._compute, work)
        self._threads.submit(self._watch, TICK)

    def report(self, change: Change) -> None:
        """Make a change that should not wait for the end of the work."""
        self._report(self, change)

    def stop(self) -> None:
        """Ask the work to end soon."""
        with self._interrupting:
            self.stopped = True
            self._interrupt()

    @contextmanager
    def interruptible(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """A block that `stop` ends by calling `interrupt`. No such call comes after the block."""
        self._interrupt = interrupt
        try:
            yield
        finally:
            with self._interrupting:
                self._interrupt = _nothing

    def counter(self, noun: str) -> Callable[[int, int], None]:
        """A callback for work that goes in rounds: it shows the count, and ends the work if that was asked for."""

        def count(done: int, total: int) -> None:
            self.status = f"{done:,} of {total:,} {noun} done…"
            self.share = done / total
            self.check()

        return count

    def check(self) -> None:
        """End the work if that was asked for."""
        if self.stopped:
            raise JobStopped

    def _compute(self, work: Work) -> Change:
        if self._before:
            wait([self._before.outcome])
            self._before = None
        with recording() as self.warnings:
            self.check()
            return work(self)

    def _watch(self, patience: float) -> None:
        if wait([self.outcome], patience).done:
            self._end()
            return
        started = time.perf_counter()
        self.status = self.status or "Working…"
        self.report(self.draw)
        patience = max(TICK, 2 * (time.perf_counter() - started))  # drawing takes a third of the time at most
        try:
            self._threads.submit(self._watch, patience)
        except RuntimeError:  # Python is exiting, and would wait for the work
            self.stop()

    def _end(self) -> None:
        self._threads.shutdown(wait=False)
        try:
            self._finish(self)
        except BaseException as error:  # a fault of the panel's own, which `wait` raises
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)


def _nothing() -> None:
    pass
