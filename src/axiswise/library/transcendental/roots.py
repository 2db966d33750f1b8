"""The cube root and the Euclidean norm. Both end in a Newton step on an exact residual."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import elementwise
from axiswise.library.transcendental.coefficients import INVERSE_CBRT
from axiswise.library.transcendental.floats import (
    INF,
    by_type,
    normalizer,
    polynomial,
    power_of_two,
    rounded_product,
    split_any,
)
from axiswise.library.transcendental.pairs import add, exact_product, rounded, square_root

_THIRD = 1.0 / 3.0
_CBRT_2 = 1.2599210498948732


@elementwise(np.cbrt)
def cbrt(x: Number) -> Number:
    """Error: 0.51, 0.50 ULP."""
    k, f = split_any(abs(x))
    third = rounded_product(k, _THIRD)
    left_over = fma(third, -3.0, k)
    cube = (1.0 + f) * power_of_two(left_over)
    inverse = polynomial(f, by_type(x, INVERSE_CBRT))
    inverse = select(left_over < 0.0, inverse * _CBRT_2, inverse)
    inverse = select(left_over > 0.0, inverse * (1.0 / _CBRT_2), inverse)
    if x.dtype == np.float64:
        inverse = fma(fma(-cube * inverse, inverse * inverse, 1.0), inverse * _THIRD, inverse)
    root = cube * (inverse * inverse)
    square, square_low = exact_product(root, root)
    residual = fma(-square_low, root, fma(-square, root, cube))
    root = fma(residual, inverse * inverse * _THIRD, root)
    return select((x != 0.0) & (abs(x) < INF), np.copysign(root * power_of_two(third), x), x)


def euclidean_norm(coordinates: tuple[Number, ...]) -> Number:
    """The length of a vector of one or more floats of any type, as float64, with no spurious overflow.

    Error: 0.50 ULP for a normal result.
    """
    largest = np.float64(0.0)
    for coordinate in coordinates:
        size = abs(np.float64(coordinate))
        largest = select(size > largest, size, largest)
    factor = normalizer(largest)
    first = np.float64(coordinates[0]) * factor
    total = exact_product(first, first)
    for coordinate in coordinates[1:]:
        scaled = np.float64(coordinate) * factor
        total = add(total, exact_product(scaled, scaled))
    # An infinity wins over a NaN.
    return select(largest == INF, INF, rounded(square_root(total)) / factor)


@elementwise(np.hypot)
def hypot(x: Number, y: Number) -> Number:
    """Error: 0.50, 0.75 ULP."""
    if x.dtype == np.float32:
        wide_x, wide_y = np.float64(x), np.float64(y)
        length = np.float32(np.sqrt(fma(wide_x, wide_x, wide_y * wide_y)))
        return select(np.isinf(x) | np.isinf(y), INF, length)
    return euclidean_norm((x, y))
