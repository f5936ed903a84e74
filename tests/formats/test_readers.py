"""Files as other tools write them, against tables worked out by hand."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnlab
from bnlab import InputError, InputWarning, formats

AB = """network n { }
variable a { type discrete [ 2 ] { on, off }; }
variable b { type discrete [ 3 ] { lo, mid, hi }; }
probability ( a ) { table 0.4, 0.6; }
"""
B_GIVEN_A = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]


def test_bif_rows_are_matched_by_label_and_rounding_is_forgiven(tmp_path):
    path = tmp_path / "shuffled.bif"
    path.write_text(AB + "probability ( b | a ) { (off) 0.333, 0.333, 0.333; (on) 0.5, 0.3, 0.2; }")
    assert bnlab.read_network(path).query("b")["lo"] == pytest.approx(0.4 * 0.5 + 0.6 / 3)


@pytest.mark.parametrize(
    "block",
    [
        "probability ( b | a ) { table 0.5 0.1 0.3 0.2 0.2 0.7; }",
        'probability ( "b" "a" ) { // the child is slowest\r\n table .5 .1 /* ; */ 3E-1 .2 // ;\r .2 .7 ; }',
        "probability(b|a){(on) 0.5,0.3,0.2; default 0.1,0.2,0.7;}",
        'probability (b | a) { property "x; }" ; ("off") .1 .2 .7; (on) .5 /* ) */ .3 .2; property url http://x ; }',
    ],
)
def test_bif_has_several_ways_to_write_one_table(read, block):
    assert_allclose(read(".bif", AB + block)["b"].table, B_GIVEN_A)


def test_bif_names_may_hold_spaces_and_signs(read):
    nodes = read(
        ".bif",
        """network "my net" { property version 1; }
        variable blood type { type discrete [ 3 ] { very low, <5, Asy/Patch }; }
        variable "x, y" { property position = (1, 2); type discrete[2] { "(0, 5]" "a//b" }; }
        probability ( blood type ) { table 0.2, 0.3, 0.5; }
        probability ( "x, y" | "blood type" ) { (very low) 1, 0; (<5) 0, 1; (Asy/Patch) 0.5, 0.5; }""",
    )
    assert nodes["blood type"].states == ("very low", "<5", "Asy/Patch")
    assert nodes["x, y"].states == ("(0, 5]", "a//b")
    assert_allclose(nodes["x, y"].table[:, 0], [1, 0, 0.5])


def test_bif_names_may_hold_the_brackets_that_pgmpy_leaves_unquoted(read):
    text = """variable age (years) { type discrete [ 2 ] { (0_ 5], [5_ 9) }; }
    variable b { type discrete [ 2 ] { y, n }; }
    probability ( age (years) ) { table 0.5, 0.5; }
    probability ( b | age (years) ) { ( [5_ 9) ) 0.2, 0.8; ( (0_ 5] ) 0.9, 0.1; }"""
    assert read(".bif", text)["b"].table.tolist() == [[0.9, 0.1], [0.2, 0.8]]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("", "no table of probabilities for 'b'"),
        ("probability ( b | a ) { (on) 1, 0, 0; }", r"line 5.*'b'.*no row \(off\)"),
        ("probability ( b | a ) {\n(on) 1, 0, 0;\n(of) 1, 0, 0; }", r"\(of\) in line 7"),
        ("probability ( b | a ) {\n(on) 1, 0, 0;\n(on) 1, 0, 0; }", "Line 7 repeats"),
        ("probability ( b | a ) {\n(on) 1, 0, 0, 0;\n(off) 1, 0; }", "Line 6 must hold 3"),
        ("probability ( b ) { table 1.5, -0.5, 0; }", "at least 0"),
        ("probability ( b | aa ) { default 1, 0, 0; }", "no variable 'aa'. Did you mean 'a'"),
        ("probability ( a ) { table 1, 0; }", "'a' has two tables"),
        ("variable a { type discrete [ 1 ] { x }; }", "Two variables are named 'a'"),
        ("variable c { type discrete [ 3 ] { x, y }; }", "'c' is said to have 3"),
        ("variable c { type discrete [ 2 ] { x, x }; }", "two states named 'x'"),
        ("variable c { type continuous; }", "'c' is of the kind 'continuous'"),
        ("\nprobabilty ( b ) { }", "Line 6 is not valid BIF"),
        ("probability ( b ) {", "cut short"),
    ],
)
def test_a_faulty_bif_is_refused_with_its_line_or_node(read, block, message):
    with pytest.raises(InputError, match=message):
        read(".bif", AB + block)


HUGIN = """% written by hand
net { node_size = (80 40); HR_Desc = "50% sure; {really}"; }
discrete node a { label = "The \\"first\\""; states = ("State 1" "5% \\"b\\""); }
node b { states = ("" "" ""); subtype = number; state_values = (1 2 4); }
potential (a) { model_data = (if (1 == 1, 2 >= 1, "x")); data = ( 10 30 ); experience = 40; }
"""
WEIGHTS = "potential (b | a) { data\n = (( 5 3 2 ) % a=State 1; (x)\n ( 1 2 7 )); % a=b\n experience = (1 1); }"


@pytest.mark.parametrize("frame", ["{}", "class wrapped {{ inputs = (); {}\n}} % the end"])
def test_hugin_weights_are_normalised_and_comments_skipped(read, frame):
    nodes = read(".net", frame.format(HUGIN + WEIGHTS))
    assert [node.states for node in nodes.values()] == [("State 1", '5% "b"'), ("1", "2", "4")]
    assert_allclose(nodes["a"].table, [0.25, 0.75])
    assert_allclose(nodes["b"].table, B_GIVEN_A)


def test_hugin_intervals_get_labels_and_a_potential_without_data_is_uniform(read):
    text = 'node t { states = ("" ""); subtype = interval; state_values = (0 5 infinity); } potential (t) { }'
    with pytest.warns(UserWarning, match="'t' has no data"):
        node = read(".net", text)["t"]
    assert (node.states, node.table.tolist()) == (("0 - 5", "5 - infinity"), [0.5, 0.5])


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ('decision d { states = ("x"); }', "'d' is of the kind 'decision'"),
        ("utility u { } potential (b | u) { }", "'u' is of the kind 'utility'"),
        ("continuous node c { }", "'c' is of the kind 'continuous'"),
        ("instance i : other (x = a; y = b) { }", "'i' is of the kind 'instance'"),
        ("potential (b | a) { model_nodes = (); model_data = (Binomial (2, 0.5)); }", "'b'.*expressions"),
        ("potential (b) { data = (0 0 0); }", "line 6.*positive"),
        ("potential (b) { data = (1 1); }", "Expected 3"),
        ("potential (b) { }\ndata = (1 1 8); }", "Line 7 is not valid"),
    ],
)
def test_what_a_hugin_file_holds_is_never_dropped(read, block, message):
    with pytest.raises(InputError, match=message):
        read(".net", HUGIN + block)


XMLBIF = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> <!ATTLIST VARIABLE TYPE (nature|decision|utility) "nature"> ]>
<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE><NAME> été </NAME><OUTCOME>&lt;=5</OUTCOME><OUTCOME>&gt;=5</OUTCOME><PROPERTY/></VARIABLE>
<VARIABLE {}><NAME>b</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME><OUTCOME>z</OUTCOME></VARIABLE>
<DEFINITION><FOR>b</FOR><GIVEN>été</GIVEN><TABLE>0.5 0.3 0.2 <!-- next -->
0.1 0.2 0.7</TABLE></DEFINITION>
<DEFINITION><FOR>été</FOR><TABLE>0.4 0.6</TABLE></DEFINITION>
</NETWORK></BIF>"""


