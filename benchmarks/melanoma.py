"""The study of Sierra and Larrañaga on public data: survival at 1, 3 and 5 years, under two protocols.

python benchmarks/melanoma.py [--ecog ecog_full.csv]

"inside" cuts the numbers and searches within each of ten folds. "once" does both on all the cases and refits only the
tables in each fold, so its search has seen the rows that it is tested on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd
from harness import show
from sklearn.model_selection import StratifiedKFold

import bnlab
from bnlab.classify.drafts import set_parents
from bnlab.classify.families import Families
from bnlab.classify.methods import BLANKETS
from bnlab.classify.metrics import MEASURES, Predictions, fold_measures, summarise
from bnlab.data.cases import Cases, encode_table
from bnlab.network.model import parts_of
from bnlab.structure.constraints import Constraints

ECOG_PREDICTORS = ["sex", "age", "stage", "breslow_mm", "nodes"]  # the paper's five
PAPER = {  # its accuracies at 1, 3 and 5 years, on cases that were never published
    "majority": (0.9306, 0.8195, 0.6728),
    "ch-ga": (0.9306, 0.8195, 0.6957),
    "mb-ga": (0.9428, 0.8390, 0.7888),
    "rmb-ga": (0.9347, 0.8385, 0.7453),
    "naive": (0.9143, 0.7902, 0.7143),
}


def searched_once(table, classifier):
    """The measures of a structure that was chosen on all the rows, on the folds of `compare_classifiers`."""
    network = classifier.network_
    cases = Cases(
        parts_of(network).nodes,
        encode_table(table, parts_of(network).nodes),
        table["sample_weight"].to_numpy(copy=True),
    )
    labels, smoothing = cases.codes[-1], smoothing_of(classifier, cases)
    folds = []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(labels, labels):
        families = Families(replace(cases, codes=cases.codes.take(train, 1), weights=cases.weights[train]), *smoothing)
        tables = [families.table(child, parents) for child, parents in enumerate(parts_of(network).parents)]
        refitted = bnlab.Network(parts_of(network).nodes, parts_of(network).parents, tables)
        probabilities = refitted.posteriors(cases.codes.take(test, 1), families.target, support=False)[0]
        folds.append(Predictions(probabilities, labels[test], cases.weights[test]))
    return summarise(fold_measures(folds))


def smoothing_of(classifier, cases):
    """The strength and the blur that the method chose for its structure."""
    if classifier.method not in BLANKETS:
        return ()
    problem = BLANKETS[classifier.method](cases, Constraints.of(cases))
    draft = problem.limits.start.copy()
    for child, parents in enumerate(parts_of(classifier.network_).parents):
        set_parents(draft, child, parents)
    families = problem.fitted(cases, draft)
    return families.strength, families.blur


def study(name, patients, time):
    for position, years in enumerate((1, 3, 5)):
        table = bnlab.survival_table(patients, time, "died", years)
        result = bnlab.compare_classifiers(table, "survived", n_jobs=1, progress=False)
        once = pd.DataFrame({method: searched_once(table, fitted) for method, fitted in result.classifiers.items()}).T
        rows = result.table[[*MEASURES, "evaluations"]].join(once[MEASURES].add_suffix(" once"))
        rows["paper"] = pd.Series({method: figures[position] for method, figures in PAPER.items()})
        show(rows.round(3).reset_index(), f"{name}, {len(table)} patients: survival at {years} years")
        print("Hamming distances:", result.hamming.to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ecog", type=Path, help=f"a CSV file with survival_time, died, {', '.join(ECOG_PREDICTORS)}")
    ecog = parser.parse_args().ecog
    study("Odense", bnlab.datasets.melanoma(), "years")
    if ecog:
        study("ECOG", pd.read_csv(ecog)[[*ECOG_PREDICTORS, "survival_time", "died"]], "survival_time")
