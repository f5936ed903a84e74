"""What all panels share: fields, a job at a time, a line of status, downloads, and the code."""

import inspect
import re
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from html import escape
from typing import Any, Self

import ipywidgets as ui
from IPython import get_ipython
from IPython.display import display

from bnlab.errors import InputError
from bnlab.widgets.code import script
from bnlab.widgets.fields import Command, Field, Folds, Variables, form, set_visible
from bnlab.widgets.jobs import SHOWING, Job, JobStopped, Show, compiler
from bnlab.widgets.views import Downloads, Saver, StyleAndKeys

COMPILING = "bnlab is compiling its kernels. Each feature does so on its first use, for some seconds."
NO_KERNEL = "This is an interactive part of bnlab. It needs a running kernel: open the notebook in Jupyter and run it."
# Where a saved widget has lost its kernel, JupyterLab writes "model not found" in an output that has no elements.
LOST = ".jp-OutputArea-child:has(.bnlab-next)+* .jp-OutputArea-output.jupyter-widgets:not(:has(*))"
IN_ITS_PLACE = (
    f"<style>:root{{--bnlab-no-kernel:'{NO_KERNEL}'}}{LOST}{{font-size:0}}"
    f"{LOST}::after{{content:var(--bnlab-no-kernel);font-size:14px}}</style><span class='bnlab-next'></span>"
)

_latest: weakref.WeakValueDictionary[tuple[type, str | None], "Panel"] = weakref.WeakValueDictionary()


class Displayed:
    """How the lab and its panels appear in a notebook: on Tab, and where there is no kernel."""

    def __repr__(self) -> str:
        return NO_KERNEL

    def __dir__(self) -> list[str]:
        inherited = set(dir(ui.Tab)) - {"close", "layout"}
        return [name for name in super().__dir__() if name.startswith("_") or name not in inherited | {"comm"}]

    def _ipython_display_(self: Any) -> None:
        display({"text/html": IN_ITS_PLACE}, raw=True)
        display(self._repr_mimebundle_(), raw=True)


