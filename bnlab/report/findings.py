"""What was observed in groups of cases, beside what the model says of them."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from IPython.display import HTML
from markupsafe import Markup

from bnlab.data.cases import read_cases
from bnlab.data.shares import Observed
from bnlab.errors import counted, recording
from bnlab.plots.markup import tag
from bnlab.report.blocks import Row, aside, block, quoted, sentences, table, whole_numbers
from bnlab.report.measures import Means, Survivals, measure_of
from bnlab.report.study import Study
from bnlab.rules.rule import condition_in_words, state_text
from bnlab.rules.table import OTHERWISE, with_caution

MAX_TELLING = 8  # columns that the findings show: more would bury the strong ones
MAX_VALUES = 30  # of one column. Of more, those with the highest and the lowest figures are shown.
FEW_TO_SHOW, FEW_TO_CLAIM = 5, 10  # units. A smaller group gets no figure; and is no finding.
LARGE_SHARE = 0.1  # of all the units
MODELLED = "the model says"
RULED_OUT = "†"
TOO_FEW = aside("too few to say")
ABOUT_RULED_OUT = f"{RULED_OUT} The table rules this figure of the model out: it lies outside the observed interval."


@dataclass(frozen=True)
class ModelFigure:
    """The model's figure in a table. It is marked if the observed interval rules it out."""

    text: str
    is_ruled_out: bool

    def __str__(self) -> str:
        return f"{self.text}\N{NO-BREAK SPACE}{RULED_OUT}" if self.is_ruled_out else self.text


def _n_ruled_out(rows: Iterable[Row]) -> int:
    return sum(isinstance(cell, ModelFigure) and cell.is_ruled_out for row in rows for cell in row.values())


class Group(NamedTuple):
    """The cases that have one value of a column."""

    value: Any
    rows: np.ndarray
    answer: Any  # the state of the target that the figure is about
    observed: Observed


class GroupFindings:
    """The cases of a study in the states of its network. `replicates` is a result of `bootstrap`."""

    def __init__(self, study: Study, replicates: Any) -> None:
        self.study = study
        self.replicates = replicates
        self.network = replicates.network
        self.measure = measure_of(study, replicates)
        self.overall = {answer: self.measure.observed(study.is_labelled, answer) for answer in self.measure.answers}

    @cached_property
    def predictors(self) -> list[Hashable]:
        """The target's Markov blanket, the most telling first."""
        blanket = self.network.markov_blanket(self.study.target)
        with recording():
            ranked = self.network.value_of_information(self.study.target).index if blanket else []
        return [name for name in ranked if name in blanket]

    def of_all(self) -> str:
        """A sentence or two on all the cases."""
        study = self.study
        measure = self.measure
        rows = self.study.is_labelled
        answer = max(self.overall, key=lambda answer: self.overall[answer].value)
        figure = measure.in_words(self.overall[answer])
        cases = f"{study.seen.count(rows):,.0f} {study.noun}s"
        if isinstance(measure, Survivals):
            assert study.event
            estimate = f"The observed {measure.name(answer)} (Kaplan-Meier) is {figure}."
            return sentences(self._follow_up(measure, cases), estimate, study.event.on_other_endings)
        weighted = "weighted " if study.is_weighted else ""
        if isinstance(measure, Means):
            return f"In {cases}, the {weighted}{measure.name()} is {figure}."
        hits = study.seen.count(measure.having(study.target, answer))
        return f"“{study.target}” is “{answer}” in {hits:,.0f} of {cases}. The {weighted}share is {figure}."

    def of_strongest(self) -> str:
        """The predictor that tells most: its two groups that differ most surely, and the model's figures for them."""
        name = self.predictors[0]
        measure = self.measure
        pairs = [pair for answer in measure.answers if (pair := self._extremes(name, answer))]
        if not pairs:
            return f"“{name}” tells most, but its groups are too small to give figures for."
        high, low = max(pairs, key=lambda pair: pair[0].observed.low - pair[1].observed.high)

        def observed(group: Group) -> str:
            cases = counted(round(self.study.seen.count(group.rows)), self.study.noun)
            return f"{measure.in_words(group.observed)} in the {cases} with {self._condition(name, group.value)}"

        def modelled(group: Group) -> str:
            figure = measure.bootstrapped({name: group.value}, group.answer)
            text = f"{measure.text(figure.value)} ({measure.span(figure.low, figure.high)})"
            return f"{text}, which the table rules out" if measure.rules_out(group.observed, figure.value) else text

        return (
            f"“{name}” tells most. The observed {measure.name(high.answer)} is {observed(high)}, and {observed(low)}. "
            f"The model says {modelled(high)}, and {modelled(low)}."
        )

    def by_predictor(self) -> HTML:
        """A row for each value of the predictors that tell most."""
        study = self.study
        measure = self.measure
        if not self.predictors:
            return block(f"The model uses no column, so it says the same of every {study.noun}.")
        shown = self.predictors[:MAX_TELLING]
        has_several = len(measure.answers) > 1
        notes = [ABOUT_RULED_OUT] if self.n_ruled_out else []
        if has_several:
            notes.append("Each row is about the answer that is most surely commoner there than in all cases.")
        if shown != self.predictors:
            notes.append(f"The model uses {len(self.predictors)} columns. These {len(shown)} tell most.")
        if measure.states[shown].isna().any(axis=None):
            notes.append(f"A {study.noun} with no value in a column is in none of that column's rows.")
        rows = table(self._predictor_rows, n_left=3 if has_several else 2)
        return block(rows, sentences(*notes, self._on_counts(), measure.precision()))

    def by_rule(self, rules: Any) -> HTML:
        """The table of rules, as `apply` gives it. A rule that the table does not bear out is marked as no finding."""
        if not rules:
            return block(f"There are no rules, since {why_no_rules(rules)}.")
        applied = rules.apply(self.study.table)
        first = applied.rows["rule"].to_numpy(float, na_value=np.nan)
        rows = []
        for label, rule in applied.named.items():
            cases = self.study.is_labelled & (np.isnan(first) if label == OTHERWISE else first == label)
            number = "" if label == OTHERWISE else label + 1
            rows.append({"": number} | self._rule_row(rule, cases))
        notes = [ABOUT_RULED_OUT] if _n_ruled_out(rows) else []
        if applied.incomplete:
            notes.append(f"A condition on {quoted(applied.incomplete)} is not met where the value is missing.")
        errors = [rule.mean_error if self.study.is_number else rule.standard_error for rule in applied.named.values()]
        if max(errors):
            error = self.measure.error_in_words(max(errors))
            notes.append(f"The model's figures are estimates, with a standard error of at most {error}.")
        said = f"The rules sum up {rules.explained:.0%} of what the model knows about the target."
        return block(said, table(rows, n_left=3), sentences(*notes, self._on_counts()))

    @property
    def n_ruled_out(self) -> int:
        """How many of the model's figures for single columns the table rules out."""
        return _n_ruled_out(self._predictor_rows)

    def not_followed(self) -> list[str]:
        """The large groups in which nobody was followed to the horizon. Numbers are cut at their quartiles here."""
        study = self.study
        measure = self.measure
        if not study.event:
            return []
        with recording():
            cases = read_cases(study.table)
        least = max(FEW_TO_CLAIM, LARGE_SHARE * study.seen.count_units(study.is_labelled))
        return [
            condition_in_words(variable, [code])
            for variable, codes in zip(cases.variables, cases.codes, strict=True)
            for code in range(len(variable.states))
            if variable.name != study.target and self._has_enough(codes == code, least)
            if math.isnan(measure.observed(codes == code, measure.answers[0]).value)
        ]

    # Groups

    def _groups(self, name: Hashable, answer: Any) -> list[Group]:
        """A group for each value that some case has."""
        rows = {value: self.measure.having(name, value) for value in self.network.states[name]}
        return [
            Group(value, own, answer, self.measure.observed(own, answer)) for value, own in rows.items() if own.any()
        ]

    def _extremes(self, name: Hashable, answer: Any) -> tuple[Group, Group] | None:
        """The group whose figure is most surely high, and the one whose figure is most surely low."""
        groups = [group for group in self._groups(name, answer) if self._has_enough(group.rows, FEW_TO_CLAIM)]
        groups = [group for group in groups if not math.isnan(group.observed.low)]
        if len(groups) < 2:
            return None
        high = max(groups, key=lambda group: group.observed.low + group.observed.value)
        low = min((g for g in groups if g is not high), key=lambda group: group.observed.high + group.observed.value)
        return high, low

    @cached_property
    def _predictor_rows(self) -> list[Row]:
        return [row for name in self.predictors[:MAX_TELLING] for row in self._rows_of(name)]

    def _rows_of(self, name: Hashable) -> list[Row]:
        """The rows of one column. Values without an order come by their figure, with the rarest ones pooled."""
        measure = self.measure
        variable = self.measure.variable(name)
        by_answer = [self._groups(name, answer) for answer in measure.answers]
        groups = [self._most_raised(alternatives) for alternatives in zip(*by_answer, strict=True)]
        pooled: list[Group] = []
        if not variable.ordered and len(groups) > 2:
            shown = [group for group in groups if self._has_enough(group.rows, FEW_TO_SHOW)]
            shown.sort(key=lambda group: -np.nan_to_num(group.observed.value, nan=-np.inf))
            if len(shown) > MAX_VALUES:
                del shown[MAX_VALUES // 2 : -MAX_VALUES // 2]
            values = [group.value for group in shown]
            pooled = [group for group in groups if group.value not in values]
            groups, pooled = (shown, pooled) if len(pooled) > 1 else (shown + pooled, [])
        rows = []
        for group in groups:
            shown_as = group._replace(value=state_text(variable, variable.code(group.value)))
            rows.append(self._row(shown_as, measure.modelled({name: group.value}, group.answer)))
        if pooled:
            cases = np.logical_or.reduce([group.rows for group in pooled])
            label = aside(f"the other {len(pooled)} values")
            rest = [Group(label, cases, answer, measure.observed(cases, answer)) for answer in measure.answers]
            rows.append(self._row(self._most_raised(rest), math.nan))
        return [{"column": "" if position else tag("b", name)} | row for position, row in enumerate(rows)]

    def _row(self, group: Group, modelled: float) -> Row:
        measure = self.measure
        row = {"value": group.value}
        if len(measure.answers) > 1:
            row[f"answer for “{self.study.target}”"] = group.answer
        row |= whole_numbers(measure.counts(group.rows, group.answer))
        return row | self._figures(measure.head(), group.rows, group.observed, modelled)

    def _figures(self, head: str, rows: np.ndarray, observed: Observed, modelled: float) -> Row:
        """The observed figure, and the model's with a mark if the table rules it out."""
        measure = self.measure
        has_enough = self._has_enough(rows, FEW_TO_SHOW)
        text = "–" if math.isnan(modelled) else measure.text(modelled)
        said = ModelFigure(text, bool(has_enough and measure.rules_out(observed, modelled)))
        return {f"{head} (95% interval)": measure.bar(observed) if has_enough else TOO_FEW, MODELLED: said}

    def _most_raised(self, alternatives: Iterable[Group]) -> Group:
        """Of one group's figures for each answer, the one that lies most surely above that of all cases."""
        return max(alternatives, key=lambda group: round(group.observed.low - self.overall[group.answer].value, 9))

    def _has_enough(self, rows: np.ndarray, least: float) -> bool:
        return self.study.seen.count_units(rows) >= least

    # Rules

    def _rule_row(self, rule: Any, cases: np.ndarray) -> Row:
        measure = self.measure
        event = self.study.event
        answer = None if self.study.is_number else rule.state
        observed = measure.observed(cases, answer)
        counts = measure.counts(cases, answer)
        if self.study.is_number:
            modelled = rule.mean
            then = rule.scale.conclusion(rule.mean)
        else:
            modelled = rule.probability
            conclusion = event.answer(rule.state) if event else rule.conclusion
            then = with_caution(conclusion, np.fmin(modelled, observed.value))
            if not event:
                counts = measure.sizes(cases)
                counts["THEN holds in"] = self.study.seen.count(cases & measure.having(self.study.target, answer))
        if rule.clauses and (doubt := self._doubt(rule, cases, answer, observed)):
            then = tag("div", tag("s", then), tag("div", aside(f"No finding: {doubt}")))
        row = {"IF": _lines(rule), "THEN": tag("div", then, style="min-width:7em")} | whole_numbers(counts)
        return row | self._figures("observed mean" if self.study.is_number else "observed", cases, observed, modelled)

    def _doubt(self, rule: Any, cases: np.ndarray, answer: Any, observed: Observed) -> str:
        """Why the table does not bear a rule out, if it does not. A finding must show in the counts themselves."""
        overall = self.measure.observed(self.study.is_labelled, answer).value
        if not self._has_enough(cases, FEW_TO_CLAIM):
            return "too few cases"
        if math.isnan(observed.value):
            return "not followed so long"
        if self.study.is_number and rule.mean < rule.scale.mean:
            return "" if observed.high < overall else "not clearly below all cases"
        return "" if observed.low > overall else "not clearly above all cases"

    # Words

    def _condition(self, name: Hashable, value: Any) -> str:
        variable = self.measure.variable(name)
        return condition_in_words(variable, [variable.code(value)])

    def _follow_up(self, measure: Survivals, cases: str) -> str:
        event = self.study.event
        assert event
        happened, free, censored = map(round, measure.ends_of_follow_up(self.study.is_labelled).values())
        if event.is_death:
            known = f"Of {cases}, {happened:,} had died by {event.horizon}, and {free:,} were known to be alive."
        else:
            known = f"Of {cases}, {happened:,} had {event.name} by {event.horizon}, and {free:,} were known to be free."
        return sentences(known, f"The other {censored:,} were not followed so long." if censored else "")

    def _on_counts(self) -> str:
        if self.study.is_weighted:
            return f"The counts are of real cases, and each {self.measure.kind} is weighted, so the two may differ."
        return ""


def _lines(rule: Any) -> Markup:
    """A rule's conditions, each on its own line."""
    first, *others = rule.clauses or [rule.premise]
    lines = [first, *(f" and {clause}" for clause in others)]
    return tag("div", *(tag("div", line) for line in lines), style="min-width:10em")


def why_no_rules(rules: Any) -> str:
    if rules.network.markov_blanket(rules.target):
        return "no group was found that is large enough, and in which the target differs"
    return "the target has no edges in the network"
