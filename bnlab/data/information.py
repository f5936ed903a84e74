"""How much two variables tell about each other."""

import numpy as np


def information(counts: np.ndarray, shares: np.ndarray | None = None) -> float:
    """The mutual information between the rows and the columns of a table, in nats, times its number of cases.

    `shares` are the probabilities of the columns, where they are known better than the table shows them.

    >>> round(information(np.eye(2) / 2), 3)
    0.693
    """
    shares = counts.sum(axis=0) / (counts.sum() or 1) if shares is None else shares
    independent = counts.sum(axis=1, keepdims=True) * shares
    return float(np.vdot(counts, np.log(np.divide(counts, independent, out=np.ones_like(counts), where=counts > 0))))
