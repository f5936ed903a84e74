"""Each kind of picture, as a user gets it: it saves itself, and shows labels."""

from xml.etree import ElementTree

import pytest

import bnlab
from bnlab.network.model import from_record, to_record

LABELS = {"Smoker": "<b>Smokes</b>"}


@pytest.fixture(scope="module")
def network():
    return bnlab.datasets.network("cancer")


@pytest.fixture(scope="module")
def strength(network):
    return bnlab.bootstrap(network.sample(2000), replicates=5, edges=network.edges, n_jobs=1)


PICTURES = {
    "network": lambda network, _, **labels: network.plot({}, **labels),
    "cpdag": lambda network, _, **labels: network.cpdag().plot(**labels),
    "open path": lambda network, _, **labels: network.open_path("Smoker", "Xray").plot(**labels),
    "influence": lambda network, _, **labels: network.plot_influence("Cancer", **labels),
    "difference": lambda network, _, **labels: bnlab.compare(network, network).plot(**labels),
    "chains": lambda network, _, **labels: bnlab.extract_rules(network, "Smoker", n_jobs=1).chains(**labels),
}
FROM_TABLES = {
    "strength": lambda _, strength, **labels: strength.plot(**labels),
    "query": lambda _, strength, **labels: strength.query("Smoker").plot(**labels),
    "effect": lambda _, strength, **labels: strength.effect("Smoker", "Cancer").plot(**labels),
}


def saved_text(picture, folder):
    picture.save(folder / "picture.svg")
    return "".join(ElementTree.parse(folder / "picture.svg").getroot().itertext())


@pytest.mark.parametrize("kind", PICTURES | FROM_TABLES)
def test_a_picture_saves_itself_with_the_labels_given(network, strength, tmp_path, kind):
    picture = (PICTURES | FROM_TABLES)[kind](network, strength, labels=LABELS)
    assert LABELS["Smoker"] in saved_text(picture, tmp_path)
    picture.save(tmp_path / "picture.pdf")
    assert (tmp_path / "picture.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("kind", PICTURES)
def test_the_labels_of_a_file_are_the_default(network, tmp_path, kind):
    labelled = from_record(to_record(network)._replace(labels=LABELS))
    assert LABELS["Smoker"] in saved_text(PICTURES[kind](labelled, None), tmp_path)
