"""Chains: directed paths to the target, with a state on each node.

`paper_chains` is algorithm 3 of arXiv 1412.4465. It joins the edges of all the rules in one graph, so a path in that
graph can be impossible. `traced_chains` follows the same edges rule by rule, keeps the chains that move the target, and
traces them upstream.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from bnlab.rules.rule import DIGITS, ROUNDING, Condition, Rule, RuleProblem, Rules

MAX_PATHS = 200  # that are tried in the paper's graph, which can have millions
MAX_CHAINS = 8  # that start at a condition; a reader takes in no more at one look
MAX_LINKS_UPSTREAM = 6  # upstream, for the same reason
SOME = 1.05  # an odds ratio: a state that raises the odds of another by less does not lead to it
CLEARLY = 1.25  # an odds ratio, as from 44% to 50%: a state that does less hardly moves the target

Chain: TypeAlias = tuple[Condition, ...]  # in the order of the path, so the target is last
Candidate: TypeAlias = tuple[Chain, Rule, str]  # a chain, the rule that it comes from, and the kind of its links


class Link(NamedTuple):
    """An edge of the graph. An "association" is no edge of the network, but joins a condition to the target."""

    source: Condition
    next: Condition
    end: int | None  # the state of the target that it leads to; the paper's edges have none
    kind: str  # "rule", "upstream" or "association"


class Chains(NamedTuple):
    chains: list[Chain]
    links: list[Link]
    conditions: set[Condition]  # of the rules
    is_paper: bool = False
    impossible: Chain | None = None  # a path of the paper's graph, without the target


def routes(question: RuleProblem) -> dict[int, list[list[int]]]:
    """For each ancestor of the target, the shortest directed path to the target through each of its children."""
    import networkx as nx

    graph = question.parts.graph
    paths = nx.single_target_shortest_path(graph, question.target)
    return {node: [[node, *paths[child]] for child in graph[node] if child in paths] for node in paths}


# The paper's chains


def paper_chains(question: RuleProblem, rules: Rules) -> Chains:
    """Algorithm 3: from each condition of each rule, an edge to each child that is on the way to the target."""
    onward, links, observed = routes(question), [], set()
    for rule in rules:
        for condition in rule.conditions:
            if condition not in observed:
                observed.add(condition)
                for _, child, *_ in onward.get(condition.variable, []):
                    links.append(Link(condition, _most_raised(question, child, condition), None, "rule"))
    chains, impossible = _read_paths(question, links, sorted({rule.state for rule in rules}))
    return Chains(chains, links, observed, True, impossible)


def _read_paths(question: RuleProblem, links: list[Link], states: list[int]) -> tuple[list[Chain], Chain | None]:
    """The longest paths of the graph that are possible, each with the state that it favours; and an impossible one."""
    waiting, chains, impossible = deque[Chain]([()]), {}, None
    for _ in range(MAX_PATHS):
        if not waiting:
            break
        path = waiting.popleft()
        posterior, support, _ = question.given(tuple(sorted(path)))
        if support == 0:
            impossible = impossible or path
            continue
        if path and posterior[states].any():
            state = max(states, key=lambda state: round(posterior[state] / question.baseline[state], DIGITS))
            chains[path] = (*path, question.conclusion(state))
            chains.pop(path[1:], None)
        head = path[0].variable if path else question.target
        waiting += [(link.source, *path) for link in links if link.next.variable == head]
    return list(chains.values()), impossible


def _most_raised(question: RuleProblem, variable: int, given: Condition) -> Condition:
    before, after = before_and_after(question, given, variable)
    state = int((after - before).round(DIGITS).argmax())
    return Condition(variable, state, state)


# The default chains


def traced_chains(question: RuleProblem, rules: Rules, causes: bool) -> Chains:
    """The strongest chains from the rules' conditions, and with `causes` the strongest steps upstream of them."""
    kept = _strongest(question, list(_from_conditions(question, rules, CLEARLY if causes else SOME)))
    kept = kept or _strongest(question, list(_from_conditions(question, rules, 1)))
    links = [link for chain, _, kind in kept for link in _links(chain, kind)]
    starts = [(chain, rule) for chain, rule, kind in kept if kind == "rule"]
    chains = [chain for chain, _ in starts]
    if causes:
        if len(rules) > 1 or not starts:  # the target's parents may be in no rule, or only with their harmless state
            starts += [((question.conclusion(rule.state),), rule) for rule in rules]
        traced = _trace_upstream(question, starts)
        drawn = {link[:3] for link in links}
        links += [link for chain in traced for link in _links(chain, "upstream") if link[:3] not in drawn]
        chains += traced
    return Chains(chains, list(dict.fromkeys(links)), {condition for rule in rules for condition in rule.conditions})


def _from_conditions(question: RuleProblem, rules: Rules, odds: float) -> Iterator[Candidate]:
    """The chains from each condition that raises the odds of its rule's state; or, if it has none, a direct link."""
    onward = routes(question)
    for rule in rules:
        end = question.conclusion(rule.state)
        for condition in (one for one in rule.conditions if raises(question, one, end, odds)):
            ways = onward.get(condition.variable, [])
            ways = [way for way in ways if len(way) == 2] or ways  # a parent of the target needs no detour
            chains = [chain for way in ways if (chain := _follow(question, way, rule))]
            yield from [(chain, rule, "rule") for chain in chains] or [((condition, end), rule, "association")]


