"""The deadline and the threads of the work in hand.

Whoever runs a job opens a `limits` block. An algorithm inside it only asks `out_of_time()`, and hands independent
pieces of work to `parallel_map`. Threads help only kernels, which run without Python's lock.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import count
from typing import NamedTuple, TypeAlias, TypeVar

from bnlab.blas import one_blas_thread
from bnlab.errors import InputError
from bnlab.progress import Bar, clock

Item = TypeVar("Item")
Answer = TypeVar("Answer")
OnDone: TypeAlias = Callable[[int, int], object] | None  # is told how many runs are done, and how many there are

WAKE_EVERY = 0.2  # seconds


class Stopped(Exception):
    """Raised inside the work when it has been asked to stop."""


class _Limits(NamedTuple):
    deadline: float = math.inf
    checks: tuple[Callable[[], object], ...] = ()  # called by `out_of_time`, to show progress or to raise Stopped
    n_threads: int = 1
    executor: ThreadPoolExecutor | None = None  # none for one thread
    is_shared: bool = False  # the work is one piece of a `parallel_map`, so it starts no threads of its own
    is_part: bool = False  # the work is a part of a larger job, which an interrupt must end as a whole


_limits = ContextVar("limits", default=_Limits())  # noqa: B039


@contextmanager
def limits(
    seconds: float | None = None,
    n_jobs: int | None = None,
    check: Callable[[], object] | None = None,
    larger_job: bool = False,
) -> Iterator[None]:
    """Give the work in this block so many seconds and threads. An outer block's deadline and checks still hold.

    >>> with limits(seconds=60, n_jobs=2):
    ...     parallel_map(abs, [-1, 2, -3]), out_of_time()
    ([1, 2, 3], False)
    """
    outer = _limits.get()
    inner = outer._replace(
        deadline=outer.deadline if seconds is None else min(outer.deadline, clock() + seconds),
        checks=(*outer.checks, check) if check else outer.checks,
        is_part=outer.is_part or larger_job,
    )
    with ExitStack() as stack:
        if n_jobs is not None and not outer.is_shared:
            n_threads = n_jobs if n_jobs > 0 else max(count_cores() + 1 + n_jobs, 1)
            stack.enter_context(one_blas_thread())
            executor = stack.enter_context(ThreadPoolExecutor(n_threads, "bnlab")) if n_threads > 1 else None
            inner = inner._replace(n_threads=n_threads, executor=executor)
        stack.callback(_limits.reset, _limits.set(inner))
        yield


@cache
def count_cores() -> int:
    """The cores that this process may use. In a container, such as Binder's, they are far fewer than the host's."""
    import joblib

    return joblib.cpu_count()


def is_part_of_larger_job() -> bool:
    return _limits.get().is_part


def out_of_time() -> bool:
    """Whether the work should end now, with its best so far. Long work asks this often."""
    current = _limits.get()
    for check in current.checks:
        check()
    return current.deadline < math.inf and clock() > current.deadline


def raise_if_set(stop: threading.Event) -> None:
    if stop.is_set():
        raise Stopped


def in_time(items: Iterable[Item]) -> Iterator[Item]:
    """The items until time is up, but at least the first.

    >>> with limits(seconds=0):
    ...     list(in_time("abc"))
    ['a']
    """
    for item in items:
        yield item
        if out_of_time():
            return


def map_in_time(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """Like `parallel_map`, but once time is up no item is begun, except the first."""

    def if_in_time(numbered: tuple[int, Item]) -> list[Answer]:
        number, item = numbered
        return [] if number > 0 and out_of_time() else [function(item)]

    return [answer for answers in parallel_map(if_in_time, enumerate(items)) for answer in answers]


def parallel_map(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """The function's answers, in order."""
    calls = [partial(function, item) for item in items]
    return _on_threads(calls) if len(calls) > 1 else [call() for call in calls]


def _on_threads(calls: Sequence[Callable[[], Answer]], on_answer: Callable[[], object] = lambda: None) -> list[Answer]:
    """The answers, in order. If one call fails or the wait is interrupted, the other calls stop too."""
    current = _limits.get()
    if current.executor is None:
        return _collect((call() for call in calls), on_answer)
    has_ended = threading.Event()
    checks = (*current.checks, lambda: raise_if_set(has_ended))
    context = copy_context()
    context.run(_limits.set, current._replace(n_threads=1, executor=None, is_shared=True, checks=checks))
    futures = []
    try:
        for call in calls:
            futures.append(current.executor.submit(context.copy().run, call))
        _collect((future.result() for future in _as_they_end(futures)), on_answer)
    except BaseException:
        has_ended.set()
        wait([future for future in futures if not future.cancel()])
        raise
    return [future.result() for future in futures]


def _as_they_end(futures: list[Future[Answer]]) -> Iterator[Future[Answer]]:
    """The futures as they end. Once polars is loaded, Ctrl+C no longer ends a wait, so it is short."""
    pending = set(futures)
    while pending:
        with suppress(TimeoutError):
            for future in as_completed(pending, WAKE_EVERY):
                pending.remove(future)
                yield future


def _collect(answers: Iterable[Answer], on_answer: Callable[[], object]) -> list[Answer]:
    """The answers as a list, with a call as each one arrives."""
    collected = []
    for answer in answers:
        collected.append(answer)
        on_answer()
    return collected


def run_all(
    runs: Sequence[Callable[[], Answer]], noun: str, n_jobs: int, progress: bool, on_done: OnDone = None
) -> list[Answer]:
    """The answers of independent runs, such as replicates or folds. They share the time that is left evenly.

    They run on threads, unless the user has given joblib a backend, such as Dask. `on_done` may raise, to end them.

    >>> run_all([int, str], "Run", n_jobs=2, progress=False)
    [0, '']
    """
    import joblib
    from joblib.parallel import ThreadingBackend, get_active_backend

    if not (on_done is None or callable(on_done)):
        raise InputError(f"The callback must be a function of (done, total), not {on_done!r}.")
    numbers = count(1)

    def report() -> None:
        done = next(numbers)
        bar.show(done)
        if on_done:
            on_done(done, len(runs))

    backend, _ = get_active_backend(prefer="threads")
    with limits(n_jobs=n_jobs, larger_job=True), Bar(noun, len(runs), progress) as bar:
        current = _limits.get()
        turns = max(math.ceil(len(runs) / current.n_threads), 1)
        calls = [partial(_run_within, (current.deadline - clock()) / turns, run) for run in runs]
        if len(runs) == 1 or n_jobs == 1:  # a single run may use all the threads itself
            return _collect((call() for call in calls), report)
        if isinstance(backend, ThreadingBackend):
            return _on_threads(calls, report)
        # The backend "multiprocessing" hands over its answers only at the end.
        parallel = joblib.Parallel(n_jobs, return_as="generator" if backend.supports_return_generator else "list")
        return _collect(parallel(joblib.delayed(call)() for call in calls), report)


def _run_within(seconds: float, run: Callable[[], Answer]) -> Answer:
    with limits(seconds, larger_job=True):
        out_of_time()  # which raises if the job was stopped, also where the run never asks
        return run()
