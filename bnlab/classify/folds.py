"""Cross-validation in which a method sees nothing of the rows that it is tested on."""

import warnings
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from bnlab.classify.estimator import BNClassifier
from bnlab.classify.metrics import Predictions
from bnlab.errors import InputError, check_integer


class Fold(NamedTuple):
    labels: np.ndarray  # of all the rows
    weights: np.ndarray
    train: np.ndarray  # positions of rows
    test: np.ndarray

    def of_model(self, model: BNClassifier, X: pd.DataFrame, y: pd.Series) -> tuple[Predictions, int]:
        """What the model says of the test rows, and how many individuals its search evaluated."""
        model = clone(model).fit(X.iloc[self.train], y.iloc[self.train])
        return self._predictions(model.predict_proba(X.iloc[self.test])), model.evaluations_

    def of_majority(self) -> tuple[Predictions, int]:
        counts = np.bincount(self.labels[self.train], self.weights[self.train])
        return self._predictions(counts[counts > 0] / counts.sum()), 0

    def _predictions(self, of_seen: np.ndarray) -> Predictions:
        """A class that training never saw gets the probability of half a row, which keeps the log-loss finite."""
        probabilities = np.full((len(self.test), self.labels.max() + 1), 0.5 / len(self.train))
        probabilities[:, np.unique(self.labels[self.train])] = of_seen
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Predictions(probabilities, self.labels[self.test], self.weights[self.test])


def stratified_folds(labels: np.ndarray, weights: np.ndarray, target: Hashable, cv: int, seed: int) -> list[Fold]:
    largest = int(np.bincount(labels).max())
    if check_integer("cv", cv, 2) > largest:
        raise InputError(f"No class of {target!r} has more than {largest:,} rows, which is too few for cv={cv}.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # such a class is in some folds only
        splits = StratifiedKFold(cv, shuffle=True, random_state=seed % 2**32).split(labels, labels)
        return [Fold(labels, weights, train, test) for train, test in splits]
