"""Builds elementwise nodes. NumPy says what dtype each has, and what a Python scalar becomes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np

import axiswise.library  # noqa: F401  (fills the table of ufuncs)
from axiswise.errors import Unsupported
from axiswise.frontend.interface import trapped_flags
from axiswise.graph import views
from axiswise.graph.index_map import remembered
from axiswise.graph.layouts import axis_order
from axiswise.graph.nodes import (
    Leaf,
    Map,
    Node,
    Reduce,
    Reshape,
    View,
    Whole,
    as_node,
    asked_for,
    leaf_beside,
    require_real,
    require_supported,
    whole,
)
from axiswise.graph.operations import Cast, Elementwise, Function, Where, interned
from axiswise.numpy_release import CLIP_TAKES_OPEN_BOUNDS, POWER_TAKES_ROOTS
from axiswise.types import (
    WEAK_TYPES,
    DType,
    Shape,
    is_complex,
    is_half,
    is_integer,
    is_numpy_inexact,
    is_unitless,
    native,
    real_dtype,
)

Operand = Node | complex  # The dtype of a Python number is still open.
Kind = DType | type  # A node's dtype, or a Python number's type.

_NUMBERS = frozenset({*WEAK_TYPES, Whole})
_READY = _NUMBERS | {Leaf, Map, Reduce, Reshape, View}  # The usual operands, which `_operand` leaves alone.
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_FLOAT_POWERS: dict[float, np.ufunc] = {2: np.square, 0.5: np.sqrt, -1: np.reciprocal}
_function, _cast, _WHERE = interned(Function), interned(Cast), Where()
_BOOL = np.dtype(bool)
_shape_of = attrgetter("shape")


@remembered
def common_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise ValueError(f"operands could not be broadcast together with shapes {listed}") from None


def mapped(operation: Elementwise, dtype: DType, *operands: Node) -> Node:
    return Map(common_shape(*map(_shape_of, operands)), dtype, operands, operation)


def constant(value: Any, shape: Shape, beside: Node) -> Node:
    return copy(views.stretched(leaf_beside(np.asarray(value), beside), shape))


def copy(a: Node, order: str = "K") -> Node:
    dtype = native(as_node(a).dtype)
    return mapped(_cast(dtype, None if order == "K" else axis_order(a, order)), dtype, a)


def cast(operand: Operand, dtype: DType) -> Node:
    """A Python int that does not fit is an `OverflowError`, as it is in NumPy."""
    require_supported(dtype)
    if isinstance(operand, Node):
        if is_complex(operand.dtype) and not (is_complex(dtype) or dtype == _BOOL):
            raise Unsupported("a cast that drops the imaginary part", "take `.real`")
        if operand.dtype is dtype or native(as_node(operand).dtype) == native(dtype):
            return operand
        if not isinstance(operand, Whole):
            return Map(operand.shape, dtype := native(dtype), (operand,), _cast(dtype))
        operand = operand.value
    # A cache would take -0.0 for 0.0, and a duration with no unit has no hash.
    convert = _converted if operand and type(operand) is not np.timedelta64 else _converted.__wrapped__
    try:
        return whole(convert(operand, dtype))
    except FloatingPointError:
        with np.errstate(over=None if "over" in trapped_flags() else "ignore"):
            return whole(np.array(operand, dtype)[()])


@lru_cache(maxsize=256, typed=True)
def _converted(number: Any, dtype: DType) -> Any:
    with np.errstate(all="ignore", over="raise"):
        return np.array(number, dtype)[()]


def astype(x: Node, dtype: Any, *, order: str = "K", casting: Any = "unsafe") -> Node:
    dtype = np.dtype(dtype)
    if not np.can_cast(x.dtype, dtype, casting):
        raise TypeError(
            f"Cannot cast array data from {x.dtype!r} to {dtype!r} according to the rule {casting!r}"
        )
    if is_unitless(dtype):
        raise Unsupported(f"a cast to {dtype} with no unit")
    if not dtype.isnative:
        raise Unsupported(f"a cast to the byte-swapped dtype {dtype}")
    return asked_for(copy(cast(x, dtype), order))


def _operand(value: Any) -> Operand:
    if isinstance(value, Node) or type(value) in WEAK_TYPES:
        return value  # type: ignore[no-any-return]
    return as_node(whole(np.asarray(value)[()]) if isinstance(value, (bool, np.generic)) else value)


def _kind(operand: Operand) -> Kind:
    return operand.dtype if isinstance(operand, Node) else type(operand)


@lru_cache(maxsize=None, typed=True)  # `np.dtype(float) == float`
def _loop(function: np.ufunc, dtype: DType | None, *kinds: Kind) -> tuple[DType, ...]:
    """The dtypes that NumPy would compute in: the operands', and then the results'."""
    if function.signature:
        raise Unsupported(f"the ufunc `{function.__name__}` on an expression")
    options: Any = {} if dtype is None else {"signature": (None,) * function.nin + (dtype,) * function.nout}
    loop: tuple[DType, ...] = function.resolve_dtypes(
        (*map(_checked, kinds), *(None,) * function.nout), **options
    )
    for part in loop:
        require_supported(part)
    if function in (np.nextafter, np.spacing) and is_half(loop[0]):
        raise Unsupported(f"`{function.__name__}` on {loop[0]}")
    return loop


def _checked(kind: Kind) -> Kind:
    if isinstance(kind, type):
        return kind
    require_supported(kind)
    return native(kind)


def ufunc_results(function: np.ufunc, values: Sequence[Any], dtype: Any = None) -> list[Node]:
    operands = values if _READY.issuperset(map(type, values)) else list(map(_operand, values))
    if _NUMBERS.issuperset(map(type, operands)):  # A kernel needs an array to run over.
        operands = list(map(as_node, values))
    loop = _loop(function, None if dtype is None else np.dtype(dtype), *map(_kind, operands))
    try:
        nodes = tuple(map(cast, operands, loop))
    except OverflowError:
        array = next(operand for operand in operands if isinstance(operand, Node))
        if function not in _COMPARISONS or not is_integer(array.dtype):
            raise
        # An int beyond a dtype's range compares with all its values as it does with 0.
        numbers: list[Any] = [np.int8(0) if operand is array else operand for operand in operands]
        return [constant(function(*numbers), array.shape, array)]
    has_one_exponent = function is np.power and nodes[0].shape and not nodes[1].shape
    if POWER_TAKES_ROOTS and has_one_exponent and loop[0] in (np.float32, np.float64):
        return [mapped(_function("array power"), loop[0], *nodes)]
    if function.nout == 1:
        result = mapped(_function(function), loop[-1], *nodes)
        return [result if dtype is None else asked_for(result)]
    return [mapped(_function(function, i), to, *nodes) for i, to in enumerate(loop[function.nin :])]


def ufunc(function: np.ufunc, *values: Any) -> Node:
    return ufunc_results(function, values)[0]


def power_shortcut(dtype: DType, exponent: Any) -> np.ufunc | None:
    """What NumPy's `**` on an array uses in place of `power`."""
    if type(exponent) not in (int, float) and (POWER_TAKES_ROOTS or not isinstance(exponent, np.floating)):
        return None
    if is_numpy_inexact(dtype):
        return _FLOAT_POWERS.get(exponent)
    return np.square if type(exponent) is int and exponent == 2 else None


