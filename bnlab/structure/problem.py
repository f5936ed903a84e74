"""A table with all that the user said about it. It fits and scores any structure over its variables."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bnlab.data.cases import Bins, Cases, check_table, read_cases
from bnlab.data.variable import MISSING, Variable, is_missing
from bnlab.errors import InputError, check_choice, listing
from bnlab.network.equivalence import reversible_edges
from bnlab.network.fitting import fit_cases
from bnlab.network.model import Network
from bnlab.network.priors import Prior, check_prior
from bnlab.regression.stepwise import can_regress, regress
from bnlab.structure.cache import make_cache
from bnlab.structure.constraints import Constraints
from bnlab.structure.dags import parents_in
from bnlab.structure.missing import completed
from bnlab.structure.outcome import choose_family
from bnlab.structure.scores import Scorer, family_score, make_scorer, on_scorers_grid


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
    return check_prior(("auto" if score == "auto" else 1) if prior is None else prior)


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
    is_replicate: bool = False
    _regressions: dict[tuple[int, ...], tuple[np.ndarray, int]] = field(default_factory=dict, init=False)

    @cached_property
    def complete(self) -> Cases:
        """The cases that are scored: those of the table, with any missing values filled in."""
        return completed(self.cases, self.n_jobs, self.progress)

    def settled(self, table: pd.DataFrame, outcome: Hashable, bins: Bins, missing: str) -> "LearningProblem":
        """The problem with all that is chosen before a search: the outcome's parents, and their cut points."""
        if self.score != "auto" or outcome is None or not can_regress(self.cases, self.cases.index(outcome)):
            return self
        position = self.cases.index(outcome)
        cases, parents = choose_family(table, self.cases, position, self.constraints, bins, missing)
        return replace(self, cases=cases, outcome=position, outcome_parents=parents)

    def of_replicate(self, cases: Cases) -> "LearningProblem":
        """The same problem on a replicate's cases. It keeps the cut points, and chooses the outcome's parents anew."""
        problem = replace(self, cases=cases, n_jobs=1, progress=False, is_replicate=True)
        if self.outcome is None:
            return problem
        _, parents = choose_family(None, cases, self.outcome, self.constraints, None, "unknown")
        return replace(problem, outcome_parents=parents)

    def for_search(self, entries: float | None) -> tuple[Scorer, Constraints]:
        """What a search works with. To it the outcome has no parents, but the score that its chosen parents earn.

        Nobody sees a replicate's score, so it is spared the second regression that this takes.
        """
        scorer = make_scorer(self.complete, self.score, self.ess, entries)
        if self.outcome is None:
            return scorer, self.constraints
        if not self.is_replicate:
            alone = family_score(scorer._replace(cache=make_cache(1)), self.outcome, np.empty(0, np.int64))
            scorer.bonus[self.outcome] = self._family_score(scorer, self.outcome, self.outcome_parents) - alone
        allowed, required = self.constraints.allowed.copy(), self.constraints.required.copy()
        allowed[self.outcome] = required[self.outcome] = False
        return scorer, self.constraints._replace(allowed=allowed, required=required)

    def with_outcome(self, found: np.ndarray) -> np.ndarray:
        """The structure that a search found, with the edges into the outcome added."""
        edges = np.array([(parent, self.outcome) for parent in self.outcome_parents], np.int32)
        return np.concatenate((np.asarray(found, np.int32).reshape(-1, 2), edges.reshape(-1, 2)))

    def score_of(self, structure: np.ndarray, score: str) -> float:
        """The structure's score of this name."""
        scorer = make_scorer(self.complete, score, self.ess, entries=len(self.cases.names))
        parents = parents_in(len(self.cases.names), structure)
        return float(sum(self._family_score(scorer, child, own) for child, own in enumerate(parents)))

    def network(self, structure: np.ndarray) -> Network:
        """The structure with its CPTs, and with its reversible edges marked."""
        parents = parents_in(len(self.cases.names), structure)
        models = {} if self.outcome is None else {self.outcome: self.regression(parents[self.outcome])[0]}
        reversible = reversible_under(self.constraints, structure, self.cases.interventions)
        return fit_cases(self.cases, parents, self.prior, self.cases.named(reversible), models=models)

    def regression(self, parents: Sequence[int]) -> tuple[np.ndarray, int]:
        """The outcome's regression on these parents as a CPT, and its number of coefficients."""
        assert self.outcome is not None
        if tuple(parents) not in self._regressions:
            regression = regress(self.cases, self.outcome, parents)
            self._regressions[tuple(parents)] = regression.cpt(parents), regression.model.coefficients.size
        return self._regressions[tuple(parents)]

    def _family_score(self, scorer: Scorer, child: int, parents: Sequence[int]) -> float:
        if child != self.outcome:
            return family_score(scorer, child, np.array(parents, np.int64))
        cpt, n_coefficients = self.regression(parents)
        counts = self.complete.count([*parents, child], self.complete.observed(child))
        charge = scorer.parameter_price * n_coefficients + scorer.edge_price * len(parents)
        return on_scorers_grid(scorer, np.vdot(counts, np.log(cpt.clip(1e-300))) - charge)


def reversible_under(
    constraints: Constraints, structure: np.ndarray, interventions: np.ndarray | None = None
) -> list[tuple[int, int]]:
    """The edges that neither the data nor the constraints orient. Setting a variable orients all its edges."""
    were_set = set() if interventions is None else set(np.unique(interventions).tolist()) - {MISSING}
    allowed, required = constraints.allowed, constraints.required
    edges = sorted(map(tuple, structure.tolist()))
    known = [(a, b) for a, b in edges if required[b, a] or not (allowed[a, b] and allowed[b, a]) or were_set & {a, b}]
    return reversible_edges(edges, known)
