"""A rule, and its exact figures in a network."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bnlab.caching import cached_property
from bnlab.data.cases import Cases
from bnlab.data.intervals import cut_point_text
from bnlab.data.variable import Variable
from bnlab.errors import Argument, InputError, check_integer, check_number
from bnlab.inference.arrays import Arrays, rows_of
from bnlab.inference.engine import TooLargeError, joint
from bnlab.inference.evidence import Evidence, intervene
from bnlab.inference.sampling import cpt_factors, forward_sample
from bnlab.network.model import as_network, parts_of
from bnlab.network.parts import Parts
from bnlab.network.separation import with_ancestors
from bnlab.plots.wording import condition as state_in_words
from bnlab.plots.wording import in_reading_order, percent

ROUNDING = 1e-9  # probabilities that differ by less are equal
DIGITS = 12  # the digits that count when figures are ranked, so that ties fall the same way on every machine
CACHE_SIZE = 4096  # entries: about as many rules as one search tries
N_SAMPLED = 200_000  # cases, where inference is too large: a rule for 1% of them is then within about a point
QUICK_CELLS = 2_000_000  # of one junction tree: 10 ms. Rules and chains ask hundreds of questions.


class Condition(NamedTuple):
    """The variable is in one of the states from `first` to `last`. All three are positions."""

    variable: int
    first: int
    last: int

    @property
    def states(self) -> slice:
        return slice(self.first, self.last + 1)


Conditions: TypeAlias = tuple[Condition, ...]  # at most one for each variable


class Rule(NamedTuple):
    """IF all the conditions hold THEN the target is in this state. The conditions are sorted."""

    conditions: Conditions
    state: int


Rules: TypeAlias = tuple[Rule, ...]


class Inferred(NamedTuple):
    """What inference says about some variables, given some conditions."""

    posterior: np.ndarray  # an axis for each variable; zeros if the conditions are impossible
    support: float  # P(conditions)
    n_sampled: float  # the cases behind an estimate; infinite for an exact answer


class RuleProblem:
    """A network, a target, and the limits within which rules about it are sought."""

    def __init__(
        self,
        network: Any,
        target: Hashable,
        among: Iterable[Hashable] | None = None,
        max_conditions: int | None = None,
        min_probability: float = 0,
        min_cases: float = 0,
    ) -> None:
        self.network = as_network(network)
        self.parts = parts_of(self.network)
        self.target = self.parts.index(target)
        self.node = self.parts.nodes[self.target]
        self.allowed = self._read_among(among)
        self.blanket = connected(self.parts, self.target, self.allowed, blocking=True)  # among the allowed variables
        self.max_conditions = len(self.allowed)
        if max_conditions is not None:
            self.max_conditions = min(check_integer("max_conditions", max_conditions, 1), len(self.allowed))
        self.min_probability = check_number("min_probability", min_probability, 0, 1)
        self.min_cases = check_number("min_cases", min_cases)
        # The two limits as they are applied: a figure on the bound is allowed, however it was rounded.
        self.least_probability = max(self.min_probability - ROUNDING, 0.0)
        self.least_support = self.min_cases / self.network.n_cases * (1 - ROUNDING) if self.network.n_cases else 0.0
        self.reversible = {(self.parts.index(a), self.parts.index(b)) for a, b in self.network.reversible}
        # A large CPT is no reason to estimate, since a sample would have to read it too.
        self.most_cells = QUICK_CELLS + 4 * max(cpt.size for cpt in self.parts.cpts)
        self.infer = lru_cache(CACHE_SIZE)(self._infer)
        self.trial = lru_cache(CACHE_SIZE)(self._trial)
        self._sampled_trial = cache(self._sample_trial)

    @property
    def baseline(self) -> np.ndarray:
        """P(target), before any condition."""
        return self.given(()).posterior

    @property
    def baseline_error(self) -> float:
        """The standard error of the baseline, at most."""
        return standard_error(0.5, self.given(()).n_sampled)

    def given(self, conditions: Conditions) -> Inferred:
        """P(target | conditions) and P(conditions)."""
        return self.infer((self.target,), conditions)

    def probability(self, rule: Rule) -> float:
        """P(state | conditions); 0 if the conditions are impossible."""
        return float(self.given(rule.conditions).posterior[rule.state])

    def admits(self, rule: Rule) -> bool:
        """Whether the rule is possible, and within the limits."""
        if not 0 < len(rule.conditions) <= self.max_conditions:
            return False
        probability = self.probability(rule)
        support = self.given(rule.conditions).support
        return probability > 0 and probability >= self.least_probability and support >= self.least_support

    def holds_blanket(self, variables: Iterable[int]) -> bool:
        """Whether these variables include the target's whole Markov blanket, so that no other can tell more."""
        return set(self.parts.blanket(self.target)) <= set(variables)

    def conclusion(self, state: int) -> Condition:
        """The statement that the target is in this state."""
        return Condition(self.target, state, state)

    def choices(self, variable: int, ranges: bool) -> list[Condition]:
        """Each state of the variable; and, if it is ordered, the `ranges` below and above each threshold."""
        node = self.parts.nodes[variable]
        bounds = [(state, state) for state in range(len(node.states))]
        if ranges and node.ordered:
            top = len(node.states) - 1 - (node.missing_code >= 0)  # the state "(missing)" is outside the order
            bounds += [(0, last) for last in range(1, top)] + [(first, top) for first in range(1, top)]
        return [Condition(variable, first, last) for first, last in bounds]

    def named(self, conditions: Iterable[Condition]) -> list[tuple[Hashable, Any]]:
        """The conditions as users know them: a name with a state, or with a list of states."""
        named = []
        for condition in conditions:
            node = self.parts.nodes[condition.variable]
            states = list(node.states[condition.states])
            named.append((node.name, states if len(states) > 1 else states[0]))
        return named

    def words(self, condition: Condition, labels: dict[Any, str] | None = None) -> str:
        """A condition as text, such as `bili > 1.3`."""
        node = self.parts.nodes[condition.variable]
        name = (labels or {}).get(node.name, node.name)
        return condition_in_words(replace(node, name=name), range(condition.first, condition.last + 1))

    def cases(self, support: float) -> str:
        """A share of the cases as text, with their number if the network knows it."""
        n_cases = self.network.n_cases
        return f"{percent(support)} of cases" + ("" if n_cases is None else f", about {support * n_cases:,.0f}")

    def table(
        self, conditions: Iterable[dict[Hashable, Any]], states: Any, probability: Any, support: Any
    ) -> pd.DataFrame:
        """The table of rules that users see, from its columns."""
        states = np.asarray(states, int)
        probability = np.asarray(probability, float)
        columns = {
            "conditions": np.fromiter(conditions, object, len(states)),
            "state": self.node.index.take(states),
            "probability": probability,
            "support": np.asarray(support, float),
            "lift": probability / self.baseline[states],
        }
        if self.network.n_cases is not None:
            columns["expected_cases"] = columns["support"] * self.network.n_cases
        return pd.DataFrame(columns)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves out the cache."""
        limits = self.max_conditions or None, self.min_probability, self.min_cases
        return RuleProblem, (self.network, self.node.name, self.parts.names(self.allowed) or None, *limits)

    def _infer(self, variables: tuple[int, ...], conditions: Conditions) -> Inferred:
        findings: dict[int, Any] = {variable: first for variable, first, _ in conditions}
        for variable, first, last in conditions:
            if first < last:
                findings[variable] = np.isin(range(self.parts.sizes[variable]), range(first, last + 1))
        try:
            posterior, log_evidence = joint(self.parts.arrays, variables, findings, self.most_cells)
        except TooLargeError:
            cases = self._sampled_cases
            is_met = [(first <= cases.codes[v]) & (cases.codes[v] <= last) for v, first, last in conditions]
            counts = cases.count(variables, cases.weights * np.all(is_met, axis=0))
            return Inferred(counts / (counts.sum() or 1), float(counts.sum()), N_SAMPLED)
        return Inferred(posterior, float(np.exp(log_evidence)), math.inf)

    @cached_property
    def _sampled_cases(self) -> Cases:
        """One sample answers all the queries that are too large, since there may be thousands of them."""
        return self._sample(self.parts.arrays)

    def _trial(self, dealt: int, variable: int) -> np.ndarray:
        """P(dealt, variable) in a trial that deals out the first one's states at random, each with its usual chance."""
        try:
            return joint(self._randomised(dealt), (dealt, variable), {}, self.most_cells)[0]
        except TooLargeError:
            return self._sampled_trial(dealt)[variable]

    def _sample_trial(self, dealt: int) -> dict[int, np.ndarray]:
        cases = self._sample(self._randomised(dealt))
        on_the_way = with_ancestors(self.parts.graph, [self.target]) - {dealt}
        return {variable: cases.count((dealt, variable), cases.weights) for variable in on_the_way}

    def _randomised(self, dealt: int) -> Arrays:
        """The network in which this variable is cut from its parents."""
        net = intervene(Evidence(self.parts.arrays, np.zeros(len(self.parts.nodes))), {dealt: 0}).net
        rows_of(net, dealt, net.values)[:] = self.infer((dealt,), ()).posterior
        return net

    def _sample(self, net: Arrays) -> Cases:
        factors = cpt_factors(net, self.parts.order)
        rng = np.random.default_rng(0)
        codes = forward_sample(net, factors, np.zeros(len(net.sizes)), N_SAMPLED, rng)
        return Cases(self.parts.nodes, codes, np.full(N_SAMPLED, 1 / N_SAMPLED))

    def _read_among(self, among: Iterable[Hashable] | None) -> list[int]:
        if among is None:
            return [variable for variable in range(len(self.parts.nodes)) if variable != self.target]
        if isinstance(among, str) or not isinstance(among, Iterable):
            raise InputError(Argument("among"), f" must be a list of variables, such as [{among!r}], not {among!r}.")
        allowed = sorted({self.parts.index(name) for name in among} - {self.target})
        if not allowed:
            raise InputError(Argument("among"), f" must name a variable other than the target, {self.node.name!r}.")
        return allowed


