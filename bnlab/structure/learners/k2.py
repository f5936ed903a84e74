"""The K2 algorithm of Cooper and Herskovits, as section 2.2 of Sierra and Larrañaga describes it.

    for each variable, in the given order:
        start with no parents
        add the earlier variable that raises the family's score most, until none raises it

Parents come only from earlier in the order, so there can be no cycle. The paper's score is the CH metric of its
theorem 1, which is `score="k2"`. The algorithm works with any other score too.
"""

from collections.abc import Iterator

from bnlab.evolution.algorithm import Step
from bnlab.structure.learners.learner import Task


def k2(task: Task) -> Iterator[Step]:
    """Each step gives the next variable of the order its parents."""
    assert task.order is not None
    order = task.order.tolist()
    parents = list(task.required)
    for place, child in enumerate(order):
        parents[child] = add_parents(task, child, order[:place])
        yield task.step(parents, is_last=child == order[-1])


def add_parents(task: Task, child: int, earlier: list[int]) -> frozenset[int]:
    """The parents that K2 gives one variable."""
    parents = task.required[child]
    score = task.scorer.family(child, parents)
    while options := task.options(child, parents, earlier):
        new_scores = task.scorer.with_each(child, parents, options, floor=score)
        best = new_scores.argmax()
        if new_scores[best] <= score:
            break
        parents = parents | {options[best]}
        score = new_scores[best]
    return parents
