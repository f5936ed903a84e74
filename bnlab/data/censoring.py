"""The follow-up that a survival table carries, and the weights that are made from it.

A patient who was last seen alive before the horizon is censored, and has a row for each answer. The two rows share the
patient's weight, by a model of the hazard. That model has seen every patient's outcome, so a fold or a replicate must
make the shares again from its own patients.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from bnlab.caching import cached_property
from bnlab.data.columns import Column, read_column
from bnlab.data.hazard import FollowUp, log_rank_tests, share_of_evidence, still_followed, survival_to_the_end
from bnlab.errors import InputError, listing

CLEAR_LEVEL = 0.02  # the chance that some column of noise seems to tell who dies
SURVIVED = "survived"
PATIENT, TIME, STATUS = FOLLOW_UP = ("follow_up_patient", "follow_up_time", "follow_up_status")
DIED, ALIVE, MAYBE_DIED, MAYBE_ALIVE = STATUSES = ("died", "alive", "censored: died", "censored: alive")


@dataclass(frozen=True, eq=False)
class Cohort:
    """The patients of a survival table, one row each."""

    times: np.ndarray
    died: np.ndarray
    predictors: pd.DataFrame
    weights: np.ndarray

    def follow_up(self, weights: np.ndarray) -> FollowUp:
        """The follow-up of the patients who have one of these weights."""
        drawn = weights > 0
        return FollowUp(np.unique(self.times[drawn], return_inverse=True)[1], self.died[drawn], weights[drawn])

    @cached_property
    def columns(self) -> list[Column]:
        """The predictors as states. Reading them looks at no outcome, so all samples of the patients share them."""
        columns = (read_column(cells, self.weights) for _, cells in self.predictors.items())
        return [column for column in columns if isinstance(column, Column)]

    def probability_alive(self, weights: np.ndarray) -> np.ndarray:
        """The probability that each patient, if alive when last seen, is alive at the horizon."""
        drawn = weights > 0
        alive = np.zeros(len(weights))
        states = [column.codes[drawn] + 1 for column in self.columns]  # an empty cell is a state too
        alive[drawn] = survival_to_the_end(self.follow_up(weights), states)
        # No share is exactly 0, so that a patient keeps both rows where rows without weight are dropped.
        return alive.clip(1e-9, 1 - 1e-9)


@dataclass(frozen=True, eq=False)
class Censoring:
    """Which patient each row of a survival table belongs to, and which answer it stands for."""

    cohort: Cohort
    patients: np.ndarray  # [row]: a position in the cohort
    statuses: np.ndarray  # [row]: one of STATUSES

    @classmethod
    def of(
        cls, table: pd.DataFrame, patients: np.ndarray, predictors: pd.DataFrame, weights: np.ndarray
    ) -> "Censoring":
        """The follow-up of a table's rows. There is one weight for each patient.

        A column that differs between a patient's two rows holds the answer, under whatever name. It is no predictor.
        """
        first = np.unique(patients, return_index=True)[1]
        statuses = table[STATUS].to_numpy(str)
        second = np.setdiff1d(np.arange(len(table)), first, assume_unique=True)
        one, other = (predictors.iloc[rows].reset_index(drop=True) for rows in (first[patients[second]], second))
        predictors = predictors.iloc[first, [one[name].equals(other[name]) for name in predictors.columns]]
        cohort = Cohort(table[TIME].to_numpy(float)[first], statuses[first] == DIED, predictors, weights)
        return cls(cohort, patients, statuses)

    @property
    def is_known(self) -> np.ndarray:
        """Whether each row's answer was seen."""
        return np.isin(self.statuses, [DIED, ALIVE])

    def take(self, rows: np.ndarray) -> "Censoring":
        return replace(self, patients=self.patients[rows], statuses=self.statuses[rows])

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """The share of its patient that each row stands for, by a model of the rows with these weights."""
        if self.is_known[weights > 0].all():
            return np.where(self.is_known, 1, 0.5)
        alive = self.cohort.probability_alive(self._of_patients(weights))[self.patients]
        return np.select([self.statuses == MAYBE_ALIVE, self.statuses == MAYBE_DIED], [alive, 1 - alive], 1)

    def shared_out(self, weights: np.ndarray) -> np.ndarray:
        """These weights, with each patient's total shared anew between the patient's rows."""
        return self._of_patients(weights)[self.patients] * self.shares(weights)

    def scoring_weights(self, weights: np.ndarray) -> np.ndarray:
        """A censored row has none. The others make up for it, by the inverse probability of being followed so long."""
        totals = self._of_patients(weights)
        followed = np.ones(len(totals))
        followed[totals > 0] = still_followed(self.cohort.follow_up(totals))
        return np.where(self.is_known, weights / followed[self.patients], 0)

    def evidence_on(self, codes: np.ndarray, weights: np.ndarray) -> float:
        """The share of the weights that is evidence on a variable. It is below 1 only for the answer.

        A censored patient's shares repeat what the other patients show. Taken for outcomes, they make noise look real.
        """
        if_died = codes[self.statuses == MAYBE_DIED]
        if_alive = codes[self.statuses == MAYBE_ALIVE]
        if not len(if_died) or np.isin(if_died, if_alive).any():
            return 1.0
        return share_of_evidence(self.cohort.follow_up(self._of_patients(weights)))

    def tell_who_dies(self, weights: np.ndarray) -> set[Hashable]:
        """The predictors by whose states the times of death clearly differ."""
        totals = self._of_patients(weights)
        columns = self.cohort.columns
        states = [column.codes[totals > 0] + 1 for column in columns]  # an empty cell is state 0
        p_values = log_rank_tests(self.cohort.follow_up(totals), states)
        is_clear = p_values * len(columns) < CLEAR_LEVEL
        return {column.variable.name for column in compress(columns, is_clear)}

    def _of_patients(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.patients, weights, len(self.cohort.times))


def patient_numbers(table: pd.DataFrame) -> np.ndarray | None:
    """Each row's patient, from 0 in the order of the rows; or None if this is no survival table.

    A table that has lost a part of its follow-up is refused.
    """
    absent = [name for name in FOLLOW_UP if name not in table.columns]
    if len(absent) == len(FOLLOW_UP):
        return None
    if absent or table[list(FOLLOW_UP)].isna().any(axis=None) or not table[STATUS].isin(STATUSES).all():
        raise InputError(f"The columns {listing(FOLLOW_UP)} must stay as survival_table made them. Call it again.")
    return pd.factorize(table[PATIENT])[0]
