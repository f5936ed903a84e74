"""The report's opening, its data, its graphs and its settings, for a reader who sees no code."""

import platform
from collections.abc import Hashable
from importlib.metadata import version
from typing import Any

import pandas as pd
from IPython.display import HTML

import bnlab
from bnlab import Network, plots
from bnlab.errors import counted
from bnlab.plots.markup import tag
from bnlab.plots.wording import percent
from bnlab.report.blocks import bars, block, bullets, quoted, table
from bnlab.report.groups import Groups, why_no_rules
from bnlab.report.study import Study
from bnlab.report.validation import Validation

MAX_NAMES, MAX_CHAINS = 200, 8
MAX_DRAWN = 20  # variables: a larger graph has no room for its names on a printed page
FIRM, HALF, FAINT = 0.85, 0.5, 0.2  # strengths of edges
LIBRARIES = ["numpy", "pandas", "numba", "scikit-learn", "plotly", "papermill", "nbconvert"]


def heading(study: Study) -> HTML:
    return block(tag("h1", study.question), f"A report on {study.source}.")


def in_short(groups: Groups, validation: Validation) -> HTML:
    """The whole report in a few points."""
    study, used = groups.study, groups.predictors
    points = [groups.of_all()]
    if used:
        strengths = _strengths_to(groups.replicates, study.target)
        doubtful = [name for name in _neighbours(groups.network, study.target) if strengths.get(name, 0) < FIRM]
        doubt = (
            f"The link to {quoted(doubtful)} is not firm: other {study.noun}s might not show it." if doubtful else ""
        )
        unused = len(study.predictors) - len(used)
        uses = (
            f"The model uses {quoted(used)}"
            + f", and leaves out {counted(unused, 'other column')}" * bool(unused)
            + "."
        )
        points += [f"{uses} {doubt}".strip(), groups.of_strongest()]
    else:
        points.append(f"No column is linked to “{study.target}” clearly enough to enter the model.")
    points.append(validation.verdict())
    if study.warnings:
        points.append("The file could not be taken exactly as it stood. “The data” below says what was done.")
    return block(bullets(points))


def data(groups: Groups) -> HTML:
    """What was done to the table, and a row for each column: the target first, and then the model's predictors."""
    study, summary = groups.study, groups.study.summary
    rows = []
    for name in dict.fromkeys([study.target, *groups.predictors, *summary.index]):
        read_as, counts, missing = summary.loc[name]
        if name in groups.states:  # the network may have chosen other cut points
            counts = groups.counts_of(name)
        label = f"{name} (target)" if name == study.target else name
        rows.append((label, bars(counts) if counts else read_as, f"{missing:,.0f}"))
    header = "column", f"its values, and how many {study.noun}s have each", "missing"
    return block(" ".join(study.notes), bullets(study.warnings), table(header, rows, 2))


def network_graph(study: Study, network: Network) -> plots.Graph:
    """The network with the target marked; of a large one, the part around the target."""
    shown, notes = _around_target(study, network), []
    if study.narrowed is not study.table:
        notes.append(f"The network has only the {len(network.variables) - 1} columns that tell most about the target.")
    if len(shown) < len(network.variables):
        notes.append("The picture shows the part of it around the target.")
    edges = [(a, b) for a, b in network.edges if a in shown and b in shown]
    return plots.network_graph(
        shown, edges, cpt=network.cpt, reversible=network.reversible, target=study.target, note=" ".join(notes)
    )


def target_edges(study: Study, network: Network, outcome: bool) -> HTML:
    """Why the target has no edges; or why they point as they do."""
    if not network.markov_blanket(study.target):
        return block(
            f"“{study.target}” has no edges in this network. An edge is drawn only if it explains more than chance "
            "would, and none was found that does. That is common in a small table, and where effects are weak. It does "
            "not show that the columns are unrelated: more rows may bring a link out."
        )
    if not outcome:
        return block(f"Arrows were allowed to leave “{study.target}”, as they lead from a disease to its symptoms.")
    said = f"“{study.target}” was taken to be an outcome, so no arrow was allowed to leave it."
    advice = " If it is rather a cause, as a disease is of its symptoms, the report should be made with --no-outcome."
    return block(said + advice * (not study.is_survival))


