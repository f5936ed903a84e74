"""pgmpy as the oracle: it reads what we write, we read what it writes, and models cross the bridge."""

import sys

import numpy as np
import pytest
from pgmpy import readwrite
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from bnlab import InputError, datasets, formats
from bnlab.formats.pgmpy_bridge import from_pgmpy, to_pgmpy
from bnlab.formats.record import Node, Record
from bnlab.network.model import to_record

PEERS = {".bif": "BIF", ".xmlbif": "XMLBIF", ".net": "NET", ".xdsl": "XDSL"}


@pytest.fixture(scope="module")
def survey():
    return to_record(datasets.network("survey"))._replace(n_cases=10)  # its parents differ in their numbers of states


def assert_same(model, record):
    """Each probability, looked up in pgmpy by its labels."""
    states = {node.name: node.states for node in record.nodes}
    assert set(model.edges) == {(parent, node.name) for node in record.nodes for parent in node.parents}
    for node in record.nodes:
        cpd, family = model.get_cpds(node.name), (*node.parents, node.name)
        for codes, probability in np.ndenumerate(node.table):
            labels = {name: states[name][code] for name, code in zip(family, codes, strict=True)}
            at = tuple(cpd.name_to_no[name][labels[name]] for name in cpd.variables)
            assert cpd.values[at] == pytest.approx(probability)


@pytest.mark.parametrize("suffix", PEERS)
def test_pgmpy_reads_what_we_write(tmp_path, survey, suffix):
    formats.write_record(survey, path := str(tmp_path / f"ours{suffix}"))
    assert_same(getattr(readwrite, f"{PEERS[suffix]}Reader")(path).get_model(), survey)


@pytest.mark.parametrize("suffix", PEERS)
def test_we_read_what_pgmpy_writes(tmp_path, survey, suffix):
    model, path = to_pgmpy(survey), str(tmp_path / f"theirs{suffix}")
    writer = getattr(readwrite, f"{PEERS[suffix]}Writer")(model)
    (getattr(writer, "write", None) or getattr(writer, f"write_{suffix[1:]}"))(path)  # renamed in pgmpy 1.1
    assert_same(model, formats.read_record(path))


def test_any_names_cross_the_bridge_and_back(awkward):
    record = Record((*awkward.nodes, Node(7, (True, False), (), np.array([0.3, 0.7]))))
    model = to_pgmpy(record)
    assert model.check_model()
    assert_same(model, record)
    assert_same(model, from_pgmpy(model))


def test_without_pgmpy_the_bridge_says_how_to_get_it(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pgmpy.models", None)
    with pytest.raises(ImportError, match="pip install pgmpy"):
        to_pgmpy(survey)


def two_nodes(parent_states):
    model = DiscreteBayesianNetwork([("a", "b")])
    names = {"a": parent_states, "b": ["y", "n"]}
    model.add_cpds(
        TabularCPD("a", 2, [[0.5], [0.5]], state_names={"a": ["on", "off"]}),
        TabularCPD("b", 2, [[0.9, 0.2], [0.1, 0.8]], ["a"], [2], state_names=names),
    )
    return model


def test_a_parents_states_are_matched_by_label():
    assert from_pgmpy(two_nodes(["off", "on"])).nodes[1].table.tolist() == [[0.2, 0.8], [0.9, 0.1]]


def test_an_unfinished_model_is_refused():
    for model, message in [
        (two_nodes([0, 1]), "different states"),
        (DiscreteBayesianNetwork([("a", "b")]), "'a'.*no table"),
        ("asia", "not str"),
    ]:
        with pytest.raises(InputError, match=message):
            from_pgmpy(model)
