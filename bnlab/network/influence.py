"""How far variables move each other: a target, when another variable is seen or set; and a child, along one edge."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.information import information
from bnlab.data.variable import MISSING, MISSING_STATE, Variable
from bnlab.inference.evidence import Evidence, intervene
from bnlab.network import questions
from bnlab.network.means import checked_values, holds_dates, state_values
from bnlab.network.parts import Parts
from bnlab.network.separation import with_ancestors

INFLUENCE_COLUMNS = {"seeing": float, "setting": float, "uncertain": bool, "path": bool}
INFLUENCE_DIGITS = 14
FEW_CASES = 10  # a plot has no bar for a state that fewer cases hold


def rounded(changes: Any) -> Any:
    """Changes without their last digits, so that no change reads 0, and not 1e-16 or -0."""
    return np.round(changes, INFLUENCE_DIGITS) + 0.0


def information_values(parts: Parts, evidence: Evidence, target: int, method: questions.Method) -> pd.Series | None:
    """The result of `Network.value_of_information`, or None if the evidence is impossible."""
    unseen = _unseen(parts, evidence, target)
    *joints, baseline = questions.posteriors(evidence, [*([node, target] for node in unseen), [target]], method)
    values = {node: max(rounded(information(joint)), 0.0) for node, joint in zip(unseen, joints, strict=True)}
    nodes = sorted(values, key=lambda node: (-round(values[node], 12), node))
    index = pd.Index(parts.names(nodes), object, name="variable", tupleize_cols=False)
    return pd.Series([values[node] for node in nodes], index, float, "information") if baseline.any() else None


def influence_table(
    parts: Parts, reversible: Collection[tuple[int, int]], evidence: Evidence, target: int, method: questions.Method
) -> pd.DataFrame | None:
    """The table of `Network.influence`, with the code of each target state for its index. None if impossible."""
    # Setting a variable reaches the target along a directed path, or changes what some evidence says about it.
    ends = {target, *np.flatnonzero(evidence.codes != MISSING).tolist()}
    can_move = with_ancestors(parts.graph, ends)
    causes = with_ancestors(parts.graph, [target])

    def changes(posterior: Callable[[Evidence, list[int]], np.ndarray]) -> dict[int, np.ndarray] | None:
        """For each variable, the change in the target's posterior: [its state, seeing or setting, target state]."""
        baseline = posterior(evidence, [target])
        found = {}
        if not baseline.any():
            return None

        def change(given: Evidence) -> np.ndarray:
            after = posterior(given, [target])
            return after - baseline if after.any() else after  # an impossible state moves nothing

        for node in _unseen(parts, evidence, target):
            found[node] = np.zeros((parts.sizes[node], 2, len(baseline)))
            for state in range(parts.sizes[node]):
                codes = evidence.codes.copy()
                codes[node] = state
                found[node][state, 0] = change(evidence._replace(codes=codes))
                if node in can_move:
                    found[node][state, 1] = change(intervene(evidence, {node: state}))
        return {node: rounded(moves) for node, moves in found.items()}

    def estimate(given: Evidence, query: list[int]) -> np.ndarray:
        return method.estimate(given, [query], may_be_impossible=given is not evidence).posteriors[0]

    found = method.answer(lambda: changes(questions.exact_posterior), lambda: changes(estimate))
    if found is None:
        return None
    uncertain = _rest_on_reversible(parts, reversible, ends)
    outcomes = parts.nodes[target].states
    rows: list[tuple[Any, ...]] = [
        (parts.nodes[node].name, state, outcome, *found[node][code, :, k], node in uncertain, node in causes)
        for node in sorted(found)
        for code, state in enumerate(parts.nodes[node].states)
        for k, outcome in enumerate(outcomes)
    ]
    # As objects, so that names and states keep their types: 1 beside 2.5 stays 1.
    index = np.arange(len(rows)) % len(outcomes)
    columns = ["variable", "state", "target_state", *INFLUENCE_COLUMNS]
    table = pd.DataFrame(rows, index, columns, dtype=object).astype(INFLUENCE_COLUMNS)
    strength = table[["seeing", "setting"]].abs().max(axis=1).round(12)
    return table.iloc[np.argsort(-strength.to_numpy(), kind="stable")]