def test_xmlbif_is_read_in_its_own_encoding_with_the_child_fastest(read):
    nodes = read(".xml", XMLBIF.format("").encode("latin-1"))
    assert nodes["été"].states == ("<=5", ">=5")
    assert_allclose(nodes["b"].table, B_GIVEN_A)


def test_xmlbif_with_a_decision_is_refused(read):
    with pytest.raises(InputError, match="'b' is of the kind 'decision'"):
        read(".xml", XMLBIF.format('TYPE="decision"').encode("latin-1"))


def xdsl(node):
    return f"""<smile version="1.0" id="n"><nodes>
    <cpt id="a"><state id="on"/><state id="off"/><probabilities>0.4 0.6</probabilities></cpt>
    <cpt id="b"><state id="none"/><state id="much"/><state id="some"/><probabilities>0.5 0.3 0.2</probabilities></cpt>
    {node}</nodes></smile>"""


def test_a_deterministic_node_is_sure_of_its_resulting_states(read):
    node = """<deterministic id="c"><state id="y"/><state id="n"/><parents>a b</parents>
    <resultingstates>n y y n n y</resultingstates></deterministic>"""
    assert read(".xdsl", xdsl(node))["c"].table[..., 0].tolist() == [[0, 1, 1], [0, 0, 1]]


