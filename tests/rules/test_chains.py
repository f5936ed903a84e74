from itertools import pairwise

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab.data.variable import Variable
from bnlab.rules.chains.graph import ChainGraph
from bnlab.rules.chains.paper import paper_chains
from bnlab.rules.rule import Condition, Rule, RuleProblem


def paths(chains):
    return [", ".join(f"{name}={state}" for name, state in path) for path in chains.table["path"]]


def frozen(state):
    return tuple(state) if isinstance(state, list) else state


def links(edges):
    return set(zip(edges["source"], edges["target"], map(frozen, edges["state"]), strict=True))


def test_smoking_leads_to_dyspnoea_by_two_ways(dysp):
    found = paths(dysp.chains())
    assert "smoke=yes, bronc=yes, dysp=yes" in found
    assert "smoke=yes, lung=yes, either=yes, dysp=yes" in found
    assert "either=no, dysp=yes" not in found  # it is part of a rule, but alone it makes dyspnoea less likely


def test_a_chain_leads_from_sex_to_survival(survival):
    assert "sex=female, survived=yes" in paths(survival.chains())


@pytest.mark.parametrize("options", [{"causes": False}, {"method": "paper"}])
def test_without_causes_the_edges_are_those_of_the_papers_algorithm(dysp, options):
    edges = dysp.chains(**options).edges
    assert links(edges) == {(source, "dysp", state) for source in ("bronc", "either") for state in ("yes", "no")}
    assert set(edges["kind"]) == {"rule"}


def test_a_node_that_no_rule_names_takes_the_state_that_accounts_for_the_next(asia):
    chains = bnlab.extract_rules(asia, "dysp", among=["tub"]).chains(causes=False, state="yes")
    assert paths(chains) == ["tub=yes, either=yes, dysp=yes"]


def test_a_state_or_a_rule_narrows_the_graph(dysp):
    assert {path[-1] for path in dysp.chains(state="no").table["path"]} == {("dysp", "no")}
    assert paths(dysp.chains(causes=False, rule=0)) == ["either=yes, dysp=yes", "bronc=yes, dysp=yes"]
    assert "No rule here concludes that dysp = no" in dysp.chains(rule=0, state="no").note


def test_an_edge_is_as_strong_as_its_state_moves_the_next_variable(dysp):
    edges = dysp.chains().edges.set_index(["source", "target", "state"])
    assert edges.loc[("smoke", "bronc", "yes"), "strength"] == pytest.approx(0.6 - 0.45)
    assert edges.loc[("smoke", "bronc", "yes"), "tooltip"] == "IF smoke = yes THEN bronc = yes: 60%, up from 45%"


def test_a_symptom_is_linked_and_the_causes_are_still_traced(asia):
    rules = bnlab.extract_rules(asia, "lung", among=["xray"])
    edges = rules.chains().edges
    assert links(edges[edges["kind"] == "symptom"]) == {("xray", "lung", "yes"), ("xray", "lung", "no")}
    assert "smoke=yes, lung=yes" in paths(rules.chains())
    assert "only symptoms" in rules.chains(causes=False).note


def test_a_target_with_no_causes_says_so(asia):
    chains = bnlab.extract_rules(asia, "smoke").chains()
    assert chains.table.empty
    assert "outcome=" in chains.svg


def test_edges_that_the_data_cannot_orient_are_marked():
    result = bnlab.learn(bnlab.datasets.network("asia").sample(5000), outcome="dysp", score="bic")
    edges = bnlab.extract_rules(result, "dysp").chains().edges
    marked, drawn = edges[edges["reversible"]], set(zip(edges["source"], edges["target"], strict=True))
    assert set(zip(marked["source"], marked["target"], strict=True)) == set(result.network.reversible) & drawn != set()


def test_a_large_network_keeps_its_strongest_chains(alarm, tmp_path):
    chains = bnlab.extract_rules(alarm, "BP", generations=2).chains()
    assert chains.edges["source"].nunique() < 16
    assert "HYPOVOLEMIA=TRUE, STROKEVOLUME=LOW, CO=LOW, BP=LOW" in paths(chains)
    chains.save(tmp_path / "chains.html")
    assert "HYPOVOLEMIA" in (tmp_path / "chains.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"state": "maybe"}, "no state 'maybe'"), ({"rule": 4}, "from 0 to 3"), ({"causes": "yes"}, "use state=")],
)
def test_bad_arguments_are_refused(dysp, options, message):
    with pytest.raises(bnlab.InputError, match=message):
        dysp.chains(**options)


FITNESSES = st.sampled_from(["information", "confidence"])
WAYS = st.sampled_from([{"causes": True}, {"causes": False}, {"method": "paper"}])


