"""The stock operators: selection, then crossover and mutation for bits, for permutations and for sets.

A genome is an array of integers, and `rng` is NumPy's generator of random numbers. No operator changes its arguments.
"""

import numpy as np
from numpy.random import Generator

from bnlab.evolution.algorithm import Genome, Individual

Pairs = list[tuple[Individual, Individual]]


def random_index(rng: Generator, count: int) -> int:
    """A random whole number below `count`. This takes a tenth of the time of `rng.integers`."""
    return int(rng.random() * count)


# Selection


def tournament_selection(population: list[Individual], n_pairs: int, rng: Generator, size: int = 2) -> Pairs:
    """Each parent is the fittest of `size` individuals drawn at random.

    >>> population = [Individual(np.zeros(1), fitness) for fitness in (-9, -5, -4)]
    >>> [(a.fitness, b.fitness) for a, b in tournament_selection(population, 2, np.random.default_rng(1))]
    [(-5, -4), (-9, -4)]
    """
    entrants = rng.integers(len(population), size=(2 * n_pairs, size))
    winners = _fitness(population)[entrants].argmax(axis=1)
    return _pairs(population, entrants[np.arange(2 * n_pairs), winners])


def rank_selection(population: list[Individual], n_pairs: int, rng: Generator) -> Pairs:
    """Each parent is drawn in proportion to its rank, the least fit having rank 1.

    >>> population = [Individual(np.zeros(1), fitness) for fitness in (-9, -5, -4)]
    >>> [(a.fitness, b.fitness) for a, b in rank_selection(population, 2, np.random.default_rng(1))]
    [(-4, -4), (-9, -4)]
    """
    return _spin(population, _fitness(population).argsort(kind="stable").argsort() + 1.0, n_pairs, rng)


def roulette_selection(population: list[Individual], n_pairs: int, rng: Generator) -> Pairs:
    """Each parent is drawn in proportion to its lead over the least fit, since scores are negative.

    >>> population = [Individual(np.zeros(1), fitness) for fitness in (-9, -5, -4)]
    >>> [(a.fitness, b.fitness) for a, b in roulette_selection(population, 2, np.random.default_rng(1))]
    [(-4, -4), (-5, -4)]
    """
    lead = _fitness(population) - _fitness(population).min()
    return _spin(population, lead if lead.any() else lead + 1, n_pairs, rng)


def _fitness(population: list[Individual]) -> np.ndarray:
    return np.array([individual.fitness for individual in population], float)


def _spin(population: list[Individual], shares: np.ndarray, n_pairs: int, rng: Generator) -> Pairs:
    return _pairs(population, rng.choice(len(population), 2 * n_pairs, p=shares / shares.sum()))


def _pairs(population: list[Individual], chosen: np.ndarray) -> Pairs:
    parents = [population[position] for position in chosen.tolist()]
    return list(zip(parents[::2], parents[1::2], strict=True))


# Bits, or any genes that are independent of each other


def one_point_crossover(a: Genome, b: Genome, rng: Generator, cut: int | None = None) -> tuple[Genome, Genome]:
    """The parents with their tails swapped, after gene number `cut` or a random one.

    >>> one_point_crossover(np.array([1, 1, 0]), np.array([1, 0, 1]), np.random.default_rng(), cut=2)
    (array([1, 1, 1]), array([1, 0, 0]))
    """
    cut = 1 + random_index(rng, len(a) - 1) if cut is None else cut
    return np.concatenate((a[:cut], b[cut:])), np.concatenate((b[:cut], a[cut:]))


def uniform_crossover(a: Genome, b: Genome, rng: Generator) -> tuple[Genome, Genome]:
    """The parents with each gene swapped at the toss of a coin.

    >>> uniform_crossover(np.array([0, 0, 0, 0]), np.array([1, 1, 1, 1]), np.random.default_rng(0))
    (array([0, 1, 1, 1]), array([1, 0, 0, 0]))
    """
    swapped = rng.random(len(a)) < 0.5
    first = a.copy()
    second = b.copy()
    first[swapped] = b[swapped]
    second[swapped] = a[swapped]
    return first, second


def bit_flip_mutation(genome: Genome, rng: Generator, bit: int | None = None) -> Genome:
    """The genome with one bit flipped: the one at index `bit`, or a random one.

    >>> bit_flip_mutation(np.array([1, 0, 0]), np.random.default_rng(), bit=2)
    array([1, 0, 1])
    """
    child = genome.copy()
    if len(child):
        bit = random_index(rng, len(child)) if bit is None else bit
        child[bit] = not child[bit]
    return child


# Permutations of 0 … n − 1, in which every gene must stay exactly once


