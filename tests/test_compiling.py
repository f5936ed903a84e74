import os
import subprocess
import sys
from pathlib import Path

import pytest

import bnlab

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


def run_beside(folder, script, **variables):
    """The words that a script prints, in a process where the folder's modules are part of bnlab."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"PYTHONPATH": str(Path(bnlab.__file__).parents[1]), **variables}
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