@given(st.integers(0, 10**6), FITNESSES, WAYS, st.integers(-2, -1), st.booleans())
def test_no_chain_is_impossible_and_every_figure_is_exact(random_network, joint, seed, fitness, way, position, ordered):
    network = random_network(seed, ordered)
    target, graph = network.variables[position], network.to_networkx()
    rules, truth = bnlab.extract_rules(network, target, fitness=fitness, generations=1), joint(network, target)
    chains = rules.chains(**way)
    table, edges, drawn = chains.table, chains.edges, links(chains.edges)
    for *rest, (end, state) in table["path"]:
        assert end == target
        assert truth.support({**dict(rest), end: state}) > 0
    assert table["support"].tolist() == pytest.approx([truth.support(dict(path[:-1])) for path in table["path"]])
    expected = [truth.probability(dict(path[:-1]), path[-1][1]) for path in table["path"]]
    assert table["probability"].tolist() == pytest.approx(expected) == sorted(expected, reverse=True)
    steps = [{(a, b, frozen(state)) for (a, state), (b, _) in pairwise(path)} for path in table["path"]]
    assert all(its_steps <= drawn for its_steps in steps)
    assert links(edges[edges["highlighted"]]) == (steps[0] if steps else set())
    assert all(graph.has_edge(a, b) for a, b, _ in links(edges[~edges["kind"].isin(["symptom", "association"])]))
    shifts = [
        truth.probability(dict(path[:1]), path[-1][1]) - truth.probability({}, path[-1][1]) for path in table["path"]
    ]
    assert table["shift"].tolist() == pytest.approx(shifts, abs=1e-9)
    assert chains.svg
    if "method" in way:
        conditions = [(name, frozen(state)) for rule in rules for name, state in rule.conditions.items()]
        on_the_way = {target, *nx.ancestors(graph, target)}
        assert drawn == {(name, child, state) for name, state in conditions for child in on_the_way & set(graph[name])}
    else:
        assert set(edges["target"]) <= {target, *edges["source"]}
        assert all(shift > 0 for shift in shifts)
        assert (table["lift"] > 1).all()


def assert_no_chain_contradicts_its_rule(rules):
    for number, rule in enumerate(rules):
        chains = rules.chains(rule=number)
        for path in chains.table["path"]:
            whole_rule = rule.conditions | {rules.target: rule.state}
            assert all(whole_rule.get(name, state) == state for name, state in path)
            assert rules.network.probability(whole_rule | dict(path)) > 0
        for name, state in chains.edges[["source", "state"]].to_numpy():
            assert rule.conditions.get(name, state) == state


@given(st.integers(0, 10**6), FITNESSES, st.integers(-2, -1), st.booleans())
def test_no_chain_contradicts_its_rule(random_network, seed, fitness, position, ordered):
    network = random_network(seed, ordered)
    rules = bnlab.extract_rules(network, network.variables[position], fitness=fitness, max_rules=6, generations=1)
    assert_no_chain_contradicts_its_rule(rules)


def test_no_chain_of_the_titanic_starts_from_another_class_than_its_rules(survival):
    assert_no_chain_contradicts_its_rule(survival)


def test_a_chain_says_how_far_its_first_state_moves_its_end(dysp):
    chains = dysp.chains(state="yes")
    line = (
        "smoke = yes → bronc = yes → dysp = yes: 55%, up from 44% with smoke = yes alone, and 81% with the whole chain"
    )
    assert line in repr(chains)
    assert all(f">{text}<" in chains.svg for text in ("smoke = yes", "dysp = yes", "55%", "44%"))


def test_a_step_that_hardly_moves_the_end_is_left_out(dysp, asia):
    assert asia.query("dysp", {"asia": "yes"})["yes"] - asia.query("dysp")["yes"] < 0.02
    assert "asia" not in set(dysp.chains().edges["source"])


@pytest.mark.parametrize("target", "abc")
@pytest.mark.parametrize("causes", [True, False])
def test_across_a_reversible_edge_nothing_is_called_a_cause_or_a_symptom(target, causes):
    follows = [[0.9, 0.1], [0.1, 0.9]]
    nodes = [Variable(name, ("no", "yes")) for name in "abc"]
    network = bnlab.Network(nodes, [[], [0], [1]], [[0.5, 0.5], follows, follows], [("a", "b"), ("b", "c")])
    chains = bnlab.extract_rules(network, target).chains(causes)
    shown = " ".join([repr(chains), chains.svg, chains.edges.to_csv()])
    assert len(chains.edges)
    assert not any(word in shown for word in ("cause", "symptom", "→"))


def test_another_cause_of_a_symptom_is_no_symptom(asia):
    edges = bnlab.extract_rules(asia, "bronc", among=["dysp", "lung"]).chains().edges
    kinds = dict(zip(edges["source"], edges["kind"], strict=True))
    assert (kinds["dysp"], kinds["lung"]) == ("symptom", "association")


def test_the_papers_graph_of_its_table_2_has_its_impossible_path(asia):
    table_2 = [
        "asia=no either=yes", "bronc=yes either=no", "bronc=yes", "either=yes", "asia=no bronc=yes",
        "asia=no tub=no smoke=no bronc=yes", "tub=yes bronc=yes", "asia=no smoke=no bronc=yes either=yes",
        "smoke=no lung=no either=yes", "tub=no smoke=yes bronc=yes either=no",
    ]  # fmt: skip

    def condition(text):
        name, state = text.split("=")
        return Condition(asia.variables.index(name), *[asia.states[name].index(state)] * 2)

    question = RuleProblem(asia, "dysp")
    rules = tuple(Rule(tuple(sorted(map(condition, rule.split()))), 0) for rule in table_2)
    chains = ChainGraph(question, rules, paper_chains(question, rules))
    assert {("asia", "tub", "no"), ("tub", "either", "yes"), ("either", "dysp", "no")} <= links(chains.edges)
    assert "impossible, such as tub = yes → either = no" in chains.note
    assert "asia=no, tub=yes, either=yes, dysp=yes" in paths(chains)
    assert ">dysp = yes<" in chains.svg


def test_labels_replace_the_names_in_the_picture(dysp):
    assert ">Smoker = yes<" in dysp.chains(labels={"smoke": "Smoker"}).svg
    assert ">Bronchitis<" in dysp.chains(method="paper", labels={"bronc": "Bronchitis"}).svg
