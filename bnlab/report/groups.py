"""What the network says about groups of cases, beside what really happened in them."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML
from markupsafe import Markup
from scipy.stats import binomtest

from bnlab.errors import recording
from bnlab.plots.markup import tag
from bnlab.plots.wording import percent
from bnlab.report.blocks import block, interval_bar, quoted, span, table
from bnlab.report.study import STATUS, WEIGHT, Study

MAX_COLUMNS, MAX_GROUPS = 6, 8  # that the findings show: more would bury the strong ones
FEW = 5  # cases. A smaller group is not worth a headline.


class Groups:
    """The cases of a study in the states of its network. `replicates` is a result of `bootstrap`."""

    def __init__(self, study: Study, replicates: Any) -> None:
        self.study, self.replicates, self.network = study, replicates, replicates.network
        self.states = self.network.discretise(study.narrowed)
        weights = study.table.get(WEIGHT, pd.Series(1, study.table.index)).to_numpy(float)
        self.weights = weights * self.network.n_cases / weights.sum()  # weights that sum to 1 are shares of the rows
        self.is_labelled = self.states[study.target].notna().to_numpy()
        self.is_estimated = False  # whether the network was too dense for an exact answer
        self.baseline = self._ask(self.network.query)
        self.is_binary = len(self.baseline) == 2
        self.positive = self.baseline.index[-1]  # of two states, the one to speak of, such as "yes"

    @cached_property
    def predictors(self) -> list[Hashable]:
        """The target's Markov blanket, the most telling first."""
        blanket = self.network.markov_blanket(self.study.target)
        ranked = self._ask(self.network.value_of_information).index if blanket else []
        return [name for name in ranked if name in blanket]

    def counts_of(self, name: Hashable) -> dict[Any, float]:
        """The cases in each state of a variable. For survival, these are the ends of follow-up, and no estimates."""
        if self.study.is_survival and name == self.study.target:
            return {label: self.weights @ rows for label, rows in self._ends.items()}
        return pd.Series(self.weights).groupby(self.states[name].array, observed=False).sum().to_dict()

    def of_all(self) -> str:
        """A sentence on all the cases."""
        study, state = self.study, self._answer(self.baseline, against=0)
        if study.is_survival:
            total, died, alive, censored = self._counts(self.is_labelled, state)
            rest = f"The other {censored} were alive when last seen, before then. " * (censored != "0")
            return (
                f"Of {total} patients, {died} had died by {study.horizon}, and {alive} were known to be alive. "
                f"{rest}The model puts survival at {self._estimate({}, state)}."
            )
        total, hits = self._counts(self.is_labelled, state)
        share = percent(self._share(self.is_labelled, state))
        return f"“{study.target}” is “{state}” in {hits} of {total} cases, or {share}."

    def of_strongest(self) -> str:
        """A sentence on the predictor that tells most: its two groups that differ most."""
        name, state = self.predictors[0], self._answer(self.baseline, against=0)
        values = [value for value in self._values(name) if self.weights @ self._having(name, value) >= FEW]
        if len(values) < 2:
            return f"“{name}” tells most."
        posteriors = pd.DataFrame([self._ask(self.network.query, {name: value}) for value in values])
        state = state if self.is_binary else (posteriors.max() - posteriors.min()).idxmax()
        low, high = values[posteriors[state].argmin()], values[posteriors[state].argmax()]
        return (
            f"“{name}” tells most: where it is “{high}”, the {self._chance(state)} is "
            f"{self._estimate({name: high}, state)}, and where it is “{low}”, {self._estimate({name: low}, state)}."
        )

    def by_predictor(self) -> HTML:
        """A row for each value of the predictors that tell most."""
        if not self.predictors:
            return block(f"The model uses no column, so it gives every {self.study.noun} the same probabilities.")
        rows, shown = [], self.predictors[:MAX_COLUMNS]
        for name in shown:
            for position, value in enumerate(self._values(name)):
                answers, cases = self._ask(self.replicates.query, {name: value}), self._having(name, value)
                state = self._answer(answers["probability"], against=self.baseline)
                seen = [] if self.study.is_survival else [percent(self._share(cases, state))]
                group = tag("b", name) if position == 0 else "", value, *self._named(state)
                rows.append((*group, *self._counts(cases, state), *seen, interval_bar(*answers.loc[state])))
        seen = [] if self.study.is_survival else ["share"]
        header = "column", "value", *self._header, *seen, f"the model's {self._chance()}, with its 95% interval"
        notes = [
            "The network is too large for exact answers, so the model's chances are estimates from random samples."
            * self.is_estimated,
            f"The model uses {len(self.predictors)} columns. These {len(shown)} tell most."
            * (shown != self.predictors),
            f"Of a column with many values, the {MAX_GROUPS} commonest are shown."
            * any(self.states[name].nunique() > MAX_GROUPS for name in shown),
            "Each row is about the answer that its value makes likelier." * (not self.is_binary),
            f"A {self.study.noun} with no value in a column is in none of that column's rows."
            * bool(self.states[shown].isna().any(axis=None)),
        ]
        return block(table(header, rows, 3 - self.is_binary), " ".join(filter(None, notes)))

    def by_rule(self, rules: Any) -> HTML:
        """A row for each rule, with the cases for which it is the first that fits; and a row for the other cases."""
        if not rules:
            return block(f"There are no rules, since {why_no_rules(rules)}.")
        first = rules.apply(self.study.narrowed).rows["rule"].to_numpy(float, na_value=np.nan)
        rows = []
        for number, rule in enumerate(rules):
            state = self.positive if self.is_binary else rule.state
            probability = rule.probability_fired if state == rule.state else 1 - rule.probability_fired
            rows.append((number + 1, _lines(rule), *self._rule_cells(first == number, state, percent(probability))))
        if self.weights @ (rest := np.isnan(first) & self.is_labelled):
            shares = pd.Series({state: self._share(rest, state) for state in self.baseline.index})
            state = self._answer(shares, against=0)
            rows.append(("", "no rule fits", *self._rule_cells(rest, state, "–")))
        seen = "their estimated survival" if self.study.is_survival else "share"
        header = "", "IF", *self._header, f"{seen}, with its 95% interval", f"the model's {self._chance()}"
        named = {name for rule in rules for name in rule.conditions}
        lacking = [name for name in self.states if name in named and self.states[name].isna().any()]
        note = f"A condition on {quoted(lacking)} is not met where the value is missing." if lacking else ""
        said = f"The rules sum up {rules.explained:.0%} of what the model knows about “{self.study.target}”."
        return block(said, table(header, rows, 3 - self.is_binary), note)

    def _ask(self, question: Callable[..., Any], evidence: dict[Hashable, Any] | None = None) -> Any:
        """A question about the target. The report says once that answers are estimates, in place of many warnings."""
        with recording() as caught:
            answer = question(self.study.target, evidence)
        self.is_estimated |= bool(caught)
        return answer

    def _rule_cells(self, cases: np.ndarray, state: Any, probability: str) -> list[Any]:
        """The interval is Wilson's. A censored patient's share is a guess, so it does not narrow the interval."""
        cases = cases & self.is_labelled
        is_known = ~self._ends["censored"] if self.study.is_survival else True
        seen, n = "–", round(self.weights @ (cases & is_known))
        if n:
            share = self._share(cases, state)
            low, high = binomtest(round(share * n), n).proportion_ci(method="wilson")
            seen = interval_bar(share, min(low, share), max(high, share))
        return [*self._named(state), *self._counts(cases, state), seen, probability]

    @property
    def _header(self) -> list[str]:
        """The heads of `_named` and `_counts`."""
        if self.study.is_survival:
            return ["patients", *self._ends]
        if self.is_binary:
            return ["cases", f"with “{self.positive}”"]
        return [f"answer for “{self.study.target}”", "cases", "with that answer"]

    @cached_property
    def _ends(self) -> dict[str, np.ndarray]:
        """The rows of a survival table, by how their follow-up ended."""
        died, alive = (self.study.table[STATUS].to_numpy(object) == status for status in ("died", "alive"))
        return {"died": died, "known alive": alive, "censored": ~died & ~alive}

    def _named(self, state: Any) -> list[Any]:
        """Of two answers, the head of a table names one for all its rows."""
        return [] if self.is_binary else [state]

    def _counts(self, cases: np.ndarray, state: Any) -> list[str]:
        """Real cases: all of a group, and those in this state; or for survival, those with each end of follow-up."""
        parts = self._ends.values() if self.study.is_survival else [self._having(self.study.target, state)]
        return [f"{self.weights @ rows:,.0f}" for rows in (cases, *(cases & part for part in parts))]

    def _share(self, cases: np.ndarray, state: Any) -> float:
        return float(np.average(self._having(self.study.target, state), weights=self.weights * cases))

    def _having(self, name: Hashable, state: Any) -> np.ndarray:
        return (self.states[name] == state).to_numpy() & self.is_labelled

    def _values(self, name: Hashable) -> list[Any]:
        """The commonest states of a variable that some case has, in their own order."""
        counts = {state: self.weights @ self._having(name, state) for state in self.network.states[name]}
        commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:MAX_GROUPS]
        return [state for state in counts if state in commonest and counts[state] > 0]

    def _answer(self, probabilities: pd.Series, against: Any) -> Any:
        """The state of the target to speak of: of more than two, the one that gains most."""
        return self.positive if self.is_binary else (probabilities - against).round(9).idxmax()

    def _chance(self, state: Any = None) -> str:
        if self.study.is_survival:
            return "chance of survival"
        state = self.positive if self.is_binary else state
        return "chance" if state is None else f"chance of “{state}”"

    def _estimate(self, evidence: dict[Hashable, Any], state: Any) -> str:
        probability, low, high = self._ask(self.replicates.query, evidence).loc[state]
        return f"{percent(probability)} (95% interval {span(low, high)})"


def _lines(rule: Any) -> Markup:
    """A rule's conditions, each on its own line; unless a name or state holds the word that joins them."""
    first, *others = parts = rule.premise.split(" AND ")
    lines = [first, *(f" and {part}" for part in others)] if len(parts) == len(rule.conditions) else [rule.premise]
    return tag("div", *(tag("div", line, style="min-width:13em") for line in lines))


def why_no_rules(rules: Any) -> str:
    if rules.network.markov_blanket(rules.target):
        return f"no group was found that is large enough, and in which “{rules.target}” differs"
    return f"“{rules.target}” has no edges in the network"
