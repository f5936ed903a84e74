"""A structure that the user gives: its CPTs, and its score."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, Cases, Edge, read_edges, with_missing_state
from bnlab.data.columns import Column
from bnlab.data.intervals import magnitudes
from bnlab.data.units import check_table
from bnlab.data.variable import MISSING, is_missing, with_natural_type
from bnlab.errors import InputError, check_choice, check_integer, warn
from bnlab.network.fitting import fit_cases
from bnlab.network.model import Network, as_network, parts_of
from bnlab.network.parts import parent_lists
from bnlab.network.priors import Prior
from bnlab.network.validation import check_edges
from bnlab.regression.stepwise import can_regress, regress
from bnlab.structure.constraints import Constraints
from bnlab.structure.problem import LearningProblem, read_experiment
from bnlab.structure.result import StructureResult, problem_of
from bnlab.structure.scores import check_score


def fit(
    table: pd.DataFrame,
    edges: Any,
    prior: Prior = "auto",
    *,
    bins: Bins = None,
    missing: str = "unknown",
    interventions: Hashable = None,
    seed: int = 0,
) -> Network:
    """The network with a given structure, and with its probabilities estimated from a table.

    Parameters
    ----------
    table : DataFrame
        A column for each variable. Missing values are summed out by EM. A Categorical with no values at all is a
        hidden variable.
    edges : list of (parent, child), DataFrame of two columns, DiGraph, Network or result of `learn`
        The structure. A network or a result also passes on its cut points and its reversible edges, and a result
        the regression of its outcome. Its probabilities play no part: `Network.update` starts from those.
    prior : "auto" or float, default "auto"
        Under "auto", a row of a CPT that has few cases leans on what the other rows predict for it. A number is so
        many imagined cases, spread evenly over each CPT. 0 gives the relative frequencies.
    bins : int or dict, optional
        The number of intervals for numbers and dates, or for some columns their own number or their cut points.
    missing : {"unknown", "state"}, default "unknown"
        Whether an empty cell is an unknown value, or a state of its own.
    interventions : column name, optional
        A column that names the variable that was set from outside in each row, or is empty.
    seed : int, default 0
        For the random starts of hidden variables.

    Examples
    --------
    >>> table = pd.DataFrame({"rain": ["no", "no", "no", "yes"], "wet": ["no", "no", "yes", "yes"]})
    >>> fit(table, [("rain", "wet")], prior=1).cpt("wet").round(2)
    wet     no   yes
    rain
    no    0.64  0.36
    yes   0.17  0.83
    """
    cases, parents, network = read_structure(table, edges, bins, missing, interventions)
    if network is not None and network.n_cases is None:
        warn(
            "fit takes only the structure of this network, and none of its probabilities. To start from those, use "
            "network.update(table, prior_cases=...). If the structure is all that you want, give network.edges."
        )
    regression = None
    if isinstance(edges, StructureResult) and (outcome := problem_of(edges)[0].outcome) is not None:
        outcome = cases.index(edges.variables[outcome])
        if can_regress(cases, outcome):
            regression = regress(cases, outcome, parents[outcome])
    reversible, labels = (network.reversible, network.labels) if network else ((), None)
    seed = check_integer("seed", seed)
    return fit_cases(cases, parents, prior, reversible, regression=regression, seed=seed, labels=labels)


def score(
    table: pd.DataFrame,
    edges: Any,
    score: str = "bic",
    *,
    ess: float = 1.0,
    bins: Bins = None,
    missing: str = "unknown",
    interventions: Hashable = None,
) -> float:
    """How well a structure suits a table, in natural logarithms. Higher is better.

    Parameters
    ----------
    table : DataFrame
        A column for each variable.
    edges : list of (parent, child), DataFrame of two columns, DiGraph, Network or result of `learn`
        The structure. No variable is an outcome here, so each family is scored in the same way.
    score : {"bic", "aic", "k2", "bdeu", "sparse", "trend", "auto"}, default "bic"
        As in `learn`. "auto" chooses by the table alone, so structures of one table compare.
    ess : float, default 1
        The equivalent sample size of "bdeu".
    bins, missing, interventions : optional
        How the table is read, as in `fit`.

    Examples
    --------
    >>> table = pd.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 0, 1, 1]})
    >>> round(score(table, [("rain", "wet")]), 3), round(score(table, []), 3)
    (-4.852, -6.931)
    """
    check_score(score, ess)
    cases, parents, _ = read_structure(table, edges, bins, missing, interventions)
    structure = np.array([(parent, child) for child, own in enumerate(parents) for parent in own])
    problem = LearningProblem(cases, Constraints.of(cases), score, ess=ess)
    return problem.score_of(structure, problem.scored_by)


def read_structure(
    table: pd.DataFrame, structure: Any, bins: Bins, missing: str, interventions: Hashable
) -> tuple[Cases, list[list[int]], Network | None]:
    """The table's cases, each variable's parents, and the network that the structure came from, if any."""
    edges, network = _read_edges(structure)
    if network is None:
        cases = read_experiment(table, bins, missing, interventions)
    else:
        cases = _read_in_states_of(network, table, bins, missing, interventions)
    parents = parent_lists(len(cases.variables), cases.edge_indices(edges))
    check_edges(cases.variables, parents)
    return cases, parents, network


def _read_edges(structure: Any) -> tuple[list[Edge], Network | None]:
    if isinstance(structure, pd.DataFrame):
        if structure.shape[1] != 2:
            raise InputError(f"A table of edges needs two columns, parent and child, not {structure.shape[1]}.")
        return read_edges(structure.itertuples(index=False)), None
    if hasattr(structure, "is_directed"):  # a graph of networkx or pgmpy
        if not structure.is_directed():
            raise InputError("The graph has no directions. Give a DiGraph.")
        return read_edges(structure.edges()), None
    if isinstance(structure, Network | StructureResult) or hasattr(structure, "network_"):
        return as_network(structure).edges, as_network(structure)
    return read_edges(structure), None


def _read_in_states_of(
    network: Network, table: pd.DataFrame, bins: Bins, missing: str, interventions: Hashable
) -> Cases:
    """The table's cases, in the network's states and intervals.

    A column is read afresh if the user's `bins` cut it, or if it has a state that the network lacks.
    """
    check_table(table)
    table = table.copy(deep=False)
    known = {}
    cut_points = {}
    for node in parts_of(network).nodes:
        column = table[check_choice("column", node.name, table.columns)]
        is_cut_anew = node.name in bins if isinstance(bins, Mapping) else bins is not None and bool(node.cut_points)
        if is_cut_anew:
            continue
        codes = node.encode(column, unseen_is_missing=True)
        if not all(map(is_missing, column[codes == MISSING].unique())):
            continue
        known[node.name] = Column(node, codes)
        if node.cut_points and _holds_numbers(column):  # they stay, for means and for the score "trend"
            cut_points[node.name] = node.cut_points
        else:
            table[node.name] = node.decode(codes)
    if cut_points:  # so `bins` is no number, which would have cut them all anew
        bins = {**cut_points, **(bins if isinstance(bins, Mapping) else {})}

    cases = read_experiment(table, bins, missing, interventions)
    variables = list(cases.variables)
    all_codes = cases.codes.copy()
    for name, column in known.items():
        position = cases.index(name)
        variables[position], all_codes[position] = with_missing_state(column) if missing == "state" else column
    return replace(cases, variables=tuple(variables), codes=all_codes)


def _holds_numbers(column: pd.Series) -> bool:
    """Whether a column has finite numbers or dates, and not the labels of intervals."""
    column = with_natural_type(column).dropna()
    return column.dtype.kind in "iufMm" and len(column) > 0 and bool(np.isfinite(magnitudes(column)).all())
