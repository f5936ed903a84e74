"""The questions beyond one posterior: checked against R's bnlearn, and timed beside it and pyAgrum.

    python benchmarks/questions.py [--no-times] [--small asia] [--large andes]

First `d_separated` and `cpdag` are compared with R's on five networks. Then each call is timed on a small and a large
network, which every tool has loaded beforehand. pyAgrum builds its engine once. Times are medians, in milliseconds.
"""

import argparse
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from harness import example_network, median_time, peer, show
from inference import pyagrum_model

CHECKED = ["asia", "sachs", "insurance", "alarm", "hepar2"]
N_SEPARATIONS, N_SAMPLES, N_IMPUTED = 400, 10_000, 200

R_CHECK = """
dag <- bn.net(fit)
for (line in readLines("questions.txt")) {
    names <- strsplit(line, " ")[[1]]
    cat(dsep(dag, names[1], names[2], names[-(1:2)]), "")
}
cat("\\n", apply(arcs(cpdag(dag)), 1, paste, collapse = ">"), "\\n")
"""
R_TIMES = """
dag <- bn.net(fit)
names <- readLines("names.txt")
rows <- read.csv("rows.csv", colClasses = "character", na.strings = "", check.names = FALSE)
for (name in names(rows)) rows[[name]] <- factor(rows[[name]], dimnames(fit[[name]]$prob)[[1]])
milliseconds <- function(job, n) 1000 * system.time(for (i in 1:n) job())[["elapsed"]] / n
cat(milliseconds(function() dsep(dag, names[1], names[2], names[-(1:2)]), 100), "")
cat(milliseconds(function() cpdag(dag), 100), "")
cat(milliseconds(function() impute(fit, rows, method = "bayes-lw"), 1), "\\n")
"""


