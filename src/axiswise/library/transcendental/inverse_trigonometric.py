"""arcsin, arccos, arctan and arctan2: a multiple of pi/4, plus the angle of a ratio no larger than 1/2."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import elementwise
from axiswise.library.transcendental.coefficients import ARCSIN, ARCTAN, HALF_PI
from axiswise.library.transcendental.floats import INF, at_most, by_type, normalizer, polynomial
from axiswise.library.transcendental.pairs import (
    Pair,
    add_multiple,
    divide,
    ordered_sum,
    rounded,
    square_root,
    times,
)


def _turned(right_angles: Number, angle: Pair, factor: Number) -> Number:
    """right_angles * pi/2 + factor * angle."""
    half_pi = by_type(right_angles, HALF_PI)
    return rounded(add_multiple(right_angles, (half_pi[0], half_pi[1]), times(angle, factor)))


def _small_arcsine(size: Number) -> Pair:
    """arcsin(size) up to 1/2, and beyond it arcsin(sqrt((1 - size) / 2)), which is arccos(size) / 2."""
    steep = size > 0.5
    square = select(steep, fma(size, -0.5, 0.5), size * size)
    root, root_low = square_root((square, -0.0))
    sine = select(steep, root, size)
    low = select(steep, fma(0.5 * square, root_low, root_low), 0.0)
    return sine, fma(sine * square, polynomial(square, by_type(size, ARCSIN)), low)


@elementwise(np.arcsin)
def arcsin(x: Number) -> Number:
    """Error: 0.61, 0.62 ULP."""
    steep, one = abs(x) > 0.5, x.dtype.type(1.0)
    return np.copysign(_turned(select(steep, one, 0.0), _small_arcsine(abs(x)), select(steep, -2.0, one)), x)


@elementwise(np.arccos)
def arccos(x: Number) -> Number:
    """Error: 0.59, 0.61 ULP."""
    steep, sign = abs(x) > 0.5, np.copysign(x.dtype.type(1.0), x)
    return _turned(select(steep, 1.0 - sign, 1.0), _small_arcsine(abs(x)), select(steep, 2.0 * sign, -sign))


def _angle(small: Number, large: Number, steep: Number, backward: Number) -> Number:
    """arctan(small / large), mirrored in the diagonal if `steep`, and then in the y axis if `backward`."""
    # Near the diagonal, turn the point by -pi/4. The difference is exact.
    diagonal = small + small > large
    above = select(diagonal, small - large, small)
    ratio, ratio_low = divide((above, -0.0), ordered_sum(large, select(diagonal, small, 0.0)))
    square = ratio * ratio
    low = fma(ratio * square, polynomial(square, by_type(small, ARCTAN)), fma(-square, ratio_low, ratio_low))
    one = small.dtype.type(1.0)
    right_angles = select(diagonal, 0.5, select(steep, one, 0.0))
    right_angles = select(backward, 2.0 - right_angles, right_angles)
    return _turned(right_angles, (ratio, low), select(steep == backward, one, -1.0))


@elementwise(np.arctan)
def arctan(x: Number) -> Number:
    """Error: 0.72, 0.66 ULP."""
    size = at_most(abs(x), 2.0**60)
    steep = size > 1.0
    return np.copysign(_angle(select(steep, 1.0, size), select(steep, size, 1.0), steep, np.bool_(False)), x)


@elementwise(np.arctan2)
def arctan2(y: Number, x: Number) -> Number:
    """Error: 0.79, 0.77 ULP."""
    steep = abs(y) > abs(x)
    small, large = select(steep, abs(x), abs(y)), select(steep, abs(y), abs(x))
    if (large == 0.0) | (large == INF):
        small = select(small == INF, 1.0, small * 0.0)
        large = x.dtype.type(1.0)
    factor = normalizer(large)
    return np.copysign(_angle(small * factor, large * factor, steep, np.signbit(x)), y)
