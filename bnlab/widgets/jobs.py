"""A panel's work runs off the kernel's main thread, which stays free to hear the next click."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from bnlab.evolution.parallel import Stopped

TICK = 0.12  # seconds between reports: a page keeps up with that many
SHOWING = threading.RLock()  # held to change what panels show, so that a dropped job cannot write over its successor

Show = Callable[[], None]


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
        self.stopped = self.dropped = False
        # What the work may set:
        self.interrupt: Show = lambda: None  # makes it return early
        self.draw: Show = lambda: None  # shows how far it has come
        self.status, self.share = "Working…", 0.0

    def run(self) -> None:
        worker = threading.Thread(target=self._labour, name="bnlab work", daemon=True)
        worker.start()
        worker.join(TICK)
        while worker.is_alive():
            started = time.perf_counter()
            if self.stopped:
                self.interrupt()  # again, in case the first call came just before the search began
            self.report()
            worker.join(max(TICK, 2 * (time.perf_counter() - started)))  # drawing takes a third of the time at most
        self._tell(self._finish)

    def report(self) -> None:
        """Show how far the work has come. The work may call this too, when it has news that should not wait."""
        self._tell(self._report)

    def stop(self, drop: bool = False) -> None:
        """Ask the work to end soon. Nothing more of a dropped job is shown."""
        self.stopped, self.dropped = True, self.dropped or drop
        self.interrupt()

    def counter(self, noun: str) -> Callable[[int, int], None]:
        """A callback for work that goes in rounds: it shows the count, and ends the work if that was asked for."""

        def count(done: int, total: int) -> None:
            self.status, self.share = f"{done:,} of {total:,} {noun} done…", done / total
            if self.stopped:
                raise Stopped

        return count

    def _labour(self) -> None:
        if self._before:
            self._before.join()
            self._before = None
        try:
            if self.dropped:
                raise Stopped
            self.outcome.set_result(self._work(self))
        except Exception as error:
            self.outcome.set_exception(error)

    def _tell(self, listener: Callable[["Job"], None]) -> None:
        with SHOWING:
            if not self.dropped:
                listener(self)
