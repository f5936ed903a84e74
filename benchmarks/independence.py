"""The tests of independence and PC beside R's bnlearn: the same answers, and the time.

    python benchmarks/independence.py [--seed N] [PART ...]

The parts are equal, numbers and speed; all by default.
"""

import argparse
import io
import itertools
import time
from functools import partial

import numpy as np
import pandas as pd
from harness import median_time, show, shuffled_sample
from scipy import stats
from structure_peers import has_r, in_r, run_r

import bnlab
from bnlab.structure.independence import TESTS

PC_STABLE = "suppressWarnings(pc.stable(d))"


def skeleton(edges):
    return set(map(frozenset, edges))


def equal(seed):
    rows, rng = [], np.random.default_rng(seed)
    for name in ("asia", "sachs", "child", "insurance", "alarm"):
        table = shuffled_sample(name, 5_000, seed)
        tests = [rng.permutation(table.shape[1])[: rng.integers(2, 6)] for _ in range(100)]
        calls = ", ".join(f"c({', '.join(map(str, test + 1))})" for test in tests)
        script = f"""for (k in list({calls})) {{
          v <- names(d)[k]
          test <- if (length(v) > 2) ci.test(v[1], v[2], v[-(1:2)], d, "mi") else ci.test(v[1], v[2], data = d)
          cat(sprintf("%.15g", c(test$statistic, test$parameter, test$p.value)), "\\n")
        }}"""
        theirs = np.loadtxt(io.StringIO(run_r(table, script)))
        found = [bnlab.ci_test(table, *table.columns[test[:2]], table.columns[test[2:]], test="g") for test in tests]
        ours = pd.DataFrame(found)[["statistic", "df", "p_value"]].to_numpy(float)
        edges, r_edges = skeleton(bnlab.learn(table, "pc", test="g").edges), skeleton(in_r(table, PC_STABLE)[1])
        same = np.isclose(ours, theirs, rtol=1e-7, atol=1e-7).all(axis=1).sum()
        rows.append({"network": name, "equal tests of 100": same, "edges": len(edges), "differ": len(edges ^ r_edges)})
    show(rows, "ci_test and the skeleton of 'pc' against R, on 5,000 rows")


def random_numbers(columns, rows, bent, rng):
    """Numbers with one or two earlier causes each, and their edges. A share of the effects are U shapes."""
    values, edges = rng.normal(size=(rows, columns)), []
    for child in range(columns):
        for parent in rng.permutation(child)[: rng.integers(1, 3)].tolist():
            cause = values[:, parent] ** 2 / 2**0.5 if rng.random() < bent else values[:, parent]
            values[:, child] += rng.choice([-1, 1]) * rng.uniform(0.4, 0.9) * cause
            edges.append((parent, child))
        values[:, child] = stats.zscore(values[:, child])
    return pd.DataFrame(values), edges


def numbers(seed):
    rows = []
    for bent, n_rows, test in itertools.product((0, 0.4), (300, 2_000), TESTS):
        comparisons = []
        for number in range(3):
            table, edges = random_numbers(15, n_rows, bent, np.random.default_rng((seed, number)))
            comparisons.append(bnlab.compare(edges, bnlab.learn(table, "pc", test=test, progress=False).edges))
        means = {name: np.mean([getattr(one, name) for one in comparisons]) for name in ("shd", "precision", "recall")}
        rows.append({"bent effects": bent, "rows": n_rows, "test": test, **means})
    show(rows, "'pc' on random networks of 15 numbers, by each test")


def speed(seed):
    rows = []
    for name in ("alarm", "andes"):
        table = shuffled_sample(name, 5_000, seed)
        learn = partial(lambda table: bnlab.learn(table, "pc", progress=False).edges, table)
        edges, started = learn(), time.process_time()
        learn()
        ours = {"CPU s": time.process_time() - started, "s": median_time(learn)}
        seconds, r_edges = in_r(table, PC_STABLE)
        differ = len(skeleton(edges) ^ skeleton(r_edges))
        rows.append({"network": name, **ours, "R, s": seconds, "times as fast": seconds / ours["s"], "differ": differ})
    show(rows, "learn(table, 'pc') beside R's pc.stable, on 5,000 rows")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (equal, numbers, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "numbers" or has_r():
            parts[part](arguments.seed)
