"""What a search for rules returns."""

import csv
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.data.spreadsheet import inert
from bnlab.errors import InputError, check_integer, listing
from bnlab.evolution.search import Generation, as_history
from bnlab.files import write_file
from bnlab.network.inference import TooLargeError
from bnlab.network.model import Network, parts_of
from bnlab.plots.markup import html_table, passage
from bnlab.plots.wording import change, percent
from bnlab.rules.application import Application, apply_rules
from bnlab.rules.chain_graph import ChainGraph
from bnlab.rules.information import measure
from bnlab.rules.rule import Question, Rule, Rules

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False)
class NamedRule:
    """A row of a rule set's table, which prints as a sentence."""

    conditions: dict[Hashable, Any]
    state: Any
    probability: float
    support: float
    lift: float
    premise: str = field(compare=False)
    conclusion: str = field(compare=False)

    @property
    def baseline(self) -> float:
        """The probability of the state before any condition."""
        return self.probability / self.lift

    def __repr__(self) -> str:
        return f"IF {self.premise} THEN {self.conclusion}: {change(self.probability, self.baseline)}"


class RuleSet(Sequence[NamedRule]):
    """Rules about one target, strongest first. The first whose conditions a case meets is the one that speaks of it.

    >>> import bnlab
    >>> bnlab.extract_rules(bnlab.datasets.network("asia"), "lung", among=["smoke"])
    These 2 rules hold 100% of what smoke can tell about lung. The first that fits a case applies.
    0. IF smoke = no THEN lung = no: 99%, up from 94% (50% of cases)
    1. IF smoke = yes THEN lung = yes: 10%, up from 5.5% (50% of cases)
    """

    def __init__(
        self,
        question: Question,
        rules: Rules,
        generations: list[Generation],
        seed: np.random.SeedSequence,
        confidence: float | None,
    ) -> None:
        self._question, self._rules, self._generations = question, rules, generations
        self._seed = seed  # of the fresh cases
        self._confidence = confidence  # None if the fitness was "information"

    @property
    def network(self) -> Network:
        return self._question.network

    @property
    def target(self) -> Hashable:
        return self._question.node.name

    @property
    def table(self) -> pd.DataFrame:
        """A row for each rule: `conditions`, `state`, `probability`, `support` and `lift`, all exact."""
        conditions = [dict(rule.conditions) for rule in self]
        probability, support = [rule.probability for rule in self], [rule.support for rule in self]
        return self._question.table(conditions, [rule.state for rule in self._rules], probability, support)

    @property
    def fitness(self) -> float:
        """The confidence, exactly; or the information in nats, on cases that the search has not seen."""
        return self._information[0] if self._confidence is None else self._confidence

    @property
    def explained(self) -> float:
        """The rules' share of the mutual information between the target and the variables allowed."""
        held, bound = self._information
        return min(max(held / bound, 0.0), 1.0) if bound > 0 else 0.0

    @property
    def history(self) -> pd.DataFrame:
        return as_history(self._generations)

    @property
    def summary(self) -> str:
        """How much the rules hold; or, if there are none, why, and what to try."""
        question = self._question
        if not self._rules:
            return f"There are no rules for {self.target}. {self._why_empty()}"
        names = [parts_of(self.network).nodes[variable].name for variable in question.allowed]
        source = (
            "the network knows"
            if len(names) == len(parts_of(self.network).nodes) - 1
            else f"{listing(names, 5)} can tell"
        )
        try:
            share = f"{percent(round(self.explained, 3))} of what {source} about {self.target}."
        except TooLargeError:  # the rules are exact all the same, and should still display
            share = f"a part of what {source} about {self.target}. The whole is too costly to measure."
        if len(self) == 1:
            return f"This rule holds {share}"
        order = " The first that fits a case applies." if self._confidence is None else ""
        return f"These {len(self)} rules hold {share}{order}"

    def plot(self) -> "Figure":
        """The search's convergence."""
        return plots.convergence(
            self.history, measure="information (nats)" if self._confidence is None else "confidence"
        )

    def chains(self, causes: bool = True, *, state: Any = None, rule: int | None = None) -> ChainGraph:
        """The paths by which the rules' conditions reach the target.

        Args:
            causes: Whether to trace each condition back to what makes it likelier. False is the paper's algorithm.
            state: Only the chains that end in this state of the target.
            rule: Only the chains of the rule with this number.
        """
        if not isinstance(causes, bool | np.bool_):
            raise InputError(f"causes must be True or False, not {causes!r}. For one state of the target, use state=.")
        rules, node = self._rules, self._question.node
        code = None if state is None else node.code(state)
        if not rules:
            return ChainGraph(self._question, (), causes, self.summary)
        if rule is not None:
            rules = (rules[check_integer("rule", rule, 0, len(rules) - 1)],)
        note = None
        if code is not None:
            rules = tuple(one for one in rules if one.state == code)
            note = None if rules else f"No rule here concludes that {node.condition(code)}."
        return ChainGraph(self._question, rules, causes, note)

    def apply(self, table: pd.DataFrame) -> Application:
        """The rules on real rows: `.rows` says which fires for each, and `.table` how each rule fares."""
        return apply_rules(self._question, self._rules, self.table, table)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write the table for a spreadsheet, or with no path return it as text. No cell can be read as a formula."""
        table = self.table.assign(conditions=[inert(rule.premise) for rule in self])
        table["state"] = [inert(rule.state) for rule in self]
        table.insert(1, "target", [inert(self.target)] * len(self))
        text = table.to_csv(index_label="rule", quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        if path is None:
            return text
        write_file(path, "\ufeff" + text)  # without the mark, Excel does not read it as UTF-8
        return None

    def __len__(self) -> int:
        return len(self._rules)

    def __getitem__(self, position: Any) -> Any:
        return self._named[position]

    def __repr__(self) -> str:
        lines = (f"{number}. {rule} ({percent(rule.support)} of cases)" for number, rule in enumerate(self))
        return "\n".join([self.summary, *lines])

    def _repr_html_(self) -> str:
        rows = [
            (number, rule.premise, rule.conclusion, change(rule.probability, rule.baseline), percent(rule.support))
            for number, rule in enumerate(self)
        ]
        return passage(self.summary, html_table(("", "IF", "THEN", "probability", "share of cases"), rows, n_left=4))

    @cached_property
    def _named(self) -> list[NamedRule]:
        return list(map(self._name, self._rules))

    @cached_property
    def _information(self) -> tuple[float, float]:
        return measure(self._question, self._rules, np.random.default_rng(self._seed)) if self._rules else (0.0, 0.0)

    def _name(self, rule: Rule) -> NamedRule:
        question = self._question
        probability = question.probability(rule)
        return NamedRule(
            conditions=dict(question.named(rule.conditions)),
            state=question.node.states[rule.state],
            probability=probability,
            support=question.support(rule.conditions),
            lift=probability / float(question.baseline[rule.state]),
            premise=question.phrase(rule.conditions),
            conclusion=question.node.condition(rule.state),
        )

    def _why_empty(self) -> str:
        question, blanket = self._question, self.network.markov_blanket(self.target)
        if not blanket:
            return (
                "It has no edges in this network, which is common below 300 rows. Learn from more rows, with fewer "
                "states (bins=2), with a milder penalty (score='aic'), or with the edges that you know of (required=)."
            )
        if not question.blanket:
            return f"No variable in among= is linked to it. Add some of {listing(blanket)}."
        if self._confidence is not None and question.min_probability > 0:
            return "The confidence is 0 unless rules name two states, and none such were found. Lower min_probability."
        if self._confidence is not None:
            return "The confidence is 0 unless rules name two states. Allow more rules, or use fitness='information'."
        if question.min_probability > 0:
            return f"None was found with a probability of {percent(question.min_probability)}. Lower min_probability."
        return "No conditions were found that change its probabilities. Allow more conditions, or search for longer."
