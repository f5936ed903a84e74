"""The report's parameters become a table and a question. What can be refused before the analysis is refused here."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bnlab
from bnlab.data.cases import Bins, Edge, bins_with_cuts, read_cases
from bnlab.data.censoring import SURVIVED
from bnlab.data.shares import Observations
from bnlab.data.units import COUNT, GROUP, RESERVED, WEIGHT, read_units, with_roles
from bnlab.data.variable import Variable
from bnlab.errors import (
    Argument,
    InputError,
    Message,
    check_choice,
    check_integer,
    give_warning,
    listing,
    recording,
)
from bnlab.network.means import holds_dates, state_values
from bnlab.report.blocks import quoted
from bnlab.report.events import Event
from bnlab.report.rare import not_rare, with_rare_hidden

MANY_PREDICTORS = 100  # predictors: each replicate of a wider network would take minutes, if all its edges were sought
LEAST_SCALE = 5  # distinct numbers. A target with fewer is more often a code than an amount.
# A report on a larger table does less. That goes by size and not by the clock, so that a seed repeats it.
LARGE_COLUMNS = 50
LARGE_CELLS = 1_000_000
FOLDS = 10
REPLICATES = 100
FEWER_FOLDS, FEWER_REPLICATES = 5, 40  # the range of 40 answers is the shortest that holds a new one 95% of the time


@dataclass
class Remarks:
    """What a report says about its table. None of it quotes a cell."""

    roles: Mapping[str, Hashable]  # the author's name for each reserved column
    notes: list[str] = field(default_factory=list)  # what was done to the rows and columns
    facts: list[str] = field(default_factory=list)  # of the warnings
    left_out: dict[Hashable, str] = field(default_factory=dict)  # the columns that cannot be variables, and why
    n_rows: int = 0  # in the file
    why: str = ""  # how the number of independent cases came about
    _given: set[str] = field(default_factory=set)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Keep the facts of the warnings from within, and give each warning only once."""
        with recording() as caught:
            yield
        for warning in caught:
            fact = self.worded(warning.fact)
            if (fact or str(warning)) not in self._given:
                self._given.add(fact or str(warning))
                if fact and Argument("death") not in warning.message.arguments:  # the report defines its event itself
                    self.facts.append(fact)
                give_warning(warning)

    def worded(self, text: str) -> str:
        """The text with the author's names for the reserved columns."""
        return Message(text).worded(lambda argument: repr(self.roles.get(argument.name, argument.name)))


