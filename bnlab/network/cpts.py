"""Conditional probability tables (CPTs) as people type and read them."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.cases import Edge, cells
from bnlab.data.intervals import cut_points_of
from bnlab.data.variable import MISSING, MISSING_STATE, Variable, as_text
from bnlab.errors import InputError, check_cells, check_choice, check_distinct, check_number, listing
from bnlab.network.findings import Findings, agreeing_states, known, state_code
from bnlab.network.validation import given

FORMS = (
    'Give {"yes": 0.2, "no": 0.8} for a variable without parents, or the parents and a row for each of their '
    'configurations: (["rain"], {"yes": {"wet": 0.9, "dry": 0.1}, "no": [0.2, 0.8]}).'
)


def as_frame(
    node: Variable, parents: Sequence[Variable], cpt: np.ndarray, reversible: Collection[Edge]
) -> pd.DataFrame:
    """A CPT with a row for each configuration of the parents, and a column for each state.

    What the labels cannot show goes into its `attrs`, for `TypedCPT` to read.
    """
    index = configurations(parents) if len(parents) > 1 else parents[0].index.copy() if parents else None
    frame = pd.DataFrame(cpt.reshape(-1, len(node.states)), index, node.index.copy(), copy=True)
    if loose := [str(parent.name) for parent in parents if (parent.name, node.name) in reversible]:
        frame.attrs["reversible"] = loose
    if node.ordered:
        frame.attrs["ordered"] = True
    if node.means:
        frame.attrs["means"] = dict(zip(node.states, node.means, strict=False))
    return frame


def configurations(variables: Sequence[Variable]) -> pd.MultiIndex:
    """Every combination of their states. The levels keep the order of the states, so `.loc` finds the rows sorted."""
    sizes = [len(variable.states) for variable in variables]
    names = [variable.name for variable in variables]
    codes = np.unravel_index(np.arange(math.prod(sizes)), sizes)
    return pd.MultiIndex([variable.index for variable in variables], codes, names=names, verify_integrity=False)


def agreeing_rows(name: Hashable, parents: Sequence[Variable], findings: Findings) -> np.ndarray:
    """For each row of a variable's CPT, whether it agrees with the findings on its parents."""
    axes = {parent.name: axis for axis, parent in enumerate(parents)}
    agrees = np.ones([len(parent.states) for parent in parents], bool)
    for parent, value in known(findings).items():
        axis = axes[check_choice(f"parent of {name!r} named", parent, axes)]
        np.moveaxis(agrees, axis, 0)[~agreeing_states(parents[axis], value)] = False
    return agrees.ravel()


