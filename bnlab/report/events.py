"""A report on survival speaks of the event and of the time in its author's words."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnlab.data.identifiers import words_of
from bnlab.data.survival import WORD_FOR_DEATH
from bnlab.errors import Argument, listing, warn

DEATH = "death"
SAYS_NOTHING = re.compile(r"(\b(fu|vital|status|stat|state|event|outcome|delta|cens|censor|censored|yes|y|true)\b| )*")
TIME_UNITS = {
    "year": r"years?|yrs?",
    "month": r"months?|mos",
    "week": r"weeks?|wks?",
    "day": r"days?",
    "hour": r"hours?|hrs?",
    "minute": r"minutes?|mins",
}


@dataclass(frozen=True)
class Event:
    """What may happen during the follow-up, and by when.

    >>> Event.named("week", "arrest", 52).question
    'What predicts arrest by 52 weeks?'
    >>> Event.named("time", "status", 1825, death=2, unit="days", name="death").question
    'What predicts survival to 1,825 days?'
    """

    name: str  # "death", "arrest"
    horizon: str  # "10 years"
    definition: str  # a sentence that says how the table records it
    on_other_endings: str  # a caution, if the follow-up can end in several ways without the event

    @classmethod
    def named(
        cls,
        time: Hashable,
        event: Hashable,
        horizon: float,
        death: Any = None,
        others: Sequence[Any] = (),
        unit: Any = None,
        name: Any = None,
    ) -> "Event":
        """The words that were given, or else those in the names of the two columns and in the values `death`.

        `others` are values of the column that do not mean the event.
        """
        values = [] if death is None else list(death) if pd.api.types.is_list_like(death) else [death]
        name = str(name) if name else _name_of_event(event, values)
        coded = " or ".join(map(str, values)) or "1 or true"
        named = f" ({listing(others)})" if others else ""
        definition = (
            f"The report is about {name}: “{event}” is {coded}, and “{time}” says when. Any other value{named} means "
            "that the follow-up ended without it, as if the case had been lost from view."
        )
        caution = ""
        if len(others) > 1:
            caution = (
                f"Where “{event}” is {' or '.join(map(str, others))}, the case counts as lost from view. If one "
                "of these is an event of its own, which those most at risk have first, the risk is understated."
            )
        return cls(name, _horizon_with_unit(time, horizon, unit), definition, caution)

    @property
    def is_death(self) -> bool:
        return self.name == DEATH

    @property
    def question(self) -> str:
        if self.is_death:
            return f"What predicts survival to {self.horizon}?"
        return f"What predicts {self.name} by {self.horizon}?"

    @property
    def label(self) -> str:
        """What the pictures call the target."""
        return "survived" if self.is_death else f"free of {self.name}"

    @property
    def ends(self) -> list[str]:
        """The three ways in which a follow-up can end."""
        if self.is_death:
            return ["died", "known alive", "censored"]
        return [f"with {self.name}", "known free", "censored"]

    def answer(self, state: str) -> str:
        """A state of the target, in words."""
        if state == "no":
            return self.name
        return "survival" if self.is_death else f"freedom from {self.name}"


def _name_of_event(column: Hashable, values: list[Any]) -> str:
    """The values or the column, whichever says something. Of `status` = 2, only the word `death=` does."""
    for texts in (values, [column]):
        words = " ".join(map(words_of, texts))
        if not SAYS_NOTHING.fullmatch(words):
            are_deaths = all(WORD_FOR_DEATH.search(words_of(text)) for text in texts)
            return DEATH if are_deaths else " or ".join(map(str, texts))
    name = DEATH if values else "the event"
    warn(f"The report speaks of {name}. To call it otherwise, pass ", Argument("event_name", ...), ".")
    return name


def _horizon_with_unit(time: Hashable, horizon: float, unit: Any) -> str:
    number = f"{horizon:,.10g}"
    if unit:
        return f"{number} {unit}"
    units = [unit for unit, spellings in TIME_UNITS.items() if re.search(rf"\b({spellings})\b", words_of(time))]
    if len(units) == 1:
        return f"{number} {units[0]}" if horizon == 1 else f"{number} {units[0]}s"
    warn(f"The name {time!r} does not tell its unit. If it is days, pass ", Argument("unit", "days"), ".")
    return f"“{time}” = {number}"
