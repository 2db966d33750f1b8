"""`curve_fit`"""

import operator
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.primitives import (
    Number,
    Vector,
    as_primitive,
    rarely,
    select,
    tabulate,
    unsupported,
)
from axiswise.frontend.registry import implements
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Closure, Partial, Value
from axiswise.library.arguments import ABSENT, counting
from axiswise.library.linalg.rotations import EPSILON
from axiswise.library.scipy.inputs import require_finite, without_effects
from axiswise.library.scipy.optimize.marquardt import levenberg_marquardt
from axiswise.library.scipy.optimize.reflective import reflective
from axiswise.library.scipy.optimize.residuals import Squares, dot
from axiswise.library.scipy.optimize.searches import Limits, least_squares


@implements("scipy.optimize.curve_fit")
def curve_fit(
    f: Any,
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = ABSENT,
    method: str | None = None,
    jac: Any = None,
    *,
    nan_policy: str | None = None,
    maxfev: int | None = None,
    max_nfev: int | None = None,
    ftol: float | None = None,
    xtol: float | None = None,
    gtol: float | None = None,
) -> tuple[Vector, Vector]:
    given = None if p0 is None else np.atleast_1d(p0)
    terms = _count_parameters(f, None if given is None else len(given))
    if terms == 0 or (given is not None and given.shape != (terms,)):
        unsupported("a `p0` that does not have one number for each of the model's parameters")
    x, y, weights = _observations(xdata, ydata, sigma, check_finite, nan_policy)
    if len(y) < terms + (not absolute_sigma):
        unsupported("a fit with no more points than parameters", "return early for such data")

    def model(function: Any, point: Vector) -> Any:
        return without_effects(function, x, *[point[j] for j in counting(terms)])

    def residuals(point: Vector) -> Vector:
        misses = model(f, point) - y
        if misses.ndim != 1 or len(misses) != len(y):
            unsupported("a model whose result has another shape than `ydata`")
        return misses if weights is None else weights * misses

    def jacobian(point: Vector) -> Vector:
        slopes = np.asarray(model(jac, point))
        if slopes.shape != (len(y), terms):
            unsupported("a Jacobian of another shape than (points, parameters)")
        return slopes if weights is None else weights[:, None] * slopes

    targets = y if weights is None else weights * y
    squares = Squares(
        residuals, None if jac is None else jacobian, terms, len(y), np.sqrt(dot(targets, targets))
    )
    low, high = (-np.inf, np.inf) if bounds is ABSENT else bounds
    low, high = _for_each(low, terms), _for_each(high, terms)
    start = tabulate(
        terms, lambda j: _first_guess(low[j], high[j]) if given is None else np.float64(given[j])
    )
    is_bounded = bounds is not ABSENT and bool(np.any((low > -np.inf) | (high < np.inf)))
    if method == "trf" or (method is None and not rarely("bounds that are all infinite", not is_bounded)):
        if not np.all((low < high) & (low <= start) & (start <= high)):
            raise ValueError
        if maxfev is not None and max_nfev is not None:
            raise TypeError
        calls = _or(maxfev, _or(max_nfev, 100 * terms))
        limits = _limits(_or(ftol, 1e-8), _or(xtol, 1e-8), _or(gtol, 1e-8), calls)
        found = least_squares(
            lambda point: reflective(squares, point, limits, low, high), squares, start, 1.0
        )
    else:
        if method not in (None, "lm") or is_bounded or max_nfev is not None:
            unsupported("`curve_fit` with this `method` and these keywords")
        calls = _or(maxfev, 0) or (200 if jac is None else 100) * (terms + 1)
        limits = _limits(_or(ftol, 1.49012e-8), _or(xtol, 1.49012e-8), _or(gtol, 0.0), calls)
        own = None if given is None or given.dtype == np.float64 else given
        found = least_squares(
            lambda point: levenberg_marquardt(squares, point, limits, own), squares, start, 0.01
        )
    point, inverse, cost = found
    return point, inverse if absolute_sigma else inverse * (cost / (len(y) - terms))


@as_primitive
def _count_parameters(t: Tracer, model: Value, length: Value) -> Value:
    """The `length` of `p0` if that is known when compiling, and otherwise what the model's signature says."""
    if isinstance(count := known(t.captures.pin(length)), int):
        return constant(count)
    taken = 1  # By the independent variable.
    if isinstance(model, Partial) and not model.keywords.names:
        taken, model = 1 + len(model.args), model.function
    if not isinstance(model, Closure) or model.code.co_argcount <= taken:
        raise Unsupported(
            "`curve_fit` of this callable with an unknown number of parameters", "pass a tuple as `p0`"
        )
    return constant(model.code.co_argcount - taken)


def _observations(
    xdata: Any, ydata: Any, sigma: Any, check_finite: bool | None, nan_policy: str | None
) -> tuple[Vector, Vector, Vector]:
    if not isinstance(xdata, (list, tuple, np.ndarray)) or np.ndim(ydata) != 1:
        unsupported("`curve_fit` with `xdata` that is no array, or `ydata` that is not 1-D")
    x, y = np.asarray(xdata, np.float64), np.asarray(ydata, np.float64)
    if (nan_policy is None) if check_finite is None else check_finite:
        require_finite(x, y)
    elif nan_policy == "omit":
        if x.ndim > 2 or x.shape[-1] != len(y):
            unsupported("`curve_fit` that omits NaNs from `xdata` of this shape")
        is_kept = ~(np.isnan(y) | (np.isnan(x) if x.ndim == 1 else np.isnan(x).any(axis=0)))
        if np.ndim(sigma if sigma is not None else 0) and not np.all(is_kept):
            unsupported("`curve_fit` that omits NaNs beside `sigma`", "leave them out of all three first")
        x, y = x[is_kept] if x.ndim == 1 else x[:, is_kept], y[is_kept]
    elif nan_policy is not None and (nan_policy != "raise" or np.isnan(x).any() or np.isnan(y).any()):
        raise ValueError
    if sigma is None:
        return x, y, None
    if np.ndim(sigma) > 1:
        unsupported("`curve_fit` with a covariance matrix as `sigma`")
    return x, y, np.broadcast_to(1.0 / np.asarray(sigma), y.shape)


def _for_each(bound: Any, terms: int) -> Vector:
    values = np.asarray(bound, np.float64)
    if values.ndim and values.shape != (terms,):
        raise ValueError
    return tabulate(terms, lambda j: values[j] if values.ndim else values)


def _first_guess(low: Number, high: Number) -> Number:
    one_sided = select(np.isfinite(low), low + 1, select(np.isfinite(high), high - 1, 1))
    return select(np.isfinite(low) & np.isfinite(high), 0.5 * (low + high), one_sided)


def _or(option: Any, default: Any) -> Any:
    return default if option is None else option


def _limits(ftol: Number, xtol: Number, gtol: Number, calls: int) -> Limits:
    """Rounding can add a few evaluations to SciPy's search, so ours must end well within the limit."""
    if not ((ftol >= EPSILON) & (xtol >= EPSILON) & (gtol >= 0) & (calls > 0)):
        unsupported("`curve_fit` with tolerances below rounding, or no evaluations")
    return Limits(np.float64(ftol), np.float64(xtol), np.float64(gtol), operator.index(calls) * 9 // 10)