@dataclass(frozen=True, eq=False)
class Study:
    """What a report is about."""

    source: str  # the file's name, without its folder
    table: pd.DataFrame  # the variables, and the reserved columns that say what each row stands for
    target: Hashable
    event: Event | None  # of a report on survival
    treatment: Hashable  # the column whose effect is asked for, or None
    tiers: list[list[Hashable]]
    bins: Bins
    outcome: bool  # whether no arrow may leave the target
    seed: int
    remarks: Remarks

    @property
    def question(self) -> str:
        """The report's title."""
        return self.event.question if self.event else f"What predicts “{self.target}”?"

    @property
    def noun(self) -> str:
        """What one case is."""
        return "patient" if self.event and self.event.is_death else "case"

    @property
    def labels(self) -> dict[Hashable, str]:
        return {self.target: self.event.label if self.event else str(self.target)}

    @property
    def predictors(self) -> list[Hashable]:
        return [name for name in self.table.columns if name not in RESERVED and name != self.target]

    @cached_property
    def seen(self) -> Observations:
        return Observations(read_units(self.table))

    @cached_property
    def is_labelled(self) -> np.ndarray:
        """Whether each row has a value of the target."""
        return self._target[1] >= 0

    @property
    def is_number(self) -> bool:
        """Whether the question is about the target's mean. With cut points of the author's it is about classes."""
        variable = self._target[0]
        if isinstance(self.bins, Mapping) and np.iterable(self.bins.get(self.target)):
            return False
        if variable.cut_points:
            return not holds_dates(variable) and self.table[self.target].dtype.kind != "m"
        return state_values(variable) is not None and len(variable.states) >= LEAST_SCALE

    @property
    def is_weighted(self) -> bool:
        """Whether some cases matter more than others."""
        units = self.seen.units
        case_ids = np.arange(len(self.table)) if units.censoring is None else units.censoring.patients
        weights = np.bincount(case_ids, units.weights / units.counts)[case_ids]
        return not np.allclose(weights, weights[0])

    @property
    def is_wide(self) -> bool:
        return len(self.predictors) > MANY_PREDICTORS

    @property
    def folds(self) -> int:
        return int(min(FEWER_FOLDS if self._is_large else FOLDS, self._largest_class))

    @property
    def replicates(self) -> int:
        return FEWER_REPLICATES if self._is_large else REPLICATES

    @property
    def against_time(self) -> list[Edge]:
        """The edges that the tiers forbid."""
        return [edge for earlier, later in combinations(self.tiers, 2) for edge in product(later, earlier)]

    @cached_property
    def learning(self) -> dict[str, Any]:
        """The arguments of `learn`. The replicates and the test get the same, so the report is about one model."""
        outcome = self.target if self.outcome else None
        return {"outcome": outcome, "bins": self.bins, "forbidden": self._forbidden(outcome), "seed": self.seed}

    def check(self) -> None:
        """Refuse a table that holds no question."""
        if not self.predictors:
            raise InputError(
                f"No column is left to predict {self.target!r} from. Identifiers and empty ones do not count."
            )
        variable, codes = self._target
        if len(classes := np.unique(codes[self.is_labelled])) < 2:
            only = variable.states[classes[0]]
            raise InputError(f"In every row {self.target!r} is {only!r}, so there is nothing to predict.")
        if self._largest_class < 2 and self.seen.units.groups is not None:
            raise InputError("The rows come from too few groups to test on. Leave out ", Argument("group"), ".")
        if self._largest_class < 2:
            raise InputError(f"No state of {self.target!r} is in more than one case, which is too few to test on.")
        if self.treatment is not None and self.table[self.treatment].nunique() < 2:
            raise InputError(f"Column {self.treatment!r} is the same in every row, so it shows no effect.")
        if (self.treatment, self.target) in self.against_time:
            raise InputError(
                f"{self.treatment!r} comes after the target in ", Argument("tiers"), ", so it can have no effect on it."
            )

    @cached_property
    def _target(self) -> tuple[Variable, np.ndarray]:
        bins = self.bins
        if isinstance(bins, Mapping):
            bins = {name: own for name, own in bins.items() if name == self.target}
        with recording():  # the whole table has given the warnings already
            cases = read_cases(self.table.drop(columns=self.predictors), bins)
        return cases.variables[0], cases.codes[0]

    @cached_property
    def _largest_class(self) -> float:
        """The most units that can be tested on in one state of the target; of a number, in all of them."""
        codes = self._target[1]
        is_known = self.is_labelled & (self.seen.units.scoring_weights > 0)
        if self.is_number:
            return self.seen.count_units(is_known)
        classes = np.unique(codes[is_known])
        if self.seen.units.groups is not None:  # a group may hold several states, so this is all that is sure
            return math.ceil(self.seen.count_units(is_known) / max(len(classes), 1))
        return max((self.seen.count_units(is_known & (codes == code)) for code in classes), default=0)

    @property
    def _is_large(self) -> bool:
        n_variables = len(self.predictors) + 1
        return len(self.predictors) > LARGE_COLUMNS or n_variables * len(self.table) > LARGE_CELLS

    def _forbidden(self, outcome: Hashable) -> list[Edge]:
        """The edges that go back in time; and of a wide table, those between columns that do not bear on the question.

        No column is screened out, so each replicate and each fold chooses the target's edges from all of them.
        """
        backwards = self.against_time
        if not self.is_wide:
            return backwards
        focus = {self.target, self.treatment}
        others = [name for name in self.predictors if name not in focus]
        between = [(a, b) for a in others for b in others if a != b]
        with recording():
            star = bnlab.learn(
                self.table, outcome=outcome, bins=self.bins, forbidden=backwards + between, seed=self.seed
            ).network
        near = {name for edge in star.edges if self.target in edge or edge[1] in focus for name in edge}
        return backwards + [(a, b) for a, b in between if a not in near or b not in near]