def condition_in_words(variable: Variable, codes: Sequence[int]) -> str:
    """The statement that a variable is in one of these states."""
    if len(codes) == 1 and not _is_a_range(variable, codes[0]):
        return state_in_words(variable.name, state_text(variable, codes[0]))
    states = tuple(map(in_reading_order, variable.states))
    return replace(variable, name=in_reading_order(variable.name), states=states).condition(codes)


def _is_a_range(variable: Variable, code: int) -> bool:
    """Whether a state is an interval that holds several values. If its mean is its upper end, it holds only that."""
    if code >= min(len(variable.means), len(variable.cut_points)) or variable.is_date:
        return bool(variable.cut_points)
    if code == 0 and variable.cut_points[0] != 0:  # a first interval without any case has that mean too
        return True
    return not math.isclose(variable.means[code], variable.thresholds[code], rel_tol=1e-12)


def state_text(variable: Variable, code: int) -> Any:
    """A state as a reader should see it: a count of 0 is "0", and not "<= 0".

    >>> nodes = replace(Variable.cut("nodes", [0, 1, 3]), means=(0, 1, 2.4, 9))
    >>> [state_text(nodes, code) for code in range(4)]
    ['0', '1', '(1, 3]', '> 3']
    """
    if variable.cut_points and not _is_a_range(variable, code):
        return cut_point_text(variable.cut_points[code])
    return variable.states[code]


