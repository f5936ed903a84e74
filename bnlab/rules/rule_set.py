"""What a search for rules returns."""

import csv
import os
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.data.spreadsheet import inert
from bnlab.errors import InputError, check_choice, check_integer, listing
from bnlab.evolution.search import Generation, as_history
from bnlab.files import write_file
from bnlab.inference.engine import TooLargeError
from bnlab.network.model import Network
from bnlab.plots.markup import html_table, passage
from bnlab.plots.wording import Labels, change, check_labels, percent
from bnlab.rules.application import Application, NamedRule, apply_rules, name_rule, worded
from bnlab.rules.chain_graph import ChainGraph
from bnlab.rules.chains import paper_chains, traced_chains
from bnlab.rules.counting import first_met_mass
from bnlab.rules.information import measure, predict
from bnlab.rules.rule import ESTIMATES, ROUNDING, Rule, RuleProblem, Rules

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class RuleSet(Sequence[NamedRule]):
    """Rules about one target, strongest first. The first rule whose conditions a case meets fires for that case.

    Examples
    --------
    >>> import bnlab
    >>> rules = bnlab.extract_rules(bnlab.datasets.network("asia"), "lung", among=["smoke"])
    >>> print(*rules, sep="\\n")
    IF smoke = no THEN lung = no: 99%, up from 94%
    IF smoke = yes THEN the chance of lung = yes: 10%, up from 5.5%
    """

    def __init__(
        self,
        question: RuleProblem,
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
        """The network that the rules come from."""
        return self._question.network

    @property
    def target(self) -> Hashable:
        """The variable that the rules are about."""
        return self._question.node.name

    @property
    def table(self) -> pd.DataFrame:
        """A row for each rule, with its figures over all the cases that meet its conditions.

        The columns are `conditions`, `state`, `probability`, `support`, `lift`, and `expected_cases` if the network
        knows its `n_cases`.
        """
        question, rules = self._question, self._rules
        return question.table(
            [dict(question.named(rule.conditions)) for rule in rules],
            [rule.state for rule in rules],
            [question.probability(rule) for rule in rules],
            [question.given(rule.conditions).support for rule in rules],
        )

    @property
    def fitness(self) -> float:
        """The confidence, exactly; or the information in nats, on cases drawn afresh from the network."""
        return self._information[0] if self._confidence is None else self._confidence

    @property
    def explained(self) -> float:
        """The rules' share of the network's mutual information between the target and the variables allowed.

        It says how well the rules summarise the network. To learn how well they predict, `apply` them to new rows.
        """
        held, bound = self._information
        return min(max(held / bound, 0.0), 1.0) if bound > 0 else 0.0

    @property
    def history(self) -> pd.DataFrame:
        """A row for each generation of the search."""
        return as_history(self._generations)

    @property
    def summary(self) -> str:
        """How to read the rules; or, if there are none, why, and what to try."""
        question = self._question
        if not self._rules:
            return f"There are no rules for {self.target}. {self._why_empty()}"
        try:
            share = percent(round(self.explained, 3))
        except TooLargeError:  # the rules should still display
            share = "a part"
        names = question.parts.names(question.allowed)
        source = "" if len(names) == len(question.parts.nodes) - 1 else f" from {listing(names, 5)}"
        subject = "This rule restates" if len(self) == 1 else f"These {len(self)} rules restate"
        sentences = [f"{subject} {share} of what the network says about {self.target}{source}."]
        if self.network.n_cases is not None:
            sentences.append("That is no test of the network on new cases.")
        if self._confidence is None and len(self) > 1:
            sentences.append(
                "The first rule that fits a case applies, and its figures are for the cases that reach it."
            )
        if any(question.given(rule.conditions).is_estimate for rule in self._rules):
            sentences.append(ESTIMATES)
        return " ".join(sentences)

    def describe(self) -> pd.DataFrame:
        """The rules as they display: a row of text for each, and a last row for the cases that no rule fits.

        Examples
        --------
        >>> import bnlab
        >>> rules = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp", max_rules=1)
        >>> rules.describe().loc["otherwise"].tolist()
        ['no rule fits', 'dysp = yes', '80%, up from 44%', '48% of cases']
        """
        lines = dict(enumerate(self)) | self._otherwise()
        rows = []
        for rule in lines.values():
            probability, support = self._shown(rule)
            figures = change(probability, rule.baseline), self._question.cases(support)
            rows.append((rule.premise, worded(rule.conclusion, probability), *figures))
        return pd.DataFrame(rows, list(lines), ["IF", "THEN", "probability", "cases"], object)

    def plot(self) -> "Figure":
        """The search's convergence: the best and the mean fitness in each generation."""
        measured = "information (nats)" if self._confidence is None else "confidence"
        return plots.convergence(self.history, measure=measured)

    def chains(
        self,
        causes: bool = True,
        *,
        state: Any = None,
        rule: int | None = None,
        method: str = "traced",
        labels: Labels = None,
    ) -> ChainGraph:
        """The paths by which the rules' conditions reach the target.

        Parameters
        ----------
        causes : bool, default True
            Whether to trace each condition upstream, to the states that make it more likely. Without that, there is
            room to draw the weak conditions too.
        state : state of the target, optional
            Only the chains of the rules that conclude this state.
        rule : int, optional
            Only the chains of the rule with this number.
        method : {"traced", "paper"}, default "traced"
            "traced" gives the few strongest chains, each of which agrees with a rule. "paper" is algorithm 3 of
            arXiv 1412.4465: the edges of all the conditions in one graph, with nothing traced and nothing left out.
        labels : dict, optional
            The text that the picture shows for each variable.

        Returns
        -------
        ChainGraph
            It displays as a graph, and has `.table`, `.edges` and `.save(path)`.

        Examples
        --------
        >>> import bnlab
        >>> chains = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp").chains(state="yes")
        >>> [("smoke", "yes"), ("bronc", "yes"), ("dysp", "yes")] in chains.table["path"].tolist()
        True
        """
        if not isinstance(causes, bool | np.bool_):
            raise InputError(f"causes must be True or False, not {causes!r}. For one state of the target, use state=.")
        question, rules, note = self._question, self._rules, None if self._rules else self.summary
        code = None if state is None else question.node.code(state)
        if rules and rule is not None:
            rules = (rules[check_integer("rule", rule, 0, len(rules) - 1)],)
            note = f"Rule {rule}: {self[rule]}."
        if rules and code is not None:
            rules = tuple(one for one in rules if one.state == code)
            note = note if rules else f"No rule here concludes that {question.node.condition(code)}."
        is_paper = check_choice("method", method, ("traced", "paper")) == "paper"
        found = paper_chains(question, rules) if is_paper else traced_chains(question, rules, causes)
        return ChainGraph(question, found, note, check_labels(labels, self.network.labels))

    def apply(self, table: pd.DataFrame) -> Application:
        """Apply the rules to real rows.

        Parameters
        ----------
        table : DataFrame
            It needs the columns that the rules name, and the target's column only for the observed shares.

        Returns
        -------
        Application
            `.rows` says which rule fires for each row, and `.table` how each rule fares.

        Examples
        --------
        >>> import bnlab
        >>> asia = bnlab.datasets.network("asia")
        >>> bnlab.extract_rules(asia, "dysp").apply(pd.DataFrame({"bronc": ["yes"], "either": ["no"]})).rows
           rule state  probability
        0     1   yes          0.8
        """
        return apply_rules(self._question, self._rules, self._named, self.table, table)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write the table for a spreadsheet, or with no path return it as text. No cell can be read as a formula.

        Examples
        --------
        >>> import bnlab
        >>> bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp").to_csv()[:36]
        '"rule","conditions","target","state"'
        """
        table = self.table.assign(
            conditions=[inert(rule.premise) for rule in self],
            state=[inert(rule.state) for rule in self],
            probability_fired=[rule.probability_fired for rule in self],
            support_fired=[rule.support_fired for rule in self],
        )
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
        lines = [self.summary]
        for number, premise, then, probability, cases in self.describe().itertuples():
            start = "Otherwise" if number == "otherwise" else f"{number}. IF {premise} THEN"
            lines.append(f"{start} {then}: {probability} ({cases})")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        text = self.describe()
        return passage(self.summary, html_table(["", *text.columns], list(text.itertuples()), n_left=4))

    @cached_property
    def _first_met(self) -> np.ndarray:
        return first_met_mass(self._question, self._rules)

    @cached_property
    def _named(self) -> list[NamedRule]:
        return [name_rule(self._question, rule, self._first_met[number]) for number, rule in enumerate(self._rules)]

    @cached_property
    def _information(self) -> tuple[float, float]:
        return measure(self._question, self._rules, np.random.default_rng(self._seed)) if self._rules else (0.0, 0.0)

    def _shown(self, rule: NamedRule) -> tuple[float, float]:
        """The probability and the support that the display gives. The paper's rules each stand alone."""
        if self._confidence is None:
            return rule.probability_fired, rule.support_fired
        return rule.probability, rule.support

    def _otherwise(self) -> dict[Any, NamedRule]:
        """The cases that meet no rule, as one more rule; unless they are too few to speak of."""
        question = self._question
        if not self._rules or self._confidence is not None:
            return {}
        mass = self._first_met[-1]
        if mass.sum() < max(question.least_support, ROUNDING):
            return {}
        state = predict(mass / mass.sum(), question.baseline).state
        return {"otherwise": name_rule(question, Rule((), state), mass)}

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
        if question.min_probability > 0:
            return f"None was found with a probability of {percent(question.min_probability)}. Lower min_probability."
        if question.least_support:
            return f"None was found that rests on {question.min_cases:g} cases. Lower min_cases, or allow more rules."
        if self._confidence is not None:
            return "The confidence is 0 unless rules name two states. Allow more rules, or use fitness='information'."
        return "No conditions were found that change its probabilities. Allow more conditions, or search for longer."
