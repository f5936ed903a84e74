"""What the rows of a table stand for: the one place that reads weights, counts, groups and copies.

A *case* is one observation. A row stands for one case, or for as many as its count says. A *unit* is what was sampled
independently of all else: a case, or a group of cases such as the visits of one person. Only units are evidence, so
folds, replicates and leave-one-out take whole units.
"""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.censoring import FOLLOW_UP, STATUS, TIME, Censoring, patient_numbers
from bnlab.data.columns import Column, read_column, state_numbers
from bnlab.data.copies import copied_rows
from bnlab.data.identifiers import FEW_GROUPS, find_identifiers
from bnlab.data.variable import MISSING, plain
from bnlab.errors import Argument, InputError, InputWarning, check_choice

WEIGHT, COUNT, GROUP = "sample_weight", "sample_count", "sample_group"
RESERVED = (WEIGHT, COUNT, GROUP, *FOLLOW_UP)  # columns that are never variables
MAX_CASES = 1e15  # a float counts exactly up to about here
CONTRASTS = 8  # states whose indicators tell how alike the cases of a group are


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
    why: str = ""  # sentences that say how `n_cases` came about
    group_column: Hashable = None
    identifiers: Mapping[Hashable, str] = field(default_factory=dict)  # columns that are no variables, and why
    notes: tuple[InputWarning, ...] = ()  # for the caller to give, once

    @property
    def n_cases(self) -> float:
        """The effective number of independent cases."""
        return round(float(self.weights.sum()) * self.independence, 6)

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

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """How often each id comes in a bootstrap's sample, which draws as many units as there are."""
        return rng.multinomial(max(round(self.sizes.sum()), 1), self.sizes / self.sizes.sum())

    def resampled(self, times: np.ndarray) -> "Units":
        """The same rows in a sample that holds `times[i]` of the `sizes[i]` units with id i.

        A censored patient's shares are made again from that sample alone, so they have seen no other outcome.

        >>> units = read_units(pd.DataFrame({"pain": ["mild", "bad"], "sample_count": [30, 10]}))
        >>> units.resampled(np.array([27, 0])).weights.tolist()
        [27.0, 0.0]
        """
        times, sizes = np.asarray(times)[self.ids], np.where(self.sizes > 0, self.sizes, np.inf)[self.ids]
        weights = self.weights / sizes * times
        if self.censoring is not None:
            weights = self.censoring.shared_out(weights)
        return replace(self, weights=weights, counts=self.counts / sizes * times)

    @cached_property
    def scoring_weights(self) -> np.ndarray:
        """Each row's weight in a test of predictions, which may use only outcomes that are known."""
        return self.weights if self.censoring is None else self.censoring.scoring_weights(self.weights)

    def evidence(self, column: Column) -> float:
        """The share of the weights that counts as evidence about a variable: 1 over Kish's design effect.

        That is 1 + (m - 1)·rho for groups of m cases, where rho is the correlation of two cases in a group. So a
        variable that is constant within groups has one case a group, and one that ignores the groups keeps them all.
        """
        if self.groups is None:
            return 1.0
        variable, codes = column
        rows = np.flatnonzero((codes != MISSING) & (self.weights > 0))
        codes, weights = codes[rows], self.weights[rows]
        shares = np.bincount(codes, weights) / weights.sum()
        if np.count_nonzero(shares) < 2:
            return self.independence
        # The commonest states stand for all. A rare one would only add noise.
        contrasts = [codes == state for state in np.argsort(-shares, kind="stable")[:CONTRASTS]]
        rho = self._correlation(rows, contrasts)
        if variable.ordered:
            rho = max(rho, self._correlation(rows, [codes]))
        return 1 / (1 + (1 / self.independence - 1) * rho)

    def written_into(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table without its identifiers, and with these units in the reserved columns.

        Nothing is then left to be guessed, so any part of its rows or columns is read as the whole was.
        """
        weights = np.divide(self.weights, self.counts, out=np.zeros(len(table)), where=self.counts > 0)
        groups = np.nan if self.groups is None else np.where(self.groups == MISSING, np.nan, self.groups)
        kept = table.loc[:, [name not in self.identifiers for name in table.columns]]
        return kept.assign(**{WEIGHT: weights, COUNT: self.counts, GROUP: groups})

    def _correlation(self, rows: np.ndarray, contrasts: list[np.ndarray]) -> float:
        """The intraclass correlation, from 0 to 1, over all pairs of two cases in one group."""
        assert self.groups is not None
        ids, weights, own = self.ids[rows], self.weights[rows], self._case_weights[rows]
        grouped = weights * (self.groups[rows] != MISSING)
        others = np.bincount(ids, grouped)[ids] - own  # the weight of the other cases in a case's group
        products = squares = 0.0
        for values in contrasts:
            deviations = values - np.average(values, weights=weights)
            products += (np.bincount(ids, grouped * deviations) ** 2).sum() - (grouped * own) @ deviations**2
            squares += (grouped * others) @ deviations**2
        # What was measured once in each group, such as a baseline value, has no pairs, and needs no scaling.
        return float(np.clip(products / squares, 0, 1)) if squares > 1e-9 else 0.0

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
    predictors = one_row_each.loc[:, [name not in (*RESERVED, *units.identifiers) for name in table.columns]]
    censoring = Censoring.of(table, patients, predictors, units.weights)
    shares = np.divide(given, totals[patients], out=np.zeros(len(given)), where=given > 0)
    units = units.take(patients)
    return replace(units, weights=units.weights * shares, censoring=censoring)


def _units_of_rows(table: pd.DataFrame, weights: np.ndarray, kept: Collection[Hashable]) -> Units:
    """The units of a table in which no two rows share a case."""
    names = [name for name in table.columns if name not in RESERVED]
    identifiers, group_column = find_identifiers({name: table[name] for name in names if name not in kept}, table)
    columns = [table[name] for name in (*names, TIME, STATUS) if name in table.columns and name not in identifiers]
    why, notes = [f"The table has {len(table):,} {'patients' if STATUS in table.columns else 'rows'}."], []

    if GROUP in table.columns:
        group_column = GROUP
    groups = None if group_column is None else state_numbers(table[group_column])
    if groups is not None and (groups == MISSING).all():
        groups = group_column = None

    counts = _read_amounts(table, COUNT)
    are_whole = WEIGHT in table.columns and weights.max() > 1 and (weights == weights.round()).all()
    if COUNT in table.columns:
        if (counts != 1).any():
            why.append(f"Column {COUNT!r} says that they stand for {counts.sum():,.0f} cases.")
    elif are_whole and _are_counts(weights, columns):
        counts, weights = weights, counts
        why.append(f"Column {WEIGHT!r} is read as counts, so they stand for {counts.sum():,.0f} cases.")
    else:
        if are_whole:
            fact = f"Column {WEIGHT!r} is read as weights, which add no cases."
            advice = " If each row stands for so many separate cases, give the column as "
            notes.append(InputWarning(fact, advice, Argument(COUNT), ".", fact=fact))
        if groups is None and (copies := copied_rows(columns, weights)).any():
            counts[copies] = 0
            fact = f"{copies.sum():,} of the {len(table):,} rows are copies of other rows, and are not counted."
            advice = " If they are separate cases, give a column of ones as "
            notes.append(InputWarning(fact, advice, Argument(COUNT), ".", fact=fact))
            why.append(f"{copies.sum():,} of them are copies, and are not counted.")

    _check_total(counts, weights)
    counted = weights[counts * weights > 0]
    weights = weights / counted.max() * (counts > 0)
    weights[weights < 1 / MAX_CASES**2] = 0  # they would vanish in any sum, and overflow in a ratio
    effective = kish(weights, counts)
    if counted.min() < counted.max():
        why.append(f"Their weights are uneven, which leaves the evidence of {effective:,.0f} cases.")
        weights *= effective / (counts @ weights)
    elif not weights[counts > 0].all():
        why.append(f"{np.count_nonzero(counts * (weights == 0)):,} of them have no weight.")
    units = Units(counts * weights, counts, groups, group_column=group_column, identifiers=identifiers)

    if groups is not None:
        sizes = units.sizes
        n_units = kish(np.bincount(units.ids, units.weights) / np.where(sizes > 0, sizes, 1), sizes)
        units = replace(units, independence=min(n_units / effective, 1))
        why.append(_why_grouped(group_column, sizes.sum(), units.n_cases))
        notes += _notes_on_groups(group_column, sizes.sum())
    return replace(units, why=" ".join(why), notes=tuple(notes))


def kish(weights: np.ndarray, counts: np.ndarray | float = 1.0) -> float:
    """Kish's effective number of cases, (Σw)² / Σw², where each weight comes `counts` times.

    >>> kish(np.array([1.0, 1.0, 3.0, 3.0]))
    3.2
    """
    total = (counts * weights).sum()
    return float(total * (total / (counts * weights**2).sum())) if total > 0 else 0.0


def _why_grouped(name: Hashable, n_groups: float, n_cases: float) -> str:
    sentence = f"Column {name!r} puts them into {n_groups:,.0f} groups, and only the groups are independent."
    if round(n_cases) == round(n_groups):
        return sentence
    return f"{sentence} They differ in size, so they count as {n_cases:,.0f} cases."


def _notes_on_groups(name: Hashable, n_groups: float) -> list[InputWarning]:
    notes = []
    if name != GROUP:
        fact = f"Column {name!r} is read as the group: its {n_groups:,.0f} values are the independent cases."
        advice = " To keep it as a variable, make it a Categorical. To name another group, give that column as "
        notes.append(InputWarning(fact, advice, Argument(GROUP), ".", fact=fact))
    if n_groups < FEW_GROUPS:
        fact = f"The rows come from only {n_groups:,.0f} groups, so tests and intervals are rough."
        advice = " If you want to compare these very groups, make their column a variable, and not "
        notes.append(InputWarning(fact, advice, Argument(GROUP), ".", fact=fact))
    return notes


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
    if pd.DataFrame({position: column.codes for position, column in enumerate(columns)}).duplicated().any():
        return False
    amounts, frequencies = np.unique(weights[weights > 0], return_counts=True)
    n_combinations = math.prod(len(column.variable.states) for column in columns)
    return bool(amounts[frequencies.argmax()] == 1 or n_combinations <= 2 * len(weights))


def _read_amounts(table: pd.DataFrame, name: str) -> np.ndarray:
    """The column of weights or of counts, or ones if the table has none."""
    if name not in table.columns:
        return np.ones(len(table))
    amounts = np.array(pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan))
    bad = ~np.isfinite(amounts) | (amounts < 0)
    noun = "weight" if name == WEIGHT else "count"
    if bad.any():
        row, value = plain(table.index[bad.argmax()]), plain(table[name].iloc[bad.argmax()])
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
