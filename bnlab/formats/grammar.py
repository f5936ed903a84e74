"""Parsing the three text formats with lark.

In their grammars a run of numbers is one token, since large networks are little else. `++` and `*+` repeat a pattern
and never give back what they took, so that a malformed file is refused in linear time.
"""

import re
from collections.abc import Iterable
from typing import Any

from lark import Lark, Token, UnexpectedInput, UnexpectedToken

from bnlab.errors import InputError

STRING = r'"(?:[^"\\]++|\\.)*+"'  # of Hugin and Netica, in which a backslash escapes the next character


def parse(parser: Lark, text: str, format_name: str) -> list[Any]:
    """The blocks of a file, as lark's trees."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return parser.parse(text).children
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise InputError(f"It ends too soon, after line {error.line}. Is the file cut short?") from None
        start = error.pos_in_stream or 0
        found = text[start : start + 40].split("\n")[0]
        raise InputError(f"Line {error.line} is not valid {format_name}, from {found!r} on.") from None


def tokens(parts: Iterable[Any], kind: str) -> list[Token]:
    """The parts of a tree that are tokens of this kind."""
    return [part for part in parts if isinstance(part, Token) and part.type == kind]


def unquoted(string: str) -> str:
    r"""The text of a STRING. A backslash at the end of a line joins it to the next, and `\n` becomes a space.

    >>> print(unquoted(r'"a \"b\"\nc"'))
    a "b" c
    """
    meanings = {'"': '"', "\\": "\\", "n": " "}
    return re.sub(r'\\(["\\n]|\n[ \t]*)', lambda escape: meanings.get(escape[1], ""), string[1:-1])
