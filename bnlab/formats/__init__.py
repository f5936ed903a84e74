"""Network files. Each format has a module, whose `read` makes a record of bytes and whose `write` makes text of one."""

import importlib
import re
from pathlib import PurePath
from types import ModuleType
from typing import Any

from bnlab.errors import InputError, listing, suggestion
from bnlab.files import MAX_NETWORK_BYTES, check_path, check_size, name_of, place, read_bytes, write_file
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
SUFFIXES = tuple(_MODULES)  # that are both read and written
_READERS = _MODULES | {".oobn": "hugin", ".dne": "netica", ".dnet": "netica"}
_WRITERS = _MODULES | {".dot": "dot"}
_DRAWING = "This is a drawing for Graphviz, which has no probabilities. Open the network's .json or .bif file."
_UNREADABLE = {
    ".neta": "This is Netica's binary format. Open it in Netica, and save it as .dne.",
    ".hkb": "This is Hugin's binary format. Open it in Hugin, and save it as .net.",
    ".dot": _DRAWING,
    ".gv": _DRAWING,
}
READ_SUFFIXES = (*_READERS, *_UNREADABLE)  # that mark a file as a network, and not a table

# How each format begins, after any byte-order mark, white space and comments.
_SKIPPED = rb"(?:[\s\xef\xbb\xbf\xff\xfe]|(?://|%)[^\r\n]*|/\*.*?\*/)*+"
_BEGINNINGS = {
    "native": rb"\{",
    "xdsl": rb"<(?=.*<smile\b|smile\b)",
    "xmlbif": rb"<",
    "bif": rb"(?:network|variable|probability)\b",
    "hugin": rb"(?:net|class|node|discrete|continuous|decision|utility|potential)\b",
    "netica": rb"bnet\b",
}


def is_network_file(name: str) -> bool:
    """Whether a file's suffix marks it as a network, and not a table.

    >>> is_network_file("asia.BIF.gz"), is_network_file("asia.csv")
    (True, False)
    """
    return _suffix(name) in READ_SUFFIXES


def read_record(source: Any) -> Record:
    """The network in a path, a file object or bytes. The content tells the format."""
    name = name_of(source)
    with place(name):
        data = read_bytes(source, MAX_NETWORK_BYTES)
        return _reader_of(data, _suffix(name)).read(data)


def write_record(record: Record, path: Any) -> None:
    """Save a network in the format of the path's suffix. If that fails, a file already there stays whole."""
    data = _format_of(str(check_path(path))).write(record).encode()
    check_size(len(data), MAX_NETWORK_BYTES)  # or it could not be read again
    write_file(path, data)


def _reader_of(data: bytes, suffix: str) -> ModuleType:
    """The module of the format that a file begins like. Failing that, the suffix's module will say what is wrong."""
    letters = data.replace(b"\0", b"")  # so that UTF-16 looks like ASCII
    fitting = (name for name, start in _BEGINNINGS.items() if re.match(_SKIPPED + start, letters, re.DOTALL))
    name = next(fitting, _READERS.get(suffix))
    if suffix in _UNREADABLE and name != "netica":  # Netica's text is sometimes saved as .neta
        raise InputError(_UNREADABLE[suffix])
    if name is None:
        raise InputError(
            "It is in none of the formats that bnlab reads: BIF, XMLBIF, NET, XDSL, DNE and its own JSON. "
            "If it is a binary file of Netica or Hugin, save it there as .dne or .net."
        )
    return importlib.import_module(f"{__name__}.{name}")


def _format_of(name: str) -> ModuleType:
    """The module that writes a file of this name."""
    if (suffix := _suffix(name)) not in _WRITERS:
        raise InputError(
            f"{name} does not have the suffix of a format that bnlab writes.{suggestion(suffix, _WRITERS)} Give a path "
            f"that ends in one of {listing(_WRITERS)}, with or without .gz. For a picture, use .plot().save(path)."
        )
    return importlib.import_module(f"{__name__}.{_WRITERS[suffix]}")


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix
