"""The section on one column's effect: adjusted beside crude, and what the adjusted figure assumes."""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from IPython.display import HTML
from markupsafe import Markup

from bnlab.data.shares import UNKNOWN, Observed
from bnlab.network.model import parts_of
from bnlab.network.separation import with_ancestors
from bnlab.plots.markup import tag
from bnlab.report.blocks import Row, aside, block, bullets, quoted, table, whole_numbers
from bnlab.report.measures import Shares


class Contrast(NamedTuple):
    """One value of the treatment against its first, for one answer of the target."""

    value: Any
    answer: Any
    crude: Observed
    adjusted: Observed


class Effect:
    """What the study's treatment does to its target."""

    def __init__(self, measure: Shares) -> None:
        self.measure = measure
        self.study = measure.study
        self.treatment = measure.study.treatment
        with self.study.remarks.listening():
            self.table: pd.DataFrame = measure.effects(self.treatment)
        self.baseline = self.table.attrs["baseline"]

    @cached_property
    def contrasts(self) -> list[Contrast]:
        contrasts = []
        for row in self.table.itertuples():
            if row.target_state in self.measure.answers:
                crude = self._observed(row.state, row.target_state) - self._observed(self.baseline, row.target_state)
                adjusted = Observed(row.difference, row.low, row.high)
                contrasts.append(Contrast(row.state, row.target_state, crude, adjusted))
        return contrasts

    def in_short(self) -> str:
        """Of several contrasts, the largest."""
        value, answer, crude, adjusted = max(self.contrasts, key=lambda one: round(abs(one.adjusted.value), 9))
        unit = "" if self.study.is_number else f" {self.measure.unit}"
        said = (
            f"Where “{self.treatment}” is “{value}”, against “{self.baseline}”, the {self.measure.name(answer)} "
            f"differs by {self._in_words(crude)}{unit}. The adjusted effect is {self._in_words(adjusted)}."
        )
        if len(self.contrasts) > 1:
            said += f" That is the largest of {len(self.contrasts)} comparisons."
        if adjusted.low > 0 or adjusted.high < 0:
            return f"{said} It is a true effect only if the table has every common cause of the two."
        return f"{said} The table does not rule out that there is none."

    def section(self) -> HTML:
        measure = self.measure
        study = self.study
        base = [Contrast(self.baseline, answer, UNKNOWN, UNKNOWN) for answer in measure.answers]
        rows = list(map(self._row, base + self.contrasts))
        return block(
            tag("h2", f"The effect of “{self.treatment}”"),
            "The crude difference compares the groups as they are, though they may differ in other ways too. The "
            f"adjusted effect is the model's difference if every {study.noun} were given one value, against the "
            f"reference. Both are in {measure.unit}, with 95% intervals.",
            table(rows, n_left=2 if len(measure.answers) > 1 else 1),
            "What the adjusted effect rests on:",
            bullets(self._assumptions()),
        )

    def _row(self, contrast: Contrast) -> Row:
        measure = self.measure
        row = {"value": contrast.value}
        if len(measure.answers) > 1:
            row[f"answer for “{self.study.target}”"] = contrast.answer
        row |= whole_numbers(measure.sizes(measure.having(self.treatment, contrast.value)))
        row[measure.head()] = measure.bar(self._observed(contrast.value, contrast.answer))
        if contrast.value == self.baseline:
            return row | {"crude difference": aside("reference"), "adjusted effect": aside("reference")}
        return row | {"crude difference": self._cell(contrast.crude), "adjusted effect": self._cell(contrast.adjusted)}

    def _assumptions(self) -> list[str]:
        treatment = f"“{self.treatment}”"
        about = self.table.attrs
        if about["adjusted_for"]:
            points = [f"It is adjusted for {quoted(about['adjusted_for'], 40)}."]
        else:
            points = [f"No confounder was found: no column leads to both {treatment} and the target."]
        if about["by_regression"]:
            points.append(
                "The network keeps only its clearest links, and here the weak ones add up. So a linear regression "
                f"adjusts for {quoted(about['by_regression'], 40)} too."
            )
        points.append(
            f"Nothing outside the table decides both {treatment} and the target. No table can show that. If those who "
            "are worse off in unrecorded ways get a treatment more often, it looks more harmful than it is."
        )
        if self.treatment not in self._causes_of(self.study.target) and self.study.outcome:
            points.append(f"The network has no arrow from {treatment} to the target. One is put in for this figure.")
        if self.study.target in self._causes_of(self.treatment):
            points.append(
                f"The network takes {treatment} to follow from the target. If so, it can have no effect on it."
            )
        if later := self._consequences():
            points.append(
                f"The network takes {quoted(later, 40)} to follow from {treatment}, so it does not adjust for that. "
                "For a column that was settled earlier this is wrong, and the report should be made with --tiers."
            )
        if about["unsure"]:
            points.append(
                f"The table cannot tell whether {quoted(about['unsure'], 40)} came before {treatment} or after it. "
                "The interval spans both, and --tiers would settle it."
            )
        if self.table["low"].isna().all():
            points.append(
                f"Too few replicates have a path from {treatment} to the target to give an interval. That does not "
                "show that there is no effect."
            )
        return [*points, "The network's arrows are causes, and its probabilities are about right."]

    def _consequences(self) -> list[Any]:
        """The treatment's children that lie on a way to the target, unless the tiers put them later."""
        network = self.measure.network
        about = self.table.attrs
        causes = self._causes_of(self.study.target)
        settled = {self.study.target, *about["unsure"], *(a for a, b in self.study.against_time if b == self.treatment)}
        return [name for name in network.children(self.treatment) if name in causes and name not in settled]

    def _causes_of(self, name: Hashable) -> list[Hashable]:
        parts = parts_of(self.measure.network)
        return parts.names(with_ancestors(parts.graph, [parts.index(name)]))

    def _observed(self, value: Any, answer: Any) -> Observed:
        return self.measure.observed(self.measure.having(self.treatment, value), answer)

    def _span(self, figure: Observed) -> str:
        if math.isnan(figure.low):
            return "no interval"
        return f"{self.measure.difference(figure.low)} to {self.measure.difference(figure.high)}"

    def _in_words(self, figure: Observed) -> str:
        if math.isnan(figure.value):
            return "an unknown amount"
        return f"{self.measure.difference(figure.value)} ({self._span(figure)})"

    def _cell(self, figure: Observed) -> Markup:
        if math.isnan(figure.value):
            return aside("not known")
        value = tag("b", self.measure.difference(figure.value))
        return tag("span", value, " ", aside(f"({self._span(figure)})"), style="white-space:nowrap")