def _follow(question: RuleProblem, way: list[int], rule: Rule) -> Chain | None:
    """The chain of this rule along a path, built from its end. None if some state on it does not lead to the next."""
    chain: Chain | None = (question.conclusion(rule.state),)
    for variable in reversed(way[:-1]):
        chain = chain and _step_back(question, variable, chain, rule, 1)
    return chain


def _step_back(question: RuleProblem, parent: int, chain: Chain, rule: Rule, odds: float) -> Chain | None:
    """The chain with a state of this parent in front, if it raises the odds of both the next state and the end.

    That is the rule's own condition if it has one, so no chain contradicts its rule. Otherwise it is the state or the
    range that best accounts for the next state: the one that tells most about it.
    """
    choices = [one for one in rule.conditions if one.variable == parent] or question.choices(parent, ranges=True)
    first = max(choices, key=lambda choice: strength(question, choice, chain[0]))
    is_step = raises(question, first, chain[0], odds) and raises(question, first, chain[-1], odds)
    return (first, *chain) if is_step else None


def _strongest(question: RuleProblem, candidates: list[Candidate]) -> list[Candidate]:
    """The strongest chain to each state, and then the strongest of the rest. Of ranges that overlap, one is kept."""
    best, rest = dict[Condition, Candidate](), list[Candidate]()
    for chain, rule, kind in sorted(candidates, key=lambda one: (-strength(question, one[0][0], one[0][-1]), one[0])):
        is_wanted = chain[-1] not in best or len(rest) < MAX_CHAINS
        is_new = not any(_overlap(chain, other) for other, _, _ in (*best.values(), *rest))
        if is_wanted and is_new and _fits(question, chain, rule):
            if chain[-1] in best:
                rest.append((chain, rule, kind))
            else:
                best[chain[-1]] = chain, rule, kind
    return [*best.values(), *rest][:MAX_CHAINS]


def _trace_upstream(question: RuleProblem, starts: list[tuple[Chain, Rule]]) -> list[Chain]:
    """Best-first search backwards from the chains. It returns those that it did not extend further."""
    known = {(chain[0].variable, chain[-1]) for chain, _ in starts}  # these have a chain of their own
    drawn, reached = {variable for variable, _ in known}, {chain[-1] for chain, _ in starts if len(chain) > 1}

    def steps(chain: Chain, rule: Rule) -> Iterator[tuple[float, Chain, Rule]]:
        for parent in question.parts.parents[chain[0].variable]:
            if (parent, chain[-1]) not in known and (longer := _step_back(question, parent, chain, rule, CLEARLY)):
                yield -strength(question, longer[0], longer[-1]), longer, rule

    heap, found = sorted(step for start in starts for step in steps(*start)), list[Chain]()
    while heap and len(found) < MAX_LINKS_UPSTREAM:
        _, chain, rule = heapq.heappop(heap)
        is_mirror = len(chain) == 2 and chain[0].variable in drawn and chain[-1] in reached  # it would say nothing new
        if not is_mirror and not any(_overlap(chain, other) for other in found) and _fits(question, chain, rule):
            found.append(chain)
            drawn.add(chain[0].variable)
            for step in steps(chain, rule):
                heapq.heappush(heap, step)
    return [chain for chain in found if not any(other[1:] == chain for other in found)]


def _fits(question: RuleProblem, chain: Chain, rule: Rule) -> bool:
    """Whether the whole chain raises its end, on enough cases, and can be true together with its rule."""
    state, (posterior, support, _) = chain[-1].first, question.given(tuple(sorted(chain[:-1])))
    if posterior[state] <= question.baseline[state] or support < question.least_support:
        return False
    return question.probability(Rule(tuple(sorted({*chain[:-1], *rule.conditions})), state)) > 0


def _overlap(a: Chain, b: Chain) -> bool:
    """Whether two chains take the same path, and one case can be on both."""
    return len(a) == len(b) and all(
        x.variable == y.variable and x.first <= y.last and y.first <= x.last for x, y in zip(a, b, strict=True)
    )


def _links(chain: Chain, kind: str) -> list[Link]:
    return [Link(source, following, chain[-1].first, kind) for source, following in pairwise(chain)]


# How one state moves another


def before_and_after(question: RuleProblem, given: Condition, variable: int) -> tuple[np.ndarray, np.ndarray]:
    """P(variable) and P(variable | given). One table of the pair serves all their states, in both directions."""
    joint = question.infer(tuple(sorted((given.variable, variable))), ()).posterior
    joint = joint if given.variable < variable else joint.T
    after = joint[given.states].sum(axis=0)
    return joint.sum(axis=0), after / (after.sum() or 1)


def movement(question: RuleProblem, given: Condition, effect: Condition) -> tuple[float, float]:
    """P(effect) and P(effect | given)."""
    before, after = before_and_after(question, given, effect.variable)
    return float(before[effect.states].sum()), float(after[effect.states].sum())


def raises(question: RuleProblem, given: Condition, effect: Condition, odds: float) -> bool:
    """Whether seeing one condition multiplies the odds of another by more than this."""
    before, after = movement(question, given, effect)
    return after * (1 - before) > odds * before * (1 - after) + ROUNDING * before


def strength(question: RuleProblem, given: Condition, effect: Condition) -> float:
    """Smyth and Goodman's J-measure of how much a condition raises an effect: common ones count, and decisive ones."""
    before, after = movement(question, given, effect)
    if after <= before:
        return 0.0
    divergence = sum(p * math.log(p / q) for p, q in ((after, before), (1 - after, 1 - before)) if min(p, q) > 0)
    support = movement(question, effect, given)[0]
    return float(f"{support * divergence:.9g}")  # rounded, so that ties fall the same way on every machine
