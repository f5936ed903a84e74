import dataclasses
import os
import threading

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bnlab


def figures(result):
    return {(source, target): (strength, direction) for source, target, strength, direction in result.table.to_numpy()}


def test_a_reversible_edge_counts_half_each_way_and_a_v_structure_in_full(asia):
    assert list(figures(bnlab.bootstrap(asia[["smoke", "bronc"]], 10)).values()) == [(1, 0.5)]
    found = figures(bnlab.bootstrap(asia[["tub", "lung", "either"]], 10))
    assert found["tub", "either"] == found["lung", "either"] == (1, 1)


def noise(kind, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 10)) if kind == "numbers" else rng.integers(1, 6, (n_rows, 10))
    return pd.DataFrame(values).add_prefix("x")


@pytest.mark.parametrize("outcome", [None, "x0"])
@pytest.mark.parametrize(("kind", "n_rows"), [("scales", 2000), ("numbers", 500)])
def test_replicates_agree_on_no_edge_in_noise(kind, n_rows, outcome):
    assert bnlab.bootstrap(noise(kind, n_rows), 12, outcome=outcome).consensus().edges == []


@pytest.mark.parametrize("how", ["weights", "counts", "groups"])
def test_replicates_agree_on_no_edge_in_noise_whatever_a_row_stands_for(how):
    table, rng = noise("scales", 600).iloc[:, :4], np.random.default_rng(1)
    tables = {
        "weights": table.assign(sample_weight=rng.lognormal(5, 1, 600)),
        "counts": noise("scales", 20_000).iloc[:, :4].value_counts().rename("sample_count").reset_index(),
        "groups": table[:100].loc[np.repeat(range(100), 6)].assign(sample_group=np.repeat(range(100), 6)),
    }
    assert bnlab.bootstrap(tables[how], 12).consensus().edges == []


def test_under_a_named_score_replicates_find_no_more_in_noise_than_the_score_does():
    table = noise("scales", 1000)
    n_found = len(bnlab.learn(table, score="aic").edges)
    assert len(bnlab.bootstrap(table, 12, score="aic").consensus().edges) <= n_found


def test_a_weak_edge_comes_back_only_sometimes(asia):
    strengths = bnlab.bootstrap(asia[:300], 40).table["strength"]
    assert strengths.is_monotonic_decreasing
    assert strengths.between(0.1, 0.9).any()


@pytest.mark.parametrize("threshold", [0, 0.5, 1])
def test_the_consensus_is_acyclic_and_obeys_the_knowledge(asia, threshold):
    result = bnlab.bootstrap(asia[:200], 30, required=[("xray", "asia")], outcome="dysp", max_parents=2)
    network = result.consensus(threshold)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(network.edges))
    assert ("xray", "asia") in network.edges
    assert "dysp" not in dict(network.edges)
    assert max(len(network.parents(variable)) for variable in asia) <= 2


def test_the_consensus_of_equivalent_chains_has_no_v_structure(asia):
    result = bnlab.bootstrap(asia[["smoke", "bronc", "dysp"]], 1)
    chains = [np.array([(0, 1), (1, 2)]), np.array([(2, 1), (1, 0)])]
    assert len(dataclasses.replace(result, _structures=chains).consensus().reversible) == 2


def test_threads_change_no_result_and_the_seed_does(asia):
    one, two, other = (
        bnlab.bootstrap(asia[:300], 12, **given) for given in ({"n_jobs": 1}, {"n_jobs": 2}, {"seed": 1})
    )
    assert figures(one) == figures(two) != figures(other)


def test_a_dask_cluster_gives_the_same_result_even_when_a_worker_is_ended(asia):
    from distributed import Client

    expected = figures(bnlab.bootstrap(asia[:300], 60))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(**options) as client, joblib.parallel_config(backend="dask"):
        assert figures(bnlab.bootstrap(asia[:300], 60)) == expected
        workers, ended = set(client.run(os.getpid).values()), threading.Event()

        def end_a_worker(done, total):
            if done == 2:
                os.kill(min(workers), 9)
                ended.set()

        assert figures(bnlab.bootstrap(asia[:300], 60, on_replicate=end_a_worker)) == expected
        assert ended.is_set()
        assert os.getpid() not in workers


def test_knowledge_given_as_an_iterator_holds_in_every_replicate(asia):
    assert figures(bnlab.bootstrap(asia, 3, required=zip(["xray"], ["asia"], strict=True)))["xray", "asia"] == (1, 1)
