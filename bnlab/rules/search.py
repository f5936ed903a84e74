"""Extracting rules from a network."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from bnlab.errors import InputError, check_choice, check_integer, check_number
from bnlab.evolution.search import Search
from bnlab.evolution.settings import Settings
from bnlab.keywords import passes_keywords_to
from bnlab.rules.confidence import Confidence
from bnlab.rules.genetic import RuleGA
from bnlab.rules.guided import GuidedRuleGA
from bnlab.rules.information import Information
from bnlab.rules.rule import RuleProblem
from bnlab.rules.rule_set import RuleSet

RULE_SEARCHES = {"guided": GuidedRuleGA, "paper": RuleGA}
FITNESSES = ("information", "confidence")
FIRST_POPULATIONS = ("network", "uniform")
MAX_RULES = 200
MIN_CASES = 5  # the usual least expected count in a cell of a contingency table


@passes_keywords_to(Settings)
class RuleSearch(Search):
    """A search for rules, to step through or to run in parts. `extract_rules` is one run of it.

    Parameters
    ----------
    network : Network
        Or a pgmpy model, or a result or classifier that holds a network.
    target : variable
        What the rules are about.
    method : {"guided", "paper"}, default "guided"
        "paper" is algorithms 1 and 2 of arXiv 1412.4465 as printed: 200 generations of two children, and a local
        search that makes random changes. "guided" also tries the most promising changes, and ends much sooner.
    fitness : {"information", "confidence"}, optional
        "information" is what a reader of the rules learns, and the default. "confidence" is the paper's fitness, which
        `method="paper"` always uses.
    max_rules : int, default 12
        The most rules in the set, up to 200.
    max_conditions : int, optional
        The most conditions in one rule.
    min_probability : float, default 0
        The least probability of a rule's state: given its conditions, and also in the cases that reach it.
        The bound itself is allowed.
    min_cases : float, optional
        The fewest cases that a rule may rest on, if the network knows its `n_cases`. By default 5, or 0 for "paper".
    among : list of variables, optional
        The variables that conditions may name. By default all.
    beta, gamma : float, default 0.5
        How much "confidence" prefers short rules: it divides by (conditions + beta) ** gamma.
    first_population : {"network", "uniform"}, default "network"
        Whether new rules draw their states with the network's probabilities, or with equal ones.
    alpha : float, default 5
        The per cent of the population that gets local search in each generation.
    local_rounds : int, default 12
        The rounds of one local search.
    **settings

    Notes
    -----
    An individual's genome has a row for each rule and a column for each variable. A cell holds the position of a state,
    or −1 for "any", and the target's column holds the rule's state. For a range, add to its first position the number
    of its further states times the variable's number of states. Two sets are crossed by `operators.set_crossover`, and
    a set mutates by inserting or deleting about ``|N(0, 1)|`` rules. With `alpha` or `local_rounds` at 0, the GA runs
    without local search. "guided" stops after 10 generations without gain, or after a budget of work.

    Under "information", a rule's strength is the KL divergence of P(target | conditions) from P(target), and its state
    is the one with the largest term in that sum. The strongest rule that a case meets predicts it. The fitness is the
    expectation of ln P(the case's state | that rule's conditions) − ln P(that state), so rules that overlap are not
    paid twice. Each returned rule is possible, earns 0.1% of the fitness, and has no condition that changes nothing.
    The search charges a small price for each condition and works on its own cases, so the last `best` of its history
    differs a little from the result's fitness.

    "confidence" is the sum over the rules of sqrt((N − Nᵢ) / N) · P(state | conditions) / (T + β)^γ. N counts the
    rules, Nᵢ those with the same state, and T the rule's conditions. It grows with every rule, so the set fills
    `max_rules`. It is 0 if all rules name one state, and then the result is empty.

    Examples
    --------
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
        method: str = "guided",
        fitness: str | None = None,
        max_rules: int = 12,
        max_conditions: int | None = None,
        min_probability: float = 0.0,
        min_cases: float | None = None,
        among: Iterable[Hashable] | None = None,
        beta: float = 0.5,
        gamma: float = 0.5,
        first_population: str = "network",
        alpha: float = 5,
        local_rounds: int = 12,
        **settings: Any,
    ) -> None:
        is_paper = check_choice("method", method, RULE_SEARCHES) == "paper"
        if fitness is not None and check_choice("fitness", fitness, FITNESSES) == "information" and is_paper:
            raise InputError("The method 'paper' has the fitness 'confidence'. For 'information', choose 'guided'.")
        if min_cases is None:
            min_cases = 0 if is_paper else MIN_CASES
        question = RuleProblem(network, target, among, max_conditions, min_probability, min_cases)
        search_seed, self._fresh_seed = np.random.SeedSequence(Settings.of({}, settings).seed).spawn(2)
        common = question, check_integer("max_rules", max_rules, 1, MAX_RULES), search_seed
        generality = check_number("beta", beta, 0, 1), check_number("gamma", gamma, 0, 100)
        self._fitness = (
            Confidence(*common, *generality) if is_paper or fitness == "confidence" else Information(*common)
        )
        algorithm = RULE_SEARCHES[method](
            self._fitness,
            uniform=check_choice("first population", first_population, FIRST_POPULATIONS) == "uniform",
            alpha=check_number("alpha", alpha, 0, 100),
            local_rounds=check_integer("local_rounds", local_rounds),
        )
        super().__init__(algorithm, **settings)

    @property
    def result(self) -> RuleSet:
        """The best rules so far. Further steps leave them as they are."""
        generations = self.generations
        fitness = self._fitness
        rules = fitness.finish(tuple(generations[-1].solution))
        confidence = fitness.of(rules) if isinstance(fitness, Confidence) else None
        return RuleSet(fitness.question, rules, generations, self._fresh_seed, confidence)


@passes_keywords_to(RuleSearch)
def extract_rules(network: Any, target: Hashable, **options: Any) -> RuleSet:
    """Find a few IF-THEN rules that summarise what the network says about the target.

    Parameters
    ----------
    network : Network
        Or a pgmpy model, or a result or classifier that holds a network.
    target : variable
        What the rules are about.
    **options

    Returns
    -------
    RuleSet
        The rules, strongest first, with `.table`, `.chains()` and `.apply(table)`.

    Examples
    --------
    >>> import bnlab
    >>> rules = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp")
    >>> print(rules[0])
    IF bronc = yes AND either = yes THEN dysp = yes: 90%, up from 44%
    >>> len(rules), round(rules.explained, 3)
    (4, 1.0)
    """
    return RuleSearch(network, target, **options).run().result