def connected(parts: Parts, target: int, allowed: list[int], blocking: bool) -> list[int]:
    """The allowed variables that the moral graph joins to the target, nearest first. No other is d-connected to it.

    With `blocking`, a path ends at the first allowed variable. That leaves the target's Markov blanket among them.
    """
    import networkx as nx

    moral = nx.moral_graph(parts.graph.subgraph(with_ancestors(parts.graph, [target, *allowed])))
    is_allowed = set(allowed)

    def onward(node: int) -> list[int]:
        return [] if blocking and node in is_allowed else sorted(moral[node])

    return [node for _, node in nx.generic_bfs_edges(moral, target, onward) if node in is_allowed]


def standard_error(probability: float, n_sampled: float) -> float:
    """Of a probability that was counted in so many sampled cases. Even a share of 0 or 1 is not certain."""
    if math.isinf(n_sampled):
        return 0.0
    share = (probability * n_sampled + 1) / (n_sampled + 2)
    return math.sqrt(share * (1 - share) / (n_sampled + 2))


def precision(errors: Iterable[float]) -> str:
    """A sentence on probabilities with these standard errors, or nothing if all are exact.

    >>> "within 0.8 points" in precision([0.001, 0.004])
    True
    """
    largest = max(errors, default=0)
    if not largest:
        return ""
    points = math.ceil(1.96 * largest * 1000) / 10
    return (
        "Exact inference would be too slow here, so the figures are estimates from sampled cases. "
        f"Each probability is within {points:.1f} points of the network's own, with 95% confidence."
    )


def variables_of(rules: Iterable[Rule]) -> list[int]:
    """The variables that the rules' conditions name."""
    return sorted({condition.variable for rule in rules for condition in rule.conditions})


def without(items: tuple[Any, ...], unwanted: Any) -> tuple[Any, ...]:
    """All the rules but one, or all the conditions but one."""
    return tuple([item for item in items if item != unwanted])


def with_condition(conditions: Conditions, new: Condition) -> Conditions:
    """The conditions with one more, which replaces any other on its variable.

    >>> with_condition((Condition(0, 1, 1), Condition(4, 0, 0)), Condition(0, 2, 3))
    (Condition(variable=0, first=2, last=3), Condition(variable=4, first=0, last=0))
    """
    return tuple(sorted([new, *(old for old in conditions if old.variable != new.variable)]))
