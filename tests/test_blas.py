from threadpoolctl import threadpool_info, threadpool_limits

import bnlab


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_a_bootstrap_runs_on_one_blas_thread_and_gives_the_users_setting_back():
    table, seen = bnlab.datasets.titanic().drop(columns="age"), []
    bnlab.fit(table, [])  # which loads the libraries
    with threadpool_limits(2, "blas"):
        bnlab.bootstrap(table, 2, outcome="survived", on_replicate=lambda *_: seen.append(blas_threads()))
        assert seen == [{1}, {1}]
        assert blas_threads() == {2}
