"""Counting the cases in each cell of a joint table, which is where a structure search spends its time.

Each state has a bitset of the rows that are in it, so a cell's count is an AND and a popcount, 64 rows at a time.
That costs a pass for every cell. A table of many cells is counted in one pass, by each row's mixed-radix index.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import config, types
from numba.extending import intrinsic, register_jitable

from bnlab.compiling import inlined, subkernel
from bnlab.data.cases import Cases
from bnlab.data.variable import MISSING

BLOCK_WORDS = 128  # bitsets are cut into blocks that stay in the processor's cache
BLOCK_ROWS = 4096  # and so are the rows
BITSET_CELLS = 512  # about so many passes over a bitset cost as much as one pass over the rows
BITSET_STATES = 32  # a variable with more states gets no bitsets
BITSET_WEIGHTS = 16  # nor does a table with more distinct weights, as the rows of a block share one


class Counter(NamedTuple):
    """Complete cases, laid out for counting. After the n variables comes a constant one, which splits no cell."""

    codes: np.ndarray  # [variable, row]
    weights: np.ndarray  # [row]
    sizes: np.ndarray  # [variable]: its number of states
    first: np.ndarray  # [variable]: where its bitsets start; -1 if it has none
    bits: np.ndarray  # [block, bitset, word]
    block_weights: np.ndarray  # [block]


def make_counter(cases: Cases) -> Counter:
    """Lay out the cases for counting."""
    weights = on_grid(cases.weights, grid_for(cases.weights.sum()))
    sizes = np.append(cases.sizes, 1)
    levels = weights[:1] if weights.min() == weights.max() else np.unique(weights)
    packed = (sizes <= BITSET_STATES) & (len(levels) <= BITSET_WEIGHTS)
    first = np.where(packed, np.cumsum(sizes * packed) - sizes, -1)
    words = _words_a_block(math.ceil(len(weights) / len(levels)))
    blocks = [np.zeros((0, sizes[packed].sum(), words), np.uint64)]
    block_weights = []
    for level in levels if packed.any() else ():
        codes = cases.codes if len(levels) == 1 else cases.codes[:, weights == level]
        blocks.append(_bitsets(codes, sizes, first, words))
        block_weights += [level] * len(blocks[-1])
    return Counter(cases.codes, weights, sizes, first, np.concatenate(blocks), np.array(block_weights, float))


def _words_a_block(n_rows: int) -> int:
    """The length of blocks that share these rows evenly: a multiple of 8, as a processor takes 8 words at a time."""
    n_words = math.ceil(n_rows / 64)
    n_blocks = math.ceil(n_words / BLOCK_WORDS)
    return 8 * math.ceil(n_words / n_blocks / 8)


def _bitsets(codes: np.ndarray, sizes: np.ndarray, first: np.ndarray, words: int) -> np.ndarray:
    """The bits [block, bitset, word] of these rows."""
    n_rows = codes.shape[1]
    n_blocks = math.ceil(n_rows / (64 * words))
    padded = np.full((len(sizes), n_blocks * words * 64), MISSING, np.int8)
    padded[:-1, :n_rows] = codes
    padded[-1, :n_rows] = 0
    bits = np.zeros((first[-1] + 1, n_blocks * words), np.uint64)
    for state in range(sizes[first >= 0].max()):
        having = (first >= 0) & (sizes > state)
        bits[first[having] + state] = np.packbits(padded[having] == state, axis=1).view(np.uint64)
    return np.ascontiguousarray(bits.reshape(-1, n_blocks, words).swapaxes(0, 1))


def grid_for(bound: float) -> float:
    """A grid on which all sums below the bound are exact, in any order. Its steps are about 1e-16 of the bound."""
    return 3.0 * 2.0 ** int(np.frexp(bound)[1])


@register_jitable
def on_grid(values: Any, grid: float) -> Any:
    """The values, rounded to a grid. Beside a number as large as `grid`, a float has no room for its last digits.

    >>> a, b, c = on_grid(np.array([0.1, 0.2, 0.3]), grid_for(1))
    >>> bool((a + b) + c == a + (b + c)), (0.1 + 0.2) + 0.3 == 0.1 + (0.2 + 0.3)
    (True, False)
    """
    return (values + grid) - grid


@intrinsic
def _popcount_instruction(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


# The number of bits that are set in a word. Without the compiler, Python counts them.
popcount: Any = (lambda word: int(word).bit_count()) if config.DISABLE_JIT else _popcount_instruction


@subkernel
def count_cells(sizes: np.ndarray, variables: np.ndarray) -> int:
    """The cells in the joint table of these variables."""
    cells = 1
    for variable in variables:
        cells *= sizes[variable]
    return cells


@inlined
def count_with_each(counter: Counter, base: np.ndarray, extras: np.ndarray) -> np.ndarray:
    """The joint tables of the base variables with each extra one, stacked: [state of an extra, cell of the base]."""
    cells = count_cells(counter.sizes, base)
    base_has_bits = counter.first[-1] >= 0
    for variable in base:
        base_has_bits &= counter.first[variable] >= 0
    by_bits = np.empty((len(extras), 2), np.int64)
    by_rows = np.empty((len(extras), 2), np.int64)
    n_bits = n_rows = top = 0
    for extra in extras:
        if base_has_bits and counter.first[extra] >= 0 and cells * counter.sizes[extra] <= BITSET_CELLS:
            by_bits[n_bits, 0] = extra
            by_bits[n_bits, 1] = top
            n_bits += 1
        else:
            by_rows[n_rows, 0] = extra
            by_rows[n_rows, 1] = top
            n_rows += 1
        top += counter.sizes[extra]
    counts = np.zeros((top, cells), np.float64)
    if n_bits:
        _count_by_bits(counter, base, by_bits[:n_bits], counts)
    if n_rows:
        _count_by_rows(counter, base, by_rows[:n_rows], counts)
    return counts


@subkernel
def _count_by_bits(counter: Counter, base: np.ndarray, extras: np.ndarray, counts: np.ndarray) -> None:
    """Fill in the counts for each (extra variable, top row of its table)."""
    bits = counter.bits
    sizes = counter.sizes
    first = counter.first
    cells = counts.shape[1]
    words = bits.shape[2]
    masks = np.empty(((len(base) + 1) * cells, words), np.uint64)
    for block in range(len(bits)):
        # The bitsets of the base's cells: all rows, split by one variable after another.
        for word in range(words):
            masks[0, word] = bits[block, first[-1], word]
        start = 0
        end = 1
        for variable in base:
            new = end
            for bitset in range(first[variable], first[variable] + sizes[variable]):
                for old in range(start, end):
                    for word in range(words):
                        masks[new, word] = masks[old, word] & bits[block, bitset, word]
                    new += 1
            start = end
            end = new
        weight = counter.block_weights[block]
        for cell in range(cells):
            total = 0
            for word in range(words):
                total += popcount(masks[start + cell, word])
            for k in range(len(extras) if total else 0):
                extra = extras[k, 0]
                top = extras[k, 1]
                left = total  # the last state has the rows that the others leave
                for state in range(sizes[extra] - 1):
                    count = 0
                    bitset = first[extra] + state
                    for word in range(words):
                        count += popcount(masks[start + cell, word] & bits[block, bitset, word])
                    counts[top + state, cell] += weight * count
                    left -= count
                counts[top + sizes[extra] - 1, cell] += weight * left


@subkernel
def _count_by_rows(counter: Counter, base: np.ndarray, extras: np.ndarray, counts: np.ndarray) -> None:
    """Fill in the counts for each (extra variable, top row of its table)."""
    codes = counter.codes
    weights = counter.weights
    cell_of = np.empty(BLOCK_ROWS, np.int64)
    for start in range(0, len(weights), BLOCK_ROWS):
        block_weights = weights[start : start + BLOCK_ROWS]
        for row in range(len(block_weights)):
            cell_of[row] = 0
        stride = 1
        for variable in base:
            states = codes[variable, start:]
            for row in range(len(block_weights)):
                cell_of[row] += stride * states[row]
            stride *= counter.sizes[variable]
        for k in range(len(extras)):
            extra = extras[k, 0]
            top = extras[k, 1]
            is_real = extra < len(codes)  # else it is the constant, whose only state is 0
            states = codes[extra * is_real, start:]
            for row in range(len(block_weights)):
                counts[np.uint64(top + states[row] * is_real), np.uint64(cell_of[row])] += block_weights[row]
