"""What the user says about a file. It always wins over what the reader would guess."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bnlab.data.reading.spelling import tidy
from bnlab.errors import Argument, InputError, check_choice, check_integer


class Conventions(NamedTuple):
    """The arguments of `read_table`, once they are checked."""

    header_line: int | None
    skip_lines: frozenset[int] | None
    sep: str | None
    encoding: str | None
    decimal: str | None
    dayfirst: bool | None
    gaps: frozenset[str]
    text: frozenset[str]
    replace: dict[str, dict[str, Any]]


def check_conventions(
    header_line: Any,
    skip_lines: Any,
    sep: Any,
    encoding: Any,
    decimal: Any,
    dayfirst: Any,
    gaps: Any,
    text: Any,
    replace: Any,
) -> Conventions:
    if header_line is not None:
        check_integer("header_line", header_line)
    if skip_lines is not None:
        skip_lines = frozenset(check_integer("skip_lines", line, 1) for line in _items("skip_lines", skip_lines))
    if sep is not None and not (isinstance(sep, str) and len(sep) == 1 and sep not in '"\r\n\0'):
        raise InputError(Argument("sep"), f" must be one character such as ';', not {sep!r}.")
    if not isinstance(encoding, str | None):
        raise InputError(Argument("encoding"), f" must be a name such as 'cp1252', not {encoding!r}.")
    if decimal not in (".", ",", None):
        raise InputError(Argument("decimal"), f" must be '.' or ',', not {decimal!r}.")
    if dayfirst not in (True, False, None):
        raise InputError(Argument("dayfirst"), f" must be True or False, not {dayfirst!r}.")
    gaps = frozenset(tidy(str(gap)) for gap in _items("gaps", gaps))
    text = frozenset(map(str, _items("text", text)))
    return Conventions(header_line, skip_lines, sep, encoding, decimal, dayfirst, gaps, text, _replacements(replace))


def check_columns(conventions: Conventions, names: Iterable[Any]) -> None:
    """Refuse an argument that names a column which the table lacks."""
    known = list(names)
    for name in (*sorted(conventions.text), *conventions.replace):
        check_choice("column", name, known)


def _items(argument: str, values: Any) -> list[Any]:
    if not isinstance(values, Iterable):
        raise InputError(Argument(argument), f" must be a list, not {values!r}.")
    return [values] if isinstance(values, str) else list(values)


def _replacements(replace: Any) -> dict[str, dict[str, Any]]:
    if replace is None:
        return {}
    if not (isinstance(replace, Mapping) and all(isinstance(values, Mapping) for values in replace.values())):
        example = {"dose": {"<0.1": 0.05}}
        raise InputError(Argument("replace"), f" must be a dict of dicts, such as {example}, not {replace!r}.")
    return {str(name): {tidy(str(cell)): new for cell, new in values.items()} for name, values in replace.items()}
