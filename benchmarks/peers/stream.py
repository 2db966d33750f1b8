"""The limit that memory sets: threads that read the inputs once and write a result, and nothing more."""

from collections.abc import Sequence

import numba
import numpy as np

from benchmarks.harness import Call

# Each step takes its share of every array. Much smaller steps are slowed by their own bookkeeping.
STEP_BYTES = 65536


@numba.njit(parallel=True, cache=True)
def move_words(inputs, out, steps):
    total = np.uint64(0)
    for step in numba.prange(steps):
        seen = np.uint64(0)
        for words in inputs:
            share = -(-len(words) // steps)
            part = words[step * share : (step + 1) * share]
            for i in range(len(part)):
                seen += part[i]
        share = -(-len(out) // steps)
        out[step * share : (step + 1) * share] = seen
        total += seen  # Returned, so that no read can be optimised away.
    return total


def as_words(array: np.ndarray) -> np.ndarray:
    raw = array.ravel("K").view(np.uint8)
    return raw[: len(raw) // 8 * 8].view(np.uint64)


def over(arrays: Sequence[np.ndarray], like: np.ndarray) -> Call:
    inputs = tuple(map(as_words, arrays))
    steps = max(1, max(array.nbytes for array in (like, *arrays)) // STEP_BYTES)
    out = np.empty(like.nbytes // 8, np.uint64)  # Kept, since axiswise too reuses a dead result's memory.

    def call() -> np.ndarray:
        move_words(inputs, out, steps)
        return out

    return call
