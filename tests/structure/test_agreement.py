"""The network of an outcome against plain counts, on tables drawn with a mix of the hazards of real studies."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom, norm

import bnlab
from bnlab.errors import recording
from bnlab.network.model import parts_of

HAZARDS = [
    "gaps",
    "gaps by outcome",
    "gaps by cause",
    "skip",
    "rare state",
    "threshold",
    "weights",
    "groups",
    "classes",
]


def study(seed):
    """A table with about half of the hazards, and their names."""
    rng = np.random.default_rng(seed)
    hazards = [hazard for hazard in HAZARDS if rng.random() < 0.45]
    n_rows = rng.choice([600, 2000, 5000])
    people = np.arange(n_rows) // (4 if "groups" in hazards else 1)
    frailty = rng.normal(size=n_rows)[people]
    smokes = frailty + rng.normal(size=n_rows)[people] > 0.3
    ward = rng.choice(list("abcd"), n_rows, p=[0.5, 0.3, 0.19, 0.01] if "rare state" in hazards else None)
    dose = rng.normal(size=n_rows) + rng.uniform(0, 1) * frailty
    load = np.exp(rng.normal(size=n_rows) + rng.uniform(0, 0.7) * dose)
    packs = np.digitize(rng.normal(size=n_rows) + 0.5 * frailty, [-0.5, 0.5])
    is_asked = smokes | ("skip" not in hazards)

    logits = rng.uniform(-2.5, 0) + rng.normal() * smokes + rng.normal() * dose + 0.5 * frailty
    logits += rng.normal(0, 1.5) * (packs - 1) * is_asked + rng.normal(0, 0.5) * (ward == "b")
    if "rare state" in hazards:
        logits += 3 * (ward == "d")
    if "threshold" in hazards:
        logits += 4 * (load > np.quantile(load, rng.uniform(0.9, 0.99)))
    is_ill = rng.random(n_rows) < expit(logits)
    state = np.where(is_ill, "ill", "well")
    if "classes" in hazards:
        state = np.where(is_ill & (rng.random(n_rows) < expit(dose - 1)), "dead", state)

    table = pd.DataFrame({"smokes": smokes, "ward": ward, "dose": dose, "load": load, "state": state})
    table["packs"] = np.where(is_asked, packs, np.nan)
    if "gaps" in hazards:
        table["load"] = table["load"].mask(rng.random(n_rows) < rng.uniform(0.1, 0.6))
    if "gaps by outcome" in hazards:
        table["dose"] = table["dose"].mask(rng.random(n_rows) < np.where(is_ill, *rng.uniform(0, 0.8, 2)))
    if "gaps by cause" in hazards:
        table["ward"] = table["ward"].mask(rng.random(n_rows) < np.where(smokes, 0.6, 0.1))
    if "weights" in hazards:
        table["sample_weight"] = rng.lognormal(0, 0.6, n_rows) * np.where(smokes, 1, 3)
    if "groups" in hazards:
        table["sample_group"] = people
    return table, hazards


def standard_errors_off(rows, rate):
    """How far the weighted share of the well lies from this rate, by a binomial test on Kish's number of cases."""
    weights = rows.get("sample_weight", pd.Series(1.0, rows.index))
    totals = weights.groupby(rows.get("sample_group", rows.index)).sum()
    n_cases = max(round(totals.sum() ** 2 / (totals**2).sum()), 1)
    well = round(n_cases * np.average(rows["state"] == "well", weights=weights))
    return norm.isf(min(binom.cdf(well, n_cases, rate), binom.sf(well - 1, n_cases, rate), 0.5))


def disagreements(table):
    """How far the network is off: in all rows, and in each state of each parent that has no empty cells."""
    with recording():
        network = bnlab.learn(table, outcome="state", n_jobs=1).network
    found = {"all rows": standard_errors_off(table, network.query("state")["well"])}
    for node in parts_of(network).nodes:
        if node.name in network.parents("state") and table[node.name].notna().all():
            for code, rows in table.groupby(node.encode(table[node.name])):
                rate = network.query("state", {node.name: node.states[code]})["well"]
                found[node.condition(code)] = standard_errors_off(rows, rate)
    return pd.Series(found)


@pytest.mark.parametrize("seed", range(12))
def test_the_networks_rates_are_the_tables_within_sampling_error(seed):
    table, hazards = study(seed)
    found = disagreements(table)
    assert len(found) > 1 or len(table) < 1000
    assert found["all rows"] < 2, hazards
    assert found.max() < 3, hazards
