"""Is the default network right about the world?

The commands:

    python benchmarks/truth.py edges [seed]    structures against the true ones, beside pyAgrum's MIIC and R's searches
    python benchmarks/truth.py large           the same at 100,000 rows against the score "bic", and edges in noise
    python benchmarks/truth.py outcome         held-out log-loss on real tables, and columns of noise as parents
    python benchmarks/truth.py prior [seed]    KL divergence from the truth, with the prior "auto" against 1
    python benchmarks/truth.py wide FOLDER     held-out log-likelihood on the tables FOLDER/*.csv.gz
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import real_tables
from harness import example_network, peer, random_network, show, shuffled_sample, timed
from scipy.stats import gmean
from structure_peers import coded, has_r, in_r, named

import bnlab

TUNED_ON = ["asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts"]
HELD_OUT = ["survey", "water", "mildew", "andes"]
SEED = 7  # the defaults were chosen on other samples


def in_miic(gum, table):
    template = gum.BayesNet()
    for k, name in enumerate(table):
        template.add(gum.LabelizedVariable(f"v{k}", "", max(len(table[name].cat.categories), 2)))
    learner = gum.BNLearner(coded(table), template)
    learner.useMIIC()
    return named(table, [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()])


def judged(true_edges, edges):
    true, found = {frozenset(edge) for edge in true_edges}, {frozenset(edge) for edge in edges}
    return {
        "SHD a true edge": bnlab.compare(true_edges, edges).shd / len(true),
        "F1": 2 * len(true & found) / (len(true) + len(found)),
        "found": len(true & found) / len(true),
        "false": len(found - true) / max(len(found), 1),
    }


def edges(seed=SEED):
    learners = {
        "bnlab": lambda table: bnlab.learn(table).edges,
        'bnlab, "bic"': lambda table: bnlab.learn(table, score="bic").edges,
    }
    if gum := peer("pyagrum"):
        learners["pyAgrum MIIC"] = lambda table: in_miic(gum, table)
    if has_r():
        learners["R tabu"] = lambda table: in_r(table, "tabu(d)")[1]
        learners["R mmhc"] = lambda table: in_r(table, "mmhc(d)")[1]
    rows = []
    for name in TUNED_ON + HELD_OUT:
        for size in (100, 300, 1000, 5000):
            table, truth = shuffled_sample(name, size, int(seed)), example_network(name)
            part = "held out" if name in HELD_OUT else "tuned on"
            rows += [
                {"networks": part, "learner": who} | judged(truth.edges, run(table)) for who, run in learners.items()
            ]
    results = pd.DataFrame(rows)
    both = pd.concat([results, results.assign(networks="all")])
    show(both.groupby(["networks", "learner"]).mean().reset_index(), "Means at 100, 300, 1,000 and 5,000 rows")


def large():
    rows = []
    for name in TUNED_ON:
        table, truth = shuffled_sample(name, 100_000, SEED), example_network(name)
        found = {score: bnlab.learn(table, score=score, progress=False) for score in ("auto", "bic")}
        rows.append({"network": name} | {score: bnlab.compare(truth, one).shd for score, one in found.items()})
    show(rows, "SHD at 100,000 rows")
    rng, rows = np.random.default_rng(SEED), []
    for n_rows, n_columns, n_states in [(100, 40, 2), (100, 40, 4), (1000, 40, 3), (300, 10, 8), (5000, 100, 2)]:
        tables = [pd.DataFrame(rng.integers(n_states, size=(n_rows, n_columns))) for _ in range(10)]
        found = [len(bnlab.learn(table).edges) for table in tables]
        size = {"rows": n_rows, "columns": n_columns, "states": n_states}
        rows.append(size | {"mean": np.mean(found), "most": max(found)})
    show(rows, "Edges in ten tables of noise")


def predict(training, test, outcome, **options):
    """A test cell whose state the training rows lack is unknown, as it is to the baseline."""
    network = bnlab.learn(training, outcome=outcome, **options).network
    for name, read_as in bnlab.describe(training)["read_as"].items():
        if read_as == "states":
            test = test.assign(**{name: test[name].where(test[name].isin(network.states[name]))})
    return network.predict_proba(test, outcome)


def outcome():
    rows, rng = [], np.random.default_rng(SEED)
    for name in real_tables.TUNING | real_tables.HELD_OUT:
        table, target = real_tables.load(name)
        baseline = real_tables.log_loss(name, real_tables.logistic)
        noise = {f"noise{k}": rng.normal(size=len(table)) for k in range(10)}
        noise |= {f"noise{k}": rng.choice(list("abcd"[: 2 + k % 3]), len(table)) for k in range(10, 20)}
        parents = bnlab.learn(table.assign(**noise), outcome=target).network.parents(target)
        rows.append(
            {
                "table": name,
                "part": "held out" if name in real_tables.HELD_OUT else "tuned on",
                "rows": len(table),
                "auto": real_tables.log_loss(name, predict) / baseline,
                "bic": real_tables.log_loss(name, lambda *fold: predict(*fold, score="bic")) / baseline,
                "noise kept": len(noise.keys() & parents),
            }
        )
    show(rows, "Held-out log-loss, as a multiple of tuned logistic regression's")
    means = pd.DataFrame(rows).groupby("part").agg({"auto": gmean, "bic": gmean, "noise kept": "mean"})
    show(means.reset_index(), "Geometric means, and the mean number of 20 columns of noise that became parents")
    table = random_network(40, rng).sample(5000)
    table = table.assign(**{name: table[name].cat.codes + rng.normal(0, 0.4, 5000) for name in table.columns[:-1:2]})
    learning, result = timed(lambda: bnlab.learn(table, outcome="v39"))
    fitting, network = timed(lambda: result.network)
    bnlab.extract_rules(network, "v39", generations=1)  # which loads its kernels
    rules = timed(lambda: bnlab.extract_rules(network, "v39"))[0]
    show([{"learn": learning, ".network": fitting, "extract_rules": rules}], "Seconds on 5,000 rows of 40 columns")


def prior(seed=SEED):
    rows = []
    for name in TUNED_ON + HELD_OUT:
        truth = example_network(name)
        fresh = truth.sample(20_000, seed=int(seed) + 1)
        best = truth.log_likelihood(fresh)
        for size in (200, 1000):
            table, row = truth.sample(size, seed=int(seed)), {"network": name, "rows": size}
            for kind, structure in {"true": truth.edges, "learned": bnlab.learn(table).edges}.items():
                auto, one = (best - bnlab.fit(table, structure, how).log_likelihood(fresh) for how in ("auto", 1))
                row[kind] = auto / one
            rows.append(row | {"part": "held out" if name in HELD_OUT else "tuned on"})
    show(rows, 'KL divergence with the prior "auto", as a multiple of that with the prior 1')
    show(pd.DataFrame(rows).groupby(["part", "rows"])[["true", "learned"]].agg(gmean).reset_index(), "Geometric means")


def wide(folder):
    rows = []
    for path in sorted(Path(folder).glob("*.csv.gz")):
        table = pd.read_csv(path).astype("category").sample(frac=1, random_state=SEED)
        test, training = table.iloc[: len(table) // 5], table.iloc[len(table) // 5 :]
        row = {"table": path.name.split(".")[0], "columns": table.shape[1]}
        for score in ("auto", "bic"):
            seconds, result = timed(partial(bnlab.learn, training, score=score, progress=False))
            row |= {score: result.network.log_likelihood(test) / len(test), f"{score}, s": seconds}
        rows.append(row)
    show(rows, "Log-likelihood of a held-out row")


if __name__ == "__main__":
    warnings.simplefilter("ignore", bnlab.InputWarning)
    {"edges": edges, "large": large, "outcome": outcome, "prior": prior, "wide": wide}[sys.argv[1]](*sys.argv[2:])
