"""The stock operators. Each is a plain function, and any search takes one of your own in its place:

select(population, n_pairs, rng) -> pairs of individuals
cross(genome, genome, rng) -> (genome, genome)
mutate(genome, rng) -> genome
"""

from bnlab.evolution.operators import (
    bit_flip_mutation,
    cycle_crossover,
    insertion_mutation,
    one_point_crossover,
    order_crossover,
    partially_mapped_crossover,
    rank_selection,
    roulette_selection,
    scatter_mutation,
    set_crossover,
    swap_mutation,
    tournament_selection,
    uniform_crossover,
)

__all__ = [
    "bit_flip_mutation",
    "cycle_crossover",
    "insertion_mutation",
    "one_point_crossover",
    "order_crossover",
    "partially_mapped_crossover",
    "rank_selection",
    "roulette_selection",
    "scatter_mutation",
    "set_crossover",
    "swap_mutation",
    "tournament_selection",
    "uniform_crossover",
]
