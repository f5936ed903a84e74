"""Where seeing and setting disagree: a state goes with an effect that setting it does not bring about."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bnlab.errors import listing
from bnlab.network.separation import adjustment_set
from bnlab.plots.wording import change, in_reading_order
from bnlab.rules.chains.links import Link
from bnlab.rules.chains.movement import CLEARLY, SOME, Movement, j_measure, seeing, setting
from bnlab.rules.rule import DIGITS, Condition, RuleProblem, Rules


class Confounding(NamedTuple):
    """Seeing the condition makes the effect likelier, and setting it does not."""

    condition: Condition
    effect: Condition
    seen: Movement
    set: Movement
    confounders: list[int]  # a smallest set of variables that accounts for the difference

    @property
    def gap(self) -> float:
        """How much more seeing raises the effect than setting does."""
        return (self.seen.after - self.seen.before) - (self.set.after - self.set.before)

    def words(self, question: RuleProblem, labels: dict[Any, str]) -> str:
        """The finding as a sentence."""
        condition, effect = (question.words(one, labels) for one in (self.condition, self.effect))
        names = (in_reading_order(labels.get(name, name)) for name in question.parts.names(self.confounders))
        if self.set.lowers(SOME):
            result = f"makes that less likely ({change(self.set.after, self.set.before)})"
        else:
            result = "hardly changes that"
        return (
            f"{condition} goes with {effect} ({change(self.seen.after, self.seen.before)}), but in this network "
            f"setting it {result}: it is confounded by {listing(names, 4)}."
        )


def find_confounding(question: RuleProblem, rules: Rules, links: list[Link]) -> list[Confounding]:
    """The strongest finding for each pair of variables. Those about the target come first, the widest gap first."""
    found: dict[tuple[int, int], Confounding] = {}
    named = {condition for rule in rules for condition in rule.conditions}

    def rank(pair: tuple[Condition, Condition]) -> tuple[Any, ...]:
        return pair[0] not in named, -j_measure(question, *pair), pair

    for condition, effect in sorted(set(_pairs(question, rules, links)), key=rank):
        variables = condition.variable, effect.variable
        if variables not in found and is_confounded(question, condition, effect):
            confounders = adjustment_set(question.parts.graph, *variables)
            movements = seeing(question, condition, effect), setting(question, condition, effect)
            found[variables] = Confounding(condition, effect, *movements, confounders)
    return sorted(found.values(), key=lambda one: (one.effect.variable != question.target, -round(one.gap, DIGITS)))


def is_confounded(question: RuleProblem, condition: Condition, effect: Condition) -> bool:
    """Whether known arrows lead from the condition to the effect, and yet setting disagrees with seeing."""
    import networkx as nx

    oriented = nx.restricted_view(question.parts.graph, [], question.reversible)
    seen = seeing(question, condition, effect)
    least = SOME if effect.variable == question.target else CLEARLY
    if not seen.raises(least) or not nx.has_path(oriented, condition.variable, effect.variable):
        return False
    when_set = setting(question, condition, effect)
    return when_set.lowers(SOME) or (seen.raises(CLEARLY) and not when_set.raises(1))


def _pairs(question: RuleProblem, rules: Rules, links: list[Link]) -> Iterator[tuple[Condition, Condition]]:
    """Each condition with its rule's state; and each state in the picture with its parents' most telling states."""
    for rule in rules:
        for condition in rule.conditions:
            yield condition, question.conclusion(rule.state)
    effects = {question.conclusion(rule.state) for rule in rules} | {link.next for link in links}
    for effect in effects:
        for parent in question.parts.parents[effect.variable]:
            choices = question.choices(parent, ranges=True)
            yield max(choices, key=lambda choice: j_measure(question, choice, effect)), effect
