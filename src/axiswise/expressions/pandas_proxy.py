"""Inside `fuse`, the methods of a Series or a DataFrame, with pandas' meaning.

Only what needs no alignment is fused, on columns that share one of NumPy's dtypes.
"""

import operator
import sys
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from axiswise.errors import Unsupported
from axiswise.expressions.concrete import in_its_scope
from axiswise.expressions.dispatch import is_operator_or_ufunc
from axiswise.expressions.expr import Expr
from axiswise.expressions.proxies import Function, Proxy, real_of
from axiswise.graph.handle import is_chunked, is_scalar, node_of
from axiswise.graph.nodes import leaf
from axiswise.interop.frames import dtypes_of
from axiswise.interop.tensors.array_library import NUMPY, geometry

_DTYPES = frozenset(map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]))
_AXES = {0: 0, "index": 0, "rows": 0, 1: 1, "columns": 1}
_EXACT = {
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "equal",
    "not_equal",
}
_LOGICAL = {"and_", "or_", "xor", "invert", "bitwise_and", "bitwise_or", "bitwise_xor"}
_FLOORED = {"floordiv", "floor_divide"}
_ON_INTEGERS = {"add", "sub", "mul", "truediv", "neg", "abs", "subtract", "multiply", "divide", "sqrt", "log"}


def _require(condition: Any) -> None:
    if not condition:
        raise Unsupported("pandas has a rule of its own")


def _lined_up(operands: Sequence[Any], axis: int | None = None) -> tuple["FrameProxy", list[Any]]:
    """The operand whose labels the result takes, and the values of all. A Series may lie along `axis`."""
    # One that is no proxy could be written unseen, through an array that it was made of.
    operands = [FrameProxy(real=it.copy()) if _is_pandas(it) else it for it in operands]
    model = max((it for it in operands if type(it) is FrameProxy), key=lambda it: it.ndim)
    values, dtype = [], model._as_expr().dtype
    for operand in operands:
        if type(operand) is FrameProxy:
            along = model.axes if operand.ndim == model.ndim or axis is None else [model.axes[axis]]
            _require(len(along) == operand.ndim and all(map(_are_identical, operand.axes, along)))
            values.append(
                operand._as_expr()[:, None] if operand.ndim < model.ndim and axis == 0 else operand._as_expr()
            )
            continue
        if type(operand) in (Expr, np.ndarray) and operand.ndim:
            _require(operand.shape == model.shape and operand.dtype in _DTYPES)
            _require(type(operand) is np.ndarray or node_of(operand).library in (None, NUMPY))
        elif type(operand) not in (int, float, bool):  # pandas makes a Python number of NumPy's.
            _require(isinstance(operand, np.generic) or (type(operand) is Expr and is_scalar(operand)))
            weak = operand.dtype.type(0).item()
            _require(
                operand.dtype in _DTYPES
                and np.result_type(dtype, weak) == np.result_type(dtype, operand.dtype)
            )
        _require(not is_chunked(operand))
        values.append(operand)
    return model, values


def _are_identical(first: Any, second: Any) -> bool:
    return first is second or (first.dtype == second.dtype and bool(first.identical(second)))


def _is_pandas_2() -> bool:
    return bool(sys.modules["pandas"].__version__.startswith("2."))


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and type(value) in (pandas.Series, pandas.DataFrame)


def _elementwise(function: Function, operands: Sequence[Any], axis: int | None) -> "FrameProxy":
    model, values = _lined_up(operands, axis)
    kinds, name = {np.result_type(getattr(it, "dtype", type(it))).kind for it in values}, function.__name__
    if name in _LOGICAL:
        _require(kinds == {"b"})
    else:
        _require("f" in kinds or name in _EXACT or (name in _ON_INTEGERS and "b" not in kinds))
    # After a division by zero, pandas fills in its infinities as float64.
    _require(name not in _FLOORED or all(getattr(it, "dtype", None) != np.float32 for it in values))
    names = [it.name for it in operands if model.ndim == 1 and (type(it) is FrameProxy or _is_pandas(it))]
    _require(all(it is None or type(it) in (str, int) for it in names))
    return model._with(function(*values), names[0] if len(set(names)) == 1 else None)


