"""How bnlab grows with the rows and with the columns.

    python benchmarks/scale.py [--rows 10000] [--tables FOLDER] [--peer-seconds 600] [--minutes 60] [PART ...]

The parts are rows, networks, wide and endurance. Only rows runs by default. "wide" takes the CSV files in FOLDER that
have over 200 columns. In "endurance" memory is the peak of a fresh process, which needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import example_network, median_time, peer, show, shuffled_sample, timed
from structure_peers import bic, has_r, in_pyagrum, in_r

import bnlab

# R's searches take no time limit, so this one runs in stretches. It keeps the stretch that passes the limit.
R_TABU_FOR = """local({{
  g <- empty.graph(names(d)); end <- proc.time()[1] + {seconds}
  repeat {{
    h <- tabu(d, start = g, max.iter = 500)
    if (score(h, d) <= score(g, d) || proc.time()[1] > end) break
    g <- h
  }}
  h
}})"""


def in_fresh_process(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def jobs_on_alarm(n_rows):
    """Each job by its name, on a sample of ALARM. The inputs are made here, so that no job is charged for them."""
    network, target, rng = example_network("alarm"), "HYPOVOLEMIA", np.random.default_rng(0)
    table, learn = shuffled_sample("alarm", n_rows), partial(bnlab.learn, progress=False)
    X, y, incomplete = table.drop(columns=target), table[target], table.mask(rng.random(table.shape) < 0.02)
    trials = table.assign(set=np.where(rng.random(n_rows) < 0.2, "HR", None))
    hidden = table[["CVP", "PCWP", "HISTORY"]].assign(cause=pd.Categorical([None] * n_rows, ["a", "b"]))
    patients = X.assign(years=rng.exponential(5, n_rows), died=rng.random(n_rows) < 0.5)
    rules, text = bnlab.extract_rules(network, target), table.to_csv(index=False).encode()
    return {
        "read_table": lambda: bnlab.read_table(text),
        "survival_table": lambda: bnlab.survival_table(patients, "years", "died", 5),
        "learn": lambda: learn(table).network,
        "learn, outcome": lambda: learn(table, outcome=target).network,
        "learn, interventions": lambda: learn(trials, interventions="set").network,
        "learn, missing values": lambda: learn(incomplete).network,
        "learn, pc": lambda: learn(table, "pc").network,
        "fit": lambda: bnlab.fit(table, network.edges),
        "fit, hidden variable": lambda: bnlab.fit(hidden, [("cause", name) for name in hidden.columns[:3]]),
        "bootstrap of 10, query": lambda: bnlab.bootstrap(table, 10, progress=False).query(target),
        "predict_proba": lambda: network.predict_proba(table, target),
        "impute": lambda: network.impute(incomplete),
        "sample, evidence": lambda: network.sample(n_rows, evidence={"BP": "LOW"}),
        "rules.apply": lambda: rules.apply(table),
        "BNClassifier.fit": lambda: bnlab.BNClassifier(progress=False).fit(X, y),
        "compare_classifiers": lambda: bnlab.compare_classifiers(table, target, methods=["tan"], cv=3, progress=False),
    }


def cost(job):
    """The seconds of a job, and the most megabytes that it holds."""
    seconds = median_time(job, repeats=3, budget=1)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak


def rows(arguments):
    warm, small, large = map(jobs_on_alarm, (500, arguments.rows, 10 * arguments.rows))
    found = []
    for name, job in warm.items():
        job()
        (time, memory), (time_10, memory_10) = cost(small[name]), cost(large[name])
        found.append({"job": name, "s": time, "MB": memory, "tenfold: s": time_10, "tenfold: MB": memory_10})
        found[-1] |= {"time grows": time_10 / time, "memory grows": memory_10 / memory}
    show(found, f"{arguments.rows:,} rows of ALARM, and ten times as many")


def networks(arguments):
    found = []
    for name in ("pigs", "link"):
        table = shuffled_sample(name, 5_000, arguments.seed)
        seconds, result = timed(partial(bnlab.learn, table, score="bic", time_limit=30, progress=False))
        lead = bic(table, result.edges) - bic(table, example_network(name).edges)
        found.append({"network": name, "columns": table.shape[1], "s": seconds, "BIC lead": round(lead, 1) + 0})
    show(found, "learn(score='bic', time_limit=30) on 5,000 rows, against the generating network")


def pyagrum_for(table, tabu, seconds):
    """One of pyAgrum's searches. If it overruns its own time limit, it is ended a minute after that."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_pyagrum, (table, tabu, seconds)).get(seconds + 60)
        except multiprocessing.TimeoutError:
            return seconds + 60, None


def _pyagrum(table, tabu, seconds):
    return in_pyagrum(peer("pyagrum"), table, tabu, seconds)


def wide(arguments):
    paths = sorted(arguments.tables.glob("*.csv*")) if arguments.tables else ()
    tables = {path.name: pd.read_csv(path).astype("category") for path in paths}
    tables = {name: table for name, table in tables.items() if table.shape[1] > 200}
    runs = {}
    for name, table in tables.items():
        seconds, result = timed(partial(bnlab.learn, table, score="bic", time_limit=60, progress=False))
        runs[name, "bnlab"] = seconds, result.edges
    if has_r():  # R uses one core, so two tables go at once
        with ThreadPoolExecutor(2) as pool:
            found = pool.map(partial(in_r, call=R_TABU_FOR.format(seconds=arguments.peer_seconds)), tables.values())
            runs |= {(name, "R tabu"): run for name, run in zip(tables, found, strict=True)}
    for by, tabu in {"pyAgrum greedy": False, "pyAgrum tabu": True}.items() if peer("pyagrum") else ():
        runs |= {(name, by): pyagrum_for(table, tabu, arguments.peer_seconds) for name, table in tables.items()}
    found = []
    for (name, by), (time, edges) in sorted(runs.items()):
        score = "no network" if edges is None else f"{bic(tables[name], edges):,.0f}"
        found.append({"table": name, "by": by, "s": time, "BIC": score})
    show(found, "Wide tables")


def memory_over_time(method, name, minutes):
    endless = {"patience": 10**9, "generations": 10**9, "n_jobs": 1, "progress": False}
    if method == "rules":
        network = example_network(name)
        hub = max(network.variables, key=lambda variable: len(network.markov_blanket(variable)))
        search = bnlab.RuleSearch(network, hub, **endless)
    else:
        search = bnlab.StructureSearch(shuffled_sample(name, 5_000), method, **endless)
    found = {"search": method, "on": name}
    for part in (1, 2, 3, 4):
        search.run(time_limit=15 * minutes)
        found[f"MB at {part * minutes / 4:g} min"] = peak_megabytes()
    return found | {"generations": search.generation}


def endurance(arguments):
    """The searches run at the same time, each in a process of its own."""
    searches = [("memetic", "link"), ("matrix", "link"), ("matrix", "asia"), ("rules", "pigs")]
    with ThreadPoolExecutor(len(searches)) as pool:
        found = pool.map(lambda search: in_fresh_process(memory_over_time, *search, arguments.minutes), searches)
    show(list(found), "Searches that never stop by themselves")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rows, networks, wide, endurance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["rows"])
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--peer-seconds", type=float, default=600)
    parser.add_argument("--minutes", type=float, default=60, help="of endurance")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    bnlab.learn(shuffled_sample("asia", 100))  # compile
    for part in arguments.parts:
        parts[part](arguments)
