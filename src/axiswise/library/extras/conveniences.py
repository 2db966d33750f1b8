"""Functions that only put others in another form."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.along import checked_axis
from axiswise.library.arguments import counting, replaced, unrolled
from axiswise.types import STORABLE


@implements(np.iterable, kinds=STORABLE)
def is_iterable(y: Any) -> bool:
    if isinstance(y, np.ndarray):
        return y.ndim > 0
    if not (y is None or np.isscalar(y) or isinstance(y, (list, tuple, range, dict))):
        unsupported("`np.iterable` of this object")
    return isinstance(y, (list, tuple, range, dict, str))


@implements(np.asarray_chkfinite)
def finite_array(a: Any, dtype: Any = None) -> Any:
    if not np.isfinite(array := np.asarray(a, dtype)).all():
        raise ValueError
    return array if array.ndim else unsupported("`np.asarray_chkfinite` of a number")


@implements(np.triu_indices_from)
def upper_indices(arr: Vector, k: int = 0) -> Any:
    rows, columns = arr.shape
    return np.triu_indices(rows, k, columns)


@implements(np.tril_indices_from)
def lower_indices(arr: Vector, k: int = 0) -> Any:
    rows, columns = arr.shape
    return np.tril_indices(rows, k, columns)


@implements(np.ix_)
def open_mesh(*args: Any) -> tuple[Vector, ...]:
    axes = [np.asarray(it) for it in args]
    for it in axes:
        if it.ndim != 1 or it.dtype.kind not in "iu":
            unsupported("`np.ix_` of anything but vectors of integers")
    return tuple([axes[i][replaced((None,) * len(args), i, slice(None))] for i in counting(len(args))])


@implements(np.apply_over_axes)
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    result = np.asarray(a)
    for given in (axes,) if np.isscalar(axes) else unrolled(*axes):
        axis = checked_axis(given, result.ndim)
        reduced = np.asarray(func(result, axis))
        if result.ndim - reduced.ndim not in (0, 1):
            raise ValueError
        result = reduced if reduced.ndim == result.ndim else np.expand_dims(reduced, axis)
    return result


@implements(itertools.chain.from_iterable, kinds=STORABLE)
def chained(iterables: Iterable[Iterable[Any]], /) -> Iterator[Any]:
    for iterable in iterables:
        for item in iterable:  # noqa: UP028
            yield item


@implements(itertools.compress, kinds=STORABLE)
def compressed(data: Iterable[Any], selectors: Iterable[Any]) -> Iterator[Any]:
    for item, is_kept in zip(data, selectors):
        if is_kept:
            yield item


@implements(np.ndarray.__len__, list.__len__, tuple.__len__, kinds=STORABLE)
def length(sized: Any, /) -> int:
    return len(sized)
