"""BIF, the Bayesian Interchange Format (Cozman, version 0.15), as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from bnlab.errors import InputError, listing
from bnlab.files import decode, place
from bnlab.formats.draft import Draft, not_discrete, numbers
from bnlab.formats.grammar import Block, Grammar, Match, line_of
from bnlab.formats.notes import PROPERTY, Spelled, spell
from bnlab.formats.record import Record

IGNORED = r"\s++|//[^\n]*+|/\*.*?\*/"
SKIP = f"(?:{IGNORED})*+"
QUOTED = r'"[^"\n]*+"'
NAME = rf'{QUOTED}|[^\s{{}}";/](?:[^{{}}";/\n]|/(?![/*]))*+'
STATES = rf'(?:{QUOTED}|[^{{}}"/]++|{IGNORED}|/(?!\*))*+'
NUMBERS = rf"(?P<numbers>(?:[^;/(){{}}]++|{IGNORED})*+);"
A_PROPERTY = rf"(?P<property>property(?:{QUOTED}|[^;])*+);"
COUNT = rf"\[{SKIP}(?P<count>[0-9]{{1,18}}){SKIP}\]"
A_TYPE = rf"type{SKIP}(?P<kind>\w++){SKIP}(?:{COUNT}{SKIP}\{{(?P<states>{STATES})\}}{SKIP})?;?"
A_ROW = rf'\((?P<labels>(?:{QUOTED}|[^)";]++|\))*?)\)'
GRAMMAR = Grammar(
    "BIF",
    SKIP,
    {
        "network": (f"network{SKIP}(?:{NAME})?", A_PROPERTY),
        "variable": (f"variable{SKIP}(?P<name>{NAME})", f"{A_PROPERTY}|{A_TYPE}"),
        "probability": (
            rf'probability{SKIP}\((?P<family>(?:{QUOTED}|[^)"{{]++|\))*?)\)',
            f"{A_PROPERTY}|(?:{A_ROW}|(?P<keyword>table|default)){NUMBERS}",
        ),
    },
)
COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
WORD = re.compile(r'"([^"]*)"|([^\s,|"]+)')
NOTE = re.compile(rf'property\s+"?{PROPERTY}\s*=\s*([^\s";]+)')
KEYWORD = "(?!(network|variable|probability|property|type|discrete|default|table)$)"
IDENTIFIER = re.compile(rf"{KEYWORD}[A-Za-z_]\w*", re.ASCII)
STATE = re.compile(rf"{IDENTIFIER.pattern}|-?\d+|\d+[^\W\deE]\w*", re.ASCII)  # 1st, but not what looks like 1e5


def read(data: bytes) -> Record:
    """The network in a BIF file."""
    return read_text(decode(data))


def read_text(text: str) -> Record:
    """The network in the text of a BIF file."""
    blocks, draft = GRAMMAR.parse(text), Draft()
    for kind, add in (("variable", _declare), ("probability", _define)):
        for block in (block for block in blocks if block.kind == kind):
            with place(f"The {kind} block at line {block.line}"):
                add(draft, block)
    return draft.record()


def _declare(draft: Draft, block: Block) -> None:
    name, types = block.head["name"].strip().strip('"'), [entry for entry in block.entries if entry["kind"]]
    if len(types) != 1:
        raise InputError(f"{name!r} needs one line such as 'type discrete [ 2 ] {{ yes, no }};'.")
    kind, count, listed = types[0].group("kind", "count", "states")
    if kind != "discrete" or count is None:
        raise not_discrete(name, kind)
    states = _words(_uncommented(listed), lambda words: len(words) == int(count))
    if len(states) != int(count):
        raise InputError(f"{name!r} is said to have {count} states, but lists {len(states)}: {listing(states)}.")
    note = NOTE.search(" ".join(entry["property"] or "" for entry in block.entries))
    draft.declare(name, states, note[1] if note else None)


def _words(text: str, are_right: Callable[[list[str]], bool]) -> list[str]:
    """The names in a list. The format parts them by spaces too, but pgmpy writes spaces within names, unquoted."""
    by_commas = [word.strip() for word in text.replace("|", ",").split(",")]
    if '"' not in text and all(by_commas) and are_right(by_commas):
        return by_commas
    return [quoted or bare for quoted, bare in WORD.findall(text)]


def _define(draft: Draft, block: Block) -> None:
    child, *parents = _words(block.head["family"], lambda words: all(word in draft.states for word in words)) or [""]
    shape = draft.shape(child, parents)
    table = np.full(shape, np.nan)
    with place(f"For {child!r}"):
        if default := _entry(block, "default"):
            table[...] = numbers(default, shape[-1:])
        if whole := _entry(block, "table"):  # in which the child varies slowest, unlike in every other format
            table[...] = np.moveaxis(numbers(whole, (shape[-1], *shape[:-1])), 0, -1)
        states = [draft.states[parent] for parent in parents]
        _fill_rows(table, [entry for entry in block.entries if entry["labels"] is not None], states)
        if np.isnan(table).any():
            at = np.unravel_index(np.isnan(table).argmax(), shape)
            raise InputError(f"There is no row ({listing(own[i] for own, i in zip(states, at, strict=False))}).")
    draft.define(child, parents, table)


def _entry(block: Block, keyword: str) -> str:
    """The numbers after the keyword, if the block has it."""
    entries = [entry for entry in block.entries if entry["keyword"] == keyword]
    if len(entries) > 1:
        raise InputError(f"Line {line_of(entries[1])} holds a second {keyword}.")
    return _uncommented(entries[0]["numbers"]).replace(",", " ") if entries else ""


def _uncommented(text: str) -> str:
    return COMMENT.sub(lambda match: match[1] or " ", text) if "/" in text else text


def _fill_rows(table: np.ndarray, rows: list[Match], states: Sequence[Sequence[str]]) -> None:
    """Put each row where its labels say."""
    codes = [{state: code for code, state in enumerate(own)} for own in states]
    n_states = table.shape[-1]
    texts: dict[int, str] = {}
    for row in rows:
        labels, text = _uncommented(row["labels"]), _uncommented(row["numbers"]).replace(",", " ")
        position = _position(_words(labels, lambda words: len(words) == len(codes)), codes)
        if position is None:
            raise InputError(f"({labels:.200}) in line {line_of(row)} must name one state of each parent, in order.")
        if position in texts:
            raise InputError(f"Line {line_of(row)} repeats the row ({labels:.200}).")
        if len(text.split(maxsplit=n_states)) != n_states:
            raise InputError(f"Line {line_of(row)} must hold {n_states} probabilities, one for each state.")
        texts[position] = text
    table.reshape(-1, n_states)[list(texts)] = numbers(" ".join(texts.values()), (len(texts), n_states))


def _position(labels: list[str], codes: list[dict[str, int]]) -> int | None:
    position = 0
    try:
        for label, own in zip(labels, codes, strict=True):
            position = position * len(own) + own[label]
    except (KeyError, ValueError):
        return None
    return position


def write(record: Record) -> str:
    """The text of a BIF file."""
    nodes = spell(record, IDENTIFIER.fullmatch, STATE.fullmatch)
    states = {node.name: node.states for node in nodes}
    lines = ["network unknown {", "}"]
    for node in nodes:
        lines += _variable(node)
    for node in nodes:
        lines += _probability(node, states)
    return "\n".join(lines) + "\n"


def _variable(node: Spelled) -> Iterator[str]:
    yield f"variable {node.name} {{"
    yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
    if node.note:
        yield f"  property {PROPERTY} = {node.note};"
    yield "}"


def _probability(node: Spelled, states: dict[str, list[str]]) -> Iterator[str]:
    yield f"probability ( {node.name}{' | ' if node.parents else ''}{', '.join(node.parents)} ) {{"
    for labels, row in zip(product(*(states[parent] for parent in node.parents)), node.rows(", "), strict=True):
        yield f"  ({', '.join(labels)}) {row};" if labels else f"  table {row};"
    yield "}"
