"""Estimates with their bootstrap intervals, as a table that says what it assumes and can draw itself."""

import math
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from markupsafe import Markup

from bnlab import plots
from bnlab.errors import counted

Figures = TypeVar("Figures", bound=pd.DataFrame | pd.Series)


def percentile_interval(estimate: np.ndarray, replicates: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the middle share `level` of the replicates, widened to hold the estimate.

    >>> percentile_interval(np.array([3.0]), np.arange(1.0, 40)[:, None], level=0.9)
    (array([2.]), array([38.]))
    """
    # The k-th smallest of n replicates has k / (n + 1) below it on average. NumPy's default makes intervals too short.
    low, high = np.quantile(replicates, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull").round(15)
    return np.minimum(low, estimate), np.maximum(high, estimate)


def probability_interval(
    estimate: np.ndarray, replicates: np.ndarray, level: float, n_cases: float
) -> tuple[np.ndarray, np.ndarray]:
    """The percentile interval, widened to hold that of a share counted among all the cases (Agresti and Coull 1998).

    What the table never shows, no replicate shows. The replicates then agree on what the prior says, and on their own
    they would claim to be sure of it.

    >>> np.round(probability_interval(np.array([0.0005]), np.full((99, 1), 0.0005), 0.95, n_cases=1000), 4).tolist()
    [[0.0], [0.0054]]
    """
    low, high = percentile_interval(estimate, replicates, level)
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (n_cases * estimate + z**2 / 2) / (n_cases + z**2)
    reach = z * np.sqrt(centre * (1 - centre) / (n_cases + z**2))
    return np.minimum(low, centre - reach).clip(0), np.maximum(high, centre + reach).clip(max=1)


def with_level(estimates: Figures, level: float, n_replicates: int, sentences: Sequence[str] = ()) -> Figures:
    """The estimates with a note, and with the level that their intervals really have.

    The smallest and the largest of n replicates hold (n − 1) / (n + 1) between them, and no interval holds more.
    """
    reached = min(level, (n_replicates - 1) / (n_replicates + 1))
    if reached < level:
        needed = math.ceil(round((1 + level) / (1 - level), 9))
        reached = math.floor(round(100 * reached, 9)) / 100
        few = f"From {counted(n_replicates, 'replicate')}, an interval has a level of only {reached:.0%}."
        sentences = [*sentences, few, f"A level of {100 * level:g}% needs {needed:,} replicates."]
    estimates.attrs |= {"level": reached, "note": " ".join(sentences)}
    return estimates


class Intervals(pd.DataFrame):
    """A DataFrame that shows `.attrs["note"]` below itself. What is computed from it is a plain DataFrame."""

    def plot(self, *, labels: Mapping[Any, str] | None = None) -> "plots.Figure":
        """Bars with their intervals.

        Parameters
        ----------
        labels : dict, optional
            The text to show in place of a variable's name.
        """
        about = self.attrs
        if "cause" in about:
            names: tuple[Hashable, ...] = about["cause"], about["baseline"], about["target"]
            return plots.effect_intervals(self, *names, level=about["level"], labels=labels)
        return plots.probability_intervals(self, level=about["level"], labels=labels)

    def save(self, path: Any) -> None:
        """Write the bars as .html, .svg, .png or .pdf."""
        self.plot().save(path)

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{textwrap.fill(self.attrs.get('note', ''), 100)}".rstrip()

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        note = Markup('<p class="tex2jax_ignore mathjax_ignore" style="max-width: 50em">{}</p>')
        return table and f"{table}{note.format(self.attrs.get('note', ''))}"
