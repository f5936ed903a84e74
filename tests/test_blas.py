import threading
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

import bnlab
from bnlab.operators import tournament_selection


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def set_blas_threads(count):
    """As a machine of so many cores would. While the thread that set a limit lives, no other can change it."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(threadpool_limits, count, "blas").result()


def test_a_bootstrap_runs_on_one_blas_thread_and_gives_the_users_setting_back():
    table, seen = bnlab.datasets.titanic().drop(columns="age"), []
    bnlab.fit(table, [])  # which loads the libraries
    with threadpool_limits(2, "blas"):
        bnlab.bootstrap(table, 2, outcome="survived", on_replicate=lambda *_: seen.append(blas_threads()))
        assert seen == [{1}, {1}]
        assert blas_threads() == {2}


def test_the_users_setting_is_back_after_two_searches_of_which_the_first_to_start_ends_first():
    table = bnlab.datasets.network("asia").sample(100)
    bnlab.fit(table, [])  # which loads the libraries
    began, may_end = [threading.Event(), threading.Event()], [threading.Event(), threading.Event()]

    def learn(number):
        def select(*arguments):
            began[number].set()
            may_end[number].wait(60)
            return tournament_selection(*arguments)

        bnlab.learn(table, "matrix", generations=1, select=select)

    before = max(blas_threads())
    set_blas_threads(2)
    try:
        with ThreadPoolExecutor(2) as threads:
            searches = []
            for number in (0, 1):
                searches.append(threads.submit(learn, number))
                began[number].wait(60)
            assert blas_threads() == {1}
            for number in (0, 1):
                may_end[number].set()
                searches[number].result()
        assert blas_threads() == {2}
    finally:
        set_blas_threads(before)
