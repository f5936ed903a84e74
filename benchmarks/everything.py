"""The jobs that a user waits for, on a small and a large input.

    python benchmarks/everything.py [--seed N] [--sizes small large] [PART ...]

A job has a rival only where a peer does the same job. Both are called as their users would, and each reads its table
once. The ratio is the rival's wall clock over bnlab's, so more is better. It needs pyAgrum, which is the fastest peer
at these jobs. The inputs are random networks and their rows, so another seed gives inputs that nothing was tuned to.
structure.py, inference.py, classify.py and rules.py measure how good the answers are.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import median_time, peer, random_network, show, timed
from inference import pyagrum_model

import bnlab

INPUTS = {"small": (20, 1_000), "large": (80, 20_000)}  # variables and rows
gum = peer("pyagrum")


class Input:
    """A network, rows of it with and without missing values, and pyAgrum's copy."""

    def __init__(self, n_variables, rows, seed):
        self.rng = np.random.default_rng((seed, n_variables))
        self.network = random_network(n_variables, self.rng)
        by_blanket = sorted(self.network.variables, key=lambda name: len(self.network.markov_blanket(name)))
        self.target = by_blanket[3 * n_variables // 4]
        self.table = self.network.sample(rows, seed)[self.rng.permutation(self.network.variables)]
        self.incomplete = self.table[: rows // 25].mask(self.rng.random((rows // 25, n_variables)) < 0.1)
        self.model = pyagrum_model(self.network, gum)

    def learner(self, table):
        """pyAgrum's greedy search by BIC, on two threads."""
        learner = gum.BNLearner(table, self.model)
        learner.setNumberOfThreads(2)
        learner.useScoreBIC()
        learner.useGreedyHillClimbing()
        return learner


def start_up(_):
    script = "import bnlab; bnlab.learn(bnlab.datasets.network('asia').sample(500)).network.query('dysp')"
    yield "a first answer in a new process", partial(subprocess.run, [sys.executable, "-c", script], check=True)


def networks(on):
    def pyagrum_em():
        learner = on.learner(on.incomplete.astype(object).fillna("?"))
        learner.useSmoothingPrior(1)
        learner.useEM(1e-4)
        learner.EMsetMaxTime(10)
        return learner.learnParameters(on.model.dag())

    ours = partial(bnlab.fit, on.incomplete, on.network.edges, prior=1)
    yield "fit, missing values", ours, "pyAgrum's EM, at most 10 s", pyagrum_em
    rows = len(on.table)
    yield "sample", partial(on.network.sample, rows), "pyAgrum", partial(gum.generateSample, on.model, rows)
    cases = on.incomplete.drop(columns=on.target)

    def pyagrum_posteriors():
        engine = gum.LazyPropagation(on.model)
        engine.setTargets({on.target})
        for _, case in cases.iterrows():
            engine.setEvidence(case.dropna().to_dict())
            engine.posterior(on.target)

    ours = partial(on.network.predict_proba, cases, on.target)
    yield "predict_proba, missing values", ours, "pyAgrum", pyagrum_posteriors
    yield "plot", lambda: random_network(len(on.network.variables), on.rng).plot().html  # a new one: layouts are cached


def searches(on):
    learn, order = partial(bnlab.learn, on.table, progress=False), list(on.table)

    def pyagrum_greedy():
        return on.learner(on.table).learnDAG()

    def pyagrum_k2():
        learner = on.learner(on.table)
        learner.useK2([learner.idFromName(name) for name in order])
        return learner.learnDAG()

    yield "learn", learn
    yield "learn, outcome", partial(learn, outcome=on.target)
    yield "learn, missing values", partial(bnlab.learn, on.incomplete, progress=False)
    yield "learn, BIC", partial(learn, score="bic"), "pyAgrum's greedy search", pyagrum_greedy
    yield "learn, hill_climb, BIC", partial(learn, "hill_climb", score="bic"), "pyAgrum's greedy search", pyagrum_greedy
    yield "learn, k2, BIC", partial(learn, "k2", score="bic", order=order), "pyAgrum's K2", pyagrum_k2
    yield "bootstrap, 10 replicates", partial(bnlab.bootstrap, on.table, 10, progress=False)


def classifiers(on):
    from sklearn.ensemble import RandomForestClassifier

    rows = on.table[:5_000]
    X = rows.drop(columns=on.target).join(pd.DataFrame(on.rng.normal(size=(len(rows), 10))).add_prefix("noise"))
    y, numbers = rows[on.target], X.apply(lambda cells: cells if cells.dtype == float else cells.cat.codes)
    forest = partial(RandomForestClassifier(random_state=0, n_jobs=2).fit, numbers, y)
    for method in ("selective", "ch-ga", "mb-ga", "rmb-ga"):
        model = bnlab.BNClassifier(method, progress=False)
        yield f"BNClassifier.fit, {method}", partial(model.fit, X, y), "scikit-learn's random forest", forest
    compare = partial(bnlab.compare_classifiers, X.join(y), on.target, methods=["selective"], cv=5, progress=False)
    yield "compare_classifiers, 5 folds", compare


def rules(on):
    extract = partial(bnlab.extract_rules, on.network, on.target, progress=False)
    yield "extract_rules", lambda: extract().table
    yield "extract_rules, confidence", lambda: extract(fitness="confidence").table


def study_table(on):
    """Half as many columns: numbers and scales that follow trends, with gaps, weights, and four rows to a person."""
    n_rows, n_columns = len(on.table), len(on.network.variables) // 2
    people = np.arange(n_rows) // 4
    values = on.rng.normal(size=(n_columns, n_rows)) + on.rng.normal(0, 0.5, (n_columns, n_rows // 4))[:, people]
    for child in range(1, n_columns):
        values[child] += on.rng.uniform(0.3, 0.6, 2) @ values[on.rng.integers(max(child - 8, 0), child, 2)]
    table = pd.DataFrame(values.T).add_prefix("x")
    table.iloc[:, 2:-1:3] = table.iloc[:, 2:-1:3].round().clip(-2, 2)
    for name in table.columns[1:-1:4]:
        table.loc[on.rng.random(n_rows) < 0.05, name] = np.nan
    return table.assign(x0=table["x0"] > 0, sample_group=people, sample_weight=on.rng.lognormal(0, 0.5, n_rows))


def studies(on):
    table = study_table(on)
    target = table.columns[-3]
    network = bnlab.learn(table, outcome=target, progress=False).network
    replicates = partial(bnlab.bootstrap, table, 10, outcome=target, progress=False)
    drawn = replicates()
    yield "study: learn and fit, a numeric outcome", lambda: bnlab.learn(table, outcome=target, progress=False).network
    yield "study: learn, pc", partial(bnlab.learn, table, "pc", progress=False)
    yield "study: predict", partial(network.predict, table, target)
    yield "study: impute", partial(network.impute, table)
    yield "study: update", partial(network.update, table)
    yield "study: edge_effects", network.edge_effects
    yield "study: rules and chains", lambda: bnlab.extract_rules(network, target, progress=False).chains()
    yield "study: bootstrap, 10 replicates", replicates
    yield "study: their effect on a mean", partial(drawn.effect, "x0", target, mean=True)
    yield "study: BNClassifier.fit", partial(bnlab.BNClassifier(progress=False).fit, table.iloc[:, 1:], table["x0"])
    yield "study: the Learn panel", lambda: bnlab.widgets.LearnPanel(table, outcome=target).run()
    yield "study: the Query panel", lambda: bnlab.widgets.QueryPanel(network, variable=target).run()


def reports(on):
    table = study_table(on)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/study.csv", index=False)
        command = [
            sys.executable,
            "-m",
            "bnlab",
            "report",
            "study.csv",
            "--target",
            table.columns[-3],
            "--effect",
            "x0",
        ]
        yield "study: the report", partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)


def seconds(job):
    """A job's time once it is warm. A long one is run only once."""
    first, _ = timed(job)
    return first if first > 5 else median_time(job, repeats=3, budget=1)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start_up, networks, searches, classifiers, rules, studies, reports)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sizes", nargs="+", choices=list(INPUTS), default=list(INPUTS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    found = {}
    for size in arguments.sizes if gum else ():
        on = Input(*INPUTS[size], arguments.seed)
        for part in arguments.parts:
            for name, ours, *rival in parts[part](on):
                time, row = seconds(ours), found.setdefault(name, {"job": name, "beside": rival[0] if rival else ""})
                row |= {
                    f"{size}, ms": 1000 * time,
                    f"{size}, ratio": f"{seconds(rival[1]) / time:.2g}" if rival else "",
                }
    show(list(found.values()), f"Waiting times, on {INPUTS} variables and rows")
