"""Dates as people write them: 2024-01-31, 31.01.2024, 1/31/24 9:30 PM and 31 Jan 2024."""

import re

import numpy as np
import pandas as pd

from bnlab.data.questions import Question, remark
from bnlab.errors import Argument

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"\d\d(?:\d\d)?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d(?::?\d\d)?)?"
_CALENDAR = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        rf"\d\d?[-/]\d\d?[-/]{_YEAR}",
        r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d",  # but 1.2.10 is a version
        rf"{_DAY}[- ]{_MONTH}[- ]{_YEAR}|{_MONTH} {_DAY},? \d{{4}}",
    ]
)
DATE = re.compile(rf"({_CALENDAR})(?:(?:t|,? )({_CLOCK}))?", re.IGNORECASE | re.ASCII)
DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][-+:.\d]+Z?)?", re.ASCII)


def read_dates(name: str, texts: np.ndarray, dayfirst: bool | None) -> np.ndarray:
    """The moment that each text is, or NaT. One with a time zone is given in UTC."""
    if all(map(ISO_DATE.fullmatch, texts)):
        return _moments(texts, format="ISO8601")
    # Days and times of day each repeat, even where no two moments are the same.
    parts = pd.Series(texts, dtype=object).str.extract(f"^{DATE.pattern}$", flags=DATE.flags)
    day_codes, days = pd.factorize(parts[0].fillna(""))
    clock_codes, clocks = pd.factorize(parts[1].fillna("00:00"))
    times = _moments([f"2000-01-01 {clock}" for clock in clocks], format="mixed") - np.datetime64("2000-01-01")
    return _days(name, list(days), dayfirst)[day_codes] + times[clock_codes]


def _days(name: str, texts: list[str], dayfirst: bool | None) -> np.ndarray:
    numeric = [match for match in map(DAY_AND_MONTH.match, texts) if match]
    dayfirst = _is_day_first(name, numeric) if dayfirst is None else dayfirst
    days = _moments([_year_first(_with_century(text), dayfirst) for text in texts], format="mixed")
    if short := next((text for text in texts if text and not re.search(r"\d{4}", text)), None):
        read = str(days[texts.index(short)])[:10]
        remark(f"Column {name!r} has years of two digits", "Check their century.", cells=f"{short} is read as {read}")
    return days


def _with_century(text: str) -> str:
    """The date with a year of four digits. As in Excel, 30 is 1930 and 29 is 2029."""
    if not text or re.search(r"\d{4}", text):
        return text
    century = "20" if int(text[-2:]) < 30 else "19"
    return text[:-2] + century + text[-2:]


def _year_first(text: str, dayfirst: bool) -> str:
    """A date in digits as year-month-day, so that pandas cannot swap what does not fit."""
    match = DAY_AND_MONTH.match(text)
    if not match:
        return text
    day, month = (match[1], match[3]) if dayfirst else (match[3], match[1])
    return f"{text[match.end() :]}-{month:0>2}-{day:0>2}"


def _is_day_first(name: str, dates: list[re.Match[str]]) -> bool:
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    unclear = [date.string for date in dates if int(date[1]) != int(date[3])]
    if day_first == month_first and unclear:
        problem = f"The dates in column {name!r}, such as {unclear[0]}, do not show whether the day comes first."
        raise Question(problem, "dayfirst", (True, False)).error(
            *("Pass ", Argument("dayfirst", True), " or ", Argument("dayfirst", False)),
            *("; or ", Argument("text", [name]), " if they are no dates."),
        )
    return day_first


def _moments(texts: list[str] | np.ndarray, format: str) -> np.ndarray:
    moments = pd.to_datetime(pd.Index(texts, dtype=object), format=format, errors="coerce", utc=True)
    return moments.tz_localize(None).to_numpy("datetime64[us]")
