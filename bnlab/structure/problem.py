"""A table with all that the user said about it. It fits and scores any structure over its variables."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bnlab.caching import cached_property
from bnlab.data.cases import Bins, Cases, read_cases
from bnlab.data.counting import on_grid
from bnlab.data.units import check_table
from bnlab.data.variable import MISSING, Variable, is_missing
from bnlab.errors import InputError, check_choice, listing
from bnlab.evolution.parallel import limits
from bnlab.network.equivalence import reversible_edges
from bnlab.network.fitting import fit_cases
from bnlab.network.model import Network
from bnlab.network.priors import Prior, check_prior
from bnlab.regression.stepwise import Regression, can_regress, regress
from bnlab.structure.cache import make_cache
from bnlab.structure.choice import choose_score, trend_may_suit
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.missing import completed
from bnlab.structure.outcome.family import outcome_family, outcome_parents
from bnlab.structure.scorer import Scorer, make_scorer
from bnlab.structure.scores import ANALYST_SCORES
from bnlab.structure.trend import Moments, moments_of


def read_experiment(table: pd.DataFrame, bins: Bins, missing: str, interventions: Hashable) -> Cases:
    """The table's cases. The column `interventions`, if there is one, names the variable that was set in each row."""
    if interventions is None:
        return read_cases(table, bins, missing)
    check_table(table)
    column = table[check_choice("column", interventions, table.columns)]
    cases = read_cases(table.drop(columns=[interventions]), bins, missing)
    names = Variable(interventions, tuple(cases.names))
    for value in column.unique():
        if not is_missing(value) and names.find(value) is None:
            raise InputError(
                f"Column {interventions!r} holds {value!r}, which is no variable. Leave a cell empty where nothing "
                f"was set, or name one of {listing(cases.names)}."
            )
    return replace(cases, interventions=names.encode(column))


def prior_under(score: str, prior: Prior | None) -> Prior:
    """The user's prior, or else the one that goes with the score."""
    if prior is None:
        return "auto" if score in ANALYST_SCORES else 1.0
    return check_prior(prior)