def _flexible(function: Function) -> Function:
    def method(x: "FrameProxy", other: Any, axis: Any = "columns") -> Any:
        _require(x.ndim >= getattr(other, "ndim", 0) and (x.ndim == 2 or axis == "columns"))
        return _elementwise(function, (x, other), _AXES.get(axis))

    return method


def _on_floats(function: Function) -> Function:
    """For a method that keeps the labels."""

    def method(x: "FrameProxy", *args: Any, **kwargs: Any) -> Any:
        _require(x._as_expr().dtype.kind == "f")
        return x._with(function(x._as_expr(), *args, **kwargs), x._label_now())

    return method


def _where(x: "FrameProxy", cond: Any, other: Any = np.nan, *, keeps: bool) -> Any:
    _, (values, mask, fill) = _lined_up((x, cond, other))
    is_float = type(fill) in (int, float) or getattr(fill, "dtype", None) == values.dtype
    _require(
        np.shape(mask) == x.shape
        and mask.dtype == bool
        and is_float
        and (type(fill) is not int or abs(fill) < 2**53)
    )
    _require(values.dtype == np.float64 or (values.dtype == np.float32 and other is np.nan))
    return x._with(np.where(mask, values, fill) if keeps else np.where(mask, fill, values), x._label_now())


def _clip(values: Any, lower: Any = None, upper: Any = None) -> Any:
    bounds = [it for it in (lower, upper) if it is not None]
    _require(
        values.dtype == np.float64 and all(type(it) in (int, float) and abs(it) < 2**53 for it in bounds)
    )
    _require(bounds and bounds == sorted(bounds))
    values = values if lower is None else np.where(values < lower, lower, values)
    return values if upper is None else np.where(values > upper, upper, values)


def _shift(values: Any, periods: int = 1) -> Any:
    _require(type(periods) is int and 0 < abs(periods) < len(values))
    gap = np.full((abs(periods), *values.shape[1:]), np.nan, values.dtype)
    return np.concatenate([gap, values[:-periods]] if periods > 0 else [values[-periods:], gap])


def _change(values: Any, periods: int = 1) -> Any:
    _require(not _is_pandas_2())  # That fills the gaps first.
    return values / _shift(values, periods) - 1


def _running(extreme: np.ufunc, neutral: float, values: Any) -> Any:
    gaps = np.isnan(values)
    return np.where(gaps, values, extreme.accumulate(np.where(gaps, neutral, values), 0))


def _astype(x: "FrameProxy", dtype: Any) -> Any:
    _require(any(dtype is it for it in (float, np.float32, np.float64)) or dtype in ("float32", "float64"))
    return x._with(x._as_expr().astype(dtype), x._label_now())


def _reduction(function: Function, kinds: str = "f") -> Function:
    def method(x: "FrameProxy", axis: Any = 0, **options: Any) -> Any:
        _require(_AXES.get(axis, 2) < x.ndim and x._as_expr().dtype.kind in kinds)
        result = function(x._as_expr(), _AXES[axis], **options)
        return real_of(result) if x.ndim == 1 else FrameProxy(result, axes=[x.axes[1 - _AXES[axis]]])

    return method


def _spread(function: Function) -> Function:
    return _reduction(lambda a, axis, ddof=1: function(a.astype(float), axis, ddof=ddof).astype(a.dtype))


