"""Follow-up times become a question with two answers: alive at the horizon, or not."""

import difflib
import re
from collections.abc import Hashable
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.censoring import ALIVE, DIED, FOLLOW_UP, MAYBE_ALIVE, MAYBE_DIED, PATIENT, STATUS, SURVIVED, TIME
from bnlab.data.columns import state_numbers
from bnlab.data.hazard import FollowUp, survival_and_influences
from bnlab.data.identifiers import words_of
from bnlab.data.questions import Question, remark
from bnlab.data.units import COUNT, WEIGHT, read_units
from bnlab.data.variable import MISSING, factorize, is_missing, plain, with_natural_type
from bnlab.errors import Argument, InputError, check_choice, check_number, counted, listing

NAME_OF_SURVIVAL = re.compile(r"surviv|alive|living|\blive[ds]?\b|censor|\bcens\b|\bcnsr\b|free\b|\bnot?\b")
WORD_FOR_DEATH = re.compile(
    r"\b(dead|die[ds]?|deaths?|deceased|mortality|dod|expired|killed|fatal|passed away|suicide)\b"
)
NEGATION = re.compile(r"\b(no|non|not|never|without|alive|free)\b")
MIN_AT_RISK = 10  # patients who must reach the horizon, unless a tenth of the survivors are fewer


