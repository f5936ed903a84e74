"""Learning a structure from a table, by any method."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, Edge
from bnlab.errors import InputError, check_choice
from bnlab.evolution.algorithm import Algorithm
from bnlab.evolution.parallel import limits
from bnlab.evolution.search import Search
from bnlab.evolution.settings import Settings
from bnlab.keywords import passes_keywords_to
from bnlab.network.priors import Prior
from bnlab.structure.constraints import Constraints, read_order
from bnlab.structure.learners import exact
from bnlab.structure.learners.hill_climb import HillClimbing
from bnlab.structure.learners.k2 import K2
from bnlab.structure.learners.learner import MAX_SEARCH_VARIABLES, Task, check_width
from bnlab.structure.learners.matrix import MatrixGA
from bnlab.structure.learners.memetic import MemeticGA
from bnlab.structure.learners.ordering import OrderingGA
from bnlab.structure.learners.pc import PC
from bnlab.structure.problem import LearningProblem, prior_under, read_experiment
from bnlab.structure.result import StructureResult
from bnlab.structure.scores import check_score

Edges = Iterable[Edge]

LEARNERS: dict[str, Callable[..., Algorithm]] = {
    "memetic": MemeticGA,
    "matrix": MatrixGA,
    "ordering": OrderingGA,
    "k2": K2,
    "hill_climb": HillClimbing,
    "exact": exact.Exact,
    "pc": PC,
}


@passes_keywords_to(Settings)
class StructureSearch(Search):
    """A structure search in hand, to step through or to run in parts.

    Parameters
    ----------
    table : DataFrame
        A column for each variable. `describe` shows how it is read.
    method : str, default "memetic"
        As in `learn`.
    outcome : column name, optional
        The variable to explain, which causes no other. Under the score "auto", its parents, their cut points and its
        CPT come from a regression.
    score : {"auto", "bic", "aic", "k2", "bdeu"}, default "auto"
        What the search maximises. "auto" has a sparse prior on structures. The others are the textbook's.
    prior : "auto" or float, optional
        The prior of the CPTs, as in `fit`. By default "auto" under the score "auto", and 1 under any other.
    ess : float, default 1
        The equivalent sample size of "bdeu".
    max_parents : int, optional
        The most parents of one variable.
    required, forbidden : list of (parent, child), optional
        Edges that the network must have, and must not have.
    tiers : list of lists of variables, optional
        Earliest first. No edge goes from a later tier to an earlier one.
    order : list of all the variables, optional
        Parents before children. The method "k2" needs it.
    bins : int or dict, optional
        The number of intervals for numbers and dates, or for some columns their own number or their cut points.
    missing : {"unknown", "state"}, default "unknown"
        Whether an empty cell is an unknown value, or a state of its own.
    interventions : column name, optional
        A column that names the variable that was set from outside in each row, or is empty.
    local_search : bool, default False
        With the method "matrix", the hybrid GA, in which every child climbs.
    alpha : float, default 0.05
        With the method "pc", the level of its tests: an edge goes when a p-value is above this.
    **settings

    Examples
    --------
    >>> import bnlab
    >>> search = bnlab.StructureSearch(bnlab.datasets.network("asia").sample(500), "matrix", population=20)
    >>> search.step().run(generations=4).history["generation"].tolist()
    [0, 1, 2, 3, 4, 5]
    """

    def __init__(
        self,
        table: pd.DataFrame,
        method: str = "memetic",
        *,
        outcome: Hashable = None,
        score: str = "auto",
        prior: Prior | None = None,
        ess: float = 1.0,
        max_parents: int | None = None,
        required: Edges = (),
        forbidden: Edges = (),
        tiers: Sequence[Sequence[Hashable]] | None = None,
        order: Sequence[Hashable] | None = None,
        bins: Bins = None,
        missing: str = "unknown",
        interventions: Hashable = None,
        local_search: bool = False,
        alpha: float = 0.05,
        **settings: Any,
    ) -> None:
        check_choice("method", method, LEARNERS)
        given = Settings.of({}, settings)
        if local_search and method != "matrix":
            raise InputError(f"local_search=True is for the method 'matrix', not {method!r}.")
        if interventions is not None and method == "pc":
            raise InputError("The method 'pc' cannot use interventions. Choose a method that has a score.")

        cases = read_experiment(table, bins, missing, interventions)
        check_width(cases, method, exact.MAX_EXACT_VARIABLES if method == "exact" else MAX_SEARCH_VARIABLES)
        positions = None if order is None else read_order(cases, order)
        knowledge = {"required": required, "forbidden": forbidden, "tiers": tiers, "outcome": outcome}
        constraints = Constraints.of(cases, **knowledge, order=positions, max_parents=max_parents)
        check_score(score, ess)
        problem = LearningProblem(
            cases, constraints, score, prior_under(score, prior), ess, positions, given.n_jobs, given.progress
        )
        if method != "pc":  # it has no score and no regression, and its tests need no complete table
            problem = problem.settled(table, outcome, bins, missing)
        self._method, self._problem = method, problem
        super().__init__(_learner(problem, method, given, local_search, alpha), **settings)

    @property
    def result(self) -> StructureResult:
        """The search so far. Further steps leave it as it is."""
        return StructureResult(self._method, self._problem, self.generations)


@passes_keywords_to(StructureSearch)
def learn(table: pd.DataFrame, method: str = "memetic", **options: Any) -> StructureResult:
    """Learn a Bayesian network from a table.

    Parameters
    ----------
    table : DataFrame
        A column for each variable. `describe` shows how it is read.
    method : {"memetic", "matrix", "ordering", "k2", "hill_climb", "exact", "pc"}, default "memetic"
        The search. The first three are GAs, of which "matrix" is that of Sierra and Larrañaga. "pc" uses tests of
        independence in place of a score.
    **options

    Returns
    -------
    StructureResult
        It has `.network`, `.edges`, `.score`, `.history`, `.plot()` and `.edit()`.

    Examples
    --------
    >>> import bnlab
    >>> result = bnlab.learn(bnlab.datasets.titanic(), outcome="survived")
    >>> result.network.parents("survived")
    ['sex', 'age', 'class']
    """
    with limits(Settings.of({}, {"time_limit": options.get("time_limit")}).time_limit):  # reading the table counts too
        return StructureSearch(table, method, **options).run().result


def search_structure(
    problem: LearningProblem, method: str, *, local_search: bool = False, alpha: float = 0.05, **settings: Any
) -> np.ndarray:
    """The best structure for a problem that is posed already, as that of a replicate is."""
    given = Settings.of({}, settings)
    with limits(given.time_limit):
        search = Search(_learner(problem, method, given, local_search, alpha), **settings).run()
    return problem.with_outcome(search.generations[-1].solution)


def _learner(problem: LearningProblem, method: str, settings: Settings, local_search: bool, alpha: float) -> Algorithm:
    if method == "pc":
        return PC(problem.cases, problem.constraints, alpha)
    with limits(settings.time_limit and settings.time_limit / 2):  # filling in missing values leaves half of the time
        entries = 2 ** (len(problem.cases.variables) + 1) if method == "exact" else None
        scorer, constraints = problem.for_search(entries)
    return LEARNERS[method](Task(scorer, constraints, problem.order, bool(local_search)))
