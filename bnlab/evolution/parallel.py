"""The deadline and the threads of the work in hand.

Whoever runs a job opens a `limits` block. An algorithm inside it only asks `out_of_time()`, and hands independent
pieces of work to `parallel_map`. Threads help because kernels run without Python's lock.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from bnlab.blas import one_blas_thread
from bnlab.errors import InputError
from bnlab.progress import Bar, clock

Item = TypeVar("Item")
Answer = TypeVar("Answer")
OnDone: TypeAlias = Callable[[int, int], object] | None  # is told how many runs are done, and how many there are

WORTH_SHARING = 300e-6  # seconds of work left, below which waking another thread costs more than it saves


class Stopped(Exception):
    """Raised inside the work when it has been asked to stop."""


class _Limits(NamedTuple):
    deadline: float = math.inf
    checks: tuple[Callable[[], object], ...] = ()  # called by `out_of_time`, to show progress or to raise Stopped
    n_threads: int = 1
    executor: ThreadPoolExecutor | None = None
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
            executor = stack.enter_context(ThreadPoolExecutor(n_threads, "bnlab"))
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


def map_in_time(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """Like `parallel_map`, but once time is up no item is begun, except the first."""
    answers = parallel_map(lambda job: [] if job[0] and out_of_time() else [function(job[1])], enumerate(items))
    return [answer for done in answers for answer in done]


def parallel_map(
    function: Callable[[Item], Answer], items: Iterable[Item], on_done: Callable[[int], object] | None = None
) -> list[Answer]:
    """The function's answers, in order. If one call fails or is interrupted, the other threads stop too.

    The first item is timed, to see whether the rest are worth sharing. With `on_done` the items are taken to be long,
    so they are shared at once. It is called on this thread, with the number of the answers so far.
    """
    current, failed = _limits.get(), threading.Event()
    waiting, answers = list(enumerate(items))[::-1], dict[int, Answer]()
    if len(waiting) == 1 and not on_done:
        return [function(waiting[0][1])]
    shared = current._replace(n_threads=1, is_shared=True, checks=(*current.checks, partial(raise_if_set, failed)))

    def work(most: int = len(waiting), report: Callable[[int], object] | None = None) -> None:
        token = _limits.set(shared if current.n_threads > 1 else current)
        try:
            for _ in range(most):
                try:
                    position, item = waiting.pop()
                except IndexError:
                    return
                answers[position] = function(item)
                if report:
                    report(len(answers))
        except BaseException as error:
            errors.append(error)
            waiting.clear()
            failed.set()
        finally:
            _limits.reset(token)

    errors: list[BaseException] = []
    started, helpers = clock(), []
    work(most=0 if on_done else 1)
    if current.executor and (on_done or (clock() - started) * len(waiting) > WORTH_SHARING):
        n_helpers = min(current.n_threads, len(waiting)) - 1
        helpers = [current.executor.submit(copy_context().run, work) for _ in range(n_helpers)]
    try:
        work(report=on_done)
        wait(helpers)
    finally:
        failed.set()  # ends the helpers, if the wait was interrupted
    if errors:
        raise errors[0]
    if on_done:
        on_done(len(answers))
    return [answers[position] for position in range(len(answers))]


def run_all(
    runs: Sequence[Callable[[], Answer]], noun: str, n_jobs: int, progress: bool, on_done: OnDone = None
) -> list[Answer]:
    """The answers of independent runs, such as replicates or folds. They share the time that is left evenly.

    They run on threads, unless the user has given joblib a backend, such as Dask. `on_done` may raise, to end them.

    >>> run_all([int, str], "Run", n_jobs=2, progress=False)
    [0, '']
    """
    import joblib

    if not (on_done is None or callable(on_done)):
        raise InputError(f"The callback must be a function of (done, total), not {on_done!r}.")
    reported = 0

    def report(done: int) -> None:
        nonlocal reported
        for reported in range(reported + 1, done + 1):  # noqa: B020
            bar.show(reported)
            if on_done:
                on_done(reported, len(runs))

    with limits(n_jobs=n_jobs, larger_job=True), Bar(noun, len(runs), progress) as bar:
        current = _limits.get()
        seconds = (current.deadline - clock()) / max(math.ceil(len(runs) / current.n_threads), 1)
        run_within = partial(_run_within, seconds)
        if len(runs) == 1:  # it may use all the threads itself
            answers = [run_within(runs[0])]
        elif n_jobs == 1 or _joblib_uses_threads():
            answers = parallel_map(run_within, runs, report)
        else:
            answers = []
            for answer in joblib.Parallel(n_jobs, return_as="generator")(map(joblib.delayed(run_within), runs)):
                answers.append(answer)
                report(len(answers))
        report(len(answers))
    return answers


def _run_within(seconds: float, run: Callable[[], Any]) -> Any:
    with limits(seconds, larger_job=True):
        return run()


def _joblib_uses_threads() -> bool:
    from joblib.parallel import ThreadingBackend, get_active_backend

    return isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)
