"""The figure that a report gives for a group of cases: the share of an answer, a survival, or a mean.

Each is observed in the table, is also given by the model, and has its own words. The sections are alike for all three.
"""

import math
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from bnlab.data.censoring import ALIVE, DIED, STATUS
from bnlab.data.intervals import magnitudes
from bnlab.data.shares import Observed
from bnlab.data.variable import Variable, with_natural_type
from bnlab.errors import recording
from bnlab.network.means import checked_values
from bnlab.network.model import parts_of
from bnlab.plots.markup import tag
from bnlab.plots.wording import amount, condition, percent
from bnlab.report.blocks import aside, underlined
from bnlab.report.study import Study
from bnlab.rules.table import SLIGHT_MEAN

# A large table rules out even a figure that is wrong by a hair. So a share is marked only if it is wrong by this much:
SLIGHT_SHARE = 0.02


class Shares:
    """How often the target has a state. `replicates` is a result of `bootstrap`."""

    kind = "share"
    ends = 0.0, 1.0  # of the line on which an interval is drawn
    slight = SLIGHT_SHARE
    unit = "percentage points"  # of a difference

    def __init__(self, study: Study, replicates: Any) -> None:
        self.study = study
        self.seen = study.seen
        self.replicates = replicates
        self.network = replicates.network
        self.states = self.network.discretise(study.table)
        self.largest_error = 0.0  # the standard error of the model's answers so far, if they had to be sampled

    @property
    def answers(self) -> list[Any]:
        """The states to speak of. Of two, one is enough, such as "yes"."""
        states = list(self.network.states[self.study.target])
        return states[1:] if len(states) == 2 else states

    def variable(self, name: Hashable) -> Variable:
        parts = parts_of(self.network)
        return parts.nodes[parts.index(name)]

    def having(self, name: Hashable, state: Any) -> np.ndarray:
        """The rows with this state, and with a value of the target."""
        return (self.states[name] == state).to_numpy() & self.study.is_labelled

    # The figures

    def outcome(self, answer: Any) -> np.ndarray:
        """A number for each row, whose mean is the figure."""
        return self.having(self.study.target, answer).astype(float)

    def observed(self, rows: np.ndarray, answer: Any) -> Observed:
        target = self.study.target
        return self.seen.of_state(target, answer, self.having(target, answer), rows & self.study.is_labelled)

    def modelled(self, given: Mapping[Hashable, Any], answer: Any) -> float:
        posterior, errors = self._posterior(given)
        self.largest_error = max(self.largest_error, float(errors.max()))
        return float(posterior[answer])

    def bootstrapped(self, given: Mapping[Hashable, Any], answer: Any) -> Observed:
        """The model's figure, with the interval of the replicates."""
        with recording():
            return Observed(*self.replicates.query(self.study.target, given).loc[answer])

    def effects(self, cause: Hashable) -> pd.DataFrame:
        """The result of `effect`, in which `target_state` is the answer."""
        return self.replicates.effect(cause, self.study.target)

    def rules_out(self, observed: Observed, modelled: float) -> bool:
        is_outside = modelled < observed.low or modelled > observed.high
        return is_outside and abs(modelled - observed.value) > self.slight

    def counts(self, rows: np.ndarray, answer: Any) -> dict[str, float]:
        """The real cases in these rows, under the heads of their columns."""
        hits = rows & self.having(self.study.target, answer)
        head = f"with “{answer}”" if len(self.answers) == 1 else "with that answer"
        return self.sizes(rows) | {head: self.seen.count(hits)}

    def sizes(self, rows: np.ndarray) -> dict[str, float]:
        sizes = {f"{self.study.noun}s": self.seen.count(rows)}
        if self.seen.units.groups is None:
            return sizes
        return sizes | {"from groups": self.seen.count_units(rows)}

    # The words

    def name(self, answer: Any) -> str:
        return f"share with {condition(self.study.target, answer)}"

    def head(self) -> str:
        """Of a column of observed figures."""
        return f"observed {self.name(self.answers[0])}" if len(self.answers) == 1 else "observed share"

    def text(self, value: float) -> str:
        return percent(value)

    def span(self, low: float, high: float) -> str:
        decimals = int(high - low < 0.02 or high < 0.1 or low > 0.9)
        return f"{low:.{decimals}%} to {high:.{decimals}%}"

    def difference(self, value: float) -> str:
        return f"{round(100 * value, 1) + 0.0:+.1f}".replace("-", "−")

    def in_words(self, figure: Observed) -> str:
        if math.isnan(figure.low):
            return self.text(figure.value)
        return f"{self.text(figure.value)} (95% interval {self.span(figure.low, figure.high)})"

    def bar(self, figure: Observed) -> Markup:
        """The figure and its interval, over a line on which the interval is marked."""
        if math.isnan(figure.value):
            return aside("not known")
        if math.isnan(figure.low):
            return Markup(self.text(figure.value))
        start, end = np.interp([figure.low, figure.high], self.ends, [0, 1])
        label = tag("b", self.text(figure.value)), " ", aside(f"({self.span(figure.low, figure.high)})")
        return underlined(label, min(start, 0.99), max(end, start + 0.01), "min-width:10.5em;white-space:nowrap")

    def precision(self) -> str:
        """A sentence if some of the model's figures so far are estimates."""
        if not self.largest_error:
            return ""
        return (
            "The network is too dense for exact answers, so the model's figures are estimates from random samples. "
            f"Their standard error is at most {self.error_in_words(self.largest_error)}."
        )

    def error_in_words(self, error: float) -> str:
        return f"{100 * error:.1f} {self.unit}"

    def _posterior(self, given: Mapping[Hashable, Any]) -> tuple[pd.Series, np.ndarray]:
        """The target's posterior, and the standard error of each of its probabilities."""
        with recording():  # the report says once that answers are estimates, in place of many warnings
            posterior = self.network.query(self.study.target, given)
        return posterior, np.broadcast_to(posterior.attrs.get("standard_error", 0.0), posterior.shape)


