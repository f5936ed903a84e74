import json
import os
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab import InputError, InputWarning, plots
from bnlab.plots.chains import spotlight
from bnlab.plots.drawing import DrawnNode, tip_rows
from bnlab.plots.layout import PAGE
from bnlab.plots.shapes import shorten_all

AWKWARD = ["</script><b>x", 'a"b', "it's", "href", "été & {{ 1 }}", np.int64(7), ("a", 1)]


def texts(graph):
    return [text.text for text in ElementTree.fromstring(graph.svg).findall(".//{*}text")]


def path_graph(n, **options):
    return plots.network_graph(range(n), [(i, i + 1) for i in range(n - 1)], **options)


def test_any_name_is_text_in_the_svg():
    graph = plots.network_graph([*AWKWARD, "bell\a"], [(AWKWARD[0], name) for name in AWKWARD[1:]])
    assert {*map(str, AWKWARD), "bell "} <= set(texts(graph))


def test_bars_are_as_long_as_their_probabilities():
    node = DrawnNode("a", bars=pd.Series({"yes": 0.25, "no": 0.75}))
    bars = [shape.path[1:-1].split() for shape in node.shapes()[4::3]]
    lengths = [float(bar[0]) - float(bar[-2]) for bar in bars]
    assert lengths == pytest.approx([0.25 * (node.size()[0] - 8), 0.75 * (node.size()[0] - 8)], abs=0.1)


def test_of_many_states_the_most_probable_get_bars_and_the_rest_share_one():
    rows = DrawnNode("a", bars=pd.Series(np.arange(100) / 4950)).rows()
    assert [row[0] for row in rows] == [95, 96, 97, 98, 99, None]
    assert sum(row[2] for row in rows) == pytest.approx(1)


def test_evidence_moves_no_node():
    asia = bnlab.datasets.network("asia")
    seen = asia.plot({"smoke": "yes"}, do={"either": "no"})
    assert seen.layout == asia.plot({}).layout
    assert {"seen", "set", "cut by setting", "10%"} <= set(texts(seen))
    assert {edge[:2] for edge in seen.edges if edge.dash} == {("lung", "either"), ("tub", "either")}


def test_only_reversible_edges_are_marked_and_only_then_is_the_mark_explained():
    graph = path_graph(3, reversible=[(1, 2)])
    assert [edge.reversible for edge in graph.edges] == [False, True]
    assert ["reversible" in one.svg for one in (graph, path_graph(3))] == [True, False]


def test_a_large_graph_opens_on_a_neighbourhood_and_says_so():
    asked = []
    graph = path_graph(1500, evidence={700: "a"}, cpt=lambda name: asked.append(name))
    assert [node.name for node in graph.nodes] == asked == [698, 699, 700, 701, 702]
    assert "Showing 5 of 1,500 variables" in graph.note
    assert len(plots.network_graph(range(1500), [(0, i) for i in range(1, 1500)], target=0).nodes) == 30
    assert plots.network_graph(range(1500), []).nodes


def test_a_focus_on_every_variable_draws_them_all():
    graph = path_graph(100, focus=list(range(100)))
    assert (len(graph.nodes), graph.note) == (100, "")


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="Did you mean 'smoke'"):
        bnlab.datasets.network("asia").plot(focus="smok")
    with pytest.raises(InputError, match="no variable 'c'"):
        plots.network_graph("ab", ["ac"])
    with pytest.raises(InputError, match="to itself"):
        plots.network_graph("ab", ["aa"])


def test_a_huge_table_is_cut_short_in_its_tooltip():
    index = pd.MultiIndex.from_product([range(100), range(50)], names=["a", "b"])
    rows = tip_rows(pd.DataFrame(1 / 30, index, range(30)))
    assert rows[2] == ["0", "1", *["0.033"] * 8]
    assert rows[13:] == [["Part of a table of 5,000 × 30"]]