@lru_cache(maxsize=None, typed=True)
def _dtype_of(function: Callable[..., Any], *kinds: Kind) -> DType:
    """Of what a NumPy function gives for operands of these kinds."""
    samples = [kind() if isinstance(kind, type) else np.empty(0, _checked(kind)) for kind in kinds]
    dtype: DType = function(*samples).dtype
    require_supported(dtype)
    return dtype


def where(condition: Any, x: Any, y: Any, /) -> Node:
    x, y = _operand(x), _operand(y)
    dtype = _dtype_of(np.where, bool, _kind(x), _kind(y))
    return mapped(_WHERE, dtype, cast(as_node(condition), _BOOL), _chosen(x, dtype), _chosen(y, dtype))


def mask_for(where: Any, shape: Shape) -> Node:
    """The `where` argument of a ufunc or a reduction over `shape`."""
    mask = as_node(where)
    if mask.dtype != bool:
        raise Unsupported(f"a `where` of dtype {mask.dtype}", "pass a mask of bools")
    return views.stretched(views.unlabelled(mask), shape)


def _chosen(operand: Operand, dtype: DType) -> Node:
    """Unlike a ufunc, `where` may wrap a Python int."""
    if isinstance(operand, Node):
        return cast(operand, dtype)
    with np.errstate(all="ignore"):
        return whole(np.where(True, operand, np.zeros((), dtype)).astype(dtype)[()])


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Node:  # noqa: A002
    a = as_node(a)
    given = (min if a_min is None else a_min, max if a_max is None else a_max)
    low, high = (None if bound is None else _operand(bound) for bound in given)
    dtype = _dtype_of(np.clip, a.dtype, *[NoneType if it is None else _kind(it) for it in (low, high)])
    require_real(dtype, "clip")
    if CLIP_TAKES_OPEN_BOUNDS and is_integer(a.dtype):  # An int beyond the dtype's range clips nothing.
        low = None if type(low) is int and low <= np.iinfo(a.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(a.dtype).max else high
    bounds = [cast(bound, dtype) for bound in (low, high) if bound is not None]
    if not bounds:
        return copy(cast(a, dtype))
    function: Any = np.clip if len(bounds) == 2 else np.maximum if high is None else np.minimum
    return mapped(_function(function), dtype, cast(a, dtype), *bounds)


def part(z: Node, function: Callable[..., Any]) -> Node:
    """`function` is `np.real` or `np.imag`."""
    return mapped(_function(function), real_dtype(z.dtype), z)


def squared_size(x: Node) -> Node:
    if not is_complex(x.dtype):
        return ufunc(np.square, x)
    return ufunc(np.add, *(ufunc(np.square, part(x, it)) for it in (np.real, np.imag)))


def angle(z: Any, deg: bool = False) -> Node:
    z = as_node(z)
    parts = (part(z, np.imag), part(z, np.real)) if is_complex(z.dtype) else (0, z)
    return ufunc(np.multiply, ufunc(np.arctan2, *parts), 180 / np.pi) if deg else ufunc(np.arctan2, *parts)
