import functools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.data.cases import read_cases
from bnlab.evolution.parallel import limits
from bnlab.structure.constraints import Constraints
from bnlab.structure.problem import LearningProblem


def emptied(table, share):
    return table.mask(np.random.default_rng(1).random(table.shape) < share)


def test_every_method_learns_from_a_table_in_which_no_row_is_complete(learn, asia):
    whole = asia[["smoke", "bronc", "dysp"]]
    table = whole.mask(np.arange(len(whole))[:, None] % 3 == np.arange(3))
    result = learn(table)
    assert {frozenset(edge) for edge in result.edges} == {frozenset(("smoke", "bronc")), frozenset(("bronc", "dysp"))}
    assert result.score == bnlab.score(table, result.edges)


def test_missing_values_cost_little_of_the_score_on_the_complete_table(alarm):
    learned, by_hill_climbing = bnlab.learn(emptied(alarm, 0.2)), bnlab.learn(alarm, "hill_climb")
    assert bnlab.score(alarm, learned.edges) > by_hill_climbing.score


def test_missing_values_invent_no_edges_in_noise():
    noise = pd.DataFrame(np.random.default_rng(0).integers(3, size=(600, 8)))
    assert bnlab.learn(emptied(noise, 0.4)).edges == []


def test_neither_row_order_nor_counting_changes_the_score_with_missing_values(asia):
    table = emptied(asia, 0.1).astype(object)
    counted = table.value_counts(dropna=False).rename("sample_count").reset_index()
    scores = [bnlab.score(form, [("smoke", "lung")]) for form in (table, table[::-1], counted)]
    assert scores == pytest.approx([scores[0]] * 3)


def test_neither_row_order_nor_counting_changes_the_trend_score_with_missing_values():
    table = bnlab.datasets.titanic()
    counted = table.groupby(list(table), dropna=False, observed=True).size().reset_index(name="sample_count")
    forms = (table, table.sample(frac=1, random_state=0), table.sort_values("age"), counted)
    scores = [bnlab.score(form, [("class", "age"), ("age", "survived")], "trend") for form in forms]
    assert scores == pytest.approx([scores[0]] * 4, abs=1e-6)


def test_a_processor_without_vector_sorts_fills_in_the_same_numbers():
    code = "import bnlab; print(bnlab.score(bnlab.datasets.titanic(), [('class', 'age')], 'trend'))"
    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    plain = os.environ | {"NPY_DISABLE_CPU_FEATURES": " ".join(extensions)}
    there = float(subprocess.check_output([sys.executable, "-c", code], env=plain))
    assert there == pytest.approx(bnlab.score(bnlab.datasets.titanic(), [("class", "age")], "trend"), abs=1e-6)


def test_on_the_titanic_a_boy_in_second_class_is_likelier_to_survive_than_a_man():
    network = bnlab.learn(bnlab.datasets.titanic(), outcome="survived", bins={"age": [14]}).network
    boy, man = (network.query("survived", {"sex": "male", "class": "2nd", "age": age})["yes"] for age in (9, 40))
    assert boy > 0.8 > 0.2 > man


def test_two_threads_fill_in_their_tables_at_the_same_time(asia):
    cases, both_have_begun = read_cases(emptied(asia[:100], 0.1)), threading.Barrier(2)

    def fill(_):
        meet_once = functools.cache(lambda: both_have_begun.wait(timeout=20))
        with limits(check=meet_once):  # which the filling calls as it goes
            return LearningProblem(cases, Constraints.of(cases), n_jobs=1).complete.has_missing

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fill, range(2))) == [False, False]