class Survivals(Shares):
    """Kaplan and Meier's estimate of survival; or for an event other than death, of the share who have had it."""

    kind = "Kaplan-Meier estimate"

    @property
    def answers(self) -> list[Any]:
        assert self.study.event
        return ["yes" if self.study.event.is_death else "no"]

    def counts(self, rows: np.ndarray, answer: Any) -> dict[str, float]:
        return self.sizes(rows) | self.ends_of_follow_up(rows)

    def ends_of_follow_up(self, rows: np.ndarray) -> dict[str, float]:
        assert self.study.event
        happened, free = (self.study.table[STATUS].to_numpy(object) == status for status in (DIED, ALIVE))
        counts = [self.seen.count(rows & part) for part in (happened, free, ~happened & ~free)]
        return dict(zip(self.study.event.ends, counts, strict=True))

    def name(self, answer: Any) -> str:
        assert self.study.event
        words = self.study.event.answer(answer)
        return words if answer == "yes" else f"risk of {words}"


class Means(Shares):
    """The mean of a number, in its own unit. It has one answer, None."""

    kind = "mean"
    unit = "units of the target"

    def __init__(self, study: Study, replicates: Any) -> None:
        super().__init__(study, replicates)
        self.values = magnitudes(with_natural_type(study.table[study.target]))
        self.ends = tuple(np.nanquantile(self.values, [0.02, 0.98]))
        self._spread = float(np.nanstd(self.values))
        self.slight = SLIGHT_MEAN * self._spread

    @property
    def answers(self) -> list[Any]:
        return [None]

    def outcome(self, answer: Any = None) -> np.ndarray:
        return self.values

    def observed(self, rows: np.ndarray, answer: Any = None) -> Observed:
        return self.seen.mean(self.values, rows)

    def modelled(self, given: Mapping[Hashable, Any], answer: Any = None) -> float:
        posterior, errors = self._posterior(given)
        mean = float(posterior.to_numpy() @ self._state_values)
        if errors.any():  # a probability p of n samples has the variance p(1 - p) / n, and that tells n
            n_samples = (posterior * (1 - posterior)).max() / errors.max() ** 2
            variance = posterior.to_numpy() @ (self._state_values - mean) ** 2
            self.largest_error = max(self.largest_error, math.sqrt(variance / n_samples))
        return mean

    def bootstrapped(self, given: Mapping[Hashable, Any], answer: Any = None) -> Observed:
        with recording():
            return Observed(*self.replicates.mean(self.study.target, given))

    def effects(self, cause: Hashable) -> pd.DataFrame:
        effects = self.replicates.effect(cause, self.study.target, mean=True)
        effects["target_state"] = None
        return effects

    def counts(self, rows: np.ndarray, answer: Any) -> dict[str, float]:
        return self.sizes(rows)

    def name(self, answer: Any = None) -> str:
        return f"mean of “{self.study.target}”"

    def text(self, value: float) -> str:
        return amount(value, self._spread)

    def span(self, low: float, high: float) -> str:
        return f"{self.text(low)} to {self.text(high)}"

    def difference(self, value: float) -> str:
        text = self.text(value)
        return text if text.startswith("−") else f"+{text}"

    def error_in_words(self, error: float) -> str:
        return np.format_float_positional(error, 1, fractional=False, trim="-")

    @cached_property
    def _state_values(self) -> np.ndarray:
        return checked_values(self.variable(self.study.target))


def measure_of(study: Study, replicates: Any) -> Shares:
    """The measure that suits the study's target."""
    if study.event:
        return Survivals(study, replicates)
    return Means(study, replicates) if study.is_number else Shares(study, replicates)
