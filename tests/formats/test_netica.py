"""A file in the manner of Netica, against CPTs worked out by hand."""

import random
from contextlib import suppress

import numpy as np
import pytest

import bnlab
from bnlab import InputError, InputWarning, formats

POND = r"""// ~->[DNET-1]->~
bnet pond {
comment = "Two lines; {with} \"marks\" // and\n\
    more";
visual V1 { nodefont = font {shape= "Arial"; size= 9;}; NodeSet Node {Color = 0x00E1E1E1;}; };
node rain {
    kind = NATURE; discrete = FALSE; levels = (0, 10, 25, INFINITY); parents = ();
    probs = // light  fair  heavy ;
        (0.5, 0.3, /* ) */ 2e-1);
    title = "Rain in\nMay";
    visual V1 { center = (1, 2); link 1 { path = ((1, 2), (3, 4)); }; };
    };
node shade { numstates = 2; statetitles = (, "Deep, dark"); probs = (0.25, 0.75); };
node frogs {
    states = (few, many); statetitles = ("A few", ); inputs = (, s); parents = (rain, shade);
    probs = (((0.9, 0.1), (0.8, 0.2)), ((0.7, 0.3), (0.6, 0.4)), ((0.5, 0.5), (0, 1)));
    };
MORE
};
"""


def pond(more=""):
    return POND.replace("MORE", more).encode()


def test_states_titles_and_probabilities_are_read():
    rain, shade, frogs = (record := formats.read_record(pond())).nodes
    assert (rain.states, rain.ordered) == (("0 to 10", "10 to 25", "25 to INFINITY"), True)
    assert (shade.states, frogs.states) == (("State 0", "Deep, dark"), ("few", "many"))
    assert frogs.table[..., 1].tolist() == [[0.1, 0.2], [0.3, 0.4], [0.5, 1]]
    assert record.labels == {"rain": "Rain in May"}


@pytest.mark.parametrize(
    "fields",
    [
        "states = (a, b, c); functable = (c, a, b);",
        "states = (a, b, c); functable = (#2, #0, #1);",
        "levels = (1, 5, 10); functable = (10.0, 1, 5);",
        "discrete = FALSE; levels = (0, 0, 5, 9); functable = (5, 0, 4.9);",
        "discrete = FALSE; levels = (9, 5, 1, -INFINITY); functable = (-3, 9, 1);",
    ],
)
def test_a_deterministic_node_names_its_results_by_state_position_or_value(fields):
    node = formats.read_record(pond(f"node d {{ chance = DETERMIN; parents = (rain); {fields} }};")).nodes[-1]
    assert node.table.tolist() == np.eye(3)[[2, 0, 1]].tolist()


@pytest.mark.parametrize(("probs", "first"), [("", 0.5), ("probs = ((1, 0), (@imposs, @imposs));", 1)])
def test_what_has_no_probabilities_is_uniform_with_a_warning(probs, first):
    with pytest.warns(InputWarning, match="'d' has no data"):
        node = formats.read_record(pond(f"node d {{ states = (a, b); parents = (shade); {probs} }};")).nodes[-1]
    assert node.table[:, 0].tolist() == [first, 0.5]


def test_utilities_and_titles_are_left_out_by_name():
    more = "node u { kind = UTILITY; parents = (shade); functable = (-1, 5); }; node TITLE1 { kind = CONSTANT; };"
    with pytest.warns(InputWarning, match="'u'.*'TITLE1'"):
        assert bnlab.read_network(pond(more)).variables == ["rain", "shade", "frogs"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("kind = DECISION; states = (a, b);", "'d' is of the kind 'decision'"),
        ("discrete = FALSE;", "'d' is of the kind 'continuous'"),
        ("states = (a, b); parents = (rain); delays = ((1));", "'d' is of the kind 'temporal'"),
        ('states = (a, b); equation = "d (rain) = rain > 5";', "'d' at line 18.*Equation to Table"),
        ("discrete = FALSE; levels = (0, 1); functable = (2);", "within its levels"),
        ("numstates = 999999999999;", "limit"),
        ("states = (a, b) probs = (1, 0);", "Line 18 is not valid Netica"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(fields, message):
    with pytest.raises(InputError, match=message):
        formats.read_record(pond(f"node d {{ {fields} }};"))


@pytest.mark.filterwarnings("ignore::bnlab.InputWarning")
def test_a_damaged_file_gives_a_network_or_an_input_error():
    rng, content = random.Random(0), pond("node d { discrete = FALSE; levels = (0, 1, 2); functable = (1.5); };")
    for _ in range(300):
        start = rng.randrange(len(content))
        piece = rng.choice([b"", b'"', b"(", b"}", b";", b",", b"nan", b"/*", b"#9", b"\xff"])
        with suppress(InputError):
            network = bnlab.read_network(content[:start] + piece + content[start + rng.choice([0, 1, 7, 40]) :])
            assert all(np.allclose(network.cpt(name).sum(axis=1), 1) for name in network.variables)
