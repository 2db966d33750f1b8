"""The half of `Expr` that answers with something concrete: its shape and dtype, an array, or a number."""

import operator
from collections.abc import Callable
from functools import wraps
from math import prod
from typing import Any

import numpy as np

from axiswise.containers.dask_graph import as_dask_arrays
from axiswise.containers.detection import any_container
from axiswise.expressions.labelled import computed, labels_of
from axiswise.graph import views, writing
from axiswise.graph.eager import array_of, as_callers_kind, map_nested
from axiswise.graph.evaluation import evaluate
from axiswise.graph.handle import Handle, current_scope, is_chunked, is_scalar, memory_of, node_of
from axiswise.graph.nodes import Leaf
from axiswise.interop.tensors.array_library import NUMPY
from axiswise.interop.tensors.device_array import on_host
from axiswise.types import Array


def value_of(expr: Handle) -> Any:
    """As the caller's kind of array. A view of an array stays one."""
    node, array = node_of(expr), memory_of(expr)
    if is_chunked(expr):
        data = as_dask_arrays([node])[0]
    else:
        array = evaluate([node])[0] if array is None else node.origin if isinstance(node, Leaf) else array
        data = as_callers_kind(array, node, as_scalar=is_scalar(expr))
    return labels.wrap(data) if (labels := labels_of(expr)) else data


def in_its_scope(method: Callable[..., Any]) -> Callable[..., Any]:
    """For what was made inside `fuse`. It stays in that call on any thread, and is eager afterwards."""

    @wraps(method)
    def scoped(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        scope = self._scope
        if scope is None or scope is current_scope():
            if not (scope and scope.meets_others) or scope.is_operating:
                return method(self, *args, **kwargs)
            with scope.operating(True):
                return map_nested(_for_others, method(self, *args, **kwargs))
        if scope.is_open:
            with scope.joined():
                return method(self, *args, **kwargs)
        result = method(self, *args, **kwargs)
        if current_scope():
            return result
        return map_nested(
            lambda it: value_of(it) if isinstance(it, Handle) and it is not self else it, result
        )

    return scoped


def _for_others(value: Any) -> Any:
    """Other libraries know a number or a mask only by class, so a new one is computed at once."""
    if not isinstance(value, Handle) or value._is_container() or node_of(value).library not in (None, NUMPY):
        return value
    is_new_mask = value.dtype == bool and value.ndim == 1 and value._base is None and memory_of(value) is None
    return array_of(value)[()] if is_new_mask or is_scalar(value) else value


class Concrete(Handle):
    __slots__ = ()

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def eval(self, out: Any = None) -> Any:
        """Computes it, into `out` or a new array. As in NumPy, a result with no axes is a scalar."""
        if any_container(self, out):
            return computed(self, out)
        if out is not None:
            writing.store(self._node, out)
            return out
        (array,) = evaluate([self._node])
        return as_callers_kind(array, self._node, as_scalar=not array.ndim)

    @in_its_scope
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if labels_of(self):
            raise TypeError("this expression has labels, which a bare array would lose; use its `.eval()`")
        if copy is False and memory_of(self) is None:
            raise ValueError("an expression that is not a view of an array cannot be had without a copy")
        if self._scope:
            self._scope.passes = None
        if copy:
            return np.asarray(evaluate([self._node])[0], dtype)
        array = array_of(self)
        if scope := current_scope():
            scope.expose(array)
        return np.asarray(array, dtype, copy=copy)

    def __hash__(self) -> int:
        return hash(self._only_value() if self._is_scalar else views.stand_in(self._node))

    def __len__(self) -> int:
        return len(views.stand_in(self._node))

    def __bool__(self) -> bool:
        return bool(self._only_value())

    def __int__(self) -> int:
        return int(self._only_value())

    def __float__(self) -> float:
        return float(self._only_value())

    def __complex__(self) -> complex:
        return complex(self._only_value())

    def __index__(self) -> int:
        operator.index(views.stand_in(self._node, self.dtype))
        return int(self)

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._only_value(), ndigits)

    def _only_value(self) -> Any:
        """For any other size a stand-in, on which NumPy raises its error with nothing computed."""
        return on_host(array_of(self))[()] if self.size == 1 else views.stand_in(self._node, self.dtype)

    def item(self, *index: Any) -> Any:
        return on_host(array_of(self)).item(*index)

    def tolist(self) -> Any:
        return on_host(array_of(self)).tolist()
