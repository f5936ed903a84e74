"""Compiling every kernel before a user has to wait for it. numba keeps the results on disk, for any process."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial
from io import StringIO
from multiprocessing.process import BaseProcess

import bnlab

BACKGROUND_SWITCH = "BNLAB_BACKGROUND"  # an environment variable. If it is 0, a notebook starts no second process.


def use_everything(busy_with: str = "") -> None:
    """Use each part of bnlab once, in the order in which a first job needs them.

    Another process may be `busy_with` the kernels of a module. Their part then comes last, when they are on disk.
    """
    parts = {"bnlab.structure": _use_searches, "bnlab.inference": _use_inference, "bnlab.classify": _use_classifiers}
    for package in sorted(parts, key=busy_with.startswith):
        parts[package]()


def _use_searches() -> None:
    table = bnlab.datasets.titanic()  # it has numbers to discretise, and missing values to fill in
    for score in ("sparse", "trend"):
        bnlab.learn(table.dropna(), score=score, generations=2)
    bnlab.learn(table, outcome="survived", generations=2)
    for method in ("hill_climb", "exact"):
        bnlab.learn(table, method)
    bnlab.score(table, [("sex", "survived")])


def _use_inference() -> None:
    asia = bnlab.datasets.network("asia")
    asia.query("dysp")
    bnlab.extract_rules(asia, "dysp", generations=2).chains()
    asia.marginals({"dysp": "yes"})
    asia.sample(10, evidence={"dysp": "yes"})
    bnlab.extract_rules(asia, "dysp", fitness="confidence", generations=2).chains()
    bnlab.all_rules(asia, "dysp")


def _use_classifiers() -> None:
    table = bnlab.datasets.titanic()
    for method in ("selective", "tan", "mb-ga"):
        model = bnlab.BNClassifier(method, generations=2).fit(table.drop(columns="survived"), table["survived"])
        model.predict(table)


def start_beside_notebook(busy_with: str) -> bool:
    """Compile the other kernels on a second core, while a notebook is `busy_with` those of a module.

    Returns whether it could. The second process ends with the notebook's at the latest.
    """
    from joblib import cpu_count

    main = sys.modules["__main__"]
    runs_script = hasattr(main, "__file__") or not hasattr(main, "__spec__")  # %run: a new process would run it again
    if runs_script or cpu_count() < 2 or os.environ.get(BACKGROUND_SWITCH) == "0":
        return False
    try:
        _start(partial(use_everything, busy_with))
    except OSError:  # the system allows no further process
        return False
    return True


@contextmanager
def in_background(work: Callable[[], object]) -> Iterator[None]:
    """Do some work in a process of its own, which ends with the block at the latest."""
    process = _start(work)
    os.environ[BACKGROUND_SWITCH] = "0"  # so that the notebooks of a server that starts here add no third process
    try:
        yield
    finally:
        process.terminate()  # numba renames a finished file into its cache, so this leaves no broken one there
        process.join()


def _start(work: Callable[[], object]) -> BaseProcess:
    process = multiprocessing.get_context("spawn").Process(target=_work_quietly, args=(work,), daemon=True)
    process.start()
    return process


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
