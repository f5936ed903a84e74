"""The one table of rules: what the screen, a file and the report all show.

A row stands for the cases that reach its rule: those that meet it and no earlier one. A last row has the cases that no
rule fits. Only the paper's rules have no order, so that each stands for all the cases that meet it.
"""

import csv
import math
import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.spreadsheet import inert
from bnlab.data.variable import MISSING_STATE
from bnlab.files import write_file
from bnlab.network.means import expected_value, holds_dates, state_values
from bnlab.plots.markup import plain_table
from bnlab.plots.wording import amount, change
from bnlab.rules.counting import first_met_mass
from bnlab.rules.information import predict
from bnlab.rules.rule import ROUNDING, Rule, RuleProblem, Rules, standard_error

OTHERWISE = "otherwise"  # the label of the row for the cases that no rule fits
SLIGHT_MEAN = 0.05  # standard deviations of the target: a smaller difference is not worth a word
MANY_INTERVALS = 5  # of a target. The chance of one of so many says little, and the mean says more.


class Scale(NamedTuple):
    """A target that is a number, in all cases."""

    name: Hashable
    mean: float
    spread: float  # its standard deviation

    def conclusion(self, mean: float) -> str:
        """What the mean of some cases says about them."""
        if math.isnan(mean) or abs(mean - self.mean) <= SLIGHT_MEAN * self.spread:
            return f"average {self.name}"
        return f"{'higher' if mean > self.mean else 'lower'} {self.name}"

    def text(self, mean: float) -> str:
        return "–" if math.isnan(mean) else amount(mean, self.spread)

    def change(self, mean: float) -> str:
        if self.text(mean) == self.text(self.mean):
            return f"{self.text(mean)}, as in all cases"
        return f"{self.text(mean)}, {'up' if mean > self.mean else 'down'} from {self.text(self.mean)}"


@dataclass(frozen=True, repr=False)
class NamedRule:
    """One row of the table of rules. It prints as a sentence.

    Attributes
    ----------
    conditions : dict
        A state for each variable, or a list of states for a range. It is empty where no rule fits.
    clauses : list of str
        Each condition as text, such as "age <= 14". `premise` joins them.
    state
        The target's state that it concludes. `conclusion` is that as text.
    probability, baseline : float
        Of that state: in the cases that reach the rule, and in all cases. `lift` is their ratio.
    support : float
        The share of all cases that reach the rule.
    standard_error : float
        Of `probability`, where it was estimated from sampled cases. It is 0 for an exact figure.
    mean : float
        Of a target that is a number, in the cases that reach the rule. Otherwise NaN. `mean_error` is about its
        standard error.
    is_about_mean : bool
        Whether it is worded by its mean. So it is for a number that is cut into five intervals or more.
    is_narrowed : bool
        Whether earlier rules take some of the cases that meet its conditions.
    """

    conditions: dict[Hashable, Any]
    state: Any
    probability: float
    support: float
    baseline: float
    clauses: list[str] = field(compare=False)
    conclusion: str = field(compare=False)
    standard_error: float = field(compare=False)
    mean: float = field(compare=False)
    mean_error: float = field(compare=False)
    is_about_mean: bool = field(compare=False)
    is_narrowed: bool = field(compare=False)
    scale: Scale | None = field(compare=False)

    @property
    def lift(self) -> float:
        return self.probability / self.baseline

    @property
    def premise(self) -> str:
        return " AND ".join(self.clauses) or "no rule fits"

    @property
    def then(self) -> str:
        """The THEN part."""
        if self.scale and self.is_about_mean:
            return self.scale.conclusion(self.mean)
        return with_caution(self.conclusion, self.probability)

    @property
    def figure(self) -> str:
        """The probability or the mean that goes with the THEN part, beside that of all cases."""
        if not self.support:
            return "–"
        if self.scale and self.is_about_mean:
            return self.scale.change(self.mean)
        return change(self.probability, self.baseline)

    def __repr__(self) -> str:
        sentence = f"IF {self.premise} THEN {self.then}: {self.figure}"
        return f"{sentence}, where no earlier rule fits" if self.is_narrowed else sentence


NamedRules = dict[int | str, NamedRule]  # by their numbers, and last OTHERWISE


def with_caution(conclusion: str, probability: float) -> str:
    """A state that is not the likely one is only a risk, and must not read as a prediction."""
    return conclusion if probability > 0.5 + ROUNDING else f"the chance of {conclusion}"


def name_rules(question: RuleProblem, rules: Rules, in_order: bool) -> NamedRules:
    """The rules in the user's words, with their figures. If they are read in order, there is also a last row."""
    if not rules:
        return {}
    if not in_order:
        answers = [question.given(rule.conditions) for rule in rules]
        return {
            number: _name_rule(question, rule, answer.posterior * answer.support, answer.n_sampled, in_order)
            for number, (rule, answer) in enumerate(zip(rules, answers, strict=True))
        }
    masses, n_sampled = first_met_mass(question, rules)
    named: NamedRules = {
        number: _name_rule(question, rule, masses[number], n_sampled, in_order) for number, rule in enumerate(rules)
    }
    rest = masses[-1]
    if rest.sum() > ROUNDING:
        prediction = predict(rest / rest.sum(), question.baseline)
        state = prediction.state if prediction.strength > 0 else int(rest.argmax())
    else:  # only a real row with an empty cell can end here
        state = int(question.baseline.argmax())
        rest = np.zeros_like(rest)
    named[OTHERWISE] = _name_rule(question, Rule((), state), rest, n_sampled, in_order)
    return named


