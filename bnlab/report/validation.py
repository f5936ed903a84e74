"""How well the report's network predicts cases that it has not seen, and where it falls short."""

from typing import Any

from IPython.display import HTML

from bnlab import plots
from bnlab.errors import counted
from bnlab.plots.wording import percent
from bnlab.report.blocks import block, bullets, quoted, table
from bnlab.report.study import FEWER_FOLDS, PATIENT, Study

MODEL, LOGISTIC, MAJORITY = "this model", "logistic regression", "the commonest answer"
# Standard errors of a difference between folds. The folds share most of their rows, so two are too easily passed: a
# claim for the model needs three. A warning against it needs only the usual two.
TO_CLAIM, TO_WARN = 3, 2
TRIFLE = 0.01  # a share of the log-loss that is not worth a word, however sure it is
NOTICEABLE = 1.05  # times the log-loss of logistic regression: worth a word, even where it could be chance
SLOPES = 0.8, 1.25  # of calibration. Between these, a probability of 80% is wrong by less than 5 points.
TOO_GOOD = 0.99  # an AUC that honest predictors seldom reach


class Validation:
    """The cross-validation of a study's network. `comparison` is a result of `compare_classifiers` with one method."""

    def __init__(self, study: Study, comparison: Any) -> None:
        [(self.method, self.classifier)] = comparison.classifiers.items()
        names = {self.method: MODEL, "logistic": LOGISTIC, "majority": MAJORITY}
        self.study, self.measures = study, comparison.table.rename(names)
        self.losses = comparison.folds.pivot(index="fold", columns="method")["log_loss"].rename(columns=names)
        self.curves = comparison.calibration.replace({"method": names})

    def verdict(self) -> str:
        """The result in a few sentences."""
        accuracy = self.measures["accuracy"]
        gain = "a clear gain" if self._is_below(MODEL, MAJORITY, TO_CLAIM) else "no clear gain"
        return (
            f"On {self.study.noun}s that it had not seen, the model was right in {accuracy[MODEL]:.0%}, and always "
            f"guessing the commonest answer was right in {accuracy[MAJORITY]:.0%}. Judged by the "
            f"probabilities, that is {gain}. {self._beside_logistic()}"
        )

    def scores(self) -> HTML:
        """The table of scores, and what was tested."""
        study, counts = self.study, self.study.class_counts
        rows = [
            (name, f"{row.accuracy:.0%} ± {percent(row.accuracy_std)}", f"{row.log_loss:.3f}", f"{row.auc:.2f}")
            for name, row in self.measures.iterrows()
        ]
        if study.is_survival:
            said = (
                f"The patients were split into {study.folds} parts. Only the {counts.sum():,} whose outcome is known "
                "were tested on. Those who were followed for longer count for more, to stand in for the censored."
            )
        else:
            said = f"Here {counted(int(counts.sum()), 'row')} were split into {study.folds} parts."
            if unknown := len(study.table) - counts.sum():
                said += f" The other {unknown:,} have no value of “{study.target}”, or no weight, and take no part."
        if study.narrowed is not study.table:
            said += " The model chose from all the columns here, since a choice made on all the rows would flatter it."
        return block(said, table(["prediction by", "accuracy", "log-loss", "AUC"], rows, 1))

    def shortcomings(self) -> HTML:
        """Where the model falls short, in plain words."""
        study, counts = self.study, self.study.class_counts
        rare = counts.index[counts.between(1, study.folds - 1)].tolist()
        points = [
            "The test cannot show that the model predicts better than no model at all. Take all that it says as a hint "
            "for a larger study." * (not self._is_below(MODEL, MAJORITY, TO_CLAIM)),
            f"{self._beside_logistic()} {self._why_behind()}" * self._is_behind(),
            self._calibration_fault(),
            f"The model is almost never wrong. Check that no column is “{study.target}” in another form."
            * bool(self.measures["auc"][MODEL] > TOO_GOOD),
            f"The test says little about answers that fewer than {study.folds} rows have: {quoted(rare)}."
            if rare
            else "",
            "Most patients were not followed to the end, so the figures lean on what happened to similar patients."
            * bool(study.is_survival and 2 * counts.sum() < study.table[PATIENT].nunique()),
            "The test used the same table, so the model may do less well in another place or time.",
        ]
        return block(bullets(points))

    def calibration(self) -> list[HTML | plots.Figure]:
        """Which answer the chart of calibration is about, and the chart."""
        classes = self.classifier.classes_
        about = f"the answer “{classes[1]}”" if len(classes) == 2 else "all the answers together"
        curves = self.curves[self.curves["method"] != MAJORITY]
        chart = plots.calibration(curves, self.measures["calibration_slope"])
        return [block(f"The chart is about {'survival' if self.study.is_survival else about}."), chart]

    def _is_below(self, first: str, second: str, standard_errors: int) -> bool:
        """Whether one log-loss is clearly below another."""
        gain = self.losses[second] - self.losses[first]
        least = max(standard_errors * gain.sem(), TRIFLE * self.losses[second].mean())
        return bool(len(gain) >= FEWER_FOLDS and gain.mean() > least)  # fewer folds do not show how much it varies

    def _is_behind(self) -> bool:
        return self._is_below(LOGISTIC, MODEL, TO_WARN) or self._is_noticeably_worse()

    def _is_noticeably_worse(self) -> bool:
        loss = self.measures["log_loss"]
        return bool(loss[MODEL] > NOTICEABLE * loss[LOGISTIC])

    def _beside_logistic(self) -> str:
        if self._is_below(LOGISTIC, MODEL, TO_WARN):
            how = "better" if self._is_noticeably_worse() else "a little better"
            return f"Logistic regression, the usual method, predicts {how}."
        if self._is_noticeably_worse():
            return "Logistic regression, the usual method, did better here, though that could be chance."
        how = "better than" if self._is_below(MODEL, LOGISTIC, TO_CLAIM) else "about as well as"
        return f"It predicts {how} logistic regression, the usual method."

    def _why_behind(self) -> str:
        said = "This model keeps only the clearest columns and groups their numbers, so it misses small effects."
        if self.method != "outcome":
            return (
                f"{said} Unless “{self.study.target}” causes other columns, a report without --no-outcome suits better."
            )
        if self.study.is_survival:
            return said
        return (
            f"{said} If “{self.study.target}” is a diagnosis with many symptoms, a report made with --no-outcome can "
            "use them all."
        )

    def _calibration_fault(self) -> str:
        slope, error = self.measures.loc[MODEL, ["calibration_slope", "calibration_slope_se"]]
        if slope < SLOPES[0] and slope + TO_WARN * error < 1:
            return "The model is too sure: its high probabilities are too high, and its low ones too low."
        if slope > SLOPES[1] and slope - TO_WARN * error > 1:
            return "The model is too cautious: the groups differ more than its probabilities say."
        if SLOPES[0] < slope - error and slope + error < SLOPES[1]:
            return ""
        return "The test cannot tell whether the model's probabilities can be taken at face value."
