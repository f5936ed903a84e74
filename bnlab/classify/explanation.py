"""How far each feature moved one prediction."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import plots
from bnlab.data.variable import MISSING
from bnlab.errors import InputError
from bnlab.network.model import Network, parts_of
from bnlab.plots.export import Drawn

if TYPE_CHECKING:
    from bnlab.plots.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Drawn):
    """One prediction, from `BNClassifier.explain`.

    Attributes
    ----------
    label
        The class that is explained.
    prior, probability : float
        Its probability before any feature is seen, and after all are.
    table : DataFrame
        `feature`, `state` and `log_odds`, the largest first. The `log_odds` add up to the change from the prior.
    """

    label: Any
    prior: float
    probability: float
    table: pd.DataFrame

    def plot(self, *, labels: Mapping[Hashable, str] | None = None) -> "Figure":
        """The changes in the log-odds as bars. `labels` gives the text to show in place of a feature's name."""
        if self.table.empty:
            raise InputError("The row holds none of the classifier's predictors, so there is nothing to draw.")
        return plots.contributions(self.table, self.label, labels=labels)

    def __repr__(self) -> str:
        moves = self.table.to_string(index=False, float_format="{:+.2f}".format) if len(self.table) else ""
        return f"{self.label}: {self.probability:.0%}, from {self.prior:.0%} with no feature seen\n{moves}"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {"text/plain": repr(self)} if self.table.empty else super()._repr_mimebundle_(**options)


def explain(networks: list[Network], cases: list[np.ndarray], label: int) -> Explanation:
    """Show each network its coded case one feature at a time, parents first, and follow the odds of a class."""
    first = parts_of(networks[0])
    nodes = first.nodes
    target = len(first.nodes) - 1
    used = {node for network in networks for node in parts_of(network).blanket(target)}
    known = [node for node in first.order if node != target and cases[0][node] != MISSING]
    turn = np.full(target + 1, len(known))
    turn[known] = range(len(known))
    is_seen = turn[:, None] < np.arange(len(known) + 1)  # [variable, step]
    steps = [
        network.posteriors(np.where(is_seen, codes[:, None], np.int16(MISSING)), target, support=False)[0]
        for network, codes in zip(networks, cases, strict=True)
    ]
    path = np.maximum(np.mean(steps, axis=0), np.finfo(float).tiny)
    log_odds = np.log(path[:, label]) - np.log(np.delete(path, label, axis=1).sum(axis=1) + np.finfo(float).tiny)
    rows = [
        (nodes[node].name, nodes[node].states[cases[0][node]], move)
        for node, move in zip(known, np.diff(log_odds).tolist(), strict=True)
        if node in used or abs(move) > 1e-9
    ]
    rows.sort(key=lambda row: -abs(row[2]))
    table = pd.DataFrame(rows, columns=["feature", "state", "log_odds"], dtype=object).astype({"log_odds": float})
    return Explanation(nodes[target].states[label], float(path[0, label]), float(path[-1, label]), table)
