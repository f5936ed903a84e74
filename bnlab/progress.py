"""The clock of time limits and histories, and progress bars that leave nothing behind in a notebook."""

import math
import sys
import threading
import time
import uuid
from typing import Any

from numba.core import event

QUIET_SECONDS = 2.0  # a shorter wait needs no bar
REDRAW_SECONDS = 0.25
LOG_SECONDS = 30.0  # between two lines of progress in a log or a pipe, which keeps every line


class _Clock(event.Listener):
    """A clock that stands still while numba compiles or loads a kernel, which it does under one lock."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.compilers = 0
        self.paused_at = self.lost = 0.0

    def __call__(self) -> float:
        with self.lock:
            return (self.paused_at if self.compilers else time.perf_counter()) - self.lost

    def on_start(self, _: event.Event) -> None:
        with self.lock:
            self.compilers += 1
            if self.compilers == 1:
                self.paused_at = time.perf_counter()

    def on_end(self, _: event.Event) -> None:
        with self.lock:
            if self.compilers == 1:
                self.lost += time.perf_counter() - self.paused_at
            self.compilers = max(self.compilers - 1, 0)


clock = _Clock()
event.register("numba:compiler_lock", clock)


class StatusLine:
    """A file of one line: in a notebook each write replaces the last, and elsewhere it goes to stderr."""

    encoding = "utf-8"

    def __init__(self) -> None:
        ipython = sys.modules.get("IPython")
        self.in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
        self._id = ""

    def write(self, text: str) -> None:
        if not self.in_notebook:
            sys.stderr.write(text)
            return
        from IPython.display import publish_display_data

        shown = {"text/plain": text.strip()} if text.strip() else {}
        if shown and not self._id:
            # An empty output that is then updated: tools that compare outputs see only the empty one.
            self._id = uuid.uuid4().hex
            publish_display_data({}, transient={"display_id": self._id})
        if self._id:
            publish_display_data(shown, transient={"display_id": self._id}, update=True)


class Bar:
    """A progress bar for a `with` block. It appears only if the work takes a while."""

    def __init__(self, label: str, total: int | None = None, wanted: bool = True) -> None:
        self.label = label
        self.total = total
        self._due = clock() + QUIET_SECONDS if wanted else math.inf
        self._thread = threading.get_ident()
        self._bar: Any = None

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, done: int) -> None:
        """Say how far the work has come. Only the thread that made the bar draws it."""
        if threading.get_ident() != self._thread or clock() < self._due:
            return
        line = StatusLine()
        if not (line.in_notebook or sys.stderr.isatty()):
            line.write(f"{self.label} {done}" + (f" of {self.total}\n" if self.total else "\n"))
            self._due = clock() + LOG_SECONDS
            return
        if self._bar is None:
            from tqdm import tqdm

            file = line if line.in_notebook else sys.stderr
            layout = "{desc} {n} of {total} |{bar:20}| {remaining} left" if self.total else "{desc} {n}"
            self._bar = tqdm(desc=self.label, total=self.total, initial=done, file=file, leave=False, bar_format=layout)
        self._bar.n = done
        self._due = clock() + REDRAW_SECONDS
        self._bar.refresh()
