"""The report's sentences, tables and graphs, for a reader who sees no code."""

import platform
from collections.abc import Hashable
from importlib.metadata import version

import pandas as pd
from IPython.display import HTML

from bnlab import __version__, plots
from bnlab.classify.comparison import MAJORITY, ClassifierComparison
from bnlab.data.cases import RESERVED
from bnlab.errors import listing
from bnlab.network.model import Network
from bnlab.plots.markup import tag
from bnlab.plots.networks import neighbourhood
from bnlab.plots.wording import change, percent
from bnlab.report.blocks import bars, block, quoted, table
from bnlab.report.study import Study
from bnlab.rules.rule_set import RuleSet
from bnlab.structure.bootstrapping import BootstrapResult
from bnlab.structure.result import StructureResult

MAX_NAMES, MAX_CHAINS = 200, 8
FIRM, FAINT = 0.85, 0.2  # strengths of edges
LIBRARIES = ["numpy", "pandas", "numba", "scikit-learn", "plotly", "papermill", "nbconvert"]
MODELS = {
    "selective": "the predictors, and links between them, that prove useful",
    "outcome": "the network that this report explains",
    "naive": "every predictor, each on its own (naive Bayes)",
    "tan": "every predictor, linked in a tree",
    "ch-ga": "a network of all the columns",
    "mb-ga": "the target's neighbours, chosen for accuracy",
    "rmb-ga": "the same, but predictors may stay out, and none is used twice",
    "logistic": "no network: it is logistic regression, the usual baseline",
    MAJORITY: "nothing: it always guesses the commonest answer",
}


def heading(study: Study) -> HTML:
    return block(tag("h1", study.question), f"A report on {study.source}.")


def findings(study: Study, rules: RuleSet, strength: BootstrapResult, comparison: ClassifierComparison) -> HTML:
    """The whole report in three points."""
    points = [_links(rules.network, study.target, strength), _verdict(comparison)]
    if rules:
        widest = max(rules, key=lambda rule: round(rule.support * (rule.probability - rule.baseline), 9))
        points.append(
            f"One of the rules: where {widest.premise}, the probability of {widest.conclusion} is "
            f"{change(widest.probability, widest.baseline)} in all cases."
        )
    return block(tag("ul", *(tag("li", point) for point in points)))


def data(study: Study) -> HTML:
    """What was done to the table, and a row for each column, the target first."""
    summary = study.summary.drop(list(RESERVED), errors="ignore").sort_index(
        key=lambda at: at != study.target, kind="stable"
    )
    rows = [
        (f"{name} (target)" if name == study.target else name, bars(states) if states else read_as, f"{gaps:,.0f}")
        for name, read_as, states, gaps in summary.itertuples()
    ]
    return block(*study.notes, table(["column", "its values, and how many cases have each", "unknown"], rows, 2))


def network_graph(study: Study, network: Network) -> plots.Graph:
    """The network with the target marked; of a large one, the part around the target."""
    shown, _ = neighbourhood(network.variables, network.edges, None, [study.target])
    edges = [(a, b) for a, b in network.edges if a in shown and b in shown]
    note = ""
    if study.narrowed is not study.table:
        note = f"The network has only the {len(network.variables) - 1} columns that tell most about the target. "
    if len(shown) < len(network.variables):
        note += "The picture shows the part of it around the target."
    return plots.network_graph(
        shown, edges, cpt=network.cpt, reversible=network.reversible, target=study.target, note=note.strip()
    )


def target_edges(study: Study, network: Network, outcome: bool) -> HTML:
    """Why the target has no edges; or why they all point to it."""
    if not network.markov_blanket(study.target):
        return block(
            f"“{study.target}” has no edges in this network. An edge is drawn only if it explains enough to be worth "
            f"the probabilities that it adds, and in these {len(study.labelled):,} rows none was found that does. That "
            "is common below 300 rows, and where effects are weak. It does not show that the columns are unrelated: "
            "more rows, or fewer and wider groups of values, may bring a link out."
        )
    return block(f"“{study.target}” was taken to be an outcome, so no arrow was allowed to leave it." * outcome)


def strength_graph(network_graph: plots.Graph, strength: BootstrapResult) -> plots.Graph:
    """The edges' strength, among the variables that the network's graph shows."""
    shown, pairs = [node.name for node in network_graph.nodes], strength.table
    among = pairs["source"].isin(shown) & pairs["target"].isin(shown)
    graph = plots.strength_graph(shown, pairs[among & (pairs["strength"] >= FAINT)])
    marked = [node._replace(table=None) for node in network_graph.nodes]  # the target keeps its colour
    return plots.Graph(marked, graph.edges, graph.legend)


def strength_table(study: Study, network: Network, strength: BootstrapResult) -> HTML:
    """How often each variable was joined to the target."""
    near, shares = _neighbours(network, study.target), _strengths(strength, study.target)
    names = dict.fromkeys([*(name for name, share in shares.items() if share >= FAINT), *near])
    rows = [(name, "yes" if name in near else "no", percent(shares.get(name, 0))) for name in names]
    said = f"There were {study.replicates} resamples, and edges weaker than {FAINT:.0%} are not drawn. "
    said += f"These are the edges of “{study.target}”:" if rows else f"“{study.target}” has none that is stronger."
    return block(said, table(["column", "in the network above", "strength"], rows, 2))


