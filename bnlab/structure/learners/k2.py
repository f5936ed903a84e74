"""The K2 algorithm of Cooper and Herskovits, as section 2.2 of Sierra and Larrañaga describes it.

    for each variable, in the given order:
        start with no parents
        add the earlier variable that raises the family's score most, until none raises it

Parents come only from earlier in the order, so there can be no cycle. The paper's score is the CH metric of its
theorem 1, which is `score="k2"`. The algorithm works with any other score too.
"""

import numpy as np

from bnlab.compiling import kernel
from bnlab.errors import InputError
from bnlab.structure.constraints import Constraints, eligible_parents
from bnlab.structure.dags import joined, members
from bnlab.structure.learners.learner import Greedy, Task
from bnlab.structure.scores import Scorer, family_score, scores_with_each


class K2(Greedy):
    """Each step gives the next variable of the order its parents. The first variable can have none."""

    def __init__(self, task: Task) -> None:
        if task.order is None:
            raise InputError("The method 'k2' needs order=: a list of all the variables, causes before effects.")
        super().__init__(task)
        self.order = task.order

    def improve(self, step: int) -> bool:
        if step == len(self.order):
            return False
        child, earlier = self.order[step], self.order[:step]
        self.scores[child] = add_parents(self.task.scorer, self.task.constraints, self.matrix, child, earlier)
        return True


@kernel
def add_parents(scorer: Scorer, constraints: Constraints, matrix: np.ndarray, child: int, earlier: np.ndarray) -> float:
    """K2 for one variable: write its parents into the connectivity matrix, and return the score of its family."""
    parents = members(matrix[child])  # none, unless the user requires some
    score = family_score(scorer, child, parents)
    while True:
        options = eligible_parents(constraints, child, parents, earlier)
        best = -1
        for k, new_score in enumerate(scores_with_each(scorer, child, parents, options, score)):
            if new_score > score:
                best, score = options[k], new_score
        if best < 0:
            return score
        matrix[child, best] = True
        parents = joined(parents, best)
