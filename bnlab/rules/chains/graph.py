"""The chains of some rules, as a picture, as text and as tables."""

import os
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import pandas as pd

from bnlab.errors import Argument, Message, counted, listing
from bnlab.plots.chains import NAME_LETTERS, STATE_LETTERS, Box, chain_graph, spotlight, state_graph
from bnlab.plots.drawing import BAR_LETTERS
from bnlab.plots.export import Displayed
from bnlab.plots.graph import Graph
from bnlab.plots.shapes import shorten_all
from bnlab.plots.wording import change, percent
from bnlab.rules.chains.confounding import find_confounding, is_confounded
from bnlab.rules.chains.links import Chain, Chains, Link
from bnlab.rules.chains.movement import SOME, distributions, is_oriented, seeing, setting
from bnlab.rules.rule import (
    DIGITS,
    Condition,
    Inferred,
    RuleProblem,
    Rules,
    condition_in_words,
    precision,
    standard_error,
)

MAX_NOTED_FINDINGS = 2  # above the picture
LINK_COLUMNS = [
    *["source", "target", "state", "kind", "strength"],
    *["highlighted", "reversible", "tooltip", "leads_to", "confounded"],
]


class ChainGraph(Displayed):
    """How states lead to the target. It displays as a graph, with the most probable chain highlighted.

    Attributes
    ----------
    note : str or None
        The sentences above the picture, such as why there is no chain.
    findings : list of str
        A sentence for each row of `confounded`. The note has the first of them.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp", among=["bronc"]).chains(False, state="yes")
    Chains to dysp: 1.
    bronc = yes → dysp = yes: 81%, up from 44% (45% of cases)
    """

    def __init__(
        self,
        question: RuleProblem,
        rules: Rules,
        found: Chains,
        *,
        heading: str = "",
        labels: dict[Any, str] | None = None,
        unsure: Collection[tuple[int, int]] = (),
        is_one_rule: bool = False,
        background: "ChainGraph | None" = None,
    ) -> None:
        self._question = question
        self._rules = rules
        self._found = found
        self._labels = labels or {}
        self._reversible = question.reversible | set(unsure)
        self._background = background  # the chains of all the rules, on which these are highlighted
        self._marked = rules[0].conditions if is_one_rule and rules else ()  # they are drawn even without a link
        self._chains = sorted(
            found.chains, key=lambda chain: (-round(self._probability(chain), DIGITS), -len(chain), chain)
        )
        self._confounding = [] if found.is_paper else find_confounding(question, rules, found.links)
        self.findings = [finding.words(question, self._labels) for finding in self._confounding]
        remarks = [self._remark(), self._why_unlinked()] if rules else []
        errors = [question.baseline_error, *map(self._error, self._chains)]
        self._preamble = _sentences(heading, *remarks, precision(errors))
        self.note = _sentences(self._preamble, *self._noted_findings(), between="\n") or None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each chain, the most probable first.

        `path` is a list of (variable, state). `probability` is that of its last state given the rest, `support` is the
        probability of that rest, and `lift` is the probability over the baseline. `shift` is how far its first state
        alone raises the probability of its last.
        """
        rows = []
        for chain in self._chains:
            before, after = seeing(self._question, chain[0], chain[-1])
            probability = self._probability(chain)
            lift = probability / self._question.baseline[chain[-1].first]
            rows.append((self._question.named(chain), probability, self._given(chain).support, lift, after - before))
        types = {"path": object} | dict.fromkeys(["probability", "support", "lift", "shift"], float)
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    @property
    def edges(self) -> pd.DataFrame:
        """A row for each edge of the picture.

        It has the variables `source` and `target`, the source's `state`, whether the edge is `highlighted` and
        `reversible`, its `tooltip`, and the state of the rules' target that it `leads_to`. Its `strength`, drawn as
        its width, is the total variation by which that state moves the next variable: by setting along a known arrow,
        and otherwise by seeing. Its `kind` is one of these:

        - "rule": on the way from a condition to the target.
        - "cause", "upstream": traced back from a condition, along known arrows or across a reversible edge.
        - "symptom": a dashed link from a condition to which known arrows lead from the target.
        - "association": a dashed link from any other condition that has no chain. It may be `confounded`.
        """
        edges = pd.DataFrame(map(self._edge, self._found.links), columns=LINK_COLUMNS, dtype=object)
        return edges.astype({"strength": float, "highlighted": bool, "reversible": bool, "confounded": bool})

    @property
    def confounded(self) -> pd.DataFrame:
        """A row for each state that goes with an effect which setting it does not bring about.

        `variable` and `state` name it, and `effect` is a (variable, state). `seeing` and `setting` are how far each
        moves the probability of that effect. `confounders` lists variables that account for the difference.
        """
        question = self._question
        rows = []
        for condition, effect, seen, when_set, confounders in self._confounding:
            cause, named_effect = question.named([condition, effect])
            shifts = seen.after - seen.before, when_set.after - when_set.before
            rows.append((*cause, named_effect, *shifts, question.parts.names(confounders)))
        columns = ["variable", "state", "effect", "seeing", "setting", "confounders"]
        return pd.DataFrame(rows, columns=columns, dtype=object).astype({"seeing": float, "setting": float})

    @cached_property
    def graph(self) -> Graph:
        """The picture."""
        graph = self._graph_of_variables() if self._found.is_paper or not self._rules else self._graph_of_states()
        if self._background is None:
            return graph
        return spotlight(self._background.graph, graph)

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
        question = self._question
        rows = []
        for chain in self._chains:
            text = self._words(chain[0])
            for a, b in pairwise(chain):
                arrow = "—" if (a.variable, b.variable) in self._reversible else "→"
                text += f" {arrow} {self._words(b)}"
            before, after = seeing(question, chain[0], chain[-1])
            whole = percent(self._probability(chain)), question.cases(self._given(chain).support)
            rows.append((text, change(after, before), *whole))
        return pd.DataFrame(rows, columns=["chain", "with its first state", "with the whole chain", "cases"])

    def __repr__(self) -> str:
        question = self._question
        lines: list[str] = [
            _sentences(f"Chains to {question.node.name}: {len(self._chains) or 'none'}.", self._preamble)
        ]
        for chain, (text, first, whole, cases) in zip(self._chains, self.describe().to_numpy(), strict=True):
            if len(chain) > 2:
                first = f"{first} with {self._words(chain[0])} alone, and {whole} with the whole chain"
            lines.append(f"{text}: {first} ({cases})")
        for link in self._found.links:
            if link.kind == "association" and not self._is_confounded(link):
                before, after = seeing(question, link.source, link.next)
                verb = "is a symptom of" if self._kind(link) == "symptom" else "goes with"
                lines.append(f"{self._words(link.source)} {verb} {self._words(link.next)}: {change(after, before)}")
        return "\n".join([*lines, *self.findings])

    def _repr_html_(self) -> str:
        return self.graph._repr_html_()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**self.graph._repr_mimebundle_(**options), "text/plain": repr(self)}

    def _given(self, chain: Chain) -> Inferred:
        return self._question.given(tuple(sorted(chain[:-1])))

    def _probability(self, chain: Chain) -> float:
        return float(self._given(chain).posterior[chain[-1].first])

    def _error(self, chain: Chain) -> float:
        answer = self._given(chain)
        return standard_error(self._probability(chain), answer.support * answer.n_sampled)

    def _words(self, condition: Condition) -> str:
        return self._question.words(condition, self._labels)

    def _unlinked(self) -> list[Condition]:
        """The marked conditions from which no link leads."""
        sources = {link.source for link in self._found.links}
        return [condition for condition in self._marked if condition not in sources]

    def _graph_of_states(self) -> Graph:
        """A node for each state, once for each of the target's states that it leads to."""
        ends = [((link.source, link.end), (link.next, link.end)) for link in self._found.links]
        edges = self.edges.assign(source=[source for source, _ in ends], target=[target for _, target in ends])
        keys = [key for pair in ends for key in pair]
        state = self._rules[0].state
        if self._marked or not keys:
            keys += [(condition, state) for condition in (self._question.conclusion(state), *self._unlinked())]
        return state_graph({key: self._box(*key) for key in keys}, edges, self.note or "", self._labels)

    def _box(self, condition: Condition, state: Any) -> Box:
        question = self._question
        end = self._question.conclusion(state)
        if condition == end:
            role = "target"
            probability = question.baseline[state]
        else:
            role = "condition" if any(condition in rule.conditions for rule in self._rules) else "other"
            probability = seeing(question, condition, end).after
        cpt = self._cpt(condition.variable)
        is_marked = condition in self._marked
        text = self._in_short(condition)
        whole_text = self._words(condition)
        tip = "" if text == whole_text else whole_text
        return Box(text, role, state, self._end_texts[state], probability, cpt, is_marked, tip)

    def _in_short(self, condition: Condition) -> str:
        """The name and the states are shortened apart, or a long name would cost a state its "Yes" or "No"."""
        node = self._question.parts.nodes[condition.variable]
        short = replace(node, name=self._short_names[node.name], states=tuple(shorten_all(node.states, STATE_LETTERS)))
        return condition_in_words(short, range(condition.first, condition.last + 1))

    @cached_property
    def _end_texts(self) -> list[str]:
        """For the bars: each state of the target, with its name if there is room for that."""
        states = self._question.node.states
        texts = [self._words(self._question.conclusion(state)) for state in range(len(states))]
        nameless = [f"…{state.removeprefix('…')}" for state in shorten_all(states, BAR_LETTERS - 1)]
        return [text if len(text) <= BAR_LETTERS else short for text, short in zip(texts, nameless, strict=True)]

    @cached_property
    def _short_names(self) -> dict[Any, str]:
        """All the names are shortened together, so that each still tells its variable from the others."""
        names = self._question.network.variables
        texts = shorten_all((self._labels.get(name, name) for name in names), NAME_LETTERS)
        return dict(zip(names, texts, strict=True))

    def _cpt(self, variable: int) -> pd.DataFrame:
        return self._question.network.cpt(self._question.parts.nodes[variable].name)

    def _kind(self, link: Link) -> str:
        """Only along arrows whose direction is known is a state called a cause or a symptom."""
        import networkx as nx

        source = link.source.variable
        target = self._question.target
        oriented = nx.restricted_view(self._question.parts.graph, [], self._reversible)
        if link.kind == "association" and nx.has_path(oriented, target, source):
            return "symptom"
        is_known = oriented.has_edge(source, link.next.variable) and nx.has_path(oriented, link.next.variable, target)
        return "cause" if link.kind == "upstream" and is_known else link.kind

    def _is_confounded(self, link: Link) -> bool:
        return link.kind == "association" and is_confounded(self._question, link.source, link.next)

    def _edge(self, link: Link) -> tuple[Any, ...]:
        """A row of `edges`."""
        question = self._question
        ends = (link.source.variable, link.next.variable)
        is_arrow = link.kind != "association"
        is_confounded = self._is_confounded(link)
        is_set = is_arrow and not self._found.is_paper and is_oriented(question, (link.source, link.next))
        before, after = distributions(question, link.source, link.next.variable, is_set)
        seen = seeing(question, link.source, link.next)
        figures = change(seen.after, seen.before)
        tooltip = f"IF {self._words(link.source)} THEN {self._words(link.next)}: {figures}"
        if is_set or is_confounded:
            when_set = setting(question, link.source, link.next)
            if change(when_set.after, when_set.before) != figures:
                tooltip += f"\nIf it is set, and not just seen: {change(when_set.after, when_set.before)}"
        best = self._chains[0] if self._chains else ()
        is_in_best = any((a, b.variable) == (link.source, link.next.variable) for a, b in pairwise(best))
        return (
            *question.parts.names(ends),
            question.named([link.source])[0][1],
            self._kind(link),
            round(float(abs(after - before).sum()) / 2, 9),
            is_arrow and is_in_best and link.end in (None, best[-1].first),
            is_arrow and ends in self._reversible,
            tooltip,
            None if link.end is None else question.node.states[link.end],
            is_confounded,
        )

    def _graph_of_variables(self) -> Graph:
        """The paper's figure 4: a node for each variable, and the states on the edges."""
        question = self._question
        labels = dict(self._labels)
        ends = {chain[-1] for chain in self._chains}
        if len(ends) == 1:
            labels[question.node.name] = self._words(ends.pop())
        drawn = {question.target, *(one.variable for link in self._found.links for one in (link.source, link.next))}
        drawn.update(condition.variable for condition in self._marked)
        tooltips = {question.parts.nodes[variable].name: self._cpt(variable) for variable in drawn}
        for condition in self._unlinked():  # no edge shows its state
            labels[question.parts.nodes[condition.variable].name] = self._words(condition)
        return chain_graph(
            question.node.name,
            self.edges,
            states=question.network.states,
            tooltips=tooltips,
            marked=question.parts.names(condition.variable for condition in self._marked),
            note=self.note,
            labels=labels,
        )

    def _remark(self) -> str:
        """What a reader must know about this graph, if anything."""
        question = self._question
        name = self._question.node.name
        if self._found.impossible:
            path = " → ".join(map(self._words, self._found.impossible))
            return (
                f"This graph joins the edges of different rules, so some of its paths are impossible, such as {path}."
            )
        if not question.parts.parents[question.target]:
            fact = f"No arrow leads to {name} in this network"
            if any(question.target in edge for edge in self._reversible):
                fact += ", but the data cannot tell which way its edges point"
            return Message(f"{fact}. If it is an outcome, learn the network with ", Argument("outcome", name), ".")
        if self._chains:
            return ""
        if {self._kind(link) for link in self._found.links} == {"symptom"}:
            return f"The rules name only symptoms of {name}, and none of its causes."
        if self._unlinked():  # another sentence says why
            return ""
        return f"No condition of these rules moves {name} by itself along the network's arrows."

    def _why_unlinked(self) -> str:
        """A sentence for the conditions of one rule that have no link."""
        question = self._question
        unlinked = self._unlinked()
        if not unlinked:
            return ""
        texts = listing(map(self._words, unlinked))
        if self._found.is_paper:
            return f"No edge leads from {texts}: the paper's method draws only arrows towards {question.node.name}."
        end = question.conclusion(self._rules[0].state)
        if any(seeing(question, condition, end).raises(SOME) for condition in unlinked):
            return f"No link leads from {texts}, as only the strongest chains are drawn."
        return f"No link leads from {texts}, which alone would not make {self._words(end)} likelier."

    def _noted_findings(self) -> list[str]:
        noted = self.findings[:MAX_NOTED_FINDINGS]
        if n_others := len(self.findings) - len(noted):
            noted.append(f"Seeing and setting disagree for {counted(n_others, 'other pair')} too.")
        return noted


def _sentences(*sentences: str, between: str = " ") -> Message:
    """The sentences that are not empty, as one text that keeps the arguments which they name."""
    parts = [part for sentence in sentences if sentence for part in (between, sentence)]
    return Message(*parts[1:])
