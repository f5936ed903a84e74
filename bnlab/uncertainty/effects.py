"""The effect of setting a cause, with its interval.

To know the effect, we need only the cause's parents: P(y | do(x)) = Σ_z P(z) P(y | x, z). Where the data cannot orient
an edge at the cause, each direction gives other parents, and so another answer (Maathuis, Kalisch and Bühlmann 2009).
The estimate takes all such neighbours for confounders, and the interval spans the answers under every direction. So
neither depends on which of the equivalent networks a search happened to return.

A learned network may omit weak confounders (leftover.py). The interval spans the answer with and without those too.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING
from bnlab.errors import MAX_CELLS, Argument, InputError, counted, listing
from bnlab.inference.sampling import SAMPLES
from bnlab.network.equivalence import orient
from bnlab.network.influence import rounded
from bnlab.network.means import checked_values, expected_value, holds_dates
from bnlab.network.model import Network, parts_of
from bnlab.network.separation import with_ancestors
from bnlab.plots.wording import percent
from bnlab.regression.selection import MAX_OUTCOME_CELLS
from bnlab.structure.dags import as_matrix, edges_of, parents_in
from bnlab.structure.outcome.cuts import finer_cases
from bnlab.structure.outcome.family import outcome_parents
from bnlab.structure.outcome.gaps import without_telling_gaps
from bnlab.structure.problem import LearningProblem, reversible_under
from bnlab.uncertainty.intervals import Intervals, percentile_interval, with_level
from bnlab.uncertainty.leftover import omitted_bias
from bnlab.uncertainty.replicates import REPLICATE_SAMPLES, Replicates

if TYPE_CHECKING:
    from networkx import DiGraph

MICROSECONDS_A_DAY = 86_400_000_000
CLEAR_BIAS = 2  # standard errors. Leftover confounding that is so clear is taken out of the estimate,
NOTABLE_BIAS = 0.1  # if it is also this share of the interval's width


class BackDoors(NamedTuple):
    """What one structure says about a cause and a target. Only neighbours that bear on the target count."""

    structure: np.ndarray  # to be fitted
    parents: list[int]  # in every equivalent network
    unsure: list[int]  # joined to the cause by a reversible edge. The target may be one.
    ways: list[list[int]]  # each set of the unsure ones that can be parents together
    has_path: bool  # from the cause to the target, in some equivalent network of the structure as it was learned
    has_firm_path: bool  # in all of them


@dataclass(frozen=True)
class EffectQuestion:
    """How far does setting each state of the cause move the target: the probability of each state, or its mean?"""

    cause: int
    target: int
    of_mean: bool

    def back_doors(self, problem: LearningProblem, structure: np.ndarray) -> BackDoors:
        import networkx as nx

        reversible = reversible_under(problem.constraints, structure, problem.cases.interventions)
        unsure = {a if b == self.cause else b for a, b in reversible if self.cause in (a, b)}
        parents = {a for a, b in structure.tolist() if b == self.cause} - unsure
        has_path = nx.has_path(self._graph(structure, reversible), self.cause, self.target)
        firm = [edge for edge in map(tuple, structure.tolist()) if edge not in reversible]
        has_firm_path = nx.has_path(self._graph(np.array(firm), []), self.cause, self.target)

        if self.target == problem.outcome:
            structure = _with_kept_edges(problem, structure, {self.cause, *parents}, unsure)
        graph = self._graph(structure, reversible)
        between = graph.subgraph(with_ancestors(graph, [self.cause, self.target]) - {self.cause})
        bearing = nx.node_connected_component(between.to_undirected(), self.target)
        parents = parents & bearing
        unsure = unsure & bearing
        if problem.cases.sizes[[*parents, *unsure, self.cause, self.target]].prod(dtype=float) > MAX_CELLS and unsure:
            name = problem.cases.names[self.cause]
            fact = f"Too many edges at {name!r} could point either way to allow for them all. Say what comes first, in "
            raise InputError(fact, Argument("tiers", ...), ".")
        # Two parents that are not joined would make a v-structure, which the data would have shown.
        cliques = nx.enumerate_all_cliques(graph.subgraph(unsure).to_undirected())
        ways = sorted(map(sorted, [[], *cliques]), key=lambda way: (-len(way), way))
        structure = self._towards_target(problem.cases, structure, reversible)
        return BackDoors(structure, sorted(parents), sorted(unsure), ways, has_path, has_firm_path)

    def _towards_target(self, cases: Cases, structure: np.ndarray, reversible: list[tuple[int, int]]) -> np.ndarray:
        """The equivalent network whose reversible edges point to the target, and then to the cause, where they can.

        Equivalent networks smooth their CPTs differently. So it must not be the search that picks one of them.
        """

        def lateness(node: int) -> tuple[bool, bool, bytes]:
            return node == self.target, node == self.cause, cases.codes[node].tobytes()

        directed = [edge for edge in map(tuple, structure.tolist()) if edge not in reversible]
        undirected = [(min(edge, key=lateness), max(edge, key=lateness)) for edge in reversible]
        undirected.sort(key=lambda edge: (lateness(edge[1]), lateness(edge[0])))
        while undirected:
            directed, undirected = orient([*directed, undirected[-1]], undirected[:-1])
        return np.array(sorted(directed), structure.dtype).reshape(-1, 2)

    def answers(self, network: Network, doors: BackDoors, samples: int) -> np.ndarray:
        """The differences as the estimate has them, and then under each of the ways."""
        estimate = [node for node in doors.unsure if node != self.target]
        sets = [tuple(doors.parents + way) for way in (estimate, *doors.ways)]
        found = {adjusted: self._differences(network, doors, adjusted, samples) for adjusted in set(sets)}
        return np.array([found[adjusted] for adjusted in sets])

    def _differences(self, network: Network, doors: BackDoors, adjusted: Sequence[int], samples: int) -> np.ndarray:
        """Each state of the cause against its first, if these variables are its parents."""
        parts = parts_of(network)
        cause = parts.nodes[self.cause]
        target = parts.nodes[self.target]
        own_parents = set(parts.parents[self.cause]).intersection(doors.parents + doors.unsure)
        if self.target in adjusted:  # what causes the cause is not moved by it
            outcomes = np.ones((len(cause.states), len(target.states)))
        elif own_parents == set(adjusted):
            outcomes = np.array([network.query(target.name, do={cause.name: x}, samples=samples) for x in cause.states])
        else:
            joint = network.query(parts.names([*adjusted, self.cause, self.target]), samples=samples)
            outcomes = _adjustment_formula(joint.to_numpy().reshape(-1, len(cause.states), len(target.states)))
        if not self.of_mean:
            return rounded(outcomes[1:] - outcomes[0]).ravel()
        means = expected_value(target, outcomes) / (MICROSECONDS_A_DAY if holds_dates(target) else 1)
        return np.where(np.isclose(means[1:], means[0], rtol=1e-12, atol=0), 0, means[1:] - means[0])

    def on_paths(self, structure: np.ndarray) -> set[int]:
        """The mediators and the target; or nothing, if no directed path leads there from the cause."""
        import networkx as nx

        graph = self._graph(structure, [])
        return nx.descendants(graph, self.cause) & with_ancestors(graph, [self.target])

    def confounders(self, problem: LearningProblem, structure: np.ndarray) -> tuple[list[int], list[int]]:
        """Of the variables that may come before the cause: those that the CPTs on its paths hold, and the others."""
        import networkx as nx

        graph = self._graph(structure, [])
        on_paths = self.on_paths(structure)
        later = {self.cause, self.target} | nx.descendants(graph, self.cause) | nx.descendants(graph, self.target)
        held = {parent for child in on_paths for parent in graph.predecessors(child)} - later
        may_be_earlier = set(np.flatnonzero(problem.constraints.allowed[self.cause]).tolist())
        return sorted(held), sorted(may_be_earlier - later - held) if on_paths else []

    def leftover(self, problem: LearningProblem, cases: Cases, structure: np.ndarray) -> np.ndarray | float:
        """How much too high the differences are, because the structure omits confounders."""
        included, omitted = self.confounders(problem, structure)
        if not omitted:
            return 0.0
        target = problem.cases.with_means().variables[self.target] if self.of_mean else cases.variables[self.target]
        by_state = np.eye(len(target.states))
        if self.of_mean:
            by_state = checked_values(target)[:, None] / (MICROSECONDS_A_DAY if holds_dates(target) else 1)
        codes = cases.codes[self.target]
        outcomes = np.where((codes == MISSING)[:, None], np.nan, by_state[codes])
        return omitted_bias(cases, self.cause, outcomes, included, omitted).ravel()

    def _graph(self, structure: np.ndarray, reversible: Collection[tuple[int, int]]) -> "DiGraph":
        """The structure, in which a reversible edge points both ways."""
        import networkx as nx

        graph = nx.DiGraph([*map(tuple, structure.tolist()), *((child, parent) for parent, child in reversible)])
        graph.add_nodes_from([self.cause, self.target])
        return graph


def _adjustment_formula(joint: np.ndarray) -> np.ndarray:
    """Σ_z P(z) P(y | x, z), from the joint [z, x, y]. A z that never comes with some x is left out for that x."""
    of_z_and_x = joint.sum(axis=2, keepdims=True)
    of_z = of_z_and_x.sum(axis=1, keepdims=True)
    sums = (of_z * joint / np.where(of_z_and_x > 0, of_z_and_x, 1)).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return sums / sums.sum(axis=1, keepdims=True)


def _with_kept_edges(problem: LearningProblem, structure: np.ndarray, kept: set[int], also: set[int]) -> np.ndarray:
    """The structure in which these variables are parents of the outcome too, as far as the knowledge allows.

    Else selection would turn a weak effect into exactly 0, or leave out a confounder. If the outcome's CPT gets too
    large, the second set and its former parents compete for the room.
    """
    outcome = problem.outcome
    sizes = problem.cases.sizes
    constraints = problem.constraints
    assert outcome is not None
    matrix = as_matrix(len(sizes), structure)
    required = constraints.required.copy()
    required[outcome, list(kept)] |= constraints.allowed[outcome, list(kept)]
    wanted = matrix | required
    wanted[outcome, list(also)] |= constraints.allowed[outcome, list(also)]
    if (wanted == matrix).all():
        return structure
    if sizes[outcome] * sizes[wanted[outcome]].prod(dtype=float) > MAX_OUTCOME_CELLS:
        parents = outcome_parents(problem.cases, outcome, constraints._replace(allowed=wanted, required=required))
        wanted[outcome] = np.isin(np.arange(len(sizes)), parents)
    return edges_of(wanted)


def estimate_effect(
    replicates: Replicates,
    structures: Sequence[np.ndarray],
    question: EffectQuestion,
    level: float,
    fixed_cuts: Collection[int],
    is_learned: bool,
) -> Intervals:
    """The result of `BootstrapResult.effect`. The first structure is that of the whole table."""
    problem = replicates.problem
    if question.of_mean:
        checked_values(problem.cases.with_means().variables[question.target])
    whole, *others = all_doors = [question.back_doors(problem, structure) for structure in structures]
    numbers = {*whole.parents, *whole.unsure, *question.on_paths(whole.structure)} - {question.target}
    if question.of_mean and question.target != problem.outcome:
        numbers.add(question.target)
    replicates, finer = _for_effects(replicates, all_doors, sorted(numbers.difference(fixed_cuts)))
    cause, target = (replicates.problem.cases.variables[node] for node in (question.cause, question.target))

    def answers(number: int | None) -> np.ndarray:
        """Those of `question.answers`, and last the first of them without its leftover confounding."""
        doors, samples = (whole, SAMPLES) if number is None else (others[number], REPLICATE_SAMPLES)
        found = question.answers(replicates.network(number, doors.structure), doors, samples)
        cases = replicates.problem.cases if number is None else replicates.drawn_cases(number)
        leftover = question.leftover(replicates.problem, cases, doors.structure) if is_learned else 0
        bound = np.inf if question.of_mean else 1
        return np.vstack([found, np.clip(found[0] - leftover, -bound, bound)])

    found = answers(None)
    spans = replicates.ask(answers, len(others))
    low, high = _spanning_interval(found, spans, level)
    by_network, *by_way, corrected = found
    is_biased = _is_clear(by_network - corrected, [span[0] - span[-1] for span in spans], high - low)
    if is_biased:  # the replicates omit still more, so their spread is laid around the estimate too
        centred_low, centred_high = _spanning_interval(found, spans + (found - np.median(spans, axis=0)), level)
        low = np.minimum(low, centred_low)
        high = np.maximum(high, centred_high)
    estimate = corrected if is_biased else by_network
    omitted = question.confounders(problem, whole.structure)[1] if is_biased else []

    baseline, *states = cause.states
    levels = {"state": states} if question.of_mean else {"state": states, "target_state": target.states}
    rows = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)
    table = Intervals(rows.assign(difference=estimate, low=low, high=high))
    path = float(np.mean([doors.has_path for doors in others]))
    names = problem.cases.names
    sentences = [f"Setting {cause.name} to each state, against setting it to {baseline}."]
    sentences += _assumptions(problem, question, others, is_learned)
    if not table[["low", "high"]].any(axis=None) and path < 1:
        table[["low", "high"]] = np.nan
        sentences.append("That is too few for an interval. A missing path does not show that there is no effect.")
    if whole.unsure:
        sentences += _directions(names, question, whole, table, np.array(by_way))
    if omitted:
        sentences.append(_correction(names, question, omitted, table, by_network))
    if finer:
        sentences.append(f"For this effect, finer intervals are used for {listing(names[node] for node in finer)}.")
    table.attrs = {
        "cause": cause.name,
        "baseline": baseline,
        "target": target.name,
        "path": path,
        "adjusted_for": [names[node] for node in whole.parents + whole.unsure if node != question.target],
        "unsure": [names[node] for node in whole.unsure],
        "by_regression": [names[node] for node in omitted],
    }
    return with_level(table, level, len(spans), sentences)


def _is_clear(bias: np.ndarray, in_replicates: Sequence[np.ndarray], widths: np.ndarray) -> bool:
    """Whether the leftover confounding of any difference is more than chance, and large enough to matter."""
    least = np.maximum(CLEAR_BIAS * np.std(in_replicates, axis=0), NOTABLE_BIAS * widths)
    return bool((abs(bias) > least).any())


def _spanning_interval(found: np.ndarray, spans: Sequence[np.ndarray], level: float) -> tuple[np.ndarray, np.ndarray]:
    """From the lower end for each replicate's least answer, to the upper end for its greatest."""
    low, _ = percentile_interval(found.min(axis=0), np.array([span.min(axis=0) for span in spans]), level)
    _, high = percentile_interval(found.max(axis=0), np.array([span.max(axis=0) for span in spans]), level)
    return low, high


