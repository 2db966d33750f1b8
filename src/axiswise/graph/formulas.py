"""NumPy's elementwise functions that are no ufuncs, by NumPy's own steps and so with its bits."""

from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.graph import views
from axiswise.graph.elementwise import cast, constant, copy, ufunc, where
from axiswise.graph.nodes import Node, as_node, leaf_beside, require_real, whole
from axiswise.graph.reductions import reduce
from axiswise.types import WEAK_TYPES, is_integer, is_numpy_float, native

_EXACT_POWERS_OF_TEN = 22  # In a float64.


def round_(a: Node, decimals: int = 0) -> Node:
    """By NumPy's own steps, so with its bits."""
    if native(as_node(a).dtype) not in (np.float32, np.float64) or abs(decimals) > _EXACT_POWERS_OF_TEN:
        if is_integer(a.dtype) and decimals >= 0:
            return copy(a)
        raise Unsupported(f"rounding {a.dtype} to {decimals} decimals in an expression")
    if decimals == 0:
        return ufunc(np.rint, a)
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    scale = 10.0 ** abs(int(decimals))
    return ufunc(back, ufunc(np.rint, ufunc(there, a, scale)), scale)


def diff(a: Node, n: int = 1, axis: int = -1) -> Node:
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    for _ in range(n):
        later, earlier = views.part(a, axis, 1, None), views.part(a, axis, None, -1)
        a = ufunc(np.not_equal if a.dtype == bool else np.subtract, later, earlier)
    return a if n else copy(a)


def nan_to_num(x: Node, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Node:
    require_real(x.dtype, "nan_to_num")
    if not is_numpy_float(x.dtype):
        return copy(x)
    dtype, limits = native(x.dtype), np.finfo(x.dtype)
    high, low = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    result = x
    for mask, value in ((ufunc(np.isnan, x), nan), (isposinf(x), high), (isneginf(x), low)):
        result = cast(where(mask, value, result), dtype)
    return result


def isposinf(x: Node) -> Node:
    require_real(x.dtype, "isposinf")
    return ufunc(np.logical_and, ufunc(np.isinf, x), ufunc(np.greater, x, 0))


def isneginf(x: Node) -> Node:
    require_real(x.dtype, "isneginf")
    return ufunc(np.logical_and, ufunc(np.isinf, x), ufunc(np.less, x, 0))


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Node:
    if not {type(rtol), type(atol)} <= {int, float}:
        raise Unsupported("a tolerance that is not a Python number")
    if type(b) in WEAK_TYPES:  # It stays a Python number, and so takes the dtype of `a`.
        b, slack = b if type(b) is complex else float(b), atol + rtol * abs(b * 1.0)
        finite: Any = b if np.isfinite(b) else 0.0
    else:
        b = cast(b := as_node(b), np.result_type(b.dtype, 1.0))
        finite = where(ufunc(np.isfinite, b), b, 0.0)  # So that nothing is invalid.
        slack = ufunc(np.add, atol, ufunc(np.multiply, rtol, ufunc(np.absolute, finite)))
    is_near = ufunc(np.less_equal, ufunc(np.absolute, ufunc(np.subtract, a, finite)), slack)
    is_near = ufunc(np.logical_and, is_near, ufunc(np.isfinite, b))
    result = ufunc(np.logical_or, is_near, ufunc(np.equal, a, b))
    if equal_nan:
        result = ufunc(np.logical_or, result, ufunc(np.logical_and, ufunc(np.isnan, a), ufunc(np.isnan, b)))
    return result


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Node:
    return reduce(np.logical_and, isclose(a, b, rtol, atol, equal_nan), None)


def array_equal(a1: Any, a2: Any) -> Node:
    if (a1 := as_node(a1)).shape != (a2 := as_node(a2)).shape:
        return as_node(False)
    return reduce(np.logical_and, ufunc(np.equal, a1, a2), None)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Node:
    if not (isinstance(condlist, list) and isinstance(choicelist, list) and condlist):
        raise Unsupported("`np.select` of anything but two lists")
    conditions = list(map(as_node, condlist))
    choices = [it if type(it) in WEAK_TYPES else as_node(it) for it in (*choicelist, default)]
    # NumPy gives the dtype, or its error.
    *samples, last = (np.empty(0, it.dtype) if isinstance(it, Node) else it for it in choices)
    dtype = np.select([np.empty(0, it.dtype) for it in conditions], samples, last).dtype
    with np.errstate(all="ignore"):  # Unlike a ufunc, it wraps a Python int that does not fit.
        *nodes, result = (
            cast(it, dtype) if isinstance(it, Node) else whole(np.array(it).astype(dtype)[()])
            for it in choices
        )
    for condition, choice in zip(conditions[::-1], nodes[::-1]):
        result = where(condition, choice, result)
    return result


def polyval(p: Any, x: Any) -> Node:
    if isinstance(x, np.poly1d):
        raise Unsupported("`np.polyval` at a polynomial")
    coefficients, x = as_node(p), as_node(x)
    result = constant(np.zeros((), native(x.dtype)), x.shape, x)
    for i in range(len(views.stand_in(coefficients))):
        result = ufunc(np.add, ufunc(np.multiply, result, x), views.index(coefficients, i))
    return result


def triangle(keeps: np.ufunc, m: Node, k: int = 0) -> Node:
    """The elements whose column, less `k`, compares with their row as `keeps` asks."""
    if len(m.shape) < 2:
        raise Unsupported("a triangle of an expression with fewer than two axes")
    rows, columns = (leaf_beside(it, m) for it in np.ogrid[: m.shape[-2], : m.shape[-1]])
    return where(ufunc(keeps, ufunc(np.subtract, columns, k), rows), m, np.zeros((), native(m.dtype))[()])
