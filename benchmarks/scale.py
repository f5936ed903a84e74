"""How bnlab grows with the rows and with the columns.

    python benchmarks/scale.py [--tables FOLDER] [--peer-seconds 600] [--minutes 60] [PART ...]

The parts are rows, networks, wide and endurance. Only rows runs by default. "wide" takes the CSV files in FOLDER that
have over 200 columns. Memory is the peak of a fresh process, which needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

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


def job_on_alarm(name, n_rows):
    network, target = example_network("alarm"), "HYPOVOLEMIA"
    job = {
        "learn": partial(bnlab.learn, progress=False),
        "fit": lambda table: bnlab.fit(table, network.edges),
        "predict_proba": lambda table: network.predict_proba(table, target),
        "BNClassifier.fit": lambda table: bnlab.BNClassifier(progress=False).fit(
            table.drop(columns=target), table[target]
        ),
    }[name]
    table = shuffled_sample("alarm", n_rows)
    job(table[:500])
    return median_time(partial(job, table)), peak_megabytes()


def rows(_):
    found = []
    for name in ("learn", "fit", "predict_proba", "BNClassifier.fit"):
        (time, memory), (time_10, memory_10) = (in_fresh_process(job_on_alarm, name, n) for n in (100_000, 1_000_000))
        found.append({"job": name, "100,000: s": time, "MB": memory, "1,000,000: s": time_10, "MB ": memory_10})
        found[-1]["growth"] = time_10 / time
    show(found, "Ten times the rows of ALARM")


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
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--peer-seconds", type=float, default=600)
    parser.add_argument("--minutes", type=float, default=60, help="of endurance")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    bnlab.learn(shuffled_sample("asia", 100))  # compile
    for part in arguments.parts:
        parts[part](arguments)
