"""What the rows of a table stand for: the one place that reads weights, counts, groups and copies.

A *case* is one observation. A row stands for one case, or for as many as its count says. A *unit* is what was sampled
independently of all else: a case, or a group of cases such as the visits of one person. Only units are evidence, so
folds, replicates and leave-one-out take whole units.
"""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.caching import cached_property
from bnlab.data.censoring import FOLLOW_UP, STATUS, TIME, Censoring, patient_numbers
from bnlab.data.columns import Column, read_column, state_numbers
from bnlab.data.identifiers import FEW_GROUPS, find_identifiers
from bnlab.data.likeness import GroupedRows, copied_rows, intraclass_correlations
from bnlab.data.variable import MISSING, plain
from bnlab.errors import Argument, InputError, InputWarning, Message, check_choice, counted

WEIGHT = "sample_weight"
COUNT = "sample_count"
GROUP = "sample_group"
RESERVED = (WEIGHT, COUNT, GROUP, *FOLLOW_UP)  # columns that are never variables
MAX_CASES = 1e15  # a float counts exactly up to about here
SAMPLED_ROWS, SAMPLED_GROUPS = 50_000, 4_000  # enough to tell how alike the cases of a group are


@dataclass(frozen=True, eq=False)
class Units:
    """The sampled units behind the rows of a table.

    >>> units = read_units(pd.DataFrame({"pain": [2, 3, 3, 1], "sample_group": ["Ann", "Ann", "Bo", "Bo"]}))
    >>> units.ids.tolist(), units.sizes.tolist(), units.n_cases
    ([0, 0, 1, 1], [1.0, 1.0], 2.0)
    """

    weights: np.ndarray  # [row]: the evidence that it counts for, before groups are allowed for
    counts: np.ndarray  # [row]: the cases that it stands for; 0 for a copy
    groups: np.ndarray | None = None  # [row]: its group, or MISSING if each of its cases is a unit
    censoring: Censoring | None = None  # of a survival table, in which two rows can share one case
    independence: float = 1.0  # the effective number of units for each effective case
    why: str = ""  # a Message, of sentences that say how `n_cases` came about
    group_column: Hashable = None
    identifiers: Mapping[Hashable, str] = field(default_factory=dict)  # columns that are no variables, and why
    notes: tuple[InputWarning, ...] = ()  # for the caller to give, once

    @property
    def n_cases(self) -> float:
        """The effective number of independent cases."""
        return round(float(self.weights.sum() * self.independence), 6)

    @cached_property
    def ids(self) -> np.ndarray:
        """Each row's unit, numbered from 0 in the order of the rows."""
        if self.groups is None:
            return self._case_ids
        return pd.factorize(np.where(self.groups == MISSING, self._case_ids, -1 - self.groups))[0]

    @cached_property
    def sizes(self) -> np.ndarray:
        """For each id, how many separate units it stands for: a row's count, 1 for a group, and 0 without weight."""
        sizes = np.zeros(self.ids.max(initial=-1) + 1)
        sizes[self.ids] = self.counts if self.groups is None else np.where(self.groups == MISSING, self.counts, 1)
        return np.where(np.bincount(self.ids, self.weights) > 0, sizes, 0)

    def take(self, rows: np.ndarray) -> "Units":
        """The units of the rows at these positions."""
        groups = None if self.groups is None else self.groups[rows]
        censoring = None if self.censoring is None else self.censoring.take(rows)
        return replace(self, weights=self.weights[rows], counts=self.counts[rows], groups=groups, censoring=censoring)

    def resampled(self, times: np.ndarray) -> "Units":
        """The same rows in a sample that holds `times[i]` of the `sizes[i]` units with id i.

        A censored patient's shares are made again from that sample alone, so they have seen no other outcome.

        >>> units = read_units(pd.DataFrame({"pain": ["mild", "bad"], "sample_count": [30, 10]}))
        >>> units.resampled(np.array([27, 0])).weights.tolist()
        [27.0, 0.0]
        """
        times = np.asarray(times)[self.ids]
        sizes = np.where(self.sizes > 0, self.sizes, np.inf)[self.ids]
        weights = self.weights / sizes * times
        if self.censoring is not None:
            weights = self.censoring.shared_out(weights)
        return replace(self, weights=weights, counts=self.counts / sizes * times)

    @cached_property
    def scoring_weights(self) -> np.ndarray:
        """Each row's weight in a test of predictions, which may use only outcomes that are known."""
        return self.weights if self.censoring is None else self.censoring.scoring_weights(self.weights)

    def evidence(self, columns: Sequence[Column]) -> np.ndarray:
        """For each variable, the share of the weights that counts as evidence: 1 over Kish's design effect.

        That is 1 + (m - 1)·rho for groups of m cases, where rho is the correlation of two cases in a group. So a
        variable that is constant within groups has one case a group, and one that ignores the groups keeps them all.
        """
        if self.groups is None or self.independence == 1:
            return np.ones(len(columns))
        rows = np.flatnonzero((self.groups != MISSING) & (self.weights > 0))
        if not len(rows):
            return np.ones(len(columns))
        if len(rows) > SAMPLED_ROWS:  # some of the groups, and if those are large, some of their rows
            groups = pd.factorize(self.groups[rows])[0]
            rows = rows[groups % max(groups.max() // SAMPLED_GROUPS, 1) == 0]
            rows = np.random.default_rng(0).permutation(rows)[:SAMPLED_ROWS]
        grouped = GroupedRows(pd.factorize(self.groups[rows])[0], self.weights[rows], self._case_weights[rows])
        rho = intraclass_correlations(grouped, [Column(variable, codes[rows]) for variable, codes in columns])
        return 1 / (1 + (1 / self.independence - 1) * rho)

    def written_into(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table without its identifiers, and with these units in the reserved columns.

        Nothing is then left to be guessed, so any part of its rows or columns is read as the whole was.
        """
        weights = np.divide(self.weights, self.counts, out=np.zeros(len(table)), where=self.counts > 0)
        groups = np.nan if self.groups is None else np.where(self.groups == MISSING, np.nan, self.groups)
        kept = table.loc[:, [name not in self.identifiers for name in table.columns]]
        return kept.copy().assign(**{WEIGHT: weights, COUNT: self.counts, GROUP: groups})  # a copy is in one piece

    @cached_property
    def _case_ids(self) -> np.ndarray:
        """A number for each row, which the two rows of a censored patient share."""
        return np.arange(len(self.weights)) if self.censoring is None else pd.factorize(self.censoring.patients)[0]

    @cached_property
    def _case_weights(self) -> np.ndarray:
        """The weight of one of each row's cases."""
        totals = np.bincount(self._case_ids, self.weights)[self._case_ids]
        return np.divide(totals, self.counts, out=np.zeros(len(totals)), where=self.counts > 0)


def read_units(table: pd.DataFrame, kept: Collection[Hashable] = ()) -> Units:
    """The units behind a table's rows. The `kept` columns are never taken for identifiers. It gives no warning.

    >>> read_units(pd.DataFrame({"pain": ["mild", "mild", "bad"], "sample_weight": [1500, 1500, 3000]})).n_cases
    2.666667
    """
    check_table(table)
    if not len(table):
        raise InputError("The table has no rows.")
    given = _read_amounts(table, WEIGHT)
    patients = patient_numbers(table)
    if patients is None:
        return _units_of_rows(table, given, kept)
    totals = np.bincount(patients, given)
    one_row_each = table[~pd.Series(patients).duplicated().to_numpy()]
    units = _units_of_rows(one_row_each, _without_rounding_errors(totals), kept)
    predictors = table.loc[:, [name not in (*RESERVED, *units.identifiers) for name in table.columns]]
    censoring = Censoring.of(table, patients, predictors, units.weights)
    shares = np.divide(given, totals[patients], out=np.zeros(len(given)), where=given > 0)
    units = units.take(patients)
    return replace(units, weights=units.weights * shares, censoring=censoring)


def _units_of_rows(table: pd.DataFrame, weights: np.ndarray, kept: Collection[Hashable]) -> Units:
    """The units of a table in which no two rows share a case."""
    columns = {name: cells for name, cells in table.items() if name not in RESERVED}
    groups = state_numbers(table[GROUP]) if GROUP in table.columns else None
    identifiers, group_column = find_identifiers(columns, kept, groups)
    if group_column is not None:
        groups = state_numbers(table[group_column])
    elif groups is not None:
        groups, group_column = (groups, GROUP) if groups.max() > MISSING else (None, None)

    told = _Account()
    if STATUS in table.columns:
        told.say(f"The table was made from the follow-up of {counted(len(table), 'row')}.")
    else:
        told.say(f"The table has {counted(len(table), 'row')}.")
    compared = [cells for name, cells in columns.items() if name not in identifiers]
    compared += [table[name] for name in (TIME, STATUS) if name in table.columns]
    counts, weights = _counts_and_weights(table, weights, compared, groups is not None, told)
    units = Units(_scaled(counts, weights, told), counts, groups, group_column=group_column, identifiers=identifiers)
    if groups is not None:
        units = _with_independence(units, told)
    return replace(units, why=told.why, notes=tuple(told.notes))


@dataclass
class _Account:
    """What the user is told of how the cases came about."""

    why: Message = field(default_factory=Message)
    notes: list[InputWarning] = field(default_factory=list)

    def say(self, *sentence: str | Argument) -> None:
        self.why = Message(self.why, " ", *sentence) if self.why else Message(*sentence)

    def note(self, fact: str, *advice: str | Argument) -> None:
        self.notes.append(InputWarning(fact, " ", *advice, fact=fact))


def _counts_and_weights(
    table: pd.DataFrame, weights: np.ndarray, compared: list[pd.Series], is_grouped: bool, told: _Account
) -> tuple[np.ndarray, np.ndarray]:
    """How many cases each row stands for, and the weight of one of them. `compared` tells rows apart."""
    counts = _read_amounts(table, COUNT)
    if COUNT in table.columns:
        if (counts != 1).any():
            told.say("Column ", Argument(COUNT), f" says that they stand for {_cases(counts.sum())}.")
        return counts, weights
    if weights.max() > 1 and (weights == weights.round()).all():
        if _are_counts(weights, [*compared, table[GROUP]] if GROUP in table.columns else compared):
            told.say("Column ", Argument(WEIGHT), f" is read as counts, so they stand for {_cases(weights.sum())}.")
            return weights, counts
        fact = f"Column {WEIGHT!r} is read as weights, which add no cases."
        told.note(fact, "If each row stands for so many separate cases, give the column as ", Argument(COUNT), ".")
    if not is_grouped and (is_copy := copied_rows(compared, weights)).any():  # a group holds its own copies
        counts[is_copy] = 0
        fact = f"{is_copy.sum():,} of the {len(table):,} rows are copies of other rows, and are not counted."
        told.note(fact, "If they are separate cases, give a column of ones as ", Argument(COUNT), ".")
        told.say(f"{is_copy.sum():,} of them are copies, and are not counted.")
    return counts, weights


def _scaled(counts: np.ndarray, weights: np.ndarray, told: _Account) -> np.ndarray:
    """Each row's evidence: its count times its weight, scaled so that all sum to Kish's number of cases."""
    _check_total(counts, weights)
    weights = np.where(counts > 0, weights, 0)
    weights /= weights.max()
    weights[weights < 1 / MAX_CASES**2] = 0  # they would vanish in any sum, and overflow in a ratio
    if n_weightless := np.count_nonzero(counts[weights == 0]):
        told.say(f"A weight of 0 takes out {n_weightless:,} of them.")
    if weights[weights > 0].min() < 1:
        n_cases = kish(weights, counts)
        if round(n_cases) < round(counts[weights > 0].sum()):
            told.say(f"Their weights are uneven, which leaves the evidence of {_cases(n_cases)}.")
        weights *= n_cases / (counts @ weights)
    return counts * weights


def _with_independence(units: Units, told: _Account) -> Units:
    """Grouped units that know their effective number: Kish's, of each unit's total weight."""
    name = units.group_column
    sizes = units.sizes
    n_groups = round(sizes.sum())
    n_cases = kish(np.bincount(units.ids, units.weights) / np.where(sizes > 0, sizes, 1), sizes)
    column = Argument(GROUP) if name == GROUP else repr(name)
    told.say("Column ", column, f" puts them into {counted(n_groups, 'group')}, and only groups are independent.")
    if round(n_cases) != n_groups:
        told.say(f"Some groups weigh more than others, so they count as {_cases(n_cases)}.")
    if name != GROUP:
        fact = f"Column {name!r} is read as the group: rows with one value are not independent, and it is no variable."
        advice = "To keep it as a variable, make it a Categorical. To group by another column, give that as "
        told.note(fact, advice, Argument(GROUP), ".")
    if n_groups < FEW_GROUPS:
        fact = f"The rows come from only {counted(n_groups, 'group')}, so tests and intervals are rough."
        told.note(fact, "To compare these very groups, make their column a variable, and not ", Argument(GROUP), ".")
    return replace(units, independence=min(round(n_cases / float(units.weights.sum()), 15), 1))


def _cases(number: float) -> str:
    return counted(round(number), "case") if number >= 1 else f"{number:.2g} cases"


def kish(weights: np.ndarray, counts: np.ndarray | float = 1.0) -> float:
    """Kish's effective number of cases, (Σw)² / Σw², where each weight comes `counts` times.

    >>> kish(np.array([1.0, 1.0, 3.0, 3.0]))
    3.2
    """
    total = (counts * weights).sum()
    return float(total * (total / (counts * weights**2).sum())) if total > 0 else 0.0


def _are_counts(weights: np.ndarray, cells: list[pd.Series]) -> bool:
    """Whether whole weights count cases.

    A table of counts lists combinations of states, each once. Either most are rare, or it lists half of all there are.
    """
    columns = []
    for values in cells:
        column = read_column(values, weights)
        if isinstance(column, Column):
            if column.variable.cut_points:
                return False
            columns.append(column)
    amounts, frequencies = np.unique(weights[weights > 0], return_counts=True)
    n_combinations = math.prod(len(column.variable.states) for column in columns)
    if amounts[frequencies.argmax()] != 1 and n_combinations > 2 * len(weights):
        return False
    return not pd.DataFrame({position: column.codes for position, column in enumerate(columns)}).duplicated().any()


def _read_amounts(table: pd.DataFrame, name: str) -> np.ndarray:
    """The column of weights or of counts, or ones if the table has none."""
    if name not in table.columns:
        return np.ones(len(table))
    amounts = np.array(pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan))
    bad = ~np.isfinite(amounts) | (amounts < 0)
    noun = "weight" if name == WEIGHT else "count"
    if bad.any():
        row = plain(table.index[bad.argmax()])
        value = plain(table[name].iloc[bad.argmax()])
        raise InputError(f"Column {name!r} holds {value!r} in row {row!r}. A {noun} is a number of at least 0.")
    if not amounts.any():
        raise InputError(f"Every {noun} in column {name!r} is zero, so the table holds no cases.")
    return amounts


def _check_total(counts: np.ndarray, weights: np.ndarray) -> None:
    if counts.max() > MAX_CASES or not 1 / MAX_CASES <= counts.sum() <= MAX_CASES:
        raise InputError(
            f"The table's counts reach {counts.max():.3g}, which is no number of cases. "
            "If they only say how much each row matters, give them as ",
            Argument(WEIGHT),
            f", beside a column {COUNT!r} of ones.",
        )
    if not ((counts > 0) & (weights > 0)).any():
        raise InputError(f"In every row either {WEIGHT!r} or {COUNT!r} is zero, so the table holds no cases.")


def _without_rounding_errors(totals: np.ndarray) -> np.ndarray:
    """The sums of patients' shares, which are meant to be whole if they nearly are."""
    return totals.round() if np.allclose(totals, totals.round(), rtol=1e-9, atol=0) else totals


def with_roles(table: pd.DataFrame, *, weight: Any = None, count: Any = None, group: Any = None) -> pd.DataFrame:
    """The table with a user's own columns renamed to the reserved ones.

    >>> with_roles(pd.DataFrame({"pain": [2], "clinic": ["A"]}), group="clinic").columns.tolist()
    ['pain', 'sample_group']
    """
    renamed: dict[Hashable, str] = {}
    for role, name in {WEIGHT: weight, COUNT: count, GROUP: group}.items():
        if name is None:
            continue
        if check_choice("column", name, table.columns) in renamed:
            raise InputError(f"Column {name!r} cannot be both ", Argument(renamed[name]), " and ", Argument(role), ".")
        renamed[name] = role
    for name, role in renamed.items():
        if role in table.columns and role not in renamed:
            raise InputError(f"The table has a column {role!r} already, so {name!r} cannot be that too. Drop one.")
    return table.rename(columns=renamed)


def check_table(table: Any) -> None:
    """Refuse anything but a DataFrame whose columns have distinct names."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a pandas DataFrame, not {type(table).__name__}. To load a file, use read_table.")
    if not table.columns.is_unique:
        name = plain(table.columns[table.columns.duplicated()][0])
        raise InputError(f"Two columns are named {name!r}. Rename or drop one.")
