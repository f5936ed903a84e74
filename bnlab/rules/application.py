"""Rules applied to the rows of a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnlab.data.cases import encode_table, read_weights
from bnlab.data.variable import MISSING
from bnlab.errors import InputError, suggestion
from bnlab.plots.markup import html_table, passage
from bnlab.plots.wording import percent
from bnlab.rules.rule import Question, Rules


@dataclass(frozen=True, eq=False, repr=False)
class Application:
    """How rules fare on a table.

    `rows` has the table's index, and the `rule` that fires with its `state` and `probability`; empty where none does.
    `table` is the rules' table with four more columns: the `rows` that meet the conditions and the `observed` share of
    them in the rule's state; the rows for which it `fired`, being the first that they meet, and `observed_fired`.
    """

    rows: pd.DataFrame
    table: pd.DataFrame
    _sentences: list[tuple[str, str]]

    def __repr__(self) -> str:
        lines = (
            f"{number}. IF {premise} THEN {conclusion}: {expected}, "
            f"observed {observed} in {rows} rows (fires for {fired})"
            for number, premise, conclusion, expected, observed, rows, fired in self._cells()
        )
        return "\n".join([self._caption(), *lines])

    def _repr_html_(self) -> str:
        header = "", "IF", "THEN", "probability", "observed", "in rows", "fires for"
        return passage(self._caption(), html_table(header, self._cells(), n_left=3))

    def _caption(self) -> str:
        return f"A rule fires for {self.rows['rule'].count():,} of the {len(self.rows):,} rows."

    def _cells(self) -> list[tuple[object, ...]]:
        cells: list[tuple[object, ...]] = []
        for sentence, rule in zip(self._sentences, self.table.itertuples(), strict=True):
            observed = "–" if pd.isna(rule.observed) else percent(rule.observed)
            counts = f"{rule.rows:,.0f}", f"{rule.fired:,.0f}"
            cells.append((rule.Index, *sentence, percent(rule.probability), observed, *counts))
        return cells


def apply_rules(question: Question, rules: Rules, figures: pd.DataFrame, table: pd.DataFrame) -> Application:
    """A condition on an empty cell is not met. Rows count with their weights."""
    weights, nodes = read_weights(table), question.parts.nodes
    variables = sorted({variable for rule in rules for variable, _ in rule.conditions})
    for name in (nodes[variable].name for variable in variables):
        if name not in table.columns:
            raise InputError(
                f"The table has no column {name!r}, which the rules name.{suggestion(name, table.columns)} "
                "To get rules on the columns that you have, list them in among=."
            )
    *columns, outcomes = encode_table(table, [nodes[variable] for variable in (*variables, question.target)])
    codes = dict(zip(variables, columns, strict=True))

    def observed(rows: np.ndarray, state: int) -> float | None:
        known = weights @ (rows & (outcomes != MISSING))
        return weights @ (rows & (outcomes == state)) / known if known else None

    firsts, counts = np.full(len(table), -1), []
    for number, rule in enumerate(rules):
        met = np.logical_and.reduce([codes[variable] == state for variable, state in rule.conditions])
        fired = met & (firsts < 0)
        firsts[fired] = number
        counts.append((weights @ met, observed(met, rule.state), weights @ fired, observed(fired, rule.state)))
    types = {"rows": float, "observed": "Float64", "fired": float, "observed_fired": "Float64"}
    rows = {
        "rule": pd.array(range(len(rules)), "Int64").take(firsts, allow_fill=True),
        "state": question.node.decode(np.array([*(rule.state for rule in rules), MISSING])[firsts]),
        "probability": pd.array(figures["probability"], "Float64").take(firsts, allow_fill=True),
    }
    return Application(
        pd.DataFrame(rows, table.index),
        figures.join(pd.DataFrame(counts, columns=list(types)).astype(types)),
        [(question.phrase(rule.conditions), question.node.condition(rule.state)) for rule in rules],
    )
