from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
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


def yes_with(chances):
    return {row: {"yes": chance, "no": 1 - chance} for row, chance in chances.items()}


def effect_of_setting(network, cause, states, effect, effect_states):
    """P(effect | do(cause in states)) less its mean over all the cause's states, from `Network.query`."""
    chances = network.query(cause)
    when_set = [network.query(effect, do={cause: state})[effect_states].sum() for state in chances.index]
    return np.average(when_set, weights=chances * chances.index.isin(states)) - np.average(when_set, weights=chances)


def states_of(state):
    return state if isinstance(state, list) else [state]


@given(st.integers(0, 10**6), FITNESSES, st.booleans(), st.booleans(), st.sampled_from([None, 0]))
def test_no_link_disagrees_in_sign_with_setting(random_network, seed, fitness, causes, ordered, rule):
    network = random_network(seed, ordered)
    chains = bnlab.extract_rules(network, network.variables[-1], fitness=fitness, generations=1).chains(
        causes, rule=rule
    )
    for path in chains.table["path"]:
        for (cause, state), (effect, effect_state) in [*pairwise(path), (path[0], path[-1])]:
            assert effect_of_setting(network, cause, states_of(state), effect, states_of(effect_state)) > 0
    for row in chains.confounded.itertuples():
        effect, effect_state = row.effect
        setting = effect_of_setting(network, row.variable, states_of(row.state), effect, states_of(effect_state))
        assert row.setting == pytest.approx(setting, abs=1e-9)
        assert row.setting < 1e-9 < row.seeing
        assert row.confounders


@pytest.fixture(scope="module")
def treated():
    """The drug helps everyone, but it is given to the gravely ill."""
    died = {("yes", "yes"): 0.6, ("yes", "no"): 0.8, ("no", "yes"): 0.1, ("no", "no"): 0.2}
    tables = {
        "grave": {"yes": 0.3, "no": 0.7},
        "drug": (["grave"], yes_with({"yes": 0.8, "no": 0.1})),
        "died": (["grave", "drug"], yes_with(died)),
    }
    return bnlab.Network.from_cpts(tables)


@pytest.mark.parametrize("among", [None, ["drug"]])
def test_a_treatment_that_helps_gets_no_arrow_to_death_and_is_called_confounded(treated, among):
    chains = bnlab.extract_rules(treated, "died", among=among).chains()
    assert not any("drug=yes, died=yes" in path or "drug=no, died=no" in path for path in paths(chains))
    [row] = chains.confounded.itertuples()
    assert (row.variable, row.confounders) == ("drug", ["grave"])
    assert "but in this network setting it makes that less likely" in chains.note
    assert "confounded by grave" in repr(chains)


def test_a_confounded_condition_gets_a_dashed_link_with_no_head(treated):
    chains = bnlab.extract_rules(treated, "died", among=["drug"]).chains(causes=False)
    assert chains.edges["confounded"].tolist() == [True, True]
    assert not any(edge.directed for edge in chains.graph.edges)
    assert "only by confounding" in chains.svg


def test_the_papers_method_still_draws_what_is_seen(treated):
    assert "drug=yes, died=yes" in paths(bnlab.extract_rules(treated, "died", among=["drug"]).chains(method="paper"))


def test_asia_has_its_five_chains_to_dyspnoea(dysp):
    starts = [
        "smoke=yes, lung=yes, either=yes",
        "smoke=yes, bronc=yes",
        "either=yes",
        "bronc=yes",
        "tub=yes, either=yes",
    ]
    assert paths(dysp.chains(state="yes")) == [f"{start}, dysp=yes" for start in starts]


def tumours(spread, n_others):
    """Size acts on death both directly and through the nodes, beside other causes that each act only directly."""
    others = [f"risk {number}" for number in range(n_others)]
    nodes = [Variable(name, ("no", "yes")) for name in ["large", "nodes", *others, "died"]]
    risk = 0.02 + np.tensordot([0.12, 0.2, *[0.11] * n_others], np.indices([2] * (2 + n_others)), axes=1)
    tables = [[0.5, 0.5], [[0.7, 0.3], [0.7 - spread, 0.3 + spread]], *[[0.5, 0.5]] * n_others]
    parents = [[], [0], *[[]] * n_others, range(2 + n_others)]
    return bnlab.Network(nodes, parents, [*tables, np.stack([1 - risk, risk], axis=-1)])


@pytest.mark.parametrize("causes", [True, False])
def test_a_path_through_a_mediator_is_drawn_before_one_more_single_link(causes):
    found = paths(bnlab.extract_rules(tumours(spread=0.4, n_others=5), "died", generations=2).chains(causes))
    assert {"large=yes, nodes=yes, died=yes", "large=yes, died=yes"} <= set(found)


def test_a_path_that_carries_next_to_nothing_is_not_drawn():
    found = paths(bnlab.extract_rules(tumours(spread=0.04, n_others=0), "died").chains())
    assert "large=yes, died=yes" in found
    assert not any("large" in path and "nodes" in path for path in found)


