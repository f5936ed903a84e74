"""Random actions across the five tabs. After each, what is on show is what its code gives, or is marked."""

import io
import random
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.errors import recording

STEPS = 60


def make_table():
    rng = np.random.default_rng(0)
    dose, smoke = rng.uniform(0, 10, 240).round(1), rng.random(240) < 0.5
    cough = smoke ^ (rng.random(240) < 0.15)
    cured = rng.random(240) < dose / 12 + 0.15 * ~smoke
    return pd.DataFrame({"dose": dose, "smoke": smoke, "cough": cough, "cured": np.where(cured, "yes", "no")})


def ragged():
    file = io.BytesIO(b"a,b\n1,2\n1,2,3\n")
    file.name = "ragged.csv"
    return file


class User:
    """Each method that begins with a tab's name does one thing there."""

    def __init__(self, lab, table, seed):
        self.lab, self.table, self.rng = lab, table, random.Random(seed)

    def act(self):
        """Most actions are in the later tabs, which need a while without new data to have something to lose."""
        weights = {"data": 1, "learn": 3, "query": 2, "classify": 2, "rules": 2}
        names = [name for name in dir(self) if name.split("_")[0] in weights]
        [name] = self.rng.choices(names, [weights[name.split("_")[0]] for name in names])
        getattr(self, name)(getattr(self.lab, name.split("_")[0]))
        return name

    def fill(self, panel, **choices):
        name = self.rng.choice(sorted(choices))
        panel.fields[name].set(self.rng.choice(choices[name]))

    def offered(self, panel, name):
        return list(panel.wait().fields[name].options.values())

    def data_opens(self, panel):
        panel.take(self.rng.choice(["cancer", self.table, ragged()]))

    def data_columns(self, panel):
        columns = [[name] for name in self.offered(panel, "leave_out")]
        self.fill(panel, leave_out=[[], *columns], outcome=self.offered(panel, "outcome"), bins=[None, 2, "abc"])

    def data_undo(self, panel):
        self.rng.choice([panel.undo, panel.undo, panel.redo])()

    def learn_settings(self, panel):
        self.fill(panel, method=["hill_climb", "memetic", "k2", "pc"], score=["auto", "bic"], max_parents=[None, 1, -1])

    def learn_runs(self, panel):
        panel.start()

    def learn_steers(self, panel):
        self.rng.choice([panel.step, panel.step, panel.resume, panel.stop, panel.reset])()

    def learn_edits(self, panel):
        if network := panel.network:
            edits = [("add", *self.rng.sample(network.variables, 2))]
            edits += [(self.rng.choice(["drop", "reverse"]), *edge) for edge in network.edges]
            panel.edit(*self.rng.choice(edits))

    def learn_revises(self, panel):
        replay = lambda: panel.slider.disabled or setattr(panel.slider, "value", 0)  # noqa: E731
        self.rng.choice([panel.keep, panel.bootstrap, panel.bootstrap, replay])()

    def learn_undo(self, panel):
        self.rng.choice([panel.undo, panel.undo, panel.redo])()

    def query_clicks(self, panel):
        self.settle()  # a user clicks on the graph that is there
        if panel.result is not None:
            panel.pick(self.rng.choice(panel.data.variables), self.rng.choice([0, 1, None]))

    def query_asks(self, panel):
        self.settle()
        self.fill(panel, variable=self.offered(panel, "variable"), click=["evidence", "do"])

    def query_undo(self, panel):
        self.rng.choice([panel.undo, panel.redo, panel.retract])()

    def classify_runs(self, panel):
        self.aim(panel)

    def rules_runs(self, panel):
        self.aim(panel)

    def rules_steers(self, panel):
        self.rng.choice([panel.step, panel.undo, panel.reset, lambda: setattr(panel.table, "selected", 0)])()

    def aim(self, panel):
        self.settle()
        self.fill(panel, target=self.offered(panel, "target")[1:])
        if self.rng.random() < 0.7:
            panel.start()

    def settle(self):
        for panel in self.lab.children:
            panel.wait()


@cache
def run(code):
    names = {}
    with recording():
        exec(code, names)
    return names


def csv(panel, name):
    return pd.read_csv(io.BytesIO(panel.downloads.content(name)))


