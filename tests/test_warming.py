import multiprocessing
import time
from functools import partial
from pathlib import Path

from bnlab.warming import in_background


def test_background_work_is_done_in_another_process(tmp_path):
    before = set(multiprocessing.active_children())
    with in_background(partial(Path.touch, tmp_path / "done")):
        (process,) = set(multiprocessing.active_children()) - before
        process.join()
    assert (tmp_path / "done").exists()


def test_background_work_ends_with_its_block():
    before = set(multiprocessing.active_children())
    with in_background(partial(time.sleep, 3600)):
        (process,) = set(multiprocessing.active_children()) - before
        assert process.is_alive()
    assert not process.is_alive()