def test_noisy_max_gives_the_table_worked_out_by_hand(read):
    node = """<noisymax id="c"><state id="severe"/><state id="mild"/><state id="absent"/><parents>a b</parents>
    <strengths>0 1 1 2 0</strengths>
    <parameters>.2 .3 .5  0 0 1   .5 .3 .2  .1 .3 .6  0 0 1   0 .1 .9</parameters></noisymax>"""
    # Absent needs every effect absent: for on and much, .5 * .2 * .9. Severe is 1 - (1 - .2) * (1 - .5).
    on = [[0.2, 0.35, 0.45], [0.6, 0.31, 0.09], [0.28, 0.45, 0.27]]
    off = [[0, 0.1, 0.9], [0.5, 0.32, 0.18], [0.1, 0.36, 0.54]]
    assert_allclose(read(".xdsl", xdsl(node))["c"].table, np.array([on, off]), atol=1e-12)


@pytest.mark.parametrize("kind", ["decision", "equation", "noisyadder"])
def test_an_xdsl_node_of_another_kind_is_refused_by_name(read, kind):
    with pytest.raises(InputError, match=f"'c' is of the kind '{kind}'"):
        read(".xdsl", xdsl(f'<{kind} id="c"><parents>a</parents></{kind}>'))


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".xdsl", xdsl('<utility id="u"><parents>a</parents></utility><mau id="all"><parents>u</parents></mau>')),
        (".net", HUGIN + WEIGHTS + "utility u { } potential (u | a) { data = (-5 10); }"),
        (
            ".xml",
            XMLBIF.format("").replace(
                "</NETWORK>",
                '<VARIABLE TYPE="utility"><NAME>u</NAME></VARIABLE>'
                "<DEFINITION><FOR>u</FOR><GIVEN>b</GIVEN><TABLE>-1 0 1</TABLE></DEFINITION></NETWORK>",
            ),
        ),
    ],
)
def test_a_utility_node_is_left_out_with_a_warning_that_names_it(read, suffix, content):
    with pytest.warns(InputWarning, match=r"left out.*'u' \(utility\)"):
        assert len(read(suffix, content)) == 2


B_ROWS = "probability ( b | a ) { (on) .5 .3 .2; (off) .1 .2 .7; }"
OLD_XMLBIF = """<?XML VERSION="1.0"?><BIF><NETWORK>
<VARIABLE><NAME>a</NAME><TYPE>discrete</TYPE><VALUE>on</VALUE><VALUE>off</VALUE></VARIABLE>
<VARIABLE><NAME>b</NAME><TYPE>discrete</TYPE><VALUE>x</VALUE><VALUE>y</VALUE><VALUE>z</VALUE></VARIABLE>
<PROBABILITY><FOR>a</FOR><TABLE>.4 .6</TABLE></PROBABILITY>
<PROBABILITY><FOR>b</FOR><GIVEN>a</GIVEN><TABLE>.5 .1 .3 .2 .2 .7</TABLE></PROBABILITY></NETWORK></BIF>"""
DIALECTS = {
    "BIF after comments": ("/* net { */ // class\n" + AB + B_ROWS).encode(),
    "BIF with doubled quotes": (AB.replace("network n", 'network ""my net""') + B_ROWS).encode(),
    "BIF inside its network block": (AB.replace("{ }", "{ property x;") + B_ROWS + "}").encode(),
    "BIF in UTF-16": (AB + B_ROWS).encode("utf-16"),
    "NET": (HUGIN + WEIGHTS).encode("utf-8-sig"),
    "NET with aGrUM's intervals": (HUGIN.replace('("" "" "")', "([0;1.5[ [1.5;4[ [4;inf])") + WEIGHTS).encode(),
    "a Hugin class": f"class wrapped {{ {HUGIN}{WEIGHTS} }}".encode(),
    "XMLBIF 0.2": OLD_XMLBIF.encode(),
    "XMLBIF without BIF": XMLBIF[XMLBIF.index("<NETWORK>") :].removesuffix("</BIF>").format("").encode(),
    "XMLBIF with a comment of one dash": XMLBIF.format("><!- (see fast) x-").encode("latin-1"),
}


