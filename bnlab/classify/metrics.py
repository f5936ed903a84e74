"""How good predicted probabilities are. Every measure counts a row by its weight."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from bnlab.data.intervals import quantile_cut_points

MEASURES = ["accuracy", "log_loss", "auc"]
CALIBRATION_GROUPS, CALIBRATION_ROWS = 10, 40  # the most points on a curve, and the fewest rows behind one
MAX_ROC_POINTS = 500


class Predictions(NamedTuple):
    probabilities: np.ndarray  # a row for each case, a column for each class
    labels: np.ndarray  # the column of each case's class
    weights: np.ndarray

    @classmethod
    def pool(cls, folds: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*folds, strict=True)))

    def measures(self) -> dict[str, float]:
        """Accuracy, log-loss and AUC: each class against the rest, averaged. With one class there is no AUC."""
        probabilities, labels, weights = self
        own = np.maximum(probabilities[np.arange(len(labels)), labels], np.finfo(float).eps)
        present = np.unique(labels)
        areas = [
            roc_auc_score(labels == label, probabilities[:, label], sample_weight=weights)
            for label in (present if len(present) > 2 else present[1:])
        ]
        return {
            "accuracy": np.average(probabilities.argmax(axis=1) == labels, weights=weights),
            "log_loss": np.average(-np.log(own), weights=weights),
            "auc": float(np.mean(areas)) if areas else np.nan,
        }

    def roc(self) -> pd.DataFrame:
        """The ROC curve of the second class; of more than two, the curve of all their probabilities pooled."""
        claims, truths, weights = self._claims()
        false, true, _ = roc_curve(truths, claims, sample_weight=weights)
        shown = np.unique(np.linspace(0, len(false) - 1, MAX_ROC_POINTS).round().astype(int))
        return pd.DataFrame({"false_positive_rate": false[shown], "true_positive_rate": true[shown]})

    def calibration(self) -> pd.DataFrame:
        """In groups of about equal size, from low to high: the mean probability given, and how often it came true."""
        claims, truths, weights = self._claims()
        n_groups = np.clip(len(self.labels) // CALIBRATION_ROWS, 2, CALIBRATION_GROUPS)
        claims = claims.round(9)  # so that the last bits part no equal claims
        groups = np.searchsorted(quantile_cut_points(claims, weights, n_groups), claims)
        sums = pd.DataFrame({"predicted": claims * weights, "observed": truths * weights, "cases": weights})
        sums = sums.groupby(groups).sum()
        return sums[["predicted", "observed"]].div(sums["cases"], axis=0).assign(cases=sums["cases"])

    def _claims(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each probability that was given, whether it came true, and its weight."""
        n_classes = self.probabilities.shape[1]
        classes = np.arange(1 if n_classes == 2 else 0, n_classes)
        truths = self.labels[:, None] == classes
        return self.probabilities[:, classes].ravel(), truths.ravel(), self.weights.repeat(len(classes))


def fold_measures(folds: list[Predictions]) -> pd.DataFrame:
    """A row for each fold: its cases and its measures."""
    return pd.DataFrame({"fold": k, "cases": fold.weights.sum(), **fold.measures()} for k, fold in enumerate(folds))


def summarise(folds: pd.DataFrame) -> dict[str, float]:
    """Each measure's mean over the folds that have it, by their cases, and its standard deviation."""
    summary = {}
    for name in MEASURES:
        known = folds.dropna(subset=name)
        summary[name] = np.average(known[name], weights=known["cases"])
        summary[f"{name}_std"] = known[name].std() if len(known) > 1 else 0.0
    return summary
