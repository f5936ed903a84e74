"""The report's parameters become a table and a target. All that can be refused before the analysis is refused here."""

import math
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

import bnlab
from bnlab.errors import InputError, check_choice, counted, give_warning, listing, recording
from bnlab.report.blocks import quoted

WEIGHT, SURVIVED, PATIENT, STATUS = "sample_weight", "survived", "follow_up_patient", "follow_up_status"
MAX_IN_NETWORK = 100  # predictors: each replicate of a wider network takes minutes
# A report on a larger table does less. That goes by size and not by the clock, so that a seed repeats it.
LARGE_COLUMNS, LARGE_CELLS = 50, 1_000_000
FOLDS, REPLICATES = 10, 100
FEWER_FOLDS, FEWER_REPLICATES = 5, 40  # the range of 40 answers is the shortest that holds a new one 95% of the time
TIME_UNIT = re.compile(r"(?<![a-z])(year|month|week|day|hour)s?(?![a-z])")

Bins = int | Mapping[Any, Any] | None


@dataclass(frozen=True, eq=False)
class Study:
    """What a report is about."""

    source: str  # the file's name, without its folder
    table: pd.DataFrame  # the variables, with any weights and follow-up
    target: Hashable
    horizon: str  # of a report on survival: "10 years", or "time 10" if the name of the time does not tell its unit
    bins: Bins
    summary: pd.DataFrame  # `describe` of the variables, and of the columns that cannot be variables
    notes: list[str]  # what was done to the rows and columns
    warnings: list[str]  # what the file left open, in sentences that quote none of its cells

    @property
    def is_survival(self) -> bool:
        return self.target == SURVIVED and STATUS in self.table

    @property
    def question(self) -> str:
        """The report's title."""
        return f"What predicts survival to {self.horizon}?" if self.is_survival else f"What predicts “{self.target}”?"

    @property
    def noun(self) -> str:
        """What one row stands for."""
        return "patient" if self.is_survival else "case"

    @cached_property
    def labelled(self) -> pd.DataFrame:
        """The rows whose target is known, with the target as classes: a number becomes the name of its interval."""
        alone = bnlab.fit(self.table.filter([self.target, WEIGHT]), [], bins=self.bins_of([self.target]), prior=1)
        table = self.table.copy()
        table[self.target] = alone.discretise(table)[self.target].array.rename_categories(str)
        return table[table[self.target].notna() & (table.get(WEIGHT, 1) > 0)]

    @property
    def class_counts(self) -> pd.Series:
        """How many rows can be tested on in each class. A censored patient cannot."""
        rows = self.labelled
        return (rows[rows[STATUS].isin(["died", "alive"])] if self.is_survival else rows)[self.target].value_counts()

    @property
    def predictors(self) -> list[Hashable]:
        return [name for name in self.summary.index if name in self.table and name != self.target]

    @cached_property
    def narrowed(self) -> pd.DataFrame:
        """The table that the network is learned from: of a wide one, the columns that tell most about the target."""
        if len(self.predictors) <= MAX_IN_NETWORK:
            return self.table
        return self.table.drop(columns=sorted(self.predictors, key=self._gain, reverse=True)[MAX_IN_NETWORK:])

    @property
    def is_large(self) -> bool:
        return len(self.predictors) > LARGE_COLUMNS or self.table.size > LARGE_CELLS

    @property
    def folds(self) -> int:
        return min(FEWER_FOLDS if self.is_large else FOLDS, int(self.class_counts.max()))

    @property
    def replicates(self) -> int:
        return FEWER_REPLICATES if self.is_large else REPLICATES

    def bins_of(self, names: Collection[Hashable]) -> Bins:
        """The bins for a table with only these columns."""
        if isinstance(self.bins, Mapping):
            return {name: bins for name, bins in self.bins.items() if name in names}
        return self.bins

    def _gain(self, name: Hashable) -> float:
        """How far an edge between a column and the target raises the BIC."""
        pair = self.table.filter([name, self.target, WEIGHT]).dropna()
        try:
            test = bnlab.ci_test(pair, name, self.target, bins=self.bins_of(pair.columns))
        except InputError:  # too few rows have both
            return -math.inf
        return round(test.statistic - test.df * math.log(pair[WEIGHT].sum() if WEIGHT in pair else len(pair)), 6) / 2


