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


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [("2 *", "3 *", 103), ("100", "200", 202), ("left: int\n    right", "right: int\n    left", 110)],
)
def test_a_change_to_what_a_kernel_uses_in_another_file_takes_effect(tmp_path, old, new, answer):
    script = f"""
import bnlab
bnlab.__path__.append({str(tmp_path)!r})
from bnlab.outer import Pair, outer
print(outer(Pair(1, 5)), len(outer.stats.cache_hits))
"""

    def run(source):
        (tmp_path / "inner.py").write_text(source)
        environment = os.environ | {"PYTHONPATH": str(Path(bnlab.__file__).parents[1])}
        return subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, text=True).split()

    (tmp_path / "outer.py").write_text(OUTER)
    assert run(INNER) == ["102", "0"]
    assert run(INNER + "# a comment\n") == ["102", "1"]
    assert run(INNER.replace(old, new)) == [str(answer), "0"]
