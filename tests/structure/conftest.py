"""Answers that owe nothing to the code under test: scores by counting in Python, and every DAG by enumeration."""

import functools
import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bnlab
from bnlab.data.units import RESERVED


def _family_score(table, child, parents, score, ess=1.0):
    weights = table.get("sample_count", pd.Series(1.0, table.index))
    r, q = table[child].nunique(), math.prod(table[parent].nunique() for parent in parents)
    joint, margin = Counter(), Counter()
    for (*configuration, state), weight in zip(table[[*parents, child]].to_numpy().tolist(), weights, strict=True):
        joint[tuple(configuration), state] += weight
        margin[tuple(configuration)] += weight
    if score in ("bic", "aic"):
        likelihood = sum(n * math.log(n / margin[configuration]) for (configuration, _), n in joint.items() if n)
        return likelihood - q * (r - 1) * (math.log(weights.sum()) / 2 if score == "bic" else 1)
    alpha = 1 if score == "k2" else ess / (q * r)
    cells = sum(math.lgamma(n + alpha) - math.lgamma(alpha) for n in joint.values())
    return cells - sum(math.lgamma(n + r * alpha) - math.lgamma(r * alpha) for n in margin.values())


@functools.cache
def _all_dags(n):
    """Every DAG on n nodes, as a set of edges: each is a subset of the edges that some ordering allows."""
    return {
        frozenset(itertools.compress(itertools.combinations(order, 2), chosen))
        for order in itertools.permutations(range(n))
        for chosen in itertools.product((0, 1), repeat=n * (n - 1) // 2)
    }


def _random_table(n, rows, seed, most_states=3):
    rng = np.random.default_rng(seed)
    sizes, columns = rng.integers(2, most_states + 1, n), []
    for child, size in enumerate(sizes):
        parents = rng.permutation(child)[: rng.integers(4)]
        cpt = rng.dirichlet(np.full(size, 0.5), sizes[parents])
        columns.append((cpt[tuple(columns[parent] for parent in parents)].cumsum(-1) < rng.random((rows, 1))).sum(-1))
    return pd.DataFrame(np.transpose(columns)[:, rng.permutation(n)])


def _g_statistic(table, a, b, given):
    rows = table[[a, b, *given]].dropna().to_numpy(int)
    strata, total = np.unique(rows[:, 2:], axis=0, return_inverse=True)[1].ravel(), 0.0
    for stratum in range(strata.max() + 1):
        counts = stats.contingency.crosstab(*rows[strata == stratum, :2].T).count
        total += 2 * special.rel_entr(counts, stats.contingency.expected_freq(counts)).sum()
    return total


class Oracle:
    g_statistic = staticmethod(_g_statistic)
    family_score = staticmethod(_family_score)
    all_dags = staticmethod(_all_dags)
    random_table = staticmethod(_random_table)

    @staticmethod
    def score(table, edges, score="bic", ess=1.0):
        variables = table.columns.drop("sample_count", errors="ignore")
        return sum(_family_score(table, v, [a for a, b in edges if b == v], score, ess) for v in variables)

    @staticmethod
    def is_dag(edges):
        return nx.is_directed_acyclic_graph(nx.DiGraph(edges))


@pytest.fixture(scope="session")
def oracle():
    return Oracle


@pytest.fixture(scope="session")
def asia():
    return bnlab.datasets.network("asia").sample(2000)


@pytest.fixture(scope="session")
def alarm():
    table = bnlab.datasets.network("alarm").sample(3000)
    return table[np.random.default_rng(0).permutation(table.columns)]


@pytest.fixture(params=["memetic", "matrix", "hybrid", "ordering", "k2", "hill_climb", "exact"])
def learn(request):
    """`learn` by each method in turn. "k2" gets the columns' order unless the test gives one."""

    def learn(table, **options):
        if request.param == "k2":
            options.setdefault("order", [name for name in table if name not in RESERVED])
        if request.param == "hybrid":
            return bnlab.learn(table, "matrix", local_search=True, **options)
        return bnlab.learn(table, request.param, **options)

    return learn
