"""Python's `sum`, `math.fsum` and `math.prod`, which take their items in order."""

import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.types import Kind

_COMPENSATES_FLOATS = sys.version_info >= (3, 12)
_COMPENSATES_INTS = _COMPENSATES_COMPLEX = sys.version_info >= (3, 14)
_MOST_PARTIALS = 2100  # They share no bit position, and a double has 2098.


def _rounding_error(a: float, b: float) -> float:
    """What `a + b` loses."""
    total = a + b
    return float(select(abs(a) >= abs(b), (a - total) + b, (b - total) + a))


def _corrected(total: float, lost: float) -> float:
    return float(select((lost != 0) & math.isfinite(lost), total + lost, total))


@implements(sum, kinds=Kind.NUMBER)
def sum_(iterable: Iterable[Any], /, start: Any = 0) -> Any:
    """From 3.12, CPython keeps what rounding loses, while the total and the items are Python's own."""
    total, lost = start, 0.0
    compensates = _COMPENSATES_FLOATS and type(start) is not bool
    for item in iterable:
        if _COMPENSATES_COMPLEX and (type(item) is complex or type(total) is complex):
            unsupported("`sum` of Python's complex numbers", "use np.sum")
        if compensates and type(total) is float:
            if type(item) is float or (_COMPENSATES_INTS and isinstance(item, int)):
                lost += _rounding_error(total, float(item))
            elif not isinstance(item, int):
                total = _corrected(total, lost)
        total = total + item
    return _corrected(total, lost) if compensates and type(total) is float else total


@implements(math.prod, kinds=Kind.ARITHMETIC)
def prod(iterable: Iterable[Any], /, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@implements(math.fsum)
def fsum(iterable: Iterable[Any], /) -> float:
    """Shewchuk's method: the exact sum is held as floats of rising size whose bits do not overlap."""
    partials, count = np.empty(_MOST_PARTIALS), 0
    specials = infinities = 0.0
    for item in iterable:
        value = float(item)
        if math.isfinite(value):
            count = _add_exactly(partials, count, value)
        else:
            specials, count = specials + value, 0
            infinities += value if value == value else 0.0
    if infinities != infinities:
        raise ValueError
    return specials if specials != 0 else _rounded_total(partials, count)


@unchecked
def _add_exactly(partials: Vector, count: int, value: float) -> int:
    """Returns the new count of partials."""
    kept = 0
    for i in range(count):
        partial = float(partials[i])
        lost, value = _rounding_error(value, partial), value + partial
        if lost != 0:
            partials[kept] = lost
            kept += 1
    if not math.isfinite(value):
        raise OverflowError
    if value != 0:
        partials[kept] = value
        kept += 1
    return kept


@unchecked
def _rounded_total(partials: Vector, count: int) -> float:
    total = lost = 0.0
    while count > 0 and lost == 0:
        count -= 1
        partial = float(partials[count])
        lost, total = _rounding_error(total, partial), total + partial
    # The last addition may have been a tie, which the smaller partials break.
    if count > 0 and (lost < 0) == (partials[count - 1] < 0) and (total + 2 * lost) - total == 2 * lost:
        return total + 2 * lost
    return total
