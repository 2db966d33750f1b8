"""`interp1d`"""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.foreign import named
from axiswise.frontend.primitives import Number, Vector, as_primitive, rarely, select, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Captured, Value
from axiswise.library.order.searching import insertion_point
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.interpolate.piecewise import at_each, piece_of, read
from axiswise.library.scipy.interpolate.splines import cubic, quadratic
from axiswise.types import Kind, is_bool, is_half, is_numpy_float, kind_of

_LOCAL = ("linear", "nearest", "nearest-up", "previous", "next")
_SPLINES = ("zero", "slinear", "quadratic", "cubic")
_Curve = Callable[[Number], Number]


@static
def _degree(kind: Any) -> int | None:
    """That of a spline. None for the other kinds, and -1 for one that is not covered."""
    if kind in _LOCAL:
        return None
    return _SPLINES.index(kind) if kind in _SPLINES else kind if type(kind) is int and 0 <= kind <= 3 else -1


def _floats(values: Any) -> Vector:
    array = np.asarray(values)
    return array if is_numpy_float(array.dtype) else array.astype(np.float64)


@implements("scipy.interpolate.interp1d")
def interp1d(
    x: Any,
    y: Any,
    kind: Any = "linear",
    axis: int = -1,
    copy: bool = True,
    bounds_error: bool | None = None,
    fill_value: Any = np.nan,
    assume_sorted: bool = False,
) -> "Interpolator":
    degree = _degree(kind)
    if np.ndim(x) != 1 or np.ndim(y) != 1 or axis not in (0, -1) or degree == -1:
        unsupported("`interp1d` of values that are not 1-D, or of this `kind`")
    points, values = np.asarray(x), _floats(y)
    if is_half(points.dtype) or is_bool(points.dtype) or is_half(values.dtype):
        unsupported("`interp1d` of booleans or 16-bit floats")
    if copy or not assume_sorted:
        points, values = points.copy(), values.copy()
    if len(points) != len(values) or len(points) <= (degree or 0):
        raise ValueError
    if not assume_sorted and rarely("points that are out of order", not _is_rising(points)):
        order = np.argsort(points, kind="stable")
        points, values = points[order], values[order]
    if not _is_rising(points):
        unsupported("`interp1d` at points that are NaN or out of order")
    if isinstance(fill_value, str) and (fill_value != "extrapolate" or bounds_error):
        raise ValueError
    is_bounded = not isinstance(fill_value, str) if bounds_error is None else bounds_error
    spline = (
        None
        if degree is None
        else _spline(np.asarray(points, np.float64), np.asarray(values, np.float64), degree)
    )
    return Interpolator(points, values, kind, is_bounded, fill_value, spline)


def _kind_like(real: Any, _: None) -> str | None:
    """A kind that gives the same curve, since no public attribute has the one that it was made with.

    Four points in each half of every interval, and some beyond the ends, tell any two such curves apart.
    """
    if real.y.ndim != 1 or len(real.x) < 2 or kind_of(real.x.dtype) not in Kind.INTEGER | Kind.FLOAT:
        return None
    x, make = real.x.astype(np.float64), named("scipy.interpolate.interp1d")
    outer = np.r_[2 * x[0] - x[-1], x, 2 * x[-1] - x[0]] if not real.bounds_error else x
    shares = np.arange(9)[:, None] / 8
    with np.errstate(all="ignore"):
        probes = np.clip((1 - shares) * outer[:-1] + shares * outer[1:], outer[0], outer[-1])
        theirs = real(probes)
        for kind in _LOCAL:
            twin = make(real.x, real.y, kind, bounds_error=real.bounds_error, fill_value=real.fill_value)
            ours = twin(probes)
            if ours.dtype == theirs.dtype and np.array_equal(ours, theirs, equal_nan=True):
                return kind
    return None


@as_primitive
def _kind_of(t: Tracer, real: Captured) -> Value:
    return t.captures.follow(real.source, _kind_like, None)


