"""The GA over orderings of Larrañaga et al. (1996): an ordering is as fit as the network that K2 builds from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.compiling import kernel
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.parallel import map_in_time
from bnlab.structure.constraints import Constraints
from bnlab.structure.k2 import k2_family
from bnlab.structure.learner import Orderings, edges_of
from bnlab.structure.scores import Scorer


class OrderingGA(Orderings):
    defaults: Mapping[str, Any] = {"population": 30, "mutation_rate": 0.8, "patience": 25}

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        return map_in_time(self._decode, genomes)

    def _decode(self, genome: Genome) -> Individual:
        order, matrix = self.repaired(genome), self.task.constraints.required.copy()
        return Individual(order, _k2_network(self.task.scorer, self.task.constraints, order, matrix), edges_of(matrix))


@kernel
def _k2_network(scorer: Scorer, constraints: Constraints, order: np.ndarray, matrix: np.ndarray) -> float:
    score = 0.0
    for place, child in enumerate(order):
        score += k2_family(scorer, constraints, child, order[:place], matrix[child])
    return score
