"""The Dirichlet prior of a CPT, as imagined cases that are added to its counts.

A number as the prior is spread evenly. Under "auto" each row leans on what the other rows predict for it, by a
logistic model in which the parents' effects add up. How hard it leans is decided for each CPT by the Bayesian evidence:
hard where that model predicts the rows well, and hardly at all where it does not, as in a nearly deterministic CPT.
"""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import gammaln

from bnlab.data.variable import Variable
from bnlab.errors import InputError, check_number
from bnlab.regression import logistic
from bnlab.regression.logistic import fit_logistic, softmax
from bnlab.regression.terms import n_ordered, state_effects, state_shares, trend

Prior: TypeAlias = float | Literal["auto"]

PRIOR_STRENGTHS = 2.0 ** np.arange(-1, 12)  # imagined cases in a row. Half a case keeps five that agree below 99%.
TEMPERINGS = np.array([0.25, 0.5, 0.75, 1])  # powers of the model's probabilities, for a model that is too sure
EFFECT_SCALE = 1.5  # an edge of a network is stronger than a usual term of a regression
MAX_PRIOR_WORK = 20_000_000  # rows × states × coefficients. A larger CPT leans on the overall shares of its states.


def check_prior(prior: Any) -> Prior:
    if isinstance(prior, str) and prior != "auto":
        raise InputError(f'prior must be "auto" or a number of imagined cases, not {prior!r}.')
    return "auto" if isinstance(prior, str) else check_number("prior", prior)


def imagined_cases(prior: Prior, counts: np.ndarray, family: Sequence[Variable]) -> np.ndarray:
    """The prior for these counts, which have an axis for each parent and then one for the child."""
    if prior != "auto":
        return np.full(counts.shape, prior / counts.size)
    if counts.ndim == 1 or counts.shape[-1] == 1 or not counts.any():
        return np.full(counts.shape, 1 / counts.shape[-1])
    logits = _predicted_by_other_rows(counts, family)
    is_seen = counts.any(axis=-1)
    posterior = softmax(
        np.ravel(
            [_log_evidence(counts[is_seen], softmax(power * logits[is_seen]), PRIOR_STRENGTHS) for power in TEMPERINGS]
        )
    ).reshape(len(TEMPERINGS), -1)
    strength, power = np.exp(posterior.sum(axis=0) @ np.log(PRIOR_STRENGTHS)), posterior.sum(axis=1) @ TEMPERINGS
    others = counts.sum() - counts.sum(axis=-1, keepdims=True)  # a prediction is worth no more than its cases
    return np.minimum(strength, others + 1) * softmax(power * logits)


def leaning_on(model: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The prior for counts to which a good model was fitted. A row leaves it only as far as many cases demand."""
    is_seen, strengths = counts.any(axis=-1), 16 * PRIOR_STRENGTHS
    return np.exp(softmax(_log_evidence(counts[is_seen], model[is_seen], strengths)) @ np.log(strengths)) * model


def _log_evidence(counts: np.ndarray, means: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """ln P(counts [row, state]) under a Dirichlet prior with these means, for each of its strengths."""
    cells, strengths = counts > 0, strengths[:, None]
    alphas = strengths * means[cells].clip(1e-300)
    by_cell = gammaln(alphas + counts[cells]) - gammaln(alphas)
    by_row = gammaln(strengths + counts.sum(axis=1)) - gammaln(strengths)
    return by_cell.sum(axis=1) - by_row.sum(axis=1)


def _predicted_by_other_rows(counts: np.ndarray, family: Sequence[Variable]) -> np.ndarray:
    """The logits of each row by the additive model, as if it had been fitted without that row."""
    n_states, is_seen = counts.shape[-1], np.asarray(counts.any(axis=-1))
    rows, configurations = counts[is_seen], is_seen.nonzero()
    totals = rows.sum(axis=1)
    codings = [
        _coding(parent, np.bincount(states, totals, len(parent.states)), min(n_states, logistic.MAX_CLASSES))
        for parent, states in zip(family[:-1], configurations, strict=True)
    ]
    n_columns = 1 + sum(coding.shape[1] for coding in codings)
    n_coefficients = n_columns * (n_states - 1)
    if n_coefficients > logistic.MAX_COEFFICIENTS or rows.size * n_coefficients > MAX_PRIOR_WORK:
        return np.log((rows.sum(axis=0) - counts).clip(0) + 1 / n_states)

    blocks = [coding[states] for coding, states in zip(codings, configurations, strict=True)]
    design = np.hstack([np.ones((len(rows), 1)), *blocks])
    model = fit_logistic(design, rows, np.append(logistic.INTERCEPT_PRECISION, np.ones(n_columns - 1)))
    effects = np.split(model.coefficients @ model.contrasts.T, np.cumsum([1, *(block.shape[1] for block in blocks)]))
    logits = np.zeros(counts.shape) + effects[0][0]
    for coding, effect, states in zip(codings, effects[1:-1], np.ix_(*map(range, is_seen.shape)), strict=True):
        logits += (coding @ effect)[states]
    logits[is_seen] = model.left_out_logits(design, rows)
    return logits


def _coding(parent: Variable, counts: np.ndarray, n_classes: int) -> np.ndarray:
    """A parent's columns [state, column]. Ordered states follow a trend, and depart from it less than others differ."""
    shares = state_shares(counts)
    effects = state_effects(shares, n_classes)
    return EFFECT_SCALE * (np.hstack([trend(shares, n_ordered(parent)), effects / 2]) if n_ordered(parent) else effects)
