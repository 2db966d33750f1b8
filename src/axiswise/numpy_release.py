"""What the installed NumPy does where its releases differ. Each holds from the release that is named."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

_BYTES = np.zeros(1, np.int8)
_RELEASE = tuple(map(int, np.__version__.split(".")[:2]))


def _raises(call: Callable[[], object]) -> bool:
    try:
        call()
    except (OverflowError, ValueError):
        return True
    return False


CLIP_KEEPS_TIES = bool(np.signbit(np.clip(-0.0, 0.0, 1.0)))  # 2.1, with scalar bounds.
CLIP_TAKES_OPEN_BOUNDS = not _raises(lambda: _BYTES.clip(0, 300))  # 2.1
FILLS_CHECK_PYTHON_INTS = _raises(lambda: np.full_like(_BYTES, 300))  # 2.1
EMPTY_NORM_IS_ZERO = not _raises(lambda: np.linalg.norm(np.empty(0), np.inf))  # 2.3
POWER_TAKES_ROOTS = bool(np.signbit(np.power([-0.0], 0.5))[0])  # 2.3. Before, only `**` does.
INTERP_NEEDS_POINTS = _raises(lambda: np.interp([], [], []))  # Even for no queries, as in 2.4.
COUNT_TYPE: type = type(np.count_nonzero(_BYTES))  # NumPy's integer from 2.3, and Python's before.
ROUND_COPIES_INTEGERS = np.round(_BYTES) is not _BYTES  # 2.4
OUTER_KEEPS_SCALARS_WEAK = np.add.outer(_BYTES, 1).dtype == np.int8  # 2.6
REPEAT_CHECKS_A_LONE_COUNT = _raises(lambda: _BYTES[:0].repeat(-1))  # 2.6
TIME_OVERFLOW_RAISES = _raises(lambda: np.array([1 << 62], "m8[s]") * 4)  # 2.5
SIGN_OF_TIME_IS_FLOAT = np.sign(np.zeros(1, "m8[s]")).dtype.kind == "f"  # 2.5
# Asking about these would warn.
EMPTY_TRUTH_RAISES = _RELEASE >= (2, 2)
UFUNCS_WARN_OF_OUT = _RELEASE >= (2, 4)  # Of `where` without it, and of a third operand of `maximum`.
FIX_WARNS = _RELEASE >= (2, 5)
GENERIC_TIMES_WARN = _RELEASE >= (2, 5)  # Of those with no unit, such as the 1 in `date + 1`.


@cache
def exponents_that_skip_promotion(dtype: np.dtype[Any], kind: type) -> list[Any]:
    """The scalars of type `kind` for which an array's `**` gives another dtype than `power` does."""
    empty, found = np.empty(0, dtype), []
    for number in (-1, 0, 0.5, 1, 2):
        with suppress(OverflowError, TypeError):
            if (it := kind(number)) == number and (empty**it).dtype != np.power(empty, it).dtype:
                found.append(it)
    return found


UNIQUE_INVERSE_KEEPS_RANK = np.__version__ == "2.0.0"  # With an `axis` too.
