"""The maximum likelihood fits that need no general optimizer."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import flattened
from axiswise.library.scipy import real
from axiswise.library.scipy.stats.samples import one_of


def _finite(data: Any, method: str) -> Vector:
    one_of(method, "mle", "MLE")
    x = flattened(data)
    if not np.all(np.isfinite(x)):
        raise ValueError
    return x


@implements("scipy.stats.norm.fit")
def fit_normal(data: Any, *, floc: Number = None, fscale: Number = None, method: str = "mle") -> Any:
    x = _finite(data, method)
    if floc is not None and fscale is not None:
        raise ValueError
    loc = np.mean(x) if floc is None else floc
    return loc, np.sqrt(np.mean((x - loc) ** 2)) if fscale is None else fscale


@unchecked
def _gamma_shape(gap: Number) -> Number:
    """Solves `log(a) - digamma(a) = gap` by secants in `1 / a`, in which that is nearly a straight line."""
    before, missed = np.float64(0), -gap
    inverse = 12 * gap / (3 - gap + np.sqrt(np.square(gap - 3) + 24 * gap))  # Within 1.5%.
    for _ in range(7):
        miss = -np.log(inverse) - real.special.digamma(1 / inverse) - gap
        is_settled = abs(inverse - before) <= 1e-9 * inverse or miss == missed
        step = select(is_settled, 0, miss * (inverse - before) / (miss - missed))
        before, missed, inverse = inverse, miss, inverse - step
    return 1 / inverse


@implements("scipy.stats.gamma.fit")
def fit_gamma(
    data: Any, *, floc: Number = None, f0: Number = None, fa: Number = None, method: str = "mle"
) -> tuple[Number, Number, Number]:
    if floc is None:
        unsupported("a gamma fit with a free `loc`", "pass `floc`")
    x = _finite(data, method)
    if np.any(x <= floc) or (f0 is not None and fa is not None):
        raise ValueError
    if floc != 0:
        x = x - floc
    mean, shape = np.mean(x), fa if f0 is None else f0
    if shape is None:
        gap = np.log(mean) - np.mean(np.log(x))
        if np.all(x == x[0]) and gap == 0:
            raise ValueError
        if not gap > np.sqrt(np.finfo(gap.dtype).eps) / 4:
            unsupported("a gamma fit of values that are nearly all the same")
        shape = float(_gamma_shape(np.float64(gap)))
    return shape, floc, mean / shape
