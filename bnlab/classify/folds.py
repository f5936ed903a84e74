"""Cross-validation in which a method sees nothing of the patients that it is tested on, and its two baselines."""

import math
import warnings
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bnlab.classify.estimator import BNClassifier
from bnlab.classify.metrics import Predictions
from bnlab.data.cases import RESERVED
from bnlab.data.intervals import magnitudes
from bnlab.data.survival import patient_numbers, resampled_weights, scoring_weights
from bnlab.data.variable import factorize, with_natural_type
from bnlab.errors import InputError, check_integer, recording
from bnlab.evolution.parallel import out_of_time

PENALTIES = np.logspace(-3, 2, 8)  # scikit-learn's C, from the strongest penalty to the weakest
INNER_FOLDS = 4
MAX_TUNING_ROWS = 10_000  # the penalty is a prior, so what suits so many rows suits more


class Fold(NamedTuple):
    X: pd.DataFrame  # this and the next three are of all the rows
    labels: np.ndarray
    training_weights: np.ndarray
    scoring_weights: np.ndarray
    train: np.ndarray  # positions of rows
    test: np.ndarray

    def of_model(self, model: BNClassifier, y: pd.Series) -> tuple[Predictions, int]:
        """What the model says of the test rows, and how many individuals its search evaluated."""
        with recording():  # the fit on all the rows gives the same warnings
            model = clone(model).fit(self.X.iloc[self.train], y.iloc[self.train])
        return self._predictions(model.predict_proba(self.X.iloc[self.test])), model.evaluations_

    def of_majority(self) -> tuple[Predictions, int]:
        counts = np.bincount(self.labels[self.train], self.training_weights[self.train])
        return self._predictions(counts[np.unique(self.labels[self.train])] / counts.sum()), 0

    def of_logistic(self) -> tuple[Predictions, int]:
        """Logistic regression on the raw numbers, with a ridge penalty that inner folds of the training rows choose."""
        design, patients = _design(self.X, self.train), patient_numbers(self.X)[self.train]
        parts = _deal(self.labels[self.train], patients, INNER_FOLDS * math.ceil(len(patients) / MAX_TUNING_ROWS))
        rows, parts = self.train[parts < INNER_FOLDS], parts[parts < INNER_FOLDS]
        inner = [self._replace(train=rows[parts != k], test=rows[parts == k]) for k in np.unique(parts)]
        inner = [fold._replace(scoring_weights=self.training_weights) for fold in inner if len(fold.train)]
        best, least = PENALTIES[0], np.inf
        for penalty in PENALTIES if inner else ():
            loss = Predictions.pool([fold._logistic(design, penalty) for fold in inner]).log_loss()
            if loss >= least or out_of_time():
                break
            best, least = penalty, loss
        return self._logistic(design, best), 0

    def _logistic(self, design: np.ndarray, penalty: float) -> Predictions:
        labels = self.labels[self.train]
        if labels.min() == labels.max():
            return self.of_majority()[0]
        model = LogisticRegression(C=penalty, max_iter=2000)
        model.fit(design[self.train], labels, self.training_weights[self.train])
        return self._predictions(model.predict_proba(design[self.test]))

    def _predictions(self, of_seen: np.ndarray) -> Predictions:
        """A class that training never saw gets the probability of half a row, which keeps the log-loss finite."""
        probabilities = np.full((len(self.test), self.labels.max() + 1), 0.5 / len(self.train))
        probabilities[:, np.unique(self.labels[self.train])] = of_seen
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Predictions(probabilities, self.labels[self.test], self.scoring_weights[self.test])


def stratified_folds(X: pd.DataFrame, labels: np.ndarray, target: Hashable, cv: int, seed: int) -> Iterator[Fold]:
    """Folds of whole patients. Censored patients are a stratum of their own, and are trained on but never tested."""
    patients, weights = patient_numbers(X), scoring_weights(X)
    strata = np.zeros(patients.max() + 1, int)
    strata[patients] = np.where(weights > 0, labels, -1)
    largest = int(np.bincount(strata[strata >= 0], minlength=1).max())
    if check_integer("cv", cv, 2) > largest:
        raise InputError(f"No class of {target!r} has more than {largest:,} rows, which is too few for cv={cv}.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # such a class is in some folds only
        splits = list(StratifiedKFold(cv, shuffle=True, random_state=seed % 2**32).split(strata, strata))
    for training_patients, _ in splits:
        is_training = np.bincount(training_patients, minlength=len(strata))
        train, test = (
            np.flatnonzero(is_training[patients]),
            np.flatnonzero((is_training[patients] == 0) & (weights > 0)),
        )
        yield Fold(X, labels, resampled_weights(X, is_training), weights, train, test)


def _deal(labels: np.ndarray, patients: np.ndarray, count: int) -> np.ndarray:
    """Each row's part, when the patients are dealt out in turn, class by class."""
    return pd.factorize(patients[order := np.argsort(labels, kind="stable")])[0][np.argsort(order)] % count


def _design(X: pd.DataFrame, train: np.ndarray) -> np.ndarray:
    """Numbers scaled, with their missing values imputed and marked; anything else as a column for each state."""
    columns = [with_natural_type(cells) for name, cells in X.items() if name not in RESERVED]
    is_number = np.array([cells.dtype.kind in "iufMm" for cells in columns])
    values = np.column_stack([magnitudes(c) if c.dtype.kind in "iufMm" else factorize(c)[0] for c in columns])
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )
    encoder = make_column_transformer((numbers, is_number), (OneHotEncoder(handle_unknown="ignore"), ~is_number))
    return encoder.fit(values[train]).transform(values)
