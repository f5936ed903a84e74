import datetime
import gzip
import io
import os
import pickle
import shutil
import subprocess
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab import InputError, formats
from bnlab.formats import native
from bnlab.formats.record import Node, Record
from bnlab.network.model import from_record, parts_of, to_record

FORMATS = [".json", ".bif", ".xmlbif", ".net", ".xdsl"]
KEYWORDS = ["table", "default", "property", "variable", "node", "net", "class", "data", "", " ", "//", "/*", "%", "1e5"]
TEXTS = st.text(max_size=6) | st.text("ab_1 -", max_size=3) | st.sampled_from(KEYWORDS)


@st.composite
def records(draw):
    names = draw(st.lists(TEXTS, min_size=1, max_size=4, unique=True))
    states = {name: tuple(draw(st.lists(TEXTS, min_size=1, max_size=3, unique=True))) for name in names}
    rng, nodes = np.random.default_rng(draw(st.integers(0, 99))), []
    for position, name in enumerate(names):
        parents = tuple(parent for parent in draw(st.permutations(names[:position])) if draw(st.booleans()))
        table = rng.dirichlet(np.ones(len(states[name])), [len(states[parent]) for parent in parents])
        nodes.append(Node(name, states[name], parents, table, ordered=draw(st.booleans())))
    labels = draw(st.dictionaries(st.sampled_from(names), TEXTS.filter(bool)))
    return Record(tuple(draw(st.permutations(nodes))), (), draw(st.sampled_from([None, 0, 7, 12.5])), labels)


def outline(record):
    """All of a record, with the types of its values."""
    return repr([node._replace(table=node.table.tolist()) for node in record.nodes]), *record[1:]


def saved_and_read(record, path):
    formats.write_record(record, path)
    return formats.read_record(path)


@pytest.mark.parametrize("suffix", FORMATS)
@given(record=records())
def test_any_network_comes_back_exactly(folder, suffix, record):
    assert outline(saved_and_read(record, folder / f"any{suffix}")) == outline(record)


@pytest.mark.parametrize("suffix", [*formats.SUFFIXES, ".BIF", ".xdsl.gz", ".json.GZ"])
def test_awkward_names_cut_points_and_reversible_edges_come_back(folder, awkward, suffix):
    network, path = from_record(awkward), folder / f"awkward{suffix}"
    network.save(path)
    again = bnlab.read_network(path)
    assert again == network
    assert again.reversible == network.reversible
    assert again.query("blood type", {"age": 9}).equals(network.query("blood type", {"age": "<= 14"}))
    assert (path.read_bytes()[:2] == b"\x1f\x8b") == suffix.lower().endswith(".gz")


@pytest.mark.parametrize("suffix", FORMATS)
def test_dates_as_cut_points_come_back(folder, suffix):
    record = Record((Node("seen", ("early", "late"), (), np.array([0.5, 0.5]), (pd.Timestamp("2020-02-29 12:00"),)),))
    assert outline(saved_and_read(record, folder / f"dates{suffix}")) == outline(record)


def test_json_keeps_the_type_and_order_of_names_and_states(folder):
    kinds = [
        (3, 1, 2),
        (True, False),
        (1, "1", 1.5, 2.0, float("inf"), "\ud800"),
        (("a", 1), ("a", (2, None))),
        (pd.Timestamp("2020-01-01 01:02:03.000000004"), pd.Timestamp("2021-07-01", tz="UTC")),
        (datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 3), datetime.time(9, 30), datetime.timedelta(2, 5)),
        tuple(pd.cut([1], [-np.inf, 0.5, np.inf]).categories),
        (pd.Interval(0, 5, "left"), pd.Interval(pd.Timestamp("2020-01-01"), pd.Timestamp("2021-01-01"))),
        (pd.Timedelta("1 day 2 s"), pd.Period("2020-03"), Decimal("1.10"), b"\xff"),
    ]
    record = Record(tuple(Node(own[0], own, (), np.full(len(own), 1 / len(own))) for own in kinds[2:]))
    record = Record((*record.nodes, *(Node(("x", i), own, (), np.eye(len(own))[0]) for i, own in enumerate(kinds[:2]))))
    for node, again in zip(record.nodes, saved_and_read(record, folder / "types.json").nodes, strict=True):
        assert (again.name, again.states) == (node.name, node.states)
        assert list(map(type, again.states)) == list(map(type, node.states))


