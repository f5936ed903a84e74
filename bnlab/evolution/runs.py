"""Independent runs, such as replicates, folds and seeds. joblib takes them to threads, or to a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeAlias, TypeVar

from bnlab.errors import InputError
from bnlab.evolution.progress import Bar
from bnlab.evolution.search import larger_job

Answer = TypeVar("Answer")
OnDone: TypeAlias = Callable[[int, int], object] | None  # is told how many runs are done, and how many there are


def run_all(
    runs: Sequence[Callable[[], Answer]], noun: str, n_jobs: int, progress: bool, on_done: OnDone = None
) -> list[Answer]:
    """Their answers, in order. `on_done` may raise, and so end the rest.

    >>> run_all([int, str], "Run", n_jobs=2, progress=False)
    [0, '']
    """
    if not (on_done is None or callable(on_done)):
        raise InputError(f"The callback must be a function of (done, total), not {on_done!r}.")
    answers: list[Answer] = []
    with larger_job(), Bar(noun, len(runs)) as bar:
        arriving = _started(runs, n_jobs)
        for answer in arriving:
            answers.append(answer)
            if progress:
                bar.show(len(answers))
            try:
                if on_done:
                    on_done(len(answers), len(runs))
            except BaseException as error:
                arriving.throw(error)  # joblib then drops the waiting runs, where else it would warn of them
    return answers


def _started(runs: Sequence[Callable[[], Answer]], n_jobs: int) -> Generator[Answer, None, None]:
    if n_jobs == 1 or len(runs) == 1:  # a fold on a cluster does not send its one search off again
        return (run() for run in runs)
    from joblib import Parallel, delayed

    return Parallel(n_jobs, prefer="threads", return_as="generator")(delayed(run)() for run in runs)
