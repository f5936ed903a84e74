"""Structure learning beside R's bnlearn, pyAgrum and pgmpy.

    python benchmarks/structure.py [--tables FOLDER] [--seed N] [--against CHECKOUT] [PART ...]

The parts are alarm, exact, matrix and replicates by default, and on request peers, missing and stopping, which take
some minutes each. FOLDER holds further tables as CSV files: "peers" uses those with up to 200 columns, and "stopping"
the wider ones. "stopping" also times the bnlab in CHECKOUT. Everyone searches by BIC.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import example_network, median_time, peer, random_network, show, shuffled_sample, timed
from structure_peers import bic, has_r, in_pgmpy, in_pyagrum, in_r, searches

import bnlab

SAMPLES = [
    *[(name, 5_000) for name in ("sachs", "child", "insurance", "water", "mildew", "barley", "hailfinder")],
    *[(name, 5_000) for name in ("hepar2", "win95pts", "pathfinder", "andes")],
    ("alarm", 3_000),
    ("alarm", 100_000),
]
TIMED_LEARN = """
import sys, time, pandas, bnlab
table = pandas.read_pickle(sys.argv[1])
bnlab.learn(table.iloc[:200, :8], score="bic").score  # compile
started, working = time.perf_counter(), time.process_time()
score = bnlab.learn(table, score="bic", progress=False).score
print(time.perf_counter() - started, time.process_time() - working, score)
"""

learn = partial(bnlab.learn, score="bic", progress=False)


def files(arguments):
    for path in sorted(arguments.tables.glob("*.csv*")) if arguments.tables else ():
        yield path.name.split(".")[0], pd.read_csv(path).astype("category")


def tables(arguments):
    """Each name and table, and whether the defaults were tuned on its kind."""
    for name, rows in SAMPLES:
        yield f"{name} {rows:,}", shuffled_sample(name, rows, arguments.seed), True
    yield from ((name, table, True) for name, table in files(arguments) if table.shape[1] <= 200)
    yield "munin1 5,000", shuffled_sample("munin1", 5_000, arguments.seed), False
    for columns, rows in ((15, 1_000), (40, 5_000), (80, 2_000), (120, 10_000)):
        rng = np.random.default_rng((arguments.seed, columns))
        table = random_network(columns, rng).sample(rows, seed=arguments.seed)
        yield f"random {rows:,}", table[rng.permutation(table.columns)], False


def time_to_reach(table, target):
    """The wall clock around the shortest `learn(time_limit=…)` that reaches a score in most of five seeds."""
    limit = 0.0005
    while limit < 5:
        runs = [timed(partial(learn, table, time_limit=limit, seed=seed)) for seed in range(5)]
        if sum(result.score >= target - 1e-4 for _, result in runs) >= 3:
            return statistics.median(seconds for seconds, _ in runs)
        limit *= 1.25
    return np.inf


def peers(arguments):
    rows = []
    for name, table, is_tuned in tables(arguments):
        seconds, result = timed(partial(learn, table))
        row = {"table": name, "tuned on": is_tuned, "columns": table.shape[1], "plain call, s": seconds}
        if found := searches(table):
            best = max(found, key=lambda peer: (round(found[peer][1], 3), -found[peer][0]))
            fastest = min(found, key=lambda peer: found[peer][0])
            row["BIC lead"] = round(bic(table, result.edges) - found[best][1], 1) + 0
            for role, chosen in (("best", best), ("fastest", fastest)):
                time, score = found[chosen]
                row |= {role: chosen, f"{role}, s": time, f"{role} / plain call": time / seconds}
                row[f"{role} / time to its score"] = time / time_to_reach(table, score)
        rows.append(row)
    show(rows, "The default search beside the peers. The time to a score has a time limit that was found afterwards")
    ratios = pd.DataFrame(rows).set_index("tuned on").filter(like="/")
    show(np.exp(np.log(ratios).groupby("tuned on").mean()).reset_index(), "Geometric means")


def stopping(arguments):
    """Very long and very wide tables, on which the search must see that its work is done."""
    large = {"alarm 1,000,000": shuffled_sample("alarm", 1_000_000, arguments.seed)}
    large |= {name: table for name, table in files(arguments) if table.shape[1] > 200}
    rows = []
    for name, table in large.items():
        with tempfile.TemporaryDirectory() as folder:
            table.to_pickle(path := Path(folder) / "table.pickle")
            for checkout in filter(None, [Path(bnlab.__file__).parents[1], arguments.against]):
                printed = subprocess.check_output([sys.executable, "-c", TIMED_LEARN, path], cwd=checkout)
                seconds, cpu, score = map(float, printed.split())
                rows.append({"table": name, "bnlab in": checkout, "s": seconds, "CPU s": cpu, "BIC": f"{score:,.0f}"})
    show(rows, "The plain call on large tables")


def alarm(arguments):
    table = shuffled_sample("alarm", 3_000, arguments.seed)
    runs = {"generating network": (np.nan, example_network("alarm").edges)}
    runs["bnlab"] = timed(lambda: learn(table).edges)
    runs["pgmpy hill climbing"] = in_pgmpy(table)
    if gum := peer("pyagrum"):
        runs["pyAgrum greedy"] = in_pyagrum(gum, table)
    rows = [{"search": name, "s": time, "BIC": f"{bic(table, edges):,.1f}"} for name, (time, edges) in runs.items()]
    show(rows, "3,000 rows of ALARM")


def random_problem(rng):
    """A sample of a random network of 4 to 16 variables, with up to 4 states and 4 parents each."""
    sizes, rows = rng.integers(2, 5, rng.integers(4, 17)), rng.choice([100, 300, 1_000, 5_000])
    columns, concentration = [], rng.choice([0.2, 0.5, 1.0])
    for child, size in enumerate(sizes):
        parents = rng.permutation(child)[: rng.integers(5)]
        cpt = rng.dirichlet(np.full(size, concentration), sizes[parents])
        columns.append((cpt[tuple(columns[parent] for parent in parents)].cumsum(-1) < rng.random((rows, 1))).sum(-1))
    return pd.DataFrame(np.transpose(columns)[:, rng.permutation(len(sizes))])


def exact(arguments):
    problems = [random_problem(np.random.default_rng((arguments.seed, number))) for number in range(50)]
    equal = sum(learn(table).score == learn(table, "exact").score for table in problems)
    print(f"\nThe default equals 'exact' on {equal} of {len(problems)} random problems.")


def matrix(arguments):
    table = shuffled_sample("survey", 311, arguments.seed)
    bnlab.learn(table, "matrix", generations=1)
    seconds, result = timed(lambda: bnlab.learn(table, "matrix", score="k2", generations=1_800))
    row = {"individuals": result.history["evaluations"].iloc[-1], "s": seconds}
    show([row | {"below the optimum": bnlab.learn(table, "exact", score="k2").score - result.score}], "'matrix'")


def missing(arguments):
    whole = shuffled_sample("insurance", 3_000, arguments.seed)
    table = whole.mask(np.random.default_rng(arguments.seed).random(whole.shape) < 0.2)
    runs = {"bnlab": timed(lambda: learn(table).edges)}
    if has_r():
        runs["R structural.em"] = in_r(table, 'structural.em(d, fit = "bayes")')
    rows = [
        {"search": name, "s": time, "BIC, complete": f"{bic(whole, edges):,.1f}"}
        for name, (time, edges) in runs.items()
    ]
    show(rows, "3,000 rows of insurance with 20% of the cells empty")


def replicates(arguments):
    table = shuffled_sample("alarm", 3_000, arguments.seed)
    rows = [{"by": "bnlab", "s": median_time(lambda: bnlab.bootstrap(table, 200, score="bic", progress=False))}]
    if has_r():
        seconds, _ = in_r(table, 'boot.strength(d, R = 200, algorithm = "tabu")', "answer")
        rows.append({"by": "R boot.strength", "s": seconds})
    show(rows, "200 bootstrap replicates of 3,000 rows of ALARM")
    table = shuffled_sample("child", 500, arguments.seed)
    seconds, result = timed(lambda: bnlab.bootstrap(table, 100, outcome="Disease", progress=False))
    row = {"s": seconds, "first query, s": timed(lambda: result.query("Disease"))[0]}
    show([row], "100 replicates with an outcome and the default score, on 500 rows of 20 columns")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (alarm, exact, matrix, replicates, peers, missing, stopping)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:4])
    parser.add_argument("--tables", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    learn(shuffled_sample("asia", 100))  # compile
    for part in arguments.parts:
        parts[part](arguments)