def strength_graph(study: Study, replicates: Any) -> plots.Graph:
    """The network's own edges as they point there, and the others that most replicates have."""
    network, strengths = replicates.network, _strengths(replicates)
    shown, loose = _around_target(study, network), network.reversible
    own = [(a, b, strengths.get(frozenset((a, b)), 0), 0.5 if (a, b) in loose else 1) for a, b in network.edges]
    pairs = pd.concat(
        [pd.DataFrame(own, columns=replicates.table.columns), replicates.table.query(f"strength >= {HALF}")]
    )
    is_new = ~pd.Index(map(frozenset, zip(pairs["source"], pairs["target"], strict=True))).duplicated()
    is_shown = pairs["source"].isin(shown) & pairs["target"].isin(shown)
    return plots.strength_graph(shown, pairs[is_new & is_shown], target=study.target)


def strength_table(study: Study, replicates: Any) -> HTML:
    """How often each variable was joined to the target."""
    near, shares = _neighbours(replicates.network, study.target), _strengths_to(replicates, study.target)
    names = dict.fromkeys([*(name for name, share in shares.items() if share >= FAINT), *near])
    rows = [(name, "yes" if name in near else "no", percent(shares.get(name, 0))) for name in names]
    said = f"The picture has the model's edges, and any other that is in half of the {study.replicates} replicates. "
    said += f"These are the edges of “{study.target}”:" if rows else f"“{study.target}” has none above {FAINT:.0%}."
    return block(said, table(["column", "in the model", "strength"], rows, 2))


def chains(rules: Any) -> list[plots.Graph | HTML]:
    """The chain graph, and its most probable long chains in words; or why there are none."""
    if not rules:
        return [block(f"There are no chains, since {why_no_rules(rules)}.")]
    found = rules.chains()
    if not rules.network.parents(rules.target):  # its own note would advise on code
        found.note = "No arrow leads to the target, so there are no chains. The picture shows what goes with it."
    is_long = found.table["path"].map(len).to_numpy() > 2  # the picture has all the figures of the others
    rows = found.describe()[is_long].head(MAX_CHAINS).drop(columns="cases").to_numpy().tolist()
    header = "chain", "chance of its end, given its first step", "given all its steps"
    return [found.graph, block(table(header, rows, 1))]


def predictors(groups: Groups) -> HTML:
    """What the model was given, and what it kept."""
    given, used = groups.study.predictors, groups.predictors
    kept = "all of them" if len(used) == len(given) else quoted(used, MAX_NAMES) if used else "none of them"
    return block(f"The model could choose from {quoted(given, MAX_NAMES)}. It uses {kept}.")


def settings(study: Study, outcome: bool, seed: int) -> HTML:
    regression = f"The parents of “{study.target}”, their cut points and its probabilities are from a regression. "
    survival = "Censored patients are shared out by Cox's model, afresh in each fold and replicate. "
    return block(
        f"The seed was {seed}. The model is a Bayesian network, whose edges a genetic algorithm chose by a penalised "
        f"likelihood. {regression * outcome}{survival * study.is_survival}Edge strengths and the model's intervals are "
        f"from a bootstrap of {study.replicates} replicates, and the intervals of the rules are Wilson's. The test is "
        f"{study.folds}-fold stratified cross-validation, in which the logistic regression has a tuned ridge penalty."
    )


def versions() -> HTML:
    names = {"bnlab": bnlab.__version__, "Python": platform.python_version()}
    names |= {name: version(name) for name in LIBRARIES}
    return block(f"Versions: {', '.join(f'{name} {number}' for name, number in names.items())}.")


def _around_target(study: Study, network: Network) -> list[Hashable]:
    """All the variables of a small network; of a large one, those within two edges of the target, nearest first."""
    if len(network.variables) <= MAX_DRAWN:
        return network.variables
    near = _neighbours(network, study.target)
    reached = dict.fromkeys([study.target, *near, *(other for name in near for other in _neighbours(network, name))])
    kept = list(reached)[:MAX_DRAWN]
    return [name for name in network.variables if name in kept]


def _neighbours(network: Network, name: Hashable) -> list[Hashable]:
    return network.parents(name) + network.children(name)


def _strengths(replicates: Any) -> dict[frozenset[Hashable], float]:
    return {frozenset((a, b)): share for a, b, share, _ in replicates.table.itertuples(index=False)}


def _strengths_to(replicates: Any, target: Hashable) -> dict[Hashable, float]:
    return {name: share for pair, share in _strengths(replicates).items() if target in pair for name in pair - {target}}