def in_r(network, script, files):
    """The lines that a script prints, which finds the network in `fit`; or None without R."""
    if not shutil.which("Rscript"):
        print("R is not installed, so it is skipped.")
        return None
    with tempfile.TemporaryDirectory() as folder:
        network.save(Path(folder, "network.bif"))
        files["run.R"] = f'library(bnlearn)\nfit <- read.bif("network.bif")\n{script}'
        for name, text in files.items():
            Path(folder, name).write_text(text)
        done = subprocess.run(["Rscript", "run.R"], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def check(name):
    """How many of our answers about the graph equal R's."""
    network, rng = example_network(name), np.random.default_rng(0)
    questions = [rng.permutation(network.variables)[: rng.integers(2, 8)].tolist() for _ in range(N_SEPARATIONS)]
    lines = in_r(network, R_CHECK, {"questions.txt": "".join(" ".join(names) + "\n" for names in questions)})
    if lines is None:
        return {"network": name}
    ours = [network.d_separated(a, b, given) for a, b, *given in questions]
    cpdag = network.cpdag()
    arcs = {f"{a}>{b}" for a, b in [*cpdag.edges, *cpdag.undirected, *(edge[::-1] for edge in cpdag.undirected)]}
    return {
        "network": name,
        "questions": len(ours),
        "separated": sum(ours),
        "equal to R's": sum(mine == (its == "TRUE") for mine, its in zip(ours, lines[0].split(), strict=True)),
        "undirected": len(cpdag.undirected),
        "CPDAG equals R's": arcs == set(lines[1].split()),
    }


def pyagrum_jobs(gum, network, names, evidence, edge):
    """pyAgrum's way to do each job that it has."""
    model, (target, *others) = pyagrum_model(network, gum), names
    engine, causal = gum.LazyPropagation(model), gum.CausalModel(model)
    engine.setNumberOfThreads(1)  # like ours

    def joint():
        engine.eraseAllTargets()
        engine.setEvidence(evidence)
        engine.addJointTarget(set(names))
        return engine.jointPosterior(set(names))

    def sample():
        generator = gum.BNDatabaseGenerator(model)
        generator.drawSamples(N_SAMPLES, evidence)
        return generator.to_pandas()

    def information():
        """From the posteriors of all variables under each state of the target, which is its quickest way."""
        engine.eraseAllTargets()
        engine.addAllTargets()
        for state in network.states[target]:
            engine.setEvidence(evidence | {target: state})
            if engine.evidenceProbability():
                [engine.posterior(name) for name in network.variables]

    def influence():
        """Each state of each variable is seen, and then set in a copy without the arcs into that variable."""
        for name in set(network.variables) - {target, *evidence}:
            cut = gum.BayesNet(model)
            for parent in network.parents(name):
                cut.eraseArc(parent, name)
            for one in (engine, gum.LazyPropagation(cut)):
                one.setNumberOfThreads(1)
                one.setTargets({target})
                for state in network.states[name]:
                    one.setEvidence(evidence | {name: state})
                    with suppress(gum.GumException):  # the state is impossible
                        one.posterior(target)

    def with_cpt():
        copy = gum.BayesNet(model)
        copy.cpt(target).fillWith(model.cpt(target))
        return copy

    return {
        "query of three": joint,
        "most_probable of three": lambda: joint().argmax(),
        "sample with evidence": sample,
        "influence with evidence": influence,
        "value_of_information": information,
        "d_separated": lambda: model.isIndependent(target, others[0], [others[1], *evidence]),
        "adjustment_set": lambda: causal.backDoor(*edge),
        "cpdag": lambda: gum.EssentialGraph(model),
        "with_cpt": with_cpt,
    }


def times(name, gum):
    network, rng = example_network(name), np.random.default_rng(0)
    a, b, c, *observed = rng.permutation(network.variables)[:6].tolist()
    evidence, edge, cpt = network.sample(1).iloc[0][observed].to_dict(), network.edges[-1], network.cpt(a)
    rows = network.sample(N_IMPUTED).mask(rng.random((N_IMPUTED, len(network.variables))) < 0.1)
    jobs = {
        "query of three": lambda: network.query([a, b, c], evidence),
        "most_probable of three": lambda: network.most_probable(evidence, [a, b, c]),
        "sample with evidence": lambda: network.sample(N_SAMPLES, evidence=evidence),
        "impute": lambda: network.impute(rows),
        "influence with evidence": lambda: network.influence(a, evidence=evidence),
        "value_of_information": lambda: network.value_of_information(a, evidence),
        "children": lambda: network.children(a),
        "d_separated": lambda: network.d_separated(a, b, [c, *observed]),
        "open_path": lambda: network.open_path(a, b, [c, *observed]),
        "adjustment_set": lambda: network.adjustment_set(*edge),
        "cpdag": network.cpdag,
        "with_cpt": lambda: network.with_cpt(a, cpt),
    }
    rivals = pyagrum_jobs(gum, network, [a, b, c], evidence, edge) if gum else {}
    files = {"names.txt": "\n".join([a, b, c, *observed]) + "\n", "rows.csv": rows.to_csv(index=False)}
    lines = in_r(network, R_TIMES, files)
    from_r = dict(zip(["d_separated", "cpdag", "impute"], map(float, lines[0].split()), strict=True)) if lines else {}
    for call, job in jobs.items():
        job()  # compiles or loads its kernels
        theirs = 1000 * median_time(rivals[call]) if call in rivals else np.nan
        yield {"call": call, "bnlab": 1000 * median_time(job), "pyAgrum": theirs, "R": from_r.get(call, np.nan)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--no-times", action="store_true", help="only compare the answers with R's")
    parser.add_argument("--small", default="asia")
    parser.add_argument("--large", default="andes")
    options = parser.parse_args()
    show([check(name) for name in CHECKED], "Answers about the graph")
    for name in () if options.no_times else (options.small, options.large):
        show(list(times(name, peer("pyagrum"))), f"Milliseconds on {name}")


if __name__ == "__main__":
    main()
