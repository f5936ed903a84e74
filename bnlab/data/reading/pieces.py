"""The bulk of a CSV file, read at the speed of pandas's C parser: in pieces, on all cores, and never cell by cell."""

import io
import os
import re
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.reading.grid import RawColumn, Texts
from bnlab.errors import InputError

NUMBERS = "numbers"  # the type of a column that pandas reads as it sees fit; the others are "category" and "object"
PIECE = 4_000_000  # characters
PIECE_PER_COLUMN = 200_000  # each column of each piece has a fixed cost, so a wide table gets larger pieces


def split_body(text: str, start: int, width: int) -> Iterator[bytes]:
    """The text from `start` on in one or more pieces of whole lines, each with a line end before its first."""
    size = max(PIECE, PIECE_PER_COLUMN * width)
    while (end := text.find("\n", start + size)) >= 0:
        yield f"\n{text[start:end]}".encode()
        start = end + 1
    yield f"\n{text[start:]}".encode()


def without_empty_rows(piece: bytes, sep: str) -> bytes:
    return re.sub(rf'\n(?:[ \t{re.escape(sep)}]|"")*+(?![^\n])'.encode(), b"", piece)


def is_rectangular(piece: bytes, sep: str, width: int) -> bool:
    """A quick proof that each line has `width` cells: with only its separators kept, every line is the same."""
    skeleton = piece.translate(None, bytes(set(range(256)) - set(f'{sep}"\n'.encode()))).replace(b'""', b"")
    skeleton = re.sub(b'"[^"\n]*"', b"", skeleton)
    return skeleton == f"\n{sep * (width - 1)}".encode() * (len(skeleton) // width)


def parse_pieces(pieces: Sequence[bytes], sep: str, mark: str, types: Sequence[str], gaps: Set[str]) -> list[RawColumn]:
    """The columns, read as these types. One of numbers in which pandas finds text is an array of objects."""
    # A first row of our own keeps pandas from making numbers of the categories, and 1 of 01.
    first_row = sep.join("0" if kind == NUMBERS else "text" for kind in types).encode()

    def parse(piece: bytes) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(first_row + piece),
            sep=sep,
            decimal=mark,
            names=range(len(types)),
            usecols=range(len(types)),  # lets a row end in empty cells
            dtype={i: kind for i, kind in enumerate(types) if kind != NUMBERS},
            na_values={i: gaps for i, kind in enumerate(types) if kind == NUMBERS},
            keep_default_na=False,
            skipinitialspace=b" " in piece,  # which slows the parser by a sixth
            low_memory=False,
        )

    try:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            frames = list((pool.map if pieces[1:] else map)(parse, pieces))
    except pd.errors.ParserError as error:
        raise InputError(f"It cannot be read as a table: {error}") from None
    parts = zip(*([cells.values for _, cells in frame.items()] for frame in frames), strict=True)
    return list(map(_joined, parts, types))


def _joined(parts: Sequence[Any], kind: str) -> RawColumn:
    """The pieces of one column, without our first rows."""
    if kind != "category":
        cells = np.concatenate([np.asarray(part)[1:] for part in parts])
        return cells if kind == NUMBERS else Texts.of(cells)
    codes, texts = [], list[str]()
    for part in parts:
        numbers = np.append(np.arange(len(part.categories), dtype=np.int32) + len(texts), np.int32(-1))
        codes.append(numbers.take(part.codes[1:]))
        texts += part.categories.tolist()
    return Texts(np.concatenate(codes), texts)
