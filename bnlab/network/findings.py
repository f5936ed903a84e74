"""A user's evidence and interventions become codes."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.variable import MISSING, Variable, is_missing
from bnlab.errors import InputError, check_number, listing
from bnlab.inference.evidence import Evidence, with_findings
from bnlab.network.parts import Parts

Findings: TypeAlias = Mapping[Any, Any] | pd.Series | None  # evidence or interventions, as a user gives them
COLLECTIONS = (list, set, frozenset, range, np.ndarray, pd.Index)


class ImpossibleEvidenceError(InputError):
    """The network gives the evidence probability 0."""


def read_evidence(parts: Parts, evidence: Findings, do: Findings = None) -> Evidence:
    """The evidence and the interventions that a user describes."""
    findings = {}
    for name, value in _items("evidence", evidence):
        node = parts.index(name)
        findings[node] = read_finding(parts.nodes[node], value)
    settings = {}
    for name, value in _items("do", do):
        node = parts.index(name)
        if (state := parts.nodes[node].code(value)) != MISSING:
            settings[node] = state
            seen = findings.get(node, MISSING)
            if not (seen in (MISSING, state) if isinstance(seen, int) else seen[state]):
                raise InputError(f"The evidence on {name!r} is impossible once do sets it to {value!r}. Drop one.")
    return with_findings(parts.arrays, findings, settings)


def possible_states(variable: Variable, evidence: Findings, do: Findings) -> np.ndarray:
    """For each state, whether the findings on this very variable leave it open."""
    value = (known(evidence) | known(do)).get(variable.name)
    return np.ones(len(variable.states), bool) if value is None else agreeing_states(variable, value)


def agreeing_states(variable: Variable, value: Any) -> np.ndarray:
    """For each state, whether a finding allows it."""
    finding = read_finding(variable, value)
    return np.arange(len(variable.states)) == finding if isinstance(finding, int) else finding > 0


def known(evidence: Findings) -> dict[Any, Any]:
    """The findings, without those that are empty."""
    return {name: value for name, value in _items("evidence", evidence) if not is_missing(value)}


def impossible(evidence: Findings) -> ImpossibleEvidenceError:
    """The error for evidence of probability 0."""
    findings = listing(f"{name} = {value}" for name, value in known(evidence).items())
    return ImpossibleEvidenceError(
        f"The evidence is impossible: {findings} has probability 0. Drop or change part of it."
    )


def state_code(variable: Variable, state: Any) -> int:
    """The code of a state, in a place where a missing value makes no sense."""
    code = variable.code(state)
    if code == MISSING:
        raise InputError(f"{variable.name!r} has no state {state!r}. Its states are {listing(variable.states)}.")
    return code


def _items(argument: str, findings: Findings) -> Any:
    if findings is None:
        return ()
    if isinstance(findings, (dict, Mapping, pd.Series)):
        return findings.items()
    raise InputError(f"{argument} must be a dict from variable to state, not {findings!r}.")


def read_finding(variable: Variable, value: Any) -> int | np.ndarray:
    """The code of a state, a mask for a list of states, or the likelihoods of soft evidence."""
    if isinstance(value, (dict, pd.Series)):
        return _read_likelihood(variable, value)
    if isinstance(value, COLLECTIONS) or (isinstance(value, tuple) and variable.find(value) is None):
        states = np.atleast_1d(value) if isinstance(value, np.ndarray) else value
        if not len(states):
            raise InputError(f"The evidence on {variable.name!r} lists no state. Give None if nothing is known.")
        return np.isin(np.arange(len(variable.states)), [state_code(variable, state) for state in states])
    return variable.code(value)


def _read_likelihood(variable: Variable, by_state: Any) -> np.ndarray:
    by_code = {
        state_code(variable, state): check_number(f"The likelihood of {variable.name!r} = {state!r}", value)
        for state, value in by_state.items()
    }
    if len(by_code) < len(variable.states):
        absent = listing(state for code, state in enumerate(variable.states) if code not in by_code)
        raise InputError(f"The soft evidence on {variable.name!r} has no likelihood for {absent}. Give one per state.")
    if not any(by_code.values()):
        raise InputError(f"The soft evidence on {variable.name!r} is impossible: every likelihood is 0.")
    return np.array([by_code[code] for code in range(len(by_code))])