class FrameProxy(Proxy):
    __slots__ = ("_indexes", "_label", "_memory")
    _memory: Any
    _METHODS: ClassVar[dict[str, Function]] = {
        **{name: _flexible(getattr(operator, name)) for name in ("add", "sub", "mul", "truediv", "pow")},
        **dict.fromkeys(("isna", "isnull"), _on_floats(np.isnan)),
        **dict.fromkeys(("notna", "notnull"), _on_floats(lambda a: ~np.isnan(a))),
        "div": _flexible(operator.truediv),
        "abs": _on_floats(abs),
        "round": _on_floats(lambda a, decimals=0: np.round(a, operator.index(decimals))),
        "astype": _astype,
        "clip": _on_floats(_clip),
        "where": partial(_where, keeps=True),
        "mask": partial(_where, keeps=False),
        "fillna": lambda x, value: _where(x, x.notna(), value, keeps=True),
        "shift": _on_floats(_shift),
        "diff": _on_floats(lambda a, periods=1: a - _shift(a, periods)),
        "cumsum": _on_floats(lambda a: np.where(np.isnan(a), a, np.nancumsum(a, 0))),
        "cummax": _on_floats(partial(_running, np.maximum, -np.inf)),
        "cummin": _on_floats(partial(_running, np.minimum, np.inf)),
        "pct_change": _on_floats(_change),
        "sum": _reduction(lambda a, axis: np.nansum(a, axis), "fb"),
        "mean": _reduction(lambda a, axis: np.nanmean(a, axis), "fib"),
        "min": _reduction(lambda a, axis: np.nanmin(a, axis), "fi"),
        "max": _reduction(lambda a, axis: np.nanmax(a, axis), "fi"),
        "count": _reduction(lambda a, axis: np.sum(~np.isnan(a), axis, np.int64)),
        "any": _reduction(lambda a, axis: a.any(axis), "b"),
        "all": _reduction(lambda a, axis: a.all(axis), "b"),
        "std": _spread(np.nanstd),
        "var": _spread(np.nanvar),
    }
    _ATTRIBUTES: ClassVar[dict[str, Function]] = {
        **{name: operator.attrgetter(f"_expr.{name}") for name in ("shape", "ndim", "size")},
        "axes": lambda self: list(self._indexes),
        "index": lambda self: self._indexes[0],
    }

    def __init__(
        self, expr: Expr | None = None, real: Any = None, axes: Sequence[Any] = (), name: Hashable = None
    ) -> None:
        super().__init__(expr, real)
        self._indexes, self._label, self._memory = axes, name, None

    @classmethod
    def _of(cls, value: Any) -> Self | None:
        return cls(real=value) if _is_pandas(value) else None

    def _library_class(self) -> type:
        return getattr(sys.modules["pandas"], "Series" if self._rank() == 1 else "DataFrame")  # type: ignore[no-any-return]

    __class__ = property(_library_class)
    # These look for variables in their caller's frame.
    query = property(lambda self: in_its_scope(real_of)(self).query)
    eval = property(lambda self: in_its_scope(real_of)(self).eval)

    def _for_lazy(self) -> Any:
        return real_of(self)

    def _rank(self) -> int:
        return len(self._indexes or self._real.axes)

    def _label_now(self) -> Hashable:
        return self._label if self._real is None or self._rank() == 2 else self._real.name

    @property
    def name(self) -> Any:
        return self._label_now() if self._rank() == 1 else self.__getattr__("name")

    def _with(self, values: Expr, name: Hashable) -> "FrameProxy":
        _require(type(values) is Expr and values.dtype in _DTYPES)
        return FrameProxy(values, axes=self.axes, name=name)

    def _as_expr(self) -> Any:
        if self._expr is not None:
            return self._expr
        real = self._real
        _require(real.size and not real.attrs and real.flags.allows_duplicate_labels)
        _require((real if real.ndim == 1 else real.iloc[:, 0]).dtype in _DTYPES)
        # From pandas 3 on, a write leaves the memory alone that a shallow copy shares.
        snapshot = real.copy(deep=_is_pandas_2())
        array = snapshot.to_numpy()
        _require(dtypes_of(snapshot, array) == {array.dtype})
        if self._memory is None or geometry(array) != geometry(self._memory):
            self._memory = array
            self._scope.snapshots.append(snapshot)
        return Expr(leaf(self._memory))

    def _wrapped(self, values: Any) -> Any:
        if values.ndim == 1:
            return sys.modules["pandas"].Series(values, *self._indexes, name=self._label, copy=False)
        return sys.modules["pandas"].DataFrame(values, *self._indexes, copy=False)

    @classmethod
    def _elementwise(cls, function: Function, *args: Any, **kwargs: Any) -> Any:
        _require(not kwargs and function.__name__ != "matmul")
        if isinstance(function, np.ufunc):
            _require(function.nout == 1 and not function.signature)
            return _elementwise(function, args, None)
        _require(is_operator_or_ufunc(function))
        return _elementwise(function, args, 1)

    @classmethod
    def _numpys(cls, function: Function) -> Function | None:
        """`np.where` pairs by position. Most others call pandas' own methods."""

        def where(condition: Any, x: Any, y: Any) -> Any:
            return np.where(*(it._as_expr() if type(it) is cls else it for it in (condition, x, y)))

        return where if function is np.where else None
