"""The time that the algorithms of the course take, which are plain Python, and that of the compiled defaults.

    python benchmarks/course.py [--against CHECKOUT] [PART ...]

The parts are times and kernels by default, and on request compiling. With a CHECKOUT, the bnlab in it is measured too.
"compiling" runs the searches and classifiers of lessons 3 to 7, briefly, on an empty cache.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import median_time, show

import bnlab

HERE = Path(__file__).resolve()
AIMS = {"k2": "0.5 s", "hill_climb": "1 s", "pc": "2 s", "matrix, 100 generations": "4 s"}
AIMS |= dict.fromkeys(["hybrid", "ch-ga", "mb-ga", "rmb-ga"], "4 times the compiled")


def jobs():
    """Each job by name. The classifiers also get a table of the size of the paper's."""
    alarm = bnlab.datasets.network("alarm")
    table = alarm.sample(3_000)
    learn = partial(bnlab.learn, table[np.random.default_rng(0).permutation(table.columns)], progress=False)
    yield "k2", partial(learn, "k2", order=list(alarm.variables))
    yield "hill_climb", partial(learn, "hill_climb")
    yield "pc", partial(learn, "pc")
    yield "matrix, 100 generations", partial(learn, "matrix", generations=100)
    yield "hybrid", partial(learn, "matrix", local_search=True, generations=20)
    yield "ordering", partial(learn, "ordering", generations=10)
    yield "memetic", learn
    small = bnlab.datasets.network("survey").sample(311)
    for method in ("ch-ga", "mb-ga", "rmb-ga", "selective"):
        model = bnlab.BNClassifier(method, generations=None if method == "selective" else 30, progress=False)
        yield method, partial(model.fit, table.drop(columns="HYPOVOLEMIA"), table["HYPOVOLEMIA"])
        yield f"{method}, 311 rows of 6", partial(model.fit, small.drop(columns="T"), small["T"])
    yield "marginals", partial(alarm.marginals, {"BP": "LOW"})
    yield "rules", partial(bnlab.extract_rules, alarm, "HYPOVOLEMIA", progress=False)


def measure_times():
    seconds = {}
    for name, job in jobs():
        job()  # compile
        seconds[name] = median_time(job, repeats=9, budget=1.0)
    return seconds


def measure_compiling():
    """The seconds in numba's compiler, by the lesson that first needs each kernel."""
    from numba.core import event

    table = bnlab.datasets.network("asia").sample(300)
    learn = partial(bnlab.learn, table, score="bic", progress=False)
    X, y = table.drop(columns="dysp"), table["dysp"]
    lessons = {
        "3": lambda: [learn("exact").score, learn("hill_climb"), learn("k2", order=list(table))],
        "4": lambda: learn("matrix", generations=2),
        "5": lambda: [learn("matrix", local_search=True, generations=2), learn("ordering"), learn()],
        "6": lambda: [bnlab.ci_test(table, "smoke", "lung"), learn("pc").network.query("lung")],
        "7": lambda: [
            bnlab.BNClassifier(method, generations=2).fit(X, y).predict(X)
            for method in ("ch-ga", "mb-ga", "rmb-ga", "naive", "tan", "selective")
        ],
    }
    seconds = {}
    for lesson, job in lessons.items():
        with event.install_listener("numba:compile", event.TimingListener()) as compiler:
            job()
        seconds[f"lesson {lesson}"] = compiler.duration if compiler.done else 0.0
    return seconds | {"all": sum(seconds.values())}


def in_checkout(checkout, measure, **environment):
    """The answer of a measuring function, from a process that imports the bnlab in that folder."""
    path = os.pathsep.join([str(checkout), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-W", "ignore", HERE, "--measure", measure]
    return json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": path, **environment}))


def side_by_side(ours, theirs=None):
    rows = [{"job": name, "s": seconds} for name, seconds in ours.items()]
    for row in rows if theirs else ():
        row["other, s"] = theirs[row["job"]]
        row["ratio"] = row["s"] / row["other, s"] if row["other, s"] else np.nan
    return rows


def times(checkouts):
    rows = side_by_side(*(in_checkout(checkout, "times") for checkout in checkouts))
    show([row | {"aim": AIMS.get(row["job"], "")} for row in rows], "On 3,000 rows of ALARM")


def kernels(checkouts):
    for checkout in checkouts:
        source = "".join(path.read_text("utf-8") for path in (checkout / "bnlab").rglob("*.py"))
        count = len(re.findall(r"^@(?:kernel|subkernel|inlined|inner_step)$", source, re.MULTILINE))
        print(f"{count} compiled functions in {checkout}")


def compiling(checkouts):
    results = []
    for checkout in checkouts:
        with tempfile.TemporaryDirectory() as folder:
            empty = {"NUMBA_CACHE_DIR": folder, "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
            results.append(in_checkout(checkout, "compiling", **empty))
    show(side_by_side(*results), "Compiling, on an empty cache")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (times, kernels, compiling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:2])
    parser.add_argument("--against", type=Path)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps({"times": measure_times, "compiling": measure_compiling}[arguments.measure]()))
    else:
        for part in arguments.parts:
            parts[part]([HERE.parents[1], *filter(None, [arguments.against])])