def read_study(
    file: str | Path | None,
    target: Hashable = None,
    *,
    time: Hashable = None,
    event: Hashable = None,
    horizon: float | None = None,
    death: Any = None,
    drop: Iterable[Hashable] = (),
    bins: Bins = None,
    cuts: Mapping[Any, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Study:
    """The study of a file, or with None of the Titanic's passengers. The arguments are the notebook's parameters.

    >>> read_study(None, "survived", drop=["age"]).predictors
    ['sex', 'class']
    """
    with recording() as caught:
        table = bnlab.datasets.titanic() if file is None else bnlab.read_table(file, **(reading or {}))
        notes = [f"The table has {counted(len(table), 'row')} and {counted(table.shape[1], 'column')}."]
        table, until = _without(table, drop, (target, time, event), notes), ""
        if (time, event, horizon, death) != (None, None, None, None):
            table, until = _survival(table, target, time, event, horizon, death, notes)
            target = SURVIVED
        elif target is None:
            columns = listing(table.columns)
            raise InputError(f"Give a target, or a time, an event and a horizon. The columns are {columns}.")
        bins = _with_cut_points(table, bins, cuts)
        summary = bnlab.describe(table, bins).query("read_as not in ('weights', 'follow-up')")
    for warning in caught:
        give_warning(warning)
    left_out = summary.index[summary["read_as"].str.startswith("left out")]
    if check_choice("column", target, summary.index) in left_out:
        raise InputError(f"Column {target!r} cannot be the target. It is {summary.loc[target, 'read_as']}.")
    source = "the passengers of the Titanic" if file is None else Path(file).name
    warnings = list(dict.fromkeys(warning.fact for warning in caught if warning.fact))
    study = Study(source, table.drop(columns=left_out), target, until, bins, summary, notes, warnings)
    _check(study)
    return study


def _without(table: pd.DataFrame, drop: Iterable[Hashable], needed: Collection[Any], notes: list[str]) -> pd.DataFrame:
    drop = [check_choice("column", name, table.columns) for name in ([drop] if isinstance(drop, str) else drop)]
    for name in drop:
        if name in needed:
            raise InputError(f"The report is about column {name!r}, so it cannot be dropped.")
    if drop:
        notes.append(f"The author left out {quoted(drop, 40)}.")
    if WEIGHT in table and WEIGHT not in drop:
        notes.append(f"Each row counts for as many cases as its “{WEIGHT}” says.")
    return table.drop(columns=drop)


def _survival(
    table: pd.DataFrame, target: Any, time: Any, event: Any, horizon: Any, death: Any, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The table of who survived, and the horizon with its unit if the name of the time tells that."""
    absent = [name for name, value in {"time": time, "event": event, "horizon": horizon}.items() if value is None]
    if absent:
        raise InputError(f"A report on survival needs a time, an event and a horizon. Give the {listing(absent)} too.")
    if target not in (None, SURVIVED):
        raise InputError(f"Give either the target {target!r}, or a time, an event and a horizon, but not both.")
    table = bnlab.survival_table(table, time, event, horizon, death=death)
    units = TIME_UNIT.findall(str(time).lower())
    until = f"{horizon:,g} {units[0]}{'s' * (horizon != 1)}" if len(units) == 1 else f"time {horizon:,g}"
    deaths = "1 or true" if death is None else " or ".join(map(str, death if isinstance(death, list) else [death]))
    notes.append(
        f"A patient has died if “{event}” is {deaths}, and “{time}” says when. The target, “{SURVIVED}”, is “no” for a "
        f"death at {until} or sooner."
    )
    if table[PATIENT].duplicated().any():
        notes.append(
            "A patient who was last seen alive before then is “censored”, and counts partly as a survivor and partly "
            "as a death, by how long similar patients lived."
        )
    return table, until


def _with_cut_points(table: pd.DataFrame, bins: Bins, cuts: Mapping[Any, Any] | None) -> Bins:
    """Cut points for some columns, and `bins` for the other columns of numbers, as the one argument `bins`."""
    if not cuts:
        return bins
    if bins is not None and not isinstance(bins, Mapping):
        bins = dict.fromkeys(bnlab.describe(table, bins).query("read_as == 'intervals'").index, bins)
    return {**(bins or {}), **cuts}


def _check(study: Study) -> None:
    """Refuse a table that holds no question."""
    if not study.predictors:
        raise InputError(
            f"No column is left to predict {study.target!r} from. Identifiers and empty ones do not count."
        )
    classes = study.labelled[study.target].unique()
    if len(classes) < 2:
        raise InputError(f"In every row {study.target!r} is {classes[0]!r}, so there is nothing to predict.")
    if study.class_counts.max() < 2:
        raise InputError(f"No state of {study.target!r} is in more than one row, which is too few to test on.")
