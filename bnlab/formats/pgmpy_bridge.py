"""To and from pgmpy's discrete Bayesian networks."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from bnlab.errors import InputError
from bnlab.formats.builder import Builder, not_discrete
from bnlab.formats.record import Record


def to_pgmpy(record: Record) -> Any:
    """The network as a pgmpy DiscreteBayesianNetwork, with the same names and states."""
    try:
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork
    except ModuleNotFoundError as error:
        raise ImportError(
            "to_pgmpy needs pgmpy: pip install pgmpy. bnlab leaves it out on Python 3.15 and later, "
            "because pgmpy 1.1 does not install there."
        ) from error

    states = {node.name: list(node.states) for node in record.nodes}
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(states)
    model.add_edges_from([(parent, node.name) for node in record.nodes for parent in node.parents])
    for name, own, parents, table, *_ in record.nodes:
        names = {member: states[member] for member in (name, *parents)}
        columns = table.reshape(-1, len(own)).T.copy()
        model.add_cpds(TabularCPD(name, len(own), columns, list(parents), list(table.shape[:-1]), state_names=names))
    return model


def from_pgmpy(model: Any) -> Record:
    """The network in a pgmpy model whose nodes all have tables."""
    if not hasattr(model, "cpds"):
        raise InputError(f"Expected a pgmpy DiscreteBayesianNetwork with its tables, not {type(model).__name__}.")
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    builder = Builder()
    for name in model.nodes:
        if name not in cpds:
            raise InputError(f"Node {name!r} of the pgmpy model has no table. Fit the model, or use add_cpds.")
        if not hasattr(cpds[name], "state_names"):
            raise not_discrete(name, type(cpds[name]).__name__)
        states = cpds[name].state_names[name]
        builder.declare(
            name, [state.item() if isinstance(state, np.number | np.bool_ | np.str_) else state for state in states]
        )
    for name in model.nodes:
        parents = cpds[name].variables[1:]
        if set(parents) != set(model.predecessors(name)):
            raise InputError(f"In the pgmpy model, the table of {name!r} and the graph give it different parents.")
        builder.define(name, parents, _table(cpds[name], builder))
    return builder.record()


def _table(cpd: Any, builder: Builder) -> np.ndarray:
    """The table with the child's axis last, and each parent's states in the order that the parent has them."""
    table = np.moveaxis(np.asarray(cpd.values, float), 0, -1)
    for axis, parent in enumerate(cpd.variables[1:]):
        table = table.take(_order(cpd, parent, builder.states[parent]), axis)
    return table.copy()


def _order(cpd: Any, parent: Hashable, states: tuple[Any, ...]) -> list[int]:
    codes = {state: code for code, state in enumerate(cpd.state_names[parent])}
    if set(codes) != set(states):
        raise InputError(
            f"In the pgmpy model, the tables of {cpd.variable!r} and {parent!r} give {parent!r} different states. "
            "Pass the same state_names to both."
        )
    return [codes[state] for state in states]
