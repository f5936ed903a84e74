"""Follow-up times become a question with two answers: alive at the horizon, or not.

A patient who was last seen alive before the horizon is censored, and gets a row for each answer. The two rows share the
patient's weight, by a model of the hazard. That model has seen every patient's outcome, so a fold or a replicate must
make the shares again from its own patients. The functions below `survival_table` do that, and on any other table they
treat each row as one patient.
"""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bnlab.data.cases import FOLLOW_UP, RESERVED, WEIGHT, read_columns, read_weights
from bnlab.data.columns import Column, with_natural_type
from bnlab.data.hazard import FollowUp, relative_risks, still_followed, survival_to_the_end
from bnlab.data.questions import Question, remark
from bnlab.data.variable import plain
from bnlab.errors import InputError, check_choice, check_number, listing

SURVIVED = "survived"
PATIENT, TIME, STATUS = FOLLOW_UP
DIED, ALIVE, MAYBE_DIED, MAYBE_ALIVE = STATUSES = ("died", "alive", "censored: died", "censored: alive")
NAME_OF_SURVIVAL = re.compile(r"surviv|alive|living|\blive[ds]?\b|censor|\bcens\b|\bcnsr\b|free\b|\bnot?\b")


def survival_table(
    table: pd.DataFrame, time: Hashable, event: Hashable, horizon: float, *, death: Any = None
) -> pd.DataFrame:
    """Turn follow-up times into the column `survived`, which says who was alive at a horizon.

    Parameters
    ----------
    table : DataFrame
        A row for each patient. Drop first whatever is known only after the outcome, such as the cause of death.
    time : column name
        How long each patient was followed.
    event : column name
        How the follow-up ended.
    horizon : float
        The time to survive to, in the unit of `time`. A death at the horizon itself is a death.
    death : value or list of values, optional
        The value of `event` that means a death, where that is not True or 1. Any other value means last seen alive.

    Returns
    -------
    DataFrame
        The table without `time` and `event`, and with `survived` ("yes" or "no"), `sample_weight`, and three columns
        `follow_up_...` that are never variables. A patient last seen alive before the horizon has two rows under one
        index label. Their weights are the probabilities of the two answers by Cox's model, and sum to one patient.

    Examples
    --------
    >>> patients = pd.DataFrame({"years": [1, 2, 4, 6], "status": ["dead", "alive", "dead", "alive"]})
    >>> survival_table(patients, "years", "status", horizon=5, death="dead")[["survived", "sample_weight"]]
      survived  sample_weight
    0       no            1.0
    1       no            0.5
    1      yes            0.5
    2       no            1.0
    3      yes            1.0
    """
    weights = read_weights(table)
    times = _read_times(table, time)
    if time == event:
        raise InputError(f"time and event must be two columns, but both are {time!r}.")
    died = _read_deaths(table, event, death)
    for name in (SURVIVED, *FOLLOW_UP):
        if name in table.columns and name not in (time, event):
            raise InputError(f"The table has a column {name!r} already. Rename or drop it.")
    known = ~np.isnan(times) & table[event].notna().to_numpy()
    if not weights[known].any():
        raise InputError(f"No row has both {time!r} and {event!r}.")
    if not known.all():
        remark(f"Rows in which {time!r} or {event!r} is empty are left out: {np.count_nonzero(~known):,} of them")
    last = times[known & (weights > 0)].max()
    if check_number("horizon", horizon) > last:
        raise InputError(
            f"The horizon {horizon} is past the last follow-up, {last:g}. Give it in the unit of {time!r}."
        )

    status = np.select([died & (times <= horizon), times >= horizon], [DIED, ALIVE], MAYBE_DIED)
    added = {SURVIVED: "", WEIGHT: weights, PATIENT: np.arange(len(table)), TIME: np.minimum(times, horizon)}
    patients = _identifiers_as_text(table.drop(columns=[time, event])).assign(**added, **{STATUS: status})[known]
    return _shared_out(patients)


def patient_numbers(table: pd.DataFrame) -> np.ndarray:
    """The patient that each row belongs to, numbered from 0 in the order of the rows."""
    return pd.factorize(table[PATIENT])[0] if _has_follow_up(table) else np.arange(len(table))


