"""Two ways to estimate a classifier's CPTs from counts: with an even prior, and by backing off to smaller CPTs."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import expit, xlogy

from bnlab.classify.factors import ClassFactor, Training, child_factor, log_loss, multiply
from bnlab.data.cases import Cases
from bnlab.errors import check_cells

PRIOR = 1.0  # the cases that are spread evenly over each CPT, as in `fit(table, edges, prior=1)`
STRENGTH = 2.0  # how many cases a smaller CPT counts for; Laplace's rule has as many for two states
ESTIMATE_CACHE_BYTES = 32_000_000


class Estimates:
    """The factors of any family, under the textbook's even prior. The cases are complete, and the class is last.

    Where groups leave only a share of the counts as evidence, the prior grows instead, which gives the same CPT.
    """

    def __init__(self, cases: Cases, flows: np.ndarray | None = None) -> None:
        self.cases = cases
        self.labels = cases.codes[-1]
        self.sizes: list[int] = cases.sizes.tolist()
        self.target = len(self.sizes) - 1
        self.n_classes = self.sizes[-1]
        self.training = Training.of(cases, np.zeros((len(self.sizes), 1, 2)) if flows is None else flows)
        self.no_factor = self._alike_in_all_classes(np.zeros(len(self.labels)), np.ones(1))

    def factor(self, node: int, parents: Sequence[int]) -> ClassFactor:
        """What a family contributes to P(class | features). One that does not hold the class contributes nothing."""
        if node == self.target:
            return self._class_factor(parents)
        if self.target not in parents:
            return self.no_factor
        return self._child_factor(node, tuple([parent for parent in parents if parent != self.target]))

    def multiply(self, odds: np.ndarray, factor: ClassFactor, divide: bool = False) -> None:
        if factor is not self.no_factor:
            multiply(odds, factor, self.training.places, divide)

    def odds(self, factors: Iterable[ClassFactor]) -> np.ndarray:
        """For each row, left out, the odds of each other class against its own. Its own class holds 0."""
        odds = (self.labels[:, None] != np.arange(self.n_classes)).astype(float)
        for factor in factors:
            self.multiply(odds, factor)
        return odds

    def loss(self, odds: np.ndarray, factor: ClassFactor | None = None) -> float:
        """The mean log-loss of these odds, times one more factor."""
        return log_loss(odds, factor or self.no_factor, self.training.places, self.cases.weights)

    def _class_factor(self, parents: Sequence[int]) -> ClassFactor:
        """The factor of the class's own family. Its rows stay counts: dividing each by its sum would change no odds."""
        counts = self.cases.count([*parents, self.target]).reshape(-1, self.n_classes)
        cells = self.cases.cells(parents).astype(np.uint32)
        prior = self._class_prior(counts.size) / self.cases.evidence[self.target]
        left_out = np.maximum(counts[cells, self.labels] - self.training.left_out, 0) + prior[self.labels]

        members = self.training.members
        unit_and_cell = self.cases.units.ids[members] * len(counts) + cells[members]
        together = np.unique(unit_and_cell, return_inverse=True)[1]
        of_units = np.zeros((len(members), self.n_classes))
        np.add.at(of_units, (together, self.labels[members]), self.training.left_out[members])
        of_members = np.maximum(counts[cells[members]] - of_units[together], 0) + prior
        left_out[members] = of_members[np.arange(len(members)), self.labels[members]]
        return ClassFactor(counts + prior, cells, left_out, of_members)

    def _class_prior(self, n_cells: int) -> np.ndarray:
        return np.full(self.n_classes, PRIOR / n_cells)

    def _child_factor(self, child: int, others: tuple[int, ...]) -> ClassFactor:
        n_cpt_rows = self.n_classes * math.prod(self.sizes[parent] for parent in others)
        even = self._alike_in_all_classes(self.cases.codes[child], np.full(self.sizes[child], 1 / self.sizes[child]))
        strength = PRIOR / n_cpt_rows / self.cases.evidence[child]
        return child_factor(self.training, np.array([self.target, child, *others]), even, strength)

    def _alike_in_all_classes(self, codes: np.ndarray, shares: np.ndarray) -> ClassFactor:
        """The factor that gives a child's states these shares in every class, and so gives away no case's class."""
        cpt = shares[:, None].repeat(self.n_classes, axis=1)
        cells = codes.astype(np.uint32)
        return ClassFactor(cpt, cells, shares.take(cells), cpt[cells[self.training.members]])


