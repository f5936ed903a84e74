"""bnlab's own format: JSON that loses nothing. docs/network-files.md describes it."""

import json
from typing import Any

import numpy as np

from bnlab.errors import InputError
from bnlab.files import place
from bnlab.formats.draft import Draft
from bnlab.formats.record import Node, Record
from bnlab.formats.values import from_json, parse_json, to_json, well_formed

FORMAT_VERSION = 1


def read(data: bytes) -> Record:
    """The network in a .json file."""
    content, draft = parse_json(data), Draft()
    _check_version(content.get("format_version") if isinstance(content, dict) else None)
    with well_formed():
        for variable in content["variables"]:
            draft.declare(from_json(variable["name"]), _values(variable["states"]))
        for variable in content["variables"]:
            _define(draft, variable)
        reversible = tuple((parent, child) for parent, child in map(_values, content.get("reversible", [])))
    return draft.record()._replace(reversible=reversible)


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError("It has no format_version such as 1, so it is not a network that bnlab saved.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"It has format_version {version}, and this bnlab reads up to {FORMAT_VERSION}. Upgrade bnlab."
        )


def _values(items: Any) -> list[Any]:
    if not isinstance(items, list):
        raise InputError(f"Expected a list, not {items!r:.60}.")
    return [from_json(item) for item in items]


def _define(draft: Draft, variable: dict[str, Any]) -> None:
    name = from_json(variable["name"])
    with place(f"Variable {name!r}"), well_formed():
        parents = _values(variable["parents"])
        shape = draft.shape(name, parents)
        rows = np.array(variable["table"], float)
        if rows.shape != (np.prod(shape[:-1]), shape[-1]):
            raise InputError("Its table needs a row for each configuration of its parents and a column for each state.")
        draft.define(name, parents, rows.reshape(shape), _values(variable.get("cuts", [])))


def write(record: Record) -> str:
    """The text of a .json file, with a line for each variable."""
    variables = ",\n".join(f"    {_dumps(_variable(node))}" for node in record.nodes)
    reversible = _dumps([[to_json(name) for name in edge] for edge in record.reversible])
    return (
        f'{{\n  "format_version": {FORMAT_VERSION},\n'
        f'  "variables": [\n{variables}\n  ],\n'
        f'  "reversible": {reversible}\n}}\n'
    )


def _variable(node: Node) -> dict[str, Any]:
    return {
        "name": to_json(node.name),
        "states": [to_json(state) for state in node.states],
        **({"cuts": [to_json(cut) for cut in node.cuts]} if node.cuts else {}),
        "parents": [to_json(parent) for parent in node.parents],
        "table": node.table.reshape(-1, len(node.states)).tolist(),
    }


def _dumps(content: Any) -> str:
    # Half a surrogate pair has no UTF-8, but its backslash escape is valid JSON.
    return json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace").decode()
