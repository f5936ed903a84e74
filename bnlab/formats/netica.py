"""DNE, the text format of Netica (Norsys, DNET-1). It is read, and not written."""

from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
from lark import Lark, Token

from bnlab.errors import InputError, check_choice, check_states
from bnlab.files import decode, place
from bnlab.formats.builder import Builder, deterministic, not_discrete, numbers
from bnlab.formats.grammar import STRING, parse, tokens, unquoted
from bnlab.formats.record import Record

NETICA_PARSER = Lark(
    r"""
    start: "bnet" _NET_NAME _body ";"?
    _body: "{" (block | field)* "}"
    block: NAME NAME? _body ";"?                   // node rain { kind = NATURE; states = (yes, no); };
    field: NAME "=" (STRING | BARE)* _body? ";"    // probs = (0.2, 0.8);  or  nodefont = font { size = 9; };

    NAME:      /\w+/
    _NET_NAME: /\w+/
    BARE:      /[^\s"\/;{}=][^"\/;{}=]*+/          // numbers and words, with their commas and brackets
    %ignore /\/\/[^\n]*|\/\*.*?\*\//s
    %ignore /\s+/
    """
    + f"STRING: /{STRING}/s",
    parser="lalr",
)
NO_PROBABILITY = {
    "*",
    "@undef",
    "@imposs",
}  # in place of a probability that nobody gave, or whose condition cannot occur

Fields = dict[str, list[str]]


def read(data: bytes) -> Record:
    """The network in a DNE file."""
    builder = Builder()
    nodes = []
    for block in parse(NETICA_PARSER, decode(data), "Netica DNE"):
        head = tokens(block.children, "NAME")
        if block.data == "block" and head[0] == "node":
            nodes.append((str(head[-1]), head[0].line, _fields(block.children[len(head) :])))
    for step in (_declare, _define):
        for name, line, fields in nodes:
            if name not in builder.left_out:
                with place(f"Node {name!r} at line {line}"):
                    step(builder, name, fields)
    return builder.record()


def _fields(body: list[Any]) -> Fields:
    fields = (part.children for part in body if part.data == "field")
    return {str(name): _items([part for part in value if isinstance(part, Token)]) for name, *value in fields}


def _items(value: list[Token]) -> list[str]:
    """The items between the commas of a value. One that is left empty keeps its place."""
    items = [""]
    for token in value:
        first, *rest = [unquoted(token)] if token.type == "STRING" else [x.strip("() \t\n") for x in token.split(",")]
        if first and items[-1]:
            raise InputError(f"Line {token.line} lacks a comma before {first[:40]!r}.")
        items[-1:] = [items[-1] or first, *rest]
    return items if any(items) else []


def _declare(builder: Builder, name: str, fields: Fields) -> None:
    kind = "".join(fields.get("kind", ["NATURE"])).lower()
    if kind in ("utility", "constant"):  # Netica keeps titles and remarks as constants
        builder.left_out[name] = kind
    elif kind != "nature":
        raise not_discrete(name, kind)
    elif set(fields.get("delays", [])) - {"0", ""}:
        raise not_discrete(name, "temporal")
    elif _is_continuous(fields) and not fields.get("levels"):
        raise not_discrete(name, "continuous")
    else:
        builder.declare(name, _states(name, fields), label=" ".join(fields.get("title", [])))


def _is_continuous(fields: Fields) -> bool:
    return fields.get("discrete") == ["FALSE"]


def _states(name: str, fields: Fields) -> list[str]:
    """Each state's name, or else its title, or its interval or value, or its position."""
    levels = fields.get("levels", [])
    count = "".join(fields.get("numstates", []))
    values = [f"{low} to {high}" for low, high in pairwise(levels)] if _is_continuous(fields) else levels
    check_states(name, n_states := int(count[:18]) if count.isdecimal() else 0)
    choices = zip_longest(fields.get("states", []), fields.get("statetitles", []), values, [""] * n_states)
    return [next(filter(None, names), f"State {code}") for code, names in enumerate(choices)]


def _define(builder: Builder, name: str, fields: Fields) -> None:
    parents = fields.get("parents", [])
    shape = builder.shape(name, parents)
    if probs := fields.get("probs"):
        cpt = numbers(" ".join("0" if item in NO_PROBABILITY else item for item in probs), shape)
        if (empty := ~cpt.any(axis=-1)).any():
            cpt[empty] = builder.uniform(name, shape[-1:])
    elif results := fields.get("functable"):
        cpt = deterministic(_positions(results, builder.states[name], fields), shape)
    elif fields.get("equation"):
        raise InputError("It has an equation but no table. Choose Equation to Table in Netica, and save again.")
    else:
        cpt = builder.uniform(name, shape)
    builder.define(name, parents, cpt, ordered=_is_continuous(fields))


def _positions(results: list[str], states: tuple[str, ...], fields: Fields) -> list[int]:
    """The position of each result of a deterministic node: a state, a position such as #0, or a value."""
    codes = {f"#{code}": code for code in range(len(states))} | {state: code for code, state in enumerate(states)}
    if "levels" in fields and (values := sorted(set(results) - set(codes))):
        try:
            levels = np.array(fields["levels"], float)
            codes |= {value: _level_of(float(value), levels, _is_continuous(fields)) for value in values}
        except (ValueError, IndexError):
            raise InputError("Its functable must hold states, or numbers within its levels.") from None
    return [codes[check_choice("state", result, codes)] for result in results]


def _level_of(value: float, levels: np.ndarray, is_continuous: bool) -> int:
    """The position of the level that equals a value, or of the interval that holds it."""
    if not is_continuous:
        return int(np.flatnonzero(levels == value)[0])
    low, high = np.sort([levels[:-1], levels[1:]], axis=0)  # the levels may fall
    holding = np.flatnonzero((low <= value) & (value <= high)).tolist()
    # A value on a border belongs to the interval that starts there, and of two such to the one of no width.
    return min(holding, key=lambda code: (-low[code], high[code]))
