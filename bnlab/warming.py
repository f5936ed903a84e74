"""Compiling every kernel before a user has to wait for it. numba keeps the results on disk, for any process."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO

import bnlab


def use_everything() -> None:
    """Use each part of bnlab once. What the start notebook needs comes first."""
    from bnlab.classify.methods import CLASSIFIERS

    table = bnlab.datasets.titanic()  # it has numbers to discretise, and missing values to fill in
    network = bnlab.learn(table, outcome="survived", generations=2).network
    network.query("survived")
    bnlab.extract_rules(network, "survived", generations=2).chains()
    asia = bnlab.datasets.network("asia")
    asia.sample(10, evidence={"dysp": "yes"})
    asia.marginals({"dysp": "yes"})
    for method in ("hill_climb", "exact"):
        bnlab.learn(table, method)
    bnlab.score(table, [("sex", "survived")])
    for method in CLASSIFIERS:
        model = bnlab.BNClassifier(method, generations=2).fit(table.drop(columns="survived"), table["survived"])
        model.predict(table)
    bnlab.extract_rules(asia, "dysp", fitness="confidence", generations=2).chains()
    bnlab.all_rules(asia, "dysp")


@contextmanager
def in_background(work: Callable[[], object]) -> Iterator[None]:
    """Do some work in a process of its own, which ends with the block at the latest."""
    process = multiprocessing.get_context("spawn").Process(target=_work_quietly, args=(work,))
    process.start()
    try:
        yield
    finally:
        process.terminate()  # numba renames a finished file into its cache, so this leaves no broken one there
        process.join()


def _work_quietly(work: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # after Ctrl+C, JupyterLab asks whether to stop, and may go on
    if sys.platform != "win32":
        os.nice(10)  # the user's own cells come first
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with redirect_stderr(StringIO()):  # nobody waits for this, so it needs no notice and no progress bar
        work()


def _end_with_parent() -> None:
    """A parent that is killed cannot end its child."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
