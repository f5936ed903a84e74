"""Rules as users read them, and rules applied to the rows of a table."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.cases import encode_table, read_weights
from bnlab.data.shares import wilson_interval
from bnlab.data.survival import scoring_weights
from bnlab.data.variable import MISSING
from bnlab.errors import InputError, suggestion
from bnlab.plots.markup import html_table, passage
from bnlab.plots.wording import change, percent
from bnlab.rules.rule import ROUNDING, Rule, RuleProblem, Rules, variables_of


@dataclass(frozen=True, repr=False)
class NamedRule:
    """One rule of a set, which prints as a sentence.

    `probability`, `support` and `lift` are over all the cases that meet its conditions. `probability_fired` and
    `support_fired` are over the cases for which it fires, because they meet no earlier rule.
    """

    conditions: dict[Hashable, Any]
    state: Any
    probability: float
    support: float
    lift: float
    premise: str = field(compare=False)
    conclusion: str = field(compare=False)
    probability_fired: float = field(compare=False)
    support_fired: float = field(compare=False)

    @property
    def baseline(self) -> float:
        """The probability of the state before any condition."""
        return self.probability / self.lift

    def __repr__(self) -> str:
        text = f"IF {self.premise} THEN {worded(self.conclusion, self.probability)}: "
        text += change(self.probability, self.baseline)
        if percent(self.probability_fired) == percent(self.probability):
            return text
        return f"{text}; {percent(self.probability_fired)} where no earlier rule fits"


def name_rule(question: RuleProblem, rule: Rule, fired: np.ndarray) -> NamedRule:
    """The rule in the user's words. `fired` is the mass of the cases for which it fires, by the target's state."""
    probability = question.probability(rule)
    return NamedRule(
        conditions=dict(question.named(rule.conditions)),
        state=question.node.states[rule.state],
        probability=probability,
        support=question.given(rule.conditions).support,
        lift=probability / float(question.baseline[rule.state]),
        premise=" AND ".join(map(question.words, rule.conditions)) or "no rule fits",
        conclusion=question.node.condition(rule.state),
        probability_fired=float(fired[rule.state] / fired.sum()) if fired.any() else probability,
        support_fired=float(fired.sum()),
    )


def worded(conclusion: str, probability: float) -> str:
    """The THEN part of a rule. A state that is not the likely one is only a risk, and must not read as a prediction.

    >>> worded("died = yes", 0.9), worded("died = yes", 0.34)
    ('died = yes', 'the chance of died = yes')
    """
    return conclusion if probability > 0.5 + ROUNDING else f"the chance of {conclusion}"


@dataclass(frozen=True, eq=False, repr=False)
class Application:
    """How rules fare on a table.

    Attributes
    ----------
    rows : DataFrame
        With the table's index: the `rule` that fires, its `state`, and the `probability` of that state among the cases
        that reach the rule. All are empty where no rule fires.
    table : DataFrame
        The rules' table with more columns. `rows` counts the cases that meet the conditions, and `observed` is the
        share of them in the rule's state, with a 95% interval from `low` to `high`. `fired` and `observed_fired` are
        the same for the cases that meet no earlier rule, and `probability_fired` is the network's figure for those.
    """

    rows: pd.DataFrame
    table: pd.DataFrame
    _caption: str
    _cells: list[tuple[Any, ...]]

    def __repr__(self) -> str:
        line = "{}. IF {} THEN {}: {}, observed {} in {} cases (95% interval {}; fires for {})"
        return "\n".join([self._caption, *(line.format(*cells) for cells in self._cells)])

    def _repr_html_(self) -> str:
        header = "", "IF", "THEN", "probability", "observed", "in cases", "95% interval", "fires for"
        return passage(self._caption, html_table(header, self._cells, n_left=3))


def apply_rules(
    question: RuleProblem, rules: Rules, named: list[NamedRule], figures: pd.DataFrame, table: pd.DataFrame
) -> Application:
    """A condition on a missing value is not met. Rows count with their weights, so a censored patient counts once."""
    weights, nodes, variables = read_weights(table), question.parts.nodes, variables_of(rules)
    for name in question.parts.names(variables):
        if name not in table.columns:
            raise InputError(
                f"The table has no column {name!r}, which the rules name.{suggestion(name, table.columns)} "
                "To get rules on the columns that you have, list them in among=."
            )
    *columns, outcomes = encode_table(table, [nodes[variable] for variable in (*variables, question.target)])
    codes = dict(zip(variables, columns, strict=True))
    # The share of a censored patient who survives is a model's guess, so it does not narrow an interval.
    certain = weights * (outcomes != MISSING) * (scoring_weights(table) > 0)

    def observed(rows: np.ndarray, state: int) -> float:
        known = weights @ (rows & (outcomes != MISSING))
        return weights @ (rows & (outcomes == state)) / known if known else np.nan

    firsts, counts = np.full(len(table), -1), []
    for number, (conditions, state) in enumerate(rules):
        met = np.logical_and.reduce([(first <= codes[v]) & (codes[v] <= last) for v, first, last in conditions])
        fired = met & (firsts < 0)
        firsts[fired], share = number, observed(met, state)
        interval, expected = wilson_interval(share, certain @ met), named[number].probability_fired
        counts.append((weights @ met, share, weights @ fired, observed(fired, state), *interval, expected))
    shares = dict.fromkeys(["observed_fired", "low", "high", "probability_fired"], "Float64")
    types = {"rows": float, "observed": "Float64", "fired": float} | shares
    figures = figures.join(pd.DataFrame(counts, columns=list(types)).astype(types))
    rows = {
        "rule": pd.array(range(len(rules)), "Int64").take(firsts, allow_fill=True),
        "state": question.node.decode(np.array([*(rule.state for rule in rules), MISSING])[firsts]),
        "probability": figures["probability_fired"].array.take(firsts, allow_fill=True),
    }
    caption = (
        f"A rule fires for {weights @ (firsts >= 0):,.0f} of the {weights.sum():,.0f} cases. "
        "Each rule's probability and observed share are over all the cases that meet its conditions."
    )
    return Application(
        pd.DataFrame(rows, table.index), figures, caption, list(map(_cells, named, figures.itertuples()))
    )


def _cells(rule: NamedRule, row: Any) -> tuple[Any, ...]:
    is_seen = not pd.isna(row.observed)
    observed, interval = (percent(row.observed), f"{percent(row.low)} to {percent(row.high)}") if is_seen else "––"
    sentence = rule.premise, worded(rule.conclusion, rule.probability), percent(rule.probability)
    return row.Index, *sentence, observed, f"{row.rows:,.0f}", interval, f"{row.fired:,.0f}"
