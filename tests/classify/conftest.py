import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.classify.methods import CLASSIFIERS


@pytest.fixture(params=CLASSIFIERS)
def model(request):
    """Each method, with a short search."""
    return bnlab.BNClassifier(request.param, population=6, generations=4)


@pytest.fixture
def titanic():
    table = bnlab.datasets.titanic()
    return table.drop(columns="survived"), table["survived"]


@pytest.fixture
def xor():
    """The class is a XOR b, so neither tells anything alone. The other columns are noise."""
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 6)), columns=list("abcdef"))
    return X, X["a"] ^ X["b"]
