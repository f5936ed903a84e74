"""The bootstrap: learn again on resampled tables, to see which edges come back and how far the answers move."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.caching import cached_property
from bnlab.errors import Argument, InputError, check_choice, check_integer, check_number, counted, listing, recording
from bnlab.evolution.parallel import OnDone, limits, run_all
from bnlab.evolution.settings import Settings
from bnlab.inference.sampling import SAMPLES
from bnlab.keywords import passes_keywords_to
from bnlab.network.findings import Findings, possible_states
from bnlab.network.means import expected_value, in_own_unit
from bnlab.network.model import Network, parts_of
from bnlab.plots.export import Drawn
from bnlab.regression.stepwise import can_regress
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import as_matrix, edges_of
from bnlab.structure.given import read_structure
from bnlab.structure.problem import LearningProblem, prior_under
from bnlab.structure.result import StructureResult, problem_of
from bnlab.structure.scores import ANALYST_SCORES, SCORES
from bnlab.structure.search import StructureSearch, learn, search_structure
from bnlab.uncertainty.effects import EffectQuestion, estimate_effect
from bnlab.uncertainty.intervals import Intervals, percentile_interval, probability_interval, with_level
from bnlab.uncertainty.replicates import REPLICATE_SAMPLES, Replicates
from bnlab.uncertainty.strengths import Strength, consensus_structure, edge_strengths

MAX_REPLICATES = 100_000
MAX_LEVEL = 0.9999  # an interval that is certain would have to hold everything
GENERATIONS = 2  # of the default search in a replicate: resampling moves the score far more than polishing would
POSING = {"outcome", "score", "prior", "ess", "max_parents", "required", "forbidden", "tiers", "order"}
POSING |= {"bins", "missing", "interventions"}  # the arguments that the whole table's problem holds already
WITH_EDGES = {"outcome", "score", "prior", "bins", "missing", "interventions", "seed", "n_jobs", "progress"}


@passes_keywords_to(StructureSearch)
def bootstrap(
    table: pd.DataFrame,
    replicates: int = 100,
    method: str = "memetic",
    *,
    edges: Any = None,
    on_replicate: OnDone = None,
    **options: Any,
) -> "BootstrapResult":
    """Learn from many resampled tables, for the strength of each edge and for intervals around answers.

    Parameters
    ----------
    table : DataFrame
        As in `learn`. Its cut points, and the choice of its score, hold for all replicates.
    replicates : int, default 100
        How many tables are drawn from it. A draw takes a whole unit: a row, one case of a count, or a group.
    method : str, default "memetic"
        The search, as in `learn`. The settings of a search, `time_limit` too, hold for each replicate.
    edges : list of (parent, child), or any structure that `fit` takes, optional
        A fixed structure. There is then no search, and only the CPTs are fitted again.
    on_replicate : function of (done, total), optional
        It is called as the replicates end.
    **options

    Returns
    -------
    BootstrapResult
        With `.table` and `.consensus()` for the edges, and `.query()`, `.mean()` and `.effect()` for intervals.

    Examples
    --------
    >>> import bnlab
    >>> result = bnlab.bootstrap(bnlab.datasets.titanic().drop(columns="age"), 20, outcome="survived")
    >>> result.table[result.table["target"] == "survived"]
      source    target  strength  direction
    0    sex  survived       1.0        1.0
    1  class  survived       1.0        1.0
    >>> result.query("survived", {"sex": "female"}).round(1)
              probability  low  high
    survived
    no                0.3  0.2   0.3
    yes               0.7  0.7   0.8
    """
    count = check_integer("replicates", replicates, 1, MAX_REPLICATES)
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    settings = Settings.of({}, {name: options.get(name) for name in ("seed", "n_jobs", "progress")})
    with limits(larger_job=True):
        problem, whole = problem_of(learn(table, method, **options)) if edges is None else _given(table, edges, options)
    samples = Replicates(problem, settings)
    if method == "memetic" and options.get("patience") is None and options.get("generations") is None:
        options["generations"] = GENERATIONS
    runs = [partial(_learn, samples, k, method, options) if edges is None else whole.view for k in range(count)]
    structures = run_all(runs, "Replicate", settings.n_jobs, settings.progress, on_replicate)
    bins = options.get("bins")
    fixed_cuts = [k for k, name in enumerate(problem.cases.names) if bins is not None and _is_named_in(bins, name)]
    return BootstrapResult(samples, whole, structures, fixed_cuts, _is_learned=edges is None)


def _is_named_in(bins: Any, name: Hashable) -> bool:
    return not isinstance(bins, Mapping) or name in bins


def _learn(samples: Replicates, number: int, method: str, options: dict[str, Any]) -> np.ndarray:
    """The structure of one replicate."""
    own: dict[str, Any] = {"seed": samples.settings.seed * MAX_REPLICATES + number, "n_jobs": 1, "progress": False}
    with recording():  # the whole table has given the warnings already
        searching = {name: value for name, value in options.items() if name not in POSING}
        return search_structure(samples.problem.of_replicate(samples.distinct_cases(number)), method, **searching | own)


def _given(table: pd.DataFrame, edges: Any, options: dict[str, Any]) -> tuple[LearningProblem, np.ndarray]:
    """A problem that allows only these edges, and their structure."""
    if unused := sorted(name for name in options.keys() - WITH_EDGES if options[name] is not None):
        idle = f" there is no search, so {listing(unused)} would do nothing. Leave out one or the other."
        raise InputError("With ", Argument("edges", ...), idle)
    reading = options.get("bins"), options.get("missing", "unknown"), options.get("interventions")
    cases, parents, network = read_structure(table, edges, *reading)
    structure = [(parent, child) for child, own in enumerate(parents) for parent in own]
    outcome = options.get("outcome")
    score = options.get("score", "auto")
    prior = options.get("prior")
    if outcome is None and isinstance(edges, StructureResult) and (its := problem_of(edges)[0].outcome) is not None:
        outcome = edges.variables[its]
    fixed = Constraints.of(cases, required=cases.named(structure), outcome=outcome).required
    reversible = as_matrix(len(fixed), cases.edge_indices(network.reversible if network else ()))
    constraints = Constraints(fixed | reversible.T, fixed & ~reversible, max(map(len, parents)))
    prior = prior_under(check_choice("score", score, SCORES), prior)
    is_regressed = score in ANALYST_SCORES and outcome is not None and can_regress(cases, cases.index(outcome))
    problem = LearningProblem(cases, constraints, score, prior, outcome=cases.index(outcome) if is_regressed else None)
    return problem, edges_of(fixed)


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult(Drawn):
    """What `bootstrap` returns. It draws itself as the graph of the edges' strengths."""

    _replicates: Replicates
    _whole: np.ndarray  # the structure of the whole table
    _structures: list[np.ndarray]  # of each replicate
    _fixed_cuts: list[int]  # the variables whose intervals the user chose
    _is_learned: bool

    @property
    def network(self) -> Network:
        """The network of the whole table."""
        return self._replicates.network(None, self._whole)

    # Edges

    @property
    def table(self) -> pd.DataFrame:
        """A row for each pair of variables that a replicate joined, strongest first, in its commoner direction.

        `strength` is the share of the replicates that join the pair. `direction` is the share of those in which the
        edge goes from `source` to `target`. A reversible edge counts half for each direction.
        """
        names = self._problem.cases.names
        rows = [(names[source], names[target], *figures) for source, target, *figures in self._strengths]
        table = pd.DataFrame(rows, columns=["source", "target", "strength", "direction"])
        return table.astype({"strength": float, "direction": float})

    def consensus(self, threshold: float = 0.5) -> Network:
        """The network of the strong edges, fitted to the whole table.

        Parameters
        ----------
        threshold : float, default 0.5
            The least strength. The weakest edge of a cycle is turned round if some replicate had it so, and else
            left out.

        Examples
        --------
        >>> import bnlab
        >>> result = bnlab.bootstrap(bnlab.datasets.titanic().drop(columns="age"), 20, outcome="survived")
        >>> result.consensus(0.9).parents("survived")
        ['sex', 'class']
        """
        check_number("threshold", threshold, 0, 1)
        return self._problem.network(consensus_structure(self._problem, self._strengths, threshold))

    def plot(self, threshold: float = 0.2, *, labels: Mapping[Any, str] | None = None) -> "plots.Graph":
        """The edges, drawn as wide as they are strong.

        Parameters
        ----------
        threshold : float, default 0.2
            The least strength that is drawn.
        labels : dict, optional
            The text to show in place of a variable's name.
        """
        table = self.table
        strong = table[table["strength"] >= check_number("threshold", threshold, 0, 1)]
        return plots.strength_graph(self._problem.cases.names, strong, labels=labels)

    # Intervals

    def query(
        self, variable: Hashable, evidence: Findings = None, *, do: Findings = None, level: float = 0.95
    ) -> pd.DataFrame:
        """A variable's posterior, with an interval around each probability.

        Parameters
        ----------
        variable, evidence, do
            As in `Network.query`.
        level : float, default 0.95
            The share of the replicates' answers that the interval holds. 0.95 needs 39 replicates. With too few,
            `.attrs["level"]` has the level that was reached.

        Returns
        -------
        DataFrame
            Indexed by state: `probability`, from the whole table, `low` and `high`. Its `.plot()` draws them.

        Examples
        --------
        >>> import bnlab
        >>> table = bnlab.datasets.network("asia").sample(1000)
        >>> answer = bnlab.bootstrap(table, 40).query("dysp", {"bronc": "yes"})
        >>> bool(answer.loc["yes", "low"] < 0.81 < answer.loc["yes", "high"])
        True
        """
        check_number("level", level, 0, MAX_LEVEL)
        posterior = self.network.query(variable, evidence, do=do)
        answers = self._ask(lambda network: network.query(variable, evidence, do=do, samples=REPLICATE_SAMPLES))
        cases = self._problem.cases
        parts = parts_of(self.network)
        nodes = parts.indices(variable) if isinstance(variable, list) else [parts.index(variable)]
        n_cases = min(cases.observed(node).sum() for node in nodes)
        low, high = probability_interval(posterior.to_numpy(), answers, level, n_cases)
        is_open = reduce(np.logical_and.outer, [possible_states(parts.nodes[node], evidence, do) for node in nodes])
        is_given = ~is_open.ravel() | (is_open.sum() == 1)  # what the user said is no estimate
        low[is_given] = high[is_given] = posterior[is_given]
        return with_level(Intervals({"probability": posterior, "low": low, "high": high}), level, len(answers))

    def mean(
        self, variable: Hashable, evidence: Findings = None, *, do: Findings = None, level: float = 0.95
    ) -> pd.Series:
        """The expected value of a number, in its own unit, with its interval.

        Parameters
        ----------
        variable, evidence, do
            As in `Network.mean`.
        level : float, default 0.95
            As in `query`.

        Returns
        -------
        Series
            `mean`, from the whole table, `low` and `high`.

        Examples
        --------
        >>> import bnlab
        >>> result = bnlab.bootstrap(bnlab.datasets.titanic().dropna(), 40, edges=[("class", "age")])
        >>> age = result.mean("age", {"class": "3rd"})
        >>> bool(23 < age["low"] < age["mean"] < age["high"] < 27)
        True
        """
        check_number("level", level, 0, MAX_LEVEL)
        position = parts_of(self.network).index(variable)

        def mean(network: Network, samples: int = REPLICATE_SAMPLES) -> np.ndarray:
            posterior = network.query(variable, evidence, do=do, samples=samples)
            return expected_value(parts_of(network).nodes[position], posterior.to_numpy())

        estimate = mean(self.network, SAMPLES)
        answers = self._ask(mean)
        figures = np.array([estimate, *percentile_interval(estimate, answers, level)])
        figures = in_own_unit(parts_of(self.network).nodes[position], figures)
        return with_level(pd.Series(figures, ["mean", "low", "high"], name=variable), level, len(answers))

    def effect(self, cause: Hashable, target: Hashable, level: float = 0.95, *, mean: bool = False) -> pd.DataFrame:
        """How far setting each state of a cause moves a target, against setting its first state.

        This is an effect in the world only if the arrows are causes, and no common cause is left out of the table.

        It may differ from two queries with `do=`. Where an edge at the cause could point either way, the neighbour is
        adjusted for, and the interval spans both directions. Confounders and mediators are cut finely, unless
        `bins` or a number as the `prior` says otherwise. An outcome's regression keeps the cause and its parents.
        Where the variables that a learned network omits clearly confound the effect, a regression adjusts for them.

        Parameters
        ----------
        cause, target : variable names
            The variable that is set, and the one that moves.
        level : float, default 0.95
            As in `query`.
        mean : bool, default False
            Give differences of the target's mean, in its own unit, and for dates in days. There is then no
            `target_state`.

        Returns
        -------
        DataFrame
            `state`, `target_state`, `difference` (in probability, from the whole table), `low` and `high`. The interval
            is NaN if too few replicates have a path from the cause to the target. `.attrs["path"]` is their share, and
            `.attrs["note"]` says what is assumed. `.attrs["adjusted_for"]` lists the confounders, and
            `.attrs["unsure"]` the neighbours whose edge could point either way. `.attrs["by_regression"]` lists any
            omitted variables that are adjusted for too. Its `.plot()` draws the differences.

        Examples
        --------
        >>> import bnlab
        >>> asia = bnlab.datasets.network("asia")
        >>> effect = bnlab.bootstrap(asia.sample(1000), 40, edges=asia.edges).effect("smoke", "bronc")
        >>> effect[["state", "target_state", "difference"]].round(1)
          state target_state  difference
        0    no          yes        -0.3
        1    no           no         0.3
        """
        check_number("level", level, 0, MAX_LEVEL)
        cases = self._problem.cases
        question = EffectQuestion(cases.index(cause), cases.index(target), bool(mean))
        if question.cause == question.target or cases.sizes[question.cause] < 2:
            raise InputError(f"The cause must differ from the target and have two or more states, unlike {cause!r}.")
        structures = [self._whole, *self._structures]
        return estimate_effect(self._replicates, structures, question, level, self._fixed_cuts, self._is_learned)

    def __repr__(self) -> str:
        strong = sum(edge.strength >= 0.5 for edge in self._strengths)
        return (
            f"<Bootstrap of {counted(len(self._structures), 'replicate')}: {counted(strong, 'edge')} in at least half>"
        )

    @property
    def _problem(self) -> LearningProblem:
        return self._replicates.problem

    @cached_property
    def _strengths(self) -> list[Strength]:
        return edge_strengths(self._problem, self._structures)

    def _ask(self, question: Callable[[Network], Any]) -> np.ndarray:
        """The answer of each replicate's network, as a row."""

        def answer(number: int) -> Any:
            return question(self._replicates.network(number, self._structures[number]))

        return np.array(self._replicates.ask(answer, len(self._structures)))