@implements("scipy.interpolate.interp1d.__call__")
def _call_from_outside(real: Any, x: Any) -> Any:
    kind, points, values = _kind_of(real), read(real, "x"), read(real, "y")
    if kind is None:
        unsupported("an `interp1d` from outside the function that is a spline, or not 1-D", "use CubicSpline")
    return Interpolator(points, values, kind, read(real, "bounds_error"), read(real, "fill_value"), None)(x)


class Interpolator:
    def __init__(
        self, x: Vector, y: Vector, kind: Any, bounds_error: bool, fill_value: Any, spline: _Curve | None
    ) -> None:
        self.x, self.y, self.bounds_error, self.fill_value = x, y, bounds_error, fill_value
        self._kind, self._spline = kind, spline
        self._fills()

    @property
    def _extrapolates(self) -> bool:
        return isinstance(self.fill_value, str)

    def _fills(self) -> tuple[Number, Number]:
        """Below the points and above them."""
        if self._extrapolates:
            return np.nan, np.nan
        below, above = self.fill_value if isinstance(self.fill_value, tuple) else (self.fill_value,) * 2
        if np.ndim(below) or np.ndim(above):
            unsupported("`interp1d` with an array as `fill_value`")
        return below, above

    def __call__(self, x: Any) -> Any:
        queries, (below, above), first, last = _floats(x), self._fills(), self.x[0], self.x[-1]
        if self.bounds_error and np.any((queries < first) | (queries > last)):
            raise ValueError
        is_plain = self.x.dtype in (np.float64, np.int64) and self.y.dtype == np.float64
        if self._kind == "linear" and is_plain and not self._extrapolates:
            return at_each(lambda value: value, np.interp(queries, self.x, self.y, below, above))
        curve = self._spline or (_linear if self._kind == "linear" else _steps)(self.x, self.y, self._kind)

        def filled(point: Number) -> Number:
            value = curve(point)
            if self._extrapolates:
                return value
            return select(
                point < first, value.dtype.type(below), select(point > last, value.dtype.type(above), value)
            )

        return at_each(filled, queries)


def _is_rising(points: Vector) -> bool:
    return bool(np.all(points[:-1] <= points[1:]) & (points[0] == points[0]))


@unchecked
def _linear(x: Vector, y: Vector, kind: str) -> _Curve:
    if len(x) < 2:
        unsupported("a line through one point")

    def curve(point: Number) -> Number:
        k = insertion_point(x[1:-1], point, False)
        width = x[k + 1] - x[k]
        if is_since(1, 18):  # The two differ beside infinities.
            return (point - x[k]) / width * y[k + 1] + (x[k + 1] - point) / width * y[k]
        return (y[k + 1] - y[k]) / width * (point - x[k]) + y[k]

    return curve


@unchecked
def _steps(x: Vector, y: Vector, kind: str) -> _Curve:
    """SciPy moves each point by its last place, so that a value on it falls on the right side."""
    if kind == "previous":
        edges = np.nextafter(x[1:], -np.inf)
    else:
        edges = np.nextafter(x[:-1], np.inf) if kind == "next" else x[1:] / 2.0 + x[:-1] / 2.0

    def curve(point: Number) -> Number:
        is_undefined = point < x[0] if kind == "previous" else kind == "next" and point > x[-1]
        return select(is_undefined, np.nan, y[insertion_point(edges, point, kind in ("nearest-up", "next"))])

    return curve


@unchecked
def _spline(x: Vector, y: Vector, degree: int) -> _Curve:
    if not (np.all(x[:-1] < x[1:]) & np.isfinite(x[-1] - x[0])) or np.any(np.isinf(y)) or len(x) < 2:
        unsupported("a spline through one point, repeated points or infinities")
    pieces = None if degree < 2 else quadratic(x, y) if degree == 2 else cubic(x, y, None, None, True)

    def curve(given: Number) -> Number:
        point = np.float64(given)
        if pieces is not None:
            return pieces.at(point, 0)
        k = piece_of(x, point)
        if degree == 0:
            return select(point == point, select(point >= x[-1], y[-1], y[k]), np.nan)
        scale = 1 / (x[k + 1] - x[k])
        return y[k] * (scale * (x[k + 1] - point)) + y[k + 1] * (scale * (point - x[k]))

    return curve