class BackOffEstimates(Estimates):
    """The prior of a child's CPT is the CPT with its last parent dropped, and so on down to P(child).

    `strength` is for a child's parents other than the class. `smoothing` is the most of its count that an interval
    shares with each neighbour. `exponent` tempers the children's factors, if it is below 1.

    A CPT with the class alone has the cases to show a step between two intervals, and shares nothing across one. With
    further parents a cell has few cases, and needs its neighbours all the same.
    """

    def __init__(self, cases: Cases, strength: float = STRENGTH, smoothing: float = 0, exponent: float = 1) -> None:
        self.strength = strength
        self.exponent = exponent
        self.evidence = evidence_on_class(cases)
        target = len(cases.variables) - 1
        self.by_class = [cases.count([target, feature]) for feature in range(target)]
        numbers = [feature for feature, variable in enumerate(cases.variables) if smoothing and variable.cut_points]
        flows = np.zeros((len(cases.variables), cases.sizes[numbers].max(initial=1), 2))
        sharp_flows = flows.copy()
        for feature in numbers:
            n_intervals = len(cases.variables[feature].cut_points) + 1  # the state "(missing)" has no neighbour
            counts = self.by_class[feature][:, :n_intervals] * self.evidence[feature]
            flows[feature, :n_intervals] = _flows(counts, smoothing)
            sharp_flows[feature, :n_intervals] = _flows(counts, smoothing * _chances_of_no_step(counts))
        super().__init__(cases, flows)
        self.sharp_flows = sharp_flows
        self._factors: dict[tuple[int, tuple[int, ...], float], ClassFactor] = {}
        self._bytes = 0

    def factor(self, node: int, parents: Sequence[int]) -> ClassFactor:
        factor = super().factor(node, parents)
        return self._tempered(factor, self.sizes[node]) if self.exponent < 1 and self.target in parents else factor

    def cpt(self, child: int, parents: Sequence[int]) -> np.ndarray:
        """P(child | parents), with an axis for each parent and then the child's own."""
        check_cells(self.cases.names[child], [self.sizes[member] for member in (*parents, child)])
        if self.target not in parents:
            counts = self.cases.count([*parents, child]) * self.cases.evidence[child] + STRENGTH * self.shares(child)
            return counts / counts.sum(axis=-1, keepdims=True)
        axes = [*(parent for parent in parents[::-1] if parent != self.target), child, self.target]
        cpt = self.factor(child, parents).cpt.reshape([self.sizes[member] for member in axes])
        return np.ascontiguousarray(cpt.transpose([axes.index(member) for member in (*parents, child)]))

    def _class_prior(self, n_cells: int) -> np.ndarray:
        return STRENGTH * self.shares(self.target)

    def _child_factor(self, child: int, others: tuple[int, ...]) -> ClassFactor:
        strength = (self.strength if others else STRENGTH) / self.evidence[child]
        key = (child, others, strength)
        if key not in self._factors:
            if others:
                training = self.training
                smaller = self._child_factor(child, others[:-1])
            else:
                training = self.training._replace(flows=self.sharp_flows)
                smaller = self._alike_in_all_classes(self.cases.codes[child], self.shares(child))
            factor = child_factor(training, np.array([self.target, child, *others]), smaller, strength)
            if self._bytes > ESTIMATE_CACHE_BYTES:
                self._factors = {}
                self._bytes = 0
            self._factors[key] = factor
            self._bytes += sum(part.nbytes for part in factor) + 1_000  # with what Python keeps about them
        return self._factors[key]

    def _tempered(self, factor: ClassFactor, n_states: int) -> ClassFactor:
        """The factor drawn towards its mean over the classes. Its log-likelihood ratios shrink by the exponent."""
        cpt = factor.cpt.reshape(-1, n_states, self.n_classes)
        tempered = cpt**self.exponent * (cpt @ self.shares(self.target))[..., None] ** (1 - self.exponent)
        tempered = (tempered / tempered.sum(axis=1, keepdims=True)).reshape(factor.cpt.shape)
        own = (factor.cells, self.labels)
        of_members = factor.cells[self.training.members]
        return ClassFactor(
            tempered,
            factor.cells,
            tempered[own] * (factor.left_out / factor.cpt[own]) ** self.exponent,
            tempered[of_members] * (factor.of_members / factor.cpt[of_members]) ** self.exponent,
        )

    def shares(self, variable: int) -> np.ndarray:
        """P(variable), with one case spread over its states so that none is impossible."""
        counts = self.by_class[0].sum(axis=1) if variable == self.target else self.by_class[variable].sum(axis=0)
        return (counts + 1 / len(counts)) / (counts.sum() + 1)


def evidence_on_class(cases: Cases) -> np.ndarray:
    """For each variable, the share of the weights that is evidence on how it goes with the class.

    Groups inflate an association only as far as both its variables are alike within them.
    """
    return np.maximum(cases.evidence, cases.evidence[-1])


def _flows(counts: np.ndarray, smoothing: np.ndarray | float) -> np.ndarray:
    """For each interval the shares that go down and up, from the counts [class, interval].

    Neighbours exchange equal numbers of cases, so P(interval) stays as it is. They exchange fewer the more their
    classes differ (by Bhattacharyya's overlap).
    """
    cases = np.maximum(counts.sum(axis=0), 1e-100)
    shares = counts / cases
    overlaps = np.sqrt(shares[:, :-1] * shares[:, 1:]).sum(axis=0)
    exchanged = smoothing * np.minimum(cases[:-1], cases[1:]) * overlaps
    flows = np.zeros((len(cases), 2))
    flows[1:, 0] = exchanged / cases[1:]
    flows[:-1, 1] = exchanged / cases[:-1]
    return flows


def _chances_of_no_step(counts: np.ndarray) -> np.ndarray:
    """For each two neighbouring intervals, the probability that their classes have the same shares, by the BIC.

    Both ends of an interval may have been chosen to make it differ, each from as many places as there are cases. So a
    step must pay for two places too.
    """

    def log_likelihoods(counts: np.ndarray) -> np.ndarray:
        return xlogy(counts, counts).sum(axis=0) - xlogy(counts.sum(axis=0), counts.sum(axis=0))

    apart = log_likelihoods(counts)
    together = counts[:, :-1] + counts[:, 1:]
    gains = apart[:-1] + apart[1:] - log_likelihoods(together)
    n_parameters = np.count_nonzero(together, axis=0) - 1
    return expit(2 * math.log1p(counts.sum()) + n_parameters / 2 * np.log1p(together.sum(axis=0)) - gains)