def test_the_tooltip_of_a_cpt_with_eight_parents_shows_its_extreme_rows():
    index = pd.MultiIndex.from_product([range(5)] * 5 + [range(3)] * 3, names=list("abcdefgh"))
    risk = np.full(len(index), 0.5)
    risk[[1, -1]] = 0.02, 0.9
    rows = tip_rows(pd.DataFrame({"no": 1 - risk, "yes": risk}, index), {"h": "Height"})
    assert rows[:2] == [["", "highest P(no)", "highest P(yes)"], ["a", "0", "4"]]
    assert rows[8:11] == [["Height", "1", "2"], ["P(no)", "0.980", "0.100"], ["P(yes)", "0.020", "0.900"]]
    assert "84,375 × 2" in rows[11][0]


def test_the_bars_of_a_node_have_one_precision_and_count_the_states_left_out():
    posteriors = {"a": pd.Series({"y": 0.055, "n": 0.945}), "b": pd.Series(np.arange(20) / 190)}
    assert {"5.5%", "94.5%", "19", "15 others"} <= set(texts(plots.network_graph("ab", [], posteriors=posteriors)))


@given(st.lists(st.text("ab \n", max_size=6).map(lambda middle: f"{'x' * 30}{middle}{'y' * 30}"), unique=True))
def test_long_texts_never_shorten_to_one_label(names):
    short = shorten_all(names, 18)
    assert len(set(short)) == len(names)
    assert all(len(text) <= 18 for text in short)


def test_long_names_and_states_stay_apart_in_a_graph():
    names = [f"pain in the morning in the {side} knee after a walk" for side in ("left", "right")]
    graph = plots.network_graph(names, [], posteriors={names[0]: pd.Series(0.5, names)})
    assert [sum(side in text for text in texts(graph)) for side in ("left", "right")] == [2, 2]


def test_labels_replace_names_in_nodes_notes_and_tooltips():
    asia = bnlab.datasets.network("asia")
    graph = plots.network_graph(asia.variables, asia.edges, cpt=asia.cpt, focus="smoke", labels={"smoke": "Smoker"})
    assert "smoke" not in graph.svg + json.dumps(graph.scene())
    assert "Smoker" in texts(graph)
    with pytest.raises(InputError, match="labels must be a dict"):
        plots.network_graph("ab", [], labels=["A", "B"])


def test_an_undirected_edge_has_no_head_and_a_path_is_highlighted():
    graph = plots.network_graph("abcd", ["ab", "cb"], undirected=["ba", "cd"], path="abc", faded="d")
    looks = {"".join(sorted(edge[:2])): (edge.directed, edge.highlighted) for edge in graph.edges}
    assert looks == {"ab": (False, True), "bc": (True, True), "cd": (False, False)}
    assert {"either direction", "open path", "cut off by the evidence"} <= set(texts(graph))


def test_an_interval_spans_its_ends_under_the_bar():
    node = DrawnNode("a", bars=pd.Series({"yes": 1.0}), intervals=pd.DataFrame({"low": [0.25], "high": [0.75]}))
    corners = node.shapes()[-1].path[1:-1].split()
    room = node.size()[0] - 8
    assert (float(corners[-2]), float(corners[0])) == pytest.approx((-room / 4, room / 4), abs=0.1)


def test_a_png_and_a_pdf_have_the_size_of_the_picture(tmp_path):
    graph = path_graph(3)
    width = int(ElementTree.fromstring(graph.svg).get("width"))
    graph.save(tmp_path / "a.png")
    graph.save(tmp_path / "a.PDF")
    png = (tmp_path / "a.png").read_bytes()
    assert (png[1:4], int.from_bytes(png[16:20])) == (b"PNG", 3 * width)
    assert f"/MediaBox [0 0 {width} ".encode() in (tmp_path / "a.PDF").read_bytes()


