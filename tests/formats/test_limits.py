"""Each limit refuses a file that is small but would take much."""

import gzip
import tracemalloc

import pytest

from bnlab import InputError, formats
from bnlab.formats import builder, xml_tree


def variable(name, n_states):
    return f"variable {name} {{ type discrete [{n_states}] {{ {' '.join(f's{i}' for i in range(n_states))} }}; }}\n"


def family(n_parents, n_states):
    names = [f"p{i}" for i in range(n_parents)]
    variables = "".join(variable(name, n_states) for name in ["child", *names])
    return variables + f"probability ( child | {', '.join(names)} ) {{ default {'1 ' * n_states}; }}"


LAUGHS = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
FILES = {
    "states": (".bif", variable("a", 10_001), "'a' has 10,001 states"),
    "cells": (".bif", family(40, 2), "CPT of 'child'.*limit"),
    "parents": (".bif", family(70, 1), "70 parents"),
    "elements in elements": (".xdsl", "<smile>" * 100_000, "nested"),
    "a default on every element": (
        ".xml",
        f'<!DOCTYPE BIF [<!ATTLIST a b CDATA "{"x" * 100_000}">]><BIF>{"<a/>" * 10_000}</BIF>',
        "0 networks",
    ),
    "lists in lists": (".json", "[" * 100_000, "nested"),
    "tuples in tuples": (
        ".json",
        '{"format_version": 1, "variables": [{"name": ' + '{"tuple": [' * 101 + "1" + "]}" * 101 + "}]}",
        "nested",
    ),
    "entities": (".xml", f'<!DOCTYPE BIF [<!ENTITY e0 "ha">{LAUGHS}]><BIF>&e9;</BIF>', "entities"),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file_that_would_take_much_is_refused_in_little_memory(read, case):
    suffix, content, message = FILES[case]
    formats._format_of(f"x{suffix}")  # importing is not what is measured
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(suffix, content)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_the_size_limit_holds_also_once_unzipped_and_for_saving(read, awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_NETWORK_BYTES", 500)
    for suffix, content in ((".bif", b" " * 501), (".bif.gz", gzip.compress(b" " * 501))):
        with pytest.raises(InputError, match="larger than the limit"):
            read(suffix, content)
    with pytest.raises(InputError, match="larger than the limit"):
        formats.write_record(awkward, tmp_path / "large.json")


@pytest.mark.parametrize(
    ("module", "limit", "suffix", "content"),
    [
        (builder, "MAX_TOTAL_CELLS", ".bif", family(1, 2)),
        (builder, "MAX_FILE_VARIABLES", ".bif", family(3, 1)),
        (xml_tree, "MAX_TAGS", ".xml", "<BIF><a/><a/><a/></BIF>"),
    ],
)
def test_many_small_parts_count_together(read, monkeypatch, module, limit, suffix, content):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read(suffix, content)
