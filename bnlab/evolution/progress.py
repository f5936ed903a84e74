"""Progress bars and notices that leave nothing behind in a notebook."""

import sys
import threading
import uuid
from typing import Any

from bnlab.evolution.clock import clock

QUIET_SECONDS = 2.0  # a shorter wait needs no bar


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
    """A progress bar that costs nothing, not even an import, unless the work takes a while. For a `with` block."""

    def __init__(self, label: str, total: int | None = None) -> None:
        self.label, self.total = label, total
        self._due = clock() + QUIET_SECONDS
        self._thread = threading.get_ident()
        self._bar: Any = None

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, done: int) -> None:
        """Say how far the work has come. Only the thread that made the bar draws it."""
        if threading.get_ident() == self._thread and clock() > self._due:
            if self._bar is None:
                from tqdm import tqdm

                line = StatusLine()
                file = line if line.in_notebook else sys.stderr
                layout = "{desc} {n} of {total} |{bar:20}| {remaining} left" if self.total else "{desc} {n}"
                self._bar = tqdm(
                    desc=self.label, total=self.total, initial=done, file=file, leave=False, bar_format=layout
                )
            self._bar.n, self._due = done, clock() + 0.25
            self._bar.refresh()
