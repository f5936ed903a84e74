"""What all panels share: fields, work off the main thread, Undo, a line of status, downloads, and the code.

Whatever happens to a panel happens in a turn: a user's action, a job's report, or a change of the state. Each turn
ends in `_refresh`, which makes the screen agree with the state and the fields. Nothing else puts a result on it.
"""

import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Self, TypeVar, cast

import ipywidgets as ui
import pandas as pd
from IPython import get_ipython
from markupsafe import Markup

import bnlab
from bnlab.compiling import NOTICE, is_compiling
from bnlab.errors import Argument, InputError, InputProblem, Message, recording
from bnlab.widgets.code import script
from bnlab.widgets.controls.fields import Command, Field, Folds, form, set_visible
from bnlab.widgets.controls.history import History, Memo
from bnlab.widgets.controls.views import Downloads, Saver, StyleAndKeys
from bnlab.widgets.jobs import Change, Job, JobStopped, Work
from bnlab.widgets.notebook import InNotebook, running_cell
from bnlab.widgets.sources import given_table
from bnlab.widgets.state import LabState, PanelResult, PreparedTable, Subject

NEEDS_TABLE = "There is no table. Choose one under Data."
NEEDS_NETWORK = "There is no network. Learn one, or open one under Data."
TASK, UPDATE = "task", "update"  # a panel's two jobs: what the user started, and what keeps its result up to date

PanelMethod = TypeVar("PanelMethod", bound=Callable[..., Any])

_latest: weakref.WeakValueDictionary[tuple[type, str | None], "Panel"] = weakref.WeakValueDictionary()


def action(method: PanelMethod) -> PanelMethod:
    """Make a method of a panel one step of the user's, which Undo can take back."""

    @wraps(method)
    def act(panel: "Panel", *arguments: Any, **keywords: Any) -> Any:
        with panel._turn(is_step=True):
            return method(panel, *arguments, **keywords)

    return cast(PanelMethod, act)