def read_study(
    file: str | Path | None,
    target: Hashable = None,
    *,
    time: Hashable = None,
    event: Hashable = None,
    horizon: float | None = None,
    death: Any = None,
    alive: Any = None,
    unit: str | None = None,
    event_name: str | None = None,
    effect: Hashable = None,
    group: Hashable = None,
    weight: Hashable = None,
    count: Hashable = None,
    drop: Iterable[Hashable] = (),
    tiers: Iterable[Any] | None = (),
    bins: Bins = None,
    cuts: Mapping[Any, Any] | None = None,
    outcome: bool = True,
    show_rare: bool = False,
    seed: int = 0,
    reading: Mapping[str, Any] | None = None,
) -> Study:
    """The study of a file, or with None of the Titanic's passengers. The arguments are the notebook's parameters.

    >>> read_study(None, "survived", drop=["age"]).predictors
    ['sex', 'class']
    """
    seed = check_integer("seed", seed)
    roles = {GROUP: group, WEIGHT: weight, COUNT: count}
    remarks = Remarks({role: name for role, name in roles.items() if name is not None})
    with remarks.listening():
        table = bnlab.datasets.titanic() if file is None else bnlab.read_table(file, **(reading or {}))
        table = table.copy()  # in one piece, or pandas warns that a wide table is fragmented
        is_survival = _check_question(table, target, time, event, horizon, death)
        asked = [time, event] if is_survival else [target]
        drop = _read_drop(table, drop, [*asked, effect])
        tiers = _read_tiers(table, tiers, is_survival)
        _check_parts(table, [*asked, effect, group, weight, count])
        kept = [*(cuts or ()), *(bins if isinstance(bins, Mapping) else ()), time, event]
        table = _with_units(table, drop, kept, remarks)
        followed = None
        if is_survival:
            assert horizon is not None
            endings = table[event]
            table = bnlab.survival_table(table, time, event, horizon, death=death, alive=alive)
            target = SURVIVED
            others = table.attrs["alive"] if show_rare else not_rare(table.attrs["alive"], endings)
            followed = Event.named(time, event, horizon, death, others, unit, event_name)
            tiers = [[SURVIVED if name in asked else name for name in tier] for tier in tiers]
        bins = bins_with_cuts(table, bins, cuts)
        table = _only_variables(table, bins, {"target": target, "treatment": effect}, remarks)
    with recording():
        table, n_hidden = with_rare_hidden(table, (target, effect, *kept), show_rare)
    if n_hidden:
        remarks.notes.append(
            f"A text that few cases hold may be private. So {n_hidden:,} of the values are shown as “rare value”."
        )
    source = "the passengers of the Titanic" if file is None else Path(file).name
    study = Study(source, table, target, followed, effect, _in_table(tiers, table), bins, outcome, seed, remarks)
    study.check()
    return study


def _check_question(table: pd.DataFrame, target: Any, time: Any, event: Any, horizon: Any, death: Any) -> bool:
    """Whether the question is about survival."""
    if (time, event, horizon, death) == (None, None, None, None):
        if target is None:
            columns = listing(table.columns)
            raise InputError(f"Give a target, or a time, an event and a horizon. The columns are {columns}.")
        return False
    absent = [name for name, value in {"time": time, "event": event, "horizon": horizon}.items() if value is None]
    if absent:
        raise InputError(f"A report on survival needs a time, an event and a horizon. Give the {listing(absent)} too.")
    if target not in (None, SURVIVED):
        raise InputError(f"Give either the target {target!r}, or a time, an event and a horizon, but not both.")
    return True


