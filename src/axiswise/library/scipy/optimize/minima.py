"""`minimize_scalar` within bounds, by Brent's golden sections and parabolas (1973)."""

import math
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.scipy.inputs import as_arguments

_GOLDEN = 0.5 * (3.0 - math.sqrt(5.0))
_RELATIVE_TOLERANCE = math.sqrt(2.2e-16)


class OptimizeResult:
    """Only of a search that has converged."""

    def __init__(self, x: Number, fun: Number, calls: int) -> None:
        self.x, self.fun, self.nfev, self.nit = x, fun, calls, calls
        self.success, self.status, self.message = True, 0, "Solution found."

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


@implements("scipy.optimize.minimize_scalar")
def minimize_scalar(
    fun: Any,
    bracket: None = None,
    bounds: Any = None,
    args: Any = (),
    method: str | None = None,
    *,
    options: Any = None,
) -> OptimizeResult:
    if bounds is None or method not in (None, "bounded", "Bounded"):
        unsupported("`minimize_scalar` by this method", "give it `bounds`")
    low, high = bounds
    if np.result_type(low, high, 1.0) != np.float64 or np.ndim(low) or np.ndim(high):
        unsupported("`minimize_scalar` with bounds that are not doubles", "use float() of them")
    if not (np.isfinite(low) & np.isfinite(high) & (low <= high)):
        raise ValueError
    is_plain = not isinstance(low - high, np.generic)

    def height(x: Number, calls: int) -> Number:
        value = fun(float(x) if is_plain and calls == 0 else x, *as_arguments(args))
        if np.ndim(value) or np.isnan(value):
            unsupported("a search for the minimum of a function that returns NaN or an array")
        return np.asarray(value)

    return _search(height, np.float64(low), np.float64(high), **({} if options is None else options))


@unchecked
def _search(
    height: Any, low: Number, high: Number, *, xatol: Number = 1e-5, maxiter: int = 500
) -> OptimizeResult:
    """`best`, `second` and `third` are the three lowest points, through which each parabola goes."""
    best = second = third = low + _GOLDEN * (high - low)
    at_best = at_second = at_third = height(best, 0)
    step = step_before = np.float64(0)
    calls = 1
    while True:
        middle, least = 0.5 * (low + high), _RELATIVE_TOLERANCE * abs(best) + xatol / 3.0
        if not abs(best - middle) > 2 * least - 0.5 * (high - low):
            return OptimizeResult(best, at_best, calls)
        near, far = (best - second) * (at_best - at_third), (best - third) * (at_best - at_second)
        above, below = (best - third) * far - (best - second) * near, 2.0 * (far - near)
        above, below = select(below > 0, -above, above), abs(below)
        is_shorter = (abs(step_before) > least) & (abs(above) < abs(0.5 * below * step_before))
        if is_shorter & (below * (low - best) < above) & (above < below * (high - best)):
            step_before, step = step, above / below
            if (best + step - low < 2 * least) | (high - (best + step) < 2 * least):
                step = select(middle >= best, least, -least)
        else:
            step_before = select(best >= middle, low, high) - best
            step = _GOLDEN * step_before
        point = best + select(step >= 0, 1.0, -1.0) * np.maximum(abs(step), least)
        value, calls = height(point, 1), calls + 1
        if calls >= maxiter:
            unsupported("a search for a minimum that does not converge")
        if value <= at_best:
            low, high = select(point >= best, best, low), select(point >= best, high, best)
            third, at_third, second, at_second, best, at_best = second, at_second, best, at_best, point, value
            continue
        low, high = select(point < best, point, low), select(point < best, high, point)
        if (value <= at_second) | (second == best):
            third, at_third, second, at_second = second, at_second, point, value
        elif (value <= at_third) | (third == best) | (third == second):
            third, at_third = point, value
