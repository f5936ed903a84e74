"""The report's opening, its data and its settings, for a reader who sees no code."""

import platform
from collections.abc import Hashable
from importlib.metadata import version
from typing import Any

import pandas as pd
from IPython.display import HTML

import bnlab
from bnlab.data.variable import MISSING_STATE
from bnlab.errors import counted
from bnlab.plots.markup import html_table, tag
from bnlab.report.blocks import bars, block, bullets, quoted, sentences
from bnlab.report.effects import Effect
from bnlab.report.findings import GroupFindings
from bnlab.report.graphs import Graphs
from bnlab.report.measures import Survivals
from bnlab.report.study import Study
from bnlab.report.validation import Validation
from bnlab.rules.rule import state_text

MAX_NAMES = 200
MAX_LISTED_COLUMNS = 60
LIBRARIES = ["numpy", "pandas", "numba", "scikit-learn", "plotly", "papermill", "nbconvert"]


def heading(study: Study) -> HTML:
    return block(tag("h1", study.question), f"A report on {study.source}.")


def in_short(findings: GroupFindings, graphs: Graphs, validation: Validation, effect: Effect | None) -> HTML:
    """The whole report in a few points. What was observed comes first."""
    study = findings.study
    used = findings.predictors
    points = [findings.of_all()]
    if round(study.seen.units.n_cases) != study.remarks.n_rows:
        points.append(_independent_cases(study))
    if used:
        uses = f"The model uses {quoted(used)}."
        if unused := len(study.predictors) - len(used):
            uses += f" It leaves out {counted(unused, 'other column')}."
        if graphs.doubtful:
            uses += f" Other {study.noun}s might not show a link to {quoted(graphs.doubtful)}: that is not firm."
        points += [findings.of_strongest(), uses]
    else:
        points.append("No column is linked to the target clearly enough to enter the model.")
    if effect:
        points.append(effect.in_short())
    points.append(validation.verdict())
    if used and not validation.is_a_gain:
        points.append("So the differences between groups may be chance: they were picked from many on these very rows.")
    if study.remarks.facts:
        points.append("“The data”, near the end, has remarks on how the table was read.")
    return block(bullets(points))


def data(findings: GroupFindings) -> HTML:
    """What was done to the table, and a row for each column: the target first, and then the model's predictors."""
    study = findings.study
    remarks = findings.study.remarks
    names = dict.fromkeys([study.target, *findings.predictors, *study.predictors])
    rows = [_described(findings, name) for name in list(names)[:MAX_LISTED_COLUMNS]]
    rows += [(name, f"left out: {reason}", "") for name, reason in list(remarks.left_out.items())[:MAX_LISTED_COLUMNS]]
    header = "column", f"its values, and how many {study.noun}s have each", "missing"
    rest = ""
    if len(names) > MAX_LISTED_COLUMNS:
        rest = f"These are the first {MAX_LISTED_COLUMNS} of {len(names):,} variables."
    opening = sentences(_independent_cases(study), *remarks.notes)
    return block(opening, _on_follow_up(study), bullets(remarks.facts), html_table(header, rows, 2), rest)


def predictors(findings: GroupFindings) -> HTML:
    """What the model was given, and what it kept."""
    given = findings.study.predictors
    used = findings.predictors
    kept = quoted(used, MAX_NAMES) if used else "none of them"
    if len(used) == len(given):
        kept = "all of them"
    return block(f"The model could choose from {quoted(given, MAX_NAMES)}. It uses {kept}.")


def settings(study: Study, validation: Validation) -> HTML:
    said = [
        f"The seed was {study.seed}.",
        "The model is a Bayesian network, whose edges a genetic algorithm chose by a penalised likelihood.",
    ]
    if study.outcome:
        said.append("The target's parents, their cut points and its probabilities are from a regression.")
    if study.event:
        said.append("The censored are shared out by Cox's model, afresh in each fold and replicate.")
    said += [
        f"Edge strengths and the model's intervals are from a bootstrap of {study.replicates} replicates.",
        f"The observed intervals are {'Student' if study.is_number else 'Wilson'}'s, and allow for weights and groups.",
        "They do not allow for the groups having been chosen on these very rows.",
        validation.method(),
    ]
    return block(sentences(*said))


def versions() -> HTML:
    names = {"bnlab": bnlab.__version__, "Python": platform.python_version()}
    names |= {name: version(name) for name in LIBRARIES}
    return block(f"Versions: {', '.join(f'{name} {number}' for name, number in names.items())}.")


def _independent_cases(study: Study) -> str:
    n_cases = counted(round(study.seen.units.n_cases), "independent case")
    return f"{study.remarks.why} So it is taken for {n_cases}."


def _on_follow_up(study: Study) -> str:
    event = study.event
    units = study.seen.units
    if event is None or units.censoring is None:
        return ""
    target = f"The target, “{event.label}”, is “no” for {event.name} at {event.horizon} or sooner."
    if units.censoring.is_known.all():
        return sentences(event.definition, target)
    censored = (
        f"A {study.noun} whose follow-up ended earlier without it is “censored”. The observed figures are Kaplan-Meier "
        "estimates, which allow for that. For the model, such a case counts partly for each answer, by what happened "
        "to similar ones."
    )
    return sentences(event.definition, target, censored)


def _described(findings: GroupFindings, name: Hashable) -> tuple[Any, ...]:
    """A column's real cases in each state. For survival, these are the ends of follow-up, and no estimates."""
    study = findings.study
    measure = findings.measure
    states = measure.states[name]
    counts = pd.Series(study.seen.cases).groupby(states.array, observed=False).sum().to_dict()
    missing = study.seen.count(states.isna().to_numpy()) + counts.pop(MISSING_STATE, 0)
    variable = measure.variable(name)
    counts = {state_text(variable, variable.code(state)) if n else state: n for state, n in counts.items()}
    if name != study.target:
        return name, bars(counts), f"{missing:,.0f}"
    if isinstance(measure, Survivals):
        counts = measure.ends_of_follow_up(study.is_labelled)
    return f"{study.labels[name]} (target)", bars(counts), f"{missing:,.0f}"
