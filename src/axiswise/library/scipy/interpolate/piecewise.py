"""Piecewise polynomials, which the splines are."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.dtypes import known
from axiswise.frontend.primitives import (
    Number,
    Vector,
    as_primitive,
    map_elements,
    pinned,
    select,
    unsupported,
)
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Captured, Value
from axiswise.library.arguments import counting
from axiswise.library.creation import checked_shape
from axiswise.library.order.searching import count_leading
from axiswise.library.scipy.inputs import as_ndarray


def at_each(function: Callable[[Number], Number], points: Vector) -> Any:
    return as_ndarray(map_elements(function, points))


@unchecked
def piece_of(breaks: Vector, point: Number) -> int:
    """The first and last pieces go on for ever."""
    return count_leading(breaks[1:-1], lambda start: start <= point)


@static
def _falling(power: int, count: int) -> float:
    """The factor that differentiating `count` times gives a power."""
    return float(math.perm(power, count))


class PPoly:
    """Column `k` of `c` has the `terms` coefficients, highest first, of the piece that starts at `x[k]`."""

    def __init__(self, c: Vector, terms: int, x: Vector, extrapolate: Any) -> None:
        self.c, self._terms, self.x = c, terms, x
        self.extrapolate = (
            extrapolate if isinstance(extrapolate, str) and extrapolate == "periodic" else bool(extrapolate)
        )

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
        order, beyond = _order(nu), self.extrapolate if extrapolate is None else extrapolate
        first, last = self.x[0], self.x[-1]

        def value(given: Number) -> Number:
            point = np.float64(given)
            if beyond == "periodic":
                point = first + (point - first) % (last - first)
            is_inside = (first <= point) & (point <= last)
            is_defined = is_inside if beyond == "periodic" or not beyond else point == point
            return select(is_defined, self.at(point, order), np.nan)

        return at_each(value, np.asarray(x))

    def at(self, point: Number, order: int) -> Number:
        piece = piece_of(self.x, point)
        return self._on_piece(piece, point, order)

    @unchecked
    def _on_piece(self, piece: int, point: Number, order: int) -> Number:
        total, power, offset = np.float64(0), np.float64(1), point - self.x[piece]
        for degree in counting(self._terms)[order:]:
            total += self.c[self._terms - 1 - degree, piece] * power * _falling(degree, order)
            power *= offset
        return total

    def derivative(self, nu: int = 1) -> "PPoly":
        order = _order(nu)
        terms = max(self._terms - order, 1)
        c = np.empty(checked_shape((terms, self.c.shape[1])))
        for k in counting(terms):
            c[k] = self.c[k] * _falling(self._terms - 1 - k, order) + 0.0
        return PPoly(c, terms, self.x, self.extrapolate)

    @unchecked
    def antiderivative(self, nu: int = 1) -> "PPoly":
        if _order(nu) != 1:
            unsupported("a spline's antiderivative of this order")
        c = np.zeros(checked_shape((self._terms + 1, self.c.shape[1])))
        for k in counting(self._terms):
            c[k] = self.c[k] / (self._terms - k)
        whole = PPoly(c, self._terms + 1, self.x, self.extrapolate != "periodic" and self.extrapolate)
        for piece in range(1, c.shape[1]):
            c[self._terms, piece] = whole._on_piece(piece - 1, self.x[piece], 0)
        return whole

    @unchecked
    def integrate(self, a: Number, b: Number, extrapolate: Any = None) -> Number:
        beyond = self.extrapolate if extrapolate is None else extrapolate
        low, high = np.minimum(np.float64(a), np.float64(b)), np.maximum(np.float64(a), np.float64(b))
        if beyond == "periodic" or not np.isfinite(high - low):
            unsupported("the integral of a periodic spline, or between limits that are not finite")
        first, last, total = piece_of(self.x, low), piece_of(self.x, high), np.float64(0)
        for piece in range(last + 1):
            start = select(piece == first, low - self.x[piece], 0)
            end = select(piece == last, high, self.x[piece + 1]) - self.x[piece]
            total += select(piece >= first, self._area(piece, end) - self._area(piece, start), 0)
        is_defined = bool(beyond) | ((self.x[0] <= low) & (high <= self.x[-1]))
        return as_ndarray(select(is_defined, select(b < a, -total, total), np.nan))

    @unchecked
    def _area(self, piece: int, width: Number) -> Number:
        total = np.float64(0)
        for k in counting(self._terms):
            total = (total + self.c[k, piece] / (self._terms - k)) * width
        return total


@as_primitive
def read(t: Tracer, real: Captured, name: Value) -> Value:
    """An attribute of one of SciPy's own objects, which may be a property."""
    return t.captures.follow(real.source, getattr, known(name))


@implements("scipy.interpolate.PPoly.__call__")
def _call_from_outside(real: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    """Of the cubics that have stand-ins. Their derivatives keep the class, but have fewer terms."""
    c, breaks = read(real, "c"), read(real, "x")
    if c.ndim != 2 or breaks[0] > breaks[-1]:
        unsupported("interpolation of values that are not 1-D")
    terms = pinned(len(c), "a spline's degree")
    return PPoly(c, terms, breaks, read(real, "extrapolate"))(x, nu, extrapolate)


def _order(nu: int) -> int:
    order = pinned(nu, "the order of a derivative")
    if not isinstance(order, int) or order < 0:
        unsupported("a derivative of this order")
    return int(order)


@unchecked
def hermite(x: Vector, y: Vector, slopes: Vector, extrapolate: Any) -> PPoly:
    """The cubics with these values and slopes at their ends."""
    c = np.empty(checked_shape((4, len(x) - 1)))
    for k in range(len(x) - 1):
        width = x[k + 1] - x[k]
        chord = (y[k + 1] - y[k]) / width
        excess = (slopes[k] + slopes[k + 1] - 2 * chord) / width
        c[0, k], c[1, k], c[2, k], c[3, k] = (
            excess / width,
            (chord - slopes[k]) / width - excess,
            slopes[k],
            y[k],
        )
    return PPoly(c, 4, x, extrapolate)