def order_crossover(a: Genome, b: Genome, rng: Generator) -> tuple[Genome, Genome]:
    """Each child keeps a stretch of one parent in place, and has the other genes in the other parent's order.

    >>> order_crossover(np.array([0, 1, 2, 3, 4]), np.array([4, 2, 0, 3, 1]), np.random.default_rng(0))
    (array([4, 1, 2, 3, 0]), array([1, 2, 0, 3, 4]))
    """
    start, end = _stretch(len(a), rng)

    def child(kept: Genome, other: Genome) -> Genome:
        is_free = np.ones(len(kept), bool)
        is_free[kept[start:end]] = False
        rest = other[is_free[other]]
        return np.concatenate((rest[:start], kept[start:end], rest[start:]))

    return child(a, b), child(b, a)


def cycle_crossover(a: Genome, b: Genome, rng: Generator) -> tuple[Genome, Genome]:
    """Every gene keeps the place that it has in one parent: the cycles of places go to the children in turn.

    >>> cycle_crossover(np.array([0, 1, 2, 3]), np.array([1, 0, 3, 2]), np.random.default_rng())
    (array([0, 1, 3, 2]), array([1, 0, 2, 3]))
    """
    place_in_a = np.argsort(a)
    cycle_of = np.where(a == b, 0, -1)
    n_cycles = 0
    for place in range(len(a)):
        n_cycles += cycle_of[place] < 0
        while cycle_of[place] < 0:
            cycle_of[place] = n_cycles
            place = place_in_a[b[place]]
    return np.where(cycle_of % 2, a, b), np.where(cycle_of % 2, b, a)


def partially_mapped_crossover(a: Genome, b: Genome, rng: Generator) -> tuple[Genome, Genome]:
    """Each child is one parent, with the swaps that give it a stretch of the other.

    >>> partially_mapped_crossover(np.array([0, 1, 2, 3, 4]), np.array([4, 2, 0, 3, 1]), np.random.default_rng(0))
    (array([1, 2, 0, 3, 4]), array([4, 1, 2, 3, 0]))
    """
    start, end = _stretch(len(a), rng)

    def child(base: Genome, donor: Genome) -> Genome:
        genes = base.tolist()
        for place in range(start, end):
            other = genes.index(donor[place])
            genes[place], genes[other] = genes[other], genes[place]
        return np.array(genes, base.dtype)

    return child(a, b), child(b, a)


def swap_mutation(genome: Genome, rng: Generator) -> Genome:
    """The permutation with two genes swapped.

    >>> swap_mutation(np.arange(6), np.random.default_rng(0))
    array([0, 3, 2, 1, 4, 5])
    """
    child = genome.copy()
    first = random_index(rng, len(genome))
    second = random_index(rng, len(genome))
    child[first], child[second] = child[second], child[first]
    return child


def insertion_mutation(genome: Genome, rng: Generator) -> Genome:
    """The permutation with one gene moved to another place.

    >>> insertion_mutation(np.arange(6), np.random.default_rng(0))
    array([0, 2, 3, 1, 4, 5])
    """
    genes = genome.tolist()
    genes.insert(random_index(rng, len(genes)), genes.pop(random_index(rng, len(genome))))
    return np.array(genes, genome.dtype)


def scatter_mutation(genome: Genome, rng: Generator) -> Genome:
    """The permutation with some genes moved to random places: 1 to 2 as often as 10 to 20, and up to all of them.

    >>> scatter_mutation(np.arange(6), np.random.default_rng(0))
    array([2, 3, 0, 4, 1, 5])
    """
    places = np.arange(len(genome), dtype=float)
    moved = (rng.random(int(len(genome) ** rng.random())) * len(genome)).astype(int)
    places[moved] = rng.random(len(moved)) * (len(genome) + 1) - 1
    return genome[places.argsort()]


def _stretch(length: int, rng: Generator) -> tuple[int, int]:
    start, last = sorted((random_index(rng, length), random_index(rng, length)))
    return start, last + 1


# Sets, with a row for each member


def set_crossover(a: Genome, b: Genome, rng: Generator) -> tuple[Genome, Genome]:
    """The parents' rows, shuffled together and dealt evenly to two children. A row that both parents have goes to both.

    >>> first, second = set_crossover(np.array([[1], [2], [3]]), np.array([[1]]), np.random.default_rng(0))
    >>> sorted([sorted(first.ravel().tolist()), sorted(second.ravel().tolist())])
    [[1, 2], [1, 3]]
    """
    rows = np.concatenate((a, b))
    copies: dict[bytes, list[int]] = {}
    for position in rng.permutation(len(rows)).tolist():
        copies.setdefault(rows[position].tobytes(), []).append(position)
    deck = [position for positions in copies.values() for position in positions]
    return rows[deck[::2]], rows[deck[1::2]]
