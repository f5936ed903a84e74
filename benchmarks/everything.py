"""Every public name and every panel's job, on a small and a large input, beside a peer or a stated baseline.

    python benchmarks/everything.py [--seed N] [PART ...]

The ratio is the rival's time over bnlab's, so more is better. Searches, fits and queries should be above 1, and all
else above 0.5. It needs pyAgrum, which is the fastest peer at most of these jobs. The inputs are random networks and
their rows, so another seed gives inputs that nothing was tuned to.
"""

import argparse
import gzip
import io
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from harness import median_time, peer, random_network, show, timed
from inference import pyagrum_model
from rules import greedy
from structure import time_to_reach

import bnlab
from bnlab.plots.layout import arrange

INPUTS = {"small": (20, 1_000), "large": (80, 20_000)}  # variables and rows
QUICK, PLAIN = 1.0, 0.5  # the goals
gum = peer("pyagrum")


class Input:
    """A network, rows of it in several forms, and pyAgrum's copy."""

    def __init__(self, n_variables, rows, seed, folder):
        self.folder, self.rng = folder, np.random.default_rng((seed, n_variables))
        self.network = random_network(n_variables, self.rng)
        by_blanket = sorted(self.network.variables, key=lambda name: len(self.network.markov_blanket(name)))
        self.target = target = by_blanket[3 * n_variables // 4]
        self.table = self.network.sample(rows, seed)[self.rng.permutation(self.network.variables)]
        self.text = self.table.astype(str)
        self.gaps = self.table[: rows // 25].mask(self.rng.random((rows // 25, self.table.shape[1])) < 0.1)
        self.numbers = pd.DataFrame(self.rng.normal(size=(rows, 10))).add_prefix("x")
        self.model = pyagrum_model(self.network, gum)
        self.many = random_network(n_variables // 2, self.rng, states=(5, 50), most_parents=1)
        self.many_table, self.many_model = self.many.sample(rows, seed), pyagrum_model(self.many, gum)
        self.evidence = self.table.drop(columns=target).iloc[0, :3].to_dict()

    def learner(self, table, score="BIC", model=None):
        """pyAgrum's learner on two threads. Reading the table is part of the job, for it as for bnlab."""
        learner = gum.BNLearner(table.astype(object).fillna("?") if table is self.gaps else table, model or self.model)
        learner.setNumberOfThreads(2)
        getattr(learner, f"useScore{score}")()
        learner.useGreedyHillClimbing()
        return learner

    def pyagrum_fit(self, table, model=None):
        learner = self.learner(table, model=model)
        learner.useSmoothingPrior(1)
        if table is self.gaps:
            learner.useEM(1e-4)
            learner.EMsetMaxTime(10)
        return learner.learnParameters((model or self.model).dag())


def start_up(_):
    def python(script):
        return partial(subprocess.run, [sys.executable, "-c", script], check=True)

    yield "import bnlab", python("import bnlab"), "import pyagrum", python("import pyagrum"), PLAIN
    first = "import bnlab; bnlab.learn(bnlab.datasets.network('asia').sample(500)).network.query('dysp')"
    yield "a first answer", python(first), "import pgmpy's models", python("import pgmpy.models"), PLAIN


def tables(on):
    csv, mixed = on.table.to_csv(index=False).encode(), pd.concat([on.text, on.numbers], axis=1)
    yield "read_table", partial(bnlab.read_table, csv), "read_csv", lambda: pd.read_csv(io.BytesIO(csv)), PLAIN

    def count_states():
        return [(pd.qcut(cells, 4) if cells.dtype == float else cells).value_counts() for _, cells in mixed.items()]

    yield "describe", partial(bnlab.describe, mixed), "qcut, value_counts", count_states, PLAIN
    follow_up = on.table.assign(time=on.rng.exponential(5, len(on.table)), died=on.rng.random(len(on.table)) < 0.6)

    def kaplan_meier():
        by_time = follow_up.groupby("time")["died"].agg(["sum", "size"])
        return (1 - by_time["sum"] / by_time["size"][::-1].cumsum()).cumprod(), follow_up[follow_up["time"] > 3]

    weigh = partial(bnlab.survival_table, follow_up, "time", "died", 3)
    yield "survival_table", weigh, "Kaplan-Meier in pandas", kaplan_meier, PLAIN
    examples = Path(bnlab.__file__).parent / "datasets" / "examples"
    for name in ("titanic", "melanoma"):
        yield (
            f"datasets.{name}",
            getattr(bnlab.datasets, name),
            "read_csv",
            partial(pd.read_csv, examples / f"{name}.csv"),
            PLAIN,
        )
    (bif := on.folder / "example.bif").write_bytes(gzip.decompress((examples / "alarm.bif.gz").read_bytes()))

    def first_use():
        bnlab.datasets._network.cache_clear()
        return bnlab.datasets.network("alarm")

    yield "datasets.network", first_use, "pyAgrum", partial(gum.loadBN, str(bif)), PLAIN


def files(on):
    """Both read the same file. bnlab saves every digit and waits for the disk, where pyAgrum saves six."""
    for suffix in ("bif", "bifxml", "net", "xdsl", "json"):
        ours, shared = on.folder / f"ours.{suffix}", str(on.folder / f"ours.{suffix.replace('json', 'bifxml')}")
        save = partial(gum.saveBN, on.model, shared.replace("ours.", "theirs."), allowModificationWhenSaving=True)
        yield f"save .{suffix}", partial(on.network.save, ours), "pyAgrum", save, PLAIN
        yield (
            f"read_network .{suffix}",
            partial(bnlab.read_network, ours),
            "pyAgrum",
            partial(gum.loadBN, shared),
            PLAIN,
        )


def networks(on):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    network, model, target = on.network, on.model, on.target
    for form, table in {"": on.table, ", text": on.text, ", gaps": on.gaps}.items():
        ours = partial(bnlab.fit, table, network.edges)
        yield f"fit{form}", ours, "pyAgrum", partial(on.pyagrum_fit, table), QUICK
    ours = partial(bnlab.fit, on.many_table, on.many.edges)
    yield "fit, up to 50 states", ours, "pyAgrum", partial(on.pyagrum_fit, on.many_table, on.many_model), QUICK
    for form, (ours, theirs) in {"": (network, model), ", up to 50 states": (on.many, on.many_model)}.items():
        rows = len(on.table)
        yield f"sample{form}", partial(ours.sample, rows), "pyAgrum", partial(gum.generateSample, theirs, rows), QUICK
    cpts = {name: network.cpt(name) for name in network.variables}

    def typed_into_pgmpy():
        typed, states = DiscreteBayesianNetwork(network.edges), network.states
        for name, cpt in cpts.items():
            parents = network.parents(name)
            names = {member: states[member] for member in (name, *parents)}
            typed.add_cpds(
                TabularCPD(name, cpt.shape[1], cpt.to_numpy().T, parents, [len(states[p]) for p in parents], names)
            )
        return typed.check_model()

    yield "from_cpts", partial(bnlab.Network.from_cpts, cpts), "pgmpy", typed_into_pgmpy, PLAIN
    yield "cpt", partial(network.cpt, target), "pyAgrum", lambda: model.cpt(target).topandas(), PLAIN
    yield (
        "markov_blanket",
        partial(network.markov_blanket, target),
        "pyAgrum",
        lambda: gum.MarkovBlanket(model, target).nodes(),
        PLAIN,
    )
    pgmpy_model = network.to_pgmpy()
    yield "to_pgmpy", network.to_pgmpy, "pgmpy's copy", pgmpy_model.copy, PLAIN
    yield "from_pgmpy", partial(bnlab.Network.from_pgmpy, pgmpy_model), "pgmpy's copy", pgmpy_model.copy, PLAIN
    yield "to_networkx", network.to_networkx, "a DiGraph's copy", network.to_networkx().copy, PLAIN


def queries(on):
    network, target, evidence, engine = on.network, on.target, on.evidence, gum.LazyPropagation(on.model)

    def ask(question, evidence=evidence, targets=(target,)):
        engine.setEvidence(evidence)
        engine.setTargets(set(targets))
        return question()

    def posterior(evidence):
        return ask(partial(engine.posterior, target), evidence)

    def impacts():
        return [ask(partial(engine.evidenceImpact, target, [name]), {}) for name in network.variables if name != target]

    names, rows = network.variables, on.table[:200]
    cases, features = rows.to_dict("records"), rows.drop(columns=target).to_dict("records")
    gappy = on.gaps[:200].drop(columns=target)
    known = [row.dropna().to_dict() for _, row in gappy.iterrows()]
    soft = {name: {state: 1.0 + (state == seen) for state in network.states[name]} for name, seen in evidence.items()}
    pairs = {
        "query": (partial(network.query, target, evidence), partial(posterior, evidence)),
        "query, soft evidence": (
            partial(network.query, target, soft),
            partial(posterior, {name: list(likelihood.values()) for name, likelihood in soft.items()}),
        ),
        "query, do": (partial(network.query, target, do=evidence), partial(posterior, evidence)),
        "predict_proba, gaps": (partial(network.predict_proba, gappy, target), lambda: list(map(posterior, known))),
        "marginals": (
            partial(network.marginals, evidence),
            partial(ask, lambda: list(map(engine.posterior, names)), targets=names),
        ),
        "probability": (partial(network.probability, evidence), partial(ask, engine.evidenceProbability)),
        "predict_proba": (partial(network.predict_proba, rows, target), lambda: list(map(posterior, features))),
        "log_likelihood": (
            partial(network.log_likelihood, rows),
            lambda: [ask(engine.evidenceProbability, case) for case in cases],
        ),
        "influence": (partial(network.influence, target), impacts),
    }
    for name, (ours, theirs) in pairs.items():
        yield name, ours, "pyAgrum", theirs, QUICK
    # pyAgrum 3.3's own mpe() fails on these networks.
    yield "most_probable", partial(network.most_probable, evidence), "pyAgrum's marginals", pairs["marginals"][1], QUICK


def searches(on):
    def reaching(table, score, label, model=None):
        """The default search's time to the score of pyAgrum's greedy search, and that search's time."""
        learner = on.learner(table, label, model)
        edges = [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]
        ours = time_to_reach(table, bnlab.score(table, edges, score), score=score)
        return ours, "pyAgrum greedy, to its score", lambda: on.learner(table, label, model).learnDAG(), QUICK

    for score, label in {"bic": "BIC", "aic": "AIC", "k2": "K2", "bdeu": "BDeu"}.items():
        yield f"learn, {score}", *reaching(on.table, score, label)
    yield "learn, text", *reaching(on.text, "bic", "BIC")
    yield "learn, up to 50 states", *reaching(on.many_table, "bic", "BIC", on.many_model)
    learn, order = partial(bnlab.learn, on.table, progress=False), list(on.table)

    def pyagrum_k2():
        learner = on.learner(on.table)
        learner.useK2([learner.idFromName(name) for name in order])
        return learner.learnDAG()

    def pyagrum_greedy():
        return on.learner(on.table).learnDAG()

    def pyagrum_score():
        learner = on.learner(on.table)
        return [learner.score(name, on.network.parents(name)) for name in order]

    yield "learn, hill_climb", partial(learn, "hill_climb"), "pyAgrum greedy", pyagrum_greedy, QUICK
    yield "learn, method k2", partial(learn, "k2", order=order), "pyAgrum K2", pyagrum_k2, QUICK
    yield "score", partial(bnlab.score, on.table, on.network.edges), "pyAgrum", pyagrum_score, QUICK
    yield (
        "learn, ordering",
        partial(learn, "ordering", population=10, generations=2),
        "pyAgrum K2, 30 times",
        30 * median_time(pyagrum_k2),
        QUICK,
    )
    yield (
        "learn, matrix",
        partial(learn, "matrix", generations=9),
        "pyAgrum scoring 1,000 networks",
        1000 * median_time(pyagrum_score),
        QUICK,
    )
    yield (
        "StructureSearch.step",
        lambda: bnlab.StructureSearch(on.table).step(),
        "pyAgrum greedy",
        pyagrum_greedy,
        QUICK,
    )
    strength = partial(bnlab.bootstrap, on.table, 10, progress=False)
    yield "bootstrap", strength, "pyAgrum greedy, 10 times", 10 * median_time(pyagrum_greedy), QUICK
    few = on.table.iloc[:, :12]
    learner = gum.BNLearner(few)
    families = [(name, own) for name in few for k in range(4) for own in combinations(few.drop(columns=name), k)]
    scoring = timed(lambda: [learner.score(name, list(own)) for name, own in families])[0]
    yield "learn, exact", partial(bnlab.learn, few, "exact"), "pyAgrum scoring up to 3 parents", scoring, QUICK
    ours, theirs = partial(bnlab.learn, on.gaps, progress=False), partial(on.pyagrum_fit, on.gaps)
    yield "learn, gaps", ours, "pyAgrum's EM on the true edges", theirs, QUICK
    result, refit = learn(), partial(on.pyagrum_fit, on.table)
    yield "network_at", partial(result.network_at, 1), "pyAgrum's fit", refit, QUICK
    yield "consensus", strength().consensus, "pyAgrum's fit", refit, QUICK
    learned = result.network
    models = on.model, pyagrum_model(learned, gum)
    yield (
        "compare",
        lambda: bnlab.compare(on.network, learned).shd,
        "pyAgrum's equivalence classes",
        lambda: [gum.EssentialGraph(model).edges() for model in models],
        PLAIN,
    )


def operators(on):
    """DEAP's operators work in place, so it copies the parents first."""
    if not (tools := peer("deap.tools")):
        return
    ours, rng, n = bnlab.operators, on.rng, on.table.shape[1]
    orders, bits = [rng.permutation(n) for _ in "ab"], [rng.integers(2, size=n * n) for _ in "ab"]
    rivals = [
        (ours.order_crossover, orders, tools.cxOrdered),
        (ours.partially_mapped_crossover, orders, tools.cxPartialyMatched),
        (ours.one_point_crossover, bits, tools.cxOnePoint),
        (ours.uniform_crossover, bits, partial(tools.cxUniform, indpb=0.5)),
        (ours.swap_mutation, orders[:1], partial(tools.mutShuffleIndexes, indpb=1 / n)),
        (ours.bit_flip_mutation, bits[:1], partial(tools.mutFlipBit, indpb=1 / n**2)),
    ]
    on_lists = [(rival, [genome.tolist() for genome in genomes]) for _, genomes, rival in rivals]
    yield (
        "operators",
        lambda: [operator(*genomes, rng) for operator, genomes, _ in rivals],
        "DEAP's six of the same",
        lambda: [rival(*map(list, lists)) for rival, lists in on_lists],
        PLAIN,
    )


def classifiers(on):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_validate

    table = pd.concat([on.table, on.numbers], axis=1)[:5_000]
    X, y = table.drop(columns=on.target), table[on.target]
    raw = X.apply(lambda cells: cells if cells.dtype == float else cells.cat.codes)
    forest = RandomForestClassifier(random_state=0)
    forest_seconds = median_time(partial(forest.fit, raw, y))
    for method in ("naive", "tan", "ch-ga", "mb-ga", "rmb-ga", "selective"):
        model = bnlab.BNClassifier(method, progress=False)
        yield f"BNClassifier.fit, {method}", partial(model.fit, X, y), "random forest", forest_seconds, QUICK
    several = partial(bnlab.BNClassifier(n_networks=4, progress=False).fit, X, y)
    yield "BNClassifier.fit, 4 networks", several, "4 random forests on 2 cores", 2 * forest_seconds, QUICK
    yield (
        "BNClassifier.predict_proba",
        partial(model.predict_proba, X),
        "random forest",
        partial(forest.predict_proba, raw),
        QUICK,
    )
    yield (
        "BNClassifier.explain",
        partial(model.explain, X.iloc[0]),
        "the forest on one row",
        partial(forest.predict_proba, raw[:1]),
        PLAIN,
    )
    compare = partial(bnlab.compare_classifiers, table, on.target, methods=["selective"], cv=5, progress=False)
    yield (
        "compare_classifiers",
        compare,
        "cross_validate of the forest",
        partial(cross_validate, forest, raw, y, n_jobs=2),
        QUICK,
    )


def rules(on):
    network, target = on.network, on.target
    extract = partial(bnlab.extract_rules, network, target, progress=False)
    greedy_seconds = seconds(partial(greedy, network, target))
    yield "extract_rules", lambda: extract().table, "greedy search", greedy_seconds, QUICK
    paper = partial(extract, fitness="confidence")
    yield "extract_rules, confidence", lambda: paper().table, "greedy search", greedy_seconds, QUICK
    yield "RuleSearch.step", lambda: bnlab.RuleSearch(network, target).step(), "greedy search", greedy_seconds, QUICK
    found, short = extract(), bnlab.all_rules(network, target, min_probability=0, max_conditions=2)
    query_seconds = median_time(partial(network.query, target, on.evidence))
    brute = partial(bnlab.all_rules, network, target, min_probability=0, max_conditions=2)
    yield (
        "all_rules",
        brute,
        "a query for each set of conditions",
        query_seconds * len(short) / len(network.states[target]),
        QUICK,
    )
    yield "chains", found.chains, "extract_rules", extract, PLAIN

    def by_masks():
        return [
            (on.table[list(conditions)] == pd.Series(conditions)).all(axis=1)
            for conditions in found.table["conditions"]
        ]

    yield "RuleSet.apply", partial(found.apply, on.table), "a pandas mask for each rule", by_masks, PLAIN


def pictures(on):
    import plotly.express as px
    from pyvis.network import Network

    def stock_graph():
        page, graph = Network(directed=True, cdn_resources="in_line"), nx.DiGraph(on.network.edges)
        for name in graph:
            graph.nodes[name]["title"] = on.network.cpt(name).to_string()
        page.from_nx(graph)
        return page.generate_html()

    result = bnlab.learn(on.table, progress=False)
    graphs = {
        "Network.plot": on.network.plot,
        "Network.plot, evidence": partial(on.network.plot, on.evidence),
        "bootstrap's plot": bnlab.bootstrap(on.table, 10, progress=False).plot,
        "compare's plot": bnlab.compare(on.network, result).plot,
    }
    for name, draw in graphs.items():

        def afresh(draw=draw):
            arrange.cache_clear()
            return draw().html

        yield name, afresh, "pyvis with tooltips", stock_graph, PLAIN

    def stock_bars():
        return px.bar(on.network.influence(on.target).head(20), ["seeing", "setting"], "variable")

    bars = partial(on.network.plot_influence, on.target)
    yield "Network.plot_influence", bars, "influence, then plotly.express", stock_bars, PLAIN
    yield (
        "result.plot",
        result.plot,
        "plotly.express",
        lambda: px.line(result.history, "generation", ["best", "mean"]),
        PLAIN,
    )


def panels(on):
    import ipywidgets

    widgets, table = bnlab.widgets, on.table[:5_000]
    jobs = {
        widgets.DataPanel(table): lambda: bnlab.describe(table).to_html(),
        widgets.LearnPanel(table): lambda: bnlab.learn(table).network.plot().html,
        widgets.QueryPanel(on.network, evidence=on.evidence): lambda: on.network.plot(on.evidence).html,
        widgets.ClassifyPanel(table, on.target, methods=["naive", "selective"]): lambda: bnlab.compare_classifiers(
            table, on.target, methods=["naive", "selective"]
        ).plot(),
        widgets.RulesPanel(on.network, on.target): lambda: bnlab.extract_rules(on.network, on.target).chains().html,
    }
    for panel, script in jobs.items():
        yield f"{type(panel).__name__}.run", panel.run, "the same in a script", script, PLAIN
        if panel.error:
            raise panel.error
    before = len(ipywidgets.Widget.widgets)
    bnlab.lab(table)
    count = len(ipywidgets.Widget.widgets) - before

    def stock_widgets():  # each comes with a layout and a style
        return bnlab.describe(table), [ipywidgets.Text() for _ in range(count // 3)]

    yield "lab", partial(bnlab.lab, table), "describe, and as many stock widgets", stock_widgets, PLAIN


def seconds(job):
    """A job's time once it is warm. A job that has been measured in its own way is given as its seconds."""
    if not callable(job):
        return job
    first = timed(job)[0]
    return median_time(job, repeats=25 if first < 0.01 else 3, budget=1)


if __name__ == "__main__":
    parts = (start_up, tables, files, networks, queries, searches, operators, classifiers, rules, pictures, panels)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[part.__name__ for part in parts])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for size, about in INPUTS.items() if gum else ():
            on = Input(*about, arguments.seed, Path(folder))
            for part in (part for part in parts if part.__name__ in arguments.parts):
                for name, ours, rival, theirs, goal in part(on):
                    time, row = seconds(ours), found.setdefault(name, {"job": name, "beside": rival, "goal": goal})
                    row |= {f"{size}, ms": 1000 * time, f"{size}, ratio": seconds(theirs) / time}
                    print(size, name, f"{time:.4f} s, ratio {row[f'{size}, ratio']:.2f}", file=sys.stderr)
    worst_first = sorted(found.values(), key=lambda row: min(row["small, ratio"], row["large, ratio"]) / row["goal"])
    show(worst_first, f"Everything, worst first, on {INPUTS} variables and rows")