def test_other_formats_give_text(folder):
    [node] = saved_and_read(Record((Node(7, (3, True), (), np.array([0.5, 0.5])),)), folder / "text.xdsl").nodes
    assert (node.name, node.states) == ("7", ("3", "True"))


def test_states_with_one_text_are_refused_where_they_would_collide(folder):
    with pytest.raises(InputError, match=r"'x'.*Only \.json"):
        formats.write_record(Record((Node("x", (1, "1"), (), np.array([0.5, 0.5])),)), folder / "collide.bif")


def test_a_state_renamed_in_another_tool_keeps_its_new_name_and_loses_the_cut_points(folder, awkward, read):
    formats.write_record(awkward, folder / "edited.xdsl")
    age = read(".xdsl", (folder / "edited.xdsl").read_text("utf-8").replace('"x_le_14"', '"young"'))["age"]
    assert (age.states, age.cuts) == (("young", "(14, 60.5]", "> 60.5"), ())


def test_a_file_of_version_1_still_opens():
    network = bnlab.read_network(Path(__file__).with_name("version_1.json"))
    assert network.states == {"age": ["<= 14", "> 14"], 7: [True, False], "size": [pd.Interval(0, 5), ("a", 1)]}
    assert list(network.reversible) == [("age", 7)]
    assert network.query(7, {"age": 30})[True] == pytest.approx(0.25)


@pytest.mark.parametrize("suffix", [*FORMATS, ".pickle"])
@pytest.mark.parametrize("release", ["release_0_1_0", "release_0_2_0"])
def test_what_an_earlier_release_stored_opens_whole(release, suffix):
    path = Path(__file__).with_name(release) / f"clinic{suffix}"
    network = pickle.loads(path.read_bytes()) if suffix == ".pickle" else bnlab.read_network(path)
    record = to_record(network)
    assert [(node.name, node.states, node.parents, node.cuts) for node in record.nodes] == [
        ("blood type", ("5%", "(missing)", "été"), ("age", "seen"), ()),
        ("age", ("<= 14", "(14, 60.5]", "> 60.5"), (), (14, 60.5)),
        ("seen", ("early", "late"), ("age",), (pd.Timestamp("2020-02-29"),)),
    ]
    assert record.reversible == (("age", "seen"),)
    added_later = (record.nodes[0].ordered, record.n_cases, record.labels)
    assert added_later == ((False, None, {}) if release == "release_0_1_0" else (True, 120, {"age": "Age (years)"}))
    evidence = {"age": 30, "seen": pd.Timestamp("2021-01-01")}
    assert network.query("blood type", evidence).tolist() == pytest.approx([0.6, 0.3, 0.1])


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_means_of_intervals_come_back(folder, suffix):
    age = Node(
        "age", ("<= 14", "(14, 60]", "> 60"), (), np.array([0.2, 0, 0.8]), (14, 60), True, (7.1, np.nan, 220 / 3)
    )
    assert outline(saved_and_read(Record((age,)), folder / f"means{suffix}")) == outline(Record((age,)))


def test_means_that_do_not_match_the_intervals_are_refused():
    age = Node("age", ("<= 14", "> 14"), (), np.array([0.2, 0.8]), (14,), True, (7.1,))
    with pytest.raises(InputError, match=r"'age'.*1 means.*2 intervals"):
        formats.read_record(native.write(Record((age,))).encode())


