"""A cache of floats that kernels on several threads share without a lock.

Each variable has a random number, and the key of a set of variables is the XOR of theirs (Zobrist hashing). A key has
one slot, and a new value replaces the old, so the cache never grows. A slot holds the value, and the key XOR the value.
If two threads write to a slot at once, the two halves then match no key, and the value is worked out again.
"""

import numpy as np

from bnlab.compiling import subkernel

MAX_SLOTS = 2**22  # of 16 bytes each: 64 MB, so that several searches at once fit in Binder's memory


def make_cache(entries: float) -> np.ndarray:
    """An empty cache with room for about so many entries."""
    return np.zeros((min(2 ** int(entries).bit_length(), MAX_SLOTS), 2), np.int64)


def random_keys(count: int, kind: int) -> np.ndarray:
    """So many keys. Those of one kind are always the same, and have nothing to do with those of another."""
    return np.random.default_rng(kind).integers(-(2**63), 2**63, count)


@subkernel
def recall(slots: np.ndarray, key: int) -> float:
    """The value stored under a key, or NaN."""
    slot = key & (len(slots) - 1)
    check = slots[slot, 0]
    value = slots[slot, 1]
    return np.int64(value).view(np.float64) if check ^ value == key else np.nan


@subkernel
def remember(slots: np.ndarray, key: int, number: float) -> None:
    """Store a number under a key, in place of whatever its slot held."""
    slot = key & (len(slots) - 1)
    value = np.float64(number).view(np.int64)
    slots[slot, 0] = key ^ value
    slots[slot, 1] = value
