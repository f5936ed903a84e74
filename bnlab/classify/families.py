"""The tables of a classifier, and their votes. A table with few cases in a row leans on the one with a parent fewer."""

from collections.abc import Sequence

import numpy as np

from bnlab.classify.votes import Training, Vote, refine
from bnlab.data.cases import Cases
from bnlab.errors import check_cells

STRENGTH = 2.0  # how many cases the smaller table counts for
CACHE_BYTES = 32_000_000


class Families:
    """The families that can be formed from cases without gaps, whose last variable is the class.

    `strength` is for a child's parents other than the class. `blur` is the most of its count that an interval shares
    with each neighbour.
    """

    def __init__(self, cases: Cases, strength: float = STRENGTH, blur: float = 0.0) -> None:
        self.cases, self.strength, self.blur = cases, strength, blur
        self.sizes: list[int] = cases.sizes.tolist()
        self.target, self.n_classes = len(self.sizes) - 1, self.sizes[-1]
        self.by_class = [self.cases.count([self.target, variable]) for variable in range(self.target)]
        blurred = np.array([bool(blur and variable.cut_points) for variable in cases.variables])
        flows = np.zeros((len(blurred), cases.sizes[blurred].max(initial=1), 2))
        for feature in np.flatnonzero(blurred):
            n_intervals = len(cases.variables[feature].cut_points) + 1  # a state for gaps is nobody's neighbour
            flows[feature, :n_intervals] = blur * _flows(self.by_class[feature][:, :n_intervals])
        self.training = Training(cases.codes, cases.sizes, cases.weights, blurred, flows)
        n_cases = len(cases.weights)
        self.silence = Vote(np.ones((1, self.n_classes)), np.zeros(n_cases, np.uint32), np.ones(n_cases))
        self._votes: dict[tuple[int, tuple[int, ...], float], Vote] = {}
        self._bytes = 0

    def table(self, child: int, parents: Sequence[int]) -> np.ndarray:
        """P(child | parents), with an axis for each parent and then the child's own."""
        check_cells(self.cases.names[child], [self.sizes[member] for member in (*parents, child)])
        if self.target not in parents:
            counts = self.cases.count([*parents, child]) + STRENGTH * self._shares(child)
            return counts / counts.sum(axis=-1, keepdims=True)
        others = tuple(parent for parent in parents if parent != self.target)
        axes = [*others[::-1], child, self.target]
        table = self.vote(child, others).table.reshape([self.sizes[member] for member in axes])
        return np.ascontiguousarray(table.transpose([axes.index(member) for member in (*parents, child)]))

    def vote_of(self, node: int, parents: Sequence[int]) -> Vote:
        """The vote of any family. One that does not hold the class is silent."""
        if node != self.target and self.target not in parents:
            return self.silence
        return self.vote(node, tuple([parent for parent in parents if parent != self.target]))

    def vote(self, node: int, others: tuple[int, ...]) -> Vote:
        """The vote of the class's own family or of a child's, given its parents other than the class."""
        key = (node, others, self.strength if others else STRENGTH)
        if key not in self._votes:
            vote = self._class_vote(others) if node == self.target else self._child_vote(*key)
            if self._bytes > CACHE_BYTES:
                self._votes, self._bytes = {}, 0
            self._votes[key] = vote
            self._bytes += sum(part.nbytes for part in vote) + 1_000  # with what Python keeps about them
        return self._votes[key]

    def _child_vote(self, child: int, others: tuple[int, ...], strength: float) -> Vote:
        if others:
            coarse = self.vote(child, others[:-1])
        else:  # P(child), the same for every class, which so gives away no case's class
            shares, states = self._shares(child), self.cases.codes[child]
            coarse = Vote(np.outer(shares, np.ones(self.n_classes)), states.astype(np.uint32), shares[states])
        return refine(self.training, coarse, np.array([child, *others], np.int64), strength)

    def _class_vote(self, parents: tuple[int, ...]) -> Vote:
        """The rows are left as counts: dividing each by its sum would change no odds."""
        counts, cells = self.cases.count([*parents, self.target]), self.cases.cells([*parents, self.target])
        prior = STRENGTH * self._shares(self.target)
        own = np.maximum(counts.ravel()[cells] - self.cases.weights, 0) + prior[self.cases.codes[-1]]
        return Vote((counts + prior).reshape(-1, self.n_classes), (cells // self.n_classes).astype(np.uint32), own)

    def _shares(self, variable: int) -> np.ndarray:
        """P(variable), with one case spread over its states so that none is impossible."""
        counts = self.by_class[0].sum(axis=1) if variable == self.target else self.by_class[variable].sum(axis=0)
        return (counts + 1 / len(counts)) / (counts.sum() + 1)


def _flows(counts: np.ndarray) -> np.ndarray:
    """For each interval the shares that go down and up, from the counts by class and interval.

    Neighbours exchange equal numbers of cases, so P(interval) stays as it is. They exchange fewer the more their
    classes differ (by Bhattacharyya's overlap), so a sharp threshold stays sharp.
    """
    cases = np.maximum(counts.sum(axis=0), 1e-100)
    shares = counts / cases
    exchanged = np.minimum(cases[:-1], cases[1:]) * np.sqrt(shares[:, :-1] * shares[:, 1:]).sum(axis=0)
    flows = np.zeros((len(cases), 2))
    flows[1:, 0], flows[:-1, 1] = exchanged / cases[1:], exchanged / cases[:-1]
    return flows
