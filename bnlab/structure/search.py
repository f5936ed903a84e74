"""Learning a structure from a table, by any method."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, Cases, Edge
from bnlab.errors import Argument, InputError, check_choice, check_number, listing, warn
from bnlab.evolution.algorithm import Algorithm, Step
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.parallel import limits
from bnlab.evolution.search import Search
from bnlab.evolution.settings import GA_ONLY, Settings
from bnlab.evolution.steps import Steps
from bnlab.keywords import passes_keywords_to
from bnlab.network.priors import Prior
from bnlab.structure.constraints import Constraints, read_order
from bnlab.structure.independence.tester import IndependenceTester
from bnlab.structure.learners.exact import MAX_EXACT_VARIABLES, exact
from bnlab.structure.learners.hill_climb import hill_climb
from bnlab.structure.learners.k2 import k2
from bnlab.structure.learners.learner import Task
from bnlab.structure.learners.matrix import HybridGA, MatrixGA
from bnlab.structure.learners.memetic import MemeticGA
from bnlab.structure.learners.ordering import OrderingGA
from bnlab.structure.learners.pc import pc
from bnlab.structure.problem import LearningProblem, prior_under, read_experiment
from bnlab.structure.result import StructureResult
from bnlab.structure.scores import check_score

Edges = Iterable[Edge]

GAS: dict[str, Callable[[Task], GeneticAlgorithm]] = {"memetic": MemeticGA, "matrix": MatrixGA, "ordering": OrderingGA}
BY_STEPS: dict[str, Callable[[Task], Iterator[Step]]] = {"k2": k2, "hill_climb": hill_climb, "exact": exact}
LEARNERS: dict[str, Callable[..., Any]] = {**GAS, **BY_STEPS, "pc": pc}
# The arguments that only some methods use, and which those are.
USED_BY = {
    **dict.fromkeys(GA_ONLY, tuple(GAS)),
    "local_search": ("matrix",),
    "alpha": ("pc",),
    "test": ("pc",),
    "interventions": (*GAS, *BY_STEPS),
}
MAX_SEARCH_VARIABLES = 5_000  # the searches keep several n × n arrays of floats, of 200 MB each at this size
ALPHA = 0.05


def is_ga(method: str) -> bool:
    """Whether the method has a population and generations. The others take steps until they are done."""
    return method in GAS


def unused_by(method: str) -> list[str]:
    """The arguments of `learn` that the method has no use for, and refuses.

    >>> unused_by("matrix")
    ['alpha', 'test']
    """
    return [name for name, methods in USED_BY.items() if method not in methods]


@passes_keywords_to(Settings)
class StructureSearch(Search):
    """A structure search in hand, to step through or to run in parts.

    An argument that the method would ignore is refused. So only a GA takes `population`, `generations`, `patience` and
    the like. The other methods take `seed`, `n_jobs`, `progress` and `time_limit`, and `run(n)` makes n of their steps.

    Parameters
    ----------
    table : DataFrame
        A column for each variable. `describe` shows how it is read.
    method : str, default "memetic"
        As in `learn`.
    outcome : column name, optional
        The variable to explain, which causes no other. Under the scores "auto", "trend" and "sparse", its parents,
        their cut points and its CPT come from a regression, unless the method is "pc".
    score : {"auto", "trend", "sparse", "bic", "aic", "k2", "bdeu"}, default "auto"
        What the search maximises. "sparse" counts cases, and has a price on each edge. "trend" has that price too, and
        uses the order of scales and the uncut numbers. "auto" takes whichever of the two suits the table, and the
        result's `scored_by` says which. The others are the textbook's, with nothing added. "pc" needs no score, and
        only reports this one afterwards.
    prior : "auto" or float, optional
        The prior of the CPTs, as in `fit`. By default 1 under a textbook's score, and else "auto".
    ess : float, default 1
        With the score "bdeu", its equivalent sample size.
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
        A column that names the variable that was set from outside in each row, or is empty. Not for "pc".
    local_search : bool, default False
        With the method "matrix", the hybrid GA, in which every child climbs.
    alpha : float, default 0.05
        With the method "pc", the level of its tests: an edge goes when a p-value is above this.
    test : {"auto", "g", "trend"}, default "auto"
        With the method "pc", its test of independence, as in `ci_test`.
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
        alpha: float = ALPHA,
        test: str = "auto",
        **settings: Any,
    ) -> None:
        check_choice("method", method, LEARNERS)
        own = {"local_search": local_search, "alpha": alpha, "test": test}
        _refuse_unused(method, {**settings, **own, "interventions": interventions})
        given = Settings.of({}, settings)
        check_score(score, ess)
        if score != "bdeu" and ess != 1:
            raise InputError(Argument("ess"), " is for ", Argument("score", "bdeu"), f", not {score!r}. Leave it out.")
        if method == "k2" and order is None:
            raise InputError(
                "The method 'k2' needs ",
                Argument("order", ...),
                ": a list of all the variables, causes before effects.",
            )

        cases = read_experiment(table, bins, missing, interventions)
        _check_width(cases, method)
        positions = None if order is None else read_order(cases, order)
        knowledge = {"required": required, "forbidden": forbidden, "tiers": tiers, "outcome": outcome}
        constraints = Constraints.of(cases, **knowledge, order=positions, max_parents=max_parents)
        if outcome is not None:
            _tell_if_constant(cases, outcome)
        problem = LearningProblem(
            cases, constraints, score, prior_under(score, prior), ess, positions, given.n_jobs, given.progress
        )
        if method != "pc":  # it has no score and no regression, and its tests need no complete table
            problem = problem.settled(outcome, bins)
        self._method = method
        self._problem = problem
        super().__init__(_learner(problem, method, given, local_search, alpha, test), **settings)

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
        The search. The first three are GAs, of which "matrix" is that of Sierra and Larrañaga. The others refuse a
        GA's settings, such as `generations` and `patience`. "pc" uses tests of independence in place of a score.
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
    problem: LearningProblem,
    method: str,
    *,
    local_search: bool = False,
    alpha: float = ALPHA,
    test: str = "auto",
    **settings: Any,
) -> np.ndarray:
    """The best structure for a problem that is posed already, as that of a replicate is."""
    given = Settings.of({}, settings)
    with limits(given.time_limit):
        search = Search(_learner(problem, method, given, local_search, alpha, test), **settings).run()
    return problem.with_outcome(search.generations[-1].solution)


