import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab.network.model import parts_of
from bnlab.rules.rule import RuleProblem, connected
from bnlab.rules.sample import draw_sample


def test_four_rules_hold_all_that_asia_knows_of_dysp(dysp):
    assert (len(dysp), round(dysp.fitness, 3)) == (4, 0.279)
    assert 0.99 <= dysp.explained <= 1
    assert (dysp[0].conditions, dysp[0].state) == ({"bronc": "yes", "either": "yes"}, "yes")
    assert dysp[0].probability == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("name", "target", "count", "greedy"), [("sachs", "Akt", 8, 0.393), ("alarm", "HYPOVOLEMIA", 5, 0.313)]
)
def test_the_search_matches_greedy_search(name, target, count, greedy):
    assert round(bnlab.extract_rules(bnlab.datasets.network(name), target, max_rules=count).fitness, 3) >= greedy


@given(st.integers(0, 10**6), st.integers(0, 2), st.booleans(), st.booleans())
def test_every_figure_is_exact_and_every_rule_earns_its_place(random_network, joint, seed, target, hide_one, ordered):
    network = random_network(seed, ordered)
    among = [name for name in network.variables if name != target][hide_one:]
    rules, truth = bnlab.extract_rules(network, target, among=among, generations=2), joint(network, target)
    conditions = [rule.conditions for rule in rules]
    whole, bound = truth.information(conditions), truth.mutual_information(among)
    assert rules.fitness == pytest.approx(whole, abs=1e-9)
    assert rules.explained == pytest.approx(whole / bound if bound > 1e-12 else 0)
    assert bool(rules) == (bound > 1e-12)
    assert np.all(np.diff([truth.strength(one) for one in conditions]) < 1e-9)
    for rule in rules:
        assert set(rule.conditions) <= set(among)
        terms = truth.posterior(rule.conditions) * truth.log_lifts(rule.conditions)
        assert terms[network.states[target].index(rule.state)] == pytest.approx(terms.max())
        assert truth.probability(rule.conditions, rule.state) > rule.baseline
        assert rule.baseline == pytest.approx(truth.probability({}, rule.state), rel=1e-9)
        assert truth.information([one for one in conditions if one != rule.conditions]) < 0.999 * whole
        for dropped in rule.conditions:
            rest = {name: state for name, state in rule.conditions.items() if name != dropped}
            assert abs(truth.posterior(rest) - truth.posterior(rule.conditions)).max() > 1e-12


def test_a_target_that_no_single_condition_tells_of_gets_its_rules():
    coin = {0: 0.5, 1: 0.5}
    parity = {(a, b, c): {(a + b + c) % 2: 1.0, (a + b + c + 1) % 2: 0.0} for a, b, c in np.ndindex(2, 2, 2)}
    network = bnlab.Network.from_cpts({"a": coin, "b": coin, "c": coin, "odd": (["a", "b", "c"], parity)})
    rules = bnlab.extract_rules(network, "odd")
    assert len(rules) == 8
    assert rules.fitness == pytest.approx(np.log(2))


def test_the_limits_hold_and_the_least_probability_is_included(asia):
    rules = bnlab.extract_rules(asia, "dysp", max_rules=2, max_conditions=1, among=["smoke", "xray", "dysp"])
    assert len(rules) == 2
    assert all(list(rule.conditions) in (["smoke"], ["xray"]) for rule in rules)
    rules = bnlab.extract_rules(asia, "dysp", min_probability=0.9)
    assert [rule.probability for rule in rules] == pytest.approx([0.9] * 2)


@pytest.mark.parametrize("least", [0.72, 0.8])
def test_the_least_probability_holds_for_the_cases_that_reach_a_rule(least):
    """Women have 73% in all, but only 70% once the older ones have gone to an earlier rule."""
    rows = {("f", "old"): 0.85, ("f", "young"): 0.7, ("m", "old"): 0.15, ("m", "young"): 0.15}
    survived = (["sex", "age"], {row: {"yes": p, "no": 1 - p} for row, p in rows.items()})
    tables = {"sex": {"f": 0.4, "m": 0.6}, "age": {"old": 0.2, "young": 0.8}, "survived": survived}
    rules = bnlab.extract_rules(bnlab.Network.from_cpts(tables), "survived", min_probability=least)
    assert len(rules) >= 2
    assert rules.table["probability"].drop("otherwise", errors="ignore").min() >= least


