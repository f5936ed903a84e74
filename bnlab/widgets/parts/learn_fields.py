"""The fields of the Learn panel, and what their menus offer."""

from collections.abc import Mapping
from typing import Any

from bnlab import operators
from bnlab.structure.result import SCORE_LABELS
from bnlab.structure.scores import ANALYST_SCORES, SCORES
from bnlab.structure.search import is_ga
from bnlab.widgets.controls.chips import EdgeList, Several, Tiers
from bnlab.widgets.controls.fields import Choice, Field, Number, Values, VariableChoice, labelled
from bnlab.widgets.searching import ga_fields

PAPER = "the paper's GA"
LEARNER_CHOICES = {
    "memetic": "Recommended: a GA with local search.",
    "matrix": "A GA with a bit for each possible edge.",
    "ordering": "A GA on orderings, each read by K2.",
    "k2": "Greedy: adds parents, given an order.",
    "hill_climb": "Greedy: changes one edge at a time.",
    "exact": "The true optimum, for few variables.",
    "pc": "No score: it tests for independence.",
    PAPER: "The method matrix with the K2 score.",
}
TEXTBOOK_SCORES = {SCORE_LABELS[name]: name for name in SCORES if name not in ANALYST_SCORES}
SCORE_CHOICES = labelled(ANALYST_SCORES) | TEXTBOOK_SCORES
SCORE_HELP = dict.fromkeys(TEXTBOOK_SCORES, "The textbook's score, with nothing added.") | {
    "auto": "Recommended: trend or sparse, as suits the table.",
    "trend": "For numbers and scales: it uses their order.",
    "sparse": "For categories: counts, with a price on each edge.",
}
TEST_CHOICES = {"auto": None, "G test": "g", "trend": "trend"}
TEST_HELP = {
    "auto": "Trend where the G test would be blind or misled.",
    "G test": "It counts cases, and knows no order.",
    "trend": "The partial correlation of normal scores.",
}
# The operators on offer. The first of each is the method's own.
BITS: dict[str, Values] = {
    "cross": {"one point": None, "uniform": operators.uniform_crossover},
    "mutate": {"bit flip": None},
}
ORDERINGS: dict[str, Values] = {
    "cross": {
        "order": None,
        "cycle": operators.cycle_crossover,
        "partially mapped": operators.partially_mapped_crossover,
    },
    "mutate": {"insertion": None, "swap": operators.swap_mutation, "scatter": operators.scatter_mutation},
}
MEMETIC = ORDERINGS | {
    "mutate": {"scatter": None, "insertion": operators.insertion_mutation, "swap": operators.swap_mutation}
}


def breeds(values: Values) -> bool:
    return values["method"] == PAPER or is_ga(values["method"])


def has_score(values: Values) -> bool:
    return values["method"] != "pc"


def make_fields() -> dict[str, list[Field]]:
    search: list[Field] = [
        Choice("method", "Method", labelled(LEARNER_CHOICES), LEARNER_CHOICES),
        Choice("score", "Score", SCORE_CHOICES, SCORE_HELP, has_score),
        Choice("test", "Test", TEST_CHOICES, TEST_HELP, lambda v: not has_score(v)),
        Number("alpha", "Significance, α", "Smaller gives fewer edges.", lambda v: not has_score(v)),
        VariableChoice("outcome", "Outcome", "A variable that causes no other."),
        Number("max_parents", "Most parents", "Of any one variable.", has_score),
        Number("ess", "Prior cases", "BDeu's equivalent sample size.", lambda v: has_score(v) and v["score"] == "bdeu"),
    ]
    ga = [
        *ga_fields(breeds),
        Choice("cross", "Crossover", MEMETIC["cross"], "How two parents make two children.", breeds),
        Choice("mutate", "Mutation", MEMETIC["mutate"], "How a child is changed at random.", breeds),
        Choice(
            "local_search",
            "Local search",
            {"no": False, "yes": True},
            "Improve each child: the hybrid GA.",
            when=lambda v: v["method"] == "matrix",
        ),
    ]
    knowledge: list[Field] = [
        EdgeList("required", "Required edges", "These are in every network."),
        EdgeList("forbidden", "Forbidden edges", "These are in none."),
        Tiers("tiers", "Tiers", "No edge leads from a later tier to an earlier one."),
        Several("order", "Order", "All the variables, parents first. If it is empty, K2 takes the columns' order."),
    ]
    return {"": search, "Genetic algorithm": ga, "Expert knowledge": knowledge}


def _is_users_own(operator: Any) -> bool:
    return operator is not None and getattr(operators, getattr(operator, "__name__", ""), None) is not operator


def offer_operators(fields: Mapping[str, Any]) -> None:
    """Fill the menus of crossover and mutation with those that suit the method, and any of the user's own."""
    offered = {"matrix": BITS, "ordering": ORDERINGS}.get(fields["method"].get(), MEMETIC)
    for name, options in offered.items():
        own = {label: its for label, its in fields[name].options.items() if _is_users_own(its)}
        fields[name].change({**options, **own})
