import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab.network.equivalence import reversible_edges


def test_every_method_obeys_all_kinds_of_knowledge_at_once(learn, oracle, asia):
    order = ["xray", "asia", "dysp", "bronc", "smoke", "tub", "lung", "either"]
    required = [("xray", "asia"), ("asia", "smoke")]
    result = learn(
        asia[order],
        required=required,
        forbidden=[("dysp", "bronc")],
        tiers=[["xray"], ["lung", "tub"]],
        outcome="lung",
        score="bic",
        max_parents=2,
    )
    edges = set(result.edges)
    assert set(required) < edges
    assert not edges & {("dysp", "bronc"), ("tub", "xray")}
    assert "lung" not in dict(edges)
    assert max(len(result.network.parents(variable)) for variable in asia) <= 2
    assert result.score == pytest.approx(oracle.score(asia, edges))


def test_every_method_obeys_an_order(learn, asia):
    order = list(asia)[::-1]
    edges = learn(asia, order=order).edges
    assert edges
    assert all(order.index(parent) < order.index(child) for parent, child in edges)


def test_no_parents_means_no_edges(learn, asia):
    assert learn(asia, max_parents=0).edges == []


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"forbidden": [("smoke", "lung")]}, "smoke -> lung is required, but also forbidden"),
        ({"tiers": [["lung"], ["smoke"]]}, "smoke -> lung .* later tier"),
        ({"outcome": "smoke"}, "smoke -> lung .* 'smoke' is the outcome"),
        ({"order": ["lung", "smoke", "tub"]}, "smoke -> lung .* against the order"),
        ({"max_parents": 0}, "smoke -> lung .* max_parents is 0"),
        ({"required": [("smoke", "lung"), ("lung", "tub"), ("tub", "smoke")]}, "cycle: .*lung -> tub"),
        ({"order": ["smoke", "lung"]}, "lacks 'tub'"),
        ({"tiers": [["smoke"], ["lung", "smoke"]]}, "'smoke' stands twice"),
        ({"outcome": "Lung"}, "Did you mean 'lung'"),
        ({"method": "k2"}, "needs order="),
        ({"method": "memtic"}, "Did you mean 'memetic'"),
        ({"forbiden": []}, "Did you mean 'forbidden'"),
        ({"population": 1}, "population must be a whole number"),
    ],
)
def test_contradictions_and_slips_are_named(asia, knowledge, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.learn(asia[["smoke", "lung", "tub"]], **{"required": [("smoke", "lung")], **knowledge})


def test_forty_required_parents_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 41)))
    with pytest.raises(bnlab.InputError, match="CPT of 40 would have"):
        bnlab.learn(table, required=[(parent, 40) for parent in range(40)])


def _v_structures(dag):
    return {(a, c, b) for a, b in dag for c, d in dag if b == d and a < c and not {(a, c), (c, a)} & dag}


@given(st.randoms(use_true_random=True), st.sampled_from([0, 0.2]))
def test_an_edge_is_reversible_if_an_equivalent_network_that_obeys_the_knowledge_reverses_it(oracle, random, share):
    dag = set(random.sample(list(itertools.combinations(range(5), 2)), random.randint(3, 8)))
    known = {edge for edge in sorted(dag) if random.random() < share}
    turned = set()
    for flips in itertools.product((1, -1), repeat=len(dag)):
        other = {edge[::flip] for edge, flip in zip(dag, flips, strict=True)}
        if known <= other and _v_structures(other) == _v_structures(dag) and oracle.is_dag(other):
            turned |= dag - other
    assert set(reversible_edges(dag, known)) == turned


def test_knowledge_orients_an_edge_that_the_data_cannot(asia):
    table = asia[["smoke", "bronc"]]
    assert len(bnlab.learn(table).network.reversible) == 1
    assert list(bnlab.learn(table, outcome="bronc").network.reversible) == []