def resampled_weights(table: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """Each row's weight in a sample that holds patient i `counts[i]` times, with the shares made from that sample."""
    numbers = patient_numbers(table)
    weights = read_weights(table) * np.asarray(counts)[numbers]
    if not _has_follow_up(table) or not table[STATUS][weights > 0].isin([MAYBE_DIED, MAYBE_ALIVE]).any():
        return weights
    patients, patient_weights = _one_row_each(table), np.bincount(numbers, weights)
    drawn = patient_weights > 0
    alive = np.zeros(len(patients))
    alive[drawn] = _probability_alive(patients[drawn], patient_weights[drawn])
    status = table[STATUS].to_numpy(object)
    shares = np.select([status == MAYBE_ALIVE, status == MAYBE_DIED], [alive[numbers], 1 - alive[numbers]], 1)
    return patient_weights[numbers] * shares


def scoring_weights(table: pd.DataFrame) -> np.ndarray:
    """Each row's weight in a test of predictions, which may use only outcomes that are known.

    A censored row has none. The others make up for it, by the inverse probability of being followed for so long.
    """
    weights = read_weights(table)
    if not _has_follow_up(table):
        return weights
    counted = weights > 0
    followed = np.ones(len(table))
    followed[counted] = still_followed(_follow_up(table[counted], weights[counted]))
    return np.where(table[STATUS].isin([DIED, ALIVE]), weights / followed, 0)


def _has_follow_up(table: pd.DataFrame) -> bool:
    """Whether this is a survival table. One that has lost a part of its follow-up is refused."""
    absent = [name for name in FOLLOW_UP if name not in table.columns]
    if len(absent) == len(FOLLOW_UP):
        return False
    if absent or table[list(FOLLOW_UP)].isna().any(axis=None) or not table[STATUS].isin(STATUSES).all():
        raise InputError(f"The columns {listing(FOLLOW_UP)} must stay as survival_table made them. Call it again.")
    return True


def _one_row_each(table: pd.DataFrame) -> pd.DataFrame:
    return table[~table[PATIENT].duplicated().to_numpy()]


def _follow_up(table: pd.DataFrame, weights: np.ndarray) -> FollowUp:
    _, ranks = np.unique(table[TIME].to_numpy(float), return_inverse=True)
    return FollowUp(ranks, (table[STATUS] == DIED).to_numpy(bool), weights)


def _shared_out(patients: pd.DataFrame) -> pd.DataFrame:
    """The patients, with a second row for each censored one, and with the answer and the weight of every row."""
    n_rows = np.where(patients[STATUS] == MAYBE_DIED, 2, 1)
    table = patients.iloc[np.repeat(np.arange(len(patients)), n_rows)].copy()
    table[STATUS] = np.where(table[PATIENT].duplicated(), MAYBE_ALIVE, table[STATUS])
    table[SURVIVED] = np.where(table[STATUS].isin([ALIVE, MAYBE_ALIVE]), "yes", "no")
    table[WEIGHT] /= np.repeat(n_rows, n_rows)
    table[WEIGHT] = resampled_weights(table, np.ones(len(patients)))
    return table


def _probability_alive(patients: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """The probability that each patient, if alive when last seen, is alive at the horizon."""
    predictors = patients.drop(columns=[SURVIVED, *RESERVED], errors="ignore")
    columns = [column for _, column in read_columns(predictors, weights, None, "state") if isinstance(column, Column)]
    rows = np.arange(len(patients))
    indicators = [sparse.csr_array((np.ones(len(rows)), (rows, column.codes))) for column in columns]
    follow_up, risks = _follow_up(patients, weights), np.ones(len(rows))
    if columns:
        # This ridge expects the log risk to vary by about 1 in all, so that many columns of noise cannot decide it.
        risks = relative_risks(follow_up, sparse.hstack(indicators, "csr"), ridge=len(columns))
    # No share is exactly 0, so that a patient keeps both rows where rows without weight are dropped.
    return survival_to_the_end(follow_up, risks).clip(1e-9, 1 - 1e-9)


def _identifiers_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each row number as text. As a number that comes twice, it would pass for a measurement."""
    columns = read_columns(table.select_dtypes("number"), np.ones(len(table)), None, "unknown")
    left_out = [name for name, column in columns if not isinstance(column, Column) and table[name].notna().any()]
    return table.astype(dict.fromkeys(left_out, "string"))


def _read_times(table: pd.DataFrame, name: Hashable) -> np.ndarray:
    column = with_natural_type(table[check_choice("column", name, table.columns)])
    if column.dtype.kind not in "iuf":
        raise InputError(f"Column {name!r} must hold the time of follow-up as a number, such as years.")
    times = column.to_numpy(float, na_value=np.nan)
    bad = (times < 0) | np.isinf(times)
    if bad.any():
        row, value = plain(column.index[bad.argmax()]), plain(column.iloc[bad.argmax()])
        raise InputError(
            f"Column {name!r} holds {value!r} in row {row!r}. A time of follow-up is a number of at least 0."
        )
    return times


def _read_deaths(table: pd.DataFrame, name: Hashable, death: Any) -> np.ndarray:
    """Whether each patient's follow-up ended in death. Where the column leaves that open, the user is asked."""
    codes, distinct = pd.factorize(table[check_choice("column", name, table.columns)])
    values = [plain(value) for value in distinct]
    choices = tuple(sorted(values, key=str))
    holds = f"Column {name!r} holds {listing(map(repr, choices))}"
    if death is None:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", str(name)).lower()
        if not set(values) <= {0, 1}:
            raise Question(f"{holds}. Which value means a death?", "death", choices).error()
        if NAME_OF_SURVIVAL.search(words):
            problem = f"{holds}, but its name suggests that 1 or True is a survivor. Which value means a death?"
            raise Question(problem, "death", choices).error()
        deaths = {_spelling(1)}
    else:
        given = list(death) if pd.api.types.is_list_like(death) else [death]
        deaths = set(map(_spelling, given))
        if not deaths or not deaths <= set(map(_spelling, values)):
            raise Question(f"{holds}, so {death!r} cannot mean a death.", "death", choices).error()
    return np.array([*(_spelling(value) in deaths for value in values), False])[codes]  # an empty cell has the code -1


def _spelling(value: Any) -> str:
    """One text for all the ways to write a value, since a command line gives only text: 1, 1.0, "1" and True."""
    text = str(value).strip().casefold().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
