"""Every rule, by brute force: what the paper compares its GA with."""

import math
from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations, compress, product
from typing import Any

import numpy as np
import pandas as pd

from bnlab.errors import Argument, InputError
from bnlab.evolution.parallel import limits, parallel_map
from bnlab.inference.engine import joint
from bnlab.progress import Bar
from bnlab.rules.rule import RuleProblem

MAX_TRIED_RULES = 5_000_000  # to try; each that is kept takes about 400 bytes

VariableSet = tuple[int, ...]


def all_rules(
    network: Any,
    target: Hashable,
    *,
    min_probability: float = 0.7,
    max_conditions: int | None = None,
    among: Iterable[Hashable] | None = None,
) -> pd.DataFrame:
    """List every possible rule by brute force. Each condition is one state.

    If there are over 5,000,000 rules to try, it refuses at once and names their number.

    Parameters
    ----------
    network : Network
        Or a pgmpy model, or a result or classifier that holds a network.
    target : variable
        What the rules are about.
    min_probability : float, default 0.7
        The least probability of a rule's state, given its conditions. The default is the paper's.
    max_conditions : int, optional
        The most conditions in one rule.
    among : list of variables, optional
        The variables that conditions may name. By default all.

    Returns
    -------
    DataFrame
        The rules, the most probable first, in the columns of a rule set's `.table`. Each is about all the cases that
        meet it.

    Examples
    --------
    >>> import bnlab
    >>> rules = bnlab.all_rules(bnlab.datasets.network("cancer"), "Cancer")
    >>> len(rules), round(float(rules["probability"].mean()), 4)
    (79, 0.962)
    """
    question = RuleProblem(network, target, among, max_conditions, min_probability)
    _check_count(question)
    nodes = question.parts.nodes
    baseline = question.baseline
    choices = {v: [(nodes[v].name, state) for state in nodes[v].states] for v in question.allowed}
    conditions: list[dict[Hashable, Any]] = []
    figures = [np.empty((3, 0))]
    for variables, table in _joint_tables(question):
        masses = table.reshape(-1, len(baseline))
        support = masses.sum(axis=1)
        probability = masses / np.where(support > 0, support, 1)[:, None]
        kept = (probability >= question.least_probability) & (support > 0)[:, None] & (baseline > 0)
        for column in kept.T[kept.any(axis=0)]:
            conditions += map(dict, compress(product(*(choices[v] for v in variables)), column.tolist()))
        states, cells = kept.T.nonzero()
        figures.append(np.array([states, probability[cells, states], support[cells]]))
    table = question.table(conditions, *np.concatenate(figures, axis=1))
    # The sort is stable, so among equals the shorter rule comes first.
    order = np.argsort(-table["probability"].to_numpy()[::-1].round(9), kind="stable")
    return table.take(len(table) - 1 - order).reset_index(drop=True)


def _check_count(question: RuleProblem) -> None:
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
    if count > MAX_TRIED_RULES:
        shown = f"{count:,}" if count < 10**24 else f"about 10^{math.log10(count):.0f}"
        raise InputError(
            f"There are {shown} rules for {question.node.name!r}, and all_rules tries at most {MAX_TRIED_RULES:,}. "
            "Narrow them with ",
            Argument("max_conditions", ...),
            " or ",
            Argument("among", ...),
            ", or let extract_rules search them.",
        )


def _joint_tables(question: RuleProblem) -> Iterator[tuple[VariableSet, np.ndarray]]:
    """P(variables, target) for each set of variables, longest first. Only the longest need inference."""
    allowed = question.allowed
    length = question.max_conditions
    longest = list(combinations(allowed, length)) if length else []
    with limits(n_jobs=-1), Bar("Set of variables", len(longest)) as bar:

        def infer(number: int) -> np.ndarray:
            bar.show(number)
            return joint(question.parts.arrays, [*longest[number], question.target], {})[0]

        tables = dict(zip(longest, parallel_map(infer, range(len(longest))), strict=True))
    for _ in range(length):
        yield from tables.items()
        shorter = {}
        for variables, table in tables.items():
            for axis in range(len(variables)):
                if (rest := variables[:axis] + variables[axis + 1 :]) not in shorter:
                    shorter[rest] = table.sum(axis=axis)
        tables = shorter
