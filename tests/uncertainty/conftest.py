import pytest

import bnlab


@pytest.fixture(scope="session")
def asia():
    return bnlab.datasets.network("asia").sample(2000)
