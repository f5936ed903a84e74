"""The edits that a user makes to a learned network, and the knowledge that they can become."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from bnlab.data.cases import Edge
from bnlab.widgets.controls.chips import Namer, PairList

ACTIONS = ("add", "drop", "reverse")


class Edit(NamedTuple):
    action: str  # one of ACTIONS
    source: Hashable
    target: Hashable

    def __str__(self) -> str:
        return f"{self.target}: {self.action}"  # the target is first, so that typing finds it in a menu

    @property
    def both_ways(self) -> list[Edge]:
        return [(self.source, self.target), (self.target, self.source)]

    @property
    def leaves(self) -> list[Edge]:
        """The edge that the two variables then have, if any."""
        forward, backward = self.both_ways
        return {"add": [forward], "drop": [], "reverse": [backward]}[self.action]


class Knowledge(NamedTuple):
    """What the user knows before a search. These are arguments of `learn`."""

    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    tiers: Sequence[Sequence[Hashable]] = ()
    order: Sequence[Hashable] = ()

    def with_edits(self, edits: Iterable[Edit]) -> "Knowledge":
        """Edges that were added or reversed are now required, and those that were dropped are forbidden.

        >>> Knowledge(required=[("a", "b")]).with_edits([Edit("drop", "a", "b"), Edit("reverse", "b", "c")])[:2]
        ([('c', 'b')], [('a', 'b'), ('b', 'a')])
        """
        required = list(self.required)
        forbidden = list(self.forbidden)
        for edit in edits:
            required = edited(required, [edit])
            forbidden = [edge for edge in forbidden if edge not in edit.both_ways]
            if edit.action == "drop":
                forbidden += edit.both_ways
        return self._replace(required=required, forbidden=forbidden)

    def holds(self, edit: Edit) -> bool:
        """Whether every search with this knowledge agrees with the edit."""
        if edit.action == "drop":
            return all(edge in self.forbidden for edge in edit.both_ways)
        return edit.leaves[0] in self.required


def edited(edges: Iterable[Edge], edits: Iterable[Edit]) -> list[Edge]:
    """The edges after the edits. An edge that is added takes the place of its opposite.

    >>> edited([("a", "b"), ("b", "c")], [Edit("reverse", "a", "b"), Edit("drop", "b", "c"), Edit("add", "a", "c")])
    [('b', 'a'), ('a', 'c')]
    """
    edges = list(edges)
    for edit in edits:
        edges = [edge for edge in edges if edge not in edit.both_ways] + edit.leaves
    return edges


def difference(before: list[Edge], after: list[Edge]) -> dict[str, list[Edge]]:
    """The arguments of `result.edit` that lead from some edges to others.

    >>> difference([("a", "b"), ("b", "c")], [("b", "a"), ("a", "c")])
    {'add': [('a', 'c')], 'drop': [('b', 'c')], 'reverse': [('a', 'b')]}
    """
    old = set(before)
    new = set(after)
    changes = {
        "add": [(a, b) for a, b in after if not {(a, b), (b, a)} & old],
        "drop": [(a, b) for a, b in before if not {(a, b), (b, a)} & new],
        "reverse": [(a, b) for a, b in before if (b, a) in new],
    }
    return {action: edges for action, edges in changes.items() if edges}


def with_edit(learned: list[Edge], edits: list[Edit], edit: Edit) -> list[Edit]:
    """The edits with one more. A pair of variables has one edit at most, which says how it differs from the learned.

    >>> with_edit([("a", "b")], [Edit("drop", "a", "b")], Edit("add", "b", "a"))
    [Edit(action='reverse', source='a', target='b')]
    >>> with_edit([("a", "b")], [Edit("drop", "a", "b")], Edit("add", "a", "b"))
    []
    """
    others = [other for other in edits if (other.source, other.target) not in edit.both_ways]
    changes = difference(learned, edited(learned, [edit]))
    return others + [Edit(action, *edge) for action, [edge] in changes.items()]


class Edits(PairList):
    """The edits so far, as chips. Its menus do from the keyboard what clicks on the graph do."""

    link = "→"
    second_label = "child and action"
    prompt = "Parent…"
    edges: Iterable[Edge] = ()  # of the network on show

    def __init__(self, on_pick: Callable[[str, Hashable, Hashable], None]) -> None:
        super().__init__("edits", "Edit", "Click an edge to drop or reverse it. Click two variables to join them.")
        self._on_pick = on_pick

    def partners(self, variable: Any) -> Iterable[Any]:
        children = {child for parent, child in self.edges if parent == variable}
        for other in self.variables:
            if other in children:
                yield from (Edit("drop", variable, other), Edit("reverse", variable, other))
            elif other != variable:
                yield Edit("add", variable, other)

    def describe(self, item: Any, name: Namer = str) -> str:
        return f"{item.action} {name(item.source)} → {name(item.target)}"

    def holds(self, item: Any) -> bool:
        return True  # they go with their search, and not with the table on show

    def _pick(self, second: Any) -> None:
        self.menu.index = 0
        self._on_pick(*second)
