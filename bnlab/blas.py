"""NumPy's linear algebra (BLAS) has threads of its own, which bnlab turns off while it works.

Our matrices are small, so those threads only wait for each other, and they wait by spinning. Beside our own threads or
another program, that makes a bootstrap ten times as slow.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy brings a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()
