import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import ANY

import joblib
import psutil
import pytest
from jupyter_client.manager import start_new_kernel

import bnlab
from bnlab.compiling import BACKGROUND_NOTICE
from bnlab.warming import BACKGROUND_SWITCH

INNER = """
from typing import NamedTuple
from bnlab.compiling import subkernel

OFFSET = 100

class Pair(NamedTuple):
    left: int
    right: int

@subkernel
def inner(number):
    return 2 * number + OFFSET
"""
OUTER = """
from bnlab.compiling import kernel
from bnlab.inner import Pair, inner

@kernel
def outer(pair: Pair):
    return inner(pair.left)
"""


def plain_environment(**variables):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", BACKGROUND_SWITCH))
    }
    return environment | {"PYTHONPATH": str(Path(bnlab.__file__).parents[1]), **variables}


def run_beside(folder, script, **variables):
    """The words that a script prints, in a process where the folder's modules are part of bnlab."""
    environment = plain_environment(**variables)
    script = f"import bnlab; bnlab.__path__.append({str(folder)!r})\n{script}"
    return subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True).split()


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [("2 *", "3 *", 103), ("100", "200", 202), ("left: int\n    right", "right: int\n    left", 110)],
)
def test_a_change_to_what_a_kernel_uses_in_another_file_takes_effect(tmp_path, old, new, answer):
    script = "from bnlab.outer import Pair, outer; print(outer(Pair(1, 5)), len(outer.stats.cache_hits))"

    def run(source):
        (tmp_path / "inner.py").write_text(source)
        return run_beside(tmp_path, script)

    (tmp_path / "outer.py").write_text(OUTER)
    assert run(INNER) == ["102", "0"]
    assert run(INNER + "# a comment\n") == ["102", "1"]
    assert run(INNER.replace(old, new)) == [str(answer), "0"]


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/null")
def test_a_kernel_runs_where_no_folder_can_hold_its_cache(tmp_path):
    (tmp_path / "inner.py").write_text(INNER)
    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root, as a read-only mode would not
    script = "from bnlab.outer import Pair, outer; print(outer(Pair(1, 5)), outer.stats.cache_path)"
    assert run_beside(tmp_path, script, HOME=os.devnull, XDG_CACHE_HOME=os.devnull) == ["102", "None"]


def test_a_kernel_is_compiled_anew_when_its_cache_names_a_class_that_is_gone(tmp_path):
    for name in ("Pair", "Couple"):
        (tmp_path / "inner.py").write_text(INNER.replace("Pair", name))
        (tmp_path / "outer.py").write_text(OUTER.replace("Pair", name))
        script = f"from bnlab.outer import {name}, outer; print(outer({name}(1, 5)))"
        assert run_beside(tmp_path, script) == ["102"]


def test_without_the_compiler_a_kernel_is_plain_python(tmp_path):
    (tmp_path / "inner.py").write_text(INNER)
    (tmp_path / "outer.py").write_text(OUTER)
    script = "from bnlab.outer import Pair, outer; print(outer(Pair(1, 5)), type(outer).__name__)"
    assert run_beside(tmp_path, script, NUMBA_DISABLE_JIT="1") == ["102", "function"]


def test_a_process_waits_for_a_kernel_that_another_is_compiling(tmp_path):
    (tmp_path / "inner.py").write_text(INNER)
    (tmp_path / "outer.py").write_text(OUTER)
    job = "from bnlab.outer import Pair, outer; print(outer(Pair(1, 5)), len(outer.stats.cache_hits))"
    second = f"import bnlab; bnlab.__path__.append({str(tmp_path)!r}); {job}"
    first = f"""
import subprocess, sys
from numba.core import event
from bnlab.outer import Pair, outer

class HoldUntilTheSecondWaits(event.Listener):
    second = None
    def on_start(self, _):
        if self.second is None:
            self.second = subprocess.Popen([sys.executable, "-B", "-c", {second!r}], stderr=subprocess.PIPE)
            self.second.stderr.readline()  # its notice
    def on_end(self, _):
        pass

event.register("numba:compile", hold := HoldUntilTheSecondWaits())
outer(Pair(1, 5))
hold.second.wait()
"""
    assert run_beside(tmp_path, first) == ["102", "1"]


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs a second core")
def test_only_a_notebook_that_must_compile_starts_a_second_process_and_says_so_and_ends_it(tmp_path):
    (tmp_path / "inner.py").write_text(INNER)
    (tmp_path / "outer.py").write_text(OUTER)
    job = """from multiprocessing import active_children
from bnlab.outer import Pair, outer
outer(Pair({}, 5))
print([child.pid for child in active_children()])"""
    assert run_beside(tmp_path, job.format(1)) == ["[]"]

    manager, client = start_new_kernel(env=plain_environment())

    def run(code):
        messages = []
        client.execute_interactive(code, output_hook=lambda message: messages.append(message["content"]), timeout=120)
        shown = " ".join(content.get("data", {}).get("text/plain", "") for content in messages)
        return shown, "".join(content.get("text", "") for content in messages).strip()

    try:
        run(f"import bnlab; bnlab.__path__.append({str(tmp_path)!r})")
        assert run(job.format(1)) == (ANY, "[]")  # the script has left this one in the cache
        shown, printed = run(job.format(1.5))
        assert BACKGROUND_NOTICE in shown
        [second] = map(psutil.Process, json.loads(printed))
        assert run(job.format(1j)) == (ANY, printed)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 10
        while second.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
