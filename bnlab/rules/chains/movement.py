"""How one state moves another: when it is seen, when it is set, and along one path."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnlab.rules.chains.links import Chain
from bnlab.rules.rule import ROUNDING, Condition, RuleProblem

SOME = 1.05  # an odds ratio: a state that raises the odds of another by less does not lead to it
CLEARLY = 1.25  # an odds ratio, as from 44% to 50%: a state that does less hardly moves the target


class Movement(NamedTuple):
    """The probability of an effect: in all cases, and with a condition."""

    before: float
    after: float

    def raises(self, odds: float) -> bool:
        """Whether the condition multiplies the odds of the effect by more than this."""
        return self.after * (1 - self.before) > odds * self.before * (1 - self.after) + ROUNDING * self.before

    def lowers(self, odds: float) -> bool:
        """Whether it divides them by more than this."""
        return Movement(self.after, self.before).raises(odds)


def distributions(
    question: RuleProblem, given: Condition, variable: int, is_set: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """P(variable), and P(variable | given). One table of the pair serves all their states.

    With `is_set`, both are from a trial that deals out the given variable's states at random. So the second is
    P(variable | do(given)), and the first is the mean of that over all the states, weighted by their chances.
    """
    if is_set and question.parts.parents[given.variable]:
        joint = question.trial(given.variable, variable)
    elif given.variable < variable:
        joint = question.infer((given.variable, variable), ()).posterior
    else:
        joint = question.infer((variable, given.variable), ()).posterior.T
    after = joint[given.states].sum(axis=0)
    return joint.sum(axis=0), after / (after.sum() or 1)


def seeing(question: RuleProblem, given: Condition, effect: Condition) -> Movement:
    """How seeing one condition moves another."""
    return _movement(*distributions(question, given, effect.variable), effect)


def setting(question: RuleProblem, given: Condition, effect: Condition) -> Movement:
    """How setting one condition moves another."""
    return _movement(*distributions(question, given, effect.variable, is_set=True), effect)


def _movement(before: np.ndarray, after: np.ndarray, effect: Condition) -> Movement:
    return Movement(float(before[effect.states].sum()), float(after[effect.states].sum()))


def is_oriented(question: RuleProblem, chain: Chain) -> bool:
    """Whether the direction of each of the chain's arrows is known."""
    return not any((a.variable, b.variable) in question.reversible for a, b in pairwise(chain))


def whole_effect(question: RuleProblem, chain: Chain) -> Movement:
    """How a chain's first state moves its last, by all paths: by setting along known arrows, and else by seeing."""
    measure = setting if is_oriented(question, chain) else seeing
    return measure(question, chain[0], chain[-1])


def leads_to(question: RuleProblem, chain: Chain, odds: float) -> bool:
    """Whether a chain's first state makes its last one likelier.

    Seeing it must raise the odds by this factor. An arrow reads as a cause, so setting it must raise them too.
    """
    return seeing(question, chain[0], chain[-1]).raises(odds) and whole_effect(question, chain).raises(min(odds, SOME))


def carried(question: RuleProblem, chain: Chain) -> float:
    """How far a chain's first state raises the probability of its last along this path alone.

    This is Wright's rule, that a path carries the product of the direct effects on it, with tables for coefficients.
    """
    chances = question.infer((chain[0].variable,), ()).posterior
    given = np.zeros_like(chances)
    given[chain[0].states] = chances[chain[0].states]
    shift = given / (given.sum() or 1) - chances
    for parent, child in pairwise(chain):
        shift = shift @ _direct_effect(question, parent.variable, child.variable)
    return float(shift[chain[-1].states].sum())


def _direct_effect(question: RuleProblem, parent: int, child: int) -> np.ndarray:
    """P(child | parent), with the child's other parents left as they are in all cases: [parent's state, child's]."""
    parents = question.parts.parents[child]
    others = question.infer(parents, ()).posterior.sum(axis=parents.index(parent))
    cpt = np.moveaxis(question.parts.cpts[child], parents.index(parent), -2)
    return np.tensordot(others, cpt, axes=others.ndim)


def j_measure(question: RuleProblem, given: Condition, effect: Condition) -> float:
    """Smyth and Goodman's measure of how much seeing a condition raises an effect: common ones count, and decisive."""
    before, after = seeing(question, given, effect)
    if after <= before:
        return 0.0
    divergence = sum(p * math.log(p / q) for p, q in ((after, before), (1 - after, 1 - before)) if min(p, q) > 0)
    support = seeing(question, effect, given).before
    return float(f"{support * divergence:.9g}")  # rounded, so that ties fall the same way on every machine
