import numpy as np
import pytest

from bnlab import formats
from bnlab.formats.record import Node, Record


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="session")
def read(folder):
    """The nodes of a file with this suffix and content, by name."""

    def read(suffix, content):
        path = folder / f"given{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return {node.name: node for node in formats.read_record(path).nodes}

    return read


@pytest.fixture(scope="session")
def awkward():
    """A network with names that formats find hard, and a child before its parents."""
    table = np.random.default_rng(0).dirichlet(np.ones(6), (3, 2))
    child = Node("blood type", ("(0, 5]", "a,b", "<=5", ">=5", "été", "ôté"), ("age", "table"), table)
    age = Node("age", ("<= 14", "(14, 60.5]", "> 60.5"), (), np.array([0.2, 0.5, 0.3]), (14, 60.5))
    keyword = Node("table", ('a"b', "</script>%"), (), np.array([1e-9, 1 - 1e-9]))
    return Record((child, age, keyword), (("age", "blood type"),))
