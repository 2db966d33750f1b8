"""A filter as a hand-written parallel Numba loop."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from benchmarks.peers.jitted import jit


@cache
def _loop(func: Callable[..., Any]) -> Callable[..., None]:
    kernel = jit(func)

    def over_pixels(out, padded, size):
        for row in numba.prange(out.shape[0]):
            values = np.empty(size * size)
            for column in range(out.shape[1]):
                for i in range(size):
                    for j in range(size):
                        values[i * size + j] = padded[row + i, column + j]
                out[row, column] = kernel(values)

    return jit(over_pixels, parallel=True)


def square_filter(image: np.ndarray, func: Callable[..., Any], size: int, out: np.ndarray) -> None:
    _loop(func)(out, np.pad(image, size // 2, "symmetric"), size)
