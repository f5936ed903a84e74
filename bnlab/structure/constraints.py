"""Expert knowledge: which edges a search must have, and which it may."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from bnlab.compiling import subkernel
from bnlab.data.cases import Cases
from bnlab.errors import Argument, InputError, check_integer, listing
from bnlab.network.parts import parent_lists
from bnlab.network.validation import check_edges
from bnlab.structure.dags import as_matrix

MOST_PARENTS = 16  # that a search gives one variable: 16 of two states already make a CPT of 131,072 cells


class Constraints(NamedTuple):
    """Two connectivity matrices, of which `allowed` includes `required`. Required parents may pass `max_parents`."""

    allowed: np.ndarray  # [child, parent]
    required: np.ndarray  # [child, parent]
    max_parents: int

    @classmethod
    def of(
        cls,
        cases: Cases,
        *,
        required: Any = (),
        forbidden: Any = (),
        tiers: Any = None,
        outcome: Any = None,
        order: np.ndarray | None = None,
        max_parents: int | None = None,
    ) -> "Constraints":
        """A user's knowledge as matrices (`order` from `read_order`). Knowledge that contradicts itself is refused."""
        n = len(cases.variables)
        edges = cases.edge_indices(() if required is None else required, "required")
        needed = as_matrix(n, edges)
        allowed = ~np.eye(n, dtype=bool)
        if edges:
            check_edges(cases.variables, parent_lists(n, edges), "The required edges")
        varies = cases.sizes > 1  # an edge of a constant changes no score, so a search could keep it by chance
        allowed &= needed | (varies & varies[:, None])

        def rule_out(banned: np.ndarray, reason: str) -> None:
            clashes = [(parent, child) for parent, child in edges if banned[child, parent]]
            if clashes:
                raise InputError(f"{arrows(cases, clashes)} is required, but {reason}. Take back one or the other.")
            allowed[banned] = False

        if forbidden is not None:
            rule_out(as_matrix(n, cases.edge_indices(forbidden, "forbidden")), "also forbidden")
        if tiers is not None:
            rule_out(_backwards(_ranks(cases, tiers, "tiers")), "goes from a later tier to an earlier one")
        if order is not None:
            rule_out(_backwards(np.argsort(order)), "goes against the order")
        if outcome is not None:
            from_outcome = np.broadcast_to(np.arange(n) == cases.index(outcome), (n, n))
            rule_out(from_outcome, f"{outcome!r} is the outcome, which causes nothing")
        return cls(allowed, needed, _max_parents(cases, needed, max_parents))


@subkernel
def eligible_parents(constraints: Constraints, child: int, parents: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Those of the variables that the child could take as one more parent."""
    found = np.empty(len(among), np.int64)
    count = 0
    for k in range(len(among) if len(parents) < constraints.max_parents else 0):
        is_eligible = constraints.allowed[child, among[k]]
        for parent in parents:
            is_eligible &= parent != among[k]
        found[count] = among[k]
        count += is_eligible
    return found[:count]


def _max_parents(cases: Cases, required: np.ndarray, given: int | None) -> int:
    counts = required.sum(axis=1)
    child = int(counts.argmax())
    most = int(counts.max())
    if given is not None and most > check_integer("max_parents", given):
        edges = arrows(cases, [(parent, child) for parent in np.flatnonzero(required[child]).tolist()])
        raise InputError(
            f"{edges} are required, but ", Argument("max_parents"), f" is {given}. Raise it, or require fewer."
        )
    asked = MOST_PARENTS if given is None else int(given)
    return max(min(asked, MOST_PARENTS, len(counts) - 1), most)


def read_order(cases: Cases, order: Any) -> np.ndarray:
    """The positions of all the variables, in a user's order."""
    ranks = _ranks(cases, order, "order")
    if np.isnan(ranks).any():
        absent = listing(repr(cases.names[variable]) for variable in np.flatnonzero(np.isnan(ranks)))
        raise InputError(
            Argument("order"),
            f" must list every variable, and lacks {absent}. To order only some, use ",
            Argument("tiers"),
            ".",
        )
    return np.argsort(ranks)


def _ranks(cases: Cases, tiers: Any, argument: str) -> np.ndarray:
    """Each variable's tier, or NaN. A tier is a list of names, or one name."""
    if isinstance(tiers, str | set | dict) or not isinstance(tiers, Iterable):
        raise InputError(Argument(argument), f" must be a list, from the earliest to the latest, not {tiers!r}.")
    ranks = np.full(len(cases.variables), np.nan)
    for rank, tier in enumerate(tiers):
        is_group = argument == "tiers" and isinstance(tier, Iterable) and not isinstance(tier, str)
        for name in tier if is_group else [tier]:
            if not np.isnan(ranks[cases.index(name)]):
                raise InputError(f"{name!r} stands twice in ", Argument(argument), ". Give it one place.")
            ranks[cases.index(name)] = rank
    return ranks


def _backwards(ranks: np.ndarray) -> np.ndarray:
    return ranks[:, None] < ranks[None, :]


def arrows(cases: Cases, edges: Iterable[tuple[int, int]]) -> str:
    return listing(f"{parent} -> {child}" for parent, child in cases.named(edges))