@pytest.mark.parametrize("seed", range(3))
def test_two_parents_are_not_lost_among_many_children_that_each_tell_as_much(seed):
    """A pedigree: the two parents' genotypes often settle the target's, which no two children do so often."""
    alleles = {"aa": 0.0, "Aa": 0.5, "AA": 1.0}
    inherited = {
        (a, b): {"aa": (1 - p) * (1 - q), "Aa": p * (1 - q) + q * (1 - p), "AA": p * q}
        for a, p in alleles.items()
        for b, q in alleles.items()
    }
    founder = {"aa": 0.25, "Aa": 0.5, "AA": 0.25}
    tables = {"sire": founder, "dam": founder, "boar": (["sire", "dam"], inherited)}
    for litter in range(30):
        tables |= {f"sow {litter}": founder, f"piglet {litter}": (["boar", f"sow {litter}"], inherited)}
    rules = bnlab.extract_rules(bnlab.Network.from_cpts(tables), "boar", seed=seed, generations=1)
    assert {"sire": "aa", "dam": "aa"} in [rule.conditions for rule in rules]


def test_the_share_explained_is_of_the_allowed_variables_in_a_sampled_network(alarm):
    among = ["CVP", "PCWP", "BP"]
    rules = bnlab.extract_rules(alarm, "HYPOVOLEMIA", among=among, max_rules=2)
    every = bnlab.all_rules(alarm, "HYPOVOLEMIA", among=among, min_probability=0)
    cells = every[every["conditions"].map(len) == 3]
    bound = (cells["support"] * cells["probability"] * np.log(cells["lift"])).sum()
    assert rules.fitness / rules.explained == pytest.approx(bound, rel=0.02)
    assert rules.explained < 0.99


@pytest.mark.parametrize("seed", range(3))
def test_a_one_in_a_million_disease_is_measured_steadily_on_a_sample(joint, seed):
    def with_symptoms(names):
        symptom = (["disease"], {"yes": {"yes": 0.9, "no": 0.1}, "no": [0.01, 0.99]})
        return bnlab.Network.from_cpts({"disease": {"yes": 1e-6, "no": 1 - 1e-6}} | dict.fromkeys(names, symptom))

    rules = bnlab.extract_rules(with_symptoms(range(20)), "disease", max_rules=3, generations=3, seed=seed)
    conditions = [rule.conditions for rule in rules]
    exact = joint(with_symptoms(sorted(set().union(*conditions))), "disease").information(conditions)
    entropy = 1e-6 * (np.log(1e6) + 1)  # twenty such symptoms leave no doubt
    assert rules.fitness == pytest.approx(exact, rel=0.03)
    assert rules.explained == pytest.approx(exact / entropy, abs=0.03)
    assert rules.explained > 0.75


def test_a_sample_has_the_networks_probabilities(alarm):
    question = RuleProblem(alarm, "CATECHOL", None, None, 0)
    pair = [parts_of(alarm).index("HRBP"), parts_of(alarm).index("INTUBATION")]
    sample = draw_sample(question, pair, 20_000, np.random.default_rng(0)).over(pair)
    for (a, b), mass in zip(sample.codes.T, sample.mass, strict=True):
        evidence = {"HRBP": alarm.states["HRBP"][a], "INTUBATION": alarm.states["INTUBATION"][b]}
        expected = alarm.query("CATECHOL", evidence) * alarm.probability(evidence)
        assert mass == pytest.approx(expected.to_numpy(), abs=0.008)


def test_the_blanket_among_some_variables_passes_through_the_others(asia):
    def blanket(*allowed):
        found = connected(
            parts_of(asia), parts_of(asia).index("lung"), list(map(parts_of(asia).index, allowed)), blocking=True
        )
        return {asia.variables[variable] for variable in found}

    assert blanket("smoke", "bronc", "asia") == {"smoke"}
    assert blanket("smoke", "xray", "asia") == {"smoke", "xray", "asia"}
    assert blanket("asia", "tub") == set()
