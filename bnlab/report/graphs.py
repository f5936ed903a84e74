"""The report's pictures: the network, the strength of its edges, and the chains."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from IPython.display import HTML

from bnlab import plots
from bnlab.data.cases import Edge
from bnlab.errors import recording
from bnlab.network.model import Network, parts_of
from bnlab.plots.markup import html_table
from bnlab.plots.networks import neighbourhood
from bnlab.plots.wording import percent
from bnlab.report.blocks import block, bullets, quoted, sentences
from bnlab.report.findings import why_no_rules
from bnlab.report.study import Study

MAX_DRAWN = 30  # variables: a larger graph has no room for its names on a printed page
MAX_LABELLED = 24  # edges, each with its strength written on it
MAX_LISTED_CHAINS = 8
FIRM, HALF, FAINT = 0.85, 0.5, 0.2  # strengths of edges


class Graphs:
    """The pictures of a study's network. `replicates` is a result of `bootstrap`."""

    def __init__(self, study: Study, replicates: Any) -> None:
        self.study = study
        self.network = replicates.network
        self.pairs = replicates.table
        self.strengths: dict[Edge, float] = {}  # of each pair, written both ways
        self.directions: dict[Edge, float] = {}  # the share of those replicates in which it points this way
        for source, target, strength, direction in self.pairs.itertuples(index=False):
            self.strengths |= {(source, target): strength, (target, source): strength}
            self.directions |= {(source, target): direction, (target, source): 1 - direction}

    @cached_property
    def unsure(self) -> list[Edge]:
        """The network's edges whose direction is not firm."""
        return [edge for edge in self.network.edges if edge in self.network.reversible or not self._is_firm(edge)]

    @property
    def doubtful(self) -> list[Hashable]:
        """The target's neighbours whose edge is not firm."""
        return [name for name in self._near if self.strengths.get((name, self.study.target), 0) < FIRM]

    def of_network(self) -> plots.Graph:
        """The network with the size and sign of its edges; of a large one, the part around the target."""
        shown, note = self._shown
        network = self.network
        states = self.network.states[self.study.target]
        parts = parts_of(network)
        target = parts.nodes[parts.index(self.study.target)]
        # Only ordered variables have signs, and two states are an order.
        if len(states) == 2 and not target.ordered and self._near:
            nodes = [replace(node, ordered=True) if node is target else node for node in parts.nodes]
            network = Network(nodes, parts.parents, parts.cpts)
            note = sentences(note, f"For the target, “{states[1]}” counts as high.")
        with recording():
            effects = network.edge_effects()
        return plots.network_graph(
            shown,
            [edge for edge in self.network.edges if set(edge) <= set(shown)],
            cpt=self.network.cpt,
            reversible=self.unsure,
            effects=effects[effects["source"].isin(shown) & effects["target"].isin(shown)],
            target=self.study.target,
            note=note,
            labels=self.study.labels,
        )

    def knowledge(self) -> HTML:
        """What the search was told about the edges; and why the target has none, if so."""
        study = self.study
        target = f"“{self.study.labels[self.study.target]}”"
        points = []
        if not self._near:
            points.append(
                f"{target} has no edges in this network. An edge is drawn only if it explains more than chance would, "
                "and none was found that does. That is common in a small table, and where effects are weak. It does "
                "not show that the columns are unrelated: more rows may bring a link out."
            )
        elif not study.outcome:
            points.append(f"Arrows were allowed to leave {target}, as they lead from a disease to its symptoms.")
        else:
            points.append(f"{target} was taken to be an outcome, so no arrow was allowed to leave it.")
            if not (study.event or study.is_number):
                points.append("If it is rather a cause, as a disease is of its symptoms, use --no-outcome.")
        if len(study.tiers) > 1:
            order = "; then ".join(quoted([study.labels.get(name, name) for name in tier], 40) for tier in study.tiers)
            points.append(f"The author gave an order in time, and no arrow goes against it: first {order}.")
        elif self.unsure:
            points.append("A table seldom shows which way an arrow points. An order in time, in --tiers, settles that.")
        if study.is_wide:
            points.append("As the table is wide, edges between two predictors were sought only near the target.")
        return block(sentences(*points))

    def of_strengths(self) -> plots.Graph:
        """The network's own edges as they point there, and the others that most replicates have."""
        own = self.network.edges
        shown = self._shown[0]
        common = self.pairs[self.pairs["strength"] >= HALF]
        others = [
            (a, b) for a, b in zip(common["source"], common["target"], strict=True) if not {(a, b), (b, a)} & set(own)
        ]
        unsure = {*self.unsure, *(edge for edge in others if not self._is_firm(edge))}
        edges = [edge for edge in own + others if set(edge) <= set(shown)]
        if len(edges) > MAX_LABELLED:
            edges = [edge for edge in own + others if self.study.target in edge]
            shown = list(dict.fromkeys([self.study.target, *(name for edge in edges for name in edge)]))
        rows = [(*edge, self.strengths.get(edge, 0), 0.5 if edge in unsure else 1) for edge in edges]
        table = pd.DataFrame(rows, columns=self.pairs.columns)
        return plots.strength_graph(shown, table, target=self.study.target, labels=self.study.labels)

    def strength_table(self) -> HTML:
        """How often each variable was joined to the target."""
        target = self.study.target
        shares = {name: share for (name, other), share in self.strengths.items() if other == target}
        names = dict.fromkeys([*(name for name, share in shares.items() if share >= FAINT), *self._near])
        rows = [(name, "yes" if name in self._near else "no", percent(shares.get(name, 0))) for name in names]
        about = (
            f"The picture has the model's edges, and any other that is in half of the {self.study.replicates} "
            f"replicates. Where those are over {MAX_LABELLED}, it has only the target's."
        )
        lead_in = "These are the edges of the target:" if rows else f"The target has none above {FAINT:.0%}."
        return block(sentences(about, lead_in), html_table(["column", "in the model", "strength"], rows, 2))

    def of_chains(self, rules: Any) -> list[plots.Graph | HTML]:
        """The chain graph, its most probable long chains in words, and any confounding; or why there are none."""
        if not rules:
            return [block(f"There are no chains, since {why_no_rules(rules)}.")]
        with recording():
            chains = rules.chains(unsure=self.unsure, labels=self.study.labels)
        chains.note = None  # it would advise on code, and the findings come below
        if not self.network.parents(self.study.target):
            chains.note = "No arrow leads to the target, so there are no chains. The picture shows what goes with it."
        is_long = chains.table["path"].map(len).to_numpy() > 2  # the picture has all the figures of the others
        rows = chains.describe()[is_long].head(MAX_LISTED_CHAINS).drop(columns="cases").to_numpy().tolist()
        header = "chain", "the model's chance of its end, given its first step", "given all its steps"
        return [chains.graph, block(html_table(header, rows, 1), bullets(chains.findings))]

    def _is_firm(self, edge: Edge) -> bool:
        """Whether an edge can only point this way, or does so in most of all the replicates."""
        source, target = edge
        if (self.study.outcome and target == self.study.target) or (target, source) in self._against_time:
            return True
        return self.strengths.get(edge, 0) * self.directions.get(edge, 0) >= FIRM

    @cached_property
    def _against_time(self) -> set[Edge]:
        return set(self.study.against_time)

    @property
    def _near(self) -> list[Hashable]:
        return self.network.parents(self.study.target) + self.network.children(self.study.target)

    @cached_property
    def _shown(self) -> tuple[Collection[Hashable], str]:
        """The variables to draw, and a sentence if they are not all."""
        network = self.network
        focus = None if len(network.variables) <= MAX_DRAWN else [self.study.target]
        shown, note = neighbourhood(network.variables, network.edges, focus, labels=self.study.labels, most=MAX_DRAWN)
        return list(shown), note
