"""The default search: a GA over orderings, in which every child climbs to a local optimum before it competes.

An ordering is decoded by each variable's best candidate parent set (candidates.py), and it climbs by moving one
variable at a time (insertion.py). The candidates are found as the search needs them, in three ways:

1. The sets that a child uses are expanded, and the child climbs again, until that brings no new candidate.
2. After a generation of little gain, some sets that no child has used are expanded.
3. All small sets are enumerated, in batches. That finds parents that help only together, such as those of an XOR.

While children climb, nothing writes to the candidates. While sets are expanded, each variable belongs to one thread.
So the number of threads changes no result.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice

import numpy as np
from numpy.random import Generator

from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.operators import random_index, scatter_mutation
from bnlab.evolution.parallel import map_in_time, out_of_time, parallel_map
from bnlab.structure.dags import as_matrix, edges_of
from bnlab.structure.learners.candidates import ParentSets, expand
from bnlab.structure.learners.insertion import climb
from bnlab.structure.learners.learner import Task
from bnlab.structure.learners.ordering import OrderingGA

CLIMBERS = 4  # children that climb at once. More would keep more threads busy, but learn less from each other.
SHARED_CLIMBS = 16  # with fewer variables, a climb is over before another thread has woken
SMALL_GAIN = 1e-4  # a share of the score. When a generation gains less, new candidates help more than new orderings.
UNUSED_SETS = 8  # of each variable, that way 2 expands. They cost as much as a few generations of climbing.
ENUMERATED = 50_000  # families in a batch of way 3, which cost about as much as one generation
WIDE = 200  # with more variables, even the pairs of parents are too many to enumerate
THREAD_WORK = 4_000_000  # families × rows that a thread takes on at a time: a few milliseconds, so a time limit holds

# Work is counted, not timed. Its unit is one candidate set that a climb reads.
SECOND = 180e6  # about a second of work
COUNTING = 5  # the work of one pass over the bitset of a state, on a table of USUAL_ROWS
USUAL_ROWS = 5_000  # up to so many rows and variables, a second of work leaves little to gain
USUAL_VARIABLES = 80
FREE_SECONDS = 3  # that a user hardly minds waiting for nothing
GAIN_A_SECOND = 4e-4  # a share of the score that is worth a further second


@dataclass
class _Progress:
    best: float = -np.inf
    is_stuck: bool = False  # whether the latest generation gained little
    n_enumerated: int = 0
    climbing: int = 0  # the work of all climbs
    refining_from: tuple[float, float] | None = None  # the best fitness, and the seconds of work, when refining began


class MemeticGA(OrderingGA):
    mutate = staticmethod(scatter_mutation)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        n = task.n
        rows = len(task.scorer.counter.weights)
        # A child that is not mutated climbs back to its parent. Few variables have few local optima to wait for.
        self.defaults = {"population": 16, "mutation_rate": 1.0, "patience": min(max(n, 15), 40)}
        self.candidates = ParentSets.empty(task.constraints)
        size = min(THREAD_WORK // (n * rows) + 1, max(n // 4, 8))  # at least four groups, unless they would be tiny
        self.groups = [np.arange(start, min(start + size, n)) for start in range(0, n, size)]
        self.progress = _Progress()

    def evaluate(self, genomes: list[Genome], rng: Generator) -> list[Individual]:
        """Generation 0 is only decoded, so that there is a network at once."""

        def decoded(genome: Genome) -> Individual:
            order = self.repaired(genome)
            matrix = np.zeros((self.task.n, self.task.n), bool)
            score, _ = climb(self.candidates, order, matrix, False, 0)
            return Individual(order, score, edges_of(matrix))

        self._initialise([])
        return map_in_time(decoded, genomes)

    def extend(self, population: list[Individual], children: list[Genome], rng: Generator) -> list[Individual]:
        progress = self.progress
        n = self.task.n
        is_first = not progress.climbing
        if progress.is_stuck or (n <= WIDE and not is_first):
            self._enumerate()
        if progress.is_stuck:
            self._expand(self.candidates.unexpanded(UNUSED_SETS))
        # The very first child climbs alone, so that the candidates grow deep and a good network comes early.
        size = 1 if is_first else CLIMBERS
        extended = population[:]
        while children and not out_of_time():
            self._prune(extended)
            extended += self._climbed([self.repaired(child) for child in children[:size]], rng)
            children = children[size:]
            size = min(size + 1, CLIMBERS)

        progress.best = max(individual.fitness for individual in extended)
        progress.is_stuck = progress.best - population[0].fitness <= SMALL_GAIN * abs(progress.best)
        if progress.refining_from is None and (n > WIDE or progress.n_enumerated >= n - 1):
            progress.refining_from = progress.best, self._seconds(len(self.task.scorer.counter.weights))
        return extended

    def budget_used(self) -> float:
        """There are two budgets, and the first to run out ends the search.

        The whole search gets a second, or more for many variables, whatever the number of rows. And once the first
        children have climbed and all pairs of parents are tried, the rest is refining, which must pay for its real
        cost by what it gains. That ends the search on a very long or very wide table.
        """
        whole = self._seconds(USUAL_ROWS) / max(self.task.n / USUAL_VARIABLES, 1) ** 1.5
        if self.progress.refining_from is None:
            return whole
        fitness, seconds = self.progress.refining_from
        earned = (self.progress.best - fitness) / max(abs(fitness), 1) / GAIN_A_SECOND
        return max(whole, (self._seconds(len(self.task.scorer.counter.weights)) - seconds) / (FREE_SECONDS + earned))

    def checkpoint(self) -> Callable[[], None]:
        candidates = self.candidates.copy()
        progress = replace(self.progress)

        def undo() -> None:
            self.candidates.restore(candidates)
            self.progress = progress

        return undo

    def _seconds(self, rows: int) -> float:
        """The work so far, in seconds of a usual computer, if the table has so many rows."""
        counting = COUNTING * max(rows / USUAL_ROWS, 1) * self.candidates.work.sum()
        return (self.progress.climbing + counting) / SECOND

    def _climbed(self, orders: list[Genome], rng: Generator) -> list[Individual]:
        """Way 1: the orderings climb, and the sets that they use are expanded, in turns."""
        for_each = parallel_map if self.task.n >= SHARED_CLIMBS else map
        while True:
            matrices = np.zeros((len(orders), self.task.n, self.task.n), bool)
            jobs = [(order, matrices[k], True, random_index(rng, 2**32)) for k, order in enumerate(orders)]
            scores, work = zip(*for_each(lambda job: climb(self.candidates, *job), jobs), strict=True)
            self.progress.climbing += sum(work)
            if out_of_time() or not self._expand(matrices):
                return list(map(Individual, orders, scores, map(edges_of, matrices)))

    def _expand(self, matrices: np.ndarray, starts: list[int] | None = None) -> int:
        """`expand` for all the variables, on the threads. Returns the number of new candidates."""
        scorer = self.task.scorer
        constraints = self.task.constraints
        sets = matrices, np.array(starts or [0] * len(matrices))
        return sum(map_in_time(lambda group: expand(scorer, constraints, self.candidates, group, *sets), self.groups))

    def _initialise(self, individuals: list[Individual]) -> None:
        """Start the empty lists of candidates from the required parents, and from the sets that the individuals use."""
        scorer = self.task.scorer
        constraints = self.task.constraints
        n = self.task.n
        matrices = np.array([constraints.required, *(as_matrix(n, one.solution) for one in individuals)])
        self._expand(matrices)
        not_reached = np.flatnonzero(self.candidates.n_sets == 0)
        if len(not_reached):  # time is up, but every variable needs its required parents
            expand(scorer, constraints, self.candidates, not_reached, matrices, np.array([n]))

    def _prune(self, population: list[Individual]) -> None:
        """Start again the lists that the next climbs could fill. They keep what the fittest individuals use."""
        is_full = self.candidates.n_sets > 0.75 * self.candidates.scores.shape[1]
        if is_full.any():
            self.candidates.n_sets[is_full] = 0
            self._initialise(sorted(population, key=lambda one: -one.fitness)[:CLIMBERS])

    def _enumerate(self) -> None:
        """Way 3: try the next batch of pairs of parents, or after them of larger sets, up to five parents.

        A batch takes some smaller sets, and extends each by every later variable, for every child: n² families each.
        """
        n = self.task.n
        constraints = self.task.constraints
        done = self.progress.n_enumerated
        if done >= max(n, 10 * ENUMERATED // n**2):  # after the pairs and ten batches, more seldom finds anything
            return
        # All pairs take five batches. On a wide table a batch has no more families than it has at WIDE.
        count = max(ENUMERATED // n**2, min(n // 5 + 1, WIDE**3 // 5 // n**2), 1)
        if done < n - 1:  # the pairs end a batch, so that a short search pays for no triples
            count = min(count, n - 1 - done)
        every = chain.from_iterable(combinations(range(n - 1), k) for k in range(1, min(constraints.max_parents, 5)))
        if batch := list(islice(every, done, done + count)):
            masks = np.zeros((len(batch), 1, n), bool)
            for mask, parents in zip(masks, batch, strict=True):
                mask[0, parents] = True
            self._expand(constraints.required | masks, [parents[-1] + 1 for parents in batch])
        self.progress.n_enumerated += count
