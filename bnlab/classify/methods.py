"""Each method, from coded cases to a network."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classify.augmented import naive, tan
from bnlab.classify.blankets import Blankets, MarkovBlankets, RelaxedBlankets
from bnlab.classify.drafts import Parents
from bnlab.classify.families import Families
from bnlab.classify.selective import SelectiveBlankets
from bnlab.data.cases import Cases
from bnlab.errors import check_cells
from bnlab.evolution.loop import Evolution
from bnlab.evolution.search import as_history
from bnlab.network.graphs import parent_lists
from bnlab.network.model import Network
from bnlab.structure.constraints import Constraints
from bnlab.structure.result import reversible_under
from bnlab.structure.search import learn

METHODS = ("selective", "ch-ga", "mb-ga", "rmb-ga", "naive", "tan")
FIXED = {"naive": naive, "tan": tan}
BLANKETS: dict[str, type[Blankets]] = {
    "selective": SelectiveBlankets,
    "mb-ga": MarkovBlankets,
    "rmb-ga": RelaxedBlankets,
}


def learn_network(
    cases: Cases, rows: np.ndarray, method: str, knowledge: dict[str, Any], settings: dict[str, Any]
) -> tuple[Network, pd.DataFrame]:
    """A network whose structure is chosen on the given rows and fitted on all, and the history of its search."""
    for name, size in zip(cases.names[:-1], cases.sizes[:-1], strict=True):
        check_cells(name, (size, cases.sizes[-1]))
    constraints = Constraints.of(cases, **knowledge)
    sample = replace(cases, codes=cases.codes.take(rows, axis=1), weights=cases.weights[rows])
    if method in FIXED:
        return _network(Families(cases), FIXED[method](sample, constraints), constraints), as_history([])
    if method == "ch-ga":
        result = learn(sample, "matrix", score="k2", **knowledge, **settings)
        parents = parent_lists(len(cases.variables), sorted(result.structure.tolist()))
        return _network(Families(cases), parents, constraints), result.history
    problem = BLANKETS[method](sample, constraints)
    search = Evolution(problem, **settings).run()
    best = search.population[0].solution
    return _network(problem.fitted(cases, best), best.parents, constraints), search.history


def _network(families: Families, parents: Parents, constraints: Constraints) -> Network:
    tables = [families.table(child, its_parents) for child, its_parents in enumerate(parents)]
    edges = np.array([(parent, child) for child, its_parents in enumerate(parents) for parent in its_parents])
    reversible = families.cases.named(reversible_under(constraints, edges))
    return Network(families.cases.variables, parents, tables, reversible)
