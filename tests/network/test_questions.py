"""Every question, against brute force, pgmpy and values worked by hand."""

import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core import event
from scipy.stats import entropy

from bnlab import InputError, Network, datasets, fit
from bnlab.data.variable import MISSING
from bnlab.errors import InputWarning
from bnlab.inference import engine
from bnlab.network.model import parts_of

seeds = st.integers(0, 10**6)


def margin(array, axis):
    return np.einsum(array, range(array.ndim), [axis]) / array.sum()


def some_findings(network, rng, most, soft=0.0):
    findings = {}
    for name in rng.permutation(len(parts_of(network).nodes))[: rng.integers(most + 1)].tolist():
        states = network.states[name]
        likelihoods = dict(zip(states, rng.permutation([3, 0, 0.5, 1][: len(states)]), strict=True))
        vague = likelihoods if rng.random() < 0.5 else set(rng.choice(states, 2).tolist())
        findings[name] = vague if rng.random() < soft else rng.choice(states)
    return findings


@settings(max_examples=300)
@given(seeds)
def test_posteriors_equal_brute_force_under_states_sets_likelihoods_and_do(random_network, joint, seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    evidence, do = some_findings(network, rng, 4, soft=0.3), some_findings(network, rng, 2)
    expected = joint(network, evidence, do)
    if not expected.any():
        with pytest.raises(InputError, match="impossible"):
            network.marginals(evidence, do=do)
        for name in network.variables:
            with pytest.raises(InputError, match="impossible"):
                network.query(name, evidence, do=do)
        return
    marginals = network.marginals(evidence, do=do)
    for name in network.variables:
        np.testing.assert_allclose(network.query(name, evidence, do=do), margin(expected, name), atol=1e-12)
        np.testing.assert_allclose(marginals[name], margin(expected, name), atol=1e-12)


@settings(max_examples=200)
@given(seeds)
def test_probability_and_most_probable_equal_brute_force(random_network, joint, seed):
    network = random_network(seed)
    evidence = some_findings(network, np.random.default_rng(seed), 4, soft=0.3)
    expected = joint(network, evidence)
    assert network.probability(evidence) == pytest.approx(expected.sum(), rel=1e-12, abs=0)
    if expected.any():
        best = network.most_probable(evidence)
        assert expected[tuple(node.code(best[node.name]) for node in parts_of(network).nodes)] == pytest.approx(
            expected.max()
        )
    else:
        with pytest.raises(InputError, match="impossible"):
            network.most_probable(evidence)


@settings(max_examples=200)
@given(seeds)
def test_joint_queries_and_map_equal_brute_force(random_network, joint, seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    evidence, names = some_findings(network, rng, 3, soft=0.4), rng.permutation(7)[: rng.integers(1, 5)].tolist()
    expected = np.einsum(joint(network, evidence), range(7), names)
    if not expected.any():
        for ask in (lambda: network.query(names, evidence), lambda: network.most_probable(evidence, names)):
            with pytest.raises(InputError, match="impossible"):
                ask()
        return
    found, best = network.query(names, evidence), network.most_probable(evidence, names)
    assert found.index.names == list(best) == names
    assert found.index.tolist() == list(product(*(network.states[name] for name in names)))
    np.testing.assert_allclose(found, expected.ravel() / expected.sum(), atol=1e-12)
    assert expected[tuple("abcd".index(state) for state in best.values())] == pytest.approx(expected.max())


@pytest.mark.parametrize("seed", range(40))
def test_samples_follow_the_posterior(random_network, joint, seed):
    network, rng = random_network(seed, n_nodes=6), np.random.default_rng(seed)
    evidence, do = some_findings(network, rng, 3, soft=0.4), some_findings(network, rng, 1)
    expected = joint(network, evidence, do)
    if not expected.any():
        with pytest.raises(InputError, match="impossible"):
            network.sample(5, evidence=evidence, do=do)
        return
    table, counts = network.sample(20_000, evidence=evidence, do=do), np.zeros(expected.shape)
    np.add.at(counts, tuple(table[name].cat.codes for name in table), 1)
    assert not counts[expected == 0].any()
    means = 20_000 * expected / expected.sum()
    assert (abs(counts - means) < 5 * np.sqrt(means) + 3).all()


@given(seeds)
def test_value_of_information_equals_brute_force(random_network, joint, seed):
    network = random_network(seed)
    evidence = some_findings(network, np.random.default_rng(seed), 2)
    evidence.pop(3, None)
    expected = joint(network, evidence)
    if not expected.any():
        with pytest.raises(InputError, match="impossible"):
            network.value_of_information(3, evidence)
        return
    values = network.value_of_information(3, evidence)
    assert set(values.index) == set(range(7)) - {3, *evidence}
    assert (np.diff(values) <= 1e-12).all()
    for name, value in values.items():
        both = np.einsum(expected, range(7), [name, 3])
        assert value == pytest.approx(entropy(both.sum(0)) + entropy(both.sum(1)) - entropy(both.ravel()), abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_impute_fills_a_row_with_the_states_that_are_most_probable_together(random_network, joint, seed):
    network = random_network(seed)
    table = network.sample(12, seed).mask(np.random.default_rng(seed).random((12, 7)) < 0.4).drop(columns=6)
    filled = network.impute(table)
    pd.testing.assert_frame_equal(filled.mask(table.isna()), table)
    for (_, row), (_, whole) in zip(table.iterrows(), filled.iterrows(), strict=True):
        best = joint(network, row.dropna().to_dict()).sum(axis=network.variables.index(6)).max()
        assert joint(network, whole.to_dict()).sum() == pytest.approx(best)


def test_impute_never_makes_an_impossible_row():
    """On their own, a is most often 0 and so is b. But they are never 0 together."""
    b = "a", {0: {0: 0, 1: 1}, 1: {0: 1, 1: 0}, 2: {0: 1, 1: 0}}
    network = Network.from_cpts({"a": {0: 0.4, 1: 0.3, 2: 0.3}, "b": b})
    assert network.impute(pd.DataFrame({"a": [np.nan], "b": [np.nan]})).to_numpy().tolist() == [[0, 1]]


def test_impute_keeps_raw_values_and_other_columns():
    table = pd.DataFrame({"age": [3, 5, 40, 50, None, 4], "school": [1, 1, 0, 0, 0, None]}, list("aabbcc"))
    network = fit(table, [("age", "school")], prior=1, bins={"age": [14]})
    filled = network.impute(table.assign(note=None))
    assert filled["age"].tolist() == [3, 5, 40, 50, "> 14", 4]
    assert (filled["school"].tolist(), filled["school"].dtype) == ([1, 1, 0, 0, 0, 1], float)
    assert filled["note"].isna().all()
    assert table.isna().sum().sum() == 2
    assert network.log_likelihood(filled) < network.log_likelihood(table)


def test_discretise_gives_the_states_of_the_columns_that_are_variables():
    table = pd.DataFrame({"age": [3, 14, 40, None], "school": [1, 1, 0, 0]}, list("aabc"))
    found = fit(table, [], bins={"age": [14]}).discretise(table[["age"]].assign(note="x"))
    expected = pd.cut(table["age"], [0, 14, 99], labels=["<= 14", "> 14"])
    pd.testing.assert_frame_equal(found, expected.to_frame())


def test_map_over_many_variables_needs_no_joint_table():
    row = {0: {0: 0.9, 1: 0.1}, 1: [0.2, 0.8]}
    tables = {"root": {0: 0.5, 1: 0.5}} | {f"hidden{i}": ("root", row) for i in range(60)}
    network = Network.from_cpts(tables | {i: (f"hidden{i}", row) for i in range(60)})
    assert set(network.most_probable({"root": 1}, range(60)).values()) == {1}


@given(seeds)
def test_coded_posteriors_equal_brute_force_whether_or_not_patterns_repeat(random_network, joint, seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    codes = rng.integers(parts_of(network).sizes[:, None], size=(7, 24)).astype(np.int16)
    codes[np.repeat(rng.random((7, 8)) < 0.5, 3, axis=1)] = MISSING
    posteriors, log_evidence = network.posteriors(codes, 2)
    pruned, _ = network.posteriors(codes, 2, support=False)
    for case, column in enumerate(codes.T):
        expected = joint(network, {node: "abcd"[code] for node, code in enumerate(column) if code >= 0 and node != 2})
        assert math.exp(log_evidence[case]) == pytest.approx(expected.sum(), rel=1e-12, abs=0)
        np.testing.assert_allclose(posteriors[case], margin(expected, 2) if expected.any() else 0, atol=1e-12)
        if expected.any():
            np.testing.assert_allclose(pruned[case], posteriors[case], atol=1e-12)


@pytest.mark.parametrize("name", datasets.NETWORKS)
def test_posteriors_equal_pgmpys_on_the_shipped_networks(name):
    from pgmpy.inference import VariableElimination

    network, rng = datasets.network(name), np.random.default_rng(0)
    oracle = VariableElimination(network.to_pgmpy())
    for _, case in network.sample(8).iterrows():
        names = rng.permutation(network.variables).tolist()
        evidence = case[names[2 : 2 + rng.integers(5)]].to_dict()
        marginals = network.marginals(evidence)
        for target in names[:2]:
            expected = oracle.query([target], evidence, show_progress=False).values
            np.testing.assert_allclose(network.query(target, evidence), expected, rtol=0, atol=1e-12)
            np.testing.assert_allclose(marginals[target], expected, rtol=0, atol=1e-12)


def test_the_lawn_gives_the_textbooks_answers(lawn):
    posterior = lawn.query("rain", {"grass": "wet"})
    expected = pd.Series([0.4581 / 0.6471, 0.189 / 0.6471], pd.Index(["yes", "no"], name="rain"), name="probability")
    pd.testing.assert_series_equal(posterior, expected)
    assert lawn.query("rain", {"sprinkler": "on"})["yes"] == pytest.approx(0.3)
    assert lawn.query("rain", do={"sprinkler": "on"})["yes"] == pytest.approx(0.5)
    assert lawn.query("rain", pd.Series({"sprinkler": "on", "grass": None}))["yes"] == pytest.approx(0.3)


def test_impossible_evidence_is_an_error_on_a_node_that_is_separated_from_it():
    half, copy = {0: 0.5, 1: 0.5}, {0: {0: 1, 1: 0}, 1: [0, 1]}
    network = Network.from_cpts({"a": half, "b": ("a", copy), "alone": half})
    with pytest.raises(InputError, match="impossible: a = 0, b = 1"):
        network.query("alone", {"a": 0, "b": 1})
    with pytest.raises(InputError, match="Row 'second' is impossible"):
        network.predict_proba(pd.DataFrame({"a": [0, 0], "b": [0, 1]}, ["first", "second"]), "alone")


def test_an_impossible_row_is_named_among_rows_with_gaps(lawn):
    table = pd.DataFrame({"sprinkler": [None, "off", "on"], "rain": "no", "grass": "wet"}, [9, 2, 5])
    with pytest.raises(InputError, match="Row 2 is impossible"):
        lawn.predict_proba(table, "cloudy")


def test_a_hub_with_a_thousand_children_does_not_underflow():
    rows = {"a": {0: 0.999, 1: 0.001}, "b": [0.001, 0.999]}
    network = Network.from_cpts({"hub": {"a": 0.3, "b": 0.7}} | dict.fromkeys(range(1001), ("hub", rows)))
    evidence = {child: int(child >= 500) for child in range(1000)}  # halfway, the odds are 10^1500 to 1
    assert network.query("hub", evidence)["a"] == pytest.approx(0.3)
    assert network.marginals(evidence)[1000][0] == pytest.approx(0.3 * 0.999 + 0.7 * 0.001)
    assert network.most_probable(evidence)["hub"] == "b"
    assert network.log_likelihood(pd.DataFrame([evidence])) == pytest.approx(500 * math.log(0.999 * 0.001))
    assert network.marginals()[7][0] == pytest.approx(0.3 * 0.999 + 0.7 * 0.001)


def test_a_long_hidden_chain_equals_the_scaled_forward_algorithm():
    move, show = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.01, 0.99], [0.03, 0.97]])
    tables, belief = {"h0": {0: 0.5, 1: 0.5}}, np.array([0.5, 0.5])
    for t in range(1, 400):
        tables[f"h{t}"] = (f"h{t - 1}", {0: dict(enumerate(move[0])), 1: move[1]})
        tables[f"o{t}"] = (f"h{t}", {0: dict(enumerate(show[0])), 1: show[1]})
        belief = belief @ move * show[:, 0]
        belief /= belief.sum()
    np.testing.assert_allclose(Network.from_cpts(tables).query("h399", {f"o{t}": 0 for t in range(1, 400)}), belief)


@pytest.mark.parametrize("n_causes", [29, 40])
def test_too_large_a_query_is_refused_before_allocating(dense, n_causes):
    evidence = {f"e{i}_{j}": 0 for i in range(n_causes) for j in range(i)}
    dense.query("c0")
    tracemalloc.start()
    with pytest.raises(InputError, match="likelihood weighting"):
        dense.query("c0", evidence, method="exact")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


def test_a_dense_part_does_not_block_a_query_that_is_separated_from_it(dense):
    evidence = {f"e{i}_{j}": 0 for i in range(1, 40) for j in range(1, i)} | {"c1": 0, "e1_0": 0}
    assert dense.query("c0", evidence)[0] == pytest.approx(0.505 / 1.005)


def test_marginals_are_exact_where_one_propagation_would_be_too_large(dense):
    marginals = dense.marginals({"e1_0": 0})
    assert marginals["c0"][0] == pytest.approx(1.005 / 2.005)
    assert marginals["e3_2"][0] == pytest.approx(0.50125)


def test_likelihood_weighting_answers_what_is_too_large(dense):
    evidence = {f"e{i}_{j}": 0 for i in range(40) for j in range(i)}
    weights = np.array([math.comb(40, k) * 1.01 ** math.comb(k, 2) for k in range(41)])  # k causes are in state 0
    estimate = dense.query("c0", evidence, method="likelihood_weighting", samples=25_000)
    assert estimate[0] == pytest.approx(weights @ np.arange(41) / 40 / weights.sum(), abs=0.015)


QUESTIONS = {
    "query": lambda network, **how: network.query(["rain", "cloudy"], {"grass": "wet"}, **how),
    "marginals": lambda network, **how: pd.concat(network.marginals({"grass": ["wet"]}, **how)),
    "predict_proba": lambda network, **how: network.predict_proba(
        pd.DataFrame({"grass": ["wet", "dry", "wet"], "cloudy": [None, "no", None]}), "rain", **how
    ),
    "influence": lambda network, **how: network.influence("grass", **how).sort_values(
        ["variable", "state", "target_state"]
    )[["seeing", "setting"]],
    "value_of_information": lambda network, **how: network.value_of_information("rain", **how).sort_index(),
    "probability": lambda network: network.probability({"grass": "wet"}),
    "log_likelihood": lambda network: network.log_likelihood(pd.DataFrame({"grass": ["wet"]})),
    "sample": lambda network: (network.sample(9000, evidence={"grass": "wet"}) == "yes").mean(),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_what_is_too_large_is_estimated_and_says_so_once(lawn, monkeypatch, name):
    exact = QUESTIONS[name](lawn)
    monkeypatch.setattr(engine, "MAX_TREE_CELLS", 3)
    with pytest.warns(InputWarning, match="estimates by likelihood weighting") as caught:
        np.testing.assert_allclose(QUESTIONS[name](lawn), exact, atol=0.03)
    assert len(caught) == 1


@pytest.mark.parametrize("name", list(QUESTIONS)[:5])
def test_an_exact_answer_that_is_too_large_is_refused_if_asked_for(lawn, monkeypatch, name):
    monkeypatch.setattr(engine, "MAX_TREE_CELLS", 3)
    with pytest.raises(InputError, match="likelihood weighting"):
        QUESTIONS[name](lawn, method="exact")


def test_the_joint_by_position_equals_brute_force(lawn, joint):
    posterior, log_evidence = engine.joint(parts_of(lawn).arrays, [2, 0], {3: np.array([True, False])})
    expected = joint(lawn, {"grass": ["wet"]}).sum(axis=(1, 3)).T
    np.testing.assert_allclose(posterior * math.exp(log_evidence), expected, atol=1e-12)


def test_likelihood_weighting_warns_when_few_samples_carry_the_weight():
    network = Network.from_cpts({"a": {0: 0.999, 1: 0.001}, "b": ("a", {0: {0: 1, 1: 0}, 1: [0, 1]})})
    with pytest.warns(InputWarning, match="worth only"):
        network.query("a", {"b": 1}, method="likelihood_weighting", samples=20_000)


def test_likelihood_weighting_nears_the_exact_answer_under_soft_evidence_and_do(lawn):
    situation = {"evidence": {"grass": "wet", "cloudy": {"yes": 1, "no": 4}}, "do": {"sprinkler": "off"}}
    exact, estimates = lawn.marginals(**situation), lawn.marginals(**situation, method="likelihood_weighting")
    for name in lawn.variables:
        np.testing.assert_allclose(estimates[name], exact[name], atol=0.01)
    with pytest.raises(InputError, match="impossible"):
        lawn.query("cloudy", {"grass": "wet", "rain": "no", "sprinkler": "off"}, method="likelihood_weighting")


def test_predict_proba_keeps_the_index_and_sums_out_what_is_absent(lawn):
    table = pd.DataFrame({"note": "x", "grass": ["wet", None, "dry"], "rain": "?", "sprinkler": ["on", "on", None]})
    answer = lawn.predict_proba(table.set_axis([9, 2, 5]), "rain")
    assert answer.index.tolist() == [9, 2, 5]
    assert answer.columns.tolist() == ["yes", "no"]
    np.testing.assert_allclose(answer["yes"], [0.297 / 0.927, 0.3, 0.0419 / 0.3529])
    assert lawn.predict_proba(table[:0], "rain").shape == (0, 2)


def test_predict_proba_equals_a_query_for_each_row():
    alarm = datasets.network("alarm")
    table = alarm.sample(60)[["HISTORY", "CVP", "BP"]].mask(np.random.default_rng(0).random((60, 3)) < 0.3)
    for rows in (table, alarm.sample(20).drop(columns="LVFAILURE").iloc[:, ::-1]):
        expected = [alarm.query("LVFAILURE", row) for _, row in rows.iterrows()]
        np.testing.assert_allclose(alarm.predict_proba(rows, "LVFAILURE"), expected, atol=1e-12)


def test_a_column_that_is_nearly_a_variable_gets_a_warning(lawn):
    with pytest.warns(InputWarning, match="'Grass' is not used"):
        lawn.predict_proba(pd.DataFrame({"Grass": ["wet"], "cloudy": "no"}), "rain")
    with pytest.warns(InputWarning, match="No column"):
        lawn.log_likelihood(pd.DataFrame({"x": [1]}))


def test_log_likelihood_counts_cases_and_sums_out_gaps(lawn):
    table = pd.DataFrame(
        {"rain": [None, "yes", "no"], "sprinkler": [None, None, "off"], "grass": "wet", "sample_count": [2, 0.5, 0]}
    )
    assert lawn.log_likelihood(table) == pytest.approx(2 * math.log(0.6471) + 0.5 * math.log(0.4581))
    with pytest.warns(InputWarning, match="Row 2 is impossible"):
        assert lawn.log_likelihood(table.assign(sample_count=1)) == -math.inf
    weighted = table.drop(columns="sample_count").assign(sample_weight=[0.3, 0.3, 0])
    assert lawn.log_likelihood(weighted) == pytest.approx(math.log(0.6471) + math.log(0.4581))


def test_stints_and_threads_change_no_answer():
    network, rng = datasets.network("andes"), np.random.default_rng(0)
    codes = np.array([states.cat.codes for _, states in network.sample(2000).items()])
    codes[rng.random(codes.shape) < 0.97] = MISSING
    posteriors, _ = network.posteriors(codes, 200)
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda part: network.posteriors(part, 200)[0], np.array_split(codes, 40, axis=1))
    np.testing.assert_array_equal(np.vstack(list(parts)), posteriors)


def test_a_long_call_returns_to_python_on_the_way(lawn, monkeypatch):
    stops, work = [], engine._answer_cases
    monkeypatch.setattr(engine, "_answer_cases", lambda net, job, case: stops.append(case) or work(net, job, case))
    posteriors, _ = lawn.posteriors(np.full((4, engine.CELLS_PER_CALL // 10), MISSING, np.int16), 3)
    assert len(stops) > 1
    np.testing.assert_allclose(posteriors[:, 0], 0.6471)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variable": "rian"}, "Did you mean 'rain'"),
        ({"variable": ["rain", "snow"]}, "no variable 'snow'"),
        ({"variable": []}, "at least one"),
        ({"evidence": {"grass": []}}, "lists no state"),
        ({"evidence": {"grass": ["wet", "damp"]}}, "no state 'damp'"),
        ({"evidence": {"grass": ["wet"]}, "do": {"grass": "dry"}}, "once do sets it"),
        ({"evidence": {"grass": 1}}, "'grass' has no state 1. Its states are wet, dry"),
        ({"evidence": ["grass"]}, "evidence must be a dict"),
        ({"evidence": {"grass": {"wet": 1}}}, "no likelihood for dry"),
        ({"evidence": {"grass": {"wet": 1, "dry": -1}}}, "'grass' = 'dry' must be a number"),
        ({"evidence": {"grass": {"wet": 0, "dry": 0}}}, "every likelihood is 0"),
        ({"evidence": {"grass": "wet"}, "do": {"grass": "dry"}}, "once do sets it"),
        ({"do": {"grass": {"wet": 1, "dry": 1}}}, "has no state"),
        ({"method": "gibbs"}, "exact, likelihood_weighting"),
        ({"method": "likelihood_weighting", "samples": 0}, "samples must be"),
    ],
)
def test_a_bad_query_says_what_is_wrong(lawn, arguments, message):
    with pytest.raises(InputError, match=message):
        lawn.query(**{"variable": "rain"} | arguments)


@pytest.mark.parametrize("codes", [np.zeros((3, 1)), np.full((4, 1), 2), np.full((4, 1), -2), np.full((4, 1), np.nan)])
def test_codes_that_are_no_states_never_reach_a_kernel(lawn, codes):
    with pytest.raises(InputError):
        lawn.posteriors(codes, 0)


def test_other_kinds_of_question_need_no_second_compiling(lawn):
    lawn.marginals()
    lawn.most_probable()
    with event.install_recorder("numba:compile") as compiled:
        lawn.marginals({"rain": {"yes": 1, "no": 2}}, do={"cloudy": "no"})
        lawn.posteriors(np.zeros((2, 4), int).T, np.int32(1), support=False)
    assert not compiled.buffer
