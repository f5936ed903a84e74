"""Rules applied to the rows of a table."""

import numpy as np
import pandas as pd

from bnlab.data.cases import encode_table
from bnlab.data.intervals import magnitudes
from bnlab.data.shares import Observations
from bnlab.data.units import check_table, read_units
from bnlab.data.variable import MISSING, Variable, with_natural_type
from bnlab.errors import Argument, InputError, listing, suggestion
from bnlab.network.means import checked_values
from bnlab.plots.wording import percent
from bnlab.rules.rule import RuleProblem, Rules, variables_of
from bnlab.rules.table import OTHERWISE, NamedRules, RuleTable, scale_of

NO_RULE = -1
MEAN_COLUMNS = ["observed_mean", "mean_low", "mean_high"]


class Application(RuleTable):
    """How rules fare on real rows: their table, with what was observed. A condition on an empty cell is not met.

    Attributes
    ----------
    rows : DataFrame
        With the table's index: the first `rule` that fits, its `state`, and its `probability`. All are empty where no
        rule fits.
    incomplete : list of variables
        Those that the rules name, and that have empty cells.
    """

    def __init__(self, question: RuleProblem, rules: Rules, named: NamedRules, table: pd.DataFrame) -> None:
        self._question = question
        check_table(table)
        codes = _read_codes(question, variables_of(rules), table)
        seen = Observations(read_units(table, kept=question.network.variables))
        outcomes = codes.pop(question.target)
        self.incomplete = question.parts.names(v for v, column in codes.items() if (column == MISSING).any())

        met = [
            np.all([(first <= codes[v]) & (codes[v] <= last) for v, first, last in rule.conditions], axis=0)
            for rule in rules
        ]
        firsts = np.full(len(table), NO_RULE)
        for number in reversed(range(len(rules))):
            firsts[met[number]] = number
        self.rows = _row_by_row(question, rules, named, firsts).set_axis(table.index)
        self._n_fitted = seen.count(firsts != NO_RULE)
        self._n_cases = seen.cases.sum()

        members: dict[int | str, np.ndarray] = dict(enumerate(met))
        if OTHERWISE in named:
            members = {number: firsts == number for number in range(len(rules))}
            if named[OTHERWISE].support or seen.count(firsts == NO_RULE):
                members[OTHERWISE] = firsts == NO_RULE
        self._named = {label: named[label] for label in members}

        is_known = outcomes != MISSING
        counts = []
        for label, is_member in members.items():
            state = named[label].state
            hits = outcomes == question.node.code(state)
            observed = seen.of_state(question.node.name, state, hits, is_member & is_known)
            counts.append((seen.count(is_member), observed.value, observed.low, observed.high))
        self._n_known = [seen.count(is_member & is_known) for is_member in members.values()]
        types = {"rows": float, "observed": "Float64", "low": "Float64", "high": "Float64"}
        self._observed = pd.DataFrame(counts, list(members), list(types)).astype(types)
        if self._has_means():
            values = _numbers(question.node, outcomes, table)
            means = [seen.mean(values, is_member)[:3] for is_member in members.values()]
            self._observed[MEAN_COLUMNS] = pd.DataFrame(means, list(members), dtype="Float64")

    @property
    def named(self) -> NamedRules:
        """The rule of each row, by its label in `.table`: a number, or "otherwise"."""
        return self._named

    @property
    def summary(self) -> str:
        """How many of the cases the rules fit."""
        text = f"A rule fits {self._n_fitted:,.0f} of the {self._n_cases:,.0f} cases."
        if self.incomplete:
            text += (
                f" A condition on an empty cell ({listing(self.incomplete, 5)}) is not met, so such a case goes on to "
                "a later rule, or to none. The network's figures are for cases with no empty cell."
            )
        return text

    @property
    def table(self) -> pd.DataFrame:
        """The table of the rules, with four more columns.

        `rows` counts the real cases that reach the row. `observed` is the share of them that are in its state, with a
        95% interval from `low` to `high`, which allows for weights and groups. For a survival table it is the estimate
        of Kaplan and Meier. A target that is a number adds `observed_mean`, from `mean_low` to `mean_high`.
        """
        return super().table.join(self._observed)

    def describe(self) -> pd.DataFrame:
        """The table as it displays, with text in each cell."""
        scale = scale_of(self._question) if self._is_about_means() else None
        text = scale.text if scale else percent
        figures = self._observed[MEAN_COLUMNS if scale else ["observed", "low", "high"]].astype(float).to_numpy()
        cells = []
        for (observed, low, high), rows, n_known in zip(figures, self._observed["rows"], self._n_known, strict=True):
            if np.isnan(observed):
                cells.append(f"unknown in {rows:,.0f}" if rows else "no cases")
            else:
                cells.append(f"{text(observed)} {'in' if scale else 'of'} {n_known:,.0f} ({text(low)} to {text(high)})")
        table = super().describe().assign(**{"observed (95% interval)": cells})
        if round(self._question.network.n_cases or self._n_cases) != round(self._n_cases):
            # The network's count is of other cases, or of independent ones, and would seem to contradict the table's.
            table["cases"] = [f"{percent(rule.support)} of cases" for rule in self.named.values()]
        return table


def _read_codes(question: RuleProblem, variables: list[int], table: pd.DataFrame) -> dict[int, np.ndarray]:
    """The codes of these variables and of the target. Only the target's column may be absent."""
    for name in question.parts.names(variables):
        if name not in table.columns:
            raise InputError(
                f"The table has no column {name!r}, which the rules name.{suggestion(name, table.columns)} "
                "To get rules on the columns that you have, list them in ",
                Argument("among", ...),
                ".",
            )
    variables = [*variables, question.target]
    columns = encode_table(table, [question.parts.nodes[variable] for variable in variables])
    return dict(zip(variables, columns, strict=True))


def _numbers(target: Variable, codes: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """Each row's value of a target that is a number. Where the table has only its state, the mean of that."""
    if target.name in table and (column := with_natural_type(table[target.name])).dtype.kind in "iufm":
        return magnitudes(column)
    return np.where(codes == MISSING, np.nan, checked_values(target)[codes])


def _row_by_row(question: RuleProblem, rules: Rules, named: NamedRules, firsts: np.ndarray) -> pd.DataFrame:
    """What the first rule that fits says of each row."""
    numbers = range(len(rules))
    states = np.array([*(rule.state for rule in rules), MISSING])
    probabilities = pd.array([named[number].probability for number in numbers], "Float64")
    columns = {
        "rule": pd.array(numbers, "Int64").take(firsts, allow_fill=True),
        "state": question.node.decode(states[firsts]),
        "probability": probabilities.take(firsts, allow_fill=True),
    }
    return pd.DataFrame(columns)