def classifiers(study: Study, comparison: ClassifierComparison) -> HTML:
    """The scores, and what was tested."""
    rows = [
        (name, MODELS[name], f"{row.accuracy:.1%} ± {row.accuracy_std:.1%}", f"{row.log_loss:.3f}", f"{row.auc:.2f}")
        for name, row in comparison.table.iterrows()
    ]
    counts = study.labelled[study.target].value_counts()
    said = f"Here {counts.sum():,} rows were split into {study.folds} parts."
    if unknown := len(study.table) - counts.sum():
        said += f" The other {unknown:,} have no value of “{study.target}”, or no weight, and take no part."
    if rare := counts.index[counts.between(1, study.folds - 1)].tolist():
        said += f" The scores say little about answers that fewer than {study.folds} rows have: {quoted(rare)}."
    return block(said, table(["method", "what it uses", "accuracy", "log-loss", "AUC"], rows, 2))


def curves(comparison: ClassifierComparison) -> HTML:
    """Which answer the curves are about."""
    classes = comparison.classifiers["selective"].classes_
    about = f"the answer “{classes[1]}”" if len(classes) == 2 else "all the answers together"
    return block(f"The curves are about {about}.")


def rule_table(study: Study, rules: RuleSet) -> HTML:
    """Each rule's probability in the network, beside what the table itself shows."""
    if not rules:
        return block(f"There are no rules, since {_why_no_rules(rules)}.")
    seen = rules.apply(study.table[study.table.index.isin(study.labelled.index)]).table
    rows = [
        (*text[:3], "no such case" if pd.isna(observed) else f"{percent(observed)} of {count:,.0f}")
        for text, observed, count in zip(
            rules.describe().to_numpy(), seen["observed_fired"], seen["fired"], strict=False
        )
    ]
    return block(rules.summary, table(["IF", "THEN", "probability", "seen in the data"], rows, 3))


def chains(rules: RuleSet) -> list[plots.Graph | HTML]:
    """The chain graph, and the most probable chains in words; or why there are none."""
    if not rules:
        return [block(f"There are no chains, since {_why_no_rules(rules)}.")]
    found = rules.chains()
    if found.table.empty:  # its own note would advise on code
        found.note = "No arrows lead from the rules' conditions to the target, so there are no chains."
    text = found.describe().head(MAX_CHAINS)
    return [found.graph, block(table(list(text.columns), text.to_numpy().tolist(), 2))]


def predictors(comparison: ClassifierComparison) -> HTML:
    """What the classifiers were given, and what each kept."""
    given = comparison.predictors
    rows = [
        (name, "all of them" if len(model.predictors_) == len(given) else listing(model.predictors_, MAX_NAMES) or "–")
        for name, model in comparison.classifiers.items()
    ]
    said = f"The methods were given {quoted(given, MAX_NAMES)}."
    return block(said, table(["method", "those that it kept, having learned from all the rows"], rows, 2))


def settings(study: Study, result: StructureResult, seed: int) -> HTML:
    return block(
        f"The seed was {seed}. A genetic algorithm chose the network, by the score BIC ({result.score:,.1f}). "
        f"Edge strength is from a bootstrap of {study.replicates} replicates, and the classifiers' scores from "
        f"{study.folds}-fold stratified cross-validation."
    )


def versions() -> HTML:
    names = {"bnlab": __version__, "Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return block(f"Versions: {', '.join(f'{name} {number}' for name, number in names.items())}.")


def _links(network: Network, target: Hashable, strength: BootstrapResult) -> str:
    near, shares = _neighbours(network, target), _strengths(strength, target)
    if not near:
        return (
            f"No column is linked to “{target}” clearly enough to enter the network. So there are no rules or chains."
        )
    doubtful = [name for name in near if shares.get(name, 0) < FIRM]
    doubt = f"With other rows that could change: it is not firm for {quoted(doubtful)}."
    return f"“{target}” is linked directly to {quoted(near)}. {doubt if doubtful else 'That finding is firm.'}"


def _verdict(comparison: ClassifierComparison) -> str:
    """How the default method fared. The best of several would flatter, having been picked on the same tests."""
    scores, folds = comparison.table["accuracy"], comparison.folds.pivot(index="fold", columns="method")["accuracy"]
    gain, others = folds["selective"] - folds[MAJORITY], scores.drop(["selective", MAJORITY])
    reach = " to ".join(dict.fromkeys([f"{others.min():.1%}", f"{others.max():.1%}"]))
    # The folds share most of their rows to learn from, so two standard errors would be too easily passed.
    judgement = "a clear gain" if gain.mean() > 3 * gain.sem() else "no clear gain"
    return (
        f"On rows that it had not seen, the main classifier (“selective”) is right in {scores['selective']:.1%} of "
        f"cases. That is {judgement} over always guessing the commonest answer, which is right in "
        f"{scores[MAJORITY]:.1%}. The other classifiers reach {reach}."
    )


def _neighbours(network: Network, target: Hashable) -> list[Hashable]:
    return [b if a == target else a for a, b in network.edges if target in (a, b)]


def _strengths(strength: BootstrapResult, target: Hashable) -> dict[Hashable, float]:
    pairs = strength.table[["source", "target", "strength"]].itertuples(index=False)
    return {b if a == target else a: share for a, b, share in pairs if target in (a, b)}


def _why_no_rules(rules: RuleSet) -> str:
    if rules.network.markov_blanket(rules.target):
        return f"no conditions were found that change the probabilities of “{rules.target}”"
    return f"“{rules.target}” has no edges in the network"