def check_data(lab, names):
    assert names["table"].equals(lab.data.result)
    chips = [[f"{state}: {count}" for state, count in states.items()] for states in names["summary"]["states"]]
    assert [row[2] for row in lab.data.table.rows[1:]] == chips


def check_learn(lab, names):
    learn, network = lab.learn, names["network"]
    assert names["table"].equals(lab.data.result)
    assert network == learn.network == bnlab.read_network(learn.downloads.content("network.json"))
    assert ("strength" in names) == (learn.strength is not None)
    if learn.strength is not None:
        assert names["strength"].table.equals(learn.strength.table)
    elif lab.data.network is None:  # or else the graph has the true edges too
        assert {edge[:2] for edge in learn.graph.graph.edges} == set(network.edges)
    if "Finished" in learn.status and not learn.out_of_date:
        assert f"{names['result'].score:,.1f}" in learn.status
        asked = {"order": network.variables} if learn.arguments()["method"] == "k2" else {}
        if "generations=" not in learn.code and not (asked and "outcome" in learn.arguments()):
            with recording():
                assert network == bnlab.learn(lab.data.result, **asked, **learn.arguments()).network


def check_query(lab, names):
    assert names["network"] == (lab.learn.network or lab.data.data.network)
    findings = {name: lab.query.fields[name].get() for name in ("evidence", "do")}
    expected, file = names["network"].marginals(**findings), csv(lab.query, "posteriors.csv")
    for node in lab.query.graph.graph.nodes:
        assert node.bars.equals(names.get("posteriors", names["result"])[node.name])
        assert node.bars.to_numpy() == pytest.approx(expected[node.name].to_numpy())
        assert file["probability"][file["variable"] == node.name].tolist() == pytest.approx(node.bars.tolist())
    assert ("low" in file) <= (lab.learn.strength is not None) == ("strength" in names)


def check_classify(lab, names):
    panel, result = lab.classify, names["result"]
    assert names["table"].equals(lab.data.result)
    assert [row[1].split()[0] for row in panel.table.rows[1:]] == [f"{it:.3f}" for it in result.table["accuracy"]]
    assert csv(panel, "comparison.csv")["accuracy"].tolist() == pytest.approx(result.table["accuracy"].tolist())
    assert (result.target != panel.fields["target"].get()) == ("Out of date" in panel.status)


def check_rules(lab, names):
    panel, table = lab.rules, names.get("cases", names["result"])
    assert names["network"] == (lab.learn.network or lab.data.data.network)
    assert [row[1:] for row in panel.table.rows[1:]] == table.describe().to_numpy().tolist()
    assert panel.downloads.content("rules.csv").decode("utf-8-sig") == table.to_csv()
    assert panel.graph.graph.svg == names.get("highlighted", names["chains"]).graph.svg
    assert (names["result"].target != panel.fields["target"].get()) == ("Out of date" in panel.status)


CHECKS = [check_data, check_learn, check_query, check_classify, check_rules]


@pytest.mark.parametrize("seed", range(2))
def test_after_any_action_each_tab_shows_what_its_code_gives_or_is_marked_as_out_of_date(monkeypatch, seed):
    monkeypatch.setattr("bnlab.widgets.learn.LAB_REPLICATES", 3)
    table = make_table()
    lab = bnlab.lab(table, outcome="cured")
    lab.classify.fields["methods"].set(["naive"])
    lab.classify.fields["cv"].set(2)
    lab.rules.fields["generations"].set(1)
    for panel in (lab.learn, lab.classify, lab.rules):
        panel.run()
    user, done, checked = User(lab, table, seed), [], set()
    for _ in range(STEPS):
        done.append(user.act())
        if user.rng.random() < 0.25:  # the next action comes while this one's work is under way
            continue
        user.settle()
        for panel, check in zip(lab.children, CHECKS, strict=True):
            assert panel.error is None or isinstance(panel.error, bnlab.InputError), done
            assert not re.search("…$", panel.status), done  # it does not claim to be at work
            if panel.result is None:
                assert (panel.code, panel.downloads.names) == ("", [])
                assert not getattr(panel, "graph", None) or panel.graph.graph is None, done
            else:
                check(lab, run(panel.downloads.content("code.py")))
                checked.add(check)
    assert checked == set(CHECKS)
