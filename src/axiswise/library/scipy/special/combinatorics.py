"""`comb`, `perm` and `factorial`."""

import math
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.scipy import real


def _whole(number: Number) -> int:
    if not isinstance(number, (int, np.integer)):
        unsupported("`exact=True` with anything but an integer", "use int() of it")
    return int(number)


def _if_possible(ways: Any, n: Any, k: Any) -> Any:
    is_possible = (k <= n) & (n >= 0) & (k >= 0)
    if np.ndim(ways):
        return np.where(is_possible, ways, 0)
    return ways if is_possible else np.float64(0)


@implements("scipy.special.comb")
def comb(N: Any, k: Any, *, exact: bool = False, repetition: bool = False) -> Any:
    if repetition and np.any((np.asarray(N) < 1) | (np.asarray(k) < 0)):
        unsupported("`comb` with repetition, of nothing or of a negative number")
    if exact:
        count, k = _whole(N + k - 1 if repetition else N), _whole(k)
        return math.comb(count, k) if 0 <= k <= count else 0
    n, k = np.asarray(N + k - 1 if repetition else N), np.asarray(k)
    return _if_possible(real.special.binom(n, k), n, k)


@implements("scipy.special.perm")
def perm(N: Any, k: Any, exact: bool = False) -> Any:
    if exact:
        count, k = _whole(N), _whole(k)
        return math.perm(count, k) if 0 <= k <= count else 0
    n, k = np.asarray(N), np.asarray(k)
    return _if_possible(real.special.poch(n - k + 1, k), n, k)


@implements("scipy.special.factorial")
def factorial(n: Any, exact: bool = False) -> Any:
    if exact:
        return math.factorial(n) if _whole(n) >= 0 else 0
    values = np.asarray(n)
    if values.dtype not in (np.int64, np.float64) or values.size == 0 or (values.ndim == 0 and n < 0):
        unsupported("`factorial` of this dtype, of an empty array or of a negative number")
    results = real.special.gamma(values + 1.0)
    return np.where(values < 0, 0, results) if values.ndim else results
