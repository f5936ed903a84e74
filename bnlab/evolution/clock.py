"""The clock of time limits and histories, which does not count compiling."""

import threading
import time

from numba.core import event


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
