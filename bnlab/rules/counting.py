"""A sample as bitsets, on which rules are matched and counted."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from bnlab.compiling import kernel
from bnlab.rules.rule import REMEMBERED, Condition, Conditions, Rules
from bnlab.rules.sample import Sample


class RuleCounter:
    """Counts on a sample. Its conditions are numbered, and the number after the last stands for no condition."""

    def __init__(self, sample: Sample, sizes: np.ndarray) -> None:
        self.sample = sample
        self.conditions: list[Condition] = [(v, state) for v in sample.variables for state in range(sizes[v])]
        starts = np.cumsum([0, *sizes[sample.variables]]).tolist()
        self.numbers = {v: slice(*starts[row : row + 2]) for row, v in enumerate(sample.variables)}
        padded = np.vstack((sample.codes, np.zeros(len(sample.mass), np.int16)))
        self._met = np.ascontiguousarray(padded.T + np.array(starts), np.uint32)  # the numbers that each case meets
        self._codes = dict(zip(sample.variables, sample.codes, strict=True))
        self.cover = lru_cache(REMEMBERED)(self._cover)

    def number(self, further: Collection[Condition]) -> int:
        """The number of one further condition, or of none."""
        return next((self.numbers[variable].start + state for variable, state in further), len(self.conditions))

    def first_rules(self, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
        """For each case the position of the first rule that it meets, and for each rule the mass of those cases.

        The position after the last is that of the cases that meet no rule.
        """
        covers = np.array([*(self.cover(rule.conditions) for rule in rules), self.cover(())])
        firsts, masses = np.empty(len(self._met), np.uint16), np.zeros((len(covers), self.sample.mass.shape[1]))
        _find_firsts(covers, self.sample.mass, firsts, masses)
        return firsts, masses

    def tally(self, stem: Conditions, rules: Rules, firsts: np.ndarray) -> np.ndarray:
        """The mass of the cases that meet the stem: by their first rule, the target's state and a further condition."""
        masses = np.zeros((len(rules) + 1, self.sample.mass.shape[1], len(self.conditions) + 1))
        _tally(self.cover(stem), self._met, self.sample.mass, firsts, masses)
        return masses

    def _cover(self, conditions: Conditions) -> np.ndarray:
        """The bitset of the cases that meet all the conditions."""
        if len(conditions) > 1:
            return self.cover(conditions[:-1]) & self.cover(conditions[-1:])
        bits = np.zeros(-(-len(self._met) // 64) * 64, bool)
        bits[: len(self._met)] = self._codes[conditions[0][0]] == conditions[0][1] if conditions else True
        return np.packbits(bits, bitorder="little").view(np.int64)


@kernel
def _find_firsts(covers: np.ndarray, mass: np.ndarray, firsts: np.ndarray, masses: np.ndarray) -> None:
    """Give each case to the first cover that holds it. Each case is visited once, however many rules it meets."""
    for word in range(covers.shape[1]):
        taken = 0
        for rule in range(len(covers)):
            bits = covers[rule, word] & ~taken
            taken |= bits
            while bits:
                bit = trailing_zeros(bits)
                bits ^= 1 << bit
                case = np.uint64(64 * word + bit)
                firsts[case] = rule
                for state in range(mass.shape[1]):
                    masses[rule, state] += mass[case, state]


@kernel
def _tally(cover: np.ndarray, met: np.ndarray, mass: np.ndarray, firsts: np.ndarray, masses: np.ndarray) -> None:
    """Add the mass of each case in the cover to every condition that it meets."""
    for word in range(len(cover)):
        bits = cover[word]
        while bits:
            bit = trailing_zeros(bits)
            bits ^= 1 << bit
            case = np.uint64(64 * word + bit)
            rule = firsts[case]
            for state in range(mass.shape[1]):
                weight = mass[case, state]
                if weight > 0:
                    for column in range(met.shape[1]):
                        masses[rule, state, met[case, column]] += weight
