"""NET, the format of Hugin, which SamIam, R's bnlearn, pgmpy and aGrUM write too."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from lark import Lark, Token

from bnlab.errors import InputError
from bnlab.files import decode, place
from bnlab.formats.builder import Builder, not_discrete, numbers
from bnlab.formats.grammar import STRING, parse, unquoted
from bnlab.formats.record import Record
from bnlab.formats.spelling import PROPERTY, Spelled, positions, spell

HUGIN_PARSER = Lark(
    r"""
    start:     _block* | "class" _CLASS_NAME "{" (_block | attribute)* "}"
    _block:    net | node | potential
    net:       "net" _body
    node:      kind NAME _INTERFACE? _body                 // node rain { states = ("yes" "no"); }
    !kind:     ("discrete" | "continuous")? ("node" | "decision" | "utility" | "function") | "instance"
    potential: "potential" "(" names ["|" names] ")" _body // potential (road | rain) { data = ((0.9 0.1) (0.3 0.7)); }
    names:     (NAME ","?)*
    _body:     "{" attribute* "}"
    attribute: NAME "=" (STRING | BARE)* ";"

    NAME:        /[\w.-]+/
    _CLASS_NAME: /\w+/
    _INTERFACE:  /:[^{]*/                                  // of an instance of another class
    BARE:        (/[^"%;{}=<>!]++/ | /[<>!=]=|[<>!]/ | /;(?=-?[\d.]|inf)/)+    // numbers, a formula, or aGrUM's [0;5[
    %ignore /%[^\n]*/
    %ignore /\s+/
    """
    + f"STRING: /{STRING}/s",
    parser="lalr",
)
NO_HUGIN_KEYWORD = "(?!(net|node|potential|class|instance|discrete|continuous|decision|utility|function|data|states)$)"
HUGIN_NAME = re.compile(rf"{NO_HUGIN_KEYWORD}[A-Za-z_]\w*", re.ASCII)
# Tools disagree on escapes and encodings, and R's read.net sees comments and brackets inside strings too.
HUGIN_LABEL = re.compile(r'((?!["\\%{}])[ -~])+')
HUGIN_STATE = re.compile(r'(?! +$)((?!["\\%{})])[ -~])+')
# Strings and comments are matched too, so that the word is not found inside them.
TEMPORAL_NODE = re.compile(rf"{STRING}|%[^\n]*|^[ \t]*+(?P<keyword>temporal)\s++(?!=)", re.MULTILINE | re.DOTALL)

Attributes = dict[str, list[Token]]


def read(data: bytes) -> Record:
    """The network in a NET file."""
    text = decode(data)
    _refuse_time_slices(text)
    blocks = parse(HUGIN_PARSER, text, "Hugin NET")
    builder = Builder()
    for kind, name, *body in (block.children for block in blocks if block.data == "node"):
        with place(f"The node at line {name.line}"):
            _declare(builder, str(name), " ".join(kind.children), _attributes(body))
    for children, given, *body in (block.children for block in blocks if block.data == "potential"):
        if len(children.children) != 1:
            raise InputError(f"A potential must be of one node, not of ({' '.join(children.children):.60}).")
        [child] = children.children
        parents = given.children if given else []
        if child not in builder.left_out:
            with place(f"The potential of {str(child)!r} at line {child.line}"):
                _define(builder, str(child), list(map(str, parents)), _attributes(body))
    return builder.record()


def _refuse_time_slices(text: str) -> None:
    for match in TEMPORAL_NODE.finditer(text) if "temporal" in text else ():
        if match["keyword"]:
            line = text.count("\n", 0, match.start("keyword")) + 1
            raise InputError(f"Line {line} declares a temporal node, and bnlab reads no dynamic networks. Unroll it.")


def _attributes(body: list[Any]) -> Attributes:
    return {str(name): value for name, *value in (attribute.children for attribute in body)}


def _items(attributes: Attributes, name: str) -> list[str]:
    """The strings, numbers and words in the value of an attribute, without the brackets around them."""
    items: list[str] = []
    for token in attributes.get(name, []):
        items += [unquoted(token)] if token.type == "STRING" else re.findall(r"[^\s(),]+", token)
    return items


def _declare(builder: Builder, name: str, kind: str, attributes: Attributes) -> None:
    if kind in ("utility", "function"):
        builder.left_out[name] = kind
    elif kind in ("node", "discrete node"):
        note = "".join(_items(attributes, PROPERTY))
        label = " ".join(_items(attributes, "label"))
        builder.declare(name, _states(attributes), note, label)
    else:
        raise not_discrete(name, kind.removesuffix(" node"))


def _states(attributes: Attributes) -> list[str]:
    """The names of a node's states. A node of numbers or intervals may leave them empty, and give their values."""
    states = _items(attributes, "states")
    values = _items(attributes, "state_values")
    if all(states):
        return states
    if len(values) == len(states) + 1:
        return [f"{low} - {high}" for low, high in pairwise(values)]
    if len(values) == len(states):
        return values
    if "boolean" in _items(attributes, "subtype"):
        return ["false", "true"]
    return [state or f"State {code}" for code, state in enumerate(states)]


def _define(builder: Builder, child: str, parents: list[str], attributes: Attributes) -> None:
    shape = builder.shape(child, parents)
    if "data" in attributes:
        cpt = _normalised(numbers(" ".join(attributes["data"]).replace("(", " ").replace(")", " "), shape))
    elif _items(attributes, "model_data"):
        raise InputError("It has expressions but no table. Have Hugin generate the table, and save again.")
    else:
        cpt = builder.uniform(child, shape)
    builder.define(child, parents, cpt)


def _normalised(weights: np.ndarray) -> np.ndarray:
    """Hugin takes a row as weights, which need not sum to 1. A row that does, but for rounding, is kept as it is."""
    with np.errstate(over="ignore"):
        sums = weights.sum(axis=-1, keepdims=True)
    if not 0 < sums.min() <= sums.max() < np.inf:
        raise InputError("Each row of its data needs a positive, finite sum.")
    return np.where(np.abs(sums - 1) <= 1e-6, weights, weights / sums)


def write(record: Record) -> str:
    """The text of a NET file."""
    nodes = spell(record, HUGIN_NAME.fullmatch, HUGIN_STATE.fullmatch, HUGIN_LABEL.fullmatch)
    places = positions(nodes)
    bottom = max(y for _, y in places.values()) + 40  # Hugin's y points up
    lines = ["net", "{", "  node_size = (100 40);", "}"]
    for node in nodes:
        x, y = places[node.name]
        lines += _node(node, x, bottom - y)
    for node in nodes:
        family = f"{node.name} | {' '.join(node.parents)}" if node.parents else node.name
        lines += [f"potential ( {family} )", "{", f"  data = {_nested(node)};", "}"]
    return "\n".join(lines) + "\n"


def _node(node: Spelled, x: int, y: int) -> Iterator[str]:
    states = " ".join(f'"{state}"' for state in node.states)
    yield from (f"node {node.name}", "{", f'  label = "{node.label}";')
    yield from (f"  position = ({x} {y});", f"  states = ({states});")
    if node.note:
        yield f'  {PROPERTY} = "{node.note}";'
    yield "}"


def _nested(node: Spelled) -> str:
    """The CPT, with a level of brackets for each parent."""
    parts = [f"({row})" for row in node.rows()]
    for size in reversed(node.cpt.shape[:-1]):
        parts = ["(" + "\n    ".join(parts[start : start + size]) + ")" for start in range(0, len(parts), size)]
    return parts[0]
