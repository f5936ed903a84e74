"""What both methods of finding chains share."""

from typing import NamedTuple, TypeAlias

from bnlab.rules.rule import Condition, RuleProblem

Chain: TypeAlias = tuple[Condition, ...]  # in the order of the path, so the target is last


class Link(NamedTuple):
    """An edge of the graph. An "association" is no edge of the network, but joins a condition to the target."""

    source: Condition
    next: Condition
    end: int | None  # the state of the target that it leads to; the paper's edges have none
    kind: str  # "rule", "upstream" or "association"


class Chains(NamedTuple):
    """What a method found."""

    chains: list[Chain]
    links: list[Link]
    is_paper: bool = False
    impossible: Chain | None = None  # a path of the paper's graph, without the target


def routes(question: RuleProblem) -> dict[int, list[list[int]]]:
    """For each ancestor of the target, the shortest directed path to the target through each of its children."""
    import networkx as nx

    graph = question.parts.graph
    paths = nx.single_target_shortest_path(graph, question.target)
    return {node: [[node, *paths[child]] for child in graph[node] if child in paths] for node in paths}
