"""How a discrete variable enters a regression: as a predictor, by columns of numbers; as the classes, by contrasts.

Each column is centred and scaled, so that a standard normal prior suits every coefficient.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bnlab.data.variable import MISSING, Variable
from bnlab.regression.logistic import MAX_COEFFICIENTS, ClassCoding

STEP = 1.0  # the prior's standard deviation of the log odds ratio between two states, or across a threshold
TREND = 0.5  # and of the log odds ratio for one standard deviation of an ordered variable
N_BENDS = 4  # cosines beside an ordered variable's trend; more gained nothing on real tables
CLASS_SPREAD = 0.6  # the standard deviation of a contrast between ordered classes, beside 0.5 between two classes
CLASS_CURVES = (1.5, 0.3, 0.15)  # the prior scales of a predictor's effect on their level, their spread and their skew


class Coding(NamedTuple):
    """A predictor's columns. The mean of each over the cases is 0."""

    values: np.ndarray  # [state, column]
    is_bend: np.ndarray  # [column]: whether it is a departure from the trend of an ordered variable

    @property
    def straight(self) -> np.ndarray:
        """The values without the bends."""
        return self.values[:, ~self.is_bend]

    @property
    def bends(self) -> np.ndarray:
        return self.values[:, self.is_bend]


def code_predictor(variable: Variable, counts: np.ndarray, n_contrasts: int = 1, as_measured: bool = False) -> Coding:
    """The columns of a variable with these counts of its states.

    An ordered variable has its trend and some bends. Its state "(missing)" is outside the order, and has a column of
    its own. Any other variable has a column for each state, and two states need only one. The trend follows the
    normal scores, or with `as_measured` the means of the intervals, where the variable has them.

    >>> code_predictor(Variable("dose", (1, 2, 3)), np.array([25, 25, 50])).straight.round(2).tolist()
    [[-0.63], [-0.16], [0.4]]
    """
    shares = state_shares(counts)
    count = n_ordered(variable)
    if not count:
        values = _state_columns(shares, n_contrasts)
        return Coding(values - shares @ values, np.zeros(values.shape[1], bool))
    scores = state_scores(shares[:count])
    if as_measured and variable.means:
        scores = np.array(variable.means) - np.average(variable.means, weights=shares[:count])
        scores /= np.abs(scores).max()  # so that no square overflows
        scores /= np.sqrt(np.average(scores**2, weights=shares[:count]))
    waves = np.arange(1, min(count - 1, N_BENDS) + 1)
    bends = np.cos(np.pi * np.outer(scores - scores[0], waves) / np.ptp(scores)) / waves
    curves = TREND * np.column_stack([bends, scores])
    values = np.zeros((len(shares), curves.shape[1] + len(shares) - count))
    values[:count, : curves.shape[1]] = curves - np.average(curves, axis=0, weights=shares[:count])
    values[count:, curves.shape[1] :] = STEP
    return Coding(values - shares @ values, np.arange(values.shape[1]) < len(waves))


def code_threshold(variable: Variable, counts: np.ndarray, last_below: int) -> np.ndarray:
    """The column [state, 1] that says whether an ordered variable lies above this state."""
    shares = state_shares(counts)[: n_ordered(variable)]
    is_above = np.arange(len(shares)) > last_below
    values = np.zeros((len(counts), 1))
    values[: len(shares), 0] = STEP * (is_above - shares @ is_above / shares.sum())
    return values


def code_state(counts: np.ndarray, state: int) -> np.ndarray:
    """The column [state, 1] that says whether a variable is in this state."""
    return STEP * (np.arange(len(counts))[:, None] == state) - STEP * state_shares(counts)[state]


def code_classes(variable: Variable, counts: np.ndarray) -> ClassCoding:
    """The contrasts between the states of the variable that is predicted.

    Ordered classes get powers of their normal scores. On the first alone, the model is a linear regression with normal
    errors, cut into classes. So a predictor costs as little with twelve intervals as with four.
    """
    n_classes = len(counts)
    if n_ordered(variable) < n_classes:
        return ClassCoding.alike(n_classes)
    scales = np.array(CLASS_CURVES[: n_classes - 1])
    powers = np.vander(state_scores(state_shares(counts)), len(scales) + 1, increasing=True)
    basis = np.linalg.qr(powers, mode="complete")[0]
    intercept_scales = np.ones(n_classes - 1)
    intercept_scales[1] = 10  # the square sets the variance of the errors, which good predictors make tiny
    return ClassCoding(CLASS_SPREAD * np.sqrt(n_classes) * basis[:, 1:], intercept_scales, scales)


def n_ordered(variable: Variable) -> int:
    """How many of the variable's first states have an order. Two states need none."""
    count = len(variable.states) - (variable.missing_code != MISSING)
    return count if variable.ordered and count > 2 else 0


def standardised(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The values with a mean of 0 and a standard deviation of 1; or zeros, if those with weight are all alike."""
    counted = values[weights > 0]
    if (counted == counted[:1]).all():
        return np.zeros(len(values))
    deviations = values - np.average(values, weights=weights)
    return deviations / (np.sqrt(np.average(deviations**2, weights=weights)) or 1)


def state_shares(counts: np.ndarray) -> np.ndarray:
    """The share of the cases in each state. Half a case more in each keeps them above 0."""
    return (counts + 0.5) / (counts + 0.5).sum()


def state_scores(shares: np.ndarray) -> np.ndarray:
    """Each ordered state's normal score: the mean of a standard normal variable between the same quantiles.

    No outlier can distort them.

    >>> state_scores(np.array([0.25, 0.25, 0.5])).round(2).tolist()
    [-1.27, -0.32, 0.8]
    """
    shares = shares / shares.sum()
    bounds = ndtri(np.append(0, shares.cumsum()).clip(0, 1))
    density = np.exp(-(bounds**2) / 2) / np.sqrt(2 * np.pi)
    return -np.diff(density) / shares


def _state_columns(shares: np.ndarray, n_contrasts: int) -> np.ndarray:
    """A variable takes at most a sixth of a model's coefficients. Beyond that, its rarest states share one effect."""
    if len(shares) == 2:
        return np.array([[0.0], [STEP]])
    commonest = np.argsort(-shares, kind="stable")[: max(MAX_COEFFICIENTS // 6 // n_contrasts, 1)]
    return (np.arange(len(shares))[:, None] == commonest) * STEP / np.sqrt(2)
