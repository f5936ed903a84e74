"""A network as the formats of other tools can hold it.

A name that a format cannot hold is written as an identifier, and a note on the variable brings it back. The notes also
keep what those formats have no place for: cut points, means, order, labels, reversible edges and the number of cases.
A note is JSON, percent-encoded so that it fits into a property of any format. Other tools ignore it.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import count
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote, unquote

import numpy as np

from bnlab.errors import InputError
from bnlab.files import place
from bnlab.formats.record import Node, Record
from bnlab.formats.values import check_n_cases, intervals_from_json, intervals_to_json, parse_json, to_json, well_formed

PROPERTY = "bnlab"

Fits: TypeAlias = Callable[[str], object]  # whether a format can hold a text as it is


class Spelled(NamedTuple):
    """A node as a format will hold it."""

    name: str
    states: list[str]
    parents: list[str]
    cpt: np.ndarray
    label: str  # the text for an editor to show
    note: str  # empty if there is nothing to add

    def rows(self, separator: str = " ") -> list[str]:
        """The probabilities for each configuration of the parents, with all their digits."""
        return [separator.join(map(repr, row)) for row in self.cpt.reshape(-1, len(self.states)).tolist()]


def spell(record: Record, name_fits: Fits, state_fits: Fits, label_fits: Fits = bool) -> list[Spelled]:
    """The nodes with names, states and labels that the format can hold."""
    true_names = [node.name for node in record.nodes]
    names = dict(zip(true_names, identifiers(true_names, name_fits), strict=True))
    reversible = set(record.reversible)
    spelled: list[Spelled] = []
    for node in record.nodes:
        name = names[node.name]
        parents = [names[parent] for parent in node.parents]
        with place(f"Variable {node.name!r}"):
            states = identifiers(node.states, state_fits)
        is_respelled = states != [str(state) for state in node.states]
        note = {
            "name": str(node.name) if name != str(node.name) else None,
            "label": record.labels.get(node.name),
            "states": dict(zip(states, map(str, node.states), strict=True)) if is_respelled or node.cuts else None,
            **intervals_to_json(node),
            "ordered": True if node.ordered else None,
            "reversible": [names[parent] for parent in node.parents if (parent, node.name) in reversible] or None,
            "n_cases": None if spelled else to_json(record.n_cases),  # the first variable keeps it for the network
        }
        label = printable(record.labels.get(node.name, node.name))
        spelled.append(Spelled(name, states, parents, node.table, label if label_fits(label) else name, _encoded(note)))
    return spelled


def _encoded(note: dict[str, Any]) -> str:
    note = {key: value for key, value in note.items() if value is not None}
    return quote(json.dumps(note, separators=(",", ":")), safe=":") if note else ""


def printable(value: object) -> str:
    """A name or a label without the characters that an editor cannot show."""
    return "".join(filter(str.isprintable, str(value)))


def positions(nodes: list[Spelled]) -> dict[str, tuple[int, int]]:
    """Each node's x and y in Hugin's and GeNIe's editors, in rows with parents above. The dict is in that order too."""
    sorter = TopologicalSorter({node.name: node.parents for node in nodes})
    sorter.prepare()
    places: dict[str, tuple[int, int]] = {}
    y = 40
    while row := sorter.get_ready():
        places |= {name: (40 + 140 * column, y) for column, name in enumerate(row)}
        sorter.done(*row)
        y += 100
    return places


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
    for sign, word in {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "%": " percent "}.items():
        text = text.replace(sign, word)
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", unaccented).rstrip("_")
    return name if name[:1].isalpha() else f"x_{name.lstrip('_')}"


def restore(nodes: Sequence[Node], texts: Mapping[Hashable, str], shown: Mapping[Hashable, str]) -> Record:
    """The network with what its notes say, and the labels that its editor shows. Another tool's changes are kept."""
    with place(f"A property {PROPERTY!r}"), well_formed():
        notes = {node.name: parse_json(unquote(texts[node.name] or "{}")) for node in nodes}
        names = {name: str(note["name"]) if "name" in note else name for name, note in notes.items()}
        reversible = tuple(
            (names[parent], names[node.name])
            for node in nodes
            for parent in node.parents
            if parent in notes[node.name].get("reversible", ())
        )
        n_cases = next((check_n_cases(note) for note in notes.values() if "n_cases" in note), None)
        labels = {names[name]: label for name, note in notes.items() if (label := _label(name, note, shown[name]))}
        return Record(tuple(_restored(node, notes[node.name], names) for node in nodes), reversible, n_cases, labels)


def _label(name: Hashable, note: dict[str, Any], shown: str) -> str:
    """The label in the note, unless the editor shows other words than `spell` would give it."""
    written = ("", name, printable(note.get("label", note.get("name", ""))))
    if all(shown.split() != str(text).split() for text in written):
        return " ".join(shown.split())
    return str(note.get("label", ""))


def _restored(node: Node, note: dict[str, Any], names: Mapping[Hashable, Hashable]) -> Node:
    true_states = note.get("states", {})
    states = tuple(str(true_states[state]) if state in true_states else state for state in node.states)
    if tuple(true_states) == node.states:  # or another tool has changed the states, and the cut points no longer hold
        node = node._replace(**intervals_from_json(note))
    parents = tuple(names[parent] for parent in node.parents)
    ordered = node.ordered or note.get("ordered") is True
    return node._replace(name=names[node.name], states=states, parents=parents, ordered=ordered)
