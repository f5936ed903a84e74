"""How far seeing a state, and setting it, moves a target."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from bnlab.data.cases import Edge
from bnlab.data.variable import MISSING
from bnlab.network.arrays import Arrays, altered
from bnlab.network.graphs import reach
from bnlab.network.inference import find_posteriors
from bnlab.network.parts import Parts

COLUMNS = ["variable", "state", "target_state", "seeing", "setting", "uncertain"]
DIGITS = 15  # changes are rounded to these, so that no effect reads 0 and not 1e-17


def influence_table(parts: Parts, reversible: Sequence[Edge], target: int, target_states: list[int]) -> pd.DataFrame:
    """The table that `Network.influence` describes."""
    net, outcomes = parts.arrays, parts.nodes[target].states
    baseline = find_posteriors(net, np.full((len(net.sizes), 1), MISSING, np.int16), target, net.has_zero)[0][0]
    causes, uncertain = reach([target], parts.parents), _rest_on_reversible(parts, reversible, target)
    rows: list[tuple[Hashable, ...]] = []
    for node, variable in enumerate(parts.nodes):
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


def _change(net: Arrays, node: int, state: int, target: int, baseline: np.ndarray) -> np.ndarray:
    """The target's posterior given one state, less the baseline. A state that is never seen moves nothing."""
    codes = np.full((len(net.sizes), 1), MISSING, np.int16)
    codes[node] = state
    posteriors, log_evidence = find_posteriors(net, codes, target, net.has_zero)
    posterior = posteriors[0] if log_evidence[0] > -math.inf else baseline
    return (posterior - baseline).round(DIGITS) + 0.0  # adding 0 turns -0.0 into 0.0


def _rest_on_reversible(parts: Parts, reversible: Sequence[Edge], target: int) -> set[int]:
    """The nodes from which a possibly causal path to the target starts with a reversible edge.

    For any other node, all the networks that differ only in such edges give setting it the same effect.
    """
    either_way: list[list[int]] = [[] for _ in parts.nodes]
    possible_parents = [list(parents) for parents in parts.parents]
    for edge in reversible:
        parent, child = map(parts.index, edge)
        either_way[parent].append(child)
        either_way[child].append(parent)
        possible_parents[parent].append(child)
    return {
        node
        for node in reach([target], possible_parents) - {target}
        if either_way[node] and not reach([target], possible_parents, avoiding={node}).isdisjoint(either_way[node])
    }