def test_edges_that_are_called_unsure_are_drawn_as_reversible(dysp):
    chains = dysp.chains(state="yes", unsure=[("smoke", "bronc")])
    assert links(chains.edges[chains.edges["reversible"]]) == {("smoke", "bronc", "yes")}
    assert "smoke = yes — bronc = yes → dysp = yes" in repr(chains)


@pytest.mark.parametrize("how", ["rule", "highlight"])
def test_each_condition_of_a_chosen_rule_is_marked(survival, how):
    explained = 0
    for number, rule in enumerate(survival):
        graph = survival.chains(**{how: number}).graph
        assert {node.label for node in graph.nodes if node.highlighted} == set(rule.clauses)
        explained += "No link leads from" in graph.note
    assert explained  # such as class = 3rd, in a rule about women who survive


def test_each_condition_of_the_papers_rules_is_marked_even_a_symptom(asia):
    rules = bnlab.extract_rules(asia, "lung", method="paper", generations=10)
    for number, rule in enumerate(rules):
        graph = rules.chains(highlight=number, method="paper").graph
        assert {node.name for node in graph.nodes if node.highlighted} == set(rule.conditions)
        assert ("No edge leads from" in graph.note) == bool(set(rule.conditions) - {"smoke"})


def test_a_highlighted_rule_keeps_the_other_chains_in_the_picture(dysp):
    whole, lit = dysp.chains().graph, dysp.chains(highlight=0).graph
    assert {edge[:2] for edge in whole.edges} <= {edge[:2] for edge in lit.edges}
    assert {edge[:2] for edge in lit.edges if edge.highlighted} == {
        edge[:2] for edge in dysp.chains(rule=0).graph.edges
    }


def test_the_chains_of_a_long_scale_go_to_its_two_ends():
    nodes = [Variable(name, (1, 2, 3, 4, 5, 6)) for name in ("effort", "mark")]
    network = bnlab.Network(nodes, [[], [0]], [np.full(6, 1 / 6), 0.7 * np.eye(6) + 0.05])
    rules = bnlab.extract_rules(network, "mark")
    assert sorted(paths(rules.chains())) == ["effort=1, mark=1", "effort=6, mark=6"]
    assert paths(rules.chains(state=3)) == ["effort=3, mark=3"]


def test_long_names_that_differ_in_the_middle_can_be_told_apart_in_their_boxes():
    pay, hours = (f"How satisfied are you with the {part} in your present job?" for part in ("pay", "hours"))
    tables = {
        pay: {"much": 0.5, "little": 0.5},
        hours: {"very": 0.5, "hardly": 0.5},
        "stays": ([pay], yes_with({"much": 0.9, "little": 0.2})),
    }
    graph = bnlab.extract_rules(bnlab.Network.from_cpts(tables), "stays").chains(state="yes").graph
    [box] = [node for node in graph.nodes if not node.bold]
    assert "pay" in box.label
    assert box.label.endswith(" = much")
    assert box.tip == f"{pay} = much"


@pytest.mark.parametrize(
    ("risks", "n_boxes"), [([0.1, 0.1, 0.1, 0.1, 0.7, 0.95], 1), ([0.95, 0.1, 0.1, 0.1, 0.1, 0.7], 2)]
)
def test_neighbouring_ranges_share_one_box_and_the_two_ends_of_a_u_shape_do_not(risks, n_boxes):
    nodes = [Variable("dose", (1, 2, 3, 4, 5, 6)), Variable("ill", ("no", "yes"))]
    network = bnlab.Network(nodes, [[], [0]], [np.full(6, 1 / 6), np.column_stack([np.subtract(1, risks), risks])])
    rules = bnlab.extract_rules(network, "ill")
    assert [rule.state for rule in rules].count("yes") == 2
    assert len(rules.chains(state="yes").table) == n_boxes


def test_a_long_question_does_not_cost_its_answers_their_first_word():
    question, answers = (
        "Would you recommend us to a friend?",
        ["No, I would not recommend it", "Yes, I would recommend it"],
    )
    table = pd.DataFrame({"served": ["badly", "well"] * 50, question: answers * 50})
    graph = bnlab.extract_rules(bnlab.fit(table, [("served", question)]), question).chains().graph
    assert {node.label.split(" = ")[1][:3] for node in graph.nodes if node.bold} == {"No,", "Yes"}


def test_the_chains_of_rules_about_a_mean_lead_to_the_ends_of_its_scale():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": ["a", "b", "c", "d"] * 300})
    table["price"] = np.tile([0, 2, 4, 6], 300) + rng.normal(0, 2, 1200)
    network = bnlab.fit(table, [("size", "price")], bins=8)
    lowest, *_, highest = network.states["price"]
    rules = bnlab.extract_rules(network, "price")
    assert {path[-1][1] for path in rules.chains().table["path"]} == {lowest, highest}
    assert {node.label.split()[1] for node in rules.chains(highlight=len(rules) - 1).graph.nodes if node.bold} == {
        "<=",
        ">",
    }
