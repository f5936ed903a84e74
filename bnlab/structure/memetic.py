"""The default learner: a GA over orderings, in which every child climbs to a local optimum before it competes.

An ordering is decoded by the best parent sets in the pools. Children climb on the pools as they stand; then the pools
grow around the children's sets; and so on in turns, until the pools have nothing new. While children climb nothing
writes to the pools, and while pools grow each belongs to one thread, so the number of threads changes no result.
"""

from collections.abc import Callable
from itertools import chain, combinations, islice

import numpy as np
from numpy.random import Generator

from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.operators import random_index, scatter_mutation
from bnlab.evolution.parallel import map_in_time, out_of_time, parallel_map
from bnlab.structure.insertion import climb
from bnlab.structure.learner import Orderings, Task
from bnlab.structure.pools import Pools, grow, survey

TEAM = 4  # children that climb at once
EXPLORED = 8  # unused sets that each pool grows around, after a generation without gain
SURVEYED = 50_000  # families that a generation surveys, or more to cover all pairs of parents in five
WIDE = 200  # with more variables, a survey is so dear that it waits for a generation without gain
SHARE = 4_000_000  # families × rows that a thread takes on at a time
BUDGET = 180e6  # of work, for up to 80 variables: about a second at 5,000 rows


class MemeticGA(Orderings):
    mutate = staticmethod(scatter_mutation)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        n, rows = task.n, len(task.scorer.counter.weights)
        self.defaults = {"population": 16, "mutation_rate": 1.0, "patience": min(max(n, 15), 40)}
        self.pools = Pools.empty(n, task.constraints.max_parents)
        self.bare = self.pools.packed([np.nonzero(row)[0] for row in task.constraints.required])
        size = min(SHARE // (n * rows) + 1, max(n // 4, 8))
        self.shares = [np.arange(start, min(start + size, n)) for start in range(0, n, size)]
        self.best, self.surveyed, self.climbing = -np.inf, 0, 0

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        self._sow(self.bare[None])
        return map_in_time(lambda genome: self._climbed(self.repaired(genome), 0, moving=False)[0], genomes)

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        is_stuck = population[0].fitness <= self.best
        if is_stuck or (self.climbing and self.task.n <= WIDE):
            self._survey()
        if is_stuck:
            self._grow(self.pools.untried(EXPLORED, rng))
        # At first a child climbs alone: the pools grow deep before they grow wide, so a good network comes early.
        size = TEAM if self.climbing else 1
        self.best, extended = population[0].fitness, population[:]
        while children and not out_of_time():
            self._weed(extended)
            extended += self._improved([self.repaired(child) for child in children[:size]], rng)
            children, size = children[size:], min(size + 1, TEAM)
        return extended

    def decode(self, individual: Individual) -> np.ndarray:
        sizes, parents = individual.solution[:, :1], individual.solution[:, 1:]
        children, k = np.nonzero(np.arange(parents.shape[1]) < sizes)
        return np.column_stack((parents[children, k], children))

    def budget_used(self) -> float:
        return (self.climbing + 5 * self.pools.work.sum()) / BUDGET / max(self.task.n / 80, 1) ** 1.5

    def checkpoint(self) -> Callable[[], None]:
        pools, progress = self.pools.copy(), (self.best, self.surveyed, self.climbing)

        def undo() -> None:
            self.pools.restore(pools)
            self.best, self.surveyed, self.climbing = progress

        return undo

    def _improved(self, orders: list[Genome], rng: Generator) -> list[Individual]:
        """The children after climbing and growing the pools in turns."""
        while True:
            seeds = [random_index(rng, 2**32) for _ in orders]
            team, work = zip(
                *parallel_map(lambda job: self._climbed(*job), zip(orders, seeds, strict=True)), strict=True
            )
            self.climbing += sum(work)
            if out_of_time() or not self._grow(np.array([child.solution for child in team])):
                return list(team)

    def _climbed(self, order: Genome, seed: int, moving: bool = True) -> tuple[Individual, int]:
        sets = np.empty_like(self.bare)
        score, work = climb(self.pools, order, sets, moving, seed)
        return Individual(order, score, sets), work

    def _grow(self, sets: np.ndarray) -> int:
        return sum(map_in_time(lambda share: grow(*self.task[:2], self.pools, share, sets), self.shares))

    def _sow(self, sets: np.ndarray) -> None:
        """Start the empty pools. Those that time does not reach still get their required parents."""
        self._grow(sets)
        unsown = np.flatnonzero(self.pools.sizes == 0)
        if len(unsown):
            grow(self.task.scorer, self.task.constraints._replace(max_parents=0), self.pools, unsown, sets[:1])

    def _weed(self, population: list[Individual]) -> None:
        """Start the pools that are nearly full again, from the sets that the fittest use."""
        full = self.pools.sizes > 0.75 * self.pools.scores.shape[1]
        if full.any():
            self.pools.sizes[full] = 0
            fittest = sorted(population, key=lambda one: -one.fitness)[:4]
            self._sow(np.array([self.bare] + [individual.solution for individual in fittest]))

    def _survey(self) -> None:
        """Try the next batch of all small parent sets, pairs first."""
        n, most = self.task.n, self.task.constraints.max_parents
        count = max(SURVEYED // n**2, min(n // 5 + 1, WIDE**3 // 5 // n**2), 1)
        if self.surveyed < n - 1:  # the pairs end a batch, so a short search pays for no triples
            count = min(count, n - 1 - self.surveyed)
        if self.surveyed < max(n, 10 * SURVEYED // n**2):
            every = chain.from_iterable(combinations(range(n - 1), size) for size in range(1, min(most, 5)))
            bases = self.pools.packed(list(islice(every, self.surveyed, self.surveyed + count)))
            self.surveyed += count
            map_in_time(lambda share: survey(*self.task[:2], self.pools, share, bases), self.shares)
