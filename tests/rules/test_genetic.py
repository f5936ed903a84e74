from collections import Counter

import numpy as np
import pytest

import bnlab
from bnlab.rules.confidence import Confidence
from bnlab.rules.genetic import RuleGA
from bnlab.rules.guided import GuidedRuleGA
from bnlab.rules.information import Information
from bnlab.rules.rule import Condition, Rule, RuleProblem


@pytest.fixture
def ga(asia):
    fitness = Confidence(RuleProblem(asia, "dysp"), 20, np.random.SeedSequence(0), beta=0.5, gamma=0.5)
    return RuleGA(fitness, uniform=True, alpha=5, local_rounds=12)


def test_the_papers_method_breeds_two_children_for_200_generations_and_makes_no_guided_move(asia, monkeypatch):
    monkeypatch.setattr(Confidence, "gains", None)
    rules = bnlab.extract_rules(asia, "dysp", method="paper", local_rounds=2)
    assert rules.history["evaluations"].tolist() == list(range(20, 421, 2))
    assert rules.fitness == pytest.approx(rules.history["best"].iloc[-1])
    assert rules.fitness > 1.3 * rules.history["best"][0]


def test_a_uniform_gene_is_any_state_or_none_with_equal_chances(ga):
    genes = np.concatenate(ga.first_genomes(100, np.random.default_rng(0)))
    assert [np.mean(genes[:, :7] == value) for value in (-1, 0, 1)] == pytest.approx([1 / 3] * 3, abs=0.02)
    assert set(genes[:, 7]) == {0, 1}


def test_mutation_inserts_as_often_as_it_deletes_and_mostly_one_rule(ga):
    rng = np.random.default_rng(0)
    changes = np.array([len(ga.mutate(np.zeros((10, 8), np.int16), rng)) - 10 for _ in range(1000)])
    assert np.mean(changes > 0) == pytest.approx(0.5, abs=0.05)
    assert np.mean(abs(changes) == 1) == pytest.approx(0.866, abs=0.04)  # P(|N(0, 1)| < 1.5)


def test_local_crossover_keeps_every_gene_and_local_search_never_loses(ga):
    rng = np.random.default_rng(0)
    for one in filter(lambda one: one.solution, ga.evaluate(ga.first_genomes(10, rng), rng)):
        crossed = ga.local_crossover(one.solution, rng)
        before, after = (Counter(c for rule in rules for c in rule.conditions) for rules in (one.solution, crossed))
        assert before == after
        assert ga.fitness.of(ga.local_search(one.solution, rng)) >= one.fitness


def test_local_mutation_can_set_change_and_clear_any_gene(ga):
    rule, rng = Rule((Condition(0, 0, 0),), 0), np.random.default_rng(0)
    children = {ga.local_mutation([rule], rng)[0] for _ in range(500)}
    assert {Rule((), 0), Rule((Condition(0, 1, 1),), 0), rule._replace(state=1)} <= children
    assert {condition.variable for child in children for condition in child.conditions} == set(range(7))


def test_a_genome_with_ranges_is_valid_and_decodes_to_its_rules(random_network):
    fitness = Information(RuleProblem(random_network(1, ordered=True), 2), 12, np.random.SeedSequence(0))
    guided, rng = GuidedRuleGA(fitness, uniform=False, alpha=5, local_rounds=12), np.random.default_rng(0)
    population = guided.evaluate(guided.first_genomes(10, rng), rng)
    assert any(c.first < c.last for one in population for rule in one.solution for c in rule.conditions)
    assert [guided.fault(one.genome) for one in population] == [None] * 10
    again = guided.evaluate([one.genome for one in population], rng)
    assert [one.solution for one in again] == [one.solution for one in population]
