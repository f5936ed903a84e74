"""The chains of some rules, as a picture, as text and as tables."""

import os
from functools import cached_property
from itertools import pairwise
from typing import Any

import pandas as pd

from bnlab.plots.chains import Box, chain_graph, state_graph
from bnlab.plots.export import Displayed
from bnlab.plots.graph import Graph
from bnlab.plots.wording import change, percent
from bnlab.rules.chains import Chain, Chains, Link, before_and_after, movement
from bnlab.rules.rule import DIGITS, Answer, Condition, RuleProblem, precision, standard_error

LINK_COLUMNS = ["source", "target", "state", "kind", "strength", "highlighted", "reversible", "tooltip", "leads_to"]


class ChainGraph(Displayed):
    """How states lead to the target. It displays as a graph, with the most probable chain highlighted.

    Attributes
    ----------
    note : str or None
        The sentence above the picture, such as why there is no chain.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp", among=["bronc"]).chains(False, state="yes")
    Chains to dysp: 1.
    bronc = yes → dysp = yes: 81%, up from 44% (45% of cases)
    """

    def __init__(self, question: RuleProblem, found: Chains, note: str | None, labels: dict[Any, str]) -> None:
        self._question, self._found, self._labels = question, found, labels
        self._reversible = {tuple(map(question.parts.index, edge)) for edge in question.network.reversible}
        self._chains = sorted(
            found.chains, key=lambda chain: (-round(self._probability(chain), DIGITS), -len(chain), chain)
        )
        notes = [note, self._remark() if found.links or not note else None, precision(map(self._error, self._chains))]
        self.note = " ".join(filter(None, notes)) or None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each chain, the most probable first.

        `path` is a list of (variable, state). `probability` is that of its last state given the rest, `support` is the
        probability of that rest, and `lift` is the probability over the baseline. `shift` is how far its first state
        alone raises the probability of its last.
        """
        rows = []
        for chain in self._chains:
            (before, after), probability = movement(self._question, chain[0], chain[-1]), self._probability(chain)
            lift = probability / self._question.baseline[chain[-1].first]
            rows.append((self._question.named(chain), probability, self._given(chain).support, lift, after - before))
        types = {"path": object} | dict.fromkeys(["probability", "support", "lift", "shift"], float)
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    @property
    def edges(self) -> pd.DataFrame:
        """A row for each edge of the picture.

        It has the variables `source` and `target`, the source's `state`, the edge's `kind` and `strength`, whether it
        is `highlighted` and `reversible`, its `tooltip`, and the state of the rules' target that it `leads_to`.
        """
        edges = pd.DataFrame(map(self._edge, self._found.links), columns=LINK_COLUMNS, dtype=object)
        return edges.astype({"strength": float, "highlighted": bool, "reversible": bool})

    @cached_property
    def graph(self) -> Graph:
        """The picture."""
        if self._found.is_paper or not self._found.links:
            return self._graph_of_variables()
        ends = [((link.source, link.end), (link.next, link.end)) for link in self._found.links]
        edges = self.edges.assign(source=[source for source, _ in ends], target=[target for _, target in ends])
        boxes = {key: self._box(*key) for pair in ends for key in pair}
        return state_graph(boxes, edges, self.note or "", self._labels)

    @property
    def html(self) -> str:
        """The picture as an interactive page that needs no other file."""
        return self.graph.html

    @property
    def svg(self) -> str:
        """The picture as an image."""
        return self.graph.svg

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the picture, by the path's suffix: an interactive page (.html), or an image (.svg, .png or .pdf)."""
        self.graph.save(path)

    def describe(self) -> pd.DataFrame:
        """The chains as text, in the order of `.table`. A dash stands for an edge that the data cannot orient."""
        question, rows = self._question, []
        for chain in self._chains:
            text = question.words(chain[0])
            for a, b in pairwise(chain):
                text += f" {'—' if (a.variable, b.variable) in self._reversible else '→'} {question.words(b)}"
            before, after = movement(question, chain[0], chain[-1])
            whole = percent(self._probability(chain)), question.cases(self._given(chain).support)
            rows.append((text, change(after, before), *whole))
        return pd.DataFrame(rows, columns=["chain", "with its first state", "with the whole chain", "cases"])

    def __repr__(self) -> str:
        question = self._question
        lines = [" ".join(filter(None, [f"Chains to {question.node.name}: {len(self._chains) or 'none'}.", self.note]))]
        for chain, (text, first, whole, cases) in zip(self._chains, self.describe().to_numpy(), strict=True):
            if len(chain) > 2:
                first = f"{first} with {question.words(chain[0])} alone, and {whole} with the whole chain"
            lines.append(f"{text}: {first} ({cases})")
        for link in self._found.links:
            if link.kind == "association":
                before, after = movement(question, link.source, link.next)
                verb = "is a symptom of" if self._kind(link) == "symptom" else "goes with"
                lines.append(
                    f"{question.words(link.source)} {verb} {question.words(link.next)}: {change(after, before)}"
                )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return self.graph._repr_html_()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**self.graph._repr_mimebundle_(**options), "text/plain": repr(self)}

    def _given(self, chain: Chain) -> Answer:
        return self._question.given(tuple(sorted(chain[:-1])))

    def _probability(self, chain: Chain) -> float:
        return float(self._given(chain).posterior[chain[-1].first])

    def _error(self, chain: Chain) -> float:
        answer = self._given(chain)
        return standard_error(self._probability(chain), answer.support * answer.n_sampled)

    def _box(self, condition: Condition, state: Any) -> Box:
        question, end = self._question, self._question.conclusion(state)
        role = "target" if condition == end else "condition" if condition in self._found.conditions else "other"
        probability = question.baseline[state] if condition == end else movement(question, condition, end)[1]
        text, end_text = (question.words(one, self._labels) for one in (condition, end))
        return Box(text, role, state, end_text, probability, self._cpt(condition.variable))

    def _cpt(self, variable: int) -> pd.DataFrame:
        return self._question.network.cpt(self._question.parts.nodes[variable].name)

    def _kind(self, link: Link) -> str:
        """Only along arrows whose direction is known is a state called a cause or a symptom."""
        import networkx as nx

        source, target = link.source.variable, self._question.target
        oriented = nx.restricted_view(self._question.parts.graph, [], self._reversible)
        if link.kind == "association" and nx.has_path(oriented, target, source):
            return "symptom"
        is_oriented = oriented.has_edge(source, link.next.variable) and nx.has_path(
            oriented, link.next.variable, target
        )
        return "cause" if link.kind == "upstream" and is_oriented else link.kind

    def _edge(self, link: Link) -> tuple[Any, ...]:
        """A row of `edges`. Its strength is how far the source's state moves the probabilities of the next variable."""
        question, ends = self._question, (link.source.variable, link.next.variable)
        before, after = before_and_after(question, link.source, link.next.variable)
        figures = change(after[link.next.states].sum(), before[link.next.states].sum())
        best = self._chains[0] if self._chains else ()
        is_in_best = any((a, b.variable) == (link.source, link.next.variable) for a, b in pairwise(best))
        return (
            *question.parts.names(ends),
            question.named([link.source])[0][1],
            self._kind(link),
            round(float(abs(after - before).sum()) / 2, 9),
            is_in_best and link.end in (None, best[-1].first) and link.kind != "association",
            link.kind != "association" and ends in self._reversible,
            f"IF {question.words(link.source)} THEN {question.words(link.next)}: {figures}",
            None if link.end is None else question.node.states[link.end],
        )

    def _graph_of_variables(self) -> Graph:
        """The paper's figure 4: a node for each variable, and the states on the edges."""
        question, labels, ends = self._question, dict(self._labels), {chain[-1] for chain in self._chains}
        if len(ends) == 1:
            labels[question.node.name] = question.words(ends.pop(), self._labels)
        drawn = {question.target, *(one.variable for link in self._found.links for one in (link.source, link.next))}
        tooltips = {question.parts.nodes[variable].name: self._cpt(variable) for variable in drawn}
        states = question.network.states
        return chain_graph(
            question.node.name, self.edges, states=states, tooltips=tooltips, note=self.note, labels=labels
        )

    def _remark(self) -> str | None:
        """What a reader must know about this graph, if anything."""
        question, name = self._question, self._question.node.name
        if self._found.impossible:
            path = " → ".join(map(question.words, self._found.impossible))
            return (
                f"This graph joins the edges of different rules, so some of its paths are impossible, such as {path}."
            )
        if not question.parts.parents[question.target]:
            is_open = any(question.target in edge for edge in self._reversible)
            reason = ", but the data cannot tell which way its edges point" * is_open
            advice = f"If it is an outcome, learn the network with outcome={name!r}."
            return f"No arrow leads to {name} in this network{reason}. {advice}"
        if self._chains:
            return None
        if {self._kind(link) for link in self._found.links} == {"symptom"}:
            return f"The rules name only symptoms of {name}, and none of its causes."
        return f"No condition of these rules moves {name} by itself along the network's arrows."
