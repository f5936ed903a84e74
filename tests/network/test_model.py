"""Typing a network in, keeping it, and looking at it."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bnlab import InputError, Network, datasets, fit, read_network
from bnlab.data.variable import Variable
from bnlab.errors import InputWarning
from bnlab.network.model import as_network, from_record, parts_of, to_record

COIN = {"h": 0.5, "t": 0.5}


def test_the_structure_reads_as_it_was_typed(lawn):
    assert lawn.variables == ["cloudy", "sprinkler", "rain", "grass"]
    assert lawn.edges == [("cloudy", "sprinkler"), ("cloudy", "rain"), ("sprinkler", "grass"), ("rain", "grass")]
    assert lawn.markov_blanket("rain") == ["cloudy", "sprinkler", "grass"]
    assert lawn.markov_blanket("cloudy") == ["sprinkler", "rain"]
    assert lawn.cpt("grass").loc[("off", "no")].to_dict() == {"wet": 0, "dry": 1}
    assert lawn.cpt("rain").loc["yes", "yes"] == 0.8
    assert repr(lawn) == "<Network of 4 variables and 4 edges: cloudy, sprinkler, rain, grass>"


@pytest.mark.parametrize("seed", range(5))
def test_from_cpts_takes_what_cpt_returns(random_network, seed):
    network = random_network(seed)
    assert Network.from_cpts({name: network.cpt(name)[::-1] for name in network.variables}) == network


def test_states_keep_their_types():
    network = Network.from_cpts({1: {True: 0.4, False: 0.6}, 2: (1, {True: {10: 1, 2.5: 0}, False: [0.5, 0.5]})})
    again = Network.from_cpts({name: network.cpt(name) for name in network.variables})
    assert repr(again.states) == "{1: [True, False], 2: [10, 2.5]}"


def test_rounding_is_forgiven_and_negligible_rounding_is_kept():
    assert parts_of(Network.from_cpts({"a": dict.fromkeys("xyz", 0.33)})).cpts[0][0] == pytest.approx(1 / 3, abs=1e-15)
    assert parts_of(Network.from_cpts({"a": dict.fromkeys("xyz", 0.3333333)})).cpts[0][0] == 0.3333333


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": 0.5, "y": 0.4}, "of 'b' sum to 0.9"),
        ({"x": 1.5, "y": -0.5}, "include -0.5"),
        ({"x": np.nan, "y": 1}, "include nan"),
        ({"x": np.inf, "y": 1}, "sum to inf"),
        ({"x": "half", "y": 0.5}, "needs a number for each of x, y"),
        ({}, "names its states"),
        ([0.5, 0.5], "cannot be read"),
        (("a", {"h": COIN, "t": [0.5, 0.6]}), "given a = t sum to 1.1"),
        (("a", {"h": COIN, "t": [1]}), "given a = t needs a number"),
        (("a", {"h": COIN}), "no row given a = t"),
        (("a", {"h": COIN, ("h",): COIN}), "two rows given a = h"),
        (("a", {"h": COIN, "tail": COIN}), "no state 'tail'"),
        (("a", {("h", "t"): COIN}), "one state for each of its parents: a"),
        (("A", {"h": COIN, "t": COIN}), "parent 'A'. Did you mean 'a'"),
        (("b", {"h": COIN, "t": COIN}), "cycle: b -> b"),
        ((["a", "a"], {(x, y): COIN for x in "ht" for y in "ht"}), "two parents named 'a'"),
        (pd.DataFrame([COIN, COIN]), "name its index after the parents"),
        (pd.DataFrame([[0.5, 0.5]], columns=["x", "x"]), "two states named 'x'"),
    ],
)
def test_a_mistyped_table_says_what_is_wrong(table, message):
    with pytest.raises(InputError, match=message):
        Network.from_cpts({"a": COIN, "b": table})


def test_a_record_is_checked_like_any_other_network(lawn):
    record = to_record(lawn)
    cloudy, *others = record.nodes
    for faulty, message in [
        (record._replace(nodes=()), "at least one variable"),
        (record._replace(nodes=(cloudy, cloudy)), "two variables named 'cloudy'"),
        (record._replace(nodes=(cloudy._replace(states=("x", "x")), *others)), "two states named 'x'"),
        (record._replace(nodes=(cloudy._replace(table=np.ones(1)), *others)), "has the shape"),
        (record._replace(nodes=(cloudy._replace(name="sample_weight"),)), "holds a table's weights"),
        (record._replace(reversible=(("rain", "cloudy"),)), "no such edge"),
    ]:
        with pytest.raises(InputError, match=message):
            from_record(faulty)


@pytest.mark.parametrize("parent", [-1, 4])
def test_a_parent_must_be_one_of_the_nodes(lawn, parent):
    with pytest.raises(InputError, match="positions of variables"):
        Network(parts_of(lawn).nodes, [[], [parent], [0], [1, 2]], parts_of(lawn).cpts)


def test_nothing_that_a_network_returns_can_alter_it(lawn):
    network = pickle.loads(pickle.dumps(lawn))
    for result in (network.edges, network.variables, network.states["rain"], network.parents("grass")):
        result.clear()
    for result in (network.cpt("rain"), network.query("rain"), network.marginals()["rain"]):
        result.iloc[0] = 0
        for axis in result.axes:
            axis.name = "changed"
    with pytest.raises(ValueError, match="read-only"):
        parts_of(network).cpts[0][0] = 0
    with pytest.raises(AttributeError, match="cannot be changed"):
        network.edges = ()
    assert (network, hash(network)) == (lawn, hash(lawn))
    pd.testing.assert_frame_equal(network.cpt("rain"), lawn.cpt("rain"))


def test_a_network_keeps_its_own_copy_of_the_tables(lawn):
    tables = [table.copy() for table in parts_of(lawn).cpts]
    network = Network(parts_of(lawn).nodes, parts_of(lawn).parents, tables)
    tables[0][:] = [1, 0]
    assert network == lawn != Network(parts_of(lawn).nodes, parts_of(lawn).parents, tables)


def test_json_keeps_cuts_and_reversible_edges(tmp_path):
    fitted = fit(datasets.titanic(), [("age", "survived")])
    network = Network(parts_of(fitted).nodes, parts_of(fitted).parents, parts_of(fitted).cpts, fitted.edges)
    network.save(tmp_path / "titanic.json")
    assert read_network(tmp_path / "titanic.json") == network != fitted


def test_the_bridges_carry_the_network(lawn):
    assert Network.from_pgmpy(lawn.to_pgmpy()) == lawn
    graph = lawn.to_networkx()
    assert set(graph.edges) == set(lawn.edges)
    assert graph.nodes["grass"]["states"] == ["wet", "dry"]


def test_whatever_holds_a_network_is_taken_for_one(lawn):
    for source in (lawn, lawn.to_pgmpy(), SimpleNamespace(network=lawn), SimpleNamespace(network_=lawn)):
        assert as_network(source) == lawn
    with pytest.raises(InputError, match="not DataFrame"):
        as_network(pd.DataFrame({"network": [1]}))


def test_evidence_is_drawn_as_bars(lawn):
    assert "%<" not in lawn.plot().svg
    assert ">65%<" in lawn.plot({}).svg
    assert ">71%<" in lawn.plot({"grass": "wet"}).svg
    assert "cut by setting" in lawn.plot(do={"sprinkler": "on"}).svg
    assert ">seen<" not in lawn.plot({"grass": None}).svg


def test_a_network_too_dense_for_exact_bars_gets_estimates(dense):
    with pytest.warns(InputWarning, match="estimates"):
        assert "%<" in dense.plot(dict.fromkeys(dense.variables[40:], 0), focus="c0").svg


def test_a_notebook_shows_the_graph(lawn):
    shown = lawn._repr_mimebundle_()
    assert shown["text/plain"] == repr(lawn)
    assert "<iframe" in shown["text/html"]
    assert ">sprinkler<" in shown["image/svg+xml"]


def test_tab_offers_only_names_that_have_a_docstring_for_the_reference():
    names = [name for name in dir(Network.from_cpts({"a": {0: 1}})) if not name.startswith("_")]
    assert {"query", "update"} <= set(names)
    assert "from_record" not in names
    assert [name for name in names if not getattr(Network, name).__doc__] == []


@pytest.fixture(scope="module")
def clinic():
    """A network that knows cut points, an order, a reversible edge, its cases and a label."""
    table = pd.DataFrame(
        {
            "age": [3, 20, 70, None],
            "seen": pd.date_range("2020-01-01", periods=4),
            "pain": pd.Categorical(["mild", "bad", "bad", "mild"], ["mild", "bad"], ordered=True),
        }
    )
    parts = parts_of(fit(table, [("age", "pain"), ("seen", "age")], bins={"age": [14, 60.5]}, missing="state"))
    return Network(parts.nodes, parts.parents, parts.cpts, [("seen", "age")], n_cases=4, labels={"age": "Age"})


def test_a_copy_of_the_cpts_keeps_cut_points_order_and_reversible_edges(clinic):
    copy = Network.from_cpts({name: clinic.cpt(name).copy() for name in clinic.variables})
    assert copy == clinic
    assert copy.reversible == [("seen", "age")]
    assert [node.ordered for node in parts_of(copy).nodes] == [True] * 3
    pd.testing.assert_series_equal(copy.query("pain", {"age": 9}), clinic.query("pain", {"age": "<= 14"}))


def test_with_cpt_changes_one_cpt_and_keeps_all_else(clinic):
    table = clinic.cpt("pain")
    table.loc["<= 14"] = [0.25, 0.75]
    changed = clinic.with_cpt("pain", table.iloc[::-1, ::-1])
    assert changed.query("pain", {"age": 9}).to_dict() == pytest.approx({"mild": 0.25, "bad": 0.75})
    assert (changed.reversible, changed.n_cases, changed.labels) == ([("seen", "age")], 4, {"age": "Age"})
    assert changed.with_cpt("pain", clinic.cpt("pain")) == clinic != changed
    rootless = clinic.with_cpt("age", {"<= 14": 0.5, "> 60.5": 0.5})
    assert (rootless.edges, rootless.reversible) == ([("age", "pain")], [])


@pytest.mark.parametrize(
    ("variable", "table", "message"),
    [
        ("cloudy", {"yes": 0.5, "maybe": 0.5}, "no state 'maybe'"),
        ("cloudy", {"yes": 0.5, "no": 0.7}, "sum to 1.2"),
        ("cloudy", ("rain", {"yes": [1, 0], "no": [0, 1]}), "cycle"),
        ("rain", ("cloudy", {"yes": [1, 0]}), "no row given cloudy = no"),
    ],
)
def test_with_cpt_refuses_a_cpt_that_does_not_fit(lawn, variable, table, message):
    with pytest.raises(InputError, match=message):
        lawn.with_cpt(variable, table)


def test_two_spellings_of_a_state_are_refused_unless_one_row_names_both():
    def network(second):
        return Network.from_cpts({"a": {0: 0.5, 1: 0.5}, "b": ("a", {0: {"Yes": 0.9, "no": 0.1}, 1: second})})

    with pytest.raises(InputError, match="'Yes' and 'yes'"):
        network({"yes": 0.2, "no": 0.8})
    assert network({"yes": 0.2, "Yes": 0.8}).states["b"] == ["Yes", "no", "yes"]


@pytest.mark.parametrize(
    "points", [(14, 40, 60), (14,), (60, 14), (14, 14), (None, 1), ("x", "y"), (1, np.nan), (1, 10**400), (False, True)]
)
def test_cut_points_that_do_not_fit_the_states_are_refused(points):
    with pytest.raises(InputError, match="cut point"):
        Network([Variable("age", ("young", "middle", "old"), points)], [[]], [np.full(3, 1 / 3)])


def test_nan_cannot_name_a_variable():
    with pytest.raises(InputError, match="nan for its name"):
        Network([Variable(np.nan, (0,))], [[]], [np.ones(1)])


@pytest.mark.filterwarnings("error")
def test_a_cpt_of_eight_parents_can_be_looked_up_narrowed_and_read_back():
    rng = np.random.default_rng(0)
    nodes = [Variable.cut(f"x{i}", [1, 2, 10]) for i in range(8)] + [Variable("y", ("yes", "no"))]
    cpt = rng.dirichlet([1, 1], [4] * 8)
    network = Network(nodes, [[]] * 8 + [range(8)], [np.full(4, 0.25)] * 8 + [cpt])
    table = network.cpt("y")
    np.testing.assert_array_equal(table.loc[("> 10", "(1, 2]")], cpt[3, 1].reshape(-1, 2))
    narrowed = network.cpt("y", {"x2": 1.5, "x7": [0, 99]})
    np.testing.assert_array_equal(narrowed, cpt[:, :, 1][..., [0, 3], :].reshape(-1, 2))
    assert network.with_cpt("y", table[::-1]) == network


@pytest.mark.parametrize("name", ["sample_count", "sample_group"])
def test_a_stored_network_may_have_a_variable_whose_name_tables_reserve(name, tmp_path):
    Network.from_cpts({name: {1: 0.25, 2: 0.75}}).save(tmp_path / "stored.json")
    network = read_network(tmp_path / "stored.json")
    assert network.log_likelihood(pd.DataFrame({name: [2, 2]})) == pytest.approx(2 * np.log(0.75))
