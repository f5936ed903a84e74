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

from bnlab.data.censoring import ALIVE, DIED, FOLLOW_UP, MAYBE_ALIVE, MAYBE_DIED, PATIENT, STATUS, SURVIVED, TIME
from bnlab.data.hazard import FollowUp, survival_and_influences
from bnlab.data.questions import Question, remark
from bnlab.data.shares import wilson_interval
from bnlab.data.units import COUNT, WEIGHT, Units, kish, read_units
from bnlab.data.variable import plain, with_natural_type
from bnlab.errors import InputError, check_choice, check_number, listing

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
    units = read_units(table)
    weights = units.weights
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
    added = {
        SURVIVED: "",
        WEIGHT: table.get(WEIGHT, 1.0),
        PATIENT: np.arange(len(table)),
        TIME: np.minimum(times, horizon),
    }
    if COUNT not in table.columns and units.counts.max() > 1:  # the weights were counts, and now they will be shares
        added |= {WEIGHT: 1.0, COUNT: units.counts}
    patients = table.drop(columns=[time, event]).assign(**added, **{STATUS: status})[known]
    patients[WEIGHT] = pd.to_numeric(patients[WEIGHT]).astype(float)
    return _shared_out(patients)


def kaplan_meier(units: Units, rows: np.ndarray, level: float = 0.95) -> tuple[float, float, float]:
    """Kaplan and Meier's survival to the horizon in some rows of a survival table, and the ends of its interval.

    It uses no model and none of the shares. The interval is Wilson's, for as many cases as give Greenwood's variance.
    All three are NaN if the follow-up of these patients ends before the horizon with some of them alive.

    >>> patients = pd.DataFrame({"years": [1, 2, 4, 6], "died": [1, 0, 1, 0]})
    >>> table = survival_table(patients, "years", "died", horizon=5)
    >>> np.round(kaplan_meier(read_units(table), np.ones(len(table), bool)), 2).tolist()
    [0.38, 0.07, 0.82]
    """
    chosen = units.take(np.flatnonzero(np.asarray(rows) & (units.weights > 0)))
    censoring = chosen.censoring
    if censoring is None:
        raise InputError("The table holds no follow-up. Make it with survival_table.")
    if not len(chosen.weights):
        return np.nan, np.nan, np.nan
    # A censored patient's two rows have the same follow-up, so they may stand here as two patients of less weight.
    times = np.unique(censoring.cohort.times[censoring.patients], return_inverse=True)[1]
    survival, influences = survival_and_influences(FollowUp(times, censoring.statuses == DIED, chosen.weights))
    if survival > 0 and ALIVE not in censoring.statuses:
        return np.nan, np.nan, np.nan
    variance = (np.bincount(chosen.ids, influences) ** 2 / chosen.sizes).sum()
    if variance > 0:
        n_cases = survival * (1 - survival) / variance
    else:  # all died, or none: then only the patients whose answer is known count
        known = np.bincount(chosen.ids, chosen.weights * censoring.is_known)
        n_cases = kish(known / chosen.sizes, chosen.sizes)
    low, high = wilson_interval(survival, n_cases, level)
    return survival, float(low), float(high)


def patient_numbers(table: pd.DataFrame) -> np.ndarray:
    """The unit that each row belongs to."""
    return read_units(table).ids


def resampled_weights(table: pd.DataFrame, counts: np.ndarray) -> np.ndarray:
    """Each row's weight in a sample that holds the units with id i `counts[i]` times."""
    units = read_units(table)
    return units.resampled(counts * units.sizes).weights


def scoring_weights(table: pd.DataFrame) -> np.ndarray:
    """Each row's weight in a test of predictions."""
    return read_units(table).scoring_weights


def _shared_out(patients: pd.DataFrame) -> pd.DataFrame:
    """The patients, with a second row for each censored one, and with the answer and the weight of every row."""
    n_rows = np.where(patients[STATUS] == MAYBE_DIED, 2, 1)
    table = patients.iloc[np.repeat(np.arange(len(patients)), n_rows)].copy()
    table[STATUS] = np.where(table[PATIENT].duplicated(), MAYBE_ALIVE, table[STATUS])
    table[SURVIVED] = np.where(table[STATUS].isin([ALIVE, MAYBE_ALIVE]), "yes", "no")
    table[WEIGHT] /= np.repeat(n_rows, n_rows)
    units = read_units(table)
    assert units.censoring is not None
    table[WEIGHT] *= np.repeat(n_rows, n_rows) * units.censoring.shares(units.weights)
    return table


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
