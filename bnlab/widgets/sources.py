"""What a panel opens, and the code that opens the same."""

import io
import os
import secrets
import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import pandas as pd

import bnlab
from bnlab import datasets
from bnlab.data.units import RESERVED
from bnlab.errors import InputError, recording
from bnlab.formats import is_network_file
from bnlab.widgets.code import call, literal
from bnlab.widgets.controls.fields import Variables

TABLES = ("titanic", "melanoma")
MAX_SEARCHED = 100  # items of a notebook's dict or list, among which a given object is looked for

_given: weakref.WeakValueDictionary[str, "Given"] = weakref.WeakValueDictionary()


def given(key: str) -> Any:
    """The table or network that a panel was given. A panel's code calls this for one that has no name in the notebook.

    Parameters
    ----------
    key : str
        As it stands in the code under the panel. It holds until the kernel ends.

    Examples
    --------
    >>> panel = bnlab.widgets.QueryPanel(bnlab.Network.from_cpts({"coin": {"heads": 0.5, "tails": 0.5}}))
    >>> names = {}
    >>> exec(panel.downloads.content("code.py"), names)
    >>> names["network"].variables
    ['coin']
    """
    if key not in _given:
        raise InputError(f"No panel of this kernel was given {key!r}. Put your own table or network in its place.")
    return _snapshot(_given[key].value)


class Given:
    """An object that a panel was given, and an `expression` that gives it in the notebook."""

    def __init__(self, original: Any) -> None:
        self.value = _snapshot(original)
        self._original = original
        self._key = secrets.token_hex(4)  # a count would name another table after a restart
        _given[self._key] = self
        self.look_up()

    def look_up(self) -> None:
        """Find its name. A later cell may give it one, give that to another object, or change a table in place."""
        name = next((name for name, value in _notebook_objects() if value is self._original), None)
        if name is None or (isinstance(self.value, pd.DataFrame) and not self.value.equals(self._original)):
            name = f"bnlab.widgets.given({self._key!r})"
        self.expression = name


def _snapshot(value: Any) -> Any:
    return value.copy(deep=False) if isinstance(value, pd.DataFrame) else value  # pandas copies on a write


def _notebook_objects() -> Iterator[tuple[str, Any]]:
    """The notebook's variables, and then what its small dicts and lists hold, each with an expression for it."""
    variables = {name: value for name, value in vars(sys.modules["__main__"]).items() if not name.startswith("_")}
    variables.pop("Out", None)  # IPython's own, which a restart numbers anew
    yield from variables.items()
    for name, value in variables.items():
        if type(value) in (dict, list) and len(value) <= MAX_SEARCHED:
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(key, str | int):
                    yield f"{name}[{key!r}]", item


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """A table or a network as it was read."""

    origin: Any  # a DataFrame, a network, a path, an upload or the name of an example
    name: str
    content: Any  # None if the file leaves open a question that must be answered first
    lines: list[str] = field(default_factory=list)  # the code that reads it
    given: dict[str, Given] = field(default_factory=dict)  # or else what the code's variables stand for
    answers: dict[str, Any] = field(default_factory=dict)  # the arguments of `read_table`
    problems: list[Any] = field(default_factory=list)  # its warnings, and last the error if there is no content
    opening: object = field(default_factory=object)  # shared by the readings of one and the same content

    @property
    def recipe(self) -> tuple[Any, ...]:
        return self.opening, *self.lines

    @property
    def script(self) -> list[str]:
        """The code that comes before a panel's own."""
        return [f"{name} = {its.expression}" for name, its in self.given.items() if its.expression != name]

    @property
    def example(self) -> str | None:
        return self.origin if is_example(self.origin) else None

    @property
    def path(self) -> str | None:
        return os.fspath(self.origin) if isinstance(self.origin, str | os.PathLike) and not self.example else None

    @property
    def network(self) -> Any:
        return self.content if isinstance(self.content, bnlab.Network) else None

    @property
    def variables(self) -> Variables:
        if self.network is not None:
            return self.network.states
        columns = [] if self.content is None else self.content.columns.tolist()
        return {name: () for name in columns if name not in RESERVED}

    def read_again(self, answers: dict[str, Any]) -> "Source":
        """The same file with other answers, or as it is now. It counts as the same unless its content has changed."""
        again = read_source(self.origin, answers)
        if answers != self.answers or _are_equal(again.content, self.content):
            return replace(again, opening=self.opening)
        return again


def _are_equal(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    return a.equals(b) if isinstance(a, pd.DataFrame) else a == b


def is_example(origin: Any) -> bool:
    return isinstance(origin, str) and origin in (*TABLES, *datasets.NETWORKS)


def read_source(origin: Any, answers: dict[str, Any]) -> Source:
    if is_example(origin):
        if origin in TABLES:
            content = getattr(datasets, origin)()
            line = f"table = bnlab.datasets.{origin}()"
        else:
            content = datasets.network(origin)
            line = call("network = bnlab.datasets.network", literal(origin))
        return Source(origin, origin, content, [line], answers=answers)
    if isinstance(origin, str | os.PathLike | io.IOBase):
        return _read_file(origin, answers)
    if isinstance(origin, pd.DataFrame):
        return replace(given_table(origin), answers=answers)
    try:
        return replace(given_network(origin), answers=answers)
    except InputError as error:
        raise InputError("It is neither a DataFrame nor a path. ", error.message) from error


def given_table(table: Any) -> Source:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(table).__name__}. Get one from read_table.")
    held = Given(table)
    return Source(table, "Your table", held.value, given={"table": held})


def given_network(holder: Any, **more: Any) -> Source:
    """A network, with any further objects that its code needs by their names there."""
    network = bnlab.as_network(holder)
    objects = {name: Given(its) for name, its in {"network": network, **more}.items() if its is not None}
    return Source(holder, "Your network", network, given=objects)


def _read_file(file: Any, answers: dict[str, Any]) -> Source:
    is_upload = isinstance(file, io.IOBase)
    path = str(getattr(file, "name", "your file")) if is_upload else os.fspath(file)
    kind = "network" if is_network_file(path) else "table"
    line = call(f"{kind} = bnlab.read_{kind}", literal(path), **answers)
    if is_upload:
        file.seek(0)
        line += "  # put the file beside the notebook"
    with recording() as warnings:
        try:
            content = getattr(bnlab, f"read_{kind}")(file, **answers)
            problems = list[Any](warnings)
        except InputError as error:
            question = getattr(error, "question", None)
            if question is None or not question.choices:
                raise
            content = None
            problems = [*warnings, error]
    return Source(file, PurePath(path).name, content, [line], answers=answers, problems=problems)
