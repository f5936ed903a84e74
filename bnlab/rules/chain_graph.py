"""The chains of some rules, as a graph and as tables."""

import os
from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import pandas as pd

from bnlab import plots
from bnlab.network.model import parts_of
from bnlab.plots.wording import change, percent
from bnlab.rules.chains import Chain, Tracer
from bnlab.rules.rule import DIGITS, Condition, Question, Rules

if TYPE_CHECKING:
    from bnlab.plots import Graph

MAX_CHAINS = 24  # that start at a rule's condition

Link = tuple[Condition, int]  # a variable in a state, and the variable that it points to
COLUMNS = ["source", "target", "state", "kind", "strength", "highlighted", "reversible", "tooltip"]


class ChainGraph:
    """How states lead to the target. It displays as a graph, with the most probable chain highlighted.

    >>> import bnlab
    >>> chains = bnlab.extract_rules(bnlab.datasets.network("asia"), "dysp").chains(state="yes")
    >>> [("smoke", "yes"), ("bronc", "yes"), ("dysp", "yes")] in chains.table["path"].tolist()
    True
    """

    def __init__(self, question: Question, rules: Rules, causes: bool, note: str | None) -> None:
        self._question, self._tracer = question, Tracer(question)
        self._links: dict[Link, str] = {}  # with the kind of each
        chains = self._follow(rules)
        if causes:
            # Where the rules name only symptoms, the causes are traced from the target itself.
            states = sorted({rule.state for rule in rules} - {chain[-1][1] for chain in chains})
            traced = self._tracer.upstream(chains + [((question.target, state),) for state in states])
            self._draw(traced, "cause")
            chains += traced
        self._chains = sorted(
            chains, key=lambda chain: (-round(self._tracer.probability(chain), DIGITS), -len(chain), chain)
        )
        self.note = note or self._note()

    @property
    def table(self) -> pd.DataFrame:
        """A row for each chain, the most probable first: `path`, `probability`, `support` and `lift`, all exact."""
        tracer = self._tracer
        rows = [
            (self._question.named(chain), tracer.probability(chain), tracer.support(chain), tracer.lift(chain))
            for chain in self._chains
        ]
        types = {"path": object, "probability": float, "support": float, "lift": float}
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    @property
    def edges(self) -> pd.DataFrame:
        """A row for each edge: `source`, `target`, the source's `state`, its `kind`, and how it is drawn."""
        edges = pd.DataFrame(map(self._edge, self._links), columns=COLUMNS, dtype=object)
        return edges.astype({"strength": float, "highlighted": bool, "reversible": bool})

    @cached_property
    def graph(self) -> "Graph":
        network, target = self._question.network, self._question.target
        drawn = {target, *(variable for (source, _), end in self._links for variable in (source, end))}
        nodes = [parts_of(network).nodes[variable] for variable in sorted(drawn)]
        return plots.chain_graph(
            self._question.node.name,
            self.edges,
            states={node.name: list(node.states) for node in nodes},
            tooltips={node.name: network.cpt(node.name) for node in nodes},
            note=self.note,
        )

    @property
    def html(self) -> str:
        return self.graph.html

    @property
    def svg(self) -> str:
        return self.graph.svg

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph to one file that works offline."""
        self.graph.save(path)

    def __repr__(self) -> str:
        lines = [f"{self._sentence(chain)} ({percent(self._tracer.support(chain))} of cases)" for chain in self._chains]
        title = f"Chains to {self._question.node.name}: {len(lines) or 'none'}."
        return "\n".join([f"{title} {self.note}" if self.note else title, *lines])

    def _repr_html_(self) -> str:
        return self.graph._repr_html_()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {**self.graph._repr_mimebundle_(**options), "text/plain": repr(self)}

    def _follow(self, rules: Rules) -> list[Chain]:
        """Draw each condition's way to the target. Gives the strongest of those chains."""
        tracer = self._tracer
        by_rule = [tracer.of_rule(rule) for rule in rules]
        # Of "bronc = yes AND either = no THEN dysp = yes", only the first condition makes a chain worth reading.
        telling = {chain for chains in by_rule for chain in list(filter(tracer.raises, chains)) or chains}
        kept = sorted(telling, key=lambda chain: (-tracer.strength(chain), chain))[:MAX_CHAINS]
        self._draw(kept, "rule")
        every = [chain for chains in by_rule for chain in chains]
        self._draw([chain[:2] for chain in every], "rule")
        for chain in every:  # an edge of a chain that was not kept must still lead somewhere
            for link in _links(chain[1:]):
                if any(source == link[0][0] for (source, _), _ in self._links):
                    break
                self._links[link] = "rule"
        for condition in (condition for rule in rules for condition in rule.conditions):
            if condition[0] not in tracer.ways:
                self._links[condition, self._question.target] = "symptom"
        return kept

    def _draw(self, chains: list[Chain], kind: str) -> None:
        for link in (link for chain in chains for link in _links(chain)):
            self._links.setdefault(link, kind)

    def _edge(self, link: Link) -> tuple[Any, ...]:
        """A row of `edges`. Its strength is how far the source's state moves the probabilities at the other end."""
        (condition, end), question, network = link, self._question, self._question.network
        before, after = question.posterior(end, ()), question.posterior(end, (condition,))
        raised = int((after - before).round(DIGITS).argmax())
        tooltip = f"IF {question.phrase([condition])} THEN {question.phrase([(end, raised)])}"
        (source, state), kind = question.named([condition])[0], self._links[link]
        ends: tuple[Hashable, Hashable] = source, parts_of(network).nodes[end].name
        highlighted = bool(self._chains) and link in _links(self._chains[0])
        strength = round(float(abs(after - before).sum()) / 2, 9)
        reversible = kind != "symptom" and ends in network.reversible
        return (
            *ends,
            state,
            kind,
            strength,
            highlighted,
            reversible,
            f"{tooltip}: {change(after[raised], before[raised])}",
        )

    def _sentence(self, chain: Chain) -> str:
        figures = change(self._tracer.probability(chain), self._question.baseline[chain[-1][1]])
        return f"{self._question.phrase(chain, ' → ')}: {figures}"

    def _note(self) -> str | None:
        name = self._question.node.name
        if not self._tracer.children:
            return (
                f"{name} has no causes in this network, so the rules name only its symptoms. "
                f"If it is an outcome, learn the network with outcome={name!r}."
            )
        return None if self._chains else f"The rules name only symptoms of {name}, and none of its causes."


def _links(chain: Chain) -> list[Link]:
    return [(condition, end) for condition, (end, _) in pairwise(chain)]