def _name_rule(question: RuleProblem, rule: Rule, mass: np.ndarray, n_sampled: float, in_order: bool) -> NamedRule:
    """`mass` is P(a case is in this row, state of the target)."""
    support = float(mass.sum())
    probability = float(mass[rule.state] / support) if support else math.nan
    all_that_meet = question.given(rule.conditions).support
    node = question.node
    scale = scale_of(question)
    n_intervals = len(node.cut_points) + 1
    has_mean = scale is not None and (n_intervals > 1 or len(set(node.states) - {MISSING_STATE}) > 2)
    is_about_states = not in_order or question.min_probability > 0  # the search went by the probability of one
    return NamedRule(
        conditions=dict(question.named(rule.conditions)),
        state=question.node.states[rule.state],
        probability=probability,
        support=support,
        baseline=float(question.baseline[rule.state]),
        clauses=[question.words(condition) for condition in rule.conditions],
        conclusion=question.words(question.conclusion(rule.state)),
        standard_error=standard_error(probability, support * n_sampled) if support else 0.0,
        mean=float(expected_value(node, mass)) if has_mean else math.nan,
        mean_error=scale.spread / math.sqrt(support * n_sampled) if scale and support else 0.0,
        is_about_mean=has_mean and n_intervals >= MANY_INTERVALS and not is_about_states,
        is_narrowed=bool(rule.conditions) and not math.isclose(support, all_that_meet, rel_tol=1e-6),
        scale=scale,
    )


def scale_of(question: RuleProblem) -> Scale | None:
    """The target's scale, if it is a number."""
    node = question.node
    values = state_values(question.node)
    if values is None or holds_dates(node):
        return None
    mean = float(expected_value(node, question.baseline))
    return Scale(node.name, mean, math.sqrt(np.nansum(question.baseline * (values - mean) ** 2)))


class RuleTable:
    """The forms that the table takes. A rule set has them, and so has its application to real rows."""

    _question: RuleProblem

    @property
    def named(self) -> NamedRules:
        """The rule of each row, by its label in `.table`: a number, or "otherwise"."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        """The sentences above the table."""
        raise NotImplementedError

    @property
    def table(self) -> pd.DataFrame:
        """A row for each rule, and a row "otherwise" if there are cases that no rule fits.

        Each figure is about the cases that reach the row. `conditions` is a dict, with a list of states for a range.
        `probability` is that of the row's `state`, `lift` is that over its probability in all cases, and `support` is
        the share of the cases. A network that knows its `n_cases` adds `expected_cases`, a target that is a number
        its `mean`, and figures that had to be estimated from sampled cases the probability's `standard_error`.
        """
        rules = list(self.named.values())
        table = self._question.table(
            [rule.conditions for rule in rules],
            [self._question.node.code(rule.state) for rule in rules],
            [rule.probability for rule in rules],
            [rule.support for rule in rules],
        )
        if self._has_means():
            table["mean"] = [rule.mean for rule in rules]
        if any(rule.standard_error for rule in rules):
            table["standard_error"] = [rule.standard_error for rule in rules]
        return table.set_axis(pd.Index(list(self.named), name="rule"))

    def describe(self) -> pd.DataFrame:
        """The table as it displays, with text in each cell.

        Examples
        --------
        >>> import bnlab
        >>> rules = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp", max_rules=1)
        >>> rules.describe().loc["otherwise"].tolist()
        ['no rule fits', 'dysp = yes', '80%, up from 44%', '48% of cases']
        """
        rules = list(self.named.values())
        cases = [self._question.cases(rule.support) if rule.support else "none in the network" for rule in rules]
        columns = {
            "IF": [rule.premise for rule in rules],
            "THEN": [rule.then for rule in rules],
            "mean" if self._is_about_means() else "probability": [rule.figure for rule in rules],
            "cases": cases,
        }
        if self._has_means() and not self._is_about_means():
            columns["mean"] = [rule.scale.text(rule.mean) for rule in rules if rule.scale]
        return pd.DataFrame(columns, list(self.named), dtype=object)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write the table for a spreadsheet. No cell can be read as a formula.

        Parameters
        ----------
        path : str or Path, optional
            Where to save it.

        Returns
        -------
        str or None
            The text, if there is no path.

        Examples
        --------
        >>> import bnlab
        >>> bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp").to_csv()[:36]
        '"rule","conditions","target","state"'
        """
        rules = self.named.values()
        table = self.table.assign(
            conditions=[inert(rule.premise) for rule in rules], state=[inert(rule.state) for rule in rules]
        )
        table.insert(1, "target", [inert(self._question.node.name)] * len(table))
        text = table.to_csv(quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        if path is None:
            return text
        write_file(path, "\ufeff" + text)  # without the mark, Excel does not read it as UTF-8
        return None

    def __repr__(self) -> str:
        lines = [self.summary]
        for label, row in self.describe().iterrows():
            start = "Otherwise" if label == OTHERWISE else f"{label}. IF {row['IF']} THEN"
            others = "".join(f"; {column}: {cell}" for column, cell in row.iloc[4:].items())
            lines.append(f"{start} {row['THEN']}: {row.iloc[2]} ({row['cases']}){others}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        text = self.describe()
        return plain_table(self.summary, ["", *text.columns], list(text.itertuples()))

    def _has_means(self) -> bool:
        return any(not math.isnan(rule.mean) for rule in self.named.values())

    def _is_about_means(self) -> bool:
        return any(rule.is_about_mean for rule in self.named.values())
