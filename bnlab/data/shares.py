"""How sure a share is that was counted among some cases."""

from statistics import NormalDist
from typing import Any

import numpy as np


def wilson_interval(share: Any, n: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Wilson's interval for a share of n cases, or for each of many. It holds for few cases, and for 0 or 1 too.

    >>> [round(float(end), 2) for end in wilson_interval(1.0, 11)]
    [0.74, 1.0]
    """
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (n * share + z**2 / 2) / (n + z**2)
    radius = z * np.sqrt(np.maximum(n * share * (1 - share), 0) + z**2 / 4) / (n + z**2)
    return np.clip(centre - radius, 0, share), np.clip(centre + radius, share, 1)