def _for_effects(
    replicates: Replicates, all_doors: Sequence[BackDoors], numbers: Sequence[int]
) -> tuple[Replicates, list[int]]:
    """Replicates whose variables suit an effect, and those of these variables that are cut more finely there.

    Within a wide interval a confounder goes on confounding, and a mediator or a target's mean moves unseen. And a cell
    may be empty because of the outcome, so a state that says so must not be adjusted for.
    """
    problem = replicates.problem
    cases = without_telling_gaps(problem.cases)
    if problem.prior == "auto":  # an even prior could not fill the many rows
        families = {
            (*parents, child)
            for doors in all_doors
            for child, parents in enumerate(parents_in(len(cases.names), doors.structure))
        }
        cases = finer_cases(cases, numbers, [list(family) for family in families])
    if cases.variables == problem.cases.variables:
        return replicates, []
    before = problem.cases.variables
    after = cases.variables
    finer = [node for node in numbers if after[node].cut_points != before[node].cut_points]
    return replace(replicates, problem=replace(problem, cases=cases)), finer


def _assumptions(
    problem: LearningProblem, question: EffectQuestion, all_doors: Sequence[BackDoors], is_learned: bool
) -> list[str]:
    cause = problem.cases.names[question.cause]
    target = problem.cases.names[question.target]
    arrows = "learned" if is_learned else "given"
    left_out = f"no common cause of {cause} and {target} is left out"
    sentences = [f"This assumes that the {arrows} arrows are causes, and that {left_out}."]
    opening = "There"
    if (
        is_learned
        and question.target == problem.outcome
        and problem.constraints.allowed[question.target, question.cause]
    ):
        sentences.append(f"The model of {target} keeps {cause} and its parents here.")
        opening = "As first learned, there"
    path = sum(doors.has_path for doors in all_doors) / len(all_doors)
    unsure = sum(doors.has_path and not doors.has_firm_path for doors in all_doors) / len(all_doors)
    ending = f", and in {percent(unsure)} it needs an edge that could point either way." if unsure else "."
    return [
        *sentences,
        f"{opening} is a directed path in {percent(path)} of {counted(len(all_doors), 'replicate')}{ending}",
    ]


