"""NumPy's linear algebra (BLAS) has threads of its own, which bnlab turns off while it works.

Our matrices are small, so those threads only wait for each other, and they wait by spinning. Beside our own threads or
another program, that makes a bootstrap ten times as slow.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_is_limited = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread in this block, unless another block is doing so.

    The setting belongs to the whole process. A second block would take our limit for the user's setting, and put that
    back at its end. Nor can it take over from the first: only the thread that set a limit can lift it.
    """
    with ExitStack() as stack:
        if _is_limited.acquire(blocking=False):
            stack.callback(_is_limited.release)
            stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
        yield


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy brings a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()
