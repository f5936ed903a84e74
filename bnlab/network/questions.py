"""The questions that a network answers, by position. Each is exact where it can be, and else estimated."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from bnlab.data.variable import MISSING
from bnlab.errors import Argument, InputError, check_choice, check_integer, warn
from bnlab.inference import engine, sampling
from bnlab.inference.arrays import Arrays, as_cpts, rows_of
from bnlab.inference.engine import TooLargeError
from bnlab.inference.evidence import Evidence, with_findings
from bnlab.inference.junction_tree import MAXIMISED, NEEDED, relevant_nodes
from bnlab.network.parts import Parts

INFERENCE_METHODS = ("auto", "exact", "likelihood_weighting")
FEW_SAMPLES = 100  # an estimate that rests on fewer is off by 0.05 or so
MAX_SEPARATE_QUERIES = 100  # in `marginals`; more would cost much more than the rounding that they avoid

ExactOrEstimated = TypeVar("ExactOrEstimated")


class Method:
    """How one call finds its answers: exactly, by likelihood weighting, or ("auto") by the first that is possible."""

    def __init__(self, name: str = "auto", samples: int = sampling.SAMPLES, seed: int = 0) -> None:
        self.name = check_choice("method", name, INFERENCE_METHODS)
        self.samples = samples
        self.seed = seed
        self.fewest = math.inf  # the effective samples behind the call's worst estimate

    @property
    def standard_error(self) -> float:
        """The most for any probability of this call, which is that of a probability of ½. It is 0 if all are exact."""
        return 0.5 / math.sqrt(self.fewest)

    def answer(
        self, exact: Callable[[], ExactOrEstimated], estimated: Callable[[], ExactOrEstimated]
    ) -> ExactOrEstimated:
        """The exact answer, or else the estimated one."""
        if self.name != "likelihood_weighting":
            try:
                return exact()
            except TooLargeError:
                if self.name == "exact":
                    raise
        return self.estimated(estimated)

    def estimated(self, estimate: Callable[[], ExactOrEstimated]) -> ExactOrEstimated:
        """The estimated answer. The user is told if it was not asked for, or is poor."""
        self.samples = check_integer("samples", self.samples, 1, sampling.MAX_SAMPLES)
        self.seed = check_integer("seed", self.seed)
        answer = estimate()
        if self.name == "auto":
            warn(
                "The network is too dense for an exact answer, so these are estimates by likelihood weighting "
                f"from {self.samples:,} samples. A probability may be off by about {2 * self.standard_error:.1g}."
            )
        if self.fewest < min(FEW_SAMPLES, self.samples / 2):
            worth = f"{self.samples:,} samples are worth only {self.fewest:.0f}"
            warn(f"The evidence is so rare that {worth}. Raise ", Argument("samples", ...), ".")
        return answer

    def estimate(
        self,
        evidence: Evidence,
        queries: Sequence[Sequence[int]],
        scored: np.ndarray | None = None,
        may_be_impossible: bool = False,
    ) -> sampling.Estimate:
        """Likelihood weighting with this call's samples and seed."""
        scored = evidence.net.has_zero if scored is None else scored
        estimate = sampling.likelihood_weighting(evidence, queries, scored, self.samples, self.seed)
        if estimate.effective_samples or not may_be_impossible:
            self.note(estimate.effective_samples)
        return estimate

    def note(self, effective_samples: float) -> None:
        """Remember how many samples an estimate rests on. None at all is an error."""
        if not effective_samples:
            rare = f"too rare for {self.samples:,} samples"
            raise InputError(
                f"The evidence is impossible, or {rare}. Check it, or raise ", Argument("samples", ...), "."
            )
        self.fewest = min(self.fewest, effective_samples)


def exact_posterior(evidence: Evidence, query: Sequence[int]) -> np.ndarray:
    """The joint posterior of these variables; zeros if the evidence is impossible."""
    # Only a CPT with a zero can make evidence impossible, so only those count beside what the query needs.
    return engine.exact_joint(evidence, query, evidence.net.has_zero)[0]


def posteriors(evidence: Evidence, queries: Sequence[Sequence[int]], method: Method) -> list[np.ndarray]:
    """The joint posterior of each list of variables; zeros if the evidence is impossible."""
    return method.answer(
        lambda: [exact_posterior(evidence, query) for query in queries],
        lambda: method.estimate(evidence, queries).posteriors,
    )


def marginals(parts: Parts, evidence: Evidence, method: Method) -> list[np.ndarray]:
    """Every variable's posterior; zeros if the evidence is impossible."""
    queries = [[node] for node in range(len(parts.nodes))]
    return method.answer(lambda: _exact_marginals(parts, evidence), lambda: method.estimate(evidence, queries)[0])


def _exact_marginals(parts: Parts, evidence: Evidence) -> list[np.ndarray]:
    separate = _below_rounded_rows(parts, evidence)
    try:
        found = _propagate(evidence, sorted(set(parts.order) - set(separate)), NEEDED)
    except TooLargeError:  # a query needs only ancestors, so it may still fit; if not, the deepest variable fails first
        found = {}
        separate = list(reversed(parts.order))
    found |= {node: exact_posterior(evidence, [node]) for node in separate}
    return [found[node] / (found[node].sum() or 1) for node in range(len(found))]


