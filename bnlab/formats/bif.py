"""BIF, the Bayesian Interchange Format (Cozman, version 0.15), as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from lark import Lark, Token, Tree

from bnlab.errors import InputError, listing
from bnlab.files import decode, place
from bnlab.formats.builder import Builder, child_first, not_discrete, numbers
from bnlab.formats.grammar import parse, tokens
from bnlab.formats.record import Record
from bnlab.formats.spelling import PROPERTY, Spelled, spell

BIF_PARSER = Lark(
    r"""
    start:       (network | _block)*
    network:     "network" TEXT* "{" (PROPERTY | _block)* "}"    // some writers put every block inside it
    _block:      variable | probability

    variable:    "variable" TEXT "{" (PROPERTY | type)* "}"      // variable rain { type discrete [2] { yes, no }; }
    type:        "type" KIND ["[" COUNT "]" "{" TEXT* "}"] ";"?

    probability: "probability" NAMES "{" (PROPERTY | row | table | default)* "}"    // probability (road | rain) { }
    row:         NAMES NUMBERS* ";"                              // (yes) 0.9, 0.1;
    !table:      "table" NUMBERS* ";"                            // table 0.9, 0.3, 0.1, 0.7;
    !default:    "default" NUMBERS* ";"                          // for the rows that are not listed

    KIND:        /\w+/
    COUNT:       /[0-9]{1,18}/
    TEXT:        /(?!\s)/ (QUOTED | SLASH | /[^"\/{}]++/)+
    NAMES:       "(" ((QUOTED | SLASH | COMMENT | /[^"\/{};)]++/)* ")")+    // a name may hold brackets
    NUMBERS:     /[^\s\/(){};][^\/(){};]*+/
    PROPERTY:    /property("[^"\n]*+"|[^;])*+;/
    QUOTED:      /"[^"\n]*+"/
    SLASH:       /\/(?![\/*])/                                   // one that starts no comment
    COMMENT:     /\/\/[^\n]*+|(?>\/\*.*?\*\/)/s
    %ignore COMMENT
    %ignore /\s+/
    """,
    parser="lalr",
    maybe_placeholders=False,
)
BIF_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
BIF_WORD = re.compile(r'"([^"]*)"|([^\s,|"]+)')
BIF_NOTE = re.compile(rf'property\s++"?{PROPERTY}\s*+=\s*+([^\s";]+)')
NO_BIF_KEYWORD = "(?!(network|variable|probability|property|type|discrete|default|table)$)"
BIF_NAME = re.compile(rf"{NO_BIF_KEYWORD}[A-Za-z_]\w*", re.ASCII)
BIF_STATE = re.compile(rf"{BIF_NAME.pattern}|-?\d+|\d+[^\W\deE]\w*", re.ASCII)  # 1st, but not what looks like 1e5


def read(data: bytes) -> Record:
    """The network in a BIF file."""
    return read_text(decode(data))


def read_text(text: str) -> Record:
    """The network in the text of a BIF file."""
    blocks = []
    builder = Builder()
    for block in parse(BIF_PARSER, text, "BIF"):
        blocks += _trees(block.children, "variable", "probability") if block.data == "network" else [block]
    for kind, add in (("variable", _declare), ("probability", _define)):
        for head, *body in (block.children for block in _trees(blocks, kind)):
            with place(f"The {kind} block at line {head.line}"):
                add(builder, head, body)
    return builder.record()


def _trees(parts: list[Any], *kinds: str) -> list[Any]:
    return [part for part in parts if isinstance(part, Tree) and part.data in kinds]


def _declare(builder: Builder, head: Token, body: list[Any]) -> None:
    name = head.strip().strip('"')
    types = _trees(body, "type")
    if len(types) != 1:
        raise InputError(f"{name!r} needs one line such as 'type discrete [ 2 ] {{ yes, no }};'.")
    kind, *size_and_states = types[0].children
    if kind != "discrete" or not size_and_states:
        raise not_discrete(name, str(kind))
    count, *listed = size_and_states
    states = _names(" ".join(listed), lambda names: len(names) == int(count))
    if len(states) != int(count):
        raise InputError(f"{name!r} is said to have {count} states, but lists {len(states)}: {listing(states)}.")
    note = BIF_NOTE.search(" ".join(tokens(body, "PROPERTY")))
    builder.declare(name, states, note[1] if note else "")


def _names(text: str, are_right: Callable[[list[str]], bool]) -> list[str]:
    """The names in a list. BIF separates them by spaces too, but pgmpy writes spaces within names, unquoted."""
    text = BIF_COMMENT.sub(lambda match: match[1] or " ", text)
    by_commas = [name.strip() for name in text.replace("|", ",").split(",")]
    if '"' not in text and all(by_commas) and are_right(by_commas):
        return by_commas
    return [quoted or bare for quoted, bare in BIF_WORD.findall(text)]


def _define(builder: Builder, family: Token, body: list[Any]) -> None:
    child, *parents = _names(family[1:-1], lambda names: all(name in builder.states for name in names)) or [""]
    cpt = np.full(builder.shape(child, parents), np.nan)
    states = [builder.states[parent] for parent in parents]
    with place(f"For {child!r}"):
        if default := _entry(body, "default"):
            cpt[...] = numbers(default, cpt.shape[-1:])
        if whole := _entry(body, "table"):
            cpt[...] = child_first(whole, cpt.shape)
        _fill_rows(cpt, _trees(body, "row"), states)
        if np.isnan(cpt).any():
            at = np.unravel_index(np.isnan(cpt).argmax(), cpt.shape)
            raise InputError(f"There is no row ({listing(own[i] for own, i in zip(states, at, strict=False))}).")
    builder.define(child, parents, cpt)


def _entry(body: list[Any], keyword: str) -> str:
    """The numbers after the keyword, if the block has it."""
    entries = [entry.children for entry in _trees(body, keyword)]
    if len(entries) > 1:
        raise InputError(f"Line {entries[1][0].line} holds a second {keyword}.")
    return " ".join(tokens(entries[0], "NUMBERS")) if entries else ""


def _fill_rows(cpt: np.ndarray, rows: list[Any], states: Sequence[Sequence[str]]) -> None:
    """Put each row where the states of the parents before it say."""
    codes = [{state: code for code, state in enumerate(own)} for own in states]
    texts: dict[tuple[Any, ...], str] = {}
    for given, *values in (row.children for row in rows):
        names = _names(given[1:-1], lambda names: len(names) == len(codes))
        text = " ".join(values)
        at = tuple(own.get(name) for own, name in zip(codes, names, strict=False))
        if len(names) != len(codes) or None in at:
            raise InputError(f"{given:.200} in line {given.line} must name one state of each parent, in order.")
        if at in texts:
            raise InputError(f"Line {given.line} repeats the row {given:.200}.")
        if len(text.replace(",", " ").split()) != cpt.shape[-1]:
            raise InputError(f"Line {given.line} must hold {cpt.shape[-1]} probabilities, one for each state.")
        texts[at] = text
    for at, row in zip(texts, numbers(" ".join(texts.values()), (len(texts), cpt.shape[-1])), strict=True):
        cpt[at] = row


def write(record: Record) -> str:
    """The text of a BIF file."""
    nodes = spell(record, BIF_NAME.fullmatch, BIF_STATE.fullmatch)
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
