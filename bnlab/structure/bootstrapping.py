"""Which edges to trust: learn again on resampled tables, and count how often each edge comes back."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.data.cases import Bins, Cases
from bnlab.errors import MAX_CELLS, check_integer, check_number
from bnlab.evolution.parallel import OnDone, run_all
from bnlab.network.model import Network
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.problem import LearningProblem, reversible_under
from bnlab.structure.result import problem_of
from bnlab.structure.search import learn

MAX_REPLICATES = 100_000
GENERATIONS = 2  # of the default search in a replicate: resampling moves the score far more than polishing would


def bootstrap(
    table: pd.DataFrame,
    replicates: int = 100,
    method: str = "memetic",
    *,
    bins: Bins = None,
    missing: str = "unknown",
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
    on_replicate: OnDone = None,
    **options: Any,
) -> "BootstrapResult":
    """The strength of each edge: the share of resampled tables whose learned network has it.

    The other arguments are those of `learn`, for each replicate. Replicates run through joblib, on threads unless
    `joblib.parallel_config` says otherwise. `on_replicate(done, total)` is called as they end.

    >>> import bnlab
    >>> edges = bnlab.bootstrap(bnlab.datasets.titanic().drop(columns="age"), 20, outcome="survived").table
    >>> edges[edges["target"] == "survived"]
      source    target  strength  direction
    0    sex  survived       1.0        1.0
    1  class  survived       1.0        1.0
    """
    replicates = check_integer("replicates", replicates, 1, MAX_REPLICATES)
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    # Bad arguments are refused here, once, and not by every worker.
    problem, _ = problem_of(
        learn(table, method, bins=bins, missing=missing, seed=seed, n_jobs=n_jobs, **{**options, "time_limit": 0})
    )
    cases = problem.cases
    if method == "memetic" and options.get("patience") is None and options.get("generations") is None:
        options["generations"] = GENERATIONS
    runs = [partial(_replicate, cases, method, options, seed, number) for number in range(replicates)]
    structures = run_all(runs, "Replicate", n_jobs, progress, on_replicate)
    return BootstrapResult(cases, problem.constraints, problem, structures)


def _replicate(cases: Cases, method: str, options: dict[str, Any], seed: int, number: int) -> np.ndarray:
    rng = np.random.default_rng((seed, number))
    resampled = _resampled(cases, rng)
    return problem_of(learn(resampled, method, seed=int(rng.integers(2**32)), n_jobs=1, progress=False, **options))[1]


def _resampled(cases: Cases, rng: np.random.Generator) -> Cases:
    """As many cases as the table stands for, drawn with replacement."""
    total = cases.weights.sum()
    counts = rng.multinomial(round(total), cases.weights / total)
    if total > 4 * len(counts):  # a table of counts stays one
        return cases.take(np.arange(len(counts)), counts.astype(float))
    return cases.take(np.repeat(np.arange(len(counts)), counts), np.ones(counts.sum()))


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult:
    cases: Cases
    constraints: Constraints
    problem: LearningProblem
    structures: list[np.ndarray]  # of each replicate, as rows of (parent, child)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each pair of variables that a replicate joined, strongest first, in its commoner direction."""
        names = self.cases.names
        rows = [(names[source], names[target], *figures) for source, target, *figures in self._pairs]
        table = pd.DataFrame(rows, columns=["source", "target", "strength", "direction"])
        return table.astype({"strength": float, "direction": float})

    def consensus(self, threshold: float = 0.5) -> Network:
        """The network of the edges at least so strong. One that would close a cycle is turned round, or left out."""
        import networkx as nx

        check_number("threshold", threshold, 0, 1)
        allowed, required, max_parents = self.constraints
        graph = nx.DiGraph([(parent, child) for child, parent in np.argwhere(required).tolist()])
        graph.add_nodes_from(range(len(allowed)))

        def fits(parent: int, child: int) -> bool:
            family = [parent, child, *graph.predecessors(child)]
            is_small = len(family) <= max_parents + 1 and self.cases.sizes[family].prod(dtype=float) <= MAX_CELLS
            return allowed[child, parent] and is_small and not nx.has_path(graph, child, parent)

        for source, target, strength, direction in self._pairs:
            if strength >= threshold and not graph.has_edge(source, target):
                ways = [(source, target), (target, source)][: 1 if direction == 1 else 2]
                graph.add_edges_from([edge for edge in ways if fits(*edge)][:1])
        return self.problem.network(np.array(graph.edges))

    def plot(self, threshold: float = 0.2) -> "plots.Graph":
        """The edges at least so strong, drawn as wide as they are strong."""
        table = self.table
        return plots.strength_graph(
            self.cases.names, table[table["strength"] >= check_number("threshold", threshold, 0, 1)]
        )

    def __repr__(self) -> str:
        strong = sum(strength >= 0.5 for _, _, strength, _ in self._pairs)
        return f"<Bootstrap of {len(self.structures)} replicates: {strong} edges stand in at least half>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**self.plot()._repr_mimebundle_(**options), "text/plain": repr(self)}

    @cached_property
    def _pairs(self) -> list[tuple[int, int, float, float]]:
        """The table, by position."""
        halves: Counter[tuple[int, int]] = Counter()  # a reversible edge gives one half to each direction
        for structure in self.structures:
            reversible = set(reversible_under(self.constraints, structure))
            for parent, child in structure.tolist():
                halves.update([(parent, child), (child, parent) if (parent, child) in reversible else (parent, child)])
        # Even pairs all follow one replicate, the most typical: turned one by one they would make false v-structures.
        typical = max(
            self.structures,
            key=lambda edges: sum(halves[a, b] + halves[b, a] - len(self.structures) for a, b in edges.tolist()),
        )
        parents = parents_in(len(self.cases.names), typical)
        place = np.argsort(list(TopologicalSorter(dict(enumerate(parents))).static_order()))
        pairs = [
            (a, b, (count + halves[b, a]) / 2 / len(self.structures), count / (count + halves[b, a]))
            for (a, b), count in halves.items()
            if (count, place[b]) > (halves[b, a], place[a])
        ]
        return sorted(pairs, key=lambda pair: (-pair[2], -pair[3], pair[1], pair[0]))