class TypedCPT(NamedTuple):
    """One variable's CPT as a user gave it."""

    name: Hashable
    parents: tuple[Hashable, ...]
    keys: Sequence[Any]  # for each row, the parents' states
    rows: list[Any] | pd.DataFrame  # for each row, the probabilities: by state, or in the order of the states
    attrs: Mapping[Any, Any] = {}

    def variable(self) -> Variable:
        """The variable with the states that the rows name, in the order in which they first come."""
        if isinstance(self.rows, pd.DataFrame):
            named = [self.rows.columns.tolist()]
        else:
            named = [list(row.keys()) for row in self.rows if isinstance(row, Mapping | pd.Series)]
        states = [s.item() if isinstance(s, np.number | np.bool_ | np.str_) else s for row in named for s in row]
        states = list(dict.fromkeys(states))
        if not states:
            raise InputError(f"No row of {self.name!r} names its states. {FORMS}")
        _check_spellings(self.name, states, named)
        cut_points = cut_points_of(states[:-1] if states[-1] == MISSING_STATE else states)
        means = self.attrs.get("means", {})
        has_means = list(means) == states[: len(cut_points) + 1]
        is_ordered = bool(self.attrs.get("ordered"))
        return Variable(self.name, tuple(states), cut_points, is_ordered, tuple(means.values()) if has_means else ())

    def reversible(self) -> list[Edge]:
        """The edges into the variable that were reversible in the network that this CPT came from."""
        return [(parent, self.name) for parent in self.parents if str(parent) in self.attrs.get("reversible", ())]

    def array(self, node: Variable, parents: Sequence[Variable]) -> np.ndarray:
        """The probabilities, with an axis for each parent and then one for the variable."""
        sizes = [len(parent.states) for parent in parents]
        check_cells(node.name, [*sizes, len(node.states)])
        codes = self._codes(parents)
        places = cells(codes, sizes)
        times = np.bincount(places, minlength=math.prod(sizes))
        for is_wrong, fault in (times > 1, "has two rows{}. Drop one."), (times == 0, "has no row{}. Add it."):
            if is_wrong.any():
                where = given(parents, np.unravel_index(is_wrong.argmax(), sizes))
                raise InputError(f"{node.name!r} {fault.format(where)}")
        rows = self.rows
        if isinstance(rows, pd.DataFrame) and rows.columns.tolist() == list(node.states) and rows.values.dtype == float:
            values = rows.to_numpy()
        else:
            rows = [row for _, row in rows.iterrows()] if isinstance(rows, pd.DataFrame) else rows
            values = np.array([_read_row(node, row, parents, its) for row, its in zip(rows, codes.T, strict=True)])
        return values[np.argsort(places)].reshape(*sizes, -1)

    def _codes(self, parents: Sequence[Variable]) -> np.ndarray:
        """The states that the keys name, laid out like `Cases.codes`."""
        keys = self.keys
        if isinstance(keys, pd.MultiIndex):  # it may be long, so it is read a level at a time
            levels = map(pd.Categorical.from_codes, keys.codes, keys.levels)
            codes = np.array([parent.encode(pd.Series(level)) for parent, level in zip(parents, levels, strict=True)])
            if not (codes == MISSING).any():
                return codes
        return np.array([self._read_key(key, parents) for key in keys], np.int16).reshape(len(keys), len(parents)).T

    def _read_key(self, key: Any, parents: Sequence[Variable]) -> list[int]:
        is_bare = not isinstance(key, tuple) or (len(parents) == 1 and key in parents[0].states)
        states = (key,) if is_bare else key
        if len(states) != len(parents):
            names = listing(self.parents)
            raise InputError(f"The row {key!r} of {self.name!r} must name one state for each of its parents: {names}.")
        return [state_code(parent, state) for parent, state in zip(parents, states, strict=True)]


class NoisyOr(NamedTuple):
    """What `noisy_or` returns. It becomes a table once the states of its parents are known."""

    causes: dict[tuple[Hashable, Any], float]
    leak: float
    state: Any
    other: Any


def noisy_or(causes: Mapping[Any, float], leak: float = 0, state: Any = "yes", other: Any = "no") -> NoisyOr:
    """Make the CPT of an effect that each of several causes can bring about alone (Pearl's noisy OR).

    The effect stays away only if the leak and every cause that is present all fail, each by its own chance. So an
    expert gives one number for each cause, and not one for each combination of them.

    Parameters
    ----------
    causes : dict from (parent, its state) to float
        The chance that this cause alone is enough. A parent may come with several of its states.
    leak : float, default 0
        The chance of the effect when none of the causes is present.
    state, other : default "yes" and "no"
        The state in which the effect is present, and the other one.

    Returns
    -------
    CPT
        For `Network.from_cpts` and `Network.with_cpt`.

    Examples
    --------
    >>> from bnlab import Network
    >>> network = Network.from_cpts({
    ...     "flu": {"yes": 0.1, "no": 0.9},
    ...     "cold": {"yes": 0.3, "no": 0.7},
    ...     "fever": noisy_or({("flu", "yes"): 0.8, ("cold", "yes"): 0.5}),
    ... })
    >>> network.cpt("fever")
    fever     yes   no
    flu cold
    yes yes   0.9  0.1
        no    0.8  0.2
    no  yes   0.5  0.5
        no    0.0  1.0
    """
    if not isinstance(causes, Mapping) or not all(isinstance(key, tuple) and len(key) == 2 for key in causes):
        raise InputError(f'causes must be a dict such as {{("flu", "yes"): 0.8}}, not {causes!r:.200}.')
    if state == other:
        raise InputError(f"state and other must differ, but both are {state!r}.")
    chances = {key: check_number(f"The chance of the cause {key!r}", chance, 0, 1) for key, chance in causes.items()}
    return NoisyOr(chances, check_number("leak", leak, 0, 1), state, other)


