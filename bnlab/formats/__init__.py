"""Network files: a module for each format, whose `read` makes a record of bytes and whose `write` makes text."""

import importlib
from pathlib import PurePath
from types import ModuleType
from typing import Any

from bnlab.errors import InputError, listing, suggestion
from bnlab.files import MAX_NETWORK_BYTES, check_size, name_of, place, read_bytes, write_file
from bnlab.formats.record import Record

_MODULES = {
    ".json": "native",
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "hugin",
    ".xdsl": "xdsl",
}
SUFFIXES = tuple(_MODULES)


def read_record(source: Any) -> Record:
    """The network in a file: a path, or a file object with a `.name`. The suffix tells the format."""
    name = name_of(source)
    module = _format_of(name)
    with place(name):
        return module.read(read_bytes(source, MAX_NETWORK_BYTES))


def write_record(record: Record, path: Any) -> None:
    """Save a network in the format of the path's suffix. If that fails, a file already there stays whole."""
    data = _format_of(name_of(path)).write(record).encode()
    check_size(len(data), MAX_NETWORK_BYTES)  # or it could not be read again
    write_file(path, data)


def _format_of(name: str) -> ModuleType:
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix not in _MODULES:
        raise InputError(
            f"{name} does not have the suffix of a network format.{suggestion(suffix, SUFFIXES)} "
            f"Give a path that ends in one of {listing(SUFFIXES)}, with or without .gz."
        )
    return importlib.import_module(f"{__name__}.{_MODULES[suffix]}")
