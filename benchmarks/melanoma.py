"""The study of Sierra and Larrañaga on public data: survival at 1, 3 and 5 years, under two protocols.

python benchmarks/melanoma.py [--ecog ecog_full.csv] [--years 1 3 5]

"inside" discretises and searches within each of ten folds. For the paper's three GAs, "once" does both on all the cases
and refits only the CPTs in each fold, so its search has seen the rows that it is tested on.
"""

import argparse
from pathlib import Path

import pandas as pd
from harness import show

import bnlab
from bnlab.classify.estimates import PRIOR
from bnlab.classify.folds import stratified_folds
from bnlab.classify.metrics import fold_measures, summarise
from bnlab.data.cases import Cases, encode_table
from bnlab.network.fitting import fit_cases
from bnlab.network.model import parts_of

ECOG_PREDICTORS = ["sex", "age", "stage", "breslow_mm", "nodes"]  # the paper's five
PAPER = {  # its accuracies by the years of survival, on cases that were never published
    "majority": {1: 0.9306, 3: 0.8195, 5: 0.6728},
    "ch-ga": {1: 0.9306, 3: 0.8195, 5: 0.6957},
    "mb-ga": {1: 0.9428, 3: 0.8390, 5: 0.7888},
    "rmb-ga": {1: 0.9347, 3: 0.8385, 5: 0.7453},
    "naive": {1: 0.9143, 3: 0.7902, 5: 0.7143},
}


def searched_once(table, network):
    """The accuracy of a structure that was chosen on all the rows, on the folds of `compare_classifiers`."""
    parts = parts_of(network)
    codes, target, tested = encode_table(table, parts.nodes), parts.index("survived"), []
    for fold in stratified_folds(table, codes[target], "survived", cv=10, seed=0):
        refitted = fit_cases(Cases(parts.nodes, codes, fold.training.weights), parts.parents, PRIOR)
        probabilities = refitted.predict_proba(table.iloc[fold.test].drop(columns="survived"), "survived").to_numpy()
        tested.append(fold.predictions(probabilities))
    return summarise(fold_measures(tested))["accuracy"]


def study(name, patients, time, horizons):
    for years in horizons:
        table = bnlab.survival_table(patients, time, "died", years)
        result = bnlab.compare_classifiers(table, "survived", n_jobs=1, progress=False)
        rows = result.table[["accuracy", "log_loss", "auc", "calibration_slope", "evaluations"]].assign(
            once=pd.Series({ga: searched_once(table, result.networks[ga]) for ga in ("ch-ga", "mb-ga", "rmb-ga")}),
            paper=pd.Series({method: figures[years] for method, figures in PAPER.items()}),
        )
        show(rows.round(3).reset_index(), f"{name}, {len(patients)} patients: survival at {years} years")
        print("Hamming distances:", result.hamming.to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ecog", type=Path, help=f"a CSV file with survival_time, died, {', '.join(ECOG_PREDICTORS)}")
    parser.add_argument("--years", type=int, nargs="+", choices=[1, 3, 5], default=[1, 3, 5])
    options = parser.parse_args()
    study("Odense", bnlab.datasets.melanoma(), "years", options.years)
    if options.ecog:
        ecog = pd.read_csv(options.ecog)[[*ECOG_PREDICTORS, "survival_time", "died"]]
        study("ECOG", ecog, "survival_time", options.years)