def _below_rounded_rows(parts: Parts, evidence: Evidence) -> list[int]:
    """The barren variables whose rows sum to 1 only within rounding, and their descendants.

    A query prunes barren variables. A propagation would let their rounding move others by up to 1e-6, so they get a
    query each, unless they are many.
    """
    needed = set(_ancestors_of(evidence).tolist())
    separate: set[int] = set()
    for node in parts.order:
        if node not in needed and (parts.is_rounded[node] or not separate.isdisjoint(parts.parents[node])):
            separate.add(node)
    return sorted(separate) if len(separate) <= MAX_SEPARATE_QUERIES else []


def _ancestors_of(evidence: Evidence) -> np.ndarray:
    """The variables with evidence, and their ancestors."""
    return relevant_nodes(evidence.net, evidence.codes[:, 0].astype(np.int64), np.ones(len(evidence.codes), bool))


def family_marginals(parts: Parts) -> list[np.ndarray]:
    """For each variable the joint distribution of its parents and itself, shaped like its CPT."""
    net = parts.arrays
    shapes = [cpt.shape for cpt in parts.cpts]
    try:
        counts, _ = engine.expected_counts(net, np.full((len(shapes), 1), NEEDED, np.int16), np.ones(1))
        return as_cpts(net, counts, shapes)
    except TooLargeError:
        families = [[*parents, node] for node, parents in enumerate(parts.parents)]
        return Method().estimate(with_findings(net, {}), families).posteriors


def most_probable(evidence: Evidence, nodes: list[int]) -> list[int] | None:
    """The states of these variables that are most probable together, or None if the evidence is impossible."""
    try:
        choices = _propagate(evidence, nodes, MAXIMISED).values()
    except TooLargeError:
        raise TooLargeError("Ask about fewer variables, or estimate their joint posterior with query.") from None
    return [int(choice.argmax()) for choice in choices] if all(choice.any() for choice in choices) else None


def most_probable_rows(net: Arrays, codes: np.ndarray, is_wanted: np.ndarray, method: Method) -> np.ndarray:
    """The cases with the states that are most probable together for the wanted variables. An impossible one stays.

    Where that is too large, each variable in turn takes its most probable state, given those that came before it.
    """
    cases, positions = engine.distinct_cases(codes)
    too_large = []
    for case in cases.T:
        nodes = np.flatnonzero(is_wanted & (case == MISSING)).tolist()
        try:
            case[nodes] = most_probable(Evidence(net, case[:, None].copy()), nodes) or MISSING
        except TooLargeError:
            too_large.append((case, nodes))

    def estimate() -> None:
        for case, nodes in too_large:
            for node in nodes:
                case[node] = method.estimate(Evidence(net, case[:, None]), [[node]]).posteriors[0].argmax()

    if too_large:
        method.estimated(estimate)
    return cases[:, positions]


def _propagate(evidence: Evidence, nodes: list[int], role: int) -> dict[int, np.ndarray]:
    """Up the junction tree and down again: each variable's expected counts in one case, summed over its parents."""
    net = evidence.net
    codes = evidence.codes.copy()
    codes[nodes] = np.where(codes[nodes] < 0, role, codes[nodes])
    counts, _ = engine.expected_counts(net, codes, np.ones(1))
    return {node: rows_of(net, node, counts).sum(axis=0) for node in nodes}


def row_posteriors(
    net: Arrays, codes: np.ndarray, query: list[int], scored: np.ndarray, method: Method
) -> tuple[np.ndarray, np.ndarray]:
    """`find_posteriors`, with an estimate for each case that is too large."""
    if method.name == "likelihood_weighting":
        found = np.zeros((codes.shape[1], *net.sizes[query]))
        log_evidence = np.full(codes.shape[1], math.nan)
    else:
        found, log_evidence = engine.find_posteriors(net, codes, query, scored, may_skip=method.name == "auto")
    left = np.flatnonzero(np.isnan(log_evidence))

    def estimate() -> None:
        cases, positions = engine.distinct_cases(codes[:, left])
        cases[query] = MISSING
        estimates = [method.estimate(Evidence(net, case[:, None]), [query], scored) for case in cases.T]
        for row, position in zip(left, positions, strict=True):
            (found[row],), log_evidence[row], _ = estimates[position]

    if len(left):
        method.estimated(estimate)
    return found, log_evidence


def sample(evidence: Evidence, n: int, seed: int) -> np.ndarray | None:
    """Cases from the posterior, laid out like `Cases.codes`; or None if the evidence is impossible."""
    net = evidence.net
    case = evidence.codes[:, 0]
    rng = np.random.default_rng(seed)
    if (case == MISSING).all():
        return sampling.forward_sample(net, sampling.cpt_factors(net, net.order), case, n, rng)
    method = Method(samples=min(max(n, sampling.SAMPLES), sampling.MAX_SAMPLE_CELLS // len(case)))

    def exact() -> np.ndarray | None:
        """The junction tree draws the ancestors of the evidence. Every other variable follows its own CPT."""
        factors = engine.posterior_factors(evidence)
        barren = sampling.cpt_factors(net, net.order[~np.isin(net.order, _ancestors_of(evidence))])
        return None if factors is None else sampling.forward_sample(net, factors + barren, case, n, rng)

    def estimated() -> np.ndarray:
        """Importance resampling: weighted cases are drawn again, in proportion to their weights."""
        codes, log_weights = sampling.weighted_sample(evidence, net.order, method.samples, (seed,))
        weights = np.exp(log_weights - np.nan_to_num(log_weights.max()))
        method.note(weights.sum() ** 2 / max((weights**2).sum(), 1))
        return codes[:, rng.choice(len(weights), n, p=weights / weights.sum())]

    return method.answer(exact, estimated)
