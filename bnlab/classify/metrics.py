"""How good predicted probabilities are. Every measure counts a row by its weight, and every interval by its unit."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score, roc_curve

from bnlab.data.intervals import quantile_cut_points
from bnlab.data.shares import Observations
from bnlab.data.units import Units
from bnlab.data.variable import MISSING
from bnlab.regression.logistic import fit_logistic

MEASURES = ["accuracy", "log_loss", "auc", "brier"]
CALIBRATION_BANDS, CALIBRATION_CASES = 10, 40  # the most points on a curve, and the fewest units behind one
ROC_POINTS = 399


class Predictions(NamedTuple):
    probabilities: np.ndarray  # [row, class]
    labels: np.ndarray  # the column of each row's class
    weights: np.ndarray
    counts: np.ndarray  # the cases that each row stands for
    groups: np.ndarray  # each row's group, or MISSING

    @classmethod
    def of_rows(cls, probabilities: np.ndarray, labels: np.ndarray) -> Self:
        """The predictions for rows that are one independent case each."""
        ones = np.ones(len(labels))
        return cls(probabilities, labels, ones, ones, np.full(len(labels), MISSING))

    @classmethod
    def pool(cls, folds: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*folds, strict=True)))

    def measures(self) -> dict[str, float]:
        """The MEASURES. AUC is the mean of each class against the rest, and one class alone has none."""
        probabilities = self.probabilities
        labels = self.labels
        weights = self.weights
        present = np.unique(labels)
        areas = [
            roc_auc_score(labels == label, probabilities[:, label], sample_weight=weights)
            for label in (present if len(present) > 2 else present[1:])
        ]
        predicted, happened = self._events()
        return {
            "accuracy": np.average(probabilities.argmax(axis=1) == labels, weights=weights),
            "log_loss": self.log_loss(),
            "auc": float(np.mean(areas)) if areas else np.nan,
            "brier": np.average(((predicted - happened) ** 2).sum(axis=1), weights=weights),
        }

    def log_loss(self) -> float:
        own = np.maximum(self.probabilities[np.arange(len(self.labels)), self.labels], np.finfo(float).eps)
        return float(np.average(-np.log(own), weights=self.weights))

    def calibration_slope(self) -> tuple[float, float]:
        """The slope of a logistic regression of what happened on the predicted log-odds (Cox), and its standard error.

        It is 1 where the probabilities can be taken at face value, and below 1 where they are too extreme. With more
        than two classes, each is set against the rest, with its own intercept. A constant prediction has no slope.
        """
        predicted, happened = self._events()
        if np.ptp(predicted, axis=0).max() < 1e-9:
            return np.nan, np.nan
        log_odds = logit(predicted.clip(1e-12, 1 - 1e-12))
        # Cases are pooled by class and rounded log-odds, so the design stays small however many rows there are.
        events = pd.DataFrame(
            {"no": (~happened * self.weights[:, None]).ravel(), "yes": (happened * self.weights[:, None]).ravel()}
        )
        counts = events.groupby(
            [log_odds.round(2).ravel(), np.tile(np.arange(predicted.shape[1]), len(predicted))]
        ).sum()
        values = counts.index.get_level_values(0)
        classes = counts.index.get_level_values(1)
        design = np.column_stack([values, np.eye(predicted.shape[1])[classes]])
        model = fit_logistic(design, counts.to_numpy(), np.full(design.shape[1], 1e-3))  # finite even without an error
        slope = float(model.coefficients[0, 0])
        intercepts = model.coefficients[1:, 0]

        # The sandwich estimate adds up each unit's pull on the slope. It is too small where there are few mistakes.
        residuals = (happened - expit(slope * log_odds + intercepts)) * self.weights[:, None]
        pulls = (residuals * (model.covariance[0, 0] * log_odds + model.covariance[0, 1:])).sum(axis=1)
        units = self._units(1)
        n_units = max(units.sizes.sum(), 2)
        sandwich = (np.bincount(units.ids, pulls) ** 2 / units.sizes).sum() * n_units / (n_units - 1)
        return slope, math.sqrt(max(sandwich, model.covariance[0, 0]))

    def roc(self) -> pd.DataFrame:
        """The ROC curve of the second class. Of more than two, the mean of each class's curve against the rest."""
        predicted, happened = self._events()
        false = np.linspace(0, 1, ROC_POINTS)
        curves = []
        for own, is_class in zip(predicted.T, happened.T, strict=True):
            if 0 < is_class.sum() < len(is_class):
                curves.append(np.interp(false, *roc_curve(is_class, own, sample_weight=self.weights)[:2]))
        true = np.mean(curves or [false], axis=0)
        return pd.DataFrame({"false_positive_rate": [0, *false], "true_positive_rate": [0, *true]})

    def calibration(self) -> pd.DataFrame:
        """In bands of about equal size: the mean probability, and how often it came true, with its 95% interval."""
        predicted, happened = self._events()
        seen = Observations(self._units(predicted.shape[1]))
        weights = seen.units.weights
        happened = happened.ravel()
        predicted = predicted.ravel().round(9)  # so that the last bits part no equal probabilities
        n_bands = int(np.clip(self._units(1).sizes.sum() // CALIBRATION_CASES, 2, CALIBRATION_BANDS))
        bands = np.searchsorted(quantile_cut_points(predicted, weights, n_bands), predicted)
        points = []
        for band in np.unique(bands):
            rows = bands == band
            observed, low, high, _ = seen.share(happened, rows)
            points.append(
                (np.average(predicted[rows], weights=weights[rows]), observed, weights[rows].sum(), low, high)
            )
        return pd.DataFrame(points, columns=["predicted", "observed", "cases", "low", "high"])

    def _units(self, repeats: int) -> Units:
        """The units of the rows, where each row comes so many times."""
        groups = self.groups.repeat(repeats) if self.groups.max() > MISSING else None
        return Units(self.weights.repeat(repeats), self.counts.repeat(repeats), groups)

    def _events(self) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities [row, class], and whether each came true. Of two classes the first adds nothing."""
        n_classes = self.probabilities.shape[1]
        classes = np.arange(1 if n_classes == 2 else 0, n_classes)
        return self.probabilities[:, classes], self.labels[:, None] == classes


def fold_measures(folds: list[Predictions]) -> pd.DataFrame:
    """A row for each fold: its cases and its measures."""
    return pd.DataFrame({"fold": k, "cases": fold.weights.sum(), **fold.measures()} for k, fold in enumerate(folds))


def summarise(folds: pd.DataFrame) -> dict[str, float]:
    """Each measure's mean over the folds that have it, by their cases, and its standard deviation."""
    summary = {}
    for name in MEASURES:
        known = folds.dropna(subset=name)
        summary[name] = np.average(known[name], weights=known["cases"]) if len(known) else np.nan
        summary[f"{name}_std"] = known[name].std() if len(known) > 1 else 0.0
    return summary
