"""The edits that a user makes to a learned network."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from bnlab.widgets.fields import Pairs

Edge = tuple[Hashable, Hashable]


class Edit(NamedTuple):
    action: str  # "add", "drop" or "reverse"
    source: Hashable
    target: Hashable

    def __str__(self) -> str:
        return f"{self.target}: {self.action}"  # the target is first, so that typing finds it in a menu


def edited(edges: Iterable[Edge], edits: Iterable[Edit]) -> list[Edge]:
    """The edges after the edits. An edge that is added takes the place of its opposite.

    >>> edited([("a", "b"), ("b", "c")], [Edit("reverse", "a", "b"), Edit("drop", "b", "c"), Edit("add", "a", "c")])
    [('b', 'a'), ('a', 'c')]
    """
    edges = list(edges)
    for action, a, b in edits:
        edges = [edge for edge in edges if edge not in ((a, b), (b, a))]
        edges += {"add": [(a, b)], "drop": [], "reverse": [(b, a)]}[action]
    return edges


def difference(before: list[Edge], after: list[Edge]) -> dict[str, list[Edge]]:
    """The arguments of `result.edit` that lead from some edges to others.

    >>> difference([("a", "b"), ("b", "c")], [("b", "a"), ("a", "c")])
    {'add': [('a', 'c')], 'drop': [('b', 'c')], 'reverse': [('a', 'b')]}
    """
    old, new = set(before), set(after)
    changes = {
        "add": [(a, b) for a, b in after if not {(a, b), (b, a)} & old],
        "drop": [(a, b) for a, b in before if not {(a, b), (b, a)} & new],
        "reverse": [(a, b) for a, b in before if (b, a) in new],
    }
    return {action: edges for action, edges in changes.items() if edges}


class Edits(Pairs):
    """The edits so far, as chips. Its menus do from the keyboard what clicks on the graph do."""

    link, second_label, prompt = "→", "child and action", "Parent…"
    edges: Iterable[Edge] = ()  # of the network on show

    def partners(self, variable: Any) -> Iterable[Any]:
        children = {child for parent, child in self.edges if parent == variable}
        for other in self.variables:
            actions = ("drop", "reverse") if other in children else () if other == variable else ("add",)
            yield from (Edit(action, variable, other) for action in actions)

    def describe(self, item: Any) -> str:
        return f"{item.action} {item.source} → {item.target}"

    def add(self, item: Any) -> None:
        self.menu.index = 0
        self.show([*self.items, item])

    def holds(self, item: Any) -> bool:
        return False

    def _pick(self, second: Any) -> None:
        self.add(second)
