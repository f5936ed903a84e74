"""The K2 algorithm of Cooper and Herskovits: greedy parents for each variable, from those before it in an order."""

import numpy as np

from bnlab.compiling import kernel
from bnlab.errors import InputError
from bnlab.structure.constraints import Constraints
from bnlab.structure.learner import Greedy, Task
from bnlab.structure.parent_sets import candidates, joined, members
from bnlab.structure.scores import Scorer, family_score, scores_with_each


class K2(Greedy):
    """Each step gives the next variable of the order its parents."""

    def __init__(self, task: Task) -> None:
        if task.order is None:
            raise InputError("The method 'k2' needs order=: a list of all the variables, causes before effects.")
        super().__init__(task)
        self.order = task.order

    def improve(self, step: int) -> bool:
        place, (scorer, constraints, *_) = step, self.task
        if place == len(self.order):
            return False
        child = self.order[place]
        self.scores[child] = k2_family(scorer, constraints, child, self.order[:place], self.matrix[child])
        return True


@kernel
def k2_family(
    scorer: Scorer, constraints: Constraints, child: int, earlier: np.ndarray, is_parent: np.ndarray
) -> float:
    """Mark the best earlier variable as a parent, again and again while that raises the score. Returns the score."""
    parents = members(is_parent)
    score = family_score(scorer, child, parents)
    while True:
        extras = candidates(constraints, child, parents, earlier)
        best = -1
        for k, with_extra in enumerate(scores_with_each(scorer, child, parents, extras, score)):
            if with_extra > score:
                best, score = extras[k], with_extra
        if best < 0:
            return score
        is_parent[best] = True
        parents = joined(parents, best)