class Panel(InNotebook, ui.VBox):
    """Fields over a result.

    A subclass names its result's place in the state as `_slot`, and what it works on as `_basis`. It computes in
    `_work`, and puts a result on the screen in `_draw`.

    Attributes
    ----------
    fields : dict
        The fields by the names of their arguments. Each has `.get()` and `.set(value)`.
    downloads
        The Download menu. It has `.names` and `.content(name)`.
    """

    _slot = ""
    _needs = _ready = ""  # the status without data, and with it
    _put_aside = ""  # what it says while the basis of its result is gone

    def __init__(
        self,
        state: LabState | None,
        groups: Mapping[str, Sequence[Field]],
        views: Sequence[Any],
        buttons: Sequence[Any],
    ) -> None:
        """The first group of fields is in view, and the others fold away under their titles."""
        super().__init__(_dom_classes=["bnlab-panel", f"bnlab-{type(self).__name__}"])
        self._state = state or LabState()
        self._is_in_lab = state is not None
        self.fields: dict[str, Any] = {field.name: field for fields in groups.values() for field in fields}
        self.downloads = Downloads(self._refuse)
        self._fixed: dict[str, Any] = {}  # first values for which there is no field
        self._history = History()
        self._jobs: dict[str, Job] = {}
        self._last_jobs: dict[str, Job] = {}  # which may have been dropped, and still be ending
        self._message = ""  # on the user's last step
        self._aside = ""  # what that step has put aside
        self._refusal: Exception | None = None  # of that step
        self._failure: Exception | None = None  # of the update
        self._warnings: Sequence[Exception] = ()  # of work that gave no result
        self._has_turn = False
        # What the last refresh saw:
        self._recipe: Any = None
        self._requested: Any = None
        self._outcome: Hashable = None
        self._drawn: Any = None

        self._commands = [
            Command("Undo", self.undo, lambda: self._history.past and self._can_undo(), _dom_classes=["bnlab-undo"]),
            Command("Redo", self.redo, lambda: self._history.future and self._can_undo(), _dom_classes=["bnlab-redo"]),
        ]
        self._status, self._notice, self._notes, self._code = (
            ui.HTML(_dom_classes=[f"bnlab-{part}"]) for part in ("status", "notice", "notes", "code")
        )
        self._folds = Folds({title: fields for title, fields in groups.items() if title and fields})
        toolbar = ui.HBox([*buttons, *self._commands, self._status, self.downloads.box], _dom_classes=["bnlab-toolbar"])
        self._commands += [control for control in buttons if isinstance(control, Command)]
        style = StyleAndKeys(layout={"display": "none"})
        top = form(field for field in groups[""] if not self._is_placed(field))
        self.children = [style, top, self._folds, toolbar, self._notice, self._notes, *views, self._code]
        for field in self.fields.values():
            field.on_edit = partial(self._hear, field.name)
        self._state.observe(self._follow)
        # When a cell runs again, the panel that it made before is gone from the page, and its search must end.
        place = type(self), running_cell()
        if place in _latest:
            _latest[place].stop()
        _latest[place] = self
        if shell := get_ipython():
            shell.events.register("post_run_cell", _rename_in_code)  # which it does only once

    # For users

    @property
    def data(self) -> Any:
        """The table or network that the panel works on, or None."""
        basis = self._basis
        return basis.network if isinstance(basis, Subject) else basis and basis.value

    @property
    def result(self) -> Any:
        """What the panel's function returned, or None."""
        shown = self._shown
        return shown and shown.value

    @property
    def code(self) -> str:
        """The Python that reproduces `result` from the panel's table or network."""
        return script(self._lines())

    @property
    def error(self) -> Exception | None:
        """What ended the last run, if it failed."""
        return self._refusal or self._failure

    @property
    def busy(self) -> bool:
        """Whether work is under way."""
        return bool(self._running())

    @property
    def out_of_date(self) -> str:
        """How the fields differ from those that `result` was computed with. It is empty if they do not."""
        shown = self._shown
        settings = self._settings()
        if shown is None or UPDATE in self._jobs:
            return ""
        changed = [label for label, text in settings.items() if shown.settings.get(label, text) != text]
        changes = [f"“{label}” was {shown.settings[label]}, and is now {settings[label]}" for label in changed]
        return f"Out of date: {'; '.join(changes)}. Press Run." if changes else ""

    @property
    def status(self) -> str:
        """What the panel says at present, with its notices and warnings."""
        return " ".join([self._headline(), *self._notices(), *self._worded_warnings()])

    def arguments(self) -> dict[str, Any]:
        """The values of the fields that apply and are filled in, by the names of their arguments."""
        values = self._values()
        filled = {name: value for name, value in values.items() if value not in (None, "", [], {})}
        reading = self._basis.reading if isinstance(self._basis, PreparedTable) else {}
        return {name: value for name, value in filled.items() if self.fields[name].when(values)} | reading | self._fixed

    def run(self) -> Self:
        """Do what the Run button does, wait, and return the panel. An error is shown in it, and kept as `error`."""
        self.start()
        return self.wait()

    @action
    def start(self) -> None:
        """Do what the Run button does, without waiting. Work that is under way is dropped."""
        if self._basis is not None:
            self._start()

    def stop(self) -> None:
        """Do what the Stop button does."""
        with self._turn():
            if TASK in self._jobs:
                self._jobs[TASK].stop()

    def wait(self) -> Self:
        """Return the panel when its work has ended. Interrupting the kernel stops the work."""
        while jobs := self._running():
            try:
                for ended in wait([job.ended for job in jobs], 0.1).done:
                    ended.result()
            except KeyboardInterrupt:
                for job in jobs:
                    job.stop()
        return self

    @action
    def reset(self) -> None:
        """Drop the work and its result."""
        self._drop(TASK, UPDATE)
        self._hold(None)

    def undo(self) -> None:
        """Do what the Undo button does: take back the last step in this panel."""
        self._travel(self._history.past, self._history.back)

    def redo(self) -> None:
        """Do what the Redo button does: make again the step that was taken back."""
        self._travel(self._history.future, self._history.forward)

    def close(self) -> None:
        """End the work, and take the panel off the page."""
        if hasattr(self, "_code") and self.comm:  # a panel whose making failed is closed too
            self._state.unobserve(self._follow)
            self._drop(TASK, UPDATE)
        super().close()

    # For subclasses

    @property
    def _basis(self) -> Any:
        """What the panel works on, in the state."""
        raise NotImplementedError

    @property
    def _shown(self) -> Any:
        """The panel's result, if that is of what it works on now."""
        held = getattr(self._state, self._slot)
        return held if held and held.is_of(self._basis) else None

    def _hold(self, result: PanelResult | None) -> None:
        setattr(self._state, self._slot, result)

    def _start(self) -> None:
        """Begin the work. A panel that keeps its result up to date only has to forget the last."""
        self._requested = None
        self._hold(None)

    def _request(self) -> Any:
        """What the result should answer, in a panel that keeps it up to date by itself. Otherwise None."""
        return None

    def _update(self, request: Any) -> Work:
        """The work that answers the request."""
        raise NotImplementedError

    def _leave(self) -> None:
        """What the panel worked on is gone. Its work stops, and what that has found is put aside like any result."""
        self._forget_last_step()
        self.stop()

    def _take_up(self, basis: Any) -> None:
        """Fill the menus for a new table or network."""
        variables = dict.fromkeys(basis.variables, ()) if isinstance(basis, PreparedTable) else basis.network.states
        for field in self.fields.values():
            field.offer(variables)

    def _edited(self, name: str) -> None:
        """The user has changed a field."""

    def _adjust(self) -> None:
        """Set the controls that depend on others."""

    def _selection(self) -> Any:
        """Whatever decides the picture, besides the result."""

    def _draw(self, result: Any) -> None:
        """Put a result on the screen, or with None take it off."""
        raise NotImplementedError

    def _files(self) -> dict[str, Saver]:
        """The files of what is on the screen."""
        return dict(self._shown.files) if self._shown else {}

    def _lines(self) -> list[str]:
        """The code of what is on the screen."""
        return [*self._shown.lines, *self._shown.own_lines] if self._shown else []

    def _lead_in(self) -> list[str]:
        """The code that comes before that."""
        return self._basis.script

    def _summary(self) -> str:
        """What the panel says of its result."""
        return self._in_words(self._shown.status)

    def _notices(self) -> list[str]:
        """What is out of date, or has been put aside."""
        if getattr(self._state, self._slot) and not self._shown and self._put_aside and not self._jobs:
            return [self._put_aside]
        return [notice for notice in (self.out_of_date, self._aside) if notice]

    def _memo(self) -> Memo:
        """All that the user has put into the panel."""
        return {name: field.memo() for name, field in self.fields.items()}

    def _recall(self, memo: Memo) -> None:
        for name in self.fields.keys() & memo.keys():
            self.fields[name].recall(memo[name])

    def _can_undo(self) -> bool:
        return True

    def _is_placed(self, field: Field) -> bool:
        """Whether the subclass puts the field among its views."""
        return False

    def _is_idle(self) -> bool:
        return self._basis is not None and TASK not in self._jobs

    def _run_and_stop(self) -> list[Command]:
        """The two buttons of a panel whose work takes a while."""
        return [
            Command("Run", self.start, self._is_idle, button_style="primary"),
            Command("Stop", self.stop, lambda: TASK in self._jobs),
        ]

    def _follow_outcome(self, name: str, outcome: Hashable) -> None:
        """Put a new outcome of an earlier tab into a field. Until there is one, the user's own choice stays."""
        if self._basis is not None and outcome != self._outcome:
            self._outcome = outcome
            self.fields[name].recall(outcome)

    def _fill(self, first: Mapping[str, Any]) -> None:
        """Put first values into the fields. Those that have no field are passed on as they are."""
        self._follow_basis()
        self._adjust()
        self._fixed = {name: value for name, value in first.items() if name not in self.fields and value is not None}
        for name, field in self.fields.items():
            if first.get(name) is not None:
                field.set(first[name])
                self._adjust()

    def _take_table(self, table: pd.DataFrame | None, first: Mapping[str, Any], truth: Any = None) -> None:
        """Work on a table that was given, and not made under Data."""
        source = None if table is None else given_table(table)
        self._state.open(source)
        self._state.table = None
        if source is not None:
            variables = list(source.variables)
            with recording(), suppress(InputError):  # Run will say what is wrong with the table
                states = bnlab.describe(source.content, first.get("bins"))["states"]
                variables = [name for name, its in states.items() if its]
            self._state.table = PreparedTable(value=source.content, basis=source, variables=variables, truth=truth)
        self._fill(first)

    def _values(self) -> dict[str, Any]:
        return {name: field.get() for name, field in self.fields.items()}

    def _settings(self) -> dict[str, str]:
        """The fields that apply, as the user sees them."""
        values = self._values()
        return {field.label: field.text() for field in self.fields.values() if field.when(values)}

    @action
    def _refuse(self, error: Exception) -> None:
        self._refusal = error

    def _fail(self, error: Exception) -> None:
        """The update has failed, so there is no result for the request."""
        self._failure = error
        self._hold(None)

    def _field_of(self, argument: str) -> Field | None:
        """The field that gives an argument, if that is in view."""
        field = self.fields.get(argument)
        return field if field and field.when(self._values()) else None

    def _in_words(self, problem: Exception | str) -> str:
        """The message of an error or a warning, with the labels of fields in the place of the names of arguments."""

        def word(argument: Argument) -> str:
            field = self._field_of(argument.name)
            if field is None:
                return str(argument)
            return f"“{field.label}” = {argument.value}" if argument.has_value else f"“{field.label}”"

        if not isinstance(problem, InputProblem):
            return Message(problem).worded(word) if isinstance(problem, str) else repr(problem)
        question = getattr(problem, "question", None)
        if question is None:
            return problem.message.worded(word)
        names = [question.argument, *(argument.name for argument in problem.message.arguments)]
        labels = dict.fromkeys(f"“{field.label}”" for field in map(self._field_of, names) if field)
        return f"{question.problem} See the field {' or '.join(labels)}." if labels else question.problem

    # Turns

    @contextmanager
    def _turn(self, is_step: bool = False) -> Iterator[None]:
        """A block that may change the panel and the state. Within it, a change of a field is not the user's doing."""
        with self._state.turn():
            if self._has_turn:
                yield
                return
            self._has_turn = True
            if is_step:
                self._forget_last_step()
            try:
                yield
            finally:
                try:
                    self._refresh(is_step)
                finally:
                    self._has_turn = False

    def _follow(self, _: object = None) -> None:
        with self._turn():
            pass

    def _hear(self, name: str, is_step: bool = True) -> None:
        with self._state.turn():
            if not self._has_turn:
                with self._turn(is_step):
                    self._edited(name)

    def _travel(self, memos: Sequence[Memo], move: Callable[[], Memo]) -> None:
        with self._turn():
            if memos and self._can_undo():
                self._forget_last_step()
                self._recall(move())

    def _forget_last_step(self) -> None:
        self._message = ""
        self._aside = ""
        self._refusal = None

    def _refresh(self, is_step: bool) -> None:
        self._follow_basis()
        self._adjust()
        self._follow_request()
        self._history.note(self._memo(), is_step and bool(self._history.present))

        drawing = self._shown, self._selection()
        if drawing != self._drawn:
            self._drawn = drawing
            self._draw(self._shown)
        values = self._values()
        for field in self.fields.values():
            set_visible(field.box, field.when(values))
        self._folds.refresh()
        for command in self._commands:
            command.disabled = not command.when()
        self._write()

    def _follow_basis(self) -> None:
        basis = self._basis
        recipe = basis and basis.recipe
        if recipe != self._recipe:
            self._recipe = recipe
            self._warnings = ()
            self._leave()
            if basis is not None:
                self._take_up(basis)

    def _follow_request(self) -> None:
        request = self._request()
        held = getattr(self._state, self._slot)
        if request != self._requested:
            self._requested = request
            self._failure = None
            self._drop(UPDATE)
            if request is not None and not (held and held.request == request):
                self._launch(self._update(request), UPDATE)

    # Words

    def _headline(self) -> str:
        if self.error:
            return self._in_words(self.error)
        for job in self._running():
            if job.status and is_compiling():
                return NOTICE
            if job.status:
                return "Stopping…" if job.stopped else job.status
        if self._message:
            return self._message
        if self._shown:
            return self._summary()
        return self._needs if self._basis is None else self._ready

    def _worded_warnings(self) -> list[str]:
        """Those of the result, except what Data has said already."""
        shown = self._shown
        said = {str(warning) for warning in getattr(self._basis, "warnings", ())}
        warnings = [*(shown.warnings if shown else ()), *self._warnings]
        return list(dict.fromkeys(self._in_words(warning) for warning in warnings if str(warning) not in said))

    def _write(self) -> None:
        """Write the status, the notices, the warnings, the code and the menu of downloads."""
        tone = "bnlab-error" if self.error else ""
        self._status.value = Markup('<div role="status" class="{}">{}</div>').format(tone, self._headline())
        self._notice.value = _boxes(self._notices(), "bnlab-stale")
        self._notes.value = _boxes(self._worded_warnings(), "bnlab-warning")
        lines = self._lines()
        whole = script([*self._lead_in(), *lines]) if lines else ""
        self._code.value = Markup("<b>The same in Python</b><pre>{}</pre>").format(whole) if whole else ""
        files = self._files() | {"code.py": lambda path: path.write_text(whole, "utf-8")} if whole else {}
        self.downloads.offer(files)

    # Jobs

    def _running(self) -> list[Job]:
        with self._state.turn():  # between one job and the next that it leads to, the panel is busy too
            return list(self._jobs.values())

    def _launch(self, work: Work, kind: str = TASK) -> None:
        self._drop(kind)
        self._warnings = ()
        job = Job(work, self._report, partial(self._finish, kind), self._last_jobs.get(kind))
        self._jobs[kind] = self._last_jobs[kind] = job

    def _drop(self, *kinds: str) -> None:
        """End jobs so that nothing more comes of them."""
        for kind in kinds:
            if job := self._jobs.pop(kind, None):
                job.stop()

    def _report(self, job: Job, change: Change) -> None:
        with self._turn():
            if job in self._jobs.values():
                try:
                    change()
                except Exception as error:
                    self._refuse(error)

    def _finish(self, kind: str, job: Job) -> None:
        with self._state.turn():
            if self._jobs.get(kind) is not job:
                return
            with self._turn(is_step=kind == TASK):
                del self._jobs[kind]
                try:
                    job.outcome.result()()
                except JobStopped:
                    self._message = "Stopped."
                except Exception as error:
                    self._warnings = job.warnings
                    if kind == TASK:
                        self._refuse(error)
                    else:
                        self._fail(error)

    def _holding(self, result: PanelResult, job: Job) -> Change:
        """The change that makes something the panel's result, with the warnings of the job that computed it."""
        return partial(self._hold, replace(result, warnings=[*result.warnings, *job.warnings]))


def _boxes(texts: Sequence[str], style: str) -> str:
    return Markup().join(Markup('<div class="{}">{}</div>').format(style, text) for text in texts)


def _rename_in_code(_: object) -> None:
    """A cell has run, and may have changed what the notebook's names stand for. The code under a panel follows."""
    for panel in list(_latest.values()):
        source = panel._state.source
        if panel.comm and source and source.given:
            for its in source.given.values():
                its.look_up()
            panel._follow()
