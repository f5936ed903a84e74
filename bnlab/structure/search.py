"""Learning a structure from a table, by any method, and scoring one."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, Cases, Edge, read_cases
from bnlab.errors import InputError, check_choice, check_number
from bnlab.evolution.algorithm import Algorithm
from bnlab.evolution.parallel import limits
from bnlab.evolution.search import Search
from bnlab.evolution.settings import Settings
from bnlab.keywords import passes_keywords_to
from bnlab.network.graphs import parent_lists
from bnlab.network.validation import check_edges
from bnlab.structure import exact
from bnlab.structure.constraints import Constraints, read_order
from bnlab.structure.gaps import completed
from bnlab.structure.hill_climb import HillClimbing
from bnlab.structure.k2 import K2
from bnlab.structure.learner import MAX_VARIABLES, Task, check_width
from bnlab.structure.matrix import MatrixGA
from bnlab.structure.memetic import MemeticGA
from bnlab.structure.ordering import OrderingGA
from bnlab.structure.result import StructureResult
from bnlab.structure.scores import check_score, family_score, make_scorer

Edges = Iterable[Edge]

METHODS: dict[str, Callable[[Task], Algorithm]] = {
    "memetic": MemeticGA,
    "matrix": MatrixGA,
    "ordering": OrderingGA,
    "k2": K2,
    "hill_climb": HillClimbing,
    "exact": exact.Exact,
}


@passes_keywords_to(Settings)
class StructureSearch(Search):
    """A structure search in hand, to step through or to run in parts. It takes the arguments of `learn`.

    >>> import bnlab
    >>> search = bnlab.StructureSearch(bnlab.datasets.network("asia").sample(500), "matrix", population=20)
    >>> search.step().run(generations=4).history["generation"].tolist()
    [0, 1, 2, 3, 4, 5]
    """

    def __init__(
        self,
        table: pd.DataFrame | Cases,
        method: str = "memetic",
        *,
        score: str = "bic",
        max_parents: int | None = None,
        order: Sequence[Hashable] | None = None,
        required: Edges = (),
        forbidden: Edges = (),
        tiers: Sequence[Sequence[Hashable]] | None = None,
        outcome: Hashable = None,
        bins: Bins = None,
        missing: str = "unknown",
        ess: float = 1.0,
        prior: float = 1.0,
        local_search: bool = False,
        **settings: Any,
    ) -> None:
        learner = METHODS[check_choice("method", method, METHODS)]
        given = Settings.of({}, settings)
        check_score(score, ess)
        if local_search and method != "matrix":
            raise InputError(f"local_search=True is for the method 'matrix', not {method!r}.")
        cases = table if isinstance(table, Cases) else read_cases(table, bins, missing)
        check_width(cases, method, exact.MAX_VARIABLES if method == "exact" else MAX_VARIABLES)
        positions = None if order is None else read_order(cases, order)
        constraints = Constraints.of(
            cases,
            required=required,
            forbidden=forbidden,
            tiers=tiers,
            outcome=outcome,
            order=positions,
            max_parents=max_parents,
        )
        self.constraints = constraints
        self._about = cases, constraints, method, score, check_number("prior", prior)
        seconds = None if given.time_limit is None else given.time_limit / 2
        whole = completed(cases, seconds, given.n_jobs, given.progress)
        scorer = make_scorer(whole, score, ess, 2 ** (len(cases.variables) + 1) if method == "exact" else None)
        task = Task(scorer, constraints, positions, bool(local_search))
        super().__init__(learner(task), **settings)

    @property
    def result(self) -> StructureResult:
        """The search so far. Further steps leave it as it is."""
        return StructureResult(*self._about, self.generations)


@passes_keywords_to(StructureSearch)
def learn(table: pd.DataFrame | Cases, method: str = "memetic", **options: Any) -> StructureResult:
    """The best network that a search finds for the table, with the history of the search.

    Args:
        table: A DataFrame. `describe` shows how it is read, and `bins` and `missing` change that.
        method: "memetic", "matrix", "ordering", "k2", "hill_climb" or "exact".
        score: "bic", "aic", "k2", or "bdeu" with its `ess`.
        required, forbidden: Lists of (parent, child).
        tiers: Lists of variables, earliest first. No edge goes from a later tier to an earlier one.
        order: All the variables, parents before children. "k2" needs it.
        outcome: A variable that causes no other.
        max_parents: The most parents of one variable.
        prior: Cases spread evenly over each table of the fitted network.
        local_search: With "matrix", the hybrid GA.
        population, offspring, generations, crossover_rate, mutation_rate, tournament, patience, time_limit, seed,
        n_jobs, progress, select, cross, mutate: The settings of every GA.

    >>> import bnlab
    >>> result = bnlab.learn(bnlab.datasets.titanic(), outcome="survived", bins={"age": [14]})
    >>> result.network.parents("survived")
    ['sex', 'age', 'class']
    """
    with limits(Settings.of({}, {"time_limit": options.get("time_limit")}).time_limit):  # reading the table counts too
        return StructureSearch(table, method, **options).run().result


def score(
    table: pd.DataFrame,
    edges: Edges,
    score: str = "bic",
    *,
    ess: float = 1.0,
    bins: Bins = None,
    missing: str = "unknown",
) -> float:
    """How well a structure suits the table, in natural logarithms. Higher is better.

    >>> table = pd.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 0, 1, 1]})
    >>> round(score(table, [("rain", "wet")]), 3), round(score(table, []), 3)
    (-4.852, -6.931)
    """
    check_score(score, ess)
    cases = read_cases(table, bins, missing)
    parents = parent_lists(len(cases.variables), cases.edge_indices(edges))
    check_edges(cases.variables, parents)
    scorer = make_scorer(completed(cases), score, ess, entries=len(cases.variables))
    return sum(family_score(scorer, child, np.array(own, np.int64)) for child, own in enumerate(parents))
