"""Cross-validation in which a method sees nothing of the units that it is tested on, and its two baselines."""

import warnings
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from bnlab.classify.estimator import BNClassifier
from bnlab.classify.metrics import Predictions
from bnlab.classify.training import sample_cases
from bnlab.data.units import Units, read_units
from bnlab.data.variable import MISSING
from bnlab.errors import Argument, InputError, check_integer, counted, recording
from bnlab.evolution.parallel import out_of_time
from bnlab.regression.uncut import uncut_design

PENALTIES = np.logspace(-3, 2, 8)  # scikit-learn's C, from the strongest penalty to the weakest
INNER_FOLDS = 4
MAX_TUNING_ROWS = 10_000  # the penalty is a prior, so what suits so many rows suits more
MAX_DEALT = 1_000_000  # about so many cases of a table of counts are dealt out one by one
UNTESTED = -1  # the stratum of units that have no known outcome


class Fold(NamedTuple):
    """One test. Every array is of all the rows, and a row that counts several cases may be on both sides."""

    X: pd.DataFrame
    labels: np.ndarray
    training: Units
    tested: Units  # its weights are those of the test, in which only known outcomes count

    @property
    def train(self) -> np.ndarray:
        return np.flatnonzero(self.training.weights)

    @property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.tested.weights)

    def of_model(self, model: BNClassifier, y: pd.Series) -> tuple[Predictions, int]:
        """What the model says of the test rows, and how many individuals its search evaluated."""
        train = self.train
        with recording():  # the fit on all the rows gives the same warnings
            model = clone(model).fit(self.training.written_into(self.X).iloc[train], y.iloc[train])
        return self.predictions(model.predict_proba(self.X.iloc[self.test])), model.evaluations_

    def of_majority(self) -> tuple[Predictions, int]:
        counts = np.bincount(self.labels, self.training.weights)
        return self.predictions(counts[counts > 0] / counts.sum()), 0

    def of_logistic(self) -> tuple[Predictions, int]:
        """Logistic regression on the uncut numbers, with a ridge penalty that inner folds of the training choose."""
        design = uncut_design(self.X, self.train, self.training.weights)
        rows, units = sample_cases(self.training, MAX_TUNING_ROWS, np.random.default_rng(0))
        inner = _inner_folds(self.X.iloc[rows], self.labels[rows], units)
        inner_design = design[rows]
        best = PENALTIES[0]
        least = np.inf
        for penalty in PENALTIES if inner else ():
            loss = Predictions.pool([fold._logistic(inner_design, penalty) for fold in inner]).log_loss()
            if loss >= least or out_of_time():
                break
            best = penalty
            least = loss
        return self._logistic(design, best), 0

    def predictions(self, of_seen: np.ndarray) -> Predictions:
        """The test rows with these probabilities of the classes that training saw.

        Any other class gets the probability of half a case, which keeps the log-loss finite.
        """
        test = self.test
        tested = self.tested
        probabilities = np.full((len(test), self.labels.max() + 1), 0.5 / max(self.training.weights.sum(), 1))
        probabilities[:, np.unique(self.labels[self.train])] = of_seen
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        groups = np.full(len(test), MISSING) if tested.groups is None else tested.groups[test]
        return Predictions(probabilities, self.labels[test], tested.weights[test], tested.counts[test], groups)

    def _logistic(self, design: Any, penalty: float) -> Predictions:
        train = self.train
        if np.ptp(self.labels[train]) == 0:
            return self.of_majority()[0]
        model = LogisticRegression(C=penalty, max_iter=2000)
        model.fit(design[train], self.labels[train], self.training.weights[train])
        return self.predictions(model.predict_proba(design[self.test]))


def stratified_folds(X: pd.DataFrame, labels: np.ndarray, target: Hashable, cv: int, seed: int) -> Iterator[Fold]:
    """Folds of whole units. Censored patients are a stratum of their own, and are trained on but never tested."""
    units = read_units(X)
    cv = check_integer("cv", cv, 2)
    strata = _strata(units, labels, units.scoring_weights)
    if units.groups is not None and _largest_stratum(units, strata) < cv:
        strata = np.minimum(strata, 0)  # so few groups cannot be stratified by their class
    largest = _largest_stratum(units, strata)
    if largest < cv and units.groups is None:
        too_few = f"No class of {target!r} has more than {counted(largest, 'case')}, which is too few for "
        raise InputError(too_few, Argument("cv", cv), ".")
    if largest < cv:
        too_few = f"The rows come from {counted(largest, 'group')}, which is too few for "
        raise InputError(too_few, Argument("cv", cv), ".")
    for shares in deal(units, strata, cv, seed):
        training = units.resampled(units.sizes * (1 - shares))
        yield Fold(X, labels, training, _part(units, units.scoring_weights, shares))


def deal(units: Units, strata: np.ndarray, n_folds: int, seed: int) -> Iterator[np.ndarray]:
    """For each fold, the share of each id's units that it tests. `strata` has a number for each id.

    The cases of a count fall at random, as its rows would. Even shares would give every fold the same noise.
    """
    n_units = _whole_units(units)
    one_by_one = np.minimum(n_units, max(MAX_DEALT // len(n_units), n_folds))
    ids = np.repeat(np.arange(len(n_units)), one_by_one)
    rest = n_units - one_by_one
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # such a class is in some folds only
        splits = StratifiedKFold(n_folds, shuffle=True, random_state=seed % 2**32).split(ids, strata[ids])
        tests = [test for _, test in splits]
    rng = np.random.default_rng(seed)
    for fold, test in enumerate(tests):
        of_rest = rng.binomial(rest, 1 / (n_folds - fold))
        rest = rest - of_rest
        yield (np.bincount(ids[test], minlength=len(n_units)) + of_rest) / np.maximum(n_units, 1)


def _inner_folds(X: pd.DataFrame, labels: np.ndarray, units: Units) -> list[Fold]:
    """Folds within the training units, if they are enough. A censored patient's shares count as outcomes here."""
    strata = _strata(units, labels, units.weights)
    n_folds = min(INNER_FOLDS, _largest_stratum(units, strata))
    if n_folds < 2:
        return []
    return [
        Fold(X, labels, _part(units, units.weights, 1 - shares), _part(units, units.weights, shares))
        for shares in deal(units, strata, n_folds, seed=0)
    ]


def _strata(units: Units, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each id, the class that has most of its weight; or UNTESTED if it has no weight."""
    by_class = pd.Series(weights).groupby([units.ids, labels]).sum()
    rising = by_class[by_class > 0].sort_values(kind="stable").index.to_frame(index=False)
    heaviest = rising.drop_duplicates(0, keep="last")
    strata = np.full(len(units.sizes), UNTESTED)
    strata[heaviest[0]] = heaviest[1]
    return strata


def _largest_stratum(units: Units, strata: np.ndarray) -> int:
    """The most units that one class has."""
    is_tested = strata != UNTESTED
    return int(np.bincount(strata[is_tested], _whole_units(units)[is_tested], minlength=1).max())


def _whole_units(units: Units) -> np.ndarray:
    """How many units each id has to deal out. A part of one is one, but a rounding error is none."""
    return np.ceil(units.sizes * (1 - 1e-12)).astype(np.int64)


def _part(units: Units, weights: np.ndarray, shares: np.ndarray) -> Units:
    """The rows with these weights, of which each id keeps its share."""
    return Units(weights * shares[units.ids], units.counts * shares[units.ids], units.groups)
