import json
import math
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab.data.cases import read_cases
from bnlab.structure.scorer import make_scorer
from bnlab.structure.scores import ch_metric_term

SCORES = ["bic", "aic", "k2", "bdeu"]


def test_scores_equal_hand_worked_values():
    table = pd.DataFrame({"a": [0, 0, 0, 1], "b": [0, 0, 1, 1]})
    likelihood = math.log((3 / 4) ** 3 * (1 / 4) * (2 / 3) ** 2 * (1 / 3))
    expected = {
        "bic": likelihood - 3 * math.log(4) / 2,
        "aic": likelihood - 3,
        "k2": math.log(1 / 20 * 1 / 12 * 1 / 2),
        "bdeu": math.log((0.25 * 1.25) * 0.25 * 0.25 / 24),
    }
    assert {score: bnlab.score(table, [("a", "b")], score) for score in SCORES} == pytest.approx(expected)


def test_a_parent_configuration_that_never_occurs_adds_nothing_to_k2():
    table = pd.DataFrame({"y": list("uvww"), "p": list("aabb"), "q": list("ccdd")})
    family = bnlab.score(table, [("p", "y"), ("q", "y")], "k2") - bnlab.score(table[["p", "q"]], [], "k2")
    assert family == pytest.approx(-4.2767, abs=1e-4)


@given(
    sizes=st.lists(st.sampled_from([1, 2, 3, 9, 40]), min_size=1, max_size=4),
    rows=st.sampled_from([1, 63, 64, 65, 700, 9000]),
    weights=st.sampled_from([None, [1, 2, 3], [0, 1.5, 1 / 3], np.linspace(1, 3, 50)]),
    score=st.sampled_from(SCORES),
)
def test_scores_equal_plain_counting_whatever_the_states_rows_and_weights(oracle, sizes, rows, weights, score):
    rng = np.random.default_rng(rows)
    table = pd.DataFrame({f"v{k}": pd.Categorical(rng.integers(size, size=rows)) for k, size in enumerate(sizes)})
    edges = [(parent, table.columns[-1]) for parent in table.columns[:-1]]
    if weights is not None:
        table["sample_count"] = np.append(2, rng.choice(weights, rows - 1))
    assert bnlab.score(table, edges, score, ess=2.5) == pytest.approx(
        oracle.score(table, edges, score, 2.5),
        1e-7,
        1e-8,  # the effective number of cases has six decimals
    )


def test_bic_and_bdeu_equal_pgmpys(alarm):
    from pgmpy.structure_score import BIC, BDeu

    network = bnlab.datasets.network("alarm")
    model = network.to_pgmpy()
    assert bnlab.score(alarm, network.edges) == pytest.approx(BIC(alarm).score(model))
    assert bnlab.score(alarm, network.edges, "bdeu") == pytest.approx(
        BDeu(alarm, equivalent_sample_size=1).score(model)
    )


@pytest.mark.parametrize("score", ["bic", "aic", "bdeu", "sparse", "trend"])
def test_equivalent_networks_tie_exactly(asia, score):
    chain = [("smoke", "bronc"), ("bronc", "dysp")]
    assert bnlab.score(asia, chain, score) == bnlab.score(asia, [edge[::-1] for edge in chain], score)


@pytest.mark.parametrize(
    ("edges", "score", "message"),
    [
        ([("smoke", "lung"), ("lung", "smoke")], "bic", "cycle: .*lung -> smoke"),
        ([("smok", "lung")], "bic", "Did you mean 'smoke'"),
        (("smoke", "lung"), "bic", r"list of \(parent, child\) pairs"),
        ([], "BIC ", "Did you mean 'bic'"),
    ],
)
def test_bad_arguments_are_named(asia, edges, score, message):
    with pytest.raises(bnlab.InputError, match=message):
        bnlab.score(asia, edges, score)


def test_counts_that_sum_to_less_than_a_case_are_refused(asia):
    with pytest.raises(bnlab.InputError, match=r"less than one case.*sample_weight"):
        bnlab.learn(asia.assign(sample_count=1e-6))


def test_the_ch_metric_is_theorem_1():
    counts = np.random.default_rng(0).integers(6, size=(4, 3))
    f = math.factorial
    theorem = math.prod(f(2) / f(sum(row) + 2) * math.prod(map(f, row)) for row in counts.tolist())
    fit = ch_metric_term(counts, 1) - ch_metric_term(counts.sum(axis=1, keepdims=True), 3)
    assert fit == pytest.approx(math.log(theorem))


@pytest.mark.parametrize("score", ["k2", "sparse", "trend"])
def test_a_family_has_one_score_however_it_is_asked_for(oracle, score):
    cases = read_cases(oracle.random_table(5, 300, seed=1, most_states=4))
    with_each = make_scorer(cases, score).with_each(0, {4, 2}, [1, 3])
    scorer = make_scorer(cases, score)
    assert with_each.tolist() == [scorer.family(0, [2, 1, 4]), scorer.family(0, (3, 4, 2))]


