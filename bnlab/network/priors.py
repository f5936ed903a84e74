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
from bnlab.errors import Argument, InputError, check_number
from bnlab.regression.coding import code_classes, code_predictor
from bnlab.regression.logistic import INTERCEPT_PRECISION, MAX_COEFFICIENTS, fit_logistic, softmax
from bnlab.regression.sampling import sample_rows

Prior: TypeAlias = float | Literal["auto"]

PRIOR_STRENGTHS = 2.0 ** np.arange(-1, 12)  # imagined cases in a row. Half a case keeps five that agree below 99%.
MODEL_STRENGTHS = 16 * PRIOR_STRENGTHS  # for an outcome, whose model has seen the very rows that lean on it
TEMPERINGS = np.array([0.25, 0.5, 0.75, 1])  # powers of the model's probabilities, for a model that is too sure
EFFECT_SCALE = 1.5  # an edge of a network is stronger than a usual term of a regression
DEPARTURE_SCALE = 2.0  # and so is a departure from its trend
LOOSE_SCALE = 4 * EFFECT_SCALE  # which leaves a sixteenth of the shrinking
MAX_PRIOR_WORK = 20_000_000  # rows × states × coefficients. Of a larger CPT, a sample of the rows is fitted.
TILT_ROUNDS = 3  # each leaves a small part of the error
MAX_EVIDENCE_ROWS = 5_000  # so many settle one strength and one tempering
MAX_PRIOR_STATES = 100  # a child with more, or with too many coefficients, leans on the overall shares of its states


def check_prior(prior: Any) -> Prior:
    if isinstance(prior, str) and prior != "auto":
        raise InputError(Argument("prior"), f' must be "auto" or a number of imagined cases, not {prior!r}.')
    return "auto" if isinstance(prior, str) else check_number("prior", prior)


def imagined_cases(prior: Prior, counts: np.ndarray, family: Sequence[Variable], is_loose: bool = False) -> np.ndarray:
    """The prior for these counts, which have an axis for each parent and then one for the child.

    Under a loose "auto" the rows still lean on the additive model, but that model hardly shrinks its effects.
    """
    if prior != "auto":
        return np.full(counts.shape, prior / counts.size)
    if counts.ndim == 1 or counts.shape[-1] == 1 or not counts.any():
        return np.full(counts.shape, 1 / counts.shape[-1])
    logits = _predicted_by_other_rows(counts, family, LOOSE_SCALE if is_loose else EFFECT_SCALE)
    temperings = np.ones(1) if is_loose else TEMPERINGS
    rows = _telling_rows(counts)
    own_counts = _as_rows(counts)[rows]
    own_logits = _as_rows(logits)[rows]
    evidence = np.array(
        [_log_evidence(own_counts, softmax(power * own_logits), PRIOR_STRENGTHS) for power in temperings]
    )
    posterior = softmax(evidence.ravel()).reshape(evidence.shape)  # [tempering, strength]
    strength = np.exp(posterior.sum(axis=0) @ np.log(PRIOR_STRENGTHS))
    power = posterior.sum(axis=1) @ temperings
    totals = counts.sum(axis=-1, keepdims=True)
    strengths = np.minimum(strength, counts.sum() - totals + 1)  # a prediction is worth no more than its cases
    return strengths * softmax(power * logits + _tilt(counts, power * logits, strengths))


