"""Names that a format cannot hold. They are written as identifiers, and a note on the variable brings them back.

A note is JSON, percent-encoded so that it fits into a property of any format. It also keeps cut points and reversible
edges. Other tools pass it by.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote, unquote

import numpy as np

from bnlab.errors import InputError
from bnlab.files import place
from bnlab.formats.record import Node, Record
from bnlab.formats.values import from_json, parse_json, to_json, well_formed

PROPERTY = "bnlab"

Fits: TypeAlias = Callable[[str], object]  # whether a format can hold a text as it is


class Spelled(NamedTuple):
    """A node as a format will hold it."""

    name: str
    states: list[str]
    parents: list[str]
    table: np.ndarray
    label: str  # the name, for display
    note: str  # empty if there is nothing to add

    def rows(self, separator: str = " ") -> list[str]:
        """The probabilities for each configuration of the parents, with all their digits."""
        return [separator.join(map(repr, row)) for row in self.table.reshape(-1, len(self.states)).tolist()]


def spell(record: Record, name_fits: Fits, state_fits: Fits) -> list[Spelled]:
    """The nodes with names and states that the format can hold."""
    true_names = [node.name for node in record.nodes]
    names = dict(zip(true_names, identifiers(true_names, name_fits), strict=True))
    reversible = defaultdict(list)
    for parent, child in record.reversible:
        reversible[child].append(names[parent])
    spelled = []
    for node in record.nodes:
        with place(f"Variable {node.name!r}"):
            states = identifiers(node.states, state_fits)
        parents = [names[parent] for parent in node.parents]
        label = "".join(filter(str.isprintable, str(node.name)))
        note = _note(node, names[node.name], states, reversible[node.name])
        spelled.append(Spelled(names[node.name], states, parents, node.table, label, note))
    return spelled


def identifiers(values: Iterable[Any], fits: Fits) -> list[str]:
    """The text of each value if it fits, or else an identifier that resembles it. All differ.

    >>> identifiers(["<= 5", "> 5", "été", "ete"], re.compile("[a-z]+").fullmatch)
    ['x_le_5', 'x_gt_5', 'ete_2', 'ete']
    """
    texts = [str(value) for value in values]
    taken = set(texts)
    if len(taken) < len(texts):
        raise InputError("Two names differ only in type, like 1 and '1'. Only .json can tell them apart.")
    numbering = count(2)
    for position, text in enumerate(texts):
        if not fits(text):
            name = stem = _resembling(text)
            while name in taken:
                name = f"{stem}_{next(numbering)}"
            taken.add(name)
            texts[position] = name
    return texts


def _resembling(text: str) -> str:
    for sign, word in {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt "}.items():
        text = text.replace(sign, word)
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", unaccented).rstrip("_")
    return name if name[:1].isalpha() else f"x_{name.lstrip('_')}"


def _note(node: Node, name: str, states: list[str], reversible: list[str]) -> str:
    note: dict[str, Any] = {}
    if name != str(node.name):
        note["name"] = str(node.name)
    if node.cuts or states != [str(state) for state in node.states]:
        note["states"] = dict(zip(states, map(str, node.states), strict=True))
    if node.cuts:
        note["cuts"] = [to_json(cut) for cut in node.cuts]
    if reversible:
        note["reversible"] = reversible
    return quote(json.dumps(note, separators=(",", ":")), safe=":") if note else ""


def restore(nodes: Sequence[Node], texts: Mapping[Hashable, str]) -> Record:
    """The network with what its notes say. What another tool has since changed is left as that tool has it."""
    if not texts:
        return Record(tuple(nodes))
    with place(f"A property {PROPERTY!r}"), well_formed():
        notes = {node.name: parse_json(unquote(texts.get(node.name, "{}"))) for node in nodes}
        names = {name: str(note.get("name", name)) for name, note in notes.items()}
        reversible = tuple(
            (names[parent], names[node.name])
            for node in nodes
            for parent in node.parents
            if parent in notes[node.name].get("reversible", ())
        )
        return Record(tuple(_restored(node, notes[node.name], names) for node in nodes), reversible)


def _restored(node: Node, note: dict[str, Any], names: Mapping[Hashable, str]) -> Node:
    labels = note.get("states", {})
    states = tuple(str(labels.get(state, state)) for state in node.states)
    cuts = tuple(map(from_json, note.get("cuts", ()))) if tuple(labels) == node.states else ()
    return Node(names[node.name], states, tuple(names[parent] for parent in node.parents), node.table, cuts)
