"""NET, the format of Hugin, which SamIam, R's bnlearn, pgmpy and aGrUM write too."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bnlab.errors import InputError, warn
from bnlab.files import decode, place
from bnlab.formats.draft import Draft, not_discrete, numbers
from bnlab.formats.grammar import Block, Grammar
from bnlab.formats.layout import positions
from bnlab.formats.notes import PROPERTY, Spelled, spell
from bnlab.formats.record import Record

SKIP = r"(?:\s++|%[^\n]*+)*+"
STRING = r'"(?:[^"\\]++|\\.)*+"'
ATTRIBUTE = rf'(?P<key>[\w.-]++){SKIP}=(?P<value>(?:{STRING}|%[^\n]*+|[^;"%{{}}=]++|==|(?<=[<>!])=)*+);'
KIND = rf"(?:(?:discrete|continuous){SKIP})?(?:node|decision|utility|function)|instance"
GRAMMAR = Grammar(
    "Hugin NET",
    SKIP,
    {
        "net": ("net", ATTRIBUTE),
        "node": (rf"(?P<kind>{KIND})\b{SKIP}(?P<name>[\w.-]++){SKIP}(?::[^{{]*+)?", ATTRIBUTE),
        "potential": (rf"potential{SKIP}\((?P<family>[^()]*+)\)", ATTRIBUTE),
        "opening": (rf"class{SKIP}\w++{SKIP}\{{", None),
        "attribute": (ATTRIBUTE, None),
        "closing": ("}", None),
    },
)
COMMENT = re.compile(rf"({STRING})|%[^\n]*", re.DOTALL)
ITEM = re.compile(rf'{STRING}|[^\s(),"]+', re.DOTALL)
KEYWORD = "(?!(net|node|potential|class|instance|discrete|continuous|decision|utility|function|data|states)$)"
IDENTIFIER = re.compile(rf"{KEYWORD}[A-Za-z_]\w*", re.ASCII)


def read(data: bytes) -> Record:
    """The network in a NET file."""
    blocks, draft = _without_class(GRAMMAR.parse(decode(data))), Draft()
    for block in (block for block in blocks if block.kind == "node"):
        with place(f"The node at line {block.line}"):
            _declare(draft, block.head["name"], " ".join(_uncommented(block.head["kind"]).split()), _attributes(block))
    for block in (block for block in blocks if block.kind == "potential"):
        with place(f"The potential at line {block.line}"):
            _define(draft, _uncommented(block.head["family"]), _attributes(block))
    return draft.record()


def _without_class(blocks: list[Block]) -> list[Block]:
    """A class around all the blocks, and its attributes, add nothing."""
    if blocks and (blocks[0].kind, blocks[-1].kind) == ("opening", "closing"):
        blocks = [block for block in blocks[1:-1] if block.kind != "attribute"]
    for block in blocks:
        if block.kind in ("opening", "attribute", "closing"):
            raise InputError(f"Line {block.line} is not valid Hugin NET. Is a brace missing, or one too many?")
    return blocks


def _attributes(block: Block) -> dict[str, str]:
    return {entry["key"]: _uncommented(entry["value"]) for entry in block.entries}


def _uncommented(text: str) -> str:
    return COMMENT.sub(r"\1 ", text) if "%" in text else text


def _items(value: str) -> list[str]:
    """The strings and numbers in a value, as text."""
    items = [item[1:-1] if item[0] == '"' else item for item in ITEM.findall(value)]
    return [re.sub(r'\\(["\\])', r"\1", item) for item in items] if "\\" in value else items


def _declare(draft: Draft, name: str, kind: str, attributes: dict[str, str]) -> None:
    if kind not in ("node", "discrete node"):
        raise not_discrete(name, kind.removesuffix(" node"))
    states = _items(attributes.get("states", ""))
    if not all(states):  # a node of numbers or intervals needs no labels
        values = _items(attributes.get("state_values", ""))
        if len(values) == len(states) + 1:
            values = [f"{low} - {high}" for low, high in pairwise(values)]
        if len(values) != len(states):
            values = ["false", "true"] if "boolean" in attributes.get("subtype", "") else []
        states = values or [state or f"State {code}" for code, state in enumerate(states)]
    draft.declare(name, states, "".join(_items(attributes.get(PROPERTY, ""))))


def _define(draft: Draft, family: str, attributes: dict[str, str]) -> None:
    children, _, given = family.partition("|")
    if len(children.split()) != 1:
        raise InputError(f"It must be of one node, not of ({children.strip():.60}).")
    child, parents = children.strip(), _items(given)
    shape = draft.shape(child, parents)
    with place(f"For {child!r}"):
        if "data" in attributes:
            table = numbers(attributes["data"].replace("(", " ").replace(")", " "), shape)
        elif _items(attributes.get("model_data", "")):
            raise InputError("It has expressions but no table. Have Hugin generate the table, and save again.")
        else:
            warn(f"The potential of {child!r} has no data, so its states are taken as equally likely.")
            table = np.ones(shape)
        draft.define(child, parents, _normalised(table))


def _normalised(weights: np.ndarray) -> np.ndarray:
    """Hugin takes a row as weights, which need not sum to 1. A row that does, but for rounding, is kept as it is."""
    with np.errstate(over="ignore"):
        sums = weights.sum(axis=-1, keepdims=True)
    if not 0 < sums.min() <= sums.max() < np.inf:
        raise InputError("Each row of its data needs a positive, finite sum.")
    return np.where(np.abs(sums - 1) <= 1e-6, weights, weights / sums)


def write(record: Record) -> str:
    """The text of a NET file."""
    nodes = spell(record, IDENTIFIER.fullmatch, _fits_a_string)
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


def _fits_a_string(text: str) -> bool:
    # Tools disagree on escapes and encodings, so what would need either goes into the note.
    return text.isascii() and text.isprintable() and re.fullmatch(r'[^"\\]+', text) is not None


def _node(node: Spelled, x: int, y: int) -> Iterator[str]:
    states = " ".join(f'"{state}"' for state in node.states)
    yield from (f"node {node.name}", "{", f'  label = "{node.label if _fits_a_string(node.label) else node.name}";')
    yield from (f"  position = ({x} {y});", f"  states = ({states});")
    if node.note:
        yield f'  {PROPERTY} = "{node.note}";'
    yield "}"


def _nested(node: Spelled) -> str:
    """The table, with a level of brackets for each parent."""
    parts = [f"({row})" for row in node.rows()]
    for size in reversed(node.table.shape[:-1]):
        parts = ["(" + "\n    ".join(parts[start : start + size]) + ")" for start in range(0, len(parts), size)]
    return parts[0]