def survival_table(
    table: pd.DataFrame, time: Hashable, event: Hashable, horizon: float, *, death: Any = None, alive: Any = None
) -> pd.DataFrame:
    """Turn follow-up times into the column `survived`, which says who was alive at a horizon.

    Parameters
    ----------
    table : DataFrame
        A row for each patient. Drop first whatever is known only after the outcome, such as the cause of death.
    time : column name
        How long each patient was followed. A row with no time or no event is left out, with a warning.
    event : column name
        How the follow-up ended.
    horizon : float
        The time to survive to, in the unit of `time`. A death at the horizon itself is a death, and at any tied time
        deaths come first. A horizon is refused if fewer than 10 patients were followed to it, and those are under a
        tenth of the survivors.
    death : value or list of values, optional
        The value of `event` that means a death, where that is not True or 1. Any other value means last seen alive.
    alive : value or list of values, optional
        Values of `event` that mean last seen alive. It is needed only for one that reads like a death, such as
        "died of other causes".

    Returns
    -------
    DataFrame
        The table without `time` and `event`, and with `survived` ("yes" or "no"), `sample_weight`, and three columns
        `follow_up_...` that are never variables: the patient's position in your table, the time up to the horizon, and
        the status ("died", "alive", "censored: died" or "censored: alive").
        A patient last seen alive before the horizon has two rows under one
        index label. Their weights are the probabilities of the two answers by Cox's model, and sum to one patient.
        Its ``attrs["death"]`` and ``attrs["alive"]`` list the values of `event` that were read as each.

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
    events = table[check_choice("column", event, table.columns)]
    deaths, others = _read_events(events, death, alive)
    positions, distinct = factorize(events)
    died = np.array([*(plain(value) in deaths for value in distinct), False])[positions]  # an empty cell is at -1
    for name in (SURVIVED, *FOLLOW_UP):
        if name in table.columns and name not in (time, event):
            raise InputError(f"The table has a column {name!r} already. Rename or drop it.")
    known = ~np.isnan(times) & (state_numbers(events) != MISSING)
    if not weights[known].any():
        raise InputError(f"No row has both {time!r} and {event!r}.")
    if not known.all():
        remark(f"Rows in which {time!r} or {event!r} is empty are left out: {np.count_nonzero(~known):,} of them")
    counts = np.where(known & (weights > 0), units.counts, 0)
    _check_horizon(check_number("horizon", horizon), time, times[counts > 0], died[counts > 0], counts[counts > 0])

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
    shared_out = _shared_out(patients)
    shared_out.attrs |= {"death": deaths, "alive": others}
    return shared_out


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
        row = plain(column.index[bad.argmax()])
        value = plain(column.iloc[bad.argmax()])
        raise InputError(
            f"Column {name!r} holds {value!r} in row {row!r}. A time of follow-up is a number of at least 0."
        )
    return times


def _check_horizon(horizon: float, name: Hashable, times: np.ndarray, died: np.ndarray, counts: np.ndarray) -> None:
    """Refuse a horizon that almost nobody was followed to. The fate of many would rest on that of those few."""
    longest_first = np.argsort(-times)
    enough = min(int(np.searchsorted(np.cumsum(counts[longest_first]), MIN_AT_RISK)), len(times) - 1)
    would_do = float(Context(3, ROUND_FLOOR).create_decimal(repr(float(times[longest_first[enough]]))))
    if horizon > times.max():
        problem = f"The horizon {plain(horizon)} is past the last follow-up, {times.max():g}."
        raise InputError(
            f"{problem} Give it in the unit of {name!r}, as in ", Argument("horizon", plain(would_do)), "."
        )
    at_risk = counts[times >= horizon].sum()
    if at_risk >= MIN_AT_RISK:
        return
    ranks = np.unique(times, return_inverse=True)[1]
    survival, _ = survival_and_influences(FollowUp(ranks, died & (times <= horizon), counts))
    if at_risk < survival * counts.sum() / 10:
        raise InputError(
            f"Of {counted(round(counts.sum()), 'patient')}, only {at_risk:.3g} reached the horizon {plain(horizon)} "
            "and were still at risk, which is too few to tell how many survive so long. Choose an earlier one: "
            f"at least {MIN_AT_RISK} reached ",
            Argument("horizon", plain(would_do)),
            ".",
        )


def _read_events(events: pd.Series, death: Any, alive: Any) -> tuple[list[Any], list[Any]]:
    """The column's values that mean a death, and its other values. Where that is open, the user is asked."""
    values = sorted((plain(value) for value in events.unique() if not is_missing(value)), key=str)
    holds = f"Column {events.name!r} holds {listing(map(repr, values))}"
    if death is None:
        if not set(values) <= {0, 1}:
            raise Question(f"{holds}. Which value means a death?", "death", tuple(values)).error()
        if NAME_OF_SURVIVAL.search(words_of(events.name)):
            problem = f"{holds}, but its name suggests that 1 or True is a survivor. Which value means a death?"
            raise Question(problem, "death", tuple(values)).error()
        deaths = [value for value in values if value == 1]
    elif not (deaths := _among(values, death)):
        raise Question(f"{holds}, so {death!r} cannot mean a death.", "death", tuple(values)).error()
    others = [value for value in values if value not in deaths]
    said_alive = [] if alive is None else _among(others, alive)
    if alive is not None and not said_alive:
        raise InputError(f"{holds}. So ", Argument("alive", alive), " must name some of those that mean no death.")
    unsaid = [value for value in others if value not in said_alive]
    if doubtful := [value for value in unsaid if any(_reads_like(value, other) for other in deaths)]:
        problem = f"Column {events.name!r} also holds {listing(map(repr, doubtful))}. Does that mean a death too?"
        raise Question(problem, "death", tuple(values)).error(
            "If so, pass ",
            Argument("death", deaths + doubtful),
            ". If it counts as last seen alive, pass ",
            Argument("alive", said_alive + doubtful),
            ".",
        )
    if len(others) > 1 and unsaid:
        fact = f"In column {events.name!r}, {len(others)} values are taken for last seen alive"
        remark(fact, "If one means a death, add it to ", Argument("death"), ".", cells=listing(map(repr, others)))
    return deaths, others


def _among(values: list[Any], given: Any) -> list[Any]:
    """The values that the user means by one value or a list of them; none if the user names one that is not there."""
    spellings = set(map(_spelling, given if pd.api.types.is_list_like(given) else [given]))
    if not spellings <= set(map(_spelling, values)):
        return []
    return [value for value in values if _spelling(value) in spellings]


def _reads_like(value: Any, death: Any) -> bool:
    """Whether a value may be another word for this death, or a slip of the pen for it."""
    words = words_of(value)
    death_words = words_of(death)
    if NEGATION.search(words) or NEGATION.search(death_words) or re.search(r"\d", f"{value}{death}"):
        return False
    if WORD_FOR_DEATH.search(words) and WORD_FOR_DEATH.search(death_words):
        return True
    n_shared = sum(block.size for block in difflib.SequenceMatcher(None, words, death_words).get_matching_blocks())
    return n_shared >= max(len(words) - 1, len(death_words) - 1, 3)


def _spelling(value: Any) -> str:
    """One text for all the ways to write a value, since a command line gives only text: 1, 1.0, "1" and True."""
    text = str(value).strip().casefold().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
