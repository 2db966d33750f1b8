"""The logistic function, entropies, the Box-Cox transform, and sums of exponentials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, own_loop, select, unsupported
from axiswise.frontend.registry import elementwise, implements
from axiswise.library.scipy import real
from axiswise.library.transcendental.floats import INF, NAN, is_positive_normal
from axiswise.types import is_float, is_signed

_LARGEST_EXPONENT = 709.0


@elementwise("scipy.special.expit")
def expit(x: Number) -> Number:
    return 1 / (1 + np.exp(-x))


@elementwise("scipy.special.log_expit")
def log_expit(x: Number) -> Number:
    excess = np.log1p(np.exp(-abs(x)))
    return select(x < 0, x - excess, -excess)


@elementwise("scipy.special.logit")
def logit(p: Number) -> Number:
    """The odds less 1 lose nothing near a half."""
    lesser = select(p < 0.5, p, 1 - p)
    size = -np.log(lesser) if lesser < 2.0**-60 else np.log1p((1 - 2 * lesser) / lesser)
    return select(p < 0.5, -size, size)


@elementwise("scipy.special.xlogy")
def xlogy(x: Number, y: Number) -> Number:
    return select((x == 0) & (y == y), 0, x * np.log(y))


@elementwise("scipy.special.xlog1py")
def xlog1py(x: Number, y: Number) -> Number:
    return select((x == 0) & (y == y), 0, x * np.log1p(y))


@elementwise("scipy.special.entr")
def entr(x: Number) -> Number:
    return select(x == 0, 0, select(x < 0, -INF, -x * np.log(x)))


@elementwise("scipy.special.rel_entr")
def rel_entr(x: Number, y: Number) -> Number:
    p, q = np.float64(x), np.float64(y)
    if not ((p > 0) & (q > 0)):
        return select((p != p) | (q != q), np.float64(NAN), select((p == 0) & (q >= 0), 0, np.float64(INF)))
    if not (is_positive_normal(p / q) & is_positive_normal(q / p)):
        return own_loop(real.special.rel_entr, p, q)
    return np.copysign(p * np.log1p(abs(p - q) / select(p < q, p, q)), p - q)


@elementwise("scipy.special.boxcox")
def boxcox(x: Number, power: Number) -> Number:
    logarithm, power = np.log(np.float64(x)), np.float64(power)
    if abs(power) < 1e-19:
        return logarithm
    if (power * logarithm > _LARGEST_EXPONENT) & (abs(logarithm) < INF):
        return own_loop(real.special.boxcox, np.float64(x), power)
    return np.expm1(power * logarithm) / power


def _kept(reduction: Callable[..., Any], a: Vector, axis: Any) -> Any:
    """It broadcasts against `a`."""
    return reduction(a, axis, keepdims=a.ndim > 1)


@implements("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Vector:
    x = np.asarray(x)
    terms = np.exp(x - _kept(np.max, x, axis))
    return terms / _kept(np.sum, terms, axis)


@implements("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Vector:
    x = np.asarray(x)
    peak = _kept(np.max, x, axis)
    shifted = x - (np.where(np.isfinite(peak), peak, 0) if is_float(x.dtype) else peak)
    return shifted - np.log(_kept(np.sum, np.exp(shifted), axis))


@implements("scipy.special.logsumexp")
def logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: Any = False, return_sign: bool = False
) -> Any:
    """The greatest terms are added apart, so that `log1p` keeps what the others add to them."""
    a = np.atleast_1d(a)
    dtype = np.result_type(a, 1.0)
    is_usual = (
        a.itemsize >= 4
        and a.size
        and (is_float(a.dtype) or (is_signed(a.dtype) and np.ptp(1.0 * a) < 2.0**31))
    )
    if not is_usual or (b is not None and np.result_type(a, np.asarray(b)) != dtype):
        unsupported("`logsumexp` of an empty array, of this dtype, or with wider weights")
    a = np.asarray(a, dtype)
    weights = dtype.type(1) if b is None else np.asarray(b, dtype)
    a = a if b is None else np.where(weights == 0, -INF, a)
    peak = _kept(np.max, a, axis)
    rest = np.sum(weights * np.where(a == peak, 0, np.exp(a - peak)), axis, keepdims=keepdims)
    lead = np.sum(weights * (a == peak), axis, keepdims=keepdims)
    peak = np.reshape(peak, rest.shape) if rest.ndim else np.max(peak) if peak.ndim else peak
    if b is None and not return_sign:
        return peak + np.where(np.isfinite(peak), np.log1p(rest / lead) + np.log(lead), 0)
    ratio = rest / lead
    total = peak + (np.log1p(np.where(ratio < -1, -2 - ratio, ratio)) + np.log(abs(lead)))
    if not np.all(np.isfinite(total) & (abs(ratio + 1) > 2.0**-10)):
        unsupported("`logsumexp` with weights or a sign, of terms that cancel or are not finite")
    sign = np.sign(lead) * np.sign(ratio + 1)
    return (total, sign) if return_sign else np.where(sign < 0, NAN, total)[()]
