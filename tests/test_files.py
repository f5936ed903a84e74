"""Everything that bnlab saves passes through one function."""

import os
import subprocess
import sys

import pandas as pd
import pytest

import bnlab
from bnlab import InputError, plots
from bnlab.files import write_file

HISTORY = pd.DataFrame({"generation": [0, 1], "best": [-9, -7], "mean": [-12, -8], "diversity": [1, 0.5]})
SAVERS = {
    "network.bif": lambda path: bnlab.datasets.network("cancer").save(path),
    "graph.html": lambda path: plots.network_graph("ab", ["ab"]).save(path),
    "chart.svg": lambda path: plots.convergence(HISTORY).save(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch, name):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        SAVERS[name](path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("name", SAVERS)
def test_a_read_only_file_is_not_replaced(tmp_path, name):
    (path := tmp_path / name).write_text("old")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        SAVERS[name](path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", [".", "a\0b", "absent/a", "a" * 5000], ids=["folder", "NUL", "no folder", "long"])
def test_a_path_that_can_name_no_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot save"):
        write_file(tmp_path / name, "text")
    with pytest.raises(InputError):
        bnlab.read_network(tmp_path / name)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_folder_that_cannot_be_entered_is_refused_for_saving_and_for_reading(tmp_path):
    script = """
import os
from bnlab.files import InputError, read_bytes, write_file
if os.getuid() == 0:  # who could enter any folder
    os.setuid(65534)
for action in (lambda: write_file("locked/a.bif", ""), lambda: read_bytes("locked/a.bif", 9)):
    try:
        action()
    except InputError as error:
        print(error)
"""
    (tmp_path / "locked").mkdir(0o000)
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.count("Permission denied") == 2
