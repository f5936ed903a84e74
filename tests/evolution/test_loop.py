import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import joblib
import numpy as np
import pytest

from bnlab import InputError, operators
from bnlab.evolution.algorithm import Individual
from bnlab.evolution.genetic import GeneticAlgorithm
from bnlab.evolution.parallel import limits, map_in_time, parallel_map, run_all
from bnlab.evolution.search import Search


class CountOnes(GeneticAlgorithm):
    cross = staticmethod(operators.uniform_crossover)
    mutate = staticmethod(operators.bit_flip_mutation)

    def first_genomes(self, count, rng):
        return list(rng.integers(2, size=(count, 30)))

    def fault(self, genome):
        return None if len(genome) == 30 else "it must have 30 genes"

    def evaluate(self, genomes, rng):
        return map_in_time(lambda genome: Individual(genome, float(genome.sum())), genomes)


def test_the_search_reaches_the_optimum_and_waits_out_its_patience():
    history = Search(CountOnes(), patience=25).run().history
    assert list(history) == ["generation", "best", "mean", "diversity", "evaluations", "seconds"]
    assert (history["best"] == 30).sum() == 26
    assert history["evaluations"].tolist() == [50 * (generation + 1) for generation in history["generation"]]


def test_a_number_of_generations_is_run_in_full():
    search = Search(CountOnes(), generations=120, population=10, offspring=3).run()
    assert (search.generation, len(search.population), search.evaluations) == (120, 10, 370)


def test_stop_keeps_the_last_whole_generation_and_the_search_can_go_on():
    def stopping(population, n_pairs, rng):
        if search.generation == 3 and not stopped.is_set():
            search.stop()
            stopped.set()
        return operators.tournament_selection(population, n_pairs, rng)

    search, stopped = Search(CountOnes(), select=stopping), threading.Event()
    assert search.run().generation == 3
    columns = ["best", "mean", "diversity", "evaluations"]
    assert search.run(4).history[columns].equals(Search(CountOnes(), generations=7).run().history[columns])


def test_an_operator_that_works_in_place_cannot_harm_the_population():
    def erase(genome, rng):
        genome[:] = 0
        return genome

    search = Search(CountOnes(), mutate=erase, crossover_rate=0).run(3)
    assert all(individual.fitness == individual.genome.sum() for individual in search.population)


@pytest.mark.parametrize(
    ("role", "answer"),
    [
        ("mutate", None),
        ("mutate", np.ones(3)),
        ("mutate", np.full(30, 0.5)),
        ("cross", np.ones(30)),
        ("select", [1, 2]),
    ],
)
def test_a_bad_answer_names_its_operator(role, answer):
    def mine(*_):
        return answer

    with pytest.raises(InputError, match="'mine'"):
        Search(CountOnes(), **{role: mine}).step()


def test_a_long_run_shows_a_bar_unless_asked_not_to(monkeypatch, capsys):
    monkeypatch.setattr("bnlab.progress.QUIET_SECONDS", -1)
    Search(CountOnes(), progress=False).run(2)
    assert capsys.readouterr().err == ""
    Search(CountOnes()).run(2)
    assert "Generation" in capsys.readouterr().err


def test_a_log_gets_a_line_now_and_then_and_no_frames(monkeypatch, capsys):
    monkeypatch.setattr("bnlab.progress.QUIET_SECONDS", -1)
    Search(CountOnes(), generations=30).run()
    assert capsys.readouterr().err == "Generation 0 of 30\n"


def test_a_stop_just_before_a_run_is_kept_for_that_run_alone():
    search = Search(CountOnes())
    search.stop()
    assert len(search.history) == 1
    assert search.run().generation == 0
    assert search.run(2).generation == 2


def test_evaluations_under_a_time_limit_are_those_that_ran():
    class Slow(CountOnes):
        ran = 0

        def evaluate(self, genomes, rng):
            with limits(seconds=0 if self.ran else None):
                done = super().evaluate(genomes, rng)
            self.ran += len(done)
            return done

    algorithm = Slow()
    assert Search(algorithm).step().history["evaluations"].tolist() == [50, 51] == [50, algorithm.ran]


def test_threads_share_work_pass_errors_on_and_end():
    before, both = threading.active_count(), threading.Barrier(2, timeout=30)
    with limits(n_jobs=2):
        assert sorted(parallel_map(lambda k: both.wait() if k else -1, range(3))) == [-1, 0, 1]
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda k: 1 / k, [1, 2, 0, 3])
    assert threading.active_count() == before


def test_an_interrupt_ends_the_runs_on_other_threads():
    before, both = threading.active_count(), threading.Barrier(2, timeout=30)
    searches = [Search(CountOnes(), generations=10**6, progress=False) for _ in range(2)]

    def run(search):
        both.wait()
        if search is searches[0]:
            raise KeyboardInterrupt
        search.run()

    with pytest.raises(KeyboardInterrupt):
        run_all([partial(run, search) for search in searches], "Run", n_jobs=2, progress=False)
    assert threading.active_count() == before
    assert sum(search.generation for search in searches) < 10**5


def test_each_finished_run_is_reported_once_and_in_order():
    calls = []
    answers = run_all([partial(abs, -k) for k in range(9)], "Run", 3, False, lambda *call: calls.append(call))
    assert (answers, calls) == (list(range(9)), [(done, 9) for done in range(1, 10)])


def test_a_callback_that_raises_ends_the_runs():
    searches = [Search(CountOnes(), generations=count, progress=False) for count in (1, 10**6, 10**6, 10**6)]
    with pytest.raises(ZeroDivisionError):
        run_all([search.run for search in searches], "Run", 2, False, lambda done, total: done / 0)
    assert sum(search.generation for search in searches) < 10**5


def test_a_history_that_is_read_during_generation_0_starts_no_second_run():
    class Waiting(CountOnes):
        starts = 0

        def first_genomes(self, count, rng):
            self.starts += 1
            has_begun.set()
            may_end.wait(30)
            return super().first_genomes(count, rng)

    has_begun, may_end, algorithm = threading.Event(), threading.Event(), Waiting()
    search = Search(algorithm, generations=3)
    with ThreadPoolExecutor(2) as threads:
        threads.submit(search.run)
        has_begun.wait(30)
        reading = threads.submit(lambda: search.history)
        wait([reading], timeout=0.2)
        may_end.set()
    assert algorithm.starts == 1
    assert reading.result()["evaluations"][0] == 50
    assert search.history["evaluations"].tolist() == [50, 100, 150, 200]


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_runs_go_through_joblibs_backend_multiprocessing():
    calls = []
    with joblib.parallel_config(backend="multiprocessing"):
        answers = run_all([os.getpid, partial(abs, -3)], "Run", 2, False, lambda *call: calls.append(call))
    assert answers[0] != os.getpid()
    assert (answers[1], calls) == (3, [(1, 2), (2, 2)])
