"""How often the replicates find each edge, and the network of the edges that they agree on."""

from collections import Counter
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from bnlab.errors import MAX_CELLS
from bnlab.structure.dags import parents_in
from bnlab.structure.problem import LearningProblem, reversible_under


class Strength(NamedTuple):
    """A row of `BootstrapResult.table`, by position."""

    source: int
    target: int
    strength: float
    direction: float


def edge_strengths(problem: LearningProblem, structures: Sequence[np.ndarray]) -> list[Strength]:
    """Each pair of variables that some structure joins, in its commoner direction. The strongest comes first."""
    halves: Counter[tuple[int, int]] = Counter()  # a reversible edge gives one half to each direction
    for structure in structures:
        reversible = set(reversible_under(problem.constraints, structure, problem.cases.interventions))
        for parent, child in structure.tolist():
            halves[parent, child] += 1
            halves[(child, parent) if (parent, child) in reversible else (parent, child)] += 1

    def agreement(structure: np.ndarray) -> int:
        return sum(halves[a, b] + halves[b, a] - len(structures) for a, b in structure.tolist())

    # Where both directions are equally common, the most typical replicate decides. If each such pair were decided
    # on its own, they would make false v-structures.
    parents = parents_in(len(problem.cases.names), max(structures, key=agreement))
    place = np.argsort(list(TopologicalSorter(dict(enumerate(parents))).static_order()))
    strengths = []
    for (a, b), forward in halves.items():
        backward = halves[b, a]
        if (forward, place[b]) > (backward, place[a]):
            both = forward + backward
            strengths.append(Strength(a, b, both / 2 / len(structures), forward / both))
    return sorted(strengths, key=lambda edge: (-edge.strength, -edge.direction, edge.target, edge.source))


def consensus_structure(problem: LearningProblem, strengths: Sequence[Strength], threshold: float) -> np.ndarray:
    """The required edges, and then each strong one in turn, as far as it fits."""
    import networkx as nx

    allowed, required, max_parents = problem.constraints
    graph = nx.from_numpy_array(required.T, create_using=nx.DiGraph)

    def fits(parent: int, child: int) -> bool:
        family = [parent, child, *graph.predecessors(child)]
        is_small = len(family) <= max_parents + 1 and problem.cases.sizes[family].prod(dtype=float) <= MAX_CELLS
        return allowed[child, parent] and is_small and not nx.has_path(graph, child, parent)

    for source, target, strength, direction in strengths:
        if strength < threshold or graph.has_edge(source, target):
            continue
        if fits(source, target):
            graph.add_edge(source, target)
        elif direction < 1 and fits(target, source):
            graph.add_edge(target, source)
    return np.array(graph.edges)
