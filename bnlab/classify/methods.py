"""Each method, from coded cases to a network."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classify.accuracy import MarkovBlankets, RelaxedBlankets
from bnlab.classify.augmented import naive, tan
from bnlab.classify.blankets import Blankets
from bnlab.classify.drafts import parents_of
from bnlab.classify.families import Families
from bnlab.classify.features import TrainingTable
from bnlab.classify.selective import SelectiveBlankets
from bnlab.data.cases import Cases
from bnlab.errors import check_cells
from bnlab.evolution.search import Search, as_history
from bnlab.network.model import Network
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.learner import Task, check_width
from bnlab.structure.memetic import MemeticGA
from bnlab.structure.problem import reversible_under
from bnlab.structure.scores import make_scorer

METHODS = ("selective", "ch-ga", "mb-ga", "rmb-ga", "naive", "tan")
FIXED = {"naive": naive, "tan": tan}
BLANKETS: dict[str, type[Blankets]] = {
    "selective": SelectiveBlankets,
    "mb-ga": MarkovBlankets,
    "rmb-ga": RelaxedBlankets,
}


class WholeNetworks(MemeticGA):
    """CH-GA: any DAG over the features and the class, by the K2 score. The search is short, as each fold needs one."""

    def __init__(self, cases: Cases, constraints: Constraints) -> None:
        check_width(cases, "ch-ga")
        super().__init__(Task(make_scorer(cases, "k2"), constraints))
        self.defaults = {**self.defaults, "population": 4, "generations": 10, "patience": 3}


def learn_network(
    training: TrainingTable, method: str, knowledge: dict[str, Any], settings: dict[str, Any], which: tuple[int, int]
) -> tuple[Network, pd.DataFrame]:
    """A network and the history of its search. `which` is the seed, and the network's number among those of one fit.

    They differ in their random numbers, and after the first in their cuts.
    """
    rng, (seed, number) = np.random.default_rng(which), which
    rows = training.search_rows(rng)
    emphasis = rng.exponential(size=len(rows)) if number else 1.0  # the Bayesian bootstrap
    cases = training.cases(rows, emphasis, fine=method == "selective")
    settings = settings | {"seed": int(rng.integers(2**32)) if number else seed}
    return _search(cases, rows, method, Constraints.of(cases, **knowledge), settings)


def _search(
    cases: Cases, rows: np.ndarray, method: str, constraints: Constraints, settings: dict[str, Any]
) -> tuple[Network, pd.DataFrame]:
    """The structure is chosen on the given rows, and its tables are fitted on all."""
    for name, size in zip(cases.names[:-1], cases.sizes[:-1], strict=True):
        check_cells(name, (size, cases.sizes[-1]))
    nodes = range(len(cases.variables))
    sample = replace(cases, codes=cases.codes.take(rows, axis=1), weights=cases.weights[rows])
    if method in FIXED:
        draft = FIXED[method](sample, constraints)
        return _network(Families(cases), [parents_of(draft, node) for node in nodes], constraints), as_history([])
    if method == "ch-ga":
        search = Search(WholeNetworks(sample, constraints), **settings).run()
        parents = parents_in(len(nodes), search.generations[-1].solution)
        return _network(Families(cases), parents, constraints), search.history
    problem = BLANKETS[method](sample, constraints)
    search = Search(problem, **settings).run()
    draft = search.population[0].genome
    parents = [parents_of(draft, node) for node in nodes]
    return _network(problem.fitted(cases, draft), parents, constraints), search.history


def _network(families: Families, parents: list[list[int]], constraints: Constraints) -> Network:
    tables = [families.table(child, its_parents) for child, its_parents in enumerate(parents)]
    edges = np.array([(parent, child) for child, its_parents in enumerate(parents) for parent in its_parents])
    reversible = families.cases.named(reversible_under(constraints, edges))
    return Network(families.cases.variables, parents, tables, reversible)
