"""How far seeing a state, and setting it, moves a target."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from bnlab.data.variable import GAP
from bnlab.network.coded import CodedNetwork
from bnlab.network.engine import find_posteriors
from bnlab.network.flat import Flat, altered
from bnlab.network.graphs import reach

COLUMNS = ["variable", "state", "target_state", "seeing", "setting", "uncertain"]
DIGITS = 15  # changes are rounded to these, so that no effect reads 0 and not 1e-17


def influence_table(network: CodedNetwork, target: int, target_states: list[int]) -> pd.DataFrame:
    """The table that `Network.influence` describes."""
    net, outcomes = network.flat, network.nodes[target].states
    baseline = find_posteriors(net, np.full((len(net.sizes), 1), GAP, np.int16), target, net.has_zero)[0][0]
    causes, uncertain = reach([target], network.parent_indices), _rest_on_reversible(network, target)
    rows: list[tuple[Hashable, ...]] = []
    for node, variable in enumerate(network.nodes):
        if node == target:
            continue
        for code, state in enumerate(variable.states):
            seeing = _change(net, node, code, target, baseline)
            setting = np.zeros(len(outcomes))
            if node in causes:
                setting = _change(altered(net, {node: code}, {}), node, code, target, baseline)
            rows += [
                (variable.name, state, outcomes[k], seeing[k], setting[k], node in uncertain) for k in target_states
            ]
    # As objects, so that names and states keep their types: 1 beside 2.5 stays 1.
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object).astype(
        {"seeing": float, "setting": float, "uncertain": bool}
    )
    strength = table[["seeing", "setting"]].abs().max(axis=1).round(12)
    return table.iloc[np.argsort(-strength.to_numpy(), kind="stable")].reset_index(drop=True)


def _change(net: Flat, node: int, state: int, target: int, baseline: np.ndarray) -> np.ndarray:
    """The target's posterior given one state, less the baseline. A state that is never seen moves nothing."""
    codes = np.full((len(net.sizes), 1), GAP, np.int16)
    codes[node] = state
    posteriors, log_support = find_posteriors(net, codes, target, net.has_zero)
    posterior = posteriors[0] if log_support[0] > -math.inf else baseline
    return (posterior - baseline).round(DIGITS) + 0.0  # adding 0 turns -0.0 into 0.0


def _rest_on_reversible(network: CodedNetwork, target: int) -> set[int]:
    """The nodes from which a possibly causal path to the target starts with a reversible edge.

    For any other node, all the networks that differ only in such edges give setting it the same effect.
    """
    either_way: list[list[int]] = [[] for _ in network.nodes]
    possible_parents = [list(parents) for parents in network.parent_indices]
    for edge in network.reversible:
        parent, child = map(network.index, edge)
        either_way[parent].append(child)
        either_way[child].append(parent)
        possible_parents[parent].append(child)
    return {
        node
        for node in reach([target], possible_parents) - {target}
        if either_way[node] and not reach([target], possible_parents, avoiding={node}).isdisjoint(either_way[node])
    }
