"""The words that a picture shows: labels for variables, and probabilities in per cent."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from bnlab.errors import InputError

Labels: TypeAlias = Mapping[Any, str] | None  # the text to show for each variable that has one
LEFT_TO_RIGHT_MARK = "\u200e"
COMPARISON = re.compile(r"(<=|>=|[<>≤≥])\s*([-+−$€£]?[\d.].*)")  # a state such as "<=20" or "> 14"


def check_labels(labels: Labels, defaults: Labels = None) -> dict[Any, str]:
    """The user's labels over the defaults. A name that a picture lacks is allowed, so one dict serves all pictures.

    >>> check_labels({"bp": "Blood pressure"}, {"bp": "BP", "hr": "Pulse"})
    {'bp': 'Blood pressure', 'hr': 'Pulse'}
    """
    if labels is not None and not isinstance(labels, Mapping):
        raise InputError(f"labels must be a dict from a variable's name to the text to show, not {labels!r:.60}.")
    return {name: str(text) for name, text in {**(defaults or {}), **(labels or {})}.items()}


def condition(name: object, state: object) -> str:
    """A variable in one of its states.

    >>> condition("sex", "male"), condition("age", "> 14"), condition("size", "<=20")
    ('sex = male', 'age > 14', 'size <= 20')
    """
    name = in_reading_order(name)
    state = in_reading_order(state)
    comparison = COMPARISON.fullmatch(state)
    return f"{name} {comparison[1]} {comparison[2]}" if comparison else f"{name} = {state}"


def in_reading_order(value: object) -> str:
    """A name or state as text that leaves the numbers and signs after it in their order.

    Hebrew or Arabic would turn them round, so that "34 < name <= 60" reads "34 < 60 => name". A hidden mark ends it.
    """
    text = str(value)
    if text.isascii() or text.endswith(LEFT_TO_RIGHT_MARK):
        return text
    is_right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return text + LEFT_TO_RIGHT_MARK if is_right_to_left else text


def percent(share: float, decimals: int = 0) -> str:
    """The share in per cent, with these decimals, or with enough that only 0 reads as 0% and only 1 as 100%.

    >>> [percent(share) for share in (0.436, 0.0104, 0.00005, 0.9996, 1)]
    ['44%', '1.0%', '0.0050%', '99.96%', '100%']
    """
    share = float(f"{share:.9g}")  # so that the last bits, which differ between machines, decide no digit
    if 0 < share < 1e-7:
        return "under 0.00001%"
    if 0 < share < 0.0995:
        decimals = max(decimals, -1 - math.floor(math.log10(share / 0.995)))
    elif 0.99 < share < 1:
        decimals = max(decimals, -2 - math.floor(math.log10(1 - share)))
    return f"{share:.{decimals}%}"


def percents(shares: Iterable[float]) -> list[str]:
    """The probabilities of one variable's states in per cent. All have the same precision, and none is long.

    >>> percents([0.436, 0.564]), percents([0.055, 0.945]), percents([0, 0.0004, 0.9996])
    (['44%', '56%'], ['5.5%', '94.5%'], ['0%', '<0.1%', '>99.9%'])
    """
    shares = [round(float(share), 12) for share in shares]
    decimals = int(any(0 < share < 0.0995 or 0.99 < share < 1 for share in shares))

    def text(share: float) -> str:
        if share in (0, 1):
            return f"{share:.0%}"
        return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.{decimals}%}"

    return list(map(text, shares))


def change(probability: float, baseline: float) -> str:
    """A probability in some cases, beside that in all cases.

    >>> change(0.43, 0.18), change(0.561, 0.564)
    ('43%, up from 18%', '56.1%, down from 56.4%')
    """
    if math.isclose(probability, baseline, rel_tol=1e-9):
        return f"{percent(probability)}, as in all cases"
    decimals = next((count for count in range(8) if percent(probability, count) != percent(baseline, count)), 8)
    direction = "up" if probability > baseline else "down"
    return f"{percent(probability, decimals)}, {direction} from {percent(baseline, decimals)}"


def amount(value: float, spread: float) -> str:
    """A number, with enough decimals to show about a hundredth of this spread.

    >>> amount(1234.56, 730), amount(-3.14159, 5.9), amount(-0.0001, 0.02)
    ('1,235', '−3.1', '0.000')
    """
    decimals = max(0, 1 - math.floor(math.log10(spread / 2))) if spread > 0 else 0
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")