@pytest.mark.parametrize("score", [*SCORES, "sparse", "trend"])
def test_six_equal_rows_of_each_person_score_as_one_row(oracle, score):
    people = oracle.random_table(4, 100, seed=2)
    visits = people.rename_axis("sample_group").reset_index().loc[np.repeat(people.index, 6)]
    edges = [(0, 1), (0, 2), (1, 2), (2, 3)]
    assert bnlab.score(visits, edges, score) == pytest.approx(bnlab.score(people, edges, score))


@pytest.mark.parametrize("score", ["bic", "k2", "trend"])
def test_the_scale_of_weights_changes_no_score(oracle, score):
    table = oracle.random_table(3, 200, seed=3)
    weights = np.random.default_rng(0).lognormal(size=200)
    small, large = (bnlab.score(table.assign(sample_weight=weights * k), [(0, 1)], score) for k in (1e-3, 1e4))
    assert small == pytest.approx(large)


def visits_of_people(rng, n_people=100, n_visits=6):
    """Twelve unrelated numbers: some belong to the person, some to the visit, and some to both."""
    person = np.repeat(np.arange(n_people), n_visits)
    share = np.tile([1, 0.8, 0.5, 0], 3)
    values = np.sqrt(share) * rng.normal(size=(n_people, 12))[person]
    values += np.sqrt(1 - share) * rng.normal(size=values.shape)
    return pd.DataFrame(values).assign(sample_group=person)


@pytest.mark.parametrize("score", ["sparse", "trend"])
@pytest.mark.parametrize("empty", [0, 0.1])
def test_repeated_people_give_no_edges_in_noise_but_an_effect_within_them_is_found(score, empty):
    rng = np.random.default_rng(0)
    table = visits_of_people(rng)
    table[7] += 0.35 * table[3]
    table[[0, 3, 5]] = table[[0, 3, 5]].mask(rng.random((600, 3)) < empty)
    assert [set(edge) for edge in bnlab.learn(table, score=score, generations=2).edges] == [{3, 7}]
    careless = table.drop(columns="sample_group")
    assert len(bnlab.learn(careless, score=score, generations=2).edges) > 3


@pytest.mark.parametrize("score", ["sparse", "trend"])
def test_uneven_weights_give_no_edges_in_noise(score):
    rng = np.random.default_rng(0)
    table, weights = pd.DataFrame(rng.integers(1, 6, (1000, 12))), rng.lognormal(0, 1.2, 1000)
    assert bnlab.learn(table.assign(sample_weight=weights), score=score, generations=2).edges == []
    assert bnlab.learn(table.assign(sample_count=weights), score=score, generations=2).edges != []


def test_variables_that_differ_in_evidence_get_no_extra_edges():
    """A search could turn the chain's edges towards the variable with most evidence, and then join its two ends."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(300), 6)
    a, c = rng.normal(size=(2, 300))[:, person]
    b = 0.6 * a + rng.normal(size=1800)
    table = pd.DataFrame({"a": a, "b": b, "c": b + c, "sample_group": person})
    assert set(map(frozenset, bnlab.learn(table, "exact", score="trend").edges)) == {frozenset("ab"), frozenset("bc")}


@pytest.mark.parametrize("score", ["aic", "k2", "bdeu"])
def test_a_family_counts_its_childs_share_of_the_evidence(oracle, score):
    """The three families have the same variables, so a cached term could pass from one child to the next."""
    table = pd.DataFrame(np.random.default_rng(0).integers(3, size=(400, 3)), columns=list("abc"))
    shares = np.array([1, 0.5, 0.2])
    scorer = make_scorer(replace(read_cases(table), evidence=shares), score)
    for child, name in enumerate("abc"):
        shrunk = table.assign(sample_count=shares[child])
        parents = [other for other in "abc" if other != name]
        whole = oracle.score(shrunk, [(parent, name) for parent in parents], score, 1)
        family = whole - oracle.score(shrunk.drop(columns=name), [], score, 1)
        assert scorer.family(child, {0, 1, 2} - {child}) == pytest.approx(family * shares.min() / shares[child])


def test_the_scores_are_the_same_without_the_compiler():
    script = (
        "import bnlab, numpy, pandas\n"
        "table = pandas.DataFrame(numpy.random.default_rng(0).integers([2, 3, 40], size=(200, 3)))\n"
        "table[2] = table[2].astype('category')\n"
        "scores = [bnlab.score(table, [(0, 1), (1, 2)], score) for score in ('bic', 'k2', 'bdeu', 'trend')]\n"
    )
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", script + "print(scores)"]
    plain = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, check=True)
    compiled = {}
    exec(script, compiled)
    assert json.loads(plain.stdout) == pytest.approx(compiled["scores"], rel=1e-12)
