"""Checks around the operators that users pass, so that a slip gets an error that names the operator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from bnlab.errors import InputError
from bnlab.evolution.algorithm import Genome, Individual
from bnlab.evolution.settings import Cross, Mutate, Select

FindFault = Callable[[np.ndarray], str | None]


def checked_select(select: Select) -> Select:
    def checked(population: list[Individual], n_pairs: int, rng: Generator) -> list[tuple[Individual, Individual]]:
        answer = select(population[:], n_pairs, rng)
        pairs = [_two(select, pair, "individuals in each pair") for pair in answer] if np.iterable(answer) else []
        if len(pairs) != n_pairs or not all(isinstance(parent, Individual) for pair in pairs for parent in pair):
            raise InputError(f"The operator {_name(select)} must return {n_pairs} pairs of individuals.")
        return pairs

    return checked


def checked_cross(cross: Cross, find_fault: FindFault) -> Cross:
    def checked(a: Genome, b: Genome, rng: Generator) -> tuple[Genome, Genome]:
        first, second = _two(cross, cross(a.copy(), b.copy(), rng), "genomes")
        return _genome(cross, first, a, find_fault), _genome(cross, second, a, find_fault)

    return checked


def checked_mutate(mutate: Mutate, find_fault: FindFault) -> Mutate:
    # On a copy, so that an operator which works in place cannot harm the parent.
    return lambda genome, rng: _genome(mutate, mutate(genome.copy(), rng), genome, find_fault)


def _two(operator: Callable[..., Any], answer: Any, what: str) -> tuple[Any, Any]:
    try:
        first, second = answer
    except (TypeError, ValueError):
        raise InputError(f"The operator {_name(operator)} must return two {what}, not {answer!r:.80}.") from None
    return first, second


def _genome(operator: Callable[..., Any], answer: Any, parent: Genome, find_fault: FindFault) -> Genome:
    try:
        values = np.array(answer, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    whole = values.ndim == parent.ndim and np.isfinite(values).all() and (values == values.round()).all()
    fault = find_fault(values.astype(np.int64)) if whole else "it is not an array of whole numbers like its parent"
    if fault:
        raise InputError(f"The operator {_name(operator)} returned a bad genome, {answer!r:.80}: {fault}.")
    return values.astype(parent.dtype, order="C")


def _name(operator: Callable[..., Any]) -> str:
    return repr(getattr(operator, "__name__", operator))
