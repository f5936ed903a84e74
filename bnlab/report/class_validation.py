"""The test of a network whose target is a class, or survival."""

from collections.abc import Mapping
from typing import Any

from IPython.display import HTML

import bnlab
from bnlab import plots
from bnlab.errors import listing
from bnlab.plots.markup import html_table
from bnlab.plots.wording import percent
from bnlab.report.blocks import block, quoted
from bnlab.report.findings import GroupFindings
from bnlab.report.validation import MODEL, TO_WARN, Validation

SLOPES = 0.8, 1.25  # of calibration. Between these, a probability of 80% is wrong by less than 5 points.
TOO_GOOD_AUC = 0.99  # honest predictors seldom reach it
CLASS_SCORES = {
    "Accuracy": "is the share of right answers, and ± is how much it varies from part to part.",
    "Log-loss": "judges the probabilities, and punishes a confident mistake most. Lower is better.",
    "AUC": "is the chance that a case with some answer is ranked above a case without it: 0.5 is a coin toss.",
}


class ClassValidation(Validation):
    """It runs `compare_classifiers` with the arguments that the report's network was learned with."""

    usual = "logistic regression"
    guess = "the commonest answer"

    def __init__(self, findings: GroupFindings) -> None:
        super().__init__(findings)
        study = self.study
        method = "outcome" if self.study.outcome else "network"
        table = study.table.copy()
        table[study.target] = findings.measure.states[study.target].array.rename_categories(str)
        bins = study.bins
        if isinstance(bins, Mapping):
            bins = {name: own for name, own in bins.items() if name != study.target}
        with study.remarks.listening():
            comparison = bnlab.compare_classifiers(
                table[study.is_labelled],
                study.target,
                methods=[method],
                cv=study.folds,
                bins=bins,
                forbidden=study.learning["forbidden"],
                seed=study.seed,
            )
        names = {method: MODEL, "logistic": self.usual, "majority": self.guess}
        self.classifier = comparison.classifiers[method]
        self.measures = comparison.table.rename(names)
        self.losses = comparison.folds.pivot(index="fold", columns="method")["log_loss"].rename(columns=names)
        self.curves = comparison.calibration.replace({"method": names})

    def scores(self) -> HTML:
        rows = [
            (name, f"{row.accuracy:.0%} ± {percent(row.accuracy_std)}", f"{row.log_loss:.3f}", f"{row.auc:.2f}")
            for name, row in self.measures.iterrows()
        ]
        censored = ""
        if self._share_known < 1:
            censored = (
                f"Only the {self._n_known:,.0f} {self.study.noun}s whose outcome is known were tested on. Those who "
                "were followed for longer count for more, to stand in for the censored."
            )
        table = html_table(["prediction by", "accuracy", "log-loss", "AUC"], rows, 1)
        return block(*self._how_tested(CLASS_SCORES), table, censored)

    def calibration(self) -> list[Any]:
        if not self.findings.predictors:
            return []
        classes = self.classifier.classes_
        event = self.study.event
        about = f"the answer “{classes[1]}”" if len(classes) == 2 else "all the answers together"
        said = (
            "The chart sorts the tested cases into groups by the probability that they were given, and shows how often "
            "it came true. Near the diagonal, the probabilities can be taken at face value. A slope below 1 means that "
            f"they are too extreme. The chart is about {event.answer('yes') if event else about}."
        )
        curves = self.curves[self.curves["method"] != self.guess]
        return [block(said), plots.calibration(curves, self.measures["calibration_slope"])]

    def _result(self, gain: str) -> str:
        accuracy = self.measures["accuracy"]
        return (
            f"On {self.study.noun}s that it had not seen, the model was right in {accuracy[MODEL]:.0%}, and always "
            f"guessing the commonest answer was right in {accuracy[self.guess]:.0%}. Judged by the probabilities "
            f"that each gave, and not by right answers alone, that is {gain}."
        )

    def _own_shortcomings(self) -> list[str]:
        study = self.study
        measure = self.findings.measure
        points = [self._calibration_fault() if self.findings.predictors else ""]
        if self.measures["auc"][MODEL] > TOO_GOOD_AUC:
            points.append("The model is almost never wrong. Check that no column is the target in another form.")
        states = measure.network.states[study.target]
        sizes = {state: study.seen.count_units(measure.having(study.target, state)) for state in states}
        if rare := [state for state, size in sizes.items() if 0 < size < study.folds]:
            points.append(
                f"The test says little about answers that fewer than {study.folds} cases have: {quoted(rare)}."
            )
        if self._share_known < 0.5:
            points.append(f"Most {study.noun}s were not followed to the end, so the figures lean on the others.")
        if groups := self.findings.not_followed():
            points.append(
                f"Nobody was followed to the end where {listing(groups, 3)}. There, only those with the event can be "
                "tested on, so the test flatters a method that uses such a column. It is better dropped."
            )
        return points

    @property
    def _n_known(self) -> float:
        seen = self.study.seen
        return seen.count(self.study.is_labelled & (seen.units.scoring_weights > 0))

    @property
    def _share_known(self) -> float:
        return self._n_known / self.study.seen.count(self.study.is_labelled)

    def _calibration_fault(self) -> str:
        slope, error = self.measures.loc[MODEL, ["calibration_slope", "calibration_slope_se"]]
        if slope < SLOPES[0] and slope + TO_WARN * error < 1:
            return "The model is too sure: its high probabilities are too high, and its low ones too low."
        if slope > SLOPES[1] and slope - TO_WARN * error > 1:
            return "The model is too cautious: the groups differ more than its probabilities say."
        if SLOPES[0] < slope - error and slope + error < SLOPES[1]:
            return ""
        return "The test cannot tell whether the model's probabilities can be taken at face value."
