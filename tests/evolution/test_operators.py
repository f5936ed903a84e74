from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import operators
from bnlab.evolution.algorithm import Individual

RNG = np.random.default_rng(0)
pairs_of_orderings = st.integers(1, 12).flatmap(lambda n: st.tuples(*[st.permutations(range(n)).map(np.array)] * 2))


def bits(text):
    return np.array(list(map(int, text)))


def text(genome):
    return "".join(map(str, genome))


@pytest.mark.parametrize(
    ("a", "b", "cut", "children"),
    [("110", "101", 2, ["111", "100"]), ("001001000", "000000110", 6, ["001001110", "000000000"])],
)
def test_one_point_crossover_gives_the_papers_examples(a, b, cut, children):
    assert list(map(text, operators.one_point_crossover(bits(a), bits(b), RNG, cut))) == children


@pytest.mark.parametrize(("parent", "bit", "child"), [("100", 3, "101"), ("010001000", 7, "010001100")])
def test_a_bit_flip_gives_the_papers_examples(parent, bit, child):
    assert text(operators.bit_flip_mutation(bits(parent), RNG, bit - 1)) == child


@pytest.mark.parametrize("cross", [operators.one_point_crossover, operators.uniform_crossover])
def test_crossing_bits_gives_each_gene_to_one_child(cross):
    first, second = cross(np.zeros(40, int), np.ones(40, int), np.random.default_rng(0))
    assert (first + second == 1).all()
    assert 0 < first.sum() < 40


@pytest.mark.parametrize(
    "cross", [operators.order_crossover, operators.cycle_crossover, operators.partially_mapped_crossover]
)
@given(pairs_of_orderings)
def test_crossing_orderings_gives_orderings_and_spares_the_parents(cross, parents):
    before = [parent.tolist() for parent in parents]
    for child in (
        *cross(*parents, RNG),
        operators.swap_mutation(parents[0], RNG),
        operators.scatter_mutation(parents[0], RNG),
        operators.insertion_mutation(parents[1], RNG),
    ):
        assert sorted(child) == sorted(before[0])
    assert [parent.tolist() for parent in parents] == before


def test_crossovers_of_orderings_give_hand_worked_children(monkeypatch):
    monkeypatch.setattr("bnlab.evolution.operators._stretch", lambda *_: (2, 4))
    a, b = bits("012345"), bits("254013")
    assert list(map(text, operators.order_crossover(a, b, RNG))) == ["542301", "124035"]
    assert list(map(text, operators.partially_mapped_crossover(a, b, RNG))) == ["314025", "452310"]
    assert list(map(text, operators.cycle_crossover(bits("012345"), bits("120543"), RNG))) == ["012543", "120345"]


@pytest.mark.parametrize(
    ("select", "shares"),
    [
        (operators.tournament_selection, [1 / 9, 5 / 9, 3 / 9]),
        (operators.rank_selection, [1 / 6, 3 / 6, 2 / 6]),
        (operators.roulette_selection, [0, 0.9, 0.1]),
    ],
)
def test_selection_draws_parents_in_the_right_shares(select, shares):
    population = [Individual(np.zeros(1), fitness) for fitness in (-20.0, -11.0, -19.0)]
    drawn = Counter(parent.fitness for pair in select(population, 5000, np.random.default_rng(0)) for parent in pair)
    assert [drawn[individual.fitness] / 10_000 for individual in population] == pytest.approx(shares, abs=0.02)