def test_a_strength_graph_draws_each_edge_its_commoner_way_and_may_have_a_cycle():
    table = pd.DataFrame(
        {"source": [*"aba"], "target": [*"bcc"], "strength": [1, 0.6, 0.3], "direction": [1, 0.5, 0.1]}
    )
    edges = plots.strength_graph("abc", table).edges
    assert [(*edge[:2], edge.reversible) for edge in edges] == [("a", "b", False), ("b", "c", True), ("c", "a", False)]
    assert {"100%", "60%", "30%"} <= set(texts(plots.strength_graph("abc", table)))
    assert edges[0].width > edges[1].width > edges[2].width


def test_a_large_strength_graph_opens_on_its_target_and_marks_it():
    table = pd.DataFrame({"source": range(99), "target": range(1, 100), "strength": 1.0, "direction": 1.0})
    nodes = plots.strength_graph(range(100), table, target=99).nodes
    assert [(node.name, node.bold) for node in nodes] == [(97, False), (98, False), (99, True)]


def test_each_kind_of_difference_can_be_told_without_colour():
    kinds = ["same", "reversed", "only_first", "only_second"]
    graph = plots.difference_graph("abcde", pd.DataFrame({"source": "a", "target": [*"bcde"], "kind": kinds}), "XY")
    assert len({(edge.dash, edge.width) for edge in graph.edges}) == 4
    assert "only in X: 1" in texts(graph)


def test_a_chain_graph_has_a_label_for_each_state_and_puts_symptoms_after_the_target(chain_edges):
    edges = chain_edges(("a", "t", 1, "rule"), ("a", "t", 0, "cause"), ("s", "t", 0, "symptom"))
    graph = plots.chain_graph("t", edges, states={"a": [0, 1], "s": [0, 1]}, note="Mind this.")
    assert [text for text in texts(graph) if text in ("0", "1", "Mind this.")] == ["Mind this.", "1", "0", "0"]
    x = {node.name: graph.layout.centres[i][0] for i, node in enumerate(graph.nodes)}
    assert x["a"] < x["t"] < x["s"]
    assert graph.edges[0].colour != graph.edges[1].colour == graph.edges[2].colour


def test_a_chain_graph_without_edges_shows_its_target_and_its_note(chain_edges):
    assert {"t", "No rules."} <= set(texts(plots.chain_graph("t", chain_edges(), states={}, note="No rules.")))


def test_a_spotlight_keeps_the_layout(chain_edges):
    edges = chain_edges(("a", "t", 1, "rule"), ("b", "t", 0, "rule"))
    whole, part = (plots.chain_graph("t", rows, states=dict.fromkeys("ab", (0, 1))) for rows in (edges, edges[1:]))
    lit = spotlight(whole, part)
    assert [edge.highlighted for edge in lit.edges] == [False, True]
    assert lit.layout == whole.layout


def test_saving_writes_one_file_in_utf8(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = plots.network_graph(["été"], [])
    graph.save("a.html")
    graph.save(tmp_path / "a.svg")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "a.svg"]
    assert "été".encode() in (tmp_path / "a.svg").read_bytes()
    with pytest.raises(InputError, match=r"\.html"):
        graph.save("a.gif")
    with pytest.raises(InputError, match="Cannot save"):
        graph.save("absent/a.html")


def test_a_notebooks_copy_of_alarm_is_small_and_the_same_in_every_process():
    code = "import bnlab; print(ascii(bnlab.datasets.network('alarm').plot()._repr_mimebundle_()))"
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
    assert len(first) < 350_000


def test_a_moral_graph_does_not_get_the_legend_of_a_cpdag():
    graph = plots.network_graph("abc", [], undirected=["ab", "bc", "ac"])
    assert "direction" not in json.dumps(graph.scene()).replace("no direction", "")
    assert "Equivalent" not in json.dumps(graph.scene())


