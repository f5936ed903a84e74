"""The two text formats have one shape: blocks, each a head and then entries, between braces."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from bnlab.errors import InputError

Match = re.Match[str]


class Block(NamedTuple):
    line: int
    head: Match
    entries: list[Match]

    @property
    def kind(self) -> str | None:
        return self.head.lastgroup


class Grammar:
    """`blocks` gives the pattern of each kind's head, and that of its entries. A kind with None has no braces.

    `skip` matches a run of white space and comments, also an empty one.

    >>> grammar = Grammar("pets", r"\\s*", {"cat": (r"cat (?P<name>\\w+)", r"\\w+;")})
    >>> [(block.head["name"], len(block.entries)) for block in grammar.parse("cat Tom { purrs; naps; }")]
    [('Tom', 2)]
    """

    def __init__(self, name: str, skip: str, blocks: Mapping[str, tuple[str, str | None]]) -> None:
        heads = (f"(?P<{kind}>{head}{skip}{'[{]' if entry else ''})" for kind, (head, entry) in blocks.items())

        def then_skip(pattern: str) -> re.Pattern[str]:
            return re.compile(f"(?:{pattern}){skip}", re.DOTALL)

        self.name, self._start, self._head, self._end = name, then_skip(""), then_skip("|".join(heads)), then_skip("}")
        self._entries = {kind: then_skip(entry) for kind, (_, entry) in blocks.items() if entry}

    def parse(self, text: str) -> list[Block]:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        blocks, line, counted = [], 1, 0
        position = self._expect(self._start, text, 0).end()
        while position < len(text):
            line, counted = line + text.count("\n", counted, position), position
            blocks.append(block := Block(line, self._expect(self._head, text, position), []))
            position = block.head.end()
            if pattern := self._entries.get(block.kind or ""):
                while entry := pattern.match(text, position):
                    block.entries.append(entry)
                    position = entry.end()
                position = self._expect(self._end, text, position).end()
        return blocks

    def _expect(self, pattern: re.Pattern[str], text: str, position: int) -> Match:
        """The match that must come next."""
        if match := pattern.match(text, position):
            return match
        line, found = text.count("\n", 0, position) + 1, text[position : position + 40].split("\n")[0]
        if pattern is self._end and "}" not in text[position:]:
            raise InputError(f"It ends too soon, in the block that reaches line {line}. Is the file cut short?")
        raise InputError(f"Line {line} is not valid {self.name}, from {found!r} on.")


def line_of(match: Match) -> int:
    """The line in which a head or an entry starts."""
    return match.string.count("\n", 0, match.start()) + 1