def test_a_label_changed_in_another_tool_is_kept(awkward):
    text = formats._format_of("x.net").write(awkward._replace(labels={"age": "Age (years)"}))
    assert formats.read_record(text.replace('"Age (years)"', '"Years"').encode()).labels == {"age": "Years"}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with bnlearn")
def test_r_reads_our_net_files(tmp_path):
    states = ("5%", "(missing)", "{a", "<= 14", "(14, 60]")
    table = np.random.default_rng(0).dirichlet(np.ones(5), 5)
    nodes = Node("a", states, (), table[0]), Node("b (50%)", states, ("a",), table)
    formats.write_record(Record(nodes, (), 20, {"a": "{ 5% }"}), tmp_path / "ours.net")
    script = 'if (require(bnlearn)) cat(read.net("ours.net")[[2]]$prob) else quit(status = 9)'
    r = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True)
    if r.returncode == 9:
        pytest.skip("needs R with bnlearn")
    assert list(map(float, r.stdout.split())) == pytest.approx(table.ravel(), abs=1e-6)


def test_dot_holds_the_graph_with_its_labels_and_keeps_text_as_text(tmp_path):
    nodes = Node('a"', ("y",), (), np.ones(1)), Node("b\\", ("y",), ('a"',), np.ones((1, 1)))
    formats.write_record(Record(nodes, (('a"', "b\\"),), labels={'a"': "R&D"}), tmp_path / "graph.dot")
    assert (tmp_path / "graph.dot").read_text().splitlines()[2:] == [
        r'  "a\"" [label="R&amp;D"];',
        r'  "b" [label="b\\"];',
        r'  "a\"" -> "b" [arrowhead=empty];',
        "}",
    ]


def test_a_newer_version_is_refused_by_name(read):
    with pytest.raises(InputError, match=r"format_version 2.*Upgrade"):
        read(".json", '{"format_version": 2}')


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=300)
@given(data=st.data())
def test_a_damaged_file_gives_a_network_or_an_input_error(awkward, suffix, data):
    content = formats._format_of(f"x{suffix}").write(awkward).encode()
    start = data.draw(st.randoms(use_true_random=False)).randrange(len(content))
    end = start + data.draw(st.sampled_from([0, 1, 2, 7, 40, len(content)]))
    pieces = [b"", b'"', b"(", b"}", b";", b"-", b"9e999", b"nan", b"null", b"[]", b"{}", b"<a>", b"%22", b"0", b"\xff"]
    file = io.BytesIO(content[:start] + data.draw(st.sampled_from(pieces) | st.binary(max_size=3)) + content[end:])
    file.name = f"damaged{suffix}"
    with suppress(InputError):
        assert all(np.allclose(table.sum(axis=-1), 1) for table in parts_of(bnlab.read_network(file)).cpts)


def test_a_save_that_fails_leaves_the_old_file_whole(tmp_path, awkward, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "network.json"
    path.write_text("old")
    with pytest.raises(InputError, match="cannot be saved"):
        formats.write_record(Record((Node(object(), ("a",), (), np.ones(1)),)), path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        formats.write_record(awkward, path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_wrong_path_is_explained(tmp_path, awkward):
    formats.write_record(awkward, tmp_path / "asia.bif")
    (tmp_path / "cut.bif.gz").write_bytes(gzip.compress(b"network x {}")[:-6])
    for source, message in [
        (tmp_path / "asai.bif", "Did you mean 'asia.bif'"),
        (tmp_path / "cut.bif.gz", "cannot be read"),
        ("https://example.invalid/asia.bif", "fetches nothing"),
        (None, "Expected a path"),
    ]:
        with pytest.raises(InputError, match=message):
            formats.read_record(source)
    with pytest.raises(InputError, match=r"Did you mean '\.bif'"):
        formats.write_record(awkward, tmp_path / "asia.biff")
    with pytest.raises(InputError, match="Cannot save"):
        formats.write_record(awkward, tmp_path / "absent" / "asia.bif")
