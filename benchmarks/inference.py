"""Inference beside pyAgrum's LazyPropagation and pgmpy's VariableElimination.

    python benchmarks/inference.py [--queries 200] [--rows 1000] [NETWORK ...]

Each query has a target and 1 to 4 observed variables drawn at random, and is asked once. Every engine is built, and
warmed on other queries, before the clock starts. Each peer's answers are compared with ours.
"""

import argparse
import gc
from functools import partial
from statistics import geometric_mean

import numpy as np
from harness import example_network, median_time, peer, show, timed

from bnlab.network.model import parts_of

NETWORKS = ["asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes", "pigs"]
PGMPY_QUERIES = 20  # it needs milliseconds for each
LOOPED_ROWS = 50  # of each table, for the loop over pyAgrum


def pyagrum_model(network, gum):
    model = gum.BayesNet()
    for name, states in network.states.items():
        model.add(gum.LabelizedVariable(name, name, states))
    for parent, child in network.edges:
        model.addArc(parent, child)
    for name, table in zip(network.variables, parts_of(network).cpts, strict=True):
        axes = [*network.parents(name), name]
        model.cpt(name).fillWith(table.transpose([axes.index(a) for a in model.cpt(name).names[::-1]]).ravel().tolist())
    return model


def pyagrum_engine(network, gum):
    """A function like `network.query`, on the same tables."""
    engine = gum.LazyPropagation(pyagrum_model(network, gum))
    engine.setNumberOfThreads(1)  # like ours

    def query(target, evidence):
        engine.setEvidence(evidence)
        engine.setTargets({target})  # so that it prunes too
        return engine.posterior(target).toarray()

    return query


def pgmpy_engine(network, inference):
    engine = inference.VariableElimination(network.to_pgmpy())
    return lambda target, evidence: engine.query([target], evidence, show_progress=False).values


def random_queries(network, count, seed):
    """Pairs of a target and evidence. The evidence is part of a sampled case, so it is possible."""
    rng, queries = np.random.default_rng(seed), []
    for case in network.sample(count, seed).to_dict("records"):
        target, *observed = rng.permutation(network.variables)[: rng.integers(2, 6)].tolist()
        queries.append((target, {name: case[name] for name in observed}))
    return queries


def ask(engine, queries):
    """The microseconds that a query takes, and all the answers in one array."""
    gc.collect()  # a full collection takes longer than all the queries, and must not fall on one engine
    seconds, answers = timed(lambda: [engine(*query) for query in queries])
    return 1e6 * seconds / len(queries), np.concatenate(answers)


def compare_queries(network, peers, count):
    for engine in (network.query, *peers.values()):
        ask(engine, random_queries(network, 3, seed=0))
    queries = random_queries(network, count, seed=1)
    microseconds, ours = ask(network.query, queries)
    row = {"variables": len(network.variables), "bnlab, µs": microseconds}
    for name, engine in peers.items():
        theirs, answers = ask(engine, queries[:PGMPY_QUERIES] if name == "pgmpy" else queries)
        row |= {f"{name}, µs": theirs, f"{name}'s difference": abs(answers - ours[: len(answers)]).max()}
    return row


def compare_tables(network, peers, n_rows):
    """`predict_proba` on whole rows, on rows with missing values, and on a few columns."""
    rng = np.random.default_rng(2)
    target, *others = rng.permutation(network.variables).tolist()
    whole = network.sample(n_rows, seed=2)[others]
    tables = {"whole": whole, "20% missing": whole.mask(rng.random(whole.shape) < 0.2), "4 columns": whole[others[:4]]}
    for kind, table in tables.items():
        ours = network.predict_proba(table, target).to_numpy().ravel()
        row = {"rows": kind, "bnlab, µs": 1e6 * median_time(partial(network.predict_proba, table, target)) / n_rows}
        if "pyAgrum" in peers:
            queries = [(target, case.dropna().to_dict()) for _, case in table[:LOOPED_ROWS].iterrows()]
            theirs, answers = ask(peers["pyAgrum"], queries)
            row |= {"pyAgrum, µs": theirs, "pyAgrum's difference": abs(answers - ours[: len(answers)]).max()}
        yield row


def report(rows, title):
    show(rows, title)
    for name in ("pyAgrum", "pgmpy"):
        if f"{name}, µs" in rows[0]:
            ratio = geometric_mean(row[f"{name}, µs"] / row["bnlab, µs"] for row in rows)
            print(f"{name} takes {ratio:,.1f} times as long (geometric mean).")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", nargs="*", default=NETWORKS, help="names in the bnlearn repository")
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_args()
    makers = {"pyAgrum": (pyagrum_engine, peer("pyagrum")), "pgmpy": (pgmpy_engine, peer("pgmpy.inference"))}
    queries, tables = [], {}
    for name in options.networks:
        network = example_network(name)
        peers = {label: make(network, module) for label, (make, module) in makers.items() if module}
        queries.append({"network": name} | compare_queries(network, peers, options.queries))
        for row in compare_tables(network, peers, options.rows):
            tables.setdefault(row.pop("rows"), []).append({"network": name} | row)
    report(queries, "One query")
    for kind, rows in tables.items():
        report(rows, f"One row of predict_proba: {kind}")


if __name__ == "__main__":
    main()
