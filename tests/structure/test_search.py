import itertools
import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import operators
from bnlab.evolution.parallel import limits
from bnlab.structure.learners import memetic
from bnlab.structure.search import LEARNERS, is_ga

GAS = ["memetic", "matrix", "ordering"]
OTHERS = ["k2", "hill_climb", "exact", "pc"]


def course(result):
    return result.edges, result.history.drop(columns="seconds").to_dict()


def test_threads_change_no_result(alarm):
    one, three = (bnlab.learn(alarm, generations=6, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert course(one) == course(three)


def test_the_hash_seed_changes_no_result():
    script = "import bnlab; r = bnlab.learn(bnlab.datasets.titanic()); print(r.edges, r.network.reversible, r.score)"
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


@pytest.mark.parametrize("method", GAS)
def test_steps_add_up_to_a_run(alarm, method):
    search = bnlab.StructureSearch(alarm, method, seed=3).step().run(generations=2).step()
    assert course(search.result) == course(bnlab.learn(alarm, method, seed=3, generations=4))


def interrupting(after):
    """A block in which the user interrupts, when the work has asked for the time so often."""
    asked = itertools.count()

    def check():
        if next(asked) == after:
            raise KeyboardInterrupt

    return limits(check=check)


def search_by(method, table, **options):
    return bnlab.StructureSearch(table, method, order=list(table) if method == "k2" else None, n_jobs=1, **options)


def test_an_interrupt_inside_a_generation_leaves_no_trace(alarm):
    search = search_by("memetic", alarm).step()
    with interrupting(after=8), pytest.warns(UserWarning, match="keeps generation 1"):
        search.run()
    assert course(search.run(generations=3).result) == course(bnlab.learn(alarm, generations=4))


@pytest.mark.parametrize("method", OTHERS)
@pytest.mark.parametrize("after", [1, 5])
def test_a_method_that_is_no_ga_goes_on_after_an_interrupt_as_if_there_was_none(alarm, method, after):
    table = alarm.iloc[:, :13]
    search = search_by(method, table).run(0)
    with interrupting(after), pytest.warns(UserWarning, match="interrupted, and keeps step"):
        search.run()
    assert not search.is_finished
    assert course(search.step().run().result) == course(search_by(method, table).run().result)
    assert search.is_finished
    assert search.population == []


@pytest.mark.parametrize("method", OTHERS)
def test_a_method_that_is_no_ga_says_when_time_cuts_it_short_and_can_go_on(asia, method):
    search = search_by(method, asia, seed=4, progress=False)
    with pytest.warns(UserWarning, match=f"time limit ended the method '{method}' early"):
        search.run(time_limit=0)
    assert search.run().result.edges == search_by(method, asia).run().result.edges


def test_only_the_gas_are_gas():
    assert [method for method in LEARNERS if is_ga(method)] == GAS


@pytest.mark.parametrize("method", OTHERS)
@pytest.mark.parametrize(
    "setting", [{"patience": 10}, {"generations": 1}, {"population": 9}, {"mutate": operators.swap_mutation}]
)
def test_a_method_that_is_no_ga_refuses_the_settings_of_one(asia, method, setting):
    (name,) = setting
    with pytest.raises(bnlab.InputError, match=f"'{method}' cannot use {name}.*'memetic'") as caught:
        search_by(method, asia, **setting)
    assert [argument.name for argument in caught.value.message.arguments] == [name]
    search_by(method, asia, **{name: None})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": "nonsense"}, "cannot use alpha.*'pc'"),
        ({"method": "exact", "alpha": 0.01}, "cannot use alpha"),
        ({"test": "g"}, "cannot use test"),
        ({"method": "ordering", "local_search": True}, "cannot use local_search.*'matrix'"),
        ({"score": "bic", "ess": 10}, "ess is for score='bdeu'"),
        ({"select": operators.rank_selection, "tournament": 5}, "tournament would do nothing"),
    ],
)
def test_an_argument_that_would_do_nothing_is_refused(asia, options, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.learn(asia, **options)


@pytest.mark.parametrize("method", ["memetic", "pc"])
@pytest.mark.parametrize("values", ["yes", pd.Categorical(["yes"] * 2000, ["no", "yes"]), [1.5, None] * 1000])
def test_a_constant_outcome_gets_a_message(asia, method, values):
    with pytest.warns(UserWarning, match="outcome 'cured' has the same value in every case"):
        assert bnlab.learn(asia.assign(cured=values), method, outcome="cured").network.parents("cured") == []


def test_with_no_time_at_all_a_network_still_comes_back(learn, oracle, asia):
    with warnings.catch_warnings(action="ignore"):
        result = learn(asia, time_limit=0, required=[("asia", "dysp")])
    assert ("asia", "dysp") in result.edges
    assert len(result.history) == 1
    assert result.score == pytest.approx(oracle.score(asia, result.edges))


def test_each_generations_network_has_that_generations_score(asia):
    result = bnlab.learn(asia, "matrix", score="bic", generations=12)
    scores = [bnlab.score(asia, result.network_at(generation).edges) for generation in range(13)]
    assert scores == pytest.approx(result.history["best"].tolist())
    assert scores[0] < scores[-1]
    with pytest.raises(bnlab.InputError, match="generation"):
        result.network_at(13)


@pytest.mark.parametrize("cross", [operators.cycle_crossover, operators.partially_mapped_crossover])
def test_other_operators_also_find_the_optimum(asia, cross):
    result = bnlab.learn(asia, cross=cross, mutate=operators.swap_mutation, select=operators.roulette_selection)
    assert result.score == bnlab.learn(asia, "exact").score


@pytest.mark.parametrize(("method", "message"), [("memetic", "each number from 0 to 7 once"), ("matrix", "64 bits")])
def test_an_operator_that_breaks_the_genome_is_named(asia, method, message):
    def all_twos(genome, rng):
        return np.full(len(genome), 2)

    with pytest.raises(bnlab.InputError, match=f"(?s)'all_twos'.*{message}"):
        bnlab.learn(asia, method, mutate=all_twos)


def test_a_result_survives_pickling(asia):
    result = bnlab.learn(asia)
    assert pickle.loads(pickle.dumps(result)).network == result.network


def test_an_interrupt_ends_a_job_of_many_searches_as_a_whole(asia):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bnlab.bootstrap(asia, 3, n_jobs=1, select=interrupt)
    with pytest.raises(KeyboardInterrupt):
        bnlab.BNClassifier(select=interrupt).fit(asia.drop(columns="dysp"), asia["dysp"])


def test_the_budget_ends_a_run_unless_the_user_bounds_it(monkeypatch, alarm):
    monkeypatch.setattr(memetic, "SECOND", 1e6)
    search = bnlab.StructureSearch(alarm).run()
    first = search.generation
    assert first < search.run().generation < 15 < len(bnlab.learn(alarm, patience=15).history)


def test_on_a_long_table_the_search_ends_when_it_gains_nothing_but_not_before_it_has_tried_all_pairs(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(1000, 60)))
    table[0] = table[58] ^ table[59]
    usual = bnlab.learn(table, score="bic")
    monkeypatch.setattr(memetic, "USUAL_ROWS", 1)  # so that these rows are as dear as five million
    long = bnlab.learn(table, score="bic")
    assert len(long.history) < len(usual.history) / 2
    assert long.score > bnlab.score(table, []) + 600


def test_a_time_limit_takes_the_place_of_the_budget(monkeypatch):
    monkeypatch.setattr(memetic, "SECOND", 1)
    table = bnlab.datasets.network("asia").sample(200)
    assert len(bnlab.learn(table).history) < 3
    assert len(bnlab.learn(table, time_limit=60).history) > 15  # its patience


def test_a_long_history_does_not_keep_a_genome_for_each_generation():
    table = bnlab.datasets.network("andes").sample(200)
    short, long = (bnlab.learn(table, "matrix", population=10, generations=count) for count in (0, 30))
    assert long.history["best"].nunique() > 3
    assert len(pickle.dumps(long)) - len(pickle.dumps(short)) < 2 * table.shape[1] ** 2  # the bits of two genomes


def test_a_population_of_too_many_bits_is_refused():
    with pytest.raises(bnlab.InputError, match="10,000 genomes of 49,729 bits"):
        bnlab.learn(bnlab.datasets.network("andes").sample(20), "matrix", population=10_000)
