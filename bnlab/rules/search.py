"""Extracting rules from a network."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from bnlab.errors import check_choice, check_integer, check_number
from bnlab.evolution.search import Search
from bnlab.evolution.settings import Settings
from bnlab.keywords import passes_keywords_to
from bnlab.rules.confidence import Confidence
from bnlab.rules.information import Information
from bnlab.rules.problem import RuleProblem
from bnlab.rules.rule import Question
from bnlab.rules.rule_set import RuleSet

FITNESSES = ("information", "confidence")
FIRST_POPULATIONS = ("network", "uniform")
MAX_RULES = 200


@passes_keywords_to(Settings)
class RuleSearch(Search):
    """A search for rules in hand, to step through or to run in parts. It takes the arguments of `extract_rules`.

    >>> import bnlab
    >>> search = bnlab.RuleSearch(bnlab.datasets.network("asia"), "dysp")
    >>> search.step().run(generations=4).history["generation"].tolist()
    [0, 1, 2, 3, 4, 5]
    >>> len(search.result)
    4
    """

    def __init__(
        self,
        network: Any,
        target: Hashable,
        *,
        fitness: str = "information",
        max_rules: int = 12,
        max_conditions: int | None = None,
        min_probability: float = 0.0,
        among: Iterable[Hashable] | None = None,
        beta: float = 0.5,
        gamma: float = 0.5,
        first_population: str = "network",
        alpha: float = 5,
        local_rounds: int = 12,
        **settings: Any,
    ) -> None:
        seed = Settings.of({}, settings).seed
        search_seed, self._fresh_seed = np.random.SeedSequence(seed).spawn(2)
        question = Question(network, target, among, max_conditions, min_probability)
        common = question, check_integer("max_rules", max_rules, 1, MAX_RULES), search_seed
        generality = check_number("beta", beta, 0, 1), check_number("gamma", gamma, 0, 100)
        is_paper = check_choice("fitness", fitness, FITNESSES) == "confidence"
        self._fitness = Confidence(*common, *generality) if is_paper else Information(*common)
        problem = RuleProblem(
            self._fitness,
            uniform=check_choice("first population", first_population, FIRST_POPULATIONS) == "uniform",
            alpha=check_number("alpha", alpha, 0, 100),
            local_rounds=check_integer("local_rounds", local_rounds),
        )
        super().__init__(problem, **settings)

    @property
    def result(self) -> RuleSet:
        """The best rules so far. Further steps leave them as they are."""
        generations, fitness = self.generations, self._fitness
        rules = fitness.tidy(generations[-1].solution.rules)
        score = fitness.of(rules) if isinstance(fitness, Confidence) else None
        return RuleSet(fitness.question, rules, generations, self._fresh_seed, score)


@passes_keywords_to(RuleSearch)
def extract_rules(network: Any, target: Hashable, **options: Any) -> RuleSet:
    """A few IF-THEN rules that hold what the network knows about the target.

    Args:
        network: A Network, a pgmpy model, or a result or classifier that holds one.
        fitness: "information", what a reader of the rules learns; or "confidence", the paper's.
        max_rules, max_conditions: The most rules (12), and the most conditions in one.
        min_probability: The least probability of a rule's state, given its conditions.
        among: The variables that conditions may name. By default all.
        beta, gamma: How much "confidence" prefers short rules: it divides by (conditions + beta) ** gamma.
        first_population: "network" draws states with their probabilities, and "uniform" with equal ones.
        alpha, local_rounds: The per cent of the population that gets local search (5), and its rounds (12).
        population, offspring, generations, crossover_rate, mutation_rate, tournament, patience, time_limit, seed,
        n_jobs, progress, select, cross, mutate: The settings of every GA.

    >>> import bnlab
    >>> rules = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp")
    >>> print(rules[0])
    IF bronc = yes AND either = yes THEN dysp = yes: 90%, up from 44%
    >>> len(rules), round(rules.explained, 3)
    (4, 1.0)
    """
    return RuleSearch(network, target, **options).run().result
