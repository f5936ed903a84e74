"""The bootstrap: learn again on resampled tables, to see which edges come back and how far the answers move."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.data.cases import FOLLOW_UP
from bnlab.errors import MAX_CELLS, InputError, check_choice, check_integer, check_number, counted, listing, recording
from bnlab.evolution.parallel import OnDone, limits, run_all
from bnlab.evolution.settings import Settings
from bnlab.keywords import passes_keywords_to
from bnlab.network.findings import Findings
from bnlab.network.model import Network
from bnlab.plots.export import Drawn
from bnlab.plots.wording import percent
from bnlab.regression.stepwise import can_regress
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import as_matrix, edges_of, parents_in
from bnlab.structure.given import read_structure
from bnlab.structure.problem import LearningProblem, prior_under, reversible_under
from bnlab.structure.result import StructureResult, problem_of
from bnlab.structure.scores import SCORES
from bnlab.structure.search import StructureSearch, learn, search_structure
from bnlab.uncertainty.intervals import Intervals, percentile_interval, probability_interval
from bnlab.uncertainty.replicates import Replicates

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
        As in `learn`. Its cut points hold for all replicates. A survival table is resampled by patient.
    replicates : int, default 100
        How many tables are drawn from it, with replacement.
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
        With `.table` and `.consensus()` for the edges, and `.query()` and `.effect()` for intervals.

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
    samples = Replicates(problem, settings.seed, table.copy() if FOLLOW_UP[0] in table.columns else None)
    if method == "memetic" and options.get("patience") is None and options.get("generations") is None:
        options["generations"] = GENERATIONS
    runs = [partial(_learn, samples, k, method, options) if edges is None else whole.view for k in range(count)]
    structures = run_all(runs, "Replicate", settings.n_jobs, settings.progress, on_replicate)
    return BootstrapResult(samples, whole, structures, settings, _is_learned=edges is None)


def _learn(samples: Replicates, number: int, method: str, options: dict[str, Any]) -> np.ndarray:
    """The structure of one replicate."""
    own: dict[str, Any] = {"seed": samples.seed * MAX_REPLICATES + number, "n_jobs": 1, "progress": False}
    with recording():  # the whole table has given the warnings already
        searching = {name: value for name, value in options.items() if name not in POSING}
        return search_structure(samples.problem.of_replicate(samples.cases(number)), method, **searching | own)


def _given(table: pd.DataFrame, edges: Any, options: dict[str, Any]) -> tuple[LearningProblem, np.ndarray]:
    """A problem that allows only these edges, and their structure."""
    if unused := sorted(name for name in options.keys() - WITH_EDGES if options[name] is not None):
        raise InputError(
            f"With edges= there is no search, so {listing(unused)} would do nothing. Leave out one or the other."
        )
    reading = options.get("bins"), options.get("missing", "unknown"), options.get("interventions")
    cases, parents, network = read_structure(table, edges, *reading)
    structure = [(parent, child) for child, own in enumerate(parents) for parent in own]
    outcome, score, prior = options.get("outcome"), options.get("score", "auto"), options.get("prior")
    if outcome is None and isinstance(edges, StructureResult) and (its := problem_of(edges)[0].outcome) is not None:
        outcome = edges.variables[its]
    fixed = Constraints.of(cases, required=cases.named(structure), outcome=outcome).required
    reversible = as_matrix(len(fixed), cases.edge_indices(network.reversible if network else ()))
    constraints = Constraints(fixed | reversible.T, fixed & ~reversible, max(map(len, parents)))
    prior = prior_under(check_choice("score", score, SCORES), prior)
    is_regressed = score == "auto" and outcome is not None and can_regress(cases, cases.index(outcome))
    problem = LearningProblem(cases, constraints, score, prior, outcome=cases.index(outcome) if is_regressed else None)
    return problem, edges_of(fixed)


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult(Drawn):
    """What `bootstrap` returns. It draws itself as the graph of the edges' strengths."""

    _replicates: Replicates
    _whole: np.ndarray  # the structure of the whole table
    _structures: list[np.ndarray]  # of each replicate
    _settings: Settings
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
        rows = [(names[source], names[target], *figures) for source, target, *figures in self._pairs]
        table = pd.DataFrame(rows, columns=["source", "target", "strength", "direction"])
        return table.astype({"strength": float, "direction": float})

    def consensus(self, threshold: float = 0.5) -> Network:
        """The network of the strong edges, fitted to the whole table.

        Parameters
        ----------
        threshold : float, default 0.5
            The least strength. An edge that would close a cycle is turned round, or else left out.

        Examples
        --------
        >>> import bnlab
        >>> result = bnlab.bootstrap(bnlab.datasets.titanic().drop(columns="age"), 20, outcome="survived")
        >>> result.consensus(0.9).parents("survived")
        ['sex', 'class']
        """
        import networkx as nx

        check_number("threshold", threshold, 0, 1)
        problem, (allowed, required, max_parents) = self._problem, self._problem.constraints
        graph = nx.from_numpy_array(required.T, create_using=nx.DiGraph)

        def fits(parent: int, child: int) -> bool:
            family = [parent, child, *graph.predecessors(child)]
            is_small = len(family) <= max_parents + 1 and problem.cases.sizes[family].prod(dtype=float) <= MAX_CELLS
            return allowed[child, parent] and is_small and not nx.has_path(graph, child, parent)

        for source, target, strength, direction in self._pairs:
            if strength >= threshold and not graph.has_edge(source, target):
                ways = [(source, target), (target, source)][: 1 if direction == 1 else 2]
                graph.add_edges_from([edge for edge in ways if fits(*edge)][:1])
        return problem.network(np.array(graph.edges))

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
            The share of the replicates' answers that the interval holds.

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
        level, posterior = check_number("level", level, 0, MAX_LEVEL), self.network.query(variable, evidence, do=do)
        answers = self._ask(lambda network: network.query(variable, evidence, do=do).to_numpy())
        low, high = probability_interval(posterior.to_numpy(), answers, level, self._problem.cases.weights.sum())
        table = Intervals({"probability": posterior, "low": low, "high": high})
        table.attrs = {"level": level}
        return table

    def effect(self, cause: Hashable, target: Hashable, level: float = 0.95) -> pd.DataFrame:
        """How far setting each state of a cause moves a target, against setting its first state.

        This is an effect in the world only if the arrows are causes, and no common cause is left out of the table.

        Parameters
        ----------
        cause, target : variable names
            The variable that is set, and the one that moves.
        level : float, default 0.95
            The share of the replicates' answers that the interval holds.

        Returns
        -------
        DataFrame
            `state`, `target_state`, `difference` (in probability, from the whole table), `low` and `high`. The interval
            is NaN if too few replicates have a path from the cause to the target. `.attrs["path"]` is their share, and
            `.attrs["note"]` says what is assumed. Its `.plot()` draws the differences.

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
        cases, level = self._problem.cases, check_number("level", level, 0, MAX_LEVEL)
        source, sink = cases.index(cause), cases.index(target)
        (baseline, *states), outcomes = cases.variables[source].states, cases.variables[sink].states
        if source == sink or not states:
            raise InputError(f"The cause must differ from the target and have two or more states, unlike {cause!r}.")

        def differences(network: Network) -> np.ndarray:
            first, *others = (network.query(target, do={cause: state}).to_numpy() for state in (baseline, *states))
            return (others - first).ravel().round(15) + 0.0  # so that no effect reads 0, and not 1e-17 or -0

        kept = source if sink == self._problem.outcome else None
        whole, answers = differences(self._replicates.network(None, self._whole, kept)), self._ask(differences, kept)
        pairs = pd.MultiIndex.from_product([states, outcomes], names=["state", "target_state"])
        low, high = percentile_interval(whole, answers, level)
        table = Intervals(pairs.to_frame(index=False).assign(difference=whole, low=low, high=high))
        path, note = self._explain_effect(source, sink)
        if not table[["low", "high"]].any(axis=None) and path < 1:
            table[["low", "high"]] = np.nan
            note += " That is too few for an interval. A missing path does not show that there is no effect."
        note = f"Setting {cause} to each state, against setting it to {baseline}. {note}"
        table.attrs = {
            "level": level,
            "cause": cause,
            "baseline": baseline,
            "target": target,
            "path": path,
            "note": note,
        }
        return table

    def __repr__(self) -> str:
        strong = sum(strength >= 0.5 for _, _, strength, _ in self._pairs)
        return (
            f"<Bootstrap of {counted(len(self._structures), 'replicate')}: {counted(strong, 'edge')} in at least half>"
        )

    @property
    def _problem(self) -> LearningProblem:
        return self._replicates.problem

    def _ask(self, question: Callable[[Network], np.ndarray], cause: int | None = None) -> np.ndarray:
        """Each replicate's answer, as a row."""

        def answer(number: int) -> np.ndarray | None:
            with recording():
                network = self._replicates.network(number, self._structures[number], cause)
                try:
                    return question(network)
                except InputError:  # with prior=0, a replicate that lacks some cases may rule out the evidence
                    return None

        runs = [partial(answer, number) for number in range(len(self._structures))]
        answers = run_all(runs, "Replicate", self._settings.n_jobs, self._settings.progress)
        if all(row is None for row in answers):
            raise InputError("The evidence is impossible in every replicate. Use more replicates, or a prior above 0.")
        return np.array([row for row in answers if row is not None])

    def _explain_effect(self, cause: int, target: int) -> tuple[float, str]:
        """The share of the replicates with a directed path from the cause to the target, and what is assumed."""
        import networkx as nx

        def has_path(edges: Any) -> bool:
            graph = nx.DiGraph(edges)
            return cause in graph and target in nx.descendants(graph, cause)

        edges = [set(map(tuple, structure.tolist())) for structure in self._structures]
        path = float(np.mean([has_path(own) for own in edges]))
        compelled = np.mean(
            [has_path(own - reversible) for own, reversible in zip(edges, self._reversible, strict=True)]
        )
        problem, names = self._problem, self._problem.cases.names
        note = f"This assumes that the {'learned' if self._is_learned else 'given'} arrows are causes, and that no "
        note += f"common cause of {names[cause]} and {names[target]} is left out. "
        if self._is_learned and target == problem.outcome and problem.constraints.allowed[target, cause]:
            note += f"The model of {names[target]} keeps {names[cause]} and its parents here. As first learned, there "
        else:
            note += "There "
        note += f"is a directed path in {percent(path)} of {counted(len(edges), 'replicate')}"
        unsure = f", and in {percent(path - compelled)} it needs an edge that could point either way"
        return path, note + unsure * bool(path > compelled) + "."

    @cached_property
    def _reversible(self) -> list[set[tuple[int, int]]]:
        """Each replicate's reversible edges."""
        constraints, interventions = self._problem.constraints, self._problem.cases.interventions
        return [set(reversible_under(constraints, structure, interventions)) for structure in self._structures]

    @cached_property
    def _pairs(self) -> list[tuple[int, int, float, float]]:
        """The rows of `table`, by position."""
        n_replicates = len(self._structures)
        halves: Counter[tuple[int, int]] = Counter()  # a reversible edge gives one half to each direction
        for structure, reversible in zip(self._structures, self._reversible, strict=True):
            for parent, child in structure.tolist():
                halves.update([(parent, child), (child, parent) if (parent, child) in reversible else (parent, child)])
        # Where both directions are equally common, the most typical replicate decides. If each such pair were decided
        # on its own, they would make false v-structures.
        typical = max(
            self._structures,
            key=lambda edges: sum(halves[a, b] + halves[b, a] - n_replicates for a, b in edges.tolist()),
        )
        parents = parents_in(len(self._problem.cases.names), typical)
        place = np.argsort(list(TopologicalSorter(dict(enumerate(parents))).static_order()))
        pairs = [
            (a, b, (count + halves[b, a]) / 2 / n_replicates, count / (count + halves[b, a]))
            for (a, b), count in halves.items()
            if (count, place[b]) > (halves[b, a], place[a])
        ]
        return sorted(pairs, key=lambda pair: (-pair[2], -pair[3], pair[1], pair[0]))
