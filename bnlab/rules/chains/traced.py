"""The default chains: the paths from each rule's conditions that move the target, traced upstream to their causes."""

import heapq
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from bnlab.rules.chains.links import Chain, Chains, Link, routes
from bnlab.rules.chains.movement import CLEARLY, SOME, carried, is_oriented, j_measure, leads_to, seeing, whole_effect
from bnlab.rules.rule import Condition, Rule, RuleProblem, Rules

MAX_FROM_CONDITIONS = 8  # chains that start at a condition; a reader takes in no more at one look
N_STRONGEST = 4  # of those, which go by strength alone. After them, a chain through a mediator comes first.
MAX_LINKS_UPSTREAM = 6  # so that the picture stays readable
MAX_ENDS = 3  # states of an ordered target that all get their chains
REAL_PART = 0.1  # of the whole effect of a chain's first state, which the chain's own path must carry


class Lead(NamedTuple):
    """A chain that may be drawn."""

    chain: Chain
    rule: Rule  # that it comes from
    kind: str = "rule"  # of its links


def to_the_ends(question: RuleProblem, rules: Rules) -> Rules:
    """Of the rules about a long scale, those for its lowest and highest states. Nothing much leads to the middle."""
    states = sorted({rule.state for rule in rules} - {question.node.missing_code})
    if not question.node.ordered or len(states) <= MAX_ENDS:
        return rules
    return tuple(rule for rule in rules if rule.state in (states[0], states[-1]))


def traced_chains(question: RuleProblem, rules: Rules, causes: bool) -> Chains:
    """The strongest chains from the rules' conditions, and with `causes` the strongest steps upstream of them."""
    is_crowded = causes and len(rules) > 1
    kept = _strongest(question, list(_from_conditions(question, rules, CLEARLY if is_crowded else SOME)))
    if not kept:
        kept = _strongest(question, list(_from_conditions(question, rules, 1)))
    leads = [lead for lead in kept if lead.kind == "rule"]
    if causes:
        # The target's parents may be in no rule, or only with their harmless state.
        ends = [Lead((question.conclusion(rule.state),), rule) for rule in rules if len(rules) > 1 or not leads]
        leads += _trace_upstream(question, leads + ends)
    leads += _shortcuts(question, leads)
    links: dict[tuple[Condition, Condition, int], Link] = {}
    for chain, _, kind in [*kept, *leads]:
        for source, following in pairwise(chain):
            links.setdefault((source, following, chain[-1].first), Link(source, following, chain[-1].first, kind))
    return Chains([lead.chain for lead in leads], list(links.values()))


def _from_conditions(question: RuleProblem, rules: Rules, odds: float) -> Iterator[Lead]:
    """The chains from each condition that raises the odds of its rule's state; or, if it has none, a dashed link."""
    onward = routes(question)
    for rule in rules:
        end = question.conclusion(rule.state)
        for condition in rule.conditions:
            if seeing(question, condition, end).raises(odds):
                chains = [_follow(question, way, rule) for way in onward.get(condition.variable, [])]
                leads = [Lead(chain, rule) for chain in chains if chain]
                yield from leads or [Lead((condition, end), rule, "association")]


def _follow(question: RuleProblem, way: list[int], rule: Rule) -> Chain | None:
    """The chain of this rule along a path, built from its end. None if some state on it does not lead to the next."""
    chain: Chain = (question.conclusion(rule.state),)
    for variable in reversed(way[:-1]):
        longer = _step_back(question, variable, chain, rule, 1)
        if longer is None:
            return None
        chain = longer
    return chain


def _step_back(question: RuleProblem, parent: int, chain: Chain, rule: Rule, odds: float) -> Chain | None:
    """The chain with a state of this parent in front, if that leads to the next state and to the end, by this path.

    It is the rule's own condition if it has one, so no chain contradicts its rule. Otherwise it is the state or the
    range that best accounts for the next state: the one that tells most about it.
    """
    choices = [one for one in rule.conditions if one.variable == parent] or question.choices(parent, ranges=True)
    longer = (max(choices, key=lambda choice: j_measure(question, choice, chain[0])), *chain)
    return longer if _holds(question, longer, odds) else None


def _holds(question: RuleProblem, chain: Chain, odds: float) -> bool:
    """Whether a chain's first state leads to the next one and to the end, and a real part of that goes by this path."""
    is_detour = len(chain) > 2 and chain[0].variable in question.parts.parents[question.target]
    if is_detour and not is_oriented(question, chain):  # there is no telling which of the two is the mediator
        return False
    if not (leads_to(question, chain[:2], odds) and leads_to(question, chain, odds)):
        return False
    before, after = whole_effect(question, chain)
    return carried(question, chain) >= REAL_PART * (after - before)


