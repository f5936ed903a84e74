"""The scores. A network's score is the sum of its families' scores, and a family's is its fit less two prices:

    score(child | parents) = fit − price · parameters − price · edges

The fit is a difference of two terms, each of which belongs to a set of variables:

    fit = term(parents and child) − term(parents)

That is `log_likelihood_term` for "bic", "aic" and "sparse", and `ch_metric_term` for "k2" and "bdeu". Both sum over
a contingency table. "trend" counts as "sparse" does among categories, and adds the regressions of trend.py for numbers
and scales. scorer.py puts these parts together.
"""

import math

import numpy as np
from numba.extending import register_jitable

from bnlab.data.counting import on_grid
from bnlab.errors import check_choice, check_number

ANALYST_SCORES = ("auto", "trend", "sparse")  # they come with the outcome's regression and with the prior "auto"
SCORES = (*ANALYST_SCORES, "bic", "aic", "k2", "bdeu")
LONG_TABLE = 2_000  # cases, above which the edges of "trend" cost more


@register_jitable
def log_likelihood_term(counts: np.ndarray, grid: float = 0.0) -> float:
    """Σ n ln n over a table of counts.

    Let N_jk count the cases with the parents in configuration j and the child in state k, and let N_j = Σ_k N_jk.
    The log-likelihood Σ_jk N_jk ln(N_jk / N_j) is then the term of the N_jk less the term of the N_j.

    >>> family, parents = np.array([[2, 1], [0, 1]]), np.array([[3], [1]])
    >>> fit = log_likelihood_term(family) - log_likelihood_term(parents)
    >>> math.isclose(fit, math.log(2 / 3 * 2 / 3 * 1 / 3 * 1 / 1))
    True
    """
    total = 0.0
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            n = counts[row, column]
            if n > 0:
                total += on_grid(n * math.log(n), grid)
    return total


@register_jitable
def ch_metric_term(counts: np.ndarray, alpha: float, grid: float = 0.0) -> float:
    """Σ ln Γ(n + α) − ln Γ(α) over a table of counts.

    The CH metric of Cooper and Herskovits, theorem 1 of Sierra and Larrañaga, gives a child of r states

        Π_j [ (r − 1)! / (N_j + r − 1)! · Π_k N_jk! ]

    Since Γ(n + 1) = n!, its logarithm is the term of the N_jk with α = 1, less the term of the N_j with α = r. That is
    the score "k2". For "bdeu", α is the equivalent sample size divided by the cells of the table.

    >>> family, parents = np.array([[2, 1], [0, 1]]), np.array([[3], [1]])
    >>> fit = ch_metric_term(family, 1) - ch_metric_term(parents, 2)
    >>> f = math.factorial
    >>> math.isclose(fit, math.log(f(1) / f(4) * f(2) * f(1) * f(1) / f(2) * f(0) * f(1)))
    True
    """
    total = 0.0
    when_empty = math.lgamma(alpha)
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            n = counts[row, column]
            if n > 0:
                total += on_grid(math.lgamma(n + alpha) - when_empty, grid)
    return total


def prices(score: str, n_cases: float, n_variables: int) -> tuple[float, float]:
    """What a score charges for each parameter, and for each edge.

    BIC charges nothing for the choice among many edges, so a strong search finds edges in noise; and it charges so much
    for a parameter that it misses real edges between variables of many states. "sparse" and "trend" give each of the
    p² possible edges the prior odds 1 / p², and charge about as AIC does. On large tables that price rises as BIC's.

    No table follows its trends exactly, and a long one shows each small departure as an edge. So on long tables the
    edges of "trend" cost more. Their price grows as √N and their gain as N, so every real edge is found in the end.

    >>> [round(price, 1) for price in (*prices("bic", 1000, 20), *prices("sparse", 1000, 20))]
    [3.5, 0.0, 0.9, 6.0]
    """
    bic = math.log(max(n_cases, 1)) / 2
    if score not in ANALYST_SCORES:
        return {"bic": bic, "aic": 1.0}.get(score, 0.0), 0.0
    edge_price = 2 * math.log(n_variables)
    if score == "trend" and n_cases > LONG_TABLE:
        edge_price *= math.sqrt(n_cases / LONG_TABLE)
    return max(0.9, bic - 3.5), edge_price


def check_score(score: str, ess: float) -> None:
    check_choice("score", score, SCORES)
    check_number("ess", ess, 1e-9, 1e9)
