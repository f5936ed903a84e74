"""Reading and writing files. Every file that bnlab opens or saves for a user passes through here."""

import gzip
import io
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bnlab.data.questions import remark
from bnlab.errors import Argument, InputError, Message, suggestion

MAX_NETWORK_BYTES = 250_000_000  # of a file, also once unzipped
MAX_TABLE_BYTES = 1_000_000_000
MAX_WORDS = 8  # that a warning shows of a guessed encoding
GZIP = b"\x1f\x8b"  # how every .gz file starts
# Besides OSError, pathlib raises ValueError for a NUL in a path, and RuntimeError for ~nobody or a loop of links.
PATH_ERRORS = (OSError, ValueError, RuntimeError)


@contextmanager
def place(where: str) -> Iterator[None]:
    """Put the file, line or node before the message of any InputError from within."""
    try:
        yield
    except InputError as error:
        error.locate(where)
        raise


def name_of(source: Any) -> str:
    """What a message calls a path, a file object or bytes."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) else "The input"


def read_bytes(source: Any, limit: int) -> bytes:
    """The content of a path, a file object or bytes, unzipped if it is gzipped."""
    try:
        data = _read_path(source, limit) if isinstance(source, str | os.PathLike) else _read_object(source, limit)
        if data.startswith(GZIP):
            # Seeking unzips without keeping anything, so a small file of a huge content takes no memory.
            check_size(gzip.GzipFile(fileobj=io.BytesIO(data)).seek(limit + 1), limit)
            data = gzip.decompress(data)
    except InputError:
        raise
    except (*PATH_ERRORS, EOFError, zlib.error) as error:
        raise InputError(f"It cannot be read: {_reason(error)}.") from None
    return data


def _read_path(source: str | os.PathLike[str], limit: int) -> bytes:
    if "://" in str(source):
        raise InputError("bnlab fetches nothing from the network. Download the file, and give its path.")
    path = Path(source).expanduser()
    try:
        check_size(path.stat().st_size, limit)
    except FileNotFoundError:
        neighbours = (neighbour.name for neighbour in path.parent.glob("*"))
        raise InputError(f"There is no such file.{suggestion(path.name, neighbours)}") from None
    if path.is_file():
        return path.read_bytes()
    with path.open("rb") as file:  # a pipe or a device, which has no size
        return _read_object(file, limit)


def _read_object(source: Any, limit: int) -> bytes:
    content = source
    if hasattr(source, "read"):  # in pieces, so that an endless pipe is refused at the limit
        pieces = []
        size = 0
        while piece := source.read(2**24):
            pieces.append(piece)
            size += len(piece)
            check_size(size, limit)
        content = piece.join(pieces)  # the last piece is "" or b""
    if not isinstance(content, str | bytes | bytearray | memoryview):
        raise InputError(f"Expected a path, a file object or bytes, not {type(source).__name__}.")
    check_size(len(content), limit)
    return content.encode("utf-8-sig") if isinstance(content, str) else bytes(content)


def check_size(n_bytes: int, limit: int) -> None:
    """Refuse a file that is too large."""
    if n_bytes > limit:
        raise InputError(f"The file's content is larger than the limit of {limit // 10**6:,} MB.")


def decode(data: bytes, encoding: str | None = None, *, can_be_told: bool = False) -> str:
    """The text of a file, in the encoding that chardet finds unless one is given.

    A few accents fit many encodings, so a warning names any guess that is not Unicode. It asks for the argument
    `encoding` if the caller `can_be_told` one.
    """
    import chardet

    era = ~chardet.EncodingEra.LEGACY_REGIONAL  # that one has UTF-7, in which the plain cell IgG+IgM- would be IgG∃
    taken = encoding or chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)["encoding"]
    if taken is None:
        other_way = Message(", or pass ", Argument("encoding", ...)) if can_be_told else ""
        raise InputError("It cannot be read as text. If it is text, save it as UTF-8", other_way, ".")
    try:
        text = data.decode(taken).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"It cannot be read as text: {error}. Save it as UTF-8.") from None
    if not encoding and not taken.lower().startswith("utf") and (words := _accented_words(text)):
        fact = f"The file does not say its encoding, and is read as {taken}"
        if can_be_told:
            advice = ("If a letter is wrong, pass the right encoding, such as ", Argument("encoding", "cp1252"), ".")
            remark(fact, *advice, cells=words, argument="encoding", choices=dict.fromkeys([taken, "cp1252"]))
        else:
            remark(fact, "If a letter is wrong, save the file as UTF-8.", cells=words)
    return text


def _accented_words(text: str) -> str:
    """A word for each letter that is not ASCII. Encodings that agree on é may still differ on ñ."""
    if text.isascii():
        return ""
    words = []
    for letter in list(dict.fromkeys(re.findall(r"[^\0-\x7f]", text)))[:MAX_WORDS]:
        at = text.index(letter)
        nearby = re.findall(r'[^\s,;|"]+', text[max(at - 20, 0) : at + 20], re.ASCII)
        words.append(next(word for word in nearby if letter in word))
    return ", ".join(map(repr, dict.fromkeys(words)))


def check_path(path: Any) -> Path:
    """The path to save to, if it is a path."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected a path to save to, not {type(path).__name__}.")
    return Path(path)


def write_file(path: Any, content: str | bytes) -> None:
    """Save bytes, or text as UTF-8, gzipped if the path ends in .gz.

    The content goes into a temporary file first, so a full disk leaves an old file whole.
    """
    target = check_path(path)
    try:
        data = content.encode() if isinstance(content, str) else content
        if target.suffix.lower() == ".gz":
            data = gzip.compress(data, 6, mtime=0)
        _replace(target.expanduser().resolve(), data)
    except PATH_ERRORS as error:
        raise InputError(f"Cannot save to {name_of(path)!r}: {_reason(error)}.") from None


def _replace(target: Path, data: bytes) -> None:
    # Renaming needs only the folder's permission, and would replace anything. So the old file is checked here.
    if target.exists() and not target.is_file():
        raise OSError("It is a folder or a device")
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise OSError("The file is read-only")
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error).rstrip(".")
