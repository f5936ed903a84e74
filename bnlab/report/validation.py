"""How well the report's network predicts cases that it has not seen, and where it falls short."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import pandas as pd
from IPython.display import HTML
from markupsafe import Markup

from bnlab.plots.markup import tag
from bnlab.report.blocks import block, bullets, sentences
from bnlab.report.findings import GroupFindings
from bnlab.report.study import FEWER_FOLDS

MODEL = "this model"
# Standard errors of a difference between folds. The folds share most of their rows, so two are too easily passed: a
# claim for the model needs three. A warning against it needs only the usual two.
TO_CLAIM = 3
TO_WARN = 2
TRIFLE = 0.01  # a share of the loss that is not worth a word, however sure it is
NOTICEABLE = 1.05  # times the loss of the usual method: worth a word, even where it could be chance


class Validation(ABC):
    """The cross-validation of a study's network, beside the usual method and a guess that uses no column."""

    usual: str  # the names of those two
    guess: str
    losses: pd.DataFrame  # of each of the three in each fold

    def __init__(self, findings: GroupFindings) -> None:
        self.findings = findings
        self.study = findings.study

    @abstractmethod
    def scores(self) -> HTML:
        """The table of scores, and what was tested."""

    @abstractmethod
    def calibration(self) -> list[Any]:
        """The outputs that show whether the predictions can be taken at face value."""

    @abstractmethod
    def _result(self, gain: str) -> str:
        """The scores in a sentence or two."""

    @abstractmethod
    def _own_shortcomings(self) -> list[str]:
        """Those that only this kind of target has."""

    def verdict(self) -> str:
        """The result in a few sentences."""
        return sentences(self._result("a clear gain" if self.is_a_gain else "no clear gain"), self._beside_usual())

    def method(self) -> str:
        """How the test was made."""
        return (
            f"The test is {self.study.folds}-fold cross-validation. In it, {self.usual} has all the columns, with "
            "their numbers uncut, logged where they are skewed and free to bend, and a tuned ridge penalty."
        )

    def shortcomings(self) -> HTML:
        """Where the model falls short, in plain words."""
        points = []
        if not self.is_a_gain:
            points.append(
                "The test cannot show that the model predicts better than no model at all. Take all that it says as a "
                "hint for a larger study."
            )
        if self._is_below(self.usual, MODEL, TO_WARN) or self._is_noticeably_worse:
            points.append(sentences(self._beside_usual(), self._why_behind()))
        if ruled_out := self.findings.n_ruled_out:
            points.append(f"The table rules out {ruled_out} of the model's figures for single columns, marked †.")
        points += self._own_shortcomings()
        return block(bullets([*points, "The test used the same table, so the model may do less well elsewhere."]))

    def _how_tested(self, meanings: Mapping[str, str]) -> list[str]:
        """A paragraph on the folds, and a list of what each score means."""
        study = self.study
        seen = self.study.seen
        cases = f"{seen.count(study.is_labelled):,.0f} {study.noun}s"
        said = [f"The {cases} were split into {study.folds} parts."]
        if seen.units.groups is not None:
            said.append("All the cases of one group went into the same part.")
        said.append(
            "The model was learned again from all parts but one, and tested on that one, in turn. So every score is "
            f"from {study.noun}s that it had not seen. The usual method, {self.usual}, took the same test."
        )
        if unknown := seen.count(~study.is_labelled):
            said.append(f"The other {unknown:,.0f} have no value of “{study.target}”, and were not tested on.")
        return [sentences(*said), bullets(Markup(" ").join([tag("b", name), text]) for name, text in meanings.items())]

    @property
    def is_a_gain(self) -> bool:
        """Whether the model is clearly better than a guess."""
        return self._is_below(MODEL, self.guess, TO_CLAIM)

    def _is_below(self, first: str, second: str, standard_errors: int) -> bool:
        """Whether one loss is clearly below another."""
        gain = self.losses[second] - self.losses[first]
        least = max(standard_errors * gain.sem(), TRIFLE * self.losses[second].mean())
        return bool(len(gain) >= FEWER_FOLDS and gain.mean() > least)  # fewer folds do not show how much it varies

    @property
    def _is_noticeably_worse(self) -> bool:
        return bool(self.losses[MODEL].mean() > NOTICEABLE * self.losses[self.usual].mean())

    def _beside_usual(self) -> str:
        usual = f"{self.usual}, the usual method"
        if self._is_below(self.usual, MODEL, TO_WARN):
            return f"{usual.capitalize()}, predicts {'better' if self._is_noticeably_worse else 'a little better'}."
        if self._is_noticeably_worse:
            return f"{usual.capitalize()}, did better here, though that could be chance."
        if self.is_a_gain and self._is_below(MODEL, self.usual, TO_CLAIM):
            return f"It predicts better than {usual}."
        return f"It predicts about as well as {usual}."

    def _why_behind(self) -> str:
        study = self.study
        said = "This model keeps only the clearest columns and groups their numbers, so it misses small effects."
        if not study.outcome:
            return f"{said} Unless “{study.target}” causes other columns, a report without --no-outcome suits better."
        if study.event or study.is_number:
            return said
        return f"{said} If “{study.target}” is a diagnosis with many symptoms, --no-outcome can use them all."
