import multiprocessing
import os
import time
from functools import partial
from pathlib import Path

import pytest

from bnlab.warming import BACKGROUND_SWITCH, in_background


@pytest.fixture(autouse=True)
def _keep_the_environment(monkeypatch):
    monkeypatch.setenv(BACKGROUND_SWITCH, "1")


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
        assert os.environ[BACKGROUND_SWITCH] == "0"
    assert not process.is_alive()
