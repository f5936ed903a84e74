"""Algorithm 3 of arXiv 1412.4465. It joins the edges of all rules in one graph, where a path can be impossible."""

from collections import deque

from bnlab.rules.chains.links import Chain, Chains, Link, routes
from bnlab.rules.chains.movement import distributions
from bnlab.rules.rule import DIGITS, Condition, RuleProblem, Rules

MAX_PATHS = 200  # that are tried in the graph, which can have millions


def paper_chains(question: RuleProblem, rules: Rules) -> Chains:
    """Algorithm 3: from each condition of each rule, an edge to each child that is on the way to the target."""
    onward = routes(question)
    links = []
    observed = set()
    for rule in rules:
        for condition in rule.conditions:
            if condition not in observed:
                observed.add(condition)
                for _, child, *_ in onward.get(condition.variable, []):
                    links.append(Link(condition, _most_raised(question, child, condition), None, "rule"))
    chains, impossible = _read_paths(question, links, sorted({rule.state for rule in rules}))
    return Chains(chains, links, is_paper=True, impossible=impossible)


def _read_paths(question: RuleProblem, links: list[Link], states: list[int]) -> tuple[list[Chain], Chain | None]:
    """The longest paths of the graph that are possible, each with the state that it favours; and an impossible one."""
    waiting = deque[Chain]([()])
    chains = {}
    impossible = None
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
    before, after = distributions(question, given, variable)
    state = int((after - before).round(DIGITS).argmax())
    return Condition(variable, state, state)