def test_effects_show_as_width_and_their_signs_as_both_colour_and_dash():
    effects = pd.DataFrame({"source": [*"abc"], "target": "t", "size": [0.4, 0.1, 0.2], "sign": [1, -1, 0]})
    graph = plots.network_graph("abct", ["at", "bt", "ct"], effects=effects, reversible=[("b", "t")])
    up, down, neither = graph.edges
    assert up.width > neither.width > down.width
    assert len({up.colour, down.colour, neither.colour}) == 3
    assert (bool(up.dash), bool(down.dash), down.reversible) == (False, True, True)
    assert {"they rise together", "one falls as the other rises", "no sign"} <= set(texts(graph))


@pytest.fixture(scope="module")
def questionnaire():
    """Five traits of five items, with 50 strong edges within the traits and 40 weak ones between them."""
    pairs = list(combinations(range(25), 2))
    within = [(a, b) for a, b in pairs if a // 5 == b // 5]
    between = np.random.default_rng(0).permutation([pair for pair in pairs if pair not in within])[:40].tolist()
    table = pd.DataFrame(within + between, columns=["source", "target"])
    return table.assign(size=[0.3] * 50 + [0.06] * 40, sign=np.where(table["source"] == 0, -1, 1))


def test_a_questionnaire_of_90_edges_fits_a_page_with_each_item_near_its_own_trait(questionnaire):
    graph = plots.network_graph(
        range(25), questionnaire[["source", "target"]].to_numpy().tolist(), effects=questionnaire
    )
    assert graph.layout.size[0] <= PAGE[0]
    assert graph.layout.size[1] <= PAGE[1]
    centres = np.array(list(graph.layout.centres.values()))
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    is_same_trait = np.arange(25)[:, None] // 5 == np.arange(25) // 5
    assert distances[is_same_trait].mean() < distances[~is_same_trait].mean() / 2
    assert all(bool(edge.dash) == (edge.source == 0) for edge in graph.edges)


def test_in_a_dense_graph_with_bars_no_two_nodes_overlap_and_each_edge_meets_its_ends(questionnaire):
    edges = questionnaire[["source", "target"]].to_numpy().tolist()
    graph = plots.network_graph(range(25), edges, posteriors=dict.fromkeys(range(25), pd.Series([1 / 6] * 6)))
    centres, half = np.array(list(graph.layout.centres.values())), np.divide(graph.nodes[0].size(), 2)
    assert all((abs(a - b) > 2 * half).any() for a, b in combinations(centres, 2))
    for a, b in edges:
        start, *_, end = graph.layout.route(a, b)
        reaches = [(abs(point - centres[node]) / half).max() for point, node in ((start, a), (end, b))]
        assert reaches == pytest.approx([1, 1], abs=0.01)


def test_a_dense_graph_of_strengths_fits_a_page_with_all_its_labels(questionnaire):
    graph = plots.strength_graph(range(25), questionnaire.assign(strength=0.8, direction=1.0))
    assert (graph.layout.scale(), texts(graph).count("80%")) == (1, 90)


def test_letters_that_no_font_has_are_named_when_they_would_be_saved_as_boxes(tmp_path):
    tangut = "\U00017000"  # an extinct script, whose font few computers have
    with pytest.warns(InputWarning, match=f"no font for letters such as {tangut}"):
        plots.network_graph([tangut, "été", "Ωμέγα"], []).save(tmp_path / "a.png")


def test_questions_with_one_stem_and_one_ending_show_what_is_their_own():
    stem = "How far do you agree that you are {} when you are at {}, on the whole?"
    traits = ["often in low spirits and hard to cheer up", "calm"]
    names = [stem.format(trait, place) for trait in traits for place in ("home", "work")]
    titles = [node.label for node in plots.network_graph(names, []).nodes]
    assert [("home" in title, "work" in title) for title in titles] == [(True, False), (False, True)] * 2
    assert all("calm" in title for title in titles[2:])


def test_a_target_shows_all_of_its_twelve_intervals():
    posteriors = dict.fromkeys("ab", pd.Series(1 / 12, range(12)))
    target, other = plots.network_graph("ab", [], posteriors=posteriors, target="a").nodes
    assert (len(target.rows()), len(other.rows())) == (12, 6)
