"""Every rule, by brute force: the paper's yardstick."""

import math
from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations, compress, product
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variable import MISSING
from bnlab.errors import InputError
from bnlab.evolution.parallel import limits, parallel_map
from bnlab.network.model import parts_of
from bnlab.progress import Bar
from bnlab.rules.rule import Question

MAX_RULES = 5_000_000  # to try; each that is kept takes about 400 bytes

Variables = tuple[int, ...]


def all_rules(
    network: Any,
    target: Hashable,
    *,
    min_probability: float = 0.7,
    max_conditions: int | None = None,
    among: Iterable[Hashable] | None = None,
) -> pd.DataFrame:
    """Every possible rule with at least this probability, the most probable first, in a table like a rule set's.

    >>> import bnlab
    >>> rules = bnlab.all_rules(bnlab.datasets.network("cancer"), "Cancer")
    >>> len(rules), round(float(rules["probability"].mean()), 4)
    (79, 0.962)
    """
    question = Question(network, target, among, max_conditions, min_probability)
    _check_count(question)
    nodes, baseline = question.parts.nodes, question.baseline
    choices = {v: [(nodes[v].name, state) for state in nodes[v].states] for v in question.allowed}
    conditions: list[dict[Hashable, Any]] = []
    figures = [np.empty((3, 0))]
    for variables, joint in _joint_tables(question):
        joint = joint.reshape(-1, len(baseline))
        support = joint.sum(axis=1)
        probability = joint / np.where(support > 0, support, 1)[:, None]
        kept = (probability >= question.floor) & (support > 0)[:, None] & (baseline > 0)
        for column in kept.T[kept.any(axis=0)]:
            conditions += map(dict, compress(product(*(choices[v] for v in variables)), column.tolist()))
        states, cells = kept.T.nonzero()
        figures.append(np.array([states, probability[cells, states], support[cells]]))
    table = question.table(conditions, *np.concatenate(figures, axis=1))
    # The sort is stable, so among equals the shorter rule comes first.
    order = np.argsort(-table["probability"].to_numpy()[::-1].round(9), kind="stable")
    return table.take(len(table) - 1 - order).reset_index(drop=True)


def _check_count(question: Question) -> None:
    """Refuse a question that has too many rules. Counting them takes no more than their variables' sizes."""
    sizes = [int(question.parts.sizes[variable]) for variable in question.allowed]
    if question.max_conditions == len(sizes):
        count = math.prod(size + 1 for size in sizes) - 1
    else:
        by_length = np.array([1] + [0] * question.max_conditions, object)
        for size in sizes:
            by_length[1:] += by_length[:-1] * size
        count = by_length[1:].sum()
    count *= len(question.node.states)
    if count > MAX_RULES:
        shown = f"{count:,}" if count < 10**24 else f"about 10^{math.log10(count):.0f}"
        raise InputError(
            f"There are {shown} rules for {question.node.name!r}, and all_rules tries at most {MAX_RULES:,}. "
            "Narrow them with max_conditions= or among=, or let extract_rules search them."
        )


def _joint_tables(question: Question) -> Iterator[tuple[Variables, np.ndarray]]:
    """P(variables, target) for each set of variables, longest first. Only the longest need inference."""
    allowed, length = question.allowed, question.max_conditions
    longest = list(combinations(allowed, length)) if length else []
    with limits(n_jobs=-1), Bar("Set of variables", len(longest)) as bar:

        def infer(number: int) -> np.ndarray:
            bar.show(number)
            return _joint_table(question, longest[number])

        tables = dict(zip(longest, parallel_map(infer, range(len(longest))), strict=True))
    for _ in range(length):
        yield from tables.items()
        shorter = {}
        for variables, table in tables.items():
            for axis in range(len(variables)):
                if (rest := variables[:axis] + variables[axis + 1 :]) not in shorter:
                    shorter[rest] = table.sum(axis=axis)
        tables = shorter


def _joint_table(question: Question, variables: Variables) -> np.ndarray:
    network = question.network
    shape = parts_of(network).sizes[list(variables)].tolist()
    cells = np.indices(shape, np.int16).reshape(len(shape), -1)
    parts = []
    for part in np.array_split(
        cells, 1 + cells.shape[1] * len(parts_of(network).nodes) // 2**24, axis=1
    ):  # to bound the memory
        codes = np.full((len(parts_of(network).nodes), part.shape[1]), MISSING, np.int16)
        codes[list(variables)] = part
        probabilities, log_evidence = network.posteriors(codes, question.target)
        parts.append(probabilities * np.exp(log_evidence)[:, None])
    return np.concatenate(parts).reshape(*shape, -1)