class NoisyOrCPT(NamedTuple):
    """A variable with a noisy OR. It answers the same questions as a `TypedCPT`."""

    name: Hashable
    parents: tuple[Hashable, ...]
    gate: NoisyOr

    def variable(self) -> Variable:
        return Variable(self.name, (self.gate.state, self.gate.other))

    def reversible(self) -> list[Edge]:
        return []

    def array(self, node: Variable, parents: Sequence[Variable]) -> np.ndarray:
        """P(other | parents) = (1 − leak) × the product of (1 − chance) over the causes that are present."""
        check_cells(node.name, [len(variable.states) for variable in (*parents, node)])
        all_fail = np.array(1 - self.gate.leak)
        for parent in parents:
            chances = [(state, chance) for (name, state), chance in self.gate.causes.items() if name == parent.name]
            codes = [state_code(parent, state) for state, _ in chances]
            check_distinct([parent.states[code] for code in codes], f"Two causes of {node.name!r} name the state")
            fails = np.ones(len(parent.states))
            fails[codes] -= [chance for _, chance in chances]
            all_fail = np.multiply.outer(all_fail, fails)
        cpt = np.zeros((*all_fail.shape, len(node.states)))
        cpt[..., state_code(node, self.gate.state)] = 1 - all_fail
        cpt[..., state_code(node, self.gate.other)] = all_fail
        return cpt


def read_cpt(name: Hashable, cpt: Any) -> TypedCPT | NoisyOrCPT:
    """A CPT in one of the forms that `Network.from_cpts` describes."""
    if isinstance(cpt, NoisyOr):
        return NoisyOrCPT(name, tuple(dict.fromkeys(parent for parent, _ in cpt.causes)), cpt)
    if isinstance(cpt, pd.DataFrame):
        check_distinct(cpt.columns.tolist(), f"{name!r} has two states named")
        if cpt.index.names != [None]:
            return TypedCPT(name, tuple(cpt.index.names), cpt.index, cpt, cpt.attrs)
        if len(cpt) != 1:
            raise InputError(f"The table of {name!r} has {len(cpt)} rows, so name its index after the parents.")
        return TypedCPT(name, (), [()], cpt, cpt.attrs)
    if isinstance(cpt, Mapping | pd.Series):
        return TypedCPT(name, (), [()], [cpt])
    if isinstance(cpt, tuple | list) and len(cpt) == 2 and isinstance(cpt[1], Mapping):
        parents = tuple(cpt[0]) if isinstance(cpt[0], tuple | list) else (cpt[0],)
        return TypedCPT(name, parents, list(cpt[1]), list(cpt[1].values()))
    raise InputError(f"The table of {name!r} cannot be read. {FORMS}")


def _check_spellings(name: Hashable, states: list[Any], named: list[list[Any]]) -> None:
    """Refuse two spellings of one state, such as "Yes" and "yes". They are two states only if a row names both."""
    spellings: dict[str, list[Any]] = {}
    for state in states:
        others = spellings.setdefault(as_text(state).strip().casefold(), [])
        if others and not any(state in row and other in row for row in named for other in others):
            raise InputError(
                f"The rows of {name!r} name both {others[0]!r} and {state!r}. Spell the state in one way. "
                "If they are two states, name both in one row."
            )
        others.append(state)


def _read_row(node: Variable, row: Any, parents: Sequence[Variable], codes: np.ndarray) -> np.ndarray:
    values = row
    if isinstance(row, Mapping | pd.Series):
        by_code = {state_code(node, state): value for state, value in row.items()}
        values = [by_code.get(code, 0) for code in range(len(node.states))]
    try:
        return np.array(values, float).reshape(len(node.states))
    except (TypeError, ValueError):
        needs = f"needs a number for each of {listing(node.states)}"
        raise InputError(f"The row of {node.name!r}{given(parents, codes)} {needs}, not {row!r}.") from None
