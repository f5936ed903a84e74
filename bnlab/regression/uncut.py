"""The design matrix of the usual regression on uncut numbers, which a network is compared with.

It is what a careful analyst would fit: skewed numbers are logged, and every number may bend.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bnlab.data.columns import FEW_NUMBERS
from bnlab.data.intervals import magnitudes
from bnlab.data.units import RESERVED
from bnlab.data.variable import factorize, with_natural_type
from bnlab.regression.coding import standardised

SKEWED = 1.0  # a number whose skewness is above this is logged, if that makes it more even
KNOT_SHARES = (0.05, 0.35, 0.65, 0.95)  # the quantiles that Harrell advises for four knots
BEND_SCALE = 0.3  # the standard deviation of a bend's column. Beside a line's 1, a ridge shrinks it far more.
DENSE_SHARE = 0.3  # a matrix with fewer entries than this that are not 0 is kept sparse


def uncut_design(X: pd.DataFrame, train: np.ndarray, weights: np.ndarray | None = None) -> Any:
    """A row for each row of X, as an array or a sparse one. All is chosen on the rows at the positions `train`.

    A number has a line, a spline, and a mark for its missing values. Anything else has a column for each state.

    >>> X = pd.DataFrame({"dose": np.arange(20.0), "arm": ["a", "b"] * 10})
    >>> uncut_design(X, np.arange(15)).shape
    (20, 5)
    """
    in_training = np.zeros(len(X))
    in_training[train] = 1 if weights is None else weights[train]
    blocks: list[Any] = []
    for name, cells in X.items():
        if name in RESERVED:
            continue
        cells = with_natural_type(cells)
        if cells.dtype.kind in "iufMm":
            blocks.append(_number_columns(magnitudes(cells), in_training))
        else:
            states = pd.factorize(factorize(cells)[0])[0]
            blocks.append(sparse.csr_matrix((np.ones(len(X)), (np.arange(len(X)), states))))
    n_entries = sum(block.size for block in blocks)  # of a sparse block, those that are not 0
    if n_entries < DENSE_SHARE * len(X) * sum(block.shape[1] for block in blocks):
        return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    return np.hstack([block.toarray() if sparse.issparse(block) else block for block in blocks])


def _number_columns(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The columns of one number. A missing value becomes the median, and is marked."""
    is_missing = np.isnan(values)
    is_seen = ~is_missing & (weights > 0)
    if not is_seen.any():
        return np.zeros((len(values), 1))
    of_seen = weights * is_seen
    values = np.where(is_missing, _quantiles(values, of_seen, 0.5), values)
    has_many = len(np.unique(values[is_seen])) > FEW_NUMBERS
    line = standardised(_logged_if_skewed(values, of_seen) if has_many else values, weights)
    columns = [line]
    if has_many:
        for bend in _spline(line, np.unique(_quantiles(line, of_seen, KNOT_SHARES))):
            without_line = bend - np.average(bend * line, weights=weights) * line
            columns.append(BEND_SCALE * standardised(without_line, weights))
    if weights[is_missing].any():
        columns.append(standardised(is_missing.astype(float), weights))
    return np.column_stack(columns)


def _logged_if_skewed(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The logarithms, or else the values. Where there are zeros, the least of the other values is added first."""
    seen = values[weights > 0]
    skewness = _skewness(values, weights)
    if seen.min() < 0 or skewness <= SKEWED:
        return values
    shift = seen[seen > 0].min() if seen.min() == 0 else 0
    logs = np.log(np.maximum(values, seen.min()) + shift)
    return logs if abs(_skewness(logs, weights)) < skewness else values


def _spline(values: np.ndarray, knots: np.ndarray) -> list[np.ndarray]:
    """The bends of a natural cubic spline, which is straight beyond its outer knots (Hastie et al., equation 5.4)."""
    beyond_last = np.maximum(values - knots[-1], 0) ** 3
    cubics = [(np.maximum(values - knot, 0) ** 3 - beyond_last) / (knots[-1] - knot) for knot in knots[:-1]]
    return [cubic - cubics[-1] for cubic in cubics[:-1]]


def _quantiles(values: np.ndarray, weights: np.ndarray, shares: Any) -> np.ndarray:
    return np.quantile(values[weights > 0], shares, weights=weights[weights > 0], method="inverted_cdf")


def _skewness(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(standardised(values, weights) ** 3, weights=weights))
