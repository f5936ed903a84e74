"""A user's evidence and interventions, as codes."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bnlab.data.variable import MISSING, Variable, is_missing
from bnlab.errors import InputError, check_number, listing
from bnlab.network.arrays import Arrays, altered
from bnlab.network.parts import Parts
from bnlab.network.pruning import ASKED

Findings: TypeAlias = Mapping[Any, Any] | pd.Series | None


class Evidence(NamedTuple):
    """What is known. Interventions and soft evidence are worked into the tables, so the engine sees one plain case."""

    net: Arrays
    codes: np.ndarray  # a single case, laid out like Cases.codes
    log_scale: float  # of what the likelihoods were divided by, to keep the tables at most 1


def read_evidence(parts: Parts, evidence: Findings, do: Findings = None) -> Evidence:
    """The evidence that a user describes."""
    nodes = parts.nodes
    codes = np.empty((len(nodes), 1), np.int16)
    codes.fill(MISSING)
    settings, likelihoods, log_scale = {}, {}, 0.0
    for name, value in _items("evidence", evidence):
        node = parts.index(name)
        if isinstance(value, (dict, pd.Series)):
            likelihood = _read_likelihood(nodes[node], value)
            codes[node, 0], likelihoods[node] = ASKED, np.array(likelihood) / max(likelihood)
            log_scale += math.log(max(likelihood))
        else:
            codes[node, 0] = nodes[node].code(value)
    for name, value in _items("do", do):
        node = parts.index(name)
        state = nodes[node].code(value)
        if state != MISSING:
            if codes[node, 0] not in (MISSING, ASKED, state):
                raise InputError(f"The evidence on {name!r} is impossible once do sets it to {value!r}. Drop one.")
            codes[node, 0] = settings[node] = state
    net = altered(parts.arrays, settings, likelihoods) if settings or likelihoods else parts.arrays
    return Evidence(net, codes, log_scale)


def known(evidence: Findings) -> dict[Any, Any]:
    """The findings, without those that are empty."""
    return {name: value for name, value in _items("evidence", evidence) if not is_missing(value)}


def impossible(evidence: Findings) -> InputError:
    """The error for evidence of probability 0."""
    findings = listing(f"{name} = {value}" for name, value in known(evidence).items())
    return InputError(f"The evidence is impossible: {findings} has probability 0. Drop or change part of it.")


def _items(argument: str, findings: Findings) -> Any:
    if findings is None:
        return ()
    if isinstance(findings, (dict, Mapping, pd.Series)):  # dict first, as the test for it is the quickest
        return findings.items()
    raise InputError(f"{argument} must be a dict from variable to state, not {findings!r}.")


def _read_likelihood(variable: Variable, by_state: Any) -> list[float]:
    by_code = {
        state_code(variable, state): check_number(f"The likelihood of {variable.name!r} = {state!r}", value)
        for state, value in by_state.items()
    }
    if len(by_code) < len(variable.states):
        absent = listing(state for code, state in enumerate(variable.states) if code not in by_code)
        raise InputError(f"The soft evidence on {variable.name!r} has no likelihood for {absent}. Give one per state.")
    if not any(by_code.values()):
        raise InputError(f"The soft evidence on {variable.name!r} is impossible: every likelihood is 0.")
    return [by_code[code] for code in range(len(by_code))]


def state_code(variable: Variable, state: Any) -> int:
    """The code of a state, in a place where an unknown value makes no sense."""
    code = variable.code(state)
    if code == MISSING:
        raise InputError(f"{variable.name!r} has no state {state!r}. Its states are {listing(variable.states)}.")
    return code
