"""The report's parameters become a table and a target. All that can be refused before the analysis is refused here."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlab import datasets
from bnlab.data.cases import RESERVED, WEIGHT, Bins, Cases, read_cases
from bnlab.data.information import information
from bnlab.data.reading import read_table
from bnlab.data.survival import MAYBE_ALIVE, STATUS, SURVIVED, survival_table
from bnlab.data.variable import MISSING
from bnlab.errors import InputError, check_choice, listing
from bnlab.report.blocks import quoted
from bnlab.structure.summary import describe, with_cuts

FOLDS, REPLICATES = 10, 100
MAX_CLASSES, MAX_IN_NETWORK = 100, 100
# A report on a larger table does less. That goes by size and not by the clock, so that a seed repeats it.
SMALL_COLUMNS, LARGE_COLUMNS, LARGE_CELLS = 12, 50, 1_000_000


@dataclass(frozen=True, eq=False)
class Study:
    """What a report is about."""

    source: str  # the file's name, without its folder
    table: pd.DataFrame  # the variables, and the weights if there are any
    target: Hashable
    question: str  # the report's title
    bins: Bins
    summary: pd.DataFrame  # `describe`, with the columns that cannot be variables
    notes: list[str]  # what was done to the rows and columns

    @cached_property
    def labelled(self) -> pd.DataFrame:
        """The rows whose target is known, with the target as classes: a number becomes the name of its interval."""
        cases = read_cases(self.table.filter([self.target, WEIGHT]), self.bins_of([self.target]))
        classes = cases.variables[0].decode(cases.codes[0]).rename_categories(str)
        table = self.table.copy()
        table[self.target] = classes
        return table[classes.notna() & (cases.weights > 0)]

    @property
    def predictors(self) -> list[Hashable]:
        return [name for name in self.table.columns if name not in (self.target, *RESERVED)]

    @cached_property
    def narrowed(self) -> pd.DataFrame:
        """The table that the network is learned from: of a wide one, the columns that tell most about the target."""
        if len(self.predictors) <= MAX_IN_NETWORK:
            return self.table
        cases = read_cases(self.table, self.bins)
        ranked = sorted(self.predictors, key=lambda name: -_gain(cases, cases.index(name), cases.index(self.target)))
        return self.table.drop(columns=ranked[MAX_IN_NETWORK:])

    @property
    def is_large(self) -> bool:
        return len(self.predictors) > LARGE_COLUMNS or self.table.size > LARGE_CELLS

    @property
    def folds(self) -> int:
        return min(FOLDS // 2 if self.is_large else FOLDS, int(self.labelled[self.target].value_counts().max()))

    @property
    def replicates(self) -> int:
        return REPLICATES // 5 if self.is_large else REPLICATES

    @property
    def methods(self) -> list[str]:
        is_small = len(self.predictors) <= SMALL_COLUMNS and not self.is_large
        return ["selective", "naive", "tan"] + ["ch-ga", "mb-ga", "rmb-ga"] * is_small

    def bins_of(self, names: Collection[Hashable]) -> Bins:
        """The bins for a table with only these columns."""
        if isinstance(self.bins, Mapping):
            return {name: cuts for name, cuts in self.bins.items() if name in names}
        return self.bins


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
    """The study of a file, or with None of the Titanic's passengers.

    >>> read_study(None, "survived", drop=["age"]).predictors
    ['sex', 'class']
    """
    table = datasets.titanic() if file is None else read_table(file, **(reading or {}))
    drop = [check_choice("column", name, table.columns) for name in ([drop] if isinstance(drop, str) else drop)]
    for name in drop:
        if name in (target, time, event):
            raise InputError(f"The report is about column {name!r}, so it cannot be dropped.")
    dropped = f" The author left out {quoted(drop, 40)}." * bool(drop)
    weighted = f" Each row counts for as many cases as its “{WEIGHT}” says." * (WEIGHT in table and WEIGHT not in drop)
    notes = [f"The table has {len(table):,} rows and {table.shape[1]:,} columns.{dropped}{weighted}"]
    table, question = table.drop(columns=drop), f"What predicts “{target}”?"
    if (time, event, horizon, death) != (None, None, None, None):
        table, question, note = _survival(table, target, time, event, horizon, death)
        target, notes = SURVIVED, [*notes, note]
    elif target is None:
        raise InputError(f"Give a target, or a time, an event and a horizon. The columns are {listing(table.columns)}.")
    check_choice("column", target, [name for name in table.columns if name not in RESERVED])
    bins = with_cuts(table, bins, cuts)
    summary = describe(table, bins)
    left_out = summary.index[summary["read_as"].str.startswith("left out")]
    if target in left_out:
        raise InputError(f"Column {target!r} cannot be the target. It is {summary.loc[target, 'read_as']}.")
    source = "the passengers of the Titanic" if file is None else Path(file).name
    study = Study(source, table.drop(columns=left_out), target, question, bins, summary, notes)
    _check(study)
    return study


def _survival(
    table: pd.DataFrame, target: Any, time: Any, event: Any, horizon: Any, death: Any
) -> tuple[pd.DataFrame, str, str]:
    """The table of who survived, the question in words, and a note on the rows."""
    absent = [name for name, value in {"time": time, "event": event, "horizon": horizon}.items() if value is None]
    if absent:
        raise InputError(f"A report on survival needs a time, an event and a horizon. Give the {listing(absent)} too.")
    if target not in (None, SURVIVED):
        raise InputError(f"Give either the target {target!r}, or a time, an event and a horizon, but not both.")
    kept = survival_table(table, time, event, horizon, death=death)
    n_censored = int((kept[STATUS] == MAYBE_ALIVE).sum())
    n_patients = len(kept) - n_censored
    note = (
        f"The target, “{SURVIVED}”, is “no” if the event “{event}” came at a “{time}” of {horizon:g} or less. "
        f"The answer is known for {n_patients - n_censored:,} patients."
    )
    if n_censored:
        note += (
            f" Another {n_censored:,} were last seen alive before then. Each of them counts partly as a survivor and "
            "partly as a death, by how long similar patients lived."
        )
    if n_patients < len(table):
        note += f" Rows without a time or an event are left out: {len(table) - n_patients:,} of them."
    return kept, f"What predicts survival until “{time}” reaches {horizon:g}?", note


def _gain(cases: Cases, a: int, b: int) -> float:
    """How far an edge between two variables raises the BIC of the cases in which both are known."""
    known = (cases.codes[a] != MISSING) & (cases.codes[b] != MISSING)
    counts = np.zeros(cases.sizes[[a, b]])
    np.add.at(counts, (cases.codes[a, known], cases.codes[b, known]), cases.weights[known])
    penalty = np.log(max(counts.sum(), 1)) / 2 * np.prod(cases.sizes[[a, b]] - 1)
    return round(information(counts) - penalty, 6)


def _check(study: Study) -> None:
    if not study.predictors:
        raise InputError(
            f"No column is left to predict {study.target!r} from. Identifiers and empty ones do not count."
        )
    counts = study.labelled[study.target].value_counts()
    n_classes = int((counts > 0).sum())
    if n_classes < 2:
        raise InputError(f"In every row {study.target!r} is {counts.index[0]!r}, so there is nothing to predict.")
    if n_classes > MAX_CLASSES:
        raise InputError(f"{study.target!r} has {n_classes:,} states, and a report takes {MAX_CLASSES}. Group them.")
    if counts.max() < 2:
        raise InputError(f"No state of {study.target!r} is in more than one row, which is too few to test on.")
