"""Tables as people type and read them."""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.variable import Variable, plain
from bnlab.errors import InputError, check_cells, check_choice, listing
from bnlab.formats.record import Node, Record
from bnlab.network.evidence import state_code
from bnlab.network.validation import given

FORMS = (
    'Give {"yes": 0.2, "no": 0.8} for a variable without parents, or the parents and a row for each of their '
    'configurations: (["rain"], {"yes": {"wet": 0.9, "dry": 0.1}, "no": [0.2, 0.8]}).'
)


class Typed(NamedTuple):
    """One variable as it was typed."""

    parents: tuple[Hashable, ...]
    rows: list[tuple[Any, Any]]  # the parents' states, and the probabilities: by state, or in the order of the states


def as_frame(node: Variable, parents: Sequence[Variable], table: np.ndarray) -> pd.DataFrame:
    """A table with a row for each configuration of the parents, and a column for each state."""
    levels = [parent.index.copy() for parent in parents]
    index = pd.MultiIndex.from_product(levels) if len(levels) > 1 else levels[0] if levels else None
    return pd.DataFrame(table.reshape(-1, len(node.states)), index, node.index.copy(), copy=True)


def read_cpts(cpts: Mapping[Any, Any]) -> Record:
    """The record of a network that was typed as `Network.from_cpts` describes."""
    if not isinstance(cpts, Mapping):
        raise InputError(f"Expected a dict from each variable to its table, not {type(cpts).__name__}. {FORMS}")
    typed = {plain(name): _read_typed(name, cpt) for name, cpt in cpts.items()}
    variables = {name: Variable(name, _states(name, cpt)) for name, cpt in typed.items()}
    nodes = []
    for name, cpt in typed.items():
        parents = [variables[check_choice(f"table for {name!r}'s parent", parent, variables)] for parent in cpt.parents]
        nodes.append(Node(name, variables[name].states, cpt.parents, _table(variables[name], parents, cpt)))
    return Record(tuple(nodes))


def _read_typed(name: Hashable, cpt: Any) -> Typed:
    if isinstance(cpt, pd.DataFrame):
        if not cpt.columns.is_unique:
            raise InputError(f"{name!r} has two states named {cpt.columns[cpt.columns.duplicated()][0]!r}. Drop one.")
        states = cpt.columns.tolist()
        rows = [dict(zip(states, row, strict=True)) for row in cpt.to_numpy().tolist()]
        if cpt.index.names != [None]:
            return Typed(tuple(cpt.index.names), list(zip(cpt.index, rows, strict=True)))
        if len(rows) != 1:
            raise InputError(f"The table of {name!r} has {len(rows)} rows, so name its index after the parents.")
        cpt = rows[0]
    if isinstance(cpt, Mapping | pd.Series):
        return Typed((), [((), cpt)])
    if isinstance(cpt, tuple | list) and len(cpt) == 2 and isinstance(cpt[1], Mapping):
        return Typed(tuple(cpt[0]) if isinstance(cpt[0], tuple | list) else (cpt[0],), list(cpt[1].items()))
    raise InputError(f"The table of {name!r} cannot be read. {FORMS}")


def _states(name: Hashable, cpt: Typed) -> tuple[Any, ...]:
    """The states that the rows name, in the order in which they first come."""
    states = dict.fromkeys(
        state for _, row in cpt.rows if isinstance(row, Mapping | pd.Series) for state, _ in row.items()
    )
    if not states:
        raise InputError(f"No row of {name!r} names its states. {FORMS}")
    return tuple(state.item() if isinstance(state, np.number | np.bool_ | np.str_) else state for state in states)


def _table(node: Variable, parents: list[Variable], cpt: Typed) -> np.ndarray:
    shape = [len(member.states) for member in (*parents, node)]
    check_cells(node.name, shape)
    rows = {}
    for key, row in cpt.rows:
        codes = _row_codes(node, parents, key)
        if codes in rows:
            raise InputError(f"{node.name!r} has two rows{given(parents, codes)}. Drop one.")
        rows[codes] = _probabilities(node, row, partial(given, parents, codes))
    if len(rows) < math.prod(shape[:-1]):
        absent = next(codes for codes in itertools.product(*map(range, shape[:-1])) if codes not in rows)
        raise InputError(f"{node.name!r} has no row{given(parents, absent)}. Add it.")
    return np.reshape([rows[codes] for codes in sorted(rows)], shape)


def _row_codes(node: Variable, parents: list[Variable], key: Any) -> tuple[int, ...]:
    is_bare = not isinstance(key, tuple) or (len(parents) == 1 and key in parents[0].states)
    states = (key,) if is_bare else key
    if len(states) != len(parents):
        names = listing(parent.name for parent in parents)
        raise InputError(f"The row {key!r} of {node.name!r} must name one state for each of its parents: {names}.")
    return tuple(state_code(parent, state) for parent, state in zip(parents, states, strict=True))


def _probabilities(node: Variable, row: Any, where: Callable[[], str]) -> np.ndarray:
    cells = row
    if isinstance(row, Mapping | pd.Series):
        by_state = dict(row.items())
        cells = [by_state.get(state, 0) for state in node.states]
    try:
        return np.array(cells, float).reshape(len(node.states))
    except (TypeError, ValueError):
        needs = f"needs a number for each of {listing(node.states)}"
        raise InputError(f"The row of {node.name!r}{where()} {needs}, not {row!r}.") from None