def with_keywords_of(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """Make a signature show, in the place of `**first`, the keywords of the function that it calls."""

    def decorate(panel: Any) -> Any:
        *own, _ = inspect.signature(panel).parameters.values()
        names = {parameter.name for parameter in own} | {"progress", "on_fold"}  # a panel shows its own progress
        keywords = inspect.signature(function).parameters.values()
        more = [keyword for keyword in keywords if keyword.kind >= keyword.KEYWORD_ONLY and keyword.name not in names]
        panel.__signature__ = inspect.Signature([*own, *more])
        return panel

    return decorate


class Panel(Displayed, ui.VBox):
    """Fields over a result. A subclass says what to do in `_work`, and what to take off the screen in `_clear`.

    Attributes
    ----------
    data
        The table or network that the panel works on, or None.
    result
        What the panel's function returned, or None.
    error : Exception or None
        What ended the last run, if it failed.
    busy : bool
        Whether work is under way.
    fields : dict
        The fields by the names of their arguments. Each has `.get()` and `.set(value)`.
    downloads
        The Download menu. It has `.names` and `.content(name)`.
    """

    _needs = _ready = ""  # the status without data, and with it

    def __init__(self, groups: Mapping[str, Sequence[Field]], views: Sequence[Any], buttons: Sequence[Any]) -> None:
        """The first group of fields is always in view, and the others fold away under their titles."""
        super().__init__(_dom_classes=["bnlab-panel", f"bnlab-{type(self).__name__}"])
        self.data: Any = None
        self.result: Any = None
        self.error: Exception | None = None
        self.busy = False
        self.fields: dict[str, Any] = {field.name: field for fields in groups.values() for field in fields}
        self.downloads = Downloads(self._fail)
        self._on_result: Callable[[], None] = lambda: None
        self._lead_in: list[str] = []  # the code that made the data, where another panel did
        self._lines: list[str] = []
        self._fixed: dict[str, Any] = {}  # first values for which there is no field
        self._job: Job | None = None
        self._commands = [control for control in buttons if isinstance(control, Command)]
        self._is_quiet = False
        self._said, self._noted = "", list[str]()
        self._status, self._notes, self._code = (
            ui.HTML(_dom_classes=[f"bnlab-{part}"]) for part in ("status", "notes", "code")
        )
        self._folds = Folds({title: fields for title, fields in groups.items() if title})
        toolbar = ui.HBox([*buttons, self._status, self.downloads.box], _dom_classes=["bnlab-toolbar"])
        style = StyleAndKeys(layout={"display": "none"})
        self.children = [style, form(groups[""]), self._folds, toolbar, self._notes, *views, self._code]
        for field in self.fields.values():
            field.on_edit = partial(self._notice, field.name)
        # When a cell runs again, the panel that it made before is gone from the page, and its search must end.
        place = type(self), _running_cell()
        if place in _latest:
            _latest[place].stop()
        _latest[place] = self

    # For users

    @property
    def code(self) -> str:
        """The Python that reproduces `result`."""
        return script(self._lines)

    @property
    def status(self) -> str:
        """What the panel says at present, with its warnings."""
        return " ".join([self._said, *self._noted])

    def arguments(self) -> dict[str, Any]:
        """The values of the fields that apply and are filled in, by the names of their arguments."""
        values = self._values()
        filled = {name: value for name, value in values.items() if value not in (None, "", [], {})}
        return {name: value for name, value in filled.items() if self.fields[name].when(values)} | self._fixed

    def run(self) -> Self:
        """Do what the Run button does, wait, and return the panel. An error is shown in it, and kept as `error`."""
        self.start()
        return self.wait()

    def start(self) -> None:
        """Do what the Run button does, without waiting. Work that is under way is dropped."""
        with SHOWING:
            if self.data is not None:
                self._launch(partial(self._work, self.arguments()))

    def stop(self) -> None:
        """Do what the Stop button does."""
        if self._job:
            self._job.stop()

    def wait(self) -> Self:
        """Return the panel when its work has ended. Interrupting the kernel stops the work."""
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
            self._clear()
            self._publish(None, [], {}, self._needs if self.data is None else self._ready)
            self._note([])
            self._refresh()

    def close(self) -> None:
        """End the work, and take the panel off the page."""
        if job := getattr(self, "_job", None):  # a panel whose making failed is closed too
            job.stop(drop=True)
        super().close()

    # For subclasses

    def _work(self, arguments: dict[str, Any], job: Job) -> Show:
        """Compute, off the main thread, and return a function that shows the result."""
        raise NotImplementedError

    def _clear(self) -> None:
        """Take the result off the screen."""

    def _edited(self, name: str) -> None:
        """The user has changed a field."""
        self._refresh()

    def _refresh(self) -> None:
        """Show the fields that apply, and enable the buttons that do."""
        values = self._values()
        for field in self.fields.values():
            set_visible(field.box, field.when(values))
        self._folds.refresh()
        for command in self._commands:
            command.disabled = not command.when()

    def _is_idle(self) -> bool:
        return self.data is not None and not self.busy

    def _load(self, data: Any, variables: Variables | None, first: Mapping[str, Any]) -> None:
        """Start afresh on new data, with these values in the fields. Without variables, the menus stay as they are."""
        with SHOWING, self._quietly():
            self.data = data
            for field in self.fields.values() if variables is not None else ():
                field.offer(variables)
            self._fixed = {
                name: value for name, value in first.items() if name not in self.fields and value is not None
            }
            for name, field in self.fields.items():
                if name in first:
                    field.set(first[name])
                    self._refresh()
            self.reset()

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """A block in which changing a field is not taken for the user's doing."""
        with SHOWING:
            before, self._is_quiet = self._is_quiet, True
            try:
                yield
            finally:
                self._is_quiet = before

    def _values(self) -> dict[str, Any]:
        return {name: field.get() for name, field in self.fields.items()}

    def _launch(self, work: Callable[[Job], Show]) -> None:
        with SHOWING:
            if self._job:
                self._job.stop(drop=True)
            self._job, self.busy, self.error = Job(work, self._report, self._finish, self._job), True, None
            self._refresh()
            self._job.start()

    def _publish(self, result: Any, lines: list[str], files: Mapping[str, Saver], status: str) -> None:
        """Make something the panel's result: with the lines that reproduce it, and the files that can be had of it."""
        self.result, self._lines = result, lines
        whole = script(self._lead_in + lines) if lines else ""
        self._code.value = whole and f"<b>The same in Python</b><pre>{escape(whole)}</pre>"
        self.downloads.offer({**files, "code.py": lambda path: path.write_text(whole, "utf-8")} if lines else {})
        self._say(status)
        self._on_result()

    def _say(self, text: str, tone: str = "") -> None:
        self._said = text
        self._status.value = f'<div role="status" class="{tone and "bnlab-" + tone}">{escape(text)}</div>'

    def _note(self, warnings: Sequence[Exception]) -> None:
        self._noted = list(dict.fromkeys(map(self._in_words, warnings)))
        self._notes.value = "".join(f'<div class="bnlab-warning">{escape(note)}</div>' for note in self._noted)

    def _fail(self, error: Exception) -> None:
        self.error = error
        self._say(self._in_words(error) if isinstance(error, InputError) else repr(error), "error")

    def _in_words(self, problem: Exception | str) -> str:
        """The message of an error or a warning, with the labels of fields in the place of the names of arguments."""
        if question := getattr(problem, "question", None):
            if (field := self.fields.get(question.argument)) and field.when(self._values()):
                return f"{question.problem} See the field “{field.label}”."
            return question.problem
        text = str(problem)
        for name, field in self.fields.items():
            # A name such as "order" may be a plain word, or a column. One such as "max_parents" is neither.
            pattern = rf"(?<![\w']){name}(?![\w'=])" if "_" in name else rf"^{name}(?= must | is )"
            text = re.sub(rf"{pattern}|\b{name}=(?=[ .,)]|$)", f"“{field.label}”", text)
            text = re.sub(rf"\b{name}=(?=\d)", f"“{field.label}” = ", text)
        return text

    def _run_and_stop(self) -> list[Command]:
        """The two buttons of a panel whose work takes a while."""
        return [
            Command("Run", self.start, self._is_idle, button_style="primary"),
            Command("Stop", self.stop, lambda: self.busy),
        ]

    def _notice(self, name: str) -> None:
        with SHOWING:
            if not self._is_quiet:
                self._edited(name)

    def _report(self, job: Job) -> None:
        self._say(COMPILING if compiler.depth else "Stopping…" if job.stopped else job.status)
        try:
            job.draw()
        except Exception as error:
            self._fail(error)

    def _finish(self, job: Job) -> None:
        try:
            job.outcome.result()()
        except JobStopped:
            self._say("Stopped.")
        except Exception as error:
            self._fail(error)
        self._note(job.warnings)
        self.busy = job is not self._job  # showing a result may have launched more work
        self._refresh()


def _running_cell() -> str | None:
    """The id of the notebook's cell that is running, if there is one."""
    request = getattr(get_ipython(), "parent_header", {})
    return request.get("metadata", {}).get("cellId")