@pytest.mark.parametrize("suffix", [".bif", ".xdsl", ".txt"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_content_tells_the_format_in_each_dialect(read, dialect, suffix):
    assert_allclose(read(suffix, DIALECTS[dialect])["b"].table, B_GIVEN_A)


@pytest.mark.parametrize("suffix", formats.SUFFIXES)
def test_what_we_save_opens_without_a_name(awkward, suffix):
    file = io.BytesIO(formats._format_of(f"x{suffix}").write(awkward).encode())
    assert bnlab.read_network(file).variables == ["blood type", "age", "table"]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".neta", b"{\x01\x9f", r"save it as \.dne"),
        (".neta", b"\x01\x02// ~->[DNET-1]->~\x9f", r"save it as \.dne"),
        (".dot", "digraph network { a -> b; }", "drawing for Graphviz"),
        (".net", 'node a { label = "\ntemporal lobe"; }\ntemporal T_a = a;', "Line 3 declares a temporal node"),
        (".csv", "a,b\n1,2", "none of the formats"),
        (".xml", "<html/>", "starts with <html>"),
        (".bif", "netwrok n { }", "Line 1 is not valid BIF"),
        (".xml", OLD_XMLBIF.replace("<GIVEN>", "<ENTRY/><GIVEN>"), "'b'.*<ENTRY>"),
    ],
)
def test_a_file_in_no_known_format_is_explained(read, suffix, content, message):
    with pytest.raises(InputError, match=message):
        read(suffix, content)


def test_the_labels_of_hugin_and_genie_are_kept_where_they_differ_from_the_name():
    assert formats.read_record((HUGIN + WEIGHTS).encode()).labels == {"a": 'The "first"'}
    looks = """<extensions><genie><node id="a"><name>a</name></node>
    <submodel id="part"><name>Part</name><node id="b"><name>Dose\n(mg)</name></node></submodel></genie></extensions>"""
    assert formats.read_record(xdsl("").replace("</smile>", looks + "</smile>").encode()).labels == {"b": "Dose (mg)"}


PICNIC = """<?xml version="1.0" encoding="{encoding}"?><smile><nodes>
<cpt id="a"><state id="on"/><state id="off"/><probabilities>0.4 0.6</probabilities></cpt>
<cpt id="b"><state id="lo"/><state id="mid"/><state id="hi"/><probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="c"><state id="yes"/><state id="no"/><parents>a b</parents>
<probabilities>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 0.6 0.4</probabilities></cpt>{more}</nodes>
<extensions><genie app="{app}"><node id="a"><name>下雨</name></node></genie></extensions></smile>"""


def picnic(app="GeNIe 4.1", encoding="UTF-8", more=""):
    return bnlab.read_network(PICNIC.format(app=app, encoding=encoding, more=more).encode(encoding))


def test_in_an_xdsl_file_of_agrum_the_first_parent_varies_fastest():
    given = {"a": "off", "b": "lo"}
    assert picnic().query("c", given)["yes"] == pytest.approx(0.4)
    assert picnic("aGrUM 3.3.1").query("c", given)["yes"] == pytest.approx(0.2)
    with pytest.raises(InputError, match=r"'c'.*aGrUM 4\.0\.0.*\.bif"):
        picnic("aGrUM 4.0.0")


def test_an_xml_file_is_read_in_the_encoding_that_it_declares():
    assert picnic(encoding="GBK").labels == {"a": "下雨"}


def test_a_utility_that_is_an_expression_is_left_out_like_any_other():
    utilities = """<utility id="fun"><parents>a</parents><utilities>1 5</utilities></utility>
    <maux id="total"><parents>fun</parents><expression>fun*2</expression></maux>"""
    with pytest.warns(InputWarning, match="'fun'.*'total'"):
        assert picnic(more=utilities) == picnic()
