"""How a function becomes a kernel, and what the user sees meanwhile."""

import hashlib
import inspect
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import psutil
from numba.core import caching, event

from bnlab.progress import StatusLine
from bnlab.warming import start_beside_notebook

Compiled = TypeVar("Compiled", bound=Callable[..., Any])

NOTICE = "bnlab is compiling its kernels. Each feature does so on its first use, for some seconds."
BACKGROUND_NOTICE = "A second process compiles the other features meanwhile."
LONGEST_WAIT = 15  # seconds, for a kernel that another process compiles. That one may be slow, or interrupted.


def kernel(function: Compiled) -> Compiled:
    """Compile a function on its first call, keep the result on disk, and run it without Python's lock.

    Where the package's folder is read-only, numba keeps the result in the user's cache folder. Where that is read-only
    too, each process compiles anew.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # numba has found no folder that it can write to
            dispatcher._cache = _SourceCache(function)  # where `cache=True` would put numba's own
    return dispatcher


def subkernel(function: Compiled) -> Compiled:
    """A kernel that only other kernels call. It needs no wrapper for Python, which halves its compiling."""
    return numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def inlined(function: Compiled) -> Compiled:
    """A subkernel that is compiled as a part of its caller.

    numba optimises all that a function calls once more with that function, so a long chain of calls is slow to compile.
    """
    return numba.njit(error_model="numpy", inline="always")(function)


def inner_step(function: Compiled) -> Compiled:
    """A subkernel that makes no array, and takes views of its caller's.

    numba then need not count the references to each view, which would take most of the time on small arrays. Only
    another inner step may call one that returns a view.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return numba.njit(error_model="numpy", **options)(function)


class _SourceCache(caching.FunctionCache):
    """numba's cache notices a change to the kernel's own file. This one also notices a change to all that it uses.

    A process that must compile a kernel leaves its number beside the cache. Another then waits for the result, which
    comes sooner than if it began the same work.
    """

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        source = "\n".join(_sources(self._py_func, {}).values())
        return (*super()._index_key(sig, codegen), hashlib.sha256(source.encode()).hexdigest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = self._load(sig, target_context)
        if found is None and self._is_claimed():
            self._wait()
            found = self._load(sig, target_context)
        if found is None:
            with suppress(OSError):
                self._claim().write_text(str(os.getpid()))
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        super().save_overload(sig, data)
        with suppress(OSError):
            self._claim().unlink()

    def _load(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (AttributeError, ImportError):  # an earlier version left the name of a class that is gone
            self.flush()
            return None

    def _claim(self) -> Path:
        return Path(self.cache_path, f"{self._py_func.__module__}.{self._py_func.__name__}.pid")

    def _is_claimed(self) -> bool:
        """Whether another process is compiling this kernel."""
        with suppress(OSError, ValueError):
            process = int(self._claim().read_text())
            return process != os.getpid() and psutil.pid_exists(process)
        return False

    def _wait(self) -> None:
        deadline = time.monotonic() + LONGEST_WAIT
        _notice.begin(self._py_func.__module__, is_kept=True)
        try:
            while self._is_claimed() and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            _notice.end()


def _sources(definition: Any, found: dict[Any, str]) -> dict[Any, str]:
    """The source of a function or NamedTuple, and of every such definition or constant that it names, at any depth."""
    found[definition] = source = _source(definition)
    namespace = vars(inspect.getmodule(definition))
    for name, attribute in re.findall(r"(\w+)(?:\.(\w+))?", source):
        value: Any = namespace.get(name)
        value = getattr(value, attribute, None) if inspect.ismodule(value) else value
        if isinstance(value, int | float | str | tuple | np.ndarray):
            found[definition, name, attribute] = str(np.asarray(value, object).tolist())
        elif str(getattr(value, "__module__", "")).startswith("bnlab.") and (inner := inspect.unwrap(value)):
            is_code = inspect.isfunction(inner) or hasattr(inner, "_fields")
            if is_code and inner not in found:
                _sources(inner, found)
    return found


@cache
def _source(definition: Any) -> str:
    if isinstance(definition, type):  # only its fields reach a kernel
        kinds = definition.__annotations__.items()
        return " ".join(f"{field}: {getattr(kind, '__name__', kind)}" for field, kind in kinds)
    return inspect.getsource(definition)


class _Notice(event.Listener):
    """Says that a kernel of ours is being compiled, for as long as it is.

    In a notebook, the first one also starts a second process for the others.
    """

    def __init__(self) -> None:
        self.depth = 0  # a kernel compiles those that it calls
        self.line = StatusLine()
        self.told = False

    def on_start(self, compiling: event.Event) -> None:
        dispatcher = compiling.data["dispatcher"]
        self.begin(dispatcher.py_func.__module__, is_kept=isinstance(dispatcher._cache, _SourceCache))

    def on_end(self, compiling: event.Event) -> None:
        self.end()

    def begin(self, module: str, is_kept: bool) -> None:
        """A function of this module is being compiled. Unless kernels are kept on disk, no other process can help."""
        if self.depth or module.startswith("bnlab."):
            self.depth += 1
        if self.depth != 1:
            return
        self.line = StatusLine()
        is_first = not self.told
        self.told = True
        if is_first and self.line.in_notebook and is_kept and start_beside_notebook(module):
            self.line.write(f"{NOTICE} {BACKGROUND_NOTICE}\n")
        elif is_first or self.line.in_notebook:
            self.line.write(f"{NOTICE}\n")

    def end(self) -> None:
        if self.depth == 1:
            self.line.write("")
        self.depth = max(self.depth - 1, 0)


def is_compiling() -> bool:
    """Whether any thread is compiling a kernel of ours."""
    return _notice.depth > 0


_notice = _Notice()
event.register("numba:compile", _notice)
