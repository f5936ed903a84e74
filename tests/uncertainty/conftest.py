import numpy as np
import pandas as pd
import pytest

import bnlab


@pytest.fixture(scope="session")
def asia():
    return bnlab.datasets.network("asia").sample(2000)


@pytest.fixture(scope="session")
def confounded():
    """Age makes both the treatment and death likelier. The treatment itself does nothing, and neither does the coin."""
    rng = np.random.default_rng(0)
    old = rng.random(1500) < 0.5
    treated, died = rng.random((2, 1500)) < np.where(old, 0.7, 0.2)
    return pd.DataFrame({"old": old, "treated": treated, "died": died, "coin": rng.random(1500) < 0.5})
