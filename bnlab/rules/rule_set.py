"""What a search for rules returns."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.errors import Argument, InputError, Message, check_choice, check_integer, listing
from bnlab.evolution.search import Generation, as_history
from bnlab.network.model import Network
from bnlab.network.validation import checked_reversible
from bnlab.plots.wording import Labels, amount, check_labels, percent
from bnlab.rules.application import Application
from bnlab.rules.chains.graph import ChainGraph
from bnlab.rules.chains.paper import paper_chains
from bnlab.rules.chains.traced import to_the_ends, traced_chains
from bnlab.rules.information import measure
from bnlab.rules.rule import RuleProblem, Rules, precision
from bnlab.rules.table import OTHERWISE, NamedRule, NamedRules, RuleTable, name_rules

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class RuleSet(RuleTable, Sequence[NamedRule]):
    """Rules about one target, strongest first. The first rule whose conditions a case meets applies to that case.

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
        self._question = question
        self._rules = rules
        self._generations = generations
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
    def named(self) -> NamedRules:
        """The rule of each row, by its label in `.table`: a number, or "otherwise"."""
        return {label: rule for label, rule in self._named.items() if label != OTHERWISE or rule.support}

    @property
    def fitness(self) -> float:
        """The confidence, exactly; or the information in nats, on cases drawn afresh from the network."""
        return self._information[0] if self._confidence is None else self._confidence

    @property
    def explained(self) -> float:
        """The rules' share of the network's mutual information between the target and the variables allowed.

        It says how well the rules summarise the network. To learn how well they predict, `apply` them to new rows.
        It is NaN where `among` hides so much of a dense network that the whole cannot be computed.
        """
        held, bound = self._information
        return 0.0 if bound <= 0 else float(np.clip(held / bound, 0, 1))

    @property
    def history(self) -> pd.DataFrame:
        """A row for each generation of the search."""
        return as_history(self._generations)

    @property
    def summary(self) -> str:
        """How to read the rules; or, if there are none, why, and what to try."""
        question = self._question
        if not self._rules:
            return Message(f"There are no rules for {self.target}. ", *self._why_empty())
        share = "a part" if math.isnan(self.explained) else percent(round(self.explained, 3))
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
        sentences.append(precision([question.baseline_error, *(rule.standard_error for rule in self.named.values())]))
        if self._is_about_means() and (error := max(rule.mean_error for rule in self.named.values())):
            sentences.append(f"Each mean is within about {amount(2 * error, 20 * error)}.")
        return " ".join(sentences).strip()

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
        highlight: int | None = None,
        method: str = "traced",
        unsure: Iterable[tuple[Hashable, Hashable]] = (),
        labels: Labels = None,
    ) -> ChainGraph:
        """The paths by which the rules' conditions reach the target.

        Parameters
        ----------
        causes : bool, default True
            Whether to trace each condition upstream, to the states that make it more likely. Without that, there is
            room to draw the weak conditions too.
        state : state of the target, optional
            Only the chains of the rules that conclude this state. By default all; but if they conclude more than three
            states of an ordered target, the lowest and the highest.
        rule : int, optional
            Only the chains of the rule with this number. Each of its conditions is marked, even one that has no link.
        highlight : int, optional
            As `rule`, but the picture shows that rule's chains among the faded chains of all the rules.
        method : {"traced", "paper"}, default "traced"
            "traced" gives the few strongest chains, each of which agrees with a rule. "paper" is algorithm 3 of
            arXiv 1412.4465: the edges of all the conditions in one graph, with nothing traced and nothing left out.
        unsure : list of (parent, child), default ()
            Edges to draw as reversible besides the network's own, such as those that a bootstrap does not orient.
        labels : dict, optional
            The text that the picture and the sentences show for each variable.

        Returns
        -------
        ChainGraph
            It displays as a graph, and has `.table`, `.edges`, `.confounded` and `.save(path)`.

        Examples
        --------
        >>> import bnlab
        >>> chains = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp").chains(state="yes")
        >>> [("smoke", "yes"), ("bronc", "yes"), ("dysp", "yes")] in chains.table["path"].tolist()
        True
        """
        if not isinstance(causes, bool | np.bool_):
            raise InputError(f"causes must be True or False, not {causes!r}. For one state of the target, use state=.")
        is_paper = check_choice("method", method, ("traced", "paper")) == "paper"
        if rule is not None and highlight is not None:
            raise InputError("Give either ", Argument("rule", ...), " or ", Argument("highlight", ...), ", not both.")
        question = self._question
        code = None if state is None else question.node.code(state)
        shown = check_labels(labels, self.network.labels)
        unsure = checked_reversible(unsure, self.network.edges)
        loose = {(question.parts.index(a), question.parts.index(b)) for a, b in unsure}

        def graph_of(rules: Rules, heading: str = "", **options: Any) -> ChainGraph:
            if rules and code is not None:
                rules = tuple(one for one in rules if one.state == code)
                if not rules:
                    heading = f"No rule here concludes that {question.words(question.conclusion(code), shown)}."
            elif not is_paper and (outermost := to_the_ends(question, rules)) != rules:
                rules = outermost
                heading = "These are the chains to the lowest and the highest values that rules name."
            found = paper_chains(question, rules) if is_paper else traced_chains(question, rules, causes)
            return ChainGraph(question, rules, found, heading=heading, labels=shown, unsure=loose, **options)

        if not self._rules:
            return graph_of((), self.summary)
        rules = self._rules
        if self._is_about_means() and code is None and not is_paper:
            rules = self._to_highest_and_lowest()
        if rule is None and highlight is None:
            return graph_of(rules)
        if highlight is None:
            number = check_integer("rule", rule, 0, len(self) - 1)
            background = None
        else:
            number = check_integer("highlight", highlight, 0, len(self) - 1)
            background = graph_of(rules)
        heading = f"Rule {number}: {self[number]}."
        return graph_of((rules[number],), heading, is_one_rule=True, background=background)

    def apply(self, table: pd.DataFrame) -> Application:
        """Apply the rules to real rows.

        Parameters
        ----------
        table : DataFrame
            It needs the columns that the rules name, and the target's column only for the observed shares.

        Returns
        -------
        Application
            `.rows` says which rule fits each row. `.table`, `.describe()` and `.to_csv(path)` are those of the rules,
            with the share that was observed.

        Examples
        --------
        >>> import bnlab
        >>> asia = bnlab.datasets.network("asia")
        >>> bnlab.extract_rules(asia, "dysp").apply(pd.DataFrame({"bronc": ["yes"], "either": ["no"]})).rows
           rule state  probability
        0     1   yes          0.8
        """
        return Application(self._question, self._rules, self._named, table)

    def __len__(self) -> int:
        return len(self._rules)

    def __getitem__(self, position: Any) -> Any:
        return [self._named[number] for number in range(len(self))][position]

    @cached_property
    def _named(self) -> NamedRules:
        return name_rules(self._question, self._rules, in_order=self._confidence is None)

    @cached_property
    def _information(self) -> tuple[float, float]:
        return measure(self._question, self._rules, np.random.default_rng(self._seed)) if self._rules else (0.0, 0.0)

    def _to_highest_and_lowest(self) -> Rules:
        """Each rule that raises the mean, as one about the top interval; and each other, about the bottom one."""
        top = len(self._question.node.cut_points)
        raises = [named.mean > named.scale.mean for named in self if named.scale]
        return tuple(rule._replace(state=top if up else 0) for rule, up in zip(self._rules, raises, strict=True))

    def _why_empty(self) -> list[str | Argument]:
        question = self._question
        blanket = self.network.markov_blanket(self.target)
        if not blanket:
            return [
                "It has no edges in this network, which is common below 300 rows. Learn from more rows, ",
                Message("with fewer states (", Argument("bins", 2), "), "),
                Message("with a milder penalty (", Argument("score", "aic"), "), "),
                Message("or with the edges that you know of (", Argument("required", ...), ")."),
            ]
        if not question.blanket:
            return ["No variable in ", Argument("among", ...), f" is linked to it. Add some of {listing(blanket)}."]
        needs_two_states = "The confidence is 0 unless rules name two states"
        if question.min_probability > 0:
            if self._confidence is None:
                fact = f"None was found with a probability of {percent(question.min_probability)}."
            else:
                fact = f"{needs_two_states}, and none such were found."
            return [fact, " Lower ", Argument("min_probability"), "."]
        if question.least_support:
            fact = f"None was found that rests on {question.min_cases:g} cases."
            return [fact, " Lower ", Argument("min_cases"), ", or allow more rules."]
        if self._confidence is not None:
            return [f"{needs_two_states}. Allow more rules, or use ", Argument("fitness", "information"), "."]
        return ["No conditions were found that change its probabilities. Allow more conditions, or search for longer."]