def _learner(
    problem: LearningProblem, method: str, settings: Settings, local_search: bool, alpha: float, test: str
) -> Algorithm:
    n = len(problem.cases.variables)
    cut_short = f"The time limit ended the method {method!r} early, so its network"
    if method == "pc":
        tester = IndependenceTester(problem.cases, test, range(n))
        steps = partial(pc, tester, problem.constraints, check_number("alpha", alpha, 0, 1))
        return Steps(steps, unfinished=f"{cut_short} may have too many edges, and their arrows mean nothing.")
    with limits(settings.time_limit and settings.time_limit / 2):  # filling in missing values leaves half of the time
        scorer, constraints = problem.for_search(2 ** (n + 1) if method == "exact" else None)
    task = Task(scorer, constraints, problem.order)
    if is_ga(method):
        return HybridGA(task) if local_search else GAS[method](task)
    return Steps(partial(BY_STEPS[method], task), unfinished=f"{cut_short} may not be the best that it can find.")


def _refuse_unused(method: str, arguments: Mapping[str, Any]) -> None:
    """Refuse an argument that would do nothing, unless it is None or its default."""
    keywords = inspect.signature(StructureSearch).parameters
    for name in unused_by(method):
        value = arguments.get(name)
        if value is not None and not np.array_equal(value, keywords[name].default):
            users = listing(map(repr, USED_BY[name]))
            raise InputError(
                f"The method {method!r} cannot use ",
                Argument(name),
                f". Leave it out, or choose a method that can: {users}.",
            )


def _check_width(cases: Cases, method: str) -> None:
    """Refuse more variables than a method can search."""
    most = MAX_SEARCH_VARIABLES
    advice = "Use fewer columns."
    if method == "exact":
        most = MAX_EXACT_VARIABLES
        advice = "Use the default method, or fewer columns."
    if len(cases.variables) > most:
        raise InputError(
            f"The method {method!r} takes at most {most:,} variables, and the table has {len(cases.variables):,}. "
            + advice
        )


def _tell_if_constant(cases: Cases, outcome: Hashable) -> None:
    if np.count_nonzero(cases.count([cases.index(outcome)])) < 2:
        fact = f"The outcome {outcome!r} has the same value in every case, so nothing can explain it."
        warn(fact, " Check the column, or choose another ", Argument("outcome"), ".", fact=fact)
