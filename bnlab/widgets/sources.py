"""What the Data panel opens, and the code that opens the same."""

import io
import os
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import pandas as pd

import bnlab
from bnlab import datasets, formats
from bnlab.errors import recording
from bnlab.files import name_of, place
from bnlab.network.model import Network, as_network
from bnlab.widgets.code import call, literal

TABLES = ("titanic", "melanoma")


class Source(NamedTuple):
    """A table or a network as it was read."""

    content: pd.DataFrame | Network
    lines: list[str]
    remarks: list[str]


def is_example(data: Any) -> bool:
    return isinstance(data, str) and data in (*TABLES, *datasets.NETWORKS)


def read_source(data: Any) -> Source:
    if isinstance(data, pd.DataFrame):
        return Source(data, ["# table is the DataFrame that was given"], [])
    if is_example(data) and data in TABLES:
        return Source(getattr(datasets, data)(), [f"table = bnlab.datasets.{data}()"], [])
    if is_example(data):
        return Source(datasets.network(data), [call("network = bnlab.datasets.network", literal(data))], [])
    if not isinstance(data, str | os.PathLike | io.IOBase):
        with place("It is neither a DataFrame nor a path"):
            return Source(as_network(data), ["# network is the one that was given"], [])
    name, remarks = name_of(data), list[str]()
    kind = "network" if PurePath(name.lower().removesuffix(".gz")).suffix in formats.READ_SUFFIXES else "table"
    content = noting(remarks, partial(getattr(bnlab, f"read_{kind}"), data))
    line = call(f"{kind} = bnlab.read_{kind}", literal(name))
    return Source(content, [line + "  # put the file beside the notebook" * isinstance(data, io.IOBase)], remarks)


def noting(remarks: list[str], action: Any) -> Any:
    """What an action returns. Its warnings, which would not reach the page, are added to the remarks."""
    with recording() as caught:
        answer = action()
    remarks += map(str, caught)
    return answer
