"""What all panels share: fields, a job at a time, a line of status, downloads, and the code."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from html import escape
from typing import Any, Self

import ipywidgets as ui
from IPython import get_ipython

from bnlab.compiling import NOTICE
from bnlab.errors import InputError
from bnlab.evolution.parallel import Stopped
from bnlab.progress import clock
from bnlab.widgets.code import script
from bnlab.widgets.fields import Field, Variables, button
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.views import Downloads, Saver, source

NO_KERNEL = "This is an interactive part of bnlab. It needs a running kernel: open the notebook in Jupyter and run it."

_latest: weakref.WeakValueDictionary[tuple[type, str | None], "Panel"] = weakref.WeakValueDictionary()


class NeedsKernel:
    """Gives a widget the same text in every run, for viewers that have no kernel."""

    def __repr__(self) -> str:
        return NO_KERNEL


class Panel(NeedsKernel, ui.VBox):
    """Controls over a result. `result` is None until a run has ended, and `code` is the Python that reproduces it.

    A subclass says what to do in `work`, and what to take off the screen in `clear`.
    """

    needs = ready = ""  # the status without data, and with it

    def __init__(self, groups: Mapping[str, Sequence[Field]], views: Sequence[Any], buttons: Sequence[Any]) -> None:
        """The first group of fields is always in view, and the others fold away under their titles."""
        super().__init__(_dom_classes=["bnlab-panel", f"bnlab-{type(self).__name__}"])
        self.data: Any = None
        self.result: Any = None
        self.error: Exception | None = None
        self.on_result: Callable[[], None] = lambda: None
        self.lead_in: list[str] = []  # the code that made the data, where another panel did
        self.lines: list[str] = []
        self.fields: dict[str, Any] = {field.name: field for fields in groups.values() for field in fields}
        self.fixed: dict[str, Any] = {}  # first values for which there is no field
        self._job: Job | None = None
        self._quiet = self.busy = False
        self._compiling = 0  # reports in a row at which numba was at work
        self._status, self._code = ui.HTML(_dom_classes=["bnlab-status"]), ui.HTML(_dom_classes=["bnlab-code"])
        self.downloads = Downloads(self.fail)
        main, *more = (ui.Box([field.box for field in g], _dom_classes=["bnlab-form"]) for g in groups.values())
        self._folds = ui.Accordion(more, titles=tuple(groups)[1:], layout={"display": None if more else "none"})
        self.toolbar = ui.HBox([*buttons, self._status, self.downloads], _dom_classes=["bnlab-toolbar"])
        style = ui.HTML(f"<style>{source('panel.css')}</style>", layout={"display": "none"})
        self.children = [style, main, self._folds, self.toolbar, *views, self._code]
        for field in self.fields.values():
            field.on_edit = partial(self._notice, field.name)
        # When a cell runs again, the panel that it made before is gone from the page, and its search must end.
        place = type(self), _cell()
        if place in _latest:
            _latest[place].stop()
        _latest[place] = self

    # For users

    @property
    def code(self) -> str:
        """The Python that reproduces `result`."""
        return script(self.lines)

    @property
    def status(self) -> str:
        """What the panel says at present."""
        return self._said

    def run(self) -> Self:
        """Do what the Run button does, and wait. An error is shown in the panel, and kept as `error`."""
        self.start()
        return self.wait()

    def start(self) -> None:
        """Do what the Run button does. Work that is under way is dropped."""
        if self.data is not None:
            arguments = self.arguments()
            self.launch(lambda job: self.work(job, arguments))

    def stop(self) -> None:
        """Do what the Stop button does."""
        if self._job:
            self._job.stop()

    def wait(self) -> Self:
        """Return when the work has ended. Interrupting the kernel stops it."""
        while (job := self._job) and job.is_alive():
            try:
                job.join(0.1)
            except KeyboardInterrupt:
                job.stop()
        return self

    def reset(self) -> None:
        """Drop the work and its result."""
        with SHOWING:
            if self._job:
                self._job.stop(drop=True)
            self.busy, self.error = False, None
            self.clear()
            self.publish(None, [], {}, self.needs if self.data is None else self.ready)
            self.refresh()

    def close(self) -> None:
        if job := getattr(self, "_job", None):  # a panel whose making failed is closed too
            job.stop(drop=True)
        super().close()

    # For subclasses

    def work(self, job: Job, arguments: dict[str, Any]) -> Show:
        """Compute, off the main thread, and return a function that shows the result."""
        raise NotImplementedError

    def clear(self) -> None:
        """Take the result off the screen."""

    def edited(self, name: str) -> None:
        """The user has changed a field."""
        self.refresh()

    def refresh(self) -> None:
        """Show the fields that apply, and enable the buttons that do."""
        values = self.values()
        for field in self.fields.values():
            field.box.layout.display = None if field.when(values) else "none"

    def load(self, data: Any, variables: Variables, first: Mapping[str, Any]) -> None:
        """Start afresh on new data, with these values in the fields."""
        with SHOWING, self.quietly():
            self.data = data
            for field in self.fields.values():
                field.offer(variables)
            self.fixed = {name: value for name, value in first.items() if name not in self.fields and value is not None}
            for name, field in self.fields.items():
                if name in first:
                    field.set(first[name])
                    self.refresh()
            self.reset()

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """A block in which changing a field is not taken for the user's doing."""
        before, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = before

    def values(self) -> dict[str, Any]:
        return {name: field.get() for name, field in self.fields.items()}

    def arguments(self) -> dict[str, Any]:
        """The values of the fields that apply and are filled in."""
        values = self.values()
        filled = {name: value for name, value in values.items() if value not in (None, "", [], {})}
        return {name: value for name, value in filled.items() if self.fields[name].when(values)} | self.fixed

    def launch(self, work: Callable[[Job], Show]) -> None:
        with SHOWING:
            if self._job:
                self._job.stop(drop=True)
            self._job, self.busy, self.error = Job(work, self._report, self._finish, self._job), True, None
            self._compiling = 0
            self.refresh()
            self._job.start()

    def publish(self, result: Any, lines: list[str], files: Mapping[str, Saver], status: str) -> None:
        """Make something the panel's result: with the lines that reproduce it, and the files that can be had of it."""
        changed, self.result, self.lines = result is not self.result, result, lines
        self.files = dict(files)
        whole = script(self.lead_in + lines) if lines else ""
        self._code.value = whole and f"<b>The same in Python</b><pre>{escape(whole)}</pre>"
        self.downloads.offer({**files, "code.py": lambda path: path.write_text(whole, "utf-8")} if lines else {})
        self.say(status)
        if changed:
            self.on_result()

    def say(self, text: str, tone: str = "") -> None:
        self._said = text
        self._status.value = f'<div role="status" class="{tone and "bnlab-" + tone}">{escape(text)}</div>'

    def fail(self, error: Exception) -> None:
        self.error = error
        self.say(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}", "error")

    def run_and_stop(self) -> list[ui.Button]:
        """The two buttons of a panel whose work takes a while."""
        return [button("Run", self.start, button_style="primary"), button("Stop", self.stop)]

    def _notice(self, name: str) -> None:
        if not self._quiet:
            self.edited(name)

    def _report(self, job: Job) -> None:
        self._compiling = self._compiling + 1 if clock.compilers else 0
        is_compiling = self._compiling > 4  # loading a kernel from disk takes a few reports too
        self.say(NOTICE if is_compiling else "Stopping…" if job.stopped else job.status)
        try:
            job.draw()
        except Exception as error:
            self.fail(error)

    def _finish(self, job: Job) -> None:
        try:
            job.outcome.result()()
        except Stopped:
            self.say("Stopped.")
        except Exception as error:
            self.fail(error)
        self.busy = job is not self._job  # showing a result may have launched more work
        self.refresh()


def _cell() -> str | None:
    """The notebook's cell that is running, if there is one."""
    request = getattr(get_ipython(), "parent_header", {})
    return request.get("metadata", {}).get("cellId")