def state_to_plot(target: Variable, prior: np.ndarray) -> Any:
    """The state of the target that a plot of influence follows by default, or None for its mean.

    A middle state of a scale would mislead, since a move to either end makes it less likely.
    """
    scale = [state for state in target.states if state != MISSING_STATE]
    if not target.ordered or len(scale) <= 2:
        return target.states[np.where(prior > 0, prior, np.inf).argmin()]
    has_mean = state_values(target) is not None and len(scale) == len(target.states) and not holds_dates(target)
    return None if has_mean else scale[-1]


def influence_on_mean(table: pd.DataFrame, target: Variable) -> pd.DataFrame:
    """The table of influence with one row for each state that is seen or set: the change in the target's mean."""
    values = table["target_state"].map(dict(zip(target.states, checked_values(target), strict=True))).astype(float)
    changes = table[["seeing", "setting"]].mul(values, axis=0)
    sums = changes.groupby([table["variable"], table["state"]], sort=False).transform("sum")
    return table.assign(**sums).drop(columns="target_state").drop_duplicates(["variable", "state"])


def edge_effects(parts: Parts) -> pd.DataFrame:
    """The table of `Network.edge_effects`."""
    rows = []
    for child, joint in enumerate(questions.family_marginals(parts)):
        for axis, parent in enumerate(parts.parents[child]):
            cpt = np.moveaxis(parts.cpts[child], axis, 0).reshape(parts.sizes[parent], -1, parts.sizes[child])
            chances = np.moveaxis(joint.sum(axis=-1), axis, 0).reshape(cpt.shape[:2])
            source = parts.nodes[parent]
            target = parts.nodes[child]
            rows.append((source.name, target.name, _size(cpt, chances), _sign(cpt, chances, source, target)))
    table = pd.DataFrame(rows, columns=["source", "target", "size", "sign"], dtype=object)
    return table.astype({"size": float, "sign": int})


def _size(cpt: np.ndarray, chances: np.ndarray) -> float:
    """The mean total variation distance between two rows of a CPT that differ in one parent alone.

    `cpt` is [that parent's state, the others' configuration, the child's state], and `chances` has the first two axes.
    """
    of_states = chances.sum(axis=1)
    of_others = chances.sum(axis=0)
    total = weight = 0.0
    for state in range(1, len(cpt)):
        distances = abs(cpt[:state] - cpt[state]).sum(axis=2) @ of_others / 2
        total += of_states[state] * of_states[:state] @ distances
        weight += of_states[state] * of_states[:state].sum()
    return rounded(total / weight) if weight else 0.0


def _sign(cpt: np.ndarray, chances: np.ndarray, parent: Variable, child: Variable) -> int:
    """Whether the child's mean rank rises or falls with the parent's rank, while the other parents are held fixed."""
    if not (parent.ordered and child.ordered):
        return 0
    causes, effects = ([state != MISSING_STATE for state in variable.states] for variable in (parent, child))
    rows = cpt[causes][:, :, effects]
    weights = chances[causes].sum(axis=1)
    if not weights.any():
        return 0
    child_ranks = (rows @ np.arange(rows.shape[2]) / rows.sum(axis=2).clip(1e-300)) @ chances.sum(axis=0)
    parent_ranks = np.arange(len(weights))
    covariance = weights * (parent_ranks - np.average(parent_ranks, weights=weights)) @ child_ranks
    return int(np.sign(rounded(covariance)))


def _unseen(parts: Parts, evidence: Evidence, target: int) -> list[int]:
    """The other variables whose state is not known. The deepest come first: if any is too large, they are."""
    return [node for node in reversed(parts.order) if node != target and evidence.codes[node, 0] < 0]


def _rest_on_reversible(parts: Parts, reversible: Collection[tuple[int, int]], ends: Collection[int]) -> set[int]:
    """The variables from which a possibly causal path to one of the ends starts with a reversible edge.

    For any other variable, all the networks that differ only in such edges give setting it the same effect.
    """
    import networkx as nx

    either_way = [*reversible, *((child, parent) for parent, child in reversible)]
    graph = nx.DiGraph([*parts.graph.edges, *either_way, *((end, "end") for end in ends)])
    return {node for node, first in either_way if nx.has_path(nx.restricted_view(graph, [node], []), first, "end")}
