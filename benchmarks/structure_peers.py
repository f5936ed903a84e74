"""The peers' structure searches, each timed on its search alone, and one BIC to judge everyone by."""

import functools
import math
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import median_time, peer, timed

R_SEARCHES = {"R hc": "hc(d)", "R tabu": "tabu(d)", "R restarts": "hc(d, restart = 20, perturb = 10)"}
R_START = """
suppressMessages(library(bnlearn)); set.seed(1)
d <- read.csv("table.csv", colClasses = "integer", na.strings = "-1"); sizes <- scan("sizes.txt", quiet = TRUE)
d[] <- Map(function(codes, size) factor(codes, levels = seq_len(size) - 1), d, sizes)
"""
R_TIMED = """
times <- c()
while (length(times) < 5 && sum(times) < 2) {{
  started <- Sys.time(); answer <- {call}; times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
}}
cat(median(times), t({edges}[, 1:2]))
"""


def bic(table, edges):
    """The BIC of a structure on a complete table of Categoricals, by pandas alone."""
    score = 0.0
    for child in table:
        parents = [parent for parent, other in edges if other == child]
        for variables, sign in (([*parents, child], 1), (parents, -1)):
            counts = table.groupby(variables, observed=True).size().to_numpy() if variables else np.array([len(table)])
            score += sign * (counts * np.log(counts)).sum()
        sizes = [len(table[variable].cat.categories) for variable in [child, *parents]]
        score -= math.log(len(table)) / 2 * (sizes[0] - 1) * math.prod(sizes[1:])
    return score


def coded(table):
    """The table with plain names and integer codes, which every peer can read."""
    return pd.DataFrame({f"v{k}": table[name].cat.codes for k, name in enumerate(table)})


def named(table, edges):
    return [(table.columns[int(parent[1:])], table.columns[int(child[1:])]) for parent, child in edges]


@functools.cache
def has_r():
    found = (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(bnlearn)"], capture_output=True).returncode
    )
    if not found:
        print("R with bnlearn is not installed, so it is skipped.")
    return found


def run_r(table, script, timeout=None):
    """What a script prints in R, where the table is `d`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        coded(table).to_csv(folder / "table.csv", index=False)
        (folder / "sizes.txt").write_text(" ".join(str(max(len(table[name].cat.categories), 2)) for name in table))
        (folder / "run.R").write_text(R_START + script)
        options = {"cwd": folder, "capture_output": True, "text": True, "check": True, "timeout": timeout}
        return subprocess.run(["Rscript", "run.R"], **options).stdout


def in_r(table, call, edges="arcs(answer)", timeout=None):
    """The seconds that a call on the table `d` takes in R, and the edges that it finds."""
    seconds, *names = run_r(table, R_TIMED.format(call=call, edges=edges), timeout).split()
    return float(seconds), named(table, zip(names[::2], names[1::2], strict=True))


def in_pyagrum(gum, table, tabu=False, seconds=None):
    template = gum.BayesNet()
    for k, name in enumerate(table):
        template.add(gum.LabelizedVariable(f"v{k}", "", max(len(table[name].cat.categories), 2)))
    rows, runs = coded(table), []
    while len(runs) < 5 and sum(run[0] for run in runs) < 2:
        learner = gum.BNLearner(rows, template)
        learner.setNumberOfThreads(2)
        learner.useScoreBIC()
        learner.useNoPrior()
        learner.useLocalSearchWithTabuList() if tabu else learner.useGreedyHillClimbing()
        if seconds:
            learner.setMaxTime(seconds)
        runs.append(timed(learner.learnDAG))
    time, dag = sorted(runs, key=lambda run: run[0])[len(runs) // 2]
    return time, named(table, [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in dag.arcs()])


def in_pgmpy(table):
    from pgmpy.causal_discovery import HillClimbSearch

    search = HillClimbSearch(scoring_method="bic-d", return_type="dag", show_progress=False)
    return median_time(lambda: search.fit(table), repeats=1), list(search.causal_graph_.edges())


def searches(table):
    """For each installed peer's search: its seconds and its BIC."""
    found = {name: in_r(table, call) for name, call in R_SEARCHES.items()} if has_r() else {}
    if gum := peer("pyagrum"):
        found |= {"pyAgrum greedy": in_pyagrum(gum, table), "pyAgrum tabu": in_pyagrum(gum, table, tabu=True)}
    return {name: (seconds, bic(table, edges)) for name, (seconds, edges) in found.items()}
