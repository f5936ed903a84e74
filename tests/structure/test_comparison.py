import math

import bnlab


def test_comparison_counts_bits_and_equivalence_classes():
    collider, chain = [("a", "b"), ("c", "b")], [("a", "b"), ("b", "c"), ("c", "d")]
    comparison = bnlab.compare(collider, chain)
    assert (comparison.hamming, comparison.shd) == (3, 3)
    assert comparison.table.to_numpy().tolist() == [["b", "c", "reversed"], ["c", "d", "only_second"]]


def test_a_network_equals_its_pgmpy_model():
    network = bnlab.datasets.network("child")
    comparison = bnlab.compare(network, network.to_pgmpy())
    assert (comparison.hamming, comparison.shd, len(comparison.table)) == (0, 0, 0)


def test_precision_and_recall_take_the_first_for_the_truth_and_ignore_direction():
    truth, found = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")], [("b", "a"), ("b", "c"), ("a", "e")]
    comparison, nothing = bnlab.compare(truth, found), bnlab.compare(truth, [])
    assert (comparison.precision, comparison.recall) == (2 / 3, 2 / 4)
    assert math.isnan(nothing.precision)
    assert nothing.recall == 0


def test_a_comparison_saves_its_graph_and_shows_labels(tmp_path):
    comparison = bnlab.compare([("bp", "hr")], [("hr", "bp")])
    comparison.save(tmp_path / "both.svg")
    assert ">bp<" in (tmp_path / "both.svg").read_text(encoding="utf-8")
    assert ">Pulse<" in comparison.plot(labels={"hr": "Pulse"}).svg
