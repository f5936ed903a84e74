import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import bnlab
from bnlab.network.model import parts_of
from bnlab.operators import set_crossover

FITNESSES = pytest.mark.parametrize("fitness", ["information", "confidence"])


def genomes(search):
    return [one.genome.tolist() for one in search.population]


@FITNESSES
def test_generations_replays_a_search_that_was_stepped_and_continued(alarm, fitness):
    search = bnlab.RuleSearch(alarm, "CO", fitness=fitness, seed=3, n_jobs=1).step()
    early = search.result
    before = repr(early)
    search.run(generations=2).step()
    replay = bnlab.RuleSearch(alarm, "CO", fitness=fitness, seed=3, n_jobs=2, generations=4).run()
    assert genomes(search) == genomes(replay)
    assert (search.result.fitness, repr(search.result)) == (replay.result.fitness, repr(replay.result))
    assert (repr(early), len(early.history)) == (before, 2)


def test_a_search_stopped_within_a_generation_goes_on_as_if_it_had_not_been(alarm):
    calls = []

    def cross(a, b, rng):
        calls.append(None)
        if len(calls) == 15:
            stopper = threading.Thread(target=search.stop)
            stopper.start()
            stopper.join()
        return set_crossover(a, b, rng)

    search = bnlab.RuleSearch(alarm, "CO", cross=cross)
    assert search.run().generation == 1
    assert genomes(search.run(generations=2)) == genomes(bnlab.RuleSearch(alarm, "CO").run(generations=3))


def test_with_no_time_there_is_still_a_result(alarm):
    assert bnlab.extract_rules(alarm, "CO", time_limit=0).history["generation"].tolist() == [0]


@FITNESSES
def test_the_best_never_falls_and_the_population_keeps_its_size(asia, fitness):
    search = bnlab.RuleSearch(asia, "dysp", fitness=fitness, population=8, offspring=2, max_rules=5, alpha=50)
    for _ in range(6):
        assert len(search.step().population) == 8
        assert all(len(one.genome) <= 5 and one.genome.shape[1] == 8 for one in search.population)
    assert search.history["best"].is_monotonic_increasing
    assert search.history["diversity"].between(0, 1).all()


def test_local_search_can_be_turned_off_and_never_touches_generation_0(asia):
    def best(**options):
        return (
            bnlab.extract_rules(asia, "dysp", fitness="confidence", generations=5, **options).history["best"].tolist()
        )

    plain, improved = best(alpha=0), best()
    assert plain == best(local_rounds=0)
    assert plain[0] == improved[0] < plain[-1] < improved[-1]


def test_a_first_population_from_the_network_seldom_holds_rare_states(asia):
    def share_of_visitors(kind):
        search = bnlab.RuleSearch(asia, "dysp", fitness="confidence", first_population=kind, population=100)
        states = np.concatenate([one.genome[:, parts_of(asia).index("asia")] for one in search.population])
        return np.mean(states[states >= 0] == asia.states["asia"].index("yes"))

    assert share_of_visitors("network") < 0.06
    assert 0.35 < share_of_visitors("uniform") < 0.65


def test_crossover_deals_every_rule_and_keeps_the_children_even():
    a, b = np.arange(14).reshape(7, 2), np.array([[0, 1], [50, 51]])
    for seed in range(20):
        first, second = (child.tolist() for child in set_crossover(a, b, np.random.default_rng(seed)))
        assert sorted(first + second) == sorted(a.tolist() + b.tolist())
        assert abs(len(first) - len(second)) == 1
        assert [0, 1] in first
        assert [0, 1] in second


def test_a_students_operator_cannot_break_the_limits(asia):
    def scramble(genome, rng):
        return np.maximum(rng.integers(-3, 2, (30, 8)), [-1] * 7 + [0])

    options = {"among": ["smoke", "xray"], "max_rules": 3, "max_conditions": 1}
    search = bnlab.RuleSearch(asia, "dysp", mutate=scramble, mutation_rate=1, **options).run(generations=3)
    rows = np.concatenate([one.genome for one in search.population])
    assert max(len(one.genome) for one in search.population) <= 3
    assert ((rows[:, :7] >= 0).sum(axis=1) == 1).all()
    assert {asia.variables[column] for column in rows[:, :7].argmax(axis=1)} == {"smoke", "xray"}


@pytest.mark.parametrize("bad", [np.full((1, 8), 2), np.full((1, 8), -1), np.zeros((1, 3)), np.zeros(8)])
def test_an_operator_that_returns_a_bad_genome_is_named(asia, bad):
    def slip(genome, rng):
        return bad

    with pytest.raises(bnlab.InputError, match="'slip' returned a bad genome"):
        bnlab.extract_rules(asia, "dysp", mutate=slip)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "dsyp"}, "Did you mean 'dysp'"),
        ({"network": "asia"}, "Expected a network"),
        ({"fitness": "confidance"}, "Did you mean 'confidence'"),
        ({"max_rule": 3}, "Did you mean 'max_rules'"),
        ({"max_rules": 0}, "max_rules"),
        ({"max_conditions": 1.5}, "max_conditions"),
        ({"min_probability": 70}, "min_probability"),
        ({"among": "smoke"}, "list of variables"),
        ({"among": ["smok"]}, "Did you mean 'smoke'"),
        ({"among": ["dysp"]}, "other than the target"),
        ({"beta": -1}, "beta"),
        ({"alpha": 101}, "alpha"),
        ({"first_population": "random"}, "uniform"),
        ({"min_cases": -1}, "min_cases"),
        ({"method": "papre"}, "Did you mean 'paper'"),
        ({"method": "paper", "fitness": "information"}, "has the fitness 'confidence'"),
    ],
)
def test_bad_arguments_are_refused_by_name(asia, options, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.extract_rules(**{"network": asia, "target": "dysp"} | options)


def test_rules_and_chains_are_the_same_without_the_compiler():
    script = (
        "import bnlab; rules = bnlab.extract_rules(bnlab.datasets.network('cancer'), 'Cancer', generations=1);"
        "print(ascii(rules), ascii(rules.chains()))"
    )
    plain = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    rules = bnlab.extract_rules(bnlab.datasets.network("cancer"), "Cancer", generations=1)
    assert plain.decode().strip() == f"{rules!a} {rules.chains()!a}"
