"""The test of a network whose target is a number: how far its means are from the values that it had not seen."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold

import bnlab
from bnlab.classify.folds import UNTESTED, deal
from bnlab.data.intervals import quantile_cut_points
from bnlab.data.units import Units
from bnlab.errors import recording
from bnlab.evolution.parallel import run_all
from bnlab.plots.markup import html_table
from bnlab.regression.uncut import uncut_design
from bnlab.report.blocks import block
from bnlab.report.findings import GroupFindings
from bnlab.report.measures import Means
from bnlab.report.validation import MODEL, Validation

RIDGES = np.logspace(-2, 5, 15)
TUNING_FOLDS = 4
TOO_GOOD_R2 = 0.98  # honest predictors seldom reach it
N_BANDS = 5  # of the predictions, in the table of calibration
MEAN_SCORES = {
    "Typical error": "is the root of the mean squared error, in the target's own unit. Lower is better.",
    "R²": "is the share of the target's variance that the predictions explain: 0 is no better than the mean.",
}


class MeanValidation(Validation):
    """It learns the report's network again in each fold, with the same arguments."""

    usual = "linear regression"
    guess = "the mean of all"

    def __init__(self, findings: GroupFindings) -> None:
        super().__init__(findings)
        assert isinstance(findings.measure, Means)
        self.measure = findings.measure
        units = self.study.seen.units
        tested = self._deal(units)
        folds = run_all([partial(self._test, times) for times in tested], "Fold", -1, True)
        self.predictions = pd.concat(folds, keys=range(len(folds)), names=["fold", "row"])
        self.losses = self.predictions.groupby("fold").apply(_squared_errors)
        self.errors = _squared_errors(self.predictions)

    def scores(self) -> HTML:
        rows = [(name, self._error(name), f"{self._explained(name):.2f}") for name in self.errors.index]
        return block(*self._how_tested(MEAN_SCORES), html_table(["prediction by", "typical error", "R²"], rows, 1))

    def calibration(self) -> list[Any]:
        if not self.findings.predictors:
            return []
        measure = self.measure
        tested = self.predictions
        predicted = np.full(len(self.study.table), np.nan)
        by_row = tested[MODEL].groupby("row").mean().round(9)
        predicted[by_row.index] = by_row
        bands = np.searchsorted(quantile_cut_points(predicted, self.study.seen.units.weights, N_BANDS), predicted)
        rows = []
        for band in np.unique(bands[self.study.is_labelled]):
            cases = self.study.is_labelled & (bands == band)
            expected = measure.text(self.study.seen.mean(predicted, cases).value)
            rows.append((expected, f"{self.study.seen.count(cases):,.0f}", measure.bar(measure.observed(cases))))
        said = (
            "The next table sorts the tested cases into groups by what the model predicted. Where the observed means "
            "agree with that, the predictions can be taken at face value."
        )
        return [block(said, html_table(["predicted", "cases", f"observed {measure.name()} (95% interval)"], rows, 0))]

    def _deal(self, units: Units) -> list[np.ndarray]:
        """For each fold, how many units of each id it tests."""
        strata = np.where(np.bincount(units.ids, self.study.is_labelled) > 0, 0, UNTESTED)
        return [shares * units.sizes for shares in deal(units, strata, self.study.folds, self.study.seed)]

    def _test(self, times: np.ndarray) -> pd.DataFrame:
        """The three predictions for the rows of one fold, with their values and weights."""
        study = self.study
        values = self.measure.values
        units = self.study.seen.units
        training = units.resampled(units.sizes - times)
        weights = units.resampled(times).weights
        rows = np.flatnonzero((weights > 0) & study.is_labelled)
        with recording():  # the whole table has given the warnings already
            learned = bnlab.learn(training.written_into(study.table), **study.learning, n_jobs=1, progress=False)
            predicted = learned.network.predict(study.table[study.predictors].iloc[rows], study.target)
        known = np.flatnonzero((training.weights > 0) & study.is_labelled)
        columns = {
            MODEL: predicted.to_numpy(float),
            self.usual: self._ridge(training, known, rows),
            self.guess: np.average(values[known], weights=training.weights[known]),
        }
        return pd.DataFrame(columns | {"value": values[rows], "weight": weights[rows]}, rows)

    def _ridge(self, training: Units, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Ridge regression, with the penalty that best predicts a left-out row, or left-out groups."""
        values = self.measure.values[known]
        groups = training.ids[known]
        if len(known) < 2:
            return np.full(len(rows), values[0])
        matrix = uncut_design(self.study.table[self.study.predictors], known, training.weights)
        splits = None
        if training.groups is not None and len(set(groups)) >= TUNING_FOLDS:
            splits = list(GroupKFold(TUNING_FOLDS).split(known, groups=groups))
        ridge = RidgeCV(RIDGES, cv=splits, scoring="neg_mean_squared_error")
        return ridge.fit(matrix[known], values, training.weights[known]).predict(matrix[rows])

    def _error(self, name: str) -> str:
        return self.measure.text(np.sqrt(self.errors[name]))

    def _explained(self, name: str) -> float:
        return round(1 - self.errors[name] / self.errors[self.guess], 2) + 0.0

    def _result(self, gain: str) -> str:
        return (
            f"On cases that it had not seen, the model's typical error was {self._error(MODEL)}, and that of always "
            f"guessing the mean was {self._error(self.guess)}. That is {gain}."
        )

    def _own_shortcomings(self) -> list[str]:
        if self._explained(MODEL) > TOO_GOOD_R2:
            return ["The model is almost never wrong. Check that no column is the target in another form."]
        return []


def _squared_errors(predictions: pd.DataFrame) -> pd.Series:
    """The weighted mean squared error of each method."""
    errors = predictions.drop(columns=["value", "weight"]).sub(predictions["value"], axis=0) ** 2
    return errors.mul(predictions["weight"], axis=0).sum() / predictions["weight"].sum()
