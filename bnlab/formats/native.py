"""bnlab's own format: JSON that loses nothing. docs/network-files.md describes it."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from bnlab.errors import InputError
from bnlab.files import place
from bnlab.formats.builder import Builder
from bnlab.formats.record import Node, Record
from bnlab.formats.values import (
    check_n_cases,
    from_json,
    intervals_from_json,
    intervals_to_json,
    list_from_json,
    parse_json,
    to_json,
    well_formed,
)

FORMAT_VERSION = 1  # a new field that an older reader may ignore does not raise it


def read(data: bytes) -> Record:
    """The network in a .json file."""
    content = parse_json(data)
    builder = Builder()
    _check_version(content.get("format_version") if isinstance(content, dict) else None)
    with well_formed():
        for variable in content["variables"]:
            builder.declare(from_json(variable["name"]), list_from_json(variable["states"]))
        for variable in content["variables"]:
            _define(builder, variable)
        reversible = tuple((parent, child) for parent, child in map(list_from_json, content.get("reversible", [])))
        labels = {from_json(one["name"]): str(one["label"]) for one in content["variables"] if "label" in one}
        n_cases = check_n_cases(content)
    return builder.record()._replace(reversible=reversible, n_cases=n_cases, labels=labels)


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError("It has no format_version such as 1, so it is not a network that bnlab saved.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"It has format_version {version}, and this bnlab reads up to {FORMAT_VERSION}. Upgrade bnlab."
        )


def _define(builder: Builder, variable: dict[str, Any]) -> None:
    name = from_json(variable["name"])
    with place(f"Variable {name!r}"), well_formed():
        parents = list_from_json(variable["parents"])
        shape = builder.shape(name, parents)
        rows = np.array(variable["table"], float)
        if rows.shape != (np.prod(shape[:-1]), shape[-1]):
            raise InputError("Its table needs a row for each configuration of its parents and a column for each state.")
        ordered = variable.get("ordered") is True
        builder.define(name, parents, rows.reshape(shape), ordered=ordered, **intervals_from_json(variable))


def write(record: Record) -> str:
    """The text of a .json file, with a line for each variable."""
    variables = ",\n".join(f"    {_dumps(_variable(node, record.labels))}" for node in record.nodes)
    reversible = _dumps([[to_json(name) for name in edge] for edge in record.reversible])
    n_cases = "" if record.n_cases is None else f'  "n_cases": {_dumps(to_json(record.n_cases))},\n'
    return (
        f'{{\n  "format_version": {FORMAT_VERSION},\n{n_cases}'
        f'  "variables": [\n{variables}\n  ],\n'
        f'  "reversible": {reversible}\n}}\n'
    )


def _variable(node: Node, labels: Mapping[Any, str]) -> dict[str, Any]:
    return {
        "name": to_json(node.name),
        **({"label": labels[node.name]} if node.name in labels else {}),
        "states": [to_json(state) for state in node.states],
        **intervals_to_json(node),
        **({"ordered": True} if node.ordered else {}),
        "parents": [to_json(parent) for parent in node.parents],
        "table": node.table.reshape(-1, len(node.states)).tolist(),
    }


def _dumps(content: Any) -> str:
    # Half a surrogate pair has no UTF-8, but its backslash escape is valid JSON.
    return json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace").decode()