def _check_parts(table: pd.DataFrame, names: list[Hashable]) -> None:
    """Refuse a column that is not there, or that is to be two things, such as the target and the group."""
    given = [check_choice("column", name, table.columns) for name in names if name is not None]
    for name in given:
        if given.count(name) > 1:
            raise InputError(f"Column {name!r} is given for two purposes. It can serve only one.")


def _read_drop(table: pd.DataFrame, drop: Iterable[Hashable], needed: Collection[Hashable]) -> list[Hashable]:
    names = [check_choice("column", name, table.columns) for name in ([drop] if isinstance(drop, str) else drop)]
    for name in names:
        if name in needed:
            raise InputError(f"The report is about column {name!r}, so it cannot be dropped.")
    return names


def _read_tiers(table: pd.DataFrame, tiers: Iterable[Any] | None, is_survival: bool) -> list[list[Hashable]]:
    """Each tier as a list of columns. As text, a tier is one name, or names with commas between them."""
    known = [*table.columns, SURVIVED] if is_survival else list(table.columns)
    read = []
    for tier in tiers.split() if isinstance(tiers, str) else tiers or ():
        if isinstance(tier, str) and tier not in known:
            tier = [name.strip() for name in tier.split(",") if name.strip()]
        names = tier if pd.api.types.is_list_like(tier) else [tier]
        read.append([check_choice("column", name, known) for name in names])
    return read


def _in_table(tiers: list[list[Hashable]], table: pd.DataFrame) -> list[list[Hashable]]:
    """The tiers without the columns that were left out."""
    tiers = [[name for name in dict.fromkeys(tier) if name in table.columns] for tier in tiers]
    for first, second in combinations(tiers, 2):
        if both := [name for name in first if name in second]:
            raise InputError(f"{both[0]!r} stands twice in ", Argument("tiers"), ". Give it one place.")
    return [tier for tier in tiers if tier]


def _with_units(table: pd.DataFrame, drop: list[Hashable], kept: list[Hashable], remarks: Remarks) -> pd.DataFrame:
    """The table with its units in the reserved columns, and without what is dropped.

    The units are read first: the rows of one person stay alike when the column that names the person is dropped.
    """
    roles = remarks.roles
    table = table.drop(columns=[name for name in drop if name in RESERVED and name not in roles.values()])
    table = with_roles(table, weight=roles.get(WEIGHT), count=roles.get(COUNT), group=roles.get(GROUP))
    try:
        units = read_units(table, kept)
    except InputError as error:
        if roles:
            error.locate(f"With {listing(f'{name!r} as {role!r}' for role, name in roles.items())}")
        raise
    for note in units.notes:
        give_warning(note)
    remarks.n_rows = len(table)
    remarks.why = remarks.worded(units.why)
    remarks.left_out |= {name: reason for name, reason in units.identifiers.items() if name not in drop}
    if dropped := [name for name in drop if name != units.group_column and name not in roles.values()]:
        remarks.notes.append(f"The author left out {quoted(dropped, 40)}.")
    return units.written_into(table)[units.weights > 0].drop(columns=set(drop) - set(RESERVED), errors="ignore")


def _only_variables(table: pd.DataFrame, bins: Bins, needed: dict[str, Hashable], remarks: Remarks) -> pd.DataFrame:
    """The table without the columns that cannot be variables."""
    remarks.left_out |= bnlab.describe(table, bins).attrs["left_out"]
    for part, name in needed.items():
        if name in remarks.left_out:
            raise InputError(f"Column {name!r} cannot be the {part}. It is left out: {remarks.left_out[name]}.")
        if name in RESERVED:
            raise InputError(f"Column {name!r} cannot be the {part}. It says what a row stands for.")
    return table.drop(columns=list(remarks.left_out), errors="ignore")
