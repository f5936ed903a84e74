"""What the Data panel opens, and the code that opens the same."""

import io
import os
import re
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd

import bnlab
from bnlab import datasets
from bnlab.errors import InputError, recording
from bnlab.widgets.code import call, literal
from bnlab.widgets.fields import Variables, columns_of

TABLES = ("titanic", "melanoma")
NETWORK_SUFFIXES = re.compile(r"\.(json|bif|xmlbif|bifxml|xml|net|oobn|xdsl|dnet?|neta|hkb)(\.gz)?$", re.IGNORECASE)


class Source(NamedTuple):
    """A table or a network as it was read."""

    origin: Any  # a DataFrame, a network, a path, an upload or the name of an example
    name: str
    content: Any  # None if the file leaves open a question that must be answered first
    line: str  # of code
    answers: dict[str, Any]  # the arguments of `read_table`
    problems: list[Any]  # its warnings, and last the error if there is no content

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
    def variables(self) -> Variables | None:
        return columns_of(self.content) if self.network is None else self.network.states


def is_example(origin: Any) -> bool:
    return isinstance(origin, str) and origin in (*TABLES, *datasets.NETWORKS)


def read_source(origin: Any, answers: dict[str, Any]) -> Source:
    if is_example(origin):
        if origin in TABLES:
            content, line = getattr(datasets, origin)(), f"table = bnlab.datasets.{origin}()"
        else:
            content, line = datasets.network(origin), call("network = bnlab.datasets.network", literal(origin))
        return Source(origin, origin, content, line, answers, [])
    if isinstance(origin, str | os.PathLike | io.IOBase):
        return _read_file(origin, answers)
    if isinstance(origin, pd.DataFrame):
        return Source(origin, "Your table", origin, "# table is the DataFrame that was given", answers, [])
    try:
        network = bnlab.as_network(origin)
    except InputError as error:
        raise InputError(f"It is neither a DataFrame nor a path. {error}") from error
    return Source(origin, "Your network", network, "# network is the one that was given", answers, [])


def _read_file(file: Any, answers: dict[str, Any]) -> Source:
    is_upload = isinstance(file, io.IOBase)
    path = str(getattr(file, "name", "your file")) if is_upload else os.fspath(file)
    kind = "network" if NETWORK_SUFFIXES.search(path) else "table"
    line = call(f"{kind} = bnlab.read_{kind}", literal(path), **answers)
    if is_upload:
        file.seek(0)
        line += "  # put the file beside the notebook"
    with recording() as warnings:
        try:
            content, problems = getattr(bnlab, f"read_{kind}")(file, **answers), list[Any](warnings)
        except InputError as error:
            if not (hasattr(error, "question") and error.question.choices):
                raise
            content, problems = None, [*warnings, error]
    return Source(file, PurePath(path).name, content, line, answers, problems)
