"""Whether arrays share memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_WORK: Any = 10_000  # NumPy's exact test can take exponential time.


def overlap(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """True also when it is too hard to tell."""
    try:
        return bool(np.shares_memory(a, b, max_work=_MOST_WORK))
    except np.exceptions.TooHardError:
        return True


def overlaps_itself(array: NDArray[Any]) -> bool:
    """Two elements that overlap first differ along some axis, so it is enough to try each axis in turn."""
    if array.flags.forc or array.size == 0:
        return False
    for axis in range(array.ndim):
        view = array[(0,) * axis]
        if overlap(view[:1], view[1:]):
            return True
    return False