@dataclass(frozen=True, eq=False)
class LearningProblem:
    """A structure is a row (parent, child) for each edge, by position."""

    cases: Cases
    constraints: Constraints
    score: str = "auto"
    prior: Prior = "auto"
    ess: float = 1.0
    order: np.ndarray | None = None  # the user's, which the constraints already enforce
    n_jobs: int = -1
    progress: bool = False
    outcome: int | None = None  # the variable whose CPT comes from a regression
    outcome_parents: Sequence[int] = ()  # they are chosen first, and the search has no say in them
    whole: "LearningProblem | None" = None  # of a replicate: the problem of the whole table
    _regressions: dict[tuple[int, ...], Regression] = field(default_factory=dict, init=False)

    @cached_property
    def scored_by(self) -> str:
        """The score that a search maximises. "auto" chooses by the table alone, and a replicate keeps that choice."""
        if self.score != "auto":
            return self.score
        if self.whole is not None:
            return self.whole.scored_by
        return choose_score(self.complete, self.outcome, self.n_jobs) if trend_may_suit(self.cases) else "sparse"

    @cached_property
    def complete(self) -> Cases:
        """The cases that are counted: those of the table, with any missing values filled in."""
        return completed(self.cases, False, self.n_jobs, self.progress)

    @cached_property
    def for_trends(self) -> tuple[Cases, Moments]:
        """What the score "trend" needs: the cases with any missing values filled in its own way, and their moments."""
        cases = completed(self.cases, True, self.n_jobs, self.progress)
        with limits(n_jobs=self.n_jobs):
            return cases, moments_of(cases)

    def settled(self, outcome: Hashable, bins: Bins) -> "LearningProblem":
        """The problem with the outcome's parents and their cut points, which are chosen before a search."""
        if self.score not in ANALYST_SCORES or outcome is None:
            return self
        position = self.cases.index(outcome)
        if not can_regress(self.cases, position):
            return self
        cases, parents = outcome_family(self.cases, position, self.constraints, bins)
        return replace(self, cases=cases, outcome=position, outcome_parents=parents)

    def of_replicate(self, cases: Cases) -> "LearningProblem":
        """The same problem on a replicate's cases. It keeps the cut points and the choice of score.

        The outcome's parents are chosen anew.
        """
        parents = () if self.outcome is None else outcome_parents(cases, self.outcome, self.constraints)
        return replace(self, cases=cases, n_jobs=1, progress=False, outcome_parents=parents, whole=self)

    def for_search(self, entries: float | None) -> tuple[Scorer, Constraints]:
        """What a search works with. To it the outcome has no parents, but the score that its chosen parents earn.

        Nobody sees a replicate's score, so it is spared the second regression that this takes.
        """
        scorer = self._scorer(self.scored_by, entries)
        if self.outcome is None:
            return scorer, self.constraints
        if self.whole is None:
            alone = scorer._replace(cache=make_cache(1)).family(self.outcome, [])
            scorer.bonus[self.outcome] = self._family_score(scorer, self.outcome, self.outcome_parents) - alone
        allowed = self.constraints.allowed.copy()
        required = self.constraints.required.copy()
        allowed[self.outcome] = required[self.outcome] = False
        return scorer, self.constraints._replace(allowed=allowed, required=required)

    def with_outcome(self, found: np.ndarray) -> np.ndarray:
        """The structure that a search found, with the edges into the outcome added."""
        edges = np.array([(parent, self.outcome) for parent in self.outcome_parents], np.int32)
        return np.concatenate((np.asarray(found, np.int32).reshape(-1, 2), edges.reshape(-1, 2)))

    def score_of(self, structure: np.ndarray, score: str) -> float:
        """The structure's score of this name, which is not "auto"."""
        scorer = self._scorer(score, entries=len(self.cases.names))
        parents = parents_in(len(self.cases.names), structure)
        return float(sum(self._family_score(scorer, child, own) for child, own in enumerate(parents)))

    def has_the_cases_of(self, other: "LearningProblem") -> bool:
        """Whether the two problems score the same cases, cut at the same points."""
        ours = self.cases
        theirs = other.cases
        if ours.variables != theirs.variables or ours.numbers.keys() != theirs.numbers.keys():
            return False
        arrays = ("codes", "weights", "evidence", "interventions")
        return all(np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in arrays) and all(
            np.array_equal(ours.numbers[position], values, equal_nan=True)
            for position, values in theirs.numbers.items()
        )

    def network(self, structure: np.ndarray) -> Network:
        """The structure with its CPTs, and with its reversible edges marked."""
        parents = parents_in(len(self.cases.names), structure)
        regression = None if self.outcome is None else self.regression(parents[self.outcome])
        reversible = reversible_under(self.constraints, structure, self.cases.interventions)
        return fit_cases(self.cases, parents, self.prior, self.cases.named(reversible), regression=regression)

    def regression(self, parents: Sequence[int]) -> Regression:
        """The outcome's regression on these parents."""
        assert self.outcome is not None
        if tuple(parents) not in self._regressions:
            self._regressions[tuple(parents)] = regress(self.cases, self.outcome, parents)
        return self._regressions[tuple(parents)]

    def _scorer(self, score: str, entries: float | None) -> Scorer:
        if score == "trend":
            cases, moments = self.for_trends
            return make_scorer(cases, score, entries=entries, moments=moments)
        return make_scorer(self.complete, score, self.ess, entries)

    def _family_score(self, scorer: Scorer, child: int, parents: Sequence[int]) -> float:
        """The outcome's family has the likelihood of its regression, and pays for the coefficients of that."""
        if child != self.outcome:
            return scorer.family(child, parents)
        regression = self.regression(parents)
        counts = self.complete.count([*parents, child], self.complete.observed(child))
        log_likelihood = np.vdot(counts, np.log(regression.cpt(parents).clip(1e-300)))
        price = scorer.parameter_price * regression.n_coefficients + scorer.edge_price * len(parents)
        return float(on_grid(scorer.scales[child] * (log_likelihood - price), scorer.grid))


def reversible_under(
    constraints: Constraints, structure: np.ndarray, interventions: np.ndarray | None = None
) -> list[tuple[int, int]]:
    """The edges that neither the data nor the constraints orient. Setting a variable orients all its edges."""
    were_set = set() if interventions is None else set(np.unique(interventions).tolist()) - {MISSING}
    allowed = constraints.allowed
    required = constraints.required
    edges = sorted(map(tuple, structure.tolist()))

    def is_oriented(parent: int, child: int) -> bool:
        may_turn = allowed[parent, child] and allowed[child, parent] and not required[child, parent]
        return not may_turn or parent in were_set or child in were_set

    return reversible_edges(edges, [edge for edge in edges if is_oriented(*edge)])
