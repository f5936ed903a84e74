"""CSV and TSV. The csv module reads the first rows to see how the file is written, and pandas then reads it all."""

import csv
import re
from collections.abc import Iterator, Set
from itertools import islice, zip_longest

from bnlab.data.reading.grid import HEAD, Grid, RawColumn, Row, Texts, check_extent, find_header, usual_width
from bnlab.data.reading.numerals import decimal_mark, is_number
from bnlab.data.reading.pieces import NUMBERS, is_rectangular, parse_pieces, split_body, without_empty_rows
from bnlab.errors import InputError, listing, warn

SEPARATORS = "\t;|,"  # on a tie the first wins: a comma is the likeliest to be part of a cell
MANY_ROWS = 5_000  # from here on, it pays to have pandas make a Categorical of a column
MAX_LINE = 10_000_000  # characters


def read_delimited(text: str, sep: str | None, header_line: int | None, gaps: Set[str], as_text: Set[str]) -> Grid:
    """The table in the text of a file."""
    text = text.replace("\0", "").removesuffix("\x1a")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if hint := re.match(r'"?sep=([\t !#-~])"?[\t;,]*\n', text, re.IGNORECASE):
        sep, text = sep or hint[1], text[hint.end() - 1 :]
    skip = max((header_line or 0) - 1, 0)
    sep = sep or _separator(text, skip, gaps)
    head = list(islice(_rows(text, sep, skip), HEAD))
    header = find_header(head, header_line)
    n_rows = text.count("\n") - header.line
    check_extent(n_rows, len(header.cells))

    columns = zip_longest(header.cells, *(row.cells for row in head if row.line > header.line), fillvalue="")
    samples = [set(cells) - gaps for _, *cells in islice(columns, len(header.cells))]
    sample = set().union(*samples)
    mark = "," if sep != "," and decimal_mark(sample) == "," else "."
    types = ["object" if name in as_text else _type(samples[i], mark, n_rows) for i, name in enumerate(header.cells)]
    pieces = _checked_pieces(text, sep, header)
    read = parse_pieces(pieces, sep, mark, types, gaps)
    if misread := {i for i, column in enumerate(read) if _is_misread(column, samples[i])}:
        read = parse_pieces(pieces, sep, mark, ["object" if i in misread else t for i, t in enumerate(types)], gaps)
    return Grid(header.cells, read, sample, None if sep == ";" else ".")


def _lines(text: str) -> Iterator[re.Match[str]]:
    for number, line in enumerate(re.finditer(r".+\n?|\n", text), 1):
        if line.end() - line.start() > MAX_LINE:
            raise InputError(f"Line {number} is longer than the limit of {MAX_LINE:,} characters.")
        yield line


def _rows(text: str, sep: str, skip: int) -> Iterator[Row]:
    """The rows that are not empty, after the first `skip` lines."""
    reader = csv.reader((line[0] for line in islice(_lines(text), skip, None)), delimiter=sep, skipinitialspace=True)
    line = skip
    try:
        for cells in reader:
            line = skip + reader.line_num
            check_extent(1, len(cells))
            if any(map(str.strip, cells)):
                yield Row(line, cells)
    except csv.Error as error:
        raise InputError(f"Line {line + 1} cannot be read: {error}. Is a quotation mark left open?") from None


def _separator(text: str, skip: int, gaps: Set[str]) -> str:
    """The separator that splits the first rows most evenly. For a single column, one that splits nothing."""
    first, *others = [line[0].strip() for line in islice(_lines(text), skip, skip + HEAD)] or [""]
    if "," not in first and all(is_number(line) or line in gaps for line in others):
        return next((sep for sep in SEPARATORS if sep in first), "\t")  # any commas are those of the numbers
    present = [sep for sep in SEPARATORS if sep == "\t" or any(sep in line for line in (first, *others))]
    return max(present, key=lambda sep: _evenness(text, sep, skip))


def _evenness(text: str, sep: str, skip: int) -> tuple[int, float]:
    """Whether the separator splits most rows (2), just the first (1) or neither; and the share that it splits alike."""
    try:
        rows = list(islice(_rows(text, sep, skip), HEAD))
    except InputError:  # if this separator is chosen after all, the error will come again
        return 1, 0
    if not rows:
        return 2, 1  # the file holds nothing but this separator
    width = usual_width(rows)
    share = sum(len(row.cells) == width for row in rows) / len(rows)
    return 2 if width > 1 and share >= 0.5 else int(len(rows[0].cells) > 1), share


def _type(sample: Set[str], mark: str, n_rows: int) -> str:
    """How pandas should read a column that starts with these texts."""
    plain = re.compile(rf"-?(0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")
    is_plain = sample and all(map(plain.fullmatch, sample))
    if is_plain and (not any(mark in text for text in sample) or decimal_mark(sample) == mark):
        return NUMBERS
    return "object" if len(sample) > HEAD / 2 or n_rows < MANY_ROWS else "category"


def _is_misread(column: RawColumn, sample: Set[str]) -> bool:
    """Whether later rows belie the first: they hold text, or codes of one length that lost their leading zeros."""
    if isinstance(column, Texts):
        return False
    if column.dtype.kind not in "if":
        return True
    length, *other_lengths = set(map(len, sample))
    are_codes = length > 1 and not other_lengths and all(map(str.isdigit, sample))
    return are_codes and bool((column < 10 ** (length - 1)).any())


def _checked_pieces(text: str, sep: str, header: Row) -> list[bytes]:
    """The rows below the header, in pieces that can be parsed apart."""
    start = next(islice(_lines(text), header.line - 1, None)).end() if header.line else 0
    pieces = [without_empty_rows(piece, sep) for piece in split_body(text, start, len(header.cells))]
    if all(is_rectangular(piece, sep, len(header.cells)) for piece in pieces):
        return pieces
    _check_lengths(text, sep, header)
    return [b"".join(pieces)]  # as a piece may end within a cell of several lines


def _check_lengths(text: str, sep: str, header: Row) -> None:
    """Refuse a row with more cells than the header, and warn of those with fewer."""
    width = len(header.cells)
    needed = max((position for position, name in enumerate(header.cells, 1) if name), default=width)
    short, last = [], header.line
    for line, cells in _rows(f"{text}\n\0", sep, header.line):  # the mark at the end shows a quote that is left open
        if cells == ["\0"]:
            break
        if cells[-1].endswith("\0"):
            raise InputError(f"A quotation mark in line {last + 1} is never closed. Close it, or remove it.")
        if len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(
                f"There are {len(cells)} cells in line {line}, but the table has {width} columns. "
                f"Put quotation marks around a cell that holds {sep!r}, or pass sep= or header_line= if one is wrong."
            )
        if len(cells) < needed:
            short.append(line)
        last = line
    if short:
        warn(f"There are fewer cells than columns in line {listing(short, 5)}. The rest are taken as gaps.")
