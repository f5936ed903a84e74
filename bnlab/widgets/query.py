"""The Query panel."""

from typing import Any

from bnlab.network.inference import TooLargeError
from bnlab.network.model import SAMPLES_EACH, as_network
from bnlab.plots.wording import short_percent
from bnlab.widgets.code import call
from bnlab.widgets.downloads import graph_files, network_files
from bnlab.widgets.fields import Choice, Findings, Variable, button
from bnlab.widgets.jobs import SHOWING, Job, Show
from bnlab.widgets.panel import Panel
from bnlab.widgets.views import GraphView

CLICKS = {"sees a state": "evidence", "sets a state": "do"}


class QueryPanel(Panel):
    """Click on states, and watch every posterior move. `result` is that of `marginals`, or of `query` for a `variable`.

    >>> import bnlab
    >>> panel = QueryPanel(bnlab.datasets.network("asia"), evidence={"smoke": "yes"})
    >>> panel.result["lung"].round(2).to_dict()
    {'yes': 0.1, 'no': 0.9}
    >>> print(panel.code)
    result = network.marginals(evidence={'smoke': 'yes'})
    """

    needs = "There is no network yet. Learn one, or open one under Data."

    def __init__(self, network: Any = None, **first: Any) -> None:
        self.graph = GraphView(self.pick)
        self._good: dict[str, Any] = {}  # the findings of the view on show
        fields = [
            Choice("click", "A click on a bar", CLICKS, "A second click takes it back."),
            Findings("evidence", "Seen", "Evidence: it tells about causes and effects alike."),
            Findings("do", "Set", "An intervention: it moves only the effects."),
        ]
        narrowing = [
            Variable("variable", "Ask about", "The result is its posterior alone."),
            Variable("focus", "Focus", "Draw only what is near it."),
        ]
        super().__init__({"": fields, "One variable": narrowing}, [self.graph], [button("Clear", self.retract)])
        self.take(network, **first)
        self.wait()

    def take(self, network: Any, **first: Any) -> None:
        """Start afresh on another network."""
        network, self._good = None if network is None else as_network(network), {}
        self.load(network, network.states if network else {}, {"evidence": None, "do": None} | first)
        self.start()

    def pick(self, variable: Any, position: int | None = None) -> None:
        """Do what a click on a bar does. With no position, as on the node's name, go on to its next state."""
        with SHOWING:
            states, values = self.data.states[variable], self.values()
            findings = {name: values[name] for name in CLICKS.values()}
            before = findings[values["click"]].get(variable, self)
            at = next((i for i, state in enumerate(states) if state is before or str(state) == str(before)), -1)
            position = at + 1 if position is None else position
            for found in findings.values():
                found.pop(variable, None)
            if position not in (at, len(states)):
                findings[values["click"]][variable] = states[position]
            self._fill(findings)
            self.start()

    def retract(self) -> None:
        """Do what the Clear button does: nothing is seen or set any more."""
        self._fill({})
        self.start()

    def edited(self, name: str) -> None:
        if name != "click":
            self.start()

    def work(self, job: Job, arguments: dict[str, Any]) -> Show:
        network, focus = self.data, arguments.pop("focus", None)
        del arguments["click"]
        question = "query" if "variable" in arguments else "marginals"
        asked = arguments
        try:
            result = getattr(network, question)(**asked, method="exact")
        except TooLargeError:
            asked = arguments | {"method": "likelihood_weighting", "samples": SAMPLES_EACH}
            result = getattr(network, question)(**asked)
        evidence, do = arguments.get("evidence", {}), arguments.get("do")
        graph = network.plot(evidence, do=do, focus=focus)
        if asked is not arguments:
            status = "The network is too dense for exact posteriors, so these are estimates."
        elif question == "query":
            shares = [f"{state} {short_percent(share)}" for state, share in result.head(12).items()]
            status = f"{arguments['variable']}: {', '.join(shares)}."
        elif evidence and not do:
            status = f"This evidence has probability {network.probability(evidence):.3g}."
        else:
            status = "Edges into what is set are cut." if do else "Click on a state in the graph."

        def show() -> None:
            self._good = arguments
            self.graph.show(graph)
            line = call(f"result = network.{question}", **asked)
            self.publish(result, [line], graph_files(self.graph) | network_files(network), status)

        return show

    def fail(self, error: Exception) -> None:
        super().fail(error)
        self._fill(self._good)

    def clear(self) -> None:
        self.graph.show(None)

    def _fill(self, findings: dict[str, Any]) -> None:
        with self.quietly():
            for name in CLICKS.values():
                self.fields[name].set(findings.get(name))
