"""Bayesian updating: a network is the prior, and a table's cases turn it into the posterior.

A row of a CPT has a Dirichlet prior, whose parameters are imagined cases. A network that is worth N cases imagines
N × P(parents, state) for each cell (Heckerman, Geiger and Chickering 1995). The posterior adds the real cases to them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bnlab.data.cases import Cases, cases_of
from bnlab.data.columns import Column
from bnlab.data.units import RESERVED, Units, check_table, read_units
from bnlab.data.variable import Variable
from bnlab.errors import give_warning
from bnlab.network.em import posterior_cpts
from bnlab.network.parts import Parts
from bnlab.network.questions import family_marginals


def units_beside(parts: Parts, table: pd.DataFrame) -> Units:
    """The units of a table, in which a column that is one of the network's variables is nothing else."""
    names = [node.name for node in parts.nodes]
    check_table(table)
    return read_units(table.drop(columns=[name for name in RESERVED if name in names], errors="ignore"), kept=names)


def cases_in_states_of(parts: Parts, table: pd.DataFrame, codes: np.ndarray) -> Cases:
    """The cases of a table whose cells have these codes."""
    units = units_beside(parts, table)
    for note in units.notes:
        give_warning(note)
    columns = [Column(node, row) for node, row in zip(parts.nodes, codes, strict=True)]
    return cases_of(table.reindex(columns=[node.name for node in parts.nodes]), columns, units)


def posterior(parts: Parts, cases: Cases, prior_cases: float) -> tuple[list[Variable], list[np.ndarray]]:
    """The variables and the CPTs after these cases. A row that has no case, real or imagined, stays as it was."""
    joints = family_marginals(parts)
    imagined = [
        np.maximum(prior_cases * joint.sum(axis=-1, keepdims=True), 1e-12) * cpt
        for joint, cpt in zip(joints, parts.cpts, strict=True)
    ]
    nodes = [_with_new_means(cases, node, cells) for node, cells in enumerate(imagined)]
    return nodes, posterior_cpts(cases, parts.parents, parts.order, imagined)


def _with_new_means(cases: Cases, node: int, imagined: np.ndarray) -> Variable:
    """The variable in which each interval has the mean of its imagined and its real cases together."""
    variable = cases.variables[node]
    if node not in cases.numbers or np.isnan(cases.numbers[node]).all():
        return variable
    seen = replace(cases, numbers={node: cases.numbers[node]}).with_means().variables[node]
    if not variable.means:
        return seen
    n_intervals = len(variable.means)
    before = imagined.reshape(-1, len(variable.states)).sum(axis=0)[:n_intervals] + 1e-12
    added = cases.count([node], cases.observed(node) * ~np.isnan(cases.numbers[node]))[:n_intervals]
    means = np.average([variable.means, seen.means], axis=0, weights=[before, added])
    return replace(variable, means=tuple(means.tolist()))