def _shortcuts(question: RuleProblem, leads: list[Lead]) -> list[Lead]:
    """The direct links from states drawn only with a mediator, which would seem to carry all their effect."""
    drawn = {lead.chain[-2:] for lead in leads}
    shortcuts = []
    for chain, rule, kind in leads:
        for condition in chain[:-2]:
            direct = (condition, chain[-1])
            is_parent = condition.variable in question.parts.parents[question.target]
            if is_parent and direct not in drawn and _holds(question, direct, 1) and _fits(question, direct, rule):
                drawn.add(direct)
                shortcuts.append(Lead(direct, rule, kind))
    return shortcuts


def _strongest(question: RuleProblem, leads: list[Lead]) -> list[Lead]:
    """The strongest chain to each state, and then the best of the rest."""
    distinct: list[Lead] = []
    for lead in sorted(leads, key=lambda lead: (-_strength(question, lead.chain), len(lead.chain), lead.chain)):
        if new := _if_new(question, lead, [other.chain for other in distinct]):
            distinct.append(new)
    best: dict[Condition, Lead] = {}
    for lead in distinct:
        best.setdefault(lead.chain[-1], lead)
    mediated = [lead for lead in distinct if len(lead.chain) > 2]
    by_priority = dict.fromkeys([*best.values(), *distinct[:N_STRONGEST], *mediated, *distinct])
    return list(by_priority)[:MAX_FROM_CONDITIONS]


def _trace_upstream(question: RuleProblem, starts: list[Lead]) -> list[Lead]:
    """Best-first search backwards from the chains. It returns those that it did not extend further."""
    known = [lead.chain for lead in starts if len(lead.chain) > 1]
    drawn = {condition.variable for chain in known for condition in chain}
    reached = {chain[-1] for chain in known}

    def steps(chain: Chain, rule: Rule) -> Iterator[tuple[float, Chain, Rule]]:
        for parent in question.parts.parents[chain[0].variable]:
            if longer := _step_back(question, parent, chain, rule, CLEARLY):
                yield -_strength(question, longer), longer, rule

    found: dict[Chain, Rule] = {}
    heap = sorted(step for lead in starts for step in steps(lead.chain, lead.rule))
    while heap and len(found) < MAX_LINKS_UPSTREAM:
        _, chain, rule = heapq.heappop(heap)
        is_mirror = len(chain) == 2 and chain[0].variable in drawn and chain[-1] in reached  # it would say nothing new
        new = None if is_mirror else _if_new(question, Lead(chain, rule), [*known, *found])
        if new:
            found[new.chain] = new.rule
            drawn.add(chain[0].variable)
            for step in steps(new.chain, new.rule):
                heapq.heappush(heap, step)
    extended = {chain[1:] for chain in found}
    return [Lead(chain, rule, "upstream") for chain, rule in found.items() if chain not in extended]


def _strength(question: RuleProblem, chain: Chain) -> float:
    return j_measure(question, chain[0], chain[-1])


def _fits(question: RuleProblem, chain: Chain, rule: Rule) -> bool:
    """Whether the whole chain raises its end, on enough cases, and can be true together with its rule."""
    state = chain[-1].first
    given = question.given(tuple(sorted(chain[:-1])))
    if given.posterior[state] <= question.baseline[state] or given.support < question.least_support:
        return False
    return question.probability(Rule(tuple(sorted({*chain[:-1], *rule.conditions})), state)) > 0


def _if_new(question: RuleProblem, lead: Lead, others: list[Chain]) -> Lead | None:
    """The lead as it would be drawn beside the others, or None if it adds nothing or does not hold.

    Each rule cuts a number in its own way. So that the picture has one box for "many nodes" and not three, a range
    gives way to one that is drawn already, if the two overlap or touch.
    """
    boxes = [box for other in others if other[-1] == lead.chain[-1] for box in other[:-1]]
    chain = tuple(next((box for box in boxes if _touch(question, box, own)), own) for own in lead.chain)
    if chain in others:
        return None
    if chain != lead.chain:
        if lead.kind == "association" or not all(_holds(question, chain[start:], 1) for start in range(len(chain) - 1)):
            return None
        replaced = {condition.variable for condition in set(lead.chain) - set(chain)}
        rest = tuple(condition for condition in lead.rule.conditions if condition.variable not in replaced)
        lead = lead._replace(chain=chain, rule=Rule(rest, lead.rule.state))
    return lead if _fits(question, lead.chain, lead.rule) else None


def _touch(question: RuleProblem, a: Condition, b: Condition) -> bool:
    """Whether two conditions are ranges of one variable with no state between them."""
    node = question.parts.nodes[a.variable]
    is_scale = a.variable == b.variable and node.ordered and node.missing_code not in (a.first, b.first)
    return is_scale and a.first <= b.last + 1 and b.first <= a.last + 1