def _directions(
    names: Sequence[object], question: EffectQuestion, doors: BackDoors, table: pd.DataFrame, by_way: np.ndarray
) -> list[str]:
    """The answer under each direction of the unsure edges, for the row in which they differ most."""
    cause = names[question.cause]
    row = _last_largest(np.ptp(by_way, axis=0))

    def supposing(way: list[int]) -> str:
        if not way:
            return f"{cause} causes {listing(names[node] for node in doors.unsure)}"
        return f"{listing(names[node] for node in way)} {'causes' if len(way) == 1 else 'cause'} {cause}"

    answers = [
        f"{_figure(question, found[row])} if {supposing(way)}" for way, found in zip(doors.ways, by_way, strict=True)
    ]
    sentences = [
        f"The data do not say which way the arrow points between {cause} and {listing(names[k] for k in doors.unsure)}."
    ]
    if confounders := [names[node] for node in doors.unsure if node != question.target]:
        sentences.append(f"The difference adjusts for {listing(confounders)}, and the interval spans every direction.")
    else:
        sentences.append(f"The difference takes {cause} for the cause, and the interval spans both directions.")
    return [*sentences, f"For {_row_in_words(names, question, table, row)}, it is {'; '.join(answers)}."]


def _correction(
    names: Sequence[object], question: EffectQuestion, omitted: list[int], table: pd.DataFrame, by_network: np.ndarray
) -> str:
    """The network's own answer, for the row in which the leftover confounding is largest."""
    row = _last_largest(abs(by_network - table["difference"].to_numpy()))
    return (
        f"For {_row_in_words(names, question, table, row)} the network gives {_figure(question, by_network[row])}, but "
        f"it omits weak confounders. So a regression adjusts for {counted(len(omitted), 'more variable')}, and the "
        "interval spans both answers."
    )


def _last_largest(values: np.ndarray) -> int:
    return len(values) - 1 - int(values.round(9)[::-1].argmax())


def _row_in_words(names: Sequence[object], question: EffectQuestion, table: pd.DataFrame, row: int) -> str:
    target = names[question.target]
    moved = f"the mean of {target}" if question.of_mean else f"{target} = {table['target_state'][row]}"
    return f"{names[question.cause]} = {table['state'][row]} and {moved}"


def _figure(question: EffectQuestion, difference: float) -> str:
    if question.of_mean:
        return np.format_float_positional(difference, 3, fractional=False, trim="-")
    return f"{round(difference, 2) + 0.0:.2f}"
