"""Evidence and interventions as the engine takes them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bnlab.data.variable import MISSING
from bnlab.inference.arrays import Arrays, rows_of
from bnlab.inference.junction_tree import NEEDED


class Evidence(NamedTuple):
    """What is known. Interventions and soft evidence are worked into the CPTs, so the engine sees one plain case."""

    net: Arrays
    codes: np.ndarray  # a single case, laid out like Cases.codes
    log_scale: float = 0.0  # of what the likelihoods were divided by, to keep the CPTs at most 1


def with_findings(net: Arrays, findings: Mapping[int, Any], settings: Mapping[int, int] | None = None) -> Evidence:
    """Evidence by position. A finding is a state's code, a mask of the states that are left, or a likelihood."""
    codes = np.empty((len(net.sizes), 1), np.int16)
    codes.fill(MISSING)
    likelihoods = {}
    for node, finding in findings.items():
        if not isinstance(finding, np.ndarray):
            codes[node, 0] = finding
        elif finding.dtype == bool and finding.sum() == 1:
            codes[node, 0] = finding.argmax()
        else:
            codes[node, 0] = NEEDED
            likelihoods[node] = finding
    evidence = intervene(Evidence(net, codes), settings) if settings else Evidence(net, codes)
    if not likelihoods:
        return evidence
    net = evidence.net._replace(values=evidence.net.values.copy(), has_zero=net.has_zero.copy())
    log_scale = 0.0
    for node, likelihood in likelihoods.items():
        scale = float(likelihood.max()) or 1
        rows_of(net, node, net.values)[:] *= likelihood / scale
        net.has_zero[node] |= not likelihood.all()
        log_scale += math.log(scale)
    return Evidence(net, evidence.codes, log_scale)


def intervene(evidence: Evidence, settings: Mapping[int, int]) -> Evidence:
    """Pearl's do operator: each of these variables is cut from its parents, and is certain to be in its state."""
    net = evidence.net
    codes = evidence.codes.copy()
    net = net._replace(last=net.last.copy(), values=net.values.copy())
    for node, state in settings.items():
        net.last[node] = net.first[node] + 1
        codes[node] = state
        rows_of(net, node, net.values)[:] = np.arange(net.sizes[node]) == state
    return evidence._replace(net=net, codes=codes)