def _tilt(counts: np.ndarray, logits: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """What to add to the logit of each state, so that leaning on them leaves the child's overall shares as they are.

    It is found by iterative proportional fitting. One more case in each state keeps an unseen one possible.
    """
    seen = np.flatnonzero(_as_rows(counts).any(axis=1))
    counts, logits, strengths = (_as_rows(table)[seen] for table in (counts, logits, strengths))
    totals = counts.sum(axis=1)
    leaning = strengths[:, 0] / (strengths[:, 0] + totals)  # the share of each row that its prior decides
    tilt = np.zeros(counts.shape[1])
    for _ in range(TILT_ROUNDS):
        tilt += np.log((leaning @ counts + 1) / ((leaning * totals) @ softmax(logits + tilt) + 1))
    return tilt


def leaning_on(model: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The prior for counts to which a good model was fitted. A row leaves it only as far as many cases demand."""
    rows = _telling_rows(counts)
    posterior = softmax(_log_evidence(_as_rows(counts)[rows], _as_rows(model)[rows], MODEL_STRENGTHS))
    return np.exp(posterior @ np.log(MODEL_STRENGTHS)) * model


def _as_rows(table: np.ndarray) -> np.ndarray:
    """The table as [configuration of the parents, state]."""
    return table.reshape(-1, table.shape[-1])


def _telling_rows(counts: np.ndarray) -> np.ndarray:
    """The rows that decide how hard all lean: those with cases, or a sample of very many."""
    totals = _as_rows(counts) @ np.ones(counts.shape[-1])
    return sample_rows(np.zeros(len(totals)), totals, 1, MAX_EVIDENCE_ROWS).rows


def _log_evidence(counts: np.ndarray, means: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """ln P(counts [row, state]) under a Dirichlet prior with these means, for each of its strengths."""
    cells = counts > 0
    strengths = strengths[:, None]
    alphas = strengths * means[cells].clip(1e-300)
    by_cell = gammaln(alphas + counts[cells]) - gammaln(alphas)
    by_row = gammaln(strengths + counts.sum(axis=1)) - gammaln(strengths)
    return by_cell.sum(axis=1) - by_row.sum(axis=1)


def _predicted_by_other_rows(counts: np.ndarray, family: Sequence[Variable], effect_scale: float) -> np.ndarray:
    """The logits of each row by the additive model, as if it had been fitted without that row."""
    *parents, child = family
    n_states = counts.shape[-1]
    rows = _as_rows(counts)
    totals = rows @ np.ones(n_states)
    seen = np.flatnonzero(totals)
    overall = rows[seen].sum(axis=0)
    if n_states > MAX_PRIOR_STATES:
        return np.log((overall - counts).clip(0) + 1 / n_states)

    classes = code_classes(child, overall)
    codings = [
        code_predictor(parent, np.bincount(states, totals[seen], len(parent.states)), len(classes.scales))
        for parent, states in zip(parents, np.unravel_index(seen, counts.shape[:-1]), strict=True)
    ]
    is_bend = np.concatenate([coding.is_bend for coding in codings])
    precisions = np.append(INTERCEPT_PRECISION, 1 / np.where(is_bend, DEPARTURE_SCALE, effect_scale) ** 2)
    n_coefficients = classes.is_fitted(len(precisions)).sum()
    if n_coefficients > MAX_COEFFICIENTS:
        return np.log((overall - counts).clip(0) + 1 / n_states)

    sample = sample_rows(np.zeros(len(seen)), totals[seen], 1, MAX_PRIOR_WORK // (n_states * n_coefficients))
    fitted = seen[sample.rows]
    fitted_counts = rows[fitted] * (sample.weights / totals[fitted])[:, None]
    configurations = np.unravel_index(fitted, counts.shape[:-1])
    blocks = [coding.values[states] for coding, states in zip(codings, configurations, strict=True)]
    design = np.hstack([np.ones((len(fitted), 1)), *blocks])
    model = fit_logistic(design, fitted_counts, precisions, classes=classes)

    ends = np.cumsum([1, *(block.shape[1] for block in blocks)])
    intercept, *effects = np.split(model.coefficients @ model.contrasts.T, ends[:-1])
    logits = intercept[0]
    for coding, effect in zip(codings, effects, strict=True):  # each parent adds an axis before that of the child
        logits = logits[..., None, :] + coding.values @ effect
    logits[configurations] = model.left_out_logits(design, fitted_counts)
    return logits
